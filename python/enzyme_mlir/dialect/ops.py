"""Builders for the dialect's ops, at the current insertion point and location."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mlir import ir

from enzyme_mlir.dialect import segments, types
from enzyme_mlir.dialect.table import MANY, OPS
from enzyme_mlir.ir import build, marks
from enzyme_mlir.support.errors import InputError


def create(
    name: str,
    operands: Sequence[ir.Value] = (),
    result_types: Sequence[ir.Type] = (),
    attributes: Mapping[str, ir.Attribute] | None = None,
    regions: int = 0,
) -> ir.Operation:
    """Any op of the table. Its segment sizes fit these types only: to change a type, create the op again."""
    definition, attributes = OPS[name], dict(attributes or {})
    if definition.operands is MANY:
        attributes[segments.OPERAND_SIZES] = _segment_sizes(build.types_of(operands))
    if definition.results is MANY:
        attributes[segments.RESULT_SIZES] = _segment_sizes(result_types)
    return ir.Operation.create(name, list(result_types), list(operands), attributes, regions=regions).operation


def _segment_sizes(value_types: Sequence[ir.Type]) -> ir.Attribute:
    sizes = segments.sizes_for(value_types)
    if sizes is None:
        raise InputError(ir.Location.current, segments.TOO_MANY)
    return build.segments(*sizes)


def init(type_: ir.Type) -> ir.Value:
    """A new slot or stack; `type_` is a Gradient, a Cache or the Tape."""
    return build.value("enzyme.init", [], type_)


def get(slot: ir.Value) -> ir.Value:
    """Read a slot."""
    return build.value("enzyme.get", [slot], types.element_type(slot.type))


def set_(slot: ir.Value, value: ir.Value) -> None:
    """Write a slot."""
    build.op("enzyme.set", [slot, value])


def new_entry(type_: ir.Type) -> dict[str, ir.Attribute]:
    """Attributes that pair pushes of a reference with their pops. Without them, all memory on a tape may alias."""
    return {marks.STACK_ENTRY: ir.Attribute.parse("distinct[0]<>")} if types.is_memory(type_) else {}


def push(stack: ir.Value, value: ir.Value, **entry: ir.Attribute) -> None:
    """Put a value on a stack. `entry` may be what `new_entry` gave."""
    build.op("enzyme.push", [stack, value], **entry)


def pop(stack: ir.Value, type_: ir.Type, **entry: ir.Attribute) -> ir.Value:
    """Take the last value off a stack. `entry` is that of the push."""
    return build.value("enzyme.pop", [stack], type_, **entry)


def release(stack: ir.Value) -> None:
    """Give back the memory of a stack."""
    build.op("enzyme.release", [stack])


def placeholder(type_: ir.Type) -> ir.Value:
    """A stand-in for a value, which must be replaced before lowering."""
    return build.value("enzyme.placeholder", [], type_)


def fill_zero(buffer: ir.Value) -> None:
    """Set every cell of a buffer to zero."""
    build.op("enzyme.fill_zero", [buffer])


def yield_(values: Sequence[ir.Value] = ()) -> None:
    """End a body. An IRDL op cannot be a terminator, so a real one follows, which the printer hides."""
    create("enzyme.yield", values)
    build.op("ub.unreachable")


def yield_of(block: ir.Block) -> ir.Operation | None:
    """The `enzyme.yield` that ends a block, if one does."""
    backwards = reversed(block.operations)
    next(backwards, None)
    op = next(backwards, None)
    return op.operation if op is not None and op.operation.name == "enzyme.yield" else None
