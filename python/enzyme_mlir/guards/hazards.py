"""Finding the reads and writes that would lose a derivative if they met in one cell.

`Names` sorts the memory that a function is given by how it reaches it: through an active argument, through a constant
argument, or through a pointer in a global. A `Hazard` pairs accesses of two sorts, as `Kind` lists them.

Two reads through arguments are never a hazard. A user who passes one array as both `enzyme_dup` and `enzyme_const` is
asking for a partial derivative. Nobody means that by a global, so a read through a global is a hazard.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum

from mlir import ir

from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.analysis.aliases import allocation_of
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.memory import marked_groups
from enzyme_mlir.analysis.mixed import Mixed
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.traversal import ancestors, body_of


class Kind(IntEnum):
    """The ways in which two names can meet. `frontend/clang/runtime/guards/watch.c` knows these numbers."""

    CONSTANT_READ = 0
    """A read through a constant argument, after a write through an active one."""
    CONSTANT_WRITE = 1
    """A read through an active argument, after a write through a constant one or through a global."""
    GLOBAL_READ = 2
    """A read through a pointer that a global holds, and any access through an active argument, in either order."""


MESSAGES = {
    Kind.CONSTANT_READ: "this reads, through a constant argument, what the function has written through an active one",
    Kind.CONSTANT_WRITE: "this overwrites memory of an active argument under a name that has no shadow",
    Kind.GLOBAL_READ: "this reads memory of an active argument through a global, which has no shadow",
}
REMEDY = "pass that memory as an enzyme_dup argument wherever it is used, with the same shadow"


@dataclass(frozen=True)
class Hazard:
    """No access in `reads` may touch a cell after an access in `writes` has."""

    kind: Kind
    writes: tuple[Access, ...]
    reads: tuple[Access, ...]

    @property
    def culprit(self) -> ir.Operation:
        """An access under the name that has no shadow."""
        return (self.writes if self.kind is Kind.CONSTANT_WRITE else self.reads)[0].op

    @property
    def message(self) -> str:
        return f"{MESSAGES[self.kind]}, so a derivative would be lost; add enzyme_recorded, or {REMEDY}"


class Names:
    """The classes of memory that exist before a function runs, sorted by the name under which it reaches them."""

    def __init__(self, graph: Graph, request: Request) -> None:
        self.graph = graph
        self.activity = ActiveSet.for_request(graph, request.arguments, request.results)
        pairs = zip(body_of(graph.function).arguments, request.arguments, strict=True)
        references = [(argument, kind) for argument, kind in pairs if is_reference(argument.type)]
        self.active_arguments = [argument for argument, kind in references if kind.is_duplicated]
        self.active = set(with_pointees(map(graph.node, self.active_arguments)))
        constant = set(with_pointees(graph.node(argument) for argument, kind in references if kind.is_constant))
        held = set(with_pointees(inner for memory in graph.globals.values() for inner in memory.pointees.values()))
        self.accesses = [each for each in graph.accesses_in(graph.function) if moves_floats(each) and not _is_own(each)]
        # The address of a block that is freed may come again, as that of another.
        freed = {each.memory for each in graph.accesses_in(graph.function) if each.effect is Effect.FREE}
        self.behind_globals = held - self.active - freed - set(graph.globals.values())
        self.constant = constant - self.active - freed - self.behind_globals

    def matters(self, read: Access) -> bool:
        """Whether the value that is read can affect an active result."""
        loaded = [self.graph.node(result) for result in read.op.results] if read.reference is not None else []
        return not self.activity.useful.isdisjoint(loaded or [read.memory])

    def hazards(self) -> list[Hazard]:
        promised = self._promised()
        active, constant = self.active - promised, self.constant - promised
        useful_reads = [each for each in self.accesses if each.effect is Effect.READ and self.matters(each)]
        writes = [each for each in self.accesses if each.effect is Effect.WRITE]
        found = [
            self._in_order(Kind.CONSTANT_READ, _in(writes, active), _in(useful_reads, constant)),
            self._in_order(Kind.CONSTANT_WRITE, _in(writes, constant | self.behind_globals), _in(useful_reads, active)),
            Hazard(Kind.GLOBAL_READ, _in(self.accesses, self.active), _in(useful_reads, self.behind_globals)),
        ]
        return [hazard for hazard in found if hazard.writes and hazard.reads]

    def unwatched_reads(self, mixed: Mixed) -> tuple[Access, ...]:
        """The reads that may be a `CONSTANT_READ`, though they are of an active class. No watch can tell these."""
        given = Mixed(self.graph, self.active - self._promised(), body_of(self.graph.function).arguments)
        named = given.classes.intersection(self.graph.globals.values())
        changes = (each for each in self.accesses if each.effect is Effect.WRITE)
        writes = tuple(each for each in changes if each.memory in named or each.memory in given.reached_by(each.op))
        reads = (each for each in self.accesses if each.effect is Effect.READ and self.matters(each))
        doubtful = (each for each in reads if each.memory in mixed.reached_by(each.op))
        hazard = self._in_order(Kind.CONSTANT_READ, writes, _in(doubtful, self.active))
        return hazard.reads if hazard.writes else ()

    def _promised(self) -> set[Node]:
        """The memory behind `restrict` arguments. If it is written, C promises that it has no other name.

        A test at run time may have shown the same.
        """
        function = self.graph.function
        attributes = attributes_of(function).get("arg_attrs", ())
        arguments = list(zip(map(self.graph.node, body_of(function).arguments), attributes, strict=False))
        plain = {memory for memory, mark in arguments if "llvm.noalias" not in mark}
        return ({memory for memory, _ in arguments} - plain) | marked_groups(self.graph).keys()

    def _in_order(self, kind: Kind, writes: tuple[Access, ...], reads: tuple[Access, ...]) -> Hazard:
        """Leave out the reads that come before every write, and the writes that come after every read."""
        first = min((self._time(write).start for write in writes), default=0)
        last = max((self._time(read).stop for read in reads), default=0)
        return Hazard(
            kind,
            tuple(write for write in writes if self._time(write).start < last),
            tuple(read for read in reads if self._time(read).stop > first),
        )

    def _time(self, access: Access) -> range:
        return time_of(access.op, self.graph)


def time_of(op: ir.Operation, graph: Graph) -> range:
    """When an op may run, in the order of the function's ops. In a loop that is any time during the loop."""
    return graph.spans[(loops_around(op) or [op])[-1]]


def is_written(graph: Graph, position: int) -> bool:
    """Whether the function may write to the memory of this argument."""
    memory = graph.node(body_of(graph.function).arguments[position])
    accesses = graph.accesses_in(graph.function)
    return any(each.effect is Effect.WRITE and each.memory is memory and not _is_own(each) for each in accesses)


def _is_own(access: Access) -> bool:
    """Whether it goes straight to an allocation. That has no second name, even if it shares a class with an
    argument."""
    return access.reference is not None and allocation_of(access.reference) is not None


def _in(accesses: Iterable[Access], memory: Collection[Node]) -> tuple[Access, ...]:
    return tuple(access for access in accesses if access.memory in memory)


def loops_around(op: ir.Operation) -> list[ir.Operation]:
    """The loops that hold an op, innermost first."""
    return [outer for outer in ancestors(op) if outer.name in LOOPS]


def moves_floats(access: Access) -> bool:
    """Whether an access may read or write floats. One that a callee makes may, and so may one that moves bytes."""
    op, reference = access.op, access.reference
    if access.effect not in (Effect.READ, Effect.WRITE):
        return False
    if op.name in llvm.ACCESSES:
        return is_continuous(llvm.moved_by(op).type) or marks.HIDES_FLOATS.is_on(op)
    if reference is None or not isinstance(reference.type, ir.MemRefType):
        return True
    return is_continuous(reference.type.element_type)
