"""The modules `math` and `cmath`. They give Python's numbers, and raise where NumPy gives a NaN or an
infinity."""

from __future__ import annotations

import cmath
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.operators import as_python
from enzyme_mlir.frontend.python.values.arrays import as_array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.integers import as_index, ensure, maximum, minimum
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import (
    COMPLEX,
    FLOAT,
    INT,
    call_libm,
    cast,
    emit,
    make_complex,
    require,
)
from enzyme_mlir.frontend.python.values.signs import is_negative

_Test = Callable[..., Any]


def _or_constant(function: Any, definition: Callable[..., Any]) -> None:
    """On constants, the real function runs."""

    @functools.wraps(definition)
    def choice(*arguments: Any, **keywords: Any) -> Any:
        is_known = not any(isinstance(each, Value) for each in (*arguments, *keywords.values()))
        return (function if is_known else definition)(*arguments, **keywords)

    DEFINITIONS[function] = choice


def _function(
    function: Any, compute: Callable[..., Any], is_outside: _Test | None = None, *, grows: bool = False
) -> None:
    """One that `grows` may overflow."""
    kind, dtype = (complex, COMPLEX) if function.__module__ == "cmath" else (float, FLOAT)

    def definition(*arguments: Any) -> Any:
        numbers = [cast(DEFINITIONS[kind](each), dtype) for each in arguments]
        if is_outside:
            require(np.logical_not(is_outside(*numbers)), ValueError, "math domain error")
        result = compute(*numbers)
        if grows:
            fits = functools.reduce(operator.or_, (~np.isfinite(each) for each in numbers), ~np.isinf(result))
            require(fits, OverflowError, "math range error")
        return tuple(map(as_python, result)) if isinstance(result, tuple) else as_python(result)

    _or_constant(function, definition)


def _logarithm(x: Any, *base: Any) -> Any:
    return as_python(np.log(x)) / as_python(np.log(*base)) if base else np.log(x)


def _is_pole(x: Any) -> Any:
    return (x <= 0) & (np.floor(x) == x)


def _is_no_power(x: Any, y: Any) -> Any:
    return np.isfinite(y) & (((x == 0) & (y < 0)) | ((x < 0) & np.isfinite(x) & (np.floor(y) != y)))


def _is_no_division(x: Any, y: Any) -> Any:
    return (np.isinf(x) | (y == 0)) & ~np.isnan(x + y * 0)


_function(math.sqrt, np.sqrt, is_negative)
_function(math.cbrt, np.cbrt)
_function(math.pow, np.power, _is_no_power, grows=True)
_function(math.exp, np.exp, grows=True)
_function(math.exp2, np.exp2, grows=True)
_function(math.expm1, np.expm1, grows=True)
_function(math.log, _logarithm, lambda x, *base: (x <= 0) | (base[0] <= 0) if base else x <= 0)
_function(math.log2, np.log2, lambda x: x <= 0)
_function(math.log10, np.log10, lambda x: x <= 0)
_function(math.log1p, np.log1p, lambda x: x <= -1)
_function(math.sin, np.sin, np.isinf)
_function(math.cos, np.cos, np.isinf)
_function(math.tan, np.tan, np.isinf)
_function(math.asin, np.arcsin, lambda x: abs(x) > 1)
_function(math.acos, np.arccos, lambda x: abs(x) > 1)
_function(math.atan, np.arctan)
_function(math.atan2, np.arctan2)
_function(math.sinh, np.sinh, grows=True)
_function(math.cosh, np.cosh, grows=True)
_function(math.tanh, np.tanh)
_function(math.asinh, np.arcsinh)
_function(math.acosh, np.arccosh, lambda x: x < 1)
_function(math.atanh, np.arctanh, lambda x: abs(x) >= 1)
_function(math.hypot, lambda first, *others: functools.reduce(np.hypot, others, abs(first)))
_function(math.degrees, np.degrees)
_function(math.radians, np.radians)
_function(math.erf, functools.partial(emit, "math.erf"))
_function(math.erfc, functools.partial(emit, "math.erfc"))
_function(math.gamma, functools.partial(call_libm, "tgamma"), _is_pole, grows=True)
_function(math.lgamma, functools.partial(call_libm, "lgamma"), lambda x: _is_pole(x) & np.isfinite(x), grows=True)
_function(math.fabs, np.fabs)
_function(math.copysign, np.copysign)
_function(math.fmod, np.fmod, _is_no_division)
_function(math.remainder, functools.partial(call_libm, "remainder"), _is_no_division)
_function(math.modf, np.modf)
_function(math.frexp, np.frexp)
_function(math.ldexp, lambda x, i: np.ldexp(x, cast(i, INT)), grows=True)
_function(math.nextafter, np.nextafter)

for _module in (math, cmath):
    for _name in ("isnan", "isinf", "isfinite"):
        _function(getattr(_module, _name), getattr(np, _name))
for _name in ("sqrt", "tan", "tanh", "asin", "acos", "asinh", "acosh"):
    _function(getattr(cmath, _name), getattr(np, _name))
for _name in ("exp", "sin", "cos", "sinh", "cosh"):
    _function(getattr(cmath, _name), getattr(np, _name), grows=True)
_function(cmath.log, _logarithm, lambda z, *base: (z == 0) | (base[0] == 0) if base else z == 0)
_function(cmath.log10, np.log10, lambda z: z == 0)
_function(cmath.atan, np.arctan, lambda z: z * z == -1)
_function(cmath.atanh, np.arctanh, lambda z: z * z == 1)
_function(cmath.phase, np.angle)
_function(cmath.polar, lambda z: (abs(z), np.angle(z)))
_function(cmath.rect, lambda r, phi: make_complex(r.real * np.cos(phi.real), r.real * np.sin(phi.real), COMPLEX))

for _whole, _rounded in ((math.floor, np.floor), (math.ceil, np.ceil), (math.trunc, np.trunc)):
    _or_constant(_whole, lambda x, rounded=_rounded: DEFINITIONS[int](rounded(x)))


def _is_close(a: Any, b: Any, *, rel_tol: Any = 1e-09, abs_tol: Any = 0.0) -> Any:
    tolerance = np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)
    return as_python((a == b) | (np.isfinite(a) & np.isfinite(b) & (abs(a - b) <= tolerance)))


def _comb(n: Any, k: Any) -> Any:
    n, k = as_index(n), as_index(k)
    require((n >= 0) & (k >= 0), ValueError, "n and k must not be negative")
    return as_index(fold([minimum(k, n - k)], cast(k <= n, INT), lambda ways, i: as_index(ways) * (n - i) // (i + 1)))


def _least_multiple(one: Any, other: Any) -> Any:
    return abs(one // maximum(DEFINITIONS[math.gcd](one, other), 1) * other)


def _factorial(n: Any) -> Any:
    ensure((n := as_index(n)) >= 0, ValueError, "factorial() not defined for negative values")
    return as_index(fold([n], np.int64(1), lambda total, i: as_index(total) * (i + 1)))


_or_constant(math.isclose, _is_close)
_or_constant(math.comb, _comb)
_or_constant(math.factorial, _factorial)
_or_constant(math.gcd, lambda *integers: as_index(functools.reduce(np.gcd, map(as_index, integers), cast(0, INT))))
_or_constant(math.lcm, lambda *integers: functools.reduce(_least_multiple, map(as_index, integers)))


@defines(math.prod)
def _prod(iterable: Any, *, start: Any = 1) -> Any:
    return start * np.prod(iterable, 0) if isinstance(iterable, Value) else math.prod(listed(iterable), start=start)


@defines(math.dist)
def _dist(p: Any, q: Any) -> Any:
    p, q = as_array(p, FLOAT), as_array(q, FLOAT)
    ensure(p.size == q.size, ValueError, "both points must have the same number of dimensions")
    return as_python(np.hypot.reduce(p - q))
