"""Loading a pointer before a loop instead of in it, where the reverse sweep would tape it on every iteration.

    for i in 0..n:                  p = load (0 < n ? &s->x : &null)
      p = load &s->x          ->    for i in 0..n:
      p[i] = ...                      p[i] = ...

The array then stays where it is, so the loop can be vectorised, and its shadow is tested once.

By C's rules of aliasing, storing a number changes no pointer. A loop that does not run may have no `s` to read.
"""

from __future__ import annotations

import functools

from mlir import ir

from enzyme_mlir.analysis.aliases import allocation_of
from enzyme_mlir.ir import build, llvm, queries, stand_ins
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, find, walk
from enzyme_mlir.raising.memory.byte_types import access_type

_CHANGE_NOTHING = ("scf.for", "scf.if", "scf.yield", "memref.load", "memref.alloc", "memref.dealloc")


def hoist_pointers(function: ir.Operation, symbols: Symbols) -> None:
    """Inner loops come first, so a load leaves as many loops as it can."""
    null = functools.cache(lambda: _add_null(symbols))
    for op in reversed(find(function, "scf.for")):
        loop = Loop(op)
        if _unchanging_loads(loop) and all(map(_changes_no_pointer, walk(op))):
            while loads := _unchanging_loads(loop):
                _move_out(loads, loop, null())
                hoist_invariants(op)


def _loads_pointer(op: ir.Operation) -> bool:
    """Its tag tells that it is no member of a union, and that the program keeps to the rules of aliasing."""
    is_plain = op.name == "llvm.load" and llvm.is_pointer(op.result.type) and llvm.is_plain(op)
    return is_plain and (access_type(op) or "").startswith(("p1 ", "p2 ", "p3 ", "any p"))


def _changes_no_pointer(op: ir.Operation) -> bool:
    if op.name in ("memref.store", "llvm.store"):
        type_ = op.operands[0].type
        is_number = isinstance(type_, ir.FloatType) or type_ == llvm.integer(32)
        return is_number or (op.name == "memref.store" and allocation_of(op.operands[1]) is not None)
    return op.name in _CHANGE_NOTHING or (op.name == "llvm.load" and llvm.is_plain(op)) or queries.has_no_effects(op)


def _unchanging_loads(loop: Loop) -> list[ir.Operation]:
    return [op for op in loop.ops if _loads_pointer(op) and not loop.defines(op.operands[0])]


def _move_out(loads: list[ir.Operation], loop: Loop, null: str) -> None:
    with ir.InsertionPoint(loop.op), loop.op.location:
        is_skipped, address = build.integer("xori", loop.runs(), 1), llvm.address_of(null)
        for load in loads:
            load.operands[0] = stand_ins.replace_if(is_skipped, address, load.operands[0])
            load.move_before(loop.op)


def _add_null(symbols: Symbols) -> str:
    """Add a constant global that holds a null pointer, and return its name."""
    size = size_of(llvm.pointer())
    with ir.InsertionPoint(body_of(symbols.module)), symbols.module.location:
        address = llvm.string(symbols, bytes(size)).owner.operation
    name = address.attributes["global_name"].value
    address.erase()
    symbols[name].attributes["alignment"] = ir.IntegerAttr.get(llvm.integer(), 2 * size)
    return name
