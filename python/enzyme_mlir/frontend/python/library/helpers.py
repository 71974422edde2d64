"""What many definitions need."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.language.state import state
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.broadcasting import elementwise
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import (
    Size,
    as_index,
    ensure,
    from_index,
    holds,
    index_value,
    linear,
    product,
    proves,
)
from enzyme_mlir.frontend.python.values.orders import may_be_permuted
from enzyme_mlir.frontend.python.values.scalars import (
    FLOAT,
    dtype_of,
    is_number,
    is_weak,
    require,
    result_type,
    select,
    type_of,
)


def translated(function: FunctionType) -> Callable[..., Any]:
    """Have a definition translated, so that its `for`, `while` and `if` may depend on the run.

    The functions of ours that it calls still run as they are.
    """

    def definition(*arguments: Any, **keywords: Any) -> Any:
        return state().translated(function)(*arguments, **keywords)

    definition.__wrapped__ = function
    return definition


def is_single(value: Any) -> bool:
    """Whether it is a number, or an array of rank 0."""
    return is_number(value) or (isinstance(value, Array) and not value.ndim)


def as_value(value: Any) -> Any:
    """A number as it is, since it may be weak, and anything else as an array."""
    return value if is_number(value) else as_array(value)


def as_inexact(value: Any) -> Array:
    """Integers and booleans become doubles."""
    return array if (array := as_array(value)).dtype.kind in "fc" else as_array(array, FLOAT)


def as_count(number: Any) -> Size:
    """An integer that is known to lie between 0 and the size of some array."""
    index = as_index(number)
    return index if isinstance(index, int) else from_index(index_value(index), is_natural=True)


def is_one(size: Size) -> bool:
    """For a choice that changes the rank of a result. The function is compiled for the answer that its example
    gives."""
    if holds(size == 1) or holds(size > 1):
        return proves(size == 1)
    if linear(size).example is not None:
        return operator.index(size) == 1
    require(size != 1, ValueError, "the rank of this result would depend on an extent that only the run knows")
    return False


def specimen(value: Any) -> Any:
    """A 1 of the same type. NumPy's own function shows on that which dtype its result has."""
    one = dtype_of(value).type(1)
    return one.item() if is_weak(value) else one


def check_option(name: str, given: Any, *known: Any) -> None:
    """Refuse the values of a parameter that we have no definition for."""
    if given not in known:
        raise refusal(f"cannot compile {name}={given!r} here", f"use {' or '.join(map(repr, known))}")


def as_sizes(sizes: Any) -> tuple[Size, ...]:
    """One integer, or a sequence of them."""
    return tuple(map(as_index, [sizes] if is_single(sizes) else listed(sizes)))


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


def is_large(shape: Sequence[Size]) -> bool:
    """Whether the example is too large for the cache. This assumes nothing, so it may only choose an order of loops."""
    return math.prod(linear(size).example or 0 for size in shape) >= 2**17


def unboxed(array: Array) -> Any:
    """NumPy gives a result of rank 0 as a number."""
    return array if array.ndim else array.at()


def along(value: Any, axis: Any) -> tuple[Array, int]:
    """An array and one of its axes. For None, that is the only axis of the flattened array."""
    return (flat(value), 0) if axis is None else (array := as_array(value), as_axis(axis, array.ndim))


def reshaped(array: Array, shape: Sequence[Size]) -> Array:
    """To be read only: it may be a view or a copy."""
    return np.reshape(array if array.is_whole and not may_be_permuted(array) else array.snapshot(), shape)


def flat(value: Any) -> Array:
    """To be read only, too."""
    return array if (array := as_array(value)).ndim == 1 else reshaped(array, [product(array.shape)])


def merged(array: Array, axes: Sequence[int]) -> Array:
    """To be read only. These axes become one, which is the last."""
    kept = [size for n, size in enumerate(array.shape) if n not in axes]
    return reshaped(np.moveaxis(array, axes, range(-len(axes), 0)), [*kept, product(array.shape[n] for n in axes)])


def part(array: Array, axis: int, key: Any) -> Any:
    """Subscript one axis."""
    return array[(*[slice(None)] * axis, key)]


def replaced(items: Sequence[Any], place: int, *others: Any) -> tuple[Any, ...]:
    """A shape or an index, with any number of items in the place of one."""
    return (*items[:place], *others, *items[place + 1 :])


def pick(condition: Any, if_true: Any, if_false: Any) -> Any:
    """As `np.where`, for arms that have finite derivatives even where they are not chosen."""
    return elementwise(select, result_type(if_true, if_false), condition, if_true, if_false)
