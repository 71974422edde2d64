"""Declared functions of the C math library, in double and float. A call of one is restated as the op that it is."""

from __future__ import annotations

from math import pi

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, register, rewrites
from enzyme_mlir.interfaces.terms import Term, cos, equal, log, sin, where
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.raising.libc.math_calls import MATH_OPS, has_type_of
from enzyme_mlir.rules import math
from enzyme_mlir.rules.arith import nearest_integer
from enzyme_mlir.rules.families import Rule, elementwise


def _digamma(x: Term) -> Term:
    """By reflection to x >= 1/2, ten steps of the recurrence, and then the asymptotic series."""
    is_left = x < 0.5
    near = where(is_left, 1 - x, x)
    far = near + 10
    series = (inverse_square := 1 / (far * far)) * (1 / 12)
    for coefficient in (691 / 32760, 1 / 132, 1 / 240, 1 / 252, 1 / 120, 1 / 12):
        series = (coefficient - series) * inverse_square
    right = log(far) - 0.5 / far - series - sum((1 / (near + step) for step in range(1, 10)), 1 / near)
    angle = pi * where(is_left, x - nearest_integer(x), 0.5)
    return where(is_left, right - pi * (cos(angle) / sin(angle)), right)


RULES: dict[str, Rule] = {
    "exp10": lambda d, x, out: d * (out * math.ln(10)),
    "fdim": lambda d, x, y, out: (where(x > y, d, 0), where(x > y, -d, 0)),
    "hypot": lambda d, x, y, out: (where(equal(out, 0), 0, d * (x / out)), where(equal(out, 0), 0, d * (y / out))),
    "lgamma": lambda d, x, out: d * _digamma(x),
    "tgamma": lambda d, x, out: d * (out * _digamma(x)),
    "remainder": lambda d, x, y, out: (d, -d * nearest_integer((x - out) / y)),
}
"""Those that have no op stay calls."""

for _name, _rule in RULES.items():
    elementwise(f"math:{_name}", _rule, as_written=True)
for _name, _op in MATH_OPS.items():
    register(f"math:{_name}", **vars(MODELS[_op]))  # For a function that is declared to be like this one.


@rewrites("func.call")
def recognise_call(op: ir.Operation, symbols: Symbols) -> None:
    name = op.attributes["callee"].value
    if len(op.results) != 1 or has_body(symbols.find(name)) or marks.INACTIVE.is_on(op):
        return
    type_ = op.result.type
    if isinstance(type_, ir.F32Type) and name.endswith("f"):
        name = name[:-1]
    elif not isinstance(type_, ir.F64Type):
        return
    if not has_type_of(name, build.types_of(op.operands), [type_]):
        return
    if name in MATH_OPS:
        replace(op, [build.value(MATH_OPS[name], op.operands, type_)])
    elif name in RULES:
        marks.MATH.put(op, ir.StringAttr.get(name))
