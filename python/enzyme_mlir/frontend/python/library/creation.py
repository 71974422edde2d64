"""Arrays of one value, copies and conversions."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import (
    as_dtype,
    as_shape,
    as_value,
    check_option,
    specimen,
)
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, describe
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.orders import in_order_of
from enzyme_mlir.frontend.python.values.scalars import cast, dtype_of, is_number


def _check_order(order: str | None) -> None:
    """Another order would change which reshapes are views."""
    check_option("order", order, "C", "K", None)


@defines(np.empty, np.ndarray)
def empty(shape: Any, dtype: Any = None, *, order: str = "C") -> Array:
    _check_order(order)
    return allocate(as_shape(shape), as_dtype(dtype))


@defines(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Array:
    _check_order(order)
    return broadcast_to(asarray(fill_value, dtype), as_shape(shape)).snapshot()


@defines(np.zeros)
def zeros(shape: Any, dtype: Any = None, order: str = "C") -> Array:
    return full(shape, 0, as_dtype(dtype), order)


@defines(np.ones)
def ones(shape: Any, dtype: Any = None, order: str = "C") -> Array:
    return full(shape, 1, as_dtype(dtype), order)


def _like(make: Any) -> Any:
    def definition(a: Any, dtype: Any = None, *, shape: Any = None) -> Array:
        a = as_array(a)
        return in_order_of(make(a.shape if shape is None else shape, as_dtype(dtype, a.dtype)), a)

    return definition


defines(np.empty_like)(_like(empty))
defines(np.zeros_like)(_like(zeros))
defines(np.ones_like)(_like(ones))


@defines(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Array:
    return _like(lambda shape, dtype: full(shape, fill_value, dtype))(a, dtype, shape=shape)


@defines(np.asarray, np.asanyarray)
def asarray(a: Any, dtype: Any = None) -> Array:
    made = as_array(a, None if dtype is None else as_dtype(dtype))
    return made if made is a else in_order_of(made, a)


@defines(np.array)
def array(object: Any, dtype: Any = None, *, copy: bool | None = True, order: str = "K", ndmin: int = 0) -> Array:
    _check_order(order)
    made = asarray(object, dtype)
    if copy and (made is object or order == "C"):
        made = made.snapshot() if order == "C" else in_order_of(made.snapshot(), made)
    return made[(None,) * (ndmin - made.ndim)] if ndmin > made.ndim else made


@defines(np.copy)
def copy(a: Any, order: str = "K") -> Any:
    return a if is_number(a) else array(a, order=order)


@defines("copy.copy", "copy.deepcopy")
def _copy_of_value(x: Any) -> Any:
    if not is_number(x) and not isinstance(x, Array):
        raise refusal(f"cannot compile this copy of {describe(x)}", "make a new one, with a .copy() of each array")
    return copy(x)


@defines(method="copy")
def _copy(a: Any, order: str = "C") -> Any:
    return copy(a, order)


@defines(np.astype, method="astype")
def astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return cast(cast(x, x.dtype), as_dtype(dtype)) if is_number(x) else array(x, dtype, copy=copy)


@defines(method="fill")
def fill(a: Array, value: Any) -> None:
    assign(a, value)


@defines(np.result_type)
def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    return np.result_type(*(specimen(each) if isinstance(each, Value) else each for each in arrays_and_dtypes))


DEFINITIONS[np.isscalar] = lambda element: is_number(element) or isinstance(element, str)
DEFINITIONS[np.iscomplexobj] = lambda x: dtype_of(as_value(x)).kind == "c"
DEFINITIONS[np.isrealobj] = lambda x: dtype_of(as_value(x)).kind != "c"
DEFINITIONS.update(
    {each: lambda *types, each=each: each(*types) for each in (np.finfo, np.iinfo, np.issubdtype, np.promote_types)}
)

for _kind in {*np.sctypeDict.values()} - {np.object_, np.bytes_, np.str_, np.void, np.datetime64, np.timedelta64}:
    DEFINITIONS[_kind] = lambda x=0, kind=_kind: cast(x, np.dtype(kind)) if is_number(x) else asarray(x, kind)
