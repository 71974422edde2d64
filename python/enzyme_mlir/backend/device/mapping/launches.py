"""Turning a nest into a launch. Each thread takes every `threads`-th iteration, so any grid gives the same result.

    for i in 0..n:                  launch:
        s += x[i]                       for i in thread..n by threads:
        y[at[i]] += x[i]                    mine += x[i]
                                            atomically y[at[i]] += x[i]
                                        partials[block] = the sum of `mine` over the block
                                    launch, one block: the same for the loop that adds up `partials`

A total is therefore the same in every run. Atomic additions come in any order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.reductions import Total
from enzyme_mlir.backend.device.mapping.nests import Nest
from enzyme_mlir.backend.device.mapping.scratch import Scratch
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.ir import build, gpu, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, count, loop_ops, outermost_loops
from enzyme_mlir.ir.traversal import find

BLOCK = 256
"""The threads of a block."""
_MOST_THREADS, _MOST_THREADS_WITH_TOTALS = 1 << 24, 1 << 18
_FEW = 32
"""Fewer iterations than a warp has threads do not repay a launch of their own."""
_REDUCTIONS = {"arith.addf": "add", "arith.addi": "add", "arith.mulf": "mul", "arith.muli": "mul"}
_REDUCTIONS |= {"arith.andi": "and", "arith.ori": "or", "arith.xori": "xor"}


@contextmanager
def launch(blocks: ir.Value, threads: ir.Value) -> Iterator[ir.Operation]:
    """Build inside a `gpu.launch` of one dimension. Gives its terminator."""
    one = build.index(1)
    with ir.InsertionPoint(gpu.Launch.build([blocks, one, one, threads, one, one]).body):
        end = build.op("gpu.terminator")
    with ir.InsertionPoint(end):
        yield end


def launch_nests(root: ir.Operation) -> None:
    """Launch the outermost nests that repay it."""
    for op in [nest.op for nest in _nests_in(root)]:
        nest = Nest.at(Loop(op))  # Launching an earlier one may have replaced its operands.
        if nest is not None:
            with ir.InsertionPoint(op), op.location:
                replace(op, _launch(nest))


def _nests_in(root: ir.Operation) -> list[Nest]:
    found = []
    for loop in outermost_loops(root):
        nest = Nest.at(loop) if _does_work(loop) else None
        if nest is not None and not _is_few(nest.known_threads):
            found.append(nest)
        elif inner := _nests_in(loop.op):
            found += inner
        elif nest is not None and not all(_is_few(known_trips(Loop(op))) for op in loop_ops(loop.op)):
            found.append(nest)
    return found


def _is_few(number: int | None) -> bool:
    return number is not None and number < _FEW


def _does_work(loop: Loop) -> bool:
    """A loop that only checks bounds is left to the host."""
    return bool(loop.carried) or any(op.name != "memref.dim" for op in find(loop.op, "memref.", "vector."))


def _launch(nest: Nest) -> list[ir.Value]:
    for access in nest.contended():
        marks.ACCUMULATION.remove(access.op)
    scratch, initial = Scratch(nest.op), nest.loops[0].initial
    trips = [loop.trips() for loop in nest.loops]
    iterations = build.product(trips)
    most = _MOST_THREADS_WITH_TOTALS if nest.totals else _MOST_THREADS
    threads = scratch.affordable(build.integer("minui", iterations, most))
    blocks = build.integer("divui", build.integer("addi", threads, BLOCK - 1), BLOCK)
    scratch.allocate(threads)
    partials = [build.alloc(ir.MemRefType.get([build.DYNAMIC], each.type), [blocks]) for each in initial]
    with launch(blocks, build.index(BLOCK)):
        thread = gpu.coordinate("global_id")
        first = build.select(build.compare("ult", thread, threads), thread, iterations)
        nothing = [total.identity(value) for total, value in zip(nest.totals, initial, strict=True)]
        mine = count(first, iterations, threads, nothing, partial(nest.iteration, trips))
        _store_block_totals(nest.totals, mine.results, partials)
    scratch.release()
    return _add_up(nest.totals, initial, partials, blocks) if nest.totals else []


def _store_block_totals(totals: Sequence[Total], terms: Sequence[ir.Value], partials: Sequence[ir.Value]) -> None:
    if not totals:
        return
    results = [_over_block(total, term) for total, term in zip(totals, terms, strict=True)]
    with build.when(build.compare("eq", gpu.coordinate("thread_id"), 0)):
        for result, cells in zip(results, partials, strict=True):
            build.store(result, cells, [gpu.coordinate("block_id")])


def _over_block(total: Total, term: ir.Value) -> ir.Value:
    name = _REDUCTIONS.get(total.combiner, total.combiner.removeprefix("arith."))
    type_ = llvm.integer() if isinstance(term.type, ir.IndexType) else term.type
    return build.cast_index(gpu.reduction(name, build.cast_index(term, type_)), term.type)


def _add_up(
    totals: Sequence[Total], initial: Sequence[ir.Value], partials: Sequence[ir.Value], blocks: ir.Value
) -> list[ir.Value]:
    def add(at: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        steps = zip(totals, so_far, partials, strict=True)
        return [total.combine(value, build.load(cells, [at])) for total, value, cells in steps]

    sums = [build.alloc(ir.MemRefType.get([1], each.type)) for each in initial]
    with launch(build.index(1), build.index(BLOCK)):
        nothing = [total.identity(value) for total, value in zip(totals, initial, strict=True)]
        mine = count(gpu.coordinate("global_id"), blocks, build.index(BLOCK), nothing, add)
        _store_block_totals(totals, mine.results, sums)
    steps = zip(totals, initial, sums, strict=True)
    results = [total.combine(value, build.load(cell, [build.index(0)])) for total, value, cell in steps]
    for buffer in (*partials, *sums):
        build.dealloc(buffer)
    return results
