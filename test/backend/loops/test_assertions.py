"""Checks leave the loops that they can, and the loops that keep them are still vectorised and divided."""

import inspect

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir.backend.assertions import hoisting
from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from harness.loop_language import Integers, Matrix, Vector, translate
from harness.optimised import fenced, thread_count

N = 12


def triangle(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(n):
        for j in range(i + 1):
            s += x[i - j] * a[i, j]
    return s


def flattened(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(1, n // 3):
        for j in range(3):
            s += x[i * 3 + j] * x[(i - 1) * (n // 4) + j]
    return s


def edges(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(n):
        if i != 0:
            s += x[i - 1]
        if i + 1 < n:
            s += x[i + 1]
        s += x[0 if i == n - 1 else i + 1] * x[(i + n - 1) % n] * x[i // 2]
    return s


def padded_convolution(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(n):
        for j in range(n):
            for k in range(3):
                for m in range(3):
                    row, column = i + k - 1, j + m - 1
                    if row >= 0:  # noqa: SIM102 (the loop language has no `and`)
                        if row < n:  # noqa: SIM102
                            if column >= 0:  # noqa: SIM102
                                if column < n:
                                    s += a[row, column] * x[k * 3 + m]
    return s


def sparse_rows(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(n - 1):
        for k in range(p[i], p[i + 1]):
            s += x[p[k]] * x[n - 1]
    return s


def under_a_float(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for i in range(n):
        if a[0, i] > 0.0:
            s += x[i]
    return s


def rewritten_indices(x: Vector, a: Matrix, p: Integers, n: int):
    s = 0.0
    for _ in range(3):
        for i in range(n):
            s += x[p[i]]
        for i in range(n):
            p[i] = n - 1 - p[i]
    return s


def load(function, **options):
    return em.parse(translate(inspect.getsource(function), distinct=False), **options)


def sample():
    rng = np.random.default_rng(0)
    return [fenced(each) for each in (rng.normal(size=N), np.abs(rng.normal(size=(N, N))), np.arange(N))]


@pytest.mark.parametrize(
    "function", [triangle, flattened, edges, padded_convolution, sparse_rows, under_a_float, rewritten_indices]
)
def test_arrays_that_just_fit_pass_the_test_before_the_loop(function, monkeypatch):
    def fail_instead(loop):
        with ir.InsertionPoint(loop):
            require(build.constant(ir.IntegerType.get_signless(1), 0), "assertion", "the slow version")
        keep_as_written(loop)

    keep_as_written = hoisting.keep_as_written
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")
    monkeypatch.setattr(hoisting, "keep_as_written", fail_instead)
    compiled = load(function).function(function.__name__)
    assert compiled(*sample(), N) == pytest.approx(function(*sample(), N))
    x, a, p = sample()
    with pytest.raises(em.ExecutionError, match="the slow version"):
        compiled(x[:8], a, p, N)


def test_a_cautious_test_falls_back_on_the_checks():
    x, a, p = sample()
    a[0, 5:] = -1
    gradient = load(under_a_float).grad("under_a_float")
    assert gradient(fenced(x[:5]), a, p, N).tolist() == [1] * 5
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        gradient(fenced(x[:4]), a, p, N)


INTERPOLATION = """
func.func @f(%table: memref<?xf64>, %at: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %at, %c0 : memref<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %t = memref.load %at[%i] : memref<?xf64>
    %is_used = arith.cmpf une, %t, %zero : f64
    %next = scf.if %is_used -> f64 {
      %whole = arith.fptosi %t : f64 to i64
      %k = arith.index_cast %whole : i64 to index
      %cell = arith.subi %k, %c1 : index
      %v = memref.load %table[%cell] : memref<?xf64>
      %product = arith.mulf %v, %t : f64
      %term = math.sin %product : f64
      %sum = arith.addf %s, %term : f64
      scf.yield %sum : f64
    } else {
      scf.yield %s : f64
    }
    scf.yield %next : f64
  }
  return %total : f64
}"""


def test_checks_that_stay_run_in_vectors_and_in_threads():
    """A lane that is off, under the branch or past the end, has an index of -1."""
    f, table = em.parse(INTERPOLATION).function("f"), fenced(np.array([1.0, 2.0]))
    assert "enzyme.threads" in f.assembly() and "mulpd" in f.assembly()
    for count in 3, 100_003:
        at = np.resize([0, 1.5, 2.5], count)
        with thread_count(2):
            assert f(table, at) == pytest.approx(np.sin(at * np.resize([0, 1, 2], count)).sum())
            for bad in 3.0, 0.5, np.nan, np.inf, -1e300:
                at[-1] = bad
                with pytest.raises(em.ArgumentError, match=r"argument 0 \(table\) is indexed out of bounds"):
                    f(table, at)


@pytest.mark.parametrize("method", ["grad", "jacobian", "hessian", "checkpoints", "batch"])
def test_checks_that_stay_survive_every_transformation(method):
    program, table = em.parse(INTERPOLATION), fenced(np.array([1.0, 2.0]))
    if method == "batch":
        batched = program.batch(program.grad("f"), wrt=1)
        f = lambda table, at: batched(table, at[None])  # noqa: E731
    else:
        f = program.grad("f", max_tape=1000) if method == "checkpoints" else getattr(program, method)("f")
    assert np.sum(f(table, np.array([1.5]))) == pytest.approx(
        -2.25 * np.sin(1.5) if method == "hessian" else 1.5 * np.cos(1.5)
    )
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        f(table, np.array([1.5, 3.0]))


def test_a_function_that_is_checked_beforehand_is_left_as_it_was():
    gradient = load(sparse_rows).grad("sparse_rows")
    functions = gradient.mlir.split("func.func ")
    assert [each.split("(")[0] for each in functions if "cf.assert" in each] == ["private @sparse_rows_dry_run"]
