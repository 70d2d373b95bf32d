"""The second paper's tools."""

import io

import gloaming
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from gloaming import GloamingError, MattingLaplacian
from gloaming.cli.main import main
from gloaming.imaging.noise import seeded
from gloaming.networks.segmenter import SceneClass
from gloaming.nodes import photoreal as nodes
from gloaming.photoreal import regions
from gloaming.photoreal.start import match_colours
from gloaming.photoreal.style_losses import GramLoss, PatchLoss, colour_distance
from gloaming.runtime import interruption
from helpers import batch, difference, grey, house, psnr, resized
from PIL import Image
from safetensors.torch import save_file

CPU = torch.device("cpu")


def graded(photo):
    """A tone curve, under gains and a haze that vary smoothly over the frame."""
    y, x = np.meshgrid(*(np.linspace(0, 1, n) for n in photo.shape[:2]), indexing="ij")
    gains = [0.8 + 0.3 * np.sin(3 * x + 2 * y), 0.7 + 0.2 * y, 0.6 + 0.3 * np.cos(4 * y) * x]
    result = (photo / 255) ** 1.4 * np.stack(gains, 2) + 0.04 * y[..., None]
    return (result.clip(0, 1) * 255).round().astype(np.uint8)


def moved(array, zoom, across, down):
    matrix = (zoom, 0, across, 0, zoom, down)
    padded = Image.fromarray(np.pad(array, ((0, 30), (0, 30), (0, 0)), "edge"))
    size = array.shape[1::-1]
    return np.array(padded.transform(size, Image.Transform.AFFINE, matrix, Image.BICUBIC))


@pytest.mark.parametrize("name", ["house-porch", "tower-foliage", "skyscrapers-upward"])
def test_a_known_grade_is_lifted_to_38_db(data, name):
    photo = np.array(Image.open(next((data / "gallery" / "day").glob(f"{name}.*"))))
    edit = graded(resized(photo, round(700 * photo.shape[1] / max(photo.shape))))
    enlarged = Image.fromarray(edit).resize(photo.shape[1::-1], Image.Resampling.BICUBIC)
    score = psnr(gloaming.lift(photo, edit), graded(photo))
    assert score > max(38, psnr(enlarged, graded(photo)) + 8)


@pytest.mark.parametrize("motion", [(1, 3, 2), (0.985, 9, 5), (1.02, 0, 0.5)])
def test_an_editors_shift_and_zoom_are_undone(china, motion):
    edit, wanted = moved(graded(resized(china, 480)), *motion), graded(china)
    aligned = psnr(gloaming.lift(china, edit), wanted)
    assert aligned > max(36, psnr(gloaming.lift(china, edit, align=False), wanted) + 5)


def test_an_edit_that_swaps_dark_and_light_is_aligned_too(china):
    edit = moved(255 - resized(china, 480), 1, 4, 3)
    assert psnr(gloaming.lift(china, edit), 255 - china) > 4 + psnr(
        gloaming.lift(china, edit, align=False), 255 - china
    )


def test_lifting_at_equal_size_removes_amplified_jpeg_noise(china):
    file = io.BytesIO()
    clean = resized(china, 480)
    Image.fromarray(clean).save(file, "JPEG", quality=85)
    photo = np.array(Image.open(file))
    edit = (graded(photo) + 3 * (photo - clean.astype(float))).clip(0, 255).astype(np.uint8)
    assert psnr(gloaming.lift(photo, edit), graded(clean)) > psnr(edit, graded(clean)) + 2


def test_redrawn_texture_leaves_the_photos_own_and_a_new_lamp_stays():
    rng = np.random.default_rng(0)
    photo, other = (np.repeat(rng.normal(140, 15, (128, 128, 1)), 3, 2) for _ in range(2))
    other[20:28, 20:28] = 500
    lifted = gloaming.lift(photo.astype(np.uint8), (other / 2).astype(np.uint8))
    assert np.corrcoef(lifted[50:].ravel(), photo[50:].ravel())[0, 1] > 0.8
    assert lifted[50:].std() > 0.7 * 7.5
    assert lifted[22:26, 22:26].mean() > 220


def test_the_edits_own_sky_can_be_kept():
    photo, sky, *_ = house()
    edit = resized(photo, 320) // 2
    edit[10:50, :, 0] += np.uint8(60) * (np.arange(320) % 4 < 2)
    lifted = gloaming.lift(photo, edit, sky_mask=sky)
    assert difference(lifted[30:90], resized(edit, 640)[30:90]).mean() < 4
    assert difference(lifted[200:], photo[200:] // 2).mean() < 3


@pytest.mark.parametrize("size", [(16, 16), (17, 400), (300, 20)])
def test_odd_sizes_and_depths_pass_through(size):
    photo = np.random.default_rng(0).integers(0, 65536, (*size, 4)).astype(np.uint16)
    for result in (
        gloaming.lift(photo, photo),
        gloaming.regularise(photo, photo),
        gloaming.deep_photo(photo, photo, steps=1),
    ):
        assert (result.shape, result.dtype) == (photo.shape, photo.dtype)
        assert (result[..., 3] == photo[..., 3]).all()
        assert psnr(result / 257, photo / 257) > 25


def test_an_edit_of_another_shape_is_refused(china):
    for tool in (gloaming.lift, gloaming.regularise):
        with pytest.raises(GloamingError, match="another shape"):
            tool(china, china.swapaxes(0, 1))


def dense_laplacian(photo, epsilon=1e-7):
    """Levin et al.'s equation 12, a window at a time."""
    height, width = photo.shape[2:]
    colours, numbers = photo[0].flatten(1).T.double(), torch.arange(height * width).view(height, -1)
    matrix = torch.zeros(height * width, height * width, dtype=torch.float64)
    for window in numbers.unfold(0, 3, 1).unfold(1, 3, 1).reshape(-1, 9):
        centred = colours[window] - colours[window].mean(0)
        inverse = (centred.T @ centred / 9 + epsilon / 9 * torch.eye(3)).inverse()
        matrix[window[:, None], window] += torch.eye(9) - (1 + centred @ inverse @ centred.T) / 9
    return matrix


@pytest.mark.parametrize("kind", ["noise", "grey", "flat", "steps"])
def test_the_laplacian_is_the_dense_one(kind):
    photo = {
        "noise": torch.rand(1, 3, 7, 9),
        "grey": torch.rand(1, 1, 7, 9).expand(-1, 3, -1, -1),
        "flat": torch.full((1, 3, 7, 9), 0.7),
        "steps": torch.randint(200, 202, (1, 3, 7, 9)) / 255,
    }[kind]
    laplacian, matrix = MattingLaplacian(photo), dense_laplacian(photo)
    image = torch.rand(1, 3, 7, 9, requires_grad=True)
    vectors = image.detach()[0].flatten(1).double()
    loss = laplacian.loss(image)
    loss.backward()
    assert loss.item() == pytest.approx((vectors @ matrix * vectors).sum().item(), rel=1e-4)
    assert (image.grad[0].flatten(1) - 2 * vectors @ matrix).abs().max() < 2e-3
    solved = torch.linalg.solve(torch.eye(63) + 50 * matrix, vectors.T).T
    assert (laplacian.nearest(image.detach(), 50)[0].flatten(1) - solved).abs().max() < 1e-3


@pytest.mark.parametrize("example", ["3", "6", "20", "24", "35", "60"])
def test_the_regulariser_moves_each_example_toward_its_published_one(data, example):
    photo, before, published = (
        Image.open(data / "deep-photo" / example / f"{name}.webp")
        for name in ("input", "unregularised", "published")
    )
    assert psnr(gloaming.regularise(photo, before), published) > psnr(before, published) + 1


def stripes(*labels):
    return torch.tensor(labels).repeat_interleave(20)[None].expand(20, -1)


def test_a_class_that_one_picture_lacks_joins_its_nearest():
    c = SceneClass
    photo, reference = (
        stripes(c.SKY, c.WATER, c.GROUND, c.BUILDING),
        stripes(c.SKY, c.GROUND, c.OBJECT, c.BUILDING),
    )
    first, second = regions.matched([photo, reference])
    assert first.equal(stripes(c.SKY, c.GROUND, c.GROUND, c.BUILDING))
    assert second.equal(stripes(c.SKY, c.GROUND, c.BUILDING, c.BUILDING))
    assert not any(own.any() for own in regions.matched([stripes(1), stripes(2)]))


def test_a_users_lone_region_joins_the_one_of_its_colour():
    image = (stripes(10, 200, 190) / 255).expand(1, 3, -1, -1)
    first, _ = regions.matched([stripes(7, 2, 5), stripes(7, 2, 2)], [image, image])
    assert first.equal(stripes(7, 2, 2))


def test_impure_soft_maps_give_the_nine_colours():
    labels = stripes(7, 6, *range(9))
    noisy = regions.painted(labels).float() * 0.8 + torch.rand(20, 220, 3) * 40
    assert regions.read_map(noisy.byte(), (20, 220), CPU).equal(labels)
    soft = regions.painted(stripes(7, 6)).clone()
    soft[:, 20] = 128
    assert regions.read_map(soft, (20, 40), CPU).unique().tolist() == [6, 7]


def test_made_maps_have_the_same_regions(china):
    first, second = gloaming.match_regions(china, house()[0])
    assert (first.shape, second.shape) == (china.shape, (480, 640, 3))
    colours = [set(map(tuple, np.unique(m.reshape(-1, 3), axis=0))) for m in (first, second)]
    assert colours[0] == colours[1] >= {(0, 0, 255), (255, 0, 0)}
    assert second[20, 20].tolist() == [0, 0, 255]


def halves(width=40):
    left = (torch.arange(width) < width // 2).float().expand(1, 1, width, -1)
    return torch.cat([left, 1 - left], 1)


def test_the_closed_form_gives_each_region_its_references_moments():
    masks = halves()
    # Well above the least variance, below which contrast is not stretched in full.
    photo = 0.3 * torch.rand(1, 3, 40, 40) + 0.7 * masks[:, :1]
    style = 0.5 + 0.1 * (torch.randn(1, 3, 40, 40) + masks[:, 1:] * torch.rand(1, 3, 1, 1))
    result = match_colours([photo, style], masks, masks)
    for side in (slice(0, 20), slice(20, 40)):
        ours, theirs = (image[0, :, :, side].flatten(1) for image in (result, style))
        assert torch.allclose(ours.mean(1), theirs.mean(1), atol=0.01)
        assert torch.allclose(ours.cov(), theirs.cov(), atol=1.5e-3)


@pytest.mark.parametrize("kind", [GramLoss, PatchLoss])
def test_style_losses_compare_within_regions_alone(kind):
    masks = halves(20)
    style = torch.rand(1, 6, 20, 20) + 4 * masks.repeat(1, 3, 1, 1)
    assert kind(style, masks, style, masks)(style) < 1e-5
    assert kind(style, masks, style, masks.flip(1))(style) > 0.3


def test_the_gram_loss_and_the_colour_distance_by_hand():
    whole, ones = torch.ones(1, 1, 4, 4), torch.ones(1, 3, 4, 4)
    assert GramLoss(ones, whole, ones, whole)(2 * ones) == pytest.approx(4 - 1)
    # Along a random axis of the sphere, a unit step measures one half on average.
    distance = colour_distance(F.normalize(ones), whole, 0 * ones, whole, seeded(0), 4000, 16)
    assert distance == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("loss", ["gram", "patches"])
def test_optimising_follows_the_style_and_keeps_the_detail(china, dusk, loss):
    def distance(result):
        pair = [batch(image).permute(0, 3, 1, 2) for image in (result, dusk)]
        return colour_distance(
            pair[0], pair[0][:, :1] * 0 + 1, pair[1], pair[1][:, :1] * 0 + 1, seeded(0), 64
        )

    steps = []
    result = gloaming.deep_photo(
        china, dusk, loss=loss, steps=30, size=160, progress=lambda: steps.append(1)
    )
    assert (result.shape, len(steps)) == (china.shape, 30)
    assert distance(result) < 0.15 * distance(china)
    textures = [np.diff(grey(image)[250:]).ravel() for image in (china, result)]
    assert np.corrcoef(textures)[0, 1] > 0.8


def test_the_node_optimises_in_inference_mode_and_can_be_cancelled(small, dusk):
    inputs = {"size": 96, "steps": 4}
    with torch.inference_mode():
        pair = {"image": batch(small), "reference": batch(dusk)}
        (result,) = nodes.GloamingDeepPhoto().execute(**pair, **inputs)
    assert difference(result[0] * 255, gloaming.deep_photo(small, dusk, **inputs)).mean() < 0.6
    assert (
        difference(result[0] * 255, gloaming.deep_photo(small, dusk, size=96, steps=0)).mean() > 1
    )

    def cancel():
        raise KeyboardInterrupt

    token = interruption.check.set(lambda: None)
    with pytest.raises(KeyboardInterrupt):
        gloaming.deep_photo(
            small, dusk, size=96, steps=5000, progress=lambda: interruption.check.set(cancel)
        )
    interruption.check.reset(token)


def test_a_vgg19_in_torchvisions_layout_gives_the_papers_layers(small, dusk, tmp_path):
    numbers = (0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34)
    widths = (3, 64, 64, 128, 128, *[256] * 4, *[512] * 8)
    state, image, wanted = {"classifier.6.bias": torch.zeros(1000)}, torch.rand(1, 3, 32, 32), {}
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    features = (image - mean) / spread
    for number, inputs, outputs in zip(numbers, widths, widths[1:], strict=False):
        weight, bias = (
            torch.randn(outputs, inputs, 3, 3) / (4.5 * inputs) ** 0.5,
            torch.rand(outputs) / 9,
        )
        state |= {f"features.{number}.weight": weight, f"features.{number}.bias": bias}
        features = F.max_pool2d(features, 2) if number in (5, 10, 19, 28) else features
        features = wanted[number] = F.conv2d(features, weight, bias, padding=1).relu()
    save_file(state, tmp_path / "vgg19.safetensors")
    models = gloaming.load_weights(tmp_path, device="cpu")
    for found, number in zip(models.style_network(image), (0, 5, 10, 19, 28, 21), strict=True):
        assert torch.allclose(found, wanted[number], atol=1e-3)
    assert gloaming.deep_photo(small, dusk, size=64, steps=2, weights=models).shape == small.shape
    save_file({"features.0.weight": torch.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(GloamingError, match="VGG-19 without batch norm"):
        gloaming.deep_photo(
            small, dusk, weights=gloaming.load_weights(vgg19=tmp_path / "other.safetensors")
        )


def test_commands_and_nodes_give_the_librarys_pictures(small, tmp_path, capsys):
    photo, edit, result = (str(tmp_path / f"{name}.png") for name in "abc")
    Image.fromarray(small).save(photo)
    Image.fromarray(graded(small)).save(edit)
    assert main(["regions", photo, edit, "-o", str(tmp_path / "maps")]) == 0
    maps = [str(tmp_path / "maps" / f"{name}-regions.png") for name in ("photo", "reference")]
    own = {"photo_regions": maps[0], "reference_regions": maps[1]}
    for words, wanted in (
        (["lift", "--keep-sky"], gloaming.lift(photo, edit, keep_sky=True)),
        (["regularise", "--size=100"], gloaming.regularise(photo, edit, size=100)),
        (
            ["deep-photo", "--steps=2", "--regions", *maps],
            gloaming.deep_photo(photo, edit, steps=2, **own),
        ),
    ):
        assert main([words[0], photo, edit, "-o", result, "--overwrite", *words[1:]]) == 0
        assert difference(Image.open(result), wanted).max() <= 1
    assert main(["lift", photo, edit, "-o", edit, "--overwrite"]) == 1
    assert "is an input" in capsys.readouterr().err
    with pytest.raises(GloamingError, match="both"):
        gloaming.deep_photo(photo, edit, photo_regions=maps[0])
    images, edits = batch(small), batch(graded(small), small)
    for found, wanted in (
        (nodes.GloamingLift().execute(image=images, edit=edits), gloaming.lift(photo, edit)),
        (
            nodes.GloamingRegularise().execute(image=images, stylised=edits),
            gloaming.regularise(photo, edit),
        ),
        (nodes.GloamingMatchRegions().execute(image=images, reference=edits), Image.open(maps[0])),
    ):
        assert len(found[0]) == 2
        assert difference(found[0][0] * 255, wanted).max() <= 1
