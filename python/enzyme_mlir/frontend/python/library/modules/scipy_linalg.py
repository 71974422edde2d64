"""`scipy.linalg`, in terms of `np.linalg`."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.creation import empty, zeros
from enzyme_mlir.frontend.python.library.grids import arange, eye, tri
from enzyme_mlir.frontend.python.library.helpers import as_count, as_inexact, as_shape, check_option
from enzyme_mlir.frontend.python.library.modules import linalg
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, require_shape, tabulate
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import ensure
from enzyme_mlir.frontend.python.values.loops import nest
from enzyme_mlir.frontend.python.values.scalars import INT, cast, require, result_type, select

_OPTIONS = ("overwrite_a", "overwrite_ab", "overwrite_b", "check_finite")
_PADE_ORDER, _PADE_REACH = 9, 2.0
"""Padé's approximant of this order has full precision for matrices up to this norm."""


def _scipy(definition: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    """SciPy tests its operands first, unless told not to. It may overwrite them if allowed, but need not."""

    @functools.wraps(definition)
    def checked(*arguments: Any, check_finite: bool = True, **keywords: Any) -> Any:
        for each in arguments if check_finite else ():
            if isinstance(each, Array):
                require(np.isfinite(each).all(), ValueError, "array must not contain infs or NaNs")
        return definition(
            *arguments, **{key: each for key, each in keywords.items() if not key.startswith("overwrite_")}
        )

    signature = inspect.signature(definition)
    options = [
        inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY, default=each == "check_finite") for each in _OPTIONS
    ]
    checked.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *options])
    defines(f"scipy.linalg.{name or definition.__name__}")(checked)
    return definition


_scipy(linalg.inv)
_scipy(linalg.det)
_scipy(linalg.svd)
_scipy(lambda a: linalg.svdvals(a), "svdvals")
_scipy(lambda a, ord=None, axis=None, keepdims=False: linalg.norm(a, ord, axis, keepdims), "norm")


def _hermitian(a: Any, lower: bool) -> Array:
    """The matrix that one triangle stands for."""
    a = linalg.matrices(a)
    return np.where(tri(a.shape[-1], dtype=bool), *(a, a.conj().mT)[:: 1 if lower else -1])


@_scipy
def solve(a: Any, b: Any, lower: bool = False, *, assume_a: str | None = None) -> Array:
    check_option("assume_a", assume_a, None, "gen", "general", "pos", "positive definite")
    return linalg.solve(a, b) if assume_a in (None, "gen", "general") else cho_solve((cholesky(a, lower), lower), b)


@_scipy
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False) -> Array:
    check_option("trans", trans, 0, 1, 2, "N", "T", "C")
    a = as_array(a).conj() if trans in (2, "C") else a
    flags = {"upper": not lower, "transposed": trans not in (0, "N"), "unit_diagonal": unit_diagonal}
    return linalg.solution("triangular_solve", a, b, **flags)


@_scipy
def cholesky(a: Any, lower: bool = False) -> Array:
    return linalg.cholesky(a, upper=not lower)


@_scipy
def cho_factor(a: Any, lower: bool = False) -> tuple[Array, bool]:
    """SciPy leaves the other triangle open."""
    return cholesky(a, lower), lower


@_scipy
def cho_solve(c_and_lower: Any, b: Any) -> Array:
    factor, lower = c_and_lower
    return solve_triangular(
        factor, solve_triangular(factor, b, "N" if lower else "C", lower), "C" if lower else "N", lower
    )


@_scipy
def lu_factor(a: Any) -> tuple[Array, Array]:
    """The op gives the final order of the rows, and SciPy the swaps that lead to it."""
    a = linalg.matrices(a)
    require(a.ndim == 2, ValueError, "lu_factor takes one matrix here")
    factors, order = linalg.run("lu", [a], a.shape, a.shape[:1])
    rows, places, swaps = arange(a.shape[0]), arange(a.shape[0]), empty(a.shape[0], np.intc)
    with nest(rows.shape) as (k,):
        swaps[k] = place = places[order[k]]
        places[rows[k]], rows[place] = place, rows[k]
    return factors, swaps


@_scipy
def lu_solve(lu_and_piv: Any, b: Any) -> Array:
    factors, swaps = map(as_array, lu_and_piv)
    x = as_array(b).copy()
    with nest(swaps.shape) as (k,):
        x[[k, swaps[k]]] = x[[swaps[k], k]]
    return solve_triangular(factors, solve_triangular(factors, x, lower=True, unit_diagonal=True))


@_scipy
def solve_banded(l_and_u: Any, ab: Any, b: Any) -> Array:
    """Elimination with exchanges of rows, which may add as many upper diagonals as there are lower ones."""
    (lower, upper), ab, b = as_shape(l_and_u), as_inexact(ab), as_inexact(b)
    require_shape(ab.shape, [lower + upper + 1, size := b.shape[0]], "the diagonals do not fit the right-hand side")
    reach, x = lower + upper, b.astype(result_type(ab, b))
    band, columns = np.pad(ab.astype(x.dtype), [(lower, 0), (0, 0)]), x if x.ndim > 1 else x[:, None]
    a = as_array(band).view([size, size], lambda i, j: (reach + i - j, j))
    with nest([size]) as (k,):
        rows = columns[k : k + lower + 1]
        block = a[k : k + lower + 1, k : k + reach + 1]
        best = as_count(np.argmax(abs(block[:, 0])))
        for each in (block, rows):
            with nest(each.shape[1:]) as (j,):
                each[0, j], each[best, j] = each[best, j], each[0, j]
        require(block[0, 0] != 0, np.linalg.LinAlgError, "singular matrix")
        with nest([block.shape[0] - 1]) as (i,):
            share = block[i + 1, 0] / block[0, 0]
            block[i + 1, 1:] -= share * block[0, 1:]
            rows[i + 1] -= share * rows[0]
    with nest([size, columns.shape[1]]) as (done, j):
        k = size - 1 - done
        later = slice(k + 1, k + reach + 1)
        columns[k, j] = (columns[k, j] - np.sum(a[k, later] * columns[later, j])) / a[k, k]
    return x


@_scipy
def qr(a: Any, *, mode: str = "full") -> tuple[Array, Array]:
    check_option("mode", mode, "full", "economic")
    if mode == "full":
        a = linalg.matrices(a, is_square=False)
        ensure(
            a.shape[-2] <= a.shape[-1], NotImplementedError, "the further columns are arbitrary; pass mode='economic'"
        )
    return tuple(linalg.qr(a))


@_scipy
def eigvalsh(a: Any, b: Any = None, *, lower: bool = True) -> Array:
    if b is None:
        return linalg.eigvalsh(a, "L" if lower else "U")
    factor = linalg.cholesky(_hermitian(b, lower))
    half = solve_triangular(factor, _hermitian(a, lower), lower=True)
    return linalg.eigvalsh(solve_triangular(factor, half.conj().mT, lower=True))


@_scipy
def expm(A: Any) -> Array:
    """The matrix is halved until a rational function will do, and that is squared as often."""
    a = linalg.matrices(A)
    size = np.max(np.sum(abs(a), -2), initial=_PADE_REACH)
    halvings = as_count(cast(select(np.isfinite(size), np.ceil(np.log2(size / _PADE_REACH)), 0), INT))
    a = a * 0.5**halvings
    square, unit = a @ a, eye(a.shape[-1], dtype=a.dtype)
    powers = [unit, *itertools.accumulate([square] * (_PADE_ORDER // 2), operator.matmul)]
    weights = [math.comb(_PADE_ORDER, k) / math.perm(2 * _PADE_ORDER, k) for k in range(_PADE_ORDER + 1)]
    even, odd = (sum(map(operator.mul, weights[start::2], powers)) for start in (0, 1))
    odd = a @ odd
    result = linalg.solve(even - odd, even + odd)
    with nest([halvings]):
        result[...] = result @ result
    return result


@defines("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Array:
    blocks: list[Any] = [np.atleast_2d(as_array(each)) for each in arrs]
    result, row, column = zeros([sum(each.shape[n] for each in blocks) for n in (0, 1)], result_type(*blocks)), 0, 0
    for block in blocks:
        result[row : (row := row + block.shape[0]), column : (column := column + block.shape[1])] = block
    return result


@defines("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Array:
    c, r = as_array(c), as_array(c).conj() if r is None else as_array(r)
    require(c.ndim == r.ndim == 1, ValueError, "toeplitz takes vectors here")
    cells = np.concatenate([c[::-1], r[1:]])
    return tabulate([c.size, r.size], cells.dtype, lambda i, j: cells.at(c.size - 1 - i + j))
