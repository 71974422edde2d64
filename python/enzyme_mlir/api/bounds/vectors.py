"""What moving a vector to or from an array needs. Only the lanes that a mask lets through count."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from mlir import ir

from enzyme_mlir.api.bounds.cells import indices_of
from enzyme_mlir.api.bounds.checks import Checks, checks
from enzyme_mlir.api.bounds.numbers import Condition, Number, all_of, any_of, mixed, product
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.rules.vector.accesses import READ_OF, WRITE_OF, Access, flat


@dataclass(frozen=True)
class _Span:
    """The first and the last lane that is on, along one axis."""

    first: Number
    last: Number


@checks("affine.vector_load", "affine.vector_store")
def check_affine_vector(op: ir.Operation, check: Checks) -> None:
    vector, array, *following = op.operands if op.name == "affine.vector_store" else (op.result, *op.operands)
    lanes = dict(enumerate(vector.type.shape, array.type.rank - vector.type.rank))
    for axis, index in enumerate(indices_of(op, array, following)):
        span = _Span(Number(0), Number(lanes.get(axis, 1) - 1))
        check.within(array, axis, _is_inside(Number(index), span, check.sizes.of(array, axis)))


@checks(*READ_OF, *WRITE_OF)
def check_vector_access(op: ir.Operation, check: Checks) -> None:
    access = Access(op)
    array, masks = access.array, [*access.masks, *(op.parent.operands[:1] if op.parent.name == "vector.mask" else ())]
    if isinstance(array.type.element_type, ir.VectorType) and not access.is_transfer:
        check.cell(array, access.indices)
    elif access.is_indexed:
        _check_lanes(access, masks, check)
    else:
        _check_block(access, masks, check)


def _check_block(access: Access, masks: list[ir.Value], check: Checks) -> None:
    array, op = access.array, access.op
    starts, shape = [*map(Number, access.indices)], check.sizes.shape(array)
    axes = [(axis, lanes) for axis, lanes in zip(access.axes, access.type.shape, strict=False) if axis is not None]
    spans = {axis: _Span(Number(0), Number(lanes - 1)) for axis, lanes in axes}
    idle: list[Condition] = []
    if op.name in ("vector.expandload", "vector.compressstore"):
        count = Number(_reduce("add", _widened("arith.extui", flat(masks[0]))))
        spans, idle = {len(shape) - 1: _Span(Number(0), count - 1)}, [count.equals(0)]
    elif masks and spans:  # A mask has its axes in the array's order.
        masked = _spans_of(masks[0])
        spans = dict(zip(sorted(spans), masked, strict=True))
        idle = [span.last < span.first for span in masked]
    # A transfer stops by itself at the end of an axis that is not said to be in bounds, though not at its start.
    promises = op.attributes["in_bounds"] if access.is_transfer else ()
    stopping = [axis for axis, is_promised in zip(access.axes, promises, strict=False) if not is_promised.value]
    idle += [starts[axis] >= shape[axis] - spans[axis].first for axis in stopping if axis is not None]
    for axis, (start, size) in enumerate(zip(starts, shape, strict=True)):
        span = spans.get(axis, _Span(Number(0), Number(0)))
        is_inside = start >= Number(0) - span.first if axis in stopping else _is_inside(start, span, size)
        check.within(array, axis, any_of(is_inside, *idle))


def _is_inside(start: Number, span: _Span, size: Number) -> Condition:
    return all_of(start >= Number(0) - span.first, start < size - span.last)


def _spans_of(mask: ir.Value) -> list[_Span]:
    shape, op = mask.type.shape, defining_op(mask)
    if op is not None and op.name in ("vector.create_mask", "vector.constant_mask"):
        counts = map(Number, op.operands if op.operands else op.attributes["mask_dim_sizes"])
        return [
            _Span(Number(0), count.at_most(lanes).at_least(0) - 1) for count, lanes in zip(counts, shape, strict=True)
        ]
    spans, on = [], flat(mask)
    for axis, lanes in enumerate(shape):
        inner = math.prod(shape[axis + 1 :])
        table = ir.DenseElementsAttr.get(np.arange(math.prod(shape)) // inner % lanes, type=_wide_type(on))
        positions = build.value("arith.constant", [], table.type, value=table)
        spans.append(_Span(_extreme("minsi", positions, on, lanes), _extreme("maxsi", positions, on, -1)))
    return spans


def _check_lanes(access: Access, masks: list[ir.Value], check: Checks) -> None:
    """The offsets of a gather count along the last axis, and in a contiguous buffer run on into other rows."""
    array, on = access.array, flat(masks[0] if len(masks) == 1 else build.integer("andi", *masks))
    given = flat(access.op.operands[1 + array.type.rank])
    offsets = _widened("arith.index_cast" if given.type.element_type == ir.IndexType.get() else "arith.extsi", given)
    span = _Span(_extreme("minsi", offsets, on, 2**63 - 1), _extreme("maxsi", offsets, on, -(2**63)))
    is_idle, starts, shape = span.last < span.first, [*map(Number, access.indices)], check.sizes.shape(array)
    for axis, (start, size) in enumerate(zip(starts[:-1], shape, strict=False)):
        check.within(array, axis, any_of(start.is_index_for(size), is_idle))
    start, size = starts[-1], shape[-1]
    if isinstance(array.type, ir.RankedTensorType) or is_contiguous(array.type):
        start, size = sum((each * product(shape[n + 1 :]) for n, each in enumerate(starts)), Number(0)), product(shape)
    is_inside = all_of((start + span.first).is_index_for(size), (start + span.last).is_index_for(size))
    check.within(array, len(shape) - 1, any_of(all_of(is_inside, start + span.first <= start + span.last), is_idle))


def _wide_type(vector: ir.Value) -> ir.VectorType:
    return ir.VectorType.get(vector.type.shape, ir.IntegerType.get_signless(64))


def _widened(conversion: str, vector: ir.Value) -> ir.Value:
    return vector if vector.type == _wide_type(vector) else build.value(conversion, [vector], _wide_type(vector))


def _reduce(kind: str, vector: ir.Value) -> ir.Value:
    kind_attribute = ir.Attribute.parse(f"#vector.kind<{kind}>")
    return build.value("vector.reduction", [vector], vector.type.element_type, kind=kind_attribute)


def _extreme(kind: str, numbers: ir.Value, on: ir.Value, if_none: int) -> Number:
    return Number(_reduce(kind, build.select(on, numbers, build.constant(numbers.type, if_none))))


@checks("vector.extract", "vector.insert")
def check_lane(op: ir.Operation, check: Checks) -> None:
    vector, *dynamic = list(op.operands)[op.name == "vector.insert" :]
    positions = mixed(op.attributes["static_position"], dynamic) if dynamic else []
    for axis, (position, lanes) in enumerate(zip(positions, vector.type.shape, strict=False)):
        check.that(position.is_index_for(Number(lanes)), f"this vector is indexed out of bounds, along axis {axis}")
