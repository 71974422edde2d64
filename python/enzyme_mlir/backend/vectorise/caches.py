"""Helping a long vector loop with the cache. Neither step can change what it computes."""

from __future__ import annotations

from collections import Counter

from mlir import ir
from mlir.dialects import memref

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, is_loop, keep_as_written
from enzyme_mlir.ir.traversal import ancestors

_LONG = 256  # Iterations.
_LINE_BITS = 512
_LINES_AHEAD = 64


def _streams(lanes: Lanes) -> list[Access]:
    return [each for each in map(Access.of, lanes.loop.ops) if each and lanes.pattern(each) is Pattern.ASCENDING]


def align(loop: Loop, register: int) -> Loop:
    """Run a few iterations first, as they are, if the vectors of the rest then stop straddling cache lines.

    Buffers are taken to be aligned. Looking at their addresses would make the order of a sum differ between calls.
    """
    trips = known_trips(loop)
    if (trips is not None and trips < _LONG) or any(len(op.regions) for op in loop.ops):
        return loop
    votes = Counter({0: 1})
    for access in _streams(Lanes(loop)):
        start = (access.subscripts[-1].split(loop.counter)[1] + Polynomial.of(loop.lower)).constant
        if start is not None and len(access.indices) == 1:
            votes[-start % register] += 1 if access.kind is Kind.LOAD else 2
    [(head, _)] = votes.most_common(1)
    if not head:
        return loop
    with ir.InsertionPoint(loop.op):
        is_long = build.compare("sge", loop.trips(), _LONG)
        return peel(loop, build.select(is_long, build.integer("addi", loop.lower, head), loop.lower))


def peel(loop: Loop, start: ir.Value) -> Loop:
    """Build a copy of the loop that runs as written up to `start`. Returns the loop, which now runs the rest."""
    peeled = keep_as_written(loop.op.clone().operation)
    peeled.operands[1] = loop.op.operands[0] = start
    for position, result in enumerate(peeled.results, 3):
        loop.op.operands[position] = result
    return Loop(loop.op)


def prefetch_tapes(lanes: Lanes, first: ir.Value, width: int) -> None:
    """Prefetch ahead of a stream of stores, and across rows that are read backwards. The processor does neither."""
    loop = lanes.loop
    outer = [Loop(op).counter for op in ancestors(loop.op) if is_loop(op)]
    for access in _streams(lanes):
        *rows, column = access.subscripts
        unknowns = [each for subscript in access.subscripts for each in subscript.unknowns if each != loop.counter]
        if any(map(loop.defines, [access.buffer, *unknowns])):
            continue
        element, slopes = access.value.type, [{row.split(counter)[0].constant for counter in outer} for row in rows]
        line = _LINE_BITS // (64 if isinstance(element, ir.IndexType) else element.width)
        if access.kind is Kind.LOAD and any(-1 in slope for slope in slopes):
            rows = [row - int(-1 in slope) for row, slope in zip(rows, slopes, strict=True)]
        elif access.kind is Kind.STORE and rows and all(1 in slope for slope in slopes):
            column += _LINES_AHEAD * line
        else:
            continue
        for lane in range(0, width, line):
            indices = [subscript.build({loop.counter: first}) for subscript in (*rows, column + lane)]
            is_write = access.kind is Kind.STORE
            memref.prefetch(access.buffer, indices, is_write, locality_hint=3 if is_write else 2, is_data_cache=True)
