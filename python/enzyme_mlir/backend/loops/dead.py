"""Removing work that MLIR's canonicalizer keeps: buffers that are only written, and carried values that only feed
themselves. A gradient leaves many of both behind, since it has no use for the primal's results.

This is a mark and sweep. Effects and results are live, and so is all that they need. A loop then yields each dead
carried value unchanged, and stores to dead buffers are erased.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.ir.control import control_of
from enzyme_mlir.ir.loops import Loop, loop_ops
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import defining_op, walk

_PRUNED = ("scf.for", "scf.if")


def remove_dead_work(function: ir.Operation) -> None:
    """Cut dead work loose, for the canonicalizer to sweep up."""
    live = _live_values(function)
    writes = [(op, _writes_to(op)) for op in walk(function) if Access.of(op)]
    dead_writes = [op for op, buffer in writes if buffer is not None and buffer not in live]
    for loop in map(Loop, loop_ops(function)):
        for position, carried in enumerate(loop.carried):
            if carried not in live:
                loop.yield_at(position, carried)
    for op in dead_writes:
        op.erase()


def _writes_to(op: ir.Operation) -> ir.Value | None:
    """The buffer, if the function has allocated it and `op` does nothing but change it."""
    if op.name == "memref.dealloc":
        buffer = op.operands[0]
    elif (access := Access.of(op)) and access.kind is not Kind.LOAD:
        buffer = access.buffer
    else:
        return None
    source = defining_op(buffer)
    return buffer if source is not None and source.name in ALLOCATIONS else None


def _live_values(function: ir.Operation) -> set[ir.Value]:
    """Those that an effect or a result depends on. A write to one of our buffers matters once that buffer does."""
    needs: dict[ir.Value, list[ir.Value]] = {}
    pending: list[ir.Value] = []
    for op in walk(function)[1:]:
        if op.name in _PRUNED and (control := control_of(op)):
            pending += control.deciders
            for channel in control.channels:
                for target in channel.targets:  # A loop's result also needs the value that the loop carries.
                    needs.setdefault(target, []).extend([*channel.values, channel.targets[0]])
        elif op.name == "scf.yield" and op.parent.name in _PRUNED:
            continue
        elif (buffer := _writes_to(op)) is not None:
            needs.setdefault(buffer, []).extend(op.operands)
        elif (
            len(op.results) and (op.name in ("memref.load", *ALLOCATIONS) or has_no_effects(op)) and not len(op.regions)
        ):
            for result in op.results:
                needs.setdefault(result, []).extend(op.operands)
        else:
            pending += op.operands
    live: set[ir.Value] = set()
    while pending:
        if (value := pending.pop()) not in live:
            live.add(value)
            pending += needs.get(value, ())
    return live
