"""Runs the Python with which users register rules and dialects: a file that they name, or an installed package."""

from __future__ import annotations

import runpy
import traceback
from functools import cache
from importlib.metadata import entry_points

from enzyme_mlir.support.errors import InputError, SourcePosition, as_text

ENTRY_POINT_GROUP = "enzyme_mlir.rules"


def load_file(path: str) -> None:
    """Run a file that registers rules or dialects."""
    try:
        runpy.run_path(path)
    except Exception as error:
        raise InputError(_position_in(path, error), f"cannot load '{path}': {_describe(error)}") from None


@cache
def load_installed() -> None:
    """An entry point names a module, which registers as it is imported, or a function to call."""
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.name):
        try:
            loaded = entry_point.load()
            if callable(loaded):
                loaded()
        except Exception as error:
            message = f"cannot load the rules '{entry_point.name}' from {entry_point.value}: {_describe(error)}"
            raise InputError(None, message, hint="repair or uninstall the package that provides them") from None


def in_rules(error: Exception) -> InputError | None:
    """The error to show instead, at the user's line, if this one arose in or below a rule of theirs."""
    from enzyme_mlir.interfaces.registry import MODELS

    files = {model.origin.file for model in MODELS.values() if model.origin}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if as_text(frame.filename) in files]
    if not frames:
        return None
    return InputError(_position_in(frames[-1].filename, error), f"a rule failed: {_describe(error)}")


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _position_in(path: str, error: Exception) -> SourcePosition | None:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return SourcePosition(error.filename, error.lineno, error.offset or 1)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return SourcePosition(path, frames[-1].lineno or 1, (frames[-1].colno or 0) + 1) if frames else None
