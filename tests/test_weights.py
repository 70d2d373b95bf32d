import json
import random
import shutil
import subprocess
import sys

import pytest
import torch
from gloaming import GloamingError
from gloaming.cli.main import main
from gloaming.files.tensors import write_tensors
from gloaming.models import Models, choose_device, gpu_memory_errors
from gloaming.weights_manifest import manifest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(manifest.FOLDER, tmp_path / "weights")
    monkeypatch.setattr(manifest, "FOLDER", tmp_path / "weights")
    return tmp_path / "weights"


def test_the_manifest_describes_every_shipped_file():
    shipped = [entry for entry in manifest.read_manifest().values() if not entry.hub_repository]
    assert {e.file for e in shipped} == {p.name for p in manifest.FOLDER.glob("*.safetensors")}
    for entry in shipped:
        assert entry.locate().stat().st_size == entry.size
        assert "Non-commercial" in entry.licence
        assert entry.training_command.startswith("gloaming train")
    assert sum(entry.size for entry in shipped) < 15e6


def test_missing_and_corrupt_files_say_how_to_mend_them(folder, capsys):
    (folder / "foreground.safetensors").unlink()
    with pytest.raises(GloamingError, match=r"missing.*git restore"):
        Models("cpu").load_stages()
    damaged = bytearray((folder / "matte.safetensors").read_bytes())
    damaged[-9] ^= 1
    (folder / "matte.safetensors").write_bytes(damaged)
    with pytest.raises(GloamingError, match=r"corrupt.*git restore"):
        Models("cpu").load_stages()
    assert main(["weights", "--no-evaluation"]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 2


def test_the_wrong_weights_are_named(tmp_path):
    with pytest.raises(GloamingError, match="holds no weights"):
        Models.from_folder(tmp_path)
    shutil.copy(manifest.FOLDER / "matte.safetensors", tmp_path / "foreground.safetensors")
    with pytest.raises(GloamingError, match="'matte' file, where a foreground file is needed"):
        Models.from_folder(tmp_path).load_stages()
    write_tensors(tmp_path / "foreground.safetensors", "foreground", {"head.bias": torch.ones(2)})
    with pytest.raises(GloamingError, match="does not fit"):
        Models.from_folder(tmp_path).load_stages()


def test_a_damaged_manifest_gives_an_error_or_the_right_file(folder):
    text, rng = (folder / "manifest.json").read_text(), random.Random(0)
    whole = json.loads(text)
    odd = [None, 3, [], {}, "", "\0", "x" * 5000]
    variants = [json.dumps(value) for value in odd] + [json.dumps({"matte": v}) for v in odd]
    variants += [
        json.dumps({"matte": whole["matte"] | {f: v}})
        for f in ("file", "sha256", "size")
        for v in odd
    ]
    variants += [text[:at] + text[at + 1 :] for at in rng.sample(range(len(text)), 100)]
    for variant in variants:
        (folder / "manifest.json").write_text(variant)
        try:
            assert manifest.entry_for("matte").locate() == folder / "matte.safetensors"
        except GloamingError as error:
            assert "Reinstall" in str(error)


def test_no_network_on_first_use_is_one_line(environment, tmp_path, root):
    offline = environment | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = ["-m", "gloaming", "render", root / "examples/china.jpg", "-o", tmp_path / "a.png"]
    done = subprocess.run([sys.executable, *command], env=offline, capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "gloaming weights" in line


def test_two_processes_download_the_backbone_at_once(environment, tmp_path):
    fresh = environment | {"HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "gloaming", "weights", "--no-evaluation"]
    processes = [subprocess.Popen(command, env=fresh, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]


def test_device_faults_are_plain():
    with pytest.raises(GloamingError, match="Use cpu"):
        choose_device("abacus")
    with pytest.raises(GloamingError, match="too little free memory"), gpu_memory_errors():
        raise torch.OutOfMemoryError
