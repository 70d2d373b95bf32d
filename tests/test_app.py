import io
import sys
import urllib.error
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gloaming
import numpy as np
import pytest
from gloaming.gradio_app.graph import Controls
from gloaming.gradio_app.studio import Studio
from gloaming.nodes.base import Node
from gradio_client import Client, handle_file
from helpers import browser, difference, free_port, grey, serving
from PIL import Image
from playwright.sync_api import expect

PATIENCE = 60_000


@pytest.fixture(scope="module")
def url(root, tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "gradio_app", "--port", str(port)]
    address = f"http://127.0.0.1:{port}"
    with serving(command, address, tmp_path_factory.mktemp("app") / "log", cwd=root):
        yield address


@pytest.fixture
def page(url):
    with browser() as chromium:
        page = chromium.new_page(viewport={"width": 1400, "height": 1100})
        page.set_default_timeout(PATIENCE)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        yield page
    assert [a for a in requested if a.startswith("http") and not a.startswith(url)] == []


@pytest.fixture
def studio(models, root):
    studio = Studio(models)
    studio.open(str(root / "examples" / "china.jpg"))
    return studio


def fetch(address):
    with urllib.request.urlopen(address) as response:
        return np.array(Image.open(io.BytesIO(response.read())).convert("RGB"))


def after(page, action):
    """The preview that `action` brings."""
    image = page.locator("#result img").last
    before = image.get_attribute("src") if image.count() else ""
    action()
    expect(image).not_to_have_attribute("src", before, timeout=PATIENCE)
    return fetch(image.get_attribute("src"))


def upload(page, where, path):
    return after(page, lambda: page.locator(f"#{where} input[type=file]").set_input_files(path))


def test_upload_preset_reference_and_download(page, root, china, dusk, tmp_path):
    assert (
        difference(
            upload(page, "photo", root / "examples/china.jpg"), gloaming.transfer(china)
        ).mean()
        < 6
    )
    amber = after(page, page.locator("#presets").get_by_text("Golden amber").click)
    assert difference(amber, gloaming.transfer(china, "golden-amber")).mean() < 6
    Image.fromarray(dusk).save(tmp_path / "dusk.png")
    page.get_by_text("Reference or saved look").click()
    upload(page, "reference", tmp_path / "dusk.png")
    page.get_by_role("button", name="Download full size").click()
    saved = fetch(page.locator("#files a[download]").get_attribute("href"))
    assert difference(saved, gloaming.transfer(china, dusk)).mean() < 0.5


def test_the_brush_adds_sky(page, root):
    before = upload(page, "photo", root / "examples/china.jpg")
    page.wait_for_selector("#presets img")
    page.get_by_role("tab", name="Masks").click()
    canvas = page.locator("#editor canvas").first
    page.wait_for_timeout(5000)  # The editor draws on a canvas, and gives no sign of being ready.
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.7
    page.mouse.move(x - 60, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=8)
    page.mouse.up()
    buttons = (
        page.get_by_role("button", name="Apply strokes"),
        page.get_by_role("tab", name="Result"),
    )
    painted = after(page, lambda: [(b.click(), page.wait_for_timeout(3000)) for b in buttons])
    assert difference(painted, before)[260:].max() > 40


def test_an_edit_is_lifted_and_downloaded(page, root, china, small, tmp_path):
    upload(page, "photo", root / "examples/china.jpg")
    Image.fromarray(small // 2).save(tmp_path / "edit.png")
    page.get_by_role("tab", name="Lift an edit").click()
    page.locator("#edit input[type=file]").set_input_files(tmp_path / "edit.png")
    assert (
        difference(fetch(page.locator("#lifted img").last.get_attribute("src")), china // 2).mean()
        < 2
    )
    page.get_by_role("button", name="Download the lifted photo").click()
    assert (
        difference(fetch(page.locator("#files a").first.get_attribute("href")), china // 2).mean()
        < 2
    )


def test_a_bad_file_gets_a_sentence_that_is_only_text(page, tmp_path):
    (tmp_path / "<b>notes.jpg").write_text("not a photo")
    page.locator("#photo input[type=file]").set_input_files(tmp_path / "<b>notes.jpg")
    toast = page.locator(".toast-body")
    expect(toast).to_contain_text("notes.jpg is not a picture", timeout=PATIENCE)
    assert "/" not in toast.inner_text()
    assert toast.locator("b").count() == 0


def test_eight_clients_each_get_their_own_picture(url, small, tmp_path):
    def visit(number):
        Image.fromarray(np.roll(small, 15 * number, 1)).save(tmp_path / f"{number}.png")
        photo = handle_file(tmp_path / f"{number}.png")
        return Client(url, verbose=False).predict(
            photo, gloaming.PRESETS[number], api_name="/render"
        )

    with ThreadPoolExecutor(8) as pool:
        for number, path in enumerate(pool.map(visit, range(8))):
            expected = gloaming.transfer(tmp_path / f"{number}.png", gloaming.PRESETS[number])
            assert difference(Image.open(path), expected).mean() < 0.5


@pytest.mark.parametrize("name", ["fine.png", "turned.jpg", "phone.heic"])
def test_strength_0_comes_back_upright_and_exact(url, tmp_path, name):  # Reports 14 and 15.
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8))
    image.getexif()[274] = 6
    upright = gloaming.transfer(image, strength=0)
    image.save(tmp_path / name, exif=image.getexif().tobytes())
    path = Client(url, verbose=False).predict(
        handle_file(tmp_path / name), strength=0, api_name="/render"
    )
    assert Image.open(path).size == upright.size == (40, 60)
    assert difference(Image.open(path), gloaming.transfer(tmp_path / name, strength=0)).max() == 0


def test_no_file_outside_the_cache_is_served(url, root, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    for path in (root / "README.md", tmp_path / "private.txt"):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{url}/gradio_api/file={path}")


def test_a_control_reruns_only_the_stages_after_it(studio, monkeypatch):
    studio.before_and_after(Controls())
    ran, execute = [], Node.execute
    monkeypatch.setattr(
        Node, "execute", lambda node, **i: ran.append(node.TITLE) or execute(node, **i)
    )
    studio.before_and_after(Controls(windows=0.5))
    studio.before_and_after(Controls(windows=0.5, flip=True))
    assert ran == [
        "Light Windows",
        "Translate Background",
        "Translate Foreground",
        "Blend",
        "Light Windows",
    ]


def test_exports(studio, root, tmp_path):
    (tmp_path / "bad.jpg").write_text("no")
    paths = [str(tmp_path / "bad.jpg"), *[str(root / "examples" / "china.jpg")] * 2]
    archive, faults = studio.download_many(paths, Controls(), "JPEG", iter)
    assert (zipfile.ZipFile(archive).namelist(), len(faults)) == (["china.jpg", "china-2.jpg"], 1)
    look = gloaming.load_look(studio.save_look(replace(Controls(), hour=2.5)))
    assert look.time.tolist() == [0, 0.5, 0.5]
    animation = Image.open(studio.animation(Controls(), lambda hours: hours[::18]))
    first = grey(animation.convert("RGB")).mean()
    animation.seek(2)
    assert grey(animation.convert("RGB")).mean() < first / 2
