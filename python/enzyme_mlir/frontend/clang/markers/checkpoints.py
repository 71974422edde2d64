"""`__enzyme_set_checkpointing` leaves a mark in a loop's body. Once the loop is an op, it takes the mark over."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.traversal import ancestors, walk
from enzyme_mlir.support.errors import InputError

_ENABLE = "enzyme.enable_checkpointing"
PERIODIC, BINOMIAL = 1, 2
_BINOMIAL_SLOTS = 32


def leave_mark(call: ir.Operation, mode: int, count: int | None) -> None:
    call.attributes[_ENABLE] = ir.BoolAttr.get(True)
    if mode == BINOMIAL:
        call.attributes["enzyme.binomial_checkpointing"] = ir.UnitAttr.get()
        count = count or _BINOMIAL_SLOTS
    if count:
        call.attributes["enzyme.checkpoint_period"] = ir.IntegerAttr.get(llvm.integer(), count)


def mark_loops(function: ir.Operation) -> None:
    for call in [op for op in walk(function) if op.name == "llvm.call" and _ENABLE in op.attributes]:
        loop = next((op for op in ancestors(call) if op.name in ("scf.for", "scf.while")), None)
        if loop is None:
            raise InputError(call.location, "__enzyme_set_checkpointing must be in the body of a loop")
        for name, attribute in attributes_of(call).items():
            if name.startswith("enzyme."):
                loop.attributes[name] = attribute
        call.erase()
