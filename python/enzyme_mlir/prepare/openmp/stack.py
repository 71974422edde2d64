"""The variables on a team's stacks move to the heap.

A region may be in a loop, which would use up the stack, and a variable may outlive the phase that makes it.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, find, has_uses, ops_in, terminator_of, walk

_MALLOC_ALIGNMENT = 16
_BORROWERS = ("llvm.load", "llvm.icmp", "llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset")


def move_stack_to_heap(holder: ir.Operation, symbols: Symbols) -> None:
    """A variable in a loop gives its stack back by itself."""
    for variable in find(holder, "llvm.alloca"):
        around = list(ancestors(variable))
        users = _users_at_any_offset(variable.result)
        is_in_loop = any(op.name in LOOPS for op in around[: around.index(holder)])
        if not is_in_loop and not any(user.name == "scf.yield" for user, _ in users):
            with variable.location:
                _move_to_heap(variable, users, symbols)
    if not find(holder, "llvm.alloca"):
        for op in find(holder, "llvm.intr.stackrestore"):
            op.erase()
        for op in find(holder, "llvm.intr.stacksave"):
            if not has_uses(op.result):
                op.erase()


def _users_at_any_offset(pointer: ir.Value) -> list[tuple[ir.Operation, int]]:
    uses = [(use.owner.operation, use.operand_number) for use in pointer.uses]
    return [
        *uses,
        *(each for op, _ in uses if op.name == "llvm.getelementptr" for each in _users_at_any_offset(op.result)),
    ]


def _move_to_heap(variable: ir.Operation, users: Sequence[tuple[ir.Operation, int]], symbols: Symbols) -> None:
    """The block lives no longer than it must, so that it mostly stays within one phase."""
    block, operations = variable.block, [user for user, _ in users]
    is_kept = any(_keeps(user, at) for user, at in users)
    while True:
        holders = [op for op in ops_in(block) if any(each in operations for each in walk(op))] or [terminator_of(block)]
        is_in_branch = not is_kept and len(holders) == 1 and holders[0].name == "scf.if"
        if not is_in_branch or len(arms := {_arm_of(user, holders[0]) for user in operations}) > 1:
            break
        (block,) = arms
    with ir.InsertionPoint(holders[0]):
        count = variable.operands[0]
        count = count if count.type == llvm.integer() else build.value("arith.extui", [count], llvm.integer())
        size = build.integer("muli", count, size_of(variable.attributes["elem_type"].value))
        alignment = variable.attributes["alignment"].value if "alignment" in variable.attributes else 1
        if alignment <= _MALLOC_ALIGNMENT:
            heap = llvm.call_library(symbols, "malloc", [size], [llvm.pointer()]).result
        else:
            size = build.integer("andi", build.integer("addi", size, alignment - 1), -alignment)
            operands = [build.constant(size.type, alignment), size]
            heap = llvm.call_library(symbols, "aligned_alloc", operands, [llvm.pointer()]).result
    is_to_end = is_kept or holders[-1] == terminator_of(block)
    with ir.InsertionPoint(terminator_of(block)) if is_to_end else ir.InsertionPoint.after(holders[-1]):
        llvm.call_library(symbols, "free", [heap])
    replace(variable, [heap])


def _keeps(user: ir.Operation, position: int) -> bool:
    is_address = (user.name, position) in (("llvm.store", 1), ("llvm.getelementptr", 0))
    return not is_address and user.name not in _BORROWERS


def _arm_of(user: ir.Operation, choice: ir.Operation) -> ir.Block:
    return next(op.block for op in (user, *ancestors(user)) if op.parent == choice)
