"""Ops that move cells by a fixed pattern."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout, rolls
from enzyme_mlir.frontend.stablehlo.arrays import Array, scalar, viewed
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, clamp, static, value_of
from enzyme_mlir.frontend.stablehlo.lowering import is_updated, lowers, numbers_in, shape_for
from enzyme_mlir.frontend.stablehlo.ops.elementwise import result_shape
from enzyme_mlir.frontend.stablehlo.scalars import type_of
from enzyme_mlir.ir import build


@lowers("broadcast_in_dim", "dynamic_broadcast_in_dim")
def lower_broadcast_in_dim(op: Op, array: Array, extents: Array | None = None) -> Array:
    return viewed(array, result_shape(op.results[0], extents), op.numbers("broadcast_dimensions"))


@lowers("broadcast")
def lower_broadcast(op: Op, array: Array) -> Array:
    leading = op.numbers("broadcast_sizes")
    return viewed(array, [*leading, *array.shape], range(len(leading), len(leading) + array.rank))


@lowers("transpose")
def lower_transpose(op: Op, array: Array) -> Array:
    return layout.transposed(array, op.numbers("permutation"))


@lowers("reshape", "dynamic_reshape")
def lower_reshape(op: Op, array: Array, extents: Array | None = None) -> Array:
    return layout.reshaped(array, result_shape(op.results[0], extents))


@lowers("reverse")
def lower_reverse(op: Op, array: Array) -> Array:
    return layout.flipped(array, op.numbers("dimensions"))


@lowers("concatenate")
def lower_concatenate(op: Op, *parts: Array) -> Array:
    return rolls.lower(op) or layout.joined(parts, op.get("dimension"))


@lowers("pad")
def lower_pad(op: Op, array: Array, value: Array) -> Array:
    margins = map(op.numbers, ("edge_padding_low", "edge_padding_high", "interior_padding"))
    return layout.padded(array, value.at(), *margins)


@lowers("dynamic_pad")
def lower_dynamic_pad(op: Op, array: Array, value: Array, *margins: Array) -> Array:
    """A margin that only the run knows may be negative, so the array is cut out of one that has room for it all."""
    low, high, between = map(numbers_in, margins)
    spread = layout.padded(array, value.at(), *([0] * array.rank,) * 2, between)
    before, after = ([_positive(margin) for margin in side] for side in (low, high))
    whole = layout.padded(spread, value.at(), before, after, [0] * array.rank)
    shape = shape_for(op.results[0], map(sum, zip(low, spread.shape, high, strict=True)))
    return layout.sliced(whole, [kept - margin for kept, margin in zip(before, low, strict=True)], shape)


def _positive(number: Number) -> Number:
    return max(number, 0) if isinstance(number, int) else Index(build.integer("maxsi", number.value, 0))


@lowers("slice")
def lower_slice(op: Op, array: Array) -> Array:
    shape = result_shape(op.results[0], None)
    return layout.sliced(array, op.numbers("start_indices"), shape, op.numbers("strides"))


@lowers("real_dynamic_slice")
def lower_real_dynamic_slice(op: Op, array: Array, *bounds: Array) -> Array:
    starts, stops, strides = map(numbers_in, bounds)
    if build.DYNAMIC in static(strides):
        raise op.refuse("is supported only with constant strides")
    ranges = list(zip(starts, stops, static(strides), strict=True))
    shape = shape_for(op.results[0], [(stop - start + (stride - 1)) // stride for start, stop, stride in ranges])
    spans = zip(ranges, array.shape, strict=True)
    starts = [clamp(start, extent - (stop - start)) for (start, stop, _), extent in spans]
    return layout.sliced(array, starts, shape, strides)


def _starts(given: tuple[Array, ...], array: Array, shape: tuple[Number, ...]) -> list[Number]:
    """A part that would stick out is moved back inside."""
    triples = zip(given, array.shape, shape, strict=True)
    return [clamp(numbers_in(start)[0], extent - size) for start, extent, size in triples]


@lowers("dynamic_slice")
def lower_dynamic_slice(op: Op, array: Array, *starts: Array) -> Array:
    shape = tuple(op.numbers("slice_sizes"))
    return layout.sliced(array, _starts(starts, array, shape), shape, copied=is_updated(op.operands[0]))


@lowers("dynamic_update_slice")
def lower_dynamic_update_slice(op: Op, array: Array, part: Array, *starts: Array) -> Array:
    return layout.updated(array, part, _starts(starts, array, part.shape))


@lowers("get_dimension_size")
def lower_dimension_size(op: Op, array: Array) -> Array:
    return as_scalar(array.shape[op.get("dimension")], op.dtype)


def as_scalar(number: Number, dtype: str) -> Array:
    """A size, as an array of rank 0."""
    return scalar(build.cast_index(value_of(number), type_of(dtype)), dtype)


@lowers("@shape_assertion")
def lower_shape_assertion(op: Op, holds: Array, *_: Array) -> list[ir.Value]:
    build.require(holds.at(), op.get("error_message", "the shapes of the arguments do not agree"))
    return []
