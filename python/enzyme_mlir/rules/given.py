"""Calls of functions whose derivatives are other functions, as a framework's custom rules are.

    func.func @f(%x: T) -> U attributes {enzyme.derivatives = {forward = @a, augment = @b, reverse = @c}}

    forward(arguments, their tangents) -> (results, their tangents)
    augment(arguments) -> (results, residuals)
    reverse(residuals, the results' adjoints) -> the arguments' adjoints

Only floats have tangents and adjoints. A call never follows the body of `@f`: where a mode has a string in place of
its function, that is the error. The three functions are differentiated at the next order.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, forward, reverse
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, marks
from enzyme_mlir.support.errors import DifferentiationError


def _floats(values: Iterable[ir.Value]) -> list[ir.Value]:
    return [value for value in values if is_continuous(value.type)]


def _function(call: ir.Operation, role: str, sweep: ForwardSweep | ReverseSweep) -> ir.Operation:
    given = marks.DERIVATIVES.of(call)[role]
    if isinstance(given, ir.StringAttr):
        raise DifferentiationError(call.location, given.value)
    return sweep.task.symbols[given.value]


@describes(marks.DERIVATIVES)
def describe_call(call: ir.Operation, facts: Facts) -> None:
    facts.calls(call.attributes["callee"].value, list(call.operands), inactive=True)
    facts.flows(_floats(call.operands), _floats(call.results))


@forward(marks.DERIVATIVES)
def forward_call(call: ir.Operation, sweep: ForwardSweep) -> None:
    operands = sweep.pack(call.operands, [is_continuous(each.type) for each in call.operands])
    returned = build.call(_function(call, "forward", sweep), operands)
    sweep.unpack(call.results, [is_continuous(each.type) for each in call.results], returned)


@augment(marks.DERIVATIVES)
def augment_call(call: ir.Operation, sweep: FirstSweep) -> None:
    _function(call, "reverse", sweep)
    returned = build.call(_function(call, "augment", sweep), [*map(sweep.primal, call.operands)])
    sweep.primals.update(zip(call.results, returned, strict=False))
    sweep.notes[call] = returned[len(call.results) :]


@reverse(marks.DERIVATIVES)
def reverse_call(call: ir.Operation, sweep: ReverseSweep) -> None:
    adjoints = [sweep.or_zero(result, sweep.take_adjoint(result)) for result in _floats(call.results)]
    gradients = build.call(_function(call, "reverse", sweep), [*map(sweep.recall, sweep.first.notes[call]), *adjoints])
    for operand, gradient in zip(_floats(call.operands), gradients, strict=True):
        sweep.accumulate(operand, gradient)
