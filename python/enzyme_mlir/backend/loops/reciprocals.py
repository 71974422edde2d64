"""Dividing once by what several `arcp` divisions divide by.

If the divisor does not change in the loop, even one division is worth it, since the reciprocal can be hoisted:

    for i: a[i] / d      becomes      r = 1 / d;  for i: a[i] * r
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import has_flag
from enzyme_mlir.ir.loops import loop_ops
from enzyme_mlir.ir.traversal import blocks_in, constant_of, is_defined_in, ops_in


def share_reciprocals(function: ir.Operation) -> None:
    for loop in loop_ops(function):
        for block in _own_blocks(loop):
            _share_in(block, loop)


def _own_blocks(op: ir.Operation) -> list[ir.Block]:
    """Those of `op`, and of the branches in it that no inner loop contains."""
    branches = [nested for block in blocks_in(op) for nested in ops_in(block) if nested.name == "scf.if"]
    return blocks_in(op) + [block for branch in branches for block in _own_blocks(branch)]


def _share_in(block: ir.Block, loop: ir.Operation) -> None:
    groups: dict[ir.Value, list[ir.Operation]] = {}
    for op in ops_in(block):
        is_division = op.name == "arith.divf" and isinstance(op.result.type, ir.FloatType)
        if is_division and (has_flag(op, "arcp") or constant_of(op.operands[0]) == 1):
            groups.setdefault(op.operands[1], []).append(op)
    for group in groups.values():
        divisor = group[0].operands[1]
        if len(group) == 1 and is_defined_in(divisor, loop):
            continue
        with group[0].location, ir.InsertionPoint(group[0]):
            reciprocal = build.value("arith.divf", [build.constant(divisor.type, 1), divisor], divisor.type)
        for op in group:
            with op.location, ir.InsertionPoint(op):
                factors = [op.operands[0], reciprocal]
                replace(op, [build.value("arith.mulf", factors, divisor.type, fastmath=op.attributes["fastmath"])])
