"""`gloaming lift`, `regularise`, `regions` and `deep-photo`."""

from argparse import Namespace
from pathlib import Path

from torch import Tensor
from tqdm import tqdm

from ..files.folders import output_format
from ..files.photo import Photo
from ..files.reading import read_photo
from ..files.writing import require_writable, write_photo
from ..models import Models
from ..photoreal import tools
from ..photoreal.transfer import StyleSettings
from ..stages.picture import Picture
from .common import Inputs, given_for, mask_of, models_of, recipe_of

_MAP_NAMES = ("photo-regions.png", "reference-regions.png")


def run(arguments: Namespace) -> int:
    maps: list[Path] = getattr(arguments, "regions", None) or []
    inputs = Inputs(arguments, [arguments.photo, arguments.other, *maps])
    mapping = arguments.command == "regions"
    outputs = [arguments.output / name for name in _MAP_NAMES] if mapping else [arguments.output]
    for output in outputs:
        output_format(output)
        inputs.require_free(output)
    photo, other = read_photo(arguments.photo), read_photo(arguments.other).pixels
    models, own_maps = models_of(arguments), [read_photo(path).pixels for path in maps]
    pair = [Picture(pixels, models.device) for pixels in (photo.pixels, other)]
    if mapping:
        for pixels, output in zip(tools.region_maps(pair, models, own_maps), outputs, strict=True):
            write_photo(Photo(pixels.cpu()), output)
        return 0
    require_writable(photo, arguments.output)
    result, names = _result(arguments, pair, models, own_maps)
    recipe = recipe_of(arguments, ["PHOTO", arguments.other.name], names)
    write_photo(photo.showing(result), arguments.output, recipe, arguments.keep_location)
    return 0


def _result(
    arguments: Namespace, pair: list[Picture], models: Models, maps: list[Tensor]
) -> tuple[Tensor, list[str]]:
    """The pixels, and the names of the arguments that made them."""
    picture, other = pair[0], pair[1].pixels
    if arguments.command == "lift":
        sky = arguments.keep_sky, mask_of(arguments.sky_mask)
        lifted = tools.lifted_edit(picture, other, models, *sky, not arguments.no_align)
        return lifted, ["keep_sky", "sky_mask", "no_align"]
    if arguments.command == "regularise":
        solved = tools.regularised(picture, other, arguments.weight, arguments.size)
        return solved, ["weight", "size"]
    given = given_for(arguments, StyleSettings)
    settings = StyleSettings(**given)
    with tqdm(desc="steps", total=settings.steps, delay=3) as bar:
        return tools.restyled(pair, models, settings, maps, bar.update), [*given, "regions"]
