"""Products, convolutions, pooling and softmax, in the forms for which the back end has fast code."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from enzyme_mlir.frontend.torch.arrays import (
    Array,
    Form,
    Shaped,
    Size,
    Subscripts,
    converted,
    elementwise,
    empty,
    filled,
    is_static,
    loops,
    position,
    reshaped,
    structured,
)
from enzyme_mlir.frontend.torch.ops.layout import padded
from enzyme_mlir.frontend.torch.ops.pointwise import is_infinite
from enzyme_mlir.frontend.torch.ops.reductions import attains, axes_of, bound_of, norm, shift_of, total
from enzyme_mlir.frontend.torch.scalars import Scalar, exp, index, log, where
from enzyme_mlir.frontend.torch.table import lowers, rewrites
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.rules.linalg.builders import name_if_matmul

# Products


def _contracted(count: int, x: tuple[Array, Subscripts], y: tuple[Array, Subscripts], onto: Any) -> Array:
    result = structured(count, [x, y], onto, lambda running, a, b: running + a * b)
    return Array.of(name_if_matmul(defining_op(result.value)).result, result)


def _product(start: Array, x: Array, y: Array) -> Array:
    """Of matrices, stacks of them, or vectors."""
    *outer, inner = loops(start.rank + 1)
    right = [inner] if y.rank == 1 else [*outer[:-2], inner, outer[-1]]
    return _contracted(start.rank + 1, (x, [*outer[: x.rank - 1], inner]), (y, right), (start, outer))


@lowers("mm bmm mv dot")
def multiply(out: Shaped, x: Array, y: Array) -> Array:
    return _product(filled(out, 0), x, y)


@lowers("addmm baddbmm addmv")
def multiply_and_add(out: Shaped, addend: Array, x: Array, y: Array, beta: Any = 1, alpha: Any = 1) -> Array:
    product = multiply(out, x, y)
    if beta == 1 and alpha == 1:
        return elementwise(out, lambda p, a: p + a, product, addend)
    return elementwise(out, lambda p, a: p * alpha + (a * beta if beta else 0), product, addend)


@lowers("_cdist_forward _euclidean_dist")
def distances(out: Shaped, x: Array, y: Array, order: float = 2, mode: int | None = None) -> Array:
    if order == math.inf:
        raise NotImplementedError("with p=inf; use amax")
    rows, columns = reshaped(x, [*x.shape[:-1], 1, x.shape[-1]]), reshaped(y, [*y.shape[:-2], 1, *y.shape[-2:]])
    return norm(out, elementwise(Form([*out.shape, x.shape[-1]], x.dtype), Scalar.__sub__, rows, columns), order, -1)


# Windows


def _each(given: int | Sequence[int], rank: int) -> list[int]:
    """One number may stand for all the axes."""
    listed = [given] if isinstance(given, int) else list(given)
    return listed * (rank // len(listed))


def _sliding(places: Sequence[Any], taps: Sequence[Any], strides: Sequence[int], dilations: Sequence[int]) -> list[Any]:
    return [i * stride + k * dilation for i, k, stride, dilation in zip(places, taps, strides, dilations, strict=True)]


@lowers("convolution")
def convolution(
    out: Shaped,
    x: Array,
    weight: Array,
    bias: Array | None,
    strides: Sequence[int],
    margins: Sequence[int],
    dilations: Sequence[int],
    is_transposed: bool,
    extras: Sequence[int],
    groups: int,
) -> Array:
    """The channels are split into groups and their members. An axis of groups or members with one cell gets no loop."""
    rank = x.rank - 2
    strides, margins, dilations, extras = (_each(each, rank) for each in (strides, margins, dilations, extras))
    extents = {"group": groups, "out": out.shape[1] // groups, "in": x.shape[1] // groups}
    extents = {name: size for name, size in extents.items() if size > 1 or (groups == 1) != (name == "group")}
    order = ["batch", "group", "out", *(f"place{n}" for n in range(rank)), "in", *(f"tap{n}" for n in range(rank))]
    order = [name for name in order if name in extents or name not in ("group", "out", "in")]
    loop = dict(zip(order, loops(len(order)), strict=True))
    places, taps = ([loop[f"{kind}{n}"] for n in range(rank)] for kind in ("place", "tap"))
    windows = _sliding(places, taps, strides, dilations)

    def grouped(array: Array, leading: int, channels: str, spatial: list[Any]) -> tuple[Array, Subscripts]:
        names = [name for name in channels.split() if name in extents]
        shape = [*array.shape[:leading], *(extents[name] for name in names), *array.shape[2:]]
        return reshaped(array, shape), [*[loop["batch"]] * leading, *(loop[name] for name in names), *spatial]

    if is_transposed:
        spans = zip(x.shape[2:], weight.shape[2:], strides, dilations, strict=True)
        shape = [*out.shape[:2], *((n - 1) * stride + (k - 1) * dilation + 1 for n, k, stride, dilation in spans)]
        factors = grouped(x, 1, "group in", places), grouped(weight, 0, "group in out", taps)
    else:
        shape, x = list(out.shape), padded(x, [(each, each) for each in margins], 0)
        factors = grouped(x, 1, "group in", windows), grouped(weight, 0, "group out in", taps)
    sums = grouped(filled(Form(shape, out.dtype), 0), 1, "group out", windows if is_transposed else places)
    result = reshaped(_contracted(len(order), *factors, sums), shape)
    if is_transposed:
        result = padded(result, [(-low, extra - low) for low, extra in zip(margins, extras, strict=True)], 0)
    if bias is None:
        return result
    return elementwise(out, Scalar.__add__, result, reshaped(bias, [*bias.shape, *[1] * rank]))


class _Windows:
    """Those of a pooling over the last `rank` axes."""

    def __init__(
        self, out: Shaped, x: Array, rank: int, sides: Any, strides: Any, margins: Any, dilations: Any
    ) -> None:
        self.out, self.x, self.rank, self.leading = out, x, rank, x.rank - rank
        self.sides, self.strides = _each(sides, rank), _each(strides or sides, rank)
        self.margins, self.dilations = _each(margins, rank), _each(dilations, rank)

    def folded(self, start: Array, margin: Any, body: Callable[..., Any], *others: Array) -> Array:
        """`body` gets the running result, a cell of the window, and the cells of `others` that are like the result."""
        axes = zip(self.out.shape[self.leading :], self.sides, self.strides, self.dilations, strict=True)
        spans = [(n - 1) * stride + (side - 1) * dilation + 1 for n, side, stride, dilation in axes]
        sizes = zip(spans, self.x.shape[self.leading :], self.margins, strict=True)
        x = padded(self.x, [(low, torch.sym_max(span - size - low, 0)) for span, size, low in sizes], margin)
        counters = loops(x.rank + self.rank)
        cells, taps = counters[: x.rank], counters[x.rank :]
        read = [*cells[: self.leading], *_sliding(cells[self.leading :], taps, self.strides, self.dilations)]
        inputs = [(x, read), (empty(Form(self.sides, x.dtype)), taps), *((each, cells) for each in others)]
        return structured(len(counters), inputs, (start, cells), lambda running, a, _, *rest: body(running, a, *rest))

    def corner(self, n: int) -> Scalar:
        """Inside a loop over the result: where the window starts along its nth axis."""
        return position(self.leading + n) * self.strides[n] - self.margins[n]


def _poolings(rank: int) -> None:
    @lowers(f"max_pool{rank}d_with_indices")
    def max_pool(
        out: Any, x: Array, sides: Any, strides: Any = (), margins: Any = 0, dilations: Any = 1, ceil: bool = False
    ) -> tuple[Array, Array]:
        """The first of equal cells wins. Adding 0 makes the two zeros equal."""
        windows, lowest = (
            _Windows(out[0], x, rank, sides, strides, margins, dilations),
            bound_of(x.dtype, is_lowest=True),
        )
        largest = windows.folded(filled(out[0], lowest), lowest, lambda best, a: best.maximum(a + 0))

        def earliest(first: Scalar, cell: Scalar, best: Scalar) -> Scalar:
            place, counts = index(0), attains(cell, best)
            for n, size in enumerate(x.shape[-rank:]):
                along = windows.corner(n) + position(x.rank + n) * windows.dilations[n]
                place, counts = place * size + along, counts & (along >= 0) & (along < size)
            return where(counts, first.minimum(place), first)

        return largest, windows.folded(filled(out[1], math.prod(x.shape[-rank:])), lowest, earliest, largest)

    @lowers(f"avg_pool{rank}d")
    def average_pool(
        out: Shaped,
        x: Array,
        sides: Any,
        strides: Any = (),
        margins: Any = 0,
        ceil: bool = False,
        counts_margins: bool = True,
        divisor: int | None = None,
    ) -> Array:
        windows = _Windows(out, x, rank, sides, strides, margins, 1)

        def covered(n: int, size: Size) -> Any:
            if not ceil and (counts_margins or not windows.margins[n]):
                return windows.sides[n]
            margin, start = windows.margins[n] * counts_margins, windows.corner(n)
            return (start + windows.sides[n]).minimum(size + margin) - start.maximum(-margin)

        def average(sum_: Scalar) -> Scalar:
            return sum_ / (divisor or math.prod(covered(n, size) for n, size in enumerate(x.shape[-rank:])))

        return elementwise(out, average, windows.folded(filled(out, 0), 0, Scalar.__add__))


_poolings(2)
_poolings(3)


@rewrites("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def adaptive_average_pool(x: torch.Tensor, sizes: Sequence[int]) -> torch.Tensor:
    """Along each axis it is a product with a matrix of weights, unless the windows are all alike."""
    old = x.shape[-len(sizes) :]
    if all(before % after == 0 for before, after in zip(old, sizes, strict=True)):
        pool = torch.ops.aten.avg_pool2d if len(sizes) == 2 else torch.ops.aten.avg_pool3d
        return pool(x, [before // after for before, after in zip(old, sizes, strict=True)])
    for axis, before, after in zip(range(-len(sizes), 0), old, sizes, strict=True):
        cells, window = torch.arange(before)[:, None], torch.arange(after)
        inside = (cells >= window * before // after) & (cells * after < (window + 1) * before)
        x = (x.transpose(axis, -1) @ (inside.to(x.dtype) / inside.sum(0))).transpose(axis, -1)
    return x


@rewrites("adaptive_max_pool2d")
def adaptive_max_pool(x: torch.Tensor, sizes: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """A window that is shorter than the longest repeats its last cell."""

    def windows(before: int, after: int) -> torch.Tensor:
        window = torch.arange(after)[:, None]
        cells = window * before // after + torch.arange(min(before // after + 2, before))
        return cells.minimum(((window + 1) * before - 1) // after)

    rows, columns = map(windows, x.shape[-2:], sizes)
    places = (rows[:, None, :, None] * x.shape[-1] + columns[:, None, :]).flatten(2)
    largest, winners = x.flatten(-2)[..., places].max(-1)
    return largest, places.expand(*winners.shape, -1).gather(-1, winners[..., None])


def _antialiased(resize: Callable[..., torch.Tensor], x: torch.Tensor, sizes: Any, aligns: bool, *scales: Any) -> Any:
    """Along each axis it is a product with a matrix of weights, which is what PyTorch makes of an identity."""
    if not all(map(is_static, [*x.shape[-2:], *sizes])):
        raise NotImplementedError("for an image of dynamic size")
    for axis, after, scale in zip((-2, -1), map(int, sizes), (*scales, None, None), strict=False):
        before = int(x.shape[axis])
        if before == after and scale not in (None, 1):  # PyTorch skips such an axis, but not in its backward pass.
            raise NotImplementedError("with a scale_factor other than 1 that leaves a size as it is")
        with _disable_current_modes():
            weights = resize(torch.eye(before, dtype=x.dtype)[None, None], [before, after], aligns, None, scale)[0, 0]
        x = (x.transpose(axis, -1) @ torch.ops.aten.lift_fresh(weights)).transpose(axis, -1)
    return x


for _name in ("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"):
    rewrites(f"{_name}.default")(functools.partial(_antialiased, getattr(torch.ops.aten, _name).default))


@rewrites("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: torch.Tensor,
    words: torch.Tensor,
    starts: torch.Tensor,
    by_frequency: bool = False,
    mode: int = 0,
    sparse: bool = False,
    weights: torch.Tensor | None = None,
    has_end: bool = False,
    padding: int = -1,
) -> tuple[torch.Tensor | None, ...]:
    """The modes are the sum, the mean and the maximum. A word after the end goes to a bag that is then dropped."""
    if by_frequency or mode == 2:
        raise NotImplementedError("with scale_grad_by_freq or mode='max'")
    count, places = starts.shape[0], torch.arange(words.shape[0])
    bags, is_word = torch.searchsorted(starts.long(), places, right=True) - 1, (words != padding)[:, None]
    rows = table[words] if weights is None else table[words] * weights[:, None]
    sums = table.new_zeros(count, table.shape[1]).index_add(0, bags, torch.where(is_word, rows, 0))
    if mode == 1:
        sums = sums / table.new_zeros(count, 1).index_add(0, bags, is_word.to(table.dtype)).clamp(min=1)
    return sums[: count - has_end], None, None, None


# Softmax


@lowers("_softmax")
def softmax(out: Shaped, x: Array, dim: int, widens: bool = False) -> Array:
    axes = axes_of(x, dim)
    powers = elementwise(out, lambda a, m: exp(a - m), x, shift_of(x, axes))
    return elementwise(out, Scalar.__truediv__, powers, total(powers, axes))


@lowers("_safe_softmax")
def safe_softmax(out: Shaped, x: Array, dim: int, dtype: Any = None) -> Array:
    """A row that is masked entirely gives zeros."""
    x, axes = converted(x, out), axes_of(x, dim)
    powers = elementwise(out, lambda a, m: exp(a - where(is_infinite(m), 0, m)), x, shift_of(x, axes))
    return elementwise(out, lambda a, sum_: a / where(sum_ == 0, 1, sum_), powers, total(powers, axes))


@lowers("_log_softmax")
def log_softmax(out: Shaped, x: Array, dim: int, widens: bool = False) -> Array:
    axes = axes_of(x, dim)
    shift = shift_of(x, axes)
    sums = total(x, axes, lambda a, m: exp(a - m), shift)
    return elementwise(out, lambda a, m, s: a - m - s, x, shift, elementwise(sums, log, sums))


@rewrites("native_dropout")
def dropout(x: torch.Tensor, share: float, is_training: bool | None) -> tuple[torch.Tensor, torch.Tensor]:
    kept = torch.ones_like(x) if is_training is False else torch.empty_like(x).bernoulli_(1 - share)
    return (x if is_training is False else x * kept * (1 / (1 - share) if share < 1 else 0)), kept.bool()
