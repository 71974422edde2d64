"""Steering clear of two faults of LLVM 22.

It folds `select(mask, masked_load(p, mask), other)` into one masked load, but puts that where the select was,
even if a store to `p` comes between. The adjoint of a store is just that: load the shadow, zero it, use the value.

Its vectoriser asks whether a value is the same in all lanes by following every path through the operands. A chain of
such values, as in two sines of a fixed cell, takes it minutes.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.loops.costs import known_trips, price
from enzyme_mlir.backend.loops.lanes import Lanes
from enzyme_mlir.backend.loops.structure import Loop, is_loop, keep_as_written, loop_ops
from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import ancestors, find, walk

_MOST_UNIFORM_WORK = 16


def keep_conditional_updates_scalar(module: ir.Operation) -> None:
    """LLVM's own vectoriser would make the pattern out of a branch that loads, stores and has a result."""
    for branch in [op for op in find(module, "scf.if") if len(op.results)]:
        names = {op.name.rpartition(".")[2] for op in walk(branch)}
        if {"load", "store"} <= names and (loop := next(filter(is_loop, ancestors(branch)), None)) is not None:
            keep_as_written(loop)


def pin_masked_loads(module: ir.Operation) -> None:
    """In the LLVM dialect. A `freeze` costs nothing, and the fold does not look through it."""
    for load in find(module, "llvm.intr.masked.load"):
        with load.location, ir.InsertionPoint.after(load):
            frozen = build.op("llvm.freeze", [load.result], [load.result.type])
        load.result.replace_all_uses_except(frozen.result, frozen)


def keep_uniform_chains_scalar(module: ir.Operation) -> None:
    """While `math` ops are still whole. LLVM vectorises a loop only if it can unroll all those in it."""
    staying: set[ir.Operation] = set()
    for loop in map(Loop, loop_ops(module)):
        if loop.op not in staying and not loop.is_final and _uniform_work(loop) > _MOST_UNIFORM_WORK:
            keep_as_written(loop.op)
        if loop.is_final or known_trips(loop) is None:
            staying.update(ancestors(loop.op))


def _uniform_work(loop: Loop) -> float:
    """An inner loop with such a result may be a chain of any length."""
    lanes = Lanes(loop)
    uniform = [op for op in walk(loop.op)[1:] if any(not lanes.varies(result) for result in op.results)]
    floats = [op for op in uniform if isinstance(op.results[0].type, ir.FloatType) and op.name != "memref.load"]
    return float("inf") if any(map(is_loop, floats)) else sum(map(price, floats))
