"""The sweeps and the back end recurse once per level of nesting, so there is a limit on that, and room for it."""

from __future__ import annotations

import sys

from mlir import ir

from enzyme_mlir.ir.traversal import blocks_in, ops_in
from enzyme_mlir.support.errors import DifferentiationError

MAX_DEPTH = 600
"""Of regions, after inlining and lifting: each early exit of a control-flow graph nests what follows it."""
_FRAMES_PER_LEVEL = 30


def make_room() -> None:
    """Never lowered again: another thread may be as deep by then."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL))


def check_depth(function: ir.Operation) -> None:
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
