"""Working out the variable of a shared loop without sums that may wrap, so that its subscripts can be analysed.

The compilers count such a loop's iterations from 0 without a sign, and compute its variable in 32 bits that may wrap.
But a signed variable does not overflow, so in 64 bits the same sums give it exactly:

    i = start + step * k            i = truncate without loss (wide(start) + wide(step) * wide(k))
"""

from __future__ import annotations

from enzyme_mlir.frontend.clang.extraction.types.declared_types import is_signed_variable
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Opcode, Reference, llvm

_OF_FLANG, _OF_CLANG = "omp_loop.iv", ".omp.iv"


def widen_counters(function: Reference) -> None:
    """For a function as the compiler has left it, with its variables in memory."""
    for instruction in llvm_ir.instructions_of(function):
        name = llvm_ir.name_of(instruction)
        if llvm.IsAPHINode(instruction) and name.startswith(_OF_FLANG) and _is_narrow(instruction):
            for product in _products_of(instruction):
                _widen_sums(product, is_always_signed=True)
        elif llvm.IsAAllocaInst(instruction) and name.startswith(_OF_CLANG):
            for counter in [
                each for each in llvm_ir.users_of(instruction) if llvm.IsALoadInst(each) and _is_narrow(each)
            ]:
                for step in _users(counter, Opcode.ADD):
                    if [llvm_ir.operands_of(each) for each in llvm_ir.users_of(step)] == [[step, instruction]]:
                        llvm.SetNUW(step, 1)
                for product in _users(counter, Opcode.MUL):
                    _widen_sums(product, is_always_signed=False)


def _is_narrow(value: Reference) -> bool:
    return llvm_ir.is_integer(type_ := llvm.TypeOf(value)) and llvm.GetIntTypeWidth(type_) == 32


def _users(value: Reference, *opcodes: int) -> list[Reference]:
    """Those that may wrap, as the program's own signed arithmetic may not. A product has the value first."""
    found = [each for each in llvm_ir.users_of(value) if llvm.GetInstructionOpcode(each) in opcodes]
    found = [each for each in found if not llvm.GetNSW(each)]
    return [each for each in found if Opcode.MUL not in opcodes or llvm.GetOperand(each, 0) == value]


def _products_of(counter: Reference) -> list[Reference]:
    """Under a static schedule, flang first adds the start of the thread's block."""
    numbers = [counter]
    for number in numbers:
        numbers += _users(number, Opcode.ADD)
    return [product for number in numbers for product in _users(number, Opcode.MUL)]


def _widen_sums(product: Reference, *, is_always_signed: bool) -> None:
    """`product` is the iteration's number times the step."""
    for total in _users(product, Opcode.ADD, Opcode.SUB):
        if not is_always_signed and not _is_for_signed_variable(total):
            continue
        with llvm_ir.builder_before(total) as builder:
            word = llvm.Int64TypeInContext(llvm.GetValueContext(total))
            number, step = llvm_ir.operands_of(product)
            distance = llvm.BuildNSWMul(
                builder, _wide_number(builder, number, word), llvm.BuildSExt(builder, step, word, b""), b""
            )
            terms = [
                distance if each == product else llvm.BuildSExt(builder, each, word, b"")
                for each in llvm_ir.operands_of(total)
            ]
            combine = llvm.BuildNSWAdd if llvm.GetInstructionOpcode(total) == Opcode.ADD else llvm.BuildNSWSub
            exact = llvm.BuildTrunc(builder, combine(builder, *terms, b""), llvm.TypeOf(total), b"")
        llvm.SetNSW(exact, 1)
        llvm.ReplaceAllUsesWith(total, exact)


def _wide_number(builder: Reference, number: Reference, word: Reference) -> Reference:
    if llvm.IsAInstruction(number) and llvm.GetInstructionOpcode(number) == Opcode.ADD and _counts(number):
        return llvm.BuildNSWAdd(
            builder, *(_wide_number(builder, each, word) for each in llvm_ir.operands_of(number)), b""
        )
    return llvm.BuildZExt(builder, number, word, b"")


def _counts(value: Reference) -> bool:
    """Whether it is flang's counter plus the starts of blocks."""
    is_sum = llvm.IsAInstruction(value) and llvm.GetInstructionOpcode(value) == Opcode.ADD
    return any(map(_counts, llvm_ir.operands_of(value))) if is_sum else llvm_ir.name_of(value).startswith(_OF_FLANG)


def _is_for_signed_variable(total: Reference) -> bool:
    users = llvm_ir.users_of(total)
    variable = llvm.GetOperand(users[0], 1) if len(users) == 1 and llvm.IsAStoreInst(users[0]) else None
    return variable is not None and is_signed_variable(llvm_ir.function_of(total), llvm_ir.name_of(variable))
