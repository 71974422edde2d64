"""From the call that `__enzyme_fixed_point` leaves in a loop's body to the expansion of that loop."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_op, find, is_defined_in
from enzyme_mlir.rules.implicit.fixed_points import expand_loop
from enzyme_mlir.rules.implicit.settings import OPTIONS, Settings, dictionary
from enzyme_mlir.rules.implicit.steps import Trips
from enzyme_mlir.rules.implicit.unknowns import Extent
from enzyme_mlir.support.errors import InputError

ENTRY_POINT = "__enzyme_fixed_point"
_ELEMENTS = "elements"


def leave_mark(
    arrays: Sequence[tuple[ir.Value, ir.Value, ir.Type | None]], settings: Settings, symbols: Symbols
) -> None:
    """Build the call. An array is a pointer, a count, and the type of its cells if that is known."""
    operands = [value for pointer, count, _ in arrays for value in (pointer, count)]
    call = llvm.call_library(symbols, f"{marks.FIXED_POINT}.of_{len(arrays)}", operands)
    marks.INACTIVE.put(call)
    marks.FIXED_POINT.put(call, dictionary({name: getattr(settings, name) for name in OPTIONS}))
    call.attributes[_ELEMENTS] = ir.ArrayAttr.get([ir.TypeAttr.get(each or ir.NoneType.get()) for *_, each in arrays])


def expand_marked_loops(function: ir.Operation, symbols: Symbols) -> list[ir.Operation]:
    """Expand the innermost loop around each such call. Returns the new functions that hold copies of their bodies."""
    made = []
    while calls := [op for op in find(function, "llvm.call") if marks.FIXED_POINT.is_on(op)]:
        call = max(calls, key=lambda op: len([*ancestors(op)]))
        loop = _loop_around(call)
        if sum(_loop_around(other) == loop for other in calls) > 1:
            raise InputError(
                call.location, f"this loop calls {ENTRY_POINT} twice", hint="name all its arrays in one call"
            )
        extents, operands = dict[ir.Value, Extent](), list(call.operands)
        for pointer, count, element in zip(operands[::2], operands[1::2], call.attributes[_ELEMENTS], strict=True):
            with ir.InsertionPoint(loop), call.location:
                cell = (
                    stored_floats(loop, "an array", symbols)
                    if isinstance(element.value, ir.NoneType)
                    else element.value
                )
                extent = Extent(cell, build.cast_index(_count_before(loop, count), ir.IndexType.get()))
                extents |= dict.fromkeys(_arrays_behind(pointer, loop, symbols), extent)
        _refuse_ends(
            loop, {*extents, *(each for each, first in _carried(loop) if first in extents)}, Trips(loop), symbols
        )
        marks.FIXED_POINT.put(loop, marks.FIXED_POINT.of(call))
        loop.location = call.location
        call.erase()
        made += expand_loop(loop, symbols, extents)
    return made


def _loop_around(call: ir.Operation) -> ir.Operation:
    loop = next((op for op in ancestors(call) if op.name in ("scf.for", "scf.while")), None)
    if loop is None:
        raise InputError(call.location, f"{ENTRY_POINT} must be in the body of a loop")
    return loop


def _changes(what: str) -> InputError:
    message = f"{ENTRY_POINT}: {what} may change from one iteration to the next"
    return InputError(ir.Location.current, message, hint="put it in a local variable before the loop")


def _count_before(loop: ir.Operation, value: ir.Value) -> ir.Value:
    """Compute again, before the loop, a value that the user has promised to be the same in every iteration."""
    if not is_defined_in(value, loop):
        return value
    op = defining_op(value)
    if op is None or len(op.regions) or not (op.name == "llvm.load" or queries.has_no_effects(op)):
        raise _changes("the number of cells")
    before = {operand: _count_before(loop, operand) for operand in op.operands}
    return clone_with(op, before.get).results[ir.OpResult(value).result_number]


def _carried(loop: ir.Operation) -> list[tuple[ir.Value, ir.Value]]:
    trips = Trips(loop)
    return list(zip(trips.header, trips.initial, strict=True))


def _arrays_behind(pointer: ir.Value, loop: ir.Operation, symbols: Symbols) -> list[ir.Value]:
    """The pointers from before the loop that this one may be: itself, or all that it is swapped with."""
    trips = Trips(loop)
    if not (swapped := trips.sources(pointer)) <= {*trips.header}:
        _hoist(pointer, loop, symbols)
        return [pointer]
    for _ in trips.header:
        swapped |= {
            each
            for n, value in enumerate(trips.header)
            if value in swapped
            for each in trips.sources(trips.following(n))
        }
    return [first for value, first in _carried(loop) if value in swapped]


def _refuse_ends(
    holder: ir.Operation, arrays: set[ir.Value], trips: Trips, symbols: Symbols, callers: tuple[str, ...] = ()
) -> None:
    """The derivative works on copies of the arrays. A container would still have the original's end."""

    def is_in_array(value: ir.Value) -> bool:
        op = defining_op(value)
        if value not in arrays and op is not None and op.name in ("llvm.getelementptr", "llvm.ptrtoint"):
            return is_in_array(op.operands[0])
        return not arrays.isdisjoint({value, *trips.sources(value)})

    for op in find(holder, "llvm.icmp", "arith.subi", "arith.cmpi"):
        makers = [getattr(defining_op(each), "name", None) for each in op.operands]
        are_addresses = llvm.is_pointer(op.operands[0].type) or makers == ["llvm.ptrtoint"] * 2
        if are_addresses and "llvm.mlir.zero" not in makers and sum(map(is_in_array, op.operands)) == 1:
            message = "a fixed-point loop cannot measure one of its arrays against another pointer, such as its end"
            raise InputError(op.location, message, hint="take its size before the loop, and index it")
    for call in find(holder, "func.call"):
        callee = symbols[name := call.attributes["callee"].value]
        if has_body(callee) and name not in callers and any(given := [*map(is_in_array, call.operands)]):
            _refuse_ends(callee, {*compress(body_of(callee).arguments, given)}, trips, symbols, (*callers, name))


def _hoist(value: ir.Value, loop: ir.Operation, symbols: Symbols) -> None:
    if not is_defined_in(value, loop):
        return
    op = defining_op(value)
    is_steady = op is not None and op.name == "llvm.load" and llvm.pointer() not in _stored_types(loop, symbols)
    if op is None or len(op.regions) or not (queries.has_no_effects(op) or (is_steady and llvm.is_pointer(value.type))):
        raise _changes("the address of an array")
    for operand in op.operands:
        _hoist(operand, loop, symbols)
    op.move_before(loop)


def _stored_types(holder: ir.Operation, symbols: Symbols) -> set[ir.Type]:
    """Those that it stores, or any function that it calls."""
    callees = [symbols[name] for name in callees_first(named_by(holder), lambda name: named_by(symbols[name]))]
    stores = (store for each in (holder, *callees) for store in find(each, "llvm.store", "memref.store"))
    return {store.operands[0].type for store in stores}


def stored_floats(holder: ir.Operation, what: str, symbols: Symbols) -> ir.Type:
    """The type of the cells of an array that it writes, if it stores floats of only one type."""
    floats = [each for each in _stored_types(holder, symbols) if isinstance(each, ir.FloatType)]
    if len(floats) != 1:
        hint = "put enzyme_doubles or enzyme_floats before it"
        raise InputError(ir.Location.current, f"cannot tell the type of the numbers in {what}", hint=hint)
    return floats[0]
