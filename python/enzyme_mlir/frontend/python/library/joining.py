"""Joining arrays, splitting them, and repeating their cells."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import array, full
from enzyme_mlir.frontend.python.library.grids import arange, range_of
from enzyme_mlir.frontend.python.library.helpers import (
    along,
    as_axis,
    as_dtype,
    as_shape,
    as_sizes,
    as_value,
    check_option,
    flat,
    is_single,
    part,
    replaced,
    reshaped,
)
from enzyme_mlir.frontend.python.library.shapes import lift_to
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, require_shape, tabulate
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, SUBSCRIPTS, defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.indexing import position
from enzyme_mlir.frontend.python.values.integers import (
    Size,
    as_index,
    at_least,
    choose,
    ensure,
    maximum,
    minimum,
    product,
)
from enzyme_mlir.frontend.python.values.loops import nest
from enzyme_mlir.frontend.python.values.scalars import INT, require, result_type

Placing = Callable[[Array], tuple[Any, Any]]
"""For one of the arrays that are joined: a subscript that adds the axes that it lacks, and the axis to join along."""


def _join(arrays: Any, placing: Placing, dtype: Any = None) -> Array:
    if not isinstance(arrays, list | tuple):  # An array, or a list whose length only the run knows.
        rows = as_array(arrays, None if dtype is None else as_dtype(dtype))
        ensure(rows.shape[0] > 0, ValueError, "need at least one array to join")
        key, axis = placing(rows[0, ...])
        rows = rows[:, *key]
        rows = np.moveaxis(rows, 0, axis := as_axis(axis, rows.ndim - 1)).snapshot()
        return rows.reshape(*rows.shape[:axis], product(rows.shape[axis : axis + 2]), *rows.shape[axis + 2 :])
    require(len(arrays) > 0, ValueError, "need at least one array to join")
    given = [*map(as_array, arrays)]
    pieces = [each[placing(each)[0]] for each in given]
    axis = as_axis(placing(given[0])[1], pieces[0].ndim)
    shape = replaced(pieces[0].shape, axis, sum(each.shape[axis] for each in pieces))
    joined, start = allocate(shape, as_dtype(dtype, result_type(*pieces))), 0
    for piece in pieces:
        require_shape(replaced(piece.shape, axis), replaced(shape, axis), "the arrays to join differ in shape")
        copy_cells(joined.view(piece.shape, lambda *i, start=start: replaced(i, axis, start + i[axis])), piece)
        start = start + piece.shape[axis]
    return joined


@defines(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Array:
    if axis is None:
        arrays, axis = [*map(flat, arrays)] if isinstance(arrays, list | tuple) else flat(arrays)[None], 0
    return _join(arrays, lambda _: ((...,), axis), dtype)


@defines(np.stack)
def stack(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Array:
    return _join(arrays, lambda a: ((*[slice(None)] * as_axis(axis, a.ndim + 1), None, ...), axis), dtype)


def _stacker(placing: Placing) -> Callable[..., Array]:
    return lambda tup, *, dtype=None: _join(tup, placing, dtype)


defines(np.hstack)(_stacker(lambda a: (lift_to(1, a), int(a.ndim > 1))))
defines(np.vstack)(_stacker(lambda a: (lift_to(2, a), 0)))
defines(np.dstack)(_stacker(lambda a: (lift_to(3, a), 2)))
defines(np.column_stack)(_stacker(lambda a: (lift_to(2, a)[::-1], 1)))


def _brackets(join: Any) -> Callable[[Any], Array]:
    def definition(key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(each, str) for each in items):
            raise refusal("cannot compile a string in np.r_ or np.c_", "use np.concatenate")
        pieces = [range_of(each) if isinstance(each, slice) else as_value(each) for each in items]
        return join(pieces, result_type(*pieces))

    return definition


SUBSCRIPTS[type(np.r_)] = _brackets(lambda pieces, dtype: _join(pieces, lambda a: (lift_to(1, a), 0), dtype))
SUBSCRIPTS[type(np.c_)] = _brackets(lambda pieces, dtype: _join(pieces, lambda a: (lift_to(2, a)[::-1], -1), dtype))


@defines(np.block)
def block(arrays: Any) -> Array:
    def depth(item: Any) -> int:
        return 1 + depth(item[0]) if isinstance(item, list) else 0

    def rank(item: Any) -> int:
        return max(map(rank, item)) if isinstance(item, list) else as_array(item).ndim

    def joined(item: Any) -> Array:
        if isinstance(item, list):
            return concatenate([*map(joined, item)], -depth(item))
        return (item := as_array(item))[*[None] * (max(depth(arrays), rank(arrays)) - item.ndim), ...].snapshot()

    return joined(arrays)


@defines(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Array:
    return concatenate([arr, values], axis)


@defines(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Array:
    if not is_single(obj):
        raise refusal("cannot compile np.insert at several places", "insert at one at a time, or use np.concatenate")
    (arr, axis), obj = along(arr, axis), as_index(obj)
    require((-arr.shape[axis] <= obj) & (obj <= arr.shape[axis]), IndexError, "index out of bounds")
    new = np.moveaxis(array(values, arr.dtype, ndmin=arr.ndim), 0, axis)
    new = broadcast_to(new, replaced(arr.shape, axis, new.shape[axis]))
    return concatenate([part(arr, axis, slice(obj)), new, part(arr, axis, slice(obj, None))], axis)


@defines(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Array:
    arr, axis = along(arr, axis)
    if is_single(obj):
        obj = position(obj, arr.shape[axis])
        return concatenate([part(arr, axis, slice(obj)), part(arr, axis, slice(obj + 1, None))], axis)
    stays = full(arr.shape[axis], True)
    stays[obj] = False
    return part(arr, axis, stays)


def _split(ary: Any, places: Any, axis: Any, *, is_even: bool) -> list[Array]:
    ary, axis = along(ary, axis)
    if is_single(places):
        require((count := operator.index(as_index(places))) > 0, ValueError, "number sections must be larger than 0.")
        least = ary.shape[axis] // count
        spare = ary.shape[axis] - count * least
        if is_even:
            ensure(spare == 0, ValueError, "array split does not result in an equal division")
        places = [n * least + (0 if is_even else minimum(n, spare)) for n in range(1, count)]
    ends = [None, *as_sizes(places), None]
    return [part(ary, axis, slice(*pair)) for pair in itertools.pairwise(ends)]


DEFINITIONS[np.split] = lambda ary, indices_or_sections, axis=0: _split(ary, indices_or_sections, axis, is_even=True)
DEFINITIONS[np.array_split] = lambda ary, indices_or_sections, axis=0: _split(
    ary, indices_or_sections, axis, is_even=False
)
DEFINITIONS[np.vsplit] = lambda ary, indices_or_sections: np.split(ary, indices_or_sections, 0)
DEFINITIONS[np.hsplit] = lambda ary, indices_or_sections: np.split(ary, indices_or_sections, int(ary.ndim > 1))


@defines(np.tile)
def tile(A: Any, reps: Any) -> Array:
    a, counts = as_array(A), as_shape(reps)
    a, counts = a[*[None] * (len(counts) - a.ndim), ...], (1,) * (a.ndim - len(counts)) + counts
    pairs = list(zip(counts, a.shape, strict=True))
    copies = a.view([size for pair in pairs for size in pair], lambda *index: index[1::2])
    return copies.snapshot().reshape([count * size for count, size in pairs])


@defines(np.repeat, method="repeat")
def repeat(a: Any, repeats: Any, axis: Any = None) -> Array:
    a, axis = along(a, axis)
    if is_single(repeats):
        (count,), size = as_shape(repeats), a.shape[axis]
        copies = a.view(replaced(a.shape, axis, size, count), lambda *index: replaced(index, axis + 1))
        return copies.snapshot().reshape(replaced(a.shape, axis, size * count))
    counts = broadcast_to(as_array(repeats, INT), [a.shape[axis]])
    require(np.all((counts >= 0) & (counts <= 2**31)), ValueError, "repeats must be between 0 and 2**31")
    return part(a, axis, np.searchsorted(np.cumsum(counts), arange(as_index(np.sum(counts))), "right"))


@defines(np.resize)
def resize(a: Any, new_shape: Any) -> Array:
    a, shape = flat(a), as_shape(new_shape)
    ensure(a.shape[0] > 0, ValueError, "np.resize needs some cells here")
    return _rearranged(a, 0, product(shape), lambda i: i % a.shape[0]).reshape(shape)


def _rearranged(a: Array, axis: int, length: Size, source: Callable[[Size], Size], *, is_free: bool = False) -> Array:
    """`source` says where along the axis each cell comes from."""

    def cell(*index: Size) -> Any:
        return a.at(*replaced(index, axis, source(index[axis])))

    return tabulate(replaced(a.shape, axis, length), a.dtype, cell, is_free=is_free)


@defines(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    a = as_array(a)
    if axis is None:
        return reshaped(roll(flat(a), sum(as_sizes(shift)), 0), a.shape)
    shifts, axes = as_sizes(shift), as_sizes(axis)
    count = max(len(shifts), len(axes))
    for steps, n in zip(shifts * (count // len(shifts)), axes * (count // len(axes)), strict=True):
        a = _rolled(a, steps, as_axis(n, a.ndim))
    return a


def _rolled(a: Array, steps: Size, axis: int) -> Array:
    size = a.shape[axis]
    seam = -steps % at_least(size, 1)
    if axis == a.ndim - 1:  # A choice at every cell would keep the loop that uses it from running in vectors.
        return concatenate([part(a, axis, slice(seam, None)), part(a, axis, slice(seam))], axis)
    return _rearranged(a, axis, size, lambda i: choose(i + seam < size, i + seam, i + seam - size), is_free=True)


_MARGINS: dict[str, Callable[[Size, Size], Size]] = {
    "edge": lambda i, size: minimum(maximum(i, 0), size - 1),
    "wrap": lambda i, size: i % size,
    "reflect": lambda i, size: minimum(j := i % maximum(2 * size - 2, 1), 2 * size - 2 - j),
    "symmetric": lambda i, size: minimum(j := i % (2 * size), 2 * size - 1 - j),
}
"""Which cell stands for an index outside the array."""


@defines(np.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """The margins are filled one axis after another, so the corners belong to the last."""
    check_option("mode", mode, "constant", *_MARGINS)
    a = as_array(array)
    widths = [as_shape(pair) for pair in _for_each_side(pad_width, a.ndim)]
    padded = allocate([before + size + after for size, (before, after) in zip(a.shape, widths, strict=True)], a.dtype)
    inside = [slice(before, before + size) for size, (before, _) in zip(a.shape, widths, strict=True)]
    copy_cells(padded[*inside, ...], a)
    for axis, values in enumerate(_for_each_side(constant_values, a.ndim)):
        band, size, (before, after) = padded[..., *inside[axis + 1 :]], a.shape[axis], widths[axis]
        for start, width, value in zip((-before, size), (before, after), values, strict=True):
            if mode != "constant":
                ensure(size > 0, ValueError, "can't extend an empty axis with this mode")
            with nest(replaced(band.shape, axis, width)) as index:
                if mode != "constant":
                    value = band.at(*replaced(index, axis, before + _MARGINS[mode](start + index[axis], size)))
                padded.storage.store(band.place(*replaced(index, axis, before + start + index[axis])), value)
    return padded


def _for_each_side(given: Any, rank: int) -> list[list[Any]]:
    """Broadcast to a pair for each axis. Sizes stay sums, which they would not in an array."""
    rows = [given] if is_single(given) or is_single(listed(given)[0]) else listed(given)
    pairs = [[row] if is_single(row) else listed(row) for row in rows]
    return [
        listed(pair * 2 if len(pair) == 1 else pair, 2)
        for pair in listed(pairs * rank if len(pairs) == 1 else pairs, rank)
    ]
