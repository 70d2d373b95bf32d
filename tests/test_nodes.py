import subprocess
import sys

import gloaming
import pytest
import torch
from gloaming import GloamingError
from gloaming.nodes import NODE_CLASS_MAPPINGS
from helpers import batch, difference, house


def call(name, /, **inputs):
    before = {key: value.clone() for key, value in inputs.items() if torch.is_tensor(value)}
    with torch.inference_mode():
        outputs = NODE_CLASS_MAPPINGS[f"Gloaming{name}"]().execute(**inputs)
    assert all(inputs[key].equal(value) for key, value in before.items()), "an input was changed"
    return outputs if len(outputs) != 1 else outputs[0]


def staged(image, look, **blend):
    scene, mask, *_ = call("Segment", image=image)
    foreground = call("TranslateForeground", scene=scene, look=look)
    sky = call("TranslateBackground", scene=scene, look=look)
    dusk = call("Blend", image=image, foreground=foreground, sky=sky, sky_mask=mask, **blend)
    return call("LightWindows", image=dusk, scene=scene, look=look)


@pytest.mark.parametrize("node", NODE_CLASS_MAPPINGS.values())
def test_every_input_has_a_tooltip_and_limits(node):
    assert node.__name__.startswith("Gloaming")
    assert node.DESCRIPTION
    for sockets in node.INPUT_TYPES().values():
        for kind, options in sockets.values():
            assert options["tooltip"]
            if kind in ("INT", "FLOAT"):
                assert options["min"] <= options["default"] <= options["max"]


def test_the_one_node_the_stages_and_the_library_agree():
    photo = house()[0]
    one = call("Render", image=batch(photo), preset="night")
    assert (staged(batch(photo), call("PresetLook", preset="night")) - one).abs().max() < 1e-5
    assert difference(one[0] * 255, gloaming.transfer(photo, "night")).mean() < 0.5


def test_batches_pair_up_and_equal_single_runs(small, dusk):  # Reports 1 and 2.
    photos = batch(small, small[:, ::-1], small * 0 + 255)
    looks = call("ReferenceLook", reference=batch(dusk, dusk // 3, dusk * 0 + 255))
    singles = {
        (p, k): call("Render", image=photos[p : p + 1], look=looks[k : k + 1])
        for p, k in [(0, 0), (1, 1), (2, 2), (1, 0), (2, 0), (0, 1), (0, 2)]
    }
    for images, chosen, pairs in [
        (photos, looks, [(0, 0), (1, 1), (2, 2)]),
        (photos, looks[:1], [(0, 0), (1, 0), (2, 0)]),
        (photos[:1], looks, [(0, 0), (0, 1), (0, 2)]),
    ]:
        expected = torch.cat([singles[pair] for pair in pairs])
        assert call("Render", image=images, look=chosen).equal(expected)
    with pytest.raises(GloamingError, match="image has 3, look has 2"):
        call("Render", image=photos, look=looks[:2])


def test_alpha_passes_through(small, dusk):  # Report 3.
    def with_alpha(image):
        return torch.cat([image, torch.rand_like(image[..., :1])], 3)

    photo, reference = with_alpha(batch(small)), batch(dusk)
    plain = call("Render", image=batch(small), reference=with_alpha(reference))
    look = call("ReferenceLook", reference=reference)
    for result in (call("Render", image=photo, reference=reference), staged(photo, look)):
        assert result[..., 3].equal(photo[..., 3])
        assert torch.allclose(result[..., :3], plain, atol=1e-4)


def test_half_precision_and_odd_masks(small):
    image, mask = batch(small), torch.zeros(1, 107, 160)
    mask[:, :40] = 1
    automatic, masked = call("Render", image=image), call("Render", image=image, sky_mask=mask)
    assert (automatic - masked).abs().mean() > 0.01
    assert call("Render", image=image, sky_mask=torch.zeros(1, 64, 64)).equal(automatic)
    assert call("Render", image=image, sky_mask=mask[0].half()).equal(masked)
    larger = mask.repeat_interleave(3, 1).repeat_interleave(3, 2)
    assert (call("Render", image=image, sky_mask=larger) - masked).abs().mean() < 0.005
    assert (call("Render", image=image.half()) - automatic).abs().mean() < 0.003


def test_strength_0_is_exact(small):
    assert call("Render", image=batch(small), strength=0).equal(batch(small))


def test_frames_are_the_hours_in_turn(small):
    frames = call("DayToNight", image=batch(small), frames=7)
    assert frames[:1].equal(batch(small))
    look, strength = call("TimeOfDay", hour=2.5)
    assert frames[5:6].equal(call("Render", image=batch(small), look=look, strength=strength))


def test_a_looks_name_stays_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    look = call("MixLooks", first=call("PresetLook"), second=call("PresetLook", preset="night"))
    for _ in range(2):
        call("SaveLook", look=look, name="../../up")
    saved = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.safetensors"))
    assert saved == [f"output/gloaming_looks/_up_0000{n}.safetensors" for n in (1, 2)]


def test_bad_inputs_are_named(small):
    node = NODE_CLASS_MAPPINGS["GloamingRender"]()
    for inputs, message in [
        ({"image": batch(small) * torch.nan}, "NaN"),
        ({"image": batch(small)[0]}, "batch, height"),
        ({"image": batch(small), "windows": 4}, "windows must be from 0 to 3"),
        ({"image": batch(small), "preset": "noon"}, "preset must be one of"),
    ]:
        with pytest.raises(GloamingError, match=message):
            node.execute(**inputs)


def test_the_nodes_need_nothing_that_comfyui_lacks(environment):  # Report 12.
    script = """
import sys, torch
for name in ("cv2", "gradio", "imagecodecs", "pillow_heif", "tifffile", "skimage", "transformers"):
    sys.modules[name] = None
import gloaming
nodes = gloaming.NODE_CLASS_MAPPINGS
assert "huggingface_hub" not in sys.modules, "something may download at import"
nodes["GloamingRender"]().execute(image=torch.rand(1, 32, 32, 3))
assert "sympy" not in sys.modules, "loading the networks sets up torch's symbolic shapes"
"""
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
