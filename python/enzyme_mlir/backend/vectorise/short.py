"""Writing out an inner loop whose length is known only at run time, for the lengths that geometry has.

    for i:                                    if n == 3:
        for j in 0..n: s += a[j] * b[i, j]        a0, a1, a2 = a[0], a[1], a[2]
                                                  for i: s += a0 * b[i, 0] + a1 * b[i, 1] + a2 * b[i, 2]
                                              else: the same for 2 and 4, and last the nest as it was

Entering and leaving such a loop costs more than its few iterations. This is for small nests that only add up, and that
the vectoriser has left alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.analysis.accesses import Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.loops.accumulations import expand_accumulations
from enzyme_mlir.backend.loops.costs import known_trips, price, span_of
from enzyme_mlir.backend.loops.forwarding import forward_stores_in
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.loops import Loop, is_loop, keep_as_written, loop_ops
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.traversal import walk

_LENGTHS = (3, 2, 4)
_DEAREST_BODY, _DEAREST_NEST = 16, 48


def unroll_short_loops(function: ir.Operation) -> None:
    """Give each such nest a copy for every length."""
    for op in loop_ops(function):
        if (inner := _only_short_loop_in(outer := Loop(op))) is not None:
            with ir.InsertionPoint(op), op.location:
                length = build.select(outer.runs(), span_of(inner).build(), build.index(0))
                results = _choose(outer, length, _LENGTHS)
            replace(op, results)


def _only_short_loop_in(outer: Loop) -> Loop | None:
    nested = [op for op in outer.ops if len(op.regions)]
    if outer.is_final or not outer.is_normal or len(nested) != 1 or not is_loop(nested[0]):
        return None
    inner = Loop(nested[0])
    if not inner.is_normal or known_trips(inner) is not None:
        return None
    is_small = sum(map(price, inner.ops)) <= _DEAREST_BODY and sum(map(price, walk(outer.op))) <= _DEAREST_NEST
    if not is_small or any(len(op.regions) for op in inner.ops) or any(map(outer.defines, span_of(inner).unknowns)):
        return None
    only_adds = all(access.kind is not Kind.STORE for access in accesses_in(inner.op))
    return inner if only_adds and is_transparent(outer.op) else None


def _choose(outer: Loop, length: ir.Value, lengths: Sequence[int]) -> list[ir.Value]:
    if not lengths:
        return list(outer.op.clone().results)
    return build.branch(
        build.compare("eq", length, lengths[0]),
        build.types_of(outer.results),
        lambda: _copy_for(outer, lengths[0]),
        lambda: _choose(outer, length, lengths[1:]),
    )


def _copy_for(outer: Loop, length: int) -> list[ir.Value]:
    """The outer loop must run, since its steady loads are made before it."""
    copy = Loop(keep_as_written(outer.op.clone().operation))
    inner = Loop(next(filter(is_loop, copy.ops)))
    with ir.InsertionPoint(inner.op):
        carried = inner.initial
        for trip in range(length):
            carried = clone_body(inner.body, [build.integer("addi", inner.lower, trip), *carried])
    replace(inner.op, carried)
    expand_accumulations(copy.op)
    forward_stores_in(copy.body)
    hoist_invariants(copy.op)
    accesses = accesses_in(copy.op)
    written = {access.buffer for access in accesses if access.kind is not Kind.LOAD}
    for load in (access for access in accesses if access.kind is Kind.LOAD):
        if not any(map(copy.defines, load.op.operands)) and not any(may_alias(load.buffer, each) for each in written):
            load.op.move_before(copy.op)
    return copy.results
