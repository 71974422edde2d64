"""C's types, as far as they still show in clang's unoptimised code."""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Reference, llvm

NUMBERS = {"double": "f64", "float": "f32", "long long": "i64", "long": "i64", "int": "i32", "short": "i16"}
"""By their names in the tags of accesses."""

_FLOATS = {
    Kind.HALF: "f16",
    Kind.BFLOAT: "bf16",
    Kind.FLOAT: "f32",
    Kind.DOUBLE: "f64",
    Kind.X87: "f80",
    Kind.QUAD: "f128",
}


def parts_of(type_: Reference) -> list[Reference]:
    """The members of a struct, or the type of the elements of an array or vector."""
    return [] if llvm_ir.is_pointer(type_) else llvm_ir.listed(llvm.GetNumContainedTypes, llvm.GetSubtypes, type_)


def _length(type_: Reference) -> int:
    kind = llvm.GetTypeKind(type_)
    return (
        llvm.GetArrayLength2(type_) if kind == Kind.ARRAY else llvm.GetVectorSize(type_) if kind == Kind.VECTOR else 1
    )


def count_floats(type_: Reference) -> int:
    """How many floats a value of this type holds."""
    return 1 if llvm.GetTypeKind(type_) in _FLOATS else _length(type_) * sum(map(count_floats, parts_of(type_)))


def count_pointers(type_: Reference) -> int:
    """How many pointers a value of this type holds."""
    return 1 if llvm_ir.is_pointer(type_) else _length(type_) * sum(map(count_pointers, parts_of(type_)))


def is_struct(type_: Reference) -> bool:
    return llvm.GetTypeKind(type_) == Kind.STRUCT


def has_union(type_: Reference) -> bool:
    """Whether there is a union in it. LLVM's type shows only one of a union's members."""
    name = is_struct(type_) and llvm.GetStructName(type_)
    return bool(name and name.startswith(b"union.")) or any(map(has_union, parts_of(type_)))


def in_mlir(type_: Reference) -> str:
    """The type in MLIR's syntax."""
    parts = ", ".join(map(in_mlir, parts_of(type_)))
    match kind := llvm.GetTypeKind(type_):
        case Kind.STRUCT:
            return f"!llvm.struct<{'packed ' * llvm.IsPackedStruct(type_)}({parts})>"
        case Kind.ARRAY:
            return f"!llvm.array<{_length(type_)} x {parts}>"
        case Kind.VECTOR:
            return f"vector<{_length(type_)}x{parts}>"
        case Kind.INTEGER:
            return f"i{llvm.GetIntTypeWidth(type_)}"
    return _FLOATS.get(kind, "!llvm.ptr")


def metadata_kind(instruction: Reference, name: str) -> int:
    """The number by which LLVM knows this kind of metadata."""
    return llvm.GetMDKindIDInContext(llvm.GetValueContext(instruction), name.encode(), len(name))


def accessed(tag: Reference) -> str:
    """The name of the C type that a TBAA tag says is accessed."""
    return llvm_ir.text(llvm.GetMDString, llvm_ir.node_parts(llvm_ir.node_parts(tag)[1])[0])


def pointee_of(access: Reference) -> str | None:
    """The MLIR type of what a pointer points to, given a load or store of that pointer."""
    tag = llvm.GetMetadata(access, metadata_kind(access, "tbaa"))
    name = accessed(tag) if tag else ""
    return NUMBERS.get(name.removeprefix("p1 ")) if name.startswith("p1 ") else None
