"""The table of NumPy's ufuncs.

An entry gives a rule for each kind of dtype: `b`ool, `i`nt, `u`nsigned, `f`loat and `c`omplex. A rule is the name of
an op, or a function of numbers of that dtype. Both arms of a `select` are differentiated, so each must stay finite.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_inexact, pick
from enzyme_mlir.frontend.python.library.ufuncs import COMPARISONS, Rule, ufunc
from enzyme_mlir.frontend.python.values.broadcasting import elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.guarding import Doubt, guarded, quotient
from enzyme_mlir.frontend.python.values.loops import either, fold
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    FLOAT,
    INT,
    Scalar,
    call_libm,
    cast,
    compare_floats,
    emit,
    known_value,
    make_complex,
    real_part_of,
    require,
    select,
)
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of, defining_op

_MOST_MULTIPLIED = 16


def _libm(name: str) -> Rule:
    return functools.partial(call_libm, name)


def _choosing(name: str) -> Rule:
    return lambda x, y: emit(name, guarded(x, Doubt.POLES), guarded(y, Doubt.POLES))


def _same(x: Scalar) -> Scalar:
    return x


def real(z: Scalar) -> Scalar:
    return emit("complex.re", z, dtype=real_part_of(z.dtype))


def imaginary(z: Scalar) -> Scalar:
    return emit("complex.im", z, dtype=real_part_of(z.dtype))


def _complex_product(z: Scalar, w: Scalar) -> Scalar:
    """`complex.mul` spends most of its time on infinities, which NumPy does not."""
    (a, b), (c, d) = (real(z), imaginary(z)), (real(w), imaginary(w))
    return make_complex(a * c - b * d, a * d + b * c, z.dtype)


def _integer_division(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """Rounded down. NumPy gives 0 for both if `y` is 0."""
    if x.dtype.kind == "u":
        safe = select(y == 0, 1, y)
        return select(y == 0, 0, emit("arith.divui", x, safe)), emit("arith.remui", x, safe)
    safe = select((y == 0) | (y == -1), 1, y)
    quotient, rest = emit("arith.divsi", x, safe), emit("arith.remsi", x, safe)
    is_high = (rest != 0) & ((rest < 0) != (y < 0))
    return select(safe == y, quotient - is_high, x * y), select(is_high, rest + y, rest)


def _float_remainder(x: Scalar, y: Scalar) -> Scalar:
    rest = emit("arith.remf", x, y)
    return select((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _float_floor_division(x: Scalar, y: Scalar) -> Scalar:
    return select(y == 0, x / y, np.rint((x - _float_remainder(x, y)) / y))


def _multiplied(x: Scalar, times: int) -> Scalar:
    if times < 2:
        return x if times else cast(1, x.dtype)
    half = _multiplied(x, times // 2)
    return half * half * x if times % 2 else half * half


def _float_power(x: Scalar, y: Scalar) -> Any:
    exponent = known_value(y)
    if exponent is not None and abs(exponent) <= _MOST_MULTIPLIED and exponent == int(exponent):
        return _multiplied(x, int(exponent)) if exponent >= 0 else 1 / _multiplied(x, -int(exponent))
    if exponent in (0.5, -0.5, -1.5):
        root = np.sqrt(x)
        return root if exponent > 0 else 1 / (root * x if exponent < -1 else root)
    return emit("math.powf", x, y)


def _integer_power(x: Scalar, y: Scalar) -> Scalar:
    if (exponent := known_value(y)) is not None and 0 <= exponent <= _MOST_MULTIPLIED:
        return _multiplied(x, exponent)
    require(y >= 0, ValueError, "integers to negative integer powers are not allowed")
    return cast(emit("math.ipowi", cast(x, INT), cast(y, INT)), x.dtype)


def _complex_power(z: Scalar, w: Scalar) -> Scalar:
    made = defining_op(w.value)
    if made is not None and made.name == "complex.create":
        exponent, turn = map(constant_of, made.operands)
        if turn == 0 and exponent is not None and exponent in range(-_MOST_MULTIPLIED, _MOST_MULTIPLIED + 1):
            return _multiplied(z, int(exponent)) if exponent >= 0 else 1 / _multiplied(z, -int(exponent))
    return emit("complex.pow", z, w)


def _turned(z: Scalar, quarters: int = 1) -> Scalar:
    """Times `1j` or `-1j`. A product would lose the sign of a zero, which chooses the side of a branch cut."""
    return make_complex(-quarters * imaginary(z), quarters * real(z), z.dtype)


def _roots(z: Scalar, sign: int) -> tuple[Scalar, ...]:
    """The parts of sqrt(sign (z - 1)) and of sqrt(z + 1). Kahan's inverse functions are made of these."""
    x, y = real(z), imaginary(z)
    one, other = np.sqrt(make_complex(sign * (x - 1), sign * y, z.dtype)), np.sqrt(make_complex(x + 1, y, z.dtype))
    return real(one), imaginary(one), real(other), imaginary(other)


def _complex_arcsin(z: Scalar) -> Scalar:
    a, b, c, d = _roots(z, -1)
    return make_complex(np.arctan2(real(z), a * c - b * d), np.arcsinh(a * d - b * c), z.dtype)


def _complex_arccos(z: Scalar) -> Scalar:
    a, b, c, d = _roots(z, -1)
    return make_complex(2 * np.arctan2(a, c), np.arcsinh(b * c - a * d), z.dtype)


def _complex_arccosh(z: Scalar) -> Scalar:
    a, b, c, d = _roots(z, 1)
    return make_complex(np.arcsinh(a * c + b * d), 2 * np.arctan2(b, c), z.dtype)


def _sign(x: Scalar) -> Scalar:
    return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


def _log_of_sum(x: Scalar, y: Scalar, scale: float = 1) -> Scalar:
    """Selects, unlike `abs` and `maximum`, make it smooth where the two are equal."""
    high, low = select(x < y, y, x), select(x < y, x, y)
    gap = select(np.isinf(high) & (x == y), 0, low - high)
    return high + np.log1p(np.exp(gap * scale)) / scale


def _truncated_remainder(x: Scalar, y: Scalar) -> Scalar:
    return emit("arith.remsi", x, select((y == 0) | (y == -1), 1, y))


def _common_divisor(x: Scalar, y: Scalar) -> Scalar:
    """Euclid needs fewer than one and a half steps for each bit."""

    def step(pair: tuple[Scalar, Scalar]) -> tuple[Scalar, Scalar]:
        return select(pair[1] == 0, *pair), either(pair[1] == 0, lambda: pair[1], lambda: pair[0] % pair[1])

    return fold([12 * x.dtype.itemsize], (abs(x), abs(y)), lambda pair, _: step(pair))[0]


def _scaled_by_power_of_two(x: Scalar, exponent: Scalar) -> Scalar:
    """In three steps, since the whole power may not be a double."""
    x, rest = cast(x, FLOAT), cast(exponent, INT)
    for _ in range(3):
        step = np.minimum(np.maximum(rest, -1022), 1023)
        x, rest = x * emit("arith.bitcast", (step + 1023) << 52, dtype=FLOAT), rest - step
    return x


def _shift(name: str) -> Rule:
    """A count that is too large shifts everything out, where MLIR's result would be poison."""

    def shift(x: Scalar, count: Scalar) -> Scalar:
        bits = 8 * x.dtype.itemsize
        fits = Scalar(build.compare("ult", count.value, bits), BOOL)
        shifted = emit(name, x, select(fits, count, bits - 1))
        return shifted if name == "arith.shrsi" else select(fits, shifted, 0)

    return shift


def _comparison(function: np.ufunc, integers: str, floats: int, **others: Rule) -> None:
    """`floats` is a predicate of `arith.cmpf`."""

    def compare(x: Scalar, y: Scalar) -> Scalar:
        predicate = integers if integers in ("eq", "ne") else ("s" if x.dtype.kind == "i" else "u") + integers
        if x.dtype == y.dtype:
            return Scalar(build.compare(predicate, x.value, y.value), BOOL)
        signed = x if x.dtype.kind == "i" else y
        return select(
            signed < 0,
            bool(function(signed is y, signed is x)),
            function(*(cast(each, np.dtype("u8")) for each in (x, y))),
        )

    ufunc(function, biu=compare, f=functools.partial(compare_floats, floats), **others)
    COMPARISONS.add(function)


def _logical(name: str) -> Rule:
    return lambda x, y: emit(name, cast(x, BOOL), cast(y, BOOL))


ufunc(np.add, b="arith.ori", iu="arith.addi", f="arith.addf", c="complex.add")
ufunc(np.subtract, iu="arith.subi", f="arith.subf", c="complex.sub")
ufunc(np.multiply, b="arith.andi", iu="arith.muli", f="arith.mulf", c=_complex_product)
ufunc(np.divide, f=quotient, c="complex.div")
ufunc(np.floor_divide, iu=lambda x, y: _integer_division(x, y)[0], f=_float_floor_division)
ufunc(np.remainder, iu=lambda x, y: _integer_division(x, y)[1], f=_float_remainder)
ufunc(np.fmod, i=_truncated_remainder, u=np.remainder, f="arith.remf")
ufunc(np.reciprocal, iu=lambda x: select(abs(x) == 1, x, 0), fc=lambda x: 1 / x)
ufunc(np.gcd, iu=_common_divisor)
ufunc(np.lcm, iu=lambda x, y: abs(x) // _common_divisor(x, y) * abs(y))
ufunc(np.float_power, f=_float_power, c=_complex_power)
ufunc(np.power, iu=_integer_power, f=_float_power, c=_complex_power)
ufunc(np.negative, iu=lambda x: 0 - x, f="arith.negf", c="complex.neg")
ufunc(np.positive, iufc=_same)
ufunc(np.absolute, bu=_same, i=lambda x: select(x < 0, -x, x), f="math.absf", c="complex.abs")
ufunc(np.fabs, f="math.absf")
ufunc(np.conjugate, iuf=_same, c="complex.conj")
ufunc(np.square, iufc=lambda x: x * x)
ufunc(np.maximum, b="arith.ori", i="arith.maxsi", u="arith.maxui", f=_choosing("arith.maximumf"))
ufunc(np.minimum, b="arith.andi", i="arith.minsi", u="arith.minui", f=_choosing("arith.minimumf"))
ufunc(np.fmax, biu=np.maximum, f=_choosing("arith.maxnumf"))
ufunc(np.fmin, biu=np.minimum, f=_choosing("arith.minnumf"))
ufunc(np.sign, iu=_sign, f=lambda x: select(x != x, math.nan, _sign(x)), c="complex.sign")
ufunc(np.heaviside, f=lambda x, y: select(x == 0, y, np.maximum(np.sign(x), 0)))
ufunc(np.copysign, f="math.copysign")
ufunc(np.signbit, f=lambda x: np.copysign(1, x) < 0)
ufunc(np.nextafter, f=_libm("nextafter"))
ufunc(np.spacing, f=lambda x: np.nextafter(x, select(x < 0, -math.inf, math.inf)) - x)
ufunc(np.ldexp, f=_scaled_by_power_of_two)

ufunc(np.sqrt, f="math.sqrt", c="complex.sqrt")
ufunc(np.cbrt, f="math.cbrt")
ufunc(np.exp2, f="math.exp2", c=lambda z: np.exp(z * math.log(2)))
ufunc(np.exp, f="math.exp", c="complex.exp")
ufunc(np.expm1, f="math.expm1", c="complex.expm1")
ufunc(np.log, f="math.log", c="complex.log")
ufunc(np.log1p, f="math.log1p", c="complex.log1p")
ufunc(np.log2, f="math.log2", c=lambda z: np.log(z) / math.log(2))
ufunc(np.log10, f="math.log10", c=lambda z: np.log(z) / math.log(10))
ufunc(np.sin, f="math.sin", c="complex.sin")
ufunc(np.cos, f="math.cos", c="complex.cos")
ufunc(np.tan, f="math.tan", c="complex.tan")
ufunc(np.tanh, f="math.tanh", c="complex.tanh")
ufunc(np.sinh, f="math.sinh", c=lambda z: _turned(np.sin(_turned(z)), -1))
ufunc(np.cosh, f="math.cosh", c=lambda z: np.cos(_turned(z)))
ufunc(np.arcsin, f="math.asin", c=_complex_arcsin)
ufunc(np.arccos, f="math.acos", c=_complex_arccos)
ufunc(np.arctan, f="math.atan", c=lambda z: _turned(np.arctanh(_turned(z)), -1))
ufunc(np.arcsinh, f="math.asinh", c=lambda z: _turned(np.arcsin(_turned(z)), -1))
ufunc(np.arccosh, f="math.acosh", c=_complex_arccosh)
ufunc(np.arctanh, f="math.atanh", c=lambda z: (np.log1p(z) - np.log1p(-z)) * 0.5)
ufunc(np.logaddexp, f=_log_of_sum)
ufunc(np.logaddexp2, f=lambda x, y: _log_of_sum(x, y, math.log(2)))
ufunc(np.deg2rad, np.radians, f=lambda x: x * (math.pi / 180))
ufunc(np.rad2deg, np.degrees, f=lambda x: x * (180 / math.pi))
ufunc(np.arctan2, f="math.atan2")
ufunc(np.hypot, f=_libm("hypot"))

ufunc(np.floor, biu=_same, f="math.floor")
ufunc(np.ceil, biu=_same, f="math.ceil")
ufunc(np.trunc, biu=_same, f="math.trunc")
ufunc(np.rint, f="math.roundeven", c=lambda z: make_complex(np.rint(real(z)), np.rint(imaginary(z)), z.dtype))
ufunc(np.isnan, biu=lambda x: False, fc=lambda x: x != x)
ufunc(
    np.isfinite,
    biu=lambda x: True,
    f=lambda x: abs(x) < math.inf,
    c=lambda z: np.isfinite(real(z)) & np.isfinite(imaginary(z)),
)
ufunc(
    np.isinf,
    biu=lambda x: False,
    f=lambda x: abs(x) == math.inf,
    c=lambda z: np.isinf(real(z)) | np.isinf(imaginary(z)),
)

ufunc(np.bitwise_and, biu="arith.andi")
ufunc(np.bitwise_or, biu="arith.ori")
ufunc(np.bitwise_xor, biu="arith.xori")
ufunc(np.invert, biu=lambda x: x ^ ~x.dtype.type(0))
ufunc(np.bitwise_count, iu=lambda x: emit("math.ctpop", abs(x)))
ufunc(np.left_shift, iu=_shift("arith.shli"))
ufunc(np.right_shift, i=_shift("arith.shrsi"), u=_shift("arith.shrui"))
ufunc(np.logical_and, biufc=_logical("arith.andi"))
ufunc(np.logical_or, biufc=_logical("arith.ori"))
ufunc(np.logical_xor, biufc=_logical("arith.xori"))
ufunc(np.logical_not, biufc=lambda x: ~cast(x, BOOL))

_comparison(np.equal, "eq", 1, c="complex.eq")
_comparison(np.greater, "gt", 2)
_comparison(np.greater_equal, "ge", 3)
_comparison(np.less, "lt", 4)
_comparison(np.less_equal, "le", 5)
_comparison(np.not_equal, "ne", 13, c="complex.neq")


@defines(np.divmod)
def _divmod(x1: Any, x2: Any) -> tuple[Any, Any]:
    return DEFINITIONS[np.floor_divide](x1, x2), DEFINITIONS[np.remainder](x1, x2)


@defines(np.modf)
def _modf(x: Any) -> tuple[Any, Any]:
    x = as_inexact(x)
    return pick(np.isinf(x), 0, x - (whole := np.trunc(x))), whole


@defines(np.frexp)
def _frexp(x: Any) -> tuple[Any, Any]:
    def exponent(x: Scalar) -> Scalar:
        return cast(select(np.isfinite(x) & (x != 0), call_libm("logb", x) + 1, 0), np.dtype(np.intc))

    exponents = elementwise(exponent, np.dtype(np.intc), x := as_inexact(x))
    return np.ldexp(x, -exponents), exponents
