"""Inlining the larger functions that borrow an array of their caller's.

    double x[8], normal[24];  gather(mesh, i, x);  normals(x, normal);

While a call can see them, such arrays stay in memory, with a shadow each, and all that is read from them is taped.
Inlined, they become values, or buffers that nothing else can reach. That is worth more code than a plain call is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.lowering.inlining import inline
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Module, Reference, llvm

_LARGEST_CALLEE, _LARGEST_GROWTH = 3000, 3000
"""In instructions. The only call of a function adds none."""
_DEEPEST = 4


def inline_borrowers(module: Module, reached: Callable[[], Sequence[Reference]], tidy: str) -> None:
    """An array may be lent on, so this takes a few rounds. Each caller goes through the passes of `tidy`."""
    room = _LARGEST_GROWTH
    for _ in range(_DEEPEST):
        bodies = {function: llvm_ir.instructions_of(function) for function in reached()}
        calls = {each: llvm_ir.callee_of(each) for body in bodies.values() for each in body if llvm_ir.is_call(each)}
        times_called, chosen = Counter(calls.values()), []
        for call, callee in calls.items():
            if callee in bodies and any(map(_is_own_array, llvm_ir.arguments_of(call))):
                growth = len(bodies[callee]) * (times_called[callee] > 1)
                if growth <= room and _may_inline(callee, bodies[callee]):
                    chosen.append(call)
                    room -= growth
        # A caller that is inlined itself would take along calls that we have counted once.
        chosen = [call for call in chosen if llvm_ir.function_of(call) not in map(calls.get, chosen)]
        if not chosen:
            return
        callers = dict.fromkeys(map(llvm_ir.function_of, chosen))
        inline(module, chosen)
        for caller in callers:
            module.run_passes(tidy, caller)


def _may_inline(function: Reference, body: Sequence[Reference]) -> bool:
    """As LLVM would, we leave alone a function that calls itself, or has an array of variable length."""
    return (
        len(body) <= _LARGEST_CALLEE
        and not llvm_ir.has_attribute(function, "noinline")
        and not any(llvm_ir.is_call(each) and llvm_ir.callee_of(each) == function for each in body)
        and all(llvm.IsAConstantInt(llvm.GetOperand(each, 0)) for each in filter(llvm.IsAAllocaInst, body))
    )


def _is_own_array(pointer: Reference) -> bool:
    """Whether it points into a local array of floats, or into a block that is sized at run time, as a vector's is."""
    while llvm.IsAGetElementPtrInst(pointer):
        pointer = llvm.GetOperand(pointer, 0)
    if llvm.IsAAllocaInst(pointer):
        is_counted = not llvm.IsAConstantInt(llvm.GetOperand(pointer, 0))
        return _holds_floats(llvm.GetAllocatedType(pointer), in_array=is_counted)
    return any(map(_allocates_array, llvm_ir.operands_of(pointer) if llvm.IsAPHINode(pointer) else [pointer]))


def _allocates_array(value: Reference) -> bool:
    allocator = libc.lookup(llvm_ir.name_of(llvm_ir.callee_of(value))).allocator if llvm_ir.is_call(value) else None
    return allocator is not None and not all(llvm.IsAConstantInt(llvm.GetOperand(value, at)) for at in allocator.size)


def _holds_floats(type_: Reference, *, in_array: bool) -> bool:
    """A `std::array` is a struct around an array."""
    kind = llvm.GetTypeKind(type_)
    if kind == Kind.ARRAY:
        return _holds_floats(llvm.GetElementType(type_), in_array=True)
    if kind == Kind.STRUCT and llvm.GetNumContainedTypes(type_) == 1:
        return _holds_floats(llvm.StructGetTypeAtIndex(type_, 0), in_array=in_array)
    return in_array and kind in (Kind.FLOAT, Kind.DOUBLE)
