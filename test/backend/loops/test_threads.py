"""Loops divided among threads, and the pool that runs them."""

from __future__ import annotations

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.backend.threads import division
from harness.loop_language import Integers, Matrix, Vector, empty, exp, maximum
from harness.optimised import Optimised, sample, thread_count


def rows(a: Matrix, x: Vector, y: Vector, s: float):
    top = -9.0
    for i in range(len(y)):
        y[i] = 0.0
        for j in range(len(x)):
            y[i] += a[i, j] * x[j]
        s += y[i]
        top = maximum(top, y[i])
    return s + top


def pairs(x: Vector, forces: Vector):
    s = 0.0
    for i in range(len(x)):
        for j in range(i):
            d = x[i] - x[j]
            s += d * d
            forces[i] += d
            forces[j] -= d
    return s


def histogram(x: Vector, k: Integers, counts: Vector):
    for i in range(len(x)):
        counts[k[i]] += exp(x[i])


def inside_a_recurrence(a: Matrix, x: Vector):
    for _ in range(2):
        y = empty(len(x))
        for i in range(len(x)):
            y[i] = 0.0
            for j in range(len(x)):
                y[i] += a[i, j] * x[j]
        for i in range(len(x)):
            x[i] = y[i]


def substitution(a: Matrix, x: Vector):
    for i in range(len(x)):
        for j in range(i):
            x[i] -= 0.1 * a[i, j] * x[j]


DIVISIBLE = [rows, pairs, histogram, inside_a_recurrence]


@pytest.fixture(scope="module")
def divided():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(division, "SHARE_WORK", 1)
        patch.setattr(division, "COPY_WORK", 0)
        return Optimised.of([*DIVISIBLE, substitution], threads=True)


@pytest.mark.parametrize("function", [*DIVISIBLE, substitution])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_results_are_unchanged(divided, function, count):
    assert ("enzyme.run_shares" in divided.text[function.__name__]) == (function in DIVISIBLE)
    with thread_count(count):
        divided.check_lengths(function, (0, 1, 4, 7, 70))


def forces(divided):
    x, result = sample(pairs, 300)
    return divided.run("pairs", x, result), result.tobytes()


def test_results_repeat_exactly_whoever_else_is_calling(divided):
    with thread_count(3), ThreadPoolExecutor(4) as callers:
        assert set(callers.map(forces, [divided] * 60)) == {forces(divided)}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_its_own_pool(divided):
    with thread_count(3):
        expected = forces(divided)
        if (child := os.fork()) == 0:
            signal.alarm(30)
            os._exit(forces(divided) != expected or len(os.listdir("/proc/self/task")) != 3)
    assert os.waitpid(child, 0)[1] == 0


def test_the_number_comes_from_the_setting_or_the_variable_or_the_affinity(monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_THREADS", "7")
    with thread_count(3):
        assert em.get_threads() == 3
    assert em.get_threads() == 7
    monkeypatch.delenv("ENZYME_MLIR_THREADS")
    allowed = os.sched_getaffinity(0)
    assert em.get_threads() == len(allowed)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert em.get_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    with pytest.raises(ValueError, match="at least 1"):
        em.set_threads(0)


PARALLEL = """
func.func @parallel(%x: memref<?x?xf64>, %k: memref<?xindex>, %y: memref<?x?xf64>, %sums: memref<?xf64>) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %x, %c0 : memref<?x?xf64>
  %columns = memref.dim %x, %c1 : memref<?x?xf64>
  %r:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%rows, %columns) step (%c1, %c2) init (%zero, %zero) -> (f64, f64) {
    %v = memref.load %x[%i, %j] : memref<?x?xf64>
    %e = math.exp %v : f64
    %row = memref.load %k[%i] : memref<?xindex>
    memref.store %e, %y[%row, %j] : memref<?x?xf64>
    %old = memref.atomic_rmw addf %e, %sums[%j] : (f64, memref<?xf64>) -> f64
    scf.reduce(%e, %v : f64, f64) {
    ^bb0(%a: f64, %b: f64):
      %c = arith.addf %a, %b : f64
      scf.reduce.return %c : f64
    }, {
    ^bb0(%a: f64, %b: f64):
      %c = arith.maximumf %a, %b : f64
      scf.reduce.return %c : f64
    }
  }
  return %r#0, %r#1 : f64, f64
}

func.func @checked(%x: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  scf.forall (%i) in (%n) {
    %v = memref.load %x[%i] : memref<?xf64>
    %ok = arith.cmpf ogt, %v, %zero : f64
    cf.assert %ok, "not positive"
    %log = math.log %v : f64
    memref.store %log, %x[%i] : memref<?xf64>
  }
  return
}"""


def test_a_parallel_loop_is_taken_at_its_word():
    rng = np.random.default_rng(0)
    x, order, y, sums = rng.normal(size=(501, 400)), rng.permutation(501), np.zeros((501, 400)), np.ones(400)
    function = em.parse(PARALLEL).function("parallel")
    assert "enzyme.run_shares" in function.assembly()
    with thread_count(3):
        total, top = function(x, order, y, sums)
    terms = np.exp(x) * (np.arange(400) % 2)
    np.testing.assert_allclose([total, top], [terms.sum(), x[:, 1::2].max()])
    np.testing.assert_allclose(y[order], terms)
    np.testing.assert_allclose(sums, 1 + terms.sum(axis=0))


def test_a_failure_in_any_share_is_raised_and_leaves_the_pool_usable():
    function = em.parse(PARALLEL).function("checked")
    with thread_count(3):
        for position in (0, -1):
            x = np.ones(200_000)
            x[position] = -1
            with pytest.raises(em.ExecutionError, match="not positive"):
                function(x)
        function(x := np.full(200_000, np.e))
    np.testing.assert_allclose(x, 1)
