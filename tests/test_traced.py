"""The ray tracer that makes training photos, against geometry worked out by hand."""

import random

import numpy as np
import pytest
import torch
from gloaming.files.labels import read_label
from gloaming.networks.segmenter import SceneClass
from gloaming.training.cluster import Cluster
from gloaming.training.traced.mesh import Face, Material, Mesh, Role
from gloaming.training.traced.photos import read_truth, write_houses
from gloaming.training.traced.tracer import Tracer
from PIL import Image

pytest.importorskip("embreex", reason="It has no build for this machine.")

SIDE = 40
GREY = Material((0.5, 0.5, 0.5), grain=0)


def traced(build):
    """The plane z = 0 from -2 to 2, from far in front, under a sun 45 degrees up behind the eye."""
    random.seed(0)
    torch.manual_seed(0)
    face = Face(Mesh(), np.zeros(3))
    build(face)
    tracer = Tracer(face.mesh, *torch.full((2, 1, 3, 4, 4), 0.5))
    tracer.toward_sun, tracer.sun = torch.tensor([0, 1, 1]) / 2**0.5, torch.ones(3)
    tracer.sky = tracer.indoors = torch.zeros(3)
    places = (torch.arange(SIDE) + 0.5) / 10 - 2
    x, y = torch.meshgrid(places, -places, indexing="xy")
    rays = torch.nn.functional.normalize(torch.stack([x, y, x * 0 - 200], 2).flatten(0, 1))
    light, hits = tracer.picture(torch.tensor([0.0, 0, 200]), rays, (SIDE, SIDE))
    return light[:, 1].view(SIDE, SIDE), tracer.of["role"][hits.material].view(SIDE, SIDE)


def test_a_ledge_casts_a_shadow_as_long_as_it_is_deep():
    def build(face):
        face.box((-9, 9), (-9, 9), (-1, 0), GREY)
        face.box((-9, 9), (1, 1.1), (0, 1), Material((0.0, 0.0, 0.0)))

    light, _ = traced(build)
    assert light[10:20].max() < 0.01
    assert light[20:].numpy() == pytest.approx(0.5 * 0.5**0.5, abs=0.01)


def test_a_pane_counts_as_glass_behind_a_balustrade_and_not_behind_a_post():
    def build(face):
        face.box((-9, 9), (-9, 9), (-3, -2), GREY)
        face.sheet((-1, 1), (-1, 1), 0, Material((0.5, 0.5, 0.5), Role.PANE))
        face.sheet((-2, 2), (-2, 0), 1, Material((0.8, 0.8, 0.8), Role.SCREEN))
        face.box((0, 0.2), (-9, 9), (0.5, 0.6), GREY)

    light, roles = traced(build)
    expected = torch.zeros(SIDE, SIDE, dtype=torch.bool)
    expected[10:30, 10:30], expected[:, 20:22] = True, False
    assert (roles == Role.PANE).equal(expected)
    shares = [float(light[at] / light[2, 2]) for at in ((15, 15), (35, 2), (25, 15))]
    assert shares == pytest.approx([0.5, 0.8, 0.4], abs=0.01)


def test_houses_are_the_same_on_every_run_and_their_labels_agree(tmp_path, china):
    Image.fromarray(china).save(backdrop := tmp_path / "china.jpg")
    alone = Cluster(torch.device("cpu"))
    houses = write_houses(tmp_path / "first", [backdrop], 3, alone)
    (again,) = write_houses(tmp_path / "second", [backdrop], 1, alone)
    assert again.read_bytes() == houses[0].read_bytes()
    panes = [
        (read_truth(house)[0, 0] > 0.6, read_label(house.with_suffix(".png"))[0])
        for house in houses
    ]
    assert sum(glass.sum() for glass, _ in panes) > 10_000
    for glass, (sky, kind, window) in panes:
        assert ((sky == 0) & (kind == SceneClass.BUILDING) & (window == 1))[glass].all()
