"""Which classes of memory may alias, and whether memory changes before the reverse sweep comes back for it.

Two classes of a `Graph` are apart, unless both are *shared*: memory that the function did not allocate, or has let
escape. All shared classes form one *alias group*, unless marks divide them, and every other class is a group of its
own. For each group we keep the positions of its reads and writes in program order, so that a question about a stretch
of code is a binary search.

Within a group, the members of one struct are apart: `s->state[i] = ...` does not change `s->weights[j]`. Each such
access touches a known `Part` of what lies behind the pointer `s`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.nodes import Node, Origin, with_pointees
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_block, defining_op, find


class Part(NamedTuple):
    """A range of the bytes behind a pointer."""

    pointer: ir.Value
    start: int
    stop: int

    def is_apart_from(self, other: Part | None) -> bool:
        if other is None or other.pointer != self.pointer:
            return False
        return self.stop <= other.start or other.stop <= self.start


class Memory:
    """The alias groups of one function.

    `exclusive` ports alias no other. `overwritten` is None outside split mode; in it, these ports may change between
    the two sweeps.
    """

    def __init__(
        self, graph: Graph, symbols: Symbols, exclusive: Collection[int], overwritten: Collection[int] | None
    ) -> None:
        self._graph = graph
        self.is_split = overwritten is not None
        self._shared = self._find_shared(symbols) - {graph.ports[port] for port in exclusive}
        self._groups = marked_groups(graph)
        self._overwritten = {self.alias_group(graph.ports[port]) for port in overwritten or ()}
        self._reads: dict[Node, list[int]] = defaultdict(list)
        self._writes: dict[Node, list[int]] = defaultdict(list)
        self._frees: dict[Node, list[ir.Operation]] = defaultdict(list)
        self._parts: dict[ir.Operation, Part | None] = {}
        for access in graph.accesses_in(graph.function):
            group, position = self.alias_group(access.memory), graph.spans[access.op].start
            if access.effect in (Effect.READ, Effect.CLOBBER):
                self._reads[group].append(position)
            if access.effect is Effect.FREE and access.reference is not None:
                self._frees[group].append(access.op)
            elif access.effect is not Effect.READ:
                self._writes[group].append(position)
        for table in (self._reads, self._writes):
            table[graph.world] = sorted([*table[graph.world], *(graph.spans[op].start for op in graph.opaque)])

    def _find_shared(self, symbols: Symbols) -> set[Node]:
        """Memory that we did not allocate, or have let escape, may be any other such memory, unless it is constant."""
        graph = self._graph
        arguments = [graph.node(argument) for argument in body_of(graph.function).arguments]
        variables = [node for name, node in graph.globals.items() if "constant" not in symbols[name].attributes]
        unknown = [
            node for node in graph.classes() if node.escape or any(root.origin is Origin.UNKNOWN for root in node.roots)
        ]
        return set(with_pointees([*arguments, *variables, *unknown]))

    def forget_write(self, op: ir.Operation, memory: Node) -> None:
        """For a store that the derivative leaves out."""
        self._writes[self.alias_group(memory)].remove(self._graph.spans[op].start)

    def alias_group(self, memory: Node) -> Node:
        """Two classes may overlap only if they are in one group. The world stands for all memory that is not ours."""
        return self._groups.get(memory, self._graph.world) if memory in self._shared else memory

    def readers_group(self, memory: Node) -> Node:
        """The group within which reads may meet. Marks set memory that is only read apart from the writes alone."""
        group = self.alias_group(memory)
        return group if self._writes[group] or memory not in self._shared else self._graph.world

    def is_shared(self, memory: Node) -> bool:
        """Whether code outside the function may have a name for this memory."""
        return memory in self._shared

    def may_alias(self, one: Node, other: Node) -> bool:
        """Whether two classes may overlap."""
        return self.alias_group(one) is self.alias_group(other)

    def is_read(self, memory: Node, start: int) -> bool:
        """Whether an op at or after position `start` may read this memory."""
        return _any_between(self._reads[self.alias_group(memory)], start, len(self._graph.ops))

    def changes(self, memory: Node, start: int, horizon: ir.Block, reader: ir.Operation | None = None) -> bool:
        """Whether this memory may be written or freed between position `start` and the reverse of `horizon`.

        `horizon` is the function's body or a replayed iteration. Its own frees do not count, since the sweeps put them
        off until its reverse has run. Split mode cannot, because the function returns first. If `reader` is a load,
        only the part that it reads counts.
        """
        stop = self._graph.spans[horizon.owner.operation].stop
        return self._is_written(self.alias_group(memory), start, stop, reader) or self.is_lost(memory, start, horizon)

    def writers(self, memory: Node, positions: range) -> list[ir.Operation]:
        """The ops at these positions that may write this memory."""
        writes = self._writes[self.alias_group(memory)]
        between = writes[bisect_left(writes, positions.start) : bisect_left(writes, positions.stop)]
        return [self._graph.ops[position] for position in between]

    def is_lost(self, memory: Node, start: int, horizon: ir.Block) -> bool:
        """As `changes`, but for all that is not a write of this function."""
        graph, group = self._graph, self.alias_group(memory)
        owner = horizon.owner.operation
        returns_first = self.is_split and owner == graph.function
        stop = graph.spans[owner].stop

        def ends_early(op: ir.Operation) -> bool:
            return op.block != horizon or returns_first

        return (
            (returns_first and group in self._overwritten)
            or any(start <= graph.spans[free].start < stop and ends_early(free) for free in self._frees[group])
            or any(
                root.origin is Origin.STACK and self.is_made_in(root.op, owner) and ends_early(root.op)
                for root in memory.roots
            )
        )

    def _is_written(self, group: Node, start: int, stop: int, reader: ir.Operation | None) -> bool:
        writes = self._writes[group]
        between = range(bisect_left(writes, start), bisect_left(writes, stop))
        if not between or reader is None or (part := self._part_of(reader)) is None:
            return bool(between)
        return not all(part.is_apart_from(self._part_of(self._graph.ops[writes[each]])) for each in between)

    def _part_of(self, op: ir.Operation) -> Part | None:
        if op not in self._parts:
            self._parts[op] = _part_touched(op, body_of(self._graph.function))
        return self._parts[op]

    def is_made_in(self, op: ir.Operation | None, outer: ir.Operation) -> bool:
        return op is not None and self._graph.spans[op].start in self._graph.spans[outer][1:]

    def is_local_to(self, memory: Node, op: ir.Operation) -> bool:
        """Whether only ops inside `op` allocate this memory."""
        own = bool(memory.roots) and memory not in self._shared
        return own and all(self.is_made_in(root.op, op) for root in memory.roots)

    def outer_accesses(self, loop: ir.Operation) -> list[Access]:
        """The accesses in a loop to memory that the loop does not allocate."""
        return [access for access in self._graph.accesses_in(loop) if not self.is_local_to(access.memory, loop)]

    def is_fresh(self, returned: ir.Value) -> bool:
        """Whether this is heap memory that the function makes and leaves to its caller to free."""
        memory = self._graph.node(returned)
        is_freed = any(returned in list(free.operands) for free in self._frees[memory])
        is_heap = all(root.origin is Origin.HEAP for root in memory.roots)
        return is_heap and self.is_local_to(memory, self._graph.function) and not is_freed

    def is_confined(self, memory: Node) -> bool:
        """Whether this is one allocation, holding no references, and reached only directly or through views."""
        if memory.travels or memory.pointees or len(memory.roots) != 1:
            return False
        return memory.roots[0].origin in (Origin.HEAP, Origin.STACK)


def marked_groups(graph: Graph) -> dict[Node, Node]:
    """For each class that a test at run time has put in a `GROUP`, the first class of that group."""
    first: dict[int, Node] = {}
    marked = (
        (op, graph.node(op.operands[-1])) for op in find(graph.function, VIEW, *llvm.ACCESSES) if marks.GROUP.is_on(op)
    )
    return {memory: first.setdefault(marks.GROUP.of(op).value, memory) for op, memory in marked}


def _part_touched(op: ir.Operation, body: ir.Block) -> Part | None:
    """None unless `op` loads or stores through a view of a pointer, which is the same throughout the function."""
    if op.name not in ("memref.load", "memref.store"):
        return None
    buffer, *indices = list(op.operands)[op.name == "memref.store" :]
    view = defining_op(buffer)
    if view is None or not is_view(view) or len(indices) != 1 or defining_block(view.operands[0]) != body:
        return None
    if (index := constant_of(indices[0])) is not None and (size := size_of(buffer.type.element_type)):
        return Part(view.operands[0], int(index) * size, (int(index) + 1) * size)
    bounds = list(marks.WITHIN.of(op)) if marks.WITHIN.is_on(op) else []
    return Part(view.operands[0], *bounds) if len(bounds) == 2 else None


def _any_between(positions: list[int], start: int, stop: int) -> bool:
    first = bisect_left(positions, start)
    return first < len(positions) and positions[first] < stop
