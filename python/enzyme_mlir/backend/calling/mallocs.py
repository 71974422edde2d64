"""Moving what C allocates to the heap of the call, where a failure, an interrupt or a dropped tape cannot lose it."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import defining_op, find
from enzyme_mlir.raising.memory.arrays import size_of_allocation
from enzyme_mlir.tape.journal.calls import is_journal_call


def take_over_mallocs(module: ir.Operation, *, only_shadows: bool) -> None:
    """Replace C's allocations and frees by those of the run-time system: all of them, or only those of shadows."""
    symbols = Symbols(module)
    for call in find(module, "llvm.call"):
        if only_shadows and not marks.SHADOW_MEMORY.is_on(call):
            continue
        with ir.InsertionPoint(call), call.location:
            if allocator := libc.allocator_of(call):
                block = allocate_like(call, symbols)
                if allocator.clears:
                    llvm.clear(block, _size(call))
                replace(call, [block])
            elif (freed := libc.freed_by(call)) is not None and not len(call.results):
                llvm.call_library(symbols, "enzyme.free", [freed])
                call.erase()
    for call in () if only_shadows else filter(is_journal_call, find(module, "llvm.call")):
        for address in filter(None, map(defining_op, call.operands)):  # The journal is told how to free each block.
            if address.name == "llvm.mlir.addressof" and _is_deallocator(address.attributes["global_name"].value):
                llvm.declare_library(symbols, "enzyme.free", [llvm.pointer()])
                address.attributes["global_name"] = ir.FlatSymbolRefAttr.get("enzyme.free")


def _is_deallocator(name: str) -> bool:
    return libc.lookup(name).frees is not None


def allocate_like(allocation: ir.Operation, symbols: Symbols) -> ir.Value:
    """Allocate on the heap of the call as many bytes as another op allocates."""
    return llvm.call_library(symbols, "enzyme.allocate", [_size(allocation)], [llvm.pointer()]).result


def _size(allocation: ir.Operation) -> ir.Value:
    return build.cast_index(size_of_allocation(allocation), llvm.integer())
