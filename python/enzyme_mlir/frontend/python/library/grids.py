"""Ranges, grids of coordinates, and matrices with a pattern. Their cells are formulas of the index."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.foreign import Bound
from enzyme_mlir.frontend.python.language.objects import call
from enzyme_mlir.frontend.python.library.creation import zeros
from enzyme_mlir.frontend.python.library.helpers import (
    as_count,
    as_dtype,
    as_shape,
    as_value,
    check_option,
    flat,
    specimen,
)
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, require_shape, tabulate
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import as_operand
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, SUBSCRIPTS, defines
from enzyme_mlir.frontend.python.values.integers import SIZE_LIMIT, Size, as_index, at_least, maximum
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    INT,
    cast,
    dtype_of,
    is_constant,
    require,
    result_type,
    select,
)


@defines(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Array:
    start, stop, step = map(as_operand, (0, start, step) if stop is None else (start, stop, step))
    dtype = as_dtype(dtype, np.arange(*map(specimen, (start, stop, step))).dtype)
    if all(dtype_of(each).kind in "iu" for each in (start, stop, step)):
        numbers = DEFINITIONS[range](start, stop, step)
        return tabulate([at_least(numbers.count, 0)], dtype, lambda i: cast(numbers.item(i), INT), is_free=True)
    require(step != 0, ZeroDivisionError, "division by zero")
    count = np.maximum(np.ceil((stop - start) / step), 0)
    require(count <= float(SIZE_LIMIT), ValueError, "Maximum allowed size exceeded")
    first = cast(start, dtype)
    gap = cast(start + step, dtype) - first  # NumPy steps by this, which is rounded.
    length = int(count) if is_constant(count) else as_count(cast(count, INT))
    return tabulate([length], dtype, lambda i: first + i * gap, is_free=True)


@defines(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: Any = 0
) -> Any:
    (count,), working = as_shape(num), result_type(as_value(start), as_value(stop), 1.0)
    start, stop = np.broadcast_arrays(as_array(start, working), as_array(stop, working))
    last, dtype = maximum(count - 1 if endpoint else count, 1), as_dtype(dtype, working)
    step = as_array((stop - start) / last)

    def cell(i: Size, *index: Size) -> Any:
        point = select(i == last, stop.at(*index), i * step.at(*index) + start.at(*index))
        return np.floor(point) if dtype.kind in "iu" else point

    points = np.moveaxis(tabulate([count, *start.shape], dtype, cell, is_free=True), 0, axis)
    return (points, np.where(count > int(endpoint), step, math.nan)[()]) if retstep else points


@defines(np.logspace)
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None) -> Array:
    return as_array(powers := np.power(base, linspace(start, stop, num, endpoint)), as_dtype(dtype, powers.dtype))


@defines(np.geomspace)
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True) -> Array:
    start, stop = (as_array(each, result_type(as_value(each), np.float64(0))) for each in (start, stop))
    require(np.all((start != 0) & (stop != 0)), ValueError, "Geometric sequence cannot include zero")
    points = start * np.exp(linspace(0, np.log(stop / start), num, endpoint))
    points[1:][-1:] = stop if endpoint else points[1:][-1:]
    return points


def _spread(vectors: list[Array], *, sparse: bool) -> tuple[Array, ...]:
    """Each runs along an axis of its own."""
    crossed: Any = [each[*[None] * n, :, *[None] * (len(vectors) - n - 1)] for n, each in enumerate(vectors)]
    return tuple(each.snapshot() for each in (crossed if sparse else DEFINITIONS[np.broadcast_arrays](*crossed)))


def _stacked(grids: tuple[Array, ...]) -> Array:
    """As a formula, so that a grid which is taken out again needs no memory."""

    def cell(n: Size, *index: Size) -> Any:
        chosen = grids[-1].at(*index)
        for number, grid in enumerate(grids[:-1]):
            chosen = select(n == number, grid.at(*index), chosen)
        return chosen

    return tabulate([len(grids), *grids[0].shape], result_type(*grids), cell, is_free=True)


@defines(np.meshgrid)
def meshgrid(*xi: Any, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    check_option("indexing", indexing, "xy", "ij")
    grids = _spread([*map(flat, xi)], sparse=sparse)
    return tuple(np.swapaxes(each, 0, 1).snapshot() for each in grids) if indexing == "xy" and xi[1:] else grids


@defines(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    grids = _spread([arange(each, dtype=dtype) for each in as_shape(dimensions)], sparse=sparse)
    return grids if sparse else _stacked(grids)


@defines(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float) -> Any:
    return call(function, _spread([arange(each, dtype=dtype) for each in as_shape(shape)], sparse=False), {})


@defines(np.ix_)
def ix_(*args: Any) -> tuple[Array, ...]:
    return _spread([as_array(np.flatnonzero(a)) if a.dtype == BOOL else a for a in map(as_array, args)], sparse=True)


def range_of(key: slice) -> Array:
    """What a slice means to `np.mgrid` and `np.r_`. An imaginary step is a number of points."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    if dtype_of(step).kind == "c":
        return linspace(start, key.stop, DEFINITIONS[int](abs(step)))
    return arange(start, key.stop, step)


def _grid(*, sparse: bool) -> Callable[[Any], Any]:
    def definition(key: Any) -> Any:
        if isinstance(key, slice):
            return range_of(key)
        ranges = [*map(range_of, key)]
        grids = _spread([as_array(each, result_type(*ranges)) for each in ranges], sparse=sparse)
        return grids if sparse else _stacked(grids)

    return definition


SUBSCRIPTS.update({type(np.mgrid): _grid(sparse=False), type(np.ogrid): _grid(sparse=True)})


@defines(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Array:
    return tabulate(as_shape((N, N if M is None else M)), as_dtype(dtype), lambda i, j: i + k == j, is_free=True)


@defines(np.identity)
def identity(n: Any, dtype: Any = None) -> Array:
    return eye(n, dtype=dtype)


@defines(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Array:
    return tabulate(as_shape((N, N if M is None else M)), as_dtype(dtype), lambda i, j: i + k >= j, is_free=True)


def _below(m: Array, k: Any) -> Array:
    return tri(m.shape[-2:][0], m.shape[-1], k, bool)


@defines(np.tril)
def tril(m: Any, k: Any = 0) -> Array:
    return np.where(_below(m := as_array(m), k), m, m.dtype.type(0))


@defines(np.triu)
def triu(m: Any, k: Any = 0) -> Array:
    return np.where(_below(m := as_array(m), k - 1), m.dtype.type(0), m)


DEFINITIONS[np.tril_indices] = lambda n, k=0, m=None: np.nonzero(tri(n, m, k, bool))
DEFINITIONS[np.triu_indices] = lambda n, k=0, m=None: np.nonzero(~tri(n, m, k - 1, bool))
DEFINITIONS[np.diag_indices] = lambda n, ndim=2: (arange(n),) * ndim
DEFINITIONS[np.tril_indices_from] = lambda arr, k=0: np.nonzero(_below(arr, k))
DEFINITIONS[np.triu_indices_from] = lambda arr, k=0: np.nonzero(~_below(arr, k - 1))


@defines(np.diag_indices_from)
def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    require(arr.ndim >= 2, ValueError, "input array must be at least 2-d")
    require_shape(arr.shape[1:], arr.shape[:-1], "All dimensions of input must be of equal length")
    return (arange(arr.shape[0]),) * arr.ndim


@defines(np.ndindex)
def ndindex(*shape: Any) -> Any:
    return DEFINITIONS[itertools.product](*map(DEFINITIONS[range], as_shape(shape[0] if len(shape) == 1 else shape)))


@defines(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    return DEFINITIONS[map](Bound(lambda a, index: (index, a[index]), a := as_array(arr)), ndindex(a.shape))


def _writable_diagonal(a: Array, k: Any = 0) -> Array:
    cells: Any = np.diagonal(a, k)
    cells.is_writable = a.is_writable
    return cells


@defines(np.diag)
def diag(v: Any, k: Any = 0) -> Array:
    require((v := as_array(v)).ndim in (1, 2), ValueError, "Input must be 1- or 2-d.")
    if v.ndim == 2:
        return np.diagonal(v, k)
    matrix = zeros([v.shape[0] + maximum(as_index(k), -as_index(k))] * 2, v.dtype)
    assign(_writable_diagonal(matrix, k), v)
    return matrix


DEFINITIONS[np.diagflat] = lambda v, k=0: diag(flat(v), k)


@defines(np.fill_diagonal)
def fill_diagonal(a: Array, val: Any) -> None:
    require(a.ndim == 2, ValueError, "fill_diagonal takes a matrix here")
    cells, val = _writable_diagonal(a), as_value(val)
    cells[...] = np.resize(val, cells.shape) if isinstance(val, Array) else val


@defines(np.vander)
def vander(x: Any, N: Any = None, increasing: bool = False) -> Array:
    x = as_array(x, np.promote_types(as_array(x).dtype, int))
    shape = as_shape([x.shape[0], x.shape[0] if N is None else N])
    powers = np.cumprod(tabulate(shape, x.dtype, lambda i, j: select(j == 0, 1, x.at(i))), 1)
    return powers if increasing else powers[:, ::-1].snapshot()
