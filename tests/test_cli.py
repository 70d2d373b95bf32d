import io
import shlex
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile

import gloaming
import numpy as np
import pytest
from gloaming.cli.main import main
from gloaming.files.reading import read_photo
from helpers import difference, grey, house, torchrun
from PIL import Image


@pytest.fixture(autouse=True)
def shoot(tmp_path, small, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name in ("a.png", "a.JPG"):
        Image.fromarray(small).save(tmp_path / "in" / name)
    return tmp_path / "in"


def run(command):
    return main(shlex.split(command))


def test_the_command_gives_the_librarys_picture_and_says_how(small):
    assert run("render in/a.png -o out.png --look night --seed 3 --windows 0.5") == 0
    result = Image.open("out.png")
    assert (np.array(result) == gloaming.transfer(small, "night", seed=3, windows=0.5)).all()
    recipe = "".join(ET.fromstring(result.info["xmp"]).itertext()).partition("repeat: gloaming")[2]
    recipe = recipe.replace("PHOTO", "in/a.png").replace("RESULT", "again.png")
    assert main(shlex.split(recipe, comments=True)) == 0
    assert difference(Image.open("again.png"), result).max() == 0


def test_a_bad_file_is_named_and_a_rerun_finishes_the_rest(shoot, capsys):
    (shoot / "0 bad\n.jpg").write_text("no")
    (shoot / "._a.jpg").write_text("not a photo, and not an error")
    assert run("render in -o out --format png") == 1
    assert "0 bad\\n.jpg is not a picture" in capsys.readouterr().err
    out = shoot.with_name("out")
    assert {path.name for path in out.iterdir()} == {"a.png", "a.JPG.png"}
    (shoot / "0 bad\n.jpg").unlink()
    (out / "a.png").write_text("my edit")
    (out / "a.JPG.png").unlink()
    assert run("render in -o out --format png") == 0
    assert (out / "a.png").read_text() == "my edit"
    assert Image.open(out / "a.JPG.png").size == (160, 107)


def test_inputs_are_never_replaced_and_results_only_on_request(shoot, capsys):
    before = (shoot / "a.png").read_bytes()
    shoot.with_name("link.png").hardlink_to(shoot / "a.png")
    for rest in ("in -o in", "in/a.png -o link.png", "in/a.JPG --look in/a.png -o in/a.png"):
        assert run(f"render {rest} --overwrite") == 1
        assert "never replaced" in capsys.readouterr().err
    assert (shoot / "a.png").read_bytes() == before
    shoot.with_name("out.png").write_text("mine")
    assert run("render in/a.png -o out.png") == 1
    assert run("render in/a.png -o out.png --overwrite") == 0


@pytest.mark.parametrize(
    "rest",
    [
        "nowhere.jpg -o out.png",
        "in/a.png -o out.psd",
        "in -o out.png",
        "in -o out --look teatime",
        "in -o out --lamps 9",
        "in -o out --weights in",
        "in/a.png -o in/a.JPG/out.png",
    ],
)
def test_a_fault_is_one_line(rest, capsys):
    assert run(f"render {rest}") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_torchrun_splits_a_folder(shoot, environment):
    shutil.copy(shoot / "a.png", shoot / "b.png")
    command = [*torchrun(), "-m", "gloaming", "render", "in", "-o", "out"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert len(list(shoot.with_name("out").iterdir())) == 3
    assert "2/2" in done.stderr
    assert "3/3" not in done.stderr


def test_help_imports_no_torch(environment):
    script = (
        "import sys, gloaming.cli.main as m; m.build_parser(); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0


def flatten(layers):
    picture = 0
    for samples, screened in layers:
        samples = samples / np.iinfo(samples.dtype).max
        colour, alpha = samples[..., :3], samples[..., 3:] if samples.shape[2] == 4 else 1
        colour = 1 - (1 - picture) * (1 - colour) if screened else colour
        picture = picture * (1 - alpha) + colour * alpha
    return picture * 255


@pytest.mark.parametrize("strength", [1, 0.6])
def test_layers_flatten_to_the_result(shoot, strength):
    photo, _, windows, _ = house(320)
    Image.fromarray(photo).save("house.png")
    Image.fromarray(windows).save("windows.png")
    for kind in ("ora", "png"):
        rest = f"--layers {kind} --window-mask windows.png --strength {strength}"
        assert run(f"render house.png -o {kind}.png {rest}") == 0
    with zipfile.ZipFile("ora.png.ora") as archive:
        assert archive.namelist()[0] == "mimetype"
        stack = list(ET.fromstring(archive.read("stack.xml")).iter("layer"))[::-1]
        layers = [
            (
                np.array(Image.open(io.BytesIO(archive.read(layer.get("src"))))),
                layer.get("composite-op") == "svg:screen",
            )
            for layer in stack
        ]
    assert [layer.get("name") for layer in stack] == ["original", "foreground", "sky", "lights"]
    assert layers[3][0].max() > 100
    files = sorted(shoot.with_name("png.png-layers").iterdir())
    deep = [(read_photo(path).array(), "lights" in path.name) for path in files]
    assert {samples.dtype.name for samples, _ in deep} == {"uint16"}
    for stacked in (layers, deep):
        assert difference(flatten(stacked), Image.open("ora.png")).max() < 3


@pytest.mark.skipif(not (shutil.which("krita") and shutil.which("xvfb-run")), reason="needs Krita")
def test_krita_flattens_the_layers_to_the_result(root):
    shutil.copy(root / "examples" / "china.jpg", "china.jpg")
    assert run("render china.jpg -o a.png --layers ora") == 0
    export = ["xvfb-run", "-a", "krita", "a.png.ora", "--export", "--export-filename", "flat.png"]
    subprocess.run(export, check=True, timeout=200)
    assert difference(Image.open("flat.png").convert("RGB"), Image.open("a.png")).max() <= 3


def test_a_rerun_keeps_the_layers_that_are_there(shoot):
    edited = shoot.with_name("out.png-layers") / "3-sky.png"
    edited.parent.mkdir()
    edited.write_text("my edit")
    assert run("render in/a.png -o out.png --layers png") == 0
    assert (edited.read_text(), len(list(edited.parent.iterdir()))) == ("my edit", 4)


def test_an_animation_darkens_from_day_to_night():
    assert run("animate in/a.png -o a.webp --frames 4") == 0
    animation, levels = Image.open("a.webp"), []
    for index in range(animation.n_frames):
        animation.seek(index)
        levels.append(grey(animation.convert("RGB")).mean())
    assert levels == sorted(levels, reverse=True)
    assert len(levels) == 4


def test_a_mixed_look_is_saved():
    assert run("look golden --mix night --amount 0.75 -o mix.safetensors") == 0
    assert gloaming.load_look("mix.safetensors").time.tolist() == [0.25, 0, 0.75]
