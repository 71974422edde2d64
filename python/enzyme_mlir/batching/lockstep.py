"""The body of a batched function. All lanes go through shared control flow together, and shared ops run once.

One walk copies the function. It clones a shared op, hands an op that varies to `segments`, and follows shared control
flow into its regions. A carried value that varies (a channel of `ir/control.py`) moves into a table, which has a cell
for each lane:

    x, dx = for i carrying (x, dx):          x = for i carrying (x):
        dx' = dx * cos(x)             ->         c = cos(x)
        yield sin(x), dx'                        for lane: table[lane] = table[lane] * c
                                                 yield sin(x)

A carried tensor stays in the loop, and gains a leading dimension. A call passes values that vary in the same two ways,
and takes further tables for its results.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Protocol

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.batching.lanes import Lanes, Stacked, Table, is_tensor, spaced_alloca, stacked_allocation
from enzyme_mlir.batching.segments import Segments
from enzyme_mlir.batching.variation import MOVES, Entangled, Variant, control_to_follow
from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone, create_like
from enzyme_mlir.ir.control import SEQUENTIAL_LOOPS, Control, Use
from enzyme_mlir.ir.gpu import LAUNCH, is_in_kernel
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import ops_in, terminator_of, users_of

GLOBALS = {"memref.get_global": "name", "llvm.mlir.addressof": "global_name"}
_CHEAP = 2
"""Repeating an op of this cost in every lane is no dearer than handing its result on."""


class Surroundings(Protocol):
    """The module around the function that is being built."""

    width: int
    has_equal_shapes: bool
    unrolls: bool

    def callee(self, variant: Variant) -> ir.Operation: ...

    def lanes_of_global(self, name: str) -> Lanes: ...


def inner_type(variant: Variant, width: int) -> tuple[list[ir.Type], list[ir.Type]]:
    """The inputs and results of a batched callee."""

    def passed(value: ir.Value) -> ir.Type:
        if not variant.varies(value):
            return value.type
        return with_lanes(value.type, [width]) if is_tensor(value) else Table.type_for(value, width)

    returned = variant.graph.returned
    tabled = [value for value in returned if _is_tabled(variant, value)]
    results = [value for value in returned if not _is_tabled(variant, value)]
    return [passed(value) for value in (*variant.body.arguments, *tabled)], [passed(value) for value in results]


def _is_tabled(variant: Variant, value: ir.Value) -> bool:
    return variant.varies(value) and not is_tensor(value)


def build_callee(variant: Variant, entry: ir.Block, around: Surroundings) -> None:
    walker, parameters = Lockstep(variant, entry, around), iter(entry.arguments)
    for argument, parameter in zip(variant.body.arguments, parameters, strict=False):
        walker.bind(argument, parameter)
    last = terminator_of(variant.body)
    with ir.InsertionPoint(entry):
        walker.run(variant.body)
        for position, value in enumerate(last.operands):
            if variant.varies(value):
                walker.routes[last, position] = None if is_tensor(value) else Table(next(parameters))
        build.op("func.return", walker.hand_on(last))
    if around.unrolls:
        walker.segments.unroll()


class Lockstep:
    def __init__(self, variant: Variant, entry: ir.Block, around: Surroundings) -> None:
        self.segments = Segments(variant, around.width, entry, has_equal_shapes=around.has_equal_shapes)
        self.routes: dict[Use, Table | None] = {}
        """For an operand that hands on a value that varies: the table that takes it, or None if it is stacked."""
        self._variant, self._graph, self._around = variant, variant.graph, around
        self._frees: dict[Node, list[ir.Operation]] = defaultdict(list)
        for access in self._graph.accesses_in(self._graph.function):
            if access.effect is Effect.FREE:
                self._frees[access.memory].append(access.op)
        self._joint: dict[ir.Operation, ir.Value] = {}
        """For the free of a buffer whose lanes are one allocation, that allocation."""

    def bind(self, value: ir.Value, new: ir.Value) -> None:
        if not self._variant.varies(value):
            self.segments.shared[value] = new
        else:
            self.segments.varying[value] = Stacked(new) if is_tensor(value) else Table(new)

    def run(self, block: ir.Block) -> None:
        """All but the terminator. Ops may still be waiting afterwards."""
        variant, segments = self._variant, self.segments
        for op in ops_in(block)[:-1]:
            with op.location:
                if op in variant.per_lane:
                    self._run_per_lane(op)
                elif op in variant.callees:
                    self._call(op, variant.callees[op])
                elif variant.is_shared(op):
                    segments.make_way_for(op)
                    clone(op, segments.shared)
                elif self._is_better_whole(op):
                    segments.add(op)
                else:
                    self._follow(op, control_to_follow(op))

    def hand_on(self, op: ir.Operation) -> list[ir.Value]:
        """Send each operand on its route, and return those that the op still takes."""
        routed = {(op, n): operand for n, operand in enumerate(op.operands) if (op, n) in self.routes}
        stores = [(value, table) for use, value in routed.items() if (table := self.routes[use]) is not None]
        tensors = [value for use, value in routed.items() if self.routes[use] is None]
        stacked = iter(self.segments.flush(stores, tensors, routed))
        return [
            next(stacked) if (op, n) in routed else self.segments.shared[operand]
            for n, operand in enumerate(op.operands)
            if self.routes.get((op, n)) is None
        ]

    def _run_per_lane(self, op: ir.Operation) -> None:
        segments = self.segments
        if op.name in GLOBALS:
            segments.varying[op.result] = self._around.lanes_of_global(op.attributes[GLOBALS[op.name]].value)
        elif (
            op.name in ("memref.alloca", "llvm.alloca")
            or (op.name == "memref.alloc" and self._stays_here(op))
            or (op.name == "gpu.alloc" and is_in_kernel(op.block))
        ):
            self._allocate(op)
        elif op in self._joint:
            segments.flush()
            build.dealloc(self._joint[op])
        elif op.name in MOVES and not self._variant.varies(op.operands[0]):
            segments.flush()
            segments.add(op)
            segments.flush(backwards=op.name == "enzyme.push")  # So that the pops find lane 0 on top.
        else:
            self._check_globals(op)
            segments.add(op)

    def _check_globals(self, op: ir.Operation) -> None:
        """A callee that is not batched knows only the global itself."""
        graph = self._graph
        own = [node for node in graph.globals.values() if self._variant.is_own(node)]
        for inner in (op, *graph.inside(op)) if own else ():
            if any(node in own for node in graph.bindings.get(inner, ())):
                raise Entangled(inner.location, "this call uses a global of which each lane needs its own")

    def _stays_here(self, allocation: ir.Operation) -> bool:
        """Whether one block can serve all lanes: it has a plain shape, and is freed only right here."""
        graph, buffer = self._graph, allocation.result
        memory = graph.node(buffer)
        if memory in graph.ports or len(memory.roots) != 1 or "alignment" in allocation.attributes:
            return False
        frees = [user for user in users_of(buffer) if user.name == "memref.dealloc" and user.block == allocation.block]
        return self._frees[memory] == frees and self._has_shared_shape(allocation)

    def _has_shared_shape(self, allocation: ir.Operation) -> bool:
        type_ = allocation.result.type
        is_plain = not isinstance(type_, ir.MemRefType) or is_contiguous(type_)
        return is_plain and not any(map(self._variant.varies, allocation.operands))

    def _allocate(self, op: ir.Operation) -> None:
        segments = self.segments
        if not self._has_shared_shape(op):
            raise Entangled(op.location, f"the lanes cannot share this '{op.name}', whose size or layout is their own")
        sizes = [segments.shared[size] for size in op.operands]
        if op.name == "llvm.alloca":
            segments.varying[op.result] = spaced_alloca(op, sizes[0], segments.width)
            return
        lanes = segments.varying[op.result] = stacked_allocation(op, sizes, segments.width)
        self._joint.update({user: lanes.whole for user in users_of(op.result) if user.name == "memref.dealloc"})

    def _call(self, call: ir.Operation, callee: Variant) -> None:
        segments, returned = self.segments, list(zip(call.results, callee.graph.returned, strict=True))
        tables = {}
        for position, (operand, argument) in enumerate(zip(call.operands, callee.body.arguments, strict=True)):
            if _is_tabled(callee, argument):
                lanes = segments.varying.get(operand)
                tables[position] = lanes if isinstance(lanes, Table) else segments.new_table(operand)
            if callee.varies(argument):
                self.routes[call, position] = tables.get(position)
        direct = iter(self.hand_on(call))
        operands = [tables[n].cells if n in tables else next(direct) for n in range(len(call.operands))]
        outputs = {result: segments.new_table(result) for result, value in returned if _is_tabled(callee, value)}
        results = build.call(self._around.callee(callee), [*operands, *(table.cells for table in outputs.values())])
        segments.varying.update(outputs)
        for result, new in zip([result for result in call.results if result not in outputs], results, strict=True):
            self.bind(result, new)

    def _is_better_whole(self, op: ir.Operation) -> bool:
        """A lane is contiguous in an array, so a loop over arrays goes inside the loop over lanes if it can.

        It can if it has nothing shared to do but cheap work without effects, which every lane then repeats.
        """
        variant, graph = self._variant, self._graph
        inside, accesses = graph.inside(op), graph.accesses_in(op)
        if not all(map(variant.varies, op.results)) or any(map(self._has_calls_or_stack, inside)):
            return False
        if any(access.effect is not Effect.READ and not variant.is_own(access.memory) for access in accesses):
            return False
        shared = [inner for inner in inside if not len(inner.regions) and inner not in variant.per_lane]
        if any(model_of(inner).cost > _CHEAP or inner in graph.unrepeatable for inner in shared):
            return False
        if any(is_tensor(result) and not variant.varies(result) for inner in inside for result in inner.results):
            return False
        on_arrays = any(variant.is_own(access.memory) for access in accesses) or any(map(is_tensor, op.results))
        return on_arrays or op.name not in SEQUENTIAL_LOOPS

    def _has_calls_or_stack(self, op: ir.Operation) -> bool:
        return op in self._graph.bindings or op.name in MOVES or op.name.endswith(".alloca")

    def _follow(self, op: ir.Operation, control: Control | None) -> None:
        assert control is not None  # Any other op is either shared or runs per lane.
        segments, variant = self.segments, self._variant
        varying = [channel for channel in control.channels if variant.varies(channel.targets[0])]
        for channel in varying:
            table = None if is_tensor(channel.targets[0]) else segments.new_table(channel.targets[0])
            if table is not None:
                segments.varying.update(dict.fromkeys(channel.targets, table))
            elif not self._around.has_equal_shapes and not channel.targets[0].type.has_static_shape:
                raise Entangled(op.location, "the lanes of a tensor that this op hands on may differ in shape")
            self.routes.update(dict.fromkeys(channel.sources, table))
        operands = self.hand_on(op)
        results = self._kept(op.results)
        mirror = create_like(op, operands, self._types_of(results))
        if op.name == "affine.for":
            lower, upper, _ = op.attributes["operandSegmentSizes"]
            mirror.attributes["operandSegmentSizes"] = build.segments(lower, upper, len(results))
        if varying and marks.PARALLEL.is_on(op):
            marks.PARALLEL.remove(mirror)  # The iterations now add to one table.
        for number, region in enumerate(op.regions):
            for block in region.blocks:
                self._follow_block(block, mirror, number)
        for result, new in zip(results, mirror.results, strict=True):
            self.bind(result, new)

    def _follow_block(self, block: ir.Block, mirror: ir.Operation, region: int) -> None:
        arguments, last = self._kept(block.arguments), terminator_of(block)
        target = build.add_block(mirror, self._types_of(arguments), region)
        is_parallel = marks.PARALLEL.is_on(mirror) or mirror.name == LAUNCH
        for argument, new in zip(arguments, target.arguments, strict=True):
            self.bind(argument, new)
        with ir.InsertionPoint(target):
            with self.segments.own_tables(target) if is_parallel else nullcontext():
                self.run(block)
                operands = self.hand_on(last)
            create_like(last, operands, [])

    def _kept(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        return [value for value in values if not _is_tabled(self._variant, value)]

    def _types_of(self, values: Sequence[ir.Value]) -> list[ir.Type]:
        return [with_lanes(each.type, [self.segments.width] * self._variant.varies(each)) for each in values]
