"""An array's attributes, and the views that rearrange its axes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.library.helpers import as_axes, as_axis, as_sizes
from enzyme_mlir.frontend.python.values.arrays import Array, Storage, as_array, buffer_type, tabulate
from enzyme_mlir.frontend.python.values.dispatch import ATTRIBUTES, defines
from enzyme_mlir.frontend.python.values.integers import Size, ensure, holds, index_value, is_same, maximum, product
from enzyme_mlir.frontend.python.values.ledger import Merge
from enzyme_mlir.frontend.python.values.scalars import require
from enzyme_mlir.ir import build

ATTRIBUTES.update({name: operator.attrgetter(name) for name in ("shape", "ndim", "dtype")})


@defines(np.size, attribute="size")
def size(a: Any) -> Size:
    return product(as_array(a).shape)


@defines(np.transpose, np.permute_dims, attribute="T")
def transpose(a: Any, axes: Any = None) -> Array:
    a = as_array(a)
    order = as_axes(None, a.ndim)[::-1] if axes is None else as_axes(axes, a.ndim)
    require(len(order) == a.ndim, ValueError, "axes don't match array")
    return a.view([a.shape[axis] for axis in order], lambda *index: [index[order.index(n)] for n in range(a.ndim)])


@defines(np.flip)
def flip(m: Any, axis: Any = None) -> Array:
    m = as_array(m)
    return m[tuple(slice(None, None, -1 if n in as_axes(axis, m.ndim) else 1) for n in range(m.ndim))]


@defines(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1) -> Array:
    a = as_array(a)
    before = (slice(None),) * as_axis(axis, a.ndim)
    for _ in range(n):
        a = _differences(a[*before, 1:], a[*before, :-1], is_free=n <= 2)
    return a


def _differences(after: Array, before: Array, *, is_free: bool) -> Array:
    minus = operator.ne if after.dtype == bool else operator.sub
    return tabulate(after.shape, after.dtype, lambda *i: minus(after.at(*i), before.at(*i)), is_free=is_free)


@defines(np.reshape)
def reshape(a: Any, shape: Any) -> Array:
    a, misfit = as_array(a), "cannot reshape the array into this shape"
    sizes = list(as_sizes(shape))
    if unknown := [axis for axis, each in enumerate(sizes) if not holds(each >= 0)]:
        others = product(sizes[: unknown[0]] + sizes[unknown[0] + 1 :])
        ensure(others > 0, ValueError, misfit)
        ensure(sizes[unknown[0]] < 0, ValueError, "whether an extent is -1 must be known when the function is compiled")
        sizes[unknown[0]] = size(a) // maximum(others, 1)
    total = 1
    for each in sizes:
        ensure(each >= 0, ValueError, misfit)
        total = total * each
    ensure(total == size(a), ValueError, misfit)
    return _laid_out(a, sizes) if (view := _with_unit_axes(a, sizes)) is None else view


@defines(method="reshape")
def _reshape(a: Any, *shape: Any) -> Array:
    return reshape(a, shape[0] if len(shape) == 1 else shape)


def _with_unit_axes(a: Array, shape: Sequence[Size]) -> Array | None:
    """The view, if the shapes differ only in axes of one cell."""
    old, new = ([axis for axis, each in enumerate(sizes) if not is_same(each, 1)] for sizes in (a.shape, shape))
    if len(old) != len(new) or not all(
        is_same(a.shape[one], shape[other]) for one, other in zip(old, new, strict=True)
    ):
        return None
    return a.view(shape, lambda *index: [index[new[old.index(n)]] if n in old else 0 for n in range(a.ndim)])


def _laid_out(a: Array, shape: Sequence[Size]) -> Array:
    """Another shape of the same memory. Of a view we take a copy, though NumPy may not."""
    whole = a.stored().storage
    if not a.is_whole:
        whole.merge = Merge(None, ir.Location.current, whole, [a.storage], [True])
    strides = [index_value(product(shape[axis + 1 :])) for axis in range(len(shape))]
    buffer = build.reinterpret(
        whole.buffer(), buffer_type(shape, a.dtype), index_value(0), [*map(index_value, shape)], strides
    )
    storage = Storage(shape, a.dtype, buffer)
    storage.root = whole.root
    return Array(storage, is_writable=a.is_writable)
