"""Cutting a function down to its assertions, and to what they depend on.

An assertion is *predictable* if its condition, and whether it is reached, follow from integers alone: arguments, sizes,
and cells of memory that the function never writes. Floats are left out, since a second computation may round otherwise.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from mlir import ir

from enzyme_mlir.api.bounds.checks import VIEWS
from enzyme_mlir.api.bounds.sizes import is_ranked
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.control import control_of, sources_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, defining_op, ops_in, terminator_of
from enzyme_mlir.ir.views import root_of

_READS = ("memref.load", "llvm.load", "vector.load", "vector.maskedload", "vector.transfer_read", "vector.gather")


class _Node:
    """A value, or an op. Of an op with regions, it stands for how they are run."""

    def __init__(self, subject: ir.Value | ir.Operation) -> None:
        self.subject = subject
        self.needs: list[_Node] = []


class Slice:
    """`steady` are the arguments whose memory does not change."""

    def __init__(
        self, function: ir.Operation, assertions: list[ir.Operation], steady: Collection[ir.Value], symbols: Symbols
    ) -> None:
        self._function, self._steady, self._symbols = function, set(steady), symbols
        self._values: dict[ir.Value, _Node] = {}
        self._ops: dict[ir.Operation, _Node] = {}
        self._pending: list[_Node] = []
        roots = [*map(self._node, assertions)]
        needed_by, unknown = defaultdict(list), []
        while self._pending:
            node = self._pending.pop()
            needs = self._needs(node.subject)
            unknown += [node] if needs is None else []
            node.needs = [*map(self._node, needs or ())]
            for need in node.needs:
                needed_by[need].append(node)
        unpredictable = _closure(unknown, lambda node: needed_by[node])
        self.predictable = {root.subject for root in roots if root not in unpredictable}

    def _node(self, subject: ir.Value | ir.Operation) -> _Node:
        nodes = self._values if isinstance(subject, ir.Value) else self._ops
        if subject not in nodes:
            nodes[subject] = _Node(subject)
            self._pending.append(nodes[subject])
        return nodes[subject]

    def _needs(self, subject: ir.Value | ir.Operation) -> list[ir.Value | ir.Operation] | None:
        """None for what cannot be known beforehand."""
        if isinstance(subject, ir.Value):
            return [defining_op(subject) or subject.owner.owner.operation, *sources_of(subject)]
        if subject == self._function:
            return [] if len(blocks_in(subject)) == 1 else None
        if subject.regions:
            return [subject.parent, *control.deciders] if (control := control_of(subject)) else None
        return [subject.parent, *subject.operands] if self._can_repeat(subject) else None

    def _can_repeat(self, op: ir.Operation) -> bool:
        if op.name in ("cf.assert", "memref.get_global") or (op.name in VIEWS and len(op.operands) < 2):
            return True
        if op.name not in VIEWS and any(is_continuous(result.type) for result in op.results):
            return False
        if op.name in _READS and not isinstance(op.operands[0].type, ir.RankedTensorType):
            return self._is_steady(root_of(op.operands[0], VIEWS)) and not any(map(is_ranked, op.results))
        return queries.has_no_effects(op)

    def _is_steady(self, array: ir.Value) -> bool:
        op = defining_op(array)
        if op is not None and op.name in ("memref.get_global", "llvm.mlir.addressof"):
            name = op.attributes["name" if op.name == "memref.get_global" else "global_name"].value
            return "constant" in self._symbols[name].attributes
        return array in self._steady

    def cut(self) -> None:
        """Leave only the predictable ones. What a loop or a branch passes on for nothing becomes poison."""
        kept = _closure([self._ops[each] for each in self.predictable], lambda node: node.needs)
        ops = {op for op, node in self._ops.items() if node in kept}
        values = {value for value, node in self._values.items() if node in kept}
        entry = body_of(self._function)
        queries.set_operands(terminator_of(entry), [])

        def cut_block(block: ir.Block) -> None:
            for op in reversed(ops_in(block)[:-1]):
                if op not in ops:
                    op.erase()
                elif control := control_of(op):
                    for channel in control.channels:
                        for user, position in channel.sources if values.isdisjoint(channel.targets) else ():
                            with ir.InsertionPoint(op), op.location:
                                user.operands[position] = build.value("ub.poison", [], user.operands[position].type)
                    for inner in blocks_in(op):
                        cut_block(inner)

        cut_block(entry)


def _closure(starts: Iterable[_Node], following: Callable[[_Node], list[_Node]]) -> set[_Node]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        new = set(following(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
