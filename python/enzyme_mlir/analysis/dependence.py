"""Whether two iterations of a loop may touch the same cell. The rules and the back end ask the same test, `separation`.

An access has a *footprint*: an interval along each axis of an array. The test looks at one axis at a time. It first
bounds each interval over all that varies within an iteration, such as the counters of inner loops. That leaves a
*window*, which depends only on the loop's counter and on values from outside. Two windows part in one of two ways:

    by stride   both move by the same stride, so after a few iterations one has passed the other
                    x[i * m + j], j in [0, m)       [i * m, i * m + m - 1]     separation 1: iterations never meet
                    x[i - 1] and x[i + 1]           [i - 1, i + 1]             separation 3
    by range    one stays below the other during the whole loop
                    x[i] and x[n + i], i in [0, n)  [0, n - 1], [n, 2n - 1]    separation 1

The rest of the module applies the test to all the accesses of a loop.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, islice, product
from typing import Protocol

from mlir import ir

from enzyme_mlir.analysis import graph
from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import allocation_of, has_distinct_cells, may_alias
from enzyme_mlir.analysis.indices import Polynomial, natural_in, natural_in_launch, width_of
from enzyme_mlir.analysis.instances import differ_by_counters, may_coincide, may_follow
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.ir.loops import CountedLoop, Loop, between, is_loop
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.traversal import ancestors, defining_block

# Pairs are compared one by one, so a body with more writes and partners than this is left alone.
_MOST_PAIRS, _MOST_RIVALS = 4096, 16

Interval = tuple[Polynomial, Polynomial]
"""The first and the last index."""


class Iterations(Protocol):
    """What the test asks of a loop. A `CountedLoop` has all this, and so have the threads of a kernel."""

    op: ir.Operation
    counter: ir.Value

    @property
    def is_unsigned(self) -> bool: ...

    @property
    def least_step(self) -> int: ...

    def defines(self, value: ir.Value) -> bool:
        """Whether the value may differ between iterations."""


@dataclass(frozen=True)
class Footprint:
    """The part of a buffer or a tensor that an op touches. None stands for a whole axis."""

    op: ir.Operation
    array: ir.Value
    axes: Sequence[Interval | None]

    @staticmethod
    def at(op: ir.Operation, array: ir.Value, subscripts: Sequence[Polynomial | None]) -> Footprint:
        """That of a single cell."""
        return Footprint(op, array, [None if each is None else (each, each) for each in subscripts])

    @staticmethod
    def of(access: graph.Access) -> Footprint | None:
        """None unless the op has said which cell it touches."""
        if access.cell is None:
            return None
        indices, formulas = access.cell
        subscripts = [*map(Polynomial.of, indices)] if formulas is None else Polynomial.of_map(formulas, indices)
        return Footprint.at(access.op, access.reference, subscripts)


def separation(these: Sequence[Footprint], those: Sequence[Footprint], loop: Iterations) -> int | None:
    """One of `these` never meets one of `those` in iterations this far apart or further. None if we cannot tell."""
    array = these[0].array
    if any(each.array != array for each in (*these, *those)) or loop.defines(array):
        return None
    if is_buffer(array) and not has_distinct_cells(array):
        return None
    if loop.is_unsigned and width_of(loop.counter) < 64:  # Polynomials read it as signed, so to them it wraps.
        return None
    found = []
    for axis in range(len(these[0].axes)):
        windows = _windows(these, axis, loop)
        apart = _separation_of_all(windows, windows if those is these else _windows(those, axis, loop), loop)
        if apart == 1:
            return 1
        found.append(apart)
    return min(filter(None, found), default=None)


def separation_within(footprints: Sequence[Footprint | None], loop: Iterations) -> int | None:
    """That of each footprint from every other and from itself. None stands for an op that may touch anything."""
    known = [each for each in footprints if each is not None]
    return separation(known, known, loop) if len(known) == len(footprints) else None


@dataclass(frozen=True)
class _Window:
    """Each of `lows` is a lower bound of an index, and each of `highs` an upper bound."""

    lows: list[Polynomial]
    highs: list[Polynomial]

    def widened(self, is_unwanted: Callable[[ir.Value], bool], natural: Sequence[ir.Value]) -> _Window:
        return _Window(
            [-bound for low in self.lows for bound in (-low).upper_bounds(is_unwanted, natural)],
            [bound for high in self.highs for bound in high.upper_bounds(is_unwanted, natural)],
        )


def _windows(footprints: Sequence[Footprint], axis: int, loop: Iterations) -> list[_Window]:
    """Intervals that differ only by constants share a window, so that an unrolled body has few pairs to compare."""
    offsets: dict[tuple[Polynomial, Polynomial, tuple[ir.Value, ...]], list[tuple[int, int]]] = defaultdict(list)
    for footprint in footprints:
        if (interval := footprint.axes[axis]) is None:
            return [_Window([], [])]
        first, last = interval
        natural = natural_in(Loop(op) for op in (*between(footprint.op, loop.op), loop.op) if is_loop(op))
        natural += natural_in_launch(loop.op)
        offsets[first - first.offset, last - last.offset, tuple(natural)] += [(first.offset, last.offset)]

    def varies(value: ir.Value) -> bool:
        return value != loop.counter and loop.defines(value)

    return [
        _Window([low + min(a for a, _ in pairs)], [high + max(b for _, b in pairs)]).widened(varies, known)
        for (low, high, known), pairs in offsets.items()
    ]


def _separation_of_all(these: list[_Window], those: list[_Window], loop: Iterations) -> int | None:
    greatest = 1
    for one, two in product(these, those):
        apart = _separation_by_stride(one, two, loop)
        if apart != 1 and not _ranges_apart(one, two, loop):
            if apart is None:
                return None
            greatest = max(greatest, apart)
    return greatest


def _separation_by_stride(one: _Window, two: _Window, loop: Iterations) -> int | None:
    """In one iteration each window reaches some way past the other's start. They part once they have moved further."""
    forth, back = _reaches(one, two, loop.counter), _reaches(two, one, loop.counter)
    found = []
    for stride in forth.keys() & back.keys():
        pace, sides = stride * loop.least_step, (forth[stride], back[stride])
        if any(all(_exceeds_one_of(move, side) for side in sides) for move in (pace, -pace)):
            return 1
        limits = [[bound.offset for reach in side for bound in reach.upper_bounds(lambda _: True)] for side in sides]
        if pace.constant and all(limits):
            found.append(max(0, *map(min, limits)) // abs(pace.constant) + 1)
    return min(found, default=None)


def _reaches(one: _Window, two: _Window, counter: ir.Value) -> dict[Polynomial, list[Polynomial]]:
    """Bounds on how far `one` ends beyond the start of `two`, listed by the stride at which both of those move."""
    reaches = defaultdict(list)
    for high, low in product(one.highs, two.lows):
        stride, reach = high.split(counter)[0], high - low
        if stride.terms and counter not in (*stride.unknowns, *reach.unknowns):
            reaches[stride].append(reach)
    return reaches


def _ranges_apart(one: _Window, two: _Window, loop: Iterations) -> bool:
    natural = natural_in([loop] if isinstance(loop, Loop) else [])
    one, two = (each.widened(loop.defines, natural) for each in (one, two))
    sides = ((one, two), (two, one))
    return any(_exceeds_one_of(low, below.highs, natural) for below, above in sides for low in above.lows)


def _exceeds_one_of(number: Polynomial, others: list[Polynomial], natural: Sequence[ir.Value] = ()) -> bool:
    return any((number - other - 1).is_never_negative(natural) for other in others)


def writes_are_disjoint(accesses: Sequence[graph.Access], memory: Memory, loop: CountedLoop) -> bool:
    """Whether no iteration touches a cell that another one writes. The accesses are those of a function's graph."""
    groups = defaultdict(list)
    for access in accesses:
        groups[memory.alias_group(access.memory)].append(access)
    written = [group for group in groups.values() if any(access.effect is not graph.Effect.READ for access in group)]
    return all(separation_within([*map(Footprint.of, group)], loop) == 1 for group in written)


def shared_accesses(loop: Loop) -> dict[ir.Value, list[Access]]:
    """By buffer, the accesses in a loop, less those of buffers that belong to one iteration."""
    shared: dict[ir.Value, list[Access]] = {}
    for access in accesses_in(loop.op):
        allocation = allocation_of(access.buffer)
        if allocation is None or not loop.defines(allocation.result):
            shared.setdefault(access.buffer, []).append(access)
    return shared


def is_reorderable(loop: Loop, *, in_lockstep: bool = False, may_fail: bool = False) -> bool:
    """Whether memory lets the iterations run in another order. Carried values are the caller's to judge.

    It does if, wherever two iterations touch one cell, both only load it or both only accumulate into it.

    `in_lockstep`: consecutive iterations will run each op together, and otherwise stay in order, as in a vector.
    `may_fail`: it may hold assertions. If several would fail, which one does is then left open.
    """
    if not loop.is_normal or not is_transparent(loop.op, may_fail=may_fail):
        return False
    if loop.is_parallel:
        return True
    return all(
        number < _MOST_PAIRS and (are_apart(one, two, loop) or (in_lockstep and _reads_ahead(one, two, loop)))
        for number, (one, two) in enumerate(_rivals(shared_accesses(loop)))
    )


def _reads_ahead(first: Access, second: Access, loop: Loop) -> bool:
    """Whether one is a load, early in the body, of a cell that the other writes only in a later iteration."""
    load, write = (first, second) if first.kind is Kind.LOAD else (second, first)
    if load.kind is not Kind.LOAD or load.op.parent != loop.op or write.op.parent != loop.op:
        return False
    return load.op.is_before_in_block(write.op) and (distance(load, loop, write, loop) or 0) > 0


def distance(first: Access, its_loop: Loop, second: Access, other_loop: Loop) -> int | None:
    """How many iterations later `second` reaches the cell of `first`, if both walk one row, a cell at a time."""
    if first.buffer != second.buffer or not first.indices or not has_distinct_cells(first.buffer):
        return None
    (step, start), (other_step, other_start) = (
        access.subscripts[-1].split(loop.counter) for access, loop in ((first, its_loop), (second, other_loop))
    )
    fixed = [first.buffer, *(unknown for each in (*first.subscripts[:-1], start) for unknown in each.unknowns)]
    if first.subscripts[:-1] != second.subscripts[:-1] or any(map(its_loop.defines, fixed)):
        return None
    gap = ((start - other_start) * step).constant
    return gap if step == other_step and step.constant in (1, -1) else None


def _rivals(shared: dict[ir.Value, list[Access]]) -> Iterator[tuple[Access, Access]]:
    """The pairs whose order would matter if they touched one cell."""
    for first, second in combinations_with_replacement(shared, 2):
        kinds = {access.kind for access in (*shared[first], *shared[second])}
        if kinds not in ({Kind.LOAD}, {Kind.ACCUMULATE}) and may_alias(first, second):
            accesses = shared[first]
            pairs = combinations_with_replacement(accesses, 2) if first == second else product(accesses, shared[second])
            yield from (pair for pair in pairs if not pair[0].commutes_with(pair[1]))


def is_only(kind: Kind, buffer: ir.Value, shared: dict[ir.Value, list[Access]]) -> bool:
    """Whether all the `shared` accesses that may touch `buffer` are of one kind."""
    return all(
        all(access.kind is kind for access in accesses) or not may_alias(buffer, other)
        for other, accesses in shared.items()
    )


def are_apart(first: Access, second: Access, loop: Loop) -> bool:
    """Whether `first` in one iteration and `second` in another always touch different cells."""
    one, two = (Footprint.at(each.op, each.buffer, each.subscripts) for each in (first, second))
    if separation([one], [two], loop) == 1:
        return True
    if first.buffer != second.buffer or loop.defines(first.buffer) or not has_distinct_cells(first.buffer):
        return False
    orders = ((first.touch, second.touch), (second.touch, first.touch))
    return differ_by_counters(*orders[0]) and not any(may_coincide(*order, loop.op) for order in orders)


def loops_around(access: Access, loop: Loop) -> list[Loop]:
    """Those inside `loop`, innermost first."""
    return [Loop(op) for op in between(access.op, loop.op) if is_loop(op)]


def nest_indexing(access: Access) -> list[Loop] | None:
    """The loops around an access, if their counters are its indices and they are in the block of its buffer."""
    around = list(islice(ancestors(access.op), len(access.indices)))
    if not all(map(is_loop, around)) or around[-1].block != defining_block(access.buffer):
        return None
    nest = [Loop(op) for op in reversed(around)]
    return nest if all(loop.is_normal for loop in nest) and [loop.counter for loop in nest] == access.indices else None


def only_commutes(access: Access, loop: Loop, shared: dict[ir.Value, list[Access]]) -> bool:
    """Whether all that the loop does to the cells of an access commutes with it. It may do more to other cells."""
    rivals = [
        each
        for buffer in shared
        if may_alias(access.buffer, buffer)
        for each in shared[buffer]
        if each.kind is not access.kind
    ]
    return len(rivals) <= _MOST_RIVALS and all(
        not access.may_meet(each) and are_apart(access, each, loop) for each in rivals
    )


def precedes_writes(load: Access, loop: Loop, shared: dict[ir.Value, list[Access]]) -> bool:
    """Whether the access is a load that always finds what its cell held before the loop."""
    buffers = [buffer for buffer in shared if may_alias(load.buffer, buffer)]
    writes = [each for buffer in buffers for each in shared[buffer] if each.kind is not Kind.LOAD]
    if load.kind is not Kind.LOAD or len(writes) > _MOST_RIVALS or not has_distinct_cells(load.buffer):
        return False
    return all(each.buffer == load.buffer and not may_follow(each.touch, load.touch, loop.op.block) for each in writes)
