"""Sizes and positions. One that is known now is an `int`, and Python computes with it. Any other is an `Index`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of


@dataclass(frozen=True)
class Index:
    """A value of type `index`."""

    value: ir.Value

    def _apply(self, name: str, other: Number, neutral: int) -> Index:
        return self if other == neutral else Index(build.integer(name, self.value, value_of(other)))

    def __add__(self, other: Number) -> Index:
        return self._apply("addi", other, 0)

    def __sub__(self, other: Number) -> Index:
        return self._apply("subi", other, 0)

    def __rsub__(self, other: int) -> Index:
        return Index(build.index(other)) - self

    def __mul__(self, other: Number) -> Index:
        return self._apply("muli", other, 1)

    def __floordiv__(self, other: int) -> Index:
        """For a number that is not negative."""
        return self._apply("divui", other, 1)

    __radd__, __rmul__ = __add__, __mul__


Number = int | Index
Truth: TypeAlias = "bool | ir.Value"


def value_of(number: Number) -> ir.Value:
    return number.value if isinstance(number, Index) else build.index(number)


def from_integer(integer: ir.Value, dtype: str) -> Number:
    """The number that a cell of an array of integers holds."""
    is_unsigned = dtype.startswith("u")
    if (known := constant_of(integer)) is not None and (known >= 0 or not is_unsigned):
        return int(known)
    return Index(build.cast_index(integer, ir.IndexType.get(), unsigned=is_unsigned))


def less(left: Number, right: Number) -> Truth:
    if isinstance(left, int) and isinstance(right, int):
        return left < right
    return build.compare("slt", value_of(left), value_of(right))


def equal(left: Number, right: Number) -> Truth:
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    return build.compare("eq", value_of(left), value_of(right))


def every(truths: Iterable[Truth]) -> Truth:
    total: Truth = True
    for truth in truths:
        if truth is False:
            return False
        if truth is not True:
            total = truth if total is True else build.integer("andi", total, truth)
    return total


def choose(truth: Truth, if_true: Number, if_false: Number) -> Number:
    if isinstance(truth, bool):
        return if_true if truth else if_false
    return Index(build.select(truth, value_of(if_true), value_of(if_false)))


def smaller(left: Number, right: Number) -> Number:
    """As a comparison, which MLIR folds where it knows the range of a loop's counter."""
    return choose(less(right, left), right, left)


def clamp(number: Number, highest: Number) -> Number:
    """Into the range from 0."""
    return 0 if highest == 0 else choose(less(number, 0), 0, smaller(number, highest))


def static(numbers: Iterable[Number]) -> list[int]:
    """The list as MLIR's types and attributes hold it."""
    return [number if isinstance(number, int) else build.DYNAMIC for number in numbers]


def dynamic(numbers: Iterable[Number]) -> list[ir.Value]:
    """The operands that go with `static`."""
    return [number.value for number in numbers if isinstance(number, Index)]
