"""Building structured ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.interfaces.values import dynamic_axes
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.traversal import body_of, has_uses, ops_in
from enzyme_mlir.native.mlir_library import insert_argument
from enzyme_mlir.rules.linalg.structured import Size, Structured, plain_loops

Indexed = tuple[ir.Value, ir.AffineMap]
Body = Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]]
"""From the elements of the inputs and those of the outputs to the outputs' new elements."""

_MATMULS = {(2, 3): "linalg.matmul", (3, 4): "linalg.batch_matmul"}
"""By the rank of each operand, and the number of loops."""


def along(loops: Sequence[int], count: int) -> ir.AffineMap:
    """The map that picks these of `count` loops."""
    return ir.AffineMap.get(count, 0, [ir.AffineDimExpr.get(loop) for loop in loops])


def empty_like(tensor: ir.Value, size: Size = build.size, element: ir.Type | None = None) -> ir.Value:
    type_ = tensor.type if element is None else ir.RankedTensorType.get(tensor.type.shape, element)
    return build.value("tensor.empty", [size(tensor, axis) for axis in dynamic_axes(type_)], type_)


def counter(loop: int) -> ir.Value:
    """The current iteration of one loop of the op whose body is being built."""
    return build.value(
        "linalg.index", [], ir.IndexType.get(), dim=ir.IntegerAttr.get(ir.IntegerType.get_signless(64), loop)
    )


def generic(
    inputs: Sequence[Indexed], outputs: Sequence[Indexed], body: Body, extent: Callable[[int], ir.Value] | None = None
) -> ir.Operation:
    """A `linalg.generic`. Given the `extent` of each loop, it drops the inputs that the body turns out not to need."""
    values = [value for value, _ in (*inputs, *outputs)]
    results = [value.type for value, _ in outputs if isinstance(value.type, ir.RankedTensorType)]
    op = build.op("linalg.generic", values, results, 1)
    block = build.add_block(op, [_element_type(value) for value in values])
    with ir.InsertionPoint(block):
        elements = list(block.arguments)
        build.op("linalg.yield", body(elements[: len(inputs)], elements[len(inputs) :]))
    for step in reversed(ops_in(block)[:-1]):
        if queries.is_dead(step):
            step.erase()
    if extent is not None:
        with ir.InsertionPoint(op):
            inputs = _needed(inputs, outputs, block, extent)
    _set_operands(op, inputs, outputs)
    _set_iterators(op)
    return op


def _set_iterators(op: ir.Operation) -> None:
    """Only a loop whose iterations write different cells of every output is parallel."""
    outputs = [each.value for each in op.attributes["indexing_maps"]][op.attributes["operandSegmentSizes"][0] :]
    written = [*map(plain_loops, outputs)]
    kinds = ["parallel" if all(n in loops for loops in written) else "reduction" for n in range(outputs[0].n_dims)]
    op.attributes["iterator_types"] = ir.ArrayAttr.get(
        [ir.Attribute.parse(f"#linalg.iterator_type<{k}>") for k in kinds]
    )


def _element_type(value: ir.Value) -> ir.Type:
    return value.type.element_type if isinstance(value.type, ir.RankedTensorType | ir.MemRefType) else value.type


def _set_operands(op: ir.Operation, inputs: Sequence[Indexed], outputs: Sequence[Indexed]) -> None:
    queries.set_operands(op, [value for value, _ in (*inputs, *outputs)])
    op.attributes["operandSegmentSizes"] = build.segments(len(inputs), len(outputs))
    op.attributes["indexing_maps"] = ir.ArrayAttr.get([ir.AffineMapAttr.get(each) for _, each in (*inputs, *outputs)])


def set_indexing(op: ir.Operation, position: int, indexing: ir.AffineMap) -> None:
    """Change the map of one operand of a generic."""
    maps = list(op.attributes["indexing_maps"])
    maps[position] = ir.AffineMapAttr.get(indexing)
    op.attributes["indexing_maps"] = ir.ArrayAttr.get(maps)
    _set_iterators(op)


def name_unit_axes(op: ir.Operation) -> None:
    """Index an input's axis of one cell by a loop of one iteration, rather than by 0, if that makes it covered.

    torch-mlir writes 0 for every such axis, as for a batch of one, and the input then looks like a broadcast.
    """
    if op.name != "linalg.generic":
        return
    nest = Structured(op)
    axes = [(each.value.type.shape, plain_loops(each.indexing)) for each in nest.operands if each.is_array]
    units = {loop for shape, loops in axes for extent, loop in zip(shape, loops, strict=True) if extent == 1}
    for position, each in enumerate(nest.inputs):
        loops = plain_loops(each.indexing)
        missing = [loop for loop in range(nest.loop_count) if loop not in loops]
        fixed = [axis for axis, loop in enumerate(loops) if loop is None]
        is_whole = fixed and len(fixed) == len(missing) and len(loops) == nest.loop_count and units.issuperset(missing)
        if is_whole and all(each.value.type.shape[axis] == 1 for axis in fixed):
            spare = iter(missing)
            set_indexing(op, position, along([next(spare) if x is None else x for x in loops], nest.loop_count))


def _needed(
    inputs: Sequence[Indexed], outputs: Sequence[Indexed], block: ir.Block, extent: Callable[[int], ir.Value]
) -> list[Indexed]:
    """A loop takes its extent from an operand. If it is left with none, an empty tensor stands in."""
    kept = list(inputs)
    for position in reversed(range(len(inputs))):
        if not has_uses(block.arguments[position]):
            block.erase_argument(position)
            del kept[position]
    count, bounded = outputs[0][1].n_dims, {loop for _, each in (*kept, *outputs) for loop in plain_loops(each)}
    unbounded = [loop for loop in range(count) if loop not in bounded]
    if unbounded:
        byte = ir.IntegerType.get_signless(8)
        type_ = ir.RankedTensorType.get([build.DYNAMIC] * len(unbounded), byte)
        insert_argument(block, len(kept), byte)
        kept.append((build.value("tensor.empty", [*map(extent, unbounded)], type_), along(unbounded, count)))
    return kept


def name_if_matmul(op: ir.Operation) -> ir.Operation:
    """A generic that multiplies matrices, however transposed, becomes the named op that other tools look for."""
    nest = Structured(op)
    axes = [plain_loops(each.indexing) for each in nest.operands]
    name = _MATMULS.get((len(axes[-1]), nest.loop_count))
    if name is None or not nest.is_product:
        return op
    *batch, row, column = axes[-1]
    order = [*axes[-1], *(loop for loop in range(nest.loop_count) if loop not in axes[-1])]
    if None in order or len(order) != nest.loop_count:
        return op

    def spanning(free: int | None) -> int | None:
        layouts = [*batch, free, order[-1]], [*batch, order[-1], free]
        return next((position for position in (0, 1) if axes[position] in layouts), None)

    left, right = spanning(row), spanning(column)
    if left is None or right is None:
        return op
    named = build.op(name, [], build.types_of(op.results), 1)
    *factors, total = [(op.operands[n], along([*map(order.index, axes[n])], len(order))) for n in (left, right, 2)]
    _set_operands(named, factors, [total])
    block = build.add_block(named, build.types_of(body_of(op).arguments))
    with ir.InsertionPoint(block):
        build.op("linalg.yield", clone_body(body_of(op), list(block.arguments)))
    op.erase()
    return named
