"""Indices and conditions that fold while they are constants, so that a check which must hold builds nothing."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of

Condition: TypeAlias = bool | ir.Value

LARGEST = 2**62
"""No array has more cells, and a sum of two smaller numbers does not wrap."""


class Number:
    """An `index`. Its arithmetic wraps, and its comparisons are signed."""

    def __init__(self, number: int | ir.Value) -> None:
        known = number if isinstance(number, int) else constant_of(number)
        self.constant = None if known is None else (int(known) + 2**63) % 2**64 - 2**63
        self._value = None if isinstance(number, int) else build.cast_index(number, ir.IndexType.get())

    @property
    def value(self) -> ir.Value:
        return build.index(self.constant or 0) if self._value is None else self._value

    @property
    def key(self) -> int | ir.Value:
        """Two numbers that have the same key are equal."""
        return self._value if self.constant is None else self.constant

    def is_same(self, other: Number) -> bool:
        return self.constant == other.constant and (self.constant is not None or self._value == other._value)

    def __add__(self, other: Number | int) -> Number:
        other = _lift(other)
        return other if self.constant == 0 else self._combine("addi", operator.add, other, neutral=0)

    def __sub__(self, other: Number | int) -> Number:
        return self._combine("subi", operator.sub, _lift(other), neutral=0)

    def __mul__(self, other: Number | int) -> Number:
        other = _lift(other)
        return other if self.constant == 1 else self._combine("muli", operator.mul, other, neutral=1)

    def at_most(self, other: Number | int) -> Number:
        return self._combine("minsi", min, _lift(other))

    def at_least(self, other: Number | int) -> Number:
        return self._combine("maxsi", max, _lift(other))

    def __lt__(self, other: Number | int) -> Condition:
        return self._compare("slt", operator.lt, _lift(other))

    def __le__(self, other: Number | int) -> Condition:
        return self._compare("sle", operator.le, _lift(other))

    def __gt__(self, other: Number | int) -> Condition:
        return _lift(other) < self

    def __ge__(self, other: Number | int) -> Condition:
        return _lift(other) <= self

    def equals(self, other: Number | int) -> Condition:
        return self._compare("eq", operator.eq, _lift(other))

    def is_index_for(self, size: Number) -> Condition:
        """`0 <= self < size`, for a size that is not negative."""
        return self._compare("ult", lambda index, end: 0 <= index < end, size)

    def can_scale(self, factor: Number) -> Condition:
        """Whether `self * factor` stays far from wrapping, for a `self` that is not negative."""
        if self.constant in (0, 1) or factor.constant in (-1, 0, 1):
            return True
        magnitude = factor.at_least(Number(0) - factor).at_least(1)
        limit = Number(LARGEST)._combine("divui", operator.floordiv, magnitude)
        return all_of(factor > -LARGEST, self <= limit)

    def _combine(self, name: str, fold: Callable[[int, int], int], other: Number, neutral: int | None = None) -> Number:
        if self.constant is not None and other.constant is not None:
            return Number(fold(self.constant, other.constant))
        if neutral is not None and other.constant == neutral:
            return self
        return Number(build.integer(name, self.value, other.value))

    def _compare(self, predicate: str, fold: Callable[[int, int], bool], other: Number) -> Condition:
        if self.constant is not None and other.constant is not None:
            return fold(self.constant, other.constant)
        return fold(0, 0) if self.is_same(other) else build.compare(predicate, self.value, other.value)


def _lift(number: Number | int) -> Number:
    return Number(number) if isinstance(number, int) else number


def product(factors: Iterable[Number]) -> Number:
    total = Number(1)
    for factor in factors:
        total *= factor
    return total


def choose(condition: Condition, if_true: Number, if_false: Number) -> Number:
    if isinstance(condition, bool):
        return if_true if condition else if_false
    return Number(build.select(condition, if_true.value, if_false.value))


def all_of(*conditions: Condition) -> Condition:
    return _join("andi", conditions, neutral=True)


def any_of(*conditions: Condition) -> Condition:
    return _join("ori", conditions, neutral=False)


def _join(name: str, conditions: Iterable[Condition], *, neutral: bool) -> Condition:
    joined: Condition = neutral
    for condition in conditions:
        if condition is (not neutral):
            return condition
        if condition is not neutral:
            joined = condition if joined is neutral else build.integer(name, joined, condition)
    return joined


def mixed(static: Iterable[int], dynamic: Iterable[ir.Value]) -> list[Number]:
    """Merge an op's static list of numbers with its operands, which fill the entries that are dynamic."""
    remaining = iter(dynamic)
    return [Number(next(remaining) if number == build.DYNAMIC else number) for number in static]
