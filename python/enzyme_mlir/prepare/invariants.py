"""Moving a call or an inner loop out of a loop that does not change its result.

    for i in 0..n:                          t = total(w) if 0 < n else 0
        p[i] = w[i] / total(w)      ->      for i in 0..n:
                                                p[i] = w[i] / t

LLVM would do this for the function itself. It cannot for the derivative, where each run adds to a shadow, and so a
gradient would be quadratic where its primal is linear.

A check that ends the program moves too, such as that of the size of a `std::vector` which each iteration makes. A loop
with such a call could be neither replayed nor vectorised.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.aliases import ALLOCATIONS, allocation_of, escapes, is_exclusive, may_alias
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, branch_or
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import blocks_in, captured_by, find, is_defined_in, ops_in, walk
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.prepare.hoisting import hoist_pure_ops

_CONTROL = ("scf.for", "scf.if", "scf.while", "scf.index_switch", "scf.yield", "scf.condition", "func.return")
_NUMBERS = ir.FloatType | ir.IntegerType | ir.IndexType

Prepared = Callable[[str], ir.Operation | None]


def hoist_invariant_work(function: ir.Operation, prepared: Prepared) -> None:
    """Inner loops come first, so that work leaves as many loops as it can."""
    writes_of = _Writes(prepared)
    for loop in map(Loop, reversed(find(function, "scf.for"))):
        _hoist_checks(loop, writes_of)
        while (work := _next_invariant(loop, writes_of)) is not None:
            with ir.InsertionPoint(loop.op), work.location:
                unused = [build.constant(result.type, 0) for result in work.results]
                results = branch_or(loop.runs(), functools.partial(_results_of_copy, work), unused)
            replace(work, results)
            hoist_pure_ops(loop.op)


def _hoist_checks(loop: Loop, writes_of: _Writes) -> None:
    """Those that come before anything that the program could notice."""
    for op in loop.ops if any(map(_is_check, loop.ops)) else ():
        if _is_check(op) and not any(map(loop.defines, (*op.operands, *captured_by(op)))):
            op.move_before(loop.op)
            with ir.InsertionPoint(op), op.location:
                op.operands[0] = build.select(loop.runs(), op.operands[0], loop.runs())
        elif (written := writes_of(op)) is None or not all(_is_made_in(buffer, loop.op) for buffer in written):
            return


def _is_check(op: ir.Operation) -> bool:
    arms = blocks_in(op) if op.name == "scf.if" else []
    return len(arms) == 1 and libc.called_by(ops_in(arms[0])[0]).stops_program


def _is_made_in(buffer: ir.Value, op: ir.Operation) -> bool:
    allocation = allocation_of(buffer)
    return allocation is not None and is_defined_in(allocation.result, op)


def _results_of_copy(op: ir.Operation) -> list[ir.Value]:
    return list(op.clone().results)


def _next_invariant(loop: Loop, writes_of: _Writes) -> ir.Operation | None:
    candidates = [op for op in loop.ops if _gives_numbers_slowly(op) and not any(map(loop.defines, op.operands))]
    candidates = [op for op in candidates if not any(map(loop.defines, captured_by(op))) and writes_of(op) == []]
    written = writes_of(loop.op) if candidates else None
    if written is None:
        return None
    return next((op for op in candidates if not any(_may_read(op, buffer) for buffer in written)), None)


def _gives_numbers_slowly(op: ir.Operation) -> bool:
    if not len(op.results) or not (op.name == "func.call" or len(op.regions)):
        return False
    is_slow = op.name in ("func.call", "scf.for", "scf.while") or find(op, "func.call", "scf.for", "scf.while")
    return bool(is_slow) and all(isinstance(result.type, _NUMBERS) for result in op.results)


def _may_read(op: ir.Operation, buffer: ir.Value) -> bool:
    """Whether `op` may read a cell of the buffer."""
    inside = walk(op)
    reads_unseen = any(each.name in ("func.call", "llvm.load") for each in inside)
    if reads_unseen and (not is_exclusive(buffer) or escapes(root_of(buffer))):
        return True
    return any(each.name == "memref.load" and may_alias(each.operands[0], buffer) for each in inside)


class _Writes:
    """Gives the buffers from outside that an op writes. None if it does anything but compute, read and write those."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._only_reads: dict[str, bool] = {}

    def __call__(self, op: ir.Operation) -> list[ir.Value] | None:
        written = []
        for each in walk(op)[op.name == "func.func" :]:
            if each.name in ("memref.store", "memref.dealloc"):
                buffer = each.operands[each.name == "memref.store"]
                if not _is_made_in(buffer, op):
                    written.append(buffer)
            elif not self._writes_nothing(each):
                return None
        return written

    def _writes_nothing(self, op: ir.Operation) -> bool:
        if op.name == "func.call":
            if (name := op.attributes["callee"].value) not in self._only_reads:
                self._only_reads[name] = self._examine_callee(name)
            return self._only_reads[name]
        if op.name == "llvm.load":
            return llvm.is_plain(op)
        return op.name in (*_CONTROL, *ALLOCATIONS, "memref.load") or has_no_effects(op)

    def _examine_callee(self, name: str) -> bool:
        callee, self._only_reads[name] = self._prepared(name), False  # A recursion counts as writing.
        return callee is not None and self(callee) == []
