"""Handing a function and the values it needs to the thread pool, which knows only `function(context, number)`."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import ancestors, body_of


def can_capture(value: ir.Value) -> bool:
    """Whether a value of its type can be passed in the context."""
    type_ = value.type
    if isinstance(type_, ir.MemRefType):
        return type_.memory_space is None
    is_signless = isinstance(type_, ir.IntegerType) and type_.is_signless
    return is_signless or isinstance(type_, ir.IndexType | ir.F32Type | ir.F64Type) or type_ == llvm.pointer()


def run_shares(
    symbols: Symbols,
    shares: ir.Value,
    captured: list[ir.Value],
    body: Callable[[ir.Value, list[ir.Value]], None],
    runner: str = "enzyme.run_shares",
) -> None:
    """Build `body(number, captured)` in a function of its own, and a call of it for each number below `shares`."""
    lowered = [_lowered(value.type) for value in captured]
    record = ir.Type.parse(f"!llvm.struct<({', '.join(map(str, lowered))})>")

    function = symbols.add_function("run_share", [llvm.pointer(), shares.type], [])
    with ir.InsertionPoint(body_of(function)):
        context, number = body_of(function).arguments
        fields = build.value("llvm.load", [context], record)
        unpacked = [
            _convert(build.value("llvm.extractvalue", [fields], type_, position=_at(position)), value.type)
            for position, (value, type_) in enumerate(zip(captured, lowered, strict=True))
        ]
        body(number, unpacked)
        build.op("func.return")

    fields = build.value("llvm.mlir.poison", [], record)
    for position, (value, type_) in enumerate(zip(captured, lowered, strict=True)):
        fields = build.value("llvm.insertvalue", [fields, _convert(value, type_)], record, position=_at(position))
    context = _alloca_at_top(record, fields.owner.operation)
    build.op("llvm.store", [fields, context])
    symbol = ir.FlatSymbolRefAttr.get(name_of(function))
    address = build.value("func.constant", [], function.attributes["function_type"].value, value=symbol)
    symbols.call(runner, [_convert(address, llvm.pointer()), context, shares])


def _alloca_at_top(type_: ir.Type, near: ir.Operation) -> ir.Value:
    """At the top of the function, so that a loop does not use up the stack."""
    function = next(op for op in ancestors(near) if op.name == "func.func")
    with ir.InsertionPoint.at_block_begin(body_of(function)):
        one = build.constant(ir.IntegerType.get_signless(64), 1)
        return build.value("llvm.alloca", [one], llvm.pointer(), elem_type=ir.TypeAttr.get(type_))


def _at(position: int) -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get([position])


def _lowered(type_: ir.Type) -> ir.Type:
    """What the lowering to LLVM will make of a type, at which point the conversions to and from it cancel."""
    if isinstance(type_, ir.MemRefType):
        sizes_and_strides = f", array<{type_.rank} x i64>" * 2 if type_.rank else ""
        return ir.Type.parse(f"!llvm.struct<(ptr, ptr, i64{sizes_and_strides})>")
    return ir.IntegerType.get_signless(64) if isinstance(type_, ir.IndexType) else type_


def _convert(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else build.value("builtin.unrealized_conversion_cast", [value], type_)
