"""NumPy's broadcasting, for shapes that only the run knows.

Nearly always two extents can be assumed to be equal, or one of them to be 1. Otherwise each index is chosen as it runs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.values.arrays import Array, as_array, tabulate
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import Size, choose, holds, is_same, linear, minimum
from enzyme_mlir.frontend.python.values.scalars import BOOL, is_number, require

_MISMATCH = "operands could not be broadcast together"


def common_shape(*shapes: Sequence[Size]) -> tuple[Size, ...]:
    rank = max(map(len, shapes), default=0)
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(functools.reduce(_common_size, sizes) for sizes in zip(*padded, strict=True))


def _common_size(one: Size, other: Size) -> Size:
    if is_same(one, 1) or is_same(other, 1):
        return other if is_same(one, 1) else one
    if holds(one == other):
        return min(one, other, key=lambda size: (emitter().home_of(linear(size)).depth, len(linear(size).terms)))
    if holds(one == 1) or holds(other == 1):
        return other if holds(one == 1) else one
    require((one == other) | (one == 1) | (other == 1), ValueError, _MISMATCH)
    return choose(one == 1, other, one)


def broadcast_to(array: Array, shape: Sequence[Size], complaint: str = _MISMATCH) -> Array:
    """A view that cannot be written."""
    added = len(shape) - array.ndim
    require(added >= 0, ValueError, complaint)
    axes = [_follower(size, wanted, complaint) for size, wanted in zip(array.shape, shape[added:], strict=True)]

    def locate(*index: Size) -> list[Size]:
        return [follow(each) for follow, each in zip(axes, index[added:], strict=True)]

    return array.view(shape, locate, is_writable=False)


def _follower(size: Size, wanted: Size, complaint: str) -> Callable[[Size], Size]:
    """From an index below `wanted` to one below `size`."""
    if not is_same(size, 1) and holds(size == wanted):
        return lambda index: index
    if holds(size == 1):
        return lambda index: 0
    require((size == wanted) | (size == 1), ValueError, complaint)
    return lambda index: minimum(index, size - 1)


def as_operand(value: Any) -> Any:
    """A number, or an array of rank 1 or more."""
    if is_number(value):
        return value
    array = as_array(value)
    return array if array.ndim else array.at()


def elementwise(function: Callable[..., Any], dtype: np.dtype, *operands: Any) -> Any:
    """Apply a function of numbers to each cell. If no operand is an array, neither is the result."""
    operands = tuple(map(as_operand, operands))
    if not any(isinstance(each, Array) for each in operands):
        return function(*operands)
    shape = common_shape(*(each.shape for each in operands if isinstance(each, Array)))
    spread = [broadcast_to(each, shape) if isinstance(each, Array) else each for each in operands]

    def cell(*index: Size) -> Any:
        return function(*(each.at(*index) if isinstance(each, Array) else each for each in spread))

    is_test = dtype == BOOL and all(each.storage.is_free for each in operands if isinstance(each, Array))
    return tabulate(shape, dtype, cell, is_free=is_test)  # A comparison costs less than storing its outcome.
