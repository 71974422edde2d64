"""Subscripts. Integers and slices give a view. With arrays among them, the cells are gathered or scattered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from enzyme_mlir.frontend.python.values.arrays import Array, Index, as_array, tabulate
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.guarding import guard_overwritten, guarded
from enzyme_mlir.frontend.python.values.integers import (
    Integer,
    Size,
    as_index,
    at_least,
    at_most,
    choose,
    ensure,
    holds,
    index_value,
    is_same,
    linear,
    product,
)
from enzyme_mlir.frontend.python.values.masks import nonzero
from enzyme_mlir.frontend.python.values.orders import in_order_of
from enzyme_mlir.frontend.python.values.scalars import BOOL, INT, dtype_of, is_number, require
from enzyme_mlir.ir import build

_NOT_AN_INDEX = "only integers, slices, ..., None, and arrays of integers or booleans are valid indices"


def position(index: Any, size: Size, complaint: str = "index out of bounds") -> Size:
    """An index that may count from the end, as one that is checked and counts from the start."""
    index = as_index(index)
    if not holds(index >= 0):
        is_inside = holds(index < size) and holds(index >= -as_index(size))
        index = _wrapped(index, size)
        if is_inside:
            emitter().know(linear(index), linear(size).plus(linear(index), -1).shifted(-1))
    if holds(index >= 0) or holds(index < size):
        ensure(index >= 0, IndexError, complaint)
        ensure(index < size, IndexError, complaint)
    else:
        emitter().require(build.compare("ult", index_value(index), index_value(size)), IndexError, complaint)
        emitter().know(linear(index), linear(size).plus(linear(index), -1).shifted(-1))
    return index


def _wrapped(index: Size, size: Size) -> Size:
    """A size added to a negative number cannot overflow."""
    from_end = linear(index).plus(linear(size))
    if not from_end.terms:
        return from_end.constant
    return Integer(from_end) if holds(index < 0) else choose(index < 0, Integer(from_end), index)


def span(key: slice, size: Size) -> tuple[Size, Size, Size]:
    """The start, length and step of a slice. If it is empty, its start may be anything."""
    step = 1 if key.step is None else as_index(key.step)

    def bound(given: Any, default: Size) -> Size:
        if given is None:
            return default
        if not holds((given := as_index(given)) >= 0):
            given = at_least(_wrapped(given, size), 0 if is_rising else -1)
        return given if linear(given).limit <= 2**60 else at_most(given, size)

    if not (is_rising := holds(step > 0)):
        require(step != 0, ValueError, "slice step cannot be zero")
        ensure(step < 0, ValueError, "the sign of this step must be known when the function is compiled")
        start = at_most(bound(key.start, size - 1), size - 1)
        return start, count_steps(at_least(start - bound(key.stop, -1), 0), -step), step
    start = bound(key.start, 0)
    return start, count_steps(at_least(at_most(bound(key.stop, size), size) - start, 0), step), step


def count_steps(distance: Size, step: Size) -> Size:
    """How many positive steps begin within a distance."""
    return distance if is_same(step, 1) else (distance + step - 1) // step


@dataclass
class _Selection:
    view: Array
    is_cell: bool = False
    is_gathered: bool = False
    is_masked: bool = False
    may_fail: bool = False
    is_permuted: bool = False
    """NumPy gathers along the first axes, and then moves those to their place."""


def get(array: Array, key: Any) -> Any:
    """`array[key]`."""
    selection = _select(array, key)
    if selection.is_cell:
        return selection.view.at()
    view = selection.view
    if not selection.is_gathered:
        return view
    cell = (lambda *index: guarded(view.at(*index))) if selection.is_masked else view.at
    gathered = tabulate(view.shape, view.dtype, cell, is_free=True)
    if selection.may_fail:
        emitter().ledger.unchecked[gathered.storage] = None
    if selection.is_permuted:
        emitter().permuted[gathered.storage] = True
    return in_order_of(gathered, array, key)


def cells(array: Array, key: Any) -> Array:
    """`array[key]` as a view, even if the key has arrays."""
    return _select(array, key).view


def put(array: Array, key: Any, value: Any) -> None:
    """`array[key] = value`."""
    if isinstance(key, Array) and key.dtype == BOOL and key.ndim == array.ndim and is_number(value):
        _require_fit(key, array.shape)
        guard_overwritten(array.storage.buffer())
        assign(array, value, where=key)
        return
    selection = _select(array, key)
    if selection.is_cell and not is_number(value) and as_array(value).ndim:
        emitter().fail(ValueError, "setting an array element with a sequence")
    if not selection.view.is_whole:
        guard_overwritten(array.storage.buffer())
    assign(selection.view, value, may_repeat=selection.may_fail)


def _require_fit(mask: Array, shape: Sequence[Size]) -> None:
    for size, wanted in zip(mask.shape, shape, strict=True):
        ensure(size == wanted, IndexError, "the boolean index does not have the shape of the array")


def _item(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    item = item if is_number(item) else as_array(item, INT if isinstance(item, list) and not item else None)
    require(dtype_of(item).kind in "biu", IndexError, _NOT_AN_INDEX)
    if isinstance(item, Array) and item.ndim:
        return item
    if dtype_of(item) == BOOL:
        raise refusal("cannot compile a single boolean as an index", "use `if`, or convert it with int(...)")
    return as_index(item)


def _axes_taken(item: Any) -> int:
    return 0 if item is None or item is ... else item.ndim if isinstance(item, Array) and item.dtype == BOOL else 1


def _select(array: Array, key: Any) -> _Selection:
    given = [*map(_item, key if isinstance(key, tuple) else (key,))]
    unnamed, ellipses = array.ndim - sum(map(_axes_taken, given)), sum(item is ... for item in given)
    require(unnamed >= 0, IndexError, f"too many indices for an array of rank {array.ndim}")
    require(ellipses <= 1, IndexError, "an index can only have a single ellipsis")
    is_gathered = any(isinstance(item, Array) for item in given)

    shape: list[Size] = []
    readers: list[Callable[[Index, Index], Size]] = []
    """For each axis of the array: its index, from those of the slices and of the arrays."""
    arrays: list[Array] = []
    places: list[tuple[int, int]] = []
    for number, item in enumerate(given if ellipses else [*given, ...]):
        axis = len(readers)
        if item is None:
            shape.append(1)
        elif item is ... or isinstance(item, slice):
            for part in [slice(None)] * unnamed if item is ... else [item]:
                start, length, step = span(part, array.shape[len(readers)])
                readers.append(_slice_reader(start, step, len(shape)))
                shape.append(length)
        else:
            places.append((number, len(shape)))
            complaint = f"index out of bounds, along axis {axis}"
            if not isinstance(item, Array):
                readers.append(_fixed_reader(position(item, array.shape[axis], complaint)))
                continue
            if item.dtype == BOOL:
                _require_fit(item, array.shape[axis : axis + item.ndim])
            for each in nonzero(item) if item.dtype == BOOL else [item.snapshot()]:
                size = None if item.dtype == BOOL else array.shape[axis]
                readers.append(_array_reader(arrays, len(arrays), size, complaint))
                arrays.append(each)

    gathered = common_shape(*(each.shape for each in arrays))
    arrays[:] = [broadcast_to(each, gathered) for each in arrays]
    are_together = is_gathered and places[-1][0] - places[0][0] == len(places) - 1
    first = places[0][1] if are_together else 0
    last = first + len(gathered)

    def locate(*index: Size) -> Index:
        return [read((*index[:first], *index[last:]), index[first:last]) for read in readers]

    if all(item is ... or (isinstance(item, slice) and item.start is item.stop is item.step is None) for item in given):
        is_cell = not given and not array.ndim
        return _Selection(Array(array.storage, array.shape, array.locate, is_writable=array.is_writable), is_cell)
    view = array.view([*shape[:first], *gathered, *shape[first:]], locate)
    are_masks = [item.dtype == BOOL for item in given if isinstance(item, Array)]
    return _Selection(view, not (view.ndim or ellipses), is_gathered, any(are_masks), not all(are_masks), first > 0)


def _slice_reader(start: Size, step: Size, axis: int) -> Callable[[Index, Index], Size]:
    return lambda sliced, _: start + product([step, sliced[axis]])


def _fixed_reader(index: Size) -> Callable[[Index, Index], Size]:
    return lambda *_: index


def _array_reader(
    arrays: list[Array], number: int, size: Size | None, complaint: str
) -> Callable[[Index, Index], Size]:
    """Without a size, the indices are known to be in bounds."""

    def read(_: Index, gathered: Index) -> Size:
        index = arrays[number].at(*gathered)
        return as_index(index) if size is None else position(index, size, complaint)

    return read
