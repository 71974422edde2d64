"""The `math` dialect. A rule must stay accurate in the tails, where the textbook form cancels or overflows."""

from __future__ import annotations

from collections.abc import Callable
from math import log as ln
from math import nan, pi

from mlir import ir

from enzyme_mlir.interfaces.registry import inactive, integer_ops, register, rewrites
from enzyme_mlir.interfaces.terms import (
    Term,
    cos,
    cosh,
    equal,
    exp,
    function,
    log,
    maximum,
    real,
    sign,
    sin,
    sinh,
    sqrt,
    where,
)
from enzyme_mlir.interfaces.values import scalar_of, with_scalar
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.families import Rule, elementwise

integer_power, integer_difference = function("math.fpowi"), function("arith.subi")


def hypot(x: Term, y: Term | float) -> Term:
    largest = maximum(abs(x), abs(y))
    across, up = x / largest, y / largest
    return largest * sqrt(across * across + up * up)


def _tanh(d: Term, x: Term, out: Term) -> Term:
    decay = exp(-2 * abs(x))  # 1 - out * out is all rounding error beyond |x| = 19.
    return d * (4 * decay / ((total := 1 + decay) * total))


def _atan2(d: Term, y: Term, x: Term, out: Term) -> tuple[Term, Term]:
    radius = hypot(x, y)
    return (scaled := d / radius) * (x / radius), -scaled * (y / radius)


def by_base(d: Term, x: Term, y: Term) -> Term:
    """d y x^(y - 1). At y = 0 the power is written x^y / x, or 1 if x is 0 too, so that every order is 0 there."""
    is_constant = equal(y, 0)
    return d * y * x ** where(is_constant, y, y - 1) / where(is_constant & ~equal(x, 0), x, 1)


def _powf(d: Term, x: Term, y: Term, out: Term) -> tuple[Term, Term]:
    """No factor may be a NaN or infinite needlessly: at the next order, reverse mode runs what was not selected too."""
    at_zero = equal(x, 0)
    by_y = d * where(at_zero, 0, out) * log(where(at_zero, 1, abs(x)))
    return by_base(d, x, y), where((x < 0) & ~equal(d, 0), by_y + nan, by_y)


def lower_integer_power(power: Callable[[Term, Term], Term], x: Term, n: Term, count: Term) -> Term:
    """x^(n - 1), to be scaled by `count`, which is n as a float. It is 1 for n = 0, and the least n does not wrap."""
    return power(x, where(count > 0, integer_difference(n, 1), n)) / where(count < 0, x, 1)


def _fpowi(d: Term, x: Term, n: Term, out: Term) -> tuple[Term, None]:
    count = real(n, like=x)
    return d * count * lower_integer_power(integer_power, x, n, count), None


def _clampf(d: Term, x: Term, low: Term, high: Term, out: Term) -> tuple[Term, Term, Term]:
    """It is max(min(x, high), low)."""
    raised, lowered = (x < low) | (high < low), x > high
    return where(raised | lowered, 0, d), where(raised, d, 0), where(lowered & ~raised, d, 0)


RULES: dict[str, Rule] = {
    "absf": lambda d, x, out: where(x < 0, -d, d),
    "copysign": lambda d, x, y, out: (d * (sign(x) * sign(y)), None),
    "clampf": _clampf,
    "fma": lambda d, x, y, z, out: (d * y, d * x, d),
    "sqrt": lambda d, x, out: where(equal(out, 0), 0, (d * 0.5) / out),
    "rsqrt": lambda d, x, out: (d * -0.5) * out / x,
    "cbrt": lambda d, x, out: d * (out / x) / 3,
    "powf": _powf,
    "fpowi": _fpowi,
    "exp": lambda d, x, out: d * out,
    "exp2": lambda d, x, out: d * (out * ln(2)),
    "expm1": lambda d, x, out: d * exp(x),
    "log": lambda d, x, out: d / x,
    "log2": lambda d, x, out: (d / ln(2)) / x,
    "log10": lambda d, x, out: (d / ln(10)) / x,
    "log1p": lambda d, x, out: d / (1 + x),
    "sin": lambda d, x, out: d * cos(x),
    "cos": lambda d, x, out: -d * sin(x),
    "tan": lambda d, x, out: d * (1 + out * out),
    "asin": lambda d, x, out: d / sqrt((1 - x) * (1 + x)),
    "acos": lambda d, x, out: -d / sqrt((1 - x) * (1 + x)),
    "atan": lambda d, x, out: d / (1 + x * x),
    "atan2": _atan2,
    "sinh": lambda d, x, out: d * cosh(x),
    "cosh": lambda d, x, out: d * sinh(x),
    "tanh": _tanh,
    "asinh": lambda d, x, out: d / hypot(x, 1),
    "acosh": lambda d, x, out: d / (sqrt(x - 1) * sqrt(x + 1)),
    "atanh": lambda d, x, out: d / ((1 - x) * (1 + x)),
    "erf": lambda d, x, out: d * (2 / pi**0.5 * exp(-(x * x))),
    "erfc": lambda d, x, out: d * (-2 / pi**0.5 * exp(-(x * x))),
}
_COSTS = {"absf": 1, "copysign": 1, "clampf": 2, "fma": 1, "sqrt": 6, "rsqrt": 12, "sin": 24, "cos": 24}
_LIBRARY_CALL = 44
_AS_WRITTEN = ("acosh", "asinh", "atan2", "cbrt", "log2", "log10", "powf")

for _name, _rule in RULES.items():
    elementwise(f"math.{_name}", _rule, as_written=_name in _AS_WRITTEN, strong_tangents=_name == "powf")
    register(f"math.{_name}", cost=_COSTS.get(_name, _LIBRARY_CALL))

inactive("math.ceil", "math.floor", "math.round", "math.roundeven", "math.trunc")
inactive("math.isfinite", "math.isinf", "math.isnan", "math.isnormal")
integer_ops("math", "absi ctlz ctpop cttz ipowi")


@rewrites("math.fpowi", "complex.powi")
def cast_exponent(op: ir.Operation, symbols: Symbols) -> None:
    """The derivative converts the exponent to a float, which an `index` cannot be."""
    exponent = op.operands[1]
    if isinstance(scalar_of(exponent.type), ir.IndexType):
        op.operands[1] = build.cast_index(exponent, with_scalar(exponent.type, ir.IntegerType.get_signless(64)))


@rewrites("math.sincos")
def split_sincos(op: ir.Operation, symbols: Symbols) -> None:
    (x,) = op.operands
    replace(op, [build.value(name, [x], x.type, **attributes_of(op)) for name in ("math.sin", "math.cos")])
