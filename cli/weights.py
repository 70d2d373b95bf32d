"""`gloaming weights`."""

import sys
from argparse import Namespace

from ..errors import GloamingError
from ..weights_manifest.manifest import entry_for, read_manifest
from .main import complaint


def run(arguments: Namespace) -> int:
    status = 0
    for name in read_manifest():
        if name == "judge_backbone" and not arguments.evaluation:
            continue
        try:
            entry = entry_for(name)
            print(f"ok  {name:15} {entry.locate(repair=True)}\n    {entry.licence}")
        except GloamingError as error:
            print(complaint(error), file=sys.stderr)
            status = 1
    return status
