"""The true cells of a mask.

`a[mask]` is a gather at the indices that `nonzero` lists. But a loop over just that many cells can run over the mask
itself, and then it knows those indices. If no other loop reads the list, the back end removes it.

    a[mask].sum()           for i in range(len(mask)):
                                if mask[i]:
                                    total += a[i]
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.values.arrays import Array, Index, Storage, new_buffer
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter
from enzyme_mlir.frontend.python.values.integers import (
    SIZE_LIMIT,
    Size,
    as_index,
    from_index,
    index_value,
    linear,
    product,
)
from enzyme_mlir.frontend.python.values.loops import either, fold, nest
from enzyme_mlir.frontend.python.values.scalars import BOOL, INT, Scalar, cast


class _Indices(Storage):
    """Those of the true cells, along one axis. Nothing writes to it afterwards."""

    def load(self, index: Index) -> Any:
        key = self, linear(index[0])
        known = next((scope for scope in _open_scopes() if key in scope.made), None)
        return known.made[key] if known else super().load(index)


@dataclass(eq=False)
class _Listing:
    mask: Array
    axes: list[_Indices]


def _open_scopes() -> Iterator[Scope]:
    scope: Scope | None = emitter().scope
    while scope:
        yield scope
        scope = scope.parent


def nonzero(mask: Array) -> tuple[Array, ...]:
    """For each axis, the indices of the true cells. While the mask stays as it is, they are found only once."""

    def find() -> tuple[Array, ...]:
        room = [product(mask.shape)]
        listing = _Listing(mask.snapshot(), [_Indices(room, INT, new_buffer(room, INT)) for _ in mask.shape])

        def visit(count: Scalar, *index: Size) -> Scalar:
            for axis, each in zip(listing.axes, index, strict=True):  # The next cell overwrites that of a false one.
                axis.store([as_index(count)], each)
            return count + cast(listing.mask.at(*index), BOOL)

        count = _natural(fold(mask.shape, np.int64(0), visit))
        emitter().scope.made[_Listing, linear(count)] = listing
        return mask, *(Array(axis, [count], lambda i: [i], is_writable=False) for axis in listing.axes)

    key = (nonzero, id(mask), emitter().ledger.last_write(mask.storage))
    return emitter().once(emitter().scope, key, find)[1:]


def _natural(count: Any) -> Size:
    return from_index(index_value(as_index(count)), SIZE_LIMIT, is_natural=True)


def fold_cells(shape: Sequence[Size], initial: Any, step: Callable[..., Any]) -> Any:
    """As `fold`, for one number. It runs over a mask if the first extent counts that mask's cells."""
    if (listing := _listing_of(shape)) is None:
        return fold(shape, initial, step)

    def row(total: Scalar, number: Size) -> Any:
        return fold(shape[1:], total, lambda total, *index: step(total, number, *index))

    return _fold_true_cells(listing, initial, row)


def each_cell(shape: Sequence[Size], body: Callable[..., None]) -> None:
    """As `nest`, in the same way."""

    def row(unused: Scalar, number: Size) -> Scalar:
        with nest(shape[1:]) as index:
            body(number, *index)
        return unused

    if (listing := _listing_of(shape)) is not None:
        _fold_true_cells(listing, np.int64(0), row)
        return
    with nest(shape) as index:
        body(*index)


def _listing_of(shape: Sequence[Size]) -> _Listing | None:
    """Not in a loop that has begun since: that would run over the whole mask many times, for what may be few cells."""
    key = _Listing, linear(shape[0]) if shape else None
    found = (scope.made[key] for scope in _open_scopes() if key in scope.made and scope.loops == emitter().scope.loops)
    return next(found, None)


def _fold_true_cells(listing: _Listing, initial: Any, step: Callable[[Scalar, Size], Any]) -> Any:
    attempt, outer = emitter(), emitter().passed_over
    start = len(attempt.scope.loops)

    def visit(carried: tuple[Scalar, Scalar], *index: Size) -> tuple[Scalar, Scalar]:
        (count, total), is_true = carried, cast(listing.mask.at(*index), BOOL)

        def take() -> Any:
            number = _natural(count)
            for axis, each in zip(listing.axes, index, strict=True):
                attempt.scope.made[axis, linear(number)] = each + np.int64(0)
            attempt.passed_over |= {*attempt.scope.loops[start:]}  # They ask for each cell of a formula only once.
            return step(total, number)

        return count + is_true, either(is_true, take, lambda: total)

    try:
        return fold(listing.mask.shape, (np.int64(0), initial), visit)[1]
    finally:
        attempt.passed_over = outer
