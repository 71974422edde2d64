"""The model of the call by which the bounds checks learn a pointer's shadow: see `backend/runtime/arrays.c`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir.cloning import clone_with

if TYPE_CHECKING:
    from enzyme_mlir.autodiff.forward import ForwardSweep


def _pair_with_shadow(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if (shadow := sweep.tangent(op.operands[1])) is not None:
        clone_with(op, sweep.primal).operands[1] = shadow
        sweep.set_tangent(op.result, shadow)


# As a view of the second pointer, the call is active just if that has a shadow.
register(
    "libc:pair",
    describe=lambda op, facts: facts.views(op.operands[1], op.result),
    forward=_pair_with_shadow,
    augment=_pair_with_shadow,
)
