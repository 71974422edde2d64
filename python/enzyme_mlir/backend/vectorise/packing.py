"""Copying a row that an iteration reads many times into a private buffer, once.

With one point `n` in each lane, `x[n, j]` is a gather. A private `row[j]` has the lanes side by side, so the copy is a
transposition that the inner loops share. A row that is accumulated into many times is treated likewise.

    for n: for k: for j: use(x[n, j])      becomes      for n: row = x[n, :];  for k: for j: use(row[j])
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import has_extent
from enzyme_mlir.analysis.dependence import is_only, loops_around, shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.accumulations import accumulate_if_any
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.loops import Loop, between, count, keep_as_written
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import find


@dataclass
class Row:
    """The `length` cells of a buffer from `start` on, along its last axis."""

    buffer: ir.Value
    kind: Kind
    start: list[Polynomial]
    length: Polynomial
    accesses: list[Access]


def rows_to_pack(lanes: Lanes) -> list[Row]:
    """The rows that the loop's inner loops gather from, or scatter to, more than once."""
    loop, rows = lanes.loop, list[Row]()
    shared = shared_accesses(loop)
    for buffer, accesses in shared.items():
        kind = accesses[0].kind
        if kind is Kind.STORE or loop.defines(buffer) or not is_only(kind, buffer, shared):
            continue
        for access in accesses:
            if (row := _row_of(access, lanes)) is not None:
                alike = (
                    each for each in rows if (each.buffer, each.start, each.length) == (buffer, row.start, row.length)
                )
                if (known := next(alike, None)) is None:
                    rows.append(row)
                else:
                    known.accesses.append(access)
    return rows


def _row_of(access: Access, lanes: Lanes) -> Row | None:
    loop, around = lanes.loop, between(access.op, lanes.loop.op)
    if len(around) < 2 or any(op.name != "scf.for" or op in lanes.serial for op in around):
        return None
    if not access.indices or lanes.pattern(access) is not Pattern.SCATTERED:
        return None
    inner, (*rows, column) = loops_around(access, loop), access.subscripts
    is_reused = any(each.counter not in column.unknowns for each in inner)
    if not is_reused or (bounds := column.bounds(inner)) is None:
        return None
    start, length = [*rows, bounds[0]], bounds[1] - bounds[0] + 1
    needed = [unknown for subscript in start for unknown in subscript.unknowns if unknown != loop.counter]
    if any(map(loop.defines, needed + length.unknowns)) or lanes.varies(*(column - bounds[0]).unknowns):
        return None
    if not has_extent(access.buffer) and not _can_run_ahead(inner, column - bounds[0], loop):
        return None
    return Row(access.buffer, access.kind, start, length, [access])


def _can_run_ahead(inner: list[Loop], cell: Polynomial, loop: Loop) -> bool:
    """Whether these loops can be run before `loop`, just to see which cells they come to."""
    if find(loop.op, "cf.assert"):  # It may stop them before they do.
        return False
    counters = [each.counter for each in inner]
    limits = [Polynomial.of(limit) for each in inner for limit in (each.lower, each.upper)]
    unknowns = [unknown for polynomial in (cell, *limits) for unknown in polynomial.unknowns]
    return all(each.is_normal for each in inner) and all(u in counters or not loop.defines(u) for u in unknowns)


def _reach(outermost_first: list[Loop], cell: Polynomial, known: ValueMap, span: list[ir.Value]) -> list[ir.Value]:
    """Build the loops without their work, to widen `span`: the least and the greatest cell that they reach."""
    if not outermost_first:
        return [build.integer(keep, end, cell.build(known)) for keep, end in zip(("minsi", "maxsi"), span, strict=True)]
    loop, *inner = outermost_first
    lower, upper = (Polynomial.of(limit).build(known) for limit in (loop.lower, loop.upper))
    return build.fold(lower, upper, span, lambda at, so_far: _reach(inner, cell, known | {loop.counter: at}, so_far))


def pack_row(loop: Loop, row: Row) -> None:
    """Build the copy, and redirect the accesses to it."""
    element = row.buffer.type.element_type
    with ir.InsertionPoint(loop.op):
        length = build.integer("maxsi", row.length.build(), build.index(0))
        span = [length, build.index(-1)]
        for access in () if has_extent(row.buffer) else row.accesses:
            span = _reach(loops_around(access, loop)[::-1], access.subscripts[-1] - row.start[-1], {}, span)
    with ir.InsertionPoint.at_block_begin(loop.body):
        copy = build.alloc(ir.MemRefType.get([build.DYNAMIC], element), [length])
        if row.kind is Kind.LOAD:
            _transfer_row(row, copy, length, span)
        else:
            with build.loop_nest([length]) as cell:
                build.store(build.constant(element, -0.0), copy, cell)
    with ir.InsertionPoint(loop.terminator):
        if row.kind is Kind.ACCUMULATE:
            _transfer_row(row, copy, length, span)
        build.dealloc(copy)
    for access in row.accesses:
        redirect(access, copy, [access.subscripts[-1] - row.start[-1]])


def _transfer_row(row: Row, copy: ir.Value, length: ir.Value, span: list[ir.Value]) -> None:
    *outer, first = (subscript.build() for subscript in row.start)

    def move(cell: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        indices = [*outer, build.integer("addi", first, cell)]
        if row.kind is Kind.ACCUMULATE:
            accumulate_if_any(build.load(copy, [cell]), row.buffer, indices)
        elif has_extent(row.buffer):
            copy_in(row.buffer, indices, copy, [cell])
        else:
            is_used = build.integer("andi", build.compare("sge", cell, span[0]), build.compare("sle", cell, span[1]))
            with build.when(is_used):
                build.store(build.load(row.buffer, indices), copy, [cell])
        return []

    marks.SERIAL.put(keep_as_written(count(build.index(0), length, build.index(1), [], move)))


def copy_in(buffer: ir.Value, indices: list[ir.Value], copy: ir.Value, cell: list[ir.Value]) -> None:
    """Copy one cell if it exists. The bounds of a copy may take in cells that the loop never touches."""
    exists = [build.compare("ult", index, build.size(buffer, axis)) for axis, index in enumerate(indices)]
    with build.when(reduce(lambda a, b: build.integer("andi", a, b), exists)):
        build.store(build.load(buffer, indices), copy, cell)


def redirect(access: Access, copy: ir.Value, cell: list[Polynomial]) -> None:
    """Make an access go to a cell of `copy` instead."""
    with ir.InsertionPoint(access.op):
        stored = [] if access.kind is Kind.LOAD else [access.op.operands[0]]
        set_operands(access.op, [*stored, copy, *(subscript.build() for subscript in cell)])
