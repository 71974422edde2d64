"""Types of the `llvm` dialect, and short builders for its ops."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from mlir import ir
from mlir._mlir_libs._mlirDialectsLLVM import PointerType, StructType

from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, constant_of

DYNAMIC_INDEX = -(2**31)
"""In the `rawConstantIndices` of a `getelementptr`: the index is an operand."""

ACCESSES = ("llvm.load", "llvm.store")
FSUB = 12
"""The `bin_op` of an `llvm.atomicrmw` that subtracts a float."""
_FADD, _MONOTONIC = 11, 2


def pointer() -> ir.Type:
    """`!llvm.ptr`."""
    return PointerType.get()


def integer(bits: int = 64) -> ir.Type:
    """A signless integer type."""
    return ir.IntegerType.get_signless(bits)


def is_llvm(type_: ir.Type) -> bool:
    """Whether the type belongs to the `llvm` dialect."""
    return str(type_).startswith("!llvm.")


def is_pointer(type_: ir.Type) -> bool:
    """Whether the type is an `!llvm.ptr`, of any address space."""
    return isinstance(type_, PointerType)


def is_struct(type_: ir.Type) -> bool:
    """Whether the type is an `!llvm.struct`."""
    return isinstance(type_, StructType)


def struct(members: Sequence[ir.Type]) -> ir.Type:
    """A literal `!llvm.struct` that is not packed."""
    return StructType.get_literal(list(members))


@lru_cache(maxsize=512)  # A type keeps its Context alive, so the cache is bounded.
def as_array(type_: ir.Type) -> tuple[ir.Type, int] | None:
    """The element and length of an array or vector."""
    if isinstance(type_, ir.VectorType):
        return type_.element_type, math.prod(type_.shape)
    if found := re.fullmatch(r"!llvm\.array<(\d+) x (.*)>", str(type_), re.DOTALL):
        return ir.Type.parse(f"!llvm.struct<({found[2]})>", type_.context).body[0], int(found[1])
    return None


def scalar_kinds(type_: ir.Type) -> list[ir.Type]:
    """The types of the scalars inside, without going through every element of an array."""
    if is_struct(type_):
        return [kind for member in type_.body or () for kind in scalar_kinds(member)]
    return scalar_kinds(array[0]) if (array := as_array(type_)) else [type_]


def indices_of(gep: ir.Operation) -> list[ir.Value | int]:
    """Those of a `getelementptr`, as numbers where they are constant."""
    operands = iter(list(gep.operands)[1:])
    raw = [next(operands) if index == DYNAMIC_INDEX else index for index in gep.attributes["rawConstantIndices"]]
    return [index if isinstance(index, int) or (known := constant_of(index)) is None else int(known) for index in raw]


def moved_by(access: ir.Operation) -> ir.Value:
    """The value that an `llvm.load` reads or an `llvm.store` writes."""
    return access.result if access.name == "llvm.load" else access.operands[0]


def callee_of(call: ir.Operation) -> str | None:
    """None for a call through a pointer."""
    return call.attributes["callee"].value if "callee" in call.attributes else None


def address(base: ir.Value, element: ir.Type, index: ir.Value | int) -> ir.Value:
    """`&((element *)base)[index]`."""
    is_constant = isinstance(index, int)
    return build.value(
        "llvm.getelementptr",
        [base] if is_constant else [base, build.cast_index(index, integer())],
        base.type,
        elem_type=ir.TypeAttr.get(element),
        rawConstantIndices=build.segments(index if is_constant else DYNAMIC_INDEX),
    )


def offset(base: ir.Value, bytes_: ir.Value | int) -> ir.Value:
    """The address that lies so many bytes after `base`."""
    return base if isinstance(bytes_, int) and bytes_ == 0 else address(base, integer(8), bytes_)


def unaligned() -> dict[str, ir.Attribute]:
    """For a load or store that promises no alignment."""
    return {"alignment": ir.IntegerAttr.get(integer(), 1)}


def aligned_like(access: ir.Operation, at_most: int = 2**32) -> dict[str, ir.Attribute]:
    """For a load or store that promises the alignment that this one does."""
    if "alignment" not in access.attributes:
        return {}
    return {"alignment": ir.IntegerAttr.get(integer(), min(access.attributes["alignment"].value, at_most))}


def is_plain(access: ir.Operation) -> bool:
    """Whether a load or store is neither volatile nor atomic."""
    return "volatile_" not in access.attributes and not access.attributes["ordering"].value


def load(source: ir.Value, type_: ir.Type, **attributes: ir.Attribute) -> ir.Value:
    """An `llvm.load`."""
    return build.value("llvm.load", [source], type_, **attributes)


def store(value: ir.Value, destination: ir.Value, **attributes: ir.Attribute) -> None:
    """An `llvm.store`."""
    build.op("llvm.store", [value, destination], **attributes)


def add_atomically(term: ir.Value, destination: ir.Value) -> None:
    """An `llvm.atomicrmw` that adds a float."""
    fadd, monotonic = (ir.IntegerAttr.get(integer(), number) for number in (_FADD, _MONOTONIC))
    build.value("llvm.atomicrmw", [destination, term], term.type, bin_op=fadd, ordering=monotonic)


def is_atomic_sum(op: ir.Operation) -> bool:
    """Whether `add_atomically` could have built the op."""
    return op.name == "llvm.atomicrmw" and op.attributes["bin_op"].value == _FADD


def alloca(type_: ir.Type) -> ir.Value:
    """The address of one new object on the stack."""
    return build.value("llvm.alloca", [build.constant(integer(), 1)], pointer(), elem_type=ir.TypeAttr.get(type_))


def zero(type_: ir.Type) -> ir.Value:
    """The zero or null value of a type."""
    is_number = isinstance(type_, ir.IntegerType | ir.FloatType)
    return build.constant(type_, 0) if is_number else build.value("llvm.mlir.zero", [], type_)


def symbol_reference(symbol: ir.Operation) -> ir.Attribute:
    """The attribute that names a function or a global."""
    return ir.FlatSymbolRefAttr.get(name_of(symbol))


def address_of(name: str) -> ir.Value:
    """The address of a function or a global."""
    return build.value("llvm.mlir.addressof", [], pointer(), global_name=ir.FlatSymbolRefAttr.get(name))


def string(symbols: Symbols, text: str | bytes) -> ir.Value:
    """The address of a new constant C string."""
    contents = (text.encode(errors="surrogateescape") if isinstance(text, str) else text) + b"\0"
    with ir.InsertionPoint(body_of(symbols.module)):
        constant = build.op(
            *("llvm.mlir.global", [], [], 1),
            global_type=ir.TypeAttr.get(ir.Type.parse(f"!llvm.array<{len(contents)} x i8>")),
            value=ir.StringAttr.get(contents),
            linkage=ir.Attribute.parse("#llvm.linkage<private>"),
            constant=ir.UnitAttr.get(),
        )
    return address_of(name_of(symbols.add(constant, "enzyme.string")))


def compare_pointers(predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
    """An `llvm.icmp`: `compare_pointers("eq", p, q)`."""
    number = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"].index(predicate)
    return build.value("llvm.icmp", [left, right], integer(1), predicate=ir.IntegerAttr.get(integer(), number))


def memory_intrinsic(name: str, destination: ir.Value, source: ir.Value, size: ir.Value) -> ir.Operation:
    """`memcpy`, `memmove` or `memset`."""
    return build.op(f"llvm.intr.{name}", [destination, source, size], isVolatile=ir.BoolAttr.get(False))


def clear(destination: ir.Value, size: ir.Value) -> None:
    """Set `size` bytes to zero."""
    memory_intrinsic("memset", destination, build.constant(integer(8), 0), size)


def function_type(inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Attribute:
    """The `function_type` attribute of an `llvm.func`."""
    result = results[0] if results else "void"
    return ir.TypeAttr.get(ir.Type.parse(f"!llvm.func<{result} ({', '.join(map(str, inputs))})>"))


def call(
    name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type] = (), like: ir.Operation | None = None
) -> ir.Operation:
    """The attributes of the arguments, which say how structs are passed, are copied from the function `like`."""
    passing = {"arg_attrs": like.attributes["arg_attrs"]} if like is not None and "arg_attrs" in like.attributes else {}
    return build.op(
        "llvm.call",
        operands,
        results,
        callee=ir.FlatSymbolRefAttr.get(name),
        operandSegmentSizes=build.segments(len(operands), 0),
        op_bundle_sizes=build.segments(),
        **passing,
    )


def declare_library(symbols: Symbols, name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type] = ()) -> None:
    """Declare a C function, unless the module has a symbol of that name."""
    if symbols.find(name) is None:
        with ir.InsertionPoint(body_of(symbols.module)):
            symbols.add(build.op("llvm.func", [], [], 1, function_type=function_type(inputs, results)), name)


def call_library(
    symbols: Symbols, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type] = ()
) -> ir.Operation:
    """Call a function of the C library, which is declared if it is not yet."""
    declare_library(symbols, name, build.types_of(operands), results)
    return call(name, operands, results)
