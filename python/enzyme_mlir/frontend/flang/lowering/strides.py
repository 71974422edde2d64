"""Flang steps through an array by bytes. An array of numbers only becomes a memref if it is indexed by elements.

    load double, gep i8 %base, %i * %stride         load double, gep double %base, %i * (%stride / 8)

Before inlining it still shows which factor is the stride. Flang aligns numbers, so the size of one divides every
stride. After inlining many strides are seen to be products, such as `8 * %n`, and the divisions cancel.
An array of a derived type is indexed by elements only where its stride is then seen to allow that.
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Opcode, Reference, llvm, operands_if

_COMPLEX = ("{ float, float }", "{ double, double }")


def divide_strides(function: Reference) -> None:
    """Before inlining: index by elements wherever flang finds an element through a descriptor."""
    for address, offset, element, size in _steps_by_bytes(function):
        if llvm.GetTypeKind(element) != Kind.STRUCT and (terms := _terms(offset)):
            with llvm_ir.builder_before(address) as builder:
                index = llvm.ConstNull(llvm.TypeOf(offset))
                for position, stride in terms:
                    step = llvm.BuildExactSDiv(builder, stride, llvm.ConstInt(llvm.TypeOf(stride), size, 0), b"")
                    index = llvm.BuildNSWAdd(builder, index, llvm.BuildNSWMul(builder, position, step, b""), b"")
                _index_by(builder, address, element, index)


def cancel_divisions(function: Reference) -> None:
    """After inlining: cancel the divisions, and index by elements where a section starts, too."""
    for division in llvm_ir.instructions_of(function):
        match operands_if(division, Opcode.SDIV):
            case [stride, size] if llvm.GetExact(division) and _divides(unit := llvm_ir.integer_in(size) or 0, stride):
                with llvm_ir.builder_before(division) as builder:
                    llvm_ir.replace(division, _quotient(builder, stride, unit))
    for address, offset, element, size in _steps_by_bytes(function):
        if llvm.IsAInstruction(offset) and _divides(size, offset):
            with llvm_ir.builder_before(address) as builder:
                _index_by(builder, address, element, _quotient(builder, offset, size))


def _index_by(builder: Reference, address: Reference, element: Reference, index: Reference) -> None:
    llvm_ir.replace(
        address, llvm.BuildGEP2(builder, element, llvm.GetOperand(address, 0), *llvm_ir.array([index]), b"")
    )


def _steps_by_bytes(function: Reference) -> list[tuple[Reference, Reference, Reference, int]]:
    """Each address that leads to elements, with its offset, and the type and size of those."""
    layout, steps = llvm.GetModuleDataLayout(llvm.GetGlobalParent(function)), []
    byte = llvm.Int8TypeInContext(llvm.GetValueContext(function))
    for address in filter(llvm.IsAGetElementPtrInst, llvm_ir.instructions_of(function)):
        element = llvm.GetGEPSourceElementType(address) == byte and _element_at(address)
        if element and (size := llvm.ABISizeOfType(layout, element)) > 1:
            steps.append((address, llvm.GetOperand(address, 1), element, size))
    return steps


def _element_at(address: Reference) -> Reference | None:
    """The type of the elements that are used from there on. A complex number counts as two."""
    for user in llvm_ir.users_of(address):
        if llvm.IsALoadInst(user):
            type_ = llvm.TypeOf(user)
        elif llvm.IsAStoreInst(user) and llvm.GetOperand(user, 1) == address:
            type_ = llvm.TypeOf(llvm.GetOperand(user, 0))
        elif llvm.IsAGetElementPtrInst(user):
            type_ = llvm.GetGEPSourceElementType(user)
        else:
            continue
        if llvm_ir.spelling(type_) == "i8":
            return _element_at(user) if llvm.IsAGetElementPtrInst(user) else None
        if llvm_ir.spelling(type_) in _COMPLEX:
            return llvm.StructGetTypeAtIndex(type_, 0)
        return type_ if llvm.GetTypeKind(type_) in (Kind.FLOAT, Kind.DOUBLE, Kind.INTEGER, Kind.STRUCT) else None
    return None


def _terms(offset: Reference) -> list[tuple[Reference, Reference]] | None:
    """The pairs of an index and a stride, if the offset is such a sum as flang builds for an element."""
    terms = []
    while llvm_ir.integer_in(offset) != 0:
        product, offset = operands_if(offset, Opcode.ADD) or (offset, offset)
        match operands_if(product, Opcode.MUL):
            case [position, stride] if product != offset and llvm.IsALoadInst(stride):
                terms.append((position, stride))
            case _:
                return None
    return terms


def _divides(unit: int, number: Reference) -> bool:
    """Whether the number is plainly a multiple of the unit."""
    if (constant := llvm_ir.integer_in(number)) is not None:
        return unit > 0 and constant % unit == 0
    if terms := operands_if(number, Opcode.ADD):
        return all(_divides(unit, each) for each in terms)
    return any(_divides(unit, each) for each in operands_if(number, Opcode.MUL))


def _quotient(builder: Reference, number: Reference, unit: int) -> Reference:
    if (constant := llvm_ir.integer_in(number)) is not None:
        return llvm.ConstInt(llvm.TypeOf(number), constant // unit, 1)
    left, right = llvm_ir.operands_of(number)
    if operands_if(number, Opcode.ADD):
        return llvm.BuildNSWAdd(builder, _quotient(builder, left, unit), _quotient(builder, right, unit), b"")
    multiple, other = (left, right) if _divides(unit, left) else (right, left)
    return llvm.BuildNSWMul(builder, other, _quotient(builder, multiple, unit), b"")
