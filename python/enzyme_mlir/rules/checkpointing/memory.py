"""The memory that a checkpointed loop depends on, and how its steps get that memory back.

Steps are run again on private copies. So the primal's buffers are never touched, and may be read-only, freed or in a
dead stack frame by then. What the loop does with a buffer decides how often it is copied:

    reads and writes it, or carries it    with every checkpoint
    only reads it                         once, and only if it changes before the reverse sweep is back
    only writes it                        never: the steps write to a scratch buffer

Buffers that may alias form a group, and are copied together. If at run time a written one does overlap one that is
read, the group is *entangled*, and every checkpoint copies all of it. A global cannot be replaced, since callees name
it: it is restored in place, and put back at the end.

If the loop has a journal (`tape/journal/`), that looks after all memory but the memrefs that the function allocates.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.analysis.nodes import Node, Origin, with_pointees
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.traversal import captured_by, defining_op, has_uses, walk
from enzyme_mlir.rules.checkpointing.refusals import refusal
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.journal.planning import has_length, own_arrays
from enzyme_mlir.tape.relocation import Extent, Move, can_relocate, relocate


@dataclass
class _Group:
    """References, as values of the prepared function."""

    state: list[ir.Value] = field(default_factory=list)
    inputs: list[ir.Value] = field(default_factory=list)
    outputs: list[ir.Value] = field(default_factory=list)
    may_be_global: bool = False


class LoopMemory:
    def __init__(self, loop: ir.Operation, carried: Sequence[ir.Value], sweep: FirstSweep) -> None:
        self._loop, self._sweep = loop, sweep
        self._graph, self._memory = sweep.task.graph, sweep.task.memory
        self._accesses = self._memory.outer_accesses(loop)
        self._is_journaled = marks.JOURNALED.is_on(loop)
        if self._is_journaled:
            arrays = own_arrays(self._graph)
            self._accesses = [access for access in self._accesses if access.memory in arrays]
            carried = [value for value in carried if self._graph.node(value) in arrays]
        self._read = {access.memory for access in self._accesses if access.effect is Effect.READ}
        self._written = {access.memory for access in self._accesses if access.effect is Effect.WRITE}
        self._check_repeatable(carried)
        self.globals = self._find_globals()
        self._groups = self._find_groups(carried)
        if self._groups:
            self._check_extents()

    def _is_stable(self, memory: Node) -> bool:
        is_written = any(self._memory.may_alias(memory, other) for other in self._written)
        return not is_written and not self._sweep.changes_after(self._loop, memory)

    def _refusal(self, culprit: ir.Operation, what: str, hint: str) -> DifferentiationError:
        return refusal(self._loop, self._sweep.task, culprit, what, hint)

    def _refuse_access(self, memory: Node, what: str, hint: str) -> DifferentiationError:
        culprit = next((access.op for access in self._accesses if access.memory is memory), self._loop)
        return self._refusal(culprit, what, hint)

    def _check_repeatable(self, carried: Sequence[ir.Value]) -> None:
        graph, loop = self._graph, self._loop
        for op in () if self._is_journaled else (*graph.unrepeatable, *graph.opaque):
            if self._memory.is_made_in(op, loop):
                raise self._refusal(op, "may have effects that must happen only once", "move it out of the loop")
        # A step's own memory may be in one class with memory from outside. It leaves only if carried, or stored.
        held = [inner for access in self._accesses for inner in access.memory.pointees.values()]
        for memory in with_pointees([*map(graph.node, carried), *held]):
            for root in memory.roots:
                if root.op is not None and self._memory.is_made_in(root.op, loop):
                    raise self._refusal(root.op, "makes memory that outlives its step", "allocate before the loop")
        travelling = {graph.node(value) for value in carried if is_reference(value.type)}
        for op in graph.inside(loop):
            if (op in graph.accesses or op in graph.bindings) and travelling.intersection(map(graph.node, op.results)):
                what = "gives a buffer that the loop carries, and we cannot tell which"
                raise self._refusal(op, what, "choose the buffer in the loop itself")
        for access in self._accesses:
            if access.effect is Effect.FREE and not self._frees_own_buffer(access):
                raise self._refusal(access.op, "frees memory from outside the loop", "free it after the loop")
            if access.memory.pointees and not all(map(self._is_stable, with_pointees([access.memory]))):
                what = "uses references kept in other memory, which change or whose contents do"
                raise self._refusal(access.op, what, "load the references before the loop")

    def _frees_own_buffer(self, access: Access) -> bool:
        maker = None if access.reference is None else defining_op(access.reference)
        return (
            maker is not None
            and maker.name in ("memref.alloc", "gpu.alloc")
            and self._memory.is_made_in(maker, self._loop)
        )

    def _find_globals(self) -> dict[str, ir.Type]:
        found = {}
        for name, memory in self._graph.globals.items():
            symbol = self._sweep.task.symbols[name]
            is_touched = memory in self._read or memory in self._written
            if is_touched and "constant" not in symbol.attributes and not self._is_stable(memory):
                if symbol.name != "memref.global" or not can_relocate(symbol.attributes["type"].value):
                    raise self._refuse_access(memory, f"uses '{name}', which we cannot copy", "use a memref.global")
                found[name] = symbol.attributes["type"].value
        return found

    def _find_groups(self, carried: Sequence[ir.Value]) -> list[_Group]:
        groups: dict[Node, _Group] = {}
        travelling = {self._graph.node(value) for value in carried}
        for value in (*carried, *captured_by(self._loop)):
            memory = self._graph.node(value)
            is_read, is_written = memory in self._read, memory in self._written
            if not is_reference(value.type) or not (is_read or is_written) or self._is_stable(memory):
                continue
            if memory.roots and all(root.origin is Origin.GLOBAL for root in memory.roots):
                continue
            if not can_relocate(value.type) or not has_length(value):
                what = f"uses memory that changes, and we cannot copy a {value.type}"
                raise self._refuse_access(memory, what, "use a ranked, strided memref")
            is_shared = self._memory.may_alias(memory, self._graph.world)
            group = groups.setdefault(self._graph.world if is_shared else memory, _Group())
            group.may_be_global = is_shared and bool(self.globals)
            is_state = (is_read and is_written) or memory in travelling
            (group.state if is_state else group.inputs if is_read else group.outputs).append(value)
        return list(groups.values())

    def _check_extents(self) -> None:
        """A copy holds the cells of a view, and not the rest of the buffer around it."""
        graph, prepared = self._graph, self._sweep.task.derivatives.prepared
        inside = graph.inside(self._loop)
        copied = {
            graph.node(value) for group in self._groups for value in (*group.state, *group.inputs, *group.outputs)
        }
        suspects = [op for op in inside if may_leave_view(op) and graph.node(op.operands[0]) in copied]
        for call in (op for op in inside if copied.intersection(graph.bindings.get(op, ()))):
            for name in prepared.callees_first(call.attributes["callee"].value):
                suspects += filter(may_leave_view, walk(prepared.definition(name)))
        if suspects:
            raise self._refusal(suspects[0], "may reach beyond the view that it is given", "use memref.subview")

    def global_buffers(self) -> list[ir.Value]:
        return [build.get_global(name, type_) for name, type_ in self.globals.items()]

    def copy_once(self, values: ValueMap) -> Shared:
        shared = Shared([], {}, {})
        for number, group in enumerate(self._groups):
            condition = None
            if (entangled := self._entanglement(group, values)) is not None:
                shared.entangled[number], condition = entangled, build.compare("eq", entangled, 0)
            changing = [v for v in group.inputs if self._sweep.changes_after(self._loop, self._graph.node(v))]
            shared.buffers.update((value, values[value]) for value in (*group.inputs, *group.outputs))
            if moved := [*changing, *group.outputs]:
                moves = [Move(values[value], condition, has_content=value in changing) for value in moved]
                allocation, copies = self._relocate(group, moves)
                shared.allocations.append(allocation)
                shared.buffers.update(zip(moved, copies, strict=True))
        return shared

    def copy_state(self, values: ValueMap, shared: Shared) -> tuple[list[ir.Value], ValueMap]:
        """The allocations of a checkpoint, and what stands in it for each reference that it copies."""
        allocations = []
        replaced: ValueMap = {}
        for number, group in enumerate(self._groups):
            moves = {value: Move(values[value]) for value in group.state}
            if number in shared.entangled:
                for value in (*group.inputs, *group.outputs):
                    moves[value] = Move(values[value], shared.entangled[number], shared.buffers[value])
            if moves:
                allocation, copies = self._relocate(group, list(moves.values()))
                allocations.append(allocation)
                replaced.update(zip(moves, copies, strict=True))
        return allocations, replaced

    def _entanglement(self, group: _Group, values: ValueMap) -> ir.Value | None:
        """None if the group cannot be entangled."""
        pairs = [(written, read) for written in (*group.state, *group.outputs) for read in group.inputs]
        pairs += [(written, read) for written in group.outputs for read in group.state]
        if not pairs:
            return None
        extents = {value: Extent(values[value]) for value in (*group.state, *group.inputs, *group.outputs)}
        return _any([extents[written].overlaps(extents[read]) for written, read in pairs])

    def _relocate(self, group: _Group, moves: list[Move]) -> tuple[ir.Value, list[ir.Value]]:
        """A view of a global that is restored in place must stay where it is."""
        if group.may_be_global:
            in_place = [Extent(buffer) for buffer in self.global_buffers()]
            for move in moves:
                extent = Extent(move.buffer)
                is_free = build.compare("eq", _any([extent.overlaps(other) for other in in_place]), 0)
                move.condition = is_free if move.condition is None else build.integer("andi", move.condition, is_free)
        return relocate(moves)


@dataclass
class Shared:
    """What is settled before the first step, and holds for every checkpoint."""

    allocations: list[ir.Value]
    buffers: ValueMap
    """What stands for each reference that is only read or only written."""
    entangled: dict[int, ir.Value]
    """For each group that may be, by its number."""

    def recalled(self, recall: Callable[[ir.Value], ir.Value]) -> Shared:
        return Shared(
            [recall(allocation) for allocation in self.allocations],
            {value: recall(buffer) for value, buffer in self.buffers.items()},
            {number: recall(flag) for number, flag in self.entangled.items()},
        )


def _any(flags: Sequence[ir.Value]) -> ir.Value:
    return reduce(lambda either, flag: build.integer("ori", either, flag), flags)


def may_leave_view(op: ir.Operation) -> bool:
    if op.name == "memref.extract_strided_metadata":
        return has_uses(op.results[0])
    if op.name != "memref.reinterpret_cast":
        return False
    source = op.operands[0].type
    return not isinstance(source, ir.MemRefType) or source.rank == 0 or isinstance(source.layout, ir.StridedLayoutAttr)
