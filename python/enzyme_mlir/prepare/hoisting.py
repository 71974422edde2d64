"""Moving pure ops out of loops that are yet to be differentiated.

If the loop does not run, an op that has left it gets a zero adjoint, and zero times an infinite slope is NaN. So such
an op gets its floats through a selection, which keeps that NaN from them:

    for j in 0..m:                          share = select(0 < m, p, 1) / select(0 < m, m, 1)
        s += a[j] * (p / m)         ->      for j in 0..m:
                                                s += a[j] * share
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.traversal import body_of, constant_of

_OF_FINITE_SLOPE = ("arith.addf", "arith.subf", "arith.negf", "arith.extf", "arith.truncf", "arith.select")


def hoist_pure_ops(root: ir.Operation) -> None:
    """Out of the loops in `root` that do not change their operands."""
    hoist_invariants(root, _make_harmless)


def _make_harmless(op: ir.Operation, loop: ir.Operation) -> bool:
    """Returns whether the op may now run even if the loop's body does not."""
    floats = [each for each in op.operands if is_continuous(each.type) and constant_of(each) is None]
    if not floats or op.name in _OF_FINITE_SLOPE or not any(is_continuous(each.type) for each in op.results):
        return True
    if not is_loop(loop) or not all(isinstance(each.type, ir.FloatType) for each in floats):
        return loop.name == "scf.while" and op.block == body_of(loop)
    with ir.InsertionPoint(loop), op.location:
        runs = Loop(loop).runs()
        selected = {each: build.select(runs, each, build.constant(each.type, 1)) for each in floats}
    for position, operand in enumerate(op.operands):
        op.operands[position] = selected.get(operand, operand)
    return True
