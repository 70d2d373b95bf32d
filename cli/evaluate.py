"""`gloaming evaluate`."""

import json
from argparse import Namespace
from functools import lru_cache, partial
from pathlib import Path

from torch import Tensor

from ..api import resolve_look
from ..errors import GloamingError
from ..evaluation import scoring
from ..evaluation.styles import score_example
from ..files.labels import photos_in
from ..files.photo import Photo
from ..files.writing import write_photo
from ..looks.look import Look
from ..looks.presets import preset
from ..models import Models
from ..pipeline import Settings, Shot
from .common import models_of


def run(arguments: Namespace) -> int:
    if not (arguments.pairs or arguments.presets or arguments.scenes or arguments.styles):
        raise GloamingError("Give a CSV of pairs, or a folder for --presets, --scenes or --styles.")
    models = models_of(arguments)
    report = _pairs(arguments, models) if arguments.pairs else {}
    if arguments.presets:
        report["presets read as"] = scoring.score_presets(
            photos_in(arguments.presets),
            lambda shot, name: shot.render(preset(name), Settings()),
            models,
        )
    if arguments.scenes:
        report["segmenter"] = scoring.score_scenes(
            photos_in(arguments.scenes), arguments.window_prefix, models
        )
    for folder in sorted(arguments.styles.glob("*/")) if arguments.styles else ():
        keep = partial(_keep, arguments.save, Path("deep-photo", folder.name))
        report[f"example {folder.name}"] = score_example(folder, models, keep)
    print(json.dumps(report, indent=2) if arguments.json else _tables(report))
    return 0


def _keep(folder: Path | None, name: Path, result: Tensor) -> None:
    if folder:
        write_photo(Photo(result.cpu()), folder / f"{name}.png")


def _pairs(arguments: Namespace, models: Models) -> dict[str, scoring.Scores]:
    pairs = scoring.read_pairs(arguments.pairs)

    @lru_cache
    def look_of(reference: Path) -> Look:
        return resolve_look(reference, models)

    def ours(blend: str, pair: scoring.Pair, shot: Shot) -> Tensor:
        result = shot.render(look_of(pair.reference), Settings(blend=blend))
        _keep(arguments.save, Path(blend, Path(pair.id).name), result)
        return result

    methods: dict[str, scoring.Method] = {
        f"gloaming, {blend}": partial(ours, blend) for blend in arguments.blend
    }
    methods |= {str(folder): scoring.stored_results(folder, pairs) for folder in arguments.results}
    return scoring.score_pairs(pairs, methods, models)


def _tables(report: dict[str, scoring.Scores]) -> str:
    width = max(map(len, report), default=0)
    lines: list[str] = []
    columns: list[str] = []
    for name, scores in report.items():
        if list(scores) != columns:
            columns = list(scores)
            lines += ["", " " * width + "".join(f"{column:>14}" for column in columns)]
        lines.append(f"{name:{width}}" + "".join(f"{value:14.3f}" for value in scores.values()))
    return "\n".join(lines[1:])
