"""Promoting slots to SSA values, through regions and through control-flow graphs.

One walk follows the definition that each slot holds. A *junction* is a place where control flow joins: a loop's head,
the results of an `scf.if`, or a block on a dominance frontier. There, each slot that was written on the way gets a
*merge*, which is a phi node that is not yet in the IR. Only the merges that some `enzyme.get` can observe become block
arguments and results. So a loop carries a slot only if it writes the slot and something reads what it wrote.

    %s = enzyme.init                         %zero = arith.constant 0.0
    scf.for ... {                            %r = scf.for ... iter_args(%old = %zero) {
      enzyme.set %s, (enzyme.get %s) + %x      scf.yield %old + %x
    }                                        }
    return enzyme.get %s                     return %r

A slot stays if it escapes, or is written inside an op whose control flow `ir/control.py` does not know.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.dialect import types
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import create_like, move_regions, replace
from enzyme_mlir.ir.control import SEQUENTIAL, junctions_of
from enzyme_mlir.ir.dominance import Dominance
from enzyme_mlir.ir.edges import pass_along
from enzyme_mlir.ir.traversal import body_of, find, ops_in, terminator_of
from enzyme_mlir.tape.blanks import blank


class _Slot:
    def __init__(self, init: ir.Operation) -> None:
        self.init = init
        self.type = types.element_type(init.result.type)
        self.holds: _Definition = self  # Before any write, a slot is its own definition.
        self._blank: ir.Value | None = None

    def value(self) -> ir.Value:
        if self._blank is None:
            with ir.InsertionPoint(self.init), self.init.location:
                self._blank = blank(self.type)
        return self._blank


@dataclass
class _Write:
    op: ir.Operation

    def value(self) -> ir.Value:
        return self.op.operands[1]  # Asked late: this operand may itself be replaced.


@dataclass(eq=False)
class _Merge:
    """What a slot holds after a junction: one of `incoming`, which is in the order of the junction's senders."""

    slot: _Slot
    incoming: list[_Definition] = field(default_factory=list)
    is_live: bool = False
    argument: ir.Value | None = None
    result: ir.Value | None = None

    def value(self) -> ir.Value:
        return self.argument


@dataclass
class _Result:
    """A merge as seen after its op, not inside it."""

    merge: _Merge

    def value(self) -> ir.Value:
        return self.merge.result


_Definition = _Slot | _Write | _Merge | _Result


class _Junction:
    """Values leave the senders, and arrive as arguments of `block`, as results of `op`, or both."""

    def __init__(self, slots: Sequence[_Slot], block: ir.Block | None, op: ir.Operation | None = None) -> None:
        self.merges = [_Merge(slot) for slot in slots]
        self.block, self.op = block, op
        self.senders: list[tuple[ir.Operation, int | None]] = []

    def send(self, sender: ir.Operation, successor: int | None = None) -> None:
        self.senders.append((sender, successor))
        for merge in self.merges:
            merge.incoming.append(merge.slot.holds)

    def arrive_in_block(self) -> None:
        for merge in self.merges:
            merge.slot.holds = merge

    def arrive_after_op(self) -> None:
        for merge in self.merges:
            merge.slot.holds = _Result(merge)


def promote_slots(root: ir.Operation) -> None:
    """Promote the slots of a module or a function. Handles to ops with regions inside it dangle afterwards."""
    inits = [op for op in find(root, "enzyme.init") if types.is_gradient(op.result.type)]
    promotion = _Promotion([init for init in inits if _is_promotable(init)])
    if promotion.slots:
        promotion.visit_op(root)
        promotion.mark_live_merges()
        promotion.rewrite()


def _is_promotable(init: ir.Operation) -> bool:
    scope = init.block.owner.operation
    for use in init.result.uses:
        user = use.owner.operation
        if use.operand_number != 0 or user.name not in ("enzyme.get", "enzyme.set"):
            return False
        if user.name == "enzyme.set":
            while (user := user.parent) != scope:
                if user.name not in SEQUENTIAL:
                    return False
    return True


class _Promotion:
    def __init__(self, inits: Sequence[ir.Operation]) -> None:
        self.slots = {init.result: _Slot(init) for init in inits}
        self.junctions: list[_Junction] = []
        self.reads: list[tuple[ir.Operation, _Definition]] = []
        self.writes: list[ir.Operation] = []
        # The slots that an op or a block defines anew, at any depth. An op's own slots are not seen outside it.
        self.written: dict[ir.Operation | ir.Block, dict[_Slot, None]] = defaultdict(dict)
        for handle, slot in self.slots.items():
            scope = slot.init.block.owner.operation
            self.written[slot.init.block][slot] = None
            for use in handle.uses:
                if use.owner.operation.name == "enzyme.set":
                    self._note_write(use.owner.operation, slot, scope)

    def _note_write(self, op: ir.Operation, slot: _Slot, scope: ir.Operation) -> None:
        while slot not in (in_block := self.written[op.block]):
            in_block[slot] = None
            if (op := op.parent) == scope:
                return
            self.written[op][slot] = None

    # Following definitions.

    def visit_op(self, op: ir.Operation) -> None:
        slots = list(self.written.get(op, ()))
        if slots and op.name in SEQUENTIAL:
            self._visit_structured(op, slots)
        else:
            for region in op.regions:
                self._visit_region(region, None)

    def _visit_structured(self, op: ir.Operation, slots: list[_Slot]) -> None:
        """Merge `slots`, which the op writes, at each of its junctions."""
        entered_from: dict[int | None, _Junction] = {}
        left_to: dict[int, _Junction] = {}
        for shape in junctions_of(op):
            block = None if shape.to_region is None else body_of(op, shape.to_region)
            junction = entered_from[shape.to_region] = self._junction(slots, block, op if shape.to_results else None)
            left_to |= dict.fromkeys(shape.from_regions, junction)
            if shape.from_operands:
                junction.send(op)
        before = [slot.holds for slot in slots]
        for number, region in enumerate(op.regions):
            if not region.blocks:  # A missing `else`.
                with ir.InsertionPoint(build.add_block(op, [], number)), op.location:
                    build.op(terminator_of(body_of(op)).name)
            if number in entered_from:
                entered_from[number].arrive_in_block()
            else:
                _restore(slots, before)
            self._visit_region(region, left_to[number])
        next(junction for junction in left_to.values() if junction.op is not None).arrive_after_op()

    def _visit_region(self, region: ir.Region, after: _Junction | None) -> None:
        blocks = list(region.blocks)
        if len(blocks) > 1:
            self._visit_graph(region, after)
        elif blocks:
            self._visit_block(blocks[0])
            if after:
                after.send(terminator_of(blocks[0]))

    def _visit_graph(self, region: ir.Region, after: _Junction | None) -> None:
        """Walk down the dominator tree, taking back a block's definitions on leaving its subtree."""
        dominance = Dominance(region)
        joins = self._place_joins(dominance)
        unreachable = [block for block in region.blocks if block not in dominance.order]
        pending: list[ir.Block | tuple[list[_Slot], list[_Definition]]] = [*unreachable, dominance.blocks[0]]
        while pending:
            block = pending.pop()
            if isinstance(block, tuple):
                _restore(*block)
                continue
            join = joins.get(block)
            slots = [*self.written.get(block, ()), *(merge.slot for merge in (join.merges if join else ()))]
            pending += [(slots, [slot.holds for slot in slots]), *dominance.children.get(block, ())]
            if join:
                join.arrive_in_block()
            self._visit_block(block)
            terminator = terminator_of(block)
            for number, successor in enumerate(terminator.successors):
                if successor in joins:
                    joins[successor].send(terminator, number)
            if after and terminator.name == "scf.yield":
                after.send(terminator)

    def _place_joins(self, dominance: Dominance) -> dict[ir.Block, _Junction]:
        writers: dict[_Slot, list[ir.Block]] = defaultdict(list)
        for block in dominance.blocks:
            for slot in self.written.get(block, ()):
                writers[slot].append(block)
        merged: dict[ir.Block, list[_Slot]] = defaultdict(list)
        for slot, blocks in writers.items():
            if blocks != [slot.init.block]:  # That block dominates every read.
                for join in dominance.iterated_frontier(blocks):
                    merged[join].append(slot)
        return {join: self._junction(slots, join) for join, slots in merged.items()}

    def _visit_block(self, block: ir.Block) -> None:
        for op in ops_in(block):
            name = op.name
            if name == "enzyme.get" and (slot := self.slots.get(op.operands[0])):
                self.reads.append((op, slot.holds))
            elif name == "enzyme.set" and (slot := self.slots.get(op.operands[0])):
                slot.holds = _Write(op)
                self.writes.append(op)
            elif name == "enzyme.init" and (slot := self.slots.get(op.result)):
                slot.holds = slot
            elif len(op.regions):
                self.visit_op(op)

    def _junction(self, slots: Sequence[_Slot], block: ir.Block | None, op: ir.Operation | None = None) -> _Junction:
        self.junctions.append(_Junction(slots, block, op))
        return self.junctions[-1]

    def mark_live_merges(self) -> None:
        pending = [definition for _, definition in self.reads]
        while pending:
            definition = pending.pop()
            merge = definition.merge if isinstance(definition, _Result) else definition
            if isinstance(merge, _Merge) and not merge.is_live:
                merge.is_live = True
                pending += merge.incoming

    # Rewriting: first every new value, then every new use, and erasure last.

    def rewrite(self) -> None:
        for junction in self.junctions:
            junction.merges = [merge for merge in junction.merges if merge.is_live]
        junctions = [junction for junction in self.junctions if junction.merges]
        for junction in junctions:
            if junction.block is not None:
                for merge in junction.merges:
                    merge.argument = junction.block.add_argument(merge.slot.type, merge.slot.init.location)
        widened = {junction.op: _add_results(junction.op, junction.merges) for junction in junctions if junction.op}
        for junction in junctions:
            for number, (sender, successor) in enumerate(junction.senders):
                values = [merge.incoming[number].value() for merge in junction.merges]
                if successor is None:
                    _add_operands(widened.get(sender, sender), values)
                else:
                    pass_along(sender, successor, values)
        for read, definition in self.reads:
            read.result.replace_all_uses_with(definition.value())
        for old, new in widened.items():
            replace(old, list(new.results)[: len(old.results)])
        for op in (*(read for read, _ in self.reads), *self.writes, *(slot.init for slot in self.slots.values())):
            op.erase()


def _restore(slots: Sequence[_Slot], definitions: Sequence[_Definition]) -> None:
    for slot, definition in zip(slots, definitions, strict=True):
        slot.holds = definition


def _add_results(op: ir.Operation, merges: Sequence[_Merge]) -> ir.Operation:
    """A twin of `op` that takes over its regions and has a result more for each merge."""
    with ir.InsertionPoint(op):
        twin = create_like(op, op.operands, [*build.types_of(op.results), *(merge.slot.type for merge in merges)])
    move_regions(op, twin)
    for merge, result in zip(merges, list(twin.results)[len(op.results) :], strict=True):
        merge.result = result
    return twin


def _add_operands(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    queries.set_operands(op, [*op.operands, *values])
    if "operandSegmentSizes" in op.attributes:
        *others, last = op.attributes["operandSegmentSizes"]
        op.attributes["operandSegmentSizes"] = build.segments(*others, last + len(values))
