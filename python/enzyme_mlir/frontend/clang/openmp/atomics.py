"""The updates behind `omp atomic`, in a form that has a derivative.

The compilers spell most of them as a loop that swaps in the bits of the new value, until no other thread interferes.
A sum becomes one atomic addition, since sums commute. Any other update is made under a lock, and so in turn.

    do old = *p; while (!swap(p, old, old + x))        atomically *p += x
    do old = *p; while (!swap(p, old, old * x))        lock(); *p = *p * x; unlock()
"""

from __future__ import annotations

from enum import IntEnum

from enzyme_mlir.libc import openmp as calls
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Module, Opcode, Reference, llvm

_FLOATS = (Kind.HALF, Kind.FLOAT, Kind.DOUBLE, Kind.X87, Kind.QUAD, Kind.BFLOAT)
_MONOTONIC = 2
"""A value of `LLVMAtomicOrdering`."""


class _Update(IntEnum):
    """The values of `LLVMAtomicRMWBinOp` that apply to floats."""

    EXCHANGE = 0
    ADD = 11
    SUBTRACT = 12
    MAXIMUM = 13
    MINIMUM = 14


def lower_updates(module: Module, function: Reference) -> None:
    """Rewrite the atomic updates of floats in a simplified function."""
    swaps = [each for each in llvm_ir.instructions_of(function) if llvm.IsAAtomicCmpXchgInst(each)]
    if sum(_lower_swapping_loop(module, swap) for swap in swaps):
        module.run_passes("instsimplify,adce,simplifycfg", function)
    for instruction in llvm_ir.instructions_of(function):
        if llvm.IsAAtomicRMWInst(instruction) and _is_float(_unpacked(llvm.GetOperand(instruction, 1))):
            _lower_update(module, instruction)


def _is_float(value: Reference) -> bool:
    return llvm.GetTypeKind(llvm.TypeOf(value)) in _FLOATS


def _unpacked(value: Reference) -> Reference:
    return llvm.GetOperand(value, 0) if llvm.IsABitCastInst(value) else value


def _lock(module: Module, builder: Reference, name: str, address: Reference) -> None:
    llvm_ir.build_call(builder, module.procedure(name, [llvm.TypeOf(address)]), [llvm.ConstNull(llvm.TypeOf(address))])


def _add(builder: Reference, address: Reference, term: Reference, *, negated: bool) -> None:
    term = llvm.BuildFNeg(builder, term, b"") if negated else term
    llvm.BuildAtomicRMW(builder, _Update.ADD, address, term, _MONOTONIC, 0)


def _first_load(swap: Reference) -> Reference | None:
    """If the swap is tried again with the value that it found until it succeeds, the load of its first guess."""
    address, guess, _ = llvm_ir.operands_of(swap)
    sources = llvm_ir.operands_of(guess) if llvm.IsAPHINode(guess) else []
    loads = [each for each in sources if llvm.IsALoadInst(each) and llvm.GetOperand(each, 0) == address]
    found = [each for each in sources if llvm.IsAExtractValueInst(each) and llvm.GetOperand(each, 0) == swap]
    is_one_block = llvm.IsAPHINode(guess) and len(sources) == 2 and len(loads) == len(found) == 1
    return loads[0] if is_one_block and _always_tries(guess, swap) else None


def _always_tries(guess: Reference, swap: Reference) -> bool:
    """Whether every path from the head of the loop comes to the swap."""
    blocks = [llvm.GetInstructionParent(guess)]
    for block in blocks:
        if block != llvm.GetInstructionParent(swap):
            end = llvm.GetBasicBlockTerminator(block)
            following = [llvm.GetSuccessor(end, at) for at in range(llvm.GetNumSuccessors(end))]
            if not following:
                return False
            blocks += [each for each in following if each not in blocks]
    return True


def _lower_swapping_loop(module: Module, swap: Reference) -> bool:
    if (first := _first_load(swap)) is None:
        return False
    address, guess, bits = llvm_ir.operands_of(swap)
    new, readers = _unpacked(bits), [each for each in llvm_ir.users_of(guess) if each != swap]
    with llvm_ir.builder_before(swap) as builder:
        if (term := _term_added(new, readers)) is not None:
            _add(builder, address, term, negated=llvm.GetInstructionOpcode(new) == Opcode.FSUB)
            old = llvm.GetPoison(llvm.TypeOf(guess))
        else:
            llvm.BuildStore(builder, new, address)
            _lock(module, builder, calls.UNLOCK, address)
            with llvm_ir.builder_before(first) as before:
                _lock(module, before, calls.LOCK, address)
                old = llvm.BuildLoad2(before, llvm.TypeOf(new), address, b"")
                old = llvm.BuildBitCast(before, old, llvm.TypeOf(guess), b"")
        outcome = llvm.BuildInsertValue(builder, llvm.GetPoison(llvm.TypeOf(swap)), old, 0, b"")
        succeeded = llvm.ConstAllOnes(llvm.Int1TypeInContext(module.context.reference))
        llvm_ir.replace(swap, llvm.BuildInsertValue(builder, outcome, succeeded, 1, b""))
    llvm_ir.replace(first, old)
    return True


def _term_added(new: Reference, readers: list[Reference]) -> Reference | None:
    """The term, if the new value is the old one plus or minus it, and nothing else looks at either."""
    opcode = llvm.GetInstructionOpcode(new) if llvm.IsAInstruction(new) else None
    if opcode not in (Opcode.FADD, Opcode.FSUB) or len(readers) != 1 or llvm_ir.users_of(readers[0]) != [new]:
        return None
    packed = llvm_ir.users_of(new)
    if len(packed) != 1 or len(llvm_ir.users_of(packed[0])) != 1:
        return None
    left, right = llvm_ir.operands_of(new)
    return None if left == right else right if left == readers[0] else left if opcode == Opcode.FADD else None


def _lower_update(module: Module, update: Reference) -> None:
    address, operand = llvm.GetOperand(update, 0), _unpacked(llvm.GetOperand(update, 1))
    kind, type_ = llvm.GetAtomicRMWBinOp(update), llvm.TypeOf(operand)
    if kind not in list(_Update):
        return
    with llvm_ir.builder_before(update) as builder:
        if kind in (_Update.ADD, _Update.SUBTRACT) and not llvm.GetFirstUse(update):
            _add(builder, address, operand, negated=kind == _Update.SUBTRACT)
            llvm.InstructionEraseFromParent(update)
            return
        _lock(module, builder, calls.LOCK, address)
        old, new = llvm.BuildLoad2(builder, type_, address, b""), operand
        if kind in (_Update.ADD, _Update.SUBTRACT):
            new = (llvm.BuildFAdd if kind == _Update.ADD else llvm.BuildFSub)(builder, old, operand, b"")
        elif kind != _Update.EXCHANGE:
            name = b"llvm.maxnum" if kind == _Update.MAXIMUM else b"llvm.minnum"
            number = llvm.LookupIntrinsicID(name, len(name))
            choose = llvm.GetIntrinsicDeclaration(module.reference, number, *llvm_ir.array([type_]))
            new = llvm_ir.build_call(builder, choose, [old, operand])
        llvm.BuildStore(builder, new, address)
        _lock(module, builder, calls.UNLOCK, address)
        llvm_ir.replace(update, llvm.BuildBitCast(builder, old, llvm.TypeOf(update), b""))
