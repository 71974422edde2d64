"""Keeping what C's types say about the memory of a `memcpy`, which clang leaves only in its type-based alias tags.

In `memcpy(to, from, n)`, a `double *to` is loaded under the tag "p1 double". The assignment of a struct has a tag that
lists its fields. Optimisation loses the first, and MLIR's importer the second. So we put the type in a tag of our own
on the copy, where `raising/memory/copies.py` finds it.

A C++ class with a base has no such tag, and `sroa` would cut its copy into slices that show no type at all. Eigen's
expressions are such classes. So we copy them member by member, while LLVM's type for them still shows.

Inlining would likewise lose which addresses are those of the values in a container's nodes. See `byte_types.PAYLOAD`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.frontend.clang.extraction.types.c_types import NUMBERS, accessed, metadata_kind, pointee_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm, node_parts
from enzyme_mlir.raising.memory.byte_types import PAYLOAD, STATIC_TYPE

_COPIES = ("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")


def _element_of(pointer: Reference) -> str | None:
    while llvm.IsAGetElementPtrInst(pointer) and llvm.GetNumOperands(pointer) == 2:
        pointer = llvm.GetOperand(pointer, 0)
    return pointee_of(pointer) if llvm.IsALoadInst(pointer) else None


def _struct_of(copy: Reference) -> str | None:
    fields = llvm.GetMetadata(copy, metadata_kind(copy, "tbaa.struct"))
    parts, members, end = node_parts(fields) if fields else [], [], 0
    for offset, size, tag in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name, start = accessed(tag), llvm.ConstIntGetSExtValue(offset)
        member = "ptr" if name.endswith("pointer") or name[:2] in ("p1", "p2", "p3") else NUMBERS.get(name)
        if member is None:  # An array or a union.
            return None
        members += [f"array<{start - end} x i8>", member]
        end = start + llvm.ConstIntGetSExtValue(size)
    padding = (llvm_ir.integer_in(llvm.GetOperand(copy, 2)) or end) - end
    return f"!llvm.struct<packed ({', '.join(members)}, array<{padding} x i8>)>" if members else None


def tag_copies(function: Reference) -> None:
    """Tag each `memcpy`, `memmove` and `memset` of the function whose C type shows."""
    for copy in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        if not llvm_ir.name_of(llvm.GetCalledValue(copy)).startswith(_COPIES):
            continue
        elements = {_element_of(pointer) for pointer in llvm_ir.arguments_of(copy)[:2]} - {None}
        if static := _struct_of(copy) or (elements.pop() if len(elements) == 1 else None):
            _tag(copy, static)
        elif llvm.IsAMemCpyInst(copy) and (members := _members_copied(copy)):
            _copy_members(copy, members)


def _tag(copy: Reference, static: str) -> None:
    context = llvm.GetValueContext(copy)

    def node(*parts: Reference | str) -> Reference:
        values = [llvm.MDStringInContext(context, p.encode(), len(p)) if isinstance(p, str) else p for p in parts]
        return llvm.MDNodeInContext(context, *llvm_ir.array(values))

    zero = llvm.ConstNull(llvm.Int64TypeInContext(context))
    # Under a root of its own, the tag tells alias analysis nothing.
    type_ = node(STATIC_TYPE + static, node(STATIC_TYPE + static + " root"), zero)
    llvm.SetMetadata(copy, metadata_kind(copy, "tbaa"), node(type_, type_, zero))


class _Member(NamedTuple):
    """A scalar, or an array."""

    start: int
    end: int
    type: Reference


def _members(type_: Reference, start: int, layout: Reference) -> Iterator[_Member]:
    if not c_types.is_struct(type_):
        yield _Member(start, start + llvm.ABISizeOfType(layout, type_), type_)
        return
    for position, part in enumerate(c_types.parts_of(type_)):
        yield from _members(part, start + llvm.OffsetOfElement(layout, type_, position), layout)


def _struct_around(pointer: Reference, layout: Reference) -> tuple[Reference, int] | None:
    """The type of a variable or a struct that the pointer is seen to point into, and the offset in that."""
    if llvm.IsAAllocaInst(pointer):
        return llvm.GetAllocatedType(pointer), 0
    if llvm.IsAGetElementPtrInst(pointer) and c_types.is_struct(type_ := llvm.GetGEPSourceElementType(pointer)):
        path = [llvm_ir.integer_in(index) for index in llvm_ir.operands_of(pointer)[2:]]
        return (type_, llvm.OffsetOfElement(layout, type_, *path) if path else 0) if len(path) <= 1 else None
    return None


def _members_copied(copy: Reference) -> list[_Member] | None:
    """What a copy moves, if that is part of a class with pointers in it. Plain numbers need no help."""
    layout = llvm.GetModuleDataLayout(llvm.GetGlobalParent(llvm_ir.function_of(copy)))
    *pointers, length, _ = llvm_ir.arguments_of(copy)
    size = llvm_ir.integer_in(length) or 0
    for type_, offset in filter(None, (_struct_around(pointer, layout) for pointer in pointers)):
        if c_types.has_union(type_) or offset + size > llvm.ABISizeOfType(layout, type_):
            continue
        members = [each for each in _members(type_, -offset, layout) if each.end > 0 and each.start < size]
        are_whole = all(each.start >= 0 and (each.end <= size or _scalar_in(each.type) == "i8") for each in members)
        if are_whole and all(_scalar_in(each.type) for each in members):
            has_pointers = any(llvm_ir.is_pointer(each.type) for each in members)
            return members if has_pointers else None
    return None


def _scalar_in(type_: Reference) -> str | None:
    """The MLIR type of a scalar, or of the scalars in an array. All integers count as bytes."""
    if parts := c_types.parts_of(type_):
        return None if c_types.is_struct(type_) else _scalar_in(parts[0])
    return "i8" if llvm_ir.is_integer(type_) else c_types.in_mlir(type_)


def _copy_members(copy: Reference, members: Sequence[_Member]) -> None:
    """Load and store each pointer and float. Arrays, and the runs of integers and padding between, stay copies."""
    target, source, length, _ = llvm_ir.arguments_of(copy)
    byte = llvm.Int8TypeInContext(llvm.GetValueContext(copy))
    size = llvm.ConstIntGetSExtValue(length)

    def number(value: int) -> Reference:
        return llvm.ConstInt(llvm.TypeOf(length), value, 0)

    with llvm_ir.builder_before(copy) as builder:

        def at(pointer: Reference, offset: int) -> Reference:
            return llvm.BuildInBoundsGEP2(builder, byte, pointer, *llvm_ir.array([number(offset)]), b"")

        def copy_run(start: int, end: int, scalar: str | None) -> None:
            if scalar and start < end:
                _tag(llvm.BuildMemCpy(builder, at(target, start), 1, at(source, start), 1, number(end - start)), scalar)

        done = 0
        for start, end, type_ in (each for each in members if _scalar_in(each.type) != "i8"):
            copy_run(done, start, "i8")
            if c_types.parts_of(type_):
                copy_run(start, end, _scalar_in(type_))
            else:
                value = llvm.BuildLoad2(builder, type_, at(source, start), b"")
                for access in (value, llvm.BuildStore(builder, value, at(target, start))):
                    llvm.SetAlignment(access, 1)
            done = end
        copy_run(done, size, "i8")
    llvm.InstructionEraseFromParent(copy)


def tag_payload(function: Reference) -> None:
    """If the function gives the address of the value in a node, pass that through a step of no bytes that says so."""
    if not libc.lookup(llvm_ir.name_of(function)).returns_payload:
        return
    context = llvm.GetValueContext(function)
    name = llvm_ir.encode(PAYLOAD + llvm_ir.name_of(function).removeprefix("_ZN").removeprefix("K"))
    if not (type_ := llvm.GetTypeByName2(context, name)):
        type_, nothing = llvm.StructCreateNamed(context, name), llvm.ArrayType2(llvm.Int8TypeInContext(context), 0)
        llvm.StructSetBody(type_, *llvm_ir.array([nothing, nothing]), 0)
    for exit_ in filter(llvm.IsAReturnInst, llvm_ir.instructions_of(function)):
        with llvm_ir.builder_before(exit_) as builder:  # LLVM would fold a step to the first member.
            llvm.SetOperand(exit_, 0, llvm.BuildStructGEP2(builder, type_, llvm.GetOperand(exit_, 0), 1, b""))
