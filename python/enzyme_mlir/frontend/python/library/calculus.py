"""Functions that are sampled: differences, integrals, interpolation, convolution, polynomials and windows."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.creation import empty
from enzyme_mlir.frontend.python.library.grids import arange
from enzyme_mlir.frontend.python.library.helpers import (
    along,
    as_axes,
    as_count,
    as_inexact,
    as_value,
    check_option,
    is_single,
    part,
    replaced,
)
from enzyme_mlir.frontend.python.library.sorting import insertion_point
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, require_shape, tabulate
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.integers import (
    Size,
    as_index,
    choose,
    ensure,
    holds,
    maximum,
    minimum,
)
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import FLOAT, Scalar, require, result_type, select


def _pairs(a: Array, axis: int) -> tuple[Array, Array]:
    """Each cell but the first, and the one before it."""
    return part(a, axis, slice(1, None)), part(a, axis, slice(-1))


@defines(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Array:
    (a, axis), n = along(a, axis), operator.index(n)
    require(n >= 0, ValueError, "order must be non-negative")
    pieces = [as_array(each) for each in (prepend, a, append) if each is not None]
    if n and pieces[1:]:
        a = np.concatenate(
            [each if each.ndim else broadcast_to(each, replaced(a.shape, axis, 1)) for each in pieces], axis
        )
    for _ in range(n):
        a = _differences(*_pairs(a, axis), is_free=n <= 2)
    return a


def _differences(after: Array, before: Array, *, is_free: bool) -> Array:
    minus = operator.ne if after.dtype == bool else operator.sub
    return tabulate(after.shape, after.dtype, lambda *i: minus(after.at(*i), before.at(*i)), is_free=is_free)


@defines(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    check_option("edge_order", edge_order := operator.index(edge_order), 1, 2)
    axes = as_axes(axis, (f := as_inexact(f)).ndim)
    spacings = (
        varargs if len(varargs) == len(axes) or not all(map(is_single, varargs)) else (varargs or (1.0,)) * len(axes)
    )
    slopes = tuple(_slopes(f, n, as_value(each), edge_order) for n, each in zip(axes, spacings, strict=True))
    return slopes if slopes[1:] else slopes[0]


def _slopes(f: Array, axis: int, spacing: Any, order: int) -> Array:
    """Of the parabola through each cell and its neighbours."""
    ensure(f.shape[axis] > order, ValueError, "the array is too small for a numerical gradient")
    result = empty(f.shape, f.dtype)
    f, slopes = np.moveaxis(f, axis, -1), np.moveaxis(result, axis, -1)
    steps = spacing if is_single(spacing) else diff(as_inexact(spacing))
    steps = broadcast_to(as_array(steps), [f.shape[-1] - 1], "the coordinates do not fit the axis")
    chords = _differences(f[..., 1:], f[..., :-1], is_free=True)
    if is_single(spacing):
        inside = (f[..., 2:] - f[..., :-2]) / (2 * spacing)
    else:
        left, right = steps[:-1], steps[1:]
        inside = (chords[..., :-1] * (right / left) + chords[..., 1:] * (left / right)) / (left + right)
    np.moveaxis(slopes[..., 1:-1], -1, axis)[...] = np.moveaxis(inside, -1, axis)
    for end, inner in ((0, 1), (-1, -2)):
        chord = chords[..., end] / steps[end]
        slopes[..., end] = chord if order == 1 else 2 * chord - slopes[..., inner]
    return result


def _areas(y: Any, x: Any, dx: Any, axis: Any) -> Array:
    y, axis = along(y, axis)
    if x is not None:
        x = as_array(x)
        dx = diff(x)[:, *[None] * (y.ndim - axis - 1)] if x.ndim == 1 else diff(x, axis=axis - y.ndim)
    return dx * operator.add(*_pairs(y, axis)) / 2.0


@defines(np.trapezoid, "scipy.integrate.trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    return np.sum(_areas(y, x, dx, axis), axis)


@defines("scipy.integrate.cumulative_trapezoid")
def cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, initial: Any = None) -> Array:
    totals, axis = along(np.cumsum(_areas(y, x, dx, axis), axis), axis)
    if initial is None:
        return totals
    require(initial == 0, ValueError, "`initial` must be `None` or `0`.")
    return np.pad(totals, [(int(n == axis), 0) for n in range(totals.ndim)])


@defines(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    xp, fp = as_array(xp, FLOAT), as_array(fp, result_type(as_array(fp), np.float64(0)))
    require_shape(fp.shape, [last := xp.size], "fp and xp must be vectors of one length")
    ensure((last := last - 1) >= 0, ValueError, "array of sample points is empty")
    first_x, last_x = xp.at(0), xp.at(last)
    left, right = fp.at(0) if left is None else left, fp.at(last) if right is None else right

    def cell(x: Scalar) -> Scalar:
        inside = select(x < first_x, first_x, select(x > last_x, last_x, x))
        i = as_count(np.clip(insertion_point(xp, inside, "right") - 1, 0, maximum(last - 1, 0)))
        j = minimum(i + 1, last)
        width = xp.at(j) - xp.at(i)
        share = select(width == 0, 1, (inside - xp.at(i)) / select(width == 0, 1, width))
        return select(x < first_x, left, select(x > last_x, right, fp.at(i) + (fp.at(j) - fp.at(i)) * share))

    return elementwise(cell, fp.dtype, as_array(x, FLOAT))


def _convolution(a: Any, v: Any, mode: str, *, is_correlation: bool) -> Array:
    check_option("mode", mode, "full", "same", "valid")
    a, v = np.atleast_1d(as_array(a), as_array(v))
    (n,), (m,), dtype = a.shape, v.shape, result_type(a, v)
    ensure(minimum(n, m) > 0, ValueError, "the arrays cannot be empty")
    v = v[::-1].conj() if is_correlation else v
    short, long = (m, n) if holds(m <= n) else (minimum(n, m), maximum(n, m))
    centre = choose(n < m, short, short - 1) // 2 if is_correlation else (short - 1) // 2
    skipped, length = {"full": (0, n + m - 1), "same": (centre, long), "valid": (short - 1, long - short + 1)}[mode]

    def cells(start: Size, stop: Size, *, is_inside: bool = False) -> Array:
        """Of the full convolution. Inside, each sum takes all of `v`, which lets the cells run in vectors."""

        def cell(i: Size) -> Any:
            k = start + i
            first, last = (0, m - 1) if is_inside else (maximum(k - n + 1, 0), minimum(k, m - 1))
            return fold(
                [last - first + 1], dtype.type(0), lambda total, j: total + v.at(first + j) * a.at(k - first - j)
            )

        return tabulate([stop - start], dtype, cell)

    if not holds(m <= n):
        return cells(skipped, skipped + length)
    inside = cells(m - 1, n, is_inside=True)
    return inside if mode == "valid" else np.concatenate([cells(skipped, m - 1), inside, cells(n, skipped + length)])


DEFINITIONS[np.convolve] = lambda a, v, mode="full": _convolution(a, v, mode, is_correlation=False)
DEFINITIONS[np.correlate] = lambda a, v, mode="valid": _convolution(a, v, mode, is_correlation=True)


@defines(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    p, x = as_array(p), as_value(x)
    require(p.ndim == 1, ValueError, "the coefficients must be a vector here")
    zero = result_type(p, x).type(0)
    return elementwise(lambda x: fold(p.shape, zero, lambda total, k: total * x + p.at(k)), zero.dtype, x)


defines("numpy.polynomial.polynomial.polyval")(lambda x, c: polyval(as_inexact(c)[::-1], x))


@defines(np.polyder)
def polyder(p: Any, m: Any = 1) -> Array:
    p = as_array(p)
    for _ in range(m):
        p = p[:-1] * arange(p.shape[0] - 1, 0, -1)
    return p


@defines(np.polyfit)
def polyfit(x: Any, y: Any, deg: Any) -> Array:
    """The columns are scaled to one length first, as in NumPy."""
    powers: Any = np.vander(x := as_inexact(x), as_index(deg) + 1)
    lengths = np.linalg.norm(powers, axis=0)
    return (np.linalg.lstsq(powers / lengths, y, x.size * np.finfo(x.dtype).eps)[0].T / lengths).T


@defines("numpy.polynomial.legendre.leggauss")
def leggauss(deg: Any) -> tuple[Array, ...]:
    """The function is compiled for this degree."""
    return tuple(as_array(each.tolist()) for each in np.polynomial.legendre.leggauss(operator.index(deg)))


@defines(np.unwrap)
def unwrap(p: Any, *, axis: Any = -1, period: Any = 2 * math.pi) -> Array:
    p, axis = along(as_inexact(p), axis)
    turns = diff(p, axis=axis) / period
    result = p.copy()
    part(result, axis, slice(1, None))[...] -= period * np.cumsum(np.sign(turns) * np.ceil(abs(turns) - 0.5), axis)
    return result


@defines(np.sinc)
def sinc(x: Any) -> Any:
    def cell(y: Scalar) -> Scalar:
        """The derivative of the quotient cancels near 0."""
        is_small = abs(y) < 0.25
        series, square, far = 1, select(is_small, y, 0) ** 2, select(is_small, 1, y)
        for k in range(12, 0, -2):
            series = 1 - series * square / (k * (k + 1))
        return select(is_small, series, np.sin(far) / far)

    return elementwise(cell, (x := as_inexact(x)).dtype, math.pi * x)


def _window(*weights: float) -> Callable[[Any], Array]:
    """A sum of cosines."""

    def definition(M: Any) -> Array:
        angles = math.pi * arange(1 - M, M, 2) / maximum(as_index(M) - 1, 1)
        return sum(weight * np.cos(k * angles) for k, weight in enumerate(weights))

    return definition


DEFINITIONS.update(
    {np.hanning: _window(0.5, 0.5), np.hamming: _window(0.54, 0.46), np.blackman: _window(0.42, 0.5, 0.08)}
)
