"""Short builders for the vector dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.fastmath import add


def type_of(element: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType.get([lanes], element)


def lanes_of(vector: ir.Value) -> int:
    return vector.type.shape[0]


def splat(scalar: ir.Value, lanes: int) -> ir.Value:
    return build.value("vector.broadcast", [scalar], type_of(scalar.type, lanes))


def lane_numbers(lanes: int) -> ir.Value:
    return build.value("vector.step", [], type_of(ir.IndexType.get(), lanes))


def shuffle(first: ir.Value, second: ir.Value, picks: Iterable[int]) -> ir.Value:
    mask = list(picks)
    result = type_of(first.type.element_type, len(mask))
    return build.value("vector.shuffle", [first, second], result, mask=ir.DenseI64ArrayAttr.get(mask))


def reverse(vector: ir.Value) -> ir.Value:
    return shuffle(vector, vector, reversed(range(lanes_of(vector))))


def transpose(rows: Sequence[ir.Value]) -> list[ir.Value]:
    """The columns of a square matrix whose side is a power of two. Each round swaps blocks across the diagonal."""
    lines, side = list(rows), len(rows)
    for size in (1 << bit for bit in range(side.bit_length() - 1)):
        picks = [lane + (side - size if lane & size else 0) for lane in range(side)]
        for upper in (row for row in range(side) if not row & size):
            pair = lines[upper], lines[upper + size]
            lines[upper], lines[upper + size] = shuffle(*pair, picks), shuffle(*pair, (pick + size for pick in picks))
    return lines


def halves(vector: ir.Value) -> tuple[ir.Value, ir.Value]:
    lanes = lanes_of(vector)
    return shuffle(vector, vector, range(lanes // 2)), shuffle(vector, vector, range(lanes // 2, lanes))


def fold(vector: ir.Value, lanes: int, combine: Callable[[ir.Value, ir.Value], ir.Value]) -> ir.Value:
    """Combine halves until `lanes` are left."""
    while lanes_of(vector) > lanes:
        vector = combine(*halves(vector))
    return vector


def total(vector: ir.Value) -> ir.Value:
    """The sum of the lanes, in any order."""
    return extract(fold(vector, 1, add), 0)


def join(parts: Sequence[ir.Value]) -> ir.Value:
    """One vector of several equally long ones. Their number is a power of two."""
    if len(parts) == 1:
        return parts[0]
    first, second = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
    return shuffle(first, second, range(2 * lanes_of(first)))


def extract(vector: ir.Value, lane: ir.Value | int) -> ir.Value:
    dynamic, position = _position(lane)
    return build.value("vector.extract", [vector, *dynamic], vector.type.element_type, static_position=position)


def insert(scalar: ir.Value, vector: ir.Value, lane: ir.Value | int) -> ir.Value:
    dynamic, position = _position(lane)
    return build.value("vector.insert", [scalar, vector, *dynamic], vector.type, static_position=position)


def _position(lane: ir.Value | int) -> tuple[list[ir.Value], ir.Attribute]:
    if isinstance(lane, int):
        return [], ir.DenseI64ArrayAttr.get([lane])
    return [lane], ir.DenseI64ArrayAttr.get([build.DYNAMIC])


def both(mask: ir.Value | None, condition: ir.Value) -> ir.Value:
    """The lanes that are on and meet the condition. A select, unlike an `and`, ignores poison in a lane that is off."""
    return condition if mask is None else build.select(mask, condition, build.constant(condition.type, 0))


def negate(mask: ir.Value) -> ir.Value:
    return build.integer("xori", mask, -1)


def any_lane(mask: ir.Value) -> ir.Value:
    return build.value("vector.reduction", [mask], mask.type.element_type, kind=ir.Attribute.parse("#vector.kind<or>"))


def blend(mask: ir.Value | None, chosen: ir.Value, otherwise: ir.Value) -> ir.Value:
    return chosen if mask is None else build.select(mask, chosen, otherwise)


def load(buffer: ir.Value, indices: Sequence[ir.Value], lanes: int, mask: ir.Value | None = None) -> ir.Value:
    type_ = type_of(buffer.type.element_type, lanes)
    if mask is None:
        return build.value("vector.load", [buffer, *indices], type_)
    return build.value("vector.maskedload", [buffer, *indices, mask, build.constant(type_, 0)], type_)


def store(vector: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value], mask: ir.Value | None = None) -> None:
    if mask is None:
        build.op("vector.store", [vector, buffer, *indices])
    else:
        build.op("vector.maskedstore", [buffer, *indices, mask, vector])


def gather(buffer: ir.Value, indices: Sequence[ir.Value], mask: ir.Value | None) -> ir.Value:
    """Load one cell per lane, given a vector of indices per axis. The last stride must be one."""
    lanes, rank = lanes_of(indices[0]), len(indices)
    type_ = type_of(buffer.type.element_type, lanes)
    offsets = indices[-1]
    if rank > 1:
        _, _, strides = build.layout_of(buffer)
        for along, stride in zip(indices[:-1], strides, strict=False):
            offsets = build.integer("addi", offsets, build.integer("muli", along, splat(stride, lanes)))
    if mask is None:
        mask = build.constant(type_of(ir.IntegerType.get_signless(1), lanes), -1)
    return build.value(
        "vector.gather", [buffer, *[build.index(0)] * rank, offsets, mask, build.constant(type_, 0)], type_
    )
