"""The call at which a derivative stops between its sweeps, to hand out the outputs and wait for their adjoints.

It ends the function, and a token that passes through it keeps it active whatever the outputs are:

    %token = call @enzyme.pause(%token, outputs)       adjoints, %bytes = call @enzyme.suspend(outputs)

`backend/calling/halves.py` cuts the derivative in two there. Anything may happen to the globals in between, which is
all that the planner needs to know. The adjoint of a tensor comes as a buffer, and `%bytes` is what it costs to keep the
tape.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.shadows import clear_adjoints_of_globals
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, reverse
from enzyme_mlir.interfaces.values import is_reference, scalar_of
from enzyme_mlir.ir import build
from enzyme_mlir.tape import budget

PAUSE, SUSPEND = "enzyme.pause", "enzyme.suspend"
"""The callee in the function, and the one that the derivative calls in its place."""


def _is_float(value: ir.Value) -> bool:
    return isinstance(scalar_of(value.type), ir.FloatType | ir.ComplexType)


@describes(f"@{PAUSE}")
def describe_pause(op: ir.Operation, facts: Facts) -> None:
    facts.is_unrepeatable()
    facts.clobbers_shared_memory()
    for value in op.operands:
        if is_reference(value.type):
            facts.reads(value, op.results if _is_float(value) else ())
        elif _is_float(value):
            facts.flows([value], op.results)


@augment(f"@{PAUSE}")
def augment_pause(op: ir.Operation, sweep: FirstSweep) -> None:
    token, *outputs = map(sweep.primal, op.operands)
    types = [
        ir.MemRefType.get(type_.shape, type_.element_type) if isinstance(type_, ir.ShapedType) else type_
        for type_ in build.types_of([*filter(_is_float, outputs)])
    ]
    *sweep.notes[op], held = sweep.task.symbols.call(SUSPEND, outputs, [*types, ir.IndexType.get()])
    only_reads = ir.DictAttr.get({"bufferization.access": ir.StringAttr.get("read")})
    sweep.task.symbols[SUSPEND].attributes["arg_attrs"] = ir.ArrayAttr.get([only_reads] * len(outputs))
    if sweep.task.options.max_tape is not None:
        budget.meter(sweep.stack(), held)
    sweep.primals[op.result] = token


@reverse(f"@{PAUSE}")
def reverse_pause(op: ir.Operation, sweep: ReverseSweep) -> None:
    clear_adjoints_of_globals(sweep.task, sweep.recall)
    sweep.take_adjoint(op.result)
    outputs = filter(_is_float, list(op.operands)[1:])
    for output, adjoint in zip(outputs, map(sweep.recall, sweep.first.notes[op]), strict=True):
        if not sweep.is_active(output):
            continue
        if is_reference(output.type):
            shadow = sweep.shadow(output)
            with build.each_cell(shadow) as at:
                build.store(sweep.arithmetic.add(build.load(shadow, at), build.load(adjoint, at)), shadow, at)
        elif isinstance(output.type, ir.RankedTensorType):
            sweep.accumulate(
                output, build.value("bufferization.to_tensor", [adjoint], output.type, restrict=ir.UnitAttr.get())
            )
        else:
            sweep.accumulate(output, adjoint)
