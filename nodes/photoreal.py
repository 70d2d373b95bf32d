"""Nodes for the tools of Deep Photo Style Transfer."""

from typing import Any

from torch import Tensor

from ..models import Models
from ..options import (
    REGULARISER_LIMITS,
    REGULARISER_WEIGHT,
    SOLVED_SIDE,
    STYLE_LIMITS,
    STYLE_LOSSES,
)
from ..photoreal import tools
from ..photoreal.transfer import StyleSettings
from ..stages.picture import Picture
from . import host, sockets
from .base import Node
from .batches import each, masks, pictures, stacked, with_alpha
from .sockets import choice, link, number, switch, whole

_PHOTO = link("IMAGE", "The original photo, at any size.")
_REFERENCE = link("IMAGE", "A photo in the style that you want.")
_RESULT = {"image": ("IMAGE", "At the photo's size, with its alpha.")}
_SIZE = whole(
    SOLVED_SIDE,
    *STYLE_LIMITS["size"],
    "The longest side that is worked on. The result is lifted from it.",
)
_OWN_MAPS = {
    f"{name}_regions": link(
        "IMAGE",
        f"Your own map of the {name}, in blue, green, black, white, red, yellow, grey, cyan and "
        "magenta. Like colours are matched. Give both maps or neither.",
    )
    for name in ("photo", "reference")
}


def _picture(pixels: Tensor) -> Picture:
    return Picture(pixels[..., :3], host.device())


def _pairs(image: Tensor, reference: Tensor, maps: dict[str, Tensor | None]) -> dict[str, Any]:
    """The batches of a photo, a reference and their maps."""
    batches = {"image": pictures(image), "reference": pictures(reference, "reference")}
    for name in _OWN_MAPS:
        own = pictures(maps.get(name), "region map")
        batches[name] = own and [pixels[..., :3] for pixels in own]
    return batches


class GloamingLift(Node):
    """Puts the light of a small edit, such as a diffusion editor's, on the full-size photo. The
    detail stays the photo's own. At equal size, it removes noise that an edit has amplified."""

    TITLE = "Lift an Edit"
    REQUIRED = {
        "image": _PHOTO,
        "edit": link("IMAGE", "The same view, relit or recoloured, at any size."),
        "align": switch("Corrects the few pixels of shift and zoom that editors add.", True),
        "keep_sky": switch("Takes the edit's own sky, clouds and all, through the sky matte."),
    }
    OPTIONAL = {
        "sky_mask": link("MASK", "Keeps the edit's sky where it is white. All black is none."),
        "models": sockets.models,
    }
    OUTPUTS = _RESULT

    def run(
        self,
        image: Tensor,
        edit: Tensor,
        align: bool,
        keep_sky: bool,
        sky_mask: Tensor | None = None,
        models: Models | None = None,
    ) -> tuple[Tensor]:
        # Without the sky no network runs, and none is downloaded.
        loaded = host.ready(models) if keep_sky else host.models_with({})

        def lift(photo: Tensor, edit: Tensor, mask: Tensor | None) -> Tensor:
            lifted = tools.lifted_edit(
                _picture(photo), edit[..., :3], loaded, keep_sky, mask, align
            )
            return with_alpha(lifted, photo)

        lifts = each(lift, image=pictures(image), edit=pictures(edit, "edit"), mask=masks(sky_mask))
        return (stacked(lifts),)


class GloamingRegularise(Node):
    """Takes the painterly distortion out of a stylised picture: it finds the nearest picture that
    is, in every 3x3 window, an affine map of the photo's colours."""

    TITLE = "Make Photoreal"
    REQUIRED = {
        "image": _PHOTO,
        "stylised": link("IMAGE", "The same view after any style transfer, with no edge moved."),
        "weight": number(
            REGULARISER_WEIGHT,
            *REGULARISER_LIMITS["weight"],
            "Higher is more like a photo, and slower. 0 changes nothing.",
        ),
        "size": _SIZE,
    }
    OUTPUTS = _RESULT

    def run(self, image: Tensor, stylised: Tensor, weight: float, size: int) -> tuple[Tensor]:
        def solve(photo: Tensor, other: Tensor) -> Tensor:
            solved = tools.regularised(_picture(photo), other[..., :3], weight, size)
            return with_alpha(solved, photo)

        batches = {"image": pictures(image), "stylised": pictures(stylised, "stylised picture")}
        return (stacked(each(solve, **batches)),)


class GloamingMatchRegions(Node):
    """Maps of a photo and a reference with the same regions in each. A class that one picture
    lacks joins its nearest. Blue is sky, red building, green plants, cyan water, yellow ground,
    magenta mountain and white anything else."""

    TITLE = "Match Regions"
    REQUIRED = {"image": _PHOTO, "reference": _REFERENCE}
    OPTIONAL = {**_OWN_MAPS, "models": sockets.models}
    OUTPUTS = dict.fromkeys(_OWN_MAPS, ("IMAGE", "At its picture's size, for Deep Photo Style."))

    def run(
        self, image: Tensor, reference: Tensor, models: Models | None = None, **maps: Tensor | None
    ) -> tuple[Tensor, ...]:
        loaded = host.ready(models)

        def match(photo: Tensor, other: Tensor, *own: Tensor | None) -> list[Tensor]:
            return tools.region_maps([_picture(photo), _picture(other)], loaded, own)

        found = each(match, **_pairs(image, reference, maps))
        return tuple(stacked(side) / 255 for side in zip(*found, strict=True))


class GloamingDeepPhoto(Node):
    """Deep Photo Style Transfer: gives any photo a reference's style, region by region, and keeps
    it a photo. It optimises, so on a CPU it takes about a minute."""

    TITLE = "Deep Photo Style"
    REQUIRED = {
        "image": _PHOTO,
        "reference": _REFERENCE,
        "loss": choice(STYLE_LOSSES, "gram: each region's statistics. patches: CNNMRF's matches."),
        "steps": whole(StyleSettings.steps, *STYLE_LIMITS["steps"], "0 matches colours alone."),
        "style_weight": number(1, *STYLE_LIMITS["style_weight"], "Higher is bolder."),
        "photorealism": number(1, *STYLE_LIMITS["photorealism"], "Higher is smoother light."),
        "size": _SIZE,
        "seed": sockets.seed("Which colours are sampled at each step."),
    }
    OPTIONAL = {**_OWN_MAPS, "models": sockets.models}
    OUTPUTS = _RESULT

    def run(
        self, image: Tensor, reference: Tensor, models: Models | None = None, **controls: Any
    ) -> tuple[Tensor]:
        batches = _pairs(image, reference, {name: controls.pop(name, None) for name in _OWN_MAPS})
        loaded, settings = host.ready(models), StyleSettings(**controls)

        def restyle(photo: Tensor, other: Tensor, *own: Tensor | None) -> Tensor:
            with host.progress(settings.steps) as advance:
                pair = [_picture(photo), _picture(other)]
                return with_alpha(tools.restyled(pair, loaded, settings, own, advance), photo)

        return (stacked(each(restyle, **batches)),)
