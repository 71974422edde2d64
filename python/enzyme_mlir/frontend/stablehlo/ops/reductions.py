"""Reductions over axes and over windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import (
    Array,
    Cell,
    Read,
    Step,
    blank,
    filled,
    mapped,
    nest,
    stored,
)
from enzyme_mlir.frontend.stablehlo.graph import Block, Op
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, dynamic, equal, every, less, static, value_of
from enzyme_mlir.frontend.stablehlo.lowering import lowers, numbers_in, over, run_on_cells, shape_for
from enzyme_mlir.frontend.stablehlo.scalars import apply, compare, convert, kind_of, number, stock, with_slope
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of

_WINDOW_STEPS = "window_strides", "base_dilations", "window_dilations"
_EXTREMES: dict[str, Step] = {
    # The order of the operands gives a tie to the first cell.
    "stablehlo.maximum": lambda cells, best: [stock("arith.maximumf", *best, *cells)],
    "stablehlo.minimum": lambda cells, best: [stock("arith.minimumf", *cells, *best)],
}


def _extreme_in(block: Block) -> Step | None:
    """The step of a region that is just a maximum or a minimum of floats."""
    if len(block.ops) != 1 or kind_of(block.ops[0].dtype) != "f":
        return None
    (op,) = block.ops
    return _EXTREMES.get(op.name) if {*op.operands} == {*block.arguments} and block.end.operands == op.results else None


def _step_of(block: Block) -> Step:
    return _extreme_in(block) or (lambda cells, totals: run_on_cells(block, [*totals, *cells]))


def _promoted(op: Op, operands: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The arrays and their initial values, in the dtypes of the results."""
    dtypes = [str(result.dtype) for result in op.results] * 2
    arrays = [
        each
        if each.dtype == dtype
        else mapped(functools.partial(convert, source=each.dtype, target=dtype), dtype, each)
        for each, dtype in zip(operands, dtypes, strict=True)
    ]
    return arrays[: len(op.results)], arrays[len(op.results) :]


@lowers("reduce")
def lower_reduce(op: Op, *operands: Array) -> Sequence[Array]:
    (arrays, initial), axes = _promoted(op, operands), sorted(op.numbers("dimensions"))
    whole = arrays[0].shape
    shape, extents = [each for axis, each in enumerate(whole) if axis not in axes], [whole[axis] for axis in axes]

    def reduced(starts: Sequence[ir.Value], step: Step, *beside: Array) -> list[Array]:
        def reads(cell: Cell, place: Cell) -> list[Read]:
            kept, passed = iter(cell), iter(place)
            source = tuple(next(passed if axis in axes else kept) for axis in range(len(whole)))
            return [*((each, source) for each in arrays), *((each, cell) for each in beside)]

        totals = [filled(shape, each.dtype, start) for each, start in zip(arrays, starts, strict=True)]
        return nest(totals, extents, reads, step)

    starts, step = [each.at() for each in initial], _step_of(op.blocks[0])
    is_held = all(user.name == "@enzyme.ignore_derivatives" for user in op.results[0].users)
    if _extreme_in(op.blocks[0]) is None or not math.isinf(constant_of(starts[0]) or 0) or is_held:
        return reduced(starts, step)

    # The cells that tie share the derivative equally, as in JAX.
    arrays, dtype = [arrays[0].settled()], op.dtype
    zero, (best,) = number(dtype, 0), reduced(starts, step)

    def over_ties(term: ir.Value | None) -> Array:
        def add(cells: list[ir.Value], total: list[ir.Value]) -> list[ir.Value]:
            share = build.select(compare("EQ", dtype, *cells), cells[0] if term is None else term, zero)
            return [apply("add", dtype, *total, share)]

        return reduced([zero], add, best)[0]

    def shared(value: ir.Value, total: ir.Value, count: ir.Value) -> ir.Value:
        return with_slope(value, total, apply("divide", dtype, 1, count))

    return [mapped(shared, dtype, best, over_ties(None), over_ties(number(dtype, 1))).settled()]


def margins_of(op: Op, rank: int) -> tuple[list[int], list[int]]:
    """The padding before and after each axis."""
    padding = op.numbers("padding", [0] * 2 * rank)
    return padding[::2], padding[1::2]


def window_count(extent: Number, size: Number, stride: int, dilation: int) -> Number:
    count = (extent - (size - 1) * dilation + (stride - 1)) // stride
    return max(count, 0) if isinstance(count, int) else count


@lowers("reduce_window")
def lower_reduce_window(op: Op, *operands: Array) -> Sequence[Array]:
    rank = operands[0].rank
    steps = [op.numbers(name, [1] * rank) for name in _WINDOW_STEPS]
    return _over_windows(op, operands, op.numbers("window_dimensions"), steps, *margins_of(op, rank))


@lowers("@stablehlo.dynamic_reduce_window")
def lower_dynamic_reduce_window(op: Op, *operands: Array) -> Sequence[Array]:
    sizes, *steps, padding = map(numbers_in, operands[2 * len(op.results) :])
    if any(map(dynamic, steps)):
        raise op.refuse("is supported only with constant strides and dilations")
    return _over_windows(op, operands[: 2 * len(op.results)], sizes, [*map(static, steps)], padding[::2], padding[1::2])


def _over_windows(
    op: Op,
    operands: Sequence[Array],
    sizes: Sequence[Number],
    steps: Sequence[list[int]],
    low: Sequence[Number],
    high: Sequence[Number],
) -> Sequence[Array]:
    (arrays, initial), step, (strides, spread, dilations) = _promoted(op, operands), _step_of(op.blocks[0]), steps
    axes, starts = range(arrays[0].rank), [each.at() for each in initial]
    long = [axis for axis in axes if (sizes[axis], low[axis], high[axis]) != (1, 0, 0)]
    if len(long) == 1 and {*strides, *spread, *dilations} == {1} and 0 in (low[long[0]], high[long[0]]):
        (axis,), extent = long, arrays[0].shape[long[0]]
        is_running = every([equal(sizes[axis], extent), equal(low[axis] + high[axis] + 1, extent)])
        if isinstance(sizes[axis], Index):
            build.require(is_running, "a window of dynamic size must be that of a running total")
        if is_running is True or isinstance(sizes[axis], Index):
            return _running(arrays, starts, step, axis, backwards=low[axis] == 0)
    if extreme := _extreme_in(op.blocks[0]):
        step = functools.partial(_with_one_zero, extreme)
    margins = low, high, [each - 1 for each in spread]
    arrays = [layout.padded(each, start, *margins).settled() for each, start in zip(arrays, starts, strict=True)]
    shape = shape_for(op.results[0], map(window_count, arrays[0].shape, sizes, strides, dilations))

    def reads(cell: Cell, place: Cell) -> list[Read]:
        source = tuple(cell[axis] * strides[axis] + place[axis] * dilations[axis] for axis in axes)
        return [(each, source) for each in arrays]

    totals = [filled(shape, each.dtype, start) for each, start in zip(arrays, starts, strict=True)]
    return nest(totals, sizes, reads, step)


def _with_one_zero(step: Step, cells: list[ir.Value], best: list[ir.Value]) -> Sequence[ir.Value]:
    """To JAX's pooling -0 ties with 0, and adding 0 makes it so."""
    return step([stock("arith.addf", cell, build.constant(cell.type, 0)) for cell in cells], best)


def _running(
    arrays: Sequence[Array], starts: Sequence[ir.Value], step: Step, axis: int, *, backwards: bool
) -> list[Array]:
    """A running total. JAX writes it as a window of the whole axis, which would take quadratic time."""
    shape, count = arrays[0].shape, len(arrays)

    def along(row: list[Number], tensors: list[ir.Value]) -> list[ir.Value]:
        def advance(counter: list[Number], carried: list[ir.Value]) -> list[ir.Value]:
            cell = [*row[:axis], shape[axis] - 1 - counter[0] if backwards else counter[0], *row[axis:]]
            totals, indices = step([each.at(*cell) for each in arrays], carried[count:]), [*map(value_of, cell)]
            return [
                *(build.insert(total, tensor, indices) for total, tensor in zip(totals, carried, strict=False)),
                *totals,
            ]

        return over([shape[axis]], [*tensors, *starts], advance)[:count]

    arrays = [each.settled() for each in arrays]
    tensors = over([*shape[:axis], *shape[axis + 1 :]], [blank(shape, each.dtype) for each in arrays], along)
    return [stored(tensor, each.dtype, shape) for tensor, each in zip(tensors, arrays, strict=True)]


@lowers("select_and_scatter")
def lower_select_and_scatter(op: Op, array: Array, source: Array, initial: Array) -> Array:
    """The adjoint of pooling, which a program has if it takes a gradient of its own."""
    (keeps, combines), rank, array = op.blocks, array.rank, array.settled()
    sizes, strides = op.numbers("window_dimensions", [1] * rank), op.numbers("window_strides", [1] * rank)
    low, _ = margins_of(op, rank)
    no, yes = number("i1", 0), number("i1", 1)

    def scatter_window(window: list[Number], tensors: list[ir.Value]) -> list[ir.Value]:
        def consider(place: list[Number], chosen: list[ir.Value]) -> list[ir.Value]:
            is_found, *best = chosen
            cell = [window[axis] * strides[axis] + place[axis] - low[axis] for axis in range(rank)]
            inside = every([*(less(-1, each) for each in cell), *map(less, cell, array.shape)])
            if inside is False:
                return chosen

            def compared() -> list[ir.Value]:
                (stays,) = run_on_cells(keeps, [array.at(*map(Index, best)), array.at(*cell)])
                stays = apply("and", "i1", stays, is_found)
                return [yes, *(build.select(stays, old, value_of(new)) for old, new in zip(best, cell, strict=True))]

            return (
                compared() if inside is True else build.branch(inside, build.types_of(chosen), compared, lambda: chosen)
            )

        is_found, *best = over(sizes, [no, *[build.index(0)] * rank], consider)
        old = build.extract(tensors[0], best)
        (new,) = run_on_cells(combines, [old, source.at(*window)])
        return [build.insert(build.select(is_found, new, old), tensors[0], best)]

    (tensor,) = over(source.shape, [filled(array.shape, op.dtype, initial.at()).tensor()], scatter_window)
    return stored(tensor, op.dtype, array.shape)
