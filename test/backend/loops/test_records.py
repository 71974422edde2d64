"""The fields of gathered records move together, and sums across lanes wait for the loop's end, where that is legal."""

from __future__ import annotations

import numpy as np
import pytest

from harness.loop_language import Integers, Matrix, Points, Vector, exp
from harness.optimised import Optimised


def springs(p: Points, k: Integers, force: Points):
    for i in range(len(k)):
        z, x, y = p[k[i], 2], p[k[i], 0], p[k[i], 1]
        pull = exp(-exp(x * y) - exp(z) * p[i, 1] * p[i, 1] - exp(p[i, 2]))
        force[k[i], 1] += pull * y
        force[k[i], 0] += pull * x
        force[k[i], 1] += pull
        force[k[i], 2] += pull * z


def last_record_is_short(x: Vector, y: Vector):
    for i in range((len(x) + 1) // 3):
        s = exp(-exp(x[3 * i]) - exp(x[3 * i + 1]))
        if 3 * i + 2 < len(x):
            s *= x[3 * i + 2]
        y[i] = s


def wide_records(a: Matrix, k: Integers, b: Matrix):
    for i in range(len(k) - 5):
        s = exp(-exp(a[k[i], i] * a[k[i], i + 1]) - exp(a[k[i], i + 2]) - exp(a[k[i], i + 3] * a[k[i], i + 5]))
        b[k[i], 0] += s
        b[k[i], 1] += s * s
        b[k[i], 2] += 2.0 * s
        b[k[i], 3] += 3.0 * s


def moments(x: Vector, sums: Vector, first: int, last: int):
    for i in range(len(x)):
        power = 1.0
        for j in range(first, last):
            power *= x[i]
            if x[i] > (0.1 if j <= len(sums) else 2.0):
                sums[j - 1] += power


@pytest.mark.parametrize("register_bytes", [32, 64])
def test_records(register_bytes):
    functions = springs, last_record_is_short, wide_records
    optimised = Optimised.of(functions, register_bytes=register_bytes)
    for function in functions:
        assert "vector<2xf64>" in optimised.text[function.__name__]
        optimised.check_lengths(function, (0, 3, 17, 47, 95))


def test_partial_sums():
    optimised, random = Optimised.of([moments]), np.random.default_rng(0)
    assert "memref<?x4xf64>" in optimised.text["moments"]
    for length, first, last in [(1003, 1, 10), (1003, 3, 14), (1003, 5, 2), (19, 2, 9)]:
        optimised.check(moments, random.uniform(size=length), random.uniform(size=9), first, last)
