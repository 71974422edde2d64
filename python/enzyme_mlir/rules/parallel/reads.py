"""The reads of a parallel loop or of a kernel, whose adjoints are adds that may race."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.dependence import Footprint, Iterations
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.interfaces.values import is_continuous, zero
from enzyme_mlir.ir import build
from enzyme_mlir.rules.checkpointing.memory import may_leave_view
from enzyme_mlir.rules.families.cells import LOADS, add_atomically
from enzyme_mlir.rules.linalg.structured import STRUCTURED
from enzyme_mlir.rules.parallel.footprints import footprint_of
from enzyme_mlir.rules.parallel.slices import Slice
from enzyme_mlir.rules.vector.accesses import WRITE_OF

_OTHER_READERS = (*WRITE_OF, *STRUCTURED, "memref.copy", "llvm.load")
"""Like loads, these have rules that ask `adds_atomically`."""


@dataclass
class Read:
    """An op, and the part of an array that it reads. None stands for any."""

    op: ir.Operation
    footprint: Footprint | None
    can_be_atomic: bool = True


def is_added_to(access: Access, task: Task) -> bool:
    """Whether the reverse of the access adds to a shadow."""
    op = access.op
    has_adjoint = not len(op.results) or _is_call(op) or is_continuous(op.results[0].type)
    return has_adjoint and task.active.has_op(op) and _only_reads(access, task.graph)


def reads_of(access: Access, loop: Iterations, task: Task) -> list[Read]:
    """A call may read through several of its operands."""
    op = access.op
    can_be_atomic = all(_holds_plain_floats(each) for each, _ in _behind(access, task))
    if access.reference is not None:
        is_cell = access.cell is not None and not loop.defines(access.reference)
        footprint = Footprint.of(access) if is_cell else footprint_of(op, access.reference, loop)
        return [Read(op, footprint, can_be_atomic)]
    graph, memory = task.graph, access.memory
    held = [*graph.globals.values(), *(inner for port in graph.bindings[op] for inner in port.pointees.values())]
    views = [operand for operand in op.operands if graph.node(operand) is memory]
    may_stray = any(may_leave_view(each) for callee in reached_by(op, task) for each in callee.ops)
    if may_stray or not views or any(node.find() is memory for node in held):
        return [Read(op, None, can_be_atomic)]
    return [Read(op, footprint_of(op, view, loop), can_be_atomic) for view in views]


def has_known_adds(access: Access, task: Task) -> bool:
    """A rule of the user's may add to any cell of the shadows that it is given, and never atomically."""
    return all(_has_known_adds(each, graph) for each, graph in _behind(access, task))


@contextmanager
def summed_in_slots(
    reads: Sequence[ir.Operation], sweep: ReverseSweep, hand_on: Callable[[ir.Operation, ir.Value], None]
) -> Iterator[None]:
    """While this lasts, the adjoints of each read are only summed. At its end, `hand_on` gets each sum."""
    outer, slots = sweep.detours, [ops.init(types.gradient(op.result.type)) for op in reads]
    for op, slot in zip(reads, slots, strict=True):
        ops.set_(slot, zero(op.result.type))
    sweep.detours = outer | {op: partial(_add_to_slot, slot, sweep) for op, slot in zip(reads, slots, strict=True)}
    yield
    sweep.detours = outer
    for op, slot in zip(reads, slots, strict=True):
        with op.location:
            hand_on(op, ops.get(slot))


def _add_to_slot(slot: ir.Value, sweep: ReverseSweep, adjoint: ir.Value) -> None:
    ops.set_(slot, sweep.arithmetic.add(ops.get(slot), adjoint))


def add_to_shadow(op: ir.Operation, sweep: ReverseSweep, adjoint: ir.Value) -> None:
    """The reverse of a load, or of an extraction from a tensor."""

    def add(term: ir.Value, indices: list[ir.Value]) -> None:
        shadow = sweep.shadow(op.operands[0])
        if op in sweep.first.contended:
            add_atomically(term, shadow, indices)
        else:
            build.store(sweep.arithmetic.add(build.load(shadow, indices), term), shadow, indices)

    if op.name in LOADS:
        LOADS[op.name].add_to_cell(op, sweep, adjoint)
    elif op.name == "tensor.extract":
        add(adjoint, [sweep.primal(index) for index in list(op.operands)[1:]])
    else:
        with Slice(op).each_cell(adjoint, sweep.primal) as (term, indices):
            add(term, indices)


def _is_call(op: ir.Operation) -> bool:
    return model_of(op) is MODELS["func.call"]


def reached_by(call: ir.Operation, task: Task) -> list[Graph]:
    """The graphs of the functions that a call may run."""
    derivatives = task.derivatives
    return [*map(derivatives.program.graph, derivatives.prepared.callees_first(call.attributes["callee"].value))]


def _behind(access: Access, task: Task) -> list[tuple[Access, Graph]]:
    """An access of a call stands for any in the functions that it reaches."""
    if not _is_call(access.op) or access.op not in task.graph.bindings:
        return [(access, task.graph)]
    return [(each, graph) for graph in reached_by(access.op, task) for each in graph.accesses_in(graph.function)]


def _only_reads(access: Access, graph: Graph) -> bool:
    """What an op both reads and writes, as an atomic or a pop does, gets no add in its reverse."""
    written = [each.reference for each in graph.accesses[access.op] if each.effect is Effect.WRITE]
    if access.effect is not Effect.READ or access.reference is None:
        return access.effect is Effect.READ
    return not any(each is not None and each == access.reference for each in written)


def _has_known_adds(access: Access, graph: Graph) -> bool:
    op = access.op
    if op.name == "func.call" or model_of(op).origin is not None or access.memory is graph.peers:
        return _is_call(op) and access.memory is not graph.peers
    return op.name in LOADS or op.name in _OTHER_READERS or not _only_reads(access, graph)


def _holds_plain_floats(access: Access) -> bool:
    """Or nothing with an adjoint. There are no atomic adds of complex numbers or of vectors."""
    if access.effect is not Effect.READ or access.reference is None:
        return True
    buffer = access.reference.type
    moved = [buffer.element_type] if isinstance(buffer, ir.MemRefType) else build.types_of(access.op.results)
    return not is_scalable(access.op) and all(isinstance(t, ir.FloatType) or not is_continuous(t) for t in moved)


def is_scalable(read: ir.Operation) -> bool:
    """Whether it reads a vector whose length the machine decides."""
    return read.name in WRITE_OF and read.result.type.scalable
