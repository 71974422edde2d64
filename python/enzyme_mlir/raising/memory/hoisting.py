"""Loading a pointer or a size before a loop instead of in it, where the reverse sweep would tape it every time.

    for i in 0..n:                  p = load (0 < n ? &s->x : &null)
      p = load &s->x          ->    m = load (0 < n ? &s->m : &null)
      m = load &s->m                for i in 0..n:
      p[i * m] = ...                  p[i * m] = ...

The array then stays where it is and its subscripts are understood, so the loop can be vectorised, and its shadow is
tested once.

By C's rules of aliasing, a store changes no value of another type. A loop that does not run may have no `s` to read.
Once it reads one member of `s`, though, all are there, also those that it reads under a branch or after an `exit`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from itertools import takewhile

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.aliases import allocation_of
from enzyme_mlir.ir import build, llvm, queries, stand_ins
from enzyme_mlir.ir.control import SEQUENTIAL
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, defining_op, find, is_defined_in, ops_in, walk
from enzyme_mlir.prepare.hoisting import hoist_pure_ops
from enzyme_mlir.prepare.uplift import uplift_loops
from enzyme_mlir.raising.memory.byte_types import access_type

_CHANGE_NOTHING = (*SEQUENTIAL, "scf.yield", "scf.condition", "memref.load", "memref.alloc", "memref.dealloc")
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

    def is_understood(op: ir.Operation) -> bool:
        return bool(_type_of(op)) if op.name == "llvm.store" else _is_quiet(op)

    hoist_pure_ops(function)
    if [op for op in reversed(find(function, "scf.while")) if _hoist_bound(op, unchanged_by(op), is_understood)]:
        uplift_loops(function)
    _hoist(function, symbols, unchanged_by, is_understood)


def _hoist_bound(
    loop: ir.Operation, is_unchanged: Callable[[ir.Operation], bool], is_understood: Callable[[ir.Operation], bool]
) -> bool:
    """Take loads out of the test of a while loop, which runs at least once. The loop may then prove to be counted."""

    def invariant() -> list[ir.Operation]:
        reached = _surely_run(body_of(loop))
        return [op for op in reached if is_unchanged(op) and not is_defined_in(op.operands[0], loop)]

    if not invariant() or not all(map(is_understood, walk(loop))):
        return False
    while loads := invariant():
        for load in loads:
            load.move_before(loop)
        hoist_pure_ops(loop)
    return True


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
                hoist_pure_ops(op)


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
    if op.name == "llvm.call" and (libc.called_by(op).only_prints or libc.called_by(op).stops_program):
        return True
    return op.name in _CHANGE_NOTHING or (op.name == "llvm.load" and llvm.is_plain(op)) or queries.has_no_effects(op)


def _surely_run(block: ir.Block) -> list[ir.Operation]:
    """The ops before the first that may end the program."""

    def goes_on(op: ir.Operation) -> bool:
        calls = find(op, "llvm.call") if len(op.regions) or op.name == "llvm.call" else []
        return not any(libc.called_by(call).stops_program for call in calls)

    return list(takewhile(goes_on, ops_in(block)))


def _invariant(loop: Loop, is_unchanged: Callable[[ir.Operation], bool]) -> list[ir.Operation]:
    """The loads that may run before the loop, if it runs at all."""
    sure = [op for op in _surely_run(loop.body) if op.name == "llvm.load" and not loop.defines(op.operands[0])]
    structs = {_struct_read_by(load) for load in sure} - {None}
    loads = (op for op in find(loop.op, "llvm.load") if is_unchanged(op))
    return [load for load in loads if load in sure or _struct_read_by(load) in structs]


def _struct_read_by(load: ir.Operation) -> tuple[ir.Value, ir.Type] | None:
    """The address and the type of the outermost struct that the load reads a member of."""
    found, pointer = None, load.operands[0]
    while (op := defining_op(pointer)) is not None and op.name == "llvm.getelementptr" and len(op.operands) == 1:
        pointer, type_ = op.operands[0], op.attributes["elem_type"].value
        if not llvm.is_struct(type_) or llvm.indices_of(op)[0]:
            return None
        found = pointer, type_
    return found


def _move_out(loads: list[ir.Operation], loop: Loop, null: str) -> None:
    def move_address(pointer: ir.Value) -> None:
        if loop.defines(pointer):
            move_address(pointer.owner.operands[0])
            pointer.owner.move_before(loop.op)

    with ir.InsertionPoint(loop.op), loop.op.location:
        is_skipped, address = build.integer("xori", loop.runs(), 1), llvm.address_of(null)
        for load in loads:
            move_address(load.operands[0])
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
