"""A disk cache of backbone features, which would otherwise take most of every training step."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from ..files.atomic import replacing
from ..files.reading import read_photo
from ..imaging.pixels import shrink
from ..imaging.resize import fit_area, scaled, size_of
from ..networks.backbone import PATCH, Backbone
from .cluster import Cluster

MOST_TOKENS = 640


@dataclass(frozen=True)
class FeatureCache:
    folder: Path
    zoom: int = 1  # Times the tokens.

    def _entry(self, photo: Path) -> Path:
        return self.folder / f"{hashlib.sha256(photo.read_bytes()).hexdigest()[:24]}.safetensors"

    @torch.no_grad()
    def fill(self, photos: Sequence[Path], backbone: Backbone, cluster: Cluster) -> None:
        """Compute what is missing, each process taking its share."""
        for path in tqdm(
            photos[cluster.rank :: cluster.size], "features", disable=cluster.rank > 0
        ):
            entry = self._entry(path)
            if not entry.exists():
                pixels = read_photo(path).pixels
                height, width = pixels.shape[:2]
                area = self.zoom * min(MOST_TOKENS, height * width / PATCH**2)
                grid = fit_area((height, width), area)
                features = backbone(shrink(pixels, scaled(grid, PATCH), cluster.device))
                # Channels go last, so that a crop reads whole tokens.
                tokens = features[0].permute(1, 2, 0).half().contiguous().cpu()
                with replacing(entry) as partial:
                    partial.write_bytes(save({"tokens": tokens}))
        cluster.wait()

    def load(self, photo: Path, cell: int) -> tuple[Tensor, Tensor]:
        """A photo at `cell` pixels a token as uint8 [1, 3, H, W], and its float16 features."""
        features = load_file(self._entry(photo))["tokens"].permute(2, 0, 1)[None]
        image = shrink(read_photo(photo).pixels, scaled(size_of(features), cell), features.device)
        return image.mul(255).round().byte(), features
