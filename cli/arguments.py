"""Every command's arguments."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path

from .. import __version__
from ..options import (
    BLENDS,
    BRANCHES,
    PRESETS,
    REGULARISER_WEIGHT,
    SKY_SOURCES,
    SOLVED_SIDE,
    STYLE_LOSSES,
    TIMES,
    TRAINING,
    TRANSLATORS,
    VGG,
)

_LOOK = f"a preset ({', '.join(PRESETS)}), a reference photo or a look file"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "gloaming", description="Turn day photos of buildings into golden hour, blue hour or night."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add, summary in (
        (_render, "render photos, or folders of them"),
        (_animate, "make a day-to-night animation of a photo"),
        (_look, "save the look of a reference or a preset, or a mix of two"),
        (_lift, "put a small edit's light on the full-size photo"),
        (_regularise, "make a stylised picture photoreal"),
        (_regions, "make matched region maps of a photo and a reference"),
        (_deep_photo, "give any photo a reference's style, by Deep Photo Style Transfer"),
        (_app, "start the app in a browser"),
        (_weights, "download and check all weights, for use offline"),
        (_convert, "import one of Chen et al.'s checkpoints"),
        (_train, "train a network on folders of photos"),
        (_evaluate, "score results, presets or the segmenter"),
    ):
        name = add.__name__[1:].replace("_", "-")
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(module=name)
        add(command)
        if add not in (_weights, _convert):
            machine = command.add_argument_group("machine")
            machine.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best)")
            machine.add_argument("--weights", type=Path, metavar="FOLDER", help="your own weights")
        if add in (_render, _animate, _look, _app, _evaluate):
            for branch in BRANCHES:
                machine.add_argument(f"--{branch}", type=Path, metavar="FILE", help="its weights")
            machine.add_argument(
                "--reverse", action="store_true", help="dusk to day, with Chen et al.'s weights"
            )
    return parser


def _output(command: ArgumentParser, what: str) -> None:
    command.add_argument("-o", "--output", type=Path, required=True, help=what)
    command.add_argument("--overwrite", action="store_true", help="replace existing results")


def _reference(command: ArgumentParser) -> None:
    add = command.add_argument_group("reference").add_argument
    add("--time", choices=("auto", *TIMES), default="auto", help="its time of day")
    add("--reference-mask", type=Path, metavar="FILE", help="its sky mask; white is sky")
    add("--invert-mask", action="store_true", help="the sky masks are white for foreground")


def _controls(command: ArgumentParser) -> None:
    command.add_argument("--look", default="blue", help=f"{_LOOK} (default: blue)")
    _reference(command)
    add = command.add_argument_group("light").add_argument
    add("--strength", type=float, help="from 0, the photo itself, to 1 (default)")
    add("--seed", type=int, help="other clouds and lit windows (default: 0)")
    add("--exposure", type=float, metavar="STOPS", help="of the foreground, from -3 to 3")
    add("--lamps", type=float, help="floodlight and street light, from 0 to 2 (default: 1)")
    add("--shadow-lift", type=float, help="from 0, the sun's shadows kept, to 1 (default)")
    add("--windows", type=float, help="light in the windows, from 0 to 3 (default: 1)")
    add("--window-share", type=float, help="the share lit, from 0 to 1 (default: the look's)")
    add("--window-warmth", type=float, help="from 0, white, to 1, amber (default: the look's)")
    add("--window-mask", type=Path, metavar="FILE", help="your own windows; white is window")
    add = command.add_argument_group("sky").add_argument
    add("--sky", default="auto", help=f"{', '.join(SKY_SOURCES)}, or a picture of sky")
    add("--sky-shift", type=float, help="raise it by a share of the height, from -0.5 to 0.5")
    add("--sky-flip", action="store_true", default=None, help="mirror it")
    add("--sky-mask", type=Path, metavar="FILE", help="your own matte; white is sky")
    add = command.add_argument_group("blend").add_argument
    add("--blend", choices=BLENDS, help="default: affine")
    add("--colour-weight", type=float, help="of the Poisson blend (default: 0.04)")
    add("--iterations", type=int, help="of the Poisson blend (default: 1)")


def _render(command: ArgumentParser) -> None:
    add = command.add_argument
    add("photos", type=Path, nargs="+", metavar="PHOTO_OR_FOLDER")
    _output(command, "a file for one photo, or a folder")
    add("--format", choices=("jpg", "png", "tif", "webp", "avif"), help="of results in a folder")
    add("--layers", choices=("ora", "png"), help="also write layers: OpenRaster or 16-bit PNGs")
    _location(command)
    add("--hour", type=float, help="0 is the photo, 1 golden hour, 2 blue hour, 3 night")
    _controls(command)


def _animate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("photo", type=Path)
    _output(command, "a .webp, .gif or .png file")
    add("--frames", type=int, default=48, help="default: 48")
    add("--seconds", type=float, default=4, help="default: 4")
    add("--size", type=int, default=1280, help="the longest side at most (default: 1280)")
    _controls(command)


def _look(command: ArgumentParser) -> None:
    command.add_argument("look", help=_LOOK)
    _output(command, "a .safetensors file")
    command.add_argument("--mix", metavar="LOOK", help="a second look")
    command.add_argument("--amount", type=float, default=0.5, help="of the second (default: 0.5)")
    _reference(command)


def _two_pictures(command: ArgumentParser, other: str, output: str = "a picture file") -> None:
    command.set_defaults(module="photoreal")
    command.add_argument("photo", type=Path)
    command.add_argument("other", type=Path, metavar=other)
    _output(command, output)


def _location(command: ArgumentParser) -> None:
    command.add_argument("--keep-location", action="store_true", help="copy the photo's GPS data")


def _solved_size(command: ArgumentParser) -> None:
    help = f"the longest side that is worked on (default: {SOLVED_SIDE})"
    command.add_argument("--size", type=int, default=SOLVED_SIDE, help=help)


def _own_maps(command: ArgumentParser) -> None:
    help = "your own maps, in the authors' nine colours"
    names = ("PHOTO_MAP", "REFERENCE_MAP")
    command.add_argument("--regions", type=Path, nargs=2, metavar=names, help=help)


def _lift(command: ArgumentParser) -> None:
    _two_pictures(command, "edit")
    _location(command)
    add = command.add_argument
    add("--keep-sky", action="store_true", help="take the edit's own sky, clouds and all")
    add("--sky-mask", type=Path, metavar="FILE", help="the same, under your matte; white is sky")
    add("--no-align", action="store_true", help="do not correct the edit's shift and zoom")


def _regularise(command: ArgumentParser) -> None:
    _two_pictures(command, "stylised")
    _location(command)
    _solved_size(command)
    help = f"higher is more like a photo (default: {REGULARISER_WEIGHT:g})"
    command.add_argument("--weight", type=float, default=REGULARISER_WEIGHT, help=help)


def _regions(command: ArgumentParser) -> None:
    _two_pictures(command, "reference", "a folder for the two maps")
    _own_maps(command)


def _deep_photo(command: ArgumentParser) -> None:
    _two_pictures(command, "reference")
    _location(command)
    _solved_size(command)
    _own_maps(command)
    add = command.add_argument
    add("--loss", choices=STYLE_LOSSES, help="Gram matrices (default), or CNNMRF's patches")
    add("--steps", type=int, help="0 matches colours alone (default: 200)")
    add("--style-weight", type=float, help="higher is bolder (default: 1)")
    add("--photorealism", type=float, help="higher is smoother light (default: 1)")
    add("--seed", type=int, help="default: 0")
    add(f"--{VGG}", type=Path, metavar="FILE", help="safetensors, in place of the ResNet-18")


def _app(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--port", type=int, default=7860, help="default: 7860")
    add("--listen", default="127.0.0.1", metavar="ADDRESS", help="default: this machine alone")
    add("--share", action="store_true", help="make a public link through Gradio's servers")


def _weights(command: ArgumentParser) -> None:
    command.add_argument(
        "--evaluation",
        action=BooleanOptionalAction,
        default=True,
        help="include the 102 MB network that only `gloaming evaluate` needs",
    )


def _convert(command: ArgumentParser) -> None:
    command.add_argument("checkpoint", type=Path, help="such as gen_day2golden_fg.pt")
    _output(command, "a .safetensors file")


def _train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("network", choices=(*TRAINING, "clock", "distance", "judge"))
    add("folders", type=Path, nargs="+", metavar="FOLDER", help="see docs/training.md")
    add(
        "-o", "--output", type=Path, default=Path("runs"), help="default: runs; a run there resumes"
    )
    add("--steps", type=int, help="default: as for the shipped weights")
    add("--batch", type=int, help="for each process (default: as for the shipped weights)")
    add("--seed", type=int, default=0)
    add("--save-every", type=int, default=200, metavar="STEPS", help="a checkpoint and a sheet")
    add("--marks", type=Path, metavar="FILE", help="for lanterns, a CSV of photo,x,y,radius")
    add("--houses", type=int, help="to ray-trace (default: three for four photos, up to 2700)")
    add = command.add_argument_group(
        "Chen et al.'s translator; the defaults are the paper's"
    ).add_argument
    add("--translator", choices=TRANSLATORS, default="gloaming", help="of foreground or background")
    add("--time", choices=TIMES, help="the domain to pair with day (default: golden)")
    add("--width", type=int, help="of the first layer (default: 64)")
    add("--size", type=int, help="of a crop, a multiple of 4 (default: 256)")
    add("--rate", type=float, help="of learning (default: 0.0001)")
    add("--gradient-weight", type=float, help="default: 5, and 0 for the background")
    add("--kl-weight", type=float, help="default: 5, and 0 for the background")
    add("--masks", type=Path, metavar="FOLDER", help="laid out as the photos; white is foreground")


def _evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("pairs", type=Path, nargs="?", help="a CSV of id,time,photo,reference")
    add("--results", type=Path, nargs="+", default=[], metavar="FOLDER", help="files named by id")
    add("--blend", choices=BLENDS, nargs="*", default=["affine"], help="ours to score, if any")
    add("--save", type=Path, metavar="FOLDER", help="keep our results")
    add("--presets", type=Path, metavar="FOLDER", help="score the main presets on these photos")
    add("--scenes", type=Path, metavar="FOLDER", help="score the segmenter on labelled photos")
    add("--styles", type=Path, metavar="FOLDER", help="score Deep Photo on the authors' examples")
    add("--window-prefix", default="spb_facades_boxes", help="the scenes that count for windows")
    add("--json", action="store_true", help="print JSON in place of tables")
