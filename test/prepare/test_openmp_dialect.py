"""The `omp` dialect, run from Python on our own threads."""

from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em

PROGRAM = em.load(Path(__file__).with_name("Inputs") / "directives.mlir")
X = np.array([0.9, -1.3, 1.1, 0.7, -0.8, 1.2, 0.6])


def loops(x, threads):
    return np.max(x**2) * np.sum(x[x > 0] ** 2) + x.sum()


def team(x, threads):
    parts = np.array([x[0] * np.prod(x[np.arange(len(x)) // 2 % threads == t]) for t in range(threads)])
    return parts @ np.roll(parts, -1) + x[1] ** 2 + x[2] ** 2


@pytest.fixture
def restored_threads():
    yield
    em.set_threads(None)


@pytest.mark.parametrize("model", [loops, team])
def test_both_modes_follow_the_number_of_threads(model, restored_threads):
    gradient, tangent = PROGRAM.value_and_grad(model.__name__), PROGRAM.jvp(model.__name__)
    for threads in (1, 2, 5):
        em.set_threads(threads)
        slopes = [(model(X + step, threads) - model(X - step, threads)) / 2e-6 for step in 1e-6 * np.eye(len(X))]
        value, found = gradient(X)
        assert value == pytest.approx(model(X, threads))
        assert found == pytest.approx(slopes, abs=1e-7)
        assert tangent(X, X)[1] == pytest.approx(found @ X)
