"""An op on a stack of matrices, as a loop over the stack's first axis.

x = solve(a, b)        ->        for i:  x[i] = solve(a[i], b[i])
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import algebra, ops
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import has_uses
from enzyme_mlir.rules.algebra.matrices import has_flag, zeros


def one_by_one(op: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
    """Build the loop. Its operands and results have no static extent, and a result with no use stays zero."""
    form = algebra.form_for(op.name, build.types_of(operands))
    assert form is not None
    extents = dict(zip(algebra.axes_of(form[0][0]), build.dynamic_sizes(operands[0]), strict=True))
    extents |= zip(algebra.axes_of(form[0][-1]), build.dynamic_sizes(operands[-1]), strict=True)
    extents["r"] = build.integer("minui", extents.get("m", extents["n"]), extents["n"])
    stacks = [
        zeros(result.type.element_type, *(extents[letter] for letter in algebra.axes_of(word)))
        for word, result in zip(form[1], op.results, strict=True)
    ]
    flags = {flag: op.attributes[flag] for flag in algebra.ALGEBRA[op.name].flags.split() if has_flag(op, flag)}

    def step(i: ir.Value, stacks: list[ir.Value]) -> list[ir.Value]:
        one = ops.create(op.name, [_take(each, i) for each in operands], [*map(_type_of_one, stacks)], flags)
        triples = zip(op.results, one.results, stacks, strict=True)
        return [_put(value, stack, i) if has_uses(old) else stack for old, value, stack in triples]

    return build.fold(build.index(0), extents["0"], stacks, step)


def _type_of_one(stack: ir.Value) -> ir.Type:
    shape, element = stack.type.shape[1:], stack.type.element_type
    return ir.RankedTensorType.get(shape, element) if shape else element


def _slice(name: str, tensors: Sequence[ir.Value], i: ir.Value, result: ir.Type) -> ir.Value:
    """The last of the `tensors` is the stack."""
    _, *sizes = build.dynamic_sizes(tensors[-1])
    return build.value(
        name,
        [*tensors, i, *sizes],
        result,
        operandSegmentSizes=build.segments(*[1] * len(tensors), 1, len(sizes), 0),
        static_offsets=ir.DenseI64ArrayAttr.get([build.DYNAMIC] + [0] * len(sizes)),
        static_sizes=ir.DenseI64ArrayAttr.get([1] + [build.DYNAMIC] * len(sizes)),
        static_strides=ir.DenseI64ArrayAttr.get([1] * (1 + len(sizes))),
    )


def _take(stack: ir.Value, i: ir.Value) -> ir.Value:
    return _slice("tensor.extract_slice", [stack], i, _type_of_one(stack))


def _put(value: ir.Value, stack: ir.Value, i: ir.Value) -> ir.Value:
    if stack.type.rank == 1:
        return build.insert(value, stack, [i])
    return _slice("tensor.insert_slice", [value, stack], i, stack.type)
