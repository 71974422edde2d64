"""From the call that `__enzyme_fixed_point` leaves in a loop's body to the expansion of that loop."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, defining_op, find, is_defined_in
from enzyme_mlir.rules.implicit.fixed_points import expand_loop
from enzyme_mlir.rules.implicit.settings import OPTIONS, Settings, dictionary
from enzyme_mlir.rules.implicit.steps import Trips
from enzyme_mlir.rules.implicit.unknowns import Extent
from enzyme_mlir.support.errors import InputError

ENTRY_POINT = "__enzyme_fixed_point"
_ELEMENTS = "elements"


def leave_mark(arrays: Sequence[tuple[ir.Value, Extent]], settings: Settings, symbols: Symbols) -> None:
    """Build the call. It takes each pointer and then its count."""
    operands = [value for pointer, extent in arrays for value in (pointer, extent.count)]
    call = llvm.call_library(symbols, f"{marks.FIXED_POINT}.of_{len(arrays)}", operands)
    marks.INACTIVE.put(call)
    marks.FIXED_POINT.put(call, dictionary({name: getattr(settings, name) for name in OPTIONS}))
    call.attributes[_ELEMENTS] = ir.ArrayAttr.get([ir.TypeAttr.get(extent.element) for _, extent in arrays])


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
                extent = Extent(element.value, build.cast_index(_count_before(loop, count), ir.IndexType.get()))
                extents |= dict.fromkeys(_arrays_behind(pointer, loop, symbols), extent)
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


def _arrays_behind(pointer: ir.Value, loop: ir.Operation, symbols: Symbols) -> list[ir.Value]:
    """The pointers from before the loop that this one may be. One that is swapped may be any that the loop carries."""
    trips = Trips(loop)
    if trips.sources(pointer) <= {*trips.header}:
        return [each for each in trips.initial if llvm.is_pointer(each.type)]
    _hoist(pointer, loop, symbols)
    return [pointer]


def _hoist(value: ir.Value, loop: ir.Operation, symbols: Symbols) -> None:
    if not is_defined_in(value, loop):
        return
    op = defining_op(value)
    is_steady = op is not None and op.name == "llvm.load" and not _stores_pointers(loop, symbols)
    if op is None or len(op.regions) or not (queries.has_no_effects(op) or (is_steady and llvm.is_pointer(value.type))):
        raise _changes("the address of an array")
    for operand in op.operands:
        _hoist(operand, loop, symbols)
    op.move_before(loop)


def _stores_pointers(loop: ir.Operation, symbols: Symbols) -> bool:
    callees = [symbols[name] for name in callees_first(named_by(loop), lambda name: named_by(symbols[name]))]
    stores = (store for holder in (loop, *callees) for store in find(holder, "llvm.store"))
    return any(llvm.is_pointer(store.operands[0].type) for store in stores)
