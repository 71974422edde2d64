"""Run-time tests of whether two strided memrefs have cells in common."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.tape.relocation import Extent


def _all(conditions: Sequence[ir.Value]) -> ir.Value:
    return reduce(partial(build.integer, "andi"), conditions)


def is_same_view(one: ir.Value, other: ir.Value) -> ir.Value:
    """Build the test of whether two memrefs of one type have the same cells at the same indices."""
    numbers = [[each.origin, *each.sizes, *each.strides] for each in (Extent(one), Extent(other))]
    return _all([build.compare("eq", left, right) for left, right in zip(*numbers, strict=True)])


def may_share_cells(one: ir.Value, other: ir.Value) -> ir.Value:
    """Build a test that is false only if two memrefs have no cell in common.

    The address ranges of two columns or blocks of one matrix overlap, though their cells do not. So for each stride of
    the first, we also think of memory as rows of that length, and test whether the two cover different parts of a row.
    """
    first, second = Extent(one), Extent(other)
    conditions = [first.overlaps(second), *(build.compare("sgt", size, 0) for size in (*first.sizes, *second.sizes))]
    for stride in first.strides:
        pitch = build.integer("maxui", _bytes(stride, first), 1)
        # Where the second starts within a row, counted from where the first does.
        starts = [build.integer("remui", each.start, pitch) for each in (first, second)]
        lead = build.integer("remui", build.integer("subi", build.integer("addi", starts[1], pitch), starts[0]), pitch)
        runs_into_second = build.compare("ugt", _width(first, pitch), lead)
        runs_into_first = build.compare("ugt", build.integer("addi", lead, _width(second, pitch)), pitch)
        conditions.append(build.integer("ori", runs_into_second, runs_into_first))
    return _all(conditions)


def _bytes(stride: ir.Value, extent: Extent) -> ir.Value:
    magnitude = build.integer("maxsi", stride, build.integer("subi", build.index(0), stride))
    return build.integer("muli", magnitude, extent.cell_size)


def _width(extent: Extent, pitch: ir.Value) -> ir.Value:
    """How many bytes of a row it covers."""
    width = build.index(extent.cell_size)
    for size, stride in zip(extent.sizes, extent.strides, strict=True):
        step = build.integer("remui", _bytes(stride, extent), pitch)
        width = build.integer("addi", width, build.integer("muli", build.integer("subi", size, 1), step))
    return width
