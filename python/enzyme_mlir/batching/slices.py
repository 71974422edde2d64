"""One lane of a tensor or a buffer whose first dimension counts the lanes, and gathering lanes into one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.ir import build
from enzyme_mlir.ir.build import DYNAMIC
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.support.errors import DifferentiationError


def _slice(name: str, leading: Sequence[ir.Value], lane: ir.Value, result: ir.Type) -> ir.Value:
    """An op that takes offsets, sizes and strides, on one lane of the last of `leading`."""
    whole = leading[-1]
    shape = whole.type.shape[1:]
    sizes = [build.size(whole, axis) for axis, extent in enumerate(shape, 1) if extent == DYNAMIC]
    return build.value(
        name,
        [*leading, lane, *sizes],
        result,
        operandSegmentSizes=build.segments(*[1] * len(leading), 1, len(sizes), 0),
        static_offsets=ir.DenseI64ArrayAttr.get([DYNAMIC] + [0] * len(shape)),
        static_sizes=ir.DenseI64ArrayAttr.get([1, *shape]),
        static_strides=ir.DenseI64ArrayAttr.get([1] * (1 + len(shape))),
    )


def take(whole: ir.Value, lane: ir.Value, type_: ir.Type) -> ir.Value:
    """One lane of `whole`, as a value of `type_`."""
    if isinstance(type_, ir.MemRefType):
        return rebase(whole, lane, type_)
    if isinstance(type_, ir.RankedTensorType):
        return _slice("tensor.extract_slice", [whole], lane, type_)
    return build.value("tensor.extract", [whole, lane], type_)


def put(value: ir.Value, whole: ir.Value, lane: ir.Value) -> ir.Value:
    """A buffer is changed in place."""
    if isinstance(value.type, ir.RankedTensorType):
        return _slice("tensor.insert_slice", [value, whole], lane, whole.type)
    if not isinstance(value.type, ir.MemRefType):
        return build.value("tensor.insert", [value, whole, lane], whole.type)
    with build.each_cell(value) as indices:
        build.store(build.load(value, indices), whole, [lane, *indices])
    return whole


def with_any_offset(type_: ir.MemRefType, first_axis: int = 0) -> ir.Type:
    layout = ir.StridedLayoutAttr.get(DYNAMIC, type_.get_strides_and_offset()[0][first_axis:])
    return ir.MemRefType.get(type_.shape[first_axis:], type_.element_type, layout, type_.memory_space)


def window(whole: ir.Value, lane: ir.Value) -> ir.Value:
    return _slice("memref.subview", [whole], lane, with_any_offset(whole.type, 1))


def rebase(whole: ir.Value, lane: ir.Value, type_: ir.MemRefType) -> ir.Value:
    """A lane with exactly the type that the function was written for, which may fix the offset.

    So the base pointer must move instead. Only `memref.view` does that, and it wants bytes.
    """
    index, rank, space = ir.IndexType.get(), type_.rank, type_.memory_space
    size = cell_size_of(type_.element_type)
    if size is None:
        raise DifferentiationError(ir.Location.current, f"cannot find the lanes of a buffer of type {type_}")
    byte, base_type = ir.IntegerType.get_signless(8), ir.MemRefType.get([], type_.element_type, None, space)
    metadata = build.op("memref.extract_strided_metadata", [whole], [base_type, *[index] * (3 + 2 * rank)])
    base, offset, _, *rest = metadata.results
    sizes, (step, *strides) = rest[:rank], rest[rank:]
    if type_.element_type != byte:
        base = build.value("builtin.unrealized_conversion_cast", [base], ir.MemRefType.get([], byte, None, space))
    shift = build.integer("muli", build.integer("muli", lane, step), size)
    unbounded = build.index(2**56)
    bytes_ = build.reinterpret(base, ir.MemRefType.get([DYNAMIC], byte, None, space), offset, [unbounded], [unbounded])
    moved = build.value(
        "memref.view", [bytes_, shift, unbounded], ir.MemRefType.get([DYNAMIC], type_.element_type, None, space)
    )
    return build.reinterpret(moved, type_, offset, sizes, strides)


def has_open_shape(type_: ir.Type) -> bool:
    return isinstance(type_, ir.RankedTensorType | ir.MemRefType) and not type_.has_static_shape


def empty(type_: ir.Type, count: int | ir.Value, sizes: Sequence[ir.Value] = ()) -> ir.Value:
    """Room for `count` values of a type, whose dynamic extents are `sizes`."""
    whole = with_lanes(type_, [count if isinstance(count, int) else DYNAMIC])
    sizes = sizes if isinstance(count, int) else [count, *sizes]
    return build.alloc(whole, sizes) if isinstance(whole, ir.MemRefType) else build.value("tensor.empty", sizes, whole)


def gather(
    count: int | ir.Value,
    types: Sequence[ir.Type],
    compute: Callable[[ir.Value, Sequence[ir.Value | None]], Sequence[ir.Value]],
    rooms: Sequence[ir.Value | None] | None = None,
) -> list[ir.Value]:
    """A loop over the lanes, which stacks the values of these types that `compute(lane, stacks so far)` gives.

    They go into `rooms`, or into new ones. Buffers are freed once they are copied. If only a run can tell the size of
    a room, lane 0 runs before the loop.
    """
    rooms = [
        empty(type_, count) if room is None and not has_open_shape(type_) else room
        for type_, room in zip(types, rooms or [None] * len(types), strict=True)
    ]
    unknown = [number for number, room in enumerate(rooms) if room is None]
    stop = build.index(count) if isinstance(count, int) else count

    def keep(values: Sequence[ir.Value], lane: ir.Value, stacks: Sequence[ir.Value]) -> list[ir.Value]:
        stacks = [put(value, stack, lane) for value, stack in zip(values, stacks, strict=True)]
        for value in values:
            if isinstance(value.type, ir.MemRefType):
                build.dealloc(value)
        return stacks

    def step(lane: ir.Value, stacks: list[ir.Value]) -> list[ir.Value]:
        values = compute(lane, stacks)
        for number in unknown:
            require_shape(values[number], stacks[number], "the results of a batch differ in shape")
        return keep(values, lane, stacks)

    if unknown:
        build.require(build.compare("ne", stop, 0), "the results of an empty batch have no known shape")
        first = compute(build.index(0), rooms)
        for number in unknown:
            rooms[number] = empty(types[number], count, build.dynamic_sizes(first[number]))
        rooms[:] = keep(first, build.index(0), rooms)
    return build.fold(build.index(1 if unknown else 0), stop, rooms, step)


def require_shape(lane: ir.Value, whole: ir.Value, message: str) -> None:
    for axis in filter(lane.type.is_dynamic_dim, range(lane.type.rank)):
        build.require(build.compare("eq", build.size(lane, axis), build.size(whole, axis + 1)), message)
