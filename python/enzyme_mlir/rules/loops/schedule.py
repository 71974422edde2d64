"""What a counted loop carries, and from that, how its adjoint runs.

s = s * x[i]            a recurrence: the adjoint runs backwards, from a tape               DESCENDING
y[i] = f(y[i])          iterations do not meet: the adjoint may run forwards, from a tape   ANY_ORDER
s = s + f(x[i])         nothing is overwritten: each iteration may run again, untaped       REPLAY
"""

from __future__ import annotations

from enum import Enum, auto

from mlir import ir

from enzyme_mlir.analysis.dependence import writes_are_disjoint
from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.reductions import is_sum
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import gpu, marks
from enzyme_mlir.ir.control import FOR_LOOPS
from enzyme_mlir.ir.loops import CountedLoop, counted, phases_of
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.rules.gpu.replays import can_run_again_in_order
from enzyme_mlir.rules.loops.extremes import selections

_USE_STACK = ("scf.while", "func.call")
_MOST_REPLAYS = 8
"""Each replay within another copies the rest of the nest once more."""
_PATIENCE = 64
"""How many values to follow before assuming that a result is needed. A wrong guess costs only speed."""


class Carry(Enum):
    """What a carried value is to the adjoint loop."""

    PASSIVE = auto()
    """It has no adjoint."""
    SUM = auto()
    """It is only added to, so its adjoint is the same in every iteration."""
    EXTREME = auto()
    """A running maximum or minimum: one iteration gets all of its adjoint."""
    RECURRENCE = auto()


class Schedule(Enum):
    """The order in which the adjoint loop visits the iterations."""

    DESCENDING = auto()
    ANY_ORDER = auto()
    """The iterations meet only in sums."""
    REPLAY = auto()
    """And each can be run again just before it is reversed, so that the tape is one iteration long."""


def carries_of(loop: CountedLoop, task: Task) -> list[Carry]:
    """The kind of each carried value."""
    carries, selected = [], selections(loop)
    for position, (argument, result) in enumerate(zip(loop.carried, loop.results, strict=True)):
        if not is_continuous(argument.type) or not (task.active.has(argument) or task.active.has(result)):
            carries.append(Carry.PASSIVE)
        elif is_sum(loop, position):
            carries.append(Carry.SUM)
        else:
            carries.append(Carry.EXTREME if position in selected else Carry.RECURRENCE)
    return carries


def schedule_of(loop: CountedLoop, carries: list[Carry], sweep: FirstSweep) -> Schedule:
    """The cheapest schedule that is legal for the loop."""
    task, op = sweep.task, loop.op
    if not task.options.plan or Carry.RECURRENCE in carries or any(is_reference(v.type) for v in loop.carried):
        return Schedule.DESCENDING
    if Carry.EXTREME in carries and (gpu.is_in_kernel(op.block) or find(op, *gpu.COLLECTIVES)):
        return Schedule.DESCENDING  # Each thread has its own winner, and they must stay together.
    if gpu.is_in_kernel(op.block) and sweep.replays < _MOST_REPLAYS and can_run_again_in_order(loop, sweep):
        return Schedule.REPLAY
    accesses = task.memory.outer_accesses(op)
    if (
        all(access.effect is Effect.READ and not sweep.changes_after(op, access.memory) for access in accesses)
        and task.graph.is_repeatable(op)
        and not marks.NO_MINCUT.is_on(op)
        and _replay_pays(loop, carries, sweep)
    ):
        return Schedule.REPLAY
    shadowed = [access for access in accesses if access.memory in task.active.nodes]
    return Schedule.ANY_ORDER if writes_are_disjoint(shadowed, task.memory, loop) else Schedule.DESCENDING


def only_selects(loop: CountedLoop, carries: list[Carry]) -> bool:
    """Whether the loop is a search, so that only the iterations that win it have an adjoint."""
    return Carry.EXTREME in carries and len(selections(loop)) == len(carries)


def _replay_pays(loop: CountedLoop, carries: list[Carry], sweep: FirstSweep) -> bool:
    """A replay pays if the first run can then be deleted, if only a winner is replayed, or if it saves a large tape."""
    if sweep.replays >= _MOST_REPLAYS:
        return False
    if only_selects(loop, carries) or not any(_is_needed(result, sweep) for result in loop.results):
        return True
    if sweep.task.options.max_tape is not None and not sweep.is_budgeted:
        return True
    inside = sweep.task.graph.inside(loop.op)
    if phases_of(loop.op) and any(op.name in _USE_STACK and sweep.task.active.has_op(op) for op in inside):
        return True  # Every iteration would keep a stack of its own.
    inner = [counted(op) for op in inside if op.name in FOR_LOOPS]
    is_deep = any(each.op.parent != loop.op for each in inner)
    has_recurrence = any(not is_sum(each, n) for each in inner for n in range(len(each.carried)))
    return not sweep.replays and (is_deep or has_recurrence)


def _is_needed(result: ir.Value, sweep: FirstSweep) -> bool:
    """Whether the caller or some partial derivative looks at a value, or at one that is linear in it."""
    task = sweep.task
    values = [result]
    for value in values:
        for use in value.uses:
            user, number = use.owner.operation, use.operand_number
            if user.name == "func.return":
                if task.request.results[number].needs_primal:
                    return True
            elif user.name in ("arith.addf", "arith.subf", "arith.negf") or _scales(user, number, task):
                values.append(user.result)
            elif user.name.endswith(".yield") and user.parent.name in FOR_LOOPS:
                if user.block != sweep.horizon:
                    if not is_sum(counted(user.parent), number):
                        return True
                    values.append(user.parent.results[number])
            elif user.name in FOR_LOOPS and is_sum(inner := counted(user), position := number - len(inner.bounds)):
                values.append(inner.results[position])
            else:
                return True
        if len(values) > _PATIENCE:
            return True
    return False


def _scales(op: ir.Operation, number: int, task: Task) -> bool:
    is_scaling = op.name == "arith.mulf" or (op.name == "arith.divf" and number == 0)
    return is_scaling and not task.active.has(op.operands[1 - number])
