"""The C math library by name, and the calls of it that are simply ops."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.raising import aggregates

_SAME_NAME = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 floor fma log
    log10 log1p log2 round roundeven sin sinh sqrt tan tanh trunc"""
MATH_OPS = {name: f"math.{name}" for name in _SAME_NAME.split()} | {
    "fabs": "math.absf",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
    "fmod": "arith.remf",
    "nearbyint": "math.roundeven",
    "pow": "math.powf",
    "rint": "math.roundeven",
}
"""By the name of the function for doubles."""

_BINARY = ("atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "pow", "remainder")

STEPWISE = {"lrint", "llrint", "lround", "llround", "logb", "ilogb"}
PURE = {*MATH_OPS, *STEPWISE, "exp10", "fdim", "hypot", "ldexp", "scalbn", "lgamma", "tgamma", "remainder"}
"""They touch no memory, if we forget `errno`."""

_WITH_OUTPUTS = {"frexp", "modf", "sincos"}


def math_name(name: str) -> str | None:
    """`sin` for `sin`, `sinf` and `sinl`; None outside the math library."""
    stems = (name, name[:-1]) if name.endswith(("f", "l")) else (name,)
    return next((stem for stem in stems if stem in PURE or stem in _WITH_OUTPUTS), None)


def has_type_of(stem: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> bool:
    """Whether a function takes as many floats as that math function does, and returns one of the same type."""
    count = 3 if stem == "fma" else 1 + (stem in _BINARY)
    return len(results) == 1 and isinstance(results[0], ir.FloatType) and list(inputs) == [results[0]] * count


def raise_call(name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]) -> list[ir.Value] | None:
    """Build what stands for a call of the undefined function `name`. None if it is no such op."""
    if not operands or not isinstance(type_ := operands[0].type, ir.FloatType):
        return None
    stem, x = math_name(name), operands[0]
    if stem in MATH_OPS and has_type_of(stem, build.types_of(operands), results):
        return [build.value(MATH_OPS[stem], operands, type_)]
    match stem, len(operands), len(results):
        case "ldexp" | "scalbn", 2, 1:
            return [build.value("llvm.intr.ldexp", operands, type_)]
        case "frexp" | "modf", 2, 1:
            returned, stored = _frexp(x, llvm.integer(32)) if stem == "frexp" else _modf(x)
            llvm.store(stored, operands[1])
            return [returned]
        case "sincos", 3, 0:
            for value, output in zip(_sincos(x), operands[1:], strict=True):
                llvm.store(value, output)
            return []
    return None


def raise_intrinsic(op: ir.Operation) -> list[ir.Value] | None:
    """The same for the intrinsics that have no op of their own in `math`."""
    name = op.attributes["intrin"].value if op.name == "llvm.call_intrinsic" else op.name.replace(".intr.", ".")
    match name.split(".")[1]:
        case "exp10":
            return [build.value("math.powf", [build.constant(op.result.type, 10), op.operands[0]], op.result.type)]
        case "frexp":
            pair = _frexp(op.operands[0], op.result.type.body[1])
        case "modf":
            pair = _modf(op.operands[0])
        case "sincos":
            pair = _sincos(op.operands[0])
        case _:
            return None
    return [aggregates.pack(op.result.type, iter(pair))]


def _sincos(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    return build.value("math.sin", [x], x.type), build.value("math.cos", [x], x.type)


def _frexp(x: ir.Value, exponent_type: ir.Type) -> tuple[ir.Value, ir.Value]:
    """The exponent is locally constant, so the fraction is `x`, scaled."""
    constant = ops.create("enzyme.ignore_derivatives", [x], [x.type]).result
    _, exponent = aggregates.unpack(build.value("llvm.intr.frexp", [constant], llvm.struct([x.type, exponent_type])))
    scale = build.integer("subi", llvm.zero(exponent_type), exponent)
    return build.value("llvm.intr.ldexp", [x, scale], x.type), exponent


def _modf(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The fraction has the sign of `x`, even if it is zero."""

    def apply(name: str, *operands: ir.Value) -> ir.Value:
        return build.value(name, operands, x.type)

    constant = ops.create("enzyme.ignore_derivatives", [x], [x.type]).result
    sign = apply("math.copysign", build.constant(x.type, 1), constant)
    size = apply("arith.mulf", x, sign)
    is_infinite = compare("OEQ", size, build.constant(x.type, math.inf))
    fraction = build.select(is_infinite, llvm.zero(x.type), apply("arith.subf", size, apply("math.trunc", size)))
    return apply("arith.mulf", fraction, sign), apply("math.trunc", x)
