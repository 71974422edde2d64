"""Flang counts a shared loop's iterations without a sign, and works out its variable with sums that may wrap.

    for (k = 0; k < count; k++)  i = start + step * (lower + k)

No subscript of `i` could then be analysed. But Fortran lets `i` neither overflow nor have more values than its type has
positive ones, so we say that these sums do not wrap.
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Opcode, Predicate, Reference, llvm

_COUNTER = "omp_loop.iv"


def promise_no_wrapping(function: Reference) -> None:
    """For a function as flang has left it."""
    for counter in filter(llvm.IsAPHINode, llvm_ir.instructions_of(function)):
        if not llvm_ir.name_of(counter).startswith(_COUNTER):
            continue
        for test in filter(llvm.IsAICmpInst, llvm_ir.users_of(counter)):
            if llvm.GetICmpPredicate(test) == Predicate.ULT:
                with llvm_ir.builder_before(test) as builder:
                    llvm_ir.replace(test, llvm.BuildICmp(builder, Predicate.SLT, *llvm_ir.operands_of(test), b""))
        sums = [counter]
        for value in sums:  # The variable itself is in memory, so this ends before the program's own arithmetic.
            for user in llvm_ir.users_of(value):
                if llvm.GetInstructionOpcode(user) in (Opcode.ADD, Opcode.MUL) and user not in sums:
                    llvm.SetNSW(user, 1)
                    sums.append(user)
