"""Loading a pointer before a loop instead of in it, so that the later steps see an array that stays where it is.

    for i in 0..n:                  p = load (0 < n ? &s->x : &null)
      p = load &s->x          ->    for i in 0..n:
      p[i] = ...                      p[i] = ...

By C's rules of aliasing, storing a number changes no pointer. A loop that does not run may have no `s` to read.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.aliases import allocation_of
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.invariants import hoist_invariants
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.pipelines import run_passes
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find, walk
from enzyme_mlir.raising.memory.byte_types import access_type

_CHANGE_NOTHING = ("scf.for", "scf.if", "scf.yield", "cf.assert", "memref.load", "memref.alloc", "memref.dealloc")


def hoist_pointers(module: ir.Operation) -> None:
    """Inner loops come first, so a load leaves as many loops as it can."""
    if not any(map(_loads_pointer, find(module, "llvm.load"))):
        return
    symbols = Symbols(module)
    for op in reversed(find(module, "scf.for")):
        loop = Loop(op)
        if any(map(_loads_pointer, loop.ops)) and all(map(_changes_no_pointer, walk(op))):
            while loads := _unchanging_loads(loop):
                _move_out(loads, loop, symbols)
                hoist_invariants(op)
    run_passes(module, "cse")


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
    """Those before the first assertion that may be what makes them safe."""
    loads = []
    for op in loop.ops:
        if not all(map(marks.GUARDS_STAND_IN.is_on, find(op, "cf.assert"))):
            break
        if _loads_pointer(op) and not loop.defines(op.operands[0]):
            loads.append(op)
    return loads


def _move_out(loads: list[ir.Operation], loop: Loop, symbols: Symbols) -> None:
    with ir.InsertionPoint(loop.op), loop.op.location:
        runs, null = loop.runs(), _address_of_null(symbols)
        for load in loads:
            load.operands[0] = build.select(runs, load.operands[0], null)
            load.move_before(loop.op)


def _address_of_null(symbols: Symbols) -> ir.Value:
    size = size_of(llvm.pointer())
    address = llvm.string(symbols, bytes(size))
    variable = symbols[address.owner.attributes["global_name"].value]
    variable.attributes["alignment"] = ir.IntegerAttr.get(llvm.integer(), 2 * size)
    return address
