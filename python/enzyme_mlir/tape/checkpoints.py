"""Reading the marks by which a loop asks to be checkpointed."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.support.errors import DifferentiationError


@dataclass(frozen=True)
class Checkpointing:
    states: int | None
    """How many checkpoints may be held at once. None leaves that to the trip count."""
    is_binomial: bool


def checkpointing_of(op: ir.Operation) -> Checkpointing | None:
    """Any of the attributes turns checkpointing on, unless `enable_checkpointing = false` turns it off."""
    states = None
    schedule = next((name for name in (marks.BINOMIAL, marks.ONLINE) if is_set(op, name)), None)
    if marks.CHECKPOINT_COUNT.is_on(op):
        count = marks.CHECKPOINT_COUNT.of(op)
        if not isinstance(count, ir.IntegerAttr) or not 1 <= count.value < 2**62:
            raise DifferentiationError(
                op.location,
                f"'{marks.CHECKPOINT_COUNT}' must be a positive integer, not {count}",
                hint="give the number of checkpoints",
            )
        states = count.value
    if not (is_set(op, marks.CHECKPOINTING) if marks.CHECKPOINTING.is_on(op) else states or schedule):
        return None
    if op.name not in LOOPS:
        raise DifferentiationError(
            op.location, f"cannot checkpoint '{op.name}'", hint="mark an scf.for, an affine.for or an scf.while"
        )
    if schedule and (states or 0) < 2:
        raise DifferentiationError(
            op.location,
            f"'{schedule}' needs at least 2 checkpoints",
            hint=f"give their number as '{marks.CHECKPOINT_COUNT}'",
        )
    return Checkpointing(states, is_binomial=schedule is not None)


def is_set(op: ir.Operation, name: str) -> bool:
    """Whether a flag is there and not false. A value of another form is refused."""
    if name not in op.attributes:
        return False
    flag = op.attributes[name]
    if not isinstance(flag, ir.UnitAttr | ir.BoolAttr):
        raise DifferentiationError(op.location, f"'{name}' must be true or false, not {flag}")
    return isinstance(flag, ir.UnitAttr) or flag.value
