"""What may be done to the rounding of a loop, and what may not."""

from __future__ import annotations

import numpy as np
import pytest

from harness.loop_language import Vector
from harness.optimised import Optimised


def plain_sum(x: Vector):
    s = 0.0
    for i in range(len(x)):
        s += x[i]
    return s


def sum_in_memory(x: Vector, s: Vector):
    for i in range(len(x)):
        s[0] += x[i]
    return s[0]


def kahan(x: Vector):
    s, c = 0.0, 0.0
    for i in range(len(x)):
        y = x[i] - c
        t = s + y
        s, c = t, (t - s) - y
    return s


def neumaier(x: Vector):
    s, c = 0.0, 0.0
    for i in range(len(x)):
        t = s + x[i]
        c += (s - t) + x[i] if abs(s) >= abs(x[i]) else (x[i] - t) + s
        s = t
    return s + c


def kahan_in_memory(x: Vector, s: Vector):
    for i in range(len(x)):
        y = x[i] - s[1]
        t = s[0] + y
        s[1] = (t - s[0]) - y
        s[0] = t
    return s[0]


def rounds_every_partial_sum(x: Vector):
    s = 0.0
    for i in range(len(x)):
        s = ((s + x[i]) + 6755399441055744.0) - 6755399441055744.0
    return s


SUMS = [plain_sum, sum_in_memory, kahan, neumaier, kahan_in_memory, rounds_every_partial_sum]
TERMS = np.random.default_rng(0).normal(size=1001) * 10.0 ** np.random.default_rng(1).integers(-8, 9, 1001)


def outcomes(optimised, function):
    def arguments():
        return [TERMS, np.zeros(2)][: len(function.__annotations__)]

    return optimised.run(function.__name__, *arguments()), function(*arguments())


@pytest.fixture(scope="module")
def relaxed():
    return Optimised.of(SUMS)


@pytest.mark.parametrize("function", SUMS[:2])
def test_a_plain_sum_is_reordered(relaxed, function):
    assert relaxed.is_vectorised(function)
    ours, theirs = outcomes(relaxed, function)
    assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("function", SUMS[2:])
def test_a_sum_that_watches_its_rounding_is_exact(relaxed, function):
    ours, theirs = outcomes(relaxed, function)
    assert ours == theirs


def test_strict_keeps_every_order():
    strict = Optimised.of(SUMS, strict=True, threads=True)
    for function in SUMS:
        ours, theirs = outcomes(strict, function)
        assert ours == theirs


DIVISIONS = """
func.func @{name}(%x: memref<?xf64>, %y: memref<?xf64>) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %one) -> f64 {{
    %a = memref.load %x[%i] : memref<?xf64>
    %b = memref.load %y[%i] : memref<?xf64>
    %p = arith.divf %s, %b {flags} : f64
    %q = arith.divf %a, %b {flags} : f64
    %t = arith.divf %one, %b : f64
    %u = arith.subf %p, %q : f64
    %next = arith.subf %u, %t : f64
    scf.yield %next : f64
  }}
  return %r : f64
}}"""


def test_divisions_share_a_reciprocal_only_if_they_allow_it():
    text = DIVISIONS.format(name="shared", flags="fastmath<arcp>") + DIVISIONS.format(name="exact", flags="")
    optimised = Optimised(text, strict=True)
    x, y = np.linspace(1, 2, 9), np.linspace(3, 7, 9)
    expected = 1.0
    for a, b in zip(x, y, strict=True):
        expected = expected / b - a / b - 1 / b
    assert [optimised.text[name].count("divf") for name in ("shared", "exact")] == [1, 3]
    assert optimised.run("shared", x, y) == pytest.approx(expected, rel=1e-14)
    assert optimised.run("exact", x, y) == expected
