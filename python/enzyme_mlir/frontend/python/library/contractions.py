"""Sums of products over named axes. `einsum` is the general one, and the others are spelt with it.

Its operands are contracted two at a time, the pair with the smallest result first. A pair that is a product of matrices
goes to `matmul`. Any other is a formula, such as `(a[:, :, None] * b[None, :, :]).sum(1)`.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from enzyme_mlir.frontend.python.library.creation import array
from enzyme_mlir.frontend.python.library.helpers import as_axes, flat, is_single, reshaped, unboxed
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure, is_same, product
from enzyme_mlir.frontend.python.values.scalars import require, result_type

Names = Sequence[Hashable]


class _Named(NamedTuple):
    """An array with a name for each axis. Axes with one name are a diagonal."""

    array: Array
    names: Names

    def laid_out(self, names: Names, sizes: dict[Hashable, Size]) -> Array:
        """A view with these axes. It repeats along those that the array lacks."""
        if list(names) == list(self.names):
            return self.array[...]
        return self.array.view(
            [sizes[each] for each in names], lambda *i: [i[names.index(each)] for each in self.names]
        )


def _contract(operands: list[_Named], result: Names) -> Any:
    sizes: dict[Hashable, Size] = {}
    for a, names in operands:
        require(len(names) == a.ndim, ValueError, "the subscripts do not fit the rank of an operand")
        for name, size in zip(names, a.shape, strict=True):
            sizes[name] = common_shape([size], [sizes.get(name, 1)])[0]
    dtype = result_type(*(each.array for each in operands))
    operands = [_Named(_fitted(as_array(a, dtype), [sizes[each] for each in names]), names) for a, names in operands]

    def kept(*chosen: int) -> list[Hashable]:
        needed = {*result}.union(*(each.names for number, each in enumerate(operands) if number not in chosen))
        return [
            name for name in dict.fromkeys(n for number in chosen for n in operands[number].names) if name in needed
        ]

    while len(operands) > 2:
        i, j = min(itertools.combinations(range(len(operands)), 2), key=lambda pair: len(kept(*pair)))
        operands[i] = _Named(_of_pair(operands[i], operands[j], names := kept(i, j), sizes), names)
        del operands[j]
    return unboxed(
        _of_pair(operands[0], operands[1], result, sizes) if operands[1:] else _of_one(operands[0], result, sizes)
    )


def _fitted(a: Array, shape: list[Size]) -> Array:
    return a if all(map(is_same, a.shape, shape)) else broadcast_to(a, shape)


def _of_one(a: _Named, result: Names, sizes: dict[Hashable, Size]) -> Array:
    summed = [name for name in dict.fromkeys(a.names) if name not in result]
    cells = a.laid_out([*result, *summed], sizes)
    return as_array(np.sum(cells, tuple(range(len(result), cells.ndim)), cells.dtype)) if summed else cells


def _of_pair(a: _Named, b: _Named, result: Names, sizes: dict[Hashable, Size]) -> Array:
    stack = [name for name in result if name in a.names and name in b.names]
    rows, columns = ([name for name in result if name not in other.names] for other in (b, a))
    inner = [name for name in dict.fromkeys(a.names) if name in b.names and name not in result]
    if not (rows and inner and columns):
        names = [*result, *(name for name in dict.fromkeys([*a.names, *b.names]) if name not in result)]
        return _of_one(_Named(as_array(a.laid_out(names, sizes) * b.laid_out(names, sizes)), names), result, sizes)

    def matrices(operand: _Named, down: Names, across: Names) -> Array:
        shape = [*map(sizes.get, stack), *(product(map(sizes.get, each)) for each in (down, across))]
        return reshaped(_of_one(operand, [*stack, *down, *across], sizes), shape)

    names = [*stack, *rows, *columns]
    made = reshaped(matrices(a, rows, inner) @ matrices(b, inner, columns), [sizes[each] for each in names])
    return _Named(made, names).laid_out(result, sizes)


@defines(np.einsum)
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    """The axes of an ellipsis are named by their negative positions in it."""
    if not isinstance(subscripts, str):
        raise refusal("cannot compile np.einsum with lists of axes", "give the subscripts as a string")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")

    def names(word: str, rank: int) -> list[Hashable]:
        before, dots, after = word.partition("...")
        require(all(map(str.isalpha, before + after)), ValueError, f"invalid subscripts '{word}'")
        return [*before, *range(len(before + after) - rank if dots else 0, 0), *after]

    named = [_Named(a, names(word, a.ndim)) for word, a in zip(inputs.split(","), map(as_array, operands), strict=True)]
    known = {name for each in named for name in each.names}
    output = (
        output
        if arrow
        else "..." + "".join(sorted(each for each in inputs if each.isalpha() and inputs.count(each) == 1))
    )
    dotted = {name for name in known if isinstance(name, int)}
    result = names(output, len(output.replace("...", "")) + len(dotted))
    require(
        dotted <= {*result} <= known and len({*result}) == len(result), ValueError, "invalid subscripts of the result"
    )
    return _contract(named, result)


@defines(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_array(a), as_array(b)
    if is_single(axes):
        axes = range(-operator.index(axes), 0), range(operator.index(axes))
    partners = dict(zip(as_axes(axes[1], b.ndim), as_axes(axes[0], a.ndim), strict=True))
    for theirs, ours in partners.items():
        ensure(a.shape[ours] == b.shape[theirs], ValueError, "shape-mismatch for sum")
    left, right = range(a.ndim), [partners.get(n, a.ndim + n) for n in range(b.ndim)]
    return _contract([_Named(a, left), _Named(b, right)], [n for n in (*left, *right) if n not in partners.values()])


@defines(np.inner)
def inner(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    return tensordot(a, b, (-1, -1) if a.ndim and b.ndim else 0)


@defines(np.outer, np.linalg.outer)
def outer(a: Any, b: Any) -> Array:
    return flat(a)[:, None] * flat(b)


@defines(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, *, axis: Any = -1) -> Any:
    a, b = (np.moveaxis(as_array(each), axis, -1) for each in (x1, x2))
    ensure(a.shape[-1] == b.shape[-1], ValueError, "the inner extents of this product differ")
    return einsum("...i,...i", a.conj(), b)


DEFINITIONS[np.vdot] = lambda a, b: vecdot(flat(a), flat(b))


@defines(np.trace, method="trace")
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    return np.sum(np.diagonal(as_array(a), offset, axis1, axis2), -1, dtype)


@defines(np.kron)
def kron(a: Any, b: Any) -> Any:
    rank = max(as_array(a).ndim, as_array(b).ndim)
    a, b = (array(each, ndmin=rank, copy=None) for each in (a, b))
    blocks = as_array(a[(slice(None), None) * rank] * b[(None, slice(None)) * rank])
    return unboxed(blocks.reshape([*map(operator.mul, a.shape, b.shape)]))


@defines(np.cross, np.linalg.cross)
def cross(a: Any, b: Any, *, axis: Any = -1) -> Array:
    a, b = (np.moveaxis(as_array(each), axis, -1) for each in (a, b))
    for each in (a, b):
        ensure(
            each.shape[-1] == 3,
            ValueError,
            "np.cross takes vectors of three cells here; for two, write out the formula",
        )
    return np.stack([a[..., i - 2] * b[..., i - 1] - a[..., i - 1] * b[..., i - 2] for i in range(3)], axis)
