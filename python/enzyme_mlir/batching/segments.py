"""A run of ops that differ by lane becomes one loop over the lanes.

    y = x * x                y = x * x
    a = dx * x               for lane:
    dy = a + a       ->          a = dx[lane] * x
    z = sin(y)                   dy[lane] = a + a
                             z = sin(y)

Such ops wait until something needs their results. Only the values that leave the loop are kept for every lane.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.batching import generics, slices
from enzyme_mlir.batching.lanes import Lane, Lanes, Recipe, Stacked, Table, is_tensor
from enzyme_mlir.batching.unrolling import unroll_lanes
from enzyme_mlir.batching.variation import Entangled, Variant
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.control import Use
from enzyme_mlir.ir.traversal import defining_op


class Segments:
    """`shared` and `varying` say what has become of each value of the original function."""

    def __init__(self, variant: Variant, width: int, entry: ir.Block, *, has_equal_shapes: bool) -> None:
        self.shared: ValueMap = {}
        self.varying: dict[ir.Value, Lanes] = {}
        self.width = width
        self._loops: list[ir.Operation] = []
        self._on_stack: list[ir.Value] = []
        self._variant = variant
        self._has_equal_shapes = has_equal_shapes
        self._waiting: list[ir.Operation] = []
        self._reads_shared_memory = False
        self._home, self._on_heap = entry, list[ir.Value]()
        self._entry = entry
        self._unrepeatable = set(variant.graph.unrepeatable)

    def add(self, op: ir.Operation) -> None:
        if op.name == generics.GENERIC:
            generics.emit_shared_part(op, self._variant.varies, self.shared)
        self._waiting.append(op)
        accesses = self._variant.graph.accesses_in(op)
        self._reads_shared_memory |= any(not self._variant.is_own(access.memory) for access in accesses)

    def make_way_for(self, op: ir.Operation) -> None:
        """A shared op goes ahead of those that wait, unless the outside sees it, or it may change what they read."""
        graph = self._variant.graph
        changes_memory = any(access.effect is not Effect.READ for access in graph.accesses_in(op))
        is_visible = not self._unrepeatable.isdisjoint((op, *graph.inside(op)))
        is_visible |= any(access.memory is graph.peers for access in graph.accesses_in(op))  # Such as a barrier.
        if is_visible or (changes_memory and self._reads_shared_memory):
            self.flush()

    def new_table(self, value: ir.Value) -> Table:
        with ir.InsertionPoint.at_block_begin(self._home):
            table = Table.new(value, self.width, on_stack=self._home == self._entry)
        if isinstance(table.cells.type, ir.MemRefType):
            (self._on_stack if self._home == self._entry else self._on_heap).append(table.cells)
        return table

    @contextmanager
    def own_tables(self, block: ir.Block) -> Iterator[None]:
        """Each iteration of a parallel loop needs its own."""
        outer, self._home, self._on_heap = (self._home, self._on_heap), block, []
        yield
        for cells in self._on_heap:
            build.dealloc(cells)
        self._home, self._on_heap = outer

    def flush(
        self,
        stores: Sequence[tuple[ir.Value, Table]] = (),
        stacked: Sequence[ir.Value] = (),
        served: Collection[Use] = (),
        *,
        backwards: bool = False,
    ) -> list[ir.Value]:
        """Emit the ops that wait. Their loop also fills the tables of `stores`, and returns the values `stacked`.

        The uses in `served` get their values in one of these ways.
        """
        waiting, self._waiting, self._reads_shared_memory = self._waiting, [], False
        leaving = self._leaving(waiting, served)
        tables = {value: self.new_table(value) for value in leaving if not is_tensor(value)}
        stores = [*((value, table) for value, table in stores if self.varying.get(value) is not table), *tables.items()]
        ready = {value: each.whole for value in stacked if isinstance(each := self.varying.get(value), Stacked)}
        gathered = [value for value in dict.fromkeys((*stacked, *filter(is_tensor, leaving))) if value not in ready]
        if waiting or stores or gathered:
            ready |= zip(gathered, self._emit(waiting, stores, gathered, backwards=backwards), strict=True)
        self.varying.update({value: tables.get(value) or Stacked(ready[value]) for value in leaving})
        return [ready[value] for value in stacked]

    def unroll(self) -> None:
        """When the function is complete."""
        unroll_lanes(self._entry.owner.operation, self._loops, self._on_stack)

    def _leaving(self, waiting: Sequence[ir.Operation], served: Collection[Use]) -> list[ir.Value]:
        """The results that must be kept. A view of what outlasts the loop need not be."""
        inside = {inner for op in waiting for inner in (op, *self._variant.graph.inside(op))}
        leaving: dict[ir.Value, None] = {}
        for op in waiting:
            known = (self.shared, self.varying, leaving)
            if _is_view(op) and all(any(each in values for values in known) for each in op.operands):
                self.varying[op.result] = Recipe(op)
                continue
            for result in filter(self._variant.varies, op.results):
                uses = [(use.owner.operation, use.operand_number) for use in result.uses]
                if any(use[0] not in inside and use not in served for use in uses):
                    leaving[result] = None
        return list(leaving)

    def _emit(
        self,
        waiting: Sequence[ir.Operation],
        stores: Sequence[tuple[ir.Value, Table]],
        gathered: Sequence[ir.Value],
        *,
        backwards: bool,
    ) -> list[ir.Value]:
        templates = [self._shaped_like(value) for value in gathered]
        reused = {each: n for n, each in enumerate(templates) if each is not None and each in self.varying}
        rooms = [
            self._room(value, template, reused.get(template) == n)
            for n, (value, template) in enumerate(zip(gathered, templates, strict=True))
        ]

        def compute(index: ir.Value, stacks: Sequence[ir.Value | None]) -> list[ir.Value]:
            if isinstance(index.owner, ir.Block):
                self._loops.append(index.owner.owner.operation)
            if backwards:
                index = build.integer("subi", build.index(self.width - 1), index)
            lane = Lane(index, self.shared, self.varying)
            lane.known.update(
                {template: slices.take(stacks[n], index, template.type) for template, n in reused.items()}
            )
            for op in waiting:
                lane.run(op)
            # Every read comes before any write, since a loop may hand one carried value on to another.
            stored, results = [lane.read(value) for value, _ in stores], [lane.read(value) for value in gathered]
            for value, (_, table) in zip(stored, stores, strict=True):
                table.store(index, value)
            return results

        return slices.gather(self.width, build.types_of(gathered), compute, rooms)

    def _shaped_like(self, value: ir.Value) -> ir.Value | None:
        """A tensor from before the loop that has the shape of `value`, and at best is what that is an update of."""
        found = value if is_tensor(value) else None
        while found is not None and found not in self.shared and found not in self.varying:
            found = _destination_of(found)
        return found

    def _room(self, value: ir.Value, template: ir.Value | None, is_reused: bool) -> ir.Value | None:
        if template is None:
            if is_tensor(value) and slices.has_open_shape(value.type) and not self._has_equal_shapes:
                raise Entangled(value.location, "the lanes of this tensor may differ in shape")
            return None
        lanes = self.varying.get(template)
        if not isinstance(lanes, Stacked):
            return slices.empty(value.type, self.width, build.dynamic_sizes(self.shared[template]))
        return lanes.whole if is_reused else slices.empty(value.type, self.width, build.dynamic_sizes(lanes.whole))


def _is_view(op: ir.Operation) -> bool:
    if len(op.results) != 1 or len(op.regions) or not is_reference(op.result.type):
        return False
    return model_of(op).cost == 0 and queries.has_no_effects(op)


def _destination_of(tensor: ir.Value) -> ir.Value | None:
    op = defining_op(tensor)
    if op is None:
        return None
    operands, results = list(op.operands), list(op.results)
    if op.name in ("tensor.insert", "tensor.insert_slice"):
        return operands[1]
    if op.name.startswith("linalg.") and build.types_of(operands[-len(results) :]) == build.types_of(results):
        return operands[results.index(tensor) - len(results)]
    if op.name.startswith(("arith.", "math.")) and op.name != "arith.select":
        return next((operand for operand in operands if operand.type == tensor.type), None)
    return None
