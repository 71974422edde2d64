"""Letting the allocator grow a C program's stacks. It knows when a block has room to spare, and saves the copy."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.frontend.clang.extraction.escapes import ENLARGE
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.raising.memory import arrays
from enzyme_mlir.tape import stacks


def grow_stacks_in_place(symbols: Symbols) -> None:
    """Give the routine that grows a stack a body that calls `enlarge`, of `runtime/allocator.c`."""
    if (routine := symbols.find(stacks.GROW)) is None:
        return
    for op in reversed(ops_in(body_of(routine))):
        op.erase()
    data, used, needed = body_of(routine).arguments
    with ir.InsertionPoint(body_of(routine)), routine.location:
        capacity = stacks.next_capacity(data, needed)
        sizes = [build.cast_index(each, llvm.integer()) for each in (used, capacity)]
        start = build.value(arrays.VIEW, [data], llvm.pointer())
        moved = llvm.call_library(symbols, ENLARGE, [start, *sizes], [llvm.pointer()]).result
        whole = arrays.view(moved, data.type.element_type)
        build.op("func.return", [build.value("memref.view", [whole, build.index(0), capacity], data.type)])
