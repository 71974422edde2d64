"""Taking matrix products out of the loops that compute them a row, or an outer product, at a time.

The loop around stays, whatever else it does. It runs in strips, and each strip has one product before or after it:

    for n:                                    T = X * W                          neither changes in the loop
        for i, j: h[j] += X[n, i] * W[i, j]   for n:
        ...                                       for j: h[j] += T[n, j]
        for i, j: G[i, j] += u[i] * v[j]          ...
                                                  U[n] = u;  V[n] = v
                                              G += transpose(U) * V              the loop only adds to G

A product may have further factors that the loop does not change, as BLAS's `alpha`. They are applied to the result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.dependence import is_only, precedes_writes, shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.reductions import total_at
from enzyme_mlir.backend.loops.costs import span_of
from enzyme_mlir.backend.loops.tiles import Tiles
from enzyme_mlir.ir import build
from enzyme_mlir.ir.accumulations import accumulate
from enzyme_mlir.ir.cloning import ValueMap, replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, after, count, is_loop, loop_ops
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import defining_op

_STRIP = 66  # Whole tiles, and few enough for the working buffers to stay in the cache.
# Below these, the copies cost more than the tiles save.
_FEWEST_TRIPS, _SHORTEST_SIDE, _SMALLEST_MATRIX = 24, 8, 1024
_WORTH_A_THREAD = 1 << 18  # In cells of the matrices that one iteration reads.

_Scale = list[ir.Value | None]  # Factors. None is a change of sign.


@dataclass(frozen=True)
class _Strip:
    """`loop` is the outer loop, now over `trips` of its iterations, within `around`."""

    loop: Loop
    trips: ir.Value
    around: ir.Operation
    register_bytes: int

    def position(self) -> ir.Value:
        return _position(self.loop)


@dataclass(frozen=True)
class _Early:
    """A sum over `depth` that can be computed ahead. It goes to an accumulation, or to a value that `depth` carries."""

    columns: Loop
    depth: Loop
    left: Access
    right: Access
    target: Access | int
    scale: _Scale

    @property
    def sides(self) -> tuple[Loop, Loop]:
        return self.columns, self.depth

    def extract(self, strip: _Strip) -> None:
        with ir.InsertionPoint(strip.around):
            depth, most = self.depth.trips(), build.index(_STRIP)
            tiles = Tiles(self.left.value.type, strip.register_bytes, most, depth, self.columns.trips())
            with _over(self.depth, self.columns) as (cell, counters):
                build.store(_load(self.right, counters), tiles.right, cell)
        with ir.InsertionPoint(strip.loop.op):
            tiles.multiply(lambda *cell: _load(self.left, _at([strip.loop, self.depth], cell)), strip.trips, depth)
        with after(strip.around):
            tiles.release()

        if isinstance(self.target, Access):
            with after(self.depth.op), _over(self.columns) as (cell, counters):
                _accumulate(
                    _scaled(build.load(tiles.result, [strip.position(), *cell]), self.scale), self.target, counters
                )
            self.target.op.erase()
            return
        with after(self.depth.op):
            total = _scaled(build.load(tiles.result, [strip.position(), _position(self.columns)]), self.scale)
            self.depth.results[self.target].replace_all_uses_with(add(self.depth.op.operands[3 + self.target], total))
        self.depth.yield_at(self.target, self.depth.carried[self.target])


@dataclass(frozen=True)
class _Late:
    """An outer product that can be added afterwards. `left` is known before `columns` starts, or can be loaded then."""

    rows: Loop
    columns: Loop
    left: ir.Value
    right: Access
    target: Access
    scale: _Scale

    @property
    def sides(self) -> tuple[Loop, Loop]:
        return self.rows, self.columns

    def extract(self, strip: _Strip) -> None:
        with ir.InsertionPoint(strip.around):
            rows, most = self.rows.trips(), build.index(_STRIP)
            tiles = Tiles(self.left.type, strip.register_bytes, rows, most, self.columns.trips())
            lefts = tiles.matrix(most, rows)
        with ir.InsertionPoint(self.rows.op), _over(self.columns) as (cell, counters):
            build.store(_load(self.right, counters), tiles.right, [strip.position(), *cell])
        with ir.InsertionPoint(self.columns.op):
            load = _steady_load(self.left, self.columns)
            build.store(_load(load, {}) if load else self.left, lefts, [strip.position(), _position(self.rows)])
        with after(strip.loop.op):
            tiles.multiply(lambda row, step: build.load(lefts, [step, row]), rows, strip.trips)
            with _over(self.rows, self.columns) as (cell, counters):
                _accumulate(_scaled(build.load(tiles.result, cell), self.scale), self.target, counters)
        with after(strip.around):
            tiles.release()
        self.target.op.erase()


_Product = _Early | _Late
_Need = tuple[Polynomial, int]  # A size, and the least that it may be.


def extract_products(function: ir.Operation, register_bytes: int) -> bool:
    """Returns whether there were any. This reorders sums, so it is not for `strict` code."""
    has_changed = False
    for op in loop_ops(function):
        if (needs := _needs(Loop(op))) is not None:
            _extract(Loop(op), needs, register_bytes)
            has_changed = True
    return has_changed


def has_products(loop: Loop) -> bool:
    """Whether `extract_products` would take any out of this loop."""
    return _needs(loop) is not None


def extract_unless_threads_gain(loop: Loop, threads: ir.Value, register_bytes: int) -> Loop:
    """For a loop that has products, and whose inner loops could be divided among threads instead.

    Returns the copy of the loop that keeps its products. That runs if they are tiny, or large enough for the threads.
    """
    needs = _needs(loop)
    assert needs is not None
    cells, helpers = needs[0][0], Polynomial.opaque(threads) - 1
    kept = _extract(loop, [*needs, (-(cells * helpers), -_WORTH_A_THREAD)], register_bytes)
    assert kept is not None
    return kept


def _extract(loop: Loop, needs: Sequence[_Need], register_bytes: int) -> Loop | None:
    """Returns the copy that runs if the needs are not met, unless they surely are."""
    kept = None
    with loop.op.location:
        if doubts := [(size, least) for size, least in needs if size.constant is None]:
            loop, kept = _copies_for(loop, doubts)
        products, strip = _products_in(loop), _run_in_strips(loop, register_bytes)
        for product in products:
            product.extract(strip)
    return kept


def _products_in(outer: Loop) -> list[_Product]:
    nests = [(middle, inner) for middle in _sides_in(outer, outer) for inner in _sides_in(middle, outer)]
    if not nests or not outer.is_normal or outer.is_final or not is_transparent(outer.op):
        return []
    found: list[_Product | None] = []
    for middle, inner in nests:
        for access in filter(None, map(Access.of, inner.ops)):
            if access.kind is Kind.ACCUMULATE and _factors(access.value, outer):
                is_sum = _is_steady(access, middle, inner)
                early = _early(outer, inner, middle, access.value, access) if is_sum else None
                found.append(early or _late(outer, middle, inner, access))
        for position, carried in enumerate(inner.carried):
            total = total_at(inner, position)
            update = defining_op(inner.yielded[position])
            if not total or not total.is_reorderable or update is None or total.updates != [update]:
                continue
            if update.name == "arith.addf" and carried in list(update.operands):
                found.append(_early(outer, middle, inner, update.operands[update.operands[0] == carried], position))
    return list(filter(None, found))


def _sides_in(loop: Loop, outer: Loop) -> list[Loop]:
    """The loops directly in `loop` that have the same range in every iteration of `outer`, and may be long enough."""
    return [
        side
        for side in map(Loop, filter(is_loop, loop.ops))
        if side.is_normal and not outer.defines(side.lower) and not outer.defines(side.upper)
        if not _is_below(span_of(side), _SHORTEST_SIDE)
    ]


def _early(outer: Loop, columns: Loop, depth: Loop, term: ir.Value, target: Access | int) -> _Early | None:
    for one, other, scale in _factors(term, outer):
        left, right = _steady_load(one, outer, outer, depth), _steady_load(other, outer, depth, columns)
        if left and right:
            return _Early(columns, depth, left, right, target, scale)
    return None


def _late(outer: Loop, rows: Loop, columns: Loop, target: Access) -> _Late | None:
    for left, other, scale in _factors(target.value, outer) if _is_steady(target, outer, rows, columns) else ():
        right = _steady_load(other, rows, columns)
        if right and (not columns.defines(left) or _steady_load(left, columns)):
            return _Late(rows, columns, left, right, target, scale)
    return None


def _factors(term: ir.Value, outer: Loop) -> list[tuple[ir.Value, ir.Value, _Scale]]:
    """The two factors of a product that change in `outer`, in both orders, and its other factors."""
    product, scale = _unscaled(term, outer)
    op = defining_op(product)
    if op is None or op.name != "arith.mulf" or not isinstance(term.type, ir.F32Type | ir.F64Type):
        return []
    (one, some), (other, more) = (_unscaled(each, outer) for each in op.operands)
    return [(*pair, [*scale, *some, *more]) for pair in ((one, other), (other, one))]


def _unscaled(value: ir.Value, outer: Loop) -> tuple[ir.Value, _Scale]:
    scale: _Scale = []
    while (op := defining_op(value)) is not None and op.name in ("arith.mulf", "arith.negf"):
        changing = [each for each in op.operands if outer.defines(each)]
        if len(changing) != 1:
            break
        value, scale = changing[0], [*scale, next((each for each in op.operands if each != changing[0]), None)]
    return value, scale


def _scaled(value: ir.Value, scale: _Scale) -> ir.Value:
    for factor in scale:
        value = build.value("arith.mulf", [value, factor or build.constant(value.type, -1)], value.type)
    return value


def _is_steady(access: Access, scope: Loop, *moving: Loop) -> bool:
    """Whether only the counters of `moving` choose its cell, and all that `scope` does there commutes with it.

    A load may also be of cells that `scope` writes afterwards.
    """
    counters = [loop.counter for loop in moving]
    unknowns = [each for subscript in access.subscripts for each in subscript.unknowns if each not in counters]
    is_fixed = not any(map(scope.defines, [access.buffer, *unknowns]))
    shared = shared_accesses(scope) if is_fixed else {}
    return is_fixed and (is_only(access.kind, access.buffer, shared) or precedes_writes(access, scope, shared))


def _steady_load(value: ir.Value, scope: Loop, *moving: Loop) -> Access | None:
    """The load in `scope` that gives `value`, if it may be repeated anywhere in there, or just before."""
    op = defining_op(value)
    load = Access.of(op) if op is not None and scope.defines(value) else None
    return load if load and load.kind is Kind.LOAD and _is_steady(load, scope, *moving) else None


def _is_below(size: Polynomial, least: int) -> bool:
    return size.constant is not None and size.constant < least


def _needs(outer: Loop) -> list[_Need] | None:
    """The least sizes that repay the work, or None if they cannot be met. The first is the cells of all the matrices.

    They also ensure that every loop runs, so cells loaded ahead do exist.
    """
    sides = [[span_of(side) for side in product.sides] for product in _products_in(outer)]
    cells = sum((one * other for one, other in sides), Polynomial())
    lengths = [(side, _SHORTEST_SIDE) for pair in sides for side in pair]
    needs = [(cells, _SMALLEST_MATRIX), (span_of(outer), _FEWEST_TRIPS), *lengths]
    return None if any(_is_below(size, least) for size, least in needs) else needs


def _copies_for(loop: Loop, needs: Sequence[_Need]) -> tuple[Loop, Loop]:
    """Replace the loop by a choice between two copies. The first runs if the needs are met."""
    copies = []

    def copy() -> list[ir.Value]:
        copies.append(loop.op.clone().operation)
        return list(copies[-1].results)

    with ir.InsertionPoint(loop.op):
        are_met = reduce(partial(build.integer, "andi"), [build.compare("sge", s.build(), n) for s, n in needs])
        results = build.branch(are_met, build.types_of(loop.results), copy, copy)
    replace(loop.op, results)
    return Loop(copies[0]), Loop(copies[1])


def _run_in_strips(loop: Loop, register_bytes: int) -> _Strip:
    with ir.InsertionPoint(loop.op):
        strips = build.integer("ceildivui", loop.trips(), _STRIP)
        around = Loop(count(build.index(0), strips, build.index(1), loop.initial, lambda _, carried: carried))
    with ir.InsertionPoint(around.terminator):
        start = build.integer("addi", loop.lower, build.integer("muli", around.counter, _STRIP))
        trips = build.integer("minsi", build.integer("subi", loop.upper, start), _STRIP)
        operands = [start, build.integer("addi", start, trips), loop.step, *around.carried]
    loop.op.move_before(around.terminator)
    set_operands(loop.op, operands)
    for position, result in enumerate(loop.results):
        result.replace_all_uses_with(around.results[position])
        around.yield_at(position, result)
    return _Strip(Loop(loop.op), trips, around.op, register_bytes)


def _position(loop: Loop) -> ir.Value:
    return build.integer("subi", loop.counter, loop.lower)


def _at(loops: Sequence[Loop], positions: Sequence[ir.Value]) -> ValueMap:
    return {loop.counter: build.integer("addi", loop.lower, at) for loop, at in zip(loops, positions, strict=True)}


@contextmanager
def _over(*loops: Loop) -> Iterator[tuple[list[ir.Value], ValueMap]]:
    """Build inside new loops as long as these. Gives the positions, from zero, and what the old counters would be."""
    with build.loop_nest([loop.trips() for loop in loops]) as positions:
        yield positions, _at(loops, positions)


def _load(access: Access, counters: ValueMap) -> ir.Value:
    return build.load(access.buffer, [subscript.build(counters) for subscript in access.subscripts])


def _accumulate(term: ir.Value, access: Access, counters: ValueMap) -> None:
    accumulate(term, access.buffer, [subscript.build(counters) for subscript in access.subscripts])
