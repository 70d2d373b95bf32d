"""Deep Photo Style Transfer: the photo's colours optimised to a reference's style, by region."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import require_choice, require_limits
from ..imaging.affine import apply_affine
from ..imaging.colour import luminance
from ..imaging.filters import blur
from ..imaging.noise import seeded
from ..imaging.resize import Size, resize, size_of
from ..options import SOLVED_SIDE, STYLE_LIMITS, STYLE_LOSSES
from ..runtime import interruption
from .laplacian import MattingLaplacian
from .style_losses import GramLoss, PatchLoss, colour_distance

_HALF_SIZE_SHARE = 0.7  # Of the steps. They settle the light, at a quarter of the cost.
_CELLS = (4, 8, 16, 32, 64)  # Pixels between the models of each field.
_RATE = 0.015
_TETHER = 8.0
_STYLE_WEIGHT, _COLOUR_WEIGHT, _PHOTOREALISM = 2.5, 0.7, 800.0  # Against the content's 1.


@dataclass(frozen=True)
class StyleSettings:
    """The weights are multiples of the usual ones."""

    loss: str = "gram"
    steps: int = 200
    size: int = SOLVED_SIDE
    style_weight: float = 1.0
    photorealism: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("The style loss", self.loss, STYLE_LOSSES)
        require_limits(vars(self), STYLE_LIMITS)


class _Objective:
    """The paper's three terms, and a colour term that stands for VGG's first layer, at one size."""

    def __init__(
        self, inputs: list[Tensor], shrinking: int, network: nn.Module, settings: StyleSettings
    ) -> None:
        self.photo, self.style, self.masks, self.style_masks, self.start = (
            resize(image, _divided(size_of(image), shrinking)) for image in inputs
        )
        self.network, self.settings, self.generator = network, settings, seeded(settings.seed)
        own, theirs = self.network(self.photo), self.network(self.style)
        self.content = own[-1]
        grams = settings.loss == "gram"
        kind, self.layers = (GramLoss, range(len(own))[:5]) if grams else (PatchLoss, range(2, 4))
        self.styles = [kind(own[n], self.masks, theirs[n], self.style_masks) for n in self.layers]
        # About the local mean, a slope changes contrast and leaves the level to the offset.
        self.contrast = 5 * (self.photo - blur(self.photo, 12 / shrinking))
        self.laplacian = MattingLaplacian(self.photo)

    def picture(self, fields: list[Tensor]) -> Tensor:
        models = fields[-1]
        for field in reversed(fields[:-1]):
            models = resize(models, size_of(field)) + field
        return self.start + apply_affine(models, self.contrast)

    def __call__(self, fields: list[Tensor]) -> Tensor:
        image = self.picture(fields)
        features = self.network(image)
        errors = [loss(features[n]) for n, loss in zip(self.layers, self.styles, strict=True)]
        colours = colour_distance(image, self.masks, self.style, self.style_masks, self.generator)
        style = torch.stack(errors).mean() + _COLOUR_WEIGHT * colours
        # A dark thing that only the reference has would otherwise become a stain on a wall.
        drift = F.avg_pool2d(luminance(image - self.start), 8).square().mean()
        terms = [
            F.mse_loss(features[-1], self.content) / (self.content.square().mean() + 1e-9),
            _STYLE_WEIGHT * self.settings.style_weight * style,
            _PHOTOREALISM * self.settings.photorealism * self.laplacian.loss(image) / image.numel(),
            _TETHER * drift,
            10 * (image - image.detach().clamp(0, 1)).abs().mean(),
        ]
        return torch.stack(terms).sum()


def _divided(size: Size, by: int, least: int = 16) -> Size:
    return max(least, size[0] // by), max(least, size[1] // by)


def optimise(
    start: Tensor,
    images: Sequence[Tensor],
    masks: Sequence[Tensor],
    network: nn.Module,
    settings: StyleSettings,
    advance: Callable[[], object] = lambda: None,
) -> Tensor:
    """A photo restyled from `start`. `images` and `masks` are its own and the reference's.

    The unknowns are fields of affine models at five scales. A step on pixels would take hundreds
    more to carry a change across a wall.
    """
    if settings.steps == 0:
        return start
    # Under ComfyUI's inference mode, only copies made outside it can take part in a gradient.
    with torch.inference_mode(False), torch.no_grad():
        inputs = [image.clone() for image in (*images, *masks, start)]
        sizes = [_divided(size_of(start), cell, 1) for cell in _CELLS]
        fields = [inputs[0].new_zeros(1, 12, *size, requires_grad=True) for size in sizes]
        optimiser = torch.optim.Adam(fields, betas=(0.8, 0.95), eps=1e-12)
        early = int(_HALF_SIZE_SHARE * settings.steps)
        for shrinking, steps in ((2, range(early)), (1, range(early, settings.steps))):
            objective = _Objective(inputs, shrinking, network, settings)
            for step in steps:
                interruption.check.get()()
                rate = min((step + 1) / 10, 1 - step / settings.steps)
                optimiser.param_groups[0]["lr"] = _RATE * rate
                optimiser.zero_grad()
                with torch.enable_grad():
                    objective(fields).backward()
                optimiser.step()
                advance()
        return objective.picture(fields).clamp(0, 1)
