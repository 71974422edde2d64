"""Taking the expensive functions out of a loop that must run in order, where they do not wait for it.

The reverse sweep of a time stepper is a short chain of multiply-adds whose factors are sines and cosines of taped
values. Those are computed first, for a strip of iterations at a time, in a loop that vectorises.

    for i: d = d * cos(t[i])      becomes      for each strip:
                                                   for i in strip: table[i] = cos(t[i])
                                                   for i in strip: d = d * table[i]
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.dependence import is_only, is_reorderable, shared_accesses
from enzyme_mlir.backend.loops.costs import TRANSCENDENTAL, likely_trips, price
from enzyme_mlir.backend.loops.outlining import outline
from enzyme_mlir.backend.vectorise.lanes import is_elementwise
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone, replace
from enzyme_mlir.ir.loops import Loop, count, keep_as_written, loop_ops
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.symbols import Symbols

_STRIP = 128


def precompute(function: ir.Operation, symbols: Symbols) -> list[ir.Operation]:
    """Returns the new loops over strips, which the caller should vectorise."""
    return [strips for op in loop_ops(function) if (strips := _strip(Loop(op), symbols)) is not None]


def _strip(loop: Loop, symbols: Symbols) -> ir.Operation | None:
    if not loop.is_normal or loop.is_final or likely_trips(loop) < 16 or any(len(op.regions) for op in loop.ops):
        return None
    early = _independent_ops(loop)
    expensive = [op for op in early if price(op) >= TRANSCENDENTAL and len(op.results) == 1]
    if not expensive or (not loop.carried and is_reorderable(loop)):
        return None

    def strip(first: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        end = build.integer("addi", first, build.integer("minsi", build.integer("subi", loop.upper, first), _STRIP))

        def ahead(counter: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            mapping: ValueMap = {loop.counter: counter}
            for op in early:
                clone(op, mapping)
            for op, table in tables.items():
                build.store(mapping[op.result], table, [build.integer("subi", counter, first)])
            return []

        def in_order(counter: ir.Value, state: list[ir.Value]) -> list[ir.Value]:
            mapping: ValueMap = dict(zip(loop.body.arguments, [counter, *state], strict=True))
            for op in loop.ops:
                if op in tables:
                    mapping[op.result] = build.load(tables[op], [build.integer("subi", counter, first)])
                else:
                    clone(op, mapping)
            return [mapping.get(value, value) for value in loop.yielded]

        count(first, end, loop.step, [], ahead)
        return _call_instead(Loop(keep_as_written(count(first, end, loop.step, carried, in_order))), symbols)

    with loop.op.location, ir.InsertionPoint(loop.op):
        tables = {op: build.alloc(ir.MemRefType.get([_STRIP], op.result.type)) for op in expensive}
        strips = keep_as_written(count(loop.lower, loop.upper, build.index(_STRIP), loop.initial, strip))
        for table in tables.values():
            build.dealloc(table)
    replace(loop.op, list(strips.results))
    return strips


def _call_instead(loop: Loop, symbols: Symbols) -> list[ir.Value]:
    """Move the loop into a function. Beside vector code and its calls, LLVM keeps carried values in memory."""
    function, inputs = outline(loop, symbols)
    results = build.call(function, [loop.lower, loop.upper, *loop.initial, *inputs])
    loop.op.erase()
    return results


def _independent_ops(loop: Loop) -> list[ir.Operation]:
    """Those that need nothing from earlier iterations, in values or in memory."""
    if not is_transparent(loop.op):
        return []
    shared, ready, found = shared_accesses(loop), {loop.counter}, []
    for op in loop.ops:
        if not all(value in ready or not loop.defines(value) for value in op.operands):
            continue
        access = Access.of(op)
        if is_only(Kind.LOAD, access.buffer, shared) if access else is_elementwise(op) and is_pure(op):
            ready.update(op.results)
            found.append(op)
    return found
