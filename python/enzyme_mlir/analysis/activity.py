"""Which values and ops carry a derivative.

A value is *varied* if an active input flows to it, *useful* if it flows to an active output, and *active* if both.
So this is two searches of the function's `Graph`, one forwards and one backwards. With only `%x` active:

    %a = sin %x         varied and useful: active
    %b = cos %x         varied, but it reaches no output
    %c = exp %k         useful, but no input reaches it
    return %a * %c

A class of memory has a shadow if it is active, or if it holds references to memory that has one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from mlir import ir

from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Node, reachable, with_pointees
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir.traversal import body_of

_CHANGES = (Effect.WRITE, Effect.FREE)


class ActiveSet:
    """The active values and ops of one function, for one choice of active inputs and outputs.

    `shadowed` memory gets a shadow in any case. `pinned` nodes are known to be inactive. The classes in each group of
    `aliases` may be one piece of memory.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: Collection[Node],
        outputs: Collection[Node],
        shadowed: Collection[Node],
        pinned: Collection[Node] = (),
        aliases: Collection[Sequence[Node]] = (),
    ) -> None:
        self._graph = graph
        arguments, shadowed = body_of(graph.function).arguments, {*shadowed, graph.peers}
        seeds = set(shadowed) - {graph.node(argument) for argument in arguments if _holds_integers(argument.type)}
        self.varied = reachable([*inputs, *seeds], _joined(graph.successors, aliases), pinned)
        self.useful = reachable([*outputs, *seeds], _joined(graph.predecessors, aliases), pinned)
        self.nodes = (self.varied & self.useful).union(shadowed)
        holders = [node for node in graph.classes() if node.pointees]
        while grown := [
            holder
            for holder in holders
            if holder not in self.nodes and any(inner.find() in self.nodes for inner in holder.pointees.values())
        ]:
            self.nodes.update(grown)
        self._values = graph.values_in(self.nodes)
        self._ops = self._active_ops()

    @staticmethod
    def for_request(graph: Graph, arguments: Sequence[Activity], results: Sequence[Activity]) -> ActiveSet:
        """For the function that a user differentiates. All that a duplicated reference leads to has a shadow."""
        parameters = list(body_of(graph.function).arguments)
        inputs = _marked([(value.type, graph.node(value)) for value in parameters], arguments)
        outputs = _marked(
            [(value.type, port) for value, port in zip(graph.returned, graph.results, strict=True)], results
        )
        return ActiveSet(
            graph,
            inputs=[node for type_, node in inputs if is_continuous(type_)],
            outputs=[node for type_, node in outputs if is_continuous(type_)],
            shadowed=with_pointees(node for type_, node in (*inputs, *outputs) if is_reference(type_)),
            aliases=[level for value in parameters for level in _levels_behind(graph.node(value))],
        )

    @staticmethod
    def for_call(graph: Graph, active_ports: Collection[int]) -> ActiveSet:
        """For a callee. Its caller sees more of the program, and so decides which ports are active."""
        active = {graph.ports[port] for port in active_ports}
        memory = set(graph.classes())
        arguments = {graph.node(argument) for argument in body_of(graph.function).arguments}
        return ActiveSet(
            graph,
            inputs=active & {*arguments, graph.world},
            outputs=active - arguments,
            shadowed=active & memory,
            pinned=set(graph.ports) - active,
        )

    def has(self, value: ir.Value) -> bool:
        """Whether the value is active. For a reference, that means it has a shadow."""
        return value in self._values

    def is_varied(self, value: ir.Value) -> bool:
        """Whether an active input flows to it. None does to a buffer of integers, even one that has a shadow."""
        return self._graph.node(value) in self.varied

    def has_op(self, op: ir.Operation) -> bool:
        """Whether the op's derivative rule must run."""
        return op in self._ops

    def _active_ops(self) -> set[ir.Operation]:
        """An op is active if a result is, if it changes shadowed memory, or if it holds an op that is."""
        graph = self._graph
        accesses = graph.accesses_in(graph.function)
        changing = {each.op for each in accesses if each.effect in _CHANGES and each.memory in self.nodes}
        active: set[ir.Operation] = set()
        next_active = len(graph.ops)
        for position in reversed(range(len(graph.ops))):
            op = graph.ops[position]
            if (
                next_active < graph.spans[op].stop
                or not self._values.isdisjoint(op.results)
                or op in changing
                or self._leaks(op)
            ):
                active.add(op)
                next_active = position
        return active

    def _leaks(self, op: ir.Operation) -> bool:
        """Whether the op hands a derivative to the outside, from where it comes back."""
        graph = self._graph
        return graph.world in self.nodes and op in graph.opaque and any(self.has(value) for value in op.operands)


def _levels_behind(memory: Node) -> Iterator[list[Node]]:
    """The classes that one load of a pointer leads to, then two, and so on. Nobody has said that they are apart."""
    level, seen = [memory], set()
    while level := [*{to.find(): None for node in level for at, to in node.pointees.items() if isinstance(at, int)}]:
        if frozenset(level) in seen:
            return
        seen.add(frozenset(level))
        yield level


def _joined(edges: dict[Node, list[Node]], groups: Collection[Sequence[Node]]) -> dict[Node, list[Node]]:
    """The edges, and a circle through each group."""
    joined = dict(edges) if groups else edges
    for group in groups:
        for node, following in zip(group, (*group[1:], group[0]), strict=True):
            joined[node] = [*joined.get(node, ()), following]
    return joined


def _marked(ports: Sequence[tuple[ir.Type, Node]], activities: Sequence[Activity]) -> list[tuple[ir.Type, Node]]:
    return [port for port, activity in zip(ports, activities, strict=True) if not activity.is_constant]


def _holds_integers(type_: ir.Type) -> bool:
    """Whether it is a buffer of integers. Bytes do not count, since they may be viewed as anything."""
    element = type_.element_type if isinstance(type_, ir.MemRefType) else None
    return isinstance(element, ir.IndexType) or (isinstance(element, ir.IntegerType) and element.width != 8)
