"""Matrix products and convolutions. Each is a nest of the form `C += A * B`, which the back end runs in tiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Cell, Read, filled, mapped, nest
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Number
from enzyme_mlir.frontend.stablehlo.lowering import lowers
from enzyme_mlir.frontend.stablehlo.ops.reductions import margins_of, window_count
from enzyme_mlir.frontend.stablehlo.scalars import apply, convert, number


def _as(dtype: str, array: Array) -> Array:
    return array if array.dtype == dtype else mapped(lambda x: convert(x, array.dtype, dtype), dtype, array).settled()


def _product(
    dtype: str, shape: Sequence[Number], extents: Sequence[Number], reads: Callable[[Cell, Cell], Sequence[Read]]
) -> Array:
    def step(factors: list[ir.Value], total: list[ir.Value]) -> list[ir.Value]:
        return [apply("add", dtype, *total, apply("multiply", dtype, *factors))]

    return nest([filled(shape, dtype, number(dtype, 0))], extents, reads, step)[0]


def _arranged(*groups: tuple[Sequence[int], Sequence[Any]]) -> tuple[Any, ...]:
    """An entry for each axis, from lists of axes with their entries."""
    entries = {axis: entry for axes, given in groups for axis, entry in zip(axes, given, strict=True)}
    return tuple(entries[axis] for axis in range(len(entries)))


def _contracted(
    dtype: str, factors: Sequence[Array], batched: Sequence[list[int]], summed: Sequence[list[int]]
) -> Array:
    """The result has the batch's axes, then the others of each factor in turn."""
    left, right = factors = [_as(dtype, each) for each in factors]
    free = [[a for a in range(factors[n].rank) if a not in (*batched[n], *summed[n])] for n in (0, 1)]
    shape = [*(left.shape[axis] for axis in (*batched[0], *free[0])), *(right.shape[axis] for axis in free[1])]
    first, second = len(batched[0]), len(batched[0]) + len(free[0])

    def reads(cell: Cell, place: Cell) -> list[Read]:
        own = cell[first:second], cell[second:]
        return [
            (factors[n], _arranged((batched[n], cell[:first]), (free[n], own[n]), (summed[n], place))) for n in (0, 1)
        ]

    return _product(dtype, shape, [left.shape[axis] for axis in summed[0]], reads)


@lowers("dot_general")
def lower_dot_general(op: Op, *factors: Array) -> Array:
    axes = op.axes("dot_dimension_numbers", "DotDimensionNumbers")
    batched = axes.lhs_batching_dimensions, axes.rhs_batching_dimensions
    return _contracted(op.dtype, factors, batched, (axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions))


@lowers("dot")
def lower_dot(op: Op, left: Array, right: Array) -> Array:
    return _contracted(op.dtype, [left, right], ([], []), ([left.rank - 1], [0]))


def _in_groups(array: Array, axis: int, count: int) -> Array:
    """An axis split in two, of which the first counts the groups."""
    shape = array.shape
    return layout.reshaped(array, [*shape[:axis], count, shape[axis] // count, *shape[axis + 1 :]])


def _with_group(cell: Cell, axis: int, group: Any) -> Cell:
    return (*cell[:axis], group, *cell[axis:])


@lowers("convolution")
def lower_convolution(op: Op, image: Array, kernel: Array) -> Array:
    axes, dtype = op.axes("dimension_numbers", "ConvDimensionNumbers"), op.dtype
    in_image, in_kernel, in_result = (
        getattr(axes, f"{each}_spatial_dimensions") for each in ("input", "kernel", "output")
    )
    image_pair = [axes.input_batch_dimension, axes.input_feature_dimension]
    kernel_pair = [axes.kernel_output_feature_dimension, axes.kernel_input_feature_dimension]
    batch_axis, feature_axis = axes.output_batch_dimension, axes.output_feature_dimension
    ones = [1] * len(in_image)
    strides, spread, dilations = (op.numbers(name, ones) for name in ("window_strides", "lhs_dilation", "rhs_dilation"))
    margins = [*margins_of(op, len(in_image)), [each - 1 for each in spread]]
    image = layout.padded(
        _as(dtype, image), number(dtype, 0), *(_arranged((image_pair, (0, 0)), (in_image, each)) for each in margins)
    )
    reversed_axes = [axis for axis, flag in zip(in_kernel, op.numbers("window_reversal"), strict=False) if flag]
    kernel = layout.flipped(_as(dtype, kernel), reversed_axes)
    window = [kernel.shape[axis] for axis in in_kernel]
    positions = [*map(window_count, (image.shape[axis] for axis in in_image), window, strides, dilations)]

    # Each group of the kernel's outputs sees one group of the image's features, or else of its batch.
    batch_groups = op.get("batch_group_count")
    groups, grouped = batch_groups * op.get("feature_group_count"), image_pair[batch_groups == 1]
    batch, (outputs, inputs) = image.shape[image_pair[0]] // batch_groups, (kernel.shape[axis] for axis in kernel_pair)
    image, kernel = _in_groups(image.settled(), grouped, groups).settled(), _in_groups(kernel, kernel_pair[0], groups)

    def reads(cell: Cell, place: Cell) -> list[Read]:
        group, cell = cell[feature_axis], (*cell[:feature_axis], *cell[feature_axis + 1 :])
        *offsets, feature = place
        steps = zip(in_result, strides, offsets, dilations, strict=True)
        at = [cell[axis] * stride + offset * dilation for axis, stride, offset, dilation in steps]
        of_image = _arranged((image_pair, (cell[batch_axis], feature)), (in_image, at))
        of_kernel = _arranged((kernel_pair, (cell[feature_axis], feature)), (in_kernel, offsets))
        return [(image, _with_group(of_image, grouped, group)), (kernel, _with_group(of_kernel, kernel_pair[0], group))]

    def shape_with(features: Number) -> Cell:
        return _arranged(([batch_axis, feature_axis], (batch, features)), (in_result, positions))

    result = _product(dtype, _with_group(shape_with(outputs // groups), feature_axis, groups), [*window, inputs], reads)
    return layout.reshaped(result, shape_with(outputs))
