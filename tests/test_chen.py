"""The first paper's translator: its import, its arithmetic, its losses and its interfaces."""

import io
import math
import os
from dataclasses import replace

import gloaming
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from gloaming import GloamingError, Look
from gloaming.cli.main import main
from gloaming.files.chen_checkpoint import read_checkpoint, their_name
from gloaming.files.labels import foreground_masks
from gloaming.files.tensors import write_tensors
from gloaming.files.unzipped_checkpoint import load_unzipped
from gloaming.gradio_app.graph import Controls
from gloaming.gradio_app.studio import Studio
from gloaming.imaging.colour import from_ycbcr, to_ycbcr
from gloaming.networks.chen import ChenTranslator, Content, Discriminator
from gloaming.networks.convolutions import MirroredConv, UpsamplingConv
from gloaming.precision import plain
from gloaming.stages.chen import style_for
from gloaming.training.chen import ChenRecipe, ChenSetup
from gloaming.training.chen_losses import gradient_loss, kl_loss, least_squares, run_both_ways
from helpers import difference, house
from PIL import Image
from safetensors.torch import load_file


def as_published(tensors):
    return {d: {k[2:]: v for k, v in tensors.items() if k[0] == d} for d in "ab"}


def loaded(state):
    network = ChenTranslator.sized_for(state)
    network.load_state_dict(state)
    return network.requires_grad_(False)


def seeded_checkpoint(width=4):
    state = ChenTranslator(width, 12).state_dict()
    return as_published({their_name(name): 3 * value for name, value in state.items()})


@torch.no_grad()
@pytest.mark.parametrize("zipped", [True, False])
def test_a_converted_checkpoint_gives_the_authors_tensors(data, tmp_path, zipped):
    folder, source, result = (
        data / "paper-checkpoint",
        tmp_path / "gen.pt",
        tmp_path / "a.safetensors",
    )
    published = as_published(load_file(folder / "tiny-checkpoint.safetensors"))
    torch.save(published, source, _use_new_zipfile_serialization=zipped)
    assert main(["convert", str(source), "-o", str(result)]) == 0
    network = gloaming.load_weights(foreground=result, device="cpu").foreground
    expected = load_file(folder / "tiny-expected.safetensors")
    for own, other, reverse in (("a", "b", False), ("b", "a", True)):
        style = network.style_of(expected[f"x_{other}"], reverse)
        assert (style - expected[f"style_{other}"].flatten(1)).abs().max() < 1e-4
        found = network(expected[f"x_{own}"], style, reverse)
        assert (found - expected[f"x_{own}{other}"]).abs().max() < 1e-4


def test_a_checkpoint_of_full_size_loads(data, tmp_path):
    rows = (data / "paper-checkpoint" / "full-size-keys.tsv").read_text().splitlines()[1:]
    state = {k: torch.zeros(*map(int, shape.split("x"))) for k, shape in map(str.split, rows)}
    torch.save({"a": state, "b": state}, tmp_path / "gen.pt")
    network = loaded(read_checkpoint(tmp_path / "gen.pt"))
    assert network.day.decoder.mlp[2].weight.shape == (2048, 256)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_a_checkpoint_from_before_torch_1_6_opens_whole_or_not_at_all(tmp_path, dtype):
    state = torch.nn.BatchNorm1d(3).to(dtype).state_dict()
    state["whole"] = torch.randn(5, 7, dtype=dtype)
    state["view"] = state["whole"][1:4, 2::2].T
    torch.save(state, tmp_path / "gen.pt", _use_new_zipfile_serialization=False)
    data = (tmp_path / "gen.pt").read_bytes()
    torch.testing.assert_close(load_unzipped(io.BytesIO(data)), state, rtol=0, atol=0)
    for length in range(0, len(data), 17):
        (tmp_path / "gen.pt").write_bytes(data[:length])
        with pytest.raises(GloamingError, match="damaged"):
            read_checkpoint(tmp_path / "gen.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_code_is_refused_and_not_run(tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"a": MakesAFolder()}, tmp_path / "gen.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(GloamingError, match="never run"):
        read_checkpoint(tmp_path / "gen.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("dec.model.5.conv.bias", None, "no weights named b.dec.model.5"),
        ("dec.model.5.conv.bias", torch.zeros(4), "wrong shape"),
        ("dec.model.5.conv.bias", torch.full((3,), torch.nan), "NaN"),
        ("dec.model.0.model.4.model.0.conv.bias", torch.zeros(8), "more residual blocks"),
    ],
)
def test_a_wrong_checkpoint_is_named(tmp_path, name, value, cause):
    checkpoint = seeded_checkpoint()
    checkpoint["b"][name] = value
    torch.save(checkpoint, tmp_path / "gen.pt")
    with pytest.raises(GloamingError, match=cause):
        read_checkpoint(tmp_path / "gen.pt")


def test_ycbcr_is_pillows_and_inverts(china):
    image = torch.from_numpy(china).permute(2, 0, 1)[None] / 255
    coded = (to_ycbcr(image)[0].permute(1, 2, 0) + 1) * 127.5
    assert difference(coded, Image.fromarray(china).convert("YCbCr")).max() < 1.1
    assert torch.allclose(from_ycbcr(to_ycbcr(image)), image, atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize("size", [(4, 4), (7, 13), (65, 9), (18, 900)])
@pytest.mark.parametrize("layer", [(64, 5, 3), (5, 3, 7), (3, 9, 7), (6, 4, 4, 2)])
def test_a_mirrored_convolution_is_the_plain_one(layer, size):
    conv, features = MirroredConv(*layer), torch.randn(1, layer[0], *size)
    padded = F.pad(features, [(layer[2] - 1) // 2] * 4, "reflect")
    wanted = F.conv2d(padded, conv.weight, conv.bias, conv.stride)
    assert torch.allclose(conv(features), wanted, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize("shape", [(2, 3, 2, 2), (2, 3, 5, 9), (1, 64, 6, 7), (1, 64, 9, 400)])
def test_the_upsampling_convolution_is_the_plain_one(shape):
    conv, features = UpsamplingConv(shape[1], 4), torch.randn(shape)
    padded = F.pad(F.interpolate(features, scale_factor=2), [2] * 4, "reflect")
    assert torch.allclose(conv(features), F.conv2d(padded, conv.weight, conv.bias), atol=1e-4)


@torch.no_grad()
def test_the_shortcuts_change_nothing_at_full_width_and_keep_no_state():
    network = ChenTranslator().requires_grad_(False)
    image, style = torch.rand(1, 3, 44, 60) * 2 - 1, torch.randn(1, 8)
    image[..., :30] = -1
    quick = network(image, style)
    network(-image, -style, reverse=True)
    assert network(image, style).equal(quick)
    with plain():
        assert (network(image, style) - quick).abs().max() < 1e-4


def luma(*rows):
    """A YCbCr picture with this luminance, and chroma that no geometry loss may see."""
    plane = torch.tensor(rows, dtype=torch.float32)
    return torch.cat([plane[None], torch.randn(2, *plane.shape)])[None]


def test_the_gradient_loss_by_hand():
    # Across: |1 - 0| + |-1 - 1|. Down: |1 - 0| + |-1 - 1|. Over four pixels.
    assert gradient_loss(luma([0, 1], [1, 0]), luma([0, 0], [0, 1])) == pytest.approx(6 / 4)
    assert gradient_loss(luma([3, 4], [4, 3]), luma([0, 1], [1, 0])) == 0


def test_the_kl_loss_by_hand():
    by_hand = 0.25 * math.log(0.25 / 0.5) + 0.75 * math.log(0.75 / 0.5)
    assert kl_loss(luma([1, 1]), luma([0, math.log(3)])) == pytest.approx(by_hand)


def test_least_squares_by_hand():
    verdicts = [torch.tensor([0.0, 3.0]), torch.tensor([0.5])]
    assert least_squares(verdicts, 1) == (1 + 4) / 2 + 0.25
    assert least_squares(verdicts, 0) == 9 / 2 + 0.25


class Toy:
    """A domain whose every part is simple arithmetic on one number."""

    def __init__(self, n):
        self.content = lambda x, _: Content(x, x + n, 2 * (x + n))
        self.mapping = lambda content: n * content.invariant + content.half
        self.style = lambda x: x.flatten(1) * n
        self.decoder = lambda mapped, style: mapped - style[..., None, None]


def test_the_reconstruction_and_cycle_losses_by_hand():
    network = ChenTranslator(1, 1)
    day, dusk = Toy(1), Toy(2)
    network.domains = lambda reverse: (dusk, day) if reverse else (day, dusk)
    pictures = [torch.full((1, 1, 1, 1), value) for value in (1.0, 3.0)]
    forth, _ = run_both_ways(network, pictures, [torch.tensor([[0.5]]), torch.tensor([[2.0]])])
    # Day: content (1, 2, 4), style 1; mapped home to 9, and away to 5. Dusk's style is 6.
    assert (forth.rebuilt, forth.translated, forth.sampled) == (9 - 1, 5 - 6, 5 - 0.5)
    # Encoded again: contents 2 and 13, and style 9 for the code 0.5. The way back maps -1 to 3,
    # under day's style of dusk's translation: (2 * 10 + 3) - 1.
    by_hand = {"image": 7, "specific": 7, "content": 2 + 9, "style": 8.5, "cycle": abs(3 - 22 - 1)}
    assert {name: forth.errors[name].item() for name in by_hand} == by_hand


@pytest.fixture
def folders(tmp_path):
    picture, sky, *_ = house(160)
    for time, gain in (("day", 1), ("golden", 0.5)):
        for top, image in (("photos", picture * gain), ("masks", 255 - sky)):
            (tmp_path / top / time).mkdir(parents=True)
            suffix = ".png" if top == "masks" else ".jpg"
            Image.fromarray(image.astype(np.uint8)).save(tmp_path / top / time / f"a{suffix}")
    return tmp_path


def test_the_recipe_has_the_papers_weights_and_schedule(folders):
    setup = ChenSetup("foreground", width=2, size=64)
    usual = {"image": 10, "content": 2, "style": 10, "specific": 2, "cycle": 5, "adversarial": 1}
    assert setup.weights == usual | {"gradient": 5, "kl": 5}
    assert replace(setup, branch="background").weights == usual | {"gradient": 0, "kl": 0}
    photos = [folders / "photos" / "day" / "a.jpg"]
    recipe = ChenRecipe(setup, photos, photos, lambda _: torch.zeros(1, 1, 4, 4), "cpu")
    assert [recipe.rate(step, 200_000) for step in (0, 99_999, 100_000)] == [1, 1, 0.5]
    adam = recipe.optimisers[1].defaults
    assert (adam["lr"], adam["betas"], adam["weight_decay"]) == (1e-4, (0.5, 0.999), 1e-4)
    # A flat crop's gradient overflows in the instance norms.
    flat = torch.zeros(1, 3, 70, 70)
    assert all(recipe._crop([flat, *recipe.photos[0]]).any() for _ in range(20))
    for critic in recipe.critics:  # Each scale now says 0.25 of everything.
        for scale in critic.scales:
            scale[-1].weight.data.zero_()
            scale[-1].bias.data.fill_(0.25)
    critics, generators = recipe.losses(1)
    terms = 2 * 2 * 3  # Directions, styles and scales.
    assert (critics["fake"], critics["real"]) == (terms * 0.25**2, terms * 0.75**2)
    assert generators["adversarial"] == terms * 0.75**2
    assert generators.keys() == setup.weights.keys()
    assert [v.shape[3] for v in Discriminator(2)(torch.zeros(1, 3, 256, 256))] == [16, 8, 4]


def test_training_reads_the_authors_masks_or_makes_its_own(folders, small, capsys):
    photos, runs = folders / "photos", folders / "runs"
    options = [str(photos), "-o", str(runs), "--width=2", "--size=64", "--steps=2"]
    assert main(["train", "foreground", *options]) == 1
    assert "--translator chen" in capsys.readouterr().err
    options.append("--translator=chen")
    assert main(["train", "foreground", *options, f"--masks={folders / 'masks'}"]) == 0
    assert main(["train", "background", *options]) == 0
    for branch, sky_is_shown in (("foreground", False), ("background", True)):
        sheet = np.array(Image.open(runs / "samples" / f"{branch}-000002.png"))
        assert (sheet[:4].mean() > 100) == sky_is_shown
    assert gloaming.transfer(small, "golden", weights=runs).shape == small.shape
    (folders / "masks" / "day" / "a.png").rename(folders / "masks" / "day" / "b.png")
    with pytest.raises(GloamingError, match="has no mask"):
        foreground_masks([photos], ["day"], folders / "masks")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chen")
    torch.manual_seed(1)
    for branch in ("foreground", "background"):
        torch.save(seeded_checkpoint(), folder / "gen.pt")
        write_tensors(folder / f"{branch}.safetensors", "chen", read_checkpoint(folder / "gen.pt"))
    return folder


def test_styles_come_from_references_seeds_and_mixes(weights, small, dusk, tmp_path):
    models = gloaming.load_weights(weights)
    first, second = (gloaming.load_look(picture, weights=models) for picture in (small, dusk))
    preset = gloaming.load_look("golden")

    def style(look, seed=0):
        return style_for(look, "foreground", models, seed)

    assert style(first).equal(style(first, 1))
    assert not style(first).allclose(style(second))
    assert not style(preset).allclose(style(preset, 1))
    for other in (second, preset):
        assert style(first.mix(other, 0.3)).allclose(
            style(first).lerp(style(other), 0.3), atol=1e-5
        )
    first.mix(preset, 0.3).save(tmp_path / "a.safetensors")
    assert style(Look.load(tmp_path / "a.safetensors")).allclose(style(first.mix(preset, 0.3)))
    for stranger in (None, gloaming.load_weights(weights, reverse=True)):
        with pytest.raises(GloamingError, match="no style for the loaded foreground"):
            style(gloaming.load_look(small, weights=stranger))


def test_every_interface_follows_the_weights(weights, small, tmp_path):
    photo, result = tmp_path / "a.png", tmp_path / "b.png"
    Image.fromarray(small[:101, :157]).save(photo)
    wanted = gloaming.transfer(photo, photo, weights=weights)
    assert wanted.size == (157, 101)
    files = [f"--{b}={weights / b}.safetensors" for b in ("foreground", "background")]
    command = ["render", str(photo), "-o", str(result), "--overwrite", f"--look={photo}", *files]
    assert main(command) == 0
    assert difference(Image.open(result), wanted).max() == 0
    for option in ("--reverse", "--blend=paste"):
        assert main([*command, option]) == 0
        assert difference(Image.open(result), wanted).mean() > 1
    studio = Studio(gloaming.load_weights(weights))
    studio.open(str(photo))
    studio.choose_reference(str(photo))
    download = studio.download(Controls(hour=studio.own_hour), "PNG")
    assert difference(Image.open(download), wanted).mean() < 0.5


@pytest.mark.parametrize("level", [0, 255])
def test_a_branch_with_no_region_does_no_harm(weights, small, level):
    mask = np.full(small.shape[:2], level, np.uint8)
    assert gloaming.transfer(small, weights=weights, sky_mask=mask).mean() > 10


def test_controls_that_the_translator_lacks_are_refused(weights, small):
    with pytest.raises(GloamingError, match="needs Chen"):
        gloaming.load_weights(reverse=True)
    for controls in ({"lamps": 0}, {"shadow_lift": 0}, {"sky_flip": True}):
        with pytest.raises(GloamingError, match="Leave"):
            gloaming.transfer(small, weights=weights, **controls)
