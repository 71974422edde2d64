"""One pass over an array of indices, to find the least and the greatest number that a load in a loop can give.

    for t: for i: assert at[i] < n      needs      for i: greatest = max(greatest, at[i])

The pass repeats only the loops that move the load, so a time loop around them costs nothing. Compressed rows, of which
each ends where the next begins, become one loop over all their entries.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, product
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import has_extent, may_alias
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.loops import Loop, between, count, is_loop, leave_to_llvm
from enzyme_mlir.ir.traversal import defining_op, users_of

if TYPE_CHECKING:
    from enzyme_mlir.backend.assertions.proofs import Prover


@dataclass(frozen=True)
class _Range:
    counter: ir.Value
    lower: Polynomial
    upper: Polynomial


@dataclass(frozen=True)
class Scan:
    prover: Prover
    buffer: ir.Value
    loads: dict[ir.Value, list[Polynomial]]
    """The subscripts of each load. Adjacent cells, such as the members of a pair, share a pass."""
    ranges: list[_Range]
    """Outermost first."""

    @staticmethod
    def of(op: ir.Operation, prover: Prover) -> Scan | None:
        """None if the array may change, or if the pass might be far longer than the loop itself."""
        load, nest = Access(op, Kind.LOAD), prover.loop
        if prover.varies(load.buffer) or not has_extent(load.buffer) or not is_transparent(nest.op, may_fail=True):
            return None
        if any(each.kind is not Kind.LOAD and may_alias(each.buffer, load.buffer) for each in accesses_in(nest.op)):
            return None
        others = (Access(user, Kind.LOAD) for user in users_of(load.buffer) if user.name == op.name)
        loads = {each.value: [*map(prover.exact, each.indices)] for each in others if _is_beside(each, load)}
        moving = {unknown for each in chain(*loads.values()) for unknown in each.unknowns if prover.varies(unknown)}
        ranges: list[_Range] = []
        for outer in [*between(op, nest.op), nest.op]:
            if not is_loop(outer):
                if ranges:  # A branch may skip most of the loops that are in it.
                    return None
            elif (loop := Loop(outer)).counter in moving and loop.is_normal:
                ranges.insert(0, _range_of(loop, prover))
                moving.remove(loop.counter)
                moving.update(filter(prover.varies, ranges[0].lower.unknowns + ranges[0].upper.unknowns))
        return None if moving else Scan(prover, load.buffer, loads, ranges)

    def extremes(self) -> dict[ir.Value, list[ir.Value]]:
        """Build the pass, for the least and the greatest of each load. It runs only if it stays inside the array."""
        prover, element = self.prover, self.buffer.type.element_type
        for axis, subscript in chain(*map(enumerate, self.loads.values())):
            room = Polynomial.opaque(build.size(self.buffer, axis)) - subscript - 1
            if not (prover.assume(prover.is_natural(subscript)) and prover.assume(prover.is_natural(room))):
                return {}
        far = 2 ** min(31, getattr(element, "width", 64) - 1) - 1
        none_yet = [build.constant(element, far), build.constant(element, -far)] * len(self.loads)
        types = build.types_of(none_yet)
        found = build.branch(prover.premises(), types, lambda: self._visit({}, none_yet), lambda: none_yet)
        return {load: found[2 * n : 2 * n + 2] for n, load in enumerate(self.loads)}

    def _visit(self, counters: ValueMap, extremes: list[ir.Value]) -> list[ir.Value]:
        if len(counters) == len(self.ranges):
            numbers = [build.load(self.buffer, [each.build(counters) for each in at]) for at in self.loads.values()]
            steps = zip(product(numbers, ("minsi", "maxsi")), extremes, strict=True)
            return [build.integer(keep, so_far, number) for (number, keep), so_far in steps]
        each = self.ranges[len(counters)]
        bounds = each.lower.build(counters), each.upper.build(counters), build.index(1)
        loop = count(*bounds, extremes, lambda at, so_far: self._visit(counters | {each.counter: at}, so_far))
        return list(leave_to_llvm(loop).results)


def _is_beside(one: Access, other: Access) -> bool:
    pairs = zip(one.subscripts, other.subscripts, strict=True)
    return one.op.block == other.op.block and all((a - b).constant is not None for a, b in pairs)


def _range_of(loop: Loop, prover: Prover) -> _Range:
    lower, upper = prover.exact(loop.lower), prover.exact(loop.upper)
    if _are_rows(lower, upper, prover):
        first, end = prover.least(lower), prover.greatest(upper)
        if first is not None and end is not None:
            lower, upper = Polynomial.opaque(first), Polynomial.opaque(end)
    return _Range(loop.counter, lower, upper)


def _are_rows(lower: Polynomial, upper: Polynomial, prover: Prover) -> bool:
    """Whether these are `starts[i]` and `starts[i + 1]`, perhaps less a constant."""
    sources = [defining_op(each) for bound in (lower, upper) for each in bound.unknowns]
    if len(sources) != 2 or any(op is None or op.name != "memref.load" for op in sources):
        return False
    one, other = (Access(op, Kind.LOAD) for op in sources)
    if one.buffer != other.buffer or len(one.indices) != 1:
        return False
    row = prover.exact(one.indices[0])
    is_stepping = all(abs(c) == 1 and len(factors) == 1 for factors, c in row.terms.items() if factors)
    return is_stepping and (prover.exact(other.indices[0]) - row).constant == 1
