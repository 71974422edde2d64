"""Integers as sums of multiples of symbols, such as `n - 2*i + 1`. In this form they can be compared."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mlir import ir

if TYPE_CHECKING:
    from enzyme_mlir.frontend.python.values.emitter import Scope

_births = itertools.count()


@dataclass(eq=False, slots=True)
class Symbol:
    """An `index` value that is no sum of others: a size, a counter, a quotient."""

    value: ir.Value
    scope: Scope
    limit: int
    """Its magnitude is never greater."""
    example: int | None = None
    """Its value in the example call, if it follows from the arguments alone."""
    same_as: Linear | None = None
    """Older symbols that it is known to equal, and that are used in its place."""
    age: int = field(default_factory=_births.__next__)


class Linear(NamedTuple):
    """The terms are in order of age, so the last has the youngest symbol."""

    terms: tuple[tuple[Symbol, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(symbol: Symbol) -> Linear:
        return Linear(((symbol, 1),))

    def plus(self, other: Linear, factor: int = 1) -> Linear:
        """`self + factor * other`."""
        constant = self.constant + factor * other.constant
        if not other.terms:
            return Linear(self.terms, constant)
        sums = dict(self.terms)
        for symbol, multiple in other.terms:
            sums[symbol] = sums.get(symbol, 0) + factor * multiple
        return Linear(tuple(sorted((term for term in sums.items() if term[1]), key=lambda term: term[0].age)), constant)

    def times(self, factor: int) -> Linear:
        return self if factor == 1 else Linear().plus(self, factor)

    def shifted(self, amount: int) -> Linear:
        return Linear(self.terms, self.constant + amount)

    def resolved(self) -> Linear:
        """The same number, without the symbols that others stand for."""
        for symbol, multiple in self.terms:
            if symbol.same_as is not None:
                return self.plus(Linear.of(symbol), -multiple).plus(symbol.same_as, multiple).resolved()
        return self

    @property
    def limit(self) -> int:
        """Its magnitude is never greater."""
        return abs(self.constant) + sum(abs(multiple) * symbol.limit for symbol, multiple in self.terms)

    @property
    def example(self) -> int | None:
        """Its value in the example call, if it follows from the arguments alone."""
        total = self.constant
        for symbol, multiple in self.terms:
            if symbol.example is None:
                return None
            total += multiple * symbol.example
        return total
