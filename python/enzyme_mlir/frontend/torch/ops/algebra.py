"""Linear algebra and the FFT, by the ops of `dialect/algebra.py`. They stop a call where PyTorch would set `info`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from mlir import ir

from enzyme_mlir.dialect import ops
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
from enzyme_mlir.frontend.torch.ops.networks import multiply
from enzyme_mlir.frontend.torch.ops.pointwise import conjugate
from enzyme_mlir.frontend.torch.ops.reductions import extreme, norm
from enzyme_mlir.frontend.torch.scalars import Scalar, element_type, number, sqrt, where, with_slope
from enzyme_mlir.frontend.torch.table import lowers

_TERMS = 18
"""So many of the exponential's series reach double precision, for a matrix whose norm is at most 1."""


def _apply(name: str, operands: Sequence[Array], results: Sequence[Shaped], **flags: bool) -> list[Array]:
    if name != "fft" and any(each.dtype.is_complex for each in operands):
        raise NotImplementedError("for complex numbers")
    attributes = {flag: ir.BoolAttr.get(True) for flag, is_set in flags.items() if is_set}
    op = ops.create(f"enzyme.{name}", [each.value for each in operands], [*map(tensor_type, results)], attributes)
    return [*map(Array.of, op.results, results)]


def _of_each(name: str, a: Array, count: int) -> list[Array]:
    """An op that gives numbers for a matrix, and tensors only for a stack."""
    stack = reshaped(a, [math.prod(a.shape[:-2]), *a.shape[-2:]])
    return _apply(name, [stack], [Form(stack.shape[:1], a.dtype)] * count)


def _transposed(a: Array) -> Array:
    return permuted(a, [*range(a.rank - 2), -1, -2])


def _symmetric(a: Array, *, from_upper: bool) -> Array:
    """One triangle gives the values, but PyTorch shares their derivatives evenly between the two."""

    def cell(own: Scalar, mirrored: Scalar) -> Scalar:
        is_upper = position(a.rank - 1) > position(a.rank - 2)
        return with_slope(where(is_upper == from_upper, own, mirrored), own + mirrored, 0.5)

    return elementwise(a, cell, a, _transposed(a))


def _solved(name: str, out: Shaped, a: Array, b: Array, *, left: bool = True, **flags: bool) -> Array:
    """Stacks are broadcast. Without `left`, it is x a = b."""
    a, b = converted(a, Form([*out.shape[:-2], *a.shape[-2:]], out.dtype)), converted(b, out)
    if left:
        return _apply(name, [a, b], [b], **flags)[0]
    flags |= {"upper": not flags["upper"]} if "upper" in flags else {}
    return _transposed(_apply(name, [_transposed(a), b := _transposed(b)], [b], **flags)[0])


@lowers("_linalg_solve_ex")
def solve(out: Any, a: Array, b: Array, left: bool = True, check_errors: bool = False) -> list[Array | None]:
    form: Shaped = out[0]
    if b.rank == 1 or [*map(formula, b.shape)] == [*map(formula, a.shape[:-1])]:
        form, b = Form([*form.shape, 1], form.dtype), reshaped(b, [*b.shape, 1])
    return [_solved("solve", form, a, b, left=left), None, None, filled(out[3], 0)]


@lowers("linalg_solve_triangular")
def solve_triangular(
    out: Shaped, a: Array, b: Array, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    return _solved("triangular_solve", out, a, b, left=left, upper=upper, unit_diagonal=unitriangular)


@lowers("cholesky_solve")
def cholesky_solve(out: Shaped, b: Array, factor: Array, upper: bool = False) -> Array:
    """PyTorch gives the triangle that it does not read the derivative that it would have in the whole product."""
    factor = _transposed(factor) if upper else factor
    row, column = factor.rank - 2, factor.rank - 1
    lower = elementwise(factor, lambda a: with_slope(where(position(column) > position(row), 0, a), a, 1), factor)
    return _solved("solve", out, _transposed(lower), _solved("solve", out, lower, b))


@lowers("linalg_inv_ex")
def inverse(out: Any, a: Array, check_errors: bool = False) -> list[Array]:
    return [*_apply("inverse", [a], [a]), filled(out[1], 0)]


@lowers("linalg_cholesky_ex")
def cholesky(out: Any, a: Array, upper: bool = False, check_errors: bool = False) -> list[Array]:
    (lower,) = _apply("cholesky", [_symmetric(a, from_upper=upper)], [a])
    return [_transposed(lower) if upper else lower, filled(out[1], 0)]


lowers("_linalg_det")(lambda out, a: [*_of_each("det", a, 1), None, None])
lowers("_linalg_slogdet")(lambda out, a: [*_of_each("slogdet", a, 2), None, None])
lowers("_linalg_check_errors")(lambda out, *arguments, is_matrix: None)


@lowers("_linalg_eigh")
def eigh(out: Any, a: Array, triangle: str = "L", compute_v: bool = True) -> list[Array]:
    return _apply("eigh", [_symmetric(a, from_upper=triangle.upper() == "U")], [out[0], a])


def _thin(a: Array) -> tuple[Form, Form, Form]:
    *stack, rows, columns = a.shape
    rank = torch.sym_min(rows, columns)
    return tuple(Form([*stack, *axes], a.dtype) for axes in ([rows, rank], [rank], [rank, columns]))  # type: ignore[return-value]


@lowers("_linalg_svd")
def svd(out: Any, a: Array, full_matrices: bool = False, compute_uv: bool = True, driver: Any = None) -> list[Array]:
    if full_matrices and compute_uv and a.shape[-1] != a.shape[-2]:
        raise NotImplementedError("with full_matrices=True, for a matrix that is not square")
    return _apply("svd", [a], _thin(a))


@lowers("linalg_qr")
def qr(out: Any, a: Array, mode: str = "reduced") -> list[Array]:
    if mode == "complete" and a.shape[-2] > a.shape[-1]:
        raise NotImplementedError("with mode='complete', for a tall matrix")
    return _apply("qr", [a], _thin(a)[::2])


@lowers("linalg_matrix_exp")
def exponential(out: Shaped, a: Array) -> Array:
    """Halve each matrix until it is small, sum its Taylor series, and square that as often."""
    axes, identity = [a.rank - 2, a.rank - 1], tabulated(a, lambda *at: at[-2] == at[-1])
    sizes = norm(Form([], a.dtype.to_real()), a.detached(), 2, axes)
    halvings = elementwise(
        sizes, lambda x: where((x > 1) & (x < math.inf), x, 1).apply("math.log2").apply("math.ceil"), sizes
    )
    small = elementwise(a, lambda x, n: x * (-n).apply("math.exp2"), a, halvings)

    def repeated(count: Any, start: Array, step: Callable[[Scalar, Array], Array]) -> Array:
        return updated(start, [count], lambda x, at: step(at[0], x))

    def horner(step: Scalar, x: Array) -> Array:
        return elementwise(a, lambda one, p: one + p / (_TERMS - step), identity, multiply(a, small, x))

    def square(step: Scalar, x: Array) -> Array:
        return elementwise(a, lambda n, p, old: where(n > step, p, old), halvings, multiply(a, x, x), x)

    most = extreme(halvings, range(a.rank), is_largest=True)[[0] * a.rank].maximum(0)
    return repeated(most, repeated(_TERMS, identity, horner), square)


# The FFT


def _transformed(z: Array, axes: Sequence[int], *, is_forward: bool) -> Array:
    """Only the inverse is scaled, as in NumPy."""
    for axis in axes:
        order = [*range(z.rank)]
        order[axis], order[-1] = order[-1], order[axis]
        last = permuted(z, order)
        rows = reshaped(last, [math.prod(last.shape[:-1]), last.shape[-1]])
        z = permuted(reshaped(_apply("fft", [rows], [rows], inverse=not is_forward)[0], last.shape), order)
    return z


def _normalised(out: Shaped, z: Array, count: Size, halves: int, *, is_forward: bool) -> Array:
    """PyTorch divides by the square root of the count, `halves` times."""

    def cell(value: Scalar) -> Scalar:
        n, value = number(count, element_type(torch.float64)), value.to(element_type(out.dtype))
        divisor = [n.like(1), sqrt(n), n][halves]
        return value * ((1 if is_forward else n) / divisor)

    return elementwise(out, cell, z)


@lowers("_fft_c2c")
def fft(out: Shaped, z: Array, axes: Sequence[int], halves: int, is_forward: bool) -> Array:
    count = math.prod(z.shape[axis] for axis in axes)
    return _normalised(out, _transformed(z, axes, is_forward=is_forward), count, halves, is_forward=is_forward)


@lowers("_fft_r2c")
def real_fft(out: Shaped, x: Array, axes: Sequence[int], halves: int, is_one_sided: bool) -> Array:
    form = Form(x.shape, out.dtype)
    whole = fft(form, converted(x, form), axes, halves, True)
    return Box.along(x.shape, axes[-1], 0, out.shape[axes[-1]]).read(whole)


@lowers("_fft_c2r")
def inverse_real_fft(out: Shaped, z: Array, axes: Sequence[int], halves: int, length: Size) -> Array:
    *others, last = axes
    half = _transformed(z, others, is_forward=False)

    def mirrored(*at: Scalar) -> Scalar:
        is_given = 2 * at[last] <= length
        cell = half[replaced(at, last, where(is_given, at[last], -at[last] + length))]
        return where(is_given, cell, conjugate(cell))

    whole = _transformed(tabulated(Form(out.shape, z.dtype), mirrored), [last], is_forward=False)
    return _normalised(out, whole, math.prod(out.shape[axis] for axis in axes), halves, is_forward=False)
