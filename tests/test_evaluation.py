import json

import pytest
import torch
from gloaming.cli.main import main
from gloaming.evaluation import metrics
from gloaming.imaging.filters import blur
from gloaming.models import Models
from gloaming.networks.resnet import resnet18, resnet50
from helpers import batch
from PIL import Image
from skimage.metrics import structural_similarity


def test_ssim_is_scikit_images():
    first, second = (torch.rand(2, 1, 1, 40, 50) > 0.8).double()
    expected = structural_similarity(first[0, 0].numpy(), second[0, 0].numpy(), data_range=1)
    assert metrics.ssim(first, second) == pytest.approx(expected)


def test_detail_is_blind_to_exposure_and_to_the_sky_but_not_to_blur(china):
    photo = batch(china).permute(0, 3, 1, 2)
    sky = torch.zeros_like(photo[:, :1])
    sky[:, :, :100] = 1
    changed = photo * 0.6
    changed[:, :, :90] = torch.rand(3, 90, 640)
    assert metrics.detail(photo, changed, sky) > 0.99
    assert metrics.detail(photo, blur(photo, 2), sky) < 0.6
    assert metrics.edge_ssim(photo, photo) == pytest.approx(1)
    assert metrics.edge_ssim(photo, photo.roll(9, 3)) < 0.7


def test_the_inception_score_counts_confident_classes():
    assert metrics.inception_score(torch.eye(3)) == pytest.approx(3)
    assert metrics.inception_score(torch.full((5, 3), 1 / 3)) == pytest.approx(1)


@pytest.mark.parametrize(("name", "build"), [("judge", resnet50), ("style", resnet18)])
def test_the_resnets_know_a_temple(china, name, build):
    network = Models("cpu").network(f"{name}_backbone", build)
    logits = network.fc(network(batch(china).permute(0, 3, 1, 2)[..., ::2, ::2])[-1].mean((2, 3)))
    assert logits.argmax() in (442, 663, 698, 832)  # Bell cote, monastery, palace or stupa.


def test_our_results_are_scored_beside_any_folder(tmp_path, china, dusk, capsys):
    (tmp_path / "same").mkdir()
    for name, image in (("day.png", china), ("dusk.png", dusk), ("same/7.png", china)):
        Image.fromarray(image).save(tmp_path / name)
    (tmp_path / "pairs.csv").write_bytes(
        b"\xef\xbb\xbfid,time,photo,reference\r\n7,blue,day.png,dusk.png\r\n"
    )
    assert (
        main(
            ["evaluate", str(tmp_path / "pairs.csv"), "--results", str(tmp_path / "same"), "--json"]
        )
        == 0
    )
    ours, same = json.loads(capsys.readouterr().out).values()
    assert (ours["reads as"], same["reads as"]) == (1, 0)
    assert [same[name] for name in ("detail", "edge-SSIM", "IoU")] == pytest.approx([1, 1, 1])


def test_the_segmenter_and_the_results_meet_their_floors(data, capsys):
    prototype = str(data / "floor" / "prototype")
    scenes = ["--scenes", str(data / "scenes" / "val")]
    main(["evaluate", str(data / "times" / "pairs.csv"), "--results", prototype, *scenes, "--json"])
    ours, floor, segmenter = json.loads(capsys.readouterr().out).values()
    assert segmenter["sky IoU"] >= 0.90
    assert ours["detail"] > floor["detail"]
    assert ours["reads as"] >= floor["reads as"] - 0.05
