"""The derivative of each routine, written once on matrices. `linear.py` makes both modes of it.

Where no derivative exists, a rule divides by zero. That stops the program with the reason, unless what is divided is
zero too. So the part of a result that is not used may be singular.
"""

from __future__ import annotations

import math
from dataclasses import replace

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.rules.algebra.linear import Linear, matrix_rule
from enzyme_mlir.rules.algebra.matrices import (
    ACROSS,
    DOWN,
    Matrix,
    apply,
    cellwise,
    failure_of,
    has_flag,
    is_on_diagonal,
    routine,
)
from enzyme_mlir.rules.algebra.operators import Identity, Inverse, Permutation, Triangle
from enzyme_mlir.rules.linalg.builders import counter

_SINGULAR = "cannot differentiate the LU factors or the determinant here, because the matrix is singular"
_DEPENDENT = "the QR factors have no derivative here, because the columns of the matrix are not independent"
_ONLY_VALUES = "use only the values, and only their first derivatives"
_EQUAL_EIGENVALUES = f"the eigenvectors have no derivative here, because two eigenvalues are equal: {_ONLY_VALUES}"
_EQUAL_SINGULAR_VALUES = (
    f"the singular vectors have no derivative here, because singular values are equal or zero: {_ONLY_VALUES}"
)
_NOISE = {"f32": 16 * 2.0**-23, "f64": 64 * 2.0**-52}
"""How far apart, relative to the matrix, rounding may leave two numbers that are equal."""

# Products and solves.


@matrix_rule("gemm", varying=2)
def product(op: ir.Operation, da: Linear, db: Linear, a: Matrix, b: Matrix, c: Matrix) -> Linear:
    da, a = (da.T, a.T) if has_flag(op, "first_transposed") else (da, a)
    db, b = (db.T, b.T) if has_flag(op, "second_transposed") else (db, b)
    return da @ b + a @ db


def _triangular(op: ir.Operation, dt: Linear, t: Matrix) -> tuple[Linear, Triangle]:
    """The triangle of `trsm` or `trmm` as a factor on the left, after its tangent."""
    triangle = Triangle.of(op, t)
    triangle = triangle.T if has_flag(op, "on_right") else triangle
    dt = dt.weighted(not triangle.upper, not triangle.unit_diagonal, triangle.upper)
    return dt.T if triangle.transposed else dt, triangle


@matrix_rule("trmm", varying=2)
def multiply(op: ir.Operation, dt: Linear, db: Linear, t: Matrix, b: Matrix, x: Matrix) -> Linear:
    dt, triangle = _triangular(op, dt, t)
    return (triangle @ db.T + dt @ b.T).T if has_flag(op, "on_right") else triangle @ db + dt @ b


@matrix_rule("trsm", varying=2)
def substitute(op: ir.Operation, dt: Linear, db: Linear, t: Matrix, b: Matrix, x: Matrix) -> Linear:
    dt, triangle = _triangular(op, dt, t)
    inverse = triangle.inverse(failure_of(op))
    return (inverse @ (db.T - dt @ x.T)).T if has_flag(op, "on_right") else inverse @ (db - dt @ x)


@matrix_rule("getrs", "potrs", varying=2)
def solve(op: ir.Operation, da: Linear, db: Linear, a: Matrix, b: Matrix, *others: Matrix) -> Linear:
    *factors, x = others
    inverse = Inverse(a, tuple(factors), failure_of(op), transposed=has_flag(op, "transposed"))
    return inverse @ (db - (da.T if inverse.transposed else da) @ x)


@matrix_rule("laswp")
def permute(op: ir.Operation, db: Linear, b: Matrix, swaps: Matrix, x: Matrix) -> Linear:
    return Permutation(swaps, transposed=has_flag(op, "transposed")) @ db


@matrix_rule("quotient", varying=2)
def divide(op: ir.Operation, dx: Linear, dy: Linear, x: Matrix, y: Matrix, out: Matrix) -> Linear:
    return _over(dx - dy * out, y, failure_of(op))


# Factorisations.


@matrix_rule("potrf")
def cholesky(op: ir.Operation, da: Linear, a: Matrix, factor: Matrix) -> Linear:
    lower = Triangle(factor)
    inverse = lower.inverse()
    half = inverse @ da.weighted(1, 0.5, 0) @ inverse.T
    return (lower @ (half + half.T).weighted(1, 0.5, 0)).weighted(1, 1, 0)


@matrix_rule("getrf")
def lu(op: ir.Operation, da: Linear, a: Matrix, factors: Matrix, swaps: Matrix) -> Linear:
    """The routine takes and gives transposes, as LAPACK does. Each factor is made square with part of an identity.

    The pivot of the last row cancels, so it becomes 1 too, and may be zero. Any other zero stops even the product with
    `upper`, which could turn an adjoint into zeros before the inverse sees it.
    """
    m, n = factors.extent(ACROSS), factors.extent(DOWN)

    def with_ones(cell: ir.Value) -> ir.Value:
        is_late = build.compare("uge", build.integer("addi", counter(0), 1), m)
        return build.select(build.integer("andi", is_on_diagonal(), is_late), build.constant(cell.type, 1), cell)

    def times(d: Linear, triangle: Triangle) -> Linear:
        """A program that handles a singular matrix itself never uses these tangents, so only an adjoint stops it."""
        checked = replace(triangle, failure=_SINGULAR)
        return d.then(lambda x: x @ (checked if failure_of(op) else triangle), lambda x: x @ checked.T)

    lower = Triangle(factors.T.resized(m, m), unit_diagonal=True)
    upper = Triangle(cellwise(with_ones, factors.T.resized(n, n)), upper=True)
    inner = times(lower.inverse() @ (Permutation(swaps) @ da.T), upper.inverse())
    return (lower @ inner.weighted(1, 0, 0) + times(inner.weighted(0, 1, 1), upper)).T


@matrix_rule("geqrf")
def qr(op: ir.Operation, da: Linear, a: Matrix, q: Matrix, r: Matrix) -> tuple[Linear, Linear]:
    leading = Identity(r.extent(ACROSS), r.extent(DOWN))
    square = r @ leading
    square = cellwise(
        lambda cell, sure: build.select(is_on_diagonal(), sure, cell), square, _denoised(square, abs(square).reduced())
    )
    c = da @ leading @ Triangle(square, upper=True).inverse(_DEPENDENT)
    inner = q.T @ c
    below = inner.weighted(1, 0, 0)
    turn = below - below.T
    return q @ (turn - inner) + c, (q.T @ da - turn @ r).weighted(0, 1, 1)


@matrix_rule("syev")
def eigh(op: ir.Operation, da: Linear, a: Matrix, w: Matrix, v: Matrix) -> tuple[Linear, Linear]:
    half = (da.T if has_flag(op, "upper") else da).weighted(1, 0.5, 0)
    moved, gaps = (half + half.T) @ v, _between(w, w - w.T)
    turn = _over(v.T @ moved, gaps, _EQUAL_EIGENVALUES)
    return _apart(moved.dots(v), gaps, turn, _EQUAL_EIGENVALUES), v @ turn


@matrix_rule("gesvd")
def svd(op: ir.Operation, da: Linear, a: Matrix, u: Matrix, s: Matrix, vt: Matrix) -> tuple[Linear, Linear, Linear]:
    def outwards(moved: Linear, vectors: Matrix) -> Linear:
        """How vectors leave the space that they span, if that is not the whole."""
        is_whole = build.compare("eq", vectors.extent(DOWN), vectors.extent(ACROSS))
        far = build.constant(s.real, math.inf)
        divisors = cellwise(lambda _, value: build.select(is_whole, far, value), vectors, sure)
        return _over(moved - vectors @ (vectors.T @ moved), divisors, _EQUAL_SINGULAR_VALUES)

    v, gaps, sure = vt.T, _between(s, s - s.T), _denoised(s, s.reduced("arith.maximumf"))
    moved = da @ v
    half = (u.T @ moved) * 0.5
    alike = _over(half + half.T, gaps, _EQUAL_SINGULAR_VALUES)
    opposite = _over(half - half.T, _between(s, s + s.T), _EQUAL_SINGULAR_VALUES)
    du, dv = u @ (alike + opposite) + outwards(moved, u), v @ (alike - opposite) + outwards(da.T @ u, v)
    # A matrix that is not square has further singular values of zero, which a value of zero is equal to.
    is_square = build.compare("eq", u.extent(DOWN), v.extent(DOWN))
    nearest = cellwise(
        lambda gap, size: build.select(is_square, gap, apply("arith.minimumf", gap, size)), abs(gaps), sure
    )
    return du, _apart(moved.dots(u), nearest, alike, _EQUAL_SINGULAR_VALUES), dv.T


# Values that may be equal.


def _over(d: Linear, divisors: Matrix, failure: str | None) -> Linear:
    return d.then(lambda x: Matrix.of(*routine("quotient", x.tensor, divisors.tensor, failure=failure)))


def _denoised(x: Matrix, scale: Matrix) -> Matrix:
    """With zero in each cell that rounding could have made of a zero."""

    def denoise(cell: ir.Value, size: ir.Value) -> ir.Value:
        is_noise = apply("OLE", apply("math.absf", cell), apply("arith.mulf", size, _NOISE[str(cell.type)]))
        return build.select(is_noise, build.constant(cell.type, 0), cell)

    return cellwise(denoise, x, scale)


def _between(values: Matrix, pairs: Matrix) -> Matrix:
    """A divisor for each pair of different values. On the diagonal it is infinite."""
    far, sure = build.constant(values.real, math.inf), _denoised(pairs, abs(values).reduced("arith.maximumf"))
    return cellwise(lambda cell: build.select(is_on_diagonal(), far, cell), sure)


def _apart(d_values: Linear, gaps: Matrix, turn: Linear, failure: str) -> Linear:
    """If the vectors have an adjoint, equal values must have none.

    The logarithm of the identity shows why. It gives the vectors an adjoint of zero, though their turning matters.
    """

    def checked(adjoint: Matrix) -> Matrix:
        if turn.value is None:
            return adjoint
        one, zero = (build.constant(gaps.real, number) for number in (1, 0))
        ties = cellwise(lambda gap: build.select(apply("OEQ", gap, zero), one, zero), gaps).reduced()
        alone = cellwise(lambda count: build.select(apply("OEQ", count, zero), one, zero), ties)
        return Matrix.of(*routine("quotient", adjoint.held, alone.held, failure=failure))

    return d_values.then(lambda x: x, checked)
