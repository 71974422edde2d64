"""Moving what C allocates to the heap of the call, where a failure, an interrupt or a dropped tape cannot lose it."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.prepare.llvm import data, library
from enzyme_mlir.prepare.llvm.views import size_of_allocation
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import replace
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import find


def take_over_mallocs(module: ir.Operation, *, only_shadows: bool) -> None:
    symbols = Symbols(module)
    for call in find(module, "llvm.call"):
        if only_shadows and library.SHADOW_MEMORY not in call.attributes:
            continue
        with ir.InsertionPoint(call), call.location:
            if library.allocator_of(call) is not None:
                block = allocate_like(call, symbols)
                if data.callee_of(call) == "calloc":
                    data.clear(block, _size(call))
                replace(call, [block])
            elif (freed := library.freed_by(call)) is not None and not len(call.results):
                data.call_library(symbols, "enzyme.free", [freed])
                call.erase()


def allocate_like(allocation: ir.Operation, symbols: Symbols) -> ir.Value:
    return data.call_library(symbols, "enzyme.allocate", [_size(allocation)], [data.pointer()]).result


def _size(allocation: ir.Operation) -> ir.Value:
    return build.cast_index(size_of_allocation(allocation), data.integer())
