"""The ops of `linalg` that are more than one nest, rewritten as those nests."""

from __future__ import annotations

from math import inf

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.registry import rewrites
from enzyme_mlir.interfaces.values import dynamic_axes, filled
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.linalg.builders import along, empty_like, generic
from enzyme_mlir.rules.linalg.loops import tabulate


@rewrites("linalg.softmax")
def expand_softmax(op: ir.Operation, symbols: Symbols) -> None:
    source, target = op.operands
    scores = build.read_tensor(source) if isinstance(source.type, ir.MemRefType) else source
    weights = _softmax(scores, op.attributes["dimension"].value)
    if not op.results:
        build.write_tensor(weights, target)
    replace(op, [build.value("tensor.cast", [weights], result.type) for result in op.results])


def _softmax(scores: ir.Value, axis: int) -> ir.Value:
    rank, element = scores.type.rank, scores.type.element_type
    others = [other for other in range(rank) if other != axis]
    cells, rows = ir.AffineMap.get_identity(rank), along(others, rank)
    row_type = ir.RankedTensorType.get([scores.type.shape[other] for other in others], element)
    sizes = [build.size(scores, other) for other in dynamic_axes(scores.type) if other != axis]

    def reduced(name: str, whole: ir.Value, neutral: float) -> ir.Value:
        start = filled(row_type, neutral, sizes)
        return generic([(whole, cells)], [(start, rows)], lambda x, y: [build.value(name, [*y, *x], element)]).result

    def combined(name: str, whole: ir.Value, of_rows: ir.Value) -> ir.Value:
        sources, target = [(whole, cells), (of_rows, rows)], (empty_like(scores), cells)
        return generic(sources, [target], lambda x, y: [build.value(name, x, element)]).result

    # The result does not depend on the shift, so no derivative need pass through it.
    shift = ops.create("enzyme.ignore_derivatives", [reduced("arith.maximumf", scores, -inf)], [row_type], {}).result
    powers = build.value("math.exp", [combined("arith.subf", scores, shift)], scores.type)
    return combined("arith.divf", powers, reduced("arith.addf", powers, 0))


class _Tiling:
    """A packed tensor has an outer axis for each plain one, in some `order`, and then an inner one for each tile."""

    def __init__(self, op: ir.Operation, rank: int) -> None:
        attributes = attributes_of(op)
        static = list(attributes["static_inner_tiles"])
        dynamic = iter(list(op.operands)[len(op.operands) - static.count(build.DYNAMIC) :])
        tiles = [next(dynamic) if size == build.DYNAMIC else build.index(size) for size in static]
        self.tiles = dict(zip(attributes["inner_dims_pos"], tiles, strict=True))
        self.order = list(attributes.get("outer_dims_perm", ())) or [*range(rank)]

    def packed(self, plain: list[ir.Value]) -> list[ir.Value]:
        outer = [build.integer("divui", plain[n], self.tiles[n]) if n in self.tiles else plain[n] for n in self.order]
        return outer + [build.integer("remui", plain[axis], tile) for axis, tile in self.tiles.items()]

    def plain(self, packed: list[ir.Value]) -> list[ir.Value]:
        indices = [packed[self.order.index(axis)] for axis in range(len(self.order))]
        for (axis, tile), inner in zip(self.tiles.items(), packed[len(self.order) :], strict=True):
            indices[axis] = build.integer("addi", build.integer("muli", indices[axis], tile), inner)
        return indices


@rewrites("linalg.pack")
def expand_pack(op: ir.Operation, symbols: Symbols) -> None:
    source, target, *rest = op.operands
    tiling, element = _Tiling(op, source.type.rank), source.type.element_type
    padding = rest[: op.attributes["operandSegmentSizes"][2]]

    def element_at(packed: list[ir.Value]) -> ir.Value:
        indices = tiling.plain(packed)
        if not padding:
            return build.extract(source, indices)
        is_inside = build.constant(ir.IntegerType.get_signless(1), 1)
        for axis in tiling.tiles:
            is_inside = build.integer("andi", is_inside, build.compare("ult", indices[axis], build.size(source, axis)))
        return build.branch(is_inside, [element], lambda: [build.extract(source, indices)], lambda: padding)[0]

    replace(op, [tabulate(empty_like(target), element_at)])


@rewrites("linalg.unpack")
def expand_unpack(op: ir.Operation, symbols: Symbols) -> None:
    source, target, *_ = op.operands
    tiling = _Tiling(op, target.type.rank)
    replace(op, [tabulate(empty_like(target), lambda plain: build.extract(source, tiling.packed(plain)))])
