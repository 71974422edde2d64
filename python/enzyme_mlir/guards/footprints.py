"""The cells that one load or store touches in a whole nest of loops, where that is known before the nest runs.

    for i in [0, n)                      the index is linear in i and in j, so it is least and greatest at corners:
      for j in [0, m)                    (0, 0), (0, m - 1), (n - 1, 0), (n - 1, m - 1)
        load x[i * m + j]

The range must be tight, since another array may begin right beside this one. So the nest is rectangular, and the access
is made in every iteration. A bound or a stride may be computed inside the nest, if it is the same each time.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.traversal import body_of, defining_op, is_defined_in
from enzyme_mlir.native.mlir_library import is_pure, pointer_of

_DEEPEST = 4
_WRITES = ("memref.store", "memref.atomic_rmw")
_SUMS = ("arith.addi", "arith.subi", "arith.index_cast", "arith.extsi")


@dataclass(frozen=True)
class Footprint:
    """An access, and the loops around it over which its range of cells can be computed ahead."""

    access: ir.Operation
    loops: tuple[ir.Operation, ...]
    """Innermost first."""

    @staticmethod
    def of(access: ir.Operation) -> Footprint:
        """Take in as many loops as possible. Only an access to one cell of a memref with one axis gets any."""
        loops: list[ir.Operation] = []
        outer = access.parent
        while _has_one_index(access) and outer.name == "scf.for" and len(loops) < _DEEPEST:
            if "unsignedCmp" in outer.attributes or is_defined_in(buffer_of(access), outer):
                break
            if any(_counters_in(bound, [outer]) != set() for loop in loops for bound in list(loop.operands)[:3]):
                break
            if _counters_in(access.operands[-1], [*loops, outer]) is None:
                break
            loops.append(outer)
            outer = outer.parent
        return Footprint(access, tuple(loops))

    def indices(self) -> tuple[ir.Value, ir.Value]:
        """Build the least index and one past the greatest. They are equal if the nest does not run."""
        ends, runs = [], []
        for loop in self.loops:
            lower, upper, step = (self._ahead(bound, {}) for bound in list(loop.operands)[:3])
            distance = build.integer("subi", build.integer("subi", upper, 1), lower)
            last = build.integer("addi", lower, build.integer("muli", build.integer("divui", distance, step), step))
            ends.append((lower, last))
            runs.append(build.compare("slt", lower, upper))
        corners = [self._index_at(counters) for counters in product(*ends)]
        least, greatest = (
            functools.reduce(functools.partial(build.integer, each), corners) for each in ("minsi", "maxsi")
        )
        is_run = functools.reduce(functools.partial(build.integer, "andi"), runs)
        return least, build.select(is_run, build.integer("addi", greatest, 1), least)

    def _index_at(self, counters: Sequence[ir.Value]) -> ir.Value:
        return self._ahead(self.access.operands[-1], dict(zip(map(_counter_of, self.loops), counters, strict=True)))

    def _ahead(self, value: ir.Value, mapping: ValueMap) -> ir.Value:
        if value not in mapping and is_defined_in(value, self.loops[-1]):
            op = value.owner.operation
            for operand in op.operands:
                self._ahead(operand, mapping)
            clone(op, mapping)
        return mapping.get(value, value)


def reads_before_writing(read: ir.Operation, write: ir.Operation, loops: Sequence[ir.Operation]) -> bool:
    """Whether each iteration would read its own cell before it writes that cell, if the two buffers were one.

    A function may then work in place, as `out[i] = 2 * in[i]` does.
    """
    if (read.name, write.name) == ("affine.load", "affine.store"):
        are_alike = read.attributes["map"] == write.attributes["map"] and read.attributes["map"].value.is_permutation
    else:
        are_alike = (read.name, write.name) == ("memref.load", "memref.store")
    if not are_alike or not _comes_before(read, write):
        return False
    indices = list(read.operands)[1:]
    if indices != list(write.operands)[2:] or any(loop.name not in ("scf.for", "affine.for") for loop in loops):
        return False
    used = [_counters_in(index, loops) for index in indices] if loops else []
    return None not in used and len({counter for each in used for counter in each or ()}) == len(loops)


def _comes_before(first: ir.Operation, second: ir.Operation) -> bool:
    """Whether `first` runs before `second`, in the same iteration of every loop around them."""
    while second.block != first.block and second.parent.name == "scf.if":
        second = second.parent
    return second.block == first.block and first.is_before_in_block(second)


def buffer_of(access: ir.Operation) -> ir.Value:
    """The memref of an access to one cell."""
    return access.operands[1 if access.name in _WRITES else 0]


def _has_one_index(op: ir.Operation) -> bool:
    return op.name in ("memref.load", *_WRITES) and buffer_of(op).type.rank == 1


def _counter_of(loop: ir.Operation) -> ir.Value:
    return body_of(loop).arguments[0]


def _counters_in(index: ir.Value, loops: Sequence[ir.Operation]) -> set[ir.Value] | None:
    """The counters that an index depends on, or None unless it is linear in each."""

    @functools.cache
    def counters_in(value: ir.Value) -> set[ir.Value] | None:
        if not is_defined_in(value, loops[-1]):
            return set()
        op = defining_op(value)
        if op is None:
            return {value} if value in [_counter_of(loop) for loop in loops] else None
        if len(op.regions) or not is_pure(pointer_of(op)):
            return None
        parts = [*map(counters_in, op.operands)]
        known = [part for part in parts if part is not None]
        is_linear = op.name in _SUMS or (op.name == "arith.muli" and len(known) == 2 and known[0].isdisjoint(known[1]))
        return set().union(*known) if len(known) == len(parts) and (is_linear or not any(known)) else None

    return counters_in(index)
