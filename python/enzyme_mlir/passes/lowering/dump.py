"""`enzyme.dump` as calls of `printf`, so that the result needs no library but C's: `label: 1.5 2 2.5`."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.support.errors import CompilationError


class Printer:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._strings: dict[str, ir.Attribute] = {}

    def lower_dump(self, op: ir.Operation) -> list[ir.Value]:
        [value] = op.operands
        self._printf(op, "%s:", [self._string(op.attributes["label"].value)])
        self._print(op, value)
        self._printf(op, "\n", [])
        return [value]

    def _print(self, op: ir.Operation, value: ir.Value) -> None:
        type_, f64, i64 = value.type, ir.F64Type.get(), ir.IntegerType.get_signless(64)
        if isinstance(type_, ir.FloatType):
            cast = "arith.extf" if type_.width < 64 else "arith.truncf"
            self._printf(op, " %.17g", [value if type_ == f64 else build.value(cast, [value], f64)])
        elif isinstance(type_, ir.IndexType):
            self._print(op, build.cast_index(value, i64))
        elif isinstance(type_, ir.IntegerType) and type_.is_signless and type_.width <= 64:
            cast = "arith.extui" if type_.width == 1 else "arith.extsi"
            self._printf(op, " %lld", [value if type_ == i64 else build.value(cast, [value], i64)])
        elif isinstance(type_, ir.ComplexType):
            for part in ("complex.re", "complex.im"):
                self._print(op, build.value(part, [value], type_.element_type))
        elif isinstance(type_, ir.MemRefType | ir.RankedTensorType):
            read = "memref.load" if isinstance(type_, ir.MemRefType) else "tensor.extract"
            with build.each_cell(value) as indices:
                self._print(op, build.value(read, [value, *indices], type_.element_type))
        elif isinstance(type_, ir.VectorType) and type_.rank > 0 and not type_.scalable:
            inner = ir.VectorType.get(type_.shape[1:], type_.element_type) if type_.rank > 1 else type_.element_type
            for lane in range(type_.shape[0]):
                position = ir.DenseI64ArrayAttr.get([lane])
                self._print(op, build.value("vector.extract", [value], inner, static_position=position))
        elif str(type_) == "!llvm.ptr":
            self._printf(op, " %p", [value])
        else:
            raise CompilationError(op.location, f"'enzyme.dump' cannot print a {type_}", hint="dump its parts instead")

    def _printf(self, op: ir.Operation, template: str, values: Sequence[ir.Value]) -> None:
        signature = ir.TypeAttr.get(ir.Type.parse("!llvm.func<i32 (ptr, ...)>"))
        printf = self._symbols.find("printf")
        if printf is None:
            with ir.InsertionPoint(body_of(self._symbols.module)):
                self._symbols.add(build.op("llvm.func", [], [], 1, function_type=signature), "printf")
        elif printf.name != "llvm.func" or printf.attributes["function_type"] != signature:
            raise CompilationError(op.location, "'enzyme.dump' needs C's printf, and @printf is something else")
        build.op(
            "llvm.call",
            [self._string(template), *values],
            [ir.IntegerType.get_signless(32)],
            callee=ir.FlatSymbolRefAttr.get("printf"),
            var_callee_type=signature,
            operandSegmentSizes=build.segments(1 + len(values), 0),
            op_bundle_sizes=build.segments(),
        )

    def _string(self, text: str) -> ir.Value:
        if text not in self._strings:
            data = text.encode() + b"\0"
            with ir.InsertionPoint(body_of(self._symbols.module)):
                constant = build.op(
                    "llvm.mlir.global",
                    [],
                    [],
                    1,
                    global_type=ir.TypeAttr.get(ir.Type.parse(f"!llvm.array<{len(data)} x i8>")),
                    constant=ir.UnitAttr.get(),
                    linkage=ir.Attribute.parse("#llvm.linkage<private>"),
                    value=ir.StringAttr.get(data),
                )
            name = self._symbols.add(constant, "__enzyme_text").attributes["sym_name"].value
            self._strings[text] = ir.FlatSymbolRefAttr.get(name)
        return build.value("llvm.mlir.addressof", [], ir.Type.parse("!llvm.ptr"), global_name=self._strings[text])
