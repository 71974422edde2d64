"""Sorting and searching. Only positions are sorted, so the derivative of a sort is that of a gather.

The sort is a stable merge sort: runs of 1, 2, 4 and so on are merged in pairs. NaNs go last.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import empty, full
from enzyme_mlir.frontend.python.library.helpers import along, as_count, check_option, flat, pick, replaced
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, tabulate
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import elementwise
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.indexing import count_steps
from enzyme_mlir.frontend.python.values.integers import Size, maximum, minimum, product
from enzyme_mlir.frontend.python.values.loops import either, fold, nest
from enzyme_mlir.frontend.python.values.scalars import BOOL, INT, Scalar, cast, dtype_of, emit, require, select


def _precedes(x: Scalar, y: Scalar) -> Scalar:
    if "c" in (x.dtype.kind, y.dtype.kind):
        return _precedes(x.real, y.real) | ((x.real == y.real) & _precedes(x.imag, y.imag))
    return (x < y) | (np.isnan(y) & ~np.isnan(x))


def _bit_length(size: Size) -> Size:
    return as_count(64 - emit("math.ctlz", cast(size, INT)))


def _merge(order: Array, merged: Array, key: Callable[[Scalar], Scalar], start: Size, middle: Size, stop: Size) -> None:
    """Two sorted runs of `order` become one of `merged`."""

    def step(heads: tuple[Scalar, Scalar], done: Size) -> tuple[Scalar, Scalar]:
        left, right = heads
        one, other = (order.at(as_count(np.minimum(head, stop - 1))) for head in heads)
        is_right = (left >= middle) | ((right < stop) & _precedes(key(other), key(one)))
        merged.storage.store([start + done], select(is_right, other, one))
        return left + ~is_right, right + is_right

    fold([stop - start], (cast(start, INT), cast(middle, INT)), step)


@defines(np.argsort, method="argsort")
def argsort(a: Any, axis: Any = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    a, axis = along(a, axis)
    size = a.shape[axis]
    orders, merged = allocate(a.shape, INT), allocate([size], INT)
    with nest(replaced(a.shape, axis, 1)) as row:
        order, keys = (each.view([size], lambda i: replaced(row, axis, i)) for each in (orders, a))
        assign(order, tabulate([size], INT, lambda i: i))
        with nest([_bit_length(maximum(size - 1, 0))]) as (level,):
            width = maximum(as_count(np.left_shift(cast(1, INT), level)), 1)
            with nest([count_steps(size, 2 * width)]) as (pair,):
                start = product([2 * width, pair])
                middle, stop = minimum(start + width, size), minimum(start + 2 * width, size)
                _merge(order, merged, lambda place: keys.at(as_count(place)), start, middle, stop)
            assign(order, merged)
    return orders


@defines(np.sort)
def sort(a: Any, axis: Any = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    a, axis = along(a, axis)
    order = argsort(a, axis)
    return tabulate(a.shape, a.dtype, lambda *index: a.at(*replaced(index, axis, as_count(order.at(*index)))))


@defines(method="sort")
def _sort_in_place(a: Array, axis: Any = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    assign(a, sort(a, axis))


def _partition(sorter: Callable[..., Array]) -> Callable[..., Array]:
    """NumPy leaves the order within each part open, so a full sort will do."""

    def definition(a: Any, kth: Any, axis: Any = -1) -> Array:
        a, axis = along(a, axis)
        places = as_array(kth)
        require(np.all((places >= -a.shape[axis]) & (places < a.shape[axis])), ValueError, "kth out of bounds")
        return sorter(a, axis)

    return definition


defines(np.partition)(_partition(sort))
defines(np.argpartition, method="argpartition")(_partition(argsort))


@defines(np.lexsort)
def lexsort(keys: Any, axis: Any = -1) -> Array:
    first, *others = map(as_array, listed(keys))
    order = argsort(first, axis)
    for key in others:
        order = np.take_along_axis(order, argsort(np.take_along_axis(key, order, axis), axis), axis)
    return order


def insertion_point(ordered: Array, x: Any, side: str) -> Scalar:
    """By bisection, in a fixed number of steps."""
    x, last = cast(x, dtype_of(x)), ordered.shape[0] - 1

    def step(bounds: tuple[Scalar, Scalar], _: Size) -> tuple[Scalar, Scalar]:
        low, high = bounds
        middle = (low + high) >> 1
        there = ordered.at(as_count(np.minimum(middle, last)))
        is_beyond = (low < high) & (_precedes(there, x) if side == "left" else ~_precedes(x, there))
        return select(is_beyond, middle + 1, low), select(is_beyond, high, middle)

    return fold([_bit_length(last + 1)], (np.int64(0), cast(last + 1, INT)), step)[0]


@defines(np.searchsorted, method="searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    check_option("side", side, "left", "right")
    ordered = as_array(a) if sorter is None else as_array(a)[sorter]
    require(ordered.ndim == 1, ValueError, "searchsorted needs a vector")
    return elementwise(lambda x: insertion_point(ordered, x, side), INT, v)


@defines(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    bins = as_array(bins)
    is_rising = np.all(bins[1:] >= bins[:-1])
    require(
        is_rising | np.all(bins[1:] <= bins[:-1]), ValueError, "bins must be monotonically increasing or decreasing"
    )
    found = searchsorted(pick(is_rising, bins, bins[::-1]), x, "left" if right else "right")
    return pick(is_rising, found, bins.shape[0] - found)


@defines(np.isin)
def isin(element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    known = sort(test_elements, None)

    def is_known(x: Any) -> Scalar:
        place = insertion_point(known, x, "left")
        return either(place < known.shape[0], lambda: known.at(as_count(place)) == x, lambda: False) ^ invert

    return elementwise(is_known, BOOL, element)


@defines(np.unique)
def unique(ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False) -> Any:
    ar = as_array(ar)
    order = argsort(cells := flat(ar))
    ordered, is_first, inverse = cells[order], full(cells.shape, True), empty(cells.shape, INT)
    is_first[1:] = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    starts = np.flatnonzero(is_first)
    inverse[order] = np.cumsum(is_first) - 1
    extras = [order[starts]] * return_index + [inverse.reshape(ar.shape)] * return_inverse
    extras += [np.diff(starts, append=cells.shape[0])] * return_counts
    return (ordered[starts], *extras) if extras else ordered[starts]
