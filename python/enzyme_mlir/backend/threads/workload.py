"""Building an estimate, at run time, of what a loop is about to cost."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.loops.costs import RAGGED_TRIPS, price
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import blocks_in, defining_op, ops_in


def estimate_work(nest: Loop) -> ir.Value:
    """In the units of `price`. The bounds of an inner loop are taken at the middle iteration of those around it."""
    middles: ValueMap = {}

    def evaluate(bound: ir.Value) -> ir.Value | None:
        if bound not in middles and nest.defines(bound):
            op = defining_op(bound)
            if op is None or len(op.regions) or not is_pure(op) or any(evaluate(each) is None for each in op.operands):
                return None
            clone(op, middles)
        return middles.get(bound, bound)

    def work(op: ir.Operation) -> ir.Value:
        trips = build.index(1 if not is_loop(op) else RAGGED_TRIPS)
        if is_loop(op) and (loop := Loop(op)).is_normal:
            lower, upper = evaluate(loop.lower), evaluate(loop.upper)
            if lower is not None and upper is not None:
                trips = build.integer("subi", build.integer("maxsi", upper, lower), lower)
                middles[loop.counter] = build.integer("addi", lower, build.integer("shrui", trips, 1))
        inside = [nested for block in blocks_in(op) for nested in ops_in(block)]
        total = build.index(int(sum(map(price, inside))))
        for nested in inside:
            if len(nested.regions):
                total = build.integer("addi", total, work(nested))
        return build.integer("muli", trips, total)

    return work(nest.op)
