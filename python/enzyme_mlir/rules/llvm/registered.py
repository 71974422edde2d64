"""Calls whose derivative is a function that a C program has registered.

In the signatures of those functions, each pointer is followed by its shadow:

    forward(each argument, then its tangent) -> (results, tangents)
    augment(arguments) -> (tape, results)
    reverse(arguments, the results' adjoints, tape) -> the adjoints of the floats

A rule that keeps nothing may leave out the tape. If `augment` leaves out the results, the function is called after it.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.nodes import Origin
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, forward, reverse
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.support.errors import DifferentiationError

NAME = "registered"
"""The value of `marks.MATH` that gives a call this model."""
_MODEL = f"math:{NAME}"
_CALLEE_AND_REVERSE = ("callee", marks.REVERSE_RULE)


def _has_derivative(type_: ir.Type) -> bool:
    return is_continuous(type_) or is_reference(type_)


def forward_type(primal: ir.FunctionType) -> ir.FunctionType:
    """The type that the forward rule of such a function must have."""
    inputs = [type_ for type_ in primal.inputs for _ in range(1 + _has_derivative(type_))]
    return ir.FunctionType.get(inputs, list(primal.results) * (1 + any(map(_has_derivative, primal.results))))


def reverse_types(primal: ir.FunctionType, *, has_tape: bool = True, has_results: bool = True) -> list[ir.FunctionType]:
    """The types that the two halves of its reverse rule must have."""
    inputs = [type_ for type_ in primal.inputs for _ in range(1 + is_reference(type_))]
    tape = [llvm.pointer()] if has_tape else []
    return [
        ir.FunctionType.get(inputs, [*tape, *(primal.results if has_results else ())]),
        ir.FunctionType.get(
            [*inputs, *filter(is_continuous, primal.results), *tape], [*filter(is_continuous, primal.inputs)]
        ),
    ]


@describes(_MODEL)
def describe(op: ir.Operation, facts: Facts) -> None:
    """The rule may do anything to what it is given, whatever the body does."""
    facts.calls(op.attributes["callee"].value, list(op.operands), inactive=True)
    inputs = [operand for operand in op.operands if _has_derivative(operand.type)]
    references = [operand for operand in inputs if is_reference(operand.type)]
    facts.flows(inputs, [*references, *(result for result in op.results if _has_derivative(result.type))])
    for reference in references:
        facts.reads(reference)
        facts.writes(reference)


def _rule(op: ir.Operation, role: str, sweep: ForwardSweep) -> ir.Operation:
    if role not in op.attributes:
        message = "this call goes by a rule that is registered for the other mode"
        raise DifferentiationError(op.location, message, hint="register a rule for this mode too")
    if any(is_reference(v.type) and not sweep.is_dual(v) for v in op.operands):
        message = "a registered rule takes a shadow for each pointer, and one of them has none here"
        raise DifferentiationError(op.location, message, hint="pass that memory as enzyme_dup")
    return sweep.task.symbols.find(op.attributes[role].value)


@forward(_MODEL)
def forward_call(op: ir.Operation, sweep: ForwardSweep) -> None:
    rule = _rule(op, marks.FORWARD_RULE, sweep)
    returned = build.call(rule, [each for v in op.operands for each in sweep.pack([v], [_has_derivative(v.type)])])
    sweep.unpack(op.results, [len(returned) > len(op.results)] * len(op.results), returned)


@augment(_MODEL)
def augment_call(op: ir.Operation, sweep: FirstSweep) -> None:
    if any(is_reference(result.type) and sweep.is_dual(result) for result in op.results):
        raise DifferentiationError(op.location, "a registered gradient cannot return the shadow of a pointer")
    for operand in (operand for operand in op.operands if is_reference(operand.type)):
        for root in sweep.task.graph.node(operand).roots:
            maker = root.op if root.origin in (Origin.STACK, Origin.HEAP) else None
            if maker is not None and (sweep.task.memory.is_split or maker.block != sweep.horizon):
                message = "the registered gradient would be handed memory that is gone by the reverse sweep"
                raise DifferentiationError(
                    op.location, message, hint="allocate it at the top of the differentiated function"
                )
    rule = _rule(op, marks.AUGMENT_RULE, sweep)
    returned = build.call(rule, [each for v in op.operands for each in sweep.pack([v], [is_reference(v.type)])])
    primal, second = (function_type(sweep.task.symbols[op.attributes[role].value]) for role in _CALLEE_AND_REVERSE)
    tapes = int(second == reverse_types(primal)[1])
    sweep.notes[op] = returned[:tapes]
    if len(returned) - tapes == len(op.results):
        sweep.primals.update(zip(op.results, returned[tapes:], strict=True))
    else:
        _refuse_second_write(op, sweep)
        sweep.copy(op)


def _refuse_second_write(op: ir.Operation, sweep: FirstSweep) -> None:
    """We cannot tell whether the rule has already made the function's stores, and only left out its result."""
    summary = sweep.task.derivatives.program.summary(op.attributes["callee"].value)
    if set(summary.writes) - {summary.world}:
        message = "the first half of the registered gradient returns no value, and the function writes memory"
        hint = "have it call the function and return the value"
        raise DifferentiationError(op.location, message, hint=hint)


@reverse(_MODEL)
def reverse_call(op: ir.Operation, sweep: ReverseSweep) -> None:
    operands = []
    for operand in op.operands:
        operands.append(sweep.primal(operand))
        if is_reference(operand.type):
            operands.append(sweep.shadow(operand))
    operands += [sweep.or_zero(v, sweep.take_adjoint(v)) for v in op.results if is_continuous(v.type)]
    rule = sweep.task.symbols.find(marks.REVERSE_RULE.of(op).value)
    gradients = build.call(rule, [*operands, *map(sweep.recall, sweep.first.notes[op])])
    for operand, gradient in zip([v for v in op.operands if is_continuous(v.type)], gradients, strict=True):
        sweep.accumulate(operand, gradient)
