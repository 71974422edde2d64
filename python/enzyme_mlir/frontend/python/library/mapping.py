"""Applying the user's function to cells or rows. It may branch, so these loops are translated as the user's are."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.language.objects import Bound, call
from enzyme_mlir.frontend.python.library.helpers import along, flat, reshaped, translated
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import ensure, product
from enzyme_mlir.frontend.python.values.scalars import require


@translated
def _for_each_row(function: Any, rows: Array, arguments: Any, keywords: Any) -> Array:
    """As in NumPy, the first result decides the dtype."""
    first = np.asarray(function(rows[0], *arguments, **keywords))
    results = np.empty((len(rows), *first.shape), first.dtype)
    results[0] = first
    for i in range(1, len(rows)):
        results[i] = function(rows[i], *arguments, **keywords)
    return results


@defines(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Array:
    arr, axis = along(arr, axis)
    *others, length = (rows := np.moveaxis(arr, axis, -1)).shape
    ensure(product(others) > 0, ValueError, "Cannot apply_along_axis when any iteration dimensions are 0")
    results = _for_each_row(func1d, reshaped(rows, [product(others), length]), args, kwargs)
    added = range(results.ndim - 1)
    return np.moveaxis(
        results.reshape((*others, *results.shape[1:])), [len(others) + n for n in added], [axis + n for n in added]
    )


@translated
def _for_each_cell(function: Any, vectors: list[Array], dtype: Any) -> Array:
    if dtype is None:
        dtype = np.asarray(function(*[each[0] for each in vectors])).dtype
    results = np.empty(len(vectors[0]), dtype)
    for i in range(len(results)):
        results[i] = function(*[each[i].item() for each in vectors])
    return results


@defines(np.vectorize)
def vectorize(pyfunc: Any, otypes: Any = None) -> Bound:
    def mapped(*arguments: Any) -> Array:
        arrays = np.broadcast_arrays(*map(as_array, arguments))
        if otypes is None:
            ensure(arrays[0].size > 0, ValueError, "cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        return _for_each_cell(pyfunc, [*map(flat, arrays)], otypes and otypes[0]).reshape(arrays[0].shape)

    return Bound(mapped)


@defines(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any) -> Array:
    x, pieces = as_array(x), listed(funclist)
    masks = [
        as_array(each, np.dtype(bool)) for each in (condlist if isinstance(condlist, list | tuple) else [condlist])
    ]
    require(len(pieces) - len(masks) in (0, 1), ValueError, "there must be a function for each condition, or one more")
    if len(pieces) > len(masks):
        masks.append(~np.any(as_array(masks), 0))
    result: Any = np.zeros_like(cells := flat(x))
    for mask, piece in zip(map(flat, masks), pieces, strict=True):
        result[mask] = call(piece, [cells[mask]], {}) if callable(piece) else piece
    return result.reshape(x.shape)
