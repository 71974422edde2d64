"""Fusing the outer loops of nests that stream through the same arrays, so that a row is used while it is in the cache.

    for i: for j: e[i, j] = exp(x[i, j])              for i:
    for i: s[i] = sum of e[i, j]                          for j: row[j] = exp(x[i, j])
    for i: for j: y[i, j] = e[i, j] / s[i]                s[i] = sum of row[j]
                                                          for j: y[i, j] = row[j] / s[i]

Two nests are fused if their ranges are the same, and they meet only within one iteration. A buffer that the fused loop
has to itself then shrinks to one row. The inner loops stay as they are, and we take only nests whose innermost loops
are sure to get the lanes, so that no nest loses a choice to its neighbour.
"""

from __future__ import annotations

from functools import cached_property
from itertools import product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import has_distinct_cells, may_alias
from enzyme_mlir.analysis.dependence import is_reorderable, loops_around
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.backend.vectorise.planning import classify
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import blocks_in, captured_by, constant_of, defining_op, ops_in, users_of

_SHORTEST_ROW = 32
_FARTHEST = 12
"""How many loops may come between the two."""
_MOST_ACCESSES = 64


def fuse_rows(root: ir.Operation) -> None:
    for block in blocks_in(root):
        if len(nests := [Loop(op) for op in ops_in(block) if is_loop(op) and len(loop_ops(op)) > 1]) > 1:
            for nest in nests:
                _count_upwards(nest)
            _fuse_in(block)
        for op in ops_in(block):
            fuse_rows(op)


def _count_upwards(loop: Loop) -> None:
    """An adjoint runs last to first, but one whose iterations only add need not."""
    if not loop.is_normal or loop.carried or constant_of(loop.lower) != 0:
        return
    users, from_the_end = users_of(loop.counter), Polynomial.of(loop.upper) - Polynomial.of(loop.counter) - 1
    counts_down = all(user.name == "arith.subi" and Polynomial.of(user.result) == from_the_end for user in users)
    if users and counts_down and is_reorderable(loop):
        for user in users:
            replace(user, [loop.counter])


class _Step:
    """An op of the block."""

    def __init__(self, op: ir.Operation) -> None:
        self.op = op

    @cached_property
    def accesses(self) -> list[Access]:
        return accesses_in(self.op)

    @cached_property
    def is_known(self) -> bool:
        return self.op.name == "memref.dealloc" or is_transparent(self.op)

    @cached_property
    def _touched(self) -> set[tuple[ir.Value, Kind]]:
        freed = [(self.op.operands[0], Kind.STORE)] if self.op.name == "memref.dealloc" else []
        return {*freed, *((access.buffer, access.kind) for access in self.accesses)}

    @cached_property
    def _taken(self) -> set[ir.Value]:
        return {*self.op.operands, *captured_by(self.op)}

    def uses(self, earlier: _Step) -> bool:
        return not self._taken.isdisjoint(earlier.op.results)

    def must_follow(self, earlier: _Step) -> bool:
        return self.uses(earlier) or any(
            (kind, its_kind) != (Kind.LOAD, Kind.LOAD) and may_alias(buffer, its_buffer)
            for (buffer, kind), (its_buffer, its_kind) in product(self._touched, earlier._touched)
        )

    @cached_property
    def rows(self) -> set[ir.Value]:
        """If it is a nest, the buffers of which each iteration runs over a part of its own."""
        loop = Loop(self.op) if is_loop(self.op) and len(self.accesses) <= _MOST_ACCESSES else None
        if loop is None or not loop.is_normal or loop.is_parallel or loop.is_final or not self.is_known:
            return set()
        inner = [access for access in self.accesses if loops_around(access, loop)]
        return {each.buffer for each in inner if any(loop.counter in index.unknowns for index in each.subscripts[:-1])}

    @cached_property
    def is_streaming(self) -> bool:
        loop = Loop(self.op)
        leaves = [Loop(op) for op in loop_ops(self.op) if len(loop_ops(op)) == 1]
        if any(_is_reused(access, loop) for access in self.accesses) or not all(map(_runs_along_rows, leaves)):
            return False
        return classify(loop) is not None and is_reorderable(loop)


def _runs_along_rows(leaf: Loop) -> bool:
    if (trips := known_trips(leaf)) is not None and trips < _SHORTEST_ROW:
        return False
    for access in accesses_in(leaf.op):
        *others, last = access.subscripts or [Polynomial()]
        step, start = last.split(leaf.counter)
        if step.constant not in (0, 1) or any(leaf.defines(x) for each in (*others, start) for x in each.unknowns):
            return False
    return classify(leaf) is not None and is_reorderable(leaf)


def _is_reused(access: Access, loop: Loop) -> bool:
    """Whether each iteration runs over the same matrix. Then the nest is a product, which has tiles of its own."""
    unknowns = [unknown for subscript in access.subscripts for unknown in subscript.unknowns]
    return loop.counter not in unknowns and sum(each.counter in unknowns for each in loops_around(access, loop)) > 1


def _fuse_in(block: ir.Block) -> None:
    steps, position = [*map(_Step, ops_in(block)[:-1])], 0
    while position < len(steps):
        first = steps[position]
        if not first.rows or (found := _partner(first, steps[position + 1 :])) is None:
            position += 1
            continue
        second, delayed = found
        end = steps.index(second)
        passed = [step for step in steps[position + 1 : end] if step not in delayed]
        with second.op.location:
            fused = _Step(_fuse(Loop(first.op), Loop(second.op)).op)
        fused.is_streaming = True
        for step in reversed(delayed):
            step.op.move_after(fused.op)
        # These have taken the first's results, which are new values now.
        steps[position:] = [*passed, fused, *(_Step(step.op) for step in (*delayed, *steps[end + 1 :]))]
    for op in [step.op for step in steps if step.rows and step.is_streaming]:
        _shrink_buffers(Loop(op))


def _partner(first: _Step, following: list[_Step]) -> tuple[_Step, list[_Step]] | None:
    """A later nest to fuse with, and the ops between that must then come after the two."""
    delayed, loops = list[_Step](), 0
    for step in following:
        if not step.is_known or (loops := loops + is_loop(step.op)) > _FARTHEST:
            return None
        is_held_up = any(map(step.must_follow, delayed))
        if not is_held_up and first.rows & step.rows and _can_fuse(first, step):
            return step, delayed
        if is_held_up or step.must_follow(first):
            delayed.append(step)
    return None


def _can_fuse(first: _Step, second: _Step) -> bool:
    one, two = Loop(first.op), Loop(second.op)
    if second.uses(first) or any(
        Polynomial.of(a) != Polynomial.of(b) for a, b in zip(one.bounds, two.bounds, strict=True)
    ):
        return False
    if len(first.accesses) + len(second.accesses) > _MOST_ACCESSES:
        return False
    for early, late in product(first.accesses, second.accesses):
        if early.buffer == late.buffer:
            if not early.commutes_with(late) and not _own_parts(early, one) & _own_parts(late, two):
                return False
        elif (early.kind, late.kind) != (Kind.LOAD, Kind.LOAD) and may_alias(early.buffer, late.buffer):
            return False
    return first.is_streaming and second.is_streaming


def _own_parts(access: Access, loop: Loop) -> set[tuple[int, Polynomial]]:
    """The axes along which the index is the counter plus an invariant, each with that invariant."""
    if loop.defines(access.buffer) or not has_distinct_cells(access.buffer):
        return set()
    parts = enumerate(subscript.split(loop.counter) for subscript in access.subscripts)
    return {
        (axis, rest) for axis, (step, rest) in parts if step.constant == 1 and not any(map(loop.defines, rest.unknowns))
    }


def _fuse(first: Loop, second: Loop) -> Loop:
    own = len(second.carried)
    fused = second.carrying(first.initial)
    for old, new in zip([first.counter, *first.carried], [fused.counter, *fused.carried[own:]], strict=True):
        old.replace_all_uses_with(new)
    start = ops_in(fused.body)[0]
    for op in first.ops:
        op.move_before(start)
    for position, value in enumerate(first.yielded, own):
        fused.yield_at(position, value)
    replace(first.op, fused.results[own:])
    return fused


def _shrink_buffers(loop: Loop) -> None:
    for buffer in dict.fromkeys(access.buffer for access in accesses_in(loop.op)):
        allocation = defining_op(buffer)
        if allocation is None or allocation.name != "memref.alloc" or allocation.block != loop.op.block:
            continue
        users = [user for user in users_of(buffer) if user.name != "memref.dealloc"]
        if (
            buffer.type.rank > 1
            and is_contiguous(buffer.type)
            and all(_is_in_own_row(user, buffer, loop) for user in users)
        ):
            _shrink(allocation, loop)


def _is_in_own_row(user: ir.Operation, buffer: ir.Value, loop: Loop) -> bool:
    access = Access.of(user)
    return access is not None and access.buffer == buffer and access.indices[0] == loop.counter


def _shrink(allocation: ir.Operation, loop: Loop) -> None:
    buffer, type_ = allocation.result, allocation.result.type
    sizes = list(allocation.operands)[type_.is_dynamic_dim(0) :]
    with allocation.location:
        with ir.InsertionPoint.at_block_begin(loop.body):
            row = build.alloc(ir.MemRefType.get(type_.shape[1:], type_.element_type), sizes)
        with ir.InsertionPoint(loop.terminator):
            build.dealloc(row)
    for user in users_of(buffer):
        if access := Access.of(user):
            written = [] if access.kind is Kind.LOAD else [access.value]
            set_operands(user, [*written, row, *access.indices[1:]])
        else:
            user.erase()
    allocation.erase()
