"""Writing frames as one animated file."""

from collections.abc import Iterable
from pathlib import Path

from torch import Tensor

from ..errors import require_choice, require_range
from .atomic import replacing
from .photo import Photo


def require_animation(path: Path, seconds: float) -> None:
    require_choice("An animation's suffix", path.suffix.lower(), (".webp", ".gif", ".png"))
    require_range("Its seconds", seconds, 0.1, 600)


def write_animation(frames: Iterable[Tensor], path: Path, seconds: float) -> None:
    first, *rest = (Photo(frame.cpu()).to_pillow() for frame in frames)
    with replacing(path) as partial:
        duration = round(1000 * seconds / (1 + len(rest)))
        first.save(
            partial,
            path.suffix[1:],
            save_all=True,
            append_images=rest,
            duration=duration,
            loop=0,
            quality=92,
        )
