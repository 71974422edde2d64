"""Making descriptors melt away, so that the compiler sees their arrays, extents and strides.

Flang builds and copies a descriptor as a whole. That hides the pointer in it, and LLVM folds none of its constants.

    store (insertvalue {undef, 8, ..., [1, 48, 8]}, %base, 0), %to        store %base, %to[0];  store 8, %to[1]; ...
    memcpy(%to, %from, 48)                                                store (load %from[0]), %to[0]; ...
    ptrtoint %base != 0                                                   %base != null
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, repeat

from enzyme_mlir.frontend.clang.extraction.types.c_types import metadata_kind
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Reference, llvm

_DESCRIPTOR = "{ ptr, i64, i32, i8, i8, i8, i8"
_MOST_SCALARS = 256
"""A derived type with no more is copied scalar by scalar too."""

_Path = tuple[int, ...]


def is_descriptor(type_: Reference) -> bool:
    return llvm.GetTypeKind(type_) == Kind.STRUCT and llvm_ir.spelling(type_).startswith(_DESCRIPTOR)


def holds_descriptor(type_: Reference) -> bool:
    parts = llvm_ir.listed(llvm.GetNumContainedTypes, llvm.GetSubtypes, type_)
    return is_descriptor(type_) or any(map(holds_descriptor, parts))


def simplify_descriptors(function: Reference) -> None:
    """For a function as flang has left it."""
    layout = llvm.GetModuleDataLayout(llvm.GetGlobalParent(function))
    for each in llvm_ir.instructions_of(function):
        if llvm.IsAStoreInst(each):
            _store_scalars(each)
        elif llvm.IsAMemCpyInst(each):
            _copy_scalars(each, layout)
        elif llvm.IsAICmpInst(each):
            _compare_pointers(each)
        elif llvm.IsATruncInst(each):
            _trust_size(each)


def _scalars(type_: Reference, path: _Path = ()) -> Iterator[tuple[_Path, Reference]]:
    parts = llvm_ir.listed(llvm.GetNumContainedTypes, llvm.GetSubtypes, type_)
    is_array = llvm.GetTypeKind(type_) == Kind.ARRAY
    for index, part in enumerate(repeat(parts[0], llvm.GetArrayLength2(type_)) if is_array else parts):
        yield from _scalars(part, (*path, index))
    if llvm.GetTypeKind(type_) not in (Kind.ARRAY, Kind.STRUCT):
        yield path, type_


def _address(builder: Reference, pointer: Reference, type_: Reference, path: _Path) -> Reference:
    indices = [llvm.ConstInt(llvm.Int32TypeInContext(llvm.GetTypeContext(type_)), each, 0) for each in (0, *path)]
    return llvm.BuildInBoundsGEP2(builder, type_, pointer, *llvm_ir.array(indices), b"")


def _tagged(access: Reference, *, like: Reference) -> Reference:
    """Keep the tag that tells descriptors from data."""
    kind = metadata_kind(like, "tbaa")
    llvm.SetMetadata(access, kind, llvm.GetMetadata(like, kind))
    return access


def _store_scalars(store: Reference) -> None:
    (whole, target), inserted = llvm_ir.operands_of(store), dict[_Path, Reference]()
    if not is_descriptor(type_ := llvm.TypeOf(whole)):
        return
    while llvm.IsAInsertValueInst(whole):
        inserted.setdefault(llvm_ir.indices_of(whole), llvm.GetOperand(whole, 1))
        whole = llvm.GetOperand(whole, 0)
    scalars = [path for path, _ in _scalars(type_)]
    if llvm.IsAConstant(whole) and inserted.keys() <= {*scalars}:
        with llvm_ir.builder_before(store) as builder:
            for path in scalars:
                value = inserted.get(path) or llvm_ir.part_of(whole, *path)
                _tagged(llvm.BuildStore(builder, value, _address(builder, target, type_, path)), like=store)
        llvm.InstructionEraseFromParent(store)


def _copy_scalars(copy: Reference, layout: Reference) -> None:
    """One side of such a copy is a variable, or else the constant that gives a derived type its defaults."""
    target, source, size, _ = llvm_ir.arguments_of(copy)
    defaults = llvm.IsAGlobalVariable(source) and llvm.IsGlobalConstant(source) and llvm.GetInitializer(source)
    types = [llvm.GetAllocatedType(each) for each in (target, source) if llvm.IsAAllocaInst(each)]
    for type_ in [llvm.TypeOf(defaults)] if defaults else types:
        if llvm_ir.integer_in(size) == llvm.ABISizeOfType(layout, type_) and _is_small_struct(type_):
            with llvm_ir.builder_before(copy) as builder:
                for path, scalar in _scalars(type_):
                    if defaults:
                        value = llvm_ir.part_of(defaults, *path)
                    else:
                        address = _address(builder, source, type_, path)
                        value = _tagged(llvm.BuildLoad2(builder, scalar, address, b""), like=copy)
                    _tagged(llvm.BuildStore(builder, value, _address(builder, target, type_, path)), like=copy)
            llvm.InstructionEraseFromParent(copy)
            return


def _is_small_struct(type_: Reference) -> bool:
    return llvm.GetTypeKind(type_) == Kind.STRUCT and not any(islice(_scalars(type_), _MOST_SCALARS, None))


def _compare_pointers(test: Reference) -> None:
    """This is how flang asks whether an array is allocated."""
    address, zero = llvm_ir.operands_of(test)
    if llvm.IsAPtrToIntInst(address) and llvm_ir.integer_in(zero) == 0:
        pointer = llvm.GetOperand(address, 0)
        with llvm_ir.builder_before(test) as builder:
            null = llvm.ConstNull(llvm.TypeOf(pointer))
            llvm_ir.replace(test, llvm.BuildICmp(builder, llvm.GetICmpPredicate(test), pointer, null, b""))


def _trust_size(narrowing: Reference) -> None:
    """`size(a)` loses nothing: a program may only ask for a size that fits the kind of the result."""
    extent = llvm.GetOperand(narrowing, 0)
    address = llvm.IsALoadInst(extent) and llvm.GetOperand(extent, 0)
    if address and llvm.IsAGetElementPtrInst(address) and is_descriptor(llvm.GetGEPSourceElementType(address)):
        llvm.SetNSW(narrowing, 1)
