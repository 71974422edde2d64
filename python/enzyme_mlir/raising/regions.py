"""OpenMP's parallel regions, put in the place of their calls as parallel loops over the threads.

    call @region(0, %threads, %x)            scf.parallel %thread in 0..%threads: up to the first barrier
                                             scf.parallel %thread in 0..%threads: up to the next

`frontend/clang/openmp/` makes the functions, and `prepare/openmp/teams.py` splits them.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, find, ops_in, terminator_of
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare.openmp import teams
from enzyme_mlir.prepare.trip_counts import narrow_losslessly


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
    call.erase()
    teams.split_into_phases(loop, symbols, all_in_turn=all_in_turn)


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
