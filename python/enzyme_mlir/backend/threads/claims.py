"""Plain adds in place of the atomic ones of a thread's share, where the thread can say beforehand where they go.

The adjoint of a parallel loop adds atomically wherever two iterations might meet. Behind C's pointers that is nearly
everywhere, though they hardly ever do. So before a loop a thread *claims* the ranges of memory that it will add to:

    for i in a..b:                          for each of a few pieces p..q of a..b:
        atomically dx[i] += ...                 claim dx[p..q] and dw[0..m]
        for j in 0..m:               ->         for i in p..q:  dx[i] += ...;  for j in 0..m:  dw'[j] += ...
            atomically dw[j] += ...             release

`frontend/clang/runtime/claims.c` grants a range that no other thread has. Otherwise the thread adds to a zeroed copy,
if that is cheap and the loop does nothing else with those cells, or it waits. The pieces keep a wait short: the ends of
two neighbours' blocks overlap in a stencil, but the threads come to them at different times.

An add whose address is read from memory stays atomic. Its thread claims the right to add atomically anywhere.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import reduce

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.aliases import allocation_of, may_alias
from enzyme_mlir.backend.threads.ranges import Interval, Place, Ranges, is_bounded, moves_with, place_of
from enzyme_mlir.backend.threads.workload import estimate_work
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.accumulations import ADDF
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, count, is_loop, keep_as_written
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, defining_op, find, has_uses, ops_in, walk

PREFIX = "enzyme.claim_"
_ACCESSES = ("memref.load", "memref.store", "memref.atomic_rmw", "llvm.load", "llvm.store", "llvm.atomicrmw")
_LONG = 1 << 20
"""A guess at the work of a `while` loop."""
_TOUCH_NO_CELL = ("scf.", "cf.assert", "memref.alloc", "memref.dealloc", "llvm.alloca")


class _Use(IntEnum):
    """What a loop does with a range. One that it only adds to is given by the size of its floats instead."""

    OTHER = 0
    """It loads or stores, so a copy of the same cells would mislead it."""
    IN_PLACE = 1
    """It adds, but not to a copy."""


@dataclass
class _Plan:
    """The accesses in one op, by their roots."""

    op: ir.Operation
    adds: dict[ir.Value, list[tuple[ir.Operation, Place]]] = field(default_factory=lambda: defaultdict(list))
    others: dict[ir.Value, list[tuple[ir.Operation, Place]]] = field(default_factory=lambda: defaultdict(list))
    copyable: list[ir.Value] = field(default_factory=list)
    stays_atomic: bool = False


def is_shadow_add(op: ir.Operation) -> bool:
    """The program's own atomic updates are ops of the `llvm` dialect, and stay as they are."""
    return op.name == "memref.atomic_rmw" and op.attributes["kind"].value == ADDF and not has_uses(op.result)


def make_plain(atomic: ir.Operation) -> None:
    """For an add that no other thread can meet."""
    term, buffer, *indices = atomic.operands
    with ir.InsertionPoint(atomic), atomic.location:
        build.store(add(build.load(buffer, indices), term), buffer, indices)
    atomic.erase()


def claim_ranges(share: ir.Operation, symbols: Symbols, atomic_callees: Collection[str]) -> None:
    """For the function that each thread of a team runs. The `atomic_callees` add atomically, or call one that does."""
    for op in filter(is_shadow_add, find(share, "memref.atomic_rmw")):
        if _is_own(op.operands[1]):
            make_plain(op)
    nests = _nests(body_of(share), atomic_callees)
    if any(_plan(nest, atomic_callees).adds for nest in nests):
        for nest in nests:
            with ir.InsertionPoint(nest), nest.location:
                _claim_in_pieces(nest, symbols, atomic_callees)


def _is_own(buffer: ir.Value) -> bool:
    """Whether the share allocates it. No other thread can learn of it before the share ends."""
    maker = defining_op(buffer)
    while maker is not None and (is_view(maker) or maker.name == "llvm.getelementptr"):
        maker = defining_op(maker.operands[0])
    is_block = maker is not None and (
        maker.name == "llvm.alloca" or (maker.name == "llvm.call" and libc.allocator_of(maker))
    )
    return bool(is_block) or allocation_of(buffer) is not None


def _adds_atomically(op: ir.Operation) -> bool:
    return op.name == "memref.atomic_rmw" or llvm.is_atomic_sum(op)


def _nests(block: ir.Block, atomic_callees: Collection[str]) -> list[ir.Operation]:
    """The outermost ops with atomic adds, other than branches."""
    found = []
    for op in ops_in(block):
        if op.name in ("scf.if", "scf.index_switch"):
            found += [nest for arm in blocks_in(op) for nest in _nests(arm, atomic_callees)]
        elif any(map(_adds_atomically, walk(op))) or any(name in atomic_callees for name in named_by(op)):
            found.append(op)
    return found


def _plan(op: ir.Operation, atomic_callees: Collection[str]) -> _Plan:
    plan, unseen = _Plan(op), list[ir.Operation]()
    plan.stays_atomic = any(name in atomic_callees for name in named_by(op))
    for inner in walk(op):
        if inner.name not in _ACCESSES:
            unseen += [] if _touches_no_shadow(inner) else [inner]
        elif _may_hold_floats(inner):
            place = place_of(inner, op)
            place = place if place is not None and is_bounded(place, op) else None
            if place is not None and is_shadow_add(inner):
                plan.adds[place.root].append((inner, place))
            elif _adds_atomically(inner):
                plan.stays_atomic = True
            elif place is not None:
                plan.others[place.root].append((inner, place))
            else:
                unseen.append(inner)
    if plan.stays_atomic and is_loop(op):  # Only a copy helps now, and what moves along is too large for one.
        for root in [root for root, adds in plan.adds.items() if any(moves_with(p, Loop(op)) for _, p in adds)]:
            del plan.adds[root]
    for root, adds in plan.adds.items():
        sizes = {place.type for _, place in adds}
        is_only_added_to = root not in plan.others and not any(_may_meet(adds[0][0], each) for each in unseen)
        is_aligned = all(term[-1] % size_of(place.type) == 0 for _, place in adds for term in place.terms)
        if is_only_added_to and is_aligned and sizes in ({ir.F32Type.get()}, {ir.F64Type.get()}):
            plan.copyable.append(root)
    if plan.stays_atomic:
        plan.adds = {root: plan.adds[root] for root in plan.copyable}
    return plan


def _touches_no_shadow(op: ir.Operation) -> bool:
    if op.name == "llvm.call":
        callee = libc.called_by(op)
        return callee.is_pure or callee.is_inactive or callee.manages_memory
    return op.name.startswith(_TOUCH_NO_CELL) or has_no_effects(op)


def _buffer_of(access: ir.Operation) -> ir.Value | None:
    is_of_buffer = access.name in _ACCESSES and access.name.startswith("memref.")
    return access.operands[access.name != "memref.load"] if is_of_buffer else None


def _may_hold_floats(access: ir.Operation) -> bool:
    moved = access.operands[0] if access.name.endswith("store") else access.result
    buffer = _buffer_of(access)
    return (
        not isinstance(moved.type, ir.IntegerType | ir.IndexType)
        and not llvm.is_pointer(moved.type)
        and not (buffer is not None and _is_own(buffer))
    )


def _may_meet(atomic: ir.Operation, other: ir.Operation) -> bool:
    buffer = _buffer_of(other)
    return buffer is None or may_alias(atomic.operands[1], buffer)


def _claim_in_pieces(nest: ir.Operation, symbols: Symbols, atomic_callees: Collection[str]) -> None:
    plan = _plan(nest, atomic_callees)
    places = [place for adds in plan.adds.values() for _, place in adds]
    if not is_loop(nest) or not (loop := Loop(nest)).is_normal or not any(moves_with(p, loop) for p in places):
        _claim(plan, symbols)
        return

    def run_piece(start: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        stop = build.integer("minsi", build.integer("addi", start, length), loop.upper)
        piece = nest.clone().operation
        for position, value in enumerate([start, stop, loop.step, *carried]):
            piece.operands[position] = value
        with ir.InsertionPoint(piece):
            _claim(_plan(piece, atomic_callees), symbols)
        return list(piece.results)

    (pieces,) = symbols.call(f"{PREFIX}pieces", [estimate_work(loop)], [ir.IndexType.get()])
    length = build.integer("maxsi", build.integer("ceildivui", loop.trips(), pieces), 1)
    replace(nest, list(keep_as_written(count(loop.lower, loop.upper, length, loop.initial, run_piece)).results))


def _claim(plan: _Plan, symbols: Symbols) -> None:
    """Build the claim before the op and the release after it, and make the adds plain."""
    op, ranges = plan.op, Ranges(plan.op)

    def note(root: ir.Value, accesses: Sequence[tuple[ir.Operation, Place]], use: int) -> None:
        span = reduce(Interval.hull, (ranges.bytes_at(place) for _, place in accesses))
        address = root if llvm.is_pointer(root.type) else build.value(VIEW, [root], llvm.pointer())
        numbers = [build.cast_index(each, llvm.integer()) for each in (span.low, span.high, build.index(use))]
        marks.BORROWS.put(llvm.call_library(symbols, f"{PREFIX}note", [address, *numbers]))

    for root, adds in plan.adds.items():
        note(root, adds, size_of(adds[0][1].type) if root in plan.copyable else _Use.IN_PLACE)
    copied = [plan.adds[root][0][0] for root in plan.copyable]
    for root, accesses in plan.others.items():
        if any(_may_meet(each, accesses[0][0]) for each in copied):
            note(root, accesses, _Use.OTHER)
    work = estimate_work(Loop(op)) if is_loop(op) else build.index(_LONG if len(op.regions) else 0)
    flags = [build.cast_index(ranges.is_sound, work.type, unsigned=True), build.index(plan.stays_atomic)]
    symbols.call(f"{PREFIX}take", [work, *flags])
    with ir.InsertionPoint.after(op):
        symbols.call(f"{PREFIX}release", [])
    for number, (root, adds) in enumerate(plan.adds.items()):
        if root in plan.copyable:  # Moving the index, and not the root, keeps what is known of the root's aliases.
            (shift,) = symbols.call(f"{PREFIX}shift", [build.index(number)], [work.type])
            for atomic, _ in adds:
                with ir.InsertionPoint(atomic):
                    last = len(atomic.operands) - 1
                    atomic.operands[last] = build.integer("addi", atomic.operands[last], shift)
    for atomic in [atomic for adds in plan.adds.values() for atomic, _ in adds]:
        make_plain(atomic)
