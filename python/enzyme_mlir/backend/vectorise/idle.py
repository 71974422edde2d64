"""Not paying with memory for lanes that are idle.

A private buffer has cells for every lane, whether or not the lane has an iteration to run. So if the buffers are large,
and the loop would fill at most half of a register, it runs as written and leaves the vector loop nothing to do.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.backend.loops.buffers import LARGE_BYTES
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.backend.lowering.memory import static_bytes
from enzyme_mlir.backend.vectorise.caches import peel
from enzyme_mlir.backend.vectorise.lanes import Lanes
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.traversal import find


def spare_idle_lanes(loop: Loop, register: int) -> Loop:
    """Returns what is left to vectorise."""
    allocations = find(loop.op, *ALLOCATIONS)
    if not allocations or (known_trips(loop) or 0) > register // 2:
        return loop
    lanes = Lanes(loop)
    widened = [op for op in allocations if lanes.varies(op.result) and _may_be_large(op)]
    if not widened:
        return loop
    with ir.InsertionPoint(loop.op):
        is_wasteful = build.compare("sle", loop.trips(), register // 2)
        if not any(loop.defines(size) for op in widened for size in op.operands):
            is_wasteful = build.integer("andi", is_wasteful, build.compare("uge", _bytes_of(widened), LARGE_BYTES))
        return peel(loop, build.select(is_wasteful, loop.upper, loop.lower))


def _may_be_large(allocation: ir.Operation) -> bool:
    return len(allocation.operands) > 0 or (static_bytes(allocation.result.type) or 0) >= LARGE_BYTES


def _bytes_of(allocations: list[ir.Operation]) -> ir.Value:
    total = build.index(0)
    for op in allocations:
        size = build.index(static_bytes(op.result.type) or 0)
        for extent in op.operands:
            size = build.integer("muli", size, extent)
        total = build.integer("addi", total, size)
    return total
