"""Allocating a loop's working buffers once, and not once per iteration."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.aliases import ALLOCATIONS, escapes
from enzyme_mlir.backend.lowering.memory import static_bytes
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import create_like, replace
from enzyme_mlir.ir.loops import Loop, after, loop_ops
from enzyme_mlir.ir.traversal import users_of

LARGE_BYTES = 64 << 10
"""Beside the work on a buffer of this size, allocating it costs nothing."""


def hoist_allocations(function: ir.Operation) -> None:
    """Iterations share a hoisted buffer, so this comes after every step that reorders them."""
    for loop in map(Loop, loop_ops(function)):
        marks.PARALLEL.remove(loop.op)
        for op in [op for op in loop.ops if op.name in ALLOCATIONS and not _is_fixed_and_large(op)]:
            releases = [user for user in users_of(op.result) if user.name == "memref.dealloc"]
            is_released = op.name == "memref.alloca" or [each.block for each in releases] == [loop.body]
            if is_released and not any(map(loop.defines, op.operands)) and not escapes(op.result):
                with op.location:
                    _hoist(op, releases, loop)


def _is_fixed_and_large(op: ir.Operation) -> bool:
    """Once hoisted, it would be allocated even for a loop that does not run."""
    return not len(op.operands) and (static_bytes(op.result.type) or 0) >= LARGE_BYTES


def _hoist(op: ir.Operation, releases: list[ir.Operation], loop: Loop) -> None:
    with ir.InsertionPoint(loop.op):
        # The sizes of a buffer that is never made may be anything.
        sizes = [build.select(loop.runs(), size, build.index(0)) for size in op.operands]
        buffer = create_like(op, sizes, [op.result.type]).result
    for release in releases:
        release.erase()
        with after(loop.op):
            build.dealloc(buffer)
    replace(op, [buffer])
