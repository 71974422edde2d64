"""One walk over a function, in which every op describes itself.

The result is a graph: values and classes of memory are its nodes, an edge says that a derivative may flow, and each op
has its accesses to memory. The graph ignores the order of ops, so loops need no iteration.

    %v = memref.subview %m          %v and %m are one class, M
    memref.store %x, %v[%i]         an edge from %x to M; the op writes M
    %y = memref.load %m[%j]         an edge from M to %y; the op reads M

A call applies its callee's `Summary`.

One more node, the *world*, stands for all that we cannot see: libraries, files, other threads. Memory that is exposed
to it has edges to it and from it, and so has all memory that can be reached from there. A derivative that goes out of
sight and may come back thus makes the ops on its way active, and they are refused.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from mlir import ir

from enzyme_mlir.analysis.nodes import Escape, Node, Origin, Root, reachable, with_pointees
from enzyme_mlir.analysis.summary import Offsets, Summary
from enzyme_mlir.interfaces.facts import Cell
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_reference, scalar_of
from enzyme_mlir.ir import llvm, marks, queries
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, ops_in, terminator_of

_POINTER_DEPTH = 3
"""A summary tells this many levels of pointers apart. With no limit, a recursive walk of a list has no fixed point."""


class Effect(Enum):
    """What an op does to memory. A clobber reads and writes it, but by the user's word touches no derivative."""

    READ = auto()
    WRITE = auto()
    FREE = auto()
    CLOBBER = auto()


@dataclass
class Access:
    """One effect of one op on one class of memory."""

    op: ir.Operation
    effect: Effect
    memory: Node
    reference: ir.Value | None = None
    """None for an access that a callee makes."""
    cell: Cell | None = None


class Graph:
    """The graph of one function. Ops describe themselves to it as `Facts`.

    `summary_of` gives None for a function without a body. With `folds_ports`, the summary tells no offsets apart.
    """

    def __init__(
        self, function: ir.Operation, summary_of: Callable[[str], Summary | None], *, folds_ports: bool = False
    ) -> None:
        self.function = function
        self.ops: list[ir.Operation] = []
        """In program order, each before the ops in it."""
        self.spans: dict[ir.Operation, range] = {}
        """The positions in `ops` of an op and all that is in it."""
        self.bodies: dict[ir.Block, list[ir.Operation]] = {}
        """The ops of each block, less its terminator."""
        self.accesses: dict[ir.Operation, list[Access]] = {}
        self.bindings: dict[ir.Operation, list[Node]] = {}
        """For each call, our node at each of the callee's ports."""
        self.globals: dict[str, Node] = {}
        self.derived: dict[ir.Value, list[ir.Value]] = defaultdict(list)
        """For each reference, its views and the values that it is forwarded to."""
        self.unrepeatable: list[ir.Operation] = []
        self.opaque: list[ir.Operation] = []
        """The ops that may touch any memory that has escaped, or that the function has not allocated."""
        self.foreign: list[ir.Operation] = []
        """The ops that lead to code which may reach the program's globals without being handed them."""
        self.world = Node()
        self.peers = Node()
        """Other processes and threads, as memory that every exchange and barrier writes. It is always active."""
        self._nodes: dict[ir.Value, Node] = {}
        self._strides: dict[ir.Value, int] = {}
        """Views that may be off by a multiple of this. Their class is folded only when the offset comes to matter."""
        self._edges: list[tuple[Node, Node]] = []
        self._allocations: set[ir.Value] = set()
        self._has_escapes = False
        self._summary_of = summary_of
        self._op = function

        body = body_of(function)
        exits = [list(last.operands) for last in map(terminator_of, blocks_in(function)) if last.name == "func.return"]
        self.returned = exits[0] if exits else []
        """A prepared function has only one exit."""
        for argument in body.arguments:
            if is_reference(argument.type):
                self.node(argument).roots.append(Root(Origin.ARGUMENT))
        self._visit(function)
        self._exits = [self._result_port(values) for values in zip(*exits, strict=True)]
        self._fold(ports_too=folds_ports)
        self._settle()

    def node(self, value: ir.Value) -> Node:
        """The value's own node or, for a reference, its class of memory."""
        return self._own_node(value).find()

    def _own_node(self, value: ir.Value) -> Node:
        node = self._nodes.get(value)
        if node is None:
            node = self._nodes[value] = Node()
        return node

    def _place(self, value: ir.Value) -> Node:
        """The value's own node, for a use in which its offset matters."""
        node = self._own_node(value)
        if value in self._strides:
            node.fold(self._strides.pop(value))
        return node

    def members_behind(self, pointer: ir.Value) -> dict[int, Node]:
        """What the pointers at each offset from this one refer to. Empty if their offsets are not known."""
        memory, start = self.node(pointer), self._own_node(pointer).offset
        known = {} if memory.stride or self._strides.get(pointer) else memory.pointees
        return {key - start: inner.find() for key, inner in known.items() if isinstance(key, int) and key >= start}

    def values_in(self, nodes: Container[Node]) -> set[ir.Value]:
        """The values that these nodes stand for."""
        return {value for value, node in self._nodes.items() if node.find() in nodes}

    def inside(self, op: ir.Operation) -> list[ir.Operation]:
        """The ops in the regions of `op`, at any depth."""
        span = self.spans[op]
        return self.ops[span.start + 1 : span.stop]

    def accesses_in(self, op: ir.Operation) -> list[Access]:
        """Those of the op and of all that is in it."""
        if op == self.function:
            return [access for accesses in self.accesses.values() for access in accesses]
        return [access for inner in (op, *self.inside(op)) for access in self.accesses.get(inner, ())]

    def is_repeatable(self, op: ir.Operation) -> bool:
        """Whether nobody outside the program would notice `op` running twice."""
        return not any(self.spans[once].start in self.spans[op] for once in self.unrepeatable)

    def seen_from_outside(self) -> list[Access]:
        """The accesses, less the frees of the function's own allocations, which never free a caller's memory."""
        return [each for each in self.accesses_in(self.function) if not self._frees_own(each)]

    def _frees_own(self, access: Access) -> bool:
        is_free = access.effect is Effect.FREE
        return is_free and (access.reference in self._allocations or marks.FREES_OWN.is_on(access.op))

    def classes(self) -> list[Node]:
        """Every class of memory."""
        return with_pointees([*map(self.node, self._references), *self.globals.values()])

    @cached_property
    def _references(self) -> list[ir.Value]:
        return [value for value in self._nodes if is_reference(value.type)]

    def _visit(self, op: ir.Operation) -> None:
        start = len(self.ops)
        self.ops.append(op)
        if start:
            self._op = op
            (model_of(op).describe or _describe_unknown)(op, self)
        if len(op.regions):
            for block in blocks_in(op):
                ops = ops_in(block)
                self.bodies[block] = ops[:-1]
                for inner in ops:
                    self._visit(inner)
        self.spans[op] = range(start, len(self.ops))

    def _result_port(self, values: Sequence[ir.Value]) -> Node:
        port = Node()
        for value in values:
            self._forward(self._place(value), port, value.type)
        return port

    def _fold(self, *, ports_too: bool) -> None:
        """Two pointers in memory that others have filled may be equal, as a vector's begin and end are. So we fold it.

        What an argument leads to is for the caller to judge.
        """
        unknown = [node for node in self.classes() if any(root.origin is Origin.UNKNOWN for root in node.roots)]
        ports = [*map(self.node, body_of(self.function).arguments), *self._exits] if ports_too else []
        for memory in with_pointees([*self.globals.values(), *unknown, *ports]):
            memory.fold()

    def _settle(self) -> None:
        """Number the ports; then no more classes merge, and every node can be replaced with its leader."""
        level = [*map(self.node, body_of(self.function).arguments), *self._exits, *self.globals.values()]
        seen: set[Node] = set()
        for _ in range(_POINTER_DEPTH):
            seen.update(node.find() for node in level)
            level = [inner for node in level for inner in node.find().pointees.values() if inner.find() not in seen]
        for last in level:
            for deep in with_pointees([last]):
                deep.unify(last)
        arguments = map(self.node, body_of(self.function).arguments)
        self.globals = {name: self.globals[name].find() for name in sorted(self.globals)}
        self.results = [result.find() for result in self._exits]
        self.ports = with_pointees([self.world, self.peers, *arguments, *self.results, *self.globals.values()])
        self._spread_escapes()
        self.successors: dict[Node, list[Node]] = defaultdict(list)
        self.predecessors: dict[Node, list[Node]] = defaultdict(list)
        for source, target in self._edges:
            source, target = source.find(), target.find()
            self.successors[source].append(target)
            self.predecessors[target].append(source)
        for access in self.accesses_in(self.function):
            access.memory = access.memory.find()
        self.bindings = {call: [node.find() for node in nodes] for call, nodes in self.bindings.items()}

    def _spread_escapes(self) -> None:
        if not self._has_escapes:
            return
        classes = self.classes()
        for how in (Escape.CLOBBERED, Escape.EXPOSED):
            for memory in with_pointees(node for node in classes if node.escape is how):
                memory.escapes(how)
                if how is Escape.EXPOSED:
                    self._edges += [(memory, self.world), (self.world, memory)]

    def summary(self) -> Summary:
        """The graph, reduced to the function's ports."""
        number = {port: index for index, port in enumerate(self.ports)}
        touched = {(access.effect, access.memory) for access in self.seen_from_outside()}

        def with_effect(effect: Effect) -> tuple[int, ...]:
            return tuple(number[port] for port in self.ports if (effect, port) in touched)

        def flows_from(port: Node) -> list[int]:
            return sorted(number[other] for other in reachable([port], self.successors) if other in number)

        arguments = [self._own_node(argument) for argument in body_of(self.function).arguments]
        pointees = [inner for port in self.ports for inner in port.pointees.values()]
        # Offsets do not matter in memory that holds no references, and that one argument alone leads to.
        names = Counter(node.find() for node in (*arguments, *pointees, *self.results, *self.globals.values()))
        plain = {port for port in map(Node.find, arguments) if names[port] == 1 and not port.pointees}
        return Summary(
            ports=len(self.ports),
            world=number[self.world],
            peers=number[self.peers],
            arguments=tuple(number[argument.find()] for argument in arguments),
            results=tuple(number[result] for result in self.results),
            globals=tuple((name, number[node]) for name, node in self.globals.items()),
            pointees=tuple(
                (number[port], key, number[inner.find()]) for port in self.ports for key, inner in port.pointees.items()
            ),
            offsets=Offsets(*(tuple(node.offset for node in nodes) for nodes in (arguments, self._exits, pointees))),
            strides=tuple((number[port], port.stride) for port in self.ports if port not in plain),
            origins=tuple(
                (number[port], origin)
                for port in self.ports
                for origin in (Origin.HEAP, Origin.UNKNOWN)
                if any(root.origin is origin for root in port.roots)
            ),
            escapes=tuple((number[port], port.escape) for port in self.ports if port.escape),
            flows=tuple((number[port], other) for port in self.ports for other in flows_from(port)),
            reads=with_effect(Effect.READ),
            writes=with_effect(Effect.WRITE),
            frees=with_effect(Effect.FREE),
            clobbers=with_effect(Effect.CLOBBER),
            unrepeatable=bool(self.unrepeatable),
            opaque=bool(self.opaque),
            foreign=bool(self.foreign),
        )

    def _forward(self, source: Node, target: Node, type_: ir.Type) -> None:
        if is_reference(type_):
            source.unify(target)
            source.find().travels = True
        else:
            self._edges.append((source, target))

    def _access(self, effect: Effect, memory: Node, reference: ir.Value | None, cell: Cell | None = None) -> None:
        self.accesses.setdefault(self._op, []).append(Access(self._op, effect, memory, reference, cell))

    def _escape(self, memory: Node, how: Escape) -> None:
        self._has_escapes = True
        memory.escapes(how)

    def _content(self, reference: ir.Value, type_: ir.Type) -> Node:
        """What holds the values of `type_` that are in some memory."""
        if not is_reference(type_):
            return self.node(reference)
        memory = self._place(reference)
        if not llvm.is_pointer(scalar_of(type_)) or marks.STACK_ENTRY.is_on(self._op):
            return memory.pointee(content_key(self._op, type_))
        if self._op.name not in llvm.ACCESSES or not llvm.is_pointer(type_):  # It may touch more than the first cell.
            memory.fold()
        return memory.pointee(0)

    def _global(self, name: str) -> Node:
        if name not in self.globals:
            self.globals[name] = Node()
            self.globals[name].roots.append(Root(Origin.GLOBAL))
        return self.globals[name]

    # The methods of `Facts`.

    def flows(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value]) -> None:
        ends = [self.node(target) for target in targets]
        self._edges += [(self.node(source), end) for source in sources for end in ends]

    def forwards(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self._forward(self._place(source), self._place(target), source.type)
            if is_reference(source.type):
                self.derived[source].append(target)

    def views(self, source: ir.Value, view: ir.Value, *, offset: int = 0, stride: int = 1) -> None:
        is_used_already = view in self._nodes  # A loop describes what its body yields before the body.
        self._own_node(source).unify(self._own_node(view), offset)
        self.derived[source].append(view)
        self._strides[view] = math.gcd(stride, self._strides.get(source, 0))
        if is_used_already:
            self._place(view)

    def allocates(self, reference: ir.Value, *, scoped: bool = False) -> None:
        self._allocations.add(reference)
        self.node(reference).roots.append(Root(Origin.STACK if scoped else Origin.HEAP, self._op))

    def comes_from_anywhere(self, reference: ir.Value) -> None:
        self.node(reference).roots.append(Root(Origin.UNKNOWN, self._op))

    def names_global(self, reference: ir.Value, name: str) -> None:
        self.node(reference).unify(self._global(name))

    def leads_to_globals(self, reference: ir.Value, names: Iterable[str]) -> None:
        beyond = self._content(reference, reference.type)
        for node in (beyond.pointee(0), *map(self._global, names)):
            beyond.unify(node)

    def exposes(self, reference: ir.Value) -> None:
        self._escape(self.node(reference), Escape.EXPOSED)

    def leaks(self, values: Iterable[ir.Value], *, described: bool = False) -> None:
        self._access(Effect.WRITE, self.world, None)
        self._edges += [(self._data(value, described), self.world) for value in values]

    def brings_in(self, values: Iterable[ir.Value], *, described: bool = False) -> None:
        self._access(Effect.WRITE, self.world, None)
        self._edges += [(self.world, self._data(value, described)) for value in values]

    def _data(self, value: ir.Value, described: bool) -> Node:
        return self._place(value).pointee(0) if described and llvm.is_pointer(value.type) else self.node(value)

    def frees(self, reference: ir.Value) -> None:
        self._access(Effect.FREE, self.node(reference), reference)

    def reads(self, reference: ir.Value, into: Iterable[ir.Value] = (), cell: Cell | None = None) -> None:
        self._access(Effect.READ, self.node(reference), reference, cell)
        for value in into:
            self._forward(self._content(reference, value.type), self._place(value), value.type)

    def writes(self, reference: ir.Value, stored: Iterable[ir.Value] = (), cell: Cell | None = None) -> None:
        self._access(Effect.WRITE, self.node(reference), reference, cell)
        for value in stored:
            self._forward(self._place(value), self._content(reference, value.type), value.type)

    def copies(self, source: ir.Value, target: ir.Value) -> None:
        self.reads(source)
        self.writes(target)
        self._edges.append((self.node(source), self.node(target)))
        # Untyped memory may hold pointers to more of its kind.
        held = source.type.element_type if isinstance(source.type, ir.ShapedType) else source.type
        if is_reference(held):
            self._content(source, held).unify(self._content(target, held))

    def clobbers(self, reference: ir.Value) -> None:
        self._access(Effect.CLOBBER, self.node(reference), reference)

    def clobbers_shared_memory(self) -> None:
        self.opaque.append(self._op)

    def keeps(self, reference: ir.Value) -> None:
        self._escape(self.node(reference), Escape.CLOBBERED)

    def is_unrepeatable(self) -> None:
        self.unrepeatable.append(self._op)

    def waits(self) -> None:
        self._access(Effect.WRITE, self.peers, None)

    def exchanges(self, sent: Sequence[ir.Value], received: Sequence[ir.Value]) -> None:
        self.is_unrepeatable()
        self._access(Effect.WRITE, self.peers, None)
        self._edges += [(self.node(reference), self.peers) for reference in sent]
        self._edges += [(self.peers, self.node(reference)) for reference in received]
        for reference in (*sent, *received):
            self.node(reference).travels = True

    def is_opaque(self, *, foreign: bool = False) -> None:
        self.is_unrepeatable()
        self.opaque.append(self._op)
        if foreign:
            self.foreign.append(self._op)
        for operand in self._op.operands:
            self._edges.append((self.node(operand), self.world))
            if is_reference(operand.type):
                self.exposes(operand)
                self.reads(operand)
                self.writes(operand)
        for result in self._op.results:
            self._edges.append((self.world, self.node(result)))
            if is_reference(result.type):
                self.exposes(result)
        self._make_results_unknown()

    def _make_results_unknown(self) -> None:
        for result in self._op.results:
            if is_reference(result.type):
                self.comes_from_anywhere(result)

    def calls(self, function: str, arguments: Sequence[ir.Value], *, inactive: bool = False) -> None:
        summary = self._summary_of(function)
        if summary is not None:
            self._apply(summary, arguments, inactive=inactive)
        elif not inactive:
            self.is_opaque(foreign=True)
        else:
            self.is_unrepeatable()
            self._make_results_unknown()
            for argument in arguments:
                if is_reference(argument.type):
                    self.clobbers(argument)

    def solves(self, function: str, arguments: Sequence[ir.Value], unknowns: Iterable[int]) -> None:
        self.calls(function, arguments, inactive=True)
        if (summary := self._summary_of(function)) is None:
            results = enumerate(self._op.results, start=len(arguments))
            self.flows(arguments, [result for position, result in results if position not in unknowns])
            return
        ports, hidden = self.bindings[self._op], summary.hidden_by(unknowns)
        self._edges += [(ports[source], ports[target]) for source, target in summary.flows if target not in hidden]

    def _apply(self, summary: Summary, arguments: Sequence[ir.Value], *, inactive: bool) -> None:
        """Give each port of the callee a node of ours, and repeat the callee's facts on those nodes."""
        call = self._op
        ports = self.bindings[call] = [Node() for _ in range(summary.ports)]
        ports[summary.world] = self.world
        if not inactive:
            ports[summary.peers] = self.peers
        strides, offsets = dict(summary.strides), summary.offsets
        for port, stride in strides.items():
            ports[port].fold(stride)
        # The summary of a recursive function starts out empty.
        given = zip(summary.arguments, offsets.arguments, arguments, strict=False)
        for port, offset, value in (*given, *zip(summary.results, offsets.results, call.results, strict=False)):
            ports[port].unify(self._place(value) if port in strides else self._own_node(value), offset)
            ports[port].find().travels = True
        for name, port in summary.globals:
            ports[port].unify(self._global(name))
        for (outer, key, inner), offset in zip(summary.pointees, offsets.pointees, strict=True):
            ports[inner].unify(ports[outer].pointee(key), offset)
        for port, origin in summary.origins:
            ports[port].find().roots.append(Root(origin, call))
        for port, how in summary.escapes:
            self._escape(ports[port], Escape.CLOBBERED if inactive else how)
        if not inactive:
            self._edges += [(ports[source], ports[target]) for source, target in summary.flows]
        effects = (summary.reads, summary.writes, summary.frees, summary.clobbers)
        for effect, touched in zip(Effect, effects, strict=True):
            for port in touched:
                if not (inactive and port == summary.world):
                    self._access(effect, ports[port], None)
        if summary.unrepeatable:
            self.is_unrepeatable()
        if summary.opaque:
            self.opaque.append(call)
        if summary.foreign and not inactive:
            self.foreign.append(call)


def content_key(op: ir.Operation, type_: ir.Type) -> Hashable:
    """The key of a pointee other than a pointer: references of different element types are kept apart.

    The shape is left out, since a cast may change it.
    """
    return marks.STACK_ENTRY.of(op) if marks.STACK_ENTRY.is_on(op) else str(scalar_of(type_))


def _describe_unknown(op: ir.Operation, facts: Graph) -> None:
    """Assume the worst of an op with no model: a derivative that reaches it is then an error, never a silent zero."""
    blocks = blocks_in(op)
    inputs, outputs = list(op.operands), list(op.results)
    if not blocks and not queries.has_no_effects(op):
        names_symbol = any(isinstance(each, ir.FlatSymbolRefAttr) for each in attributes_of(op).values())
        facts.is_opaque(foreign=names_symbol)
        return
    for block in blocks:
        outputs += block.arguments
        inputs += [value for last in ops_in(block)[-1:] for value in last.operands]
    references = [value for value in (*inputs, *outputs) if is_reference(value.type)]
    if any(is_reference(value.type) for value in outputs):
        facts.forwards(references[:-1], references[1:])
        facts._make_results_unknown()
    if blocks and not queries.has_no_effects(op):
        for operand in op.operands:
            if is_reference(operand.type):
                facts.reads(operand)
                facts.writes(operand)
                outputs.append(operand)
    facts.flows(inputs, outputs)
