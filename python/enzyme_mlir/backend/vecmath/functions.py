"""The algorithms, each written once for f32 and f64, scalars and vectors. All are within 4 ulp, and need an FMA.

Each reduces its argument to a short interval and evaluates a polynomial there. Arguments that are both rare and
hard (a huge angle, an overflowing power) go to `library`, the C library's function applied to every lane.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from enzyme_mlir.backend.vecmath import fitting
from enzyme_mlir.backend.vecmath.fitting import LN2, PI, fit, split
from enzyme_mlir.backend.vecmath.numbers import DOUBLE, Mask, Real, branch, fma, polynomial

Library = Callable[[], Real]


def _approximate(x: Real, function: fitting.Function, low: float, high: float, degrees: tuple[int, int]) -> Real:
    """`degrees` are for f32 and for f64."""
    return polynomial(x, fit(function, low, high, degrees[x.format == DOUBLE]))


def _rounder(x: Real) -> float:
    """Adding this to a number rounds it to an integer, which the low bits of the sum then hold."""
    return 1.5 * 2.0**x.format.fraction_bits


def _unless_rare(usual: Mask, result: Real, library: Library) -> Real:
    """`result` in the `usual` lanes. The C library is called only if there are others."""
    return branch(usual, lambda: result, lambda: usual.pick(result, library()))


def _reduce_exponential(x: Real) -> tuple[Real, Real]:
    """x = k log 2 + r. Gives r, and a number whose low bits are k plus twice the exponent's bias."""
    rounder = _rounder(x) + 2 * x.format.bias
    rounded = fma(x, float(1 / LN2), rounder)
    k = rounded - rounder
    for part in split(LN2, x.format.fraction_bits + 1, 2):
        x = fma(k, -part, x)
    return x, rounded


def _expm1_near_zero(r: Real, degrees: tuple[int, int]) -> Real:
    return fma(r * r, _approximate(r, fitting.exp_tail, -0.347, 0.347, degrees), r)


def exp(x: Real, correction: Real | None = None) -> Real:
    """exp(x + correction), for a correction far below x."""
    low, high = (-746, 710) if x.format == DOUBLE else (-104, 89)
    r, rounded = _reduce_exponential(x.at_least(low).at_most(high))
    near_one = _expm1_near_zero(r if correction is None else r + correction, (4, 9))
    # 2^k comes as two factors, so that overflow and gradual underflow happen in the last product alone.
    exponents, shift = rounded.bits(), x.format.fraction_bits
    half = exponents >> 1
    first, second = (half << shift).real(), ((exponents - half) << shift).real()
    return fma(near_one, first, first) * second


def tanh(x: Real) -> Real:
    """expm1(2x) / (expm1(2x) + 2), which does not cancel near zero."""
    size = abs(x).at_most(20)
    r, rounded = _reduce_exponential(size + size)
    scale = ((rounded.bits() - x.format.bias) << x.format.fraction_bits).real()
    grown = fma(_expm1_near_zero(r, (5, 10)), scale, scale - 1)
    return (grown / (grown + 2)).call("llvm.copysign", x)


def _reduce_logarithm(x: Real) -> tuple[Real, Real]:
    """A positive, normal x = 2^e m with m between the roots of 1/2 and of 2. Gives e and m."""
    format_, shift = x.format, x.format.fraction_bits
    least = format_.bits(math.sqrt(0.5))
    moved = x.bits() + (format_.bits(1) - least)
    exponent = ((moved >> shift) + format_.bits(2.0**shift)).real() - (2.0**shift + format_.bias)
    return exponent, ((moved & ((1 << shift) - 1)) + least).real()


def log(x: Real, correction: Real | None = None) -> Real:
    """log(x) + correction, from log m = 2 atanh((m - 1) / (m + 1))."""
    shift = x.format.fraction_bits
    subnormal = x < 2.0 ** (1 - x.format.bias)
    exponent, m = _reduce_logarithm(subnormal.pick(x * 2.0**shift, x))
    exponent = exponent - subnormal.pick(shift, 0)
    f = m - 1
    s = f / (m + 1)
    z = s * s
    near_zero = fma(s, fma(z, _approximate(z, fitting.log_tail, 0, 0.0295, (2, 6)), -f), f)
    result = fma(exponent, float(LN2), near_zero if correction is None else near_zero + correction)
    special = x.equals(0).pick(-math.inf, (x < 0).pick(math.nan, x))
    return ((x > 0) & (x < math.inf)).pick(result, special)


def log1p(x: Real) -> Real:
    rounded = x + 1
    return x.equals(0).pick(x, log(rounded, (x - (rounded - 1)) / rounded))


def _sin_near_zero(r: Real) -> Real:
    z = r * r
    # Adding +0 to the cube is what makes sin(-0) come out as -0.
    return fma(fma(r, z, 0), _approximate(z, fitting.sin_tail, 0, 2.4675, (4, 7)), r)


def _sin_after_turns(x: Real, half_turns: Real, parity: Real, library: Library) -> Real:
    """sin(x - half_turns pi), negated where the low bit of `parity` is set."""
    r = x
    for part in split(PI, x.format.fraction_bits + 1, 3):
        r = fma(half_turns, -part, r)
    signed = (r.bits() ^ (parity.bits() << (x.format.width - 1))).real()
    return _unless_rare(abs(x) < (2.0**24 if x.format == DOUBLE else 2.0**10), _sin_near_zero(signed), library)


def sin(x: Real, library: Library) -> Real:
    rounded = fma(x, float(1 / PI), _rounder(x))
    return _sin_after_turns(x, rounded - _rounder(x), rounded, library)


def cos(x: Real, library: Library) -> Real:
    rounded = fma(x, float(1 / PI), 0.5) + _rounder(x)
    return _sin_after_turns(x, (rounded - _rounder(x)) - 0.5, rounded, library)


def recurrent_sin(x: Real, library: Library) -> Real:
    """A loop's state moves smoothly, so a branch around the reduction is predicted, and halves the latency."""
    return branch(abs(x) < 1.57, lambda: _sin_near_zero(x), lambda: sin(x, library))


def _exact_sum(larger: Real, smaller: Real) -> tuple[Real, Real]:
    total = larger + smaller
    return total, (larger - total) + smaller


def _exact_product(left: Real, right: Real) -> tuple[Real, Real]:
    product = left * right
    return product, fma(left, right, -product)


def _long_log(x: Real) -> tuple[Real, Real]:
    """The logarithm of a positive, normal f64, as the sum of two: its error is multiplied by up to 700 in a power."""
    exponent, m = _reduce_logarithm(x)
    f, divisor = m - 1, m + 1
    inverse = 1 / divisor
    s = f * inverse
    s_low = fma(-s, m - (divisor - 1), fma(-s, divisor, f)) * inverse
    z, z_low = _exact_product(s, s)
    cube, cube_low = _exact_product(z, s)
    cube_low = fma(z * 3, s_low, fma(z_low, s, cube_low))
    two_thirds, two_thirds_low = split(Fraction(2, 3), 53, 2)
    factor, factor_low = _exact_sum(x.lift(two_thirds), z * polynomial(z, fit(fitting.log_far_tail, 0, 0.0295, 7)))
    tail, tail_low = _exact_product(cube, factor)
    tail_low = fma(cube, factor_low + two_thirds_low, fma(cube_low, factor, tail_low))
    ln2, ln2_low = split(LN2, 40, 2)  # Short enough for the product with an exponent to be exact.
    head, head_low = _exact_sum(exponent * ln2, s + s)
    total, total_low = _exact_sum(head, tail)
    return _exact_sum(total, fma(exponent, ln2_low, fma(s_low, 2, tail_low) + (head_low + total_low)))


def pow_(x: Real, y: Real, library: Library) -> Real:
    size = abs(x)
    if x.format == DOUBLE:
        logarithm, logarithm_low = _long_log(size)
        power, power_low = _exact_product(y, logarithm)
        result = exp(power, fma(y, logarithm_low, power_low))
    else:
        wide = y.to(DOUBLE) * log(size.to(DOUBLE))
        power, result = wide.to(x.format), exp(wide).to(x.format)
    half = y * 0.5
    is_whole, is_even = y.call("llvm.trunc").equals(y), half.call("llvm.trunc").equals(half)
    usual = (size > 2.0 ** (1 - x.format.bias)) & (size < math.inf) & (abs(power) < 700) & ((x > 0) | is_whole)
    return _unless_rare(usual, is_even.pick(result, result.call("llvm.copysign", x)), library)


def erf(x: Real) -> Real:
    size, limit = abs(x), 6 if x.format == DOUBLE else 4
    near = fma(size, _approximate(size * size, fitting.erf_tail, 0, 1, (6, 12)), size)
    far = 1 - exp(_approximate(size.at_most(limit) - 1, fitting.log_erfc, 0, limit - 1, (8, 23)))
    return (size < 1).pick(near, far).call("llvm.copysign", x)
