"""Reductions and running totals over axes. Each cell of a reduction is a loop, in which the operand is computed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import along, as_axes, as_dtype, is_large, part, replaced, unboxed
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, tabulate
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure, is_same, linear, product
from enzyme_mlir.frontend.python.values.loops import either, fold, nest
from enzyme_mlir.frontend.python.values.masks import fold_cells
from enzyme_mlir.frontend.python.values.scalars import BOOL, FLOAT, INT, Scalar, cast, require, select

_LONG_ROW = 64
_EXTREMES = {np.maximum: 1, np.fmax: 1, np.minimum: -1, np.fmin: -1}


def reduce(
    function: np.ufunc,
    a: Any,
    axis: Any,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """`function.reduce`."""
    a = as_array(a)
    axes, dtype = sorted(as_axes(axis, a.ndim)), as_dtype(function.reduce(np.ones(1, a.dtype), dtype=dtype).dtype)
    if function.identity is None and initial is None:
        for n in axes:
            ensure(a.shape[n] > 0, ValueError, f"an empty array has no {function.__name__}")
    if (neutral := _neutral(function, dtype)) is None:
        if len(axes) != 1 or initial is not None or where is not True:
            raise refusal(f"np.{function.__name__}.reduce takes one axis here, and no `initial` or `where`")
        return part(accumulate(function, a, axes[0], dtype), axes[0], slice(-1, None) if keepdims else -1)
    working = np.promote_types(dtype, FLOAT) if function is np.add and _is_summed_in_pairs(a, axes, dtype) else dtype
    start = cast(cast(neutral if initial is None else initial, dtype), working)
    a = as_array(a, dtype) if where is True else np.where(where, as_array(a, dtype), neutral)
    kept = [n for n in range(a.ndim) if keepdims or n not in axes]
    if function is np.add and working == dtype and _suits_rows(a, axes):
        return _sum_of_rows(a, axes, start, keepdims=keepdims)

    def cell(*index: Size) -> Any:
        def step(total: Any, *inner: Size) -> Any:
            place = dict(zip(kept, index, strict=True)) | dict(zip(axes, inner, strict=True))
            return function(total, cast(a.at(*(place[n] for n in range(a.ndim))), working))

        return fold_cells([a.shape[n] for n in axes], start, step)

    return unboxed(tabulate([1 if n in axes else a.shape[n] for n in kept], dtype, cell))


def _suits_rows(a: Array, axes: list[int]) -> bool:
    """Whether a loop for each cell would run down the columns of a large array."""
    is_across = a.is_whole and bool(axes) and a.ndim - 1 not in axes and not isinstance(a.shape[-1], int)
    return is_across and is_large(a.shape) and (linear(a.shape[-1]).example or 0) >= _LONG_ROW


def _sum_of_rows(a: Array, axes: list[int], start: Scalar, *, keepdims: bool) -> Array:
    def kept(items: Sequence[Size], instead: int) -> list[Size]:
        return [instead if n in axes else item for n, item in enumerate(items) if keepdims or n not in axes]

    copy_cells(totals := allocate(kept(a.shape, 1), start.dtype), start)
    with nest(a.shape) as index:
        totals.storage.store(kept(index, 0), totals.at(*kept(index, 0)) + a.at(*index))
    return totals


def _is_summed_in_pairs(a: Array, axes: list[int], dtype: np.dtype) -> bool:
    """NumPy does that along the axis that is last in memory. A total in double precision is at least as accurate."""
    last = max((n for n in range(a.ndim) if not is_same(a.shape[n], 1)), default=0)
    return dtype.kind in "fc" and (last in axes or not a.is_whole)


def _neutral(function: np.ufunc, dtype: np.dtype) -> Any:
    """The number that changes no other, if there is one."""
    if function not in _EXTREMES:
        return None if function.identity is None else np.array(function.identity).astype(dtype)[()]
    sign = _EXTREMES[function]
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).min if sign > 0 else np.iinfo(dtype).max)
    if dtype == BOOL:
        return np.bool_(sign < 0)
    return dtype.type(math.nan if function in (np.fmax, np.fmin) else -sign * math.inf)


def accumulate(function: np.ufunc, a: Any, axis: Any, dtype: Any = None) -> Array:
    """`function.accumulate`. An axis of None flattens."""
    a, axis = along(a, axis)
    dtype = as_dtype(function.accumulate(np.ones(1, a.dtype), dtype=dtype).dtype)
    totals, neutral = allocate(a.shape, dtype), _neutral(function, dtype)
    with nest(replaced(a.shape, axis, 1)) as row:

        def step(before: Scalar, i: Size) -> Scalar:
            cell = cast(a.at(*(index := replaced(row, axis, i))), dtype)
            total = either(neutral is None and i == 0, lambda: cell, lambda: function(before, cell))
            totals.storage.store(index, total)
            return total

        fold([a.shape[axis]], dtype.type(0) if neutral is None else neutral, step)
    return totals


def count(a: Array, axis: Any) -> Size:
    """How many cells go into each of the result."""
    return product(a.shape[n] for n in as_axes(axis, a.ndim))


def without_nans(a: Any, filler: float) -> Array:
    return np.where(np.isnan(a), filler, a) if (a := as_array(a)).dtype.kind in "fc" else a


def _total(function: np.ufunc, prepare: Callable[[Any], Array] = as_array) -> Callable[..., Any]:
    def definition(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        return reduce(function, prepare(a), axis, dtype, keepdims=keepdims, initial=initial, where=where)

    return definition


def _summary(function: np.ufunc) -> Callable[..., Any]:
    def definition(a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True) -> Any:
        return reduce(function, a, axis, keepdims=keepdims, initial=initial, where=where)

    return definition


def _running(function: np.ufunc, prepare: Callable[[Any], Array] = as_array) -> Callable[..., Any]:
    return lambda a, axis=None, dtype=None: accumulate(function, prepare(a), axis, dtype)


def _search(function: np.ufunc, beats: np.ufunc, *, skips_nans: bool = False) -> Callable[..., Any]:
    """The first of equal cells wins. So does the first NaN, unless those are skipped."""

    def definition(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        rows, n = along(a := as_array(a), axis)
        ensure(rows.shape[n] > 0, ValueError, f"an empty array has no {function.__name__}")
        if skips_nans:
            require(~np.isnan(rows).all(n).any(), ValueError, "All-NaN slice encountered")

        def cell(*index: Size) -> Scalar:
            def step(best: tuple[Scalar, Scalar], i: Size) -> tuple[Scalar, Scalar]:
                x = rows.at(*index[:n], i, *index[n:])
                wins = beats(x, best[0]) if skips_nans else beats(x, best[0]) | (np.isnan(x) & ~np.isnan(best[0]))
                return select(wins, x, best[0]), select(wins, i, best[1])

            return fold([rows.shape[n]], (_neutral(function, a.dtype), np.int64(0)), step)[1]

        found = tabulate(replaced(rows.shape, n), INT, cell)
        return np.expand_dims(found, as_axes(axis, a.ndim)) if keepdims else unboxed(found)

    return definition


defines(np.sum, method="sum")(_total(np.add))
defines(np.prod, method="prod")(_total(np.multiply))
defines(np.nansum)(_total(np.add, lambda a: without_nans(a, 0)))
defines(np.nanprod)(_total(np.multiply, lambda a: without_nans(a, 1)))
defines(np.max, np.amax, method="max")(_summary(np.maximum))
defines(np.min, np.amin, method="min")(_summary(np.minimum))
defines(np.nanmax)(_summary(np.fmax))
defines(np.nanmin)(_summary(np.fmin))
defines(np.any, method="any")(_summary(np.logical_or))
defines(np.all, method="all")(_summary(np.logical_and))
defines(np.cumsum, method="cumsum")(_running(np.add))
defines(np.cumprod, method="cumprod")(_running(np.multiply))
defines(np.nancumsum)(_running(np.add, lambda a: without_nans(a, 0)))
defines(np.argmax, method="argmax")(_search(np.maximum, np.greater))
defines(np.argmin, method="argmin")(_search(np.minimum, np.less))
defines(np.nanargmax)(_search(np.maximum, np.greater, skips_nans=True))
defines(np.nanargmin)(_search(np.minimum, np.less, skips_nans=True))


@defines(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(as_array(a, BOOL), axis, keepdims=keepdims)


@defines(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.max(a := as_array(a), axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)
