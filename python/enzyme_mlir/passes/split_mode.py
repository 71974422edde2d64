"""The two sweeps of reverse mode as separate calls. The first makes a tape, and the second uses it up."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.prepare.binding import refuse_overlap
from enzyme_mlir.support import build


def _halves(op: ir.Operation, derivatives: Derivatives) -> tuple[ir.Operation, ...]:
    halves = derivatives.declare(Signature(Request.of(op), split=True), op.location)
    derivatives.build()
    return halves


def call_first_sweep(op: ir.Operation, derivatives: Derivatives) -> list[ir.Value]:
    augmented, _ = _halves(op, derivatives)
    refuse_overlap(Request.of(op), list(op.operands), derivatives.program)
    tape = ops.init(types.tape())
    return [*build.call(augmented, [*op.operands, tape]), tape]


def call_reverse_sweep(op: ir.Operation, derivatives: Derivatives) -> list[ir.Value]:
    *_, tape = op.operands
    gradients = build.call(_halves(op, derivatives)[1], list(op.operands))
    ops.release(tape)
    return gradients
