"""Copying and reshaping ops. The bindings have no IRMapping, and an op cannot gain results."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.ir.traversal import ops_in, walk

ValueMap = dict[ir.Value, ir.Value]
"""From the values of an original to those of its copy."""


def attributes_of(op: ir.Operation) -> dict[str, ir.Attribute]:
    """The attributes of an op as a new dictionary."""
    attributes = op.attributes
    return {named.name: named.attr for named in (attributes[i] for i in range(len(attributes)))}


def clone_with(op: ir.Operation, substitute: Callable[[ir.Value], ir.Value | None]) -> ir.Operation:
    """Copy `op` to the insertion point. `substitute` sees every operand, at any depth; None keeps it."""
    copy = op.clone().operation
    for user in walk(copy) if len(copy.regions) else (copy,):
        operands = user.operands
        for position, operand in enumerate(operands):
            replacement = substitute(operand)
            if replacement is not None:
                operands[position] = replacement
    return copy


def clone(op: ir.Operation, mapping: ValueMap) -> ir.Operation:
    """Copy `op` to the insertion point with its operands mapped, and map its results."""
    copy = clone_with(op, mapping.get)
    mapping.update(zip(op.results, copy.results, strict=True))
    return copy


def clone_body(block: ir.Block, arguments: Sequence[ir.Value], mapping: ValueMap | None = None) -> list[ir.Value]:
    """Copy all but the terminator of `block` to the insertion point, and return what the terminator is given."""
    mapping = {} if mapping is None else mapping
    mapping.update(zip(block.arguments, arguments, strict=True))
    *body, terminator = ops_in(block)
    for op in body:
        clone(op, mapping)
    return [mapping.get(value, value) for value in terminator.operands]


def create_like(
    op: ir.Operation, operands: Sequence[ir.Value], results: Sequence[ir.Type], **changed: ir.Attribute
) -> ir.Operation:
    """An op with the name, location and attributes of `op`, and as many regions, all empty."""
    attributes = attributes_of(op) | changed
    return ir.Operation.create(
        op.name, list(results), list(operands), attributes, regions=len(op.regions), loc=op.location
    ).operation


def move_regions(source: ir.Operation, target: ir.Operation) -> None:
    """Move the blocks of each region of `source` to the same region of `target`."""
    for old, new in zip(source.regions, target.regions, strict=True):
        for block in list(old.blocks):
            block.append_to(new)


def replace(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    """Erase `op`, giving its users `values`. Every handle into it dangles afterwards."""
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()
