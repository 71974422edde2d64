"""Rewriting arithmetic that MLIR or LLVM would refuse, abort on or silently get wrong, as ops that they get right."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

from mlir import ir
from mlir.dialects.arith import RoundingMode

from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.interfaces.values import scalar_of, with_scalar
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import defining_op, find
from enzyme_mlir.support.errors import CompilationError

_LLVM_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128")
_ON_BITS = ("arith.constant", "arith.select", "arith.bitcast")
_FLOAT_CLASSES = {"math.isinf": 0b10_0000_0100, "math.isnormal": 0b01_0000_1000}  # As `llvm.is.fpclass` numbers them.


def legalise_arithmetic(module: ir.Operation) -> None:
    _refuse_foreign_floats(module)
    for name, rewrite in _REWRITES.items():
        for op in find(module, name):
            with ir.InsertionPoint(op), op.location:
                if (value := rewrite(op)) is not None:
                    replace(op, [value])


def _flattened(x: ir.Value, compute: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """Apply `compute` to a vector of one dimension, since LLVM has no others."""
    type_ = x.type
    if not isinstance(type_, ir.VectorType) or type_.rank == 1:
        return compute(x)
    flat = ir.VectorType.get([math.prod(type_.shape)], type_.element_type)
    result = compute(build.value("vector.shape_cast", [x], flat))
    return build.value("vector.shape_cast", [result], with_scalar(type_, result.type.element_type))


def lanes_of(vector: ir.Value) -> list[ir.Value]:
    """The scalars of a vector, in row-major order."""
    type_ = vector.type
    return list(build.op("vector.to_elements", [vector], [type_.element_type] * math.prod(type_.shape)).results)


def _refuse_foreign_floats(module: ir.Operation) -> None:
    for op in find(module, "arith.", "math."):
        for value in () if op.name in _ON_BITS else (op.operands[0], op.results[0]):
            if isinstance(scalar := scalar_of(value.type), ir.FloatType) and str(scalar) not in _LLVM_FLOATS:
                message = f"cannot compile '{op.name}' on {scalar}, in which LLVM cannot compute"
                raise CompilationError(op.location, message, hint=f"use one of {', '.join(_LLVM_FLOATS)}")


def _apply(name: str, *operands: ir.Value) -> ir.Value:
    return build.value(name, operands, operands[0].type)


def _clamp(op: ir.Operation) -> ir.Value:
    """MLIR's own expansion swaps the two bounds."""
    value, low, high = op.operands
    return _apply("arith.maximumf", _apply("arith.minimumf", value, high), low)


def _classify(op: ir.Operation) -> ir.Value:
    classes = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), _FLOAT_CLASSES[op.name])
    boolean = scalar_of(op.result.type)
    return _flattened(
        op.operands[0], lambda x: build.value("llvm.intr.is.fpclass", [x], with_scalar(x.type, boolean), bit=classes)
    )


def _round_as_told(op: ir.Operation) -> ir.Value | None:
    """Round to nearest, and then move by one unit if the op's rounding mode asks for that.

    LLVM would take the mode for a promise that the processor is already in it.
    """
    if "roundingmode" not in op.attributes:
        return None
    mode, (x,), type_ = RoundingMode(op.attributes["roundingmode"].value), op.operands, op.result.type
    nearest = build.value("arith.truncf", [x], type_)
    if mode is RoundingMode.to_nearest_even:
        return nearest
    if scalar_of(type_).width == 80:  # Its leading bit is explicit, so `_outwards` cannot count in its bits.
        raise CompilationError(op.location, f"cannot round to f80 {mode.name}", hint="round to f64, or to nearest")

    def widened(narrow: ir.Value) -> ir.Value:
        return build.value("arith.extf", [narrow], x.type)

    overshoots = compare("OGT", _apply("math.absf", widened(nearest)), _apply("math.absf", x))
    inner = build.select(overshoots, _outwards(nearest, -1), nearest)
    if mode is RoundingMode.toward_zero:
        return inner
    outer = _outwards(inner, 1)
    if mode is RoundingMode.to_nearest_away:
        is_tie = compare("OEQ", _apply("arith.subf", x, widened(inner)), _apply("arith.subf", widened(outer), x))
        return build.select(is_tie, outer, nearest)
    return build.select(compare("OLT" if mode is RoundingMode.upward else "OGT", widened(inner), x), outer, inner)


def _outwards(x: ir.Value, units: int) -> ir.Value:
    """The float that is `units` representable values further from zero."""
    bits = build.value("arith.bitcast", [x], with_scalar(x.type, ir.IntegerType.get_signless(scalar_of(x.type).width)))
    return build.value("arith.bitcast", [build.integer("addi", bits, units)], x.type)


def _integer_power(op: ir.Operation) -> ir.Value | None:
    """LLVM's `powi` takes one 32-bit exponent for all lanes.

    Widen any other to 64 bits, for which MLIR writes a function.
    """
    base, exponent = op.operands
    scalar = scalar_of(exponent.type)
    i32, i64 = (ir.IntegerType.get_signless(width) for width in (32, 64))
    if isinstance(scalar, ir.IndexType):
        op.operands[1] = build.cast_index(exponent, with_scalar(exponent.type, i64))
    elif scalar.width > 32:
        return None
    elif not isinstance(exponent.type, ir.VectorType):
        op.operands[1] = exponent if scalar == i32 else build.value("arith.extsi", [exponent], i32)
    elif scalar == i32 and (number := splat_of(exponent)) is not None:
        shared = build.constant(i32, number)
        return _flattened(base, lambda x: _apply("llvm.intr.powi", x, shared))
    else:
        op.operands[1] = build.value("arith.extsi", [exponent], with_scalar(exponent.type, i64))
    return None


def splat_of(vector: ir.Value) -> float | None:
    """The number in every lane, if the vector is such a constant."""
    source = defining_op(vector)
    elements = source.attributes["value"] if source is not None and source.name == "arith.constant" else None
    is_splat = isinstance(elements, ir.DenseElementsAttr) and elements.is_splat
    return elements.get_splat_value().value if elements is not None and is_splat else None


def _long_extreme(op: ir.Operation) -> ir.Value | None:
    """A maximum or minimum of floats wider than f64. LLVM has no instruction or library call for it, and aborts."""
    x, y = op.operands
    if scalar_of(x.type).width <= 64:
        return None
    beats = "OGT" if op.name == "arith.maximumf" else "OLT"
    signs = [_apply("math.copysign", build.constant(x.type, 1), each) for each in (x, y)]
    first_wins = build.select(compare("OEQ", x, y), compare(beats, *signs), compare(beats, x, y))
    return build.select(build.integer("ori", first_wins, compare("UNO", x, x)), x, y)


def _long_reduction(op: ir.Operation) -> ir.Value | None:
    kind = str(op.attributes["kind"]).removeprefix("#vector.kind<").removesuffix(">")
    if kind not in ("maximumf", "minimumf") or op.result.type.width <= 64:
        return None
    vector, *initial = op.operands
    return reduce(lambda x, y: _apply(f"arith.{kind}", x, y), [*initial, *lanes_of(vector)])


_REWRITES: dict[str, Callable[[ir.Operation], ir.Value | None]] = {
    "math.clampf": _clamp,
    "math.isinf": _classify,
    "math.isnormal": _classify,
    "arith.truncf": _round_as_told,
    "math.fpowi": _integer_power,
    "vector.reduction": _long_reduction,
    "arith.maximumf": _long_extreme,
    "arith.minimumf": _long_extreme,
}
"""They run in this order, since one may build ops for a later one. Each returns the op's replacement, if any."""
