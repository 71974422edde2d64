"""Loop-invariant code motion. MLIR's own also lifts a remainder out of a loop that never runs, where it may trap."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import blocks_in, find, ops_in


def hoist_invariants(
    root: ir.Operation, release: Callable[[ir.Operation, ir.Operation], bool] = lambda op, loop: True
) -> None:
    """Move each pure op out of the loops in `root` that do not change its operands, if `release` agrees.

    Code that is yet to be differentiated goes through `prepare/hoisting.py`.
    """
    for loop in reversed(find(root, *LOOPS)):
        for block in blocks_in(loop):
            varying = set(block.arguments)
            for op in ops_in(block)[:-1]:
                if varying.isdisjoint(op.operands) and not len(op.regions) and is_pure(op) and release(op, loop):
                    op.move_before(loop)
                else:
                    varying.update(op.results)
