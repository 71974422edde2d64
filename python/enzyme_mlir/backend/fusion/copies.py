"""Copies that need not be made.

The adjoint of `x + bias` is one op that sums the adjoint and also repeats it. Its users can read the original.

A matrix product reads and writes its matrices in any order at the same speed. So a transpose or a broadcast before it
becomes part of its maps, and so does a transpose or a sum after it:

    t[b, k, j] = w[j, k];  y[b, i, j] += x[b, i, k] * t[b, k, j]          y[b, i, j] += x[b, i, k] * w[j, k]
    s[b, k, j] += x[b, i, k] * dy[b, i, j];  dw[j, k] += s[b, k, j]       dw[j, k] += x[b, i, k] * dy[b, i, j]
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.fusion.nests import fill, nest_of, producer_of, seen_through
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.interfaces.values import dynamic_axes
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import constant_of, defining_op, users_of
from enzyme_mlir.rules.linalg.builders import set_indexing
from enzyme_mlir.rules.linalg.structured import Operand, Structured, plain_loops


def forward_inputs(module: ir.Operation) -> None:
    """Give the users of a result that only repeats an input that input."""
    for nest in filter(None, map(nest_of, structured.generics(module))):
        sources = {each.element: each for each in nest.inputs if each.is_covered}
        for output in nest.outputs:
            source = sources.get(output.yielded)
            if (
                output.result is not None
                and source
                and (source.indexing, source.value.type) == (output.indexing, output.value.type)
            ):
                output.result.replace_all_uses_with(source.value)


def fold_into_products(module: ir.Operation, *, strict: bool) -> None:
    """Under `strict`, sums are left as they are."""
    for op in structured.generics(module):
        nest = nest_of(op)
        if nest is None or len(nest.inputs) != 1 or len(nest.outputs) != 1 or not nest.inputs[0].is_array:
            continue
        (source,), (output,) = nest.inputs, nest.outputs
        if not all(_has_plain_axes(each) for each in nest.operands):
            continue
        with op.location:
            if output.is_covered and output.yielded == source.element and not nest.steps:
                _fold_into_readers(nest)
                _fold_into_writers(nest)
            elif not strict and _is_sum(nest) and _is_zeros(output.value):
                _fold_into_writers(nest)


def _has_plain_axes(operand: Operand) -> bool:
    """Each axis has a loop of its own, or a single cell."""
    loops = [loop for loop in plain_loops(operand.indexing) if loop is not None]
    sizes = zip(plain_loops(operand.indexing), operand.value.type.shape, strict=True)
    return len({*loops}) == len(loops) and all(loop is not None or size == 1 for loop, size in sizes)


def _is_sum(nest: Structured) -> bool:
    if [step.name for step in nest.steps] != ["arith.addf"] or nest.outputs[0].yielded != nest.steps[0].result:
        return False
    return {*nest.steps[0].operands} == {each.element for each in nest.operands}


def _is_zeros(tensor: ir.Value) -> bool:
    filler = structured.filler_of(defining_op(tensor))
    return filler is not None and constant_of(filler) == 0


def _takes(product: Structured, operand: Operand, indexing: ir.AffineMap) -> bool:
    """Whether a product can index an operand so, and stay fast: it has no window, and no batch along its lines."""
    axes = [plain_loops(indexing if each is operand else each.indexing) for each in product.operands]
    last = plain_loops(indexing)[-1:]
    is_batch = all(last and last[0] in loops for loops in axes)
    has_extents = all(any(loop in loops for loops in axes) for loop in range(product.loop_count))
    return None not in plain_loops(operand.indexing) and has_extents and not is_batch


def _fold_into_readers(copy: Structured) -> None:
    (source,), (output,) = copy.inputs, copy.outputs
    for use in list(copy.op.result.uses):
        product, position = nest_of(use.owner.operation), use.operand_number
        if product is not None and product.is_product and position < len(product.inputs):
            indexing = seen_through(source.indexing, output.indexing, product.inputs[position].indexing)
            if _takes(product, product.inputs[position], indexing):
                product.op.operands[position] = source.value
                set_indexing(product.op, position, indexing)


def _fold_into_writers(reader: Structured) -> None:
    """`reader` is a transpose, or a sum onto zeros. Its source must be a fill to which only products have added."""
    (source,), (output,) = reader.inputs, reader.outputs
    products: list[tuple[Structured, ir.AffineMap]] = []
    tensor = source.value
    while source.is_covered and (product := producer_of(tensor)) and product.is_product and len(users_of(tensor)) == 1:
        (total,) = product.outputs
        indexing = seen_through(output.indexing, source.indexing, total.indexing)
        if product.op.block != reader.op.block or not _takes(product, total, indexing):
            return
        products.insert(0, (product, indexing))
        tensor = total.value
    if not products or (filler := structured.filler_of(defining_op(tensor))) is None:
        return
    if reader.steps and not _is_zeros(tensor):
        return
    with ir.InsertionPoint(products[0][0].op):
        type_, axes, loops = output.value.type, plain_loops(source.indexing), plain_loops(output.indexing)
        sizes = [build.size(tensor, axes.index(loops[axis])) for axis in dynamic_axes(type_)]
        tensor = fill(build.value("tensor.empty", sizes, type_), filler)
    for product, indexing in products:
        product.op.operands[2] = tensor
        set_indexing(product.op, 2, indexing)
        tensor = product.op.result
        tensor.set_type(type_)
    replace(reader.op, [tensor])
