"""Which pointers in a module variable own their memory. `autodiff/owned_blocks.py` can give that memory a shadow."""

from __future__ import annotations

from collections.abc import Iterator

from enzyme_mlir.frontend.flang.lowering.closures import HOLDER
from enzyme_mlir.frontend.flang.lowering.descriptors import holds_descriptor, is_descriptor
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Reference, llvm

_ATTRIBUTE, _ALLOCATABLE = 5, 2
"""A member of a descriptor, and its value for an allocatable."""
_MOST = 256


def owned_offsets(variable: Reference) -> list[int] | None:
    """The offsets of the allocatables in a variable of Fortran. None if it may hold any other pointer to data.

    A constant, such as the default value of a type, has none, and its pointers lead nowhere.
    """
    if llvm_ir.name_of(variable).endswith(HOLDER):  # It is set before it is read.
        return []
    contents = llvm_ir.name_of(variable).startswith("_Q") and llvm.GetInitializer(variable)
    if not contents:
        return None
    layout, offsets = llvm.GetModuleDataLayout(llvm.GetGlobalParent(variable)), list[int]()
    for offset, descriptor in _descriptors(contents, 0, layout):
        is_null = llvm.IsNull(llvm.GetAggregateElement(descriptor, 0))
        is_allocatable = llvm_ir.integer_in(llvm.GetAggregateElement(descriptor, _ATTRIBUTE)) == _ALLOCATABLE
        if not is_null or not (is_allocatable or llvm.IsGlobalConstant(variable)) or len(offsets) == _MOST:
            return None
        offsets.append(offset)
    return None if not offsets else [] if llvm.IsGlobalConstant(variable) else offsets


def _descriptors(constant: Reference, start: int, layout: Reference) -> Iterator[tuple[int, Reference]]:
    type_ = llvm.TypeOf(constant)
    if is_descriptor(type_):
        yield start, constant
    elif llvm.GetTypeKind(type_) == Kind.STRUCT:
        for index in range(llvm.GetNumContainedTypes(type_)):
            offset = llvm.OffsetOfElement(layout, type_, index)
            yield from _descriptors(llvm.GetAggregateElement(constant, index), start + offset, layout)
    elif llvm.GetTypeKind(type_) == Kind.ARRAY and holds_descriptor(element := llvm.GetElementType(type_)):
        for index in range(llvm.GetArrayLength2(type_)):
            offset = index * llvm.ABISizeOfType(layout, element)
            yield from _descriptors(llvm.GetAggregateElement(constant, index), start + offset, layout)
