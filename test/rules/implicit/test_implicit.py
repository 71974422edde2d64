"""Implicit functions from Python and MLIR. The oracle is a formula, or the derivative of many iterations."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import enzyme_mlir as em

SOLVERS = Path(__file__).parent / "Inputs/solvers.mlir"
LOAD, SWEEPS = np.linspace(0, 0.5, 7), 200

LINEAR = """
func.func @given(%x: memref<?xf64>, %a: memref<?x?xf64>, %b: memref<?xf64>)
    attributes {{enzyme.implicit = {{residual = @residual{options}}}}} {{
  return
}}
func.func private @residual(%x: memref<?xf64>, %a: memref<?x?xf64>, %b: memref<?xf64>, %r: memref<?xf64>) {{
  memref.copy %b, %r : memref<?xf64> to memref<?xf64>
  linalg.matvec ins(%a, %x : memref<?x?xf64>, memref<?xf64>) outs(%r : memref<?xf64>)
  return
}}"""

TENSORS = """
func.func @roots(%p: tensor<?x2xf32>) -> (tensor<?x2xf32>, i32) attributes {enzyme.implicit = @excess} {
  %x = math.sqrt %p : tensor<?x2xf32>
  %stopped = enzyme.ignore_derivatives %x : tensor<?x2xf32> -> tensor<?x2xf32>
  %status = arith.constant 0 : i32
  return %stopped, %status : tensor<?x2xf32>, i32
}
func.func private @excess(%x: tensor<?x2xf32>, %p: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %square = arith.mulf %x, %x : tensor<?x2xf32>
  %r = arith.subf %square, %p : tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}"""


def linear(method):
    return LINEAR.format(options=f', method = "{method}"' if method else "")


@functools.cache
def tangent_with(method):
    return em.parse(linear(method), filename="f.mlir").jvp("given", 2)


def solve_with(method, a, b):
    """By the tangent of a x + b = 0 at zero."""
    return -tangent_with(method)(np.zeros(len(b)), a, np.zeros(len(b)), b)[1]


@pytest.fixture(scope="module")
def program():
    return em.load(SOLVERS)


@pytest.fixture(scope="module")
def unrolled(program):
    return program.grad("energy", wrt=(0, 1))(LOAD, 0.5, np.zeros(7), SWEEPS)


def test_a_solver_that_starts_at_its_solution_has_derivatives_of_every_order(program):
    assert program.grad("root")(4.0, 2.0, 0) == 0
    implicit = program.implicit("root", "excess")
    assert implicit.grad("root", wrt=(0, 1))(4.0, 2.0, 0) == pytest.approx((0.25, 0))
    assert implicit.hessian("root")(4.0, 2.0, 0) == pytest.approx(-1 / 32)


def test_a_loop_that_starts_at_its_fixed_point(program):
    slope = program.fixed_point("root").jvp("root", wrt=(0, 1))
    assert slope(4.0, 2.0, 0, 1.0, 5.0) == slope(4.0, 9.0, 30, 1.0, 5.0) == pytest.approx((2, 0.25))
    with pytest.raises(em.ExecutionError, match=r"solvers.mlir:6:\d+: error: the fixed-point loop has not converged"):
        slope(4.0, 9.0, 1, 1.0, 0.0)


def test_memory_does_not_depend_on_the_number_of_iterations(program, unrolled):
    gradient, peaks = program.implicit("relax", "residual").grad("energy", wrt=(0, 1)), []
    for sweeps in (SWEEPS, 100 * SWEEPS):
        assert np.allclose(np.hstack(gradient(LOAD, 0.5, np.ones(7), sweeps)), np.hstack(unrolled), rtol=1e-9)
        peaks.append(gradient.peak_bytes)
    assert peaks[0] == peaks[1]
    with pytest.raises(em.ExecutionError, match=r"solvers.mlir:\d+:1: error: 'relax' has not converged"):
        gradient(LOAD, 0.5, np.ones(7), 2)


def test_a_loop_over_buffers(program, unrolled):
    gradient = program.fixed_point("relax", method="bicgstab").grad("energy", wrt=(0, 1))
    assert np.allclose(np.hstack(gradient(LOAD, 0.5, np.ones(7), SWEEPS)), np.hstack(unrolled), rtol=1e-8)


def test_tensors_of_single_precision():
    p = np.array([[1, 4], [9, 16]], np.float32)
    assert np.allclose(em.parse(TENSORS).jvp("roots")(p, p)[1], 0.5 * np.sqrt(p))


@pytest.mark.parametrize("method", [None, "cg", "bicgstab", "direct", "sparse"])
def test_each_method_is_right_or_says_so(method):
    solve, random = functools.partial(solve_with, method), np.random.default_rng(0)

    def band(n, width):
        return np.triu(np.tril(random.normal(size=(n, n)), width), -width)

    definite = [each @ each.T + np.eye(len(each)) for each in (band(0, 0), band(1, 0), band(40, 3), band(9, 9))]
    general = [band(130, 5) + 9 * np.eye(130)] * (method != "cg")
    needing_pivots = [band(30, 3), np.eye(120)[::-1].copy()] * (method not in ("cg", "bicgstab"))
    for a in (*definite, *general, *needing_pivots):
        for scale in (1, 0, 1e-200, 1e200):
            x = random.normal(size=len(a))
            assert np.allclose(solve(a, scale * a @ x), scale * x, rtol=0, atol=1e-6 * scale)
    assert np.isnan(solve(np.eye(2), np.array([1, np.nan]))).all()
    for singular in (np.zeros((2, 2)), np.array([[0.1, 0.3], [0.3, 0.9]])):
        for b in (np.array([1.0, 0.0]), singular[0], np.zeros(2)):  # It has no solution, or many.
            with pytest.raises(em.ExecutionError, match=r"f.mlir:2:1: error: the linear system .*singular"):
                solve(singular, b)


@pytest.mark.parametrize(("method", "size"), [(None, 5), (None, 150), ("cg", 150), ("sparse", 150)])
def test_the_units_of_the_equations_do_not_matter(method, size):
    """Nor do those of a few unknowns."""
    random = np.random.default_rng(1)
    a, x = 4 * np.eye(size) + np.eye(size, k=2) + np.eye(size, k=-2), random.normal(size=size)
    units = np.resize([1e9, 1e-9], size)  # The odd cells and the even ones are two systems.
    np.testing.assert_allclose(solve_with(method, units[:, None] * a, units * (a @ x)), x, atol=1e-5)
    if size < 100:
        a += np.eye(size, k=1)
        np.testing.assert_allclose(solve_with(method, units[:, None] * a * units, units * (a @ x)) * units, x)


def test_the_sparse_method_on_random_patterns():
    random = np.random.default_rng(2)
    for size in (*range(1, 70, 3), 256, 257):
        for per_row in (0, 1, 3):
            a = scipy.sparse.random_array((size, size), density=min(per_row / size, 1), rng=random).toarray()
            a[np.arange(size), random.permutation(size) if size % 2 else np.arange(size)] += 2
            a[0] += size % 5 == 0
            x = random.normal(size=size)
            np.testing.assert_allclose(solve_with("sparse", a, a @ x), x, atol=1e-9)


def test_a_small_residual_does_not_hide_a_large_error():
    """The matrix is that of a long chain, and the error is smooth. Nor does it help that the unknowns are small."""
    loaded, size = em.parse(linear("cg")), 400
    a, x = 2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1), np.sin(np.linspace(0, np.pi, size + 2))[1:-1]
    pullback = loaded.vjp("given", 2).pullback
    assert np.allclose(a @ pullback(x.copy(), a, -a @ x, np.ones(size)), -1)
    for scale in (1, 1e-7):
        for derivative in (tangent_with("cg"), pullback):
            with pytest.raises(em.ExecutionError, match="'given' has not converged"):
                derivative(0.7 * scale * x, a, -scale * a @ x, np.ones(size))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda p: p.implicit("root", "residual"), "the unknown of 'root' must be a memref"),
        (lambda p: p.implicit("relax", "excess"), "'excess' must have the type"),
        (lambda p: p.implicit("rooot", "excess"), "no function 'rooot'"),
        (lambda p: p.implicit("root", "excess", method="lu"), "must be one of gmres, cg"),
        (lambda p: p.implicit("root", "excess", tolerance=-1.0), "must be a positive float"),
        (lambda p: p.implicit("root", "excess", max_iterations=[]), "max_iterations cannot be []"),
        (lambda p: p.fixed_point("energy"), "cannot tell which loop of 'energy'"),
    ],
)
def test_mistakes(program, ask, message):
    with pytest.raises(em.EnzymeError, match=re.escape(message)):
        ask(program)


def test_a_residual_that_reads_the_unknowns_under_another_name_stops():
    slope, x = em.parse(linear("cg")).jvp("given", 1), np.ones(1)
    with pytest.raises(em.ExecutionError, match="reads the unknowns under another name"):
        slope(x, -np.eye(1), x, np.eye(1))


def test_what_else_a_solver_writes_has_no_derivative():
    text = linear("cg").replace("  return", "memref.copy %x, %b : memref<?xf64> to memref<?xf64>\nreturn", 1)
    with pytest.raises(em.DifferentiationError, match="which holds derivatives and is not its unknown"):
        em.parse(text).jvp("given", 2, out=0)
