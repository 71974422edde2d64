"""A cheap elementwise result that several ops read is computed again by each of them, and never stored.

    b = (x - mean[c]) * scale[c]
    y = relu(b * gain[c])                   y = relu((x - mean[c]) * scale[c] * gain[c])
    dgain[c] += dy * b                      dgain[c] += dy * (x - mean[c]) * scale[c]

The readers then read the producer's one large input in place of its result, so none of them reads more than before.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.fusion.nests import Read, indexed, is_matrix_product, nest_of, rebuilt, seen_through
from enzyme_mlir.backend.loops.costs import price
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import captured_by, has_uses, users_of
from enzyme_mlir.rules.linalg.builders import Indexed
from enzyme_mlir.rules.linalg.structured import Operand, Structured

_HIGHEST_PRICE = 6


def recompute_cheap_results(module: ir.Operation) -> None:
    """Go in the program's order, so that a reader that has absorbed its producer may be absorbed in turn."""
    cheap: dict[ir.Value, Structured] = {}
    for op in structured.generics(module):
        if (nest := nest_of(op)) is None:
            continue
        if any(each.value in cheap for each in nest.inputs):
            nest = _absorb(nest, cheap)
        if _is_cheap(nest) and all(_can_absorb(nest_of(user), nest) for user in users_of(nest.op.result)):
            cheap[nest.op.result] = nest


def _is_cheap(nest: Structured) -> bool:
    output, *others = nest.outputs
    if others or not output.is_covered or has_uses(output.element):
        return False
    if sum(map(price, nest.steps)) > _HIGHEST_PRICE or any(step.name == "linalg.index" for step in nest.steps):
        return False
    large = [each for each in nest.inputs if _is_large(each, nest)]
    is_in_order = all(each.indexing == output.indexing for each in large)
    return is_in_order and sum(size_of(each.element.type) for each in large) <= size_of(output.element.type)


def _is_large(operand: Operand, nest: Structured) -> bool:
    """Whether it may have a cell for every iteration."""
    indices = operand.indexing.results
    return sum(not isinstance(index, ir.AffineConstantExpr) for index in indices) >= nest.loop_count


def _can_absorb(reader: Structured | None, producer: Structured) -> bool:
    """It must read each cell once. A matrix product needs its factors in memory."""
    tensor = producer.op.result
    if reader is None or is_matrix_product(reader) or reader.op.block != producer.op.block:
        return False
    if any(each.value == tensor for each in reader.outputs) or tensor in captured_by(reader.op):
        return False
    return all(each.is_covered for each in reader.inputs if each.value == tensor)


def _absorb(reader: Structured, cheap: dict[ir.Value, Structured]) -> Structured:
    def sources_of(operand: Operand) -> list[Indexed]:
        if (producer := cheap.get(operand.value)) is None:
            return [indexed(operand)]
        written = producer.outputs[0].indexing
        return [(each.value, seen_through(each.indexing, written, operand.indexing)) for each in producer.inputs]

    def body(read: Read, written: list[ir.Value]) -> list[ir.Value]:
        elements = []
        for operand in reader.inputs:
            sources, producer = [*map(read, sources_of(operand))], cheap.get(operand.value)
            elements += clone_body(producer.body, [*sources, producer.outputs[0].element]) if producer else sources
        return clone_body(reader.body, [*elements, *written])

    inputs = [source for operand in reader.inputs for source in sources_of(operand)]
    with ir.InsertionPoint(reader.op), reader.op.location:
        op = rebuilt(reader, inputs, [*map(indexed, reader.outputs)], body)
    replace(reader.op, list(op.results))
    return Structured(op)
