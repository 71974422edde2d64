"""Building a test, before a loop, that a condition inside it holds in every iteration.

A comparison is a polynomial that must not be negative. Its unknowns are taken out one by one, the latest first, each
replaced by its bounds, until only values from outside the loop are left:

    for i in 0..n: for j in 0..i: assert i - j < m        m - 1 - i + j  ->  m - 1 - i  ->  m - n >= 0

A counter is bounded by its loop and by the branches around; a minimum, a remainder or a selection by its operands; and
a number read from an array by the least and the greatest there, which a pass over the array finds (`scans.py`).

The test may fail although the condition holds, but never the other way round. So it also has *premises*: that nothing
wraps around, that a dividend is not negative, and that the pass stays inside its array.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.indices import Polynomial, width_of
from enzyme_mlir.backend.assertions.scans import Scan
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, between, is_loop
from enzyme_mlir.ir.traversal import blocks_in, body_of, constant_of, defining_op, ops_in, terminator_of

_LARGEST_TERM = 2**56
_MOST_TERMS, _DEEPEST, _MOST_STEPS = 16, 12, 80
_DIVISIONS = ("arith.divsi", "arith.divui", "arith.floordivsi")

_Conditions = tuple[tuple[ir.Value, bool], ...]
"""The conditions of the branches around a place, each with its value there."""


@dataclass(frozen=True)
class _Case:
    polynomial: Polynomial
    given: _Conditions = ()


_Bound = list[_Case]
"""One of its cases applies, and we do not know which."""
_Bounds = tuple[list[_Bound], list[_Bound]]
"""The lower bounds of an unknown, and the upper ones. All of them hold."""


class Prover:
    """Builds tests at the insertion point, before `loop`. A method that proves nothing returns None, or no bounds."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._order: dict[ir.Value, int] = {}
        self._number_values(loop.op)
        self._premises: list[ir.Value] = []
        self._exact: dict[ir.Value, Polynomial] = {}
        self._wrapping: dict[ir.Value, Polynomial] = {}
        self._bounds: dict[ir.Value, _Bounds] = {}
        self._least: dict[tuple[Polynomial, _Conditions], ir.Value | None] = {}
        self._terms: dict[Polynomial, ir.Value] = {}
        self._steps_left = _MOST_STEPS

    def _number_values(self, op: ir.Operation) -> None:
        """The bounds of a value mention only values with lower numbers."""
        for block in blocks_in(op):
            self._order.update((argument, len(self._order)) for argument in block.arguments)
            for inner in ops_in(block):
                if len(inner.regions):
                    self._number_values(inner)
                self._order.update((result, len(self._order)) for result in inner.results)

    def varies(self, value: ir.Value) -> bool:
        """Whether the value is defined inside the loop."""
        return value in self._order

    def premises(self) -> ir.Value:
        """Build the conjunction of all that has been assumed so far."""
        self._premises = [_join("andi", [build.constant(ir.IntegerType.get_signless(1), 1), *self._premises])]
        return self._premises[0]

    def assume(self, test: ir.Value | None) -> bool:
        """Add a test to the premises. Returns whether there was one."""
        self._premises += [] if test is None else [test]
        return test is not None

    def always_holds(self, assertion: ir.Operation) -> ir.Value | None:
        """Build a test that, together with the `premises`, shows that the assertion never fails."""
        path = [assertion, *between(assertion, self.loop.op)]
        branches = ((op, inner) for inner, op in pairwise(path) if op.name == "scf.if")
        given = tuple((op.operands[0], inner.block == body_of(op)) for op, inner in branches)
        self._steps_left = _MOST_STEPS
        unreached = [self._is(condition, not truth, ()) for condition, truth in given if not self.varies(condition)]
        return _either([self._is(assertion.operands[0], True, given), *unreached])

    def _take_step(self) -> bool:
        self._steps_left -= 1
        return self._steps_left >= 0

    # Conditions.

    def _is(self, condition: ir.Value, truth: bool, given: _Conditions) -> ir.Value | None:
        """Build a test that the condition is `truth` in every iteration."""
        if not self.varies(condition):
            return condition if truth else build.integer("xori", condition, 1)
        op = defining_op(condition)
        if op is None or not self._take_step():
            return None
        if _is_negation(op):
            return self._is(op.operands[0], not truth, given)
        if op.name in ("arith.andi", "arith.ori"):
            tests = [self._is(each, truth, given) for each in op.operands]
            return _both(tests) if truth == (op.name == "arith.andi") else _either(tests)
        if op.name != "arith.cmpi" or (comparison := self._compared(op, truth)) is None:
            return None
        relation, low, high = comparison
        holds = partial(self.is_natural, given=given)
        if relation == "ne":
            return _either([holds(high - low - 1), holds(low - high - 1)])
        if relation == "eq":
            return _both([holds(high - low), holds(low - high)])
        return _both([holds(high - low - relation.endswith("t")), *([holds(low)] if relation[0] == "u" else [])])

    def _compared(self, comparison: ir.Operation, truth: bool) -> tuple[str, Polynomial, Polynomial] | None:
        """The comparison as `(relation, low, high)`, where the relation is `eq`, `ne`, or a kind of less-than."""
        if not 1 < width_of(comparison.operands[0]) <= 64:
            return None
        relation = arith.CmpIPredicate(comparison.attributes["predicate"].value).name
        if not truth:
            opposites = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
            relation = relation[:-2] + opposites[relation[-2:]]
        left, right = map(self.exact, comparison.operands)
        return (relation.replace("g", "l"), right, left) if "g" in relation else (relation, left, right)

    def is_natural(self, polynomial: Polynomial, given: _Conditions = ()) -> ir.Value | None:
        """Build a test that the polynomial is never negative."""
        least = self.least(polynomial, given)
        return None if least is None else build.compare("sge", least, 0)

    # Polynomials.

    def exact(self, value: ir.Value, depth: int = _DEEPEST) -> Polynomial:
        """The value, read as a signed number. Its arithmetic is spelled out only if the result can be shown to fit."""
        if value not in self._exact:
            self._exact[value] = itself = Polynomial.opaque(value)
            expanded = self._modulo_width(value, depth)
            if expanded != itself and self._fits(expanded, width_of(value)):
                self._exact[value] = expanded
        return self._exact[value]

    def _modulo_width(self, value: ir.Value, depth: int) -> Polynomial:
        if value not in self._wrapping:
            self._wrapping[value] = self._spell_out(value, depth)
        return self._wrapping[value]

    def _spell_out(self, value: ir.Value, depth: int) -> Polynomial:
        op, itself = defining_op(value), Polynomial.opaque(value)
        if (number := constant_of(value)) is not None and width_of(value) > 1:
            return Polynomial.of(int(number))
        if op is None or not depth or not self.varies(value) or not all(1 < width_of(v) <= 64 for v in op.operands):
            return itself
        operands = (self._modulo_width(each, depth - 1) for each in op.operands)
        match op.name.removeprefix("arith."):
            case "addi":
                expanded = next(operands) + next(operands)
            case "subi":
                expanded = next(operands) - next(operands)
            case "muli":
                expanded = next(operands) * next(operands)
            case "shli" if (shift := constant_of(op.operands[1])) in range(width_of(value)):
                expanded = next(operands) * 2 ** int(shift or 0)
            case "index_cast" | "index_castui" | "trunci" if width_of(value) <= width_of(op.operands[0]):
                expanded = next(operands)
            case "index_cast" | "extsi":
                expanded = self.exact(op.operands[0], depth - 1)
            case _:
                expanded = itself
        return expanded if len(expanded.terms) <= _MOST_TERMS else itself

    def _fits(self, polynomial: Polynomial, width: int) -> bool:
        limit, unknowns = 2 ** (width - 1), polynomial.unknowns
        if polynomial.constant is not None:
            return -limit <= polynomial.constant < limit
        if polynomial == Polynomial([(unknowns[:1], 1)]) and width_of(unknowns[0]) <= width:
            return True
        least, greatest = self.least(polynomial), self.greatest(polynomial)
        if least is None or greatest is None:
            return False
        if width < 64:  # In 64 bits it is enough that both could be computed.
            self._premises += [build.compare("sge", least, -limit), build.compare("slt", greatest, limit)]
        return True

    def greatest(self, polynomial: Polynomial) -> ir.Value | None:
        """Build an `index` that the polynomial is never above."""
        least = self.least(-polynomial)
        return None if least is None else build.integer("subi", build.index(0), least)

    def least(self, polynomial: Polynomial, given: _Conditions = ()) -> ir.Value | None:
        """Build an `index` that the polynomial is never below."""
        if (polynomial, given) not in self._least:
            unknown = max(filter(self.varies, polynomial.unknowns), key=self._order.__getitem__, default=None)
            if unknown is None:
                return self.evaluate(polynomial)
            if not self._take_step():
                return None
            slope, rest = polynomial.split(unknown)
            # It is linear in this factor, so it is least at one end or the other.
            rises, falls = slope.is_never_negative(), (-slope).is_never_negative()
            ends = []
            for end in (0,) if rises else (1,) if falls else (0, 1):
                bounds = [*self._bounds_of(unknown)[end], *self._bounds_from(given, unknown, end)]
                floors = [self._least_over(bound, slope, rest, given) for bound in bounds]
                ends.append(_any_known("maxsi", floors))
            self._least[polynomial, given] = _all_known("minsi", ends)
        return self._least[polynomial, given]

    def _least_over(self, bound: _Bound, slope: Polynomial, rest: Polynomial, given: _Conditions) -> ir.Value | None:
        return _all_known("minsi", [self.least(rest + slope * case.polynomial, given + case.given) for case in bound])

    def evaluate(self, polynomial: Polynomial) -> ir.Value | None:
        """Build a polynomial whose unknowns all come from outside the loop. A premise keeps its terms from wrapping."""
        if len(polynomial.terms) > 4 * _MOST_TERMS or any(abs(c) >= _LARGEST_TERM for c in polynomial.terms.values()):
            return None
        total = build.index(0)
        for factors, coefficient in polynomial.terms.items():
            if (term := Polynomial([(factors, abs(coefficient))])) not in self._terms:
                self._terms[term] = term.build()
                self.assume(_is_below(factors, _LARGEST_TERM // abs(coefficient)) if factors else None)
            total = build.integer("addi" if coefficient > 0 else "subi", total, self._terms[term])
        return total

    # The bounds of one unknown.

    def _bounds_of(self, unknown: ir.Value) -> _Bounds:
        if unknown not in self._bounds:
            self._bounds[unknown] = self._find_bounds(unknown) if 1 < width_of(unknown) <= 64 else ([], [])
        return self._bounds[unknown]

    def _find_bounds(self, unknown: ir.Value) -> _Bounds:
        op = defining_op(unknown)
        if op is None:
            owner = unknown.owner.owner.operation
            if is_loop(owner) and (loop := Loop(owner)).is_normal and unknown == loop.counter:
                return _between(self.exact(loop.lower), self.exact(loop.upper) - 1)
            return [], []
        if op.name == "memref.load":
            for load, extremes in scan.extremes().items() if (scan := Scan.of(op, self)) else ():
                self._bounds[load] = _between(*map(Polynomial.opaque, extremes))
            return self._bounds.get(unknown, ([], []))
        if op.name in ("arith.select", "scf.if"):
            position = ir.OpResult(unknown).result_number
            arms = [terminator_of(arm).operands[position] for arm in blocks_in(op)] or list(op.operands)[1:]
            cases = [_Case(self.exact(arm), ((op.operands[0], n == 0),)) for n, arm in enumerate(arms)]
            return [cases], [cases]
        if op.name == "arith.extui" and width_of(op.operands[0]) == 1:
            return _between(Polynomial.of(0), Polynomial.of(1))
        if not op.name.startswith("arith.") or not all(1 < width_of(each) <= 64 for each in op.operands):
            return [], []
        return self._bounds_of_arithmetic(op, lambda position: self.exact(op.operands[position]))

    def _bounds_of_arithmetic(self, op: ir.Operation, operand: Callable[[int], Polynomial]) -> _Bounds:
        zero = Polynomial.of(0)
        match op.name.removeprefix("arith."):
            case "minsi" | "maxsi" as name:
                cases = [_Case(operand(0)), _Case(operand(1))]
                each, both = [[case] for case in cases], [cases]
                return (both, each) if name == "minsi" else (each, both)
            case "minui" if self.assume(self.is_natural(operand(1))):
                return _between(zero, operand(1))
            case "remui" if self.assume(self.is_natural(operand(1) - 1)):
                return _between(zero, operand(1) - 1)
            case "remsi" if self.assume(self.is_natural(operand(1) - 1)):
                return [[_Case(zero - operand(1) + 1)], [_Case(zero), _Case(operand(0))]], [[_Case(operand(1) - 1)]]
            case "andi" if not self.varies(op.operands[1]) and self.assume(self.is_natural(operand(1))):
                return _between(zero, operand(1))
            case "extui" | "index_castui" if self.assume(self.is_natural(operand(0))):
                return _between(operand(0), operand(0))
            case "shrsi" | "shrui" if (shift := constant_of(op.operands[1])) in range(min(56, width_of(op.result))):
                return self._bounds_of_quotient(operand(0), build.index(2 ** int(shift or 0)))
            case _ if op.name in _DIVISIONS and not self.varies(op.operands[1]):
                return self._bounds_of_quotient(operand(0), build.cast_index(op.operands[1], ir.IndexType.get()))
        return [], []

    def _bounds_of_quotient(self, dividend: Polynomial, divisor: ir.Value) -> _Bounds:
        least, greatest = self.least(dividend), self.greatest(dividend)
        if least is None or greatest is None:
            return [], []
        self._premises += [build.compare("sge", least, 0), build.compare("sgt", divisor, 0)]
        safe = build.integer("maxsi", divisor, 1)
        return _between(*(Polynomial.opaque(build.integer("divui", end, safe)) for end in (least, greatest)))

    def _bounds_from(self, given: _Conditions, unknown: ir.Value, end: int, depth: int = 8) -> list[_Bound]:
        """The bounds that the conditions put on an unknown. `end` is 0 for lower bounds, and 1 for upper ones."""
        found: list[_Bound] = []
        for condition, truth in given:
            op = defining_op(condition)
            if op is None or not self.varies(condition) or not depth:
                continue
            if _is_negation(op):
                found += self._bounds_from(((op.operands[0], not truth),), unknown, end, depth - 1)
            elif op.name == ("arith.andi" if truth else "arith.ori"):
                found += self._bounds_from(tuple((each, truth) for each in op.operands), unknown, end, depth - 1)
            elif op.name == "arith.cmpi" and any(self._leads_to(each, unknown) for each in op.operands):
                comparison = self._compared(op, truth)
                found += [[_Case(each)] for each in self._solve(*comparison, unknown, end)] if comparison else []
        return found

    def _leads_to(self, value: ir.Value, unknown: ir.Value, depth: int = 6) -> bool:
        """Asked first, since spelling a value out may cost a pass over an array."""
        op = defining_op(value)
        if value == unknown or op is None or not (op.name.startswith("arith.") and depth and self.varies(value)):
            return value == unknown
        return any(self._leads_to(operand, unknown, depth - 1) for operand in op.operands)

    def _solve(self, relation: str, low: Polynomial, high: Polynomial, unknown: ir.Value, end: int) -> list[Polynomial]:
        if relation in ("eq", "ne"):
            naturals = [high - low, low - high]
        elif relation[0] == "s":
            naturals = [high - low - relation.endswith("t")]
        elif not any(map(self.varies, high.unknowns)) and self.assume(self.is_natural(high)):
            naturals = [high - low - relation.endswith("t"), low]
        else:
            naturals = []
        sign, bounds = -1 if end else 1, []
        for natural in naturals:
            slope, rest = natural.split(unknown)
            is_latest = all(self._order.get(each, -1) < self._order[unknown] for each in rest.unknowns)
            if slope.constant == sign and is_latest:
                bounds.append(rest * -sign)
        return [each for bound in bounds for each in self._past(bound, unknown, sign)] if relation == "ne" else bounds

    def _past(self, excluded: Polynomial, unknown: ir.Value, sign: int) -> list[Polynomial]:
        """If an unknown is not the number at one end of its range, the range is shorter by one."""
        end = self.least(Polynomial.opaque(unknown) * sign)
        point = None if any(map(self.varies, excluded.unknowns)) else self.evaluate(excluded * sign)
        if end is None or point is None:
            return []
        further = build.select(build.compare("eq", end, point), build.integer("addi", end, 1), end)
        return [Polynomial.opaque(further) * sign]


def _is_below(factors: Sequence[ir.Value], limit: int) -> ir.Value:
    """Build a test that the magnitude of the product is below the limit. It multiplies in floats, which do not wrap."""
    indices = [build.cast_index(each, ir.IndexType.get()) for each in factors]
    if len(indices) == 1:
        return build.compare("ult", build.integer("addi", indices[0], limit), 2 * limit)
    real, whole = ir.F64Type.get(), ir.IntegerType.get_signless(64)
    reals = [build.value("arith.sitofp", [build.cast_index(each, whole)], real) for each in indices]
    product = reduce(lambda a, b: build.value("arith.mulf", [a, b], real), reals)
    return arith.cmpf(arith.CmpFPredicate.OLT, build.value("math.absf", [product], real), build.constant(real, limit))


def _between(least: Polynomial, greatest: Polynomial) -> _Bounds:
    return [[_Case(least)]], [[_Case(greatest)]]


def _is_negation(op: ir.Operation) -> bool:
    return op.name == "arith.xori" and bool(constant_of(op.operands[1]))


def _join(name: str, values: Sequence[ir.Value]) -> ir.Value:
    return reduce(partial(build.integer, name), values)


def _all_known(name: str, values: Sequence[ir.Value | None]) -> ir.Value | None:
    return None if any(each is None for each in values) else _join(name, values)


def _any_known(name: str, values: Sequence[ir.Value | None]) -> ir.Value | None:
    known = [each for each in values if each is not None]
    return _join(name, known) if known else None


_both, _either = partial(_all_known, "andi"), partial(_all_known, "ori")
"""Even `_either` gives up if one test is unknown, since the others alone might hardly ever pass."""
