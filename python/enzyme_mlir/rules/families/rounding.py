"""A first-order bound on rounding error, which the forward sweep carries in place of a tangent.

This is running error analysis (Higham, *Accuracy and Stability of Numerical Algorithms*, 3.3). An op passes on the
errors of its operands, scaled by the sizes of its partial derivatives, and adds its own:

    z = x * y        error(z) = |y| error(x) + |x| error(y) + ulp(z) / 2

An input or a constant may itself have been rounded, as 0.1 is. So no operand's error counts as less than half an ulp.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.support.errors import position_of

LOGGERS = ("enzymeLogError", "_Z14enzymeLogErrorddPKcS0_S0_S0_S0_")
"""The function, in C and in C++, that a program may define to be told the error of each op."""

_DIGITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53, "f80": 64, "f128": 113}
_EXACT = {"negf", "absf", "copysign", "remf", "clampf", "maximumf", "minimumf", "maxnumf", "minnumf", "extf"}
_CORRECTLY_ROUNDED = {"addf", "subf", "mulf", "divf", "sqrt", "fma", "truncf"}
_OPCODES = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "negf": "fneg", "remf": "frem"}
_OPCODES |= {"extf": "fpext", "truncf": "fptrunc"}


def bound_error(op: ir.Operation, sweep: ForwardSweep, scaled: Callable[[ir.Value, int], list[ir.Value]]) -> None:
    """Set the error of an op that has been copied. `scaled(d, n)` gives `d` times the partial of operand n, if any."""
    apply, name, result = sweep.arithmetic.apply, op.name.partition(".")[2], sweep.primal(op.result)
    total = _ulps(result, 0 if name in _EXACT else 0.5 if name in _CORRECTLY_ROUNDED else 1)
    for position, operand in enumerate(op.operands):
        if not isinstance(operand.type, ir.FloatType):
            continue
        error, tangent = _ulps(sweep.primal(operand), 0.5), sweep.tangent(operand)
        if tangent is not None:
            error = apply("arith.maximumf", [error, apply("math.absf", [tangent])])
        for term in scaled(error, position):
            if tangent is None:  # Where it has no partial, as the exponent of a negative base has none, it is exact.
                term = build.select(compare("ORD", term, term), term, build.constant(term.type, 0))
            total = apply("arith.addf", [total, apply("math.absf", [term])])
    sweep.set_tangent(op.result, total)
    _log(op, sweep, result, total)


def _ulps(value: ir.Value, count: float) -> ir.Value:
    """So many units in the last place of `value`. The bits of infinity are a mask for the exponent."""
    type_, bits = value.type, ir.IntegerType.get_signless(value.type.width)
    if not count:
        return build.constant(type_, 0)
    number, mask = (build.value("arith.bitcast", [each], bits) for each in (value, build.constant(type_, float("inf"))))
    power = build.value("arith.bitcast", [build.integer("andi", number, mask)], type_)
    return build.value("arith.mulf", [power, build.constant(type_, count * 2.0 ** (1 - _DIGITS[str(type_)]))], type_)


def _log(op: ir.Operation, sweep: ForwardSweep, result: ir.Value, error: ir.Value) -> None:
    symbols, double = sweep.task.symbols, ir.F64Type.get()
    for logger in (name for name in LOGGERS if symbols.find(name) is not None):
        name = marks.MATH.of(op).value if marks.MATH.is_on(op) else op.name.partition(".")[2]
        position = position_of(op.location)
        file, place = (position.file, f"{position.line}:{position.column}") if position else ("", "")
        words = [_OPCODES.get(name, "call"), "" if name in _OPCODES else name, file, sweep.task.name, place]
        cast = "arith.extf" if result.type.width < double.width else "arith.truncf"
        numbers = [each if each.type == double else build.value(cast, [each], double) for each in (result, error)]
        llvm.call(logger, [*numbers, *(llvm.string(symbols, word) for word in words)])
