"""Which values may differ between the threads of a team, and which blocks only some of them may run.

All threads run one body, and differ at first only in their numbers. A value *varies* if it is computed from one that
does, or if control flow that varies chooses it. The others are *uniform*. So is a load from a uniform address: were the
cell written while the threads read it, the program would have a race.

    for s = 1 to n:                     s is uniform, and all threads run the loop's body together
        if thread < s:                  the branch diverges
            x = a[s]; y = a[thread]     x is uniform, y varies
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.control import FOR_LOOPS, control_of
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import blocks_in, body_of, constant_of, find, ops_in


class Divergence:
    """For one body. The `sources` vary of themselves; the `uniform` results of ops with effects do not."""

    def __init__(self, body: ir.Block, sources: Iterable[ir.Value], uniform: Iterable[ir.Value] = ()) -> None:
        self._varying, self._uniform = set(sources), set(uniform)
        self._divergent: set[ir.Block] = set()
        known = -1
        while known < (known := len(self._varying)):
            self._visit(body, diverges=False)

    def varies(self, value: ir.Value) -> bool:
        """Whether two threads may have different values."""
        return value in self._varying

    def diverges(self, block: ir.Block) -> bool:
        """Whether some threads may run the block more often than others."""
        return block in self._divergent

    def _visit(self, block: ir.Block, *, diverges: bool) -> None:
        if diverges:
            self._divergent.add(block)
        for op in ops_in(block):
            if len(op.regions):
                parts = self._follow_control(op)
                for inner in blocks_in(op):
                    self._visit(inner, diverges=diverges or parts)
            elif any(map(self.varies, op.operands)) or not (has_no_effects(op) or is_plain_load(op)):
                self._varying.update({*op.results} - self._uniform)

    def _follow_control(self, op: ir.Operation) -> bool:
        """Returns whether the threads may part here."""
        if (control := control_of(op)) is None:
            self._varying.update([*op.results, *(each for block in blocks_in(op) for each in block.arguments)])
            return True
        parts = any(map(self.varies, control.deciders))
        if parts and op.name in FOR_LOOPS:
            self._varying.add(body_of(op).arguments[0])
        for channel in control.channels:
            if parts or any(map(self.varies, channel.values)):
                self._varying.update(channel.targets)
        return parts


def divergence_in(launch: Launch) -> Divergence:
    """Between the threads of one block."""
    ids = [each for each, size in zip(launch.thread_ids, launch.block, strict=True) if constant_of(size) != 1]
    shuffled = [result for op in find(launch.op, "gpu.shuffle") for result in op.results]
    return Divergence(launch.body, [*ids, *shuffled], uniform=[op.result for op in find(launch.op, "gpu.alloc")])


def is_plain_load(op: ir.Operation) -> bool:
    """Whether the op only reads one cell, and not in order to hear from another thread."""
    return op.name in ("memref.load", "affine.load") or (op.name == "llvm.load" and llvm.is_plain(op))
