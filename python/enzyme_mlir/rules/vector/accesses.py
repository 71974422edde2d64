"""The parts of any op that moves a vector to or from a buffer or a tensor, and ways to repeat its access."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from mlir import ir

from enzyme_mlir.analysis.aliases import has_distinct_cells
from enzyme_mlir.interfaces.values import with_scalar
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.rules.linalg.structured import plain_loops
from enzyme_mlir.rules.vector.builders import extract, fixed_shape, reshape, transpose
from enzyme_mlir.support.errors import DifferentiationError

WRITE_OF = {
    "vector.load": "vector.store",
    "vector.maskedload": "vector.maskedstore",
    "vector.expandload": "vector.compressstore",
    "vector.gather": "vector.scatter",
    "vector.transfer_read": "vector.transfer_write",
}
"""For each op that reads a vector, the one that writes the same cells. `READ_OF` is the inverse."""
READ_OF = {write: read for read, write in WRITE_OF.items()}

LaneStep = Callable[..., Sequence[ir.Value]]
"""From a lane's number in `flat`, the indices of its cell and the carried values to the next carried values."""


class Access:
    """`array`, `stored` and `fill` are operands of the op. `primal` gives the values of the others, where we build."""

    def __init__(self, op: ir.Operation, primal: Callable[[ir.Value], ir.Value] = lambda value: value) -> None:
        self.op, self._primal, self._read = op, primal, READ_OF.get(op.name, op.name)
        self.is_transfer, self.is_indexed = self._read == "vector.transfer_read", self._read == "vector.gather"
        operands, stores_first = list(op.operands), self.is_transfer or self._read == "vector.load"
        self.stored = operands.pop(0 if stores_first else -1) if op.name in READ_OF else None
        self.array, *rest = operands
        self.indices, rest = rest[: self.array.type.rank], rest[self.array.type.rank :]
        self._offsets = [rest.pop(0)] if self.is_indexed else []
        self.fill = rest.pop(0 if self.is_transfer else -1) if self.stored is None and rest else None
        """What a read gives for the lanes that it skips."""
        self.masks = rest
        self.type = op.result.type if self.stored is None else self.stored.type

    def read(self, array: ir.Value, fill: ir.Value | None = None) -> ir.Value:
        """The same lanes of another array. Skipped lanes are zero, unless there is a `fill`."""
        if fill is None:
            fill = build.constant(array.type.element_type if self.is_transfer else self.type, 0)
        place, masks = self._place()
        if self.is_transfer:
            return self._transfer(self._read, [[array], place, [fill], masks], [self.type]).result
        operands = [array, *place, *masks, fill] if masks else [array, *place]
        return build.value(self._read, operands, self.type)

    def write(self, vector: ir.Value, array: ir.Value) -> ir.Value:
        """Returns the new tensor, or the same buffer."""
        name, (place, masks) = WRITE_OF[self._read], self._place()
        results = [array.type] if isinstance(array.type, ir.RankedTensorType) else []
        if self.is_transfer:
            op = self._transfer(name, [[vector], [array], place, masks], results)
        else:
            op = build.op(name, [array, *place, *masks, vector] if masks else [vector, array, *place], results)
        return op.result if results else array

    def _place(self) -> tuple[list[ir.Value], list[ir.Value]]:
        return [*map(self._primal, (*self.indices, *self._offsets))], [*map(self._primal, self.masks)]

    def _transfer(self, name: str, groups: list[list[ir.Value]], results: list[ir.Type]) -> ir.Operation:
        attributes = attributes_of(self.op) | {"operandSegmentSizes": build.segments(*map(len, groups))}
        return build.op(name, [value for group in groups for value in group], results, **attributes)

    @property
    def axes(self) -> list[int | None]:
        """The axis of the array along which each axis of the vector runs; None for one that a transfer broadcasts."""
        if self.is_transfer:
            return plain_loops(self.op.attributes["permutation_map"].value)
        return [*range(self.array.type.rank - self.type.rank, self.array.type.rank)]

    @property
    def may_share_cells(self) -> bool:
        """Two lanes of a gather may. So may those of a view with a stride of zero, or with rows that overlap."""
        type_ = self.array.type
        if self.is_indexed or not isinstance(type_, ir.MemRefType) or has_distinct_cells(self.array):
            return self.is_indexed
        if not self.is_transfer and isinstance(type_.element_type, ir.VectorType):
            return False
        strides = type_.layout.strides if isinstance(type_.layout, ir.StridedLayoutAttr) else [0] * type_.rank
        spanned = [strides[axis] for axis in self.axes if axis is not None]
        return len(spanned) > 1 or any(stride in (0, build.DYNAMIC) for stride in spanned)

    def taken(self, size: Callable[[int], ir.Value]) -> ir.Value:
        """The mask of the lanes that are not skipped. `size` gives the array's extents."""
        if isinstance(self.array.type.element_type, ir.VectorType):
            message = f"cannot tell the lanes of this '{self.op.name}' apart, as its array holds vectors"
            raise DifferentiationError(self.op.location, message, hint="keep the data in an array of plain floats")
        type_, (indices, masks) = with_scalar(self.type, ir.IntegerType.get_signless(1)), self._place()
        if not self.is_transfer or not self.type.rank:
            return reshape(masks[0], type_) if masks else build.constant(type_, 1)
        axes = [axis for axis in self.axes if axis is not None]
        room = [build.integer("subi", size(axis), indices[axis]) for axis in axes]
        inside = build.value("vector.create_mask", room, type_)
        # A transfer's mask has its axes in the array's order.
        return build.integer("andi", inside, transpose(masks[0], [*map(sorted(axes).index, axes)])) if masks else inside

    def fold_lanes(self, array: ir.Value, initial: list[ir.Value], step: LaneStep) -> list[ir.Value]:
        """Visit the lanes that are not skipped, last first, carrying an array like ours and then other values."""
        count, taken = prod(fixed_shape(self.type)), flat(self.taken(partial(build.size, array)))

        def visit(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            lane = build.integer("subi", build.index(count - 1), counter)
            is_taken, types = extract(taken, [lane]), build.types_of(carried)
            return build.branch(is_taken, types, lambda: step(lane, self._cell(lane, taken), *carried), lambda: carried)

        return build.fold(build.index(0), build.index(count), [array, *initial], visit)

    def _cell(self, lane: ir.Value, taken: ir.Value) -> list[ir.Value]:
        indices, steps = [*map(self._primal, self.indices)], {}
        if self.is_indexed:
            steps[-1] = build.cast_index(extract(flat(self._primal(self._offsets[0])), [lane]), ir.IndexType.get())
        elif self._read == "vector.expandload":

            def count(earlier: ir.Value, total: list[ir.Value]) -> list[ir.Value]:
                return [build.select(extract(taken, [earlier]), build.integer("addi", total[0], 1), total[0])]

            (steps[-1],) = build.fold(build.index(0), lane, [build.index(0)], count)
        else:
            for axis, extent in reversed(list(zip(self.axes, self.type.shape, strict=True))):
                steps[axis], lane = build.integer("remui", lane, extent), build.integer("divui", lane, extent)
        for axis, distance in steps.items():
            indices[axis] = build.integer("addi", indices[axis], distance)
        return indices


def flat(vector: ir.Value) -> ir.Value:
    """The same lanes, along one axis."""
    return reshape(vector, ir.VectorType.get([prod(vector.type.shape)], vector.type.element_type))
