"""`prange` gives what `range` would: in parallel where that is certain, and otherwise in order, with a warning."""

from __future__ import annotations

import numpy as np
import pytest

import enzyme_mlir as em

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).uniform(0.1, 0.9, (40_000, 4))
TEN = np.arange(10)


@pytest.fixture(autouse=True)
def two_threads():
    before = em.get_threads()
    em.set_threads(2)
    yield
    em.set_threads(before)


def sums(x):
    total, count, columns, bins, rows = 0.0, 0, np.zeros(4), np.zeros(10), np.empty(len(x))
    for i in em.prange(len(x)):
        row = np.exp(x[i])
        row[0] = 0
        columns += row
        bins[int(10 * x[i, 1])] += x[i, 2]
        rows[i] = np.sum(row * row)
        if x[i, 0] > 0.5:
            total += rows[i]
            count += 1
    return total + np.sum(columns) + np.sum(bins * TEN) + np.sum(rows), count


def test_a_sum_may_be_returned_as_it_is() -> None:
    def middles(x):
        total = 0.0
        for i in em.prange(len(x)):
            total += np.sort(x[i])[1]
        return total

    assert em.jit(middles, tuned=False)(X[:50]) == pytest.approx(middles(X[:50]))


def test_sums_of_numbers_and_arrays() -> None:
    function = em.value_and_grad(sums, has_aux=True)
    (value, count), gradient = function(X)
    rows, is_counted = np.exp(X) * [0, 1, 1, 1], X[:, :1] > 0.5
    wanted = rows + 2 * rows**2 * (1 + is_counted) + np.floor(10 * X[:, 1:2]) * [0, 0, 1, 0]
    total = np.sum(rows + rows**2 * (1 + is_counted)) + np.floor(10 * X[:, 1]) @ X[:, 2]
    assert (value, count) == (pytest.approx(total), is_counted.sum())
    np.testing.assert_allclose(gradient, wanted)
    assert "scf.parallel" in function.mlir


def test_arrays_that_a_time_loop_swaps_and_a_derivative_in_each_iteration() -> None:
    def f(x):
        now, following = x[:, 0].copy(), np.zeros(len(x))
        for _ in range(3):
            for i in em.prange(1, len(x) - 1):
                following[i] = now[i - 1] + em.grad(lambda y: y * y)(now[i + 1])
            now, following = following, now
        return now

    compiled = em.jit(f)
    np.testing.assert_allclose(compiled(X[:9]), f(X[:9]))
    assert "scf.parallel" in compiled.mlir


def _unsafe(x, same, where):
    last = 0.0
    for i in em.prange(1, len(x)):
        x[i] += x[i - 1]
    for i in em.prange(len(x)):
        last = last / 2 + x[i]
    for i in em.prange(len(x)):
        x[where[i]] = i
    for i in em.prange(1, len(x)):
        x[i] = same[i - 1] + 1
    for _ in em.prange(len(x)):
        x[0] += 1
        last += x[0]
    for i in em.prange(len(x)):
        if i > 3:
            break
        x[i] = last
    return x


def test_a_loop_whose_iterations_meet_runs_in_order() -> None:
    ours, theirs, where = X[:50, 0].copy(), X[:50, 0].copy(), np.arange(50) // 2
    compiled = em.jit(_unsafe)
    with pytest.warns(RuntimeWarning, match="this prange runs in order") as caught:
        found = compiled(ours, ours, where)
    np.testing.assert_allclose(found, _unsafe(theirs, theirs, where))
    assert len({each.lineno for each in caught}) == 6
    assert "scf.parallel" not in compiled.mlir
