"""The model of the selects that `ir/stand_ins.py` builds, for a derivative of the code that holds them.

In forward mode a stand-in is its own shadow. Reversing turns reads into adds and adds into reads, so there the zeros
and the sink are each other's shadow. Any other replacement is constant memory.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff import constant_members
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir import llvm, marks, stand_ins
from enzyme_mlir.ir.stand_ins import Place

_REVERSED = {Place.ZEROS: Place.SINK, Place.SINK: Place.ZEROS}


def _forward(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if not sweep.is_dual(op.result):
        return
    task, shadow = sweep.task, sweep.tangent_or_zero(op.operands[2])
    condition, replacement, _ = map(sweep.primal, op.operands)
    if (place := stand_ins.place_chosen_by(op)) is not None:
        shadow = stand_ins.stand_in_if(
            condition, _REVERSED[place] if task.request.reverse else place, shadow, task.symbols
        )
    elif not marks.LOGGED.is_on(op):
        shadow = stand_ins.replace_if(condition, replacement, shadow)
    elif op.result in task.members.doubtful:  # The ghost of the load could not see the pointer.
        shadow = constant_members.constant_if(llvm.compare_pointers("eq", shadow, replacement), shadow, sweep)
    sweep.set_tangent(op.result, shadow)


register(
    marks.REPLACES,
    describe=lambda op, facts: facts.forwards([op.operands[2]], op.results),
    forward=_forward,
    augment=_forward,
)
