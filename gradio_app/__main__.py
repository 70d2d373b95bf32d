"""`python -m gradio_app`, which starts the app from a checkout that is not installed."""

import importlib
import importlib.util
import sys
from pathlib import Path

spec = importlib.util.spec_from_file_location("gloaming", Path(__file__).parents[1] / "__init__.py")
if spec and spec.loader:
    sys.modules["gloaming"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gloaming"])
raise SystemExit(importlib.import_module("gloaming.cli.main").main(["app", *sys.argv[1:]]))
