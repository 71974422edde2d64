"""An array's attributes, and the views that rearrange its axes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.library.helpers import (
    as_axes,
    as_axis,
    as_dtype,
    as_shape,
    as_sizes,
    check_option,
    flat,
    is_one,
    replaced,
)
from enzyme_mlir.frontend.python.values.arrays import Array, Storage, as_array, buffer_type
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to, common_shape
from enzyme_mlir.frontend.python.values.dispatch import ATTRIBUTES, DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import (
    Size,
    as_index,
    at_least,
    at_most,
    ensure,
    holds,
    index_value,
    is_same,
    maximum,
    product,
)
from enzyme_mlir.frontend.python.values.ledger import Merge
from enzyme_mlir.frontend.python.values.orders import may_be_permuted
from enzyme_mlir.frontend.python.values.scalars import require
from enzyme_mlir.ir import build

ATTRIBUTES.update({name: operator.attrgetter(name) for name in ("shape", "ndim", "dtype")})


ATTRIBUTES.update(itemsize=lambda a: a.dtype.itemsize, nbytes=lambda a: a.dtype.itemsize * a.size)
DEFINITIONS.update({np.shape: lambda a: as_array(a).shape, np.ndim: lambda a: as_array(a).ndim})


@defines(np.size, attribute="size")
def size(a: Any, axis: Any = None) -> Size:
    a = as_array(a)
    return product(a.shape[n] for n in as_axes(axis, a.ndim))


@defines(np.transpose, np.permute_dims, attribute="T")
def transpose(a: Any, axes: Any = None) -> Array:
    a = as_array(a)
    order = as_axes(None, a.ndim)[::-1] if axes is None else as_axes(axes, a.ndim)
    require(len(order) == a.ndim, ValueError, "axes don't match array")
    if order == as_axes(None, a.ndim):
        return a[...]
    emitter().permuted.setdefault(a.storage, False)
    return a.view([a.shape[axis] for axis in order], lambda *index: [index[order.index(n)] for n in range(a.ndim)])


@defines(method="transpose")
def _transpose(a: Any, *axes: Any) -> Array:
    return transpose(a, axes[0] if len(axes) == 1 else axes or None)


@defines(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Array:
    a = as_array(a)
    moved = dict(zip(as_axes(destination, a.ndim), as_axes(source, a.ndim), strict=True))
    others = (n for n in range(a.ndim) if n not in moved.values())
    return transpose(a, [moved[n] if n in moved else next(others) for n in range(a.ndim)])


@defines(np.swapaxes, method="swapaxes")
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Array:
    one, other = (as_axis(each, as_array(a).ndim) for each in (axis1, axis2))
    return transpose(a, [{one: other, other: one}.get(n, n) for n in range(as_array(a).ndim)])


@defines(np.matrix_transpose, attribute="mT")
def matrix_transpose(x: Any) -> Array:
    return swapaxes(x, -1, -2)


@defines(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Array:
    rank = (a := as_array(a)).ndim + len(as_sizes(axis))
    return a[*(None if n in as_axes(axis, rank) else slice(None) for n in range(rank)), ...]


@defines(np.squeeze, method="squeeze")
def squeeze(a: Any, axis: Any = None) -> Array:
    a = as_array(a)
    axes = [n for n in range(a.ndim) if is_one(a.shape[n])] if axis is None else as_axes(axis, a.ndim)
    for n in axes:
        ensure(a.shape[n] == 1, ValueError, "cannot squeeze out an axis whose extent is not 1")
    return a[*(0 if n in axes else slice(None) for n in range(a.ndim)), ...]


def lift_to(rank: int, a: Array) -> tuple[Any, ...]:
    """The subscript with which `np.atleast_2d` and its kin add axes."""
    added = [None] * max(rank - a.ndim, 0)
    return (*added[1:], ..., *added[:1]) if rank == 3 else (*added, ...)


def _at_least(rank: int) -> Callable[..., Any]:
    def definition(*arys: Any) -> Any:
        lifted = tuple(a[lift_to(rank, a)] for a in map(as_array, arys))
        return lifted[0] if len(lifted) == 1 else lifted

    return definition


DEFINITIONS.update({np.atleast_1d: _at_least(1), np.atleast_2d: _at_least(2), np.atleast_3d: _at_least(3)})


@defines(np.broadcast_to)
def _broadcast_to(array: Any, shape: Any) -> Array:
    return broadcast_to(as_array(array), as_shape(shape))


@defines(np.broadcast_arrays)
def broadcast_arrays(*args: Any) -> tuple[Array, ...]:
    shape = common_shape(*(each.shape for each in map(as_array, args)))
    return tuple(broadcast_to(as_array(each), shape) for each in args)


@defines(np.broadcast_shapes)
def broadcast_shapes(*args: Any) -> tuple[Size, ...]:
    return common_shape(*map(as_shape, args))


@defines(np.diagonal, method="diagonal")
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Array:
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    down, across = at_least(-as_index(offset), 0), at_least(as_index(offset), 0)
    length = at_least(at_most(a.shape[-2] - down, a.shape[-1] - across), 0)
    return a.view((*a.shape[:-2], length), lambda *i: (*i[:-1], i[-1] + down, i[-1] + across), is_writable=False)


@defines(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Array:
    x = as_array(x)
    for n, width in zip(as_axes(axis, x.ndim), as_shape(window_shape), strict=True):
        ensure(width <= x.shape[n], ValueError, "window shape cannot be larger than input array shape")
        shape = (*replaced(x.shape, n, x.shape[n] - width + 1), width)
        x = x.view(shape, lambda *i, n=n: replaced(i[:-1], n, i[n] + i[-1]), is_writable=False)
    return x


@defines(np.flip)
def flip(m: Any, axis: Any = None) -> Array:
    m = as_array(m)
    return m[tuple(slice(None, None, -1 if n in as_axes(axis, m.ndim) else 1) for n in range(m.ndim))]


DEFINITIONS.update({np.flipud: lambda m: flip(m, 0), np.fliplr: lambda m: flip(m, 1)})


@defines(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Array:
    for _ in range(operator.index(k) % 4):
        m = swapaxes(flip(m, axes[1]), *axes)
    return as_array(m)[...]


@defines(np.reshape)
def reshape(a: Any, shape: Any, order: str = "C") -> Array:
    check_option("order", order, "C", "F")
    if order == "F":
        return reshape(transpose(a), as_sizes(shape)[::-1]).T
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
def _reshape(a: Any, *shape: Any, order: str = "C") -> Array:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order)


@defines(np.ravel, method="ravel")
def ravel(a: Any, order: str = "C") -> Array:
    return reshape(a := as_array(a), size(a), order)


@defines(method="flatten")
def flatten(a: Any, order: str = "C") -> Array:
    check_option("order", order, "C", "F")
    return flat(transpose(a) if order == "F" else a).snapshot()


@defines(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    a = np.atleast_1d(as_array(a, None if dtype is None else as_dtype(dtype)))
    return a if a.is_whole and a.storage.formula and not may_be_permuted(a) else _laid_out(a, a.shape)


class _Flat(Array):
    """Unlike those of an array, its slices are copies."""

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return found.snapshot() if isinstance(found, Array) else found


@defines(attribute="flat")
def _flat(a: Any) -> Array:
    a = as_array(a)
    is_in_order = a.ndim < 2 or (a.is_whole and not may_be_permuted(a))
    cells = ravel(a) if is_in_order else a.view([size(a)], lambda i: unravelled(i, a.shape))
    return _Flat(cells.storage, cells.shape, cells.locate, is_writable=cells.is_writable)


def unravelled(position: Any, shape: Sequence[Size]) -> tuple[Any, ...]:
    """The index of the cell at this position, row by row."""
    index: list[Any] = []
    for extent in (maximum(each, 1) for each in shape[:0:-1]):
        position, index = position // extent, [position % extent, *index]
    return position, *index


def _with_unit_axes(a: Array, shape: Sequence[Size]) -> Array | None:
    """The view, if the shapes differ only in axes of one cell."""
    old, new = ([axis for axis, each in enumerate(sizes) if not is_same(each, 1)] for sizes in (a.shape, shape))
    if len(old) != len(new) or not all(
        is_same(a.shape[one], shape[other]) for one, other in zip(old, new, strict=True)
    ):
        return None
    return a.view(shape, lambda *index: [index[new[old.index(n)]] if n in old else 0 for n in range(a.ndim)])


def _laid_out(a: Array, shape: Sequence[Size]) -> Array:
    """Another shape of the same memory. Of most views we take a copy, though NumPy may not."""
    if a.ndim == 1 and len(shape) > 1 and not a.is_whole:
        return a.view(shape, lambda *index: [sum(product([i, *shape[n + 1 :]]) for n, i in enumerate(index))])
    whole = (a.snapshot() if may_be_permuted(a) else a).stored().storage
    if whole is not a.storage:
        whole.merge = Merge(None, ir.Location.current, whole, [a.storage], [True])
    strides = [index_value(product(shape[axis + 1 :])) for axis in range(len(shape))]
    buffer = build.reinterpret(
        whole.buffer(), buffer_type(shape, a.dtype), index_value(0), [*map(index_value, shape)], strides
    )
    storage = Storage(shape, a.dtype, buffer)
    storage.root = whole.root
    return Array(storage, is_writable=a.is_writable)
