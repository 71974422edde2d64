"""Keeping the types in flang's uses of descriptors, which go by bytes.

memcpy(%copy, %descriptor, 48)                  store (load {ptr, i64, ...}, %descriptor), %copy
load double, gep i8 %base, %i * %stride         load double, gep double %base, %i * (%stride / 8)
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Reference, llvm

_DESCRIPTOR = "{ ptr, i64, i32, i8, i8, i8, i8"
_ADD, _MULTIPLY = 8, 12
"""Values of `LLVMOpcode`."""


def is_descriptor(type_: Reference) -> bool:
    return llvm_ir.spelling(type_).startswith(_DESCRIPTOR)


def _layout(function: Reference) -> Reference:
    return llvm.GetModuleDataLayout(llvm.GetGlobalParent(function))


def type_copies(function: Reference) -> None:
    """Copy descriptors member by member. One side of each such copy is a variable on the stack."""
    for copy in filter(llvm.IsAMemCpyInst, llvm_ir.instructions_of(function)):
        target, source, size, _ = llvm_ir.arguments_of(copy)
        for type_ in (llvm.GetAllocatedType(each) for each in (target, source) if llvm.IsAAllocaInst(each)):
            is_whole = llvm.ABISizeOfType(_layout(function), type_) == llvm_ir.integer_in(size)
            if is_whole and is_descriptor(type_):
                with llvm_ir.builder_before(copy) as builder:
                    llvm.BuildStore(builder, llvm.BuildLoad2(builder, type_, source, b""), target)
                llvm.InstructionEraseFromParent(copy)
                break


def step_by_elements(function: Reference) -> None:
    """Index an array of numbers by its scalars. Flang aligns those, so their size divides every stride."""
    byte = llvm.Int8TypeInContext(llvm.GetValueContext(function))
    for address in filter(llvm.IsAGetElementPtrInst, llvm_ir.instructions_of(function)):
        base, offset, *others = llvm_ir.operands_of(address)
        if llvm.GetGEPSourceElementType(address) != byte or others or not (scalar := _scalar_at(address)):
            continue
        if (terms := _terms(offset)) and (size := llvm.ABISizeOfType(_layout(function), scalar)) > 1:
            with llvm_ir.builder_before(address) as builder:
                index = llvm.ConstNull(llvm.TypeOf(offset))
                for position, stride in terms:
                    step = llvm.BuildExactSDiv(builder, stride, llvm.ConstInt(llvm.TypeOf(stride), size, 0), b"")
                    index = llvm.BuildNSWAdd(builder, index, llvm.BuildNSWMul(builder, position, step, b""), b"")
                llvm_ir.replace(address, llvm.BuildGEP2(builder, scalar, base, *llvm_ir.array([index]), b""))


def _scalar_at(address: Reference) -> Reference | None:
    """The type of the number, or of each half of the complex number, that is loaded or stored there."""
    for user in llvm_ir.users_of(address):
        is_stored_to = llvm.IsAStoreInst(user) and llvm.GetOperand(user, 1) == address
        if is_stored_to or llvm.IsALoadInst(user):
            type_ = llvm.TypeOf(llvm.GetOperand(user, 0) if is_stored_to else user)
            if llvm_ir.spelling(type_) in ("{ float, float }", "{ double, double }"):
                return llvm.StructGetTypeAtIndex(type_, 0)
            return type_ if llvm.GetTypeKind(type_) in (Kind.FLOAT, Kind.DOUBLE, Kind.INTEGER) else None
    return None


def _terms(offset: Reference) -> list[tuple[Reference, Reference]] | None:
    """The pairs of an index and a stride, if the offset is such a sum as flang builds for an element."""
    terms = []
    while llvm_ir.integer_in(offset) != 0:
        if not _is(offset, _ADD) or not _is(product := llvm.GetOperand(offset, 0), _MULTIPLY):
            return None
        position, stride = llvm_ir.operands_of(product)
        if not llvm.IsALoadInst(stride):
            return None
        terms.append((position, stride))
        offset = llvm.GetOperand(offset, 1)
    return terms


def _is(value: Reference, opcode: int) -> bool:
    return bool(llvm.IsAInstruction(value)) and llvm.GetInstructionOpcode(value) == opcode
