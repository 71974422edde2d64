"""The forward sweep: copy each op, and give each active value a tangent.

    %y = math.sin %x        ->        %y = math.sin %x;  %dy = %dx * cos(%x)

A value is *dual* if the sweep carries a derivative beside it. An op that holds regions gains a carried value, an
argument or a result for each dual one; these come after all the primal ones, which is what `pack` and `unpack` are for.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from mlir import ir

from enzyme_mlir.autodiff.constant_members import guard_writes
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_reference, zero_like
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_with


class ForwardSweep:
    """Handlers are given ops of the prepared function, and emit at the insertion point."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.arithmetic = task.arithmetic
        self.primals: ValueMap = {}
        self.tangents: ValueMap = {}

    def is_dual(self, value: ir.Value) -> bool:
        """Whether the sweep carries a derivative beside the value."""
        return self.task.active.has(value)

    def primal(self, value: ir.Value) -> ir.Value:
        """The emitted copy of a value of the prepared function."""
        return self.primals[value]

    def tangent(self, value: ir.Value) -> ir.Value | None:
        """None if it is zero. A reference's tangent is its shadow."""
        return self.tangents.get(value)

    def tangent_or_zero(self, value: ir.Value) -> ir.Value:
        tangent = self.tangents.get(value)
        return zero_like(self.primals[value]) if tangent is None else tangent

    def set_tangent(self, value: ir.Value, tangent: ir.Value | None) -> None:
        """Does nothing for None, or for a value that is not dual."""
        if tangent is not None and self.is_dual(value):
            self.tangents[value] = tangent

    def copy(self, op: ir.Operation) -> ir.Operation:
        """Emit the op itself, and all that is in it, with no derivatives."""
        return clone(op, self.primals)

    def mirror(self, op: ir.Operation, linear: Sequence[ir.Value] = ()) -> ir.Operation:
        """Emit the op on shadows and on the tangents of its `linear` operands. That gives the results' tangents."""
        replaced = {value: self.tangent_or_zero(value) for value in linear}
        replaced |= {v: self.tangents[v] for v in op.operands if v in self.tangents and is_reference(v.type)}
        twin = clone_with(op, lambda value: replaced[value] if value in replaced else self.primals.get(value))
        for result, tangent in zip(op.results, twin.results, strict=True):
            self.set_tangent(result, tangent)
        return twin

    def pack(self, values: Sequence[ir.Value], dual: Sequence[bool]) -> list[ir.Value]:
        """The primals of `values`, and then the tangents of those that are `dual`."""
        return [*map(self.primal, values), *map(self.tangent_or_zero, compress(values, dual))]

    def unpack(self, values: Sequence[ir.Value], dual: Sequence[bool], packed: Sequence[ir.Value]) -> None:
        """Take what `pack` gave as the primals and tangents of `values`."""
        values, packed = list(values), list(packed)
        self.primals.update(zip(values, packed[: len(values)], strict=True))
        for value, tangent in zip(compress(values, dual), packed[len(values) :], strict=True):
            self.set_tangent(value, tangent)

    def run(self, block: ir.Block, *, repeats: bool = False) -> None:
        """Sweep all but the terminator of a block whose arguments are unpacked. A loop's body `repeats`."""
        for op in self.task.graph.bodies[block]:
            self.visit(op)

    def visit(self, op: ir.Operation) -> None:
        """Copy an inactive op, and call the handler of an active one."""
        if not self.task.active.has_op(op):
            self.copy(op)
            return
        handler = model_of(op).forward
        assert handler is not None
        with op.location:
            guard_writes(op, self)
            handler(op, self)


def packed_types(values: Sequence[ir.Value], dual: Sequence[bool]) -> list[ir.Type]:
    """The types of what `ForwardSweep.pack` gives."""
    return [value.type for value in (*values, *compress(values, dual))]
