"""Running several rows of a sweep at once, each a little behind the one above, as in Gauss and Seidel's method.

Every cell waits for its left neighbour, so one row leaves the processor idle. The rows wait for each other too, so
they cannot go in the lanes of a vector. But a row needs only the start of the row above:

    for i: for j:                          for i by 4:
        u[i, j] = f(u[i, j - 1],   ->          the first cells of rows i, i + 1 and i + 2
                    u[i - 1, j + 1])           for j:  cell (i, j);  (i + 1, j - 2);  (i + 2, j - 4);  (i + 3, j - 6)
                                               the last cells of rows i + 1, i + 2 and i + 3

Each cell is computed from the same values as before, so nothing rounds otherwise.
"""

from __future__ import annotations

from itertools import product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import has_distinct_cells, may_alias
from enzyme_mlir.analysis.dependence import distance
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.instances import may_coincide
from enzyme_mlir.backend.loops.costs import likely_trips
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_body
from enzyme_mlir.ir.loops import Loop, count, is_loop, keep_as_written, loop_ops
from enzyme_mlir.ir.queries import is_pure

_ROWS = 4
_LAGS = (0, 1, 2)
_LARGEST_BODY, _FEWEST_TRIPS = 64, 16


def run_in_wavefronts(function: ir.Operation) -> None:
    """For the nests of two loops that the vectoriser has left."""
    for outer in map(Loop, loop_ops(function)):
        if (inner := _waiting_loop_in(outer)) is not None:
            lag = next((each for each in _LAGS if _is_legal(outer, inner, each)), None)
            if lag is not None:
                with ir.InsertionPoint(outer.op), outer.op.location:
                    _interleave(outer, inner, lag + bool(lag))  # One more, so that a row need not wait in a step.


def _waiting_loop_in(outer: Loop) -> Loop | None:
    """The loop that is all there is in `outer`, if each of its iterations reads what the last one wrote."""
    rest = [op for op in outer.ops if len(op.regions) or not is_pure(op)]
    if len(rest) != 1 or not is_loop(rest[0]):
        return None
    inner = Loop(rest[0])
    if any(
        each.is_final or each.carried or not each.is_normal or likely_trips(each) < _FEWEST_TRIPS
        for each in (outer, inner)
    ):
        return None
    is_plain = len(inner.ops) <= _LARGEST_BODY and not any(len(op.regions) for op in inner.ops)
    if not is_plain or any(map(outer.defines, inner.bounds)) or not is_transparent(inner.op):
        return None
    loads, stores = ([each for each in accesses_in(inner.op) if each.kind is kind] for kind in (Kind.LOAD, Kind.STORE))
    return inner if any(distance(store, inner, load, inner) == 1 for store, load in product(stores, loads)) else None


def _is_legal(outer: Loop, inner: Loop, lag: int) -> bool:
    """Whether no access of a later row overtakes one of an earlier row to the same cell."""
    step = Polynomial.opaque(inner.counter) + Polynomial.opaque(outer.counter) * lag

    def may_overtake(first: Access, second: Access) -> bool:
        if first.commutes_with(second) or not may_alias(first.buffer, second.buffer):
            return False
        if first.buffer != second.buffer or outer.defines(first.buffer) or not has_distinct_cells(first.buffer):
            return True
        return may_coincide(first.touch, second.touch, outer.op, falling=step)

    return not any(may_overtake(*pair) for pair in product(accesses_in(inner.op), repeat=2))


def _interleave(outer: Loop, inner: Loop, lag: int) -> None:
    """`outer` is left with the rows that remain, or with all of them if they are too short."""
    start = build.integer("addi", inner.lower, (_ROWS - 1) * lag)
    whole = build.select(
        build.compare("sle", start, inner.upper), build.integer("andi", outer.trips(), -_ROWS), build.index(0)
    )
    split = build.integer("addi", outer.lower, whole)

    def cells(rows: list[tuple[ValueMap, int]], lower: ir.Value, upper: ir.Value) -> None:
        """In each step, each row is so many cells behind."""

        def step(column: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            for row, behind in rows:
                clone_body(inner.body, [build.integer("subi", column, behind)], dict(row))
            return []

        keep_as_written(count(lower, upper, inner.step, [], step))

    def group(top: ir.Value, _carried: list[ir.Value]) -> list[ir.Value]:
        rows = [({outer.counter: build.integer("addi", top, number)}, number * lag) for number in range(_ROWS)]
        for (row, _), op in product(rows, outer.ops):
            if op != inner.op:
                clone(op, row)
        for row, behind in rows[:-1] if lag else ():
            cells([(row, 0)], inner.lower, build.integer("subi", start, behind))
        cells(rows, start, inner.upper)
        for row, behind in rows[1:] if lag else ():
            cells([(row, 0)], build.integer("subi", inner.upper, behind), inner.upper)
        return []

    count(outer.lower, split, build.index(_ROWS), [], group)
    outer.op.operands[0] = split
