"""`np.linalg`, through the ops of `dialect/algebra.py`. Those take tensors, and stacks of matrices."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult, QRResult, SlogdetResult, SVDResult

from enzyme_mlir.dialect import algebra, ops
from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import empty
from enzyme_mlir.frontend.python.library.grids import eye
from enzyme_mlir.frontend.python.library.helpers import as_axes, as_count, as_inexact, check_option, merged
from enzyme_mlir.frontend.python.library.statistics import squared_size
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Integer, Size, choose, ensure, holds, minimum
from enzyme_mlir.frontend.python.values.loops import either, nest
from enzyme_mlir.frontend.python.values.scalars import (
    INT,
    Scalar,
    is_constant,
    real_part_of,
    require,
    result_type,
    select,
    type_of,
)
from enzyme_mlir.ir import build


def run(name: str, operands: Sequence[Array], *shapes: Sequence[Size] | None, **flags: bool) -> list[Any]:
    """One op, whose results have these shapes. A result without one is left unused, which may spare its work."""
    if (single := operands[0].dtype).char in "fF" and name != "fft":  # NumPy too works on matrices in double precision.
        results = run(name, [as_array(each, np.promote_types(single, float)) for each in operands], *shapes, **flags)
        return [each if each.dtype == INT else each.astype(single) for each in results]
    dtype, storages = operands[0].dtype, [each.stored().storage for each in operands]
    if dtype.kind == "c" and name != "fft" and not algebra.FUNCTIONS[f"enzyme.{name}"].may_be_complex:
        hint = "use the real matrix np.block([[a.real, -a.imag], [a.imag, a.real]])"
        raise refusal(f"cannot compile {name} of a complex matrix", hint)
    for storage in storages:
        storage.note_read()
    tensors = [build.read_tensor(each.buffer()) for each in storages]
    form = algebra.form_for(f"enzyme.{name}", build.types_of(tensors))
    assert form is not None
    types = [algebra.type_of(word, type_of(real_part_of(dtype))) for word in form[1]]
    op = ops.create(f"enzyme.{name}", tensors, types, {flag: ir.BoolAttr.get(True) for flag in flags if flags[flag]})
    emitter().exceptions[algebra.FAILURE] = LinAlgError
    return [_as_array(*pair, dtype) for pair in zip(op.results, shapes, strict=True) if pair[1] is not None]


def _as_array(result: ir.Value, shape: Sequence[Size], dtype: np.dtype) -> Any:
    if not shape:
        return Scalar(result, dtype)
    dtype = INT if result.type.element_type == type_of(INT) else dtype
    build.write_tensor(result, (made := allocate(shape, dtype)).storage.buffer())
    return made


def matrices(a: Any, *, is_square: bool = True) -> Array:
    a = as_inexact(a)
    require(a.dtype != np.float16, TypeError, "array type float16 is unsupported in linalg")
    require(a.ndim >= 2, LinAlgError, "the array must have two axes or more")
    if is_square:
        ensure(a.shape[-2] == a.shape[-1], LinAlgError, "the matrix must be square")
    return a


def solution(name: str, a: Any, b: Any, **flags: bool) -> Array:
    """The stacks are broadcast."""
    a, b = matrices(a), as_inexact(b)
    dtype, stack = result_type(a, b), common_shape(a.shape[:-2], b.shape[:-2])
    ensure(b.shape[-2:][0] == a.shape[-1], ValueError, "the right-hand side does not fit the matrix")
    a, b = (as_array(broadcast_to(x, (*stack, *x.shape[-2:])) if stack else x, dtype) for x in (a, b))
    return run(name, [a, b], b.shape, **flags)[0]


@defines(np.linalg.solve)
def solve(a: Any, b: Any) -> Array:
    return solution("solve", a, b)


@defines(np.linalg.inv)
def inv(a: Any) -> Array:
    return run("inverse", [a := matrices(a)], a.shape)[0]


@defines(np.linalg.cholesky)
def cholesky(a: Any, *, upper: bool = False) -> Array:
    a = matrices(a)
    return cholesky(a.mT).mT if upper else run("cholesky", [a], a.shape)[0]


def _pivots(a: Array) -> Array:
    """Numbers whose product is the determinant, by elimination. The ops have this only for real matrices.

    Each is the largest cell left. So one is zero only if all that follow are, and a singular matrix gets its
    derivative.
    """
    a, pivots = a.snapshot().stored(), empty(a.shape[:-1], a.dtype)
    with nest(a.shape[:-1]) as (*stack, k):
        rest = a[*stack, k:, k:]
        row = as_count(np.argmax(np.max(abs(rest), 1)))
        column = as_count(np.argmax(abs(rest[row])))
        rest[[0, row]] = rest[[row, 0]]
        rest[:, [0, column]] = rest[:, [column, 0]]
        pivot = rest[0, 0]
        pivots[*stack, k] = select((row == 0) == (column == 0), pivot, -pivot)
        rest[1:, 1:] -= rest[1:, :1] / select(pivot == 0, 1, pivot) * rest[0, 1:]
    return pivots


@defines(np.linalg.det)
def det(a: Any) -> Any:
    a = matrices(a)
    return np.prod(_pivots(a), -1) if a.dtype.kind == "c" else run("det", [a], a.shape[:-2])[0]


@defines(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    if (a := matrices(a)).dtype.kind == "c":
        return SlogdetResult(np.prod(np.sign(pivots := _pivots(a)), -1), np.sum(np.log(abs(pivots)), -1))
    return SlogdetResult(*run("slogdet", [a], a.shape[:-2], a.shape[:-2]))


def _in_real_numbers(a: Array) -> Array:
    """It has each eigenvalue of a Hermitian matrix twice, and each singular value of any."""
    return np.block([[a.real, -a.imag], [a.imag, a.real]])


def _lower(a: Any, triangle: str) -> Array:
    check_option("UPLO", triangle.upper(), "L", "U")
    return matrices(a) if triangle.upper() == "L" else matrices(a).mT


@defines(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    return EighResult(*run("eigh", [a := _lower(a, UPLO)], a.shape[:-1], a.shape))


@defines(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Array:
    if (a := _lower(a, UPLO)).dtype.kind == "c":
        hermitian = np.tril(a, -1) + np.tril(a, -1).conj().mT + np.triu(np.tril(a.real))
        return eigvalsh(_in_real_numbers(hermitian))[..., ::2].copy()
    return run("eigh", [a], a.shape[:-1], None)[0]


def _thin_shapes(a: Array) -> tuple[tuple[Size, ...], ...]:
    """Those of the left factor, of a diagonal, and of the right factor."""
    *stack, m, n = a.shape
    least = n if holds(n <= m) else m if holds(m <= n) else minimum(m, n)
    return (*stack, m, least), (*stack, least), (*stack, least, n)


@defines(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    check_option("mode", mode, "reduced", "r")
    left, _, right = _thin_shapes(a := matrices(a, is_square=False))
    return run("qr", [a], None, right)[0] if mode == "r" else QRResult(*run("qr", [a], left, right))


@defines(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    a = matrices(a, is_square=False)
    if compute_uv and full_matrices:
        complaint = "all the vectors of a matrix that is not square are arbitrary; pass full_matrices=False"
        ensure(a.shape[-2] == a.shape[-1], NotImplementedError, complaint)
    return SVDResult(*run("svd", [a], *_thin_shapes(a))) if compute_uv else svdvals(a)


@defines(np.linalg.svdvals)
def svdvals(x: Any) -> Array:
    if (x := matrices(x, is_square=False)).dtype.kind == "c":
        return svdvals(_in_real_numbers(x))[..., ::2].copy()
    return run("svd", [x], None, _thin_shapes(x)[1], None)[0]


def _rank(a: Array, values: Array, tolerance: Any = None) -> Any:
    """How many singular values exceed this share of the largest."""
    tolerance = np.maximum(*a.shape[-2:]) * np.finfo(a.dtype).eps if tolerance is None else tolerance
    return np.sum(values > tolerance * np.max(values, -1, keepdims=True, initial=0), -1)


@defines(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None) -> Any:
    a: Any = np.atleast_2d(as_inexact(A))
    values = svdvals(a)
    return _rank(a, values) if tol is None else np.sum(values > as_array(tol)[..., None], -1)


def _pseudoinverse(a: Array, rank: Scalar) -> Array:
    """Of one matrix. With a full rank it comes from QR, whose derivative does not mind equal singular values."""
    m, n = a.shape
    if a.dtype.kind == "c":
        blocks = _pseudoinverse(_in_real_numbers(a), 2 * rank)
        return blocks[:n, :m] + 1j * blocks[n:, :m]
    result = empty((n, m), a.dtype)

    def by_qr(a: Array, result: Array) -> None:
        q, r = run("qr", [a], a.shape, [a.shape[1]] * 2)
        assign(result, run("triangular_solve", [r, q.T], result.shape, upper=True)[0])

    def by_svd() -> None:
        u, values, vt = svd(a, full_matrices=False)
        assign(result, vt[:rank].T / values[:rank] @ u[:, :rank].T)

    either(rank == n, lambda: by_qr(a, result), lambda: either(rank == m, lambda: by_qr(a.T, result.T), by_svd))
    return result


@defines(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None) -> Array:
    a = matrices(a, is_square=False)
    result = empty(a.mT.shape, a.dtype)
    with nest(a.shape[:-2]) as stack:
        result[*stack, ...] = _pseudoinverse(
            one := a[*stack, ...], _rank(one, svdvals(one), 1e-15 if rcond is None else rcond)
        )
    return result


@defines(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Any, ...]:
    a, b = matrices(a, is_square=False), as_inexact(b)
    require(a.ndim == 2 and b.ndim in (1, 2), LinAlgError, "lstsq takes one matrix, and a vector or matrix")
    ensure(a.shape[0] == b.shape[0], LinAlgError, "Incompatible dimensions")
    values = svdvals(a := as_array(a, result_type(a, b)))
    rank = _rank(a, values, rcond if rcond is None else select(rcond < 0, np.finfo(a.dtype).eps, rcond))
    x = _pseudoinverse(a, rank) @ b
    squares = np.atleast_1d(np.sum(squared_size(a @ x - b), 0))
    has_residuals = (rank == a.shape[1]) & (a.shape[0] > a.shape[1])
    return x, squares[: choose(has_residuals, squares.size, 0)], rank.astype(np.intc), values


@defines(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = as_axes(axis, (x := as_inexact(x)).ndim)
    if isinstance(ord, Integer):
        ord = operator.index(ord)
    if ord is None or (len(axes) == 2 and isinstance(ord, str) and ord == "fro"):
        return np.sqrt(np.sum(squared_size(x), axes, keepdims=keepdims))
    require(len(axes) in (1, 2), ValueError, "Improper number of dimensions to norm.")
    size = (
        _vector_norm(np.moveaxis(x, axes, -1), ord)
        if len(axes) == 1
        else _matrix_norm(np.moveaxis(x, axes, (-2, -1)), ord)
    )
    return np.expand_dims(size, axes) if keepdims else size


@defines(np.linalg.vector_norm)
def vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    axes = as_axes(axis, (x := as_inexact(x)).ndim)
    size = _vector_norm(merged(x, axes), ord)
    return np.expand_dims(as_array(size), axes) if keepdims else size


DEFINITIONS[np.linalg.matrix_norm] = lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims)


def _vector_norm(x: Array, order: Any) -> Any:
    if not is_constant(order) or order not in (0, 1, 2, math.inf, -math.inf):
        return np.sum(abs(x) ** order, -1) ** (1 / order)
    if abs(order) == math.inf:
        return np.max(abs(x), -1, initial=0) if order > 0 else np.min(abs(x), -1)
    return norm(x, axis=-1) if order == 2 else np.sum(abs(x) if order else x != 0, -1, x.real.dtype)


def _matrix_norm(x: Array, order: Any) -> Any:
    check_option("ord", order, "fro", "nuc", 1, 2, math.inf, -1, -2, -math.inf)
    sizes = svdvals(x) if order in ("nuc", 2, -2) else np.sum(abs(x), -2 if order in (1, -1) else -1)
    return np.sum(sizes, -1) if order == "nuc" else _vector_norm(sizes, math.copysign(math.inf, order))


@defines(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    if p is None or p == 2:
        return (values := svdvals(x))[..., 0] / values[..., -1]
    return norm(x, p, (-2, -1)) * norm(inv(x), p, (-2, -1))


@defines(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Array:
    matrices(a := as_array(a))
    if (n := operator.index(n)) < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else broadcast_to(eye(a.shape[-1], dtype=a.dtype), a.shape).snapshot()
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


@defines(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    return functools.reduce(operator.matmul, map(as_array, listed(arrays)))
