"""Sorting. A merge sort finds the order of each row, and the cells are then gathered, which gives their derivative."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Stored, blank, mapped, tabulated
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, choose, equal, from_integer, less, smaller, value_of
from enzyme_mlir.frontend.stablehlo.lowering import lowers, over, run_on_cells
from enzyme_mlir.frontend.stablehlo.scalars import apply, compare, convert, kind_of, ordinal, type_of
from enzyme_mlir.ir import build

Precedes = Callable[[list[ir.Value], list[ir.Value]], ir.Value]
"""Whether the first cells, one of each array, must come before the second."""


def _order(arrays: Sequence[Array], axis: int, precedes: Precedes) -> Array:
    """For each cell of the sorted arrays, where along the axis it comes from. Equal cells keep their order."""
    shape, integer = arrays[0].shape, type_of("i64")
    count = shape[axis]

    def merge_runs(width: ir.Value, order: ir.Value) -> list[ir.Value]:
        def merge_row(row: list[Number], merged: list[ir.Value]) -> list[ir.Value]:
            def cell(position: Number) -> list[Number]:
                return [*row[:axis], position, *row[axis:]]

            def entry(position: Number) -> tuple[ir.Value, list[ir.Value]]:
                source = build.extract(order, [*map(value_of, cell(smaller(position, count - 1)))])
                return source, [each.at(*cell(from_integer(source, "i64"))) for each in arrays]

            def take_one(k: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
                start = Index(build.integer("andi", k, value_of(Index(width) * -2)))
                middle, end = (smaller(start + Index(width) * runs, count) for runs in (1, 2))
                is_first = equal(Index(k), start)
                i, j = choose(is_first, start, Index(carried[1])), choose(is_first, middle, Index(carried[2]))
                (left, of_left), (right, of_right) = entry(i), entry(j)
                is_due = apply("or", "i1", equal(i, middle), precedes(of_right, of_left))
                from_right = apply("and", "i1", less(j, end), is_due)
                done = build.insert(build.select(from_right, right, left), carried[0], [*map(value_of, cell(Index(k)))])
                return [done, value_of(choose(from_right, i, i + 1)), value_of(choose(from_right, j + 1, j))]

            return build.fold(build.index(0), value_of(count), [*merged, *[build.index(0)] * 2], take_one)[:1]

        rows = [*shape[:axis], *shape[axis + 1 :]]
        return [build.integer("muli", width, 2), *over(rows, [blank(shape, "i64")], merge_row)]

    unsorted = tabulated(shape, "i64", lambda *cell: build.cast_index(value_of(cell[axis]), integer)).tensor()
    _, order = build.repeat([build.index(1), unsorted], lambda width, _: less(Index(width), count), merge_runs)
    return Stored(order, "i64", shape)


def _in_order(array: Array, order: Array, axis: int) -> Array:
    def value_at(*cell: Number) -> ir.Value:
        return array.at(*cell[:axis], from_integer(order.at(*cell), order.dtype), *cell[axis + 1 :])

    return tabulated(order.shape, array.dtype, value_at).settled()


@lowers("sort")
def lower_sort(op: Op, *arrays: Array) -> list[Array]:
    def precedes(first: list[ir.Value], second: list[ir.Value]) -> ir.Value:
        return run_on_cells(op.blocks[0], [cell for pair in zip(first, second, strict=True) for cell in pair])[0]

    axis = op.get("dimension", -1) % arrays[0].rank
    order = _order(arrays, axis, precedes)
    return [_in_order(each, order, axis) for each in arrays]


@lowers("chlo.top_k")
def lower_top_k(op: Op, array: Array) -> list[Array]:
    def precedes(first: list[ir.Value], second: list[ir.Value]) -> ir.Value:
        if kind_of(array.dtype) != "f":
            return compare("GT", array.dtype, *first, *second)
        return compare("GT", *ordinal(array.dtype, *first), ordinal(array.dtype, *second)[1])

    axis = array.rank - 1
    order = layout.sliced(_order([array], axis, precedes), [0] * array.rank, [*array.shape[:-1], op.get("k")])
    return [_in_order(array, order, axis), mapped(lambda x: convert(x, "i64", "i32"), "i32", order)]
