"""The keywords of the transformations of a Python function."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping
from typing import Any

from enzyme_mlir.api.program import LoadOptions, Options
from enzyme_mlir.support.errors import ArgumentError

OF_LOAD = tuple(LoadOptions.__annotations__)
_OF_DERIVATIVES = ("wrt", "has_aux", *Options.__annotations__)
_OWN = {
    "jit": (),
    "batch": ("wrt", "out"),
    "jacobian": (*_OF_DERIVATIVES, "sparse", "mode"),
    "hessian": (*_OF_DERIVATIVES, "sparse"),
    **dict.fromkeys(("minimize", "least_squares", "solve_ivp"), ("wrt", *Options.__annotations__)),
    "to_jax": ("result_shapes", *Options.__annotations__),
    "to_torch": ("result_shapes", *Options.__annotations__),
}


def options_of(transformation: str) -> tuple[str, ...]:
    return (*_OWN.get(transformation, _OF_DERIVATIVES), *OF_LOAD)


def checked(transformation: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The same options, in forms that can be hashed. `Program` looks at most of their values later."""
    for name in options:
        if name not in (known := options_of(transformation)):
            raise ArgumentError(None, f"{transformation} has no option '{name}'", hint=f"there are {', '.join(known)}")
    return {name: _value(name, value) for name, value in options.items()}


def _value(option: str, value: Any) -> Any:
    if option in ("wrt", "out"):
        is_several = isinstance(value, list | tuple | range)
        return tuple(_parameter(option, each) for each in value) if is_several else _parameter(option, value)
    if option == "libraries":
        return tuple(map(os.fsdecode, [value] if isinstance(value, str | os.PathLike) else value))
    if type(value).__hash__ is None:
        raise ArgumentError(None, f"the option {option} cannot be a {type(value).__name__}")
    return value


def _parameter(option: str, given: Any) -> int | str:
    if isinstance(given, str):
        return given
    if not hasattr(given, "__index__") or getattr(given, "shape", None) or given < 0:
        raise ArgumentError(None, f"{option} takes the names of parameters, or their positions from 0, not {given!r}")
    return operator.index(given)
