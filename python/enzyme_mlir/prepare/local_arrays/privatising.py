"""A scratch array from outside a loop becomes one for each iteration.

    t = alloc(d)                                for i in 0..n:
    for i in 0..n:                                  t = alloc(d)
        for j in 0..d:  t[j] = ...                  for j in 0..d:  t[j] = ...
        for j in 0..d:  s += t[j]                   for j in 0..d:  s += t[j]
                                                    dealloc(t)

The iterations then no longer meet in memory. Each can be replayed from a tape of its own, or run in a lane or a thread.
The back end takes the allocation out of the loop again, once it has reordered them.

A loop body is a *home* of the array if it writes each cell before it reads it (`analysis/coverage.py`). We look for the
innermost homes that hold all the loads of a loop nest. The code after the nest must not need what the nest wrote.

The shadow of a private array is cleared in every iteration. So the array must be small, or be in use to its end, or
be cut down to the part that is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import groupby

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.coverage import Coverage, is_at_most
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import blocks_in
from enzyme_mlir.prepare.local_arrays.uses import LocalArray, local_arrays

_SMALL = 64
"""So many cells cost next to nothing to clear."""


@dataclass(frozen=True)
class _Home:
    loop: Loop
    accesses: list[Access]
    rows: Polynomial | None = None
    """How much of the first axis it uses, unless it takes the whole array."""


def privatise_scratch(function: ir.Operation) -> bool:
    """Returns whether there was any."""
    arrays = local_arrays(function)
    found = len(arrays)
    for array in arrays:  # A private array may in turn have homes further in.
        homes = _HomeFinder(array).homes()
        with array.allocation.location:
            arrays += [_move_in(array, home) for home in homes]
    return len(arrays) > found


class _HomeFinder:
    def __init__(self, array: LocalArray) -> None:
        self._array = array
        self._coverage = Coverage(array.allocation, array.accesses)

    def homes(self) -> list[_Home]:
        """The code between the nests keeps the original array. Before the first, it may read anything."""
        ops = self._coverage.ops_in(self._array.allocation.block)
        found = [(op, self._homes_in(op)) for op in ops]
        stretches = [(has_homes, [*group]) for has_homes, group in groupby(found, key=lambda each: bool(each[1]))]
        homes: list[_Home] = []
        for has_homes, stretch in reversed(stretches):
            if has_homes:
                homes += [home for _, inside in stretch for home in inside or ()]
            elif not self._coverage.is_self_contained([op for op, _ in stretch]):
                break
        return homes

    def _homes_in(self, op: ir.Operation) -> list[_Home] | None:
        """None unless they hold all the loads in the op."""
        if all(access.kind is Kind.STORE for access in self._coverage.accesses_in([op])):
            return []
        inner = [self._homes_in(nested) for block in blocks_in(op) for nested in self._coverage.ops_in(block)]
        if inner and None not in inner:
            return [home for homes in inner for home in homes or ()]
        return [home] if is_loop(op) and (home := self._as_home(Loop(op))) else None

    def _as_home(self, loop: Loop) -> _Home | None:
        coverage, type_ = self._coverage, self._array.buffer.type
        ops = coverage.ops_in(loop.body)
        if not coverage.is_self_contained(ops):
            return None
        accesses, written = coverage.accesses_in(ops), coverage.written_by(ops)
        if (type_.has_static_shape and math.prod(type_.shape) <= _SMALL) or any(map(coverage.reaches_end, written)):
            return _Home(loop, accesses)
        stores = [access for access in accesses if access.kind is Kind.STORE]
        for first, last in (box.axes[0] for box in written if box.axes):
            starts_early = first.constant is not None and first.constant <= _SMALL
            is_fixed = starts_early and not any(map(loop.defines, last.unknowns))
            if is_fixed and all(is_at_most(store.subscripts[0], last, store.op) for store in stores):
                return _Home(loop, accesses, last + 1)
        return None


def _move_in(array: LocalArray, home: _Home) -> LocalArray:
    type_, sizes = array.buffer.type, list(array.allocation.operands)
    if home.rows is not None:
        with ir.InsertionPoint(home.loop.op):  # A load of the first cell may run though nothing is written.
            sizes[: type_.is_dynamic_dim(0)] = [build.integer("maxsi", home.rows.build(), 1)]
        type_ = ir.MemRefType.get([build.DYNAMIC, *type_.shape[1:]], type_.element_type)
    with ir.InsertionPoint.at_block_begin(home.loop.body):
        attributes = attributes_of(array.allocation) | {"operandSegmentSizes": build.segments(len(sizes), 0)}
        private = build.value("memref.alloc", sizes, type_, **attributes)
    with ir.InsertionPoint(home.loop.terminator):
        build.dealloc(private)
    for access in home.accesses:
        access.op.operands[int(access.kind is Kind.STORE)] = private
    return LocalArray(private.owner.operation, [Access(access.op, access.kind) for access in home.accesses])
