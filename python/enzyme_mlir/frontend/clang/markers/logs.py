"""A tape that serves any derivative, any number of times: a log of all that a function has read.

The tape of reverse mode is used up by one sweep of one lane, and forward mode cannot use it. If a program wants more,
the first half of split mode just runs the function, and logs what it reads. The second half differentiates a *playback*
of the function, which takes those values from the log:

    function            recorder                         playback
    x = load p          x = load p;  log(x)              x = next(log) + ghost load p

In the playback, each op that touches memory or the outside is a *ghost*. It is there to tell the derivative what to do
with the shadows. After differentiation it is erased, and its result becomes -0.0.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.markers import pairing
from enzyme_mlir.ir import build, llvm, marks, queries, stand_ins
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import walk
from enzyme_mlir.raising import aggregates
from enzyme_mlir.support.errors import DifferentiationError

SUCH_A_TAPE = "a tape for __enzyme_fwdsplit, enzyme_nofree or enzyme_width"

_LOOKS_AT_ADDRESSES = ("llvm.icmp", "llvm.ptrtoint")
_HARMLESS = ("llvm.alloca", "llvm.intr.stacksave", "llvm.intr.stackrestore")


def recorder_of(function: ir.Operation) -> ir.Attribute:
    """The symbol of the twin that writes the log for this playback. The twin exists after `split_twins`."""
    return ir.FlatSymbolRefAttr.get(f"{name_of(function)}.recording")


@contextmanager
def logging(symbols: Symbols, log: ir.Value, *, frees: bool) -> Iterator[ir.Value]:
    """Build with this log open, or with a new one if it is null."""
    yield llvm.call_library(symbols, "enzyme.log_begin", [log], [log.type]).result
    llvm.call_library(symbols, "enzyme.log_end", [build.constant(llvm.integer(32), frees)])


def split_twins(functions: Sequence[ir.Operation], symbols: Symbols) -> None:
    """Turn each function into a playback, beside a copy that records. As copies, they agree on the order of the log."""
    for function in functions:
        recorder = symbols.add_copy(function, recorder_of(function).value)
        for twin, instrument in ((recorder, _record), (function, _play_back)):
            for op in walk(twin)[1:]:
                with ir.InsertionPoint.after(op), op.location:
                    if op.name == "func.call" and not marks.MATH.is_on(op) and twin == recorder:
                        op.attributes["callee"] = recorder_of(symbols[op.attributes["callee"].value])
                    elif pairing.is_report(op):
                        pairing.compare_through_log(op, lambda type_: _next(type_, symbols), symbols, twin == recorder)
                    elif _looks_outside(op):
                        instrument(op, symbols)


def _looks_outside(op: ir.Operation) -> bool:
    callee = llvm.callee_of(op) or ""
    has_pointers = any(map(llvm.is_pointer, build.types_of([*op.operands, *op.results])))
    obstacles = {
        "realloc": callee == "malloc_usable_size",
        "a registered rule that takes pointers": has_pointers and marks.MATH.is_on(op),
        "an MPI call": callee.startswith("MPI_") and not libc.lookup(callee).is_inactive,
        "another request": "fn" in op.attributes,
    }
    if what := next((what for what, is_met in obstacles.items() if is_met), None):
        raise DifferentiationError(op.location, f"{SUCH_A_TAPE} cannot go through {what}")
    if not op.name.startswith("llvm.") or op.name in _HARMLESS or libc.lookup(callee).is_pure:
        return False
    return op.name in _LOOKS_AT_ADDRESSES or not queries.has_no_effects(op)


def _next(type_: ir.Type, symbols: Symbols) -> ir.Value:
    size = build.constant(llvm.integer(), size_of(type_))
    return llvm.call_library(symbols, "enzyme.log_next", [size], [llvm.pointer()]).result


def _goes_in_log(value: ir.Value) -> bool:
    """A playback needs a pointer only to compare it with the shadow that is loaded beside it."""
    return not llvm.is_pointer(value.type) or value.owner.name == "llvm.load"


def _record(op: ir.Operation, symbols: Symbols) -> None:
    for result in filter(_goes_in_log, op.results):
        llvm.store(result, _next(result.type, symbols), **llvm.unaligned())


def _play_back(op: ir.Operation, symbols: Symbols) -> None:
    marks.GHOST.put(op)
    if op.name in ("llvm.load", "llvm.store"):  # So that no pass forwards the one to the other.
        op.attributes["volatile_"] = ir.UnitAttr.get()
    for result in filter(_goes_in_log, op.results):
        logged = llvm.load(_next(result.type, symbols), result.type, **llvm.unaligned())
        if llvm.is_pointer(result.type):
            known = stand_ins.replace_if(build.constant(llvm.integer(1), 1), logged, result)
            marks.LOGGED.put(known.owner)
            result.replace_all_uses_except(known, known.owner.operation)
            continue
        result.replace_all_uses_with(logged)
        if isinstance(llvm.scalar_kinds(result.type)[0], ir.FloatType) or marks.HIDES_FLOATS.is_on(op):
            if aggregates.is_aggregate(result.type):
                raise DifferentiationError(op.location, f"{SUCH_A_TAPE} cannot go through this call")
            name = "arith.addi" if marks.HIDES_FLOATS.is_on(op) else "arith.addf"
            total = build.value(name, [logged, result], result.type)
            logged.replace_all_uses_except(total, total.owner.operation)


def erase_ghosts(module: ir.Operation) -> None:
    """Erase the ghosts of a module that has been differentiated."""
    for op in [op for op in walk(module) if marks.GHOST.is_on(op)]:
        with ir.InsertionPoint(op), op.location:
            types = build.types_of(op.results)
            replace(op, [build.constant(t, -0.0) if isinstance(t, ir.FloatType) else llvm.zero(t) for t in types])
