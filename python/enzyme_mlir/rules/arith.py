"""The `arith` and `ub` dialects."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import describes, forward, inactive, integer_ops, register, reverse, unsupported
from enzyme_mlir.interfaces.terms import Term, equal, function, isnan, sign, where
from enzyme_mlir.interfaces.values import filled_like, is_reference, zero_like
from enzyme_mlir.ir import build
from enzyme_mlir.rules.families import Rule, copy_and_mirror, elementwise, linear

nearest_integer = function("math.round")

elementwise("arith.addf", lambda d, x, y, out: (d, d))
elementwise("arith.subf", lambda d, x, y, out: (d, -d))
elementwise("arith.negf", lambda d, x, out: -d)
elementwise("arith.mulf", lambda d, x, y, out: (d * y, d * x))
elementwise("arith.divf", lambda d, x, y, out: (scaled := d / y, -scaled * out))
# Not trunc(x / y): that quotient may round up to an integer that the remainder did not take.
elementwise("arith.remf", lambda d, x, y, out: (d, -d * nearest_integer((x - out) / y)))


def _precedes(x: Term, y: Term) -> Term:
    """As x < y, and -0 precedes +0."""
    return (x < y) | (equal(x, y) & (sign(x) < sign(y)))


# A tie goes to the first operand of a maximum, and to the second of a minimum. The `num` kinds pass over a NaN.
SECOND_WINS: dict[str, Callable[[Term, Term], Term]] = {
    "arith.maximumf": _precedes,
    "arith.minimumf": lambda x, y: ~_precedes(x, y),
    "arith.maxnumf": lambda x, y: (x < y) | isnan(x),
    "arith.minnumf": lambda x, y: ~((x < y) | isnan(y)),
}


def _choosing(second_wins: Callable[[Term, Term], Term]) -> Rule:
    # Selecting, unlike scaling by 0 or 1, keeps an infinite d off the other side.
    return lambda d, x, y, out: (where(second := second_wins(x, y), 0, d), where(second, d, 0))


for _name, _second_wins in SECOND_WINS.items():
    elementwise(_name, _choosing(_second_wins))

linear("arith.extf", lambda op, d, sweep: [build.value("arith.truncf", [d], op.operands[0].type)])
linear("arith.truncf", lambda op, d, sweep: [build.value("arith.extf", [d], op.operands[0].type)])


def _scale_factor(op: ir.Operation, narrow: ir.Value, wide: ir.Type, sweep: ReverseSweep) -> ir.Value:
    """Only the exponent of a scale counts, so the scale itself has no derivative."""
    return build.value("arith.scaling_extf", [filled_like(narrow, 1), sweep.primal(op.operands[1])], wide)


def _transpose_scaling_extf(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    factor = _scale_factor(op, sweep.zero(op.operands[0]), d.type, sweep)
    return [build.value("arith.truncf", [sweep.arithmetic.apply("arith.mulf", [d, factor])], op.operands[0].type)]


def _transpose_scaling_truncf(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    wide = build.value("arith.extf", [d], op.operands[0].type)
    return [sweep.arithmetic.apply("arith.divf", [wide, _scale_factor(op, d, wide.type, sweep)])]


linear("arith.scaling_extf", _transpose_scaling_extf, slice(1))
linear("arith.scaling_truncf", _transpose_scaling_truncf, slice(1))


@describes("arith.select")
def describe_select(op: ir.Operation, facts: Facts) -> None:
    facts.forwards(list(op.operands)[1:], [op.result] * 2)


@forward("arith.select", augments=True)
def forward_select(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.mirror(op, list(op.operands)[1:])


@reverse("arith.select")
def reverse_select(op: ir.Operation, sweep: ReverseSweep) -> None:
    condition, if_true, if_false = op.operands
    if not is_reference(op.result.type) and (adjoint := sweep.take_adjoint(op.result)) is not None:
        zero = zero_like(adjoint)
        for operand, arms in ((if_true, (adjoint, zero)), (if_false, (zero, adjoint))):
            if sweep.has_adjoint(operand):
                sweep.accumulate(operand, build.select(sweep.primal(condition), *arms))


inactive("arith.constant", "arith.cmpf", "arith.cmpi", "arith.fptosi", "arith.fptoui", "arith.sitofp", "arith.uitofp")
integer_ops("arith", "addi addui_extended subi muli mulsi_extended mului_extended maxsi maxui minsi minui")
integer_ops("arith", "divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli shrsi shrui")
integer_ops("arith", "extsi extui trunci index_cast index_castui")
inactive("ub.poison")
register("ub.poison", forward=copy_and_mirror, augment=copy_and_mirror)  # It may stand in for an active reference.
register("arith.constant", "ub.poison", cost=0)
register("arith.divf", cost=6)
register("arith.remf", cost=60)
unsupported("a derivative cannot follow the bits of a float through an integer", "arith.bitcast")
