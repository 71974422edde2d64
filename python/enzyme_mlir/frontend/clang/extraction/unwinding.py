"""Cleaning up when an exception or a `longjmp` leaves a derivative, so that it leaks nothing and skips no destructor.

A derivative has no landing pads, because they would be exits from its loops. It keeps a list of what must be freed and
destroyed instead, in `unwinding.c`. A derivative that calls nothing that could leave it keeps no list.

    thunk(...)                     enter(scope); thunk(...); leave(scope)
    p = malloc(n); free(p)         p = malloc(n); own(p, free); disown(p); free(p)         unless p may outlive the call
    t = allocate(n); release(t)    t = allocate_owned(n); release(t)                       for a tape or a shadow
    Lock lock; check();            Lock lock; defer(&lock, ~Lock); check(); undefer(1);
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Sequence

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction import escapes
from enzyme_mlir.frontend.clang.extraction.lowering import catching
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

DEFERRING = ("enzyme.defer", "enzyme.undefer")
SHARED = "enzyme.scope"
"""The one symbol of `unwinding.c` that is not each object's own."""

_SCOPE_WORDS = 16
_ALLOCATE = "_mlir_memref_to_llvm_alloc"
_TAPES = (_ALLOCATE, "enzyme.log_next")


def _calls_in(function: Reference) -> Iterator[Reference]:
    return filter(llvm_ir.is_call, llvm_ir.instructions_of(function))


def _name_called(call: Reference) -> str:
    return llvm_ir.name_of(llvm.GetCalledValue(call))


def _call(builder: Reference, module: Module, name: str, *arguments: Reference) -> None:
    llvm_ir.build_call(builder, module.procedure(name, [*map(llvm.TypeOf, arguments)]), arguments)


def _word(module: Module, number: int) -> Reference:
    return llvm.ConstInt(llvm.Int64TypeInContext(module.context.reference), number, 0)


# Before differentiation.


def defer_destructors(module: Module, functions: Sequence[Reference]) -> None:
    """Around each call that may throw, put the destructors of its landing pad on the list.

    Those that only free memory are left out, since taking an object's address would keep it out of registers.
    """
    throwers, acts = _throwers(functions), functools.cache(_acts)
    for invoke in [call for function in functions for call in _calls_in(function) if llvm.IsAInvokeInst(call)]:
        if not _may_throw(invoke, throwers):
            continue
        destructions = [each for each in _destructions(invoke) if acts(llvm.GetCalledValue(each))]
        with llvm_ir.builder_before(invoke) as builder:
            for call in reversed(destructions):
                _call(builder, module, DEFERRING[0], *llvm_ir.operands_of(call))
        if destructions:
            with llvm_ir.builder_before(llvm.GetFirstInstruction(llvm.GetNormalDest(invoke))) as builder:
                _call(builder, module, DEFERRING[1], _word(module, len(destructions)))


def _may_throw(call: Reference, throwers: Collection[Reference]) -> bool:
    callee = llvm_ir.callee_of(call)
    if not llvm.IsAFunction(callee):
        return True
    is_unknown = llvm.IsDeclaration(callee) and not llvm_ir.has_attribute(callee, "nounwind")
    return bool(is_unknown) or callee in throwers


def _throwers(functions: Sequence[Reference]) -> set[Reference]:
    found: set[Reference] = set()
    calls = {each: list(_calls_in(each)) for each in functions if not llvm_ir.has_attribute(each, "nounwind")}
    while more := [each for each in calls.keys() - found if any(_may_throw(call, found) for call in calls[each])]:
        found.update(more)
    return found


def _destructions(invoke: Reference) -> Iterator[Reference]:
    """The calls on local variables in its landing pad, in order. A temporary that may not exist is passed over."""
    block, seen = llvm.GetUnwindDest(invoke), set()
    if llvm.IsAPHINode(llvm.GetFirstInstruction(llvm.GetNormalDest(invoke))):  # That is not how clang writes it.
        return
    while block and block not in seen:
        seen.add(block)
        *instructions, last = llvm_ir.instructions_from(llvm.GetFirstInstruction(block))
        for call in filter(llvm.IsACallInst, instructions):
            arguments, callee = llvm_ir.arguments_of(call), llvm.GetCalledValue(call)
            if _name_called(call) == catching.END:  # What follows a handler does not belong to the pad.
                return
            if len(arguments) == 1 and llvm.IsAAllocaInst(arguments[0]) and llvm.IsAFunction(callee):
                yield from [] if llvm.GetIntrinsicID(callee) else [call]
        block = llvm.IsABranchInst(last) and llvm.GetSuccessor(last, llvm.GetNumSuccessors(last) - 1)


def _acts(destructor: Reference) -> bool:
    """Whether it does more than free memory and reset pointers."""
    functions = [destructor]
    for function in functions:
        if llvm.IsDeclaration(function):
            is_harmless = llvm.GetIntrinsicID(function) or libc.lookup(llvm_ir.name_of(function)).frees is not None
            if not is_harmless:
                return True
        for instruction in llvm_ir.instructions_of(function):
            if llvm.IsAAtomicRMWInst(instruction) or llvm.IsAAtomicCmpXchgInst(instruction):
                return True
            if llvm.IsAStoreInst(instruction) and not _is_bookkeeping(*llvm_ir.operands_of(instruction)):
                return True
            callee = llvm_ir.is_call(instruction) and llvm_ir.callee_of(instruction)
            if callee and not llvm.IsAFunction(callee):
                return True
            if callee and callee not in functions and not llvm_ir.has_attribute(callee, "noreturn"):
                functions.append(callee)
    return False


def _is_bookkeeping(value: Reference, address: Reference) -> bool:
    is_reset = llvm.IsAConstant(value) and llvm_ir.is_pointer(llvm.TypeOf(value)) and not llvm.IsAConstant(address)
    return bool(is_reset or llvm.IsAAllocaInst(address))


# After it.


def guard(derivatives: Module, thunks: Collection[str]) -> None:
    """Put allocations on the list, and open a scope in each thunk. Do this before linking the run-time system."""
    called = {llvm_ir.name_of(each): each for each in derivatives.functions() if llvm.GetFirstUse(each)}
    if not any(llvm.IsDeclaration(function) and _may_leave(name) for name, function in called.items()):
        return
    entries = [derivatives.get(name) for name in thunks]
    allocators = {name: each for name in called if (each := libc.lookup(name).allocator)}
    lasting = escapes.lasting_blocks(derivatives, entries, {*allocators, *_TAPES}, _only_borrows, never=_TAPES)
    for call in [call for function in derivatives.functions() for call in _calls_in(function)]:
        callee = libc.lookup(name := _name_called(call))
        if name in allocators and call not in lasting:
            _own(derivatives, call, allocators[name])
        elif callee.frees is not None or callee.reallocates:
            with llvm_ir.builder_before(call) as builder:
                _call(builder, derivatives, "enzyme.disown", llvm.GetOperand(call, 0))
    if _ALLOCATE in called:
        llvm_ir.rename(called[_ALLOCATE], "enzyme.allocate_owned")
    for entry in entries:
        _open_scope(derivatives, entry)


def _is_ours(name: str) -> bool:
    return name.startswith(("llvm.", "enzyme.", "enzyme_MPI_", "_mlir_", "cblas_"))


def _may_leave(name: str) -> bool:
    is_plain_c = libc.lookup(name).is_known and not name.startswith(("_Z", "__cxa_"))
    return name == catching.RESUME or not (_is_ours(name) or is_plain_c or libc.lookup(name).frees is not None)


def _only_borrows(name: str) -> bool:
    callee = libc.lookup(name)
    return (callee.is_known or _is_ours(name)) and not callee.keeps_pointers and name not in DEFERRING


def _own(module: Module, call: Reference, allocator: libc.Allocator) -> None:
    details = [llvm.GetOperand(call, position) for position in allocator.passed_back[1:]]
    release = module.procedure(allocator.deallocator, [*map(llvm.TypeOf, (call, *details))])
    with llvm_ir.builder_before(llvm.GetNextInstruction(call)) as builder:
        _call(builder, module, "enzyme.own", call, release, *(details or [_word(module, 0)]))


def _open_scope(module: Module, thunk: Reference) -> None:
    """Wrap the thunk in a function that opens and closes a scope, and that takes over the thunk's name."""
    name, word = llvm_ir.name_of(thunk), llvm.Int64TypeInContext(module.context.reference)
    llvm_ir.rename(thunk, f"{name}.scoped")
    frame = llvm.AddFunction(module.reference, llvm_ir.encode(name), llvm.GlobalGetValueType(thunk))
    parameters = llvm_ir.parameters_of(frame)
    for index in range(1, len(parameters) + 1):
        llvm_ir.copy_attributes(thunk, index, frame, index)
    llvm_ir.set_attribute(frame, "noinline")
    llvm.SetPersonalityFn(frame, module.procedure("enzyme.personality", []))
    with llvm_ir.builder_of_body(frame) as builder:
        scope = llvm.BuildAlloca(builder, llvm.ArrayType2(word, _SCOPE_WORDS), b"")
        _call(builder, module, "enzyme.enter", scope)
        result = llvm_ir.build_call(builder, thunk, parameters)
        _call(builder, module, "enzyme.leave", scope)
        llvm_ir.build_return(builder, result)
