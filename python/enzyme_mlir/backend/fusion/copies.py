"""Copies that need not be made.

The adjoint of `x + bias` is one op that sums the adjoint and also repeats it. Its users can read the original.

A matrix product reads and writes its matrices in any order at the same speed, so a transpose becomes part of its maps:

    t[k, j] = w[j, k];   y[i, j] += x[i, k] * t[k, j]             y[i, j] += x[i, k] * w[j, k]
    s[k, j] += x[i, k] * dy[i, j];   dw[j, k] = s[k, j]           dw[j, k] += x[i, k] * dy[i, j]
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.fusion.nests import fill, nest_of, producer_of, seen_through
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.interfaces.values import dynamic_axes
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import defining_op, users_of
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


def fold_transposes(module: ir.Operation) -> None:
    """Let products read the sources of transposes, and write their results."""
    for op in structured.generics(module):
        if (nest := nest_of(op)) is not None and _is_transpose(nest):
            with op.location:
                _fold_into_readers(nest)
                _fold_into_writers(nest)


def _is_transpose(nest: Structured) -> bool:
    if nest.steps or len(nest.inputs) != 1 or len(nest.outputs) != 1:
        return False
    return all(each.is_covered for each in nest.operands) and nest.outputs[0].yielded == nest.inputs[0].element


def _takes(product: Structured, operand: Operand, indexing: ir.AffineMap) -> bool:
    """Whether a product stays fast if an operand is indexed so: it has no window, and no batch along its lines."""
    loops = plain_loops(indexing)
    is_batch = all(loops[-1:] and loops[-1] in plain_loops(each.indexing) for each in product.operands)
    return None not in plain_loops(operand.indexing) and not is_batch


def _fold_into_readers(transpose: Structured) -> None:
    (source,), (output,) = transpose.inputs, transpose.outputs
    for use in list(transpose.op.result.uses):
        product, position = nest_of(use.owner.operation), use.operand_number
        if product is not None and product.is_product and position < len(product.inputs):
            indexing = seen_through(source.indexing, output.indexing, product.inputs[position].indexing)
            if _takes(product, product.inputs[position], indexing):
                product.op.operands[position] = source.value
                set_indexing(product.op, position, indexing)


def _fold_into_writers(transpose: Structured) -> None:
    """The source must be a fill to which only products have added, one after another."""
    (source,), (output,) = transpose.inputs, transpose.outputs
    products: list[tuple[Structured, ir.AffineMap]] = []
    tensor = source.value
    while (product := producer_of(tensor)) is not None and product.is_product and len(users_of(tensor)) == 1:
        (total,) = product.outputs
        indexing = seen_through(output.indexing, source.indexing, total.indexing)
        if product.op.block != transpose.op.block or not _takes(product, total, indexing):
            return
        products.insert(0, (product, indexing))
        tensor = total.value
    if not products or (filler := structured.filler_of(defining_op(tensor))) is None:
        return
    with ir.InsertionPoint(products[0][0].op):
        sizes = [build.size(tensor, plain_loops(source.indexing).index(loop)) for loop in plain_loops(output.indexing)]
        type_ = output.value.type
        tensor = fill(build.value("tensor.empty", [sizes[axis] for axis in dynamic_axes(type_)], type_), filler)
    for product, indexing in products:
        product.op.operands[2] = tensor
        set_indexing(product.op, 2, indexing)
        tensor = product.op.result
        tensor.set_type(type_)
    replace(transpose.op, [tensor])
