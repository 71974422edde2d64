"""Inner loops that are written out for a few lengths. Each nest has something that keeps it scalar."""

from __future__ import annotations

import pytest

from harness.loop_language import Matrix, Vector
from harness.optimised import Optimised


def steady_factors(a: Matrix, x: Vector, y: Vector, n: int):
    for i in range(1, n):
        y[i] = 0.5 * y[i - 1]
        s = 0.25
        for j in range(1, n):
            s = 0.5 * s + x[j]
            y[i] += 0.125 * s * a[j, i]


def changing_factors(a: Matrix, y: Vector, n: int):
    for i in range(n):
        s = 0.25
        for j in range(n):
            s = 0.5 * s + 0.125 * y[j] * a[j, i]
        y[i] = s


def no_rows(x: Vector, y: Vector, n: int):
    for _i in range(n, 3):
        s = 0.25
        for j in range(n):
            s = 0.5 * s + x[j + n * 100000 * (n - 2)]
        y[0] = 0.5 * y[0] + s


ALL = [steady_factors, changing_factors, no_rows]


@pytest.fixture(scope="module")
def optimised() -> Optimised:
    return Optimised.of(ALL)


@pytest.mark.parametrize("function", ALL)
def test_results(function, optimised):
    assert "cmpi eq" in optimised.text[function.__name__]
    optimised.check_lengths(function, (2, 3, 4) if function is no_rows else range(7))
