"""A loop that ends on a test of floats cannot be foreseen. That it runs once can often be, and that is enough.

for (it = 0; it < most; it++) {           assume 0 < most
    y = A x;                              the loads of A's indices are then safe to repeat,
    if (converged) break;                 and each trip touches the same cells
}
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.guards.overlap.foresight import Foresight
from enzyme_mlir.guards.overlap.members import ASSUMPTION
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, marks, queries
from enzyme_mlir.ir.cloning import clone
from enzyme_mlir.ir.loops import loop_ops
from enzyme_mlir.ir.traversal import body_of, find, ops_in


def assume_first_trips(foresight: Foresight) -> bool:
    """Mark the part of each such loop that holds other loops as `ENTERED`. Returns whether there were any."""
    unforeseen = [op for op in find(foresight.graph.function, "scf.while") if foresight.slice_of(op) is None]
    found = [(loop, *way) for loop in unforeseen if (way := _way_in(loop, foresight))]
    for loop, gate, condition, ops in found:
        mapping = dict(zip(body_of(loop).arguments, loop.operands, strict=True))
        with ir.InsertionPoint(loop), loop.location:
            for op in ops:
                clone(op, mapping)
            build.require(mapping.get(condition, condition), ASSUMPTION)
        marks.ENTERED.put(gate)
    return bool(found)


def _way_in(loop: ir.Operation, foresight: Foresight) -> tuple[ir.Operation, ir.Value, list[ir.Operation]] | None:
    """The op that lets the loop's work run, its condition, and the ops that give that. The last two can be foreseen."""
    test = ops_in(body_of(loop))
    branches = [op for op in test if op.name == "scf.if" and any(map(loop_ops, ops_in(body_of(op))))]
    gate = branches[0] if branches else loop
    if marks.ENTERED.is_on(gate) or not loop_ops(gate):
        return None
    condition, ops = (gate if branches else test[-1]).operands[0], list[ir.Operation]()
    needed = {condition}
    for op in reversed(test):
        if not needed.isdisjoint(op.results):
            if len(op.regions) or not queries.is_pure(op) or any(is_continuous(each.type) for each in op.operands):
                return None
            ops.insert(0, op)
            needed = needed.difference(op.results).union(op.operands)
    initial = dict(zip(body_of(loop).arguments, loop.operands, strict=True))
    is_foreseen = all(foresight.slice_of(initial.get(each, each)) is not None for each in needed)
    return (gate, condition, ops) if is_foreseen and loop.parent == foresight.graph.function else None
