"""Views, new tensors, joining and padding."""

from __future__ import annotations

import itertools
import math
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
    filled,
    formula,
    permuted,
    position,
    replaced,
    reshaped,
    tabulated,
    tensor_type,
    updated,
)
from enzyme_mlir.frontend.torch.ops.pointwise import conjugate
from enzyme_mlir.frontend.torch.scalars import Scalar, complex_of, element_type, index, number, where
from enzyme_mlir.frontend.torch.table import View, lowers, views
from enzyme_mlir.ir import build

# Views


@views("view.default _unsafe_view _reshape_alias alias squeeze squeeze_ unsqueeze unsqueeze_")
def reshaping(out: Shaped, x: Array, *_: Any) -> View:
    return View(lambda base: base, lambda base, new: reshaped(new, base.shape))


@views("permute")
def permute(out: Shaped, x: Array, order: Sequence[int]) -> View:
    inverse = sorted(range(x.rank), key=lambda axis: order[axis] % x.rank)
    return View(lambda base: permuted(base, order), lambda base, new: permuted(new, inverse))


@views("transpose transpose_ t t_")
def transpose(out: Shaped, x: Array, one: int = 0, other: int = -1) -> View:
    order = list(range(x.rank))
    if order:
        order[one], order[other] = order[other], order[one]
    return permute(out, x, order)


def _part(x: Array, axis: int, start: Size, length: Size, step: Size = 1) -> View:
    box = Box.along(x.shape, axis, start, length, step)
    return View(box.read, box.write)


@views("slice")
def slice_(out: Shaped, x: Array, dim: int = 0, start: Size = None, end: Size = None, step: Size = 1) -> View:
    start, size = 0 if start is None else start, x.shape[dim]
    first = torch.sym_max(start + size, 0) if start < 0 else start
    return _part(x, dim, first, out.shape[dim], step)


@views("select")
def select(out: Shaped, x: Array, dim: int, place: Size) -> View:
    return _part(x, dim, place + x.shape[dim] if place < 0 else place, 1)


@views("split unsafe_split split_with_sizes unsafe_split_with_sizes")
def split(out: Sequence[Shaped], x: Array, sizes: Any, dim: int = 0) -> list[View]:
    lengths = [each.shape[dim] for each in out]
    return [_part(x, dim, *each) for each in zip(itertools.accumulate(lengths, initial=0), lengths, strict=False)]


@views("unbind")
def unbind(out: Sequence[Shaped], x: Array, dim: int = 0) -> list[View]:
    return [_part(x, dim, place, 1) for place in range(len(out))]


def _picking(out: Shaped, source: Callable[[list[Scalar]], Sequence[Any]]) -> View:
    """The view whose cell at some indices is that of the base at `source(indices)`."""
    form = Form(tuple(out.shape), out.dtype)
    return View(
        lambda base: tabulated(form, lambda *at: base[source(list(at))]),
        lambda base, new: updated(base, form.shape, lambda x, at: x.with_cell(source(at), new[at])),
    )


@views("expand")
def expand(out: Shaped, x: Array, sizes: Any, implicit: bool = False) -> View:
    form, added = Form(tuple(out.shape), out.dtype), len(out.shape) - x.rank
    cells = _picking(out, lambda at: [0 if formula(n) == 1 else i for n, i in zip(x.shape, at[added:], strict=True)])
    return View(lambda base: converted(base, form), cells.write)


@views("diagonal")
def diagonal(out: Shaped, x: Array, offset: int = 0, row: int = 0, column: int = 1) -> View:
    def source(at: list[Scalar]) -> list[Scalar]:
        others, own = iter(at), {row % x.rank: at[-1] + max(-offset, 0), column % x.rank: at[-1] + max(offset, 0)}
        return [own[axis] if axis in own else next(others) for axis in range(x.rank)]

    return _picking(out, source)


@views("unfold")
def unfold(out: Shaped, x: Array, dim: int, size: Size, step: Size) -> View:
    return _picking(out, lambda at: replaced(at[:-1], dim, at[dim % x.rank] * step + at[-1]) if x.rank else [])


@views("as_strided as_strided_")
def as_strided(out: torch.Tensor, x: Array, strides: Sequence[Size], offset: Size) -> View:
    """It gets the layout of `x` in place of its own arguments, which `out` shows."""

    def steps(shape: Sequence[Size], strides: Sequence[Size]) -> list[tuple[Any, Any]]:
        return [(formula(n), formula(step)) for n, step in zip(shape, strides, strict=True) if formula(n) != 1]

    shift, own = out.storage_offset() - offset, steps(x.shape, strides)
    if shift == 0 and own == steps(out.shape, out.stride()):
        return reshaping(out, x)
    sizes, new_strides, cells = x.shape, out.stride(), math.prod(x.shape)
    last = shift + sum((n - 1) * step for n, step in zip(out.shape, new_strides, strict=True))
    if (
        sum((n - 1) * step for n, step in own) != cells - 1
        or any(step == 0 for _, step in own)
        or not 0 <= shift <= last < cells
    ):
        raise NotImplementedError("where it may reach cells that its operand does not show")

    def source(at: list[Scalar]) -> list[Any]:
        address = sum((i * step for i, step in zip(at, new_strides, strict=True)), index(shift))
        return [0 if formula(n) == 1 else (address // step).fmod(n) for n, step in zip(sizes, strides, strict=True)]

    return _picking(out, source)


@views("_conj")
def conjugated(out: Shaped, x: Array) -> View:
    return View(lambda base: elementwise(base, conjugate, base), lambda base, new: elementwise(new, conjugate, new))


@views("_neg_view")
def negated(out: Shaped, x: Array) -> View:
    return View(
        lambda base: elementwise(base, lambda a: -a, base), lambda base, new: elementwise(new, lambda a: -a, new)
    )


def _as_pairs(z: Array) -> Array:
    form = Form([*z.shape, 2], z.dtype.to_real())
    return elementwise(
        form, lambda a: where(position(z.rank) == 0, a.part("re"), a.part("im")), reshaped(z, [*z.shape, 1])
    )


def _of_pairs(pairs: Array) -> Array:
    parts = [Box.along(pairs.shape, -1, part, 1).read(pairs) for part in (0, 1)]
    return reshaped(elementwise(Form(parts[0].shape, pairs.dtype.to_complex()), complex_of, *parts), pairs.shape[:-1])


views("view_as_real")(lambda out, x: View(_as_pairs, lambda base, new: _of_pairs(new)))
views("view_as_complex")(lambda out, x: View(_of_pairs, lambda base, new: _as_pairs(new)))


def _written_through(describe: Callable[..., View]) -> Callable[..., Array]:
    def lower(out: Shaped, x: Array, new: Array, *arguments: Any) -> Array:
        return describe(new, x, *arguments).write(x, converted(new, Form(new.shape, x.dtype)))

    return lower


lowers("slice_scatter")(_written_through(slice_))
lowers("select_scatter")(_written_through(select))
lowers("diagonal_scatter")(_written_through(diagonal))

# New tensors

_EMPTY = "empty empty_like new_empty empty_strided new_empty_strided empty_permuted"
lowers(f"zeros zeros_like new_zeros zero _efficientzerotensor {_EMPTY}")(lambda out, *_: filled(out, 0))
lowers("ones ones_like new_ones")(lambda out, *_: filled(out, 1))
lowers("full full_like new_full scalar_tensor")(lambda out, *arguments: filled(out, arguments[-1]))
lowers("eye")(lambda out, *_: tabulated(out, lambda i, j: i == j))


@lowers("arange")
def arange(out: Shaped, *bounds: Any) -> Array:
    start, step = bounds[0] if bounds[1:] else 0, bounds[2] if bounds[2:] else 1
    wide = element_type(torch.float64 if out.dtype.is_floating_point else torch.int64)
    return tabulated(out, lambda i: number(i, wide) * step + start)


def _triangle(name: str, keeps: Callable[[Scalar, Size], Scalar]) -> None:
    @lowers(name)
    def lower(out: Shaped, x: Array, offset: Size = 0) -> Array:
        return elementwise(out, lambda a: where(keeps(position(x.rank - 1) - position(x.rank - 2), offset), a, 0), x)


_triangle("tril", lambda above, offset: above <= offset)
_triangle("triu", lambda above, offset: above >= offset)

# Joining and moving


@lowers("cat")
def cat(out: Shaped, parts: Sequence[Array], dim: int = 0) -> Array:
    full = [converted(x, Form(x.shape, out.dtype)).value for x in parts if 0 not in map(formula, x.shape)]
    if not full:
        return filled(out, 0)
    axis = ir.IntegerAttr.get(element_type(torch.int64), dim % len(out.shape))
    return Array.of(build.value("tensor.concat", full, tensor_type(out), dim=axis), out)


@lowers("stack")
def stack(out: Shaped, parts: Sequence[Array], dim: int = 0) -> Array:
    return cat(out, [reshaped(x, replaced(out.shape, dim, 1)) for x in parts], dim)


def padded(x: Array, margins: Sequence[tuple[Size, Size]], value: Any) -> Array:
    """The margins are those of the last axes. A negative one cuts."""
    margins = [(0, 0)] * (x.rank - len(margins)) + list(margins)
    steps = [1] * x.rank
    if any(each < 0 for pair in margins for each in pair):
        kept = [size + min(low, 0) + min(high, 0) for size, (low, high) in zip(x.shape, margins, strict=True)]
        x = Box([max(-low, 0) for low, _ in margins], kept, steps).read(x)
        margins = [(max(low, 0), max(high, 0)) for low, high in margins]
    if all(formula(each) == 0 for pair in margins for each in pair):
        return x
    shape = [low + size + high for size, (low, high) in zip(x.shape, margins, strict=True)]
    return Box([low for low, _ in margins], x.shape, steps).write(filled(Form(shape, x.dtype), value), x)


@lowers("constant_pad_nd")
def constant_pad(out: Shaped, x: Array, margins: Sequence[Size], value: Any = 0) -> Array:
    return padded(x, list(zip(margins[::2], margins[1::2], strict=True))[::-1], value)


def _moved(out: Shaped, x: Array, sources: dict[int, Callable[[Scalar], Scalar]]) -> Array:
    """Along some axes, each cell comes from another place."""
    return tabulated(out, lambda *at: x[[sources[axis](i) if axis in sources else i for axis, i in enumerate(at)]])


def _padding(kind: str, source: Callable[[Scalar, Scalar], Scalar]) -> None:
    @lowers(" ".join(f"{kind}_pad{rank}d" for rank in (1, 2, 3)))
    def lower(out: Shaped, x: Array, margins: Sequence[Size]) -> Array:
        def along(axis: int, low: Size) -> Callable[[Scalar], Scalar]:
            return lambda i: source(i - low, index(x.shape[axis] - 1))

        return _moved(out, x, {x.rank - 1 - n: along(-1 - n, low) for n, low in enumerate(margins[::2])})


_padding("reflection", lambda i, last: where(i < 0, -i, where(i > last, 2 * last - i, i)))
_padding("replication", lambda i, last: i.maximum(0).minimum(last))


@lowers("flip")
def flip(out: Shaped, x: Array, dims: Sequence[int]) -> Array:
    def along(axis: int) -> Callable[[Scalar], Scalar]:
        return lambda i: index(x.shape[axis] - 1) - i

    return _moved(out, x, {axis % x.rank: along(axis) for axis in dims}) if x.rank else x


@lowers("repeat")
def repeat(out: Shaped, x: Array, counts: Sequence[Size]) -> Array:
    shape = [1] * (len(counts) - x.rank) + list(x.shape)
    single = reshaped(x, [each for size in shape for each in (1, size)])
    return converted(single, Form([each for pair in zip(counts, shape, strict=True) for each in pair], x.dtype))
