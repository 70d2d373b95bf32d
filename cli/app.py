"""`gloaming app`."""

from argparse import Namespace

from ..gradio_app.server import serve
from .common import models_of


def run(arguments: Namespace) -> int:
    models = models_of(arguments)
    serve(models, arguments.port, arguments.listen, arguments.share)
    return 0
