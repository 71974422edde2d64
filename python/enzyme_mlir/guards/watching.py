"""Testing hazards between pointers. A copy of the function reports the bytes that it touches to a run-time *watch*.

    f(dup out, const in):                 watch_begin()
      for i in [0, n)                     watch_note(write, out, 0, 8 n)
        out[i] = in[n - 1 - i] ...        for i in [0, n) ...
                                          watch_note(read, in, 0, 8 n)
                                          assert not watch_end()

The watch is in `frontend/clang/runtime/guards/watch.c`. Each access is noted as it is made, unless a whole loop nest
can be noted at once. Then its writes are noted before the nest, and its reads after it. A callee gets a copy for each
way in which its memory is watched. The watch ends with the function, so what the reverse sweep runs again is not noted
again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards import globals as named
from enzyme_mlir.guards.footprints import Footprint, buffer_of, reads_before_writing
from enzyme_mlir.guards.hazards import Hazard, Kind, Names, loops_around, moves_floats, time_of
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of, users_name_of
from enzyme_mlir.ir.traversal import body_of, constant_of, terminator_of, walk
from enzyme_mlir.raising.memory.addresses import bytes_touched, is_declared_floats, pointer_behind

BEGIN, NOTE, END = (f"enzyme.watch_{name}" for name in ("begin", "note", "end"))
"""A module that declares the first is linked with `watch.c`."""


class Role(NamedTuple):
    """The part that the reads, or the writes, of one class of memory play in a hazard."""

    effect: Effect
    kind: Kind
    is_read: bool


RolesOf = Callable[[ir.Operation, Node], frozenset[Role]]
_ORDERED = frozenset({Kind.CONSTANT_READ, Kind.CONSTANT_WRITE})


def watched(request: Request, program: Program, symbols: Symbols, callees_first: Sequence[str]) -> ir.Operation | None:
    """A copy of the request's function that stops where two names meet. None if they cannot."""
    graph = program.graph(request.function)
    if not any(llvm.is_pointer(argument.type) for argument in body_of(graph.function).arguments):
        return None
    ops = [op for name in callees_first for op in program.graph(name).ops]
    # With run-time activity any pointer may be its own shadow. In a playback of a log, the pointers are not real.
    if any(marks.RUNTIME_ACTIVITY.is_on(op) or marks.GHOST.is_on(op) for op in ops if op.name in llvm.ACCESSES):
        return None
    names = Names(graph, request)
    hazards = names.hazards() if symbols.find(BEGIN) is not None else []
    ranges = named.ranges_of_globals(names, symbols)
    if not hazards and not ranges:
        return None
    inner = [
        int(constant_of(op.operands[0]) or 0) for op in ops if op.name == "llvm.call" and llvm.callee_of(op) == BEGIN
    ]
    return _Watcher(program, symbols, ranges, depth=1 + max(inner, default=-1)).outermost(request, names, hazards)


class _Watcher:
    """`depth` counts the watches that run inside this one, for nested requests."""

    def __init__(self, program: Program, symbols: Symbols, ranges: Sequence[named.Range], depth: int) -> None:
        self._program, self._symbols, self._ranges, self._depth = program, symbols, ranges, depth
        self._copies: dict[tuple[object, ...], ir.Operation] = {}
        self._pending: list[Callable[[], None]] = []

    def outermost(self, request: Request, names: Names, hazards: Sequence[Hazard]) -> ir.Operation:
        chosen: dict[tuple[ir.Operation, Node], set[Role]] = defaultdict(set)
        for hazard in hazards:
            for is_read, accesses in enumerate((hazard.writes, hazard.reads)):
                for access in accesses:
                    chosen[access.op, access.memory].add(Role(access.effect, hazard.kind, bool(is_read)))
        graph, copy = names.graph, self._copy(request.function)
        self._instrument(graph, copy, lambda op, memory: frozenset(chosen[op, memory]), names.active, _ORDERED)
        for instrument in self._pending:
            instrument()

        body = body_of(copy)
        with ir.InsertionPoint.at_block_begin(body), graph.function.location:
            for original, argument in zip(body_of(graph.function).arguments, body.arguments, strict=True):
                if original in names.active_arguments and llvm.is_pointer(argument.type):
                    named.require_outside(argument, self._ranges)
                    if any(hazard.kind is Kind.GLOBAL_READ for hazard in hazards):
                        self._note(Kind.GLOBAL_READ, False, argument, build.index(0), build.index(1))
        if hazards:
            with ir.InsertionPoint.at_block_begin(body), graph.function.location:
                self._call(BEGIN)
            with ir.InsertionPoint(terminator_of(body)), graph.function.location:
                met = self._call(END, results=[llvm.integer()]).result
                for hazard in hazards:
                    with hazard.culprit.location:
                        is_apart = build.compare("eq", build.integer("andi", met, 1 << hazard.kind), 0)
                        build.require(is_apart, hazard.message)
        return copy

    def _copy(self, name: str) -> ir.Operation:
        copy = self._symbols.add_copy(self._program.graph(name).function, f"{name}.watched")
        marks.USERS_NAME.put(copy, ir.StringAttr.get(users_name_of(self._symbols[name])))
        return copy

    def _instrument(
        self, graph: Graph, copy: ir.Operation, roles_of: RolesOf, active: Collection[Node], unwritten: frozenset[Kind]
    ) -> None:
        """At its start the function follows no write of the `unwritten` kinds, so its early reads need no note."""
        writes = _times_of_writes(graph, roles_of)
        twins = dict(zip(graph.ops, walk(copy), strict=True))
        active_floats = {each.memory for each in graph.accesses_in(graph.function) if moves_floats(each)} & {*active}
        nests: dict[tuple[ir.Operation, Kind], list[tuple[ir.Operation, ir.Value | None, bool]]] = defaultdict(list)
        for op, twin in twins.items():
            outermost = (loops_around(twin) or [twin])[-1] if op in graph.accesses else twin
            for access in filter(moves_floats, graph.accesses.get(op, ())):
                for role in sorted(roles_of(op, access.memory), key=lambda role: role[1:]):
                    is_early = role.is_read and role.kind in unwritten and time_of(op, graph).stop <= writes[role.kind]
                    if role.effect is access.effect and not is_early:
                        nests[outermost, role.kind].append((twin, _reference_in(twin, access), role.is_read))
        for (_, kind), accesses in list(nests.items()):
            self._note_all(kind, accesses)
        for op, twin in twins.items():
            if op in graph.bindings and op.name == "func.call" and not marks.INACTIVE.is_on(op):
                ports, time = graph.bindings[op], time_of(op, graph)
                still = frozenset(k for k in unwritten if (time.stop if loops_around(op) else time.start) <= writes[k])
                self._redirect(twin, [roles_of(op, each) for each in ports], [each in active for each in ports], still)
            elif op.name == "llvm.load" and graph.node(op.result) in active_floats:
                with ir.InsertionPoint.after(twin), op.location:
                    named.require_outside(twin.result, self._ranges)

    def _redirect(
        self,
        call: ir.Operation,
        roles: Sequence[frozenset[Role]],
        are_active: Sequence[bool],
        unwritten: frozenset[Kind],
    ) -> None:
        name = call.attributes["callee"].value
        graph = self._program.graph(name)
        by_port = dict(zip(graph.ports, roles, strict=True))
        active = {port for port, is_active in zip(graph.ports, are_active, strict=True) if is_active and self._ranges}
        if not any(roles) and not any(port.pointees for port in active):
            return
        key = (name, unwritten, *roles, *(port in active for port in graph.ports))
        if key not in self._copies:
            copy = self._copies[key] = self._copy(name)

            def roles_of(_: ir.Operation, memory: Node) -> frozenset[Role]:
                return by_port.get(memory, frozenset())

            self._pending.append(lambda: self._instrument(graph, copy, roles_of, active, unwritten))
        call.attributes["callee"] = ir.FlatSymbolRefAttr.get(name_of(self._copies[key]))

    def _note_all(self, kind: Kind, accesses: Sequence[tuple[ir.Operation, ir.Value | None, bool]]) -> None:
        """Note the accesses of one kind of hazard in one outermost loop.

        If order matters, they are all noted ahead or none is. Noting only some ahead would mix up their order.
        """
        accesses = sorted(accesses, key=lambda access: not access[2])  # Reads first, as when working in place.
        footprints = [(Footprint.of(op), is_read) for op, _, is_read in accesses]
        outermost = {footprint.loops[-1:] for footprint, _ in footprints}
        is_ordered = kind is not Kind.GLOBAL_READ and len({is_read for _, is_read in footprints}) == 2
        writes = [footprint.access for footprint, is_read in footprints if not is_read]
        for (op, reference, is_read), (footprint, _) in zip(accesses, footprints, strict=True):
            if reference is None or pointer_behind(reference) is None:  # A callee makes it, or it is to a memref.
                continue
            with op.location:
                if kind is Kind.GLOBAL_READ and is_read:
                    self._note_start(pointer_behind(reference))
                if footprint.loops and (not is_ordered or len(outermost) == 1):
                    self._note_footprint(kind, footprint, is_read, writes if is_ordered else [])
                else:
                    with ir.InsertionPoint(op) if is_read else ir.InsertionPoint.after(op):
                        self._note(kind, is_read, *bytes_touched(op, reference))

    def _note_start(self, pointer: ir.Value) -> None:
        """Note the pointer itself. A global that points to the start of an active array names all of that array."""
        if is_declared_floats(pointer):
            with ir.InsertionPoint.after(pointer.owner):
                self._note(Kind.GLOBAL_READ, True, pointer, build.index(0), build.index(1))

    def _note_footprint(self, kind: Kind, footprint: Footprint, is_read: bool, writes: Sequence[ir.Operation]) -> None:
        buffer, nest = buffer_of(footprint.access), footprint.loops[-1]
        pointer, size = pointer_behind(buffer), size_of(buffer.type.element_type)
        with ir.InsertionPoint(nest):
            span = [build.integer("muli", index, size) for index in footprint.indices()]
            if not is_read:
                self._note(kind, False, pointer, *span)
                return
        is_elementwise = bool(writes) and all(
            reads_before_writing(footprint.access, each, footprint.loops) for each in writes
        )
        targets = {pointer_behind(buffer_of(write)) for write in writes} if is_elementwise else set()
        target = targets.pop() if len(targets) == 1 else None
        if target is None:
            with ir.InsertionPoint.after(nest):
                self._note(kind, True, pointer, *span)
            return
        for place, relation in ((ir.InsertionPoint(nest), "eq"), (ir.InsertionPoint.after(nest), "ne")):
            with place, build.when(llvm.compare_pointers(relation, pointer, target)):
                self._note(kind, True, pointer, *span)

    def _note(self, kind: Kind, is_read: bool, pointer: ir.Value, start: ir.Value, stop: ir.Value) -> None:
        numbers = [build.constant(llvm.integer(), number) for number in (kind, is_read)]
        self._call(NOTE, *numbers, pointer, *(build.cast_index(each, llvm.integer()) for each in (start, stop)))

    def _call(self, name: str, *operands: ir.Value, results: Sequence[ir.Type] = ()) -> ir.Operation:
        depth = build.constant(llvm.integer(), self._depth)
        return llvm.call_library(self._symbols, name, [depth, *operands], results)


def _times_of_writes(graph: Graph, roles_of: RolesOf) -> dict[Kind, int]:
    """For each kind of hazard, the earliest time at which the function may make one of its writes."""
    times = dict.fromkeys(Kind, len(graph.ops))
    for access in graph.accesses_in(graph.function):
        for role in roles_of(access.op, access.memory):
            if role.effect is access.effect and not role.is_read:
                times[role.kind] = min(times[role.kind], time_of(access.op, graph).start)
    return times


def _reference_in(twin: ir.Operation, access: Access) -> ir.Value | None:
    """The operand of the copy of an op that stands for the reference of its access."""
    return None if access.reference is None else twin.operands[list(access.op.operands).index(access.reference)]
