"""Street lamps and porch lanterns come on after sunset."""

import math
import random

import gloaming
import numpy as np
import pytest
import torch
from gloaming import GloamingError
from gloaming.imaging import pixels
from gloaming.pipeline import Shot
from gloaming.stages.picture import Picture
from gloaming.stages.windows.lanterns import light_lanterns
from gloaming.training.lanterns import read_marks, view_of
from helpers import difference, grey, house, psnr, resized
from PIL import Image, ImageDraw


def street(width=640):
    """The drawn house, and beside it a lamp whose glass is centred on (570, 250) of 640."""
    picture = Image.fromarray(house(1920)[0])
    pen, iron, (x, y) = ImageDraw.Draw(picture), (25, 25, 28), (1710, 750)
    pen.rectangle((x - 7, y, x + 7, 1260), iron)
    glass = [(x - 42, y - 42), (x + 42, y - 42), (x + 24, y + 50), (x - 24, y + 50)]
    pen.polygon(glass, (205, 205, 198), iron, 6)
    pen.polygon([(x - 52, y - 42), (x, y - 88), (x + 52, y - 42)], iron)
    pen.circle((x, y - 92), 8, iron)
    return resized(np.array(picture), width)


def glass_of(result):
    return grey(resized(result, 640))[245:255, 566:574].mean()


@pytest.mark.parametrize("width", [512, 1920])
def test_a_street_lamp_is_lit_at_any_size(width):
    assert glass_of(gloaming.transfer(street(width), "night")) > 215


@pytest.mark.parametrize(
    "controls",
    [{"look": "golden"}, {"lamps": 0}, {"windows": 0}, {"window_mask": house()[2]}],
    ids=["by day", "lamps 0", "windows 0", "own windows"],
)
def test_a_street_lamp_stays_off(controls):
    assert glass_of(gloaming.transfer(street(), **{"look": "night", **controls})) < 190


def test_a_house_without_lamps_is_given_none(models):
    assert not Shot(torch.from_numpy(house()[0]), models).panes().lanterns[:, 4].any()


def lit(height, width, lanterns, sky=0):
    picture = Picture(torch.full((height, width, 3), 128, dtype=torch.uint8), torch.device("cpu"))
    matte = torch.full((height, width, 1), sky, dtype=torch.uint8)
    layer = light_lanterns(picture, lambda _, photo: photo * 0, torch.tensor(lanterns), matte, 1, 1)
    return picture.render(layer).numpy()


def test_lamplight_has_no_seam_and_is_the_same_at_any_size(monkeypatch):
    lanterns = [[0.5, 0.42, 0.02, 0.5, 1], [0.0, 1.0, 0.03, 0.5, 1], [0.99, 0.01, 0.01, 0.5, 0.5]]
    large = lit(900, 1200, lanterns)
    assert psnr(resized(large, 400), lit(300, 400, lanterns)) > 45
    monkeypatch.setattr(pixels, "strips", lambda size, _: [slice(0, size[0])])
    assert difference(large, lit(900, 1200, lanterns)).max() <= 1


def test_a_lamp_lights_a_wall_and_hardly_the_sky():
    wall, sky = (grey(lit(400, 400, [[0.5, 0.5, 0.03, 0.5, 1]], sky)) for sky in (0, 255))
    assert wall[250, 200] > 3 * sky[250, 200] > 0
    assert wall[250, 200] > 1.5 * wall[150, 200]
    assert wall[:55].max() == 0


def test_a_small_porch_lantern_throws_a_pool_on_its_wall():
    assert grey(lit(600, 600, [[0.5, 0.5, 0.005, 0.5, 1]]))[325, 300] > 60  # Eight radii below it.


def test_a_training_view_has_its_heat_on_the_lamp():
    random.seed(0)
    image = torch.zeros(1, 3, 300, 500)
    image[..., 95:105, 395:405] = 1
    for _ in range(30):
        view, target = view_of(image, [(400, 100, 5)], (400, 100, 5))
        row, column = divmod(int(target[0, 0].argmax()), target.shape[3])
        place = (view[0, 0] > 0.5).nonzero().float().mean(0) + 0.5
        assert place.tolist() == pytest.approx([4 * row + 2, 4 * column + 2], abs=3)
        side = view[0, 0].sum().sqrt().item()
        assert target[0, 1, row, column].item() == pytest.approx(math.log(side / 2), abs=0.1)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c.jpg,1,2,3", "in no given folder"),
        ("b.jpg,1,2,3", "several photos"),
        ("a.jpg,1,2", "photo,x,y,radius"),
        ("a.jpg,1,nan,3", "photo,x,y,radius"),
        ("a.jpg,1,2,-3", "photo,x,y,radius"),
    ],
)
def test_bad_marks_are_named(tmp_path, row, cause):
    photos = [tmp_path / name for name in ("a.jpg", "day/b.jpg", "night/b.jpg")]
    (file := tmp_path / "marks.csv").write_text(
        "\ufeffphoto,x,y,radius\r\na.jpg,4,5,0\r\n", "utf-8"
    )
    assert read_marks(file, photos) == {photos[0]: [(4, 5, 0)]}
    file.write_text(f"photo,x,y,radius\n{row}\n")
    with pytest.raises(GloamingError, match=cause):
        read_marks(file, photos)
