"""Filling the run-time table with the arrays whose pointers go where `rooms` cannot follow them.

A pointer *escapes* when it is stored, returned, made an integer or given to a library. Its array is then noted once,
where it is made. Only a pointer that has moved outside its array needs more, at the place where it escapes:

    func @f(%x, %i)                   func @f(%x, %i)
      store %x + 1 to %cell             begin();  note_argument(%x, bytes of %x)
      ...                               if %x + 1 is outside %x: note_stray(%x + 1, ...)
      %p = load %cell                   store %x + 1 to %cell
      return %p[%i]                     ...
                                        %p = load %cell;  %offset, %size = find(%p)
                                        assert that %p[%i] is inside;  end()

A program that looks no pointer up, and can leave none to a later call, gets nothing of this.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.api.bounds.callers import primals_and_shadows
from enzyme_mlir.api.bounds.lookups import holds_pointers, is_defined, only_borrows
from enzyme_mlir.api.bounds.numbers import Number
from enzyme_mlir.api.bounds.rooms import Rooms
from enzyme_mlir.api.bounds.sizes import merged_into
from enzyme_mlir.dialect.requests import REQUESTS
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, find, ops_in, users_of, walk

_MERGING = ("scf.", "arith.select")
_FOLLOWED = (
    *_MERGING,
    VIEW,
    "llvm.getelementptr",
    "llvm.load",
    "llvm.icmp",
    "llvm.intr.mem",
    "llvm.intr.lifetime",
    "llvm.intr.threadlocal",
)
_PASSING = ("func.", "llvm.call", "enzyme.")


class Escape(NamedTuple):
    op: ir.Operation
    pointer: ir.Value


def escapes_in(functions: Iterable[ir.Operation], rooms: Rooms) -> list[Escape]:
    """Call this before any check is built, since checks take addresses too."""
    ops = (op for function in functions for op in walk(function) if not op.name.startswith(_FOLLOWED))
    return [Escape(op, pointer) for op in ops for pointer in _escaping(op, rooms)]


def _escaping(op: ir.Operation, rooms: Rooms) -> list[ir.Value]:
    operands = list(op.operands)[:1] if op.name == "llvm.store" else op.operands
    if not (pointers := [each for each in operands if llvm.is_pointer(each.type)]):
        return []
    if op.name == "llvm.ptrtoint":
        is_followed = all(user.name in ("arith.subi", "arith.cmpi") for user in users_of(op.result))
        is_followed &= not rooms.lookups.world.makes_pointers_of_integers
    elif op.name in ("func.call", *REQUESTS):
        is_followed = bool(
            rooms.callers(rooms.symbols[op.attributes["callee" if op.name == "func.call" else "fn"].value])
        )
    else:
        is_followed = op.name == "llvm.call" and only_borrows(op)
    return [] if is_followed else pointers


def fill_table(entry: ir.Operation, escapes: list[Escape], rooms: Rooms) -> None:
    """Call this once all checks are built. `entry` is the function that Python calls."""
    lookups, symbols = rooms.lookups, rooms.symbols
    frees = [
        (call, freed, _sources(freed, rooms)[0])
        for function in find(symbols.module, "func.func")
        for call in find(function, "llvm.call")
        if (freed := libc.freed_by(call)) is not None
    ]
    may_keep = any(not escape.op.name.startswith(_PASSING) for escape in escapes)
    may_drop = any(map(_is_lost, (source for *_, sources in frees for source in sources)))
    if not lookups.asked and not (lookups.may_last and (may_keep or may_drop)):
        return
    if name_of(entry) in named_by(symbols.module):  # It would begin the table anew. C's entries are never called.
        return

    escaped: dict[ir.Value, None] = {}
    for op, pointer in _with_merges(escapes, lookups.asked):
        sources, has_moved = _sources(pointer, rooms)
        escaped |= dict.fromkeys(sources)
        if has_moved:
            with ir.InsertionPoint(op), op.location:
                _note_if_stray(pointer, rooms)
    for call, freed, sources in frees:
        if any(source in escaped or _is_lost(source) for source in sources):
            with ir.InsertionPoint(call), call.location:
                lookups.tell("forget", freed)
    makers = [op for op in map(defining_op, escaped) if op is not None]
    for op in makers:
        if op.name != "llvm.mlir.addressof" and not _is_argument(op, entry):
            with ir.InsertionPoint.after(op), op.location:
                if (size := rooms.bytes_made_by(op)) is not None:
                    lookups.tell("note", op.result, size, lookups.may_last and op.name == "llvm.call")
    _begin_and_end(entry, makers, rooms)


def _is_argument(op: ir.Operation, entry: ir.Operation) -> bool:
    return op.name == VIEW and op.operands[0] in list(body_of(entry).arguments)


def _is_lost(source: ir.Value) -> bool:
    op = defining_op(source)
    return op is None or op.name != "llvm.call" or not libc.allocator_of(op)


def _with_merges(escapes: list[Escape], asked: list[ir.Value]) -> Iterator[Escape]:
    """What flows into a merged pointer that is looked up escapes too. `asked` may grow meanwhile."""
    yield from escapes
    for pointer in asked:
        for source in merged_into(pointer):
            yield from (Escape(user, source) for user in users_of(source) if user.name.startswith(_MERGING))


def _sources(pointer: ir.Value, rooms: Rooms) -> tuple[list[ir.Value], bool]:
    """The pointers that this one may have started as, in any function, and whether it may have moved since."""
    sources, has_moved, pending, seen = [], False, [pointer], {pointer}
    while pending:
        value = pending.pop()
        op = defining_op(value)
        if op is not None and op.name == "llvm.getelementptr":
            earlier, has_moved = [op.operands[0]], True
        else:
            earlier = merged_into(value) or (_given_for(ir.BlockArgument(value), rooms) if op is None else [])
        sources += [] if earlier else [value]
        pending += [each for each in dict.fromkeys(earlier) if each not in seen]
        seen.update(earlier)
    return sources, has_moved


def _given_for(parameter: ir.BlockArgument, rooms: Rooms) -> list[ir.Value]:
    function, position = parameter.owner.owner.operation, parameter.arg_number
    callers = rooms.callers(function) if function.name == "func.func" and parameter.owner == body_of(function) else []
    given = ([op.operands[position]] if op.name == "func.call" else primals_and_shadows(op)[position] for op in callers)
    return [each for operands in given for each in operands if each is not None and holds_pointers(each)]


def _note_if_stray(pointer: ir.Value, rooms: Rooms) -> None:
    room = rooms.nearest(pointer)
    is_inside = room.offset.is_index_for(room.size)
    if is_inside is False:
        rooms.lookups.tell("note_stray", pointer, room.offset, room.size)
    elif is_inside is not True:
        with build.when(build.integer("xori", is_inside, 1)):
            rooms.lookups.tell("note_stray", pointer, room.offset, room.size)


def _begin_and_end(entry: ir.Operation, makers: list[ir.Operation], rooms: Rooms) -> None:
    """Arguments and globals are noted at the start, after the sizes that the checks have put there."""
    lookups, symbols = rooms.lookups, rooms.symbols
    start = next(op for op in ops_in(body_of(entry)) if op.name not in ("arith.constant", "memref.dim"))
    arguments = dict.fromkeys(op.operands[0] for op in makers if _is_argument(op, entry))
    with ir.InsertionPoint(start), entry.location:
        lookups.tell("begin", lookups.world.is_closed)
        for argument in arguments:
            view = build.op(VIEW, [argument], [llvm.pointer()])
            if (size := rooms.bytes_made_by(view)) is not None:
                lookups.tell("note_argument", view.result, size)
        for name in _escaped_globals(makers, symbols):
            address = llvm.address_of(name)
            lookups.tell("note", address, rooms.bytes_made_by(address.owner) or Number(0), lookups.may_last)
    for end in find(entry, "func.return"):
        with ir.InsertionPoint(end), end.location:
            lookups.tell("end")


def _escaped_globals(makers: list[ir.Operation], symbols: Symbols) -> list[str]:
    """Those whose address escapes, or is in the initial value of a global."""
    initial = [op for each in find(symbols.module, "llvm.mlir.global") for op in find(each, "llvm.mlir.addressof")]
    names = (op.attributes["global_name"].value for op in (*makers, *initial) if op.name == "llvm.mlir.addressof")
    return [name for name in dict.fromkeys(names) if is_defined(symbols[name])]
