"""Driving a real ComfyUI server that has this checkout in custom_nodes, and not installed."""

import copy
import io
import json
import os
import shutil
import time
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from helpers import free_port, serving
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]


class Server:
    def __init__(self, url, base):
        self.url, self.base = url, base

    def request(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(self.url + path, data) as response:
            return response.read()

    def queue(self, graph):
        # The server saves nothing for a prompt that equals the last.
        graph = copy.deepcopy(graph)
        for entry in graph.values():
            if "filename_prefix" in entry["inputs"]:
                entry["inputs"]["filename_prefix"] = uuid.uuid4().hex
        return json.loads(self.request("/prompt", {"prompt": graph}))["prompt_id"]

    def wait(self, prompt):
        for _ in range(6000):
            if history := json.loads(self.request(f"/history/{prompt}")):
                return history[prompt]
            time.sleep(0.05)
        raise TimeoutError(prompt)

    def run(self, graph):
        """Every frame of every picture that the graph saves."""
        history = self.wait(self.queue(graph))
        assert history["status"]["status_str"] == "success", history["status"]
        frames = []
        for output in history["outputs"].values():
            for saved in output["images"]:
                if saved["type"] == "output":
                    image = Image.open(
                        io.BytesIO(self.request(f"/view?filename={saved['filename']}"))
                    )
                    for index in range(getattr(image, "n_frames", 1)):
                        image.seek(index)
                        frames.append(np.array(image.convert("RGB")))
        return frames

    def open_editor(self, chromium):
        self.request("/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False})
        page = chromium.new_page(viewport={"width": 1800, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(self.url)
        page.wait_for_function(
            "() => !!window.app?.graph && !!LiteGraph.registered_node_types.GloamingRender"
        )
        return page


@contextmanager
def comfyui(base):
    """COMFYUI names a ComfyUI checkout, and COMFYUI_PYTHON the interpreter that runs it."""
    for folder in ("custom_nodes", "input", "user", "elsewhere"):
        (base / folder).mkdir(parents=True)
    (base / "custom_nodes" / "gloaming-pack.v1").symlink_to(ROOT)
    shutil.copytree(ROOT / "examples", base / "input", dirs_exist_ok=True)
    shutil.copy(
        ROOT / "weights_manifest" / "foreground.safetensors",
        base / "elsewhere" / "mine.safetensors",
    )
    (base / "paths.yaml").write_text(json.dumps({"mine": {"gloaming": str(base / "elsewhere")}}))
    port = free_port()
    command = [os.environ["COMFYUI_PYTHON"], "main.py", "--cpu", "--listen", "127.0.0.1"]
    command += ["--port", str(port), "--disable-api-nodes", "--disable-auto-launch"]
    command += ["--base-directory", base, "--database-url", "sqlite:///:memory:"]
    command += ["--extra-model-paths-config", base / "paths.yaml"]
    url = f"http://127.0.0.1:{port}"
    with serving(command, f"{url}/system_stats", base / "log", cwd=os.environ["COMFYUI"]):
        yield Server(url, base)
