import json
import os
import shutil
import time
from itertools import combinations

import gloaming
import numpy as np
import pytest
from comfyui import ROOT, comfyui
from gloaming.gradio_app.graph import Controls, node
from gloaming.gradio_app.studio import Studio
from gloaming.nodes import NODE_CLASS_MAPPINGS
from helpers import browser, difference, grey
from PIL import Image

pytestmark = pytest.mark.skipif(
    "COMFYUI" not in os.environ, reason="needs a ComfyUI server: see docs/development.md"
)
EXAMPLES = sorted((ROOT / "example_workflows").glob("*.json"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    models.load_stages()
    with comfyui(tmp_path_factory.mktemp("comfyui")) as running:
        yield running


@pytest.fixture(scope="module")
def examples(server):
    """Each example as the real editor loads it: its nodes' boxes, and the graph that it queues."""
    loaded = {}
    with browser() as chromium:
        page = server.open_editor(chromium)
        for path in EXAMPLES:
            page.evaluate("graph => app.loadGraphData(graph)", json.loads(path.read_text()))
            loaded[path.stem] = page.evaluate("""async () => ({
                boxes: app.graph.nodes.map(n => [...n.pos, ...n.size]),
                known: app.graph.nodes.every(n => n.type in LiteGraph.registered_node_types),
                graph: (await app.graphToPrompt()).output})""")
    return loaded


def rendering(**inputs):
    controls = {"preset": "blue", "strength": 1, "windows": 1, "seed": 0} | inputs
    return {
        "1": node("LoadImage", image="china.jpg"),
        "2": node("GloamingRender", image=["1", 0], **controls),
        "3": node("SaveImage", images=["2", 0], filename_prefix="test"),
    }


def test_every_node_is_listed_with_its_help_page(server):
    assert set(NODE_CLASS_MAPPINGS) <= set(json.loads(server.request("/object_info")))
    for name, kind in NODE_CLASS_MAPPINGS.items():
        page = server.request(f"/extensions/gloaming-pack.v1/docs/{name}.md").decode()
        assert kind.DESCRIPTION in page, "run tools/write_node_help.py"
        for sockets in kind.INPUT_TYPES().values():
            assert all(options["tooltip"] in page for _, options in sockets.values())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_opens_cleanly_and_makes_dusk(server, examples, path, china):
    example = examples[path.stem]
    assert example["known"]
    assert path.with_suffix(".jpg").exists()
    for (x, y, w, h), (u, v, p, q) in combinations(example["boxes"], 2):
        assert x + w <= u or u + p <= x or y + h <= v - 30 or v + q <= y - 30  # 30 is the title.
    result = server.run(example["graph"])[-1]
    assert result.shape == china.shape
    assert grey(result).mean() < 0.75 * grey(china).mean()


def test_one_node_and_four_stages_give_the_librarys_picture(server, examples, china):
    (one,), (staged,) = (
        server.run(examples[n]["graph"]) for n in ("Quick start", "The four stages")
    )
    assert difference(one, staged).max() <= 1
    assert difference(one, gloaming.transfer(china)).mean() < 1  # SaveImage truncates.


def test_the_empty_mask_of_load_image_and_strength_0(server, china):
    assert (server.run(rendering(sky_mask=["1", 1]))[0] == server.run(rendering())[0]).all()
    assert (server.run(rendering(strength=0))[0] == china).all()


def test_weights_load_from_extra_model_paths_and_survive_being_freed(server):
    sockets = NODE_CLASS_MAPPINGS["GloamingLoadWeights"].INPUT_TYPES()["required"]
    files = dict.fromkeys(sockets, "shipped") | {"foreground": "mine.safetensors"}
    (own,) = server.run(rendering(models=["4", 0]) | {"4": node("GloamingLoadWeights", **files)})
    server.request("/free", {"unload_models": True, "free_memory": True})
    assert (own == server.run(rendering())[0]).all()


def test_a_saved_look_loads(server):
    look = node("GloamingPresetLook", preset="night")
    server.run({"1": look, "2": node("GloamingSaveLook", look=["1", 0], name="mine")})
    (saved,) = (server.base / "output" / "gloaming_looks").iterdir()
    loading = rendering(look=["4", 0]) | {"4": node("GloamingLoadLook", file=saved.name)}
    assert (server.run(loading)[0] == server.run(rendering(preset="night"))[0]).all()


def test_long_work_can_be_cancelled(server):
    frames = node(
        "GloamingDayToNight", image=["1", 0], frames=900, start=0, end=3, windows=1, seed=0
    )
    prompt = server.queue(rendering() | {"2": frames})
    time.sleep(3)
    server.request("/interrupt", {})
    assert server.wait(prompt)["status"]["messages"][-1][0] == "execution_interrupted"


def test_the_apps_workflow_gives_the_apps_picture(server, models, dusk, tmp_path):
    Image.fromarray(dusk).save(tmp_path / "dusk.png")
    studio, controls = Studio(models), Controls(hour=2.3, strength=0.9, seed=4, flip=True)
    studio.open(str(ROOT / "examples" / "china.jpg"))
    studio.choose_reference(str(tmp_path / "dusk.png"))
    strokes = np.zeros((427, 640, 4), np.uint8)
    strokes[20:60, 400:500] = (255, 0, 0, 255)
    studio.paint("sky_mask", strokes)
    workflow, *files = studio.workflow(controls)
    for file in files:
        folder = server.base / ("input" if file.suffix == ".png" else "models/gloaming_looks")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    (result,) = server.run(json.loads(workflow.read_text()))
    assert difference(result, Image.open(studio.download(controls, "PNG"))).max() <= 1
