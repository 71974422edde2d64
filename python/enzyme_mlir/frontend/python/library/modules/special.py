"""`scipy.special`. A cell is computed in double precision. Each formula keeps its derivative finite in the tails."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_axes, as_inexact, as_value, pick, unboxed
from enzyme_mlir.frontend.python.values.arrays import as_array
from enzyme_mlir.frontend.python.values.broadcasting import elementwise
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.loops import either, fold
from enzyme_mlir.frontend.python.values.scalars import (
    FLOAT,
    Scalar,
    call_libm,
    cast,
    emit,
    require,
    result_type,
    select,
)
from enzyme_mlir.interfaces.terms import Evaluator, Term
from enzyme_mlir.interfaces.values import Arithmetic
from enzyme_mlir.libc.table import digamma

_ROOT_TWO, _ROOT_PI = math.sqrt(2), math.sqrt(math.pi)
_ASYMPTOTIC = 25
"""From here on, the asymptotic series below reach full precision before they diverge."""


def _special(names: str, compute: Callable[..., Scalar], arity: int = 1) -> None:
    def definition(*arguments: Any) -> Any:
        require(len(arguments) == arity, TypeError, f"scipy.special.{names.split()[0]} takes {arity} operands")
        if (dtype := result_type(*map(as_value, arguments))).kind == "c":
            raise refusal(f"cannot compile scipy.special.{names.split()[0]} on {dtype}", "it takes real numbers here")
        dtype = dtype if dtype == np.float32 else FLOAT
        return elementwise(lambda *cells: cast(compute(*(cast(x, FLOAT) for x in cells)), dtype), dtype, *arguments)

    defines(*(f"scipy.special.{name}" for name in names.split()))(definition)


def _expit(x: Scalar) -> Scalar:
    decay = np.exp(select(x < 0, x, -x))
    return select(x < 0, decay, 1) / (1 + decay)


def _logit(p: Scalar) -> Scalar:
    return either(abs(p - 0.5) < 0.2, lambda: 2 * np.arctanh(2 * p - 1), lambda: np.log(p / (1 - p)))


def _times_logarithm(x: Scalar, y: Scalar, logarithm: np.ufunc = np.log, pole: float = 0) -> Scalar:
    """Zero wins against a logarithm that is not finite."""
    return x * logarithm(select((x == 0) & ((y <= pole) | np.isinf(y)), pole + 1, y))


def _relative_entropy(x: Scalar, y: Scalar) -> Scalar:
    at_edge = select(np.isnan(x + y), math.nan, select((x == 0) & (y >= 0), 0, math.inf))
    return either((x > 0) & (y > 0), lambda: x * np.log(x / y), lambda: at_edge)


def _series(count: int, ratio: Callable[[Scalar], Scalar]) -> Scalar:
    """1 + r(1) + r(1) r(2) + ..."""
    return fold([count], np.float64(1), lambda total, k: 1 + total * ratio(cast(count - k, FLOAT)))


_erf, _erfc = (functools.partial(emit, f"math.{name}") for name in ("erf", "erfc"))
_lgamma = functools.partial(call_libm, "lgamma")


def _erfcx(x: Scalar) -> Scalar:
    def far() -> Scalar:
        return _series(8, lambda k: (0.5 - k) / x / x) / x / _ROOT_PI

    return either(x > _ASYMPTOTIC, far, lambda: np.exp(x * x) * _erfc(x))


def _log_ndtr(x: Scalar) -> Scalar:
    z = x / _ROOT_TWO
    return either(x < -1, lambda: np.log(_erfcx(-z) / 2) - z * z, lambda: np.log1p(_erfc(z) / -2))


def _erfinv(y: Scalar, rest: Scalar) -> Scalar:
    """`rest` is 1 - |y|. Newton's steps on log(erfc) settle, and so do their derivatives; one on erf serves a tiny
    y."""

    def step(x: Scalar, _: Any) -> Scalar:
        return x + (np.log(scaled := _erfcx(x)) - x * x - np.log(rest)) * scaled * (_ROOT_PI / 2)

    def inside() -> Scalar:
        x = select(y < 0, -1, 1) * fold([7], np.sqrt(0.25 - np.log(rest)), step)
        return either(rest > 0.5, lambda: x - (_erf(x) - y) * np.exp(x * x) * (_ROOT_PI / 2), lambda: x)

    return either(rest > 0, inside, lambda: select(rest == 0, np.sign(y) * math.inf, math.nan))


def _digamma(x: Scalar) -> Scalar:
    smooth = Evaluator(Arithmetic(fast_math=False), lambda _: x.value, emitter().symbols)[digamma(Term("x"))]
    return select((x < 0) & (np.floor(x) == x), math.nan, Scalar(smooth, FLOAT))


def _beta(a: Scalar, b: Scalar) -> Scalar:
    def sign(x: Scalar) -> Scalar:
        return select((x < 0) & (np.floor(x) % 2 == 1), -1, 1)

    return sign(a) * sign(b) * sign(a + b) * np.exp(_log_beta(a, b))


def _log_beta(a: Scalar, b: Scalar) -> Scalar:
    return _lgamma(a) + _lgamma(b) - _lgamma(a + b)


def _modified_bessel(order: int, *, is_scaled: bool = False) -> Callable[[Scalar], Scalar]:
    def near(x: Scalar) -> Scalar:
        total = _series(45, lambda k: x * x / (4 * k * (k + order))) * (x / 2) ** order
        return total * np.exp(-abs(x)) if is_scaled else total

    def far(x: Scalar) -> Scalar:
        total = _series(20, lambda k: ((2 * k - 1) ** 2 - 4 * order) / (8 * k * abs(x))) * np.sign(x) ** order
        return total / np.sqrt(2 * math.pi * abs(x)) * (1 if is_scaled else np.exp(abs(x)))

    return lambda x: either(abs(x) > _ASYMPTOTIC, lambda: far(x), lambda: near(x))


def _bessel(name: str) -> Callable[[Scalar, Scalar], Scalar]:
    def compute(order: Scalar, x: Scalar) -> Scalar:
        whole = cast(order, np.dtype(np.intc))
        require(whole == order, NotImplementedError, "the order of a Bessel function must be a whole number here")
        return call_libm(name, whole, x)

    return compute


_special("expit", _expit)
_special("log_expit", lambda x: -np.logaddexp(0, -x))
_special("softplus", lambda x: np.logaddexp(0, x))
_special("logit", _logit)
_special("expm1", np.expm1)
_special("log1p", np.log1p)
_special("xlogy", _times_logarithm, 2)
_special("xlog1py", lambda x, y: _times_logarithm(x, y, np.log1p, -1), 2)
_special("entr", lambda x: -_relative_entropy(x, cast(1, FLOAT)))
_special("rel_entr", _relative_entropy, 2)
_special("erf", _erf)
_special("erfc", _erfc)
_special("erfcx", _erfcx)
_special("erfinv", lambda y: _erfinv(y, 1 - abs(y)))
_special("ndtr", lambda x: _erfc(x / -_ROOT_TWO) / 2)
_special("log_ndtr", _log_ndtr)
_special("ndtri", lambda p: _ROOT_TWO * _erfinv(2 * p - 1, 2 * select(p < 0.5, p, 1 - p)))
_special("gamma", functools.partial(call_libm, "tgamma"))
_special("gammaln", _lgamma)
_special("loggamma", lambda x: select(x < 0, math.nan, _lgamma(x)))
_special("digamma psi", _digamma)
_special("beta", _beta, 2)
_special("betaln", _log_beta, 2)
_special("i0", _modified_bessel(0))
_special("i1", _modified_bessel(1))
_special("i0e", _modified_bessel(0, is_scaled=True))
_special("i1e", _modified_bessel(1, is_scaled=True))
_special("jv jn", _bessel("jn"), 2)
_special("yv yn", _bessel("yn"), 2)
for _name in ("j0", "j1", "y0", "y1"):
    _special(_name, functools.partial(call_libm, _name))


@defines(np.i0)
def i0(x: Any) -> Any:
    return elementwise(lambda x: cast(_modified_bessel(0)(cast(x, FLOAT)), x.dtype), (x := as_inexact(x)).dtype, x)


def _peak(x: Any, axis: Any) -> Any:
    """What to take off before the exponential, so that it neither overflows nor vanishes."""
    largest = np.max(x.real, axis, keepdims=True, initial=-math.inf)
    return pick(np.isfinite(largest), largest, 0)


@defines("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    a = as_inexact(a)
    if b is not None:
        a, b = np.broadcast_arrays(a, as_array(b, result_type(a, as_value(b))))
    peak = _peak(a if b is None else pick(b == 0, -math.inf, a), axis)
    terms = np.exp(a - peak) if b is None else b * np.exp(pick((b == 0) & np.isinf(np.exp(a - peak)), 0, a - peak))
    total = np.log(np.sum(terms, axis, keepdims=True)) + peak
    return total if keepdims else unboxed(np.squeeze(total, as_axes(axis, a.ndim)))


@defines("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp((x := as_inexact(x)) - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@defines("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    shifted = (x := as_inexact(x)) - _peak(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))
