"""Removing work that MLIR's canonicalizer keeps: writes that nothing reads afterwards, and carried values that only
feed themselves. A gradient leaves many of both behind, since it has no use for the primal's results, and clears each
shadow as it reads it for the last time.

    for i: d = t[i];  t[i] = 0;  b[i] += d        becomes        for i: b[i] += t[i]
    dealloc t

This is a mark and sweep. Effects and results are live, and so is all that they need. A read of one of the function's
own buffers needs the writes that may come before it. A loop then yields each dead carried value unchanged, and dead
writes are erased.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS, has_distinct_cells
from enzyme_mlir.ir.control import control_of
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_block, defining_op, ops_in, walk
from enzyme_mlir.ir.views import PLAIN_VIEWS

_PRUNED = ("scf.for", "scf.if")


@dataclass(eq=False)
class _Use:
    """An op that reads or writes one of the function's own buffers. `number` is its place in the text."""

    op: ir.Operation
    buffer: ir.Value
    number: int
    is_write: bool = False

    @cached_property
    def around(self) -> list[ir.Operation] | None:
        """The ops between it and the block of the buffer, outermost first. None if it is outside that block."""
        block, chain = defining_block(self.buffer), [self.op, *ancestors(self.op)]
        depth = next((depth for depth, op in enumerate(chain[:-1]) if op.block == block), None)
        return None if depth is None else chain[depth:0:-1]

    def may_precede(self, read: _Use) -> bool:
        if self.number < read.number or self.around is None or read.around is None:
            return True
        repeats = [op for op, other in zip(self.around, read.around, strict=False) if op == other]
        if not (repeats := [op for op in repeats if op.name != "scf.if"]):
            return False
        mine, its = Access.of(self.op), Access.of(read.op)
        if not (mine and its and mine.is_same_cell(its) and has_distinct_cells(mine.buffer)):
            return True
        return not all(is_loop(op) and body_of(op).arguments[0] in mine.indices for op in repeats)


def remove_dead_work(function: ir.Operation) -> None:
    """Cut dead work loose, for the canonicalizer to sweep up."""
    liveness = _Liveness(function)
    for loop in map(Loop, loop_ops(function)):
        for position, carried in enumerate(loop.carried):
            if carried not in liveness.live:
                loop.yield_at(position, carried)
    for op in liveness.dead_ops():
        op.erase()


class _Liveness:
    """A buffer is itself live if anything but a plain read or write takes it. Then every write to it matters."""

    def __init__(self, function: ir.Operation) -> None:
        self._needs: dict[ir.Value | _Use, list[ir.Value | _Use]] = defaultdict(list)
        self._pending: list[ir.Value | _Use] = []
        self._unneeded: dict[ir.Value, list[_Use]] = defaultdict(list)
        self._deallocations: list[ir.Operation] = []
        self._read: set[ir.Value] = set()
        self.live: set[ir.Value | _Use] = set()
        for number, op in enumerate(walk(function)[1:]):
            self._describe(op, number)
        while self._pending:
            if (each := self._pending.pop()) not in self.live:
                self._mark(each)

    def dead_ops(self) -> list[ir.Operation]:
        writes = [write.op for writes in self._unneeded.values() for write in writes]
        used = self._read | self.live
        return writes + [op for op in self._deallocations if op.operands[0] not in used]

    def _describe(self, op: ir.Operation, number: int) -> None:
        def reading(values: list[ir.Value], number: int = number) -> list[ir.Value | _Use]:
            needs: list[ir.Value | _Use] = []
            for value in values:
                root, layout = _behind(value)
                needs += [value] if root is None else [_Use(op, root, number), *layout]
            return needs

        operands = list(op.operands)
        if op.name in _PRUNED and (control := control_of(op)):
            self._pending += control.deciders
            for channel in control.channels:
                for target in channel.targets:  # A loop's result also needs the value that the loop carries.
                    self._needs[target] += [*channel.values, channel.targets[0]]
        elif op.name == "scf.yield" and op.parent.name in _PRUNED:
            return
        elif op.name == "memref.dealloc" and {_behind(operands[0])[0]} == {operands[0]}:
            self._deallocations.append(op)
        elif op.name == "memref.load":
            self._needs[op.result] += reading(operands)
        elif op.name == "memref.dim":
            self._needs[op.result] += reading(operands, -1)  # As if before any write.
        elif (position := _written_operand(op)) is not None and (root := _behind(operands[position])[0]) is not None:
            write, layout = _Use(op, root, number, is_write=True), _behind(operands.pop(position))[1]
            self._needs[write] += [*layout, *(operands if Access.of(op) else reading(operands))]
            self._unneeded[root].append(write)
        elif len(op.results) and (op.name in ALLOCATIONS or has_no_effects(op)) and not len(op.regions):
            for result in op.results:
                self._needs[result] += operands
        else:
            self._pending += operands

    def _mark(self, each: ir.Value | _Use) -> None:
        self.live.add(each)
        self._pending += self._needs.get(each, ())
        if not isinstance(each, _Use):
            self._pending += self._unneeded.pop(each, ())
        elif not each.is_write:
            self._read.add(each.buffer)
            self._pending += self._needs[each.buffer]
            for write in self._unneeded.pop(each.buffer, ()):
                (self._pending if write.may_precede(each) else self._unneeded[each.buffer]).append(write)


def _behind(value: ir.Value) -> tuple[ir.Value | None, list[ir.Value]]:
    """The function's own buffer that this is, or is a view of; and the numbers that lay out the view."""
    layout: list[ir.Value] = []
    while isinstance(value.type, ir.MemRefType) and (op := defining_op(value)) is not None:
        if op.name in ALLOCATIONS:
            return value, layout
        if op.name not in PLAIN_VIEWS:
            break
        value, *numbers = op.operands
        layout += numbers
    return None, layout


def _written_operand(op: ir.Operation) -> int | None:
    """The position of a buffer, if the op does nothing but change it."""
    if op.name == "linalg.generic":
        inputs, outputs = op.attributes["operandSegmentSizes"]
        return inputs if outputs == 1 and all(map(has_no_effects, ops_in(body_of(op))[:-1])) else None
    return 1 if (access := Access.of(op)) and access.kind is not Kind.LOAD else None
