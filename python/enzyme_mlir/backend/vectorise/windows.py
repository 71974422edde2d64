"""Pooling, depthwise convolutions and their adjoints, with one channel in each lane.

A window that slides along the last axis defeats plain vectors: its stride needs gathers, and its adjoint adds to cells
that overlap. But the channels are independent. So the planes of a few channels are copied to where they lie side by
side, and the op runs on vectors:

    for n, c, h, w, i, j:                                for n, and c by 8:
        dx[n, c, 2h + i, 2w + j] += dy[n, c, h, w]           DY[h, w, 0:8] = dy[n, c : c + 8, h, w],  and so for DX
                                                             for h, w, i, j:  DX[2h + i, 2w + j, :] += DY[h, w, :]
                                                             dx[n, c : c + 8, ...] = DX

Each cell sees its iterations in the op's own order. Lanes past the last channel repeat its work, and its results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from math import prod

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.lanes import is_elementwise, is_number
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, create_like
from enzyme_mlir.ir.loops import count, keep_as_written
from enzyme_mlir.ir.memrefs import has_unit_stride, keeps_cells_apart
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import has_uses
from enzyme_mlir.rules.linalg.structured import Operand, Output, Structured, plain_loops

_LEAST_WORK, _LEAST_CHANNELS = 4096, 4
_MOST_LANES = 8
"""Transposing more at once would take long to compile."""
_LONG_ROW = 128
"""Plain vectors do well on a window that reads such rows with no stride."""


@dataclass(frozen=True)
class _Plan:
    nest: Structured
    channel: int
    outer: list[int]
    """The leading loops that have no part in a window. They stay outside the copies."""


def slide_windows(ops: list[ir.Operation], register_bytes: int) -> None:
    """Replace those of these `linalg.generic` ops that slide a window along their last axis by loops over vectors."""
    for op in ops:
        if (plan := _plan(op)) is not None:
            with ir.InsertionPoint(op), op.location:
                _build(plan, min(_MOST_LANES, register_bytes // size_of(plan.nest.outputs[0].element.type)))
            op.erase()


def _plan(op: ir.Operation) -> _Plan | None:
    steps = structured.steps_of(op)
    sliding = [position for position, each in enumerate(steps or []) if each and len(each[-1]) > 1]
    if steps is None or not sliding or not _is_supported(nest := Structured(op)):
        return None
    extents = [each or _LEAST_WORK for each in structured.static_extents(op)]
    position, along_row = sliding[0], steps[sliding[0]][-1]
    is_plain_read = position < len(nest.inputs) and set(along_row.values()) == {1}
    if prod(extents) < _LEAST_WORK or (is_plain_read and max(extents[loop] for loop in along_row) >= _LONG_ROW):
        return None

    computed = [axis for each in steps for axis in each if list(axis.values()) != [1]]
    axes = [plain_loops(each.indexing) for each in nest.operands]
    apart = [
        loop
        for loop in range(nest.loop_count)
        if not any(loop in axis for axis in computed) and all(loops[-1:] != [loop] or len(loops) == 1 for loops in axes)
        if all(loops.count(loop) <= 1 for loops in axes)
    ]
    independent = [
        loop for loop in apart if all(loop in loops for loops in (axes[position], *axes[len(nest.inputs) :]))
    ]
    channel = max(reversed(independent), key=lambda loop: min(extents[loop], 4 * _MOST_LANES), default=None)
    if channel is None or extents[channel] < _LEAST_CHANNELS:
        return None
    first_inner = next(loop for loop in range(nest.loop_count) if loop not in apart)
    return _Plan(nest, channel, [loop for loop in range(first_inner) if loop != channel])


def _is_supported(nest: Structured) -> bool:
    """Its body has a vector form, and its outputs share no cell with each other or with an input."""
    arrays = [each for each in nest.operands if each.is_array and (has_uses(each.element) or isinstance(each, Output))]
    return (
        all(isinstance(each.value.type, ir.MemRefType) and has_unit_stride(each.value.type) for each in arrays)
        and all(each.value.type.memory_space is None for each in arrays)
        and all(is_number(each.element.type) and size_of(each.element.type) >= 4 for each in arrays)
        and all(is_number(each.element.type) for each in nest.operands)
        and all(step.name == "linalg.index" or is_elementwise(step) for step in nest.steps)
        and all(keeps_cells_apart(each.value.type) for each in nest.outputs)
        and not any(one is not other and may_alias(one.value, other.value) for one in nest.outputs for other in arrays)
    )


def _build(plan: _Plan, lanes: int) -> None:
    nest, extents = plan.nest, structured.extents_of(plan.nest.op)
    inner = [loop for loop in range(nest.loop_count) if loop != plan.channel and loop not in plan.outer]
    fillers = [_take_filler(each, plan) for each in nest.outputs]

    def run_group(group: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        first, last = build.integer("muli", group, lanes), build.integer("subi", extents[plan.channel], 1)
        channels = [build.integer("minsi", build.integer("addi", first, lane), last) for lane in range(lanes)]
        used = [each for each in nest.inputs if each.is_array and has_uses(each.element)]
        planes = {each.element: _Planes(each, plan, channels) for each in (*used, *nest.outputs)}
        with build.loop_nest([extents[loop] for loop in plan.outer]) as outer:
            counters = dict(zip(plan.outer, outer, strict=True))
            for each, filler in zip([*used, *nest.outputs], [*[None] * len(used), *fillers], strict=True):
                planes[each.element].copy_in(counters) if filler is None else planes[each.element].fill(filler)
            with build.loop_nest([extents[loop] for loop in inner]) as others:
                _iteration(plan, planes, counters | dict(zip(inner, others, strict=True)), channels)
            for each in nest.outputs:
                planes[each.element].copy_out(counters)
        for its_planes in planes.values():
            build.dealloc(its_planes.buffer)
        return []

    groups = build.integer("ceildivui", extents[plan.channel], lanes)
    marks.PARALLEL.put(count(build.index(0), groups, build.index(1), [], run_group))


def _take_filler(output: Output, plan: _Plan) -> ir.Value | None:
    """If an output has just been filled, fill its copies instead. Each of its cells must be copied out just once."""
    fill = structured.fill_before(plan.nest.op, output.value)
    if fill is None or not all(loop in plain_loops(output.indexing) for loop in plan.outer):
        return None
    filler = structured.filler_of(fill)
    fill.erase()
    return filler


def _iteration(
    plan: _Plan, planes: dict[ir.Value, _Planes], counters: dict[int, ir.Value], channels: list[ir.Value]
) -> None:
    nest, lanes = plan.nest, len(channels)
    point = [counters.get(loop, channels[0]) for loop in range(nest.loop_count)]
    wide: ValueMap = {element: vectors.load(each.buffer, each.cell(point), lanes) for element, each in planes.items()}
    wide |= {each.element: vectors.splat(each.value, lanes) for each in nest.inputs if not each.is_array}

    def vector(value: ir.Value) -> ir.Value:
        return wide[value] if value in wide else vectors.splat(value, lanes)

    for step in nest.steps:
        types = [vectors.type_of(result.type, lanes) for result in step.results]
        if step.name == "linalg.index":
            loop = step.attributes["dim"].value
            numbers = channels if loop == plan.channel else [point[loop]] * lanes
            wide[step.result] = build.value("vector.from_elements", numbers, types[0])
        elif step.name == "arith.constant":
            wide[step.result] = vectors.splat(step.clone().result, lanes)
        else:
            wide.update(zip(step.results, create_like(step, [*map(vector, step.operands)], types).results, strict=True))
    for output in nest.outputs:
        vectors.store(vector(output.yielded), planes[output.element].buffer, planes[output.element].cell(point))


class _Planes:
    """The copy of what one group of channels has of an operand, at one iteration of the outer loops."""

    def __init__(self, operand: Operand, plan: _Plan, channels: list[ir.Value]) -> None:
        self._operand, self._channel, self._channels = operand, plan.channel, channels
        self._loops = plain_loops(operand.indexing)
        self._axes = [axis for axis, loop in enumerate(self._loops) if loop not in (plan.channel, *plan.outer)]
        self._sizes = [build.size(operand.value, axis) for axis in self._axes]
        cells = reduce(_times, self._sizes, build.index(1))
        self.buffer = build.alloc(ir.MemRefType.get([build.DYNAMIC, len(channels)], operand.element.type), [cells])

    def cell(self, point: list[ir.Value]) -> list[ir.Value]:
        """The indices in the copy of what an iteration touches."""
        return self._at([build.affine_index(self._operand.indexing, axis, point) for axis in self._axes])

    def _at(self, indices: list[ir.Value]) -> list[ir.Value]:
        number = build.index(0)
        for index, size in zip(indices, self._sizes, strict=True):
            number = build.integer("addi", _times(number, size), index)
        return [number, build.index(0)]

    def fill(self, scalar: ir.Value) -> None:
        with build.loop_nest([build.size(self.buffer, 0)]) as (number,):
            vectors.store(vectors.splat(scalar, len(self._channels)), self.buffer, [number, build.index(0)])

    def copy_in(self, counters: dict[int, ir.Value]) -> None:
        array, lanes = self._operand.value, len(self._channels)

        def move(places: list[list[ir.Value]], cells: list[list[ir.Value]]) -> None:
            if len(cells) == 1:
                scalars = [build.load(array, place) for place in places]
                lines = [build.value("vector.from_elements", scalars, vectors.type_of(scalars[0].type, lanes))]
            else:
                lines = vectors.transpose([vectors.load(array, place, lanes) for place in places])
            for line, cell in zip(lines, cells, strict=True):
                vectors.store(line, self.buffer, cell)

        self._for_each_tile(counters, move)

    def copy_out(self, counters: dict[int, ir.Value]) -> None:
        array = self._operand.value

        def move(places: list[list[ir.Value]], cells: list[list[ir.Value]]) -> None:
            lines = [vectors.load(self.buffer, cell, len(places)) for cell in cells]
            if len(cells) == 1:
                for lane, place in enumerate(places):
                    build.store(vectors.extract(lines[0], lane), array, place)
            else:
                for row, place in zip(vectors.transpose(lines), places, strict=True):
                    vectors.store(row, array, place)

        self._for_each_tile(counters, move)

    def _for_each_tile(
        self, counters: dict[int, ir.Value], move: Callable[[list[list[ir.Value]], list[list[ir.Value]]], None]
    ) -> None:
        """`move` takes where a tile starts in each channel, and its cells in the copy: one, or one for each lane."""
        lanes = len(self._channels)

        def move_tile(indices: list[ir.Value], width: int) -> None:
            known = {axis: counters[loop] for axis, loop in enumerate(self._loops) if loop in counters}
            known |= dict(zip(self._axes, indices, strict=True))
            places = [[known.get(axis, each) for axis in range(len(self._loops))] for each in self._channels]
            number, lane = self._at(indices)
            move(places, [[build.integer("addi", number, step), lane] for step in range(width)])

        if not self._axes:
            move_tile([], 1)
            return
        length = self._sizes[-1]
        is_long = build.compare("sge", length, lanes)
        with build.loop_nest(self._sizes[:-1]) as rows:
            # The last tile of a row overlaps the one before.
            with build.when(is_long), _plain_loop(build.integer("ceildivui", length, lanes)) as tile:
                start = build.integer("minsi", build.integer("muli", tile, lanes), build.integer("subi", length, lanes))
                move_tile([*rows, start], lanes)
            with build.when(build.integer("xori", is_long, 1)), _plain_loop(length) as column:
                move_tile([*rows, column], 1)


@contextmanager
def _plain_loop(extent: ir.Value) -> Iterator[ir.Value]:
    with build.loop_nest([extent]) as (counter,):
        keep_as_written(counter.owner.owner.operation)
        yield counter


def _times(left: ir.Value, right: ir.Value) -> ir.Value:
    return build.integer("muli", left, right)
