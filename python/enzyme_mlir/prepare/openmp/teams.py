"""A team of OpenMP's threads as parallel loops over their numbers.

The team is one `scf.parallel`, which is split at its barriers. A *phase* in which the threads must take turns, as in a
critical section, then becomes a plain loop. Any order is one that the program allows, and so is that of their numbers.

    parallel t:                             parallel t:  part[t] = sum of x[i], for i in the t-th block
        part = sum of x[i], ...      ->     for t:       total += part[t]
        critical: total += part

`libc/openmp.py` names the calls that stand for barriers and locks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.divergence import is_plain_load
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, find, has_uses, is_defined_in, ops_in, walk
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare.barriers import split_at_barriers
from enzyme_mlir.prepare.hoisting import hoist_pure_ops
from enzyme_mlir.prepare.openmp.reductions import defer_reductions
from enzyme_mlir.prepare.openmp.stack import move_stack_to_heap
from enzyme_mlir.support.errors import DifferentiationError

_CALLS = ("llvm.call", "func.call")
_UPDATES = ("llvm.atomicrmw", "llvm.cmpxchg", "memref.atomic_rmw")
_STORES = ("llvm.store", "memref.store")


def team(size: ir.Value, body: Callable[[ir.Value], object]) -> ir.Operation:
    """Build the loop over the numbers of `size` threads. `body` builds what one of them does."""
    bounds = [build.index(0), build.cast_index(size, ir.IndexType.get()), build.index(1)]
    loop = build.op("scf.parallel", bounds, [], 1, operandSegmentSizes=build.segments(1, 1, 1, 0))
    with ir.InsertionPoint(block := build.add_block(loop, [ir.IndexType.get()])):
        body(block.arguments[0])
        build.op("scf.reduce")
    return loop


def split_into_phases(loop: ir.Operation, symbols: Symbols, *, all_in_turn: bool = False) -> None:
    """Replace a `team` with its phases. It must be alone in an op, such as a branch that is always taken."""
    holder, size = loop.parent, loop.operands[1]
    _refuse_waiting(loop)
    _drop_last_barriers(body_of(loop))
    _take_out_shared_start(loop)
    move_stack_to_heap(loop, symbols)
    hoist_pure_ops(loop)
    hoist_invariants(loop, lambda _, around: around == loop)  # A team always runs.
    defer_reductions(loop)
    _cut_around_locks(loop, symbols)
    split_at_barriers(loop, _is_barrier, varying=list(_read_in_turn(loop)), may_be_empty=False)
    move_stack_to_heap(holder, symbols)
    for phase in reversed(find(holder, "scf.parallel")):
        if all_in_turn or not _may_run_at_once(phase, symbols):
            _run_in_turn(phase)
        elif phase.operands[1] == size:
            _take_out_shared_start(phase)


def _take_out_shared_start(loop: ir.Operation) -> None:
    """Do once what every thread would begin with. That includes the test that a shared loop has any iterations.

    The tapes of that loop are then arrays for the whole team, and not one for each thread.
    """
    for op in ops_in(body_of(loop))[:-1]:
        is_shared = not any(is_defined_in(each, loop) for each in op.operands)
        if is_shared and op.name == "scf.if" and _is_all_that_is_left(op):
            with ir.InsertionPoint(loop), op.location, build.when(op.operands[0]):
                ir.InsertionPoint.current.insert(loop.detach_from_parent())
            for inner in ops_in(body_of(op))[:-1]:
                inner.move_before(op)
            op.erase()
            return _take_out_shared_start(loop)
        if not has_no_effects(op) and not is_plain_load(op):
            break
        if is_shared and not len(op.regions):
            op.move_before(loop)
    return None


def _is_all_that_is_left(choice: ir.Operation) -> bool:
    has_one_arm = not len(choice.results) and all(len(ops_in(arm)) == 1 for arm in blocks_in(choice)[1:])
    return has_one_arm and choice == ops_in(choice.block)[-2]


def erase_hints(function: ir.Operation) -> None:
    """Erase the calls that only `split_into_phases` has a use for."""
    for call in find(function, *_CALLS):
        if llvm.callee_of(call) in (openmp.IN_TURN, openmp.FLUSH):
            call.erase()


def _name_called(op: ir.Operation) -> str:
    return (op.name in _CALLS and llvm.callee_of(op)) or ""


def _is_barrier(op: ir.Operation) -> bool:
    return _name_called(op) in (openmp.BARRIER, openmp.CUT)


def _has_barrier(op: ir.Operation) -> bool:
    return any(map(_is_barrier, find(op, *_CALLS)))


def _drop_last_barriers(block: ir.Block) -> None:
    """The end of a region is one anyway."""
    for op in reversed(ops_in(block)[:-1]):
        if _name_called(op) != openmp.BARRIER:
            return
        op.erase()


def _locks_taken(op: ir.Operation) -> int:
    """Less those that are given back."""
    return sum(libc.lookup(_name_called(each)).locks for each in find(op, *_CALLS))


def _cut_around_locks(loop: ir.Operation, symbols: Symbols) -> None:
    """Give a critical section a phase of its own, where all threads are sure to come to it."""
    blocks = [body_of(loop), *(op.block for op in walk(loop) if _is_barrier(op))]
    for block in dict.fromkeys(blocks):
        held = 0
        for op in ops_in(block):
            before, held = held, held + _locks_taken(op)
            if not len(op.regions) and (before == 0) != (held == 0):
                with ir.InsertionPoint(op) if held else ir.InsertionPoint.after(op), op.location:
                    llvm.call_library(symbols, openmp.CUT, [])


def _takes_turns(op: ir.Operation) -> bool:
    """Whether the threads meet here, so that what one of them sees depends on which came before."""
    if op.name in llvm.ACCESSES:
        return bool(op.attributes["ordering"].value)
    if op.name in _UPDATES:
        return has_uses(op.result)
    name = _name_called(op)
    return name == openmp.IN_TURN or libc.lookup(name).locks > 0


def _read_in_turn(loop: ir.Operation) -> Iterator[ir.Value]:
    """In a critical section, each thread may find another value in the same cell."""
    is_in_turn = False
    for op in walk(loop):
        is_in_turn = _takes_turns(op) or (is_in_turn and not _is_barrier(op))
        if is_in_turn and op.name in ("llvm.load", "memref.load"):
            yield op.result


def _reached(op: ir.Operation, symbols: Symbols) -> list[ir.Operation]:
    names = callees_first(named_by(op), lambda name: named_by(symbols[name]))
    return [each for holder in (op, *(symbols[name] for name in names)) for each in walk(holder)]


def _may_run_at_once(phase: ir.Operation, symbols: Symbols) -> bool:
    """A phase without a loop or a call is over before another thread could start.

    MPI is left to the first thread. And a program gets away with storing the same number from every thread, but the
    adjoint of that would not.
    """
    if not find(phase, "scf.for", "scf.while", *_CALLS):
        return False
    if any(_takes_turns(op) or _name_called(op).startswith("MPI_") for op in _reached(phase, symbols)):
        return False
    stores = [
        op for op in ops_in(body_of(phase)) if op.name in _STORES and isinstance(op.operands[0].type, ir.FloatType)
    ]
    return all(_varies_in(list(store.operands)[1:], phase) for store in stores)


def _varies_in(values: Sequence[ir.Value], phase: ir.Operation) -> bool:
    return any(is_defined_in(each, phase) for each in values)


def _run_in_turn(phase: ir.Operation) -> None:
    with ir.InsertionPoint(phase), phase.location, build.loop_nest([phase.operands[1]]) as thread:
        clone_body(body_of(phase), thread)
    phase.erase()


def _refuse_waiting(loop: ir.Operation) -> None:
    """A thread may not run until another has finished its phase, so it cannot wait for that one."""
    for op in find(loop, "scf.while"):
        inside = walk(op)
        listens = any(
            _name_called(each) == openmp.FLUSH or (each.name == "llvm.load" and not llvm.is_plain(each))
            for each in inside
        )
        acts = any(each.name in (*_STORES, *_UPDATES, "func.call") for each in inside)
        if listens and not acts and not _has_barrier(op):
            message = "cannot differentiate a loop in which one thread waits for another"
            raise DifferentiationError(op.location, message, hint="wait at a barrier")
