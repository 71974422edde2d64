"""Which `linalg.generic` ops may be fused, and the parts from which a fused one is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import captured_by, defining_op
from enzyme_mlir.rules.linalg.builders import Indexed, generic
from enzyme_mlir.rules.linalg.structured import Operand, Structured

RESHAPES = ("tensor.expand_shape", "tensor.collapse_shape")

Read = Callable[[Indexed], ir.Value]
"""In the body that is being built, gives the element of one of the inputs."""


def nest_of(op: ir.Operation | None) -> Structured | None:
    """The op, if it is a generic on tensors whose body is straight-line arithmetic on its operands."""
    if op is None or op.name != "linalg.generic" or not len(op.results):
        return None
    nest = Structured(op)
    values = [*op.operands, *captured_by(op)]
    is_on_tensors = not any(isinstance(each.type, ir.MemRefType | ir.UnrankedMemRefType) for each in values)
    is_plain = all(not len(step.regions) and has_no_effects(step) for step in nest.steps)
    return nest if is_on_tensors and is_plain else None


def producer_of(tensor: ir.Value) -> Structured | None:
    """The nest that computes a tensor."""
    return nest_of(defining_op(tensor))


def indexed(operand: Operand) -> Indexed:
    """An operand as the builders take it."""
    return operand.value, operand.indexing


def seen_through(indexing: ir.AffineMap, written: ir.AffineMap, read: ir.AffineMap) -> ir.AffineMap:
    """One of a producer's maps in the loops of a consumer, given how their tensor is `written` and how it is `read`."""
    indices = dict(zip((index.position for index in written.results), read.results, strict=True))
    counters = ir.AffineMap.get(read.n_dims, 0, [indices[loop] for loop in range(written.n_dims)])
    return ir.AffineMap.get(read.n_dims, 0, [index.compose(counters) for index in indexing.results])


def rebuilt(
    like: Structured,
    inputs: Sequence[Indexed],
    outputs: Sequence[Indexed],
    body: Callable[[Read, list[ir.Value]], Sequence[ir.Value]],
) -> ir.Operation:
    """A generic with the loops of another. It lists each input once, and only if the body needs it."""
    distinct = list(dict.fromkeys(inputs))

    def elements(read: list[ir.Value], written: list[ir.Value]) -> Sequence[ir.Value]:
        return body(dict(zip(distinct, read, strict=True)).__getitem__, written)

    return generic(distinct, outputs, elements, lambda loop: like.extent(loop, build.size))


def is_matrix_product(nest: Structured) -> bool:
    """Whether it is `C += A * B`, and reads some cells of a factor many times. A matrix times a vector is one."""
    return nest.is_product and not nest.outputs[0].is_covered and not all(each.is_covered for each in nest.inputs)


def fill(blank: ir.Value, scalar: ir.Value) -> ir.Value:
    """Build a tensor of the shape of `blank` that has one scalar in every cell."""
    return generic([], [(blank, ir.AffineMap.get_identity(blank.type.rank))], lambda read, written: [scalar]).result
