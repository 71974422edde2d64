"""Keeping what C's types say about the memory of a `memcpy`, which clang leaves only in its type-based alias tags.

In `memcpy(to, from, n)`, a `double *to` is loaded under the tag "p1 double". The assignment of a struct has a tag that
lists its fields. Optimisation loses the first, and MLIR's importer the second. So we put the type in a tag of our own
on the copy, where `raising/memory/copies.py` finds it.

Inlining would likewise lose which addresses are those of the values in a container's nodes. See `byte_types.PAYLOAD`.
"""

from __future__ import annotations

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.c_types import NUMBERS, accessed, metadata_kind, pointee_of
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
    context = llvm.GetValueContext(function)

    def node(*parts: Reference | str) -> Reference:
        values = [llvm.MDStringInContext(context, p.encode(), len(p)) if isinstance(p, str) else p for p in parts]
        return llvm.MDNodeInContext(context, *llvm_ir.array(values))

    zero = llvm.ConstNull(llvm.Int64TypeInContext(context))
    for copy in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        if not llvm_ir.name_of(llvm.GetCalledValue(copy)).startswith(_COPIES):
            continue
        elements = {_element_of(pointer) for pointer in llvm_ir.arguments_of(copy)[:2]} - {None}
        if static := _struct_of(copy) or (elements.pop() if len(elements) == 1 else None):
            # Under a root of its own, the tag tells alias analysis nothing.
            type_ = node(STATIC_TYPE + static, node(STATIC_TYPE + static + " root"), zero)
            llvm.SetMetadata(copy, metadata_kind(copy, "tbaa"), node(type_, type_, zero))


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
