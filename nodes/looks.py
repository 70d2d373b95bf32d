"""Nodes that make, mix, save and load looks, and the one that loads weights."""

from collections.abc import Sequence
from itertools import count

from torch import Tensor

from ..files.folders import safe_stem
from ..looks.look import SUFFIX, Look
from ..looks.presets import preset as preset_look
from ..models import Models
from ..options import TIMES, VGG
from ..pipeline import Settings, look_from
from ..stages.picture import Picture
from ..timeline import at_hour
from . import host, sockets
from .base import Node
from .batches import each, masks, pictures
from .sockets import Socket, choice, link, number, switch

type Looks = tuple[Look, ...]
_LOOK_OUT = {"look": (sockets.LOOK, "For Render, the translators and Light Windows.")}
SHIPPED = "shipped"


class GloamingPresetLook(Node):
    """One of the nine shipped looks: three each for golden hour, blue hour and night."""

    TITLE = "Preset Look"
    REQUIRED = {"preset": sockets.preset}
    OUTPUTS = _LOOK_OUT

    def run(self, preset: str) -> tuple[Looks]:
        return ((preset_look(preset),),)


class GloamingReferenceLook(Node):
    """Reads the light and sky of a photo taken at dusk or night. Its paint is not copied."""

    TITLE = "Look from Reference"
    REQUIRED = {
        "reference": link("IMAGE", "A golden-hour, blue-hour or night photo."),
        "time": choice(("auto", *TIMES), "Its time of day. auto recognises it."),
    }
    OPTIONAL = {"sky_mask": sockets.own_sky_mask, "models": sockets.models}
    OUTPUTS = _LOOK_OUT

    def run(
        self,
        reference: Tensor,
        time: str,
        sky_mask: Tensor | None = None,
        models: Models | None = None,
    ) -> tuple[Looks]:
        loaded = host.ready(models)
        looks = each(
            lambda photo, mask: look_from(
                Picture(photo[..., :3], loaded.device), loaded, time, mask
            ),
            reference=pictures(reference, "reference"),
            sky_mask=masks(sky_mask),
        )
        return (tuple(looks),)


class GloamingMixLooks(Node):
    """A look between two others."""

    TITLE = "Mix Looks"
    REQUIRED = {
        "first": link(sockets.LOOK, "The look at amount 0."),
        "second": link(sockets.LOOK, "The look at amount 1."),
        "amount": number(0.5, 0, 1, "The share of the second look."),
    }
    OUTPUTS = _LOOK_OUT

    def run(self, first: Looks, second: Looks, amount: float) -> tuple[Looks]:
        return (tuple(each(lambda a, b: a.mix(b, amount), first=first, second=second)),)


class GloamingTimeOfDay(Node):
    """The look of any moment from day to night. Wire its strength to Blend's or Render's."""

    TITLE = "Time of Day"
    REQUIRED = {"hour": number(2, 0, 3, "0 is the photo, 1 golden hour, 2 blue hour, 3 night.")}
    OPTIONAL = {"look": link(sockets.LOOK, "Stands in for the preset of its own time of day.")}
    OUTPUTS = {**_LOOK_OUT, "strength": ("FLOAT", "Below 1 before golden hour.")}

    def run(self, hour: float, look: Looks | None = None) -> tuple[Looks, float]:
        stand_ins = [[one] for one in look] if look else [[]]
        moments = [at_hour(hour, Settings(), looks) for looks in stand_ins]
        return tuple(moment for moment, _ in moments), moments[0][1].strength


class GloamingSaveLook(Node):
    """Saves a look in output/gloaming_looks, under a new number. It holds a reference's sky,
    and nothing else of that photo."""

    TITLE = "Save Look"
    OUTPUT_NODE = True
    REQUIRED = {
        "look": link(sockets.LOOK, "The look to save."),
        "name": ("STRING", {"default": "look", "tooltip": "The start of the file's name."}),
    }

    def run(self, look: Sequence[Look], name: str) -> tuple[()]:
        stem = safe_stem(name)
        paths = (host.look_folder() / f"{stem}_{n:05}{SUFFIX}" for n in count(1))
        for one in look:
            one.save(next(path for path in paths if not path.exists()))
        return ()


class GloamingLoadLook(Node):
    """Loads a look from models/gloaming_looks or output/gloaming_looks."""

    TITLE = "Load Look"
    OUTPUTS = _LOOK_OUT

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, dict[str, Socket]]:
        return {"required": {"file": choice(host.files_in(host.LOOKS), "A saved look.")}}

    @classmethod
    def IS_CHANGED(cls, file: str) -> int:
        return host.path_of(host.LOOKS, file).stat().st_mtime_ns

    def run(self, file: str) -> tuple[Looks]:
        return ((Look.load(host.path_of(host.LOOKS, file)),),)


class GloamingLoadWeights(Node):
    """Swaps in networks from models/gloaming: ones that you trained, or Chen et al.'s
    translators from `gloaming convert`. Without this node, the shipped weights are used."""

    TITLE = "Load Weights"
    OUTPUTS = {"models": (sockets.MODELS, "For every node that has a models input.")}

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, dict[str, Socket]]:
        files = [SHIPPED, *host.files_in(host.WEIGHTS)]
        names = ("segmenter", "matte", "glass", "foreground", "background", "clock")
        trained = (*names, "distance", "lanterns", "shadows")
        own = {name: choice(files, f"A file from `gloaming train {name}`.") for name in trained}
        reverse = switch("Runs Chen et al.'s translators from dusk to day.")
        vgg = choice(files, "A VGG-19 for Deep Photo Style, in place of the shipped ResNet-18.")
        return {
            "required": {name: own[name] for name in names},
            # A saved workflow lists its values by place, so new inputs go last.
            "optional": {
                "distance": own["distance"],
                "reverse": reverse,
                VGG: vgg,
                "lanterns": own["lanterns"],
                "shadows": own["shadows"],
            },
        }

    @classmethod
    def IS_CHANGED(cls, reverse: bool = False, **files: str) -> str:
        paths = (host.path_of(host.WEIGHTS, file) for file in files.values() if file != SHIPPED)
        return str([path.stat().st_mtime_ns for path in paths])

    def run(self, reverse: bool = False, **files: str) -> tuple[Models]:
        own = {name: host.path_of(host.WEIGHTS, f) for name, f in files.items() if f != SHIPPED}
        return (host.ready(host.models_with(own, reverse)),)
