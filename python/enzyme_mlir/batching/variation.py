"""Which values differ from lane to lane. A value *varies* if it may differ, and is *shared* otherwise.

This is a forward data-flow analysis, like the divergence analysis of a GPU compiler. It starts from the arguments that
have lanes, and applies these rules until nothing changes:

- An op with an operand that varies runs once per lane, and its results vary.
- Each lane needs its own copy of the memory that such an op writes. So every reference to that memory varies, and so
  does its allocation.
- If the bounds or conditions of a loop or branch are shared, the analysis follows its blocks. Otherwise the whole op
  runs once per lane.
- All lanes share a stack. An entry that varies is pushed once for each lane.

A function is analysed once for each way in which it is called, to a fixed point over recursion.

    f(x shared, dx varies):
        s = cos(x)                shared: it runs once
        t = alloc()               varies, because of the next line
        t[0] = s * dx             runs once per lane
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect, Graph, content_key
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.batching import generics
from enzyme_mlir.dialect.types import is_tape
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import Channel, Control, control_of
from enzyme_mlir.ir.gpu import LAUNCH
from enzyme_mlir.ir.traversal import blocks_in, body_of, captured_by, ops_in
from enzyme_mlir.support.errors import DifferentiationError

MOVES = ("enzyme.push", "enzyme.pop")
_OWN = "each lane has its own"
"""The tag of a class of memory. Any other tag is on a stack, and is the key of an entry that varies."""


class Entangled(DifferentiationError):
    """The lanes cannot run side by side."""


@dataclass(frozen=True)
class Calling:
    """What a caller knows: the positions of the arguments that vary, and the ports that each lane has to itself."""

    function: str
    arguments: frozenset[int]
    own: frozenset[int]


class Variant:
    """A function, as it is called in one way."""

    def __init__(self, graph: Graph, calling: Calling, variation: Variation) -> None:
        self.graph, self.name = graph, calling.function
        self.body = body_of(graph.function)
        self.per_lane: set[ir.Operation] = set()
        self.callees: dict[ir.Operation, Variant] = {}
        self.tags: dict[Node, set[Hashable]] = defaultdict(set)
        self._variation = variation
        self._varying = {self.body.arguments[position] for position in calling.arguments}
        for port in calling.own:
            self.tags[graph.ports[port]].add(_OWN)

    def varies(self, value: ir.Value) -> bool:
        return value in self._varying or (is_reference(value.type) and self.is_own(self.graph.node(value)))

    def is_own(self, memory: Node) -> bool:
        return _OWN in self.tags.get(memory, ())

    def is_shared(self, op: ir.Operation) -> bool:
        """Whether the op, with all that is in it, is the same for every lane."""
        return not any(
            inner in self.per_lane or inner in self.callees or any(map(self.varies, _defined_by(inner)))
            for inner in (op, *self.graph.inside(op))
        )

    def settle(self) -> bool:
        """Follow what is known so far to its end, and say whether that found anything."""
        start, before = self._knowledge(), -1
        while before != self._knowledge():
            before = self._knowledge()
            self._visit(self.body)
        return before != start

    def _knowledge(self) -> int:
        return len(self._varying) + sum(map(len, self.tags.values()))

    def _visit(self, block: ir.Block) -> None:
        for op in ops_in(block)[:-1]:
            if op.name in MOVES and not self.varies(op.operands[0]):
                self._visit_move(op)
            elif op.name == "func.call" and self._is_transparent(op):
                self._visit_call(op)
            elif (control := control_to_follow(op)) is not None and not any(map(self.varies, control.deciders)):
                self._visit_channels(op, control.channels)
            elif op.name == generics.GENERIC and self._differs(op) and generics.is_divisible(op, self.varies):
                self.per_lane.add(op)
                self._visit_channels(op, generics.channels_of(op))
            elif self._differs(op):
                self.per_lane.add(op)
                self._varying.update(op.results)
                for access in self.graph.accesses_in(op):
                    if access.effect is not Effect.READ and not self._only_reports(access):
                        self.tags[access.memory].add(_OWN)

    def _only_reports(self, access: Access) -> bool:
        """A residual is run many times anyway, so the lanes may share the globals that it hands to `assert`."""
        is_implicit = marks.ROOT.is_on(access.op) or marks.SOLVER.is_on(access.op)
        return is_implicit and access.effect is Effect.CLOBBER and access.memory in self.graph.globals.values()

    def _differs(self, op: ir.Operation) -> bool:
        values = (*op.operands, *op.results, *(captured_by(op) if len(op.regions) else ()))
        return any(map(self.varies, values)) or any(self.is_own(each.memory) for each in self.graph.accesses_in(op))

    def _visit_move(self, op: ir.Operation) -> None:
        stack, moved = op.operands[0], op.result if len(op.results) else op.operands[1]
        tags, key = self.tags[self.graph.node(stack)], content_key(op, moved.type)
        if self.varies(moved):
            tags.add(key)
        if key in tags:
            self.per_lane.add(op)
            self._varying.update(op.results)

    def _visit_channels(self, op: ir.Operation, channels: list[Channel]) -> None:
        for block in blocks_in(op):
            self._visit(block)
        for channel in channels:
            if any(map(self.varies, channel.values)):
                self._varying.update(channel.targets)

    def _is_transparent(self, call: ir.Operation) -> bool:
        """A call with a rule of its own stays as it is, for the sake of a later derivative."""
        is_plain = model_of(call) is MODELS["func.call"] and not marks.INACTIVE.is_on(call)
        return is_plain and call in self.graph.bindings

    def _visit_call(self, call: ir.Operation) -> None:
        ports = self.graph.bindings[call]
        arguments = frozenset(n for n, operand in enumerate(call.operands) if self.varies(operand))
        tags = [self.tags.get(node, set()) for node in ports]
        if not arguments and not any(tags):
            return
        callee = self.callees[call] = self._variation.called(call.attributes["callee"].value, arguments, tags, self)
        for ours, theirs in zip(ports, callee.graph.ports, strict=True):
            self.tags[ours] |= callee.tags.get(theirs, set())
        returned = zip(call.results, callee.graph.returned, strict=True)
        self._varying.update(result for result, value in returned if callee.varies(value))


def control_to_follow(op: ir.Operation) -> Control | None:
    """The lanes also go through a kernel together, in each of its threads."""
    return Control(list(op.operands), []) if op.name == LAUNCH else control_of(op)


def _defined_by(op: ir.Operation) -> list[ir.Value]:
    return [*op.results, *(argument for block in blocks_in(op) for argument in block.arguments)]


class Variation:
    """The variants of all the functions of a program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._outermost: dict[Calling, Variant] = {}
        self._variants: dict[Calling, Variant] = {}
        """Those under one outermost call. They still learn from their callers, so no later request may share them."""
        self._callers: dict[Variant, dict[Variant, None]] = defaultdict(dict)
        self._pending: dict[Variant, None] = {}

    def of(self, function: str, arguments: Iterable[int]) -> Variant:
        """These arguments vary, and the references among them lead to memory of each lane's own."""
        graph, positions = self._program.graph(function), frozenset(arguments)
        given = [body_of(graph.function).arguments[position] for position in positions]
        own = frozenset(graph.ports.index(graph.node(each)) for each in given if is_reference(each.type))
        if (calling := Calling(function, positions, own)) not in self._outermost:
            self._variants = {}
            self._outermost[calling] = self._variant(calling)
        while self._pending:
            unsettled, _ = self._pending.popitem()
            if unsettled.settle():
                self._pending.update(self._callers[unsettled])
        return self._outermost[calling]

    def called(
        self, function: str, arguments: frozenset[int], tags: Sequence[set[Hashable]], caller: Variant
    ) -> Variant:
        """Callers pool what they know of the tape: with a variant for each set of entries, there would be no end."""
        graph = self._program.graph(function)
        taped = {*with_pointees(graph.node(each) for each in body_of(graph.function).arguments if is_tape(each.type))}
        own = frozenset(n for n, port in enumerate(graph.ports) if _OWN in tags[n] and port not in taped)
        callee = self._variant(Calling(function, arguments, own))
        self._callers[callee][caller] = None
        for port, known in zip(callee.graph.ports, tags, strict=True):
            if not known <= callee.tags[port]:
                callee.tags[port] |= known
                self._pending |= {callee: None} | self._callers[callee]
        return callee

    def _variant(self, calling: Calling) -> Variant:
        if calling not in self._variants:
            variant = self._variants[calling] = Variant(self._program.graph(calling.function), calling, self)
            self._pending[variant] = None
        return self._variants[calling]
