"""All the buffers in a function that may be a given one, and where they are written.

This is for rewrites, which run before the function has a `Graph`. It starts from one buffer and adds every buffer that
an op ties to one already found: by a view, a select, control flow, a store or a call. Unlike `aliases`, it takes two
arguments to be apart.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir.control import CONDITIONALS
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    defining_block,
    defining_op,
    find,
    ops_in,
    terminator_of,
    users_of,
)

_READERS = ("memref.load", "affine.load", "memref.dealloc", "vector.transfer_read", "bufferization.to_tensor")


class Sharers:
    """The buffers that some chain of ops ties to this one, and the ops that use them."""

    def __init__(self, buffer: ir.Value) -> None:
        self._values, self._users = [buffer], dict[ir.Operation, None]()
        seen = {buffer}
        for value in self._values:
            self._users |= dict.fromkeys(users_of(value))
            for op in (*_sources_of(value), *users_of(value)):
                self._values += (tied := [each for each in _tied_by(op) if each not in seen])
                seen.update(tied)
        writers = [op for op in self._users if op.name not in _READERS and _may_write(op, seen)]
        self._holds_writer = {holder for op in writers for holder in (op, *ancestors(op))}
        self.is_freed = any(op.name in ("memref.dealloc", "bufferization.dealloc") for op in self._users)

    def stays_in(self, block: ir.Block) -> bool:
        """Whether all of them are made and used inside `block`, and none is handed on by its terminator."""
        *inside, _ = ops_in(block)
        makers = [defining_op(value) or defining_block(value).owner.operation for value in self._values]
        return all(not {op, *ancestors(op)}.isdisjoint(inside) for op in (*makers, *self._users))

    def last_change(self, start: ir.Operation, user: ir.Operation) -> ir.Operation | None:
        """The op just after the last possible write on the way from `start` to `user`. None if there is no write."""
        for holder in (user, *ancestors(user)):
            ops = ops_in(holder.block)
            first = ops.index(start) if holder.block == start.block else 0
            for position in reversed(range(first, ops.index(holder))):
                if ops[position] in self._holds_writer:
                    return ops[position + 1]
            if holder.block == start.block:
                break
            if (
                holder.parent in self._holds_writer and holder.parent.name not in CONDITIONALS
            ):  # It may come round again.
                return ops[0]
            if holder.parent == start.parent:
                break
        return None


def _may_write(op: ir.Operation, buffers: set[ir.Value]) -> bool:
    return op.operands[1] in buffers if op.name == "memref.copy" else not has_no_effects(op)


def _sources_of(buffer: ir.Value) -> list[ir.Operation]:
    """The ops that may decide what it is."""
    if (op := defining_op(buffer)) is None:
        block = defining_block(buffer)
        op, branches = block.owner.operation, [terminator_of(each) for each in block.predecessors]
        return branches if branches or op.name == "func.func" else [op]
    if op.name == "memref.get_global":
        function = next(outer for outer in ancestors(op) if outer.name == "func.func")
        return [other for other in find(function, op.name) if other.attributes["name"] == op.attributes["name"]]
    return [op]


def _tied_by(op: ir.Operation) -> list[ir.Value]:
    """The buffers that may be one by way of this op. It ties none if it passes none on, as a copy does not."""
    if op.name != "func.return" and op.parent is not None and op == terminator_of(op.block):
        if len(op.successors):
            return [*filter(is_buffer, (*op.operands, *(v for block in op.successors for v in block.arguments)))]
        op = op.parent
    blocks = [block for block in blocks_in(op) if len(block.operations)]
    passed = [*op.results, *(value for block in blocks for value in (*block.arguments, *terminator_of(block).operands))]
    if op.name in ("memref.store", "affine.store"):
        passed.append(op.operands[0])
    return [*filter(is_buffer, (*passed, *op.operands))] if any(map(is_buffer, passed)) else []
