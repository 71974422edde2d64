"""Ops that move lanes about. Each is linear, and its transpose moves them back, adding those that were copies."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from mlir import ir

from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.values import zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.rules.families import Transpose, linear
from enzyme_mlir.rules.vector.builders import add_along, broadcast, extract, insert, reshape, untranspose


def _transpose_broadcast(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    source = op.operands[0].type
    shape = source.shape if isinstance(source, ir.VectorType) else []
    padded = [None] * (d.type.rank - len(shape)) + shape
    total = add_along(d, [axis for axis, extent in enumerate(d.type.shape) if extent != padded[axis]])
    return [reshape(total, source) if isinstance(total.type, ir.VectorType) else broadcast(total, source)]


linear("vector.broadcast", _transpose_broadcast)
linear("vector.shape_cast", lambda op, d, sweep: [reshape(d, op.operands[0].type)])
linear("vector.transpose", lambda op, d, sweep: [untranspose(d, list(op.attributes["permutation"]))])

# Parts.


def _position(op: ir.Operation, sweep: ReverseSweep) -> list[int | ir.Value]:
    dynamic = map(sweep.primal, list(op.operands)[1 + (op.name == "vector.insert") :])
    return [next(dynamic) if index == build.DYNAMIC else index for index in op.attributes["static_position"]]


def _transpose_extract(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    return [insert(d, zero(op.operands[0].type), _position(op, sweep))]


def _transpose_insert(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    part, position = op.operands[0].type, _position(op, sweep)
    return [broadcast(extract(d, position), part), insert(zero(part), d, position)]


def _integers(numbers: Sequence[int]) -> ir.Attribute:
    return ir.ArrayAttr.get([ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number) for number in numbers])


def _transpose_extract_slice(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    whole, given = op.operands[0].type, [offset.value for offset in op.attributes["offsets"]]
    offsets, strides = _integers(given + [0] * (whole.rank - len(given))), _integers([1] * whole.rank)
    return [build.value("vector.insert_strided_slice", [d, zero(whole)], whole, offsets=offsets, strides=strides)]


def _transpose_insert_slice(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    part, offsets = op.operands[0].type, [offset.value for offset in op.attributes["offsets"]]
    split = d.type.rank - part.rank
    place = {"offsets": offsets[split:], "sizes": part.shape, "strides": [1] * part.rank}
    attributes = {name: _integers(numbers) for name, numbers in place.items()}
    return [
        build.value("vector.extract_strided_slice", [extract(d, offsets[:split])], part, **attributes),
        build.value(op.name, [zero(part), d], d.type, **attributes_of(op)),
    ]


def _transpose_scalable_extract(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    whole = op.operands[0].type
    return [build.value("vector.scalable.insert", [d, zero(whole)], whole, **attributes_of(op))]


def _transpose_scalable_insert(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    part = op.operands[0].type
    return [
        build.value("vector.scalable.extract", [d], part, **attributes_of(op)),
        build.value(op.name, [zero(part), d], d.type, **attributes_of(op)),
    ]


linear("vector.extract", _transpose_extract, slice(1))
linear("vector.insert", _transpose_insert, slice(2))
linear("vector.extract_strided_slice", _transpose_extract_slice)
linear("vector.insert_strided_slice", _transpose_insert_slice)
linear("vector.scalable.extract", _transpose_scalable_extract)
linear("vector.scalable.insert", _transpose_scalable_insert)

# Permutations.


def _transpose_shuffle(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value | None]:
    """One shuffle fetches the first copy of every lane, the next one the second, and so on."""
    picks, first, adjoints = list(op.attributes["mask"]), 0, []
    for source in build.types_of(op.operands):
        shape = source.shape or [1]
        copies = [[n for n, pick in enumerate(picks) if pick == first + lane] for lane in range(shape[0])]
        total, type_ = None, ir.VectorType.get(shape, source.element_type)
        for mask in zip_longest(*copies, fillvalue=len(picks)):
            fetched = build.value(op.name, [d, zero(d.type)], type_, mask=ir.DenseI64ArrayAttr.get(list(mask)))
            total = sweep.arithmetic.add(total, fetched)
        adjoints.append(None if total is None else reshape(total, source))
        first += shape[0]
    return adjoints


def _transpose_interleave(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    half = op.operands[0].type
    if not half.rank:
        return [broadcast(extract(d, [lane]), half) for lane in (0, 1)]
    return list(build.op("vector.deinterleave", [d], [half, half]).results)


def _undone_by(inverse: str) -> Transpose:
    return lambda op, *rest: build.op(inverse, rest[:-1], build.types_of(op.operands)).results


linear("vector.shuffle", _transpose_shuffle)
linear("vector.interleave", _transpose_interleave)
linear("vector.deinterleave", _undone_by("vector.interleave"))
linear("vector.from_elements", _undone_by("vector.to_elements"))
linear("vector.to_elements", _undone_by("vector.from_elements"))
