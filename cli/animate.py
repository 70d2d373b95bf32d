"""`gloaming animate`."""

from argparse import Namespace

from tqdm import tqdm

from ..errors import require_range
from ..files.animation import require_animation, write_animation
from ..files.reading import read_photo
from ..imaging.pixels import limited
from ..pipeline import Shot
from ..timeline import frames
from .common import Inputs, look_of, masks_of, models_of, settings_of


def run(arguments: Namespace) -> int:
    Inputs(arguments, [arguments.photo]).require_free(arguments.output)
    require_range("--size", arguments.size, 64, 4096)
    require_animation(arguments.output, arguments.seconds)
    models = models_of(arguments)
    settings, look = settings_of(arguments), look_of(arguments, models)
    pixels = limited(read_photo(arguments.photo).pixels, arguments.size)
    shot = Shot(pixels, models, *masks_of(arguments))
    rendered = tqdm(frames(shot, arguments.frames, settings, [look]), "frames", arguments.frames)
    write_animation(rendered, arguments.output, arguments.seconds)
    return 0
