"""Running what takes a `Program` and a name, such as `check`, on a Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.checking.trials import Agreement
from enzyme_mlir.api.functions.calls import Call, Leaves, name_of
from enzyme_mlir.api.functions.function import served
from enzyme_mlir.api.functions.options import checked, options_of
from enzyme_mlir.api.functions.variants import Variant
from enzyme_mlir.frontend.python.translation import is_passed
from enzyme_mlir.frontend.python.wording import in_python_words
from enzyme_mlir.support.errors import ArgumentError
from enzyme_mlir.support.trees import flatten

_T = TypeVar("_T")


def _split(user: str, function: Any, keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our options, and the other keywords."""
    if not callable(function):
        raise ArgumentError(None, f"{user} takes a function, not a {type(function).__name__}")
    ours = {name: value for name, value in keywords.items() if name in options_of(user) and value is not None}
    return checked(user, ours), {name: value for name, value in keywords.items() if name not in options_of(user)}


def check(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Agreement:
    """Compare reverse mode, forward mode and finite differences here, by default for every argument with a float.

    If they part, or one is not finite, raises a `CheckError` that names the line responsible and a cure. It takes the
    options of `grad`, and passes other keywords to the function.
    """
    ours, keywords = _split("check", function, options)
    root, server = served(function, "check", ours)
    call, _, ours = server.bind(root, arguments, keywords)
    if "wrt" not in ours:
        ours["wrt"] = tuple(number for number in range(len(call.arguments)) if _holds_float(call, number))
        if not ours["wrt"]:
            raise call.error(f"this call of '{name_of(root)}' has no argument that holds a float")

    def run(variant: Variant, captured: tuple[Any, ...]) -> Agreement:
        return variant.program.check(variant.name, *call.arguments, *captured, **ours)

    agreement = server.variants.serve(Leaves(call), run)
    return replace(agreement, _lines=tuple(map(in_python_words, agreement._lines)))


def _holds_float(call: Call, number: int) -> bool:
    leaves = Leaves(replace(call, arguments=call.arguments[number : number + 1], keywords=(call.names[number],)))
    return any(is_passed(example) and is_float(np.asarray(example).dtype) for example in leaves.examples)


def solve(
    user: str, solver: Callable[..., _T], function: Any, arguments: Sequence[Any], options: Mapping[str, Any]
) -> _T:
    """`solver` takes a program, a name, the arguments, and the options, among them `wrt` as a position."""
    ours, theirs = _split(user, function, options)
    root, server = served(function, user, ours)
    call, _, ours = server.bind(root, arguments, {})
    if isinstance(wrt := ours["wrt"], int):
        call = replace(
            call, arguments=(*call.arguments[:wrt], _as_unknowns(call.arguments[wrt]), *call.arguments[wrt + 1 :])
        )

    def run(variant: Variant, captured: tuple[Any, ...]) -> _T:
        return solver(variant.program, variant.name, *call.arguments, *captured, **ours, **theirs)

    return server.variants.serve(Leaves(call), run)


def _as_unknowns(start: Any) -> Any:
    """SciPy's users give a list of numbers, or an array of integers, and their function gets an array of floats."""
    is_list = type(start) is list and all(map(np.isscalar, flatten(start)[0]))
    return (
        np.asarray(start, float) if is_list or (isinstance(start, np.ndarray) and start.dtype.kind in "iu") else start
    )
