"""Stages 2 and 3 as Chen et al. do them: each branch redraws its own region of the photo."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import GloamingError
from ..imaging.colour import from_ycbcr, to_ycbcr
from ..imaging.filters import fill
from ..imaging.noise import seeded
from ..looks.look import Look
from ..models import Models
from ..networks.chen import STYLE_LENGTH, ChenTranslator
from ..options import BRANCHES
from ..precision import reduced
from .segment import Scene

MARGIN = 10  # The radius by which a source's region grows, so that its edge is not lit as black.
_STYLES = 5  # The first of two purposes of the seed.


def _region(scene: Scene, branch: str) -> Tensor:
    return scene.sky if branch == "background" else 1 - scene.sky


def _grown(region: Tensor) -> Tensor:
    offsets = torch.arange(-MARGIN, MARGIN + 1, device=region.device).square()
    disk = (offsets[:, None] + offsets <= MARGIN**2).float()[None, None]
    return (F.conv2d((region > 0.5).float(), disk, padding=MARGIN) > 0.5).float()


@torch.no_grad()
def read_styles(reference: Scene, models: Models) -> dict[str, Tensor]:
    """A reference's code for each branch that is Chen et al.'s, by the weights that read it."""
    styles = {}
    for branch in BRANCHES:
        if isinstance(network := getattr(models, branch), ChenTranslator):
            seen = to_ycbcr(reference.image * _region(reference, branch))
            with reduced(models.device, coarse=True):
                code = network.style_of(seen, models.reverse)
            styles[models.style_key(branch)] = code[0].float().cpu()
    return styles


def style_for(look: Look, branch: str, models: Models, seed: int) -> Tensor:
    """The reference's code. A preset has none, and its share of the look is drawn at random."""
    drawn = torch.randn(STYLE_LENGTH, generator=seeded(seed, _STYLES + BRANCHES.index(branch)))
    if look.referenced == 0:
        return drawn
    if models.style_key(branch) not in look.styles:
        raise GloamingError(
            f"This look has no style for the loaded {branch} weights. Read its reference again "
            "with them: in ComfyUI, connect Load Weights to Look from Reference too."
        )
    return drawn.lerp(look.styles[models.style_key(branch)], look.referenced)


@torch.no_grad()
def translate_branch(scene: Scene, look: Look, branch: str, models: Models, seed: int) -> Tensor:
    """The branch's region redrawn at the working size, and its colours continued beyond it."""
    region = _region(scene, branch)
    style = style_for(look, branch, models, seed)[None].to(models.device)
    seen = to_ycbcr(scene.image * torch.maximum(region, _grown(region)))
    with reduced(models.device, coarse=True):
        redrawn = getattr(models, branch)(seen, style, models.reverse)
    return fill(from_ycbcr(redrawn.float().contiguous()).clamp(0, 1), (4 * region).clamp(max=1))
