"""The stages in order: the one pipeline behind the library, the nodes and the command line."""

import copy
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .errors import require_choice, require_limits
from .imaging.pixels import moved
from .looks.look import Look
from .looks.reference import read_look, share_lit
from .models import Models
from .networks.clock import clock_features
from .options import BLENDS, LIMITS, SKY_SOURCES, TIMES
from .runtime.graphs import meanwhile, with_tensors
from .stages.background import place_sky, translate_background
from .stages.blend import affine_blend, paste_blend
from .stages.chen import read_styles
from .stages.foreground.translate import translate_foreground
from .stages.picture import Layer, Picture
from .stages.poisson_blend import poisson_blend
from .stages.segment import segment
from .stages.windows.lanterns import light_lanterns
from .stages.windows.lights import light_windows
from .stages.windows.panes import Panes, find_panes


@dataclass(frozen=True, eq=False)
class Settings:
    """Every control but the look. docs/library.md explains each."""

    strength: float = 1.0
    seed: int = 0
    blend: str = "affine"
    colour_weight: float = 0.04
    iterations: int = 1
    exposure: float = 0.0
    lamps: float = 1.0
    sky: str | Tensor = "auto"  # A source's name, or the pixels of a picture of sky.
    sky_shift: float = 0.0
    sky_flip: bool = False
    windows: float = 1.0
    window_share: float | None = None
    window_warmth: float | None = None
    shadow_lift: float = 1.0

    def __post_init__(self) -> None:
        require_limits(vars(self), LIMITS)
        if isinstance(self.sky, str):
            require_choice("The sky", self.sky, SKY_SOURCES)
        require_choice("The blend", self.blend, BLENDS)


def look_from(
    picture: Picture, models: Models, time: str = "auto", mask: Tensor | None = None
) -> Look:
    """A reference's look. Its time of day is recognised unless `time` names one."""
    require_choice("The time of day", time, ("auto", *TIMES))
    # The working size is enough for a look, and its matte keeps spires out of the stored sky.
    small = Picture(picture.working[0].permute(1, 2, 0), picture.device)
    scene, _ = segment(small, models, mask)
    if time == "auto":
        scores = models.clock(clock_features(scene.image, scene.features, scene.sky))
        # Blue hour lies between the others, so where it is plausible it is the least wrong.
        # An estate agent's twilight has a sunset's sky, but its lit windows show the sun is down.
        leaning = [-6 * share_lit(scene.image, scene.windows), 0.9, 0]
        time = TIMES[int((scores + scores.new_tensor(leaning)).argmax())]
    look = read_look(scene.image, scene.sky, scene.windows, time)
    return replace(look, styles=read_styles(scene, models)) if models.chen else look


def blend(
    picture: Picture,
    foreground: Tensor,
    sky: Tensor,
    matte: Tensor,
    settings: Settings,
    small_matte: Tensor | None = None,
) -> Layer:
    """Join two translations at full size, by the settings' method and strength."""
    if settings.blend == "paste":
        joined = paste_blend(picture, foreground, sky, matte)
    else:
        small_matte = picture.at_working_size(matte) if small_matte is None else small_matte
        joined = affine_blend(picture, foreground, sky, matte, small_matte)
    if settings.blend == "poisson":
        joined = poisson_blend(picture, joined, matte, settings.colour_weight, settings.iterations)
    if settings.strength == 1:
        return joined
    return lambda rows, photo: photo.lerp(joined(rows, photo).clamp_(0, 1), settings.strength)


class Shot:
    """A photo, segmented once, to render under any number of looks."""

    def __init__(
        self,
        pixels: Tensor,
        models: Models,
        sky_mask: Tensor | None = None,
        window_mask: Tensor | None = None,
    ) -> None:
        self.models = models
        self.picture = Picture(pixels, models.device)
        self.scene, self.matte = segment(self.picture, models, sky_mask)
        self.window_mask = window_mask
        self._panes: list[tuple[Tensor | None, Panes]] = []  # Shared with copies on other devices.
        self._home = models.device  # Where they are kept: a copy on the GPU leaves none there.

    def to(self, device: torch.device) -> Shot:
        if device == self.picture.device:
            return self
        there = copy.copy(self)
        there.picture, there.scene = self.picture.to(device), self.scene.to(device)
        there.matte, there._home = moved(self.matte, device), self.picture.device
        return there

    def panes(self, mask: Tensor | None = None) -> Panes:
        """Those of `mask`, or else of the shot's own windows. The last answer is kept."""
        mask = self.window_mask if mask is None else mask
        for known, panes in self._panes:
            if known is mask or (known is not None and mask is not None and known.equal(mask)):
                return with_tensors(panes, lambda tensor: tensor.to(self.picture.device))
        panes = find_panes(self.picture, self.scene, self.models, mask)
        self._panes[:] = [(mask, with_tensors(panes, lambda tensor: tensor.to(self._home)))]
        return panes

    def foreground(self, look: Look, settings: Settings, sky: Tensor | None = None) -> Tensor:
        """`sky` spares making the background again, for water and glass to mirror."""
        sky = self.background(look, settings) if sky is None else sky
        controls = (settings.seed, settings.lamps, settings.exposure, sky, settings.shadow_lift)
        return translate_foreground(self.scene, look, self.models, *controls)

    def background(self, look: Look, settings: Settings) -> Tensor:
        placing = (settings.sky_shift, settings.sky_flip)
        if isinstance(settings.sky, Tensor):
            return place_sky(self.scene, settings.sky, *placing)
        return translate_background(
            self.scene, look, self.models, settings.sky, settings.seed, *placing
        )

    def _window_light(self, look: Look, settings: Settings) -> tuple[float, float, float] | None:
        """The amount, share lit and warmth, or None where no window is lit."""
        amount, share, warmth = look.windows.tolist()
        if settings.window_share is not None:
            share = settings.window_share
        elif "foreground" in self.models.chen:  # It has drawn whatever lights it means to.
            return None
        amount *= settings.windows * settings.strength
        warmth = warmth if settings.window_warmth is None else settings.window_warmth
        return (amount, share, warmth) if amount * share else None

    def lit(self, base: Layer, look: Look, settings: Settings, mask: Tensor | None = None) -> Layer:
        """`base` with its windows lit: those of `mask`, if one is given."""
        light = self._window_light(look, settings)
        if light is None:
            return base  # Without the cost of finding the panes.
        (amount, share, warmth), panes = light, self.panes(mask)
        rooms = light_windows(self.picture, base, panes, amount, share, warmth, settings.seed)
        # Street lamps are all on by the time that a quarter of the windows are.
        lamps = amount * settings.lamps * min(1, 4 * share)
        return light_lanterns(self.picture, rooms, panes.lanterns, self.matte, lamps, warmth)

    def render(self, look: Look, settings: Settings) -> Tensor:
        """The result, stored as the photo is, on the models' device."""
        if settings.strength == 0:
            return self.picture.pixels.clone()
        lights = self._window_light(look, settings)
        with meanwhile(lambda: lights and self.panes(), self.matte):
            sky = self.background(look, settings)
            foreground = self.foreground(look, settings, sky)
            joined = blend(self.picture, foreground, sky, self.matte, settings, self.scene.sky)
        return self.picture.render(self.lit(joined, look, settings))
