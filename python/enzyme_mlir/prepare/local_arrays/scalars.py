"""A small array becomes one value for each cell, once the short loops over it are unrolled.

    for j in 0..2:  t[j] = x[node[j]]           t0 = x[node[0]];  t1 = x[node[1]]
    y = t[0] * t[1]                             y = t0 * t1

The planner must tape whatever is loaded from an array that is soon overwritten. Values it can compute again, so that
an element of a mesh tapes its few inputs, and not every step from there. They need no shadow either.

A loop is unrolled only if that helps to make every subscript of some array a constant.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from itertools import takewhile

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone, replace
from enzyme_mlir.ir.control import SEQUENTIAL
from enzyme_mlir.ir.loops import Loop, between, is_loop, outermost_loops
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import ancestors, blocks_in, constant_of, defining_block, defining_op, ops_in
from enzyme_mlir.prepare.local_arrays.uses import LocalArray, local_arrays, through_slot
from enzyme_mlir.tape.slots import promote_slots

_MOST_CELLS = 64
_FEW_TRIPS, _SMALL_LOOP = 8, 128
"""A loop with more trips is better in vectors, unless it comes to no more ops than this."""
_LARGEST_LOOP, _LARGEST_GROWTH = 1200, 3000
"""In ops: one unrolled nest, and all those of a function."""


def replace_small_arrays(function: ir.Operation) -> bool:
    """Returns whether there were any. If so, handles to anything in the function dangle."""
    nests = _nests_to_unroll(function)
    for nest in nests:
        _unroll(nest)
    if nests:
        run_passes(function, "canonicalize")
    arrays = [array for array in _small_arrays(function) if None not in map(constant_of, _indices_of(array))]
    for array in arrays:
        _to_slots(array)
    if arrays:
        promote_slots(function)
    return bool(nests or arrays)


def _small_arrays(function: ir.Operation) -> list[LocalArray]:
    def is_small(type_: ir.MemRefType) -> bool:
        return type_.has_static_shape and math.prod(type_.shape) <= _MOST_CELLS

    def runs_in_order(array: LocalArray) -> bool:
        """A loop that is marked parallel would no longer be so, if it carried what it stores."""
        home = array.allocation.parent
        return all(
            op.name in SEQUENTIAL and not (marks.PARALLEL.is_on(op) and access.op.name == "memref.store")
            for access in array.accesses
            for op in between(access.op, home)
        )

    return [array for array in local_arrays(function) if is_small(array.buffer.type) and runs_in_order(array)]


def _indices_of(array: LocalArray) -> list[ir.Value]:
    return [index for access in array.accesses for index in access.indices]


def _nests_to_unroll(function: ir.Operation) -> list[ir.Operation]:
    """None of them holds another."""
    size_of, chosen = cache(_unrolled_size), dict[ir.Operation, int]()
    for array in _small_arrays(function):
        if (loops := _loops_behind(_indices_of(array))) is None:
            continue
        nests = [next(filter(size_of, (op, *takewhile(is_loop, ancestors(op)))), None) for op in loops]
        wanted = chosen | {nest: size_of(nest) for nest in nests if nest is not None}
        wanted = {nest: size for nest, size in wanted.items() if wanted.keys().isdisjoint(ancestors(nest))}
        if all(nest is not None for nest in nests) and sum(wanted.values()) <= _LARGEST_GROWTH:
            chosen = wanted
    return list(chosen)


def _loops_behind(indices: Iterable[ir.Value]) -> list[ir.Operation] | None:
    """The loops from whose counters these are computed. None if they depend on anything else."""
    values, loops = dict.fromkeys(indices), []
    pending = list(values)
    for value in pending:
        op, owner = defining_op(value), defining_block(value).owner.operation
        if op is None and is_loop(owner) and Loop(owner).counter == value:
            loops.append(owner)
        elif op is None or not op.name.startswith("arith."):
            return None
        else:
            pending += [operand for operand in dict.fromkeys(op.operands) if operand not in values]
            values |= dict.fromkeys(op.operands)
    return loops


def _unrolled_size(nest: ir.Operation) -> int:
    """The ops that a loop comes to, with all the loops in it. 0 if it cannot be unrolled, or should not be."""

    def size(op: ir.Operation, counters: list[ir.Value]) -> float:
        if not len(op.regions):
            return op.name not in ("arith.constant", "scf.yield")
        if op.name == "scf.if":
            return 1 + sum(size(inner, counters) for block in blocks_in(op) for inner in ops_in(block))
        if not is_loop(op) or (trips := _most_trips(loop := Loop(op), counters)) is None:
            return math.inf
        if trips > _FEW_TRIPS and _is_all_of_an_inner_loop(op):
            return math.inf  # It may be a row of a matrix product, which the loop optimiser must still see.
        total = max(trips, 1) * (1 + sum(size(inner, [*counters, loop.counter]) for inner in loop.ops))
        return total if total <= (_LARGEST_LOOP if trips <= _FEW_TRIPS else _SMALL_LOOP) else math.inf

    return 0 if math.isinf(total := size(nest, [])) else int(total)


def _is_all_of_an_inner_loop(op: ir.Operation) -> bool:
    others = (each for each in ops_in(op.block)[:-1] if each != op)
    is_inner = is_loop(op.parent) and is_loop(op.parent.parent)
    return is_inner and all(each.name == "memref.load" or is_pure(each) for each in others)


def _most_trips(loop: Loop, counters: list[ir.Value]) -> int | None:
    """None unless the bounds are constants once these counters are."""
    lower, upper, step = map(Polynomial.of, loop.bounds)
    is_marked = any(mark.is_on(loop.op) for mark in (*marks.OF_LOOPS, marks.PARALLEL))
    if is_marked or loop.is_unsigned or (step.constant or 0) < 1:
        return None
    if any(unknown not in counters for unknown in (*lower.unknowns, *upper.unknowns)):
        return None
    spans = [bound.offset for bound in (upper - lower).upper_bounds(lambda _: True)]
    return -(-min(spans) // step.offset) if spans else None


def _unroll(op: ir.Operation) -> None:
    """Outer loops come first, since they may bound the inner ones."""
    loop = Loop(op)
    lower, upper, step = (Polynomial.of(bound).offset for bound in loop.bounds)
    carried = loop.initial
    with ir.InsertionPoint(op), op.location:
        for number in range(lower, upper, step):
            mapping = dict(zip(loop.body.arguments, [build.constant(loop.counter.type, number), *carried], strict=True))
            copies = [clone(inner, mapping) for inner in loop.ops]
            # This holds the next values while the inner loops that give them are replaced.
            held = build.op("scf.yield", [mapping.get(value, value) for value in loop.yielded])
            for inner in [each for copy in copies if len(copy.regions) for each in _outermost(copy)]:
                _unroll(inner)
            carried = list(held.operands)
            held.erase()
    replace(op, carried)


def _outermost(op: ir.Operation) -> list[ir.Operation]:
    return [op] if is_loop(op) else [loop.op for loop in outermost_loops(op)]


def _to_slots(array: LocalArray) -> None:
    """An access that is out of bounds can only be one that never runs. It gets a slot like any other."""
    slots: dict[tuple[float | None, ...], ir.Value] = {}
    for access in array.accesses:
        cell = tuple(map(constant_of, access.indices))
        if cell not in slots:
            with ir.InsertionPoint(array.allocation), array.allocation.location:
                slots[cell] = ops.init(types.gradient(array.buffer.type.element_type))
        through_slot(access, slots[cell])
