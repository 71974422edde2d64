"""The first sweep of reverse mode: a forward sweep in which only references are dual.

It runs the primal, keeps a shadow beside each active reference, and notes for the planner which blocks it has made and
which reads could be repeated. It stores nothing: that is decided when the reverse sweep has said what it needs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.analysis.overwrites import Overwrites
from enzyme_mlir.autodiff.constant_members import guard_writes
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import gpu, marks
from enzyme_mlir.tape.scopes import Scope, Scopes


def _loads_number(op: ir.Operation) -> bool:
    """Not in a kernel, where other threads run meanwhile."""
    is_load = op.name in ("memref.load", "affine.load")
    return is_load and not is_reference(op.result.type) and not gpu.is_in_kernel(op.block)


class FirstSweep(ForwardSweep):
    """Sweeps `horizon`, the function's body or one replayed iteration, into the block of `root`."""

    follows_cells = True
    """Its loops are those of the function, so `Overwrites` can tell what happens to single cells."""

    def __init__(self, task: Task, scopes: Scopes, horizon: ir.Block, root: Scope) -> None:
        super().__init__(task)
        self.scopes = scopes
        self.horizon = horizon
        self.scope = scopes.add(root)
        self.scope_of: dict[ir.Block, Scope] = {horizon: root}
        self.notes: dict[ir.Operation, Any] = {}
        """What an op's `augment` handler leaves for its `reverse` handler."""
        self.contended: set[ir.Operation] = set()
        """Reads that the iterations of a parallel loop may share, so that their adjoints must be added atomically."""
        self.replays = 0
        """How many replays this sweep is inside."""
        self.drops_stores = False
        """It is a replay whose stores to outer memory will be erased, as in a kernel."""
        self.postponed: list[ir.Operation] = []
        self.is_budgeted = task.signature.context is not None and task.signature.context.is_budgeted
        """A loop around this sweep keeps to `max_tape`."""
        self._outermost_loop: ir.Operation | None = None

    def is_dual(self, value: ir.Value) -> bool:
        task = self.task
        return (
            task.active.has(value) and is_reference(value.type) and not task.memory.is_confined(task.graph.node(value))
        )

    def stack(self) -> ir.Value:
        """The Tape. What a handler pushes here, its reverse handler must pop."""
        self.scope.uses_stack = True
        return self.scope.stack[0]

    def changes_after(self, op: ir.Operation, memory: Node) -> bool:
        """Whether this memory may be written or freed between `op` and its reverse."""
        spans = self.task.graph.spans
        if self.drops_stores and not self.task.memory.is_local_to(memory, self.horizon.owner.operation):
            return False
        start = spans[op].stop if self._outermost_loop is None else spans[self._outermost_loop].start
        if start >= self.task.keepable.get(memory, math.inf):
            return False
        return self.task.memory.changes(memory, start, self.horizon, op)

    def copy(self, op: ir.Operation) -> ir.Operation:
        return self._note_read(op, super().copy(op))

    def mirror(self, op: ir.Operation, linear: Sequence[ir.Value] = ()) -> ir.Operation:
        return self._note_read(op, super().mirror(op, linear))

    def _note_read(self, op: ir.Operation, emitted: ir.Operation) -> ir.Operation:
        task = self.task
        accesses = None if self.scope.is_shared else task.graph.accesses.get(op)
        if accesses and all(
            access.effect is Effect.READ and access.reference is not None and not self.changes_after(op, access.memory)
            for access in accesses
        ):
            self.scopes.rereadable.update(emitted.results)
        elif accesses and self.follows_cells and _loads_number(op):
            self.scopes.doubtful[emitted.result] = Overwrites(accesses[0], task.graph, task.memory, self.horizon)
        return emitted

    def run(self, block: ir.Block, *, repeats: bool = False) -> None:
        outer, outermost_loop = self.scope, self._outermost_loop
        if block != self.horizon:
            scope = Scope(ir.InsertionPoint.current.block, outer, outer.stack, is_branch=not repeats)
            scope.may_recompute = outer.may_recompute and not marks.NO_MINCUT.is_on(block.owner)
            self.scope = self.scope_of[block] = self.scopes.add(scope)
            if repeats and outermost_loop is None:
                self._outermost_loop = block.owner.operation
        for op in self.task.graph.bodies[block]:
            self.visit(op)
        self.scope, self._outermost_loop = outer, outermost_loop

    def visit(self, op: ir.Operation) -> None:
        with op.location:
            guard_writes(op, self)
        if self.scope.is_shared and self._only_frees(op):
            self.postponed.append(op)
        elif (handler := model_of(op).augment) and self.task.active.has_op(op):
            with op.location:
                handler(op, self)
        else:
            self.copy(op)
        if op.name == "memref.alloc" and self.task.graph.node(op.result) in self.task.keepable:
            self.scopes.lasting.add(self.primal(op.result))

    def _only_frees(self, op: ir.Operation) -> bool:
        accesses = self.task.graph.accesses.get(op, ())
        return any(access.effect is Effect.FREE and access.reference is not None for access in accesses)

    def free_postponed(self) -> None:
        """The reverse sweep is done with the buffers that the primal had freed."""
        for op in self.postponed:
            self.copy(op)
