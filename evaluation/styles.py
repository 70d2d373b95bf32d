"""Scoring Deep Photo Style Transfer beside its authors' published results."""

from collections.abc import Callable
from pathlib import Path

from torch import Tensor

from ..errors import GloamingError
from ..files.folders import gather
from ..files.reading import read_photo
from ..imaging.noise import seeded
from ..imaging.pixels import shrink
from ..models import Models
from ..photoreal import regions, tools
from ..photoreal.style_losses import colour_distance
from ..photoreal.transfer import StyleSettings
from ..stages.picture import Picture
from .metrics import detail
from .scoring import Scores

_FILES = ("input", "style", "input-regions", "style-regions", "published")


def score_example(folder: Path, models: Models, keep: Callable[[Tensor], None]) -> Scores:
    """`keep` is given our result."""
    files = {path.stem: path for path in gather([folder])}
    if missing := [name for name in _FILES if name not in files]:
        raise GloamingError(f"{folder} has no picture named {missing[0]}.")
    photo, style, *maps, published = (read_photo(files[name]).pixels for name in _FILES)
    pictures = [Picture(pixels, models.device) for pixels in (photo, style)]
    ours = tools.restyled(pictures, models, StyleSettings(), maps)
    keep(ours)
    images = [picture.at(picture.size) for picture in pictures]
    labels = [regions.read_map(m, p.size, p.device) for m, p in zip(maps, pictures, strict=True)]
    masks = regions.masks_of(regions.matched(labels, images), images)
    scores = {}
    for name, pixels in (("our", ours), ("their", published)):
        result = shrink(pixels, pictures[0].size, models.device)
        distance = colour_distance(result, masks[0], images[1], masks[1], seeded(1), 128, 16384)
        scores[f"{name} colour"] = 255 * float(distance)
        scores[f"{name} detail"] = detail(images[0], result, result[:, :1] * 0)
    return scores
