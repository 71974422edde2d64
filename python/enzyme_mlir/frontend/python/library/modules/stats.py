"""The commonest distributions of `scipy.stats`. Each is given in its standard form, and is shifted and scaled here."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_value, pick
from enzyme_mlir.frontend.python.values.arrays import as_array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.scalars import FLOAT


def _special(name: str, *operands: Any) -> Any:
    return DEFINITIONS[f"scipy.special.{name}"](*operands)


def _standard(x: Any, loc: Any, scale: Any) -> Any:
    return (as_array(x, FLOAT) - as_value(loc)) / _positive(scale)


def _positive(parameter: Any) -> Any:
    """A parameter that is not allowed gives NaN."""
    return pick((parameter := as_array(parameter, FLOAT)) > 0, parameter, math.nan)


def _log_scale(scale: Any) -> Any:
    return np.log(_positive(scale))


def _density(distribution: str, name: str = "pdf") -> Callable[[Callable[..., Any]], None]:
    """Register a density and its logarithm, from the logarithm."""

    def register(logarithm: Callable[..., Any]) -> None:
        def density(*arguments: Any, **keywords: Any) -> Any:
            return np.exp(logarithm(*arguments, **keywords))

        density.__wrapped__ = logarithm
        defines(f"scipy.stats.{distribution}.log{name}")(logarithm)
        defines(f"scipy.stats.{distribution}.{name}")(density)

    return register


@_density("norm")
def _normal(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return -(_standard(x, loc, scale) ** 2 + math.log(2 * math.pi)) / 2 - _log_scale(scale)


@_density("t")
def _student(x: Any, df: Any, loc: Any = 0, scale: Any = 1) -> Any:
    peak = -_special("betaln", (df := _positive(df)) / 2, 0.5) - np.log(df) / 2 - _log_scale(scale)
    return peak - (df + 1) / 2 * np.log1p(_standard(x, loc, scale) ** 2 / df)


@_density("gamma")
def _gamma(x: Any, a: Any, loc: Any = 0, scale: Any = 1) -> Any:
    z, a = _standard(x, loc, scale), _positive(a)
    inside = np.where(z < 0, -math.inf, _special("xlogy", a - 1, z) - z)
    return inside - _special("gammaln", a) - _log_scale(scale)


@_density("poisson", "pmf")
def _poisson(k: Any, mu: Any, loc: Any = 0) -> Any:
    k, mu = _standard(k, loc, 1), as_array(mu, FLOAT)
    inside = np.where((k < 0) | (k > np.floor(k)), -math.inf, _special("xlogy", k, mu) - _special("gammaln", k + 1))
    return inside - pick(mu >= 0, mu, math.nan)


def _tail(special: str, sign: int) -> Callable[..., Any]:
    return lambda x, loc=0, scale=1: _special(special, sign * _standard(x, loc, scale))


defines("scipy.stats.norm.cdf")(_tail("ndtr", 1))
defines("scipy.stats.norm.sf")(_tail("ndtr", -1))
defines("scipy.stats.norm.logcdf")(_tail("log_ndtr", 1))
defines("scipy.stats.norm.logsf")(_tail("log_ndtr", -1))


@defines("scipy.stats.norm.ppf")
def _normal_quantile(q: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return _special("ndtri", as_array(q, FLOAT)) * _positive(scale) + as_value(loc)
