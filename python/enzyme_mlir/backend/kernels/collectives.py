"""Shuffles and reductions, in terms of memory and barriers. Each thread leaves its value in a buffer for the others.

y = shuffle down x, 1           cells[t] = x;  barrier;  y = cells[t + 1];  barrier
y = all_reduce add x            cells[t] = x;  barrier;  if t == 0: cells[0] = sum(cells);  barrier;  y = cells[0]
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.gpu import WARP
from enzyme_mlir.tape import encoding


class Exchange:
    """For the loop of one team. The first three of its `ids` and `sizes` are those of a block."""

    def __init__(self, team: ir.Operation, ids: Sequence[ir.Value], sizes: Sequence[ir.Value]) -> None:
        self._team, self._ids, self._sizes = team, ids, sizes
        self.buffers: list[ir.Value] = []
        """To be freed after the loop."""

    def lower(self, op: ir.Operation) -> list[ir.Value]:
        """Build what stands for the op, and return its results."""
        self._thread, self._in_block = (
            gpu.flattened(self._ids, self._sizes),
            gpu.flattened(self._ids[:3], self._sizes[:3]),
        )
        self._block = build.product(self._sizes[:3])
        value = op.operands[0]
        cells = self._cells(encoding.cell_type(value.type))
        build.store(encoding.widened(value), cells, [self._thread])
        results = self._shuffle(op, cells) if op.name == "gpu.shuffle" else [self._reduce(op, cells)]
        gpu.barrier()
        return results

    def _cells(self, type_: ir.Type) -> ir.Value:
        with ir.InsertionPoint(self._team):
            self.buffers.append(build.alloc(ir.MemRefType.get([build.DYNAMIC], type_), [build.product(self._sizes)]))
        return self.buffers[-1]

    def _shuffle(self, op: ir.Operation, cells: ir.Value) -> list[ir.Value]:
        """Where there is no such lane, a thread gets its own value, as on NVIDIA's devices."""
        gpu.barrier()
        offset, width = (build.cast_index(each, ir.IndexType.get()) for each in list(op.operands)[1:])
        lane = build.integer("remui", self._in_block, WARP)
        source = gpu.source_lane(gpu.word_of(op, "mode"), lane, offset)
        lanes = build.integer("minui", build.integer("minui", width, WARP), self._rest_of_block(lane))
        is_valid = build.compare("ult", build.integer("maxui", source, lane), lanes)
        at = build.integer("addi", build.integer("subi", self._thread, lane), build.select(is_valid, source, lane))
        return [encoding.narrowed(build.load(cells, [at]), op.results[0].type), is_valid]

    def _rest_of_block(self, back: ir.Value) -> ir.Value:
        """How many threads there are from the one so far back to the end of the block."""
        return build.integer("subi", self._block, build.integer("subi", self._in_block, back))

    def _reduce(self, op: ir.Operation, cells: ir.Value) -> ir.Value:
        """One thread of each group combines the values of those that have come here."""
        type_, flag = op.result.type, ir.IntegerType.get_signless(8)
        is_present = self._cells(flag)
        with ir.InsertionPoint(self._team), build.each_cell(is_present) as at:
            build.store(build.constant(flag, 0), is_present, at)
        build.store(build.constant(flag, 1), is_present, [self._thread])
        gpu.barrier()
        back, span, stride = self._group(op)
        start = build.integer("subi", self._thread, back)
        count = build.integer("ceildivui", build.integer("minui", span, self._rest_of_block(back)), stride)

        def member(number: ir.Value) -> list[ir.Value]:
            return [build.integer("addi", start, build.integer("muli", number, stride))]

        def is_absent(number: ir.Value) -> ir.Value:
            return build.compare("eq", build.load(is_present, member(number)), 0)

        def value_of(number: ir.Value) -> ir.Value:
            return encoding.narrowed(build.load(cells, member(number)), type_)

        def take_in(number: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
            return [build.select(is_absent(number), so_far[0], gpu.combine(op, so_far[0], value_of(number)))]

        (first,) = build.repeat([build.index(0)], is_absent, lambda number: [build.integer("addi", number, 1)])
        with build.when(build.compare("eq", member(first)[0], self._thread)):
            (total,) = build.fold(build.integer("addi", first, 1), count, [op.operands[0]], take_in)
            build.store(encoding.widened(total), cells, [self._thread])
        gpu.barrier()
        build.store(build.constant(flag, 0), is_present, [self._thread])
        return value_of(first)

    def _group(self, op: ir.Operation) -> tuple[ir.Value, ir.Value, int]:
        """How far back the thread's group starts, how many threads it spans, and the distance between its members."""
        if op.name == "gpu.all_reduce":
            return self._in_block, self._block, 1
        stride = op.attributes["cluster_stride"].value
        span = op.attributes["cluster_size"].value * stride if "cluster_size" in op.attributes else WARP
        place = build.integer("remui", self._in_block, span)
        return build.integer("subi", place, build.integer("remui", place, stride)), build.index(span), stride
