"""Whether the iterations of a loop may run in another order.

They may if, wherever two of them touch one cell, both only load it or both only accumulate into it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice, product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import allocation_of, has_distinct_cells, may_alias
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir.loops import Loop, between, is_loop
from enzyme_mlir.ir.traversal import ancestors, defining_block

# Pairs are compared one by one, so a body with more writes and partners than this is left alone.
_MOST_PAIRS = 4096

Range = tuple[Polynomial, Polynomial]


def shared_accesses(loop: Loop) -> dict[ir.Value, list[Access]]:
    """By buffer, the accesses in a loop, less those of buffers that belong to one iteration."""
    shared: dict[ir.Value, list[Access]] = {}
    for access in accesses_in(loop.op):
        allocation = allocation_of(access.buffer)
        if allocation is None or not loop.defines(allocation.result):
            shared.setdefault(access.buffer, []).append(access)
    return shared


def is_reorderable(loop: Loop, *, in_lockstep: bool = False, may_fail: bool = False) -> bool:
    """As far as memory goes: carried values are the caller's to judge.

    `in_lockstep`: neighbouring iterations will run each op together, and otherwise stay in order, as in a vector.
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
    """One is a load, early in the body, of a cell that the other writes only in a later iteration."""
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
    if first.buffer != second.buffer or loop.defines(first.buffer) or not has_distinct_cells(first.buffer):
        return False
    return any(
        _stride_apart(first, second, axis, loop) or _ranges_apart(first, second, axis, loop)
        for axis in range(len(first.indices))
    )


def loops_around(access: Access, loop: Loop) -> list[Loop]:
    return [Loop(op) for op in between(access.op, loop.op) if is_loop(op)]


def nest_indexing(access: Access) -> list[Loop] | None:
    """The loops around an access, if their counters are its indices and they are in the block of its buffer."""
    around = list(islice(ancestors(access.op), len(access.indices)))
    if not all(map(is_loop, around)) or around[-1].block != defining_block(access.buffer):
        return None
    nest = [Loop(op) for op in reversed(around)]
    return nest if all(loop.is_normal for loop in nest) and [loop.counter for loop in nest] == access.indices else None


def _range(subscript: Polynomial, loops: list[Loop], loop: Loop) -> Range | None:
    """Bounds that hold in every iteration of `loop`."""
    bounds = subscript.bounds(loops)
    return None if bounds is None or any(map(loop.defines, bounds[0].unknowns + bounds[1].unknowns)) else bounds


def _stride_apart(first: Access, second: Access, axis: int, loop: Loop) -> bool:
    """Each iteration keeps to a window along `axis`, and the next one's window begins beyond it."""
    stride, first_rest = first.subscripts[axis].split(loop.counter)
    other_stride, second_rest = second.subscripts[axis].split(loop.counter)
    if stride != other_stride or not stride.terms or any(map(loop.defines, stride.unknowns)):
        return False
    one = _range(first_rest, loops_around(first, loop), loop)
    two = _range(second_rest, loops_around(second, loop), loop)
    return (one is not None and two is not None) and any(
        (size - (one[1] - two[0]) - 1).is_never_negative() and (size - (two[1] - one[0]) - 1).is_never_negative()
        for size in (stride, stride * -1)
    )


def _ranges_apart(first: Access, second: Access, axis: int, loop: Loop) -> bool:
    """Over the whole loop, one stays below the other along `axis`."""
    one, two = (_range(each.subscripts[axis], [*loops_around(each, loop), loop], loop) for each in (first, second))
    natural = [loop.upper] if Polynomial.of(loop.lower).is_never_negative() else []
    return (one is not None and two is not None) and any(
        (above[0] - below[1] - 1).is_never_negative(natural) for below, above in ((one, two), (two, one))
    )
