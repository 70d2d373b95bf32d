"""Taking out the sun's shadows, and nothing else."""

import gloaming
import numpy as np
import pytest
import torch
from gloaming import GloamingError, Settings
from gloaming.imaging.colour import luminance
from gloaming.imaging.filters import smooth_within_edges, weighted_mean
from gloaming.imaging.pixels import to_pixels
from gloaming.networks.shadows import TOE
from gloaming.nodes import NODE_CLASS_MAPPINGS
from gloaming.pipeline import Shot
from gloaming.stages.foreground.shadows import measured_depth, on_the_photos_edges, without_shadows
from gloaming.training.drawn.shade import is_overcast
from gloaming.training.loop import seed_everything
from gloaming.training.shadows import in_sunshine
from gloaming.training.traced.sunshine import overcast_house
from helpers import batch, grey, house
from PIL import Image
from scipy.ndimage import gaussian_filter


def traced_pair(root, seed):
    pytest.importorskip("embreex", reason="It has no build for this machine.")
    seed_everything(seed)
    layers = overcast_house([root / "examples" / "china.jpg"], np.random.default_rng(seed))
    return layers, *in_sunshine(layers)


@pytest.fixture(scope="module")
def pairs(root, models):
    """Houses that no network trained on, under a hard sun and under a soft one."""
    found = (traced_pair(root, seed)[1:] for seed in range(90_000, 90_006))
    return [[Shot(to_pixels(one, torch.uint8), models) for one in pair] for pair in found]


def shadow_edges(pairs, look, lift):
    """How far the renders of each pair differ in their steps, where the photos do."""

    def steps(first, second):
        ratio = torch.from_numpy(np.log((grey(first) + 15) / (grey(second) + 15)))
        return torch.hypot(*torch.gradient(torch.nn.functional.avg_pool2d(ratio[None], 4)[0]))

    look, total = gloaming.load_look(look), 0
    for hard, soft in pairs:
        lifted = hard.render(look, Settings(windows=0, lamps=0, shadow_lift=lift))
        wanted = soft.render(look, Settings(windows=0, lamps=0, shadow_lift=0))
        total += steps(lifted, wanted)[steps(hard.picture.pixels, soft.picture.pixels) > 0.1].sum()
    return float(total)


def test_shadows_lose_their_edges_after_sunset_and_less_so_at_golden_hour(pairs):
    blue, golden = (
        shadow_edges(pairs, t, 1) / shadow_edges(pairs, t, 0) for t in ("blue", "golden")
    )
    print(f"Left: {blue:.2f} at blue hour, {golden:.2f} at golden hour")
    assert blue < 0.75 < golden < 0.95


def test_a_lift_keeps_the_exposure_and_black(pairs, models):
    for shot, _ in pairs:
        before, after = shot.scene, without_shadows(shot.scene, models.shadows, 1)
        levels = (weighted_mean(luminance(s.image), 1 - s.sky).item() for s in (before, after))
        assert next(levels) == pytest.approx(next(levels), abs=0.003)
        assert (after.image * (before.image.amax(1, keepdim=True) == 0)).max() == 0


@pytest.mark.parametrize("wall", [(150, 70, 55), (60, 60, 64), (222, 208, 186)])
def test_paint_is_no_shadow(models, wall):
    scene = Shot(torch.from_numpy(house(wall=wall)[0]), models).scene
    change = without_shadows(scene, models.shadows, 1).image - scene.image
    assert change.abs().mean() < 0.005


def test_a_blue_wall_which_could_be_in_shade_stays_blue_and_even(models):
    scene = Shot(torch.from_numpy(house(wall=(70, 100, 150))[0]), models).scene
    gain = (without_shadows(scene, models.shadows, 1).image / scene.image).log()
    between_floors = gain[0, :, 250:264, 150:440]
    assert (between_floors[0] - between_floors[2]).abs().mean() < 0.12
    assert between_floors[1].std() < 0.03


@pytest.mark.parametrize(("step", "wanted"), [(0.45, 0.45), (0.7, 0.7), (-0.5, 0.4), (1.9, 0.4)])
def test_depth_is_the_photos_own_step_unless_that_is_another_thing(step, wanted):
    shade = torch.zeros(1, 1, 64, 64)
    shade[..., :20, :] = 1
    image = (0.6 * (-step * shade).exp() - TOE).expand(-1, 3, -1, -1)
    depth = measured_depth(image, shade, torch.full_like(image, 0.4), torch.zeros_like(shade))
    assert depth[..., 8:20, :].numpy() == pytest.approx(wanted, abs=0.04)


def test_shade_keeps_its_edge_and_loses_a_hole_in_mid_wall():
    truth = torch.zeros(1, 1, 128, 128)
    truth[..., :64, :] = 1
    found = truth.clone()
    found[..., 24:34, 60:70] = 0
    assert (on_the_photos_edges(found, -0.7 * truth) - truth).abs().max() < 0.25


def test_the_guided_filter_is_he_et_als():
    image, guide = np.random.default_rng(0).random((2, 40, 50))

    def mean(values):
        return gaussian_filter(values, 1.2, mode="nearest", radius=4)

    slope = (mean(guide * image) - mean(guide) * mean(image)) / (
        mean(guide**2) - mean(guide) ** 2 + 0.1**2
    )
    wanted = mean(slope) * guide + mean(mean(image) - slope * mean(guide))
    given = (torch.from_numpy(one).float()[None, None] for one in (image, guide))
    assert smooth_within_edges(*given, 1.2, 0.1)[0, 0].numpy() == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_traced_pair_differs_only_where_the_sun_is_blocked(root, seed):
    layers, hard, soft = traced_pair(root, seed)
    blocked = (layers[:, 4] - layers[:, 3])[0]
    lift = (soft - hard).mean(1)[0]
    assert blocked.min() > -1e-5
    assert lift.isfinite().all()
    assert lift[blocked < 1e-3].abs().mean() < 0.01 < lift[blocked > 0.25].mean()


@pytest.mark.parametrize(("sky", "wanted"), [((225, 226, 230), True), ((150, 190, 240), False)])
def test_shadows_are_drawn_only_on_overcast_photos(tmp_path, sky, wanted):
    picture, label, *_ = house(sky=sky)
    Image.fromarray(picture).save(photo := tmp_path / "house.jpg")
    assert not is_overcast(photo)  # It has no label yet.
    Image.fromarray(label).save(photo.with_suffix(".png"))
    assert is_overcast(photo) == wanted


def test_the_node_refuses_a_lift_past_its_limits(small):
    scene, *_ = NODE_CLASS_MAPPINGS["GloamingSegment"]().execute(image=batch(small))
    node = NODE_CLASS_MAPPINGS["GloamingTranslateForeground"]()
    with pytest.raises(GloamingError, match="shadow_lift"):
        node.execute(scene=scene, look=[gloaming.load_look("blue")], shadow_lift=3)
