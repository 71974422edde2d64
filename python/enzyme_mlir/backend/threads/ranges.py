"""Building, before an op runs, the range of addresses that each access in it may touch.

This is interval arithmetic at run time. A value from outside is a point, and a counter has its loop's bounds. Unlike a
polynomial it need not know the sign of a stride, and it sees through the remainders and choices of a periodic grid:

    for i in a..b:  u[i * m + j], j in 0..m        u[a * m .. b * m - 1]
    for i in a..b:  u[i == 0 ? n - 1 : i - 1]      u[a - 1 .. b - 2], unless a is 0

It takes for granted that no narrow integer wraps and that no divisor is negative, and `is_sound` tests that.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.indices import width_of
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.control import sources_of
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.memrefs import is_contiguous, is_view
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_block, defining_op, is_defined_in, terminator_of
from enzyme_mlir.raising.memory.arrays import terms_of
from enzyme_mlir.rules.parallel.slices import Slice

_SUMS = ("arith.addi", "arith.subi", "arith.muli")
_EXTREMES = ("arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui")
_DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")
_WITH_CONSTANT = ("arith.shli", "arith.shrsi", "arith.shrui", "arith.andi", "arith.ori")
_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


@dataclass(frozen=True)
class Place:
    """Where an access is: so many bytes from a `root`, which is a pointer or a buffer from outside the op."""

    root: ir.Value
    terms: list[tuple[ir.Value | int, ...]]
    """Products. The last factor of each is a number."""
    type: ir.Type


@dataclass(frozen=True)
class Interval:
    """The least and the greatest value, as indices."""

    low: ir.Value
    high: ir.Value

    def hull(self, other: Interval) -> Interval:
        return Interval(build.integer("minsi", self.low, other.low), build.integer("maxsi", self.high, other.high))

    def __add__(self, other: Interval) -> Interval:
        return Interval(build.integer("addi", self.low, other.low), build.integer("addi", self.high, other.high))

    def __sub__(self, other: Interval) -> Interval:
        return Interval(build.integer("subi", self.low, other.high), build.integer("subi", self.high, other.low))

    def __mul__(self, other: Interval) -> Interval:
        ends = [dict.fromkeys([each.low, each.high]) for each in (self, other)]
        return reduce(Interval.hull, [_point(build.integer("muli", a, b)) for a in ends[0] for b in ends[1]])


def _point(value: ir.Value) -> Interval:
    return Interval(value, value)


def place_of(access: ir.Operation, op: ir.Operation) -> Place | None:
    """That of a load, a store or an atomic update in `op`. None if its root changes while `op` runs."""
    operands = list(access.operands)
    if access.name.startswith("memref."):
        root, *indices = operands[access.name != "memref.load" :]
        type_, maker = root.type.element_type, defining_op(root)
        strides: list[ir.Value | int] = [1]
        if maker is not None and maker.name == "memref.reinterpret_cast":
            layout = Slice(maker)
            root, strides, maker = maker.operands[0], layout.strides, defining_op(maker.operands[0])
            if not isinstance(layout.offsets[0], int) or layout.offsets[0] or not isinstance(strides[-1], int):
                return None
        if len(indices) != len(strides) or strides[-1] != 1 or not is_contiguous(root.type):
            return None
        terms: list[tuple[ir.Value | int, ...]] = [
            (*each, size_of(type_)) for each in zip(indices, strides, strict=True)
        ]
        root = maker.operands[0] if maker is not None and is_view(maker) else root
    else:
        is_store = access.name == "llvm.store"
        root, type_, terms = operands[is_store], (operands[0] if is_store else access.result).type, []
    while is_defined_in(root, op):
        if (offsets := terms_of(defining_op(root), 1)) is None:
            return None
        root, terms = root.owner.operands[0], [*terms, *offsets]
    return Place(root, terms, type_)


def _sources(value: ir.Value, op: ir.Operation) -> list[ir.Value] | None:
    """The values in whose intervals that of this one lies. None if there is no telling."""
    if (loop := _counted_by(value)) is not None:
        return [loop.lower, loop.upper]
    if (maker := defining_op(value)) is None or is_loop(maker):
        return _candidates(value, op)
    if maker.name == "scf.if":
        position = ir.OpResult(value).result_number
        return [terminator_of(body_of(maker, arm)).operands[position] for arm in range(2)]
    if maker.name == "arith.select":
        return list(maker.operands)[1:]
    if maker.name in _DIVISIONS and is_defined_in(maker.operands[1], op):
        return None
    if maker.name in _WITH_CONSTANT:
        number, limit = constant_of(maker.operands[1]), 32 if "sh" in maker.name else 2**31
        return list(maker.operands) if number is not None and 0 <= number < limit and width_of(value) > 1 else None
    is_known = maker.name in (*_SUMS, *_EXTREMES, *_DIVISIONS, *_CASTS, "arith.constant")
    return list(maker.operands) if is_known else None


def _counted_by(value: ir.Value) -> Loop | None:
    owner = defining_block(value).owner.operation
    return loop if is_loop(owner) and (loop := Loop(owner)).counter == value and not loop.is_unsigned else None


def _candidates(carried: ir.Value, op: ir.Operation) -> list[ir.Value] | None:
    """A search carries the number of the best so far, which is only ever chosen among counters and constants."""
    reached, candidates = [carried], []
    for value in reached:
        maker = defining_op(value)
        if not is_defined_in(value, op) or constant_of(value) is not None or _has_fixed_bounds(_counted_by(value), op):
            candidates.append(value)
            continue
        choices = list(maker.operands)[1:] if maker is not None and maker.name == "arith.select" else sources_of(value)
        if not choices:
            return None
        reached += [each for each in choices if each not in reached]
    return candidates


def _has_fixed_bounds(loop: Loop | None, op: ir.Operation) -> bool:
    return loop is not None and not any(is_defined_in(bound, op) for bound in loop.bounds)


def _inputs(values: list[ir.Value], op: ir.Operation) -> Iterator[ir.Value | None]:
    """All the values that these depend on, and None for each that has no interval."""
    found, seen = list(values), set(values)
    for value in found:
        sources = None if not 1 <= width_of(value) <= 64 else _sources(value, op) if is_defined_in(value, op) else []
        yield None if sources is None else value
        found += [each for each in sources or () if each not in seen]
        seen.update(sources or ())


def _indices(place: Place) -> list[ir.Value]:
    return [factor for term in place.terms for factor in term if not isinstance(factor, int)]


def is_bounded(place: Place, op: ir.Operation) -> bool:
    """Whether `Ranges` can tell which bytes it covers."""
    return all(each is not None for each in _inputs(_indices(place), op))


def moves_with(place: Place, loop: Loop) -> bool:
    """Whether a bounded place depends on the loop's counter."""
    return any(each == loop.counter for each in _inputs(_indices(place), loop.op))


class Ranges:
    """For the accesses in one op. What this builds goes to the insertion point, which must be just before the op."""

    def __init__(self, op: ir.Operation) -> None:
        self._op = op
        self._intervals: dict[ir.Value, Interval] = {}
        self.is_sound = build.constant(llvm.integer(1), 1)

    def bytes_at(self, place: Place) -> Interval:
        """The offsets from its root of the first and the last byte."""
        total = Interval(build.index(0), build.index(size_of(place.type) - 1))
        for term in place.terms:
            factors = (_point(build.index(each)) if isinstance(each, int) else self._of(each) for each in term)
            total += reduce(Interval.__mul__, factors)
        return total

    def _require(self, predicate: str, value: ir.Value, bound: int) -> None:
        self.is_sound = build.integer("andi", self.is_sound, build.compare(predicate, value, bound))

    def _of(self, value: ir.Value) -> Interval:
        if value not in self._intervals:
            self._intervals[value] = self._work_out(value)
        return self._intervals[value]

    def _work_out(self, value: ir.Value) -> Interval:
        maker = defining_op(value)
        if not is_defined_in(value, self._op):
            return _point(build.cast_index(value, ir.IndexType.get()))
        sources = [*map(self._of, _sources(value, self._op) or ())]
        if _counted_by(value):
            return Interval(sources[0].low, build.integer("subi", sources[1].high, 1))
        if maker is None or is_loop(maker):
            return reduce(Interval.hull, sources)
        if maker.name == "arith.constant":
            return _point(build.cast_index(maker.clone().result, ir.IndexType.get()))
        if maker.name in ("scf.if", "arith.select"):
            return self._chosen(maker.operands[0], *sources)
        for source in sources if maker.name.endswith("ui") or maker.name in _DIVISIONS else ():
            self._require("sge", source.low, 0)
        found = sources[0] if maker.name in _CASTS else self._computed(maker.name.removeprefix("arith."), *sources)
        if (bits := width_of(value)) < 64 and not promises(maker, "nsw"):
            self._require("sge", found.low, -(1 << bits - 1))
            self._require("slt", found.high, 1 << bits - 1)
        return found

    def _computed(self, name: str, left: Interval, right: Interval) -> Interval:
        if name in ("addi", "subi", "muli"):
            return left + right if name == "addi" else left - right if name == "subi" else left * right
        if name in ("andi", "ori"):
            bits = Interval(build.index(0), right.high)
            return bits if name == "andi" else left + bits
        if name.startswith(("min", "max", "sh")):
            return Interval(build.integer(name, left.low, right.low), build.integer(name, left.high, right.high))
        divisor = build.integer("maxsi", right.low, 1)  # The op may not run, or not get as far as dividing.
        low, high = (build.integer("divsi", each, divisor) for each in (left.low, left.high))
        if name.startswith("div"):
            return Interval(low, high)
        within = left - _point(build.integer("muli", low, divisor))
        return _select(
            build.compare("eq", low, high), within, Interval(build.index(0), build.integer("subi", divisor, 1))
        )

    def _chosen(self, condition: ir.Value, if_true: Interval, if_false: Interval) -> Interval:
        either, test = if_true.hull(if_false), defining_op(condition)
        if not is_defined_in(condition, self._op):
            return _select(condition, if_true, if_false)
        if test is None or test.name != "arith.cmpi" or any(e is None for e in _inputs(list(test.operands), self._op)):
            return either
        predicate = arith.CmpIPredicate(test.attributes["predicate"].value).name
        left, right = map(self._of, test.operands)
        for each in (left, right) if predicate.startswith("u") else ():
            self._require("sge", each.low, 0)
        always, never = (_always(each, left, right) for each in (predicate[-2:], _OPPOSITE[predicate[-2:]]))
        return _select(always, if_true, _select(never, if_false, either))


def _always(relation: str, left: Interval, right: Interval) -> ir.Value:
    """Build the test that a relation holds of all values in the intervals."""
    if relation == "eq":
        return build.integer("andi", _always("le", left, right), _always("ge", left, right))
    if relation == "ne":
        return build.integer("ori", _always("lt", left, right), _always("gt", left, right))
    ends = (left.high, right.low) if relation.startswith("l") else (left.low, right.high)
    return build.compare(f"s{relation}", *ends)


def _select(condition: ir.Value, if_true: Interval, if_false: Interval) -> Interval:
    return Interval(
        build.select(condition, if_true.low, if_false.low), build.select(condition, if_true.high, if_false.high)
    )
