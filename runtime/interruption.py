"""A host's way to stop long work: a check that raises, called between strips of a picture."""

from collections.abc import Callable
from contextvars import ContextVar

check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)
