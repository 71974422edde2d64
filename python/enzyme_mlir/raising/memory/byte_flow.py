"""A graph of where bytes go while they are neither floats nor pointers: through integers, memory and copies.

Its nodes are the integer values, and a `Read` and a `Written` for each span of memory. Each op adds edges for the bytes
that it moves. Then every `Written` gets an edge to every `Read` that overlaps it:

    %w = llvm.load %p : i64          Read(span of %p) -> %w
    %v = arith.xori %w, %c           %w -> %v
    llvm.store %v, %q                %v -> Written(span of %q) -> Read(any span that overlaps it)

The graph ignores the order of the ops. Its users ask only which nodes can reach which.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import constant_of, walk
from enzyme_mlir.raising.memory.byte_types import Contents, Object
from enzyme_mlir.raising.memory.spans import Span, Spans
from enzyme_mlir.raising.memory.value_flow import moves_of

ATOMICS = ("llvm.atomicrmw", "llvm.cmpxchg")
COPIES = ("llvm.intr.memcpy", "llvm.intr.memmove")

Edge = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Read:
    """The node for the bytes that come out of a span."""

    span: Span


@dataclass(frozen=True)
class Written:
    """The node for the bytes that go into a span."""

    span: Span


def is_bits(value: ir.Value) -> bool:
    """Whether the value consists of integers only."""
    return all(isinstance(kind, ir.IntegerType) for kind in llvm.scalar_kinds(value.type))


def in_registers(op: ir.Operation, function: str, symbols: Symbols) -> list[Edge]:
    """The edges for what an op of `function` moves between values, without going through memory."""
    if moves := list(moves_of(op, function, symbols)):
        return [*moves]
    if op.name in ("arith.cmpi", "llvm.icmp", "llvm.call", *ATOMICS):
        return []
    return [(operand, result) for result in filter(is_bits, op.results) for operand in filter(is_bits, op.operands)]


def reached(starts: Iterable[Hashable], edges: Iterable[Edge]) -> set[Hashable]:
    """The nodes that a path leads to from `starts`, these included."""
    successors = defaultdict(list)
    for source, target in edges:
        successors[source].append(target)
    found = list(starts)
    for each in found:
        found += successors.pop(each, ())
    return set(found)


def leading_to(ends: Iterable[Hashable], edges: Iterable[Edge]) -> set[Hashable]:
    """The nodes from which a path leads to `ends`, these included."""
    return reached(ends, ((target, source) for source, target in edges))


class ByteFlow:
    """The graph of some functions that are raised, but are still control-flow graphs."""

    def __init__(self, functions: Sequence[ir.Operation], symbols: Symbols) -> None:
        self.contents = Contents(functions, symbols)
        self.spans = Spans(self.contents)
        self.ops: list[ir.Operation] = []
        self.reads: list[tuple[ir.Operation, Read]] = []
        """Loads of integers, and copies."""
        self.writes: list[tuple[ir.Operation, Written]] = []
        """Stores of integers, copies and fills."""
        self._edges: list[Edge] = []
        for function in functions:
            for op in walk(function):
                self.ops.append(op)
                self._edges += in_registers(op, name_of(function), symbols)
                self._add_memory(op)

    @property
    def ends(self) -> list[tuple[ir.Operation, Read | Written]]:
        return [*self.reads, *self.writes]

    def _add_memory(self, op: ir.Operation) -> None:
        if op.name in (*COPIES, "llvm.intr.memset"):
            target, source, size = op.operands
            count = None if (known := constant_of(size)) is None else int(known)
            origin = self._read(op, self.spans.of_bytes(source, count)) if op.name in COPIES else source
            self._edges.append((origin, self._written(op, self.spans.of_bytes(target, count))))
        if op.name in ("llvm.load", *ATOMICS) and is_bits(op.result):
            self._edges.append((self._read(op, self.spans.of_access(op)), op.result))
        if op.name in ("llvm.store", *ATOMICS) and is_bits(stored := op.operands[-1 if op.name in ATOMICS else 0]):
            self._edges.append((stored, self._written(op, self.spans.of_access(op))))

    def _read(self, op: ir.Operation, span: Span) -> Read:
        self.reads.append((op, Read(span)))
        return Read(span)

    def _written(self, op: ir.Operation, span: Span) -> Written:
        self.writes.append((op, Written(span)))
        return Written(span)

    def edges(self, more: Iterable[Edge] = (), ends: Iterable[Hashable] = ()) -> list[Edge]:
        """Our edges and `more`, and those from writes to reads. The spans in `ends` are connected too."""
        edges = [*self._edges, *more]
        nodes = dict.fromkeys([*(node for edge in edges for node in edge), *ends])
        reads = self._by_family(node for node in nodes if isinstance(node, Read))
        for written in (node for node in nodes if isinstance(node, Written)):
            relatives = reads[self.spans.family(written.span.object)[0]]
            edges += [(written, read) for read in relatives if written.span.overlaps(read.span)]
        return edges

    def overlapping(self, spans: Iterable[Span]) -> Callable[[Span], bool]:
        """A test for whether a span overlaps any of these."""
        known = self._by_family(map(Read, dict.fromkeys(spans)))
        return lambda span: any(span.overlaps(each.span) for each in known[self.spans.family(span.object)[0]])

    def _by_family(self, reads: Iterable[Read]) -> dict[Object, list[Read]]:
        families = defaultdict(list)
        for read in reads:
            families[self.spans.family(read.span.object)[0]].append(read)
        return families
