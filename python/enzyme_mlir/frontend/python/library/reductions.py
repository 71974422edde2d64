"""Reductions over axes. Each cell of the result is a loop, in which the operand's formula is computed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_axes, as_dtype, unboxed
from enzyme_mlir.frontend.python.values.arrays import as_array, tabulate
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import Size, ensure, product
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import cast


def reduce(combine: Callable[[Any, Any], Any], start: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    """The result has the dtype of `start`."""
    axes = sorted(as_axes(axis, a.ndim))
    kept = [n for n in range(a.ndim) if keepdims or n not in axes]

    def cell(*index: Size) -> Any:
        def step(total: Any, *inner: Size) -> Any:
            place = dict(zip(kept, index, strict=True)) | dict(zip(axes, inner, strict=True))
            return combine(total, cast(a.at(*(place[n] for n in range(a.ndim))), start.dtype))

        return fold([a.shape[n] for n in axes], start, step)

    return unboxed(tabulate([1 if n in axes else a.shape[n] for n in kept], start.dtype, cell))


def count(a: Any, axis: Any) -> Size:
    """How many cells go into each of the result."""
    return product(a.shape[n] for n in as_axes(axis, a.ndim))


@defines(np.sum, method="sum")
def sum_(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    a = as_array(a)
    return reduce(np.add, as_dtype(dtype, np.zeros(0, a.dtype).sum().dtype).type(0), a, axis, keepdims)


@defines(np.mean, method="mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    a = as_array(a)
    return sum_(a, axis, as_dtype(dtype, a.dtype if a.dtype.kind in "fc" else float), keepdims=keepdims) / count(
        a, axis
    )


def _extreme(combine: np.ufunc, sign: int) -> Callable[..., Any]:
    def definition(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = as_array(a)
        for n in as_axes(axis, a.ndim):
            ensure(a.shape[n] > 0, ValueError, f"an empty array has no {combine.__name__}")
        if a.dtype.kind in "iu":
            worst: float = np.iinfo(a.dtype).min if sign > 0 else np.iinfo(a.dtype).max
        else:
            worst = sign < 0 if a.dtype.kind == "b" else -sign * math.inf
        return reduce(combine, a.dtype.type(worst), a, axis, keepdims)

    return definition


defines(np.max, np.amax, method="max")(_extreme(np.maximum, 1))
defines(np.min, np.amin, method="min")(_extreme(np.minimum, -1))
