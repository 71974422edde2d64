"""Ops that work cell by cell. Each formula is spelled so that its derivative is PyTorch's own.

At a kink, the arm that `where` takes decides. An arm that is not taken must stay finite: reverse mode still runs it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from enzyme_mlir.frontend.torch.arrays import Array, Shaped, converted, elementwise
from enzyme_mlir.frontend.torch.scalars import (
    SCOPE,
    SYMBOLIC,
    Scalar,
    complex_of,
    detached,
    element_type,
    erf,
    exp,
    expm1,
    function,
    log,
    log1p,
    number,
    sqrt,
    tanh,
    where,
    with_slope,
)
from enzyme_mlir.frontend.torch.table import lowers
from enzyme_mlir.interfaces.terms import Evaluator, Term
from enzyme_mlir.interfaces.values import Arithmetic
from enzyme_mlir.libc.table import digamma


def pointwise(names: str, formula: Callable[..., Any], *, promotes: bool = False) -> None:
    """The formula gets tensors and numbers as `Scalar`s of the result's dtype, or with `promotes`, of their own."""

    def lower(out: Shaped, *operands: Any, **keywords: Any) -> Array:
        type_ = element_type(_common_dtype(*operands) if promotes else out.dtype)

        def cell(*given: Any) -> Any:
            is_number = (Scalar, int, float, complex, *SYMBOLIC)
            return formula(*(number(x, type_) if isinstance(x, is_number) else x for x in given), **keywords)

        return elementwise(out, cell, *operands)

    lowers(names)(lower)


def _common_dtype(first: Any, *others: Any) -> torch.dtype:
    def sample(x: Any) -> Any:
        return torch.empty([1] * min(x.rank, 1), dtype=x.dtype) if isinstance(x, Array) else x

    return torch.result_type(sample(first), sample(others[0] if others else first))


def _scaled(x: Scalar, factor: Any) -> Scalar:
    return x if isinstance(factor, int) and factor == 1 else x * factor


def _rounding(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: function(name)(x) if x.kind == "real" else x


def _library(name: str) -> Callable[..., Scalar]:
    def call(*operands: Scalar) -> Scalar:
        symbol = name + "f" * (operands[0].type.width == 32)
        return Scalar(SCOPE.get().symbols.call(symbol, [each.value for each in operands], [operands[0].type])[0])

    return call


def _digamma(x: Scalar) -> Scalar:
    evaluator = Evaluator(Arithmetic(fast_math=False), lambda symbol: x.value, SCOPE.get().symbols)
    pole = where(x == 0, -1 / detached(x), math.nan)
    return where((x <= 0) & (x == x.apply("math.floor")), pole, Scalar(evaluator[digamma(Term("x"))]))


def is_infinite(x: Scalar) -> Scalar:
    return (x == math.inf) | (x == -math.inf) if x.kind == "real" else x != x


def sign(x: Scalar) -> Scalar:
    if x.kind == "complex":
        return x / where(x == 0, 1, absolute(x))
    return x.like(x > 0) if x.kind == "bool" else x.like(x > 0) - (x < 0)


def absolute(x: Scalar) -> Scalar:
    if x.kind == "integer":
        return x.apply("math.absi")
    return where(x == 0, 0, x.part("abs") if x.kind == "complex" else x.apply("math.absf"))


def conjugate(x: Scalar) -> Scalar:
    return x.apply("complex.conj") if x.kind == "complex" else x


def _root(x: Scalar) -> Scalar:
    """Our own square root has the slope 0 at 0, and PyTorch's infinity."""
    return with_slope(root := sqrt(x), x, 0.5 / root) if x.kind == "real" else sqrt(x)


def _divide(x: Scalar, y: Scalar, rounding_mode: str | None = None) -> Scalar:
    if rounding_mode is None:
        return x / y
    if x.kind == "integer":
        return x // y if rounding_mode == "floor" else x.apply("arith.divsi", y)
    if rounding_mode == "trunc":
        return function("trunc")(x / y)
    return detached(where(y == 0, x / y, function("roundeven")((x - x % y) / y)))


def _extreme(wins: Callable[[Scalar, Scalar], Scalar]) -> Callable[[Scalar, Scalar], Scalar]:
    """The two share a tie."""

    def choose(x: Scalar, y: Scalar) -> Scalar:
        chosen = where(wins(x, y) | (x != x), x, y)
        return where(x == y, with_slope(x, x + y, 0.5), chosen) if x.kind == "real" else chosen

    return choose


def _clamp(x: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> Scalar:
    raised = x if low is None else where((x < low) | (low != low), low, x)
    if low is not None and high is not None:  # Where they are equal, neither gets what is below them.
        raised = where((x < low) & (low == high), detached(low), raised)
    return raised if high is None else where((raised > high) | (high != high), high, raised)


def _atan2(y: Scalar, x: Scalar) -> Scalar:
    at_origin = (x == 0) & (y == 0)
    return where(at_origin, detached(y.apply("math.atan2", x)), y.apply("math.atan2", where(at_origin, 1, x)))


def _polar(radius: Scalar, angle: Scalar) -> Scalar:
    length = with_slope(radius, radius, sign(radius))
    return complex_of(length * angle.apply("math.cos"), length * angle.apply("math.sin"))


def _sinc(x: Scalar) -> Scalar:
    angle = math.pi * where(x == 0, 1, x)
    return where(x == 0, 1 - math.pi**2 / 6 * x * x, angle.apply("math.sin") / angle)


def log_of_sum(x: Scalar, y: Scalar) -> Scalar:
    """log(exp(x) + exp(y))."""
    high, low = where(x > y, x, y), where(x > y, y, x)
    return high + log1p(exp(where((x == y) & is_infinite(x), 0, low - high)))


def _log_factor(x: Scalar, y: Scalar, neutral: int) -> Scalar:
    """For x log y, which is 0 if x is."""
    return where((x == 0) & (y <= neutral - 1), neutral, y)


def _nan_to_num(x: Scalar, nan: Any = None, high: Any = None, low: Any = None) -> Scalar:
    if x.kind != "real":
        return x
    most = torch.finfo(torch.float32 if x.type.width == 32 else torch.float64).max
    finite = where(
        x == math.inf, most if high is None else high, where(x == -math.inf, -most if low is None else low, x)
    )
    return where(x != x, 0 if nan is None else nan, finite)


def _round(x: Scalar, decimals: int = 0) -> Scalar:
    nearest = _rounding("roundeven")
    return nearest(x * 10.0**decimals) / 10.0**decimals if decimals else nearest(x)


for _name in [
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "erf",
    "erfc",
    "rsqrt",
]:
    pointwise(_name, function(_name))
for _name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"):
    pointwise(_name, function(_name))
for _name in ("floor", "ceil", "trunc"):
    pointwise(_name, _rounding(_name))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    pointwise(_name, getattr(operator, _name), promotes=True)

pointwise("add", lambda x, y, scale=1, alpha=1: x + _scaled(_scaled(y, scale), alpha))
pointwise("sub", lambda x, y, scale=1, alpha=1: x - _scaled(_scaled(y, scale), alpha))
pointwise("rsub", lambda x, y, scale=1, alpha=1: y - _scaled(_scaled(x, scale), alpha))
pointwise("mul", operator.mul)
pointwise("div", _divide)
pointwise("floor_divide", lambda x, y: _divide(x, y, "floor"))
pointwise("remainder", operator.mod)
pointwise("fmod", Scalar.fmod)
pointwise("neg", operator.neg)
pointwise("reciprocal", lambda x: 1 / x)
pointwise("addcmul", lambda x, y, z, value=1: x + _scaled(y, value) * z)
pointwise("addcdiv", lambda x, y, z, value=1: x + _scaled(y, value) / z)
pointwise("lerp", lambda x, y, weight: x + weight * (y - x))
pointwise("sqrt", _root)
pointwise("round", _round)
pointwise("frac", lambda x: x - function("trunc")(x))
pointwise("sign sgn", sign)
pointwise("abs", absolute, promotes=True)
pointwise("copysign", lambda x, y: where(x == 0, detached(z := x.apply("math.copysign", y)), z))
pointwise("atan2", _atan2)
pointwise("sinc", _sinc)
pointwise("ldexp", lambda x, n: x * n.apply("math.exp2"))
pointwise("digamma", _digamma)
pointwise("hypot", _library("hypot"))
pointwise("lgamma", _library("lgamma"))
pointwise("maximum", _extreme(operator.gt))
pointwise("minimum", _extreme(operator.lt))
pointwise("fmax", lambda x, y: where((x >= y) | (y != y), x, y))
pointwise("fmin", lambda x, y: where((x <= y) | (y != y), x, y))
pointwise("clamp clamp_min", _clamp)
pointwise("clamp_max", lambda x, high: _clamp(x, None, high))
pointwise("logaddexp", log_of_sum)
pointwise("xlogy", lambda x, y: x * log(_log_factor(x, y, 1)))
pointwise("special_xlog1py", lambda x, y: x * log1p(_log_factor(x, y, 0)))
pointwise("nan_to_num", _nan_to_num)
pointwise("isnan", lambda x: x != x, promotes=True)
pointwise("isinf", is_infinite, promotes=True)
pointwise("bitwise_and logical_and", operator.and_)
pointwise("bitwise_or logical_or", operator.or_)
pointwise("bitwise_xor logical_xor", operator.xor)
pointwise("bitwise_not logical_not", operator.invert)
pointwise("bitwise_left_shift __lshift__", lambda x, y: x.apply("arith.shli", y))
pointwise("bitwise_right_shift __rshift__", lambda x, y: x.apply("arith.shrsi", y))
pointwise("complex", complex_of, promotes=True)
pointwise("polar", _polar, promotes=True)
pointwise("signbit", lambda x: (x.like(1).apply("math.copysign", x) if x.kind == "real" else x) < 0, promotes=True)
pointwise("conj_physical _conj_physical", conjugate)
pointwise("angle", lambda x: x.part("angle") if x.kind == "complex" else x.like(x < 0) * math.pi, promotes=True)


@lowers("pow")
def power(out: Shaped, base: Any, exponent: Any) -> Array:
    type_ = element_type(out.dtype)
    known = _POWERS.get(exponent) if isinstance(exponent, int | float) else None
    return elementwise(out, lambda x, y: known(number(x, type_)) if known else number(x, type_) ** y, base, exponent)


_POWERS: dict[float, Callable[[Scalar], Any]] = {
    0: lambda x: 1,
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: _root,
    -0.5: lambda x: 1 / _root(x),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


@lowers("where.self")
def choose(out: Shaped, condition: Array, x: Array, y: Array) -> Array:
    return elementwise(out, lambda c, a, b: where(c, a.to(element_type(out.dtype)), b), condition, x, y)


@lowers("masked_fill")
def masked_fill(out: Shaped, x: Array, mask: Array, value: Any) -> Array:
    return elementwise(out, lambda a, m, b: where(m, a.like(b), a), x, mask, value)


@lowers("clone _to_copy contiguous lift_fresh_copy")
def clone(out: Shaped, x: Array) -> Array:
    return converted(x, out)


@lowers("copy fill")
def overwrite(out: Shaped, x: Array, new: Any, non_blocking: bool = False) -> Array:
    return converted(new, out) if isinstance(new, Array) else elementwise(out, lambda: new)


# Activations


def sigmoid(x: Scalar) -> Scalar:
    return 1 / (1 + exp(-x))


def _softplus(x: Scalar, beta: Any = 1, threshold: Any = 20) -> Scalar:
    is_linear = (scaled := _scaled(x, beta)) > threshold
    return where(is_linear, x, log1p(exp(where(is_linear, 0, scaled))) / beta)


def _elu(x: Scalar, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Scalar:
    return _scaled(where(x > 0, x, _scaled(expm1(_scaled(where(x > 0, 0, x), input_scale)), alpha)), scale)


def _gelu(x: Scalar, approximate: str = "none") -> Scalar:
    inner = tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)) if approximate == "tanh" else erf(x * 0.5**0.5)
    return 0.5 * x * (1 + inner)


def _hardtanh(x: Scalar, low: Any = -1, high: Any = 1) -> Scalar:
    return where(x <= low, x.like(low), where(x >= high, x.like(high), x))


def _logit(x: Scalar, margin: Scalar | None = None) -> Scalar:
    p = x if margin is None else _clamp(x, margin, 1 - margin)
    return log(p / (1 - p))


pointwise("sigmoid", sigmoid)
pointwise("logit", _logit)
pointwise("softplus", _softplus)
pointwise("silu", lambda x: x * sigmoid(x))
pointwise("mish", lambda x: x * tanh(_softplus(x)))
pointwise("gelu", _gelu)
pointwise("elu", _elu)
pointwise("celu", lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha))
pointwise("relu", lambda x: where(x <= 0, 0, x))
pointwise("threshold", lambda x, limit, value: where(x <= limit, value, x))
pointwise("leaky_relu _prelu_kernel", lambda x, slope=0.01: where(x > 0, x, x * slope))
pointwise("hardtanh", _hardtanh)
pointwise("hardsigmoid", lambda x: (_hardtanh(x, -3, 3) + 3) / 6)
pointwise("hardswish", lambda x: x * (_hardtanh(x, -3, 3) + 3) / 6)
pointwise("hardshrink", lambda x, width=0.5: where((x >= -width) & (x <= width), 0, x))
pointwise("softshrink", lambda x, width=0.5: where((x >= -width) & (x <= width), 0, x - sign(x) * width))


@lowers("log_sigmoid_forward")
def log_sigmoid(out: tuple[Shaped, Shaped], x: Array) -> tuple[Array, None]:
    return elementwise(out[0], lambda a: where(a < 0, a, 0) - log1p(exp(where(a < 0, a, -a))), x), None


def cross_entropy(p: Scalar, target: Scalar) -> Scalar:
    """PyTorch keeps the logarithms above -100, and the divisor of their slope above 1e-12."""
    hit, miss = (detached(each).maximum(-100) for each in (log(p), log1p(-p)))
    slope = (p - target) / (p * (1 - p)).maximum(1e-12)
    value = (target - 1) * miss - target * hit
    return with_slope(value, p, slope) + with_slope(p.like(0), target, -_logit(p))
