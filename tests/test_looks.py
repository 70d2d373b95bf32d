import random
from dataclasses import replace
from itertools import combinations

import gloaming
import numpy as np
import pytest
import torch
from gloaming import PRESETS, GloamingError, Look, Settings
from gloaming.files.tensors import write_tensors
from gloaming.looks.presets import preset
from gloaming.timeline import at_hour
from helpers import house
from safetensors.torch import load_file, save_file


def same(first, second):
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return all(
        a.equal(b) if isinstance(a, torch.Tensor) else a == pytest.approx(b) for a, b in pairs
    )


@pytest.fixture(scope="module")
def read(dusk):
    return gloaming.load_look(dusk)


def test_looks_survive_a_file(tmp_path, read):
    for look in [read, read.mix(preset("night"), 0.3), *map(preset, PRESETS)]:
        look.save(tmp_path / "look.safetensors")
        assert same(gloaming.load_look(tmp_path / "look.safetensors"), look)
        assert (tmp_path / "look.safetensors").stat().st_size < 900_000


def test_a_look_of_format_1_opens(root):
    look = Look.load(root / "tests" / "stored" / "look-1.safetensors")
    assert look.time_of_day == "blue"
    assert look.sky_photo.shape[0] == 4


def test_a_look_holds_nothing_of_its_photo_but_sky(read):
    assert read.sky_photo[:3, read.sky_photo[3] == 0].max() <= 1


def test_a_mix_runs_from_one_look_to_the_other(read):
    night = preset("night")
    assert same(read.mix(night, 0), read)
    assert same(read.mix(night, 1), night)
    assert read.mix(night).exposure == pytest.approx((read.exposure + night.exposure) / 2)
    with pytest.raises(GloamingError, match="from 0 to 1"):
        read.mix(night, 2)


def test_there_are_three_distinct_presets_a_time():
    assert [preset(name).time_of_day for name in PRESETS] == np.repeat(
        ["golden", "blue", "night"], 3
    ).tolist()
    for first, second in combinations(map(preset, PRESETS), 2):
        assert (first.sky - second.sky).abs().mean() > 0.025


def test_a_preset_cannot_be_changed_for_the_next_caller():
    preset("blue").sky.zero_()
    assert preset("blue").sky.any()


def test_the_time_of_a_reference_is_recognised_or_overridden(china, read):
    assert read.time_of_day == "blue"
    for name, time in (("golden-amber", "golden"), ("night-city", "night")):
        reference = gloaming.transfer(china, name)
        assert gloaming.load_look(reference).time_of_day == time
    assert gloaming.load_look(reference, time="blue").time_of_day == "blue"


def test_a_reference_takes_its_own_mask(dusk):
    assert gloaming.load_look(dusk, sky_mask=np.zeros((20, 30), bool)).sky_photo is None


def test_whole_hours_are_the_presets():
    for hour, name in enumerate(["golden", "blue", "night"], start=1):
        look, settings = at_hour(hour, Settings())
        assert same(look, preset(name))
        assert settings.strength == 1
    assert at_hour(0.25, Settings(strength=0.8))[1].strength == pytest.approx(0.2)


def test_newer_and_foreign_files_are_named(tmp_path):
    path = tmp_path / "look.safetensors"
    save_file({"time": torch.ones(3)}, path, {"gloaming": "look/2"})
    with pytest.raises(GloamingError, match="Update Gloaming"):
        Look.load(path)
    save_file({"time": torch.ones(3)}, path)
    with pytest.raises(GloamingError, match="not a Gloaming file"):
        Look.load(path)


@pytest.mark.parametrize("field", [*list(vars(preset("blue")))[:-1], "style.any"])
def test_each_wrong_field_is_refused(tmp_path, read, field):
    replace(read, styles={"any": torch.ones(8)}).save(tmp_path / "good.safetensors")
    stored = load_file(tmp_path / "good.safetensors")
    good = stored[field]
    for bad in (good[None], good[:0], good.double(), good * torch.nan, good + 300.0):
        write_tensors(tmp_path / "look.safetensors", "look", stored | {field: bad})
        with pytest.raises(GloamingError, match="damaged"):
            Look.load(tmp_path / "look.safetensors")


def test_a_fuzzed_file_gives_an_error_or_a_sound_look(tmp_path):
    path, rng = tmp_path / "look.safetensors", random.Random(0)
    preset("blue").save(path)
    whole = path.read_bytes()
    for _ in range(400):
        fuzzed = bytearray(whole[: rng.choice([len(whole)] * 5 + [rng.randrange(1, len(whole))])])
        for _ in range(rng.randint(1, 3)):
            fuzzed[rng.randrange(len(fuzzed))] = rng.randrange(256)
        path.write_bytes(fuzzed)
        try:
            assert 0 < Look.load(path).exposure <= 1
        except GloamingError as error:
            assert str(path) in str(error)


def test_a_twilight_with_its_lights_on_is_blue_hour_under_any_sky(data):
    references = data / "gallery" / "references"
    for name in ("blue-house", "blue-mansion", "golden-house", "golden-rooftops"):
        assert gloaming.load_look(references / f"{name}.webp").time_of_day == name.split("-")[0]


def test_a_pale_sky_deepens_at_blue_hour_and_does_not_turn_grey():
    photo, sky, *_ = house(sky=(190, 190, 225))
    red, _, blue = gloaming.load_look(photo, time="blue", sky_mask=sky).sky.mean((1, 2))
    assert red < 0.45 < 0.6 < blue
