"""What many definitions need."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.language.state import state
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.integers import Size, as_index, ensure
from enzyme_mlir.frontend.python.values.scalars import is_number, type_of


def translated(function: FunctionType) -> Callable[..., Any]:
    """Have a definition translated, so that its `for`, `while` and `if` may depend on the run.

    The functions of ours that it calls still run as they are.
    """

    def definition(*arguments: Any, **keywords: Any) -> Any:
        return state().translated(function)(*arguments, **keywords)

    definition.__wrapped__ = function  # type: ignore[attr-defined]
    return definition


def as_sizes(sizes: Any) -> tuple[Size, ...]:
    """One integer, or a sequence of them."""
    return tuple(map(as_index, [sizes] if is_number(sizes) else listed(sizes)))


def as_shape(shape: Any) -> tuple[Size, ...]:
    for size in (sizes := as_sizes(shape)):
        ensure(size >= 0, ValueError, "negative dimensions are not allowed")
    return sizes


def as_dtype(dtype: Any, default: Any = float) -> np.dtype:
    type_of(chosen := np.dtype(default if dtype is None else dtype))
    return chosen


def as_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """None is all of them."""
    return normalize_axis_tuple(range(rank) if axis is None else [*map(operator.index, as_sizes(axis))], rank)


def as_axis(axis: Any, rank: int) -> int:
    return as_axes(operator.index(axis), rank)[0]


def unboxed(array: Array) -> Any:
    """NumPy gives a result of rank 0 as a number."""
    return array if array.ndim else array.at()
