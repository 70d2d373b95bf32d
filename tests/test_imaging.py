"""The fast routines against slow, obvious ones."""

from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from emulator import emulated
from gloaming.imaging import affine, enlarge, filters, parts, pixels, poisson, resize, tiles
from scipy import ndimage

CPU = torch.device("cpu")
SIZES = [(1, 1), (2, 7), (9, 4), (16, 16), (33, 50)]


@pytest.fixture(autouse=True, params=[nullcontext, emulated], ids=["as a CPU", "as a GPU"])
def either_way(request):
    with request.param():
        yield


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("sigma", [0.5, 1.5, 2.9])
def test_blur_is_gaussian(size, sigma):
    image = torch.rand(1, 2, *size)
    slow = ndimage.gaussian_filter(image.numpy(), (0, 0, sigma, sigma), mode="nearest")
    assert filters.blur(image, sigma).numpy() == pytest.approx(slow, abs=2e-3)


@pytest.mark.parametrize("sigma", [3, 7, 15])
def test_a_wide_blur_is_nearly_gaussian(sigma):
    image = F.pad(torch.ones(1, 1, 50, 70), (65, 65, 75, 75))
    slow = ndimage.gaussian_filter(image.numpy(), (0, 0, sigma, sigma), mode="nearest")
    assert filters.blur(image, sigma).numpy() == pytest.approx(slow, abs=0.03)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("radius", [1, 2, 5, 14])
def test_dilate_is_the_maximum_over_a_square(size, radius):
    image = torch.rand(1, 2, *size)
    assert filters.dilate(image, radius).equal(F.max_pool2d(image, 2 * radius + 1, 1, radius))


@pytest.mark.parametrize("size", SIZES)
def test_fill_keeps_the_known_and_ignores_the_rest(size):
    image, known = torch.rand(1, 3, *size), (torch.rand(1, 1, *size) > 0.7).float()
    known[..., 0, 0] = 1
    filled = filters.fill(image, known)
    assert torch.allclose(filled * known, image * known, atol=1e-6)
    assert torch.allclose(filled, filters.fill(image * known + 9 * (1 - known), known), atol=1e-5)
    assert filled.min() >= (image + 1 - known).min() - 1e-5


@pytest.mark.parametrize("size", [(40, 61), (41, 13), (7, 5), (900, 700)])
def test_strips_and_points_of_an_enlargement_equal_the_whole(size):
    small = torch.rand(1, 2, 7, 5)
    whole = F.interpolate(small, size, mode="bilinear")
    parts = [slice(0, 1), slice(1, 5), slice(5, size[0])]
    joined = torch.cat([enlarge.enlarge_rows(small, size, rows) for rows in parts], 2)
    assert torch.allclose(joined, whole, atol=1e-5)
    row, column = (torch.randint(side, (200,)) for side in size)
    sampled = enlarge.sample_at(small, size, row, column)[:, :, 0]
    assert torch.allclose(sampled, whole[:, :, row, column], atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_any_resize_equals_torchs_whole_or_in_strips(seed):
    torch.manual_seed(seed)
    before, after = (tuple(torch.randint(2, 900, (2,)).tolist()) for _ in range(2))
    image = torch.rand(1, 2, *before)
    wanted = F.interpolate(image.double(), after, mode="bilinear", antialias=True).float()
    assert torch.allclose(resize.resize(image, after), wanted, atol=1e-4)
    parts = [slice(top, min(top + 37, after[0])) for top in range(0, after[0], 37)]
    joined = torch.cat([enlarge.enlarge_rows(image, after, rows) for rows in parts], 2)
    assert torch.allclose(joined, wanted, atol=1e-4)


@pytest.mark.parametrize("size", [(6, 1), (6, 2), (40, 60), (384, 672)])
def test_a_resize_to_one_column_is_that_of_the_rows_means(size):
    ramp = torch.linspace(0, 1, size[0])[:, None].expand(1, 1, *size).contiguous()
    wanted = F.interpolate(ramp.double(), (3, 2), mode="bilinear", antialias=True)[..., :1]
    assert torch.allclose(resize.resize(ramp, (3, 1)), wanted.float(), atol=1e-5)


def test_shrinking_in_strips_equals_shrinking_the_whole():
    photo = torch.randint(256, (1201, 803, 3), dtype=torch.uint8)
    whole = F.interpolate(pixels.to_image(photo, CPU), (97, 64), mode="bilinear", antialias=True)
    assert torch.allclose(pixels.shrink(photo, (97, 64), CPU), whole, atol=0.6 / 255)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
def test_every_level_survives_a_round_trip(dtype):
    levels = torch.arange(torch.iinfo(dtype).max + 1).to(dtype).view(16, -1, 1)
    assert pixels.to_pixels(pixels.to_image(levels, CPU), dtype).equal(levels)


@pytest.mark.parametrize("size", [(16, 16), (16, 100_000), (9000, 17), (3000, 4000)])
def test_the_working_size_is_bounded_for_any_shape(size):
    rows, columns = resize.fit_area(size, 1000)
    assert 900 < rows * columns < 1100
    assert min(rows, columns) >= 2


@pytest.mark.parametrize("size", [(2, 2), (5, 8), (8, 7), (9, 9)])
def test_poisson_equals_dense_least_squares(size):
    count, weight = size[0] * size[1], 0.3
    colour = torch.rand(size)
    down, across = torch.randn(size[0] - 1, size[1]), torch.randn(size[0], size[1] - 1)
    basis = torch.eye(count).view(count, *size)
    matrix = torch.cat(
        [weight**0.5 * basis.flatten(1), *(g.flatten(1) for g in poisson.gradients(basis))], 1
    )
    wanted = torch.cat([weight**0.5 * colour.flatten(), down.flatten(), across.flatten()])
    dense = torch.linalg.lstsq(matrix.T, wanted[:, None]).solution.view(size)
    assert torch.allclose(poisson.solve_screened(colour, down, across, weight), dense, atol=1e-4)


def test_affine_models_recover_a_colour_matrix():
    source = torch.rand(1, 3, 40, 60)
    matrix = torch.eye(3) * 0.6 + 0.1 * torch.rand(3, 3)
    target = torch.einsum("oi,bihw->bohw", matrix, source) + 0.05
    models = affine.fit_affine(source, target, torch.ones(1, 1, 40, 60))
    assert (affine.apply_affine(models, source) - target).abs().max() < 0.01


def test_affine_models_keep_detail_that_the_small_picture_never_had():
    flat = torch.full((1, 3, 20, 20), 0.6)
    models = affine.fit_affine(flat, flat / 2, torch.ones(1, 1, 20, 20))
    textured = 0.6 + 0.1 * torch.randn(1, 3, 200, 200)
    assert (affine.apply_affine(models, textured) - textured / 2).abs().max() < 0.01


def test_spreading_levels_each_region_and_crosses_no_edge():
    guide = torch.zeros(1, 3, 32, 64)
    guide[..., 32:] = 1
    values = torch.rand(1, 2, 32, 64) + 5 * guide[:, :1]
    spread = filters.spread_within_edges(values, guide, reach=32, edge=0.05)
    for side in (slice(0, 32), slice(32, 64)):
        assert (spread - values)[..., side].mean().abs() < 1e-3
        assert spread[..., side].std() < 0.03


@pytest.mark.parametrize("size", [(20, 30), (250, 333), (700, 90)])
def test_tiles_give_the_whole_pictures_answer_in_every_needed_cell(size):
    image = torch.randn(1, 1, *size)
    needed = tiles.cell_maxima(image) >= tiles.cell_maxima(image).median()
    found = tiles.in_tiles(lambda part: filters.blur(part, 2), [image], lambda: needed)
    wanted = needed.repeat_interleave(32, 0).repeat_interleave(32, 1)[: size[0], : size[1]]
    assert torch.allclose(found[0, 0, wanted], filters.blur(image, 2).sigmoid()[0, 0, wanted])


def test_parts_agree_with_scipy():
    mask, values = torch.rand(1, 1, 30, 40) > 0.8, torch.rand(1, 1, 30, 40)
    wide = filters.dilate(mask, 1)
    assert (wide[0, 0].numpy() == ndimage.maximum_filter(mask[0, 0], 3)).all()
    found, (labels, count) = parts.Parts(mask), ndimage.label(mask[0, 0])
    used, numbers = found.sizes > 0, range(1, count + 1)
    means = found.means(found.inside(values))
    assert means[used].tolist() == pytest.approx(ndimage.mean(values[0, 0], labels, numbers), 1e-5)
    assert (found.painted(used.cumsum(0))[0, 0].numpy() == labels).all()
    wholes, (whole_labels, whole_count) = parts.Parts(wide), ndimage.label(wide[0, 0])
    largest = found.owners(wholes).greatest(found.sizes)[wholes.sizes > 0]
    sizes = found.painted(found.sizes)[0, 0]
    assert largest.tolist() == list(ndimage.maximum(sizes, whole_labels, range(1, whole_count + 1)))


def test_picked_pixels_are_read_enlarged_and_written_in_place():
    strip, small, mask = torch.rand(1, 3, 5, 40), torch.rand(1, 3, 4, 7), torch.rand(5, 40) > 0.7
    picked = enlarge.Picked(mask, (20, 40), slice(10, 15))
    assert picked.of(strip)[:, :, 0].equal(strip[:, :, mask])
    wanted = F.interpolate(small, (20, 40), mode="bilinear")[:, :, 10:15].where(mask, strip)
    assert torch.allclose(picked.put(strip, picked.enlarged(small)), wanted, atol=1e-5)


def test_shrinking_as_bytes_is_within_a_level_and_the_same_from_floats():
    photo = torch.randint(0, 256, (500, 300, 3), dtype=torch.uint8)
    quick = pixels.shrink_as_bytes(photo, (211, 127))
    assert (quick - pixels.shrink(photo, (211, 127), CPU)).abs().max() < 1.1 / 255
    assert quick.equal(pixels.shrink_as_bytes(photo / 255, (211, 127)))


def test_a_ribbon_is_solved_within_the_longest_side_and_shown_in_proportion():
    assert resize.fit_within((32, 6400), 700) == (16, 700)
    assert pixels.limited(torch.zeros(32, 6400, 3), 700).shape == (16, 3200, 3)
    assert pixels.limited(torch.zeros(300, 1400, 3), 700).shape == (150, 700, 3)
