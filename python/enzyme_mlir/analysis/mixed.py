"""Which references may lead to constant memory, though their class has a shadow.

A class is *mixed* if it is active, and holds the memory behind a constant pointer too:

    f(dup x, const c):  rows = {x, c};  return rows[i][0] * x[0]

That memory has no known size, so it gets no shadow of its own. It *is* its own shadow, and a derivative can tell it by
that at run time. Only the *doubtful* references need the test: here `c` and `rows[i]`, but not `x`. They are the
constant arguments, whatever is loaded or comes from a call, and all that is derived from these.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from mlir import ir

from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.traversal import body_of


class Mixed:
    """The mixed `classes` of one function, and its `doubtful` references."""

    def __init__(self, graph: Graph, classes: Collection[Node], arguments: Iterable[ir.Value]) -> None:
        self._graph = graph
        self.classes = set(classes)
        fetched = (result for op in {**graph.accesses, **graph.bindings} for result in op.results) if classes else ()
        found = [value for value in (*arguments, *fetched) if graph.node(value) in self.classes]
        self.doubtful = set(found)
        for value in found:
            found += (fresh := {*graph.derived.get(value, ())} - self.doubtful)
            self.doubtful |= fresh

    @staticmethod
    def for_request(graph: Graph, active: ActiveSet, activities: Sequence[Activity]) -> Mixed:
        """For the function that a user differentiates."""
        pairs = zip(body_of(graph.function).arguments, activities, strict=True)
        constant = [argument for argument, activity in pairs if activity.is_constant and llvm.is_pointer(argument.type)]
        return Mixed(graph, active.nodes.intersection(with_pointees(map(graph.node, constant))), constant)

    @staticmethod
    def for_members(graph: Graph, activities: Sequence[Activity]) -> Mixed:
        """For the memory that pointers behind a duplicated argument lead to. Its shadows may be missing."""
        pairs = zip(body_of(graph.function).arguments, activities, strict=True)
        holders = [
            graph.node(each) for each, activity in pairs if activity.is_duplicated and llvm.is_pointer(each.type)
        ]
        return Mixed(graph, with_pointees(inner for holder in holders for inner in holder.pointees.values()), ())

    @staticmethod
    def for_call(graph: Graph, mixed_ports: Collection[int]) -> Mixed:
        """For a callee, from what `ports_of` says of the call."""
        return Mixed(graph, [graph.ports[port] for port in mixed_ports], body_of(graph.function).arguments)

    def ports_of(self, call: ir.Operation) -> frozenset[int]:
        """The ports of the callee at which constant memory may arrive."""
        if not self.classes:
            return frozenset()
        ports = self._graph.bindings[call]
        reached = self.reached_by(call, ports)
        return frozenset(number for number, memory in enumerate(ports) if memory in reached)

    def reached_by(self, op: ir.Operation, more: Iterable[Node] = ()) -> set[Node]:
        """The mixed classes that `op` may reach through a doubtful operand, or by loading from one or from `more`."""
        operands = {value: self._graph.node(value) for value in op.operands}
        held = with_pointees(inner for memory in (*operands.values(), *more) for inner in memory.pointees.values())
        return self.classes & {*held, *(memory for value, memory in operands.items() if value in self.doubtful)}
