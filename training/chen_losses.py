"""The losses of Chen et al. (2022), section 4.4, as their released model was trained."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..networks.chen import ChenTranslator
from .loop import Losses

WEIGHTS = {"image": 10, "content": 2, "style": 10, "specific": 2, "cycle": 5, "adversarial": 1}
GEOMETRY_WEIGHT = 5.0


def gradient_loss(result: Tensor, source: Tensor) -> Tensor:
    """Equation 1, on YCbCr pictures: a mean over pixels, with no step past the border."""
    change = result[:, 0] - source[:, 0]
    return (change.diff(dim=1).abs().sum() + change.diff(dim=2).abs().sum()) / change.numel()


def kl_loss(result: Tensor, source: Tensor) -> Tensor:
    """Equation 3: KL(source || result), of a softmax over each luminance map."""
    found, wanted = (image[:, 0].flatten(1).log_softmax(1) for image in (result, source))
    return F.kl_div(found, wanted, reduction="batchmean", log_target=True)


def least_squares(verdicts: Sequence[Tensor], truth: float) -> Tensor:
    """Equations 9 and 10 without their half, summed over the discriminator's scales."""
    return torch.stack([(verdict - truth).square().mean() for verdict in verdicts]).sum()


class Pass(NamedTuple):
    """One direction of a training step."""

    rebuilt: Tensor
    translated: Tensor  # In the reference's style.
    sampled: Tensor  # In a random style.
    errors: Losses  # Unweighted.


def run_both_ways(
    network: ChenTranslator, pictures: Sequence[Tensor], codes: Sequence[Tensor]
) -> list[Pass]:
    """Translate day `pictures` and dusk ones, each in the other's style and in its `codes`."""
    sides = [network.domains(reverse) for reverse in (False, True)]
    styles = [own.style(picture) for (own, _), picture in zip(sides, pictures, strict=True)]
    passes, ways_back, found_styles = [], [], []
    for index, (own, other) in enumerate(sides):
        picture, code = pictures[index], codes[index]
        content = own.content(picture, network.shared)
        homeward = other.mapping(content)  # The other domain's mapping leads to this one.
        rebuilt = own.decoder(homeward, styles[index])
        both = other.decoder(
            own.mapping(content).repeat(2, 1, 1, 1), torch.cat([styles[1 - index], code])
        )
        again = other.content(both, network.shared)
        found_style, found_code = other.style(both).chunk(2)
        errors = {
            "image": F.l1_loss(rebuilt, picture),
            "content": 2 * F.l1_loss(again.invariant, content.invariant.repeat(2, 1, 1, 1)),
            "style": F.l1_loss(found_code, code),
            "specific": F.l1_loss(homeward, content.specific),
        }
        translated, sampled = both.chunk(2)
        errors["gradient"] = gradient_loss(translated, picture)
        errors["kl"] = kl_loss(translated, picture)
        passes.append(Pass(rebuilt, translated, sampled, errors))
        ways_back.append(other.mapping(again._make(part[: len(picture)] for part in again)))
        found_styles.append(found_style)
    for index, (own, _) in enumerate(sides):
        # The way back takes its style from the other direction's translation.
        returned = own.decoder(ways_back[index], found_styles[1 - index])
        passes[index].errors["cycle"] = F.l1_loss(returned, pictures[index])
    return passes
