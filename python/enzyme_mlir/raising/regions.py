"""OpenMP's parallel regions, put in the place of their calls as parallel loops over the threads.

    call @region(0, %threads, %x)            scf.parallel %thread in 0..%threads: up to the first barrier
                                             scf.parallel %thread in 0..%threads: up to the next

`frontend/clang/openmp/` makes the functions, and `prepare/teams.py` splits them. The variables on a region's stack
move to the heap, since a region may be in a loop, and may end one phase before it is done with them.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_op, find, has_uses, ops_in, terminator_of, walk
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare import teams
from enzyme_mlir.prepare.trip_counts import narrow_losslessly

_MALLOC_ALIGNMENT = 16
_BORROWERS = ("llvm.load", "llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset")


def inline_regions(functions: Sequence[ir.Operation], symbols: Symbols, in_turn: Collection[str]) -> list[ir.Operation]:
    """For structured functions; returns those that had regions. In those that are named `in_turn`, none is parallel."""
    if not any(name_of(each).startswith((openmp.PREFIX, openmp.REGION)) for each in find(symbols.module, "llvm.func")):
        return []
    raised, callers = {name_of(each): each for each in functions}, []
    for name in callees_first(list(raised), lambda name: [each for each in named_by(raised[name]) if each in raised]):
        function = raised[name]
        calls = [call for call in find(function, "func.call") if openmp.is_region(llvm.callee_of(call) or "")]
        for call in calls:
            with ir.InsertionPoint(call), call.location:
                _inline(call, symbols, all_in_turn=name in in_turn)
        if calls:
            _ask_for_sizes_once(function, symbols)
            run_passes(function, "canonicalize,cse")
            callers.append(function)
    for function in functions:
        teams.erase_hints(function)
    return callers


def run_regions_in_turn(function: ir.Operation) -> None:
    """Instead of inlining them, call each region for one thread after another. That is right if it has no barriers."""
    for call in find(function, "func.call", "llvm.call"):
        name = llvm.callee_of(call) or ""
        is_last = call == ops_in(call.block)[-2] and terminator_of(call.block).name == "func.return"
        if name in (openmp.CUT, openmp.IN_TURN) or (name == openmp.BARRIER and is_last):
            call.erase()
        elif openmp.is_region(name):
            size = call.operands[1]
            with ir.InsertionPoint(call), call.location:
                count = build.cast_index(size, ir.IndexType.get())
                with build.loop_nest([count]) as (thread,):
                    number = build.cast_index(thread, size.type)
                    call.clone().operands[0] = number
            call.erase()


def barriers_in(function: ir.Operation) -> list[ir.Operation]:
    """The calls at which one thread of a region may wait for another."""
    return [call for call in find(function, "llvm.call") if llvm.callee_of(call) in (openmp.BARRIER, openmp.FLUSH)]


def _inline(call: ir.Operation, symbols: Symbols, *, all_in_turn: bool) -> None:
    """The team is built in an op of its own, which keeps what comes of it apart from the rest of the function."""
    region, (_, size, *captured) = symbols[llvm.callee_of(call) or ""], call.operands

    def run(thread: ir.Value) -> None:
        clone_body(body_of(region), [narrow_losslessly(thread, size.type), size, *captured])

    with build.when(build.constant(llvm.integer(1), 1)):
        loop = teams.team(size, run)
    holder = loop.parent
    call.erase()
    _move_stack_to_heap(loop, symbols)
    hoist_invariants(loop)
    teams.split_into_phases(loop, symbols, all_in_turn=all_in_turn)
    _move_stack_to_heap(holder, symbols)


def _move_stack_to_heap(holder: ir.Operation, symbols: Symbols) -> None:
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


def _ask_for_sizes_once(function: ir.Operation, symbols: Symbols) -> None:
    """The regions of a time loop then have one size, and the tapes of that loop are arrays."""
    if any(symbols.find(name) is not None for name in openmp.SETTERS):
        return
    first: dict[ir.Attribute, ir.Value] = {}
    for call in [each for each in find(function, "llvm.call") if llvm.callee_of(each) == openmp.TEAM_SIZE]:
        wanted = defining_op(call.operands[0])
        if wanted is not None and wanted.name == "arith.constant":
            if (number := wanted.attributes["value"]) not in first:
                with ir.InsertionPoint.at_block_begin(body_of(function)):
                    argument, copy = wanted.clone().result, call.clone().operation
                copy.operands[0], first[number] = argument, copy.result
                marks.STEADY.put(copy)
            replace(call, [first[number]])
