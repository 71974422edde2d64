"""Calls that were not inlined. Forward mode calls the callee's derivative; reverse mode calls its two halves:

results = augmented_f(arguments and shadows, tape)      in the first sweep
gradients = diffef(adjoints, tape)                      in the reverse sweep
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.checks import why_active
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import CallContext, Signature, Task
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import (
    augment,
    covered,
    describes,
    forward,
    inactive,
    register,
    reverse,
    terminators,
    unsupported,
)
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.support.errors import DifferentiationError

inactive("func.constant")
terminators("func.return")
covered("as a call of each function that it may be", "func.call_indirect")
covered("when it is called", "func.func")
register("func.constant", cost=0)
unsupported("the function that it calls comes from outside, so we cannot know which it is", "func.call_indirect")


@describes("func.call")
def describe_call(op: ir.Operation, facts: Facts) -> None:
    facts.calls(op.attributes["callee"].value, list(op.operands), inactive=marks.INACTIVE.is_on(op))


@forward("func.call")
def forward_call(op: ir.Operation, sweep: ForwardSweep) -> None:
    (derivative,) = sweep.task.derivatives.declare(signature_of(op, sweep), op.location)
    call_with_duals(op, sweep, derivative)


@augment("func.call")
def augment_call(op: ir.Operation, sweep: FirstSweep) -> None:
    augmented, sweep.notes[op] = sweep.task.derivatives.declare(signature_of(op, sweep), op.location)
    call_with_duals(op, sweep, augmented, [sweep.stack()])


@reverse("func.call")
def reverse_call(op: ir.Operation, sweep: ReverseSweep) -> None:
    call_second_half(op, sweep, sweep.first.notes[op])


def call_second_half(op: ir.Operation, sweep: ReverseSweep, callee: ir.Operation) -> None:
    """`callee` is what `augment_call` has noted."""
    adjoints = [sweep.or_zero(result, sweep.take_adjoint(result)) for result in op.results if sweep.has_adjoint(result)]
    gradients = build.call(callee, [*adjoints, sweep.stack()])
    for operand, gradient in zip(filter(sweep.has_adjoint, op.operands), gradients, strict=True):
        sweep.accumulate(operand, gradient)


def call_with_duals(
    op: ir.Operation, sweep: ForwardSweep, callee: ir.Operation, extra: Sequence[ir.Value] = ()
) -> None:
    """Each derivative follows its primal."""
    operands = [each for operand in op.operands for each in sweep.pack([operand], [sweep.is_dual(operand)])]
    returned = iter(build.call(callee, [*operands, *extra]))
    for result in op.results:
        sweep.primals[result] = next(returned)
        if sweep.is_dual(result):
            sweep.set_tangent(result, next(returned))


def signature_of(op: ir.Operation, sweep: ForwardSweep) -> Signature:
    """That of the callee's derivative, given what is known at this call."""
    task = sweep.task
    _check_callee(op, task)

    def activity(value: ir.Value) -> Activity:
        # An integer that hides a float is refused where it is made or used.
        if not task.active.has(value) or (
            task.request.reverse and not is_reference(value.type) and not is_continuous(value.type)
        ):
            return Activity.CONST
        return Activity.ACTIVE if task.request.reverse and not is_reference(value.type) else Activity.DUP

    request = replace(
        task.request,
        function=op.attributes["callee"].value,
        arguments=tuple(map(activity, op.operands)),
        results=tuple(map(activity, op.results)),
        atomic_add=task.request.atomic_add or (isinstance(sweep, FirstSweep) and op in sweep.contended),
    )
    ports, world = task.graph.bindings[op], task.graph.world
    times_bound = Counter(ports)
    context = CallContext(
        active=frozenset(n for n, node in enumerate(ports) if node in task.active.nodes),
        exclusive=frozenset(
            n
            for n, node in enumerate(ports)
            if node.roots and times_bound[node] == 1 and not task.memory.may_alias(node, world)
        ),
        overwritten=frozenset(
            n
            for n, node in enumerate(ports)
            if isinstance(sweep, FirstSweep) and node is not world and sweep.changes_after(op, node)
        ),
        shadow_globals=tuple(task.shadow_globals.items()),
        is_budgeted=isinstance(sweep, FirstSweep) and sweep.is_budgeted,
        mixed=task.mixed.ports_of(op),
        members=task.members.ports_of(op),
    )
    return Signature(request, split=request.reverse, context=context)


def _check_callee(op: ir.Operation, task: Task) -> None:
    name = op.attributes["callee"].value
    if marks.INACTIVE.is_on(op):
        raise DifferentiationError(
            op.location,
            f"'{name}' is marked inactive, but this call writes, frees or returns memory that holds derivatives",
            hint="remove the mark, or give the function memory of its own",
        )
    if op not in task.graph.bindings:
        raise DifferentiationError(
            op.location,
            f"cannot differentiate this 'func.call': '{name}' has no body, and may touch active data",
            notes=[why_active(op, task)],
            hint=f"give '{name}' a body or a custom rule, or mark it with the attribute '{marks.INACTIVE}' "
            "if it has no part in the derivative",
        )
