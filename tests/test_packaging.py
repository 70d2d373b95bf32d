import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import gloaming
from PIL import Image


def test_the_version_and_the_requirements_agree(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert project["version"] == gloaming.__version__
    assert set((root / "requirements.txt").read_text().split()) < set(project["dependencies"])


def test_the_wheel_is_whole_and_renders_outside_the_checkout(root, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        root, source, ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"gloaming"}
    for package in [root, *(path.parent for path in root.glob("*/__init__.py"))]:
        for path in package.iterdir():
            if path.suffix in (".py", ".json", ".safetensors", ".css"):
                assert f"gloaming/{path.relative_to(root).as_posix()}" in names
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    command = [tmp_path / "site/bin/gloaming", "render", root / "examples/china.jpg", "-o", "a.png"]
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(command, cwd=tmp_path, env=installed, check=True)
    assert Image.open(tmp_path / "a.png").size == (640, 427)
