"""Sample sheets, which show a run's progress better than its losses do."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ..files.atomic import replacing
from ..imaging.pixels import to_pixels
from ..imaging.resize import resize, size_of


def save_sheet(rows: Sequence[Tensor], path: Path) -> None:
    """Lay out batches of grey or colour pictures, one batch a row, at the first one's size."""
    cells = [resize(row, size_of(rows[0])).expand(-1, 3, -1, -1) for row in rows]
    sheet = torch.cat([torch.cat(list(row), -1) for row in cells], -2)
    with replacing(path) as partial:
        Image.fromarray(to_pixels(sheet[None], torch.uint8).cpu().numpy()).save(partial, "PNG")
