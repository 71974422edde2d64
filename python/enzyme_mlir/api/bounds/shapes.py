"""What ops on whole arrays need: sizes that are not negative, shapes that agree, and views that stay inside."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.api.bounds.cells import rank_of
from enzyme_mlir.api.bounds.checks import VIEWS, Checks, checks
from enzyme_mlir.api.bounds.numbers import LARGEST, Condition, Number, all_of, any_of, choose, mixed, product
from enzyme_mlir.api.bounds.rooms import pointer_behind
from enzyme_mlir.api.bounds.sizes import (
    ALLOCATIONS,
    given_extents,
    groups_of,
    is_ranked,
    kept_axes,
    padding_of,
    window_of,
)
from enzyme_mlir.backend.lowering.structured import MISMATCH
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous, is_strided
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import defining_op, users_of
from enzyme_mlir.rules.linalg.structured import Structured, plain_loops

# Sizes.


@checks(*(name for name in ALLOCATIONS if name != "memref.view"))
def check_allocation(op: ir.Operation, check: Checks) -> None:
    """The back end refuses one that is too large."""
    is_possible = all_of(*(check.sizes.number(extent) >= 0 for extent in given_extents(op)))
    check.that(is_possible, "cannot allocate an array of a negative size", "memory")


@checks("tensor.pad")
def check_padding(op: ir.Operation, check: Checks) -> None:
    (low, high), inner = padding_of(op), check.sizes.shape(op.operands[0])
    is_possible = all_of(*(each.is_index_for(Number(LARGEST // 2)) for each in low + high))
    check.that(is_possible, "this padding is negative or too large")
    _check_declared_shape(op, check, [a + b + c for a, b, c in zip(low, inner, high, strict=True)])


def _check_declared_shape(op: ir.Operation, check: Checks, actual: list[Number]) -> None:
    type_ = op.result.type
    pairs = [(size, Number(fixed)) for size, fixed in zip(actual, type_.shape, strict=True) if fixed != build.DYNAMIC]
    complaint = f"{check.name(op.operands[0])} does not have the shape that {type_} needs"
    check.that(all_of(*(size.equals(fixed) for size, fixed in pairs)), complaint)


def _is_empty(shape: list[Number]) -> Condition:
    return any_of(*(size.equals(0) for size in shape))


def _count_cells(shape: list[Number]) -> tuple[Number, Condition]:
    """With whether the shape is one that an array can have."""
    count, is_possible = Number(1), all_of(*(size >= 0 for size in shape))
    for size in shape:
        is_possible = all_of(is_possible, count.can_scale(size))
        count *= size
    return count, is_possible


# Shapes that must agree.


@checks("arith.", "math.", "memref.copy", "gpu.memcpy", "bufferization.materialize_in_destination")
def check_same_shapes(op: ir.Operation, check: Checks) -> None:
    if op.name == "arith.select" and not is_ranked(op.operands[0]):
        return
    arrays = [each for each in op.operands if is_ranked(each) and not pointer_behind(each)]
    for other in arrays[1:]:
        check.same_shape(check.sizes.shape(arrays[0]), check.sizes.shape(other), MISMATCH)


@checks("tensor.concat")
def check_concatenation(op: ir.Operation, check: Checks) -> None:
    along, (first, *others) = op.attributes["dim"].value, map(check.sizes.shape, op.operands)
    for other in others:
        check.same_shape(first[:along] + first[along + 1 :], other[:along] + other[along + 1 :], MISMATCH)
    first[along] = sum((other[along] for other in others), first[along])
    _check_declared_shape(op, check, first)


def loop_extents(op: Structured, check: Checks) -> list[Number]:
    """Of a `linalg` op. Each comes from the first operand that has it."""
    axes = [(each.value, plain_loops(each.indexing)) for each in op.operands]
    firsts = (next((array, loops.index(n)) for array, loops in axes if n in loops) for n in range(op.loop_count))
    return [check.sizes.of(*first) for first in firsts]


@checks("linalg.")
def check_structured(op: ir.Operation, check: Checks) -> None:
    if not op.regions:
        return
    structured = Structured(op)
    extents = loop_extents(structured, check)
    agree: list[Condition] = []
    for operand in structured.operands:
        for axis, loop in enumerate(plain_loops(operand.indexing)):
            size = check.sizes.of(operand.value, axis)
            if loop is None:
                _check_formula(operand.indexing, axis, extents, size, check)
            else:
                agree.append(size.equals(extents[loop]))
    check.that(all_of(*agree), MISMATCH)


def _check_formula(indexing: ir.AffineMap, axis: int, extents: list[Number], size: Number, check: Checks) -> None:
    """An index such as a convolution's `i + k`. If it only grows with the counters, its ends decide."""
    formula, zero = indexing.results[axis], build.index(0)
    is_empty = _is_empty(extents)

    def is_inside(counters: list[ir.Value]) -> Condition:
        return any_of(is_empty, Number(build.affine_index(indexing, axis, counters)).is_index_for(size))

    if not any(word in str(formula) for word in ("-", "mod")):
        check.that(all_of(is_inside([zero] * len(extents)), is_inside([(n - 1).value for n in extents])), MISMATCH)
        return
    used = [loop for loop in range(len(extents)) if f"d{loop}" in str(formula)]
    with build.loop_nest([extents[loop].value for loop in used]) as counters:
        moving = dict(zip(used, counters, strict=True))
        check.that(is_inside([moving.get(loop, zero) for loop in range(len(extents))]), MISMATCH)


# Parts.


@checks("memref.subview", "tensor.extract_slice", "tensor.insert_slice", "tensor.parallel_insert_slice")
def check_slice(op: ir.Operation, check: Checks) -> None:
    """An empty one may begin anywhere."""
    inserts, (offsets, sizes, strides) = "insert" in op.name, window_of(op)
    whole, sizes = op.operands[inserts], [check.sizes.number(size.value) for size in sizes]
    check.that(all_of(*(size >= 0 for size in sizes)), "this slice is given a negative size")
    is_empty = _is_empty(sizes)
    for axis, (first, size, stride) in enumerate(zip(offsets, sizes, strides, strict=True)):
        extent, steps = check.sizes.of(whole, axis), size - 1
        if first.constant == 0 and stride.constant == 1:
            is_inside = size <= extent
        else:
            last = first + steps * stride
            is_inside = all_of(first.is_index_for(extent), steps.can_scale(stride), last.is_index_for(extent))
        check.that(
            any_of(is_inside, is_empty), f"this slice is out of the bounds of {check.name(whole)}, along axis {axis}"
        )
    if inserts:
        part = op.operands[0]
        check.same_shape(check.sizes.shape(part), [sizes[axis] for axis in kept_axes(op, part)], MISMATCH)


@checks("memref.view")
def check_view_of_bytes(op: ir.Operation, check: Checks) -> None:
    (source, shift, *_), type_ = op.operands, op.result.type
    count, is_possible = _count_cells([*mixed(type_.shape, given_extents(op)), Number(size_of(type_.element_type))])
    fits = all_of(Number(shift) >= 0, Number(shift) <= check.sizes.of(source, 0) - count)
    check.that(
        all_of(is_possible, any_of(count.equals(0), fits)), f"this view is out of the bounds of {check.name(source)}"
    )


# Other shapes and layouts for the same cells.


@checks("memref.cast", "tensor.cast")
def check_cast(op: ir.Operation, check: Checks) -> None:
    source, type_ = op.operands[0], op.result.type
    if not is_ranked(op.result) or pointer_behind(source):
        return
    while not is_ranked(source) and (cast := defining_op(source)) is not None and cast.name == op.name:
        source = cast.operands[0]
    has_rank = rank_of(source).equals(type_.rank)
    check.that(has_rank, f"{check.name(source)} does not have the rank that {type_} needs")
    if has_rank is False:
        return
    if not is_ranked(source):
        source = build.value(op.name, [source], _most_general(type_))
    _check_declared_shape(op, check, check.sizes.shape(source))
    if op.name == "memref.cast" and is_strided(type_) and is_strided(source.type):
        (offset, strides), shape = layout_of(source, check), check.sizes.shape(source)
        fixed_strides, fixed_offset = type_.get_strides_and_offset()
        wanted = _row_major(shape) if is_contiguous(type_) else map(Number, fixed_strides)
        agree = [
            any_of(size <= 1, stride.equals(fixed))
            for size, stride, fixed in zip(shape, strides, wanted, strict=True)
            if fixed.constant != build.DYNAMIC and not (is_contiguous(type_) and is_contiguous(source.type))
        ]
        agree += [] if fixed_offset == build.DYNAMIC else [offset.equals(fixed_offset)]
        check.that(
            any_of(all_of(*agree), _is_empty(shape)),
            f"{check.name(source)} does not have the layout that {type_} needs",
        )


def _most_general(type_: ir.ShapedType) -> ir.Type:
    unknown = [build.DYNAMIC] * type_.rank
    if isinstance(type_, ir.RankedTensorType):
        return ir.RankedTensorType.get(unknown, type_.element_type)
    layout = ir.StridedLayoutAttr.get(build.DYNAMIC, unknown)
    return ir.MemRefType.get(unknown, type_.element_type, layout, type_.memory_space)


def _row_major(shape: list[Number]) -> list[Number]:
    return [product(shape[axis + 1 :]) for axis in range(len(shape))]


def layout_of(buffer: ir.Value, check: Checks) -> tuple[Number, list[Number]]:
    """The offset and the strides."""
    if is_contiguous(buffer.type):
        return Number(0), _row_major(check.sizes.shape(buffer))
    (offset, _, strides), (fixed_strides, fixed_offset) = build.layout_of(buffer), buffer.type.get_strides_and_offset()
    pairs = zip([fixed_offset, *fixed_strides], [offset, *strides], strict=True)
    first, *others = (Number(value if fixed == build.DYNAMIC else fixed) for fixed, value in pairs)
    return first, others


@checks("memref.expand_shape", "tensor.expand_shape")
def check_expansion(op: ir.Operation, check: Checks) -> None:
    source, *dynamic = op.operands
    shape = mixed(op.attributes["static_output_shape"], dynamic)
    for axis, group in enumerate(groups_of(op)):
        count, is_possible = _count_cells([shape[each] for each in group])
        complaint = f"axis {axis} of {check.name(source)} does not split into these sizes"
        check.that(all_of(is_possible, count.equals(check.sizes.of(source, axis))), complaint)


@checks("memref.collapse_shape", "tensor.collapse_shape")
def check_collapse(op: ir.Operation, check: Checks) -> None:
    source = op.operands[0]
    shape = check.sizes.shape(source)
    _check_declared_shape(op, check, [product(shape[axis] for axis in group) for group in groups_of(op)])
    if op.name == "memref.collapse_shape" and not is_contiguous(source.type):
        strides, follow = layout_of(source, check)[1], []
        for group in groups_of(op):
            cells, step = Number(1), strides[group[-1]]
            for axis in reversed(group):
                step = choose(cells.equals(1), strides[axis], step)
                follow.append(any_of(shape[axis] <= 1, strides[axis].equals(step * cells)))
                cells *= shape[axis]
        complaint = f"these axes of {check.name(source)} have gaps between them, and cannot be joined"
        check.that(any_of(all_of(*follow), _is_empty(shape)), complaint)


@checks("memref.reshape", "tensor.reshape")
def check_reshape(op: ir.Operation, check: Checks) -> None:
    source, table = op.operands
    read = build.load if op.name == "memref.reshape" else build.extract
    if is_ranked(op.result):
        shape = [Number(read(table, [build.index(axis)])) for axis in range(op.result.type.rank)]
        _check_declared_shape(op, check, shape)
        count, is_possible = _count_cells(shape)
    else:

        def step(axis: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
            count, is_possible = _count_cells([Number(so_far[0]), Number(read(table, [axis]))])
            return [choose(is_possible, count, Number(-1)).value]

        count, is_possible = Number(*build.fold(build.index(0), build.size(table, 0), [build.index(1)], step)), True
    complaint = f"{check.name(source)} does not have as many cells as this shape"
    check.that(all_of(is_possible, count.equals(_cells_in(source, check))), complaint)


def _cells_in(array: ir.Value, check: Checks) -> Number:
    if is_ranked(array):
        return product(check.sizes.shape(array))
    name = "memref.dim" if isinstance(array.type, ir.UnrankedMemRefType) else "tensor.dim"

    def step(axis: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        return [build.integer("muli", so_far[0], build.value(name, [array, axis], axis.type))]

    return Number(*build.fold(build.index(0), rank_of(array).value, [build.index(1)], step))


@checks("memref.reinterpret_cast")
def check_reinterpretation(op: ir.Operation, check: Checks) -> None:
    """Its offset counts from the start of the allocation. If it is only loaded from, only those cells need exist."""
    (offset,), shape, strides = window_of(op)
    check.that(all_of(*(size >= 0 for size in shape)), "this view is given a negative size")
    if not _is_only_loaded(op.result):
        _check_reach(op, check, offset, shape, strides)


def _is_only_loaded(buffer: ir.Value) -> bool:
    return all(user.name in ("memref.load", "memref.dim") for user in users_of(buffer))


@checks("memref.load")
def check_load(op: ir.Operation, check: Checks) -> None:
    buffer, *indices = op.operands
    check.cell(buffer, indices)
    if (cast := defining_op(buffer)) is not None and cast.name == "memref.reinterpret_cast" and _is_only_loaded(buffer):
        (offset,), _, strides = window_of(cast)
        position = sum((Number(index) * stride for index, stride in zip(indices, strides, strict=True)), offset)
        _check_reach(cast, check, position, [], [])


def _check_reach(cast: ir.Operation, check: Checks, offset: Number, shape: list[Number], strides: list[Number]) -> None:
    """These cells of a reinterpreted buffer must be among those that its allocation is known to have."""
    base = cast.operands[0]
    while (op := defining_op(base)) is not None and op.name in VIEWS and op.name.startswith("memref."):
        if op.name == "memref.view":  # It makes a new start.
            break
        base = op.operands[0]
    (first, last, is_exact), is_idle = _reach(offset, shape, strides), _is_empty(shape)
    if (pointer := pointer_behind(base)) is not None:
        width = size_of(base.type.element_type)
        count = choose(all_of(is_exact, last - first < LARGEST // width), (last - first + 1) * width, Number(-1))
        check.bytes(pointer, choose(is_idle, Number(0), count), start=first * width)
        return
    if isinstance(base.type, ir.MemRefType) and is_strided(base.type):
        whole, (start, steps) = check.sizes.shape(base), layout_of(base, check)
        low, high, _ = _reach(start, whole, steps)
        is_inside = all_of(is_exact, *(size > 0 for size in whole), low <= first, last <= high)
    else:
        is_inside = all_of(is_exact, first >= 0, last < _cells_in(base, check))
    check.that(any_of(is_inside, is_idle), f"this view is out of the bounds of {check.name(base)}")


def _reach(offset: Number, shape: list[Number], strides: list[Number]) -> tuple[Number, Number, Condition]:
    """The lowest and the highest position, and whether they were found without wrapping."""
    low, high, is_exact = offset, offset, list[Condition]()
    for size, stride in zip(shape, strides, strict=True):
        distance = (size - 1) * stride
        low, high = low + distance.at_most(0), high + distance.at_least(0)
        is_exact += [(size - 1).can_scale(stride), low <= offset, offset <= high, high - low >= 0]
    return low, high, all_of(*is_exact)
