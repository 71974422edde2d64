"""Batch norms. JAX writes its own out, but other producers of StableHLO use these ops."""

from __future__ import annotations

import math
from collections.abc import Callable

from mlir import ir

from enzyme_mlir.frontend.stablehlo.arrays import Array, Cell, Read, filled, formula, mapped, nest
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.lowering import lowers
from enzyme_mlir.frontend.stablehlo.ops.shapes import as_scalar
from enzyme_mlir.frontend.stablehlo.scalars import apply, convert, number


@lowers("batch_norm_inference")
def normalised(op: Op, array: Array, scale: Array, offset: Array, mean: Array, variance: Array) -> Array:
    axis, dtype = op.get("feature_index"), op.dtype

    def gain(factor: ir.Value, spread: ir.Value) -> ir.Value:
        return apply("multiply", dtype, factor, apply("rsqrt", dtype, apply("add", dtype, spread, op.get("epsilon"))))

    def reads(cell: Cell) -> list[Read]:
        return [(array, cell), *((each, (cell[axis],)) for each in (mean, gains, offset))]

    def compute(_: Cell, cells: list[ir.Value]) -> ir.Value:
        x, centre, factor, shift = cells
        return apply("add", dtype, apply("multiply", dtype, apply("subtract", dtype, x, centre), factor), shift)

    gains = mapped(gain, dtype, scale, variance).settled()
    return formula(array.shape, dtype, reads, compute).settled()


@lowers("batch_norm_training")
def lower_batch_norm_training(op: Op, array: Array, scale: Array, offset: Array) -> list[Array]:
    axis, dtype = op.get("feature_index"), op.dtype
    others = [*array.shape[:axis], *array.shape[axis + 1 :]]
    count = convert(as_scalar(math.prod(others), "i64").at(), "i64", dtype)

    def average(term: Callable[..., ir.Value], *beside: Array) -> Array:
        """For each feature. `term` takes a cell of the array, and those of the arrays `beside` it."""

        def reads(feature: Cell, place: Cell) -> list[Read]:
            return [(array, (*place[:axis], *feature, *place[axis:])), *((each, feature) for each in beside)]

        zeros = filled(scale.shape, dtype, number(dtype, 0))
        (sums,) = nest([zeros], others, reads, lambda cells, total: [apply("add", dtype, *total, term(*cells))])
        return mapped(lambda total: apply("divide", dtype, total, count), dtype, sums).settled()

    mean = average(lambda x: x)
    variance = average(lambda x, centre: apply("square", dtype, apply("subtract", dtype, x, centre)), mean)
    return [normalised(op, array, scale, offset, mean, variance), mean, variance]
