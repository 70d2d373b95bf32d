"""What a photographer would see, on drawn scenes whose truth is known."""

from dataclasses import replace

import gloaming
import numpy as np
import pytest
import torch
from gloaming.imaging.colour import luminance
from gloaming.imaging.filters import blur
from gloaming.imaging.pixels import to_image
from gloaming.imaging.resize import resize
from gloaming.looks.presets import preset
from gloaming.networks.segmenter import SceneClass
from gloaming.pipeline import Settings, Shot, blend
from gloaming.precision import plain
from gloaming.stages.foreground.lit_rooms import with_lit_rooms
from gloaming.stages.foreground.surfaces import surfaces_of
from gloaming.stages.matte import without_cloud_rims, without_pockets
from gloaming.stages.picture import Picture
from gloaming.stages.windows.glass import Glass, doubt_of, find_glass, with_bars, without_strays
from gloaming.stages.windows.interiors import interiors, noise_shapes
from gloaming.stages.windows.leaves import without_leaves
from gloaming.stages.windows.towers import with_far_windows, with_lattices, without_blots
from gloaming.timeline import at_hour
from helpers import difference, grey, house, plain_scene, psnr, resized
from PIL import Image, ImageDraw
from scipy import ndimage

WALL = (slice(272, 286), slice(160, 480))  # Between the drawn house's rows of windows.


@pytest.fixture(scope="module")
def drawn():
    return house()


@pytest.fixture(scope="module")
def shot(drawn, models):
    photo, _, windows, _ = drawn
    return Shot(torch.from_numpy(photo), models, window_mask=torch.from_numpy(windows)[..., None])


def render(shot, look, **controls):
    return shot.render(
        preset(look) if isinstance(look, str) else look, Settings(**controls)
    ).numpy()


def test_the_matte_of_a_composite_is_its_alpha(shot, drawn):
    assert difference(shot.matte[..., 0], drawn[1]).mean() < 1.5


@pytest.mark.parametrize("method", ["affine", "poisson"])
def test_a_dark_roofline_gets_no_rim(method):  # Report 4.
    photo, *_ = house(1600, wall=(45, 45, 50), sky=(245, 248, 252))
    rows = grey(gloaming.transfer(photo, "night", blend=method, windows=0))[:, 500:1100].mean(1)
    roof, sky = rows[365:385].mean(), rows[290:320].mean()
    assert rows[335:360].max() < max(roof, sky) + 5
    assert rows[335:360].min() > min(roof, sky) - 5


@pytest.mark.parametrize("thickness", [1, 2, 3])
def test_thin_wires_survive_at_4000_px(thickness):  # Report 6.
    image = Image.fromarray(house(4000)[0])
    wire = Image.new("L", image.size)
    for line in ([0, 200, 4000, 500], [2000, 880, 2000, 100]):
        ImageDraw.Draw(wire).line(line, 255, thickness)
    image.paste((30, 30, 35), mask=wire)
    result, on = grey(gloaming.transfer(image, "golden-amber")), np.array(wire) > 0
    assert np.percentile(result[on] / np.roll(result, (12, 12), (0, 1))[on], 95) < 0.7


def test_a_clouds_hard_rim_is_sky_and_a_faint_wire_is_not():
    light, matte = torch.full((1, 1, 60, 90), 0.6), torch.ones(1, 1, 60, 90)
    light[..., 60:], matte[..., 59:61] = 0.9, 0.6  # A cloud.
    light[..., 20], matte[..., 20] = 0.52, 0.7  # A wire.
    cleaned = without_cloud_rims(matte.clone(), light, torch.ones_like(matte))
    assert torch.equal(cleaned[..., :40], matte[..., :40])
    assert cleaned[..., 40:].min() == 1
    # Where the segmenter doubts the sky, the same step may be a white wall.
    assert torch.equal(without_cloud_rims(matte.clone(), light, 0.7 * matte), matte)


def test_sky_between_leaves_is_replaced(china):
    crown, rng = Image.fromarray(china), np.random.default_rng(0)
    leaves = Image.new("L", crown.size)
    for x, y in rng.normal((520, 60), (45, 30), (900, 2)):
        ImageDraw.Draw(leaves).ellipse([x, y, x + rng.uniform(3, 8), y + rng.uniform(2, 6)], 255)
    crown.paste((50, 80, 35), mask=leaves)
    region = (slice(20, 110), slice(450, 600))
    truth = 1 - np.array(leaves)[region] / 255
    assert difference(gloaming.sky_mask(crown)[region], truth).mean() < 0.08
    assert np.percentile(grey(gloaming.transfer(crown, "night"))[region], 99) < 40


def test_a_white_wall_is_told_from_a_hazy_sky():  # Report 7.
    photo, sky, *_ = house(wall=(236, 234, 228), sky=(240, 243, 248))
    assert difference(gloaming.sky_mask(photo), sky / 255).mean() < 0.01


def test_a_white_sky_works_as_photo_and_as_reference(china):  # Report 1.
    photo, *_ = house(sky=(255, 255, 255))
    red, _, blue = gloaming.transfer(photo)[:40].mean((0, 1))
    assert blue > 2 * red
    result = gloaming.transfer(china, photo)
    assert grey(result)[250:].std() > 0.4 * grey(china)[250:].std()


def test_a_sky_has_no_bands(drawn):  # Report 5.
    photo, sky, *_ = house(2000)
    photo[:400] = np.linspace(200, 206, 400).astype(np.uint8)[:, None, None]
    result = gloaming.transfer(photo, "golden-rose", sky="photo", sky_mask=sky)
    # Bands are flat runs with whole steps between them. Dither makes the row means a ramp.
    rows = result[20:300, 960:1040, 0].astype(float).mean(1)
    assert np.abs(rows - ndimage.gaussian_filter1d(rows, 3))[10:-10].max() < 0.5
    assert (np.diff(rows) == 0).mean() < 0.15


def test_panes_glow_and_frames_stay(shot, drawn):
    _, _, windows, panes = (np.asarray(layer) > 0 for layer in drawn)
    lit, unlit = render(shot, "night", window_share=1), render(shot, "night", windows=0)
    glass, frames = ndimage.binary_erosion(panes), ndimage.binary_erosion(windows & ~panes)
    assert (
        grey(lit)[glass].mean() > 1.3 * grey(lit)[frames].mean() > 1.3 * grey(unlit)[frames].mean()
    )
    red, green, blue = lit[glass].mean(0)
    assert red > green > blue
    labels, count = ndimage.label(windows)
    assert np.std(ndimage.mean(grey(lit) * glass, labels, range(1, count + 1))) > 3
    assert difference(lit, unlit)[:90].max() <= 1


def test_a_window_painted_on_a_plain_wall_is_lit(drawn):
    mask = np.zeros_like(drawn[1])
    mask[378:394, 200:300] = 255
    lit = grey(gloaming.transfer(drawn[0], "night", window_mask=mask, window_share=1))
    assert lit[382:390, 210:290].mean() > lit[382:390, 350:430].mean() + 40


def test_no_light_is_added_where_none_is_asked_for(shot, dusk):  # Report 11.
    look = gloaming.load_look(dusk, time="night")
    dark = render(shot, look, windows=0, lamps=0, sky="painted")
    assert (grey(dark) > grey(shot.picture.pixels) + 10).mean() < 0.001
    assert (render(shot, look, window_share=0) == render(shot, look, windows=0)).all()


def test_windows_come_on_one_by_one(shot, drawn):
    labels, count = ndimage.label(drawn[2])
    lit = []
    for hour in np.linspace(1, 3, 11):
        frame = grey(shot.render(*at_hour(hour, Settings()))) * (drawn[3] > 0)
        lit.append(int((ndimage.mean(frame, labels, range(1, count + 1)) > 55).sum()))
    assert lit == sorted(lit)
    assert (lit[0], len(set(lit)) > 3, lit[-1] > 5) == (0, True, True)


def test_the_faint_rim_of_a_reflection_is_no_neon_line():
    picture = Picture(torch.full((240, 320, 3), 128, dtype=torch.uint8), torch.device("cpu"))
    foreground, matte = picture.working * 0.4, torch.zeros(240, 320, 1, dtype=torch.uint8)
    foreground[..., 200:202, :] += 0.15
    result = picture.render(blend(picture, foreground, foreground, matte, Settings()))
    assert result.max() - result.min() < 15  # It was drawn 38 levels up.


def test_lamps_in_the_foreground_survive_blend(models):
    shot = Shot(torch.from_numpy(house(2400)[0]), models)
    foreground = shot.scene.image * 0.3
    row, column = (
        round(side * share) for side, share in zip(foreground.shape[2:], (0.58, 0.5), strict=True)
    )
    foreground[0, :, row - 1 : row + 2, column - 1 : column + 2] = torch.tensor([1, 0.8, 0.4])[
        :, None, None
    ]
    layer = blend(shot.picture, foreground, foreground * 0, shot.matte, Settings())
    result = resize(
        to_image(shot.picture.render(layer), models.device), tuple(foreground.shape[2:])
    )
    assert result[0, :, row, column].tolist() == pytest.approx([1, 0.8, 0.4], abs=0.08)


@pytest.mark.parametrize("paint", [(30, 170, 60), (30, 70, 200), (0, 0, 0)])
@pytest.mark.parametrize("time", ["golden", "blue", "night"])
def test_brick_stays_brick_and_readable_under_any_building(shot, paint, time):  # Report 13.
    look = gloaming.load_look(house(wall=paint, sky=(70, 60, 110))[0], time=time)
    red, green, blue = render(shot, look, windows=0)[WALL].mean((0, 1))
    assert red > 1.3 * max(green, blue)
    assert red > 30


def test_golden_hour_is_warm_light_and_not_a_dim_filter(models):
    photo, *_ = house(wall=(200, 200, 200))
    red, _, blue = gloaming.transfer(photo, "golden")[WALL].mean((0, 1))
    assert red > max(1.4 * blue, 150)


def test_any_size_gives_the_same_picture():  # Report 10.
    large = house(4096)[0]
    small, middle, big = (
        resized(gloaming.transfer(resized(large, w), "night"), 512) for w in (512, 1024, 4096)
    )
    assert difference(small, big).mean() < 2.5
    assert difference(middle, big).mean() < 1.5
    exposure_cut = resized(large, 512) * (grey(big).mean() / grey(large).mean())
    assert difference(big, exposure_cut).mean() > 15


def test_the_sky_sources_differ_and_any_sky_can_be_placed(shot, dusk):
    look = gloaming.load_look(dusk)
    auto, own, painted, relit = (
        render(shot, look, sky=s) for s in ("auto", "reference", "painted", "photo")
    )
    assert (auto == own).all()
    assert min(difference(own, painted)[:120].mean(), difference(painted, relit)[:120].mean()) > 1
    assert difference(render(shot, look, sky_flip=True)[:120, ::-1], own[:120]).mean() < 2
    assert difference(render(shot, look, sky_shift=0.2), own)[:120].mean() > 2
    disc = Image.new("RGB", (900, 900))
    ImageDraw.Draw(disc).ellipse([400, 360, 500, 460], "white")
    placed = shot.background(look, Settings(sky=torch.from_numpy(np.array(disc))))[0, 0] > 0.5
    top = placed[: len(placed) // 2]
    assert int(top.any(0).sum()) == pytest.approx(int(top.any(1).sum()), abs=2)


def test_a_references_skyline_leaves_no_ghost(shot):
    reference, sky, *_ = house(wall=(255, 200, 60), sky=(60, 70, 150))
    look = gloaming.load_look(reference, time="blue", sky_mask=sky)
    painted = shot.background(look, Settings())[0].flatten(1) * 255
    assert (painted - torch.tensor([60, 70, 150])[:, None]).abs().max() < 8


def test_a_pane_whose_top_is_in_black_shadow_is_lit_whole(models):
    image, belief = torch.full((1, 3, 160, 160), 0.8), torch.zeros(1, 1, 160, 160)
    image[..., 30:130, 30:130] = torch.tensor([0.08, 0.16, 0.22])[:, None, None]
    image[..., 30:65, 30:130], belief[..., 28:132, 28:132] = 0.015, 1
    glass = models.glass(blur(image, 0.6), blur(belief, 3)).sigmoid()
    assert glass[..., 35:60, 35:125].min() > 0.7


def test_a_curtain_walls_wide_cells_are_not_hollow():
    at = torch.arange(400)
    bars = torch.where(at < 240, at % 8 < 2, at % 24 < 4)  # It is nearer on one side.
    light = torch.where(bars[:, None] | bars, 0.05, 0.4)[None, None]
    whole, everywhere = (..., slice(None), slice(None)), torch.ones_like(light)
    glass = with_lattices(everywhere, light.expand(-1, 3, -1, -1), light, whole, everywhere)
    assert difference(glass, light > 0.2)[..., 270:370, 270:370].max() < 0.1


def test_a_ceiling_lamp_leaves_no_hole_in_its_pane():
    at = torch.arange(400)
    bars = torch.where(at < 240, at % 8 < 2, at % 24 < 4)
    image = torch.where(bars[:, None] | bars, 0.03, 0.15).repeat(1, 3, 1, 1)
    everywhere, lamp = torch.ones(1, 1, 400, 400), (..., slice(300, 304), slice(300, 305))
    found = everywhere.clone()
    image[lamp], found[lamp] = torch.tensor([1, 0.9, 0.7]).view(3, 1, 1), 0
    whole = (..., slice(None), slice(None))
    glass = with_lattices(found, image, luminance(image), whole, everywhere)
    assert glass[..., 293:311, 293:311].min() > 0.9


def test_a_beam_across_a_curtain_wall_stays_dark():
    bars = torch.arange(240) % 8 < 2
    light = torch.where(bars[:, None] | bars, 0.05, 0.4)[None, None]
    light[..., 82:86, :] = 0.4
    whole, everywhere = (..., slice(None), slice(None)), torch.ones_like(light)
    glass = with_lattices(everywhere, light.expand(-1, 3, -1, -1), light, whole, everywhere)
    assert glass[..., 82:86, :].max() == 0
    assert glass[..., 122:128, 122:128].min() > 0.9


def test_a_ragged_reflection_in_a_curtain_wall_stays_dark():
    at = torch.arange(400)
    bars = torch.where(at < 240, at % 8 < 2, at % 24 < 4)
    light = torch.where(bars[:, None] | bars, 0.05, 0.4)[None, None]
    light[..., 292:306, 297:312] = 0.05  # What is left of this cell is an L.
    whole, everywhere = (..., slice(None), slice(None)), torch.ones_like(light)
    glass = with_lattices(everywhere, light.expand(-1, 3, -1, -1), light, whole, everywhere)
    assert glass[..., 292:312, 292:312].max() == 0
    assert glass[..., 318:334, 318:334].min() > 0.9


def test_a_far_towers_panes_are_kept_though_they_run_together():
    bars = torch.arange(240) % 6 < 3
    light = torch.where(bars[:, None] | bars, 0.05, 0.4)[None, None]
    light[..., 123:138, 123:126] = light[..., 135:138, 123:138] = 0.4
    whole, everywhere = (..., slice(None), slice(None)), torch.ones_like(light)
    glass = with_lattices(everywhere, light.expand(-1, 3, -1, -1), light, whole, everywhere)
    assert glass[..., 123:138, 123:126].min() > 0.9


def test_reflected_trees_fade_from_a_lit_pane_and_curtains_do_not():
    photo, _, windows, panes = house(1280)
    leaves = blur(torch.randn(1, 1, *panes.shape), 1)[0, 0].sign().numpy()
    folds = np.sign(np.sin(np.arange(1280) * 0.8)) + 0 * leaves
    inner, kept = ndimage.binary_erosion(panes, iterations=6), []
    for pattern in (leaves, folds):
        shown = (photo + 16 * (pattern * (panes > 0))[..., None]).clip(0, 255).astype(np.uint8)
        result = grey(gloaming.transfer(shown, "night", window_mask=windows, window_share=1))
        kept.append((result * pattern)[inner].mean() - result[inner].mean() * pattern[inner].mean())
    assert kept[0] < 0.6 * kept[1]


def test_a_gables_vent_and_a_front_door_stay_dark(data):
    house = data / "gallery/day/house-garage.webp"
    lit, unlit = (gloaming.transfer(house, "night", windows=n, window_share=1) for n in (1, 0))
    added = grey(lit) - grey(unlit)
    assert added[745:815, 1360:1390].mean() < 10 > added[970:1100, 740:810].mean()
    assert added[560:720, 370:450].mean() > 60


def test_stray_glass_is_dropped():
    image, glass = torch.full((1, 3, 100, 300), 0.7), torch.zeros(1, 1, 100, 300)
    belief = glass.clone()
    belief[..., 10:90, 10:90] = belief[..., 10:90, 200:290] = 1
    glass[..., 15:85, 15:85], image[..., 15:85, 15:85] = 1, 0.25
    glass[..., 40:60, 120:140] = 1  # A blot on a plain wall.
    glass[..., 12:16, 210:216], image[..., 12:16, 210:216] = 1, 0.3  # A shadow on a garage door.
    kept = without_strays(glass, image, belief)
    assert kept[..., 15:85, 15:85].min() > 0.99
    assert kept.sum() == pytest.approx(70 * 70, abs=1)


@pytest.mark.parametrize("width", [640, 2500])
def test_the_tuned_path_is_within_45_db_of_the_plain_one(china, width):
    photo = resized(china, width)
    with plain():
        wanted = gloaming.transfer(photo)
    assert psnr(gloaming.transfer(photo), wanted) > 45


def test_a_far_enlarged_sky_gains_detail_on_its_clouds_alone(models):
    picture = Picture(torch.full((1000, 1500, 3), 128, dtype=torch.uint8), models.device)
    sky = torch.linspace(0.2, 0.7, 200)[:, None].repeat(1, 3, 1, 300)
    sky[..., 150:] += 0.3 * blur(torch.randn(1, 1, 200, 150), 3)
    matte = torch.full((1000, 1500, 1), 255, dtype=torch.uint8)
    result = picture.render(blend(picture, sky, sky, matte, Settings()), dtype=torch.float32)
    added = blur(to_image(result, models.device) - resize(sky, picture.size), 1)[..., 200:800, :]
    assert added[..., 900:].std() > 5 * added[..., :500].std()


def test_only_a_far_town_is_dotted_with_lights():
    light, far = torch.full((1, 1, 60, 120), 0.3), torch.zeros(1, 1, 60, 120)
    light[..., 10::20, 10::20] = light[..., 11::20, 10::20] = 1
    far[..., 60:] = 1
    glass = with_far_windows(far * 0, light, far * 0 + 0.05, far)
    assert [ndimage.label(half)[1] for half in glass[0, 0].chunk(2, 1)] == [0, 9]


def test_a_tower_that_mirrors_the_sky_keeps_its_straight_edge(data):
    matte = gloaming.sky_mask(data / "gallery/day/skyscrapers-upward.webp")
    height, width = matte.shape
    rows = np.arange(int(0.2 * height), int(0.38 * height))
    edge = (matte[rows, int(0.67 * width) :] < 0.5).argmax(1)
    assert np.abs(edge - np.polyval(np.polyfit(rows, edge, 1), rows)).mean() < 0.004 * width


def test_a_white_wall_beside_dark_ones_does_not_glow_at_blue_hour():
    photo, sky, *_ = house(wall=(40, 40, 42))
    photo[WALL] = 250
    result = grey(gloaming.transfer(photo, "blue", sky_mask=sky, windows=0, lamps=0))
    assert result[WALL].mean() < 2.2 * 255 * preset("blue").exposure


def test_a_white_wall_does_not_look_painted_blue_at_blue_hour():
    photo, sky, *_ = house(wall=(120, 110, 90))
    photo[WALL] = 250
    red, _, blue = gloaming.transfer(photo, sky_mask=sky, windows=0, lamps=0)[WALL].mean((0, 1))
    assert 1.2 * red < blue < 2.5 * red


def test_a_wall_of_the_skys_blue_mirrors_it_only_if_it_may_be_glass():
    image, sky = torch.empty(1, 3, 128, 128), torch.zeros(1, 1, 128, 128)
    image[:], sky[..., :60, :] = torch.tensor([0.6, 0.8, 0.95])[:, None, None], 1
    scenes = (plain_scene(image, torch.full_like(sky, belief), sky) for belief in (1e-4, 0.02))
    painted, glazed = (surfaces_of(scene).mirror[0, 0, 64:72].mean() for scene in scenes)
    assert painted < 0.01 < 0.5 < glazed


def test_a_pane_that_peters_out_dims_and_a_sure_one_glows_to_its_edge(shot):
    settled = torch.zeros(1, 1, 20, 100)
    settled[..., 10:30], settled[..., 30:] = 1, torch.linspace(1, 0, 70)
    doubt = doubt_of(settled)[0, 0, 10]
    assert doubt[11:30].max() < 0.01
    assert doubt[65] > 0.7  # Where its glass ends.
    panes = shot.panes()
    noise = tuple(map(torch.zeros, noise_shapes(panes)))
    sure, doubtful = (
        interiors(replace(panes, doubt=panes.doubt + more), panes.chance, noise).sum()
        for more in (0, 0.75)
    )
    assert doubtful / sure == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("glass", "kept"), [((1, 0.8, 0.4), 1), ((0.6, 0.7, 0.9), 0), ((0.3, 0.2, 0), 0)]
)
def test_a_room_that_was_lit_for_the_shoot_stays_lit(glass, kept):
    image, windows = torch.empty(1, 3, 64, 64), torch.zeros(1, 1, 64, 64)
    image[:] = torch.tensor([0.95, 0.75, 0.45])[:, None, None]  # A wall of sunlit sandstone.
    image[..., 20:44, 20:44], windows[..., 20:44, 20:44] = torch.tensor(glass)[:, None, None], 1
    result = with_lit_rooms(0 * image, plain_scene(image, windows, 0 * windows))
    assert torch.allclose(result, kept * image * windows, atol=0.01)


def test_a_pocket_of_sky_is_filled_and_a_pale_wall_behind_an_edge_is_not():
    light = torch.full((1, 1, 120, 120), 0.8)
    light[..., 68:70, :] = 0.3  # The dark coping of a wall that is as pale as the sky.
    wanted = (torch.arange(120) < 68).float()[:, None].expand_as(light)
    matte = wanted.clone()
    matte[..., 58:68, 50:62] = 0.4
    found = without_pockets(matte, light, light.expand(-1, 3, -1, -1))
    assert (found - wanted).abs().max() < 0.1 and found[..., 68:, :].max() == 0


@pytest.mark.parametrize(("columns", "rows", "least", "most"), [(3, 2, 1, 1), (12, 7, 0.65, 0.92)])
def test_a_house_is_lit_throughout_and_a_block_of_flats_is_not(models, columns, rows, least, most):
    photo, windows = np.full((440, 600, 3), 170, np.uint8), np.zeros((440, 600), np.uint8)
    corners = [(15 + 60 * row, 14 + 48 * n) for row in range(rows) for n in range(columns)]
    for top, left in corners:
        box = slice(top, top + 30), slice(left, left + 20)
        photo[box], windows[box] = 40, 255
    result = grey(gloaming.transfer(photo, sky_mask=0 * windows, window_mask=windows, lamps=0))
    assert least <= np.mean([result[top + 15, left + 10] > 70 for top, left in corners]) <= most


def test_a_ruins_open_arches_stay_dark(data):
    ruin = data / "gallery/day/arches.webp"
    lit, unlit = (gloaming.transfer(ruin, "night", windows=amount) for amount in (1, 0))
    assert (difference(lit, unlit) > 40).mean() < 0.001


def test_a_plant_before_a_window_is_not_glass_and_its_reflection_is(models):
    image, windows = torch.full((1, 3, 128, 128), 0.8), torch.zeros(1, 1, 128, 128)
    image[..., 30:98, 30:98] = torch.tensor([0.16, 0.22, 0.08])[:, None, None]
    windows[..., 29:99, 29:99] = 1
    shares = []
    for kind in (SceneClass.BUILDING, SceneClass.VEGETATION):
        scene = plain_scene(image, blur(windows, 1.5), 0 * windows, kind)
        found = find_glass(
            image, scene, None, 0 * windows, lambda _, rough: 8 * rough - 4, models.distance
        )
        shares.append(float(found.glass.sum()) / 136**2)
    assert shares == pytest.approx([1, 0], abs=0.1)


@pytest.mark.parametrize(
    ("pane", "kind", "lit"),
    [
        ((0.05, 0.2, 0.35), SceneClass.VEGETATION, 0),
        ((0.05, 0.2, 0.35), SceneClass.BUILDING, 1),  # With no plant near, it is a reflection.
        ((0.3, 0.32, 0.35), SceneClass.VEGETATION, 1),  # Grey glass tells nothing.
    ],
)
def test_a_thin_leaf_before_blue_glass_stays_dark(pane, kind, lit):
    image, glass = torch.empty(1, 3, 256, 256), torch.zeros(1, 1, 256, 256)
    image[:], glass[..., 60:200, 60:200] = torch.tensor([0.7, 0.4, 0.2])[:, None, None], 1
    image[..., 60:200, 60:200] = torch.tensor(pane)[:, None, None]
    image[..., 100:200, 120:123] = torch.tensor([0.6, 0.65, 0.2])[:, None, None]
    small = resize(glass, (128, 128))
    scene = plain_scene(resize(image, (128, 128)), small, 0 * small, kind)
    whole = (..., slice(0, None), slice(0, None))
    drawn = without_leaves(Glass(whole, luminance(image), image, glass, *[0 * glass] * 3), scene)
    glass[..., 100:200, 120:123] = lit
    assert difference(drawn, glass).max() < 0.05


def test_dark_hair_before_a_window_is_not_glass_and_a_dark_reflection_is(models):
    image, windows = torch.full((1, 3, 128, 128), 0.9), torch.zeros(1, 1, 128, 128)
    image[..., 30:98, 30:98], windows[..., 29:99, 29:99] = 0.4, 1
    image[..., 70:82, 58:70] = 0.05
    shares = []
    for doubt in (0, 0.2):
        scene = plain_scene(image, blur(windows, 1.5), 0 * windows)
        scene.classes[:, SceneClass.OBJECT, 19:, 14:18] = doubt
        found = find_glass(
            image, scene, None, 0 * windows, lambda _, rough: 6 * rough - 3.5, models.distance
        )
        glass = torch.zeros(1, 1, 256, 256)
        glass[found.box] = found.glass
        shares += [float(glass[..., top : top + 16, 120:136].mean()) for top in (80, 144)]
    assert shares == pytest.approx([1, 1, 1, 0], abs=0.1)


def test_a_faint_thin_bar_is_kept_and_a_wide_doubt_is_not():
    found = torch.ones(1, 1, 20, 60)
    found[..., 10:12], found[..., 30:45] = 0.35, 0.6
    glass = with_bars(torch.ones_like(found), found)
    assert glass[..., 10:12].max() == 0
    assert glass[..., 12:].min() == 1


@pytest.mark.parametrize(("softness", "large_is_lit"), [(1, 1), (12, 0)])
def test_a_window_with_no_outline_lights_only_its_small_panes(softness, large_is_lit):
    belief, glass = torch.zeros(1, 1, 128, 128), torch.zeros(1, 1, 256, 256)
    belief[..., 30:98, 30:98] = glass[..., 70:130, 70:180] = glass[..., 150:160, 120:130] = 1
    kept = without_blots(glass, blur(belief, softness), (..., slice(None), slice(None)))
    assert kept[..., 70:130, 70:180].mean() == large_is_lit
    assert kept[..., 150:160, 120:130].min() == 1
