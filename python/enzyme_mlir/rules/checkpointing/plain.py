"""Running a step without a tape.

That is the primal, and nothing else but the shadows of references, which must keep up: after a step that swaps two
pointers, their shadows are swapped too. Without a journal only the references that the loop carries can change. With
one, so can any pointer in memory, in the loop or in a callee.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.checks import check_rules
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.libc import text_of
from enzyme_mlir.rules.families import copy_and_mirror
from enzyme_mlir.rules.func import call_with_duals, signature_of
from enzyme_mlir.rules.llvm.printing import run_guarded
from enzyme_mlir.tape.journal.calls import is_journal_call
from enzyme_mlir.tape.journal.planning import callee_with_body, own_arrays


class PlainSweep(ForwardSweep):
    """Follows the shadows of the `carried` memory."""

    def __init__(self, task: Task, carried: Collection[Node]) -> None:
        super().__init__(task)
        self._carried = carried

    def is_dual(self, value: ir.Value) -> bool:
        return self.task.graph.node(value) in self._carried

    def visit(self, op: ir.Operation) -> None:
        if any(map(self.is_dual, op.results)):
            super().visit(op)
        else:
            self.copy(op)


class PointerSweep(PlainSweep):
    """Follows the shadows of all pointers too."""

    def __init__(self, task: Task, carried: Collection[Node] = ()) -> None:
        super().__init__(task, carried)
        self._arrays = own_arrays(task.graph)

    def is_dual(self, value: ir.Value) -> bool:
        if not is_reference(value.type) or not self.task.active.has(value):
            return False
        memory = self.task.graph.node(value)
        return super().is_dual(value) or not (memory in self._arrays or self.task.memory.is_confined(memory))

    def visit(self, op: ir.Operation) -> None:
        inside = (op, *self.task.graph.inside(op))
        if not any(map(self.is_dual, op.results)) and not any(map(self._does_more_than_primal, inside)):
            self.copy(op)
        elif op.name == "llvm.alloca":  # No adjoint will go there, so the shadow can be on the stack.
            copy_and_mirror(op, self)
        elif text_of(op):
            run_guarded(op, self)
        elif callee_with_body(op, self.task.graph):
            call_with_duals(op, self, self._version_of_callee(op))
        else:
            ForwardSweep.visit(self, op)

    def _does_more_than_primal(self, op: ir.Operation) -> bool:
        graph, active = self.task.graph, self.task.active
        if not active.has_op(op):
            return False
        if any(access.memory is graph.world for access in graph.accesses.get(op, ())):
            return True  # No replay prints or reads, so the first run must test that no derivative is lost that way.
        if callee_with_body(op, graph):
            frees = any(access.effect is Effect.FREE for access in graph.accesses.get(op, ()))
            return frees or any(port.pointees and port in active.nodes for port in graph.bindings[op])
        if op.name == "llvm.store":
            return is_reference(op.operands[0].type) or marks.HIDES_ADDRESS.is_on(op)
        return is_journal_call(op)

    def _version_of_callee(self, call: ir.Operation) -> ir.Operation:
        """A function that takes and returns each dual pointer with its shadow."""
        derivatives, signature = self.task.derivatives, signature_of(call, self)
        key = replace(signature, split=False)  # No derivative has this key: one with a context is always split.
        if key not in derivatives.functions:
            task = Task(derivatives, signature)
            check_rules(task)
            taken, given = ([*map(self.is_dual, values)] for values in (call.operands, call.results))
            types = [_doubled(values, dual) for values, dual in ((call.operands, taken), (call.results, given))]
            with task.graph.function.location:
                function = task.symbols.add_function(f"untaped_{task.name}", *types)
                derivatives.functions[key] = (function,)
                PointerSweep(task)._fill(function, taken, given)
        return derivatives.functions[key][0]

    def _fill(self, function: ir.Operation, taken: list[bool], given: list[bool]) -> None:
        parameters = iter(body_of(function).arguments)
        for argument, is_dual in zip(self.task.body.arguments, taken, strict=True):
            self.unpack([argument], [is_dual], [next(parameters) for _ in range(1 + is_dual)])
        with ir.InsertionPoint(body_of(function)):
            self.run(self.task.body)
            returned = zip(self.task.graph.returned, given, strict=True)
            build.op("func.return", [each for value, is_dual in returned for each in self.pack([value], [is_dual])])


def _doubled(values: Collection[ir.Value], dual: list[bool]) -> list[ir.Type]:
    return [value.type for value, is_dual in zip(values, dual, strict=True) for _ in range(1 + is_dual)]
