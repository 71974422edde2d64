"""`linalg` ops, as the back end sees them: a loop for each dimension, and a map from the loops into each operand."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import body_of, defining_op, find, ops_in, terminator_of, users_of

MISMATCH = "the arrays that meet in this op have shapes that do not agree"
"""The message of a failed test of a `linalg` op's shapes."""

Steps = list[dict[int, int]]
"""For each axis of an operand, how far each loop moves along it: `2 * d0 + d3` is `{0: 2, 3: 1}`."""


def generalise(module: ir.Operation) -> None:
    """Leave `linalg.generic` as the only structured op, with its shapes checked where they are dynamic."""
    run_passes(module, "convert-elementwise-to-linalg,convert-tensor-to-linalg,linalg-generalize-named-ops")
    for op in generics(module):
        with ir.InsertionPoint(op), op.location:
            _require_shapes(op)


def generics(module: ir.Operation) -> list[ir.Operation]:
    return find(module, "linalg.generic")


def loops_of(op: ir.Operation) -> list[list[int | None]]:
    """For each axis of each operand, the loop that runs along it, or None if its index is not just a counter."""
    return [
        [index.position if isinstance(index, ir.AffineDimExpr) else None for index in each.value.results]
        for each in op.attributes["indexing_maps"]
    ]


def inputs_of(op: ir.Operation) -> list[ir.Value]:
    return list(op.operands)[: op.attributes["operandSegmentSizes"][0]]


def has_plain_indices(op: ir.Operation) -> bool:
    """Whether each axis of an operand has a loop of its own."""
    return all(None not in loops and len({*loops}) == len(loops) for loops in loops_of(op))


def steps_of(op: ir.Operation) -> list[Steps] | None:
    """The steps of each operand. None unless every index is a sum of multiples of the counters."""
    found = [[*map(_terms_of, each.value.results)] for each in op.attributes["indexing_maps"]]
    linear = [[terms for terms in steps if terms is not None] for steps in found]
    return linear if linear == found else None


def _terms_of(index: ir.AffineExpr) -> dict[int, int] | None:
    if isinstance(index, ir.AffineDimExpr):
        return {index.position: 1}
    if isinstance(index, ir.AffineConstantExpr):
        return None if index.value else {}
    if not isinstance(index, ir.AffineAddExpr | ir.AffineMulExpr) or (left := _terms_of(index.lhs)) is None:
        return None
    if isinstance(index, ir.AffineMulExpr):
        is_scaled = isinstance(index.rhs, ir.AffineConstantExpr)
        return {loop: step * index.rhs.value for loop, step in left.items()} if is_scaled else None
    right = _terms_of(index.rhs)
    return None if right is None else {loop: left.get(loop, 0) + right.get(loop, 0) for loop in left | right}


def _bounding_axes(op: ir.Operation) -> list[tuple[ir.Value, int]]:
    """For each loop, an operand and an axis of it that the loop runs along. A static one is preferred."""
    found: dict[int, tuple[ir.Value, int]] = {}
    for operand, loops in zip(op.operands, loops_of(op), strict=True):
        for axis, loop in enumerate(loops):
            if loop is not None and (loop not in found or not operand.type.is_dynamic_dim(axis)):
                found[loop] = operand, axis
    return [found[loop] for loop in sorted(found)]


def extents_of(op: ir.Operation) -> list[ir.Value]:
    """Build the extent of each loop."""
    return [build.size(*each) for each in _bounding_axes(op)]


def static_extents(op: ir.Operation) -> list[int | None]:
    """The extent of each loop, where the types show it."""
    return [None if each.type.is_dynamic_dim(axis) else each.type.shape[axis] for each, axis in _bounding_axes(op)]


def is_product(op: ir.Operation) -> bool:
    """Whether its body is `c += a * b`."""
    block = body_of(op)
    if len(op.operands) != 3 or [each.name for each in ops_in(block)] != ["arith.mulf", "arith.addf", "linalg.yield"]:
        return False
    (product, total, end), (left, right, before) = ops_in(block), block.arguments
    return (
        {*product.operands} == {left, right}
        and {*total.operands} == {before, product.result}
        and list(end.operands) == [total.result]
    )


def filler_of(op: ir.Operation | None) -> ir.Value | None:
    """The scalar that a generic puts in every cell of its one output, if that is all it does."""
    if op is None or op.name != "linalg.generic":
        return None
    inputs, block = inputs_of(op), body_of(op)
    if not only_moves_data(op) or len(op.operands) != len(inputs) + 1:
        return None
    if any(isinstance(each.type, ir.ShapedType) for each in inputs):
        return None
    (element,), covers = terminator_of(block).operands, op.attributes["indexing_maps"][len(inputs)].value.is_permutation
    if not covers or element == block.arguments[-1]:
        return None
    return dict(zip(block.arguments, inputs, strict=False)).get(element, element)


def fill_before(op: ir.Operation, buffer: ir.Value) -> ir.Operation | None:
    """The op that fills a fresh buffer, if nothing else touches the buffer before `op` does."""
    source = defining_op(buffer)
    if source is None or source.name != "memref.alloc" or source.block != op.block or not is_contiguous(buffer.type):
        return None
    users = [user for user in users_of(buffer) if user.name != "memref.dim"]
    earlier = [user for user in users if user.block != op.block or user.is_before_in_block(op)]
    return (
        earlier[0] if len(earlier) == 1 and earlier[0].block == op.block and filler_of(earlier[0]) is not None else None
    )


def only_moves_data(op: ir.Operation) -> bool:
    return len(body_of(op).operations) == 1


def _require_shapes(op: ir.Operation) -> None:
    """Assert of dynamic shapes what MLIR's verifier asks of static ones.

    The op would otherwise run past an array's end.
    """
    first: dict[int, tuple[ir.Value, int]] = {}
    computed = []
    for operand, loops, indexing in zip(op.operands, loops_of(op), op.attributes["indexing_maps"], strict=True):
        for axis, loop in enumerate(loops):
            if loop is None:
                computed.append((operand, axis, indexing.value))
                continue
            other, other_axis = first.setdefault(loop, (operand, axis))
            is_known = not (operand.type.is_dynamic_dim(axis) or other.type.is_dynamic_dim(other_axis))
            if not is_known and (other, other_axis) != (operand, axis):
                agree = build.compare("eq", build.size(operand, axis), build.size(other, other_axis))
                require(agree, "argument", MISMATCH)
    arrays = [operand.type for operand in op.operands if isinstance(operand.type, ir.ShapedType)]
    if computed and not all(type_.has_static_shape for type_ in arrays):
        extents = [build.size(*first[loop]) for loop in sorted(first)]
        for operand, axis, indexing in computed:
            require(_reaches_within(indexing, axis, extents, build.size(operand, axis)), "argument", MISMATCH)


def _reaches_within(indexing: ir.AffineMap, axis: int, extents: list[ir.Value], size: ir.Value) -> ir.Value:
    """Whether an index such as a convolution's `i + k` is below `size` in the first and last iteration, if any."""
    corners = [build.index(0)] * len(extents), [build.integer("subi", extent, 1) for extent in extents]
    first, last = (build.compare("ult", build.affine_index(indexing, axis, at), size) for at in corners)
    holds = build.integer("andi", first, last)
    for extent in extents:
        holds = build.integer("ori", holds, build.compare("eq", extent, 0))
    return holds
