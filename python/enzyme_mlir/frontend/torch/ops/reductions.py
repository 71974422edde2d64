"""Sums, extremes, norms, running totals and sorting."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from mlir import ir

from enzyme_mlir.frontend.torch.arrays import (
    Array,
    Box,
    Form,
    Shaped,
    Size,
    converted,
    elementwise,
    is_static,
    position,
    reduced,
    replaced,
    reshaped,
    scanned,
    tabulated,
)
from enzyme_mlir.frontend.torch.ops.pointwise import absolute, cross_entropy, is_infinite, log_of_sum
from enzyme_mlir.frontend.torch.scalars import Scalar, element_type, exp, index, log, number, sqrt, where, with_slope
from enzyme_mlir.frontend.torch.table import lowers
from enzyme_mlir.ir import build

Axes = int | Sequence[int] | None

_WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}
_LONGEST_NARROW_SUM = 4096


def axes_of(x: Array, given: Axes) -> list[int]:
    """None, like an empty list, means all."""
    listed = [given] if isinstance(given, int) else given or range(x.rank)
    return [axis % x.rank for axis in listed] if x.rank else []


def _count(x: Array, axes: Sequence[int]) -> Size:
    return math.prod(x.shape[axis] for axis in axes)


def total(
    x: Array, axes: Sequence[int], term: Callable[..., Any] = lambda a: a, *others: Array, dtype: Any = None
) -> Array:
    """PyTorch sums in a cascade. To be as accurate, a long sum of single precision runs in double."""
    result, count = dtype or x.dtype, _count(x, axes)
    own = _WIDER.get(result, result) if not is_static(count) or count > _LONGEST_NARROW_SUM else result
    sums = reduced(x, axes, 0, lambda running, *cells: running + term(*cells), *others, dtype=own)
    return converted(sums, Form(sums.shape, result))


def _average(x: Array, axes: Sequence[int], dtype: torch.dtype) -> Array:
    sums = total(x, axes, dtype=dtype)
    return elementwise(sums, lambda a: a / _count(x, axes), sums)


def _folding(names: str, start: int, combine: Callable[[Scalar, Scalar], Scalar]) -> None:
    @lowers(names)
    def lower(out: Shaped, x: Array, dim: Axes = None, keepdim: bool = False) -> Array:
        return reduced(x, axes_of(x, dim), start, combine, dtype=out.dtype)


_folding("nansum", 0, lambda running, x: running + where(x != x, 0, x))
_folding("prod", 1, operator.mul)
_folding("any", 0, operator.or_)
_folding("all _is_all_true", 1, operator.and_)
_folding("count_nonzero", 0, lambda running, x: running + (x != 0))


@lowers("sum")
def sum_(out: Shaped, x: Array, dim: Axes = None, keepdim: bool = False) -> Array:
    return total(x, axes_of(x, dim), lambda a: a.to(element_type(out.dtype)), dtype=out.dtype)


@lowers("mean")
def mean(out: Shaped, x: Array, dim: Axes = None, keepdim: bool = False) -> Array:
    return _average(x, axes_of(x, dim), out.dtype)


@lowers("binary_cross_entropy")
def binary_cross_entropy(
    out: Shaped, p: Array, target: Array, weight: Array | None = None, reduction: int = 1
) -> Array:
    each = elementwise(p, lambda a, b, w: cross_entropy(a, b) * w, p, target, 1 if weight is None else weight)
    return each if reduction == 0 else mean(out, each) if reduction == 1 else total(each, axes_of(p, None))


# Spread


def _moments(x: Array, dim: Axes, correction: float | None, *, is_root: bool) -> tuple[Array, Array]:
    """As in PyTorch, a standard deviation of 0 has the slope 0."""
    if x.dtype.is_complex:
        raise NotImplementedError("for complex numbers")
    axes = axes_of(x, dim)
    centre = _average(x, axes, x.dtype)
    squares = total(x, axes, lambda a, m: (d := a - m) * d, centre.detached())

    def spread(a: Scalar) -> Scalar:
        variance = a / (a.like(_count(x, axes)) - (1 if correction is None else correction)).maximum(0)
        return sqrt(variance) if is_root else variance

    return elementwise(squares, spread, squares), centre


def _spread(name: str) -> None:
    @lowers(f"{name}.correction")
    def lower(out: Any, x: Array, dim: Axes = None, correction: float | None = None, keepdim: bool = False) -> Any:
        moments = _moments(x, dim, correction, is_root=name.startswith("std"))
        return moments if name.endswith("mean") else moments[0]


for _name in ("var", "std", "var_mean", "std_mean"):
    _spread(_name)


@lowers("linalg_vector_norm norm.Scalar norm.ScalarOpt_dim")
def norm(out: Shaped, x: Array, order: float | None = 2, dim: Axes = None, keepdim: bool = False) -> Array:
    """Where the norm or a cell is 0, the slope is 0."""
    axes, order = axes_of(x, dim), 2 if order is None else order
    is_plain = order == 2 and not x.dtype.is_complex
    sizes = converted(x, Form(x.shape, out.dtype)) if is_plain else elementwise(Form(x.shape, out.dtype), absolute, x)
    if order in (math.inf, -math.inf):
        return _shared_extreme(sizes, axes, is_largest=order > 0)
    if order in (0, 1):
        return total(sizes, axes, lambda a: a if order else a != 0)

    def power(a: Scalar, exponent: float) -> Scalar:
        return where(a == 0, 0 if exponent > 0 else math.inf, where(a == 0, 1, a) ** exponent)

    sums = total(sizes, axes, lambda a: a * a if order == 2 else power(a, order))
    return elementwise(sums, lambda a: sqrt(a) if order == 2 else power(a, 1 / order), sums)


def shift_of(x: Array, axes: Sequence[int]) -> Array:
    """What to subtract so that no exponential overflows."""
    return extreme(x, axes, is_largest=True)


@lowers("logsumexp")
def logsumexp(out: Shaped, x: Array, dim: Axes, keepdim: bool = False) -> Array:
    x, axes = converted(x, Form(x.shape, out.dtype)), axes_of(x, dim)
    largest = shift_of(x, axes)
    shift = elementwise(largest, lambda m: where(is_infinite(m), 0, m), largest)
    return elementwise(shift, lambda s, m: log(s) + m, total(x, axes, lambda a, m: exp(a - m), shift), shift)


# Extremes


def bound_of(dtype: torch.dtype, *, is_lowest: bool) -> float:
    if dtype.is_floating_point or dtype == torch.bool:
        return (-math.inf if is_lowest else math.inf) if dtype.is_floating_point else not is_lowest
    return torch.iinfo(dtype).min if is_lowest else torch.iinfo(dtype).max


def extreme(x: Array, axes: Sequence[int], *, is_largest: bool) -> Array:
    """Without a derivative."""
    start = bound_of(x.dtype, is_lowest=is_largest)
    return reduced(x.detached(), axes, start, Scalar.maximum if is_largest else Scalar.minimum)


def attains(cell: Scalar, best: Scalar) -> Scalar:
    return (cell == best) | (cell != cell)


def shared_by_ties(x: Array, axes: Sequence[int], chosen: Array) -> Array:
    """`chosen`, whose derivative is the mean of those of the cells that equal it."""
    if not x.is_continuous:
        return chosen
    count = total(x, axes, attains, chosen)
    tied = total(x, axes, lambda a, m: where(attains(a, m), a, 0), chosen)
    return elementwise(chosen, lambda m, a, n: with_slope(m, a, 1 / n), chosen, tied, count)


def _shared_extreme(x: Array, axes: Sequence[int], *, is_largest: bool) -> Array:
    return shared_by_ties(x, axes, extreme(x, axes, is_largest=is_largest))


def _first_extreme(x: Array, axis: int, *, is_largest: bool) -> Array:
    def earliest(first: Scalar, cell: Scalar, best: Scalar) -> Scalar:
        return first.minimum(where(attains(cell, best), first.like(position(axis)), first.like(x.shape[axis])))

    best = extreme(x, [axis], is_largest=is_largest)
    return reduced(x, [axis], x.shape[axis] - 1, earliest, best, dtype=torch.int64)


def with_axis(x: Array, dim: int) -> tuple[Array, int]:
    """PyTorch lets a scalar have an axis."""
    return (x, dim % x.rank) if x.rank else (reshaped(x, [1]), 0)


def taken_along(x: Array, axis: int, indices: Array) -> Array:
    return elementwise(
        Form(indices.shape, x.dtype), lambda i: x[replaced(map(position, range(x.rank)), axis, i)], indices
    )


def _extremes(name: str, *, is_largest: bool) -> None:
    @lowers(f"a{name} {name}.default")
    def shared(out: Shaped, x: Array, dim: Axes = None, keepdim: bool = False) -> Array:
        return _shared_extreme(x, axes_of(x, dim), is_largest=is_largest)

    @lowers(f"arg{name}")
    def place(out: Shaped, x: Array, dim: int | None = None, keepdim: bool = False) -> Array:
        x, axis = (reshaped(x, [math.prod(x.shape)]), 0) if dim is None else with_axis(x, dim)
        return _first_extreme(x, axis, is_largest=is_largest)

    @lowers(f"{name}.dim")
    def first(out: Any, x: Array, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
        x, axis = with_axis(x, dim)
        places = _first_extreme(x, axis, is_largest=is_largest)
        return taken_along(x, axis, places), places

    @lowers(f"cum{name}")
    def running(out: Any, x: Array, dim: int) -> tuple[Array, Array]:
        x, axis = with_axis(x, dim)

        def step(indices: list[Scalar], leader: Scalar) -> list[Scalar]:
            cell, best = x[indices], x[replaced(indices, axis, leader)]
            return [where((cell >= best if is_largest else cell <= best) | (cell != cell), indices[axis], leader)]

        places = scanned(Form(x.shape, torch.int64), axis, [index(0)], step)
        return taken_along(x, axis, places), places


_extremes("max", is_largest=True)
_extremes("min", is_largest=False)


# Running totals


def _running(name: str, start: float, combine: Callable[[Scalar, Scalar], Scalar]) -> None:
    @lowers(name)
    def lower(out: Shaped, x: Array, dim: int) -> Array:
        x, axis = with_axis(x, dim)
        first = number(start, element_type(_WIDER.get(out.dtype, out.dtype)))  # As in PyTorch.
        return scanned(
            Form(x.shape, out.dtype), axis, [first], lambda at, so_far: [combine(so_far, so_far.like(x[at]))]
        )


_running("cumsum", 0, operator.add)
_running("cumprod", 1, operator.mul)
_running("logcumsumexp", -math.inf, log_of_sum)


# Sorting


def _order(x: Array, axis: int, *, descending: bool) -> Array:
    """The places of each row's cells, by a stable merge sort. Each pass merges runs of twice the width."""
    form, length = Form(x.shape, torch.int64), index(x.shape[axis])

    def precedes(a: Scalar, b: Scalar) -> Scalar:
        a, b = (b, a) if descending else (a, b)
        return (a < b) | ((b != b) & (a == a))

    def merge(width: Scalar, order: Array) -> Array:
        def step(at: list[Scalar], _: Scalar, left: Scalar, right: Scalar) -> list[Scalar]:
            start = at[axis] - at[axis].fmod(2 * width)
            middle, end = (start + width).minimum(length), (start + 2 * width).minimum(length)
            left, right = where(at[axis] == start, start, left), where(at[axis] == start, middle, right)
            one, other = (order[replaced(at, axis, each.minimum(length - 1))] for each in (left, right))
            overtakes = precedes(x[replaced(at, axis, other)], x[replaced(at, axis, one)])
            from_right = (left >= middle) | ((right < end) & overtakes)
            return [where(from_right, other, one), left + ~from_right, right + from_right]

        return scanned(form, axis, [number(0, element_type(torch.int64)), index(0), index(0)], step)

    def next_pass(width: ir.Value, order: ir.Value) -> list[ir.Value]:
        return [(2 * Scalar(width)).value, merge(Scalar(width), Array.of(order, form)).value]

    initial = [index(1).value, tabulated(form, lambda *at: at[axis]).value]
    return Array.of(build.repeat(initial, lambda width, _: (Scalar(width) < length).value, next_pass)[1], form)


def _ranked(x: Array, dim: int, start: Size, count: Size | None, *, descending: bool = False) -> tuple[Array, Array]:
    """Some of the sorted cells along an axis, and their places."""
    x, axis = with_axis(x, dim)
    order = _order(x, axis, descending=descending)
    places = order if count is None else Box.along(x.shape, axis, start, count).read(order)
    return taken_along(x, axis, places), places


@lowers("sort")
def sort(
    out: Any, x: Array, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> tuple[Array, Array]:
    return _ranked(x, dim, 0, None, descending=descending)


@lowers("topk")
def topk(out: Any, x: Array, k: Size, dim: int = -1, largest: bool = True, ordered: bool = True) -> tuple[Array, Array]:
    return _ranked(x, dim, 0, k, descending=largest)


@lowers("kthvalue")
def kthvalue(out: Any, x: Array, k: Size, dim: int = -1, keepdim: bool = False) -> tuple[Array, Array]:
    return _ranked(x, dim, k - 1, 1)


@lowers("median.dim")
def median_along(out: Any, x: Array, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
    """A row with a NaN gives its first."""
    x, axis = with_axis(x, dim)
    middle, largest = _ranked(x, axis, (x.shape[axis] - 1) // 2, 1)[1], _first_extreme(x, axis, is_largest=True)
    places = elementwise(middle, lambda a, b, v: where(v != v, b, a), middle, largest, taken_along(x, axis, largest))
    return taken_along(x, axis, places), places


@lowers("median.default")
def median(out: Shaped, x: Array) -> Array:
    cells = reshaped(x, [math.prod(x.shape)])
    return shared_by_ties(cells, [0], median_along(None, cells.detached(), 0)[0])


@lowers("searchsorted")
def searchsorted(
    out: Shaped, edges: Array, x: Any, out_int32: bool = False, right: bool = False, side: str | None = None
) -> Array:
    """By bisection."""
    length = index(edges.shape[-1])

    def place(value: Any) -> Scalar:
        row = [*map(position, range(edges.rank - 1))]

        def halve(low: ir.Value, high: ir.Value) -> list[ir.Value]:
            middle = (Scalar(low) + Scalar(high)) // 2
            edge = edges[[*row, middle]].to(element_type(torch.float64) if is_mixed else element_type(edges.dtype))
            is_before = edge > value if right or side == "right" else edge >= value
            return [where(is_before, Scalar(low), middle + 1).value, where(is_before, middle, Scalar(high)).value]

        return Scalar(build.repeat([index(0).value, length.value], lambda a, b: build.compare("slt", a, b), halve)[0])

    is_mixed = not isinstance(x, Array) or x.dtype != edges.dtype
    return elementwise(out, place, x)


@lowers("bucketize")
def bucketize(out: Shaped, x: Any, edges: Array, out_int32: bool = False, right: bool = False) -> Array:
    return searchsorted(out, edges, x, right=right)
