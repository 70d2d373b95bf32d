"""`gloaming look`."""

from argparse import Namespace

from ..api import resolve_look
from ..errors import require_choice
from ..looks.look import SUFFIX
from .common import Inputs, look_of, models_of


def run(arguments: Namespace) -> int:
    require_choice("A look file's suffix", arguments.output.suffix.lower(), [SUFFIX])
    Inputs(arguments, []).require_free(arguments.output)
    models = models_of(arguments)
    look = look_of(arguments, models)
    if arguments.mix:
        look = look.mix(resolve_look(arguments.mix, models), arguments.amount)
    look.save(arguments.output)
    print(f"Saved a {look.time_of_day} look.")
    return 0
