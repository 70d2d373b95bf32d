"""Lay out, run and save the example workflows in a real ComfyUI, with screenshots in FOLDER.

Run it as `PYTHONPATH=tests python tools/write_example_workflows.py FOLDER`.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from comfyui import ROOT, comfyui
from gloaming.gradio_app.graph import Graph, node, numbered
from gloaming.nodes import NODE_CLASS_MAPPINGS
from helpers import browser
from PIL import Image

PHOTO, SCENE, LOOK = ["photo", 0], ["segment", 0], ["look", 0]


def ours(name: str, **inputs: Any) -> dict[str, Any]:
    sockets = NODE_CLASS_MAPPINGS[f"Gloaming{name}"].INPUT_TYPES()["required"]
    defaults = {key: about["default"] for key, (_, about) in sockets.items() if "default" in about}
    return node(f"Gloaming{name}", **defaults | inputs)


def saved(**nodes: Any) -> Graph:
    saving = node("SaveImage", images=[list(nodes)[-1], 0], filename_prefix="Gloaming")
    return {"photo": node("LoadImage", image="china.jpg"), **nodes, "save": saving}


def stages(preset: str, segment: dict[str, Any], sky: dict[str, Any]) -> Graph:
    parts = {"foreground": ["foreground", 0], "sky": ["sky", 0], "sky_mask": ["segment", 1]}
    return {
        "look": ours("PresetLook", preset=preset),
        "segment": ours("Segment", image=PHOTO, **segment),
        "foreground": ours("TranslateForeground", scene=SCENE, look=LOOK, sky=["sky", 0]),
        "sky": ours("TranslateBackground", scene=SCENE, look=LOOK, **sky),
        "blend": ours("Blend", image=PHOTO, **parts),
        "lights": ours("LightWindows", image=["blend", 0], scene=SCENE, look=LOOK),
    }


EXAMPLES = {
    "Quick start": saved(render=ours("Render", image=PHOTO)),
    "The four stages": saved(**stages("blue", {}, {})),
    "Own mask and sky": saved(
        mask=node("LoadImageMask", image="china-sky-mask.png", channel="red"),
        own=node("LoadImage", image="sky.jpg"),
        **stages("golden-rose", {"sky_mask": ["mask", 0]}, {"sky_image": ["own", 0]}),
    ),
    # Any editor can take the place of Scale and Render.
    "Lift an edit": saved(
        small=node("ImageScaleBy", image=PHOTO, upscale_method="area", scale_by=0.5),
        edit=ours("Render", image=["small", 0], preset="blue-violet"),
        lift=ours("Lift", image=PHOTO, edit=["edit", 0], keep_sky=True),
    ),
    "Make photoreal": saved(
        dusk=ours("Render", image=PHOTO, preset="golden-amber"),
        poster=node("ImageQuantize", image=["dusk", 0], colors=12, dither="none"),
        real=ours("Regularise", image=PHOTO, stylised=["poster", 0]),
    ),
    "Deep photo style with regions": saved(
        reference=ours("Render", image=PHOTO, preset="blue-cobalt"),
        regions=ours("MatchRegions", image=PHOTO, reference=["reference", 0]),
        style=ours(
            "DeepPhoto",
            image=PHOTO,
            reference=["reference", 0],
            photo_regions=["regions", 0],
            reference_regions=["regions", 1],
            steps=60,
            size=400,
        ),
    ),
    "Day to night frames": saved(frames=ours("DayToNight", image=PHOTO))
    | {
        "save": node(
            "SaveAnimatedWEBP",
            images=["frames", 0],
            filename_prefix="Gloaming",
            fps=8,
            lossless=False,
            quality=90,
            method="default",
        )
    },
}

# Each node goes one column after its latest input.
LAY_OUT = """() => {
    const depth = n => Math.max(-1, ...n.inputs.map((input, i) =>
        input.link == null ? -1 : depth(n.getInputNode(i)))) + 1;
    const heights = [];
    for (const n of app.graph.nodes) {
        const column = depth(n), saves = n.type.startsWith("Save");
        const height = saves ? 440 : n.type.startsWith("LoadImage") ? 310 : n.computeSize()[1];
        n.setSize([saves ? 520 : 290, height]);
        n.pos = [column * 340, heights[column] ?? 0];
        heights[column] = n.pos[1] + height + 60;
    }
    app.canvas.ds.scale = 0.7;
    app.canvas.ds.offset = [140, 260];
    app.canvas.setDirty(true, true);
    return app.graph.serialize();
}"""

with tempfile.TemporaryDirectory() as base, comfyui(Path(base)) as server, browser() as chromium:
    for title, graph in EXAMPLES.items():
        page = server.open_editor(chromium)
        path = ROOT / "example_workflows" / f"{title}.json"
        page.evaluate("graph => app.loadApiJson(graph, 'example')", numbered(graph))
        page.wait_for_timeout(2000)
        path.write_text(json.dumps(page.evaluate(LAY_OUT), indent=1) + "\n")
        frames = server.run(numbered(graph))
        thumbnail = Image.fromarray(frames[len(frames) // 2]).crop((60, 0, 487, 427))
        thumbnail.save(path.with_suffix(".jpg"), quality=85)
        page.screenshot(path=Path(sys.argv[1], f"{title}.png"))
        page.close()
