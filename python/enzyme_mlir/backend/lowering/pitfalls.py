"""Steering clear of three faults of MLIR and LLVM 22.

1. MLIR promises LLVM that no stride or index of an access is negative. Those of a reversed view or of a C pointer
   may be.
2. LLVM folds `select(mask, masked_load(p, mask), other)` into one masked load. It puts that where the select was, even
   if a store to `p` comes between. The adjoint of a store has just this form: load the shadow, zero it, use the value.
3. To interleave a vector loop, LLVM asks whether a value is the same in all lanes, and follows every path through its
   operands. A chain of such values, as in two sines of a fixed cell, takes it minutes.
"""

from __future__ import annotations

import re

from mlir import ir

from enzyme_mlir.backend.loops.costs import price
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, forbid_interleaving, is_loop, keep_as_written, loop_ops
from enzyme_mlir.ir.traversal import ancestors, find, walk

_LIGHT = 16
_NO_UNSIGNED_WRAP = re.compile(r"^(  %\d+ = (?:getelementptr inbounds|mul|add)) nuw ", re.MULTILINE)


def allow_negative_offsets(program: str) -> str:
    """Remove `nuw` from the text of the LLVM IR, since the bindings cannot reach these flags.

    The pattern cannot match inside a string constant, because LLVM prints a newline there as an escape.
    """
    return _NO_UNSIGNED_WRAP.sub(r"\1 ", program)


def keep_conditional_updates_scalar(module: ir.Operation) -> None:
    """LLVM's vectoriser would make the pattern of fault 2 out of a branch that loads, stores and has a result."""
    for branch in [op for op in find(module, "scf.if") if len(op.results)]:
        loop = next(filter(is_loop, ancestors(branch)), None)
        if loop is not None and {"load", "store"} <= {op.name.rpartition(".")[2] for op in walk(branch)}:
            keep_as_written(loop)


def pin_masked_loads(module: ir.Operation) -> None:
    """Put a `freeze` after each masked load of the LLVM dialect.

    It costs nothing, and the fold does not look through it.
    """
    for load in find(module, "llvm.intr.masked.load"):
        with load.location, ir.InsertionPoint.after(load):
            frozen = build.op("llvm.freeze", [load.result], [load.result.type])
        load.result.replace_all_uses_except(frozen.result, frozen)


def interleave_only_light_loops(module: ir.Operation) -> None:
    """Forbid interleaving a heavy loop, which gains little from it. Run this while `math` ops are still whole.

    An inner loop or a call makes a loop heavy, because LLVM may unroll or inline it into a chain of any length.
    """
    for loop in map(Loop, loop_ops(module)):
        inside = walk(loop.op)[1:]
        is_light = sum(map(price, inside)) <= _LIGHT and not any(is_loop(op) or op.name == "func.call" for op in inside)
        if not (is_light or loop.is_final):
            forbid_interleaving(loop.op)
