import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]

# The checkout is the package, whatever its folder is called and whether or not it is installed.
spec = importlib.util.spec_from_file_location("gloaming", ROOT / "__init__.py")
sys.modules["gloaming"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["gloaming"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the photos in ../shared/data, which may not be redistributed")
    return folder


@pytest.fixture(scope="session")
def models():
    from gloaming.models import Models

    return Models.from_folder(None, "cpu")


@pytest.fixture(scope="session")
def china():
    return np.array(Image.open(ROOT / "examples" / "china.jpg"))


@pytest.fixture(scope="session")
def small(china):
    return np.array(Image.fromarray(china).resize((160, 107), Image.Resampling.LANCZOS))


@pytest.fixture(scope="session")
def dusk(china):
    """A reference, made by Gloaming itself."""
    import gloaming

    return gloaming.transfer(china[:, ::-1], "blue-violet", seed=5)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """For a child process that imports this checkout as `gloaming`."""
    import os

    folder = tmp_path_factory.mktemp("path")
    (folder / "gloaming").symlink_to(ROOT)
    return {**os.environ, "PYTHONPATH": str(folder)}
