"""Freeing each buffer after the last op of its block that uses it, under any name.

A buffer that may outlive its block is yielded as a memref with strides, followed by a flag that says whether the
receiver must free it. Which buffer it is may depend on the run, so that is when the flags are worked out:

    %new = alloc                                %same = is %v a view of %new?
    %v = %new or an older buffer                if not %same: dealloc %new
    yield %v, false                             yield %v, %same
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.traversal import defining_block, defining_op, ops_in, users_of

_TERMINATORS = ("scf.yield", "scf.condition", "func.return")


def free_after_last_use(buffers: Iterable[ir.Value]) -> None:
    blocks: dict[ir.Block, tuple[list[ir.Operation], dict[ir.Operation, int]]] = {}
    plans = []
    for buffer in buffers:
        if (block := defining_block(buffer)) not in blocks:
            ops = ops_in(block)
            blocks[block] = ops, {op: number for number, op in enumerate(ops)}
        ops, numbers = blocks[block]
        names, holders = _names_and_holders(buffer, numbers)
        last = max((numbers[op] for op in holders), default=len(ops))
        heirs = [number for number, each in enumerate(ops[-1].operands) if each in names and _has_flag(each)]
        plans.append((buffer, ops[min(last + 1, len(ops) - 1)], heirs))
    for buffer, following, heirs in plans:
        with ir.InsertionPoint(following), buffer.location:
            _free(buffer, following, heirs)


def _has_flag(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType) and isinstance(value.type.layout, ir.StridedLayoutAttr)


def _siblings(value: ir.Value) -> Sequence[ir.Value]:
    """The results of its op, or the arguments of its block."""
    return list(op.results if (op := defining_op(value)) is not None else value.owner.arguments)


def _free(buffer: ir.Value, following: ir.Operation, heirs: Sequence[int]) -> None:
    """`heirs` are the operands of the following op that may be views of it."""
    if not heirs and not _has_flag(buffer):
        _deallocate(buffer)
        return
    is_ours = build.constant(ir.IntegerType.get_signless(1), 1)
    if _has_flag(buffer):
        is_ours = (siblings := _siblings(buffer))[siblings.index(buffer) + 1]
    for number in heirs:
        is_passed = build.integer("andi", is_ours, build.is_same_allocation(buffer, following.operands[number]))
        following.operands[number + 1] = build.integer("ori", following.operands[number + 1], is_passed)
        is_ours = build.integer("xori", is_ours, is_passed)
    with build.when(is_ours):
        _deallocate(buffer)


def _deallocate(buffer: ir.Value) -> None:
    """An analysis may not tell it from an argument that it has met in a variable."""
    marks.FREES_OWN.put(build.op("memref.dealloc", [buffer]))


def _names_and_holders(buffer: ir.Value, in_block: dict[ir.Operation, int]) -> tuple[set[ir.Value], set[ir.Operation]]:
    """The values that may be views of it; the ops of the block that use one, or that hold an op which does."""
    pending = [*filter(_has_flag, _siblings(buffer))] if _has_flag(buffer) else [buffer]
    holders, seen = set(), set(pending)
    while pending:
        for user in users_of(pending.pop()):
            if user.name == "memref.dealloc":
                continue
            giver = user.parent if user.name in _TERMINATORS and user not in in_block else user
            names = [each for each in giver.results if isinstance(each.type, ir.MemRefType) and each not in seen]
            seen.update(names)
            pending += names
            while user not in in_block and user.name != "func.func":
                user = user.parent
            holders |= {user} & in_block.keys()
    return seen, holders
