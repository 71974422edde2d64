"""Gather and scatter. A gather moves an index back inside the array, and a scatter drops a window that sticks out.

`x.at[i].set(v)` is a scatter of one cell. It becomes a load, a select and a store, with no branch and no copy:

    j = clamp(i);  x[j] = i == j ? v : x[j]
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Stored, cells_of, is_small, mapped, stored, tabulated
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Number, clamp, every, from_integer, less
from enzyme_mlir.frontend.stablehlo.lowering import is_updated, lowers, numbers_in, over, run_on_cells, shape_for
from enzyme_mlir.ir import build


@dataclass(frozen=True)
class _Table:
    """An array of indices. Along `axis` it has one for each of the `indexed` axes of another array."""

    indices: Array
    axis: int
    indexed: Sequence[int]
    batched: Sequence[int]
    """The axes of the other array that move with the `batching` axes of this one."""
    batching: Sequence[int]

    @property
    def rows(self) -> list[Number]:
        return [extent for axis, extent in enumerate(self.indices.shape) if axis != self.axis]

    def starts(self, row: Sequence[Number], rank: int) -> list[Number]:
        """Where the window of a row starts."""
        starts: list[Number] = [0] * rank
        for column, axis in enumerate(self.indexed):
            cell = [*row[: self.axis], column, *row[self.axis :]][: self.indices.rank]
            starts[axis] = from_integer(self.indices.at(*cell), self.indices.dtype)
        for axis, own in zip(self.batched, self.batching, strict=True):
            starts[axis] = row[own - (own > self.axis)]
        return starts


def _interleaved(window_axes: Sequence[int], window: Sequence[Number], row: Sequence[Number]) -> list[Number]:
    of_window, of_row = iter(window), iter(row)
    return [next(of_window if axis in window_axes else of_row) for axis in range(len(window) + len(row))]


@lowers("gather", "dynamic_gather")
def lower_gather(op: Op, array: Array, indices: Array, given_sizes: Array | None = None) -> Array:
    axes = op.axes("dimension_numbers", "GatherDimensionNumbers")
    batching = axes.operand_batching_dims, axes.start_indices_batching_dims
    table, window_axes = _Table(indices, axes.index_vector_dim, axes.start_index_map, *batching), axes.offset_dims
    sizes = op.numbers("slice_sizes") if given_sizes is None else numbers_in(given_sizes)
    kept = [axis for axis in range(array.rank) if axis not in (*axes.collapsed_slice_dims, *table.batched)]
    highest = {axis: array.shape[axis] - sizes[axis] for axis in table.indexed}
    shape = shape_for(op.results[0], _interleaved(window_axes, [sizes[axis] for axis in kept], table.rows))

    def starts_of(row: Sequence[Number]) -> list[Number]:
        starts = enumerate(table.starts(row, array.rank))
        return [clamp(start, highest[axis]) if axis in highest else start for axis, start in starts]

    def value_at(*cell: Number) -> ir.Value:
        source = starts_of([each for axis, each in enumerate(cell) if axis not in window_axes])
        for axis, window_axis in zip(kept, window_axes, strict=True):
            source[axis] += cell[window_axis]
        return array.at(*source)

    if all(extent == 1 for extent in table.rows):
        starts = starts_of([0] * len(table.rows))
        return layout.reshaped(layout.sliced(array, starts, sizes, copied=is_updated(op.operands[0])), shape)
    gathered = tabulated(shape, op.dtype, value_at)
    return gathered if given_sizes is None else gathered.settled()


@lowers("scatter")
def lower_scatter(op: Op, *operands: Array) -> Sequence[Array]:
    count, (block,) = len(op.results), op.blocks
    arrays: Sequence[Array] = operands[:count]
    indices, updates = operands[count], operands[count + 1 :]
    axes = op.axes("scatter_dimension_numbers", "ScatterDimensionNumbers")
    batching = axes.input_batching_dims, axes.scatter_indices_batching_dims
    table = _Table(indices, axes.index_vector_dim, axes.scattered_dims_to_operand_dims, *batching)
    window_axes, shape = axes.update_window_dims, arrays[0].shape
    window = [updates[0].shape[axis] for axis in window_axes]
    kept = [axis for axis in range(len(shape)) if axis not in (*axes.inserted_window_dims, *table.batched)]
    sizes = _interleaved(kept, window, [1] * (len(shape) - len(kept)))
    if 0 in (*shape, *updates[0].shape):
        return arrays

    def scatter_row(row: Sequence[Number], targets: Sequence[Array]) -> Sequence[Array]:
        starts, tests = table.starts(row, len(shape)), []
        for axis in table.indexed:
            highest = shape[axis] - sizes[axis]
            tests += [less(-1, starts[axis]), less(starts[axis], highest + 1)]
            starts[axis] = clamp(starts[axis], highest)
        if (fits := every(tests)) is False:
            return targets
        place = _interleaved(window_axes, [0] * len(window), row), _interleaved(window_axes, window, [1] * len(row))
        new = [layout.reshaped(layout.sliced(each, *place), sizes) for each in updates]
        if fits is not True or block.end.operands != block.arguments[count:]:
            cells = [*(layout.sliced(each, starts, sizes) for each in targets), *new]
            new = [_combined(op, number, fits, cells) for number in range(count)]
        return [layout.updated(target, part, starts) for target, part in zip(targets, new, strict=True)]

    def step(row: list[Number], tensors: list[ir.Value]) -> list[ir.Value]:
        targets = [Stored(tensor, each.dtype, shape) for tensor, each in zip(tensors, arrays, strict=True)]
        return [each.tensor() for each in scatter_row(row, targets)]

    if all(extent == 1 for extent in table.rows) or is_small(updates[0].shape):
        return functools.reduce(lambda targets, row: scatter_row(row, targets), cells_of(table.rows), arrays)
    tensors = over(table.rows, [each.tensor() for each in arrays], step)
    return [stored(tensor, each.dtype, shape) for tensor, each in zip(tensors, arrays, strict=True)]


def _combined(op: Op, number: int, fits: ir.Value | bool, windows: Sequence[Array]) -> Array:
    """One result's window, from the old windows and the updates."""

    def combine(*cells: ir.Value) -> ir.Value:
        new = run_on_cells(op.blocks[0], cells)[number]
        return new if fits is True else build.select(fits, new, cells[number])

    return mapped(combine, windows[number].dtype, *windows).settled()
