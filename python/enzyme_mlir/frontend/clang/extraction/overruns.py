"""A float variable that is read as a wider integer, as old bit tricks do with `*(long *)&x`.

To LLVM the bytes beyond the variable are poison, and so is all that is computed from them. It would hand us a function
that has nothing to do with the float, and whose derivative is zero. So we refuse it. But a function that has a
rule is needed only for its value, and there we read what the trick means to.
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError


def _overruns(function: Reference) -> list[Reference]:
    """The loads that are wider than the float variable that they read."""
    layout, found = llvm.GetModuleDataLayout(llvm.GetGlobalParent(function)), []
    for load in filter(llvm.IsALoadInst, llvm_ir.instructions_of(function)):
        variable = llvm.GetOperand(load, 0)
        if llvm.IsAAllocaInst(variable) and llvm_ir.integer_in(llvm.GetOperand(variable, 0)) == 1:
            held, read = llvm.GetAllocatedType(variable), llvm.TypeOf(load)
            is_float = llvm_ir.is_number_or_void(held) and not llvm_ir.is_integer(held)
            if is_float and (llvm.StoreSizeOfType(layout, read) or 0) > llvm.StoreSizeOfType(layout, held):
                found.append(load)
    return found


def refuse_overruns(function: Reference) -> None:
    """Raise an error at the first such load of the function."""
    for load in _overruns(function):
        message = f"this reads past the end of '{llvm_ir.name_of(llvm.GetOperand(load, 0)).removesuffix('.addr')}'"
        raise DifferentiationError(llvm_ir.position_of(load), message, hint="read it as a type of its own size")


def pad_overruns(function: Reference) -> None:
    """Make such loads of integers read zeros beyond the variable."""
    layout = llvm.GetModuleDataLayout(llvm.GetGlobalParent(function))
    for load in (each for each in _overruns(function) if llvm_ir.is_integer(llvm.TypeOf(each))):
        variable = llvm.GetOperand(load, 0)
        bits = 8 * llvm.StoreSizeOfType(layout, llvm.GetAllocatedType(variable))
        with llvm_ir.builder_before(load) as builder:
            own = llvm.BuildLoad2(builder, llvm.IntTypeInContext(llvm.GetValueContext(load), bits), variable, b"")
            llvm_ir.replace(load, llvm.BuildZExt(builder, own, llvm.TypeOf(load), b""))
