"""The two ways to ask for checkpoints in C.

`enzyme_max_tape` gives a request a budget. `__enzyme_set_checkpointing` leaves a marked call in a loop's body, and once
the loop is an op, it gets the marks.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.frontend.clang.markers.calls import Call
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.traversal import ancestors, find
from enzyme_mlir.support.errors import InputError

PERIODIC, BINOMIAL = 1, 2
_DEFAULT_BINOMIAL_COUNT = 32


def budget_of(call: Call) -> int | None:
    """Take `enzyme_max_tape` and its number of bytes out of the call."""
    limit = call.constant_option("enzyme_max_tape")
    if limit is not None and limit < 1:
        raise call.error(f"enzyme_max_tape must be a positive number of bytes, not {limit}")
    return limit


def leave_mark(call: ir.Operation, mode: int, count: int | None) -> None:
    """Put the marks of a checkpointed loop on the call."""
    marks.CHECKPOINTING.put(call, ir.BoolAttr.get(True))
    if mode == BINOMIAL:
        marks.BINOMIAL.put(call)
        count = count or _DEFAULT_BINOMIAL_COUNT
    if count:
        marks.CHECKPOINT_COUNT.put(call, ir.IntegerAttr.get(llvm.integer(), count))


def mark_loops(function: ir.Operation) -> None:
    """Move the marks from each such call to the innermost loop around it, and erase the call."""
    for call in [op for op in find(function, "llvm.call") if marks.CHECKPOINTING.is_on(op)]:
        loop = next((op for op in ancestors(call) if op.name in ("scf.for", "scf.while")), None)
        if loop is None:
            raise InputError(call.location, "__enzyme_set_checkpointing must be in the body of a loop")
        for name, attribute in attributes_of(call).items():
            if name.startswith("enzyme."):
                loop.attributes[name] = attribute
        call.erase()
