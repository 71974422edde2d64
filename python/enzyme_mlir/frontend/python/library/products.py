"""Products of vectors and matrices.

matrices, and stacks of them                a `linalg` op, which the back end runs in tiles
a vector and a matrix, across its rows      a loop that adds up the rows
all else, and tiny matrices                 a formula with a loop in each cell
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir
from mlir._mlir_libs._mlirDialectsLinalg import fill_builtin_region  # `mlir.dialects.linalg` is slow to import.

from enzyme_mlir.frontend.python.language.foreign import Foreign
from enzyme_mlir.frontend.python.library.helpers import is_large, reshaped, unboxed
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, tabulate
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape, elementwise
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import (
    Size,
    ensure,
    from_index,
    holds,
    index_value,
    is_same,
    linear,
    product,
)
from enzyme_mlir.frontend.python.values.linear import Linear
from enzyme_mlir.frontend.python.values.loops import fold, nest
from enzyme_mlir.frontend.python.values.scalars import make_complex, require, result_type
from enzyme_mlir.ir import build

_SHORTEST_SIDE = 5


@defines(operator.matmul)
def _operator(left: Any, right: Any) -> Any:
    """The right side may be a sparse matrix, which has a method for this."""
    return NotImplemented if isinstance(right, Foreign) and hasattr(right, "__rmatmul__") else matmul(left, right)


@defines(np.matmul)
def matmul(x1: Any, x2: Any) -> Any:
    a, b = as_array(x1), as_array(x2)
    require(a.ndim and b.ndim, ValueError, "matmul needs arrays of rank 1 or more")
    dtype, inner = result_type(a, b), a.shape[-1]
    ensure(inner == b.shape[-min(b.ndim, 2)], ValueError, "the inner extents of this product differ")
    a, b = as_array(a, dtype), as_array(b, dtype)
    if dtype.kind == "f" and b.ndim == 2 and a.ndim > 1 and holds(b.shape[1] == 1):
        return matmul(a, b[:, 0])[..., None]
    if dtype.kind in "fc" and min(a.ndim, b.ndim) > 1 and _suits_tiles(a, b):
        return _of_complex(a, b) if dtype.kind == "c" else _of_matrices(a, b)
    if {a.ndim, b.ndim} == {1, 2} and _suits_rows(matrix := b if a.ndim == 1 else a.T):
        return _by_rows(a if a.ndim == 1 else b, matrix)
    stack, rows, columns = common_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2:-1], b.shape[1:][-1:]
    a, b = broadcast_to(a, (*stack, *a.shape[-2:])), broadcast_to(b, (*stack, *b.shape[-2:]))

    def cell(*index: Size) -> Any:
        left, right = index[: len(stack) + len(rows)], index[len(stack) + len(rows) :]
        return fold(
            [inner], dtype.type(0), lambda total, k: total + a.at(*left, k) * b.at(*left[: len(stack)], k, *right)
        )

    return unboxed(tabulate((*stack, *rows, *columns), dtype, cell))


def _suits_tiles(a: Array, b: Array) -> bool:
    """Stacks and complex numbers have more to lose, so their functions are compiled for tiny matrices or for others."""
    if b.ndim == 2 and a.dtype.kind == "f":
        return not any(isinstance(size, int) and size < _SHORTEST_SIDE for size in b.shape)
    return not any(holds(size < _SHORTEST_SIDE) for size in (a.shape[-2], *b.shape[-2:]))


def _zeros(shape: Sequence[Size], dtype: np.dtype) -> Array:
    """In a buffer."""
    copy_cells(made := allocate(shape, dtype), 0)
    return made


def _of_complex(a: Array, b: Array) -> Array:
    (p, q), (r, s) = ((as_array(each.real).stored(), as_array(each.imag).stored()) for each in (a, b))
    real, imaginary = _of_matrices(p, r) - _of_matrices(q, s), _of_matrices(p, s) + _of_matrices(q, r)
    return elementwise(lambda x, y: make_complex(x, y, a.dtype), a.dtype, real, imaginary)


def _of_matrices(a: Array, b: Array) -> Array:
    """One op. An operand that is a whole buffer with its axes in any order is read in place."""
    if a.ndim > 2 and b.ndim == 2:
        rows = reshaped(a, [product(a.shape[:-1]), a.shape[-1]])
        return reshaped(_of_matrices(rows, b), [*a.shape[:-1], b.shape[1]])
    stack = common_shape(a.shape[:-2], b.shape[:-2])
    *outer, i, j, k = range(len(stack) + 3)
    factors = [_operand(each, stack, [*outer, *loops]) for each, loops in ((a, [i, k]), (b, [k, j]))]
    result = _zeros((*stack, a.shape[-2], b.shape[-1]), a.dtype)
    maps = [_map_of(loops, k + 1) for loops in (*(loops for _, loops in factors), [*outer, i, j])]
    buffers, split = [*(buffer for buffer, _ in factors), result.storage.buffer()], build.segments(2, 1)
    attributes = {"indexing_maps": ir.ArrayAttr.get([*map(ir.AffineMapAttr.get, maps)]), "operandSegmentSizes": split}
    fill_builtin_region(build.op("linalg.contract", buffers, [], 1, **attributes))
    return result


def _operand(a: Array, stack: Sequence[Size], loops: list[int]) -> tuple[ir.Value, list[int]]:
    """A buffer, and the loop that runs along each of its axes."""
    loops = loops[-a.ndim :]
    if not all(map(is_same, a.shape[:-2], wanted := stack[len(stack) + 2 - a.ndim :])):
        a = broadcast_to(a, (*wanted, *a.shape[-2:]))
    order = _axes_in_storage(a)
    is_whole = sorted(order) == [*range(a.ndim)] and all(map(is_same, a.storage.shape, [a.shape[n] for n in order]))
    storage = a.storage if is_whole else a.stored().storage
    buffer = storage.buffer()
    storage.note_read()
    return buffer, [loops[axis] for axis in order] if is_whole else loops


def _places(a: Array) -> tuple[list[Size], list[Linear]]:
    """A symbol for each index, and the index in the storage."""
    index = [from_index(index_value(0), is_natural=True) for _ in a.shape]
    return index, [*map(linear, a.place(*index))]


def _axes_in_storage(a: Array) -> list[int]:
    """For each axis of the storage, the axis of the view whose index it takes as it is, or -1."""
    index, places = _places(a)
    return [next((axis for axis, each in enumerate(index) if linear(each) == place), -1) for place in places]


def _map_of(loops: Sequence[int], count: int) -> ir.AffineMap:
    return ir.AffineMap.get(count, 0, [*map(ir.AffineDimExpr.get, loops)])


def _suits_rows(matrix: Array) -> bool:
    """Whether its rows lie along memory, and it is not so small, and used so often, that it would stay in the cache."""
    (_, column), places = _places(matrix)
    if not places or linear(column).terms[0][0] not in dict(places[-1].terms):
        return False
    return not emitter().scope.loops or is_large(matrix.storage.shape[-2:])


def _by_rows(vector: Array, matrix: Array) -> Array:
    """`vector @ matrix` as a sum of rows."""
    totals = _zeros(matrix.shape[1:], matrix.dtype)
    with nest(vector.shape) as (k,):
        factor = vector.at(k)
        with nest(totals.shape) as (j,):
            totals.storage.store([j], totals.at(j) + factor * matrix.at(k, j))
    return totals


@defines(np.dot, method="dot")
def dot(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if not a.ndim or not b.ndim:
        return a * b
    return matmul(a[..., *[None] * (b.ndim - 1), :], b)[..., 0, :] if a.ndim > 1 and b.ndim > 2 else matmul(a, b)
