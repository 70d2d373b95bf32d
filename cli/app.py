"""`gloaming app`."""

from argparse import Namespace

from ..gradio_app.server import serve
from ..models import Models


def run(arguments: Namespace) -> int:
    models = Models.from_folder(arguments.weights, arguments.device)
    serve(models, arguments.port, arguments.listen, arguments.share)
    return 0
