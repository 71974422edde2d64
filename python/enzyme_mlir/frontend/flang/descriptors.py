"""What flang knows of descriptors, and does not tell LLVM. It copies one as bytes, which hides the pointer in it.

memcpy(%copy, %descriptor, 48)                  store (load {ptr, i64, ...}, %descriptor), %copy
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm

_DESCRIPTOR = "{ ptr, i64, i32, i8, i8, i8, i8"


def is_descriptor(type_: Reference) -> bool:
    return llvm_ir.spelling(type_).startswith(_DESCRIPTOR)


def type_copies(function: Reference) -> None:
    """Copy descriptors member by member. One side of each such copy is a variable on the stack."""
    layout = llvm.GetModuleDataLayout(llvm.GetGlobalParent(function))
    for copy in filter(llvm.IsAMemCpyInst, llvm_ir.instructions_of(function)):
        target, source, size, _ = llvm_ir.arguments_of(copy)
        for type_ in (llvm.GetAllocatedType(each) for each in (target, source) if llvm.IsAAllocaInst(each)):
            is_whole = llvm.ABISizeOfType(layout, type_) == llvm_ir.integer_in(size)
            if is_whole and is_descriptor(type_):
                with llvm_ir.builder_before(copy) as builder:
                    llvm.BuildStore(builder, llvm.BuildLoad2(builder, type_, source, b""), target)
                llvm.InstructionEraseFromParent(copy)
                break


def trust_sizes(function: Reference) -> None:
    """Say that `size(a)` loses nothing. A program may only ask for a size that fits the kind of the result."""
    for narrowing in filter(llvm.IsATruncInst, llvm_ir.instructions_of(function)):
        extent = llvm.GetOperand(narrowing, 0)
        address = llvm.IsALoadInst(extent) and llvm.GetOperand(extent, 0)
        if address and llvm.IsAGetElementPtrInst(address) and is_descriptor(llvm.GetGEPSourceElementType(address)):
            llvm.SetNSW(narrowing, 1)
