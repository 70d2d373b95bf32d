"""The nodes that run every stage."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..errors import GloamingError
from ..looks.look import Look
from ..models import Models
from ..pipeline import Settings, Shot
from ..timeline import frames as timeline
from . import host, sockets
from .base import Node
from .batches import each, masks, pictures, stacked, with_alpha
from .looks import GloamingPresetLook, GloamingReferenceLook
from .sockets import link, number, whole

_SEED = sockets.seed("Other clouds and other lit windows.")
_MOST_FRAME_PIXELS = 10**9  # 12 GB as an IMAGE.


class GloamingRender(Node):
    """Turns a day photo into a golden-hour, blue-hour or night photo at its own size. Pick a
    preset, or connect a reference or a look."""

    TITLE = "Render"
    REQUIRED = {
        "image": sockets.photo,
        "preset": sockets.preset,
        "strength": sockets.strength,
        "windows": sockets.windows,
        "seed": _SEED,
    }
    OPTIONAL = {
        "reference": link("IMAGE", "A dusk or night photo to follow, in place of the preset."),
        "look": link(sockets.LOOK, "A look to follow, in place of the preset and the reference."),
        "sky_mask": sockets.own_sky_mask,
        "models": sockets.models,
    }
    OUTPUTS = {"image": ("IMAGE", "At the photo's size, with its alpha.")}

    def run(
        self,
        image: Tensor,
        preset: str,
        reference: Tensor | None = None,
        look: Sequence[Look] | None = None,
        sky_mask: Tensor | None = None,
        models: Models | None = None,
        **controls: Any,
    ) -> tuple[Tensor]:
        loaded, settings = host.ready(models), Settings(**controls)
        if look is None and reference is not None:
            (look,) = GloamingReferenceLook().run(reference, "auto", models=loaded)
        elif look is None:
            (look,) = GloamingPresetLook().run(preset)

        def render(photo: Tensor, look: Look, mask: Tensor | None) -> Tensor:
            return with_alpha(Shot(photo[..., :3], loaded, mask).render(look, settings), photo)

        return (stacked(each(render, image=pictures(image), look=look, sky_mask=masks(sky_mask))),)


class GloamingDayToNight(Node):
    """A batch of frames in which a photo passes through golden and blue hour to night, its
    windows coming on one by one."""

    TITLE = "Day to Night Frames"
    REQUIRED = {
        "image": link("IMAGE", "One day photo. Every frame has its size."),
        "frames": whole(24, 1, 1000, "How many frames."),
        "start": number(
            0, 0, 3, "The first frame's hour: 0 is the photo, 1 golden, 2 blue, 3 night."
        ),
        "end": number(3, 0, 3, "The last frame's hour."),
        "windows": sockets.windows,
        "seed": _SEED,
    }
    OPTIONAL = {
        "look": link(sockets.LOOK, "Each look stands in for the preset of its own time of day."),
        "sky_mask": sockets.own_sky_mask,
        "models": sockets.models,
    }
    OUTPUTS = {"frames": ("IMAGE", "For Save Animated WEBP or any video node.")}

    def run(
        self,
        image: Tensor,
        frames: int,
        start: float,
        end: float,
        look: Sequence[Look] = (),
        sky_mask: Tensor | None = None,
        models: Models | None = None,
        **controls: Any,
    ) -> tuple[Tensor]:
        photos, mattes = pictures(image) or [], masks(sky_mask) or [None]
        if len(photos) > 1 or len(mattes) > 1:
            raise GloamingError("Day to Night Frames takes one photo and one mask, not a batch.")
        photo = photos[0]
        if frames * photo[..., 0].numel() > _MOST_FRAME_PIXELS:
            raise GloamingError("The frames would need over 12 GB. Use fewer, or a smaller photo.")
        shot = Shot(photo[..., :3], host.ready(models), mattes[0])
        result = photo.new_empty((frames, *photo.shape), device=host.result_device())
        with host.progress(frames) as advance:
            rendered = timeline(shot, frames, Settings(**controls), look, start, end)
            for index, frame in enumerate(rendered):
                result[index] = with_alpha(frame, photo)
                advance()
        return (result,)
