import subprocess
import sys
import time

import gloaming
import numpy as np
import pytest
import torch
from gloaming import GloamingError
from gloaming.cli.main import main
from gloaming.looks.reference import band_means
from gloaming.networks.refiners import GlassRefiner
from gloaming.options import TRAINING
from gloaming.training.background import patch_distance
from gloaming.training.classifiers import fit_logistic
from gloaming.training.cluster import Cluster
from gloaming.training.loop import Recipe, Schedule, train
from helpers import house, torchrun
from PIL import Image
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

ALONE = Cluster(torch.device("cpu"))


class Line(Recipe):
    name = "line"

    def __init__(self, fail_at=-1, fault=None):
        self.network = torch.nn.Linear(1, 1)
        self.optimisers = [torch.optim.Adam(self.network.parameters(), 0.1)]
        self.countdown, self.fault = fail_at, fault

    def losses(self, batch):
        x = torch.randn(batch, 1)
        self.countdown -= 1
        if self.countdown == 0 and self.fault:
            raise self.fault
        wanted = 3 * x + (torch.nan if self.countdown == 0 else 1)
        yield {"error": (self.network(x) - wanted).square().mean()}

    def samples(self, network):
        return [torch.rand(2, 3, 4, 4)]


def test_a_resumed_run_learns_the_same_as_an_unbroken_one(tmp_path):
    schedule = Schedule(200, 8, save_every=50)
    whole = train(Line, schedule, tmp_path / "whole", ALONE)
    assert load_file(whole)["weight"].item() == pytest.approx(3, abs=0.05)
    with pytest.raises(KeyboardInterrupt):
        train(lambda: Line(70, KeyboardInterrupt), schedule, tmp_path / "cut", ALONE)
    # It would fail again if it took more than the 150 steps that are left.
    resumed = train(lambda: Line(151, KeyboardInterrupt), schedule, tmp_path / "cut", ALONE)
    assert resumed.read_bytes() == whole.read_bytes()


def test_a_run_stops_at_a_loss_that_is_not_finite(tmp_path):
    with pytest.raises(GloamingError, match="step 6"):
        train(lambda: Line(7), Schedule(20, 4, save_every=5), tmp_path, ALONE)
    assert load_file(tmp_path / "line.safetensors")["weight"].isfinite().all()


@pytest.fixture(scope="module")
def photos(tmp_path_factory, china):
    folder = tmp_path_factory.mktemp("photos")
    drawn, sky, *_ = house()
    for time_of_day in ("day", "golden", "blue", "night", "near", "far"):
        (folder / time_of_day).mkdir()
        for name, photo in (("china", china), ("house", drawn)):
            shown = (
                photo
                if time_of_day not in gloaming.PRESETS
                else gloaming.transfer(photo, time_of_day)
            )
            Image.fromarray(shown).save(folder / time_of_day / f"{name}.jpg")
        Image.fromarray(sky).save(folder / time_of_day / "house.png")
    return folder


def test_every_network_trains_and_its_file_renders(photos, tmp_path, small):
    options = ["-o", str(tmp_path), "--steps=2", "--batch=2"]
    for name in (*TRAINING, "clock", "distance", "judge"):
        assert main(["train", name, str(photos), *options]) == 0
    (marks := tmp_path / "marks.csv").write_text("photo,x,y,radius\nhouse.jpg,320,200,6\n")
    marked = [str(photos / "day"), *options, "--steps=3", f"--marks={marks}"]
    assert [main(["train", name, *marked]) for name in ("lanterns", "glass")] == [0, 1]
    assert len(list(tmp_path.glob("*.safetensors"))) == 10
    assert len(list(tmp_path.glob("samples/*.png"))) == 8
    assert (
        gloaming.transfer(small, small, weights=tmp_path) != gloaming.transfer(small, small)
    ).any()


@pytest.mark.parametrize("name", ["segmenter", "glass", "lanterns"])
def test_training_goes_on_without_a_ray_tracer(photos, tmp_path, monkeypatch, capsys, name):
    monkeypatch.setitem(sys.modules, "embreex.mesh_construction", None)
    command = ["train", name, str(photos / "day"), "-o", str(tmp_path), "--steps=1", "--batch=2"]
    assert main(command) == 1
    assert "--houses 0" in capsys.readouterr().err
    assert main([*command, "--houses=0"]) == 0


def test_a_killed_run_resumes_under_torchrun(photos, tmp_path, environment):
    job = [
        "-m",
        "gloaming",
        "train",
        "foreground",
        photos,
        "-o",
        tmp_path,
        "--batch=1",
        "--save-every=1",
    ]
    checkpoint = tmp_path / "foreground.checkpoint"
    first = subprocess.Popen([sys.executable, *job, "--steps=1000"], env=environment)
    while not checkpoint.exists() and first.poll() is None:
        time.sleep(0.1)
    first.kill()
    first.wait()
    reached = torch.load(checkpoint)["step"]
    command = [*torchrun(), *job, f"--steps={reached + 2}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert torch.load(checkpoint)["step"] == reached + 2
    assert f"{reached}/{reached + 2}" in done.stderr
    assert f" 0/{reached + 2} " not in done.stderr.partition("foreground:")[2]


def test_processes_share_their_gradients(tmp_path, environment):
    (tmp_path / "job.py").write_text("""
import torch
from gloaming.training.cluster import join_cluster
with join_cluster(torch.device("cpu")) as cluster:
    layer = torch.nn.Linear(2, 1)
    layer(torch.full((2,), 1.0 + 2 * cluster.rank)).backward()
    cluster.average_gradients(layer.parameters())
    assert (cluster.size, layer.weight.grad.tolist(), layer.bias.grad.item()) == (2, [[2, 2]], 1)
""")
    assert subprocess.run([*torchrun(), tmp_path / "job.py"], env=environment).returncode == 0


def test_the_logistic_regression_is_scikit_learns():
    labels = torch.tensor([0] * 50 + [1] * 20 + [2] * 10)
    features = (torch.randn(80, 6) + labels[:, None]) * torch.arange(1, 7) + 5
    standard = StandardScaler().fit_transform(features.double().numpy())
    theirs = LogisticRegression(alpha=100, class_weight="balanced", tol=1e-8).fit(standard, labels)
    ours = fit_logistic(features, labels)(features).softmax(1)
    assert ours.numpy() == pytest.approx(theirs.predict_proba(standard), abs=1e-3)


def test_band_means_are_means_of_sorted_pixels():
    image, weight = torch.rand(1, 1, 100, 100), torch.ones(1, 1, 100, 100)
    weight[..., 50:] = 0
    bands = np.split(np.sort(image[..., :50].flatten()), [2000, 3750, 4750])
    assert band_means(image, weight).flatten().tolist() == pytest.approx(
        [b.mean() for b in bands], abs=1e-3
    )


def test_patch_distance_sees_texture_and_not_its_place():
    first, second, seen = (
        torch.randn(1, 3, 192, 192),
        torch.randn(1, 3, 192, 192),
        torch.ones(1, 1, 192, 192),
    )
    assert patch_distance(first, first, seen) == 0
    assert patch_distance(first, second, seen) < 0.25 * patch_distance(first, second * 0, seen)


def test_a_narrower_glass_refiner_resumes_and_renders(photos, tmp_path, monkeypatch, small):
    command = ["train", "glass", str(photos / "day"), "-o", str(tmp_path), "--batch=2"]
    with monkeypatch.context() as narrow:
        narrow.setattr(GlassRefiner.__init__, "__defaults__", ((16, 24, 40, 64),))
        assert main([*command, "--steps=1"]) == 0
    assert main([*command, "--steps=2"]) == 0
    assert torch.load(tmp_path / "glass.checkpoint")["step"] == 2
    assert len(load_file(tmp_path / "glass.safetensors")["down.3.0.weight"]) == 64
    assert gloaming.transfer(small, small, weights=tmp_path).shape == small.shape
