"""LLVM's arithmetic and intrinsics, as ops of `arith`, `math` and `vector`."""

from __future__ import annotations

import re

from mlir import ir

from enzyme_mlir.ir import build, llvm


def _same_name(dialect: str, names: str, prefix: str = "llvm.") -> dict[str, str]:
    return {prefix + name: f"{dialect}.{name}" for name in names.split()}


def _renamed(dialect: str, pairs: str, prefix: str = "llvm.") -> dict[str, str]:
    return {prefix + old: f"{dialect}.{new}" for old, new in (pair.split(":") for pair in pairs.split())}


COUNTERPARTS = {
    **_renamed("arith", "fadd:addf fsub:subf fmul:mulf fdiv:divf frem:remf fneg:negf fpext:extf fptrunc:truncf"),
    **_renamed("arith", "add:addi sub:subi mul:muli sdiv:divsi udiv:divui srem:remsi urem:remui and:andi or:ori"),
    **_renamed("arith", "xor:xori shl:shli lshr:shrui ashr:shrsi sext:extsi zext:extui trunc:trunci"),
    **_same_name("arith", "sitofp uitofp fptosi fptoui select"),
    **_renamed("arith", "maxnum:maxnumf minnum:minnumf maximum:maximumf minimum:minimumf", "llvm.intr."),
    **_renamed("arith", "smax:maxsi smin:minsi umax:maxui umin:minui", "llvm.intr."),
    **_same_name("math", "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 log10", "llvm.intr."),
    **_same_name("math", "sqrt fma copysign floor ceil trunc round roundeven", "llvm.intr."),
    **_renamed("math", "fabs:absf pow:powf powi:fpowi rint:roundeven nearbyint:roundeven abs:absi", "llvm.intr."),
}

_MAY_OVERFLOW = ("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl", "llvm.trunc")
_IDENTITIES = ("llvm.freeze", "llvm.intr.expect", "llvm.intr.expect.with.probability", "llvm.intr.ssa.copy")

# Hints about a stack frame and a program that differentiation does not keep.
_HINTS = ("llvm.intr.lifetime.", "llvm.intr.dbg.", "llvm.intr.assume", "llvm.intr.experimental.noalias.scope.decl")


def raise_arithmetic(op: ir.Operation) -> list[ir.Value] | None:
    """Build what stands for `op`, and return its results. None leaves the op as it is."""
    name, operands = op.name, list(op.operands)
    if name.startswith(_HINTS):
        return []
    if len(op.results) != 1:
        return None
    type_ = op.result.type
    if name in COUNTERPARTS:
        return [build.value(COUNTERPARTS[name], operands, type_, **_flags(op))]
    if name in _IDENTITIES:
        return operands[:1]
    match name:
        case "llvm.mlir.constant" if getattr(op.attributes["value"], "type", None) == type_:
            return [build.value("arith.constant", [], type_, value=op.attributes["value"])]
        case "llvm.mlir.constant" if isinstance(type_, ir.IntegerType):  # The attribute may be an index.
            return [build.constant(type_, op.attributes["value"].value)]
        case "llvm.mlir.undef" | "llvm.mlir.zero" if isinstance(type_, ir.IntegerType | ir.FloatType):
            return [llvm.zero(type_)]
        case "llvm.fcmp":
            return [build.value("arith.cmpf", operands, type_, predicate=op.attributes["predicate"])]
        case "llvm.icmp" if not llvm.is_pointer(llvm.scalar_kinds(operands[0].type)[0]):
            return [build.value("arith.cmpi", operands, type_, predicate=op.attributes["predicate"])]
        case "llvm.bitcast" if all(
            isinstance(each, ir.IntegerType | ir.FloatType) for each in (type_, operands[0].type)
        ):
            return [build.value("arith.bitcast", operands, type_)]
        case "llvm.intr.fmuladd":  # Fused only where the machine can.
            contract = ir.Attribute.parse("#arith.fastmath<contract>")
            product = build.value("arith.mulf", operands[:2], type_, fastmath=contract)
            return [build.value("arith.addf", [product, operands[2]], type_, fastmath=contract)]
        case "llvm.extractelement":
            vector, position = operands
            return [build.value("vector.extract", [vector, _lane(position)], type_, static_position=_dynamic())]
        case "llvm.insertelement":
            vector, scalar, position = operands
            return [build.value("vector.insert", [scalar, vector, _lane(position)], type_, static_position=_dynamic())]
    return None


def _lane(position: ir.Value) -> ir.Value:
    return build.cast_index(position, ir.IndexType.get())


def _dynamic() -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get([build.DYNAMIC])


def _flags(op: ir.Operation) -> dict[str, ir.Attribute]:
    attributes = op.attributes
    if "fastmathFlags" in attributes and op.name != "llvm.select":
        return {"fastmath": ir.Attribute.parse(str(attributes["fastmathFlags"]).replace("#llvm.", "#arith."))}
    # These are a property, which the bindings show only in print.
    promise = op.name in _MAY_OVERFLOW and re.search(r"overflow<.*?>", op.get_asm(use_local_scope=True))
    return {"overflowFlags": ir.Attribute.parse(f"#arith.{promise[0]}")} if promise else {}
