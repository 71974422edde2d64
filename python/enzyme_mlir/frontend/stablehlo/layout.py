"""Moving the cells of arrays. On small ones that builds no IR."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.frontend.stablehlo.arrays import (
    Array,
    Cells,
    Stored,
    cells_of,
    collapse,
    expand,
    filled,
    is_small,
    squeezed,
    stored,
    tabulated,
    tensor_type,
    viewed,
    with_unit_axes,
    without_unit_axes,
)
from enzyme_mlir.frontend.stablehlo.indices import Number, dynamic, static, value_of
from enzyme_mlir.ir import build


def cast(tensor: ir.Value, type_: ir.Type) -> ir.Value:
    """To more or fewer static extents."""
    return tensor if tensor.type == type_ else build.value("tensor.cast", [tensor], type_)


def transposed(array: Array, order: Sequence[int]) -> Array:
    return viewed(array, [array.shape[axis] for axis in order], [order.index(axis) for axis in range(array.rank)])


def moved_last(array: Array, axis: int) -> Array:
    """Exchange an axis with the last one."""
    order = [*range(array.rank)]
    order[axis], order[-1] = order[-1], order[axis]
    return array if order == sorted(order) else transposed(array, order)


def reshaped(array: Array, shape: Sequence[Number]) -> Array:
    if tuple(shape) == array.shape:
        return array
    if isinstance(array, Cells) and not dynamic(shape):
        return Cells(shape, array.dtype, array.values)
    old, new = (static(squeezed(each)) for each in (array.shape, shape))
    if old == new and len(dynamic(shape)) <= 1:
        axes = iter(axis for axis, extent in enumerate(shape) if extent != 1)
        return viewed(array, shape, [None if extent == 1 else next(axes) for extent in array.shape])
    flat = collapse(array.tensor(), [math.prod(array.shape)], [range(array.rank)])
    flat = cast(flat, tensor_type([math.prod(shape)], array.dtype))
    return stored(expand(flat, shape, [range(len(shape))] if shape else []), array.dtype, shape)


def _place(leading: int, *lists: Sequence[Number]) -> tuple[list[ir.Value], dict[str, ir.Attribute]]:
    """The operands and attributes of a slice, from its offsets, sizes and strides."""
    names = "static_offsets", "static_sizes", "static_strides"
    attributes = {name: ir.DenseI64ArrayAttr.get(static(each)) for name, each in zip(names, lists, strict=True)}
    attributes["operandSegmentSizes"] = build.segments(*[1] * leading, *(len(dynamic(each)) for each in lists))
    return [value for each in lists for value in dynamic(each)], attributes


def _cell(starts: Sequence[Number], strides: Sequence[Number], offsets: Sequence[Number]) -> list[Number]:
    return [start + stride * offset for start, stride, offset in zip(starts, strides, offsets, strict=True)]


def sliced(
    array: Array,
    starts: Sequence[Number],
    shape: Sequence[Number],
    strides: Sequence[Number] = (),
    *,
    copied: bool = False,
) -> Array:
    """A part that lies within the array. Unless it is `copied`, it may become a view."""
    strides = strides or [1] * array.rank
    if tuple(shape) == array.shape:
        return array
    if is_small(shape):
        return tabulated(shape, array.dtype, lambda *offsets: array.at(*_cell(starts, strides, offsets)))
    operands, attributes = _place(1, starts, shape, strides)
    type_ = tensor_type(squeezed(shape), array.dtype)
    part = build.value("tensor.extract_slice", [array.tensor(), *operands], type_, **attributes)
    return Stored(with_unit_axes(build.copy_tensor(part) if copied else part, shape), array.dtype, shape)


def updated(array: Array, part: Array, starts: Sequence[Number], strides: Sequence[Number] = ()) -> Array:
    """The array with a part replaced. Bufferization makes that a store, unless the old array is still needed."""
    strides = strides or [1] * array.rank
    if part.shape == array.shape and not isinstance(array, Stored):
        return part
    if isinstance(array, Cells) and isinstance(part, Cells) and not dynamic([*starts, *strides]):
        cells = dict(zip(cells_of(array.shape), array.values, strict=True))
        cells |= {tuple(_cell(starts, strides, each)): part.at(*each) for each in cells_of(part.shape)}
        return Cells(array.shape, array.dtype, cells.values())
    tensor = array.tensor()
    if is_small(part.shape):
        for offsets in cells_of(part.shape):
            tensor = build.insert(part.at(*offsets), tensor, [*map(value_of, _cell(starts, strides, offsets))])
    else:
        operands, attributes = _place(2, starts, part.shape, strides)
        tensor = build.value(
            "tensor.insert_slice", [without_unit_axes(part), tensor, *operands], tensor.type, **attributes
        )
    return (Stored if isinstance(array, Stored) else stored)(tensor, array.dtype, array.shape)


def joined(parts: Sequence[Array], axis: int) -> Array:
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    shape, dtype = [*parts[0].shape], parts[0].dtype
    shape[axis] = sum(part.shape[axis] for part in parts)
    if not is_small(shape):
        dimension = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), axis)
        tensors = [part.tensor() for part in parts]
        return Stored(build.value("tensor.concat", tensors, tensor_type(shape, dtype), dim=dimension), dtype, shape)
    owners = [(part, offset) for part in parts for offset in range(static(part.shape)[axis])]

    def value_at(*cell: int) -> ir.Value:
        part, offset = owners[cell[axis]]
        return part.at(*cell[:axis], offset, *cell[axis + 1 :])

    return tabulated(shape, dtype, value_at)


def padded(
    array: Array, value: ir.Value, low: Sequence[Number], high: Sequence[Number], between: Sequence[Number]
) -> Array:
    """A negative margin cuts cells off."""
    if all(margin == 0 for margin in (*low, *high, *between)):
        return array
    strides = [gap + 1 for gap in between]
    spans = [
        0 if extent == 0 else (extent - 1) * stride + 1 for extent, stride in zip(array.shape, strides, strict=True)
    ]
    before, after = ([max(each, 0) if isinstance(each, int) else each for each in side] for side in (low, high))
    shape = [sum(parts) for parts in zip(before, spans, after, strict=True)]
    whole = updated(filled(shape, array.dtype, value), array, before, strides)
    if (before, after) == ([*low], [*high]):
        return whole
    starts = [0 if kept == margin else 0 - margin for kept, margin in zip(before, low, strict=True)]
    return sliced(whole, starts, [sum(parts) for parts in zip(low, spans, high, strict=True)])


def flipped(array: Array, axes: Sequence[int]) -> Array:
    def value_at(*cell: Number) -> ir.Value:
        return array.at(*(array.shape[axis] - 1 - each if axis in axes else each for axis, each in enumerate(cell)))

    return tabulated(array.shape, array.dtype, value_at).settled() if axes else array
