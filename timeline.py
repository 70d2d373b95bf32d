"""The time of day as one number: 0 is the photo, 1 golden hour, 2 blue hour and 3 night."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from torch import Tensor

from .errors import require_range
from .looks.look import Look
from .looks.presets import preset
from .options import TIMES
from .pipeline import Settings, Shot


def at_hour(hour: float, settings: Settings, looks: Sequence[Look] = ()) -> tuple[Look, Settings]:
    """The look and settings of a moment. Each of `looks` stands in for its own time's preset."""
    require_range("The hour", hour, 0, 3)
    own = {look.time_of_day: look for look in looks}
    golden, blue, night = (own.get(time) or preset(time) for time in TIMES)
    if settings.sky == "reference":  # Between two times there is no one reference.
        settings = replace(settings, sky="auto")
    if hour <= 1:
        return golden, replace(settings, strength=settings.strength * hour)
    return (golden.mix(blue, hour - 1) if hour <= 2 else blue.mix(night, hour - 2)), settings


def frames(
    shot: Shot,
    count: int,
    settings: Settings,
    looks: Sequence[Look] = (),
    start: float = 0.0,
    end: float = 3.0,
) -> Iterator[Tensor]:
    require_range("The number of frames", count, 1, 1000)
    for index in range(count):
        hour = start + (end - start) * index / max(1, count - 1)
        yield shot.render(*at_hour(round(hour, 6), settings, looks))
