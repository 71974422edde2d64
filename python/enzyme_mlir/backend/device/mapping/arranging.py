"""Reordering a nest that adds to memory, so that most of its additions need not be atomic.

A loop *owns* its cells if no two of its iterations add to the same one. Those loops go outermost, and become the
threads. The others run inside a thread, where a later step keeps the sum in a register. If the owners are too few to
fill a device, the outermost of the others is also cut into slices, each of which adds its sum atomically.

    for k:                                  for each slice of the range of k:
        for i:                                  for i:
            for j:                                  for j:
                c[i, j] += a[k, i] * b[k, j]            for k in the slice:
                                                            c[i, j] += a[k, i] * b[k, j]

A nest with no owner becomes one loop, whose sum is then a total of all its threads. The iterations of a nest may run in
any order, so all of this is legal.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.accesses import Kind, accesses_in
from enzyme_mlir.backend.device.mapping.nests import Nest, contended_in
from enzyme_mlir.backend.device.mapping.winners import split_search
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.loops import Loop, count, outermost_loops

_ENOUGH_THREADS, _SHORTEST_SLICE = 1 << 16, 16


def arrange_nests(root: ir.Operation) -> None:
    """Reorder the outermost nests in `root`, where that lets a thread sum in a register."""
    for op in [loop.op for loop in outermost_loops(root)]:
        if (nest := Nest.at(Loop(op))) is None:
            if not split_search(Loop(op)):
                arrange_nests(op)
            continue
        owners = [loop for loop in nest.loops if not contended_in(loop)]
        others = [loop for loop in nest.loops if loop not in owners]
        if not nest.totals and len(nest.loops) > 1 and others and _adds_to_one_cell(others[-1], nest):
            with ir.InsertionPoint(op), op.location:
                if owners:
                    _rebuild(nest, owners, others)
                else:
                    _collapse(nest)
            op.erase()


def _adds_to_one_cell(loop: Loop, nest: Nest) -> bool:
    """Whether the cell of some accumulation depends only on the counters of the other loops."""
    counters = [each.counter for each in nest.loops if each is not loop]
    return any(
        all(each in counters or not nest.loops[0].defines(each) for at in access.subscripts for each in at.unknowns)
        for access in accesses_in(loop.op)
        if access.kind is Kind.ACCUMULATE
    )


def _collapse(nest: Nest) -> None:
    trips = [loop.trips() for loop in nest.loops]
    marks.PARALLEL.put(count(build.index(0), build.product(trips), build.index(1), [], partial(nest.iteration, trips)))


def _rebuild(nest: Nest, owners: list[Loop], others: list[Loop]) -> None:
    sliced, one = others[0], build.index(1)
    threads = build.integer("maxui", build.product([loop.trips() for loop in owners]), 1)
    wanted = build.integer("ceildivui", build.index(_ENOUGH_THREADS), threads)
    length = build.integer("maxui", build.integer("ceildivui", sliced.trips(), wanted), _SHORTEST_SLICE)
    mapping: ValueMap = {}

    def run_slice(number: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        start = build.integer("addi", sliced.lower, build.integer("muli", number, length))
        end = build.integer("minsi", build.integer("addi", start, length), sliced.upper)
        return run([*owners, *others], (start, end))

    def run(loops: Sequence[Loop], slice_: tuple[ir.Value, ir.Value]) -> list[ir.Value]:
        if not loops:
            for op in [*(op for outer in nest.loops[:-1] for op in outer.ops[:-1]), *nest.loops[-1].ops]:
                clone(op, mapping)
            return []

        def body(counter: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            mapping[loops[0].counter] = counter
            return run(loops[1:], slice_)

        bounds = slice_ if loops[0] is sliced else (loops[0].lower, loops[0].upper)
        marks.PARALLEL.put(count(*bounds, one, [], body))
        return []

    slices = build.integer("ceildivui", sliced.trips(), length)
    marks.PARALLEL.put(count(build.index(0), slices, one, [], run_slice))
