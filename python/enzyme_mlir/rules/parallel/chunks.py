"""Under a width, a sum that differs by lane lives in one table, to which parallel iterations cannot all add.

So the iterations are dealt into chunks, each of which leaves its sums in a buffer. The loop over the chunks carries
nothing, and stays parallel.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, clone_body, replace
from enzyme_mlir.ir.loops import Loop, parallel_mark, phases_of
from enzyme_mlir.ir.traversal import ancestors, find
from enzyme_mlir.rules.parallel.marking import nest
from enzyme_mlir.rules.parallel.restoring import add, may_run_at_once, no_terms

_MOST_CHUNKS = 256


def move_sums_to_memory(function: ir.Operation) -> None:
    """Those of each outermost marked loop."""
    marked = [op for op in find(function, "scf.for") if phases_of(op) and len(op.results)]
    for op in [op for op in marked if not any(map(phases_of, ancestors(op)))]:
        if may_run_at_once(loop := Loop(op)):
            with ir.InsertionPoint(op), op.location:
                replace(op, _in_chunks(loop))


def _in_chunks(loop: Loop) -> list[ir.Value]:
    span, attributes = loop.span(loop.bounds), attributes_of(loop.op)
    length = build.integer("maxui", build.integer("ceildivui", span.count, _MOST_CHUNKS), 1)
    chunks = [(build.index(0), build.integer("ceildivui", span.count, length), build.index(1))]
    shares = [build.alloc(ir.MemRefType.get([_MOST_CHUNKS], each.type)) for each in loop.initial]

    def run_chunk(at: list[ir.Value], _: list[ir.Value]) -> list[ir.Value]:
        first = build.integer("muli", at[0], length)
        last = build.integer("minui", build.integer("addi", first, length), span.count)
        bounds = [(loop.induction_at(span, first), loop.induction_at(span, last), span.step)]
        sums = nest(bounds, no_terms(loop), lambda i, sums: clone_body(loop.body, [*i, *sums]), attributes)
        for total, buffer in zip(sums, shares, strict=True):
            build.store(total, buffer, at)
        return []

    def fold(at: list[ir.Value], sums: list[ir.Value]) -> list[ir.Value]:
        return [add(total, build.load(buffer, at)) for total, buffer in zip(sums, shares, strict=True)]

    nest(chunks, [], run_chunk, parallel_mark(phases_of(loop.op)))
    results = nest(chunks, loop.initial, fold, {})
    for buffer in shares:
        build.dealloc(buffer)
    return results
