"""Whole gradients, in the shapes that the differentiator gives them, against the untuned back end."""

from __future__ import annotations

import inspect

import numpy as np
import pytest

import enzyme_mlir as em
from harness.loop_language import Matrix, Points, Vector, empty, exp, log, maximum, sin, sqrt, translate
from harness.optimised import sample, thread_count


def log_sum_exp(x: Vector):
    top, total = -9.0, 1.0
    for i in range(len(x)):
        top = maximum(top, x[i])
    for i in range(len(x)):
        total += exp(x[i] - top)
    return log(total) + 2.0 * top


def potential(p: Points):
    s = 0.0
    for i in range(len(p)):
        for j in range(i):
            x, y, z = p[i, 0] - p[j, 0], p[i, 1] - p[j, 1], p[i, 2] - p[j, 2]
            s += 1.0 / sqrt(x * x + y * y + z * z)
    return s


def pendulum(p: Vector, n: int):
    x, v, s = 1.0, 0.0, 0.0
    for t in range(5 * n):
        v -= 0.01 * (p[t % n] * sin(x) + p[0] * v)
        x += 0.01 * v
        s += x * x
    return s


def mixture(q: Matrix, means: Matrix, x: Matrix):
    s = 0.0
    for point in range(len(x)):
        likelihood = 1.0
        for part in range(len(means)):
            distance = 0.0
            for i in range(len(q)):
                z = 0.0
                for j in range(i + 1):
                    z += q[i, j] * (x[point, j] - means[part, j])
                distance += 0.5 * z * z
            likelihood += exp(-0.01 * distance)
        s += log(likelihood)
    return s


def diffusion(start: Vector, k: Vector, n: int):
    u, new = empty(n), empty(n)
    for i in range(n):
        u[i] = start[i]
    for _ in range(3):
        for i in range(1, n - 1):
            new[i] = u[i] + k[i] * (u[i - 1] + u[i + 1] - 2.0 * u[i])
        for i in range(1, n - 1):
            u[i] = new[i]
    s = 0.0
    for i in range(n):
        s += u[i] * u[i]
    return s


def sums_in_memory(a: Matrix, x: Vector):
    y, s = empty(len(x)), 0.0
    for i in range(len(x)):
        y[i] = 0.0
        for j in range(len(x)):
            y[i] += a[i, j] * x[j]
    for i in range(len(x)):
        s += y[i] * y[i]
    return s


def gradients(function):
    text = translate(inspect.getsource(function), distinct=False)
    wrt = tuple(position for position, kind in enumerate(function.__annotations__.values()) if kind != "int")
    return [em.parse(text, tuned=tuned).grad(function.__name__, wrt=wrt) for tuned in (True, False)]


def assert_same(tuned, untuned, *arguments):
    for got, wanted in zip(tuned(*arguments), untuned(*arguments), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("function", [potential, pendulum, mixture, diffusion, sums_in_memory])
def test_tuned_equals_untuned(function):
    pair = gradients(function)
    for length in (0, 1, 2, 3, 6, 19, 35, 270 if function is diffusion else 50):
        assert_same(*pair, *sample(function, length))


def test_points_take_the_lanes_when_the_inner_loops_are_short():
    """Each lane then has a tape of its own."""
    tuned, untuned = gradients(mixture)
    with thread_count(1):  # A worker's memory is not counted.
        assert_same(tuned, untuned, *sample(mixture, 35))
    assert tuned.peak_bytes >= 8 * untuned.peak_bytes


def test_the_same_element_wins_a_maximum():
    pair, rng = gradients(log_sum_exp), np.random.default_rng(0)
    for values in ([-1, 0.5, 1], [-1, -0.0, 0.0], [-10, -9]):
        for length in (0, 5, 16, 67):
            assert_same(*pair, rng.choice(np.array(values, float), length))
    assert pair[0].peak_bytes < 8 * 67 <= pair[1].peak_bytes  # The tape lives in the result.
