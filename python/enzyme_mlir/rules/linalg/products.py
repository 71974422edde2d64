"""Sums of products, `C[c(i)] += A[a(i)] * B[b(i)]`. Each derivative is the same nest with the roles exchanged:

    forward     dC += dA * B;   dC += A * dB
    reverse     dA += dC * B;   dB += dC * A

So a matmul's adjoints are matmuls, with transposed maps. On buffers, C overlaps neither factor: `loops` takes the
other case.
"""

from __future__ import annotations

from functools import partial

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.interfaces.values import zero
from enzyme_mlir.ir import build
from enzyme_mlir.rules.families.cells import add_atomically
from enzyme_mlir.rules.linalg.builders import Indexed, generic, name_if_matmul
from enzyme_mlir.rules.linalg.structured import Operand, Structured


def _pairs(nest: Structured) -> list[tuple[Operand, Operand]]:
    """Each factor, and the other one."""
    left, right = nest.inputs
    return [(left, right), (right, left)]


def _add_product(
    sweep: ForwardSweep | ReverseSweep, d: Indexed, factor: Indexed, indexing: ir.AffineMap, total: ir.Value
) -> ir.Value:
    """`total += d * factor`. Returns the new tensor, or the same buffer."""

    def body(factors: list[ir.Value], totals: list[ir.Value]) -> list[ir.Value]:
        product = sweep.arithmetic.apply("arith.mulf", factors)
        if sweep.task.request.strong_zero:
            nothing = zero(product.type)
            product = build.select(compare("OEQ", factors[0], nothing), nothing, product)
        return [sweep.arithmetic.apply("arith.addf", [totals[0], product])]

    op = name_if_matmul(generic([d, factor], [(total, indexing)], body))
    return op.result if op.results else total


def forward(nest: Structured, sweep: ForwardSweep) -> None:
    (output,) = nest.outputs
    sweep.copy(nest.op)
    total = sweep.tangent_or_zero(output.value)
    for varied, other in _pairs(nest):
        if (tangent := sweep.tangent(varied.value)) is not None:
            factor = sweep.primal(other.value), other.indexing
            total = _add_product(sweep, (tangent, varied.indexing), factor, output.indexing, total)
    if output.result is not None:
        sweep.set_tangent(output.result, total)


def keep_factors(nest: Structured, sweep: FirstSweep) -> None:
    """Copy the buffers that an adjoint will need, and that may have changed by then."""
    task = sweep.task
    needed = dict.fromkeys(other.value for varied, other in _pairs(nest) if task.active.has(varied.value))
    changing = [buffer for buffer in needed if sweep.changes_after(nest.op, task.graph.node(buffer))]
    sweep.notes[nest.op] = {buffer: _copy_of(sweep.primal(buffer)) for buffer in changing}


def reverse(nest: Structured, sweep: ReverseSweep) -> None:
    (output,) = nest.outputs
    if output.result is None:
        _reverse_on_buffers(nest, sweep)
    elif (adjoint := sweep.take_adjoint(output.result)) is not None:
        for varied, other in _pairs(nest):
            if sweep.has_adjoint(varied.value):
                factors = (adjoint, output.indexing), (sweep.primal(other.value), other.indexing)
                sweep.update_adjoint(varied.value, partial(_add_product, sweep, *factors, varied.indexing))
        sweep.accumulate(output.value, adjoint)


def _reverse_on_buffers(nest: Structured, sweep: ReverseSweep) -> None:
    (output,) = nest.outputs
    copies = {buffer: sweep.recall(copy) for buffer, copy in sweep.first.notes[nest.op].items()}
    for varied, other in _pairs(nest):
        if not sweep.is_active(varied.value):
            continue
        factor = copies[other.value] if other.value in copies else sweep.primal(other.value)
        add_to = partial(_add_product, sweep, (sweep.shadow(output.value), output.indexing), (factor, other.indexing))
        shadow = sweep.shadow(varied.value)
        if not sweep.adds_atomically(nest.op):
            add_to(varied.indexing, shadow)
            continue
        private = _allocate_like(shadow)
        ops.fill_zero(private)
        add_to(varied.indexing, private)
        with build.each_cell(private) as indices:
            add_atomically(build.load(private, indices), shadow, indices)
        build.dealloc(private)
    for copy in copies.values():
        build.dealloc(copy)


def _allocate_like(buffer: ir.Value) -> ir.Value:
    return build.alloc(ir.MemRefType.get(buffer.type.shape, buffer.type.element_type), build.dynamic_sizes(buffer))


def _copy_of(buffer: ir.Value) -> ir.Value:
    build.copy_cells(buffer, copy := _allocate_like(buffer))
    return copy
