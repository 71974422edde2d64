"""Which ops a kernel can hold, and which loops can be its threads.

A *nest* is a loop whose iterations may run in any order, with the loops of that kind that are directly inside it:

    for i in 0..m:
        a = x[i]                    loads and arithmetic between the loops are repeated in each thread
        for j in 0..n:              its bounds do not depend on `i`, and nothing follows it
            y[i, j] = a * z[j]

It has a thread for each `(i, j)`. Any loop further in runs inside the thread.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.analysis.dependence import are_apart, is_reorderable, shared_accesses
from enzyme_mlir.analysis.reductions import Total, total_at
from enzyme_mlir.backend.device.mapping.scratch import has_only_private_buffers
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import clone, clone_body
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import walk

_DIALECTS = ("arith.", "math.", "complex.", "index.", "ub.", "affine.", "scf.", "memref.", "vector.", "cf.assert")
_ONLY_ON_THE_HOST = ("memref.get_global", "vector.print")
_REDUCIBLE = ("f32", "f64", "i32", "i64", "index")


def fits_in_kernel(op: ir.Operation) -> bool:
    """Whether a thread can run the op and all that is in it."""
    return all(map(_is_known_to_threads, walk(op))) and has_only_private_buffers(op)


def _is_known_to_threads(op: ir.Operation) -> bool:
    if op.name in _ONLY_ON_THE_HOST:
        return False
    is_plain_llvm = op.name.startswith(("llvm.", "builtin.")) and op.name != "llvm.mlir.addressof"
    return op.name.startswith(_DIALECTS) or (is_plain_llvm and has_no_effects(op))


@dataclass(frozen=True)
class Nest:
    """Loops, outermost first, and how they update the values that they all carry."""

    loops: list[Loop]
    totals: list[Total]

    @staticmethod
    def at(loop: Loop) -> Nest | None:
        """None if the iterations of the loop cannot be threads."""
        totals = [total for position in range(len(loop.carried)) if (total := total_at(loop, position))]
        if len(totals) < len(loop.carried) or not all(total.is_reorderable for total in totals):
            return None
        if any(str(each.type) not in _REDUCIBLE for each in loop.carried):
            return None
        if not _is_free(loop) or not fits_in_kernel(loop.op):
            return None
        loops = [loop]
        while (inner := _only_work_of(loops[-1], loop)) is not None and _is_free(inner):
            loops.append(inner)
        return Nest(loops, totals)

    @property
    def op(self) -> ir.Operation:
        return self.loops[0].op

    @property
    def known_threads(self) -> int | None:
        trips = [known_trips(loop) for loop in self.loops]
        return None if None in trips else math.prod(each or 0 for each in trips)

    def iteration(self, trips: Sequence[ir.Value], number: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        """Build one of the whole nest. The innermost loop runs fastest, so adjacent threads touch adjacent cells."""
        *outer, innermost = self.loops
        steps = zip(self.loops[::-1], gpu.unflattened(number, trips[::-1]), strict=True)
        mapping = {loop.counter: build.integer("addi", loop.lower, step) for loop, step in steps}
        for op in (op for loop in outer for op in loop.ops[:-1]):
            clone(op, mapping)
        return clone_body(innermost.body, [mapping[innermost.counter], *carried], mapping)

    def contended(self) -> list[Access]:
        """The accumulations that may meet an access of another thread."""
        found = [access for loop in self.loops for access in contended_in(loop)]
        return list({access.op: access for access in found}.values())


def contended_in(loop: Loop) -> list[Access]:
    """The accumulations that may meet one of another iteration."""
    adding = {
        buffer: sums
        for buffer, accesses in shared_accesses(loop).items()
        if (sums := [access for access in accesses if access.kind is Kind.ACCUMULATE])
    }
    contended: dict[ir.Value, list[Access]] = {}
    for first, second in combinations_with_replacement(adding, 2):
        pairs = product(adding[first], adding[second])
        if may_alias(first, second) and not all(are_apart(one, two, loop) for one, two in pairs):
            contended |= {first: adding[first], second: adding[second]}
    return [access for accesses in contended.values() for access in accesses]


def _is_free(loop: Loop) -> bool:
    return (loop.is_parallel and loop.is_normal) or is_reorderable(loop, may_fail=True)


def _only_work_of(loop: Loop, outermost: Loop) -> Loop | None:
    """The loop that ends the body, if what precedes it may be repeated in each of its iterations."""
    if not loop.ops or not is_loop(loop.ops[-1]):
        return None
    inner = Loop(loop.ops[-1])
    if any(map(outermost.defines, inner.bounds)) or (inner.initial, inner.results) != (loop.carried, loop.yielded):
        return None
    return inner if all(_may_repeat(op, inner) for op in loop.ops[:-1]) else None


def _may_repeat(op: ir.Operation, loop: Loop) -> bool:
    if op.name != "memref.load":
        return has_no_effects(op) and not len(op.regions)
    writes = (access for access in accesses_in(loop.op) if access.kind is not Kind.LOAD)
    return is_transparent(loop.op, may_fail=True) and not any(may_alias(op.operands[0], each.buffer) for each in writes)
