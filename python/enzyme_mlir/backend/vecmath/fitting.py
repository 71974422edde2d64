"""Where the constants come from: polynomials interpolate at Chebyshev's nodes, in 60 digits, when first needed."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from fractions import Fraction

PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680")

_PRECISE = Context(prec=60)

Function = Callable[[Decimal], Decimal]


def split(number: Fraction, bits: int, count: int) -> list[float]:
    """Positive parts of `bits` bits each, whose sum approaches `number`."""
    parts = []
    for _ in range(count):
        unit = Fraction(2) ** (math.frexp(number)[1] - bits)
        part = number // unit * unit
        parts.append(float(part))
        number -= part
    return parts


@functools.cache
def fit(function: Function, low: float, high: float, degree: int) -> list[float]:
    """The coefficients, lowest first, of a polynomial that is nearly the closest to `function` on [low, high]."""
    with localcontext(_PRECISE):
        # Rounding keeps the nodes, and so the code, independent of the C library's cosine.
        angles = (math.pi * (i + 0.5) / (degree + 1) for i in range(degree + 1))
        nodes = [Decimal(f"{(low + high) / 2 + (high - low) / 2 * math.cos(angle):.9f}") for angle in angles]
        differences = [function(node) for node in nodes]
        for order in range(1, degree + 1):
            for i in range(degree, order - 1, -1):
                differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
        coefficients: list[Decimal] = []
        for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
            shifted, kept = [difference, *coefficients], [*coefficients, Decimal(0)]
            coefficients = [higher - node * lower for higher, lower in zip(shifted, kept, strict=True)]
    return [float(coefficient) for coefficient in coefficients]


def _series(x: Decimal, denominator: Callable[[int], int]) -> Decimal:
    """The sum of x^n / denominator(n)."""
    total, power = Decimal(0), Decimal(1)
    for n in itertools.count():
        term = power / denominator(n)
        if abs(term) < Decimal("1e-45"):
            break
        total, power = total + term, power * x
    return total


def exp_tail(r: Decimal) -> Decimal:
    """exp(r) = 1 + r + r^2 exp_tail(r)"""
    return _series(r, lambda n: math.factorial(n + 2))


def sin_tail(z: Decimal) -> Decimal:
    """sin(r) = r + r^3 sin_tail(r^2)"""
    return -_series(-z, lambda n: math.factorial(2 * n + 3))


def log_tail(z: Decimal) -> Decimal:
    """log((1 + s) / (1 - s)) = 2s + s^3 log_tail(s^2)"""
    return 2 * _series(z, lambda n: 2 * n + 3)


def log_far_tail(z: Decimal) -> Decimal:
    """log_tail(z) = 2/3 + z log_far_tail(z)"""
    return 2 * _series(z, lambda n: 2 * n + 5)


def erf_tail(z: Decimal) -> Decimal:
    """erf(x) = x + x erf_tail(x^2)"""
    root_pi = (Decimal(PI.numerator) / PI.denominator).sqrt()
    return 2 / root_pi * _series(-z, lambda n: math.factorial(n) * (2 * n + 1)) - 1


def log_erfc(t: Decimal) -> Decimal:
    """erf(1 + t) = 1 - exp(log_erfc(t))"""
    x = 1 + t
    return (1 - x - x * erf_tail(x * x)).ln()
