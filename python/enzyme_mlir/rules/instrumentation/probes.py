"""Probes, by which `check` watches the derivative of a value as the program runs.

    %same = call @probe(%value, %ticket)        the identity; for a buffer it gives nothing

Either sweep reports each real number of the derivative to `DERIVATIVE`, under tickets that count up from `%ticket`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import describes, forward, reverse
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols

PROBE = "enzyme.probe"
"""The name of a probe, and of its model."""
DERIVATIVE = "enzyme.trace.derivative"


@describes(f"@{PROBE}")
def describe_probe(op: ir.Operation, facts: Facts) -> None:
    facts.is_unrepeatable()
    if op.results:
        facts.flows([op.operands[0]], op.results)
    else:
        facts.writes(op.operands[0])  # The sweeps visit only ops that change active memory.


@forward(f"@{PROBE}")
def forward_probe(op: ir.Operation, sweep: ForwardSweep) -> None:
    value, ticket = op.operands
    sweep.copy(op)
    _report(sweep.tangent_or_zero(value), sweep.primal(ticket), sweep.task.symbols)
    for result in op.results:
        sweep.set_tangent(result, sweep.tangent(value))


@reverse(f"@{PROBE}")
def reverse_probe(op: ir.Operation, sweep: ReverseSweep) -> None:
    value, ticket = op.operands
    adjoint = sweep.take_adjoint(op.result) if op.results else sweep.shadow(value)
    _report(sweep.or_zero(value, adjoint), sweep.primal(ticket), sweep.task.symbols)
    sweep.accumulate(value, adjoint)


def _report(derivative: ir.Value, ticket: ir.Value, symbols: Symbols) -> None:
    for offset, number in each_number(derivative):
        symbols.call(DERIVATIVE, [build.integer("addi", ticket, offset), number])


def each_number(value: ir.Value) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Build once for every real number in a value or buffer; gives its place, an `index`, and the number as an f64."""
    for place, cell in _each_cell(value):
        if not isinstance(cell.type, ir.ComplexType):
            yield place, _as_f64(cell)
            continue
        for offset, part in enumerate(("complex.re", "complex.im")):
            number = build.value(part, [cell], cell.type.element_type)
            yield build.integer("addi", build.integer("muli", place, 2), offset), _as_f64(number)


def _each_cell(value: ir.Value) -> Iterator[tuple[ir.Value, ir.Value]]:
    type_ = value.type
    if not isinstance(type_, ir.ShapedType):
        yield build.index(0), value
    elif isinstance(type_, ir.VectorType):
        cells = build.op("vector.to_elements", [value], [type_.element_type] * math.prod(type_.shape)).results
        yield from ((build.index(place), cell) for place, cell in enumerate(cells))
    else:
        extents = [build.size(value, axis) for axis in range(type_.rank)]
        with build.loop_nest(extents) as indices:
            place = build.index(0)
            for extent, index in zip(extents, indices, strict=True):
                place = build.integer("addi", build.integer("muli", place, extent), index)
            read = "memref.load" if isinstance(type_, ir.MemRefType) else "tensor.extract"
            yield place, build.value(read, [value, *indices], type_.element_type)


def _as_f64(number: ir.Value) -> ir.Value:
    f64 = ir.F64Type.get()
    if isinstance(number.type, ir.IntegerType):
        return build.value("arith.uitofp", [number], f64)
    if number.type == f64:
        return number
    return build.value("arith.extf" if number.type.width < f64.width else "arith.truncf", [number], f64)
