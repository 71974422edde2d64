"""A structured op as the loop nest that it stands for, which the rules for loops and cells can always reverse.

Three kinds of op go this way: recurrences, such as running products, whose adjoints need a tape; ops whose bodies
branch, loop, call or read other memory; and ops that overwrite a buffer, since if that aliases an input, the result
depends on the order of the accesses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import clone, clone_body, replace
from enzyme_mlir.ir.traversal import ancestors, captured_by, has_uses, walk
from enzyme_mlir.rules.linalg.builders import counter, generic
from enzyme_mlir.rules.linalg.structured import STRUCTURED, Operand, Structured, Update, plain_loops
from enzyme_mlir.tape.relocation import Extent, can_relocate


def tabulate(destination: ir.Value, element_at: Callable[[list[ir.Value]], ir.Value]) -> ir.Value:
    """For rewrites: a tensor of the shape of `destination`, each of whose elements is a function of its indices."""
    rank = destination.type.rank
    cells = ir.AffineMap.get_identity(rank)
    op = generic([], [(destination, cells)], lambda read, written: [element_at([*map(counter, range(rank))])])
    (result,) = lower_unless_regular(op)
    return result


def lower_unless_regular(op: ir.Operation) -> list[ir.Value]:
    """Returns the op's results, or what has replaced them."""
    nest = Structured(op)
    if op.results and _is_regular(nest):
        return list(op.results)
    if not op.results and nest.is_product and not nest.outputs[0].is_covered:
        _guard_product(nest)
        return []
    return _lower(nest)


def _lower(nest: Structured) -> list[ir.Value]:
    extents = [nest.extent(loop, build.size) for loop in range(nest.loop_count)]
    initial = [output.value for output in nest.outputs if output.result is not None]
    results = build.fold_nest(extents, initial, lambda counters, tensors: _iteration(nest, counters, tensors))
    replace(nest.op, results)
    return results


def _is_regular(nest: Structured) -> bool:
    """Whether a generic can be its adjoint. That of a tensor that the body indexes itself would be a scatter."""
    return (
        all(not step.regions and queries.has_no_effects(step) for step in nest.steps)
        and not any(isinstance(v.type, ir.RankedTensorType) and is_continuous(v.type) for v in captured_by(nest.op))
        and all(nest.update_of(output) is not Update.RECURRENCE for output in nest.outputs)
    )


def _guard_product(nest: Structured) -> None:
    """The rule for a product needs a buffer apart from both factors. If only a run can tell, it has both forms."""
    *factors, total = (each.value for each in nest.operands)
    suspects = [factor for factor in factors if may_alias(factor, total)]
    if not suspects:
        return
    if not all(can_relocate(each.type) for each in (total, *suspects)):  # Then we cannot find their addresses.
        _lower(nest)
        return
    written = Extent(total)
    overlaps = reduce(partial(build.integer, "ori"), [written.overlaps(Extent(each)) for each in suspects])

    def as_product() -> list[ir.Value]:
        return list(clone(nest.op, {}).results)

    def as_loops() -> list[ir.Value]:
        with ir.InsertionPoint(copy := clone(nest.op, {})):
            return _lower(Structured(copy))

    replace(nest.op, build.branch(overlaps, [], as_loops, as_product))


def _iteration(nest: Structured, counters: list[ir.Value], tensors: list[ir.Value]) -> list[ir.Value]:
    for inner in walk(nest.op):
        if inner.name == "linalg.index" and next(o for o in ancestors(inner) if o.name in STRUCTURED) == nest.op:
            replace(inner, [counters[inner.attributes["dim"].value]])
    targets = tensors or [output.value for output in nest.outputs]
    sources = zip(nest.operands, [*(each.value for each in nest.inputs), *targets], strict=True)
    elements = [
        _read(each, array, counters) if each.is_array and has_uses(each.element) else array for each, array in sources
    ]
    updated = []
    for output, target, element in zip(nest.outputs, targets, clone_body(nest.body, elements), strict=True):
        indices = _indices(output.indexing, counters)
        if output.result is None:
            build.store(element, target, indices)
        else:
            updated.append(build.value("tensor.insert", [element, target, *indices], target.type))
    return updated


def _read(operand: Operand, array: ir.Value, counters: Sequence[ir.Value]) -> ir.Value:
    name = "memref.load" if is_reference(array.type) else "tensor.extract"
    return build.value(name, [array, *_indices(operand.indexing, counters)], operand.element.type)


def _indices(indexing: ir.AffineMap, counters: Sequence[ir.Value]) -> list[ir.Value]:
    loops = enumerate(plain_loops(indexing))
    return [build.affine_index(indexing, axis, counters) if loop is None else counters[loop] for axis, loop in loops]
