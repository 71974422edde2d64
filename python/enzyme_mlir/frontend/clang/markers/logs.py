"""A tape that serves any derivative, any number of times: the log of all that a function has read.

The tape of reverse mode is used up by one sweep of one lane, and is of no use to forward mode. Where a program wants
more, the first sweep just runs the function and logs what it reads. The second differentiates a replay, which
takes those values from the log. In the replay, whatever touches memory or the outside is a *ghost*: it is there to tell
the derivative what to do with the shadows, and is erased once that is done.

    x = load p            x = next(log) + ghost load p        and the ghost becomes -0.0
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm, marks, queries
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
    """The twin of a replayed function that writes the log. It exists after `split_twins`."""
    return ir.FlatSymbolRefAttr.get(f"{name_of(function)}.recording")


@contextmanager
def logging(symbols: Symbols, log: ir.Value, *, frees: bool) -> Iterator[ir.Value]:
    """Build with this log open, or with a new one if it is null."""
    yield llvm.call_library(symbols, "enzyme.log_begin", [log], [log.type]).result
    llvm.call_library(symbols, "enzyme.log_end", [build.constant(llvm.integer(32), frees)])


def split_twins(functions: Sequence[ir.Operation], symbols: Symbols) -> None:
    """Make each function a replay, beside a copy that records. They agree on the order of the log, being copies."""
    for function in functions:
        recorder = symbols.add_copy(function, recorder_of(function).value)
        for twin, instrument in ((recorder, _record), (function, _replay)):
            for op in walk(twin)[1:]:
                with ir.InsertionPoint.after(op), op.location:
                    if op.name == "func.call" and not marks.MATH.is_on(op) and twin == recorder:
                        op.attributes["callee"] = recorder_of(symbols[op.attributes["callee"].value])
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
    for what in (what for what, is_met in obstacles.items() if is_met):
        raise DifferentiationError(op.location, f"{SUCH_A_TAPE} cannot go through {what}")
    if not op.name.startswith("llvm.") or op.name in _HARMLESS or libc.lookup(callee).is_pure:
        return False
    return op.name in _LOOKS_AT_ADDRESSES or not queries.has_no_effects(op)


def _next(type_: ir.Type, symbols: Symbols) -> ir.Value:
    size = build.constant(llvm.integer(), size_of(type_))
    return llvm.call_library(symbols, "enzyme.log_next", [size], [llvm.pointer()]).result


def _is_logged(value: ir.Value) -> bool:
    """A replay has no use for a pointer, only for its shadow."""
    return not llvm.is_pointer(value.type)


def _record(op: ir.Operation, symbols: Symbols) -> None:
    for result in filter(_is_logged, op.results):
        llvm.store(result, _next(result.type, symbols), **llvm.unaligned())


def _replay(op: ir.Operation, symbols: Symbols) -> None:
    marks.GHOST.put(op)
    if op.name in ("llvm.load", "llvm.store"):  # So that no pass forwards the one to the other.
        op.attributes["volatile_"] = ir.UnitAttr.get()
    for result in filter(_is_logged, op.results):
        logged = llvm.load(_next(result.type, symbols), result.type, **llvm.unaligned())
        result.replace_all_uses_with(logged)
        if isinstance(llvm.scalar_kinds(result.type)[0], ir.FloatType) or marks.HIDES_FLOATS.is_on(op):
            if aggregates.is_aggregate(result.type):
                raise DifferentiationError(op.location, f"{SUCH_A_TAPE} cannot go through this call")
            name = "arith.addi" if marks.HIDES_FLOATS.is_on(op) else "arith.addf"
            total = build.value(name, [logged, result], result.type)
            logged.replace_all_uses_except(total, total.owner.operation)


def erase_ghosts(module: ir.Operation) -> None:
    for op in [op for op in walk(module) if marks.GHOST.is_on(op)]:
        with ir.InsertionPoint(op), op.location:
            types = build.types_of(op.results)
            replace(op, [build.constant(t, -0.0) if isinstance(t, ir.FloatType) else llvm.zero(t) for t in types])
