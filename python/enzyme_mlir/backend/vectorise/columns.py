"""Copying strided cells that an outer loop sweeps many times into a buffer where they are adjacent.

With `j` in the lanes, `position[j, 0]` is a gather and `force[j, 0] +=` a scatter, for every `i` of a loop around.
A column is copied once before that loop; one that is accumulated into starts at zero and is added back after it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.aliases import has_extent
from enzyme_mlir.analysis.dependence import is_only, loops_around, shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern
from enzyme_mlir.backend.vectorise.packing import copy_in, redirect
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.accumulations import accumulate_if_any
from enzyme_mlir.ir.loops import Loop, after, count, is_loop, keep_as_written
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import ancestors

_CACHE_LINE = 64


@dataclass(frozen=True)
class _Axis:
    counter: ir.Value
    first: Polynomial
    length: Polynomial


@dataclass
class Column:
    """Accesses with the same subscripts. The copy has an axis for each counter in those, the lanes' last."""

    accesses: list[Access]
    axes: list[_Axis]
    around: ir.Operation  # The loop that the copy serves.


def columns_to_pack(lanes: Lanes) -> list[Column]:
    """The strided accesses that can be copied around some outer loop."""
    columns: list[Column] = []
    for accesses in shared_accesses(lanes.loop).values():
        for access in accesses:
            is_copyable = has_extent(access.buffer) if access.kind is Kind.LOAD else access.kind is Kind.ACCUMULATE
            if not is_copyable or lanes.pattern(access) is not Pattern.SCATTERED:
                continue
            for column in columns:
                sample = column.accesses[0]
                if (sample.buffer, sample.kind, sample.subscripts) == (access.buffer, access.kind, access.subscripts):
                    column.accesses.append(access)
                    break
            else:
                columns += filter(None, [_column_of(access, lanes)])
    return columns


def _column_of(access: Access, lanes: Lanes) -> Column | None:
    loop = lanes.loop
    unknowns = [unknown for subscript in access.subscripts for unknown in subscript.unknowns]
    inner = loops_around(access, loop)
    counters = [each.counter for each in reversed(inner) if each.counter in unknowns] + [loop.counter]
    if lanes.varies(*counters[:-1]) or any(each.op in lanes.serial for each in inner):
        return None
    column, nest = None, [*inner, loop]
    for outer in map(Loop, filter(is_loop, ancestors(loop.op))):
        nest.append(outer)
        ranges = [bounds for counter in counters if (bounds := Polynomial.of(counter).bounds(nest))]
        needed = [access.buffer, *(each for each in unknowns if each not in counters)]
        needed += [unknown for bounds in ranges for bound in bounds for unknown in bound.unknowns]
        if len(ranges) < len(counters) or any(map(outer.defines, needed)):
            break
        if not is_transparent(outer.op, to=access.buffer):
            break
        if not is_only(access.kind, access.buffer, shared_accesses(outer)):
            break
        axes = [
            _Axis(counter, first, last - first + 1) for counter, (first, last) in zip(counters, ranges, strict=True)
        ]
        column = Column([access], axes, outer.op)
    return column


def pack_column(column: Column) -> None:
    """Build the copy, and redirect the accesses to it."""
    sample, element = column.accesses[0], column.accesses[0].value.type
    subscripts, buffer, kind = sample.subscripts, sample.buffer, sample.kind

    def each_cell(body: Callable[[list[ir.Value]], None], cell: list[ir.Value]) -> list[ir.Value]:
        if len(cell) == len(lengths):
            body(cell)
        else:
            bounds = build.index(0), lengths[len(cell)], build.index(1)
            keep_as_written(count(*bounds, [], lambda counter, _: each_cell(body, [*cell, counter])))
        return []

    def move(cell: list[ir.Value]) -> None:
        at = {
            axis.counter: build.integer("addi", axis.first.build(), each)
            for axis, each in zip(column.axes, cell, strict=True)
        }
        indices = [subscript.build(at) for subscript in subscripts]
        if kind is Kind.LOAD:
            copy_in(buffer, indices, copy, cell)
        else:
            accumulate_if_any(build.load(copy, cell), buffer, indices)

    with ir.InsertionPoint(column.around):
        runs, zero = Loop(column.around).runs(), build.index(0)
        lengths = [build.select(runs, build.integer("maxsi", axis.length.build(), zero), zero) for axis in column.axes]
        # An odd number of lines to a row spreads a column over all the sets of the cache.
        line = _CACHE_LINE // size_of(element)
        pitch = build.integer("muli", build.integer("ori", build.integer("ceildivui", lengths[-1], line), 1), line)
        copy = build.alloc(ir.MemRefType.get([build.DYNAMIC] * len(lengths), element), [*lengths[:-1], pitch])
        each_cell(
            move if kind is Kind.LOAD else lambda cell: build.store(build.constant(element, -0.0), copy, cell), []
        )
    with after(column.around):
        if kind is Kind.ACCUMULATE:
            each_cell(move, [])
        build.dealloc(copy)
    for access in column.accesses:
        redirect(access, copy, [Polynomial.of(axis.counter) - axis.first for axis in column.axes])
        marks.ALWAYS_VALID.put(access.op)
