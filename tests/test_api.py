import gloaming
import numpy as np
import pytest
from gloaming import GloamingError
from helpers import difference, grey, house
from PIL import Image


def test_arrays_give_arrays_and_the_rest_give_images(small, tmp_path):
    Image.fromarray(small).save(tmp_path / "a.png")
    before = small.copy()
    result = gloaming.transfer(small)
    assert (result.shape, result.dtype) == (small.shape, np.uint8)
    assert (small == before).all()
    assert grey(result).mean() < 0.6 * grey(small).mean()
    for photo in (Image.fromarray(small), tmp_path / "a.png", str(tmp_path / "a.png")):
        image = gloaming.transfer(photo)
        assert isinstance(image, Image.Image)
        assert (np.array(image) == result).all()


@pytest.mark.parametrize("blend", ["affine", "poisson"])
def test_strength_0_is_the_photo_and_a_half_is_halfway(small, blend):
    assert (gloaming.transfer(small, strength=0, blend=blend) == small).all()
    full, half = (gloaming.transfer(small, "golden", strength=s, blend=blend) for s in (1, 0.5))
    assert difference(half, small / 2 + full / 2).max() <= 1


@pytest.mark.parametrize("name", gloaming.PRESETS)
def test_saturated_colours_give_finite_light(china, models, name):
    import torch
    from gloaming.looks.presets import preset
    from gloaming.pipeline import Settings, Shot

    primaries = torch.from_numpy(china[::4, ::4] > 110).float()
    assert Shot(primaries, models).foreground(preset(name), Settings()).isfinite().all()


def test_the_seed_decides_the_picture(small):
    first, again, other = (gloaming.transfer(small, seed=seed) for seed in (7, 7, 7 + 2**32))
    assert (first == again).all()
    assert difference(first, other).mean() > 1


def test_every_kind_of_look_agrees(small, dusk, tmp_path):
    Image.fromarray(dusk).save(tmp_path / "dusk.png")
    look = gloaming.load_look(dusk)
    look.save(tmp_path / "dusk.safetensors")
    expected = gloaming.transfer(small, look)
    for same in (dusk, tmp_path / "dusk.png", str(tmp_path / "dusk.safetensors")):
        assert (gloaming.transfer(small, same) == expected).all()


def test_the_sky_mask_is_soft_and_white_for_sky(china):
    mask = gloaming.sky_mask(china)
    assert (mask.shape, mask.dtype) == (china.shape[:2], np.float32)
    assert mask[:100, 400:].min() > 0.95
    assert mask[330:].max() < 0.05
    assert ((mask > 0.1) & (mask < 0.9)).any()


def test_a_mask_of_any_kind_replaces_the_matte(tmp_path):
    photo, sky, *_ = house(320)
    sky[:, 160:] = 0
    expected = gloaming.transfer(photo, "golden-amber", sky_mask=sky)
    assert expected[:50, :150, 0].mean() > expected[:50, :150, 2].mean() + 40
    assert expected[:50, 170:].mean() != pytest.approx(expected[:50, :150].mean(), abs=5)
    Image.fromarray(sky).convert("RGB").save(tmp_path / "mask.jpg", quality=80)  # Report 8.
    larger = sky.repeat(2, 0).repeat(2, 1)
    for mask in (sky > 0, sky / 255, sky // 255, larger, tmp_path / "mask.jpg"):
        result = gloaming.transfer(photo, "golden-amber", sky_mask=mask)
        assert difference(result, expected).mean() < 0.5


@pytest.mark.parametrize("blend", ["affine", "poisson"])
@pytest.mark.parametrize(
    ("size", "level"),
    [((16, 16), None), ((17, 171), 0), ((333, 31), 255), ((50, 75), 128), ((16, 4000), None)],
)
def test_any_size_and_content_renders_as_photo_and_as_reference(size, level, blend, models):
    import torch
    from gloaming.pipeline import Settings, Shot, look_from

    pixels = torch.rand(*size, 3) if level is None else torch.full((*size, 3), level / 255)
    shot = Shot(pixels, models)
    result = shot.render(look_from(shot.picture, models), Settings(blend=blend))
    assert result.shape == pixels.shape
    assert ((result >= 0) & (result <= 1)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"look": "teatime"}, "The presets are golden"),
        ({"strength": 1.5}, "Strength must be from 0 to 1"),
        ({"strength": float("nan")}, "Strength must be"),
        ({"blend": "soup"}, "affine, poisson"),
        ({"sky": "reference"}, "no sky of its own"),
        ({"sky": "plaid"}, "auto, painted"),
        ({"sky_mask": np.full((20, 30), np.nan)}, "NaN"),
        ({"sky_mask": np.zeros((160, 107), bool)}, "sideways"),
        ({"photo": np.zeros((20, 20, 3))}, "uint8"),
        ({"photo": np.zeros((8, 20, 3), np.uint8)}, "16 px"),
        ({"photo": 3}, "not int"),
    ],
)
def test_bad_input_is_named(small, arguments, message):
    with pytest.raises(GloamingError, match=message):
        gloaming.transfer(**{"photo": small} | arguments)
