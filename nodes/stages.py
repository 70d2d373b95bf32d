"""A node for each stage."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..errors import GloamingError
from ..imaging.pixels import to_image
from ..imaging.resize import resize
from ..looks.look import Look
from ..models import Models
from ..options import BLENDS, LIMITS, SKY_SOURCES
from ..photoreal.regions import labels_of, painted
from ..pipeline import Settings, Shot, blend
from ..stages.background import place_sky, translate_background
from ..stages.foreground.translate import translate_foreground
from ..stages.matte import clean_mask
from ..stages.picture import Picture
from . import host, sockets
from .base import Node
from .batches import as_image, each, masks, pictures, stacked, with_alpha
from .sockets import choice, link, number, switch, whole


class GloamingSegment(Node):
    """Finds a photo's sky, down to wires and the gaps between leaves, its windows, and its
    buildings, plants, water and ground."""

    TITLE = "Segment"
    REQUIRED = {"image": sockets.photo}
    OPTIONAL = {"sky_mask": sockets.own_sky_mask, "models": sockets.models}
    OUTPUTS = {
        "scene": (sockets.SCENE, "For the translators and Light Windows."),
        "sky_mask": ("MASK", "At the photo's size. White is sky."),
        "window_mask": ("MASK", "At the photo's size. White is window."),
        "classes": (
            "IMAGE",
            "Small. Blue is sky, red building, green plants, cyan water, yellow ground, "
            "magenta mountain and white anything else.",
        ),
    }

    def run(
        self, image: Tensor, sky_mask: Tensor | None = None, models: Models | None = None
    ) -> tuple[tuple[Shot, ...], Tensor, Tensor, Tensor]:
        loaded = host.ready(models)
        shots = each(
            lambda photo, mask: Shot(photo[..., :3], loaded, mask).to(host.result_device()),
            image=pictures(image),
            sky_mask=masks(sky_mask),
        )
        return (
            tuple(shots),
            stacked([shot.matte[..., 0] / 255 for shot in shots]),
            stacked([resize(shot.scene.windows, shot.picture.size)[0, 0] for shot in shots]),
            stacked([painted(labels_of(shot.scene)) / 255 for shot in shots]),
        )


class GloamingTranslateForeground(Node):
    """Relights everything but the sky. The result is a small picture: edit it with any node if
    you like, and Blend lifts it onto the photo's own pixels."""

    TITLE = "Translate Foreground"
    REQUIRED = {
        "scene": sockets.scene,
        "look": sockets.look,
        "exposure": number(0, *LIMITS["exposure"], "Stops brighter than the look's own."),
        "lamps": number(
            1, *LIMITS["lamps"], "Floodlight and street light after sunset. 0 leaves the sky's."
        ),
        "seed": sockets.seed("Moves the pools of light."),
    }
    OPTIONAL = {
        "sky": link(
            "IMAGE",
            "The new sky, for water and glass to mirror. By default they mirror the look's own.",
        ),
        "shadow_lift": number(
            1, *LIMITS["shadow_lift"], "Takes out the sun's hard shadows. 0 keeps them."
        ),
    }
    OUTPUTS = {"foreground": ("IMAGE", "The relit photo, about 600 px wide.")}

    def run(
        self,
        scene: Sequence[Shot],
        look: Sequence[Look],
        sky: Tensor | None = None,
        **controls: Any,
    ) -> tuple[Tensor]:
        def translate(shot: Shot, look: Look, pixels: Tensor | None) -> Tensor:
            models = host.ready(shot.models)
            own = None if pixels is None else to_image(pixels[..., :3], models.device)
            return translate_foreground(
                shot.scene.to(models.device), look, models, sky=own, **controls
            )

        return (as_image(each(translate, scene=scene, look=look, sky=pictures(sky, "sky"))),)


class GloamingTranslateBackground(Node):
    """Makes the new sky, and stands it on the photo's horizon."""

    TITLE = "Translate Background"
    REQUIRED = {
        "scene": sockets.scene,
        "look": sockets.look,
        "source": choice(
            SKY_SOURCES,
            "painted: new clouds. reference: the reference's own. photo: the photo's own, relit. "
            "auto: the reference's if it shows enough, or else painted.",
        ),
        "shift": number(
            0, *LIMITS["sky_shift"], "Raises the sky by this share of the picture's height."
        ),
        "flip": switch("Mirrors the sky, left for right."),
        "seed": sockets.seed("Paints other clouds."),
    }
    OPTIONAL = {"sky_image": link("IMAGE", "Your own sky, with the horizon at its bottom edge.")}
    OUTPUTS = {"sky": ("IMAGE", "The sky, in the photo's frame.")}

    def run(
        self,
        scene: Sequence[Shot],
        look: Sequence[Look],
        source: str,
        shift: float,
        flip: bool,
        seed: int,
        sky_image: Tensor | None = None,
    ) -> tuple[Tensor]:
        def translate(shot: Shot, look: Look, own: Tensor | None) -> Tensor:
            models = host.ready(shot.models)
            small = shot.scene.to(models.device)
            if own is not None:
                return place_sky(small, own[..., :3], shift, flip)
            return translate_background(small, look, models, source, seed, shift, flip)

        skies = each(translate, scene=scene, look=look, sky_image=pictures(sky_image, "sky image"))
        largest = max((sky.shape[2], sky.shape[3]) for sky in skies)
        return (as_image([resize(sky, largest) for sky in skies]),)


class GloamingBlend(Node):
    """Joins a foreground and a sky, each of any size, on the photo's own pixels at full size.
    No edge moves, and edge pixels lose the old sky's colour."""

    TITLE = "Blend"
    REQUIRED = {
        "image": sockets.photo,
        "foreground": link("IMAGE", "The photo relit, by Translate Foreground or any other node."),
        "sky": link("IMAGE", "The new sky. It is stretched over the whole frame."),
        "sky_mask": link("MASK", "White is sky. All black keeps no new sky."),
        "strength": sockets.strength,
        "method": choice(
            BLENDS,
            "affine: local colour models. poisson: more of the day's contrast, and slower. "
            "paste: the two pictures as they are, enlarged.",
        ),
        "colour_weight": number(
            Settings.colour_weight,
            *LIMITS["colour_weight"],
            "Poisson only. Higher keeps closer to the new colours.",
        ),
        "iterations": whole(Settings.iterations, *LIMITS["iterations"], "Poisson only."),
    }
    OUTPUTS = {"image": ("IMAGE", "At the photo's size, with its alpha.")}

    def run(
        self,
        image: Tensor,
        foreground: Tensor,
        sky: Tensor,
        sky_mask: Tensor,
        method: str,
        **controls: Any,
    ) -> tuple[Tensor]:
        settings = Settings(blend=method, **controls)

        def join(photo: Tensor, relit: Tensor, new_sky: Tensor, mask: Tensor) -> Tensor:
            if settings.strength == 0:
                return photo.clone()
            picture = Picture(photo[..., :3], host.device())
            relit, new_sky = (to_image(part[..., :3], picture.device) for part in (relit, new_sky))
            layer = blend(picture, relit, new_sky, clean_mask(mask, picture), settings)
            return with_alpha(picture.render(layer), photo)

        results = each(
            join,
            image=pictures(image),
            foreground=pictures(foreground, "foreground"),
            sky=pictures(sky, "sky"),
            sky_mask=masks(sky_mask, optional=False),
        )
        return (stacked(results),)


class GloamingLightWindows(Node):
    """Lights the panes and keeps their frames and bars, each window a little unlike the next,
    with light spilling on what is near. Street lamps and porch lanterns come on too."""

    TITLE = "Light Windows"
    REQUIRED = {
        "image": link("IMAGE", "The picture to add light to, from Blend."),
        "scene": sockets.scene,
        "look": sockets.look,
        "amount": sockets.windows,
        "share": number(-1, -1, 1, "The share of windows lit. Below 0 takes the look's."),
        "warmth": number(-1, -1, 1, "0 is white and 1 amber. Below 0 takes the look's."),
        "seed": sockets.seed("Lights other windows."),
    }
    OPTIONAL = {
        "window_mask": link("MASK", "Your own windows, in white. All black counts as none."),
        "lamps": number(
            1, *LIMITS["lamps"], "Light in street lamps and lanterns. 0 leaves them off."
        ),
    }
    OUTPUTS = {"image": ("IMAGE", "The picture with its lights on.")}

    def run(
        self,
        image: Tensor,
        scene: Sequence[Shot],
        look: Sequence[Look],
        amount: float,
        share: float,
        warmth: float,
        seed: int,
        window_mask: Tensor | None = None,
        lamps: float = 1.0,
    ) -> tuple[Tensor]:
        settings = Settings(
            seed=seed,
            lamps=lamps,
            windows=amount,
            window_share=None if share < 0 else share,
            window_warmth=None if warmth < 0 else warmth,
        )

        def light(dusk: Tensor, shot: Shot, look: Look, mask: Tensor | None) -> Tensor:
            if dusk.shape[:2] != shot.picture.size:
                raise GloamingError(
                    "The image and the scene differ in size. Resize after this node."
                )
            if amount == 0:
                return dusk.clone()
            shot = shot.to(host.ready(shot.models).device)
            device = shot.picture.device
            layer = shot.lit(
                lambda rows, _: to_image(dusk[rows, :, :3], device), look, settings, mask
            )
            return with_alpha(shot.picture.render(layer), dusk)

        lit = each(light, image=pictures(image), scene=scene, look=look, mask=masks(window_mask))
        return (stacked(lit),)
