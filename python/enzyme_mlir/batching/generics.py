"""One `linalg.generic` on tensors may compute both a primal and its tangent. The primal is taken out, to run once."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import ValueMap, clone, create_like
from enzyme_mlir.ir.control import Channel
from enzyme_mlir.ir.traversal import body_of, ops_in, terminator_of

GENERIC = "linalg.generic"


def channels_of(generic: ir.Operation) -> list[Channel]:
    """A channel stands for an operand and its elements alike."""
    body, inputs = body_of(generic), len(generic.operands) - len(generic.results)
    elements, last = list(body.arguments), terminator_of(body)
    read = [Channel([(generic, n)], [elements[n]]) for n in range(inputs)]
    written = enumerate(generic.results, inputs)
    return read + [Channel([(generic, n), (last, n - inputs)], [elements[n], result]) for n, result in written]


def is_divisible(generic: ir.Operation, varies: Callable[[ir.Value], bool]) -> bool:
    """Whether some results may be shared: it has no effects, and shared operands fix the extents of its loops."""
    if len(generic.results) < 2 or not queries.has_no_effects(generic):
        return False
    elements = body_of(generic).arguments
    maps = [each.value for each in generic.attributes["indexing_maps"]]
    operands = zip(generic.operands, elements, maps, strict=True)
    shared = [indexing for operand, element, indexing in operands if not varies(operand) and not varies(element)]
    fixed = {axis.position for indexing in shared for axis in indexing.results if isinstance(axis, ir.AffineDimExpr)}
    return len(fixed) == maps[0].n_dims and not any(len(inner.regions) for inner in ops_in(body_of(generic)))


def emit_shared_part(generic: ir.Operation, varies: Callable[[ir.Value], bool], shared: ValueMap) -> None:
    """Copy the op without its operands that vary, and without the work on those."""
    results = [result for result in generic.results if not varies(result)]
    if not results:
        return
    elements, maps = list(body_of(generic).arguments), generic.attributes["indexing_maps"]
    kept = [position for position, element in enumerate(elements) if not varies(element)]
    copy = create_like(
        generic,
        [shared[generic.operands[position]] for position in kept],
        build.types_of(results),
        indexing_maps=ir.ArrayAttr.get([maps[position] for position in kept]),
        operandSegmentSizes=build.segments(len(kept) - len(results), len(results)),
    )
    body = build.add_block(copy, [elements[position].type for position in kept])
    shared.update(zip((elements[position] for position in kept), body.arguments, strict=True))
    *work, last = ops_in(body_of(generic))
    with ir.InsertionPoint(body):
        for op in work:
            if not any(map(varies, op.results)):
                clone(op, shared)
        yielded = zip(last.operands, generic.results, strict=True)
        create_like(last, [shared[value] for value, result in yielded if not varies(result)], [])
    shared.update(zip(results, copy.results, strict=True))
