"""Loading a pointer or a size before a loop instead of in it, where the reverse sweep would tape it every time.

    for i in 0..n:                  p = load (0 < n ? &s->x : &null)
      p = load &s->x          ->    m = load (0 < n ? &s->m : &null)
      m = load &s->m                for i in 0..n:
      p[i * m] = ...                  p[i * m] = ...

The array then stays where it is and its subscripts are understood, so the loop can be vectorised, and its shadow is
tested once.

By C's rules of aliasing, a store changes no value of another type. A loop that does not run may have no `s` to read.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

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
# The names of types in clang's tags. They do not tell signed from unsigned.
_INTEGERS, _FLOATS = ("bool", "_Bool", "short", "int", "long", "long long"), ("float", "double", "long double")
_POINTERS, _POINTER = ("p1 ", "p2 ", "p3 ", "any p"), "any pointer"


def hoist_pointers(function: ir.Operation, symbols: Symbols) -> None:
    """This follows the raising of views, which tells the function's own arrays from the rest."""
    _hoist(function, symbols, lambda _: _loads_pointer, _changes_no_pointer)


def hoist_members(function: ir.Operation, symbols: Symbols) -> None:
    """Hoist integers, and the pointers that lead to them. This precedes the raising of views, which drops C's types."""

    def unchanged_by(loop: ir.Operation) -> Callable[[ir.Operation], bool]:
        stored = {_type_of(op) for op in find(loop, "llvm.store")}
        return lambda op: op.name == "llvm.load" and _type_of(op) in {*_INTEGERS, _POINTER} - stored

    hoist_invariants(function)
    _hoist(function, symbols, unchanged_by, lambda op: bool(_type_of(op)) if op.name == "llvm.store" else _is_quiet(op))


def _hoist(
    function: ir.Operation,
    symbols: Symbols,
    unchanged_by: Callable[[ir.Operation], Callable[[ir.Operation], bool]],
    is_understood: Callable[[ir.Operation], bool],
) -> None:
    """Inner loops come first, so a load leaves as many loops as it can."""
    null = functools.cache(lambda: _add_null(symbols))
    for op in reversed(find(function, "scf.for")):
        loop, is_unchanged = Loop(op), unchanged_by(op)
        if _invariant(loop, is_unchanged) and all(map(is_understood, walk(op))):
            while loads := _invariant(loop, is_unchanged):
                _move_out(loads, loop, null())
                hoist_invariants(op)


def _type_of(access: ir.Operation) -> str | None:
    """The C type of a load or store, if it is one of those that no other type may alias."""
    name = access_type(access) or "" if llvm.is_plain(access) else ""
    if name.startswith(_POINTERS):
        return _POINTER
    return name if name in (*_INTEGERS, *_FLOATS) else None


def _loads_pointer(op: ir.Operation) -> bool:
    """Its tag tells that it is no member of a union, and that the program keeps to the rules of aliasing."""
    is_plain = op.name == "llvm.load" and llvm.is_pointer(op.result.type) and llvm.is_plain(op)
    return is_plain and (access_type(op) or "").startswith(_POINTERS)


def _changes_no_pointer(op: ir.Operation) -> bool:
    if op.name in ("memref.store", "llvm.store"):
        type_ = op.operands[0].type
        is_number = isinstance(type_, ir.FloatType) or type_ == llvm.integer(32)
        return is_number or (op.name == "memref.store" and allocation_of(op.operands[1]) is not None)
    return _is_quiet(op)


def _is_quiet(op: ir.Operation) -> bool:
    return op.name in _CHANGE_NOTHING or (op.name == "llvm.load" and llvm.is_plain(op)) or queries.has_no_effects(op)


def _invariant(loop: Loop, is_unchanged: Callable[[ir.Operation], bool]) -> list[ir.Operation]:
    return [op for op in loop.ops if is_unchanged(op) and not loop.defines(op.operands[0])]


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
