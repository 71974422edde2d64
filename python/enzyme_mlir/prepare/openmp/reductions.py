"""Folding the threads' parts of a reduction in after their team has finished, if no barrier comes in between.

A cut there would also do. But it would part the private memory of a thread from the code that frees it, and no analysis
could then tell that this memory is private.

    parallel t:                                 parallel t:
        v = malloc(); part = f(v)                   v = malloc(); parts[t] = f(v); free(v)
        in turn: total += part          ->      for t:
        free(v)                                     total += parts[t]
"""

from __future__ import annotations

from contextlib import ExitStack

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.control import CONDITIONALS
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.traversal import body_of, captured_by, find, is_defined_in, ops_in, users_of, walk
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare.barriers.phases import PerThread, Team


def defer_reductions(loop: ir.Operation) -> None:
    """For the loop of a team, before it is split."""
    for call in reversed(find(loop, "llvm.call", "func.call")):
        if llvm.callee_of(call) == openmp.BARRIER:
            break
        if llvm.callee_of(call) == openmp.IN_TURN and (section := _section_at(call)) and _can_wait(section, loop):
            with call.location:
                _defer(section, loop)
            return defer_reductions(loop)
    return None


def _is_cut(op: ir.Operation) -> bool:
    return op.name == "llvm.call" and llvm.callee_of(op) == openmp.CUT


def _section_at(in_turn: ir.Operation) -> list[ir.Operation]:
    """From the cut before it to the next one."""
    ops = ops_in(in_turn.block)
    start = ops.index(in_turn) - 1
    stop = next((at for at in range(start + 1, len(ops)) if _is_cut(ops[at])), None)
    return ops[start : stop + 1] if start >= 0 and _is_cut(ops[start]) and stop is not None else []


def _inputs(section: list[ir.Operation], loop: ir.Operation) -> list[ir.Value]:
    made = {result for op in section for result in op.results}
    used = [value for op in section for value in (*op.operands, *captured_by(op))]
    return [value for value in dict.fromkeys(used) if value not in made and is_defined_in(value, loop)]


def _can_wait(section: list[ir.Operation], loop: ir.Operation) -> bool:
    """It must run at most once, and take only numbers from its thread."""
    inside = [each for op in section for each in walk(op)]
    takes_numbers = all(
        cell_size_of(each.type) and not isinstance(each.type, ir.ShapedType) for each in _inputs(section, loop)
    )
    gives_nothing = all(user in inside for op in section for result in op.results for user in users_of(result))
    return takes_numbers and gives_nothing and all(op.name in CONDITIONALS for op in between(section[0], loop))


def _defer(section: list[ir.Operation], loop: ir.Operation) -> None:
    (thread,), flag = body_of(loop).arguments, llvm.integer(1)
    with ir.InsertionPoint(loop):
        team = Team(loop)
        arrays = {value: PerThread(value.type, team) for value in _inputs(section, loop)}
        has_come = [PerThread(flag, team)] if section[0].parent != loop else []
    for array in has_come:
        with ir.InsertionPoint.at_block_begin(body_of(loop)):
            array.store(build.constant(flag, 0), thread)
        with ir.InsertionPoint(section[0]):
            array.store(build.constant(flag, 1), thread)
    with ir.InsertionPoint(section[0]):
        for value, array in arrays.items():
            array.store(value, thread)
    with ir.InsertionPoint.after(loop):
        with ExitStack() as around:
            (each,) = around.enter_context(build.loop_nest([team.size]))
            for array in has_come:
                around.enter_context(build.when(array.load(each)))
            mapping: ValueMap = {value: array.load(each) for value, array in arrays.items()}
            for op in section[2:-1]:
                clone(op, mapping)
        for array in (*arrays.values(), *has_come):
            array.free()
    for op in reversed(section):
        op.erase()
