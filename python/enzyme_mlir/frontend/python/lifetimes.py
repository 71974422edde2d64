"""Freeing each buffer after the last op of its block that uses it, under any name."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import defining_block, ops_in, users_of

_TERMINATORS = ("scf.yield", "scf.condition", "func.return")


def free_after_last_use(buffers: Iterable[ir.Value]) -> None:
    blocks: dict[ir.Block, tuple[list[ir.Operation], dict[ir.Operation, int]]] = {}
    for buffer in buffers:
        if (block := defining_block(buffer)) not in blocks:
            ops = ops_in(block)
            blocks[block] = ops, {op: number for number, op in enumerate(ops)}
        ops, numbers = blocks[block]
        last = max((numbers[op] for op in _holders(buffer, numbers)), default=len(ops))
        with ir.InsertionPoint(ops[min(last + 1, len(ops) - 1)]), buffer.location:
            build.dealloc(buffer)


def _holders(buffer: ir.Value, in_block: dict[ir.Operation, int]) -> set[ir.Operation]:
    """The ops of the block that use it, or that hold one which does."""
    holders, pending, seen = set(), [buffer], {buffer}
    while pending:
        for user in users_of(pending.pop()):
            if user.name == "memref.dealloc":
                continue
            giver = user.parent if user.name in _TERMINATORS and user not in in_block else user
            names = [
                result for result in giver.results if isinstance(result.type, ir.MemRefType) and result not in seen
            ]
            seen.update(names)
            pending += names
            while user not in in_block and user.name != "func.func":
                user = user.parent
            holders |= {user} & in_block.keys()
    return holders
