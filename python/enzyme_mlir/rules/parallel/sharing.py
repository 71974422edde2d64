"""Reads that the iterations of a parallel loop share become adds that would race. In order of preference:

    the iterations read apart, m[i] or a tile    plain adds
    all read one cell, m[c]                      a reduction, added to the cell after the loop
    a stencil, m[i - 1] and m[i + 1]             plain adds, in as many phases as the stencil is wide
    anything else                                atomic adds

Writes need no care: the primal has no race, so no other iteration touches a cell that one writes. A tensor from outside
the loop has a shadow for the time being, so that the loop need not carry its adjoint.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.dependence import Footprint, separation_within
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.interfaces.values import is_continuous, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import CountedLoop, parallel_mark, phases_of
from enzyme_mlir.ir.traversal import ancestors, captured_by, is_defined_in, terminator_of, users_of
from enzyme_mlir.rules.checkpointing.memory import may_leave_view
from enzyme_mlir.rules.families.cells import LOADS, add_atomically
from enzyme_mlir.rules.linalg.structured import STRUCTURED
from enzyme_mlir.rules.parallel.footprints import footprint_of
from enzyme_mlir.rules.parallel.slices import Slice
from enzyme_mlir.rules.vector.accesses import WRITE_OF
from enzyme_mlir.tape.checkpoints import checkpointing_of

_WIDEST_STENCIL = 8
_EXTRACTIONS = ("tensor.extract", "tensor.extract_slice")
_OTHER_READERS = (*WRITE_OF, *STRUCTURED, "memref.copy", "llvm.load")
"""Like loads, these have rules that ask `adds_atomically`."""


@dataclass
class _Read:
    op: ir.Operation
    footprint: Footprint | None
    can_be_atomic: bool = True


def share_reads(loop: CountedLoop, sweep: FirstSweep) -> Sharing:
    """Decided in the first sweep, which already names the derivatives of callees."""
    sharing = Sharing(loop, sweep.task)
    if not phases_of(loop.op) or not sharing.plan():
        return Sharing(loop, sweep.task)
    sweep.contended.update(sharing.atomic)
    return sharing


class Sharing:
    """How the adjoint of one loop is kept from racing. Until it has a plan, the loop runs in order."""

    def __init__(self, loop: CountedLoop, task: Task) -> None:
        self._loop, self._task = loop, task
        self._phases = 0
        self._reduced: list[ir.Operation] = []
        self._tensors: list[ir.Value] = []
        self.atomic: list[ir.Operation] = []

    def plan(self) -> bool:
        """Whether the adjoint can be parallel."""
        loop, task = self._loop, self._task
        accesses = [a for a in task.memory.outer_accesses(loop.op) if a.memory in task.active.nodes]
        if not all(_has_known_adds(each) for access in accesses for each in _behind(access, task)):
            return False
        self._phases = phases_of(loop.op)
        written = {task.memory.alias_group(access.memory) for access in accesses if access.effect is not Effect.READ}
        groups: dict[Node | ir.Value, list[_Read]] = defaultdict(list)
        for access in filter(self._is_added_to, accesses):
            group = task.memory.alias_group(access.memory)
            if access.op.name in LOADS and group not in written and self._is_invariant(access.op):
                self._reduced.append(access.op)
            else:
                groups[group] += self._reads_of(access)
        self._tensors = [value for value in captured_by(loop.op) if _is_float_tensor(value) and task.active.has(value)]
        for tensor in self._tensors:
            for user in self._users_of(tensor):
                if user.name == "tensor.extract" and self._is_invariant(user):
                    self._reduced.append(user)
                elif user.name in (*_EXTRACTIONS, *WRITE_OF):
                    groups[tensor].append(_Read(user, footprint_of(user, tensor, loop), not _is_scalable(user)))
                else:
                    groups[tensor].append(_Read(loop.op, None))  # Each iteration has an adjoint for all of it.
        for reads in groups.values():
            phases = separation_within([read.footprint for read in reads], loop)
            if phases is not None and phases <= _WIDEST_STENCIL:
                self._phases = max(self._phases, phases)
            elif all(read.can_be_atomic for read in reads):
                self.atomic += [read.op for read in reads]
            else:
                return False
        return task.options.atomics or (self._phases == 1 and not self.atomic)

    def _is_added_to(self, access: Access) -> bool:
        op = access.op
        has_adjoint = not len(op.results) or _is_call(op) or is_continuous(op.results[0].type)
        return has_adjoint and self._task.active.has_op(op) and _only_reads(access, self._task.graph)

    def _is_invariant(self, op: ir.Operation) -> bool:
        return op.block == self._loop.body and not any(is_defined_in(each, self._loop.op) for each in op.operands)

    def _users_of(self, tensor: ir.Value) -> list[ir.Operation]:
        """Those in the loop that may give it an adjoint."""
        inside = [user for user in users_of(tensor) if self._loop.op in ancestors(user)]
        return [user for user in inside if self._task.active.has_op(user) or user == terminator_of(user.block)]

    def _reads_of(self, access: Access) -> list[_Read]:
        op, task = access.op, self._task
        can_be_atomic = all(_holds_plain_floats(each) for each, _ in _behind(access, task))
        if access.reference is not None:
            is_cell = access.cell is not None and not self._loop.defines(access.reference)
            footprint = Footprint.of(access) if is_cell else footprint_of(op, access.reference, self._loop)
            return [_Read(op, footprint, can_be_atomic)]
        graph, memory = task.graph, access.memory
        held = [*graph.globals.values(), *(inner for port in graph.bindings[op] for inner in port.pointees.values())]
        views = [operand for operand in op.operands if graph.node(operand) is memory]
        may_stray = any(may_leave_view(each) for callee in _reached(op, task) for each in callee.ops)
        if may_stray or not views or any(node.find() is memory for node in held):
            return [_Read(op, None, can_be_atomic)]
        return [_Read(op, footprint_of(op, view, self._loop), can_be_atomic) for view in views]

    @contextmanager
    def around_loop(self, count: ir.Value, sweep: ReverseSweep) -> Iterator[dict[str, ir.Attribute]]:
        """Build the adjoint loop inside this. Gives the attributes that it should have."""
        outer = sweep.detours
        extractions = [user for tensor in self._tensors for user in self._users_of(tensor) if user.name in _EXTRACTIONS]
        sweep.detours = outer | {op: partial(_add_to_shadow, op, sweep) for op in extractions}
        slots = [ops.init(types.gradient(op.result.type)) for op in self._reduced]
        for op, slot in zip(self._reduced, slots, strict=True):
            ops.set_(slot, zero(op.result.type))
            sweep.detours[op] = partial(_add_to_slot, slot, sweep)
        yield parallel_mark(self._phases) if self._phases else {}
        sweep.detours = outer
        for op, slot in zip(self._reduced, slots, strict=True):
            with build.when(build.compare("sgt", count, 0)), op.location:
                _add_to_shadow(op, sweep, ops.get(slot))

    @contextmanager
    def around_iteration(self, sweep: ReverseSweep) -> Iterator[None]:
        """Reverse the loop's body inside this."""
        if not self._phases:
            yield
            return
        sweep.first.scope_of[self._loop.body].has_own_stack = self._can_do_without_the_tape()
        with sweep.collecting(self._tensors, into_shadows=True) as wholes:
            yield
        for tensor, adjoint in wholes.items():
            with build.each_cell(shadow := sweep.shadow(tensor)) as indices:
                add_atomically(build.extract(adjoint, indices), shadow, indices)

    def _can_do_without_the_tape(self) -> bool:
        """Whether each iteration may have a stack of its own, in place of the shared Tape.

        Not under `max_tape`, whose meter is on the Tape. Nor with checkpoints, which restore globals in place.
        """
        task = self._task
        inside = task.graph.inside(self._loop.op)
        inside += [each for op in inside if op in task.graph.bindings for g in _reached(op, task) for each in g.ops]
        return task.options.max_tape is None and not any(checkpointing_of(op) for op in inside if op.regions)


def _add_to_slot(slot: ir.Value, sweep: ReverseSweep, adjoint: ir.Value) -> None:
    ops.set_(slot, sweep.arithmetic.add(ops.get(slot), adjoint))


def _add_to_shadow(op: ir.Operation, sweep: ReverseSweep, adjoint: ir.Value) -> None:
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


def _is_float_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and isinstance(value.type.element_type, ir.FloatType)


def _is_call(op: ir.Operation) -> bool:
    return model_of(op) is MODELS["func.call"]


def _reached(call: ir.Operation, task: Task) -> list[Graph]:
    derivatives = task.derivatives
    return [*map(derivatives.program.graph, derivatives.prepared.callees_first(call.attributes["callee"].value))]


def _behind(access: Access, task: Task) -> list[tuple[Access, Graph]]:
    """An access of a call stands for any in the functions that it reaches."""
    if not _is_call(access.op) or access.op not in task.graph.bindings:
        return [(access, task.graph)]
    return [(each, graph) for graph in _reached(access.op, task) for each in graph.accesses_in(graph.function)]


def _only_reads(access: Access, graph: Graph) -> bool:
    """What an op both reads and writes, as an atomic or a pop does, gets no add in its reverse."""
    written = [each.reference for each in graph.accesses[access.op] if each.effect is Effect.WRITE]
    if access.effect is not Effect.READ or access.reference is None:
        return access.effect is Effect.READ
    return not any(each is not None and each == access.reference for each in written)


def _has_known_adds(found: tuple[Access, Graph]) -> bool:
    """A rule of the user's may add to any cell of the shadows that it is given, and never atomically."""
    (access, graph), op = found, found[0].op
    if op.name == "func.call" or model_of(op).origin is not None or access.memory is graph.peers:
        return _is_call(op) and access.memory is not graph.peers
    return op.name in LOADS or op.name in _OTHER_READERS or not _only_reads(access, graph)


def _holds_plain_floats(access: Access) -> bool:
    """Or nothing with an adjoint. There are no atomic adds of complex numbers or of vectors."""
    if access.effect is not Effect.READ or access.reference is None:
        return True
    buffer = access.reference.type
    moved = [buffer.element_type] if isinstance(buffer, ir.MemRefType) else build.types_of(access.op.results)
    return not _is_scalable(access.op) and all(isinstance(t, ir.FloatType) or not is_continuous(t) for t in moved)


def _is_scalable(read: ir.Operation) -> bool:
    return read.name in WRITE_OF and read.result.type.scalable
