"""Refusing what cannot be done with constant memory that is its own shadow. See `analysis/mixed.py`.

The rules for loads test for such memory, and take its derivative for zero. So it may be read, and pointers to it may be
passed on. No other rule has the test, and a derivative that is stored there would be lost.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.guards.hazards import Names
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.support.errors import DifferentiationError

_SOME_ARGUMENT = ("a constant argument", "that argument")


def check_own_shadows(task: Task) -> None:
    """Raise an error at the first op that would take constant memory for a true shadow."""
    if not task.mixed.classes:
        return
    graph = task.graph
    for op in filter(task.active.has_op, graph.ops):
        if (op in graph.accesses or op in graph.bindings) and (memory := _misused_by(op, task)) is not None:
            raise _refusal(op, memory, task, "whose size is unknown")
    if task.signature.context is None:
        _check_left_behind(task)
        for read in Names(graph, task.request).unwatched_reads(task.mixed):
            raise _refusal(read.op, read.memory, task, "which may overlap active memory that is written")


def _misused_by(op: ir.Operation, task: Task) -> Node | None:
    if op.name in (*llvm.ACCESSES, "memref.load", "memref.store"):
        is_store = op.name.endswith("store")
        reference, moved = op.operands[is_store], op.operands[0] if is_store else op.result
        is_harmless = _is_pointer_or_view(reference) and (not is_store or _is_plain_integer(moved, op))
        return None if is_harmless or reference not in task.mixed.doubtful else task.graph.node(reference)
    if op in task.graph.bindings and model_of(op) is MODELS["func.call"]:  # The callee is checked in its turn.
        return None
    if any(access.effect is Effect.FREE and access.reference is not None for access in task.graph.accesses_in(op)):
        return next((task.graph.node(value) for value in op.operands if value in task.mixed.doubtful), None)
    reached = task.mixed.reached_by(op)
    return next((memory for memory in task.graph.classes() if memory in reached), None) if reached else None


def _is_pointer_or_view(reference: ir.Value) -> bool:
    """A buffer that has an extent may be copied, as for a checkpoint, and would then differ from its shadow."""
    maker = defining_op(reference)
    return llvm.is_pointer(reference.type) or (maker is not None and is_view(maker))


def _is_plain_integer(value: ir.Value, store: ir.Operation) -> bool:
    return isinstance(value.type, ir.IntegerType) and not marks.HIDES_FLOATS.is_on(store)


def _check_left_behind(task: Task) -> None:
    """The user must not get a pointer to constant memory as a shadow, since a later derivative would not test it."""
    graph, request, classes = task.graph, task.request, task.mixed.classes
    results = [port for port, activity in zip(graph.results, request.results, strict=True) if activity.is_duplicated]
    for memory in filter(classes.__contains__, with_pointees(results)):
        raise _refusal(graph.function, memory, task, "which the function hands to its caller")
    pairs = zip(task.body.arguments, request.arguments, strict=True)
    holders = with_pointees(graph.node(argument) for argument, activity in pairs if activity.is_duplicated)
    for access in graph.accesses_in(graph.function):
        may_store_pointer = access.effect is Effect.WRITE and access.op.name != "memref.store"
        for inner in access.memory.pointees.values() if may_store_pointer and access.memory in holders else ():
            if not classes.isdisjoint(with_pointees([inner])):
                raise _refusal(access.op, inner.find(), task, "which the function hands to its caller")


def _refusal(op: ir.Operation, memory: Node, task: Task, reason: str) -> DifferentiationError:
    arguments = enumerate(zip(task.body.arguments, task.request.arguments, strict=True))
    constant = ((number, argument) for number, (argument, activity) in arguments if activity.is_constant)
    numbers = [number for number, argument in constant if memory in with_pointees([task.graph.node(argument)])]
    is_named = numbers and task.signature.context is None
    which, name = (f"constant argument #{numbers[0]}", f"argument #{numbers[0]}") if is_named else _SOME_ARGUMENT
    return DifferentiationError(
        op.location,
        f"'{op.name}' needs a shadow for the memory of {which}, {reason}",
        hint=f"pass {name} as enzyme_dup, with a shadow",
    )
