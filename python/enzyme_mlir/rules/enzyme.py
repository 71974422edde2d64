"""Our own ops, so that a derivative can be differentiated again.

A stack is memory, and its shadow is a stack. A push reverses to a pop of the adjoint, and a pop to a push.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import ops, plain
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import (
    augment,
    describes,
    forward,
    inactive,
    register,
    reverse,
    rewrites,
    unsupported,
)
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.families import copy_and_mirror, elementwise
from enzyme_mlir.support.errors import DifferentiationError

inactive("enzyme.ignore_derivatives", "enzyme.placeholder", "enzyme.binomial_progress")
unsupported("the slot escapes, or is written where it cannot be promoted; use a memref", "enzyme.get", "enzyme.set")


elementwise("enzyme.with_slope", lambda d, value, x, slope, out: (None, d * slope, None))


@rewrites("enzyme.ignore_derivatives", "enzyme.refuse_derivatives")
def refuse_references(op: ir.Operation, symbols: Symbols) -> None:
    if is_reference(op.result.type):
        message = f"'{op.name}' takes a value, not memory"
        raise DifferentiationError(op.location, message, hint="apply it to what you load")


@forward("enzyme.refuse_derivatives")
@reverse("enzyme.refuse_derivatives")
def refuse_derivative(op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> None:
    raise DifferentiationError(op.location, op.attributes["reason"].value)


register("enzyme.refuse_derivatives", describe=lambda op, facts: facts.flows(op.operands, op.results))


@describes("enzyme.dump")
def describe_dump(op: ir.Operation, facts: Facts) -> None:
    facts.forwards(op.operands, op.results)
    facts.is_unrepeatable()


@forward("enzyme.dump", augments=True)
def forward_dump(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    sweep.set_tangent(op.result, sweep.tangent(op.operands[0]))


@reverse("enzyme.dump")
def reverse_dump(op: ir.Operation, sweep: ReverseSweep) -> None:
    sweep.accumulate(op.operands[0], sweep.take_adjoint(op.result))


register(
    "enzyme.fill_zero",
    describe=lambda op, facts: facts.writes(op.operands[0]),
    forward=copy_and_mirror,
    reverse=lambda op, sweep: ops.fill_zero(sweep.shadow(op.operands[0])),
)
register(
    "enzyme.init",
    describe=lambda op, facts: facts.allocates(op.result),
    shadow=lambda op, sweep: ops.init(op.result.type),
    reverse=lambda op, sweep: ops.release(sweep.shadow(op.result)),
)
register("enzyme.meter", describe=lambda op, facts: facts.clobbers(op.operands[0]))
register(
    "enzyme.release",
    describe=lambda op, facts: facts.frees(op.operands[0]),
    forward=copy_and_mirror,
    augment=lambda op, sweep: sweep.copy(op),
)


@forward("enzyme.init", augments=True)
def forward_init(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.mirror(op)


def _followed(value: ir.Value) -> list[ir.Value]:
    """An integer on a Tape has nothing to do with the floats beside it."""
    return [value] if is_continuous(value.type) or is_reference(value.type) else []


@describes("enzyme.push")
def describe_push(op: ir.Operation, facts: Facts) -> None:
    stack, value = op.operands
    facts.writes(stack, _followed(value))


@describes("enzyme.pop")
def describe_pop(op: ir.Operation, facts: Facts) -> None:
    facts.reads(op.operands[0], _followed(op.result))
    facts.writes(op.operands[0])


def _moved_value(op: ir.Operation) -> ir.Value:
    return op.operands[1] if op.name == "enzyme.push" else op.result


@augment("enzyme.push", "enzyme.pop")
def augment_move(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if is_reference(_moved_value(op).type) and sweep.is_dual(_moved_value(op)):
        sweep.mirror(op)


@forward("enzyme.push", "enzyme.pop")
def forward_move(op: ir.Operation, sweep: ForwardSweep) -> None:
    """Every float has a tangent on the shadow, active or not, or pushes and pops would not pair up."""
    augment_move(op, sweep)
    if is_continuous(_moved_value(op).type):
        sweep.mirror(op, list(op.operands)[1:])


@reverse("enzyme.push")
def reverse_push(op: ir.Operation, sweep: ReverseSweep) -> None:
    stack, value = op.operands
    if is_continuous(value.type):
        sweep.accumulate(value, ops.pop(sweep.shadow(stack), value.type))


@reverse("enzyme.pop")
def reverse_pop(op: ir.Operation, sweep: ReverseSweep) -> None:
    if is_continuous(op.result.type):
        ops.push(sweep.shadow(op.operands[0]), sweep.or_zero(op.result, sweep.take_adjoint(op.result)))


# Upstream's output holds these.

register("enzyme.load", "enzyme.store", rewrite=lambda op, symbols: replace(op, plain.without_extents(op)))
register("enzyme.affine_atomic_rmw", rewrite=lambda op, symbols: replace(op, plain.without_map(op)))
