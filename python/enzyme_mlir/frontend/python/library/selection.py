"""Choosing among cells, by conditions and by indices."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.library.creation import array
from enzyme_mlir.frontend.python.library.grids import arange
from enzyme_mlir.frontend.python.library.helpers import (
    along,
    as_shape,
    as_value,
    check_option,
    flat,
    part,
    pick,
    replaced,
)
from enzyme_mlir.frontend.python.library.shapes import unravelled
from enzyme_mlir.frontend.python.values import masks
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.guarding import guarded
from enzyme_mlir.frontend.python.values.integers import minimum, product
from enzyme_mlir.frontend.python.values.orders import in_order_of
from enzyme_mlir.frontend.python.values.scalars import BOOL, INT, require, result_type, select


@defines(np.where)
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return nonzero(condition)
    x, y = as_value(x), as_value(y)
    chosen = elementwise(lambda test, *arms: select(test, *map(guarded, arms)), result_type(x, y), condition, x, y)
    return in_order_of(chosen, condition, x, y)


@defines(np.select)
def select_(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(listed(condlist), choices := listed(choicelist), strict=True))):
        default = where(condition, as_array(choice, result_type(*map(as_value, [*choices, default]))), default)
    return default


@defines(np.choose, method="choose")
def choose(a: Any, choices: Any) -> Any:
    a, choices = as_array(a), listed(choices)
    require(np.all((a >= 0) & (a < len(choices))), ValueError, "invalid entry in choice array")
    return select_([a == number for number in range(len(choices))], choices, False)


@defines(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    return _clip(a, min if a_min is None else a_min, max if a_max is None else a_max)


@defines(method="clip")
def _clip(a: Any, min: Any = None, max: Any = None) -> Any:
    """In this order of operands, a cell that equals a bound keeps its derivative."""
    a = array(a)
    raised = a if min is None else np.maximum(a, min)
    return raised if max is None else np.minimum(max, raised)


@defines(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if (x := as_array(x)).dtype.kind == "c":
        real, imaginary = (nan_to_num(each, nan=nan, posinf=posinf, neginf=neginf) for each in (x.real, x.imag))
        return real + 1j * imaginary
    if x.dtype.kind != "f":
        return x.copy()
    largest = np.finfo(x.dtype).max
    infinite = pick(x > 0, largest if posinf is None else posinf, -largest if neginf is None else neginf)
    return where(np.isfinite(x), x, pick(np.isnan(x), nan, infinite).astype(x.dtype))


@defines(np.nonzero, method="nonzero")
def nonzero(a: Any) -> tuple[Array, ...]:
    require((a := as_array(a)).ndim > 0, ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return tuple(each.snapshot() for each in masks.nonzero(a))


DEFINITIONS[np.flatnonzero] = lambda a: nonzero(flat(a))[0]
DEFINITIONS[np.argwhere] = lambda a: np.stack(nonzero(a), 1)
DEFINITIONS[np.extract] = lambda condition, arr: flat(arr)[np.flatnonzero(as_array(condition))]


@defines(np.compress)
def compress(condition: Any, a: Any, axis: Any = None) -> Array:
    return take(a, nonzero(condition)[0], axis)


@defines(np.take, method="take")
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    check_option("mode", mode, "raise", "wrap", "clip")
    (a, axis), indices = along(a, axis), as_array(indices)
    indices = as_array(indices, INT) if indices.dtype == BOOL else indices
    if mode != "raise":
        indices = indices % a.shape[axis] if mode == "wrap" else np.clip(indices, 0, a.shape[axis] - 1)
    return part(a, axis, indices).copy()


def _along_axis(a: Array, indices: Any, axis: int) -> tuple[Array, ...]:
    require(as_array(indices).ndim == a.ndim, ValueError, "`indices` and `arr` must have the same number of dimensions")
    return replaced(np.ix_(*map(arange, a.shape)), axis, indices)


@defines(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Array:
    arr, axis = along(arr, axis)
    return arr[_along_axis(arr, indices, axis)]


@defines(np.put_along_axis)
def put_along_axis(arr: Array, indices: Any, values: Any, axis: Any) -> None:
    arr, axis = (arr.flat, 0) if axis is None else along(arr, axis)
    arr[_along_axis(arr, indices, axis)] = values


@defines(np.put, method="put")
def put(a: Array, ind: Any, v: Any) -> None:
    a.flat[ind] = np.resize(as_array(v), (ind := flat(ind)).shape)


@defines(np.putmask)
def putmask(a: Array, mask: Any, values: Any) -> None:
    copyto(a, np.resize(as_array(values, a.dtype), a.shape), where=mask)


@defines(np.copyto)
def copyto(dst: Array, src: Any, *, where: Any = True) -> None:
    require(
        np.can_cast(result_type(dst, src := as_value(src)), dst.dtype, "same_kind"), TypeError, "cannot cast the data"
    )
    assign(dst, src, where=None if where is True else broadcast_to(as_array(where, BOOL), dst.shape))


@defines(np.unravel_index)
def unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    indices, shape = as_array(indices, INT), as_shape(shape)
    require(np.all((indices >= 0) & (indices < product(shape))), ValueError, "index is out of bounds for this shape")
    return unravelled(+indices, shape)


@defines(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    position = 0
    for index, size in zip(map(as_array, listed(multi_index)), as_shape(dims), strict=True):
        require(np.all((index >= 0) & (index < size)), ValueError, "invalid entry in coordinates array")
        position = position * size + as_array(index, INT)
    return position


@defines(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    def cell(x: Any, y: Any) -> Any:
        is_close = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
        return is_close | (np.isnan(x) & np.isnan(y)) if equal_nan else is_close

    return elementwise(cell, BOOL, a, as_value(b) * 1.0)


@defines(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    return np.all(as_array(isclose(a, b, rtol, atol, equal_nan))).item()


@defines(np.array_equal)
def array_equal(a1: Any, a2: Any) -> Any:
    one, other = as_array(a1), as_array(a2)
    if one.ndim != other.ndim:
        return False
    shared = [*map(minimum, one.shape, other.shape)]
    is_equal = np.all(one.view(shared, lambda *index: index) == other.view(shared, lambda *index: index))
    return functools.reduce(operator.and_, map(operator.eq, one.shape, other.shape), is_equal).item()
