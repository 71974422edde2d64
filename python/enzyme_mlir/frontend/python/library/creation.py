"""New arrays, copies and conversions."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_dtype, as_shape
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, tabulate
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.integers import maximum
from enzyme_mlir.frontend.python.values.scalars import FLOAT, cast, is_number, result_type, select


@defines(np.empty, np.ndarray)
def empty(shape: Any, dtype: Any = None) -> Array:
    return allocate(as_shape(shape), as_dtype(dtype))


@defines(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    return broadcast_to(as_array(fill_value, None if dtype is None else as_dtype(dtype)), as_shape(shape)).snapshot()


@defines(np.zeros)
def zeros(shape: Any, dtype: Any = None) -> Array:
    return full(shape, 0, as_dtype(dtype))


@defines(np.ones)
def ones(shape: Any, dtype: Any = None) -> Array:
    return full(shape, 1, as_dtype(dtype))


def _like(make: Any) -> Any:
    def definition(a: Any, dtype: Any = None, *, shape: Any = None) -> Array:
        a = as_array(a)
        return make(a.shape if shape is None else shape, as_dtype(dtype, a.dtype))

    return definition


defines(np.empty_like)(_like(empty))
defines(np.zeros_like)(_like(zeros))
defines(np.ones_like)(_like(ones))


@defines(np.asarray, np.asanyarray)
def asarray(a: Any, dtype: Any = None) -> Array:
    return as_array(a, None if dtype is None else as_dtype(dtype))


@defines(np.array)
def array(object: Any, dtype: Any = None) -> Array:
    made = asarray(object, dtype)
    return made.snapshot() if made is object else made


@defines(np.copy, method="copy")
def copy(a: Any) -> Any:
    return a if is_number(a) else array(a)


@defines(np.astype, method="astype")
def astype(x: Any, dtype: Any) -> Any:
    return cast(cast(x, x.dtype), as_dtype(dtype)) if is_number(x) else array(x, dtype)


@defines(np.eye, np.identity)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Array:
    return tabulate(as_shape((N, N if M is None else M)), as_dtype(dtype), lambda i, j: i + k == j, is_free=True)


@defines(np.linspace)
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, *, dtype: Any = None) -> Array:
    (count,), start, stop = as_shape(num), cast(start, FLOAT), cast(stop, FLOAT)
    last = maximum(count - 1 if endpoint else count, 1)
    step = (stop - start) / last
    return tabulate([count], as_dtype(dtype), lambda i: select(i == last, stop, i * step + start), is_free=True)


@defines(np.where)
def where(condition: Any, x: Any, y: Any) -> Any:
    x, y = (each if is_number(each) else as_array(each) for each in (x, y))
    return elementwise(select, result_type(x, y), condition, x, y)


for _kind in {*np.sctypeDict.values()} - {np.object_, np.bytes_, np.str_, np.void, np.datetime64, np.timedelta64}:
    DEFINITIONS[_kind] = lambda x=0, kind=_kind: cast(x, np.dtype(kind)) if is_number(x) else asarray(x, kind)
