"""Sizes, counters and Python's ints. They stay `Linear` sums, so that subscripts can be proved to be in bounds.

Python's ints never wrap. Each sum knows a limit on its magnitude, and only an operation that could exceed 64 bits is
checked. Its result must stay within 62, which leaves room to add counters to it unchecked.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter, refusal
from enzyme_mlir.frontend.python.values.linear import Linear, Symbol
from enzyme_mlir.frontend.python.values.scalars import BOOL, INT, Scalar, cast, is_weak, require, type_of
from enzyme_mlir.frontend.python.values.tables import extremes_of
from enzyme_mlir.ir import build

SIZE_LIMIT, CHECKED_LIMIT, WORD_LIMIT = 2**47, 2**62, 2**63 - 1
TOO_LARGE = "this integer needs more than 62 bits; use a float, or np.int64 if it is meant to wrap"

Size = Any
"""An `int` or an `Integer`."""


def _on_sums(function: Any, rule: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An operator and its reflection. What the rule declines with None is left to the library."""

    def apply(left: Any, right: Any) -> Any:
        are_sums = all(type(each) in (int, np.int64, Integer) for each in (left, right))
        result = rule(left, right) if are_sums else None
        return DEFINITIONS[function](left, right) if result is None else result

    return apply, lambda right, left: apply(left, right)


def _like(result: Size, left: Size, right: Size) -> Size:
    if is_weak(left) and is_weak(right):
        return result
    return result.with_weakness(False) if isinstance(result, Integer) else np.int64(result)


def _exact(total: Linear, name: str, left: Size, right: Size) -> Size | None:
    if total.limit <= WORD_LIMIT:
        return _like(integer(total), left, right)
    return _checked(name, left, right)


def _add(left: Size, right: Size) -> Size | None:
    return _exact(linear(left).plus(linear(right)), "addi", left, right)


def _subtract(left: Size, right: Size) -> Size | None:
    return _exact(linear(left).plus(linear(right), -1), "subi", left, right)


def _multiply(left: Size, right: Size) -> Size | None:
    one, other = sorted(map(linear, (left, right)), key=lambda number: len(number.terms))
    if not one.terms:
        return _exact(other.times(one.constant), "muli", left, right)
    if _fits(left, 2**31) and _fits(right, 2**31):
        return _like(product((left, right), CHECKED_LIMIT), left, right)
    return _checked("muli", left, right)


def _floor_divide(left: Size, right: Size) -> Size | None:
    return _like(_quotient(left, right), left, right) if holds(right > 0) else None


def _remainder(left: Size, right: Size) -> Size | None:
    if not holds(right > 0):
        return None
    if proves(left >= 0) and proves(left < right):
        return _like(as_index(left), left, right)
    if proves(left >= -as_index(right)) and linear(right).limit <= 2 * SIZE_LIMIT and proves(left < 2 * right):
        # As in a periodic grid, where a division would be slow.
        rest = choose(left < 0, left + right, choose(left < right, left, left - right))
    else:
        rest = _derive(_modulo, operator.mod, [left, _divisor(right)], linear(right).limit)
    emitter().know(linear(rest), linear(right).plus(linear(rest), -1).shifted(-1))
    return _like(as_index(rest), left, right)


def _ordering(sign: int, margin: int) -> Callable[[Size, Size], Any]:
    def compare(left: Size, right: Size) -> Any:
        return Comparison.of(linear(left), linear(right), sign, margin, is_weak(left) and is_weak(right))

    return compare


class Integer(Scalar):
    """A Python `int`, or an `np.int64` that follows from the arguments and counters."""

    def __init__(self, sum_: Linear, *, is_weak: bool = True) -> None:
        self.sum, self.dtype, self.is_weak = sum_, INT, is_weak

    @property
    def value(self) -> ir.Value:
        index, home = emitter().index(self.sum), emitter().home_of(self.sum.resolved())
        return emitter().once(home, (INT, self.sum), lambda: build.cast_index(index, type_of(INT)))

    __add__, __radd__ = _on_sums(operator.add, _add)
    __sub__, __rsub__ = _on_sums(operator.sub, _subtract)
    __mul__, __rmul__ = _on_sums(operator.mul, _multiply)
    __floordiv__, __rfloordiv__ = _on_sums(operator.floordiv, _floor_divide)
    __mod__, __rmod__ = _on_sums(operator.mod, _remainder)
    __ge__, __le__ = _on_sums(operator.ge, _ordering(1, 0))
    __gt__, __lt__ = _on_sums(operator.gt, _ordering(1, 1))
    __eq__ = _on_sums(operator.eq, _ordering(0, 0))[0]
    __ne__ = _on_sums(operator.ne, _ordering(0, 1))[0]
    __hash__ = Scalar._unknown

    def __neg__(self) -> Size:
        return 0 - self

    def __index__(self) -> int:
        """Where a constant is needed, as for an axis, the function is compiled for this value alone."""
        if (example := emitter().facts.fix(self.sum)) is not None:
            return example
        for symbol, _ in self.sum.terms:
            if symbol.scope.unroll:
                symbol.scope.unroll()
        return super().__index__()


class Comparison(Scalar):
    """A test of two sums, which is emitted only if it is used."""

    def __init__(self, predicate: str, left: Linear, right: Linear, is_weak: bool) -> None:
        self.predicate, self.left, self.right, self.dtype, self.is_weak = predicate, left, right, BOOL, is_weak
        ahead, behind = left.plus(right, -1), right.plus(left, -1)
        self.implies = {
            "sge": ((behind.shifted(-1),), (ahead,)),
            "sgt": ((behind,), (ahead.shifted(-1),)),
            "eq": (_apart(ahead), (ahead, behind)),
            "ne": ((ahead, behind), _apart(ahead)),
        }[predicate]

    @staticmethod
    def of(left: Linear, right: Linear, sign: int, margin: int, is_weak: bool) -> Any:
        """A constant, if the facts decide it."""
        if max(left.limit, right.limit) > WORD_LIMIT:
            return None
        test = Comparison((("eq", "ne"), ("sge", "sgt"))[sign][margin], left, right, is_weak)
        truth, difference, facts = bool if is_weak else np.bool_, left.plus(right, -1), emitter().facts
        if sign:
            return next((truth(outcome) for outcome in (True, False) if facts.proves(*test.implies[outcome])), test)
        if facts.proves(difference.shifted(-1)) or facts.proves(difference.times(-1).shifted(-1)):
            return truth(margin)
        return truth(not margin) if facts.proves(difference) and facts.proves(difference.times(-1)) else test

    def opposite(self) -> Comparison:
        predicate = {"sge": "sgt", "sgt": "sge", "eq": "ne", "ne": "eq"}[self.predicate]
        return Comparison(predicate, self.right, self.left, True)

    @property
    def value(self) -> ir.Value:
        sides = self.left.resolved(), self.right.resolved()
        make = functools.partial(build.compare, self.predicate, *map(emitter().index, sides))
        return emitter().once(emitter().home_of(*sides), (self.predicate, *sides), make)


def _apart(difference: Linear) -> list[Linear]:
    """What follows if it is not zero."""
    return [side.shifted(-1) for side in (difference, difference.times(-1)) if emitter().facts.proves(side)]


def linear(number: Size) -> Linear:
    return number.sum.resolved() if isinstance(number, Integer) else Linear((), int(number))


def integer(number: Linear) -> Size:
    return Integer(number) if number.terms else number.constant


def index_value(number: Size) -> ir.Value:
    """As an `index`."""
    return emitter().index(linear(number))


def from_index(value: ir.Value, limit: int = SIZE_LIMIT, *, is_natural: bool = False) -> Integer:
    """An `index` of the current block. It is *natural* if it is not negative."""
    number = emitter().symbol(value, limit)
    if is_natural:
        emitter().know(number)
    return Integer(number)


def as_index(number: Any) -> Size:
    """Any integer as a Python `int`."""
    if getattr(number, "ndim", None) == 0 and not isinstance(number, Scalar | np.generic):
        number = number[()]
    if isinstance(number, Integer):
        return integer(linear(number))
    if isinstance(number, int | np.integer):
        return int(number)
    if not isinstance(number, Scalar) or not (number.dtype.kind in "iu" or (number.is_weak and number.dtype == BOOL)):
        raise refusal("an integer is needed here", "convert it with int(...)")
    wide, is_narrow = cast(number, INT), number.dtype.itemsize < 8
    if number.dtype == np.uint64:
        require(wide >= 0, OverflowError, TOO_LARGE)
    limit, scope = 2 ** (8 * number.dtype.itemsize) if is_narrow else WORD_LIMIT, emitter().scope

    def make() -> Integer:
        extremes = extremes_of(number.value) if number.dtype.kind == "i" else None
        value = build.cast_index(wide.value, ir.IndexType.get())
        if extremes is None:
            return from_index(value, limit, is_natural=number.dtype.kind != "i")
        index = from_index(value, min(limit, SIZE_LIMIT))
        emitter().know(index.sum.plus(extremes[0], -1), extremes[1].plus(index.sum, -1))
        return index

    return emitter().once(scope, number.value, make)


def proves(condition: Any) -> bool:
    """Comparisons have become constants where the facts decide them."""
    return not isinstance(condition, Scalar) and bool(condition)


def holds(condition: Any) -> bool:
    """Whether a comparison can be proved or assumed."""
    if not isinstance(condition, Comparison) or condition.predicate == "ne":
        return proves(condition)
    first, *others = condition.implies[True]
    return emitter().facts.equates(first) if others else emitter().facts.holds(first)


def can_decide(condition: Any) -> bool:
    """Whether it compares integers that follow from the arguments alone."""
    if not isinstance(condition, Comparison):
        return False
    difference = condition.left.plus(condition.right, -1).resolved()
    return difference.example is not None and difference.limit < WORD_LIMIT


def decided(condition: Any) -> Any:
    """Its outcome for the examples, if that can be told. The function is then compiled for that outcome alone."""
    if not can_decide(condition):
        return condition
    difference = condition.left.plus(condition.right, -1).resolved()
    outcome = getattr(operator, condition.predicate.removeprefix("s"))(difference.example, 0)
    is_unequal = condition.predicate in ("eq", "ne") and difference.example
    apart = difference.times(1 if difference.example > 0 else -1).shifted(-1)
    for fact in [apart] if is_unequal else condition.implies[outcome]:
        emitter().facts.insist(fact)
    return outcome


def ensure(condition: Any, error: type[BaseException], message: str) -> None:
    """As `require`, but with no test in this place if one on entry will do."""
    if not holds(condition):
        require(condition, error, message)


def is_same(one: Size, other: Size) -> bool:
    """Whether they are the same sum."""
    return linear(one) == linear(other)


def is_known_in(scope: Scope, number: Size) -> bool:
    """Whether it depends on nothing that is defined deeper."""
    return emitter().home_of(linear(number)).depth <= scope.depth


def _derive(op: Callable[..., ir.Value], meaning: Callable[..., int], operands: Iterable[Size], limit: int) -> Integer:
    """A symbol for an operation that cannot fail, in the outermost block that can have it."""
    sums = tuple(map(linear, operands))
    home, examples = emitter().home_of(*sums), [each.example for each in sums]
    example = None if None in examples else (meaning(*examples) + 2**63) % 2**64 - 2**63

    def make() -> Symbol:
        return Symbol(op(*map(emitter().index, sums)), home, limit, example)

    return Integer(Linear.of(emitter().once(home, (op, sums, limit), make)))


_times, _least, _greatest, _floor, _divided = (
    functools.partial(build.integer, name) for name in ("muli", "minsi", "maxsi", "floordivsi", "divsi")
)


def _modulo(left: ir.Value, right: ir.Value) -> ir.Value:
    rest = build.integer("remsi", left, right)
    return build.select(build.compare("slt", rest, 0), build.integer("addi", rest, right), rest)


def _at_least_zero(test: ir.Value, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
    return build.select(build.compare("sge", test, 0), if_true, if_false)


def _divisor(number: Size) -> Size:
    """It is positive here, but may not be where the division is hoisted to."""
    return _derive(_greatest, max, [number, 1], linear(number).limit) if isinstance(number, Integer) else number


def _quotient(left: Size, right: Size) -> Size:
    dividend, divisor = linear(left), linear(right)
    if not divisor.terms and all(multiple % divisor.constant == 0 for _, multiple in dividend.terms):
        terms = tuple((symbol, multiple // divisor.constant) for symbol, multiple in dividend.terms)
        return integer(Linear(terms, dividend.constant // divisor.constant))
    if proves(left >= 0):
        quotient = _derive(
            _divided, lambda a, b: a // b if a >= 0 else -(-a // b), [left, _divisor(right)], dividend.limit
        )
        emitter().know(quotient.sum, dividend.plus(quotient.sum, -1))
    else:
        quotient = _derive(_floor, operator.floordiv, [left, _divisor(right)], dividend.limit)
    if not divisor.terms:
        rest = dividend.plus(quotient.sum, -divisor.constant)
        emitter().know(rest, divisor.plus(rest, -1).shifted(-1))
    return quotient


def product(factors: Iterable[Size], limit: int = SIZE_LIMIT) -> Size:
    """That of numbers which are known not to overflow, such as the extents of one array."""
    total: Size = 1
    for factor in map(as_index, factors):
        one, other = sorted((linear(total), linear(factor)), key=lambda sum_: [term[0].age for term in sum_.terms])
        if not one.terms:
            total = integer(other.times(one.constant))
            continue
        is_natural = one == other or (proves(total >= 0) and proves(factor >= 0))
        total = _derive(_times, operator.mul, map(integer, (one, other)), limit)
        if is_natural:
            emitter().know(total.sum)
    return total


def _fits(number: Size, limit: int) -> bool:
    return linear(number).limit <= limit or emitter().facts.holds(
        *(linear(number).times(sign).shifted(limit) for sign in (1, -1))
    )


def _checked(name: str, left: Size, right: Size) -> Size | None:
    """NumPy's integers wrap instead, which is left to the library."""
    if not (is_weak(left) and is_weak(right)):
        return None
    require(max(linear(left).limit, linear(right).limit) <= WORD_LIMIT, OverflowError, TOO_LARGE)
    wide = ir.IntegerType.get_signless(128)
    result = build.integer(name, *(build.cast_index(index_value(each), wide) for each in (left, right)))
    limit = build.cast_index(index_value(CHECKED_LIMIT), wide)
    fits = build.compare("ule", build.integer("addi", result, limit), build.integer("addi", limit, limit))
    emitter().require(fits, OverflowError, TOO_LARGE)
    is_natural = name != "subi" and proves(left >= 0) and proves(right >= 0)
    return from_index(build.integer(name, index_value(left), index_value(right)), CHECKED_LIMIT, is_natural=is_natural)


def minimum(one: Size, other: Size) -> Size:
    return _extreme(one, other, -1)


def maximum(one: Size, other: Size) -> Size:
    return _extreme(one, other, 1)


def _extreme(one: Size, other: Size, sign: int) -> Size:
    facts, sums = emitter().facts, [linear(one), linear(other)]
    for winner, loser in (sums, sums[::-1]):
        if facts.proves(winner.plus(loser, -1).times(sign)):
            return integer(winner)
    op, meaning = (_greatest, max) if sign > 0 else (_least, min)
    are_natural, limits = all(map(facts.proves, sums)), [each.limit for each in sums]
    extreme = _derive(op, meaning, [one, other], min(limits) if are_natural and sign < 0 else max(limits))
    emitter().know(*(extreme.sum.plus(each, -1).times(sign) for each in sums))
    if are_natural:
        emitter().know(extreme.sum)
    return extreme


def at_most(number: Size, bound: Size) -> Size:
    """The minimum, where the bound is seldom reached."""
    return number if holds(number <= bound) else minimum(number, bound)


def at_least(number: Size, bound: Size) -> Size:
    """The maximum, where the bound is seldom reached."""
    return number if holds(number >= bound) else maximum(number, bound)


def choose(condition: Any, if_true: Size, if_false: Size) -> Size:
    """A select of two integers."""
    if not isinstance(condition, Scalar):
        return if_true if condition else if_false
    limit = min(max(linear(if_true).limit, linear(if_false).limit), WORD_LIMIT)
    test = condition.implies[True][0] if isinstance(condition, Comparison) and condition.predicate[0] == "s" else None
    if test is not None and test.limit <= WORD_LIMIT:
        chosen = _derive(_at_least_zero, lambda t, a, b: a if t >= 0 else b, [integer(test), if_true, if_false], limit)
    else:
        operands = condition.value, index_value(if_true), index_value(if_false)
        chosen = emitter().once(emitter().scope, operands, lambda: from_index(build.select(*operands), limit))
    if proves(if_true >= 0) and proves(if_false >= 0):
        emitter().know(chosen.sum)
    return chosen
