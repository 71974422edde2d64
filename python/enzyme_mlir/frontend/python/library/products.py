"""Products of vectors and matrices. One of two matrices is a `linalg.matmul`, and the others are formulas."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from mlir.dialects import linalg

from enzyme_mlir.frontend.python.library.creation import zeros
from enzyme_mlir.frontend.python.library.helpers import unboxed
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, tabulate
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import Size, ensure
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import require, result_type


@defines(np.matmul, operator.matmul)
def matmul(x1: Any, x2: Any) -> Any:
    a, b = as_array(x1), as_array(x2)
    require(a.ndim and b.ndim, ValueError, "matmul needs arrays of rank 1 or more")
    dtype, inner = result_type(a, b), a.shape[-1]
    ensure(inner == b.shape[-min(b.ndim, 2)], ValueError, "the inner extents of this product differ")
    a, b = as_array(a, dtype), as_array(b, dtype)
    if a.ndim == b.ndim == 2 and dtype.kind == "f":
        return _of_matrices(a, b)
    stack, rows, columns = common_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2:-1], b.shape[1:][-1:]
    a, b = broadcast_to(a, (*stack, *a.shape[-2:])), broadcast_to(b, (*stack, *b.shape[-2:]))

    def cell(*index: Size) -> Any:
        left, right = index[: len(stack) + len(rows)], index[len(stack) + len(rows) :]
        return fold(
            [inner], dtype.type(0), lambda total, k: total + a.at(*left, k) * b.at(*left[: len(stack)], k, *right)
        )

    return unboxed(tabulate((*stack, *rows, *columns), dtype, cell))


def _of_matrices(a: Array, b: Array) -> Array:
    factors, result = [a.stored().storage, b.stored().storage], zeros((a.shape[0], b.shape[1]), a.dtype).stored()
    for factor in factors:
        factor.note_read()
    linalg.matmul(*(each.buffer() for each in factors), outs=[result.storage.buffer()])
    return result


@defines(np.dot, method="dot")
def dot(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if not a.ndim or not b.ndim:
        return a * b
    return matmul(a[..., *[None] * (b.ndim - 1), :], b)[..., 0, :] if a.ndim > 1 and b.ndim > 2 else matmul(a, b)
