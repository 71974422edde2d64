"""The `linalg` dialect. Named ops and `generic` are all the same to us: loops, indexing maps and a body.

products      C += A * B, on tensors and buffers: matmuls, contractions, convolutions
generic       maps, sums, maxima and minima of any straight-line body, on tensors
loops         what is neither becomes its loop nest, which is also what it means
composites    ops that are not one nest: `softmax`, `pack`, `unpack`
winograd      the transforms of a Winograd convolution

`structured` reads such ops, and `builders` makes them.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, forward, inactive, reverse, rewrites, terminators
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.linalg import composites, generic, products, winograd
from enzyme_mlir.rules.linalg.builders import name_unit_axes
from enzyme_mlir.rules.linalg.loops import lower_unless_regular
from enzyme_mlir.rules.linalg.structured import STRUCTURED, Structured

__all__ = ["composites", "winograd"]

inactive("linalg.index")
terminators("linalg.yield")


@rewrites(*STRUCTURED)
def rewrite_structured(op: ir.Operation, symbols: Symbols) -> None:
    name_unit_axes(op)
    lower_unless_regular(op)


@describes(*STRUCTURED)
def describe_structured(op: ir.Operation, facts: Facts) -> None:
    nest = Structured(op)
    for operand in nest.operands:
        if isinstance(operand.value.type, ir.MemRefType):
            facts.reads(operand.value, [operand.element])
        else:
            facts.flows([operand.value], [operand.element])
    for output in nest.outputs:
        if output.result is None:
            facts.writes(output.value, [output.yielded])
            continue
        facts.flows([output.yielded], [output.result])
        if not output.is_covered:
            facts.flows([output.yielded], [output.element])
            facts.flows([output.value], [output.result])


@forward(*STRUCTURED)
def forward_structured(op: ir.Operation, sweep: ForwardSweep) -> None:
    nest = Structured(op)
    (products if nest.is_product else generic).forward(nest, sweep)


@augment(*STRUCTURED)
def augment_structured(op: ir.Operation, sweep: FirstSweep) -> None:
    if not op.results:
        products.keep_factors(Structured(op), sweep)
    sweep.copy(op)


@reverse(*STRUCTURED)
def reverse_structured(op: ir.Operation, sweep: ReverseSweep) -> None:
    nest = Structured(op)
    (products if nest.is_product else generic).reverse(nest, sweep)
