"""A photo as its file holds it, and its way to sRGB and back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import imagecodecs
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..imaging.pixels import filled, moved, to_image, to_pixels
from ..runtime.parallel import across_cores
from .metadata import Metadata

CPU = torch.device("cpu")
SRGB: bytes = imagecodecs.cms_profile("srgb")


def convert(pixels: Tensor, source: bytes, target: bytes, space: str = "rgb") -> Tensor:
    """Pixels under one ICC profile, as 16-bit RGB under another."""
    converted = imagecodecs.cms_transform(
        np.ascontiguousarray(pixels.squeeze(2).numpy()),
        source,
        target,
        colorspace=space,
        outcolorspace="rgb",
        outdtype="uint16",
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
    )
    return torch.from_numpy(converted)


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright uint8 or uint16 pixels [H, W, 3] in the colours of `profile`, or else in sRGB."""

    stored: Tensor
    alpha: Tensor | None = None
    profile: bytes | None = None
    metadata: Metadata = field(default_factory=Metadata)

    @cached_property
    def _foreign_profile(self) -> bytes | None:
        """The profile, unless it is one of sRGB's many spellings."""
        if self.profile is None:
            return None
        levels = torch.arange(0, 256, 51)
        probe = torch.cartesian_prod(levels, levels, levels).view(6, 36, 3).byte()
        shift = convert(probe, self.profile, SRGB).float() / 257 - probe
        return self.profile if shift.abs().mean() > 0.5 else None

    @cached_property
    def pixels(self) -> Tensor:
        """The photo in sRGB, which the stages work in."""
        profile = self._foreign_profile
        if profile is None:
            return self.stored
        return self._converted(lambda rows: convert(self.stored[rows], profile, SRGB), torch.uint16)

    def showing(self, result: Tensor, strength: float = 1.0) -> Photo:
        """This photo with the sRGB pixels of a `result` that was rendered at `strength`."""
        result, profile = moved(result, CPU), self._foreign_profile
        if profile is None:
            return replace(self, stored=result)
        if strength == 0:
            return self
        before = self.pixels

        def in_own_colours(rows: slice) -> Tensor:
            image = to_image(convert(result[rows], SRGB, profile), CPU)
            if strength < 1:  # The photo's share keeps the colours that sRGB has no room for.
                clipped = to_image(convert(before[rows], SRGB, profile), CPU)
                image += (1 - strength) * (to_image(self.stored[rows], CPU) - clipped)
            return to_pixels(image, self.stored.dtype)

        return replace(self, stored=self._converted(in_own_colours, self.stored.dtype))

    def _converted(self, pixels_of: Callable[[slice], Tensor], dtype: torch.dtype) -> Tensor:
        """On all cores, and in large parts, as each conversion has a cost to set up."""
        result = torch.empty(self.stored.shape, dtype=dtype)
        step = max(1, 1_500_000 // result.shape[1])
        parts = (slice(top, top + step) for top in range(0, len(result), step))
        across_cores(lambda rows: result[rows].copy_(pixels_of(rows)), parts, CPU)
        return result

    def array(self, dtype: torch.dtype | None = None) -> np.ndarray:
        """The stored colours with any alpha, [H, W, 3 or 4], at the depth of `dtype`."""
        whole = self.stored if self.alpha is None else torch.cat([self.stored, self.alpha], 2)
        return np.ascontiguousarray(with_depth(whole, dtype or whole.dtype).numpy())

    def to_pillow(self) -> Image.Image:
        """Pillow holds 8 bits a channel."""
        image = Image.fromarray(self.array(torch.uint8))
        if self.profile:
            image.info["icc_profile"] = self.profile
        return image


def with_depth(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    if pixels.dtype == dtype:
        return pixels
    return filled(torch.empty(pixels.shape, dtype=dtype), lambda rows: to_image(pixels[rows], CPU))
