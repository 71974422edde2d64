"""`__enzyme_set_checkpointing` leaves a mark in a loop's body. Once the loop is an op, it takes the mark over."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.traversal import ancestors, walk
from enzyme_mlir.support.errors import InputError

PERIODIC, BINOMIAL = 1, 2
_BINOMIAL_SLOTS = 32


def leave_mark(call: ir.Operation, mode: int, count: int | None) -> None:
    marks.CHECKPOINTING.put(call, ir.BoolAttr.get(True))
    if mode == BINOMIAL:
        marks.BINOMIAL.put(call)
        count = count or _BINOMIAL_SLOTS
    if count:
        marks.CHECKPOINT_COUNT.put(call, ir.IntegerAttr.get(llvm.integer(), count))


def mark_loops(function: ir.Operation) -> None:
    for call in [op for op in walk(function) if op.name == "llvm.call" and marks.CHECKPOINTING.is_on(op)]:
        loop = next((op for op in ancestors(call) if op.name in ("scf.for", "scf.while")), None)
        if loop is None:
            raise InputError(call.location, "__enzyme_set_checkpointing must be in the body of a loop")
        for name, attribute in attributes_of(call).items():
            if name.startswith("enzyme."):
                loop.attributes[name] = attribute
        call.erase()
