"""Sorting and searching. Only positions are sorted, so the derivative of a sort is that of a gather.

Each cell gets an unsigned *key* in the same order, with NaNs last. In a short row, the place of a key is the number of
those before it. A long row is sorted by the digits of its keys, from the lowest. Both ways are stable.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import empty, full
from enzyme_mlir.frontend.python.library.helpers import along, as_count, check_option, flat, pick, replaced
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, tabulate
from enzyme_mlir.frontend.python.values.assignment import assign, copy_cells
from enzyme_mlir.frontend.python.values.broadcasting import elementwise
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import Size
from enzyme_mlir.frontend.python.values.loops import either, fold, nest
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    FLOAT,
    INT,
    Scalar,
    cast,
    dtype_of,
    emit,
    require,
    result_type,
    select,
)

_KEY, _DIGIT, _SHORT_ROW = np.dtype(np.uint64), 8, 96


def _precedes(x: Scalar, y: Scalar) -> Scalar:
    if "c" in (x.dtype.kind, y.dtype.kind):
        return _precedes(x.real, y.real) | ((x.real == y.real) & _precedes(x.imag, y.imag))
    return (x < y) | (np.isnan(y) & ~np.isnan(x))


def _bit_length(size: Size) -> Size:
    return as_count(64 - emit("math.ctlz", cast(size, INT)))


def _key(x: Scalar) -> Scalar:
    if x.dtype.kind == "f":
        x = emit("enzyme.ignore_derivatives", cast(x, FLOAT))
        bits = emit("arith.bitcast", x, dtype=INT)
        x = select(np.isnan(x), np.int64(2**63 - 1), select(bits < 0, np.int64(-(2**63)) - bits, bits))
    return cast(x, _KEY) if x.dtype.kind == "u" else cast(cast(x, INT), _KEY) ^ _KEY.type(2**63)


def _sort_by_counting(keys: Array, order: Array) -> None:
    with nest(keys.shape) as (i,):
        key = keys.at(i)
        place = fold(
            keys.shape, np.int64(0), lambda total, j: total + ((keys.at(j) < key) | (keys.at(j) == key) & (j < i))
        )
        order.storage.store(order.place(as_count(place)), i)


def _sort_by_digits(keys: Array, order: Array) -> None:
    """The passes go to and fro between two rows of a table. Digits that are the same in all keys are skipped."""
    (size,), first = keys.shape, keys.at(0)
    table, places, starts = allocate([2, size], _KEY), allocate([2, size], INT), allocate([2**_DIGIT], INT)
    with nest([size]) as (i,):
        table.storage.store([0, i], keys.at(i))
        places.storage.store([0, i], i)
    varying = fold([size], _KEY.type(0), lambda bits, i: bits | (keys.at(i) ^ first))

    def sort_by_digit(source: Scalar, number: Size) -> Scalar:
        def digit(key: Scalar) -> Size:
            return as_count(cast((key >> cast(number * _DIGIT, _KEY)) & _KEY.type(2**_DIGIT - 1), INT))

        def count_on(place: Size, step: Any) -> Scalar:
            starts.storage.store([place], (old := starts.at(place)) + step)
            return old

        def begin(total: Scalar, place: Size) -> Scalar:
            count = starts.at(place)
            starts.storage.store([place], total)
            return total + count

        def move() -> Scalar:
            old, new = as_count(source), as_count(1 - source)
            copy_cells(starts, 0)
            with nest([size]) as (i,):
                count_on(digit(table.at(old, i)), 1)
            fold(starts.shape, np.int64(0), begin)
            with nest([size]) as (i,):
                place = as_count(count_on(digit(key := table.at(old, i)), 1))
                table.storage.store([new, place], key)
                places.storage.store([new, place], places.at(old, i))
            return 1 - source

        return either(digit(varying) != 0, move, lambda: source)

    last = as_count(fold([64 // _DIGIT], np.int64(0), sort_by_digit))
    copy_cells(order, places.view([size], lambda i: (last, i)))


@defines(np.argsort, method="argsort")
def argsort(a: Any, axis: Any = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    a, axis = along(a, axis)
    if a.dtype.kind == "c":
        return lexsort([a.imag, a.real, np.isnan(a.imag), np.isnan(a.real)], axis)
    size = a.shape[axis]
    orders, keys = allocate(a.shape, INT), allocate([size], _KEY)
    with nest(replaced(a.shape, axis, 1)) as row:
        order, cells = (each.view([size], lambda i: replaced(row, axis, i)) for each in (orders, a))
        assign(keys, elementwise(_key, _KEY, cells))
        either(size <= _SHORT_ROW, lambda: _sort_by_counting(keys, order), lambda: _sort_by_digits(keys, order))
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
    order: Any = argsort(first, axis)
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


@defines(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Array:
    return unique(np.concatenate([flat(ar1), flat(ar2)]))


@defines(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any) -> Array:
    cells = unique(ar1)
    return as_array(cells[isin(cells, ar2)], result_type(cells, as_array(ar2)))


@defines(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    cells = flat(ar1) if assume_unique else unique(ar1)
    return cells[isin(cells, ar2, invert=True)]
