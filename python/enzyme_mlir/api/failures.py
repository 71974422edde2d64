"""The exception for each way in which compiled code can fail."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from enzyme_mlir.backend.failures import ASSUMPTION
from enzyme_mlir.support.errors import AllocationError, ArgumentError, EnzymeError, ExecutionError, SourcePosition

Exceptions = Mapping[str, type[BaseException]]
"""The classes that a Python function raises, by the kind of failure."""


class Raised(EnzymeError):
    """A Python function has raised an exception, whose own class comes next among the bases."""


class Declined(ArgumentError):
    """The code was translated for other sizes, and has done nothing."""


_OURS = {"assertion": ExecutionError, "argument": ArgumentError, "memory": AllocationError, ASSUMPTION: Declined}


def exception_for(kind: str, position: SourcePosition | None, message: str, theirs: Exceptions) -> BaseException:
    """One of ours; or one of the function's own class, which is an `EnzymeError` too if that class allows it."""
    if kind not in theirs:
        return _OURS.get(kind, ExecutionError)(position, message)
    plain = EnzymeError(position, message)
    return _raised(theirs[kind], plain.args, vars(plain))


def _raised(original: Any, args: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    """The class's own constructor is not run: we do not know what it takes."""
    made = (both := _also_ours(original)).__new__(both)
    vars(made).update(attributes)
    made.args = args if isinstance(made, EnzymeError) else (f"{attributes['position']}: error: {args[0]}",)
    return made


@functools.cache
def _also_ours(original: type[BaseException]) -> type[BaseException]:
    if issubclass(original, EnzymeError) or not issubclass(original, Exception):
        return original
    members = {
        "__module__": original.__module__,
        "__qualname__": original.__qualname__,
        "__reduce__": lambda self: (_raised, (original, self.args, vars(self))),
    }
    try:
        return type(original.__name__, (Raised, original), members)
    except TypeError:
        return original
