"""`gloaming convert`."""

from argparse import Namespace

from ..errors import require_choice
from ..files.chen_checkpoint import read_checkpoint
from ..files.tensors import write_tensors
from ..looks.look import SUFFIX
from ..options import CHEN
from .common import Inputs


def run(arguments: Namespace) -> int:
    require_choice("A weights file's suffix", arguments.output.suffix.lower(), [SUFFIX])
    Inputs(arguments, [arguments.checkpoint]).require_free(arguments.output)
    write_tensors(arguments.output, CHEN, read_checkpoint(arguments.checkpoint))
    print("Converted. Use it with --foreground or --background, or in the Load Weights node.")
    return 0
