"""Loops that are split at a crossing, and sweeps that run as wavefronts. Each has near misses that must stay right."""

from __future__ import annotations

import pytest

from harness.loop_language import Matrix, minimum
from harness.optimised import Optimised


def shortest_paths(d: Matrix, n: int):
    for k in range(n):
        for i in range(n):
            for j in range(n):
                d[i, j] = minimum(d[i, j], 0.5 * d[i, k] + 0.25 * d[k, j])


def crossing_backwards(d: Matrix, n: int):
    for i in range(n):
        for j in range(2, n - 3):
            d[i, n - 1 - j] = d[i, n - 1 - j] + 0.5 * d[i, i]


def crossing_and_recurrence(d: Matrix, n: int):
    for i in range(n):
        for j in range(1, n):
            d[i, j] = 0.25 * d[i, j - 1] + 0.5 * d[n - 1, i]


def nine_points(u: Matrix, n: int):
    for i in range(1, n - 1):
        for j in range(1, n - 1):
            u[i, j] = 0.2 * (u[i - 1, j - 1] + u[i - 1, j + 1] + u[i, j - 1] + u[i, j + 1] + u[i + 1, j - 1])


def leftwards(u: Matrix, n: int):
    for i in range(1, n):
        for j in range(1, n - 2):
            u[i, n - 1 - j] = 0.5 * (u[i, n - j] + u[i - 1, n - 3 - j])


def far_ahead(u: Matrix, n: int):
    for i in range(1, n):
        for j in range(1, n - 5):
            u[i, j] = 0.5 * (u[i, j - 1] + u[i - 1, j + 5])


def from_the_end_of_the_last_row(u: Matrix, n: int):
    for i in range(1, n):
        for j in range(1, n):
            u[i, j] = 0.5 * (u[i, j - 1] + u[i - 1, n - 1])


SPLIT, WAVEFRONTS = [shortest_paths, crossing_backwards], [crossing_and_recurrence, nine_points, leftwards]
ALL = [*SPLIT, *WAVEFRONTS, far_ahead, from_the_end_of_the_last_row]


@pytest.fixture(scope="module")
def optimised() -> Optimised:
    return Optimised.of(ALL)


@pytest.mark.parametrize("function", ALL)
def test_results(function, optimised):
    optimised.check_lengths(function, (0, 1, 3, 7, 8, 11, 12, 21))


def test_which_are_reshaped(optimised):
    assert [*filter(optimised.is_vectorised, ALL)] == SPLIT
    assert [each for each in ALL if each not in SPLIT and "step %c4" in optimised.text[each.__name__]] == WAVEFRONTS
