"""The `gloaming` command: it runs a subcommand's module, and prints errors as single lines."""

import gc
import importlib
import sys
from collections.abc import Sequence

from ..errors import GloamingError
from ..runtime.memory import limit_kernel_cache, share_one_heap
from .arguments import build_parser


def complaint(error: Exception) -> str:
    """A file's name may hold a newline or an escape code, and must stay text."""
    return "gloaming: " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(error))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if arguments.command != "train":  # Its shapes repeat.
        limit_kernel_cache()
        share_one_heap()
    # Sweeping torch's objects for garbage, as they load and at exit, takes most of a second.
    gc.disable()
    from ..models import gpu_memory_errors

    command = importlib.import_module(f".{arguments.module}", __package__)
    gc.freeze()
    gc.enable()
    try:
        with gpu_memory_errors():
            return int(command.run(arguments))
    except (GloamingError, OSError) as error:
        print(complaint(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gloaming: stopped. Run the same command again to finish.", file=sys.stderr)
        return 130
