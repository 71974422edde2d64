"""Saying why a loop cannot be checkpointed: as an error if it asks to be, and under a budget when that runs out."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.ir import llvm
from enzyme_mlir.rules.instrumentation.pause import PAUSE
from enzyme_mlir.support.errors import DifferentiationError, Note, position_of
from enzyme_mlir.tape.journal import calls


def refusal(loop: ir.Operation, task: Task, culprit: ir.Operation, what: str, hint: str) -> DifferentiationError:
    """`what` and `hint` are about the `culprit`. If something has kept a journal from the loop, that is the reason."""
    if not calls.is_offered(task.symbols):
        return DifferentiationError(
            loop.location,
            f"cannot checkpoint this '{loop.name}', because its steps cannot be run again",
            notes=[Note(f"this '{culprit.name}' {what}", position_of(culprit.location))],
            hint=f"{hint}, or remove the loop's checkpointing attributes",
        )
    if obstacle := task.derivatives.obstacle:
        culprit, what, hint = obstacle.op, obstacle.what, obstacle.hint
    reason = f"{_in_words_of_c(culprit)} {what}"
    if llvm.callee_of(culprit) == PAUSE:
        reason = "a pullback that runs later cannot have its state, though grad and vjp(name).pullback can"
        hint = "use grad or vjp(name).pullback"
    return DifferentiationError(
        loop.location,
        "cannot checkpoint this loop, because its steps cannot be run again",
        notes=[Note(reason, position_of(culprit.location))],
        hint=f"{hint}, or do without checkpoints",
    )


def _in_words_of_c(op: ir.Operation) -> str:
    if op.name == "func.func":
        return "this function"
    name = llvm.callee_of(op)
    if op.name not in ("llvm.call", "func.call") or (name or "").startswith("enzyme."):
        return "this statement"
    return "this call through a pointer" if name is None else f"this call of '{name}'"
