"""Calls of the C library, and LLVM's intrinsics, that become one op or a few. `libc/table.py` says which they are."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.traversal import constant_of
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.memory.byte_types import ELEMENT


def raise_call(name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]) -> list[ir.Value] | None:
    """Build what stands for a call of the undefined function `name`. None if it is no such op."""
    if name in ("memcpy", "memmove", "memset") and len(operands) == 3:
        destination, source, size = operands
        source = build.value("arith.trunci", [source], llvm.integer(8)) if name == "memset" else source
        llvm.memory_intrinsic(name, destination, source, size)
        return [destination][: len(results)]
    if name.startswith("enzyme.constant"):  # This and the next are for our own definitions of library functions.
        return [_constant(*operands)]
    if name == "enzyme.element":
        return [_element(*operands)]
    function = libc.lookup(name).math
    if function is None or not operands or not isinstance(type_ := operands[0].type, ir.FloatType):
        return None
    if function.op and function.has_type(build.types_of(operands), results):
        return [build.value(function.op, operands, type_)]
    x = operands[0]
    match function.name, len(operands), len(results):
        case "ldexp" | "scalbn", 2, 1:
            return [build.value("llvm.intr.ldexp", operands, type_)]
        case "frexp" | "modf", 2, 1:
            returned, stored = _frexp(x, llvm.integer(32)) if function.name == "frexp" else _modf(x)
            llvm.store(stored, operands[1])
            return [returned]
        case "sincos", 3, 0:
            for value, output in zip(_sincos(x), operands[1:], strict=True):
                llvm.store(value, output)
            return []
    return None


def raise_intrinsic(op: ir.Operation) -> list[ir.Value] | None:
    """Build what stands for an intrinsic that has no op of its own in `math`. None for any other op."""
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


def _constant(x: ir.Value) -> ir.Value:
    return ops.create("enzyme.ignore_derivatives", [x], [x.type]).result


def _element(array: ir.Value, index: ir.Value, size: ir.Value) -> ir.Value:
    if (known := constant_of(size)) is None:
        return llvm.address(array, llvm.integer(8), build.integer("muli", index, size))
    element = ir.Type.parse(f'!llvm.struct<"{ELEMENT}{int(known)}", (array<{int(known)} x i8>)>')
    return llvm.address(array, element, index)


def _sincos(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    return build.value("math.sin", [x], x.type), build.value("math.cos", [x], x.type)


def _frexp(x: ir.Value, exponent_type: ir.Type) -> tuple[ir.Value, ir.Value]:
    """The exponent is locally constant, so the fraction is `x`, scaled."""
    parts = build.value("llvm.intr.frexp", [_constant(x)], llvm.struct([x.type, exponent_type]))
    _, exponent = aggregates.unpack(parts)
    scale = build.integer("subi", llvm.zero(exponent_type), exponent)
    return build.value("llvm.intr.ldexp", [x, scale], x.type), exponent


def _modf(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The fraction has the sign of `x`, even if it is zero."""

    def apply(name: str, *operands: ir.Value) -> ir.Value:
        return build.value(name, operands, x.type)

    sign = apply("math.copysign", build.constant(x.type, 1), _constant(x))
    size = apply("arith.mulf", x, sign)
    is_infinite = compare("OEQ", size, build.constant(x.type, math.inf))
    fraction = build.select(is_infinite, llvm.zero(x.type), apply("arith.subf", size, apply("math.trunc", size)))
    return apply("arith.mulf", fraction, sign), apply("math.trunc", x)
