"""Building the body of a loop for several iterations at once, one in each lane.

Each op is built again, on vectors if it varies. Inner loops with uniform bounds stay loops, over vectors. Both arms of
a varying branch run, each under a *mask* of the lanes that take it. A lane that is off computes rubbish, which must
neither trap nor reach shared memory.

    x = a[i]                           x = a[i : i + width]
    if x > 0: b[i] = log(x)            b[i : i + width] = log(x), in the lanes where x > 0
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in
from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern, is_elementwise
from enzyme_mlir.backend.vectorise.partials import PartialSums
from enzyme_mlir.backend.vectorise.records import Record, records_of
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.accumulations import accumulate
from enzyme_mlir.ir.cloning import ValueMap, clone_with, create_like
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, branch_or, count, is_loop, keep_as_written
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.queries import is_pure, set_operands
from enzyme_mlir.ir.traversal import blocks_in, captured_by, ops_in, terminator_of

_DIVISIONS = tuple(
    f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)


class Widener:
    """Builds `width` iterations from `first` on, or only the first `active` of them."""

    def __init__(self, lanes: Lanes, width: int, first: ir.Value, active: ir.Value | None = None) -> None:
        self.lanes, self.width, self.first, self.active = lanes, width, first, active
        numbers = vectors.lane_numbers(width)
        self.mask = None if active is None else build.compare("slt", numbers, vectors.splat(active, width))
        self.tail_mask, self.diverged = self.mask, False
        self.values: ValueMap = {lanes.loop.counter: build.integer("addi", vectors.splat(first, width), numbers)}
        self.partial_sums: dict[ir.Operation, PartialSums] = {}
        self._records = records_of(lanes) if active is None else {}
        self.deferred: dict[ir.Value, Callable[[], ir.Value]] = {}

    def value(self, original: ir.Value) -> ir.Value:
        """What stands for a value of the loop: a vector if it varies, and a scalar if not."""
        if original in self.deferred:
            return self.deferred[original]()
        return self.values.get(original, original)

    def vector(self, original: ir.Value) -> ir.Value:
        """The same, but always a vector."""
        value = self.value(original)
        return value if self.lanes.varies(original) else vectors.splat(value, self.width)

    def block(self, block: ir.Block, like: Sequence[ir.Value] = ()) -> list[ir.Value]:
        """Build a block. Returns what it yields, as vectors where the corresponding value of `like` varies."""
        for op in ops_in(block)[:-1]:
            with op.location:
                self.values.update(zip(op.results, self._op(op), strict=False))
        return self._shaped(terminator_of(block).operands, like)

    def _shaped(self, values: Sequence[ir.Value], like: Sequence[ir.Value]) -> list[ir.Value]:
        pairs = zip(values, like, strict=False)
        return [self.vector(value) if self.lanes.varies(target) else self.value(value) for value, target in pairs]

    def _type(self, original: ir.Value) -> ir.Type:
        return vectors.type_of(original.type, self.width) if self.lanes.varies(original) else original.type

    def _op(self, op: ir.Operation) -> Sequence[ir.Value]:
        if op in self.lanes.serial:
            return self._serially(op)
        if is_loop(op):
            return self._loop(Loop(op))
        if op.name == "scf.if":
            return self._diverge(op) if self.lanes.varies(op.operands[0]) else self._branch(op)
        if access := Access.of(op):
            return self._access(access)
        if op.name == "cf.assert" and self.lanes.varies(*op.operands):
            fails = vectors.both(self.mask, vectors.negate(self.value(op.operands[0])))
            return list(create_like(op, [build.integer("xori", vectors.any_lane(fails), 1)], []).results)
        if not self.lanes.varies(*op.results):
            return list(clone_with(op, self.value).results)
        if op.name in ALLOCATIONS:
            return [self._private_buffer(op)]
        return self._elementwise(op) if is_elementwise(op) else self._serially(op)

    def _elementwise(self, op: ir.Operation) -> list[ir.Value]:
        operands = [self.vector(operand) for operand in op.operands]
        if op.name in _DIVISIONS:
            operands[1] = vectors.blend(self.mask, operands[1], build.constant(operands[1].type, 1))
        return list(create_like(op, operands, [self._type(result) for result in op.results]).results)

    def _private_buffer(self, op: ir.Operation) -> ir.Value:
        type_ = op.result.type
        wider = ir.MemRefType.get([*type_.shape, self.width], type_.element_type, memory_space=type_.memory_space)
        alignment = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 64)
        return create_like(op, [self.value(size) for size in op.operands], [wider], alignment=alignment).result

    def _loop(self, loop: Loop) -> list[ir.Value]:
        def step(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            self.values.update(zip(loop.body.arguments, [counter, *carried], strict=True))
            return self.block(loop.body, like=loop.carried)

        lower, upper, stride = map(self.value, (loop.lower, loop.upper, loop.step))
        wide = count(lower, upper, stride, self._shaped(loop.initial, loop.carried), step)
        if "unsignedCmp" in loop.op.attributes:
            wide.attributes["unsignedCmp"] = ir.UnitAttr.get()
        keep_as_written(wide)
        return list(wide.results)

    def _branch(self, op: ir.Operation) -> list[ir.Value]:
        wide = create_like(op, [self.value(op.operands[0])], [self._type(result) for result in op.results])
        for region, arm in enumerate(blocks_in(op)):
            with ir.InsertionPoint(build.add_block(wide, region=region)):
                build.op("scf.yield", self.block(arm, like=list(op.results)))
        return list(wide.results)

    def _diverge(self, op: ir.Operation) -> list[ir.Value]:
        condition, outer = self.value(op.operands[0]), (self.mask, self.diverged)
        outcomes = []
        for arm, taken in zip(blocks_in(op), (condition, vectors.negate(condition)), strict=False):
            self.mask, self.diverged = vectors.both(outer[0], taken), True
            outcomes.append(self._arm(arm, list(op.results)))
        self.mask, self.diverged = outer
        return [build.select(condition, *pair) for pair in zip(*outcomes, strict=True)]

    def _arm(self, arm: ir.Block, results: list[ir.Value]) -> list[ir.Value]:
        if all(self._heeds_mask(op) for op in ops_in(arm)[:-1]):
            return self.block(arm, like=results)
        # A uniform load or loop is valid only if some lane does take this arm.
        unused = [build.constant(self._type(result), 0) for result in results]
        return branch_or(vectors.any_lane(self.mask), lambda: self.block(arm, like=results), unused)

    def _heeds_mask(self, op: ir.Operation) -> bool:
        access = Access.of(op)
        if access is not None:
            return self.lanes.pattern(access) not in (Pattern.SAME, Pattern.PRIVATE)
        return self.lanes.varies(*op.operands) if op.name == "cf.assert" else is_pure(op) and not len(op.regions)

    def _access(self, access: Access) -> list[ir.Value]:
        pattern, buffer = self.lanes.pattern(access), self.value(access.buffer)
        if pattern is Pattern.SAME:
            return self._same_cell(access)
        if pattern is Pattern.SCATTERED:
            if self.mask is None and access.op in self._records:
                return self._field(access, self._records[access.op])
            if self.lanes.can_gather(access):
                return [vectors.gather(buffer, [self.vector(index) for index in access.indices], self.mask)]
            return self._serially(access.op)
        if pattern is Pattern.PRIVATE:
            # The cells of a lane that is past the end exist, and nobody reads them.
            return self._contiguous(access, [*map(self.value, access.indices), build.index(0)], None)
        descends = pattern is Pattern.DESCENDING
        start = build.integer("addi", self.first, self.width - 1) if descends else self.first
        indices = [each.build(ChainMap({self.lanes.loop.counter: start}, self.values)) for each in access.subscripts]
        valid = self.tail_mask if marks.ALWAYS_VALID.is_on(access.op) else self.mask
        return self._contiguous(access, indices, valid, vectors.reverse if descends else lambda vector: vector)

    def _contiguous(
        self,
        access: Access,
        indices: list[ir.Value],
        valid: ir.Value | None,
        order: Callable[[ir.Value], ir.Value] = lambda vector: vector,
    ) -> list[ir.Value]:
        """Access consecutive cells. A masked store can be slow, so `valid` may allow lanes that are off to add -0.0."""
        buffer, mask = self.value(access.buffer), None if valid is None else order(valid)
        if access.kind is Kind.LOAD:
            return [order(vectors.load(buffer, indices, self.width, mask))]
        new = self.vector(access.value)
        if access.kind is Kind.STORE:
            vectors.store(order(new), buffer, indices, order(self.mask) if self.diverged else mask)
            return []
        if self.diverged and valid is not self.mask:
            new = build.select(self.mask, new, build.constant(new.type, -0.0))
        vectors.store(add(vectors.load(buffer, indices, self.width, mask), order(new)), buffer, indices, mask)
        return []

    def _same_cell(self, access: Access) -> list[ir.Value]:
        # A private buffer that does not vary stands for every lane's copy.
        if access.kind is Kind.LOAD or self.lanes.loop.defines(access.buffer):
            return list(clone_with(access.op, self.value).results)
        if access.kind is Kind.STORE:
            return self._serially(access.op)
        indices = [self.value(index) for index in access.indices]
        if (partial := self.partial_sums.get(access.op)) is None:
            accumulate(self._sum_of_lanes(access.value), access.buffer, indices)
        else:
            partial.add(self._terms(access.value), indices, lambda total: accumulate(total, access.buffer, indices))
        return []

    def _sum_of_lanes(self, term: ir.Value) -> ir.Value:
        """Add up the lanes of a term. Uniform factors are applied last, so the sum can often leave an inner loop."""
        if (varying := self.lanes.varying_factor(term)) is None:
            return vectors.total(self._terms(term))
        total = self._sum_of_lanes(varying)
        return clone_with(term.owner.operation, lambda each: total if each == varying else self.value(each)).result

    def _terms(self, term: ir.Value) -> ir.Value:
        """A lane that is off adds nothing."""
        terms = self.vector(term)
        return vectors.blend(self.mask, terms, build.constant(terms.type, -0.0))

    def _field(self, access: Access, record: Record) -> list[ir.Value]:
        """The record's leader does the work of all its fields."""

        def place(subscripts: list[Polynomial], lane: int) -> list[ir.Value]:
            known = {each: self._in_lane(each, lane) for subscript in subscripts for each in subscript.unknowns}
            return [subscript.build(known) for subscript in subscripts]

        if access.op == record.leader.op and access.kind is Kind.LOAD:
            self.values.update(record.load(self.width, place))
        elif access.op == record.leader.op:
            record.accumulate(self.width, place, self.vector)
        return []

    def _in_lane(self, original: ir.Value, lane: int) -> ir.Value:
        if original == self.lanes.loop.counter:
            return build.integer("addi", self.first, lane)
        return vectors.extract(self.value(original), lane) if self.lanes.varies(original) else self.value(original)

    def _serially(self, op: ir.Operation) -> list[ir.Value]:
        """Run a copy of `op` for each lane that is on."""
        outputs = [] if (access := Access.of(op)) and access.kind is Kind.ACCUMULATE else list(op.results)
        inputs = {value: self.value(value) for value in (*op.operands, *captured_by(op))}
        private = {wide for value, wide in inputs.items() if self.lanes.varies(value) and is_buffer(value)}

        def run(lane: ir.Value, gathered: list[ir.Value]) -> list[ir.Value]:
            scalars = {
                value: vectors.extract(wide, lane) if self.lanes.varies(value) and wide not in private else wide
                for value, wide in inputs.items()
            }
            copy = clone_with(op, scalars.get)
            for inner in accesses_in(copy):
                if inner.buffer in private:
                    set_operands(inner.op, [*inner.op.operands, lane])
            return [vectors.insert(*pair, lane) for pair in zip(copy.results, gathered, strict=False)]

        def step(lane: ir.Value, gathered: list[ir.Value]) -> list[ir.Value]:
            if not self.diverged:
                return run(lane, gathered)
            return branch_or(vectors.extract(self.mask, lane), lambda: run(lane, gathered), gathered)

        end = build.index(self.width) if self.active is None else self.active
        loop = count(
            build.index(0), end, build.index(1), [build.constant(self._type(each), 0) for each in outputs], step
        )
        marks.LANE_BY_LANE.put(loop)
        if len(op.regions) or self.active is not None:
            keep_as_written(loop)
        return list(loop.results)
