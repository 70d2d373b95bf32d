"""Water shows the new sky, the lamps and the lit windows."""

import gloaming
import numpy as np
import pytest
import torch
from gloaming.imaging.filters import blur
from gloaming.networks.segmenter import SceneClass
from gloaming.stages.background import mirrored_sky
from gloaming.stages.foreground.shore import with_shore_light
from gloaming.stages.segment import Scene, without_stray_water
from gloaming.stages.water import mirrored, to_its_edge, water_in, water_of
from helpers import grey


def waterfront(shore):
    """Sky down to row 48 of 192, then a plain wall, and rippled water from row `shore`."""
    image, sky = torch.full((1, 3, 192, 256), 0.4), torch.zeros(1, 1, 192, 256)
    image[:, :, shore:] += 0.01 * torch.randn(192 - shore, 256)
    sky[:, :, :48] = 1
    classes = torch.zeros(1, len(SceneClass), 48, 64)
    classes[:, SceneClass.BUILDING, : shore // 4] = classes[:, SceneClass.WATER, shore // 4 :] = 1
    return Scene(image, torch.zeros(1), sky, sky * 0, classes)


def test_the_mirrored_sky_begins_at_the_shore():
    ramp = torch.linspace(0, 4, 192)[:, None].expand(1, 3, 192, 256)  # It is 1 on the horizon.
    rows = mirrored_sky(waterfront(144), ramp)[0, 0, :, 0]
    assert rows[20:46].min() > 0.9
    assert rows[58] < 0.5


def test_doubtful_water_counts_only_near_sure_water():
    logits = torch.full((1, len(SceneClass), 40, 160), -9.0)
    logits[:, SceneClass.GROUND] = 0
    water = logits[0, SceneClass.WATER]
    water[:, :20], water[:, 20:30], water[15:25, 120:130] = 5, 0.5, 0.5
    before = logits.softmax(1)
    after = without_stray_water(logits, torch.ones(1, 1, 40, 160)).softmax(1)
    assert torch.equal(after[..., :40], before[..., :40])
    assert after[0, SceneClass.GROUND, 15:25, 120:130].min() > 0.99


def test_a_pool_ends_at_its_coping_and_a_lake_where_the_segmenter_says():
    pool, share = torch.zeros(2, 1, 1, 80, 120)
    pool[..., 30:60, 20:100], share[..., 30:63, 28:92] = 1, 1
    share[..., 60:63, :] *= 0.6
    turquoise, slate = (
        torch.lerp(torch.tensor(0.9), torch.tensor(colour)[:, None, None], pool)
        for colour in ((0.15, 0.65, 0.65), (0.3, 0.45, 0.6))
    )
    assert (to_its_edge(share, turquoise, 10) - pool).abs().max() < 0.05
    assert to_its_edge(share, slate, 10).equal(share)


def test_a_turquoise_sea_does_not_spread_into_a_sky_of_its_colour():
    scene = waterfront(48)
    scene.image[:] = torch.tensor([0.2, 0.65, 0.8])[:, None, None]
    assert water_in(scene).source[0, 0, 24].tolist() == pytest.approx([24] * 128, abs=2)


def test_a_lamplit_wall_streaks_rippled_water_after_sunset():
    scene, relit = waterfront(128), torch.full((1, 3, 192, 256), 0.1)
    relit[..., 96:120, 100:130] = torch.tensor([0.9, 0.6, 0.25])[:, None, None]
    added = with_shore_light(relit, scene, water_in(scene), torch.tensor(1.0)) - relit
    red, green, blue = added[0, :, 142:154, 108:122].mean((1, 2))
    assert red > green > blue
    assert red > 0.4
    assert added[..., :124, :].abs().max() + added[..., :80].abs().max() < 0.01
    assert with_shore_light(relit, scene, water_in(scene), torch.tensor(0.0)).equal(relit)


def test_still_water_mirrors_each_wall_about_its_own_foot():
    light = blur(torch.rand(1, 1, 120, 240), 1)
    light[:, :, 61:, :150] = light[:, :, 1:60, :150].flip(2)
    light[:, :, 57:112, 150:] = light[:, :, 1:56, 150:].flip(2)
    share = torch.zeros_like(light)
    share[:, :, 70:] = 1  # The segmenter takes the rows above for more building.
    water = water_of(share, light)
    shown = mirrored(torch.arange(120.0)[:, None].expand_as(light), water)[0, 0, 90]
    assert shown[[60, 210]].tolist() == pytest.approx([30, 22], abs=1)
    assert water.clear[0, 0, 90, [60, 210]].min() > 0.9


def test_a_lake_shows_the_lit_windows_in_their_reflections(data):
    lake = data / "gallery/day/houses-lake.webp"
    lit, unlit = (gloaming.transfer(lake, "night", windows=n, window_share=1) for n in (1, 0))
    added = grey(lit) - grey(unlit)
    window, reflection = added[545:585, 440:470].mean(), added[840:875, 442:470].mean()
    assert window > reflection > max(40, 0.4 * window)
    assert added[840:875, 510:560].mean() < 10  # The wall beside it.


def test_water_takes_the_skys_colour(data):
    lake = np.array(gloaming.transfer(data / "gallery/day/houses-lake.webp", "golden-amber"))
    red, _, blue = lake[-60:].mean((0, 1))
    assert red > 1.2 * blue


def test_water_mirrors_a_users_own_sky(data):
    green = np.full((100, 200, 3), (20, 200, 40), np.uint8)
    lake = np.array(gloaming.transfer(data / "gallery/day/houses-lake.webp", sky=green))
    red, green, blue = lake[-60:].mean((0, 1))
    assert green > 1.5 * max(red, blue)
