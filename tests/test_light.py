"""Where the sun and the lamps fall, on scenes as a perfect segmenter would report them."""

import pytest
import torch
from gloaming.imaging.colour import luminance
from gloaming.looks.presets import preset
from gloaming.networks.foreground import FIELDS, GLOW
from gloaming.networks.segmenter import SceneClass
from gloaming.stages.foreground.floodlight import floodlit
from gloaming.stages.foreground.lighting import conditions_of, relight
from gloaming.stages.foreground.pool import with_pool_light
from gloaming.stages.foreground.stains import without_stains
from gloaming.stages.foreground.surfaces import surfaces_of
from gloaming.stages.foreground.uplights import uplights
from gloaming.stages.picture import Picture
from gloaming.stages.poisson_blend import poisson_blend
from helpers import plain_scene
from scipy.signal import find_peaks

HOUSE, MONUMENT = torch.zeros(1, 1, 1, 1), torch.ones(1, 1, 1, 1)
NOTHING = torch.zeros(1, 1, 256, 256)


def painted(*colour):
    return torch.tensor(colour)[None, :, None, None].repeat(1, 1, 256, 256)


def added_glow(time, lamps):
    sky, windows = torch.zeros(2, 1, 1, 256, 256)
    sky[..., :40, :], windows[..., 140:220, 20:236] = 1, 1
    scene = plain_scene(painted(0.5, 0.5, 0.5), windows, sky)
    fields, near = torch.zeros(1, FIELDS, 64, 64), torch.zeros(1, 1, 64, 64)
    return floodlit(fields, scene, near, torch.eye(3)[time, None], lamps)[0][0, GLOW]


@pytest.mark.parametrize(("time", "change"), [(1, -0.42), (2, 0)])
def test_at_blue_hour_lamps_do_not_reach_a_roof(time, change):
    glow = added_glow(time, lamps=0)
    assert [glow[12:20].mean(), glow[36:].mean()] == pytest.approx([change, 0], abs=0.01)


def test_a_low_sun_is_on_a_buildings_top_and_lamps_on_its_foot():
    sun, *lamps = (added_glow(time, lamps=1)[12:].mean(1) for time in range(3))
    assert (sun.diff() < 0).all()
    assert all(glow[-8:].mean() > glow[:8].mean() + 0.5 for glow in lamps)


def test_white_in_a_pool_of_lamplight_does_not_burn_out():
    image, nothing = torch.full((1, 3, 128, 128), 0.4), torch.zeros(1, 1, 128, 128)
    image[..., 56:72, 56:72] = 0.95
    fields, look = torch.zeros(1, FIELDS, 32, 32), preset("blue")
    fields[:, GLOW, 12:20, 12:20] = 1.5
    surfaces = surfaces_of(plain_scene(image, nothing, nothing))
    lit = relight(surfaces, fields, conditions_of(look), torch.as_tensor(look.exposure), image)
    assert 0.7 < luminance(lit)[..., 60:68, 60:68].mean() < 0.9


def test_a_wavering_class_leaves_no_blotch_on_a_plain_surface():
    nothing = torch.zeros(1, 1, 256, 256)
    scene = plain_scene(torch.full((1, 3, 256, 256), 0.8), nothing, nothing, SceneClass.MOUNTAIN)
    scene.classes[..., 28:36, 28:36] = torch.eye(len(SceneClass))[SceneClass.GROUND, :, None, None]
    assert surfaces_of(scene).classes[:, SceneClass.GROUND].max() < 0.1


@pytest.mark.parametrize("masonry", [0, 0.15])
def test_a_ripple_in_the_light_is_evened_on_a_near_wall_and_not_in_a_town(masonry):
    fields, wall = (
        torch.zeros(1, FIELDS, 64, 64),
        0.5 + masonry * (torch.rand(1, 1, 256, 256) - 0.5),
    )
    fields[..., 28:36, 28:36] = 1
    surfaces = surfaces_of(plain_scene(wall.repeat(1, 3, 1, 1), NOTHING, NOTHING))
    near, town = (without_stains(fields, surfaces, torch.tensor(far)).max() for far in (0.0, 1.0))
    assert near < 0.4 * town


def test_a_towns_red_roofs_do_not_glow_and_its_walls_do():
    image = painted(0.75, 0.7, 0.6)
    image[..., :128, :] = painted(0.8, 0.45, 0.3)[..., :128, :]
    surfaces = surfaces_of(plain_scene(image, NOTHING, NOTHING))
    glow = without_stains(torch.ones(1, FIELDS, 64, 64), surfaces, torch.tensor(1.0))[0, GLOW]
    assert glow[:28].max() < 0 < 0.95 < glow[36:].min()


@pytest.mark.parametrize("paint", [(0.75, 0.62, 0.45), (0.6, 0.28, 0.2)], ids=["stone", "brick"])
def test_a_floodlit_wall_keeps_its_own_warmth_and_is_not_on_fire(paint):
    image, fields, look = painted(*paint), torch.zeros(1, FIELDS, 64, 64), preset("night")
    fields[:, GLOW] = 1
    surfaces = surfaces_of(plain_scene(image, NOTHING, NOTHING))
    lit = relight(surfaces, fields, conditions_of(look), torch.as_tensor(look.exposure), image)
    red, _, blue = lit.mean((0, 2, 3))
    assert 0.95 < red / blue / (paint[0] / paint[2]) < 1.4


def facade(*windows, foot=70):
    wall, glass = torch.zeros(2, 1, 1, 80, 160)
    wall[..., 30:foot, 20:140] = 1
    for left in windows:
        glass[..., 48:66, left : left + 12] = 1
    return wall, glass


def lamps_of(light):
    return find_peaks(light[0, 0, 64], height=0.3)[0].tolist()


def test_uplights_stand_between_windows_and_fade_upward():
    wall, glass = facade(26, 50, 74, 98, 122)
    light = uplights(wall, glass, HOUSE)
    assert lamps_of(light) == pytest.approx([22.5, 43.5, 67.5, 91.5, 115.5, 136.5], abs=1)
    assert (light[0, 0, 30:67, lamps_of(light)].diff(dim=0) > 0).all()
    assert light[..., 74:, :].max() == 0


def test_uplights_are_evenly_spaced_along_a_monument():
    lamps = torch.tensor(lamps_of(uplights(*facade(), MONUMENT)), dtype=torch.float32)
    assert len(lamps) >= 5
    assert lamps.diff().tolist() == pytest.approx([20] * (len(lamps) - 1), abs=4)
    assert lamps.mean() == pytest.approx(79.5, abs=1.5)


def test_a_garage_door_and_a_garden_wall_get_no_uplight():
    assert max(lamps_of(uplights(*facade(26, 50), HOUSE))) < 75
    assert uplights(*facade(26, 50, 74, foot=80), HOUSE).max() < 0.05


@pytest.mark.parametrize("size", [(8, 8), (8, 700), (700, 8), (61, 97)])
def test_uplights_are_bounded_on_any_map(size):
    for wall in (torch.zeros(1, 1, *size), torch.ones(1, 1, *size), torch.rand(1, 1, *size)):
        light = uplights(wall, torch.rand_like(wall) * 0.2, MONUMENT)
        assert light.shape == wall.shape
        assert 0 <= light.min() <= light.max() < 6


@pytest.mark.parametrize(
    ("colour", "top", "horizon", "amount", "glows"),
    [
        ((0.3, 0.65, 0.7), 180, 60, 1.0, True),
        ((0.3, 0.65, 0.7), 180, 60, 0.0, False),
        ((0.3, 0.65, 0.7), 180, 180, 1.0, False),
        ((0.3, 0.65, 0.7), 80, 40, 1.0, False),
        ((0.33, 0.45, 0.6), 180, 60, 1.0, False),
    ],
    ids=["pool", "by day", "sea", "lagoon", "pond"],
)
def test_only_a_swimming_pool_glows(colour, top, horizon, amount, glows):
    image, sky = painted(0.8, 0.8, 0.75), NOTHING.clone()
    image[..., top:240, :], sky[..., :horizon, :] = painted(*colour)[..., top:240, :], 1
    image[..., 200:210, 100:110] = painted(0.85, 0.55, 0.45)[..., :10, :10]  # A swimmer.
    scene = plain_scene(image, NOTHING, sky)
    scene.classes[:, :, top // 4 : 60] = torch.eye(len(SceneClass))[SceneClass.WATER, :, None, None]
    blue = with_pool_light(0 * image, scene, torch.tensor(amount))[0, 2]
    assert blue[190:235, 130:].mean() == pytest.approx(0.5 * glows, abs=0.02)
    assert max(blue[:top].max(), blue[240:].max(), blue[200:210, 100:110].max()) < 0.01


def test_the_poisson_blend_keeps_detail_in_a_wall_that_dusk_has_darkened():
    photo = (128 + 25 * torch.randn(256, 256, 1)).clamp(0, 255).byte().repeat(1, 1, 3)
    picture, matte = Picture(photo, torch.device("cpu")), torch.zeros_like(photo[..., :1])
    result = picture.render(poisson_blend(picture, lambda _, day: 0.1 * day, matte, 0.04, 1))
    assert (result == 0).float().mean() < 0.15  # Cut off at black, it would be 0.3.
