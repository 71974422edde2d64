"""The derivative rules of the calls that keep the journal. See `tape/journal/`.

A `forward` handler here serves the steps that run without a tape, in which pointers have shadows all the same.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.rules.families import copy_and_mirror
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.journal import calls

_SLACK = 8192
"""How much further than in the first run a `realloc` may copy: the C library rounds sizes as it sees fit."""


def _describe_always_active(op: ir.Operation, facts: Facts) -> None:
    """Only an active op is reversed, and an exchange with other processes always is one."""
    facts.exchanges([], [])


def _refuse(op: ir.Operation, sweep: ForwardSweep) -> None:
    raise DifferentiationError(
        op.location,
        "cannot differentiate a derivative again if it checkpoints a loop whose state is behind pointers",
        hint="take the higher derivative without checkpoints",
    )


register("journal:begin", "journal:end", describe=_describe_always_active, forward=_refuse, augment=_refuse)
register(
    "journal:begin",
    augment=lambda op, sweep: sweep.copy(op),
    reverse=lambda op, sweep: calls.emit(sweep.task.symbols, "end"),
)
register(
    "journal:both",
    describe=lambda op, facts: facts.writes(op.operands[0]),
    forward=copy_and_mirror,
    augment=copy_and_mirror,
)
register("journal:outcome", describe=lambda op, facts: facts.clobbers(op.operands[0]))


def _copy_as_own_shadow(op: ir.Operation, sweep: ForwardSweep) -> None:
    """A pointer that a call has returned, such as a `FILE *`, may be stored beside active ones."""
    for result, copy in zip(op.results, sweep.copy(op).results, strict=True):
        sweep.set_tangent(result, copy if llvm.is_pointer(copy.type) else None)


def _describe_state(op: ir.Operation, facts: Facts) -> None:
    """A kept result has no derivative. But if it has been parsed, its flow shows whether text can carry one away."""
    facts.is_unrepeatable()
    facts.flows(op.operands, op.results)


def _drop_adjoint(op: ir.Operation, sweep: ReverseSweep) -> None:
    for result in filter(sweep.has_adjoint, op.results):
        sweep.take_adjoint(result)


register("journal:state", describe=_describe_state, reverse=_drop_adjoint)
register("journal:state", forward=_copy_as_own_shadow, augment=_copy_as_own_shadow)


def _describe_block(op: ir.Operation, facts: Facts) -> None:
    """Blocks are told apart by the order of their births. So none is made twice, or gets its shadow late."""
    facts.allocates(op.result)
    facts.forwards([op.result], [op.result])
    facts.is_unrepeatable()


def _add_shadow(op: ir.Operation, sweep: ForwardSweep) -> None:
    symbols, block, size = sweep.task.symbols, sweep.copy(op).result, sweep.primal(op.operands[1])
    if symbols.find("malloc_usable_size") is not None:
        size = build.integer("addi", size, build.integer("minui", build.integer("addi", size, 64), _SLACK))
    sweep.set_tangent(op.result, calls.emit(symbols, "shadow", block, size, result=llvm.pointer()).result)


def _free_shadow(op: ir.Operation, sweep: ReverseSweep) -> None:
    calls.emit(sweep.task.symbols, "free_shadow", sweep.shadow(op.result))


register("journal:block", describe=_describe_block, forward=_add_shadow, augment=_add_shadow, reverse=_free_shadow)
register("journal:shadow", describe=_describe_block)  # So each lane of a wide derivative gets its own.


def _free_with_shadows(op: ir.Operation, sweep: ForwardSweep) -> None:
    calls.emit(sweep.task.symbols, "drop_shadows", sweep.primal(op.operands[0]))
    sweep.copy(op)


register("journal:free", describe=lambda op, facts: facts.frees(op.operands[0]), forward=_free_with_shadows)
