"""The measures, on pictures [1, C, H, W]. docs/results.md defines each."""

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur
from ..imaging.pixels import to_pixels
from ..imaging.resize import resize, size_of


def _both_at(photo: Tensor, result: Tensor, scale: float) -> list[Tensor]:
    height, width = size_of(photo)
    return [
        resize(image, (round(height * scale), round(width * scale))) for image in (photo, result)
    ]


def ssim(first: Tensor, second: Tensor) -> float:
    """Wang et al. 2004, with the defaults of scikit-image, which the first paper uses."""
    stacked = torch.cat([first, second, first * first, second * second, first * second], 1).double()
    a, b, aa, bb, ab = F.avg_pool2d(stacked, 7, 1)[0]
    variances, covariance = (aa - a * a + bb - b * b) * 49 / 48, (ab - a * b) * 49 / 48
    level = (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
    return float((level * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean())


def edge_ssim(photo: Tensor, result: Tensor) -> float:
    def edges(image: Tensor) -> Tensor:
        grey = to_pixels(luminance(image), torch.uint8)[..., 0].numpy()
        return torch.from_numpy(cv2.Canny(grey, 100, 200))[None, None] / 255

    return ssim(*map(edges, _both_at(photo, result, 256 / min(size_of(photo)))))


def detail(photo: Tensor, result: Tensor, sky: Tensor) -> float:
    """How well the result's fine texture follows the photo's, whatever the exposure."""
    pictures = _both_at(photo, result, 640 / max(size_of(photo)))
    solid = resize(sky, size_of(pictures[0])) < 0.5
    logs = [(luminance(image) * 255 + 8).log() for image in pictures]
    if solid.sum() < 2:
        return torch.nan
    textures = torch.stack([(log - blur(log, 1.5))[solid] for log in logs])
    return float(torch.corrcoef(textures)[0, 1].nan_to_num(0))


def iou(first: Tensor, second: Tensor) -> float:
    """Of two boolean masks; NaN if both are empty."""
    return float((first & second).sum() / (first | second).sum())


def inception_score(probabilities: Tensor) -> float:
    """Salimans et al. 2016, from each picture's class probabilities [N, classes]."""
    surprise = torch.xlogy(probabilities, probabilities / probabilities.mean(0).clamp_min(1e-12))
    return float(surprise.sum(1).mean().exp())
