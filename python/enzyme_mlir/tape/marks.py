"""The attributes by which a loop says how it may run, and asks how to be reversed."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.support.errors import DifferentiationError

ENABLE = "enzyme.enable_checkpointing"
COUNT = "enzyme.checkpoint_period"  # Despite its name, the number of checkpoints.
BINOMIAL = "enzyme.binomial_checkpointing"
ONLINE = "enzyme.online_checkpointing"
NO_MINCUT = "enzyme.disable_mincut"
MARKS = (ENABLE, COUNT, BINOMIAL, ONLINE, NO_MINCUT)
PARALLEL = "enzyme.parallel"
"""Ours, on an `scf.for`: iterations at least this far apart may run at once."""
SEQUENTIAL_LOOPS = ("scf.for", "affine.for", "scf.while")
LOOPS = (*SEQUENTIAL_LOOPS, "scf.parallel", "scf.forall", "affine.parallel")


def parallel(phases: int) -> dict[str, ir.Attribute]:
    return {PARALLEL: ir.IntegerAttr.get(ir.IntegerType.get_signless(64), phases)}


def phases_of(op: ir.Operation) -> int:
    """What `parallel` was given; 0 for an op that must run in order, whatever else it bears under that name."""
    if op.name != "scf.for" or PARALLEL not in op.attributes or not isinstance(op.operands[0].type, ir.IndexType):
        return 0
    return max(mark.value, 0) if isinstance(mark := op.attributes[PARALLEL], ir.IntegerAttr) else 0


@dataclass(frozen=True)
class Checkpointing:
    slots: int | None
    """None leaves it to the trip count."""
    is_binomial: bool


def checkpointing_of(op: ir.Operation) -> Checkpointing | None:
    """Any of the attributes turns checkpointing on, unless `enable_checkpointing = false` turns it off."""
    attributes, slots = op.attributes, None
    schedule = next((name for name in (BINOMIAL, ONLINE) if is_set(op, name)), None)
    if COUNT in attributes:
        count = attributes[COUNT]
        if not isinstance(count, ir.IntegerAttr) or not 1 <= count.value < 2**62:
            raise DifferentiationError(
                op.location, f"'{COUNT}' must be a positive integer, not {count}", hint="give the number of checkpoints"
            )
        slots = count.value
    if not (is_set(op, ENABLE) if ENABLE in attributes else slots or schedule):
        return None
    if op.name not in LOOPS:
        raise DifferentiationError(
            op.location, f"cannot checkpoint '{op.name}'", hint="mark an scf.for, an affine.for or an scf.while"
        )
    if schedule and (slots or 0) < 2:
        raise DifferentiationError(
            op.location, f"'{schedule}' needs at least 2 checkpoints", hint=f"give their number as '{COUNT}'"
        )
    return Checkpointing(slots, is_binomial=schedule is not None)


def is_set(op: ir.Operation, name: str) -> bool:
    if name not in op.attributes:
        return False
    flag = op.attributes[name]
    if not isinstance(flag, ir.UnitAttr | ir.BoolAttr):
        raise DifferentiationError(op.location, f"'{name}' must be true or false, not {flag}")
    return isinstance(flag, ir.UnitAttr) or flag.value
