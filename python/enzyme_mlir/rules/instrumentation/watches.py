"""A *watched* value is the value itself, but the reverse sweep also stores its adjoint at a given address.

It counts as depending on a second, active number, the spark, so it has an adjoint even if it comes from constants.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import describes, reverse
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of

_NAME = "watched"


def watch(value: ir.Value, spark: ir.Value, address: ir.Value, symbols: Symbols) -> ir.Value:
    """`address` is an integer. Nothing is stored there if the adjoint is known to be zero."""
    identity = symbols.add_function("enzyme.watched", build.types_of([value, spark, address]), [value.type])
    marks.MATH.put(identity, ir.StringAttr.get(_NAME))
    with ir.InsertionPoint(body_of(identity)):
        build.op("func.return", [body_of(identity).arguments[0]])
    return build.call(identity, [value, spark, address])[0]


@describes(f"math:{_NAME}")
def describe(op: ir.Operation, facts: Facts) -> None:
    facts.flows(list(op.operands)[:2], op.results)
    facts.is_unrepeatable()


@reverse(f"math:{_NAME}")
def reverse_watch(op: ir.Operation, sweep: ReverseSweep) -> None:
    value, _, address = op.operands
    if (adjoint := sweep.take_adjoint(op.result)) is not None:
        llvm.store(adjoint, build.value("llvm.inttoptr", [sweep.primal(address)], llvm.pointer()))
        sweep.accumulate(value, adjoint)
