"""Dividing a loop among threads.

The iterations are dealt into *shares*, as many as there are threads and as the work is worth. Each share has its own
running totals. Each but the first also has a zeroed copy of every buffer that iterations accumulate into together.
These are added up in order afterwards, so the result depends on the number of shares and on nothing else.

    for i in 0..n: s += f(i)      becomes      shares = min(threads, work / SHARE_WORK)
                                               on the pool, for each share k: partial[k] = loop(k-th part of 0..n)
                                               for k: s += partial[k]

The loop exists once, in a function of its own. A small one is a single share, which the calling thread runs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

from mlir import ir

from enzyme_mlir.analysis.accesses import Kind, is_transparent
from enzyme_mlir.analysis.aliases import has_extent, may_alias
from enzyme_mlir.analysis.dependence import are_apart, is_only, is_reorderable, shared_accesses
from enzyme_mlir.analysis.reductions import Total, total_at
from enzyme_mlir.backend.loops.costs import is_triangular, known_trips, only_moves_data, price
from enzyme_mlir.backend.loops.outlining import outline
from enzyme_mlir.backend.loops.products import extract_unless_threads_gain, has_products
from enzyme_mlir.backend.threads import windows
from enzyme_mlir.backend.threads.closures import can_capture, run_shares
from enzyme_mlir.backend.threads.copies import Copies, cells_of
from enzyme_mlir.backend.threads.workload import estimate_work
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, branch_or, count, is_loop, keep_as_written, loop_ops, outermost_loops
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import captured_by, find, walk

# The least work, in the units of `price`, that repays waking a thread: some 30 microseconds of vector code.
SHARE_WORK = 500_000
COPY_WORK = 16  # Per cell of a private copy: zeroing it, and adding it up from another core's cache.
_MOST_SHARES = 256


@dataclass(frozen=True)
class _Division:
    loop: Loop
    totals: list[Total]
    contended: list[ir.Value]  # The buffers that need a copy per share.
    arrays: list[windows.Array]  # Those of C that do, or that may overlap.


def divide_among_threads(function: ir.Operation, symbols: Symbols, tile_bytes: int | None) -> bool:
    """Divide the outermost loops that allow it. New functions are added to `symbols`.

    Dividing an inner loop hides the matrix products of the loop around. Given the size of a register for their tiles,
    that loop gets a second, undivided copy from which they are taken out. Returns whether any did.
    """
    copied = []

    def keep_products(loop: Loop) -> Loop:
        if tile_bytes is None or not has_products(loop) or not _divisions(loop.op, nested=True):
            return loop
        with ir.InsertionPoint(loop.op), loop.op.location:
            (threads,) = symbols.call("enzyme.threads", [], [ir.IndexType.get()])
        copied.append(extract_unless_threads_gain(loop, threads, tile_bytes))
        return copied[-1]

    for op in _divisions(function, nested=False, enter=keep_products):
        # Dividing an earlier loop may have replaced this one's operands.
        if (division := _analyse(Loop(op))) is not None:
            with op.location:
                _divide(division, symbols)
    return bool(copied)


def _divisions(
    op: ir.Operation, *, nested: bool, enter: Callable[[Loop], Loop] = lambda loop: loop
) -> list[ir.Operation]:
    """The outermost loops that can be divided, and that may be worth it. Of any other, `enter` says where to look."""
    found = []
    for loop in (Loop(each.op) for each in outermost_loops(op)):
        is_divisible = _may_repay(loop, nested) and _analyse(loop) is not None
        found += [loop.op] if is_divisible else _divisions(enter(loop).op, nested=True, enter=enter)
    return found


def _may_repay(loop: Loop, nested: bool) -> bool:
    if not loop.is_parallel and (loop.is_final or only_moves_data(loop)):
        return False
    if (work := _known_work(loop.op)) is not None:
        return work >= 2 * SHARE_WORK
    if loop.is_parallel or len(loop_ops(loop.op)) > 1:
        return True
    # An innermost loop is often short, and a light one is bound by memory.
    return not nested and sum(map(price, walk(loop.op))) >= 8


def _known_work(op: ir.Operation) -> float | None:
    trips = known_trips(Loop(op)) if is_loop(op) else 1
    inside = [_known_work(nested.operation) for region in op.regions for block in region for nested in block]
    return None if trips is None or None in inside else price(op) + trips * sum(filter(None, inside))


def _analyse(loop: Loop) -> _Division | None:
    """None if the iterations cannot run on different threads."""
    totals = [total_at(loop, position) for position in range(len(loop.carried))]
    reorderable = [total for total in totals if total and total.is_reorderable]
    is_free = is_reorderable(loop, may_fail=True) or (loop.is_parallel and loop.is_normal)
    if len(reorderable) < len(totals) or not is_free:
        return None
    if find(loop.op, "llvm.intr.threadlocal.address"):  # Each thread would see a variable of its own.
        return None
    shared, contended, arrays = shared_accesses(loop), [], []
    for buffer, accesses in shared.items():
        adding = [access for access in accesses if access.kind is Kind.ACCUMULATE]
        aliases = [other for other in shared if adding and other != buffer and may_alias(buffer, other)]
        keep_apart = all(are_apart(one, two, loop) for one, two in combinations_with_replacement(adding, 2))
        if keep_apart and not aliases:
            continue
        only_adds = not loop.defines(buffer) and is_only(Kind.ACCUMULATE, buffer, shared)
        is_copyable = only_adds and is_transparent(loop.op, may_fail=True)
        if is_copyable and has_extent(buffer) and is_contiguous(buffer.type):
            contended.append(buffer)
        elif is_copyable and (array := windows.Array.of(adding, loop, not keep_apart or any(map(has_extent, aliases)))):
            arrays.append(array)
        elif not loop.is_parallel:
            return None
    if not all(map(can_capture, [*captured_by(loop.op), *loop.initial])):
        return None
    return _Division(loop, reorderable, contended, arrays)


def _divide(division: _Division, symbols: Symbols) -> None:
    loop = division.loop
    rounds = 2 if any(is_triangular(Loop(op), loop) for op in loop_ops(loop.op)) else 1
    with ir.InsertionPoint(loop.op):
        opened, may_divide = windows.open_windows(division.arrays, loop)
        contended = [*division.contended, *(window.cells for window in opened)]
        shares = build.select(may_divide, _count_shares(loop, contended, symbols), build.index(1))
        chunk = build.integer("ceildivui", loop.trips(), build.integer("muli", shares, rounds))
        copies = [Copies.allocate(buffer, shares) for buffer in contended]
        partials = [build.alloc(ir.MemRefType.get([build.DYNAMIC], each.type), [shares]) for each in loop.initial]
        portion, inputs = outline(loop, symbols)
        captured = [shares, chunk, loop.lower, loop.upper, *inputs, *loop.initial, *partials]
        captured += [*contended, *(each.arena for each in copies), *(window.offset for window in opened)]
        captured = list(dict.fromkeys(captured))

        def share(number: ir.Value, unpacked: list[ir.Value]) -> None:
            here = dict(zip(captured, unpacked, strict=True))
            is_first = build.compare("eq", number, 0)
            for each in copies:
                here[each.buffer] = Copies(here[each.buffer], here[each.arena]).for_share(number)
            for window in opened:
                here[window.pointer] = windows.pointer_into(here[window.cells], here[window.offset])
            initial = [
                build.select(is_first, here[value], total.identity(here[value]))
                for value, total in zip(loop.initial, division.totals, strict=True)
            ]

            def run_chunk(round_: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
                # A second chunk mirrors the first, so that the shares of a triangle have equal areas.
                mirrored = build.integer(
                    "subi", build.integer("muli", here[shares], 2), build.integer("addi", number, 1)
                )
                position = build.select(build.compare("eq", round_, 0), number, mirrored)
                start = build.integer("addi", here[loop.lower], build.integer("muli", position, here[chunk]))
                end = build.integer("minsi", build.integer("addi", start, here[chunk]), here[loop.upper])
                return build.call(portion, [start, end, *carried, *(here[value] for value in inputs)])

            chunks = keep_as_written(count(build.index(0), build.index(rounds), build.index(1), initial, run_chunk))
            for result, partial in zip(chunks.results, partials, strict=True):
                build.store(result, here[partial], [number])

        run_shares(symbols, shares, captured, share)
        results = [add_up(total, partial, shares) for total, partial in zip(division.totals, partials, strict=True)]
        for each in copies:
            each.merge(shares)
    replace(loop.op, results)


def _count_shares(loop: Loop, contended: list[ir.Value], symbols: Symbols) -> ir.Value:
    one, overhead = build.index(1), build.index(SHARE_WORK)
    for buffer in contended:
        overhead = build.integer("addi", overhead, build.integer("muli", cells_of(buffer), COPY_WORK))
    affordable = build.integer("minui", build.integer("divui", estimate_work(loop), overhead), _MOST_SHARES)
    affordable = build.integer("minui", affordable, loop.trips())

    def ask() -> list[ir.Value]:
        return [build.integer("minui", affordable, symbols.call("enzyme.threads", [], [one.type])[0])]

    return branch_or(build.compare("ugt", affordable, one), ask, [one])[0]


def add_up(total: Total, partials: ir.Value, shares: ir.Value) -> ir.Value:
    """Build the total of the shares' parts, in order, and free the array of those."""

    def step(number: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        return [total.combine(so_far[0], build.load(partials, [number]))]

    one, first = build.index(1), build.load(partials, [build.index(0)])
    result = keep_as_written(count(one, shares, one, [first], step)).result
    build.dealloc(partials)
    return result
