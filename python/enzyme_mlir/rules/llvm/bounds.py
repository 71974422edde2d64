"""The models of the calls by which run-time checks learn a pointer's shadow.

Those are the bounds checks of `backend/runtime/arrays.c`, and the checks of containers in `markers/pairing.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.autodiff.constant_members import unless_stand_in
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.rules.llvm.pointers import made_real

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


def _describe_container(op: ir.Operation, facts: Facts) -> None:
    primal, shadow, _ = op.operands
    facts.views(shadow, op.result)
    if shadow != primal:  # Its nodes may be relinked.
        facts.clobbers(shadow)


def _pair_container(op: ir.Operation, sweep: ForwardSweep) -> None:
    """Nothing uses the result."""
    sweep.copy(op)
    if (shadow := sweep.tangent(op.operands[1])) is not None:
        with unless_stand_in(op.operands[1], sweep):
            made_real(clone_with(op, sweep.primal)).operands[1] = shadow


register("libc:container", describe=_describe_container, forward=_pair_container, augment=_pair_container)
