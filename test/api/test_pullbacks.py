"""A pullback is the derivative of the run that made it."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em
from harness.resident import bytes_in_use

C = """
#include <math.h>
#include <stdlib.h>
static double k = 2, scratch[3], *table;
static int runs;
void set(double v) { k = v; }
int count(void) { return runs; }
double noisy(double x) { return x * (rand() / (double)RAND_MAX); }
void dropout(const double *x, double *y, int n) { for (int i = 0; i < n; i++) y[i] = rand() % 2 ? x[i] : 0; }
void shaken(const double *x, double *y, int n) { for (int i = 0, r = rand(); i < n; i++) y[i] = r * x[i]; }
double scaled(double x, int n) { runs++; while (n--) x = k * sin(x); return x; }
double through_global(double x, int n) {
  double sum = 0;
  for (int i = 0; i < 3; i++) scratch[i] = x * i;
  for (int i = 0; i < n; i++) sum += scratch[i] * scratch[i];
  return sum;
}
__attribute__((noinline)) static void powers(double *to, double x, int n) {
  if (n) to[n - 1] = x * x, powers(to, x, n - 1);
}
__attribute__((noinline)) static double total(const double *from, int n) {
  return n ? *from * *from + total(from + 1, n - 1) : 0;
}
double on_heap(double x, int n, int room) {
  double *work = malloc(room * sizeof *work);
  powers(work, x, n);
  double sum = total(work, n);
  free(work);
  return sum;
}
double on_stack(double x, int n, int room) { double work[8]; powers(work, x, n); return total(work, n); }
double with_table(double x, int n, int room) {
  if (!table) table = malloc(sizeof *table), *table = 1;
  return *table * on_heap(x, n, room);
}
"""

TEXT = """
memref.global "private" @rate : memref<f64> = dense<0.9>
func.func @set(%v: f64) {
  %g = memref.get_global @rate : memref<f64>
  memref.store %v, %g[] : memref<f64>
  return
}
func.func @evolve(%u: memref<?xf64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %u, %c0 : memref<?xf64>
  scf.for %t = %c0 to %steps step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      RATE
      %v = memref.load %u[%i] : memref<?xf64>
      %s = math.sin %v : f64
      %w = arith.mulf %s, %k : f64
      memref.store %w, %u[%i] : memref<?xf64>
    }
  }
  return
}
func.func @exp(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = math.exp %x : tensor<?xf64>
  return %y : tensor<?xf64>
}
func.func @constant(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  return %zero : f64
}
func.func private @rand() -> i32 attributes {enzyme.inactive}
func.func @drawn(%x: f64, %n: index) -> (memref<?xi32>, memref<1xf64>, i32) {
  %c0 = arith.constant 0 : index
  %r = func.call @rand() : () -> i32
  %rs = memref.alloc(%n) : memref<?xi32>
  linalg.fill ins(%r : i32) outs(%rs : memref<?xi32>)
  %k = arith.sitofp %r : i32 to f64
  %v = arith.mulf %k, %x : f64
  %y = memref.alloc() : memref<1xf64>
  memref.store %v, %y[%c0] : memref<1xf64>
  return %rs, %y, %r : memref<?xi32>, memref<1xf64>, i32
}"""
GLOBAL = "%g = memref.get_global @rate : memref<f64>\n%k = memref.load %g[] : memref<f64>"
CONSTANT = "%k = arith.constant 0.9 : f64"


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    (path := tmp_path_factory.mktemp("c") / "model.c").write_text(C)
    return em.load(path)


@pytest.fixture(scope="module")
def program():
    return em.parse(TEXT.replace("RATE", CONSTANT))


def test_random_numbers_are_those_of_the_run(in_c):
    runs = [in_c.vjp("noisy")(1.0) for _ in range(3)]
    assert all(pullback(2.0) == 2 * value == 2 * pullback(1.0) for value, pullback in runs)
    kept, pullback = in_c.vjp("dropout")(np.ones(50), np.zeros(50), 50)
    assert pullback(np.ones(50)).tolist() == kept.tolist() != [kept[0]] * 50


def test_the_function_runs_once_and_later_globals_do_not_count(in_c):
    expected, before = in_c.grad("scaled")(0.3, 5), in_c.function("count")()
    _, pullback = in_c.vjp("scaled")(0.3, 5)
    in_c.function("set")(7.0)
    assert_allclose([pullback(1.0), pullback(1.0)], expected)
    assert in_c.function("count")() == before + 1


def test_runs_that_pass_through_one_global_do_not_mix(in_c):
    pullbacks = [in_c.vjp("through_global")(x, 3)[1] for x in (1.0, 2.0)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda pullback: pullback(1.0), pullbacks * 20)) == [10, 20] * 20


@pytest.mark.parametrize("name", ["on_heap", "on_stack", "with_table"])
@pytest.mark.parametrize("calls", [0, 3])
def test_memory_of_c_lasts_as_long_as_the_pullback(in_c, name, calls):
    def run():
        value, pullback = in_c.vjp(name)(2.0, 3, 100_000)
        assert [value, *(pullback(1.0) for _ in range(calls))] == [48, *[96] * calls]

    run()
    before = bytes_in_use()
    for _ in range(20):
        run()
    assert bytes_in_use() - before < 500_000


def test_arguments_and_outputs_may_change(program):
    x = np.array([0.0, 1.0])
    y, pullback = program.vjp("exp")(x)
    x[:] = y[:] = 0
    first = pullback(np.ones(2))
    first[:] = 0
    assert_allclose(pullback(np.ones(2)), [1, np.e])
    with pytest.raises(em.ArgumentError, match="adjoint 0 must have its output's shape"):
        pullback(np.ones(3))
    with pytest.raises(em.ArgumentError, match="cannot pickle a pullback"):
        pickle.dumps(pullback)


def test_a_constant_output(program):
    assert program.vjp("constant")(2.0)[1](1.0) == 0


def test_a_tape_outlives_all_else_and_is_freed():
    vjp, u = em.parse(TEXT.replace("RATE", CONSTANT)).vjp("evolve"), np.full(1000, 0.5)
    expected = vjp.pullback(u, 100, u)
    vjp(u, 100)[1](u)
    assert 800_000 < vjp.peak_bytes < 900_000, "one tape, and no copy of it"
    before = bytes_in_use()
    for _ in range(20):
        vjp(u, 100)
    assert bytes_in_use() - before < 500_000
    _, pullback = vjp(u, 100)
    del vjp
    gc.collect()
    with ThreadPoolExecutor(2) as pool:
        assert_allclose(list(pool.map(pullback, [u] * 6)), [expected] * 6)


@pytest.mark.parametrize("rate", [CONSTANT, GLOBAL])
def test_a_budget_holds(rate):
    program, u = em.parse(TEXT.replace("RATE", rate)), np.linspace(0, 1, 500)
    expected, vjp = program.vjp("evolve").pullback(u, 300, u), program.vjp("evolve", max_tape=60_000)
    _, pullback = vjp(u, 300)
    program.function("set")(0.1)
    for _ in range(2):
        assert_allclose(pullback(u), expected)
        assert 0 < vjp.peak_bytes <= 60_000


def test_other_transformations_run_the_function_once(program):
    (rs, y, r), slope = program.value_and_grad("drawn")(1.0, 2)
    assert [*rs, *y, slope] == [r] * 4
    drawn = program.batch("drawn", wrt=0)(np.ones(3), 2)[2]
    assert len({*drawn}) == 3


@pytest.mark.parametrize("mode", [None, "forward", "reverse"])
def test_a_jacobian_is_of_one_run_or_refused(in_c, mode):
    jacobian = in_c.jacobian("shaken", mode=mode)
    assert len({*np.diag(jacobian(np.ones(8), np.zeros(8), 8))}) == 1
    with pytest.raises(em.ExecutionError, match="runs 'shaken' several times"):
        jacobian(np.ones(9), np.zeros(9), 9)


def test_a_hessian_refuses_a_changing_global(in_c):
    with pytest.raises(em.EnzymeError, match="runs 'scaled' several times"):
        in_c.hessian("scaled")


def test_a_pullback_that_keeps_nothing_takes_a_strided_adjoint():
    same = em.parse("func.func @f(%x: tensor<2x2xf64>) -> tensor<2x2xf64> { return %x : tensor<2x2xf64> }")
    adjoint = np.arange(4.0).reshape(2, 2).T
    assert_allclose(same.vjp("f")(np.ones((2, 2)))[1](adjoint), adjoint)
