"""The names of the arguments of a user's function, and where it is defined."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from mlir import ir

from enzyme_mlir.support.errors import as_text


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    """Those of `count` positional arguments. One that has none is called by its position."""
    try:
        parameters = [*inspect.signature(function).parameters.values()]
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [names[n] if n < len(names) else f"arg{n}" for n in range(count)]


def location_of(function: Callable[..., Any]) -> ir.Location:
    """Its first line, under any decorators."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return ir.Location.file(as_text(code.co_filename), code.co_firstlineno, 1) if code else ir.Location.unknown()
