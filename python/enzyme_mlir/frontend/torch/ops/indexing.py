"""Gathers and scatters. The bounds of their indices are checked like those of any program."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from enzyme_mlir.frontend.torch.arrays import (
    Array,
    Form,
    Shaped,
    Size,
    broadcast_cell,
    elementwise,
    filled,
    position,
    replaced,
    reshaped,
    tabulated,
    updated,
)
from enzyme_mlir.frontend.torch.ops.pointwise import masked_fill
from enzyme_mlir.frontend.torch.ops.reductions import attains, bound_of, taken_along, with_axis
from enzyme_mlir.frontend.torch.scalars import Scalar, detached, index, where, with_slope
from enzyme_mlir.frontend.torch.table import lowers

Combine = Callable[[Scalar, Any], Any]


@lowers("gather")
def gather(out: Shaped, x: Array, dim: int, places: Array, sparse_grad: bool = False) -> Array:
    return taken_along(*with_axis(x, dim), with_axis(places, 0)[0])


@lowers("index_select")
def index_select(out: Shaped, x: Array, dim: int, places: Array) -> Array:
    (x, axis), (places, _) = with_axis(x, dim), with_axis(places, 0)
    form = Form(replaced(x.shape, axis, places.shape[0]), x.dtype)
    return tabulated(form, lambda *at: x[replaced(at, axis, places[at[axis]])])


@lowers("embedding")
def embedding(
    out: Shaped, table: Array, words: Array, padding: int = -1, by_frequency: bool = False, sparse: bool = False
) -> Array:
    if by_frequency:
        raise NotImplementedError("with scale_grad_by_freq")

    def cell(word: Scalar) -> Scalar:
        found = table[word, position(words.rank)]
        return found if padding < 0 else where(word == padding, detached(found), found)

    return elementwise(out, cell, reshaped(words, [*words.shape, 1]))


def _subscripting(
    x: Array, subscripts: Sequence[Array | None]
) -> tuple[list[Size], Callable[[Sequence[Scalar]], list[Scalar]]]:
    """The shape of `x[subscripts]`, and where in `x` each of its cells is.

    The index arrays are broadcast together. Their axes stand where they do if they are adjacent, and else first.
    """
    given = {axis: each for axis, each in enumerate(subscripts) if each is not None}
    common = list(torch.broadcast_shapes(*(each.shape for each in given.values())))
    kept = [size for axis, size in enumerate(x.shape) if axis not in given]
    first = min(given) if max(given) - min(given) < len(given) else 0

    def source(at: Sequence[Scalar]) -> list[Scalar]:
        inner, others = at[first : first + len(common)], iter([*at[:first], *at[first + len(common) :]])
        places = {axis: index(broadcast_cell(each, common, inner)) for axis, each in given.items()}
        wrapped = {axis: where(i < 0, i + x.shape[axis], i) for axis, i in places.items()}
        return [wrapped[axis] if axis in given else next(others) for axis in range(x.rank)]

    return [*kept[:first], *common, *kept[first:]], source


@lowers("index _unsafe_index")
def subscript(out: Shaped, x: Array, subscripts: Sequence[Array | None]) -> Array:
    _, source = _subscripting(x, subscripts)
    return tabulated(out, lambda *at: x[source(at)])


def _replace(old: Scalar, new: Any) -> Any:
    return new


def _scattered(
    x: Array, shape: Sequence[Size], target: Callable[..., list[Scalar]], cell: Callable[..., Any], combine: Combine
) -> Array:
    """For each index of `shape`, combine `cell(index)` with the cell of `x` at `target(index)`."""

    def each(start: Array, update: Callable[[Scalar, list[Scalar]], Any]) -> Array:
        return updated(start, shape, lambda y, at: y.with_cell(place := target(at), update(y[place], at)))

    def replace(old: Scalar, at: list[Scalar]) -> Scalar:
        """If a cell is written twice, PyTorch gives its derivative to both values."""
        new = old.like(cell(at))
        return with_slope(new, old + new, 1)

    if combine is _replace and x.is_continuous:
        return each(each(x, lambda old, at: 0), replace)
    return each(x, lambda old, at: combine(old, cell(at)))


@lowers("index_put _unsafe_index_put _index_put_impl")
def index_put(
    out: Shaped, x: Array, subscripts: Sequence[Array | None], new: Array, adds: bool = False, unsafe: bool = False
) -> Array:
    given = {axis: each for axis, each in enumerate(subscripts) if each is not None}
    if any(each.dtype == torch.bool for each in given.values()):
        (axis, mask), *others = given.items()
        trailing = x.rank - axis - mask.rank
        if others or math.prod(new.shape[: max(new.rank - trailing, 0)]) != 1:
            raise NotImplementedError("for a mask with other indices, or with a value for each of its cells")
        mask, new = (
            reshaped(mask, [*mask.shape, *[1] * trailing]),
            reshaped(new, new.shape[max(new.rank - trailing, 0) :]),
        )
        return elementwise(out, lambda a, m, b: where(m, a + b if adds else a.like(b), a), x, mask, new)
    shape, target = _subscripting(x, subscripts)
    new = reshaped(new, new.shape[max(new.rank - len(shape), 0) :])
    return _scattered(x, shape, target, lambda at: broadcast_cell(new, shape, at), operator.add if adds else _replace)


def _scattered_along(x: Array, dim: int, places: Array, source: Any, combine: Combine) -> Array:
    (x, axis), (places, _) = with_axis(x, dim), with_axis(places, 0)
    cells = with_axis(source, 0)[0].__getitem__ if isinstance(source, Array) else lambda at: source
    return _scattered(x, places.shape, lambda at: replaced(at, axis, places[at]), cells, combine)


@lowers("scatter")
def scatter(out: Shaped, x: Array, dim: int, places: Array, source: Any, reduce: str | None = None) -> Array:
    return _scattered_along(x, dim, places, source, {None: _replace, "add": operator.add}.get(reduce, operator.mul))


@lowers("scatter_add")
def scatter_add(out: Shaped, x: Array, dim: int, places: Array, source: Array) -> Array:
    return _scattered_along(x, dim, places, source, operator.add)


@lowers("scatter_reduce")
def scatter_reduce(
    out: Shaped, x: Array, dim: int, places: Array, source: Array, kind: str, include_self: bool = True
) -> Array:
    (x, axis), (places, _), (source, _) = with_axis(x, dim), with_axis(places, 0), with_axis(source, 0)

    def onto(start: Array, cells: Any, combine: Combine) -> Array:
        return _scattered_along(start, axis, places, cells, combine)

    neutral = {"sum": 0, "mean": 0, "prod": 1}.get(kind, bound_of(x.dtype, is_lowest=kind == "amax"))
    start = x if include_self else onto(x, neutral, _replace)
    if kind in ("sum", "prod"):
        return onto(start, source, operator.add if kind == "sum" else operator.mul)
    if kind == "mean":
        counts = onto(filled(x, include_self), 1, operator.add)
        divide = operator.truediv if x.is_continuous else operator.floordiv
        return elementwise(x, lambda a, n: divide(a, n.maximum(1)), onto(start, source, operator.add), counts)
    best = onto(start.detached(), source.detached(), Scalar.maximum if kind == "amax" else Scalar.minimum)
    # Ties share the derivative. PyTorch counts the old cell among them even if it is not included.
    wins = tabulated(
        Form(places.shape, torch.bool), lambda *at: attains(source[at], best[replaced(at, axis, places[at])])
    )
    counts = onto(elementwise(x, attains, x, best), wins, operator.add)
    winners = tabulated(Form(places.shape, x.dtype), lambda *at: where(wins[at], source[at], 0))
    tied = onto(elementwise(x, lambda a, m: where(attains(a, m), a, 0), start, best), winners, operator.add)
    return elementwise(x, lambda m, a, n: with_slope(m, a, 1 / n), best, tied, counts) if x.is_continuous else best


def _scattered_slices(x: Array, dim: int, places: Array, source: Any, combine: Combine) -> Array:
    (x, axis), (places, _) = with_axis(x, dim), with_axis(places, 0)
    shape = replaced(x.shape, axis, places.shape[0])

    def cell(at: list[Scalar]) -> Any:
        return broadcast_cell(source, shape, at) if isinstance(source, Array) else source

    return _scattered(x, shape, lambda at: replaced(at, axis, places[at[axis]]), cell, combine)


@lowers("index_add")
def index_add(out: Shaped, x: Array, dim: int, places: Array, source: Array, alpha: Any = 1) -> Array:
    return _scattered_slices(x, dim, places, source, lambda old, new: old + new * alpha)


@lowers("index_fill")
def index_fill(out: Shaped, x: Array, dim: int, places: Array, value: Any) -> Array:
    x, axis = with_axis(x, dim)
    chosen = Form([size if n == axis else 1 for n, size in enumerate(x.shape)], torch.bool)
    return masked_fill(x, x, _scattered_slices(filled(chosen, False), axis, places, True, _replace), value)


@lowers("index_copy")
def index_copy(out: Shaped, x: Array, dim: int, places: Array, source: Any) -> Array:
    return _scattered_slices(x, dim, places, source, _replace)
