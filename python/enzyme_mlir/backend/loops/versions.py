"""Two versions of a loop over C's arrays, which may overlap for all we know, and hardly ever do.

    for i: a[i] += b[i]        if the cells of a that it touches are apart from those of b:
                                   for i: a'[i] += b'[i]        on views that say so
                               else:
                                   for i: a[i] += b[i]

A nest is tested as a whole if its subscripts allow that. Then the lanes may go to any of its loops, and a sum may stay
in a register. A subscript that is linear in each counter is least and greatest where each loop begins or ends.

The views are apart only during one run of the loop. That cannot mislead the analysis of an outer loop, which also sees
the accesses of the second version.
"""

from __future__ import annotations

import math
from functools import partial, reduce
from itertools import combinations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.aliases import has_extent, may_alias
from enzyme_mlir.analysis.corners import corners_in
from enzyme_mlir.analysis.dependence import shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.loops.accumulations import find_accumulations
from enzyme_mlir.backend.loops.costs import known_trips, price
from enzyme_mlir.backend.loops.forwarding import forward_stores
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import attributes_of, clone_with, replace
from enzyme_mlir.ir.loops import Loop, between, is_loop, keep_as_written, loop_ops
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import blocks_in, ops_in, walk

_FEW_PAIRS, _MOST_PAIRS = 16, 200
"""Between these, a loop may have a test for each two instructions of its body."""
_FEWEST_TRIPS = 8
_LARGEST_NEST = 2000


def version_loops(function: ir.Operation, *, strict: bool) -> None:
    """Accumulations are found first, because they commute and so need no test."""
    if not any(map(is_view, walk(function))):
        return
    forward_stores(function)
    find_accumulations(function, strict=strict)
    _version_nests_in(function)


def _version_nests_in(holder: ir.Operation) -> None:
    for op in [op for block in blocks_in(holder) for op in ops_in(block) if len(op.regions)]:
        if is_loop(op) and (pairs := _doubtful_pairs(Loop(op))):
            with ir.InsertionPoint(op), op.location:
                results = _both_versions(Loop(op), pairs)
            replace(op, results)
        else:
            _version_nests_in(op)


def _doubtful_pairs(loop: Loop) -> list[tuple[ir.Value, ir.Value]]:
    """The buffers that may overlap and matter, if a test can settle it for all of them."""
    if not loop.is_normal or loop.is_final or len(walk(loop.op)) > _LARGEST_NEST:
        return []
    trips = [known_trips(Loop(op)) for op in loop_ops(loop.op)]
    if None not in trips and math.prod(filter(None, trips)) < _FEWEST_TRIPS:
        return []
    shared = shared_accesses(loop)
    if all(map(has_extent, shared)) or not is_transparent(loop.op):
        return []
    written = [buffer for buffer, accesses in shared.items() if any(each.kind is not Kind.LOAD for each in accesses)]
    pairs = [pair for pair in combinations(shared, 2) if any(each in written for each in pair) and may_alias(*pair)]
    if all(access.kind is Kind.ACCUMULATE for pair in pairs for buffer in pair for access in shared[buffer]):
        return []  # Accumulations commute, whether their shadows overlap or not.
    is_testable = all(_corners(access, loop) for pair in pairs for buffer in pair for access in shared[buffer])
    affordable = min(max(_FEW_PAIRS, sum(map(price, walk(loop.op))) / 2), _MOST_PAIRS)
    return pairs if is_testable and len(pairs) <= affordable else []


def _corners(access: Access, nest: Loop) -> list[Polynomial]:
    """Indices that are known before the nest, among which are the least and the greatest. Empty if there are none."""
    source = access.buffer.owner
    if isinstance(source, ir.Block) or not is_view(source.operation) or nest.defines(access.buffer):
        return []
    if len(access.indices) != 1:
        return []
    loops = [Loop(op) for op in (*between(access.op, nest.op), nest.op) if is_loop(op)]
    corners = [each for upper in (False, True) for each in corners_in(access.subscripts[0], loops, upper=upper)]
    return [] if any(nest.defines(unknown) for corner in corners for unknown in corner.unknowns) else corners


def _extent(accesses: list[Access], loop: Loop) -> tuple[ir.Value, ir.Value]:
    """The address of the first byte that a run touches, and that after the last."""
    buffer = accesses[0].buffer
    distinct = {frozenset(corner.terms.items()): corner for access in accesses for corner in _corners(access, loop)}
    corners = [corner.build() for corner in distinct.values()]
    first, last = (reduce(partial(build.integer, extreme), corners) for extreme in ("minsi", "maxsi"))
    beyond = build.integer("addi", last, 1)
    base = build.cast_index(build.value("llvm.ptrtoint", buffer.owner.operands, llvm.integer()), first.type)
    size = size_of(buffer.type.element_type)
    start, stop = (build.integer("addi", base, build.integer("muli", cell, size)) for cell in (first, beyond))
    return start, stop


def _both_versions(loop: Loop, pairs: list[tuple[ir.Value, ir.Value]]) -> list[ir.Value]:
    shared = shared_accesses(loop)
    extents = {
        buffer: _extent(shared[buffer], loop) for buffer in dict.fromkeys(each for pair in pairs for each in pair)
    }
    is_fast = build.compare("sge", loop.trips(), 1 if len(loop_ops(loop.op)) > 1 else _FEWEST_TRIPS)
    for one, other in ((extents[one], extents[other]) for one, other in pairs):
        are_apart = build.integer("ori", build.compare("ule", one[1], other[0]), build.compare("ule", other[1], one[0]))
        is_fast = build.select(is_fast, are_apart, is_fast)  # The indices of a loop that does not run may be poison.

    def fast() -> list[ir.Value]:
        mark = {marks.APART: ir.Attribute.parse("distinct[0]<>")}
        views = {
            old: build.value(old.owner.name, old.owner.operands, old.type, **attributes_of(old.owner), **mark)
            for old in extents
        }
        return list(clone_with(loop.op, views.get).results)

    def slow() -> list[ir.Value]:
        copy = loop.op.clone().operation
        for op in loop_ops(copy):
            keep_as_written(op)
        return list(copy.results)

    return build.branch(is_fast, build.types_of(loop.results), fast, slow)
