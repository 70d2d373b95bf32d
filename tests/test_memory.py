import subprocess
import sys

import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")

SCRIPT = """
import pathlib, re, sys
from gloaming.cli.main import main
for source in sys.argv[1:]:
    assert main(["render", source, "-o", "out", "--device", "cpu"]) == 0
    print(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def peaks(folder, environment, *sources):
    """One process's peak memory in GB, after rendering each source in turn."""
    command = [sys.executable, "-c", SCRIPT, *sources]
    printed = subprocess.check_output(command, cwd=folder, env=environment)
    return [int(kilobytes) * 1024 / 1e9 for kilobytes in printed.split()]


@pytest.mark.parametrize(
    ("size", "most"), [((3840, 2160), 1.2), ((5472, 3648), 2), ((17320, 11547), 8)]
)
def test_large_photos_fit_in_memory(china, tmp_path, environment, monkeypatch, size, most):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    Image.fromarray(china).resize(size).save(tmp_path / "large.jpg")
    assert peaks(tmp_path, environment, "large.jpg")[0] < most
    assert Image.open(tmp_path / "out" / "large.jpg").size == size


def test_memory_stays_flat_over_200_photos(china, tmp_path, environment):
    for number in range(200):
        folder = tmp_path / ("first" if number < 20 else "rest")
        folder.mkdir(exist_ok=True)
        Image.fromarray(china[: 427 - number]).save(folder / f"{number}.jpg")
    early, late = peaks(tmp_path, environment, "first", "rest")
    assert late < early + 0.25
