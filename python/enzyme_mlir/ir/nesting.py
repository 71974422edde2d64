"""The limit on how deep regions nest. The sweeps and the back end recurse once for each level."""

from __future__ import annotations

import sys

from mlir import ir

from enzyme_mlir.ir.traversal import blocks_in, ops_in
from enzyme_mlir.support.errors import DifferentiationError

MAX_DEPTH = 600
"""Of regions, after inlining and lifting: each early exit of a control-flow graph nests what follows it."""
_FRAMES_PER_LEVEL = 30


def make_room() -> None:
    """Raise Python's recursion limit. We never lower it again, since another thread may depend on it by then."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL))


def check_depth(function: ir.Operation) -> None:
    """Refuse a function whose regions nest deeper than `MAX_DEPTH`."""
    level = [function]
    for _ in range(MAX_DEPTH):
        level = [op for outer in level for block in blocks_in(outer) for op in ops_in(block) if len(op.regions)]
        if not level:
            return
    raise DifferentiationError(
        level[0].location,
        f"'{level[0].name}' is nested more than {MAX_DEPTH} deep once branches are structured and calls inlined",
        hint="move a part of the function into another, marked no_inline",
    )
