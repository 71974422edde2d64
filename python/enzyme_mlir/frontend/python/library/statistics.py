"""Moments, quantiles and histograms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import zeros
from enzyme_mlir.frontend.python.library.helpers import (
    as_axes,
    as_count,
    as_dtype,
    as_inexact,
    as_value,
    check_option,
    is_one,
    is_single,
    merged,
    pick,
    unboxed,
)
from enzyme_mlir.frontend.python.library.reductions import count
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, require_shape, tabulate
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import SIZE_LIMIT, as_index, ensure, maximum
from enzyme_mlir.frontend.python.values.loops import either
from enzyme_mlir.frontend.python.values.scalars import BOOL, FLOAT, INT, Scalar, cast, require, result_type, select


def squared_size(a: Any) -> Any:
    """`abs(a) ** 2`."""
    return a.real**2 + a.imag**2 if a.dtype.kind == "c" else a * a


def _count(a: Array, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return count(a, axis)
    return np.sum(broadcast_to(as_array(where, BOOL), a.shape), axis, keepdims=keepdims).astype(a.real.dtype)


@defines(np.mean, method="mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
    dtype = as_dtype(dtype, (a := as_inexact(a)).dtype)
    total = np.sum(a, axis, np.float32 if dtype == np.float16 else dtype, keepdims=keepdims, where=where)
    return unboxed(as_array(total / _count(a, axis, keepdims, where), dtype))


@defines(np.var, method="var")
def var(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, where: Any = True
) -> Any:
    a = as_inexact(a) if dtype is None else as_array(a, as_dtype(dtype))
    squares = squared_size(a - mean(a, axis, keepdims=True, where=where))
    freedom = np.maximum(_count(a, axis, keepdims, where) - ddof, 0, dtype=squares.dtype)
    return np.sum(squares, axis, keepdims=keepdims, where=where) / freedom


@defines(np.std, method="std")
def std(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, where: Any = True
) -> Any:
    return np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where))


def _skipping_nans(moment: Callable[..., Any]) -> Callable[..., Any]:
    def definition(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
        return moment(a := as_array(a), axis, dtype, where=~np.isnan(a) & options.pop("where", True), **options)

    return definition


defines(np.nanmean)(_skipping_nans(mean))
defines(np.nanvar)(_skipping_nans(var))
defines(np.nanstd)(_skipping_nans(std))


@defines(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = as_inexact(a), as_array(weights)
    if weights.ndim != a.ndim:
        require(axis is not None, TypeError, "Axis must be specified when shapes of a and weights differ.")
        require_shape(weights.shape, [a.shape[n] for n in as_axes(axis, a.ndim)], "the weights do not fit the axis")
        weights = np.moveaxis(weights[..., *[None] * (a.ndim - weights.ndim)], range(weights.ndim), axis)
    total = np.sum(weights, axis, result_type(a, weights), keepdims=keepdims)
    require(np.all(total != 0), ZeroDivisionError, "Weights sum to zero, can't be normalized")
    return np.sum(a * weights, axis, keepdims=keepdims) / total


@defines(np.cov)
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    given = [as_array(each) for each in (m, y) if each is not None]
    rows: list[Any] = [each.T if each.ndim == 2 and not rowvar else np.atleast_2d(each) for each in given]
    x = as_array(np.concatenate(rows) if y is not None else rows[0], result_type(*rows, np.float64(0)))
    x = x - mean(x, 1, keepdims=True)
    c = x @ np.conjugate(x.T) / np.maximum(x.shape[1] - ((not bias) if ddof is None else ddof), 0)
    return c.reshape(()) if is_one(x.shape[0]) else c


@defines(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    if not (c := cov(x, y, rowvar)).ndim:
        return c / c
    spread = np.sqrt(np.diagonal(c).real)
    c = c / spread[:, None] / spread
    return c if c.dtype.kind == "c" else np.clip(c, -1, 1)


def _quantiles(a: Any, q: Any, axis: Any, keepdims: bool, *, skips_nans: bool) -> Any:
    """The axes of `q` come first. NaNs are sorted to the end of each row."""
    axes = as_axes(axis, (a := as_inexact(a)).ndim)
    rows: Any = np.sort(merged(a, axes))
    dtype, q = result_type(a, q := as_value(q)), as_array(q, FLOAT)
    require(np.all((q >= 0) & (q <= 1)), ValueError, "Quantiles must be in the range [0, 1]")

    def cell(*index: Any) -> Scalar:
        row = index[q.ndim :]
        last = numbers.at(*row) - 1

        def between() -> Scalar:
            below = cast(np.floor(place := q.at(*index[: q.ndim]) * last), INT)
            low, high = (rows.at(*row, as_count(np.minimum(below + step, last))) for step in (0, 1))
            return select((place == below) | (low == high), low, low + (high - low) * (place - below))

        is_defined = last >= 0 if skips_nans else (last >= 0) & (last == rows.shape[-1] - 1)
        return either(is_defined, between, lambda: math.nan)

    numbers = as_array(np.sum(~np.isnan(rows), -1))
    found = tabulate([*q.shape, *rows.shape[:-1]], dtype, cell)
    return np.expand_dims(found, [q.ndim + n for n in axes]) if keepdims else unboxed(found)


def _define_quantiles(median: Any, quantile: Any, percentile: Any, *, skips_nans: bool) -> None:
    def of(whole: int) -> Callable[..., Any]:
        def definition(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
            check_option("method", method, "linear")
            return _quantiles(a, as_value(q) / whole, axis, keepdims, skips_nans=skips_nans)

        return definition

    DEFINITIONS[quantile], DEFINITIONS[percentile] = of(1), of(100)
    DEFINITIONS[median] = lambda a, axis=None, *, keepdims=False: of(1)(a, 0.5, axis, keepdims=keepdims)


_define_quantiles(np.median, np.quantile, np.percentile, skips_nans=False)
_define_quantiles(np.nanmedian, np.nanquantile, np.nanpercentile, skips_nans=True)


@defines(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Array:
    x = as_array(x)
    require(x.ndim == 1 and x.dtype.kind in "biu", TypeError, "bincount needs a vector of integers")
    x = as_array(x, INT)
    require(np.min(x, initial=0) >= 0, ValueError, "bincount needs integers that are not negative")
    require((largest := np.max(x, initial=-1)) < SIZE_LIMIT, MemoryError, "bincount would need too many bins")
    length = maximum(as_count(largest + 1), as_index(minlength))
    return _tally(x, None if weights is None else as_array(weights, FLOAT), length)


def _tally(bins: Array, weights: Array | None, length: Any) -> Array:
    if weights is not None:
        require_shape(weights.shape, bins.shape, "the weights do not have the shape of the data")
    totals = zeros(length, INT if weights is None else weights.dtype)
    np.add.at(totals, bins, 1 if weights is None else weights)
    return totals


@defines(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    """What lies outside the edges goes to one more bin, which is dropped."""
    if isinstance(bins, str):
        raise refusal(f"cannot compile bins={bins!r}", "give their number, or their edges")
    a = as_inexact(a)
    edges = _even_edges(a, as_index(bins), range) if is_single(bins) else as_array(bins)
    require(np.all(edges[1:] >= edges[:-1]), ValueError, "`bins` must increase monotonically")
    length, first, last = edges.shape[0] - 1, edges[0], edges[-1]

    def guessed(x: Scalar) -> Scalar:
        """Rounding may put it one bin off."""
        guess = as_count(np.clip(cast((x - first) / (last - first) * length, INT), 0, length - 1))
        return cast(guess, INT) - (x < edges.at(guess)) + (x >= edges.at(guess + 1))

    found = elementwise(guessed, INT, a) if is_single(bins) else np.searchsorted(edges, a, "right") - 1
    found = as_array(pick((a >= first) & (a <= last), np.minimum(found, length - 1), length))
    counts = _tally(found, None if weights is None else as_array(weights), length + 1)[:length].copy()
    return counts / as_array(np.diff(edges), FLOAT) / np.sum(counts) if density else counts, edges


def _even_edges(a: Array, bins: Any, limits: Any) -> Array:
    ensure(bins > 0, ValueError, "`bins` must be positive")
    if limits is None:
        is_empty = a.size == 0
        limits = select(is_empty, 0, np.min(a, initial=math.inf)), select(is_empty, 1, np.max(a, initial=-math.inf))
    ends = listed(limits, 2)
    first, last = (cast(each, result_type(a, *ends)) for each in ends)
    require(np.isfinite(first) & np.isfinite(last) & (first <= last), ValueError, "the range must be finite, and rise")
    margin = select(first == last, first.dtype.type(0.5), 0)
    return np.linspace(first - margin, last + margin, bins + 1).stored()
