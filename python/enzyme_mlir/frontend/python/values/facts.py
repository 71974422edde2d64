"""What is known of the integers at one point of the function, and what follows from that.

A *fact* is a `Linear` that is not negative. It is filed under its youngest symbol. To prove a goal, we cancel its
youngest symbol against each fact in turn, until a constant is left:

    goal    n - i - 2 >= 0          x[i + 1] is inside x, which has n cells
    fact    m - i - 2 >= 0          from `for i in range(m - 1)`
    left    n - m >= 0

What is left here cannot be proved, but it speaks only of the arguments. If the example call satisfies it, it may be
*assumed*: the function tests it once, on entry, and the loop needs no check.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from enzyme_mlir.frontend.python.values.linear import Linear, Symbol

_MOST_STEPS = 200


class Facts:
    """`test_on_entry` emits the test of an assumption. Without `may_assume`, nothing is assumed for speed alone."""

    def __init__(self, test_on_entry: Callable[[Linear], None], *, may_assume: bool) -> None:
        self._test_on_entry, self._may_assume = test_on_entry, may_assume
        self._filed: defaultdict[Symbol, list[Linear]] = defaultdict(list)

    def add(self, fact: Linear) -> None:
        if fact.terms:
            self._filed[fact.terms[-1][0]].append(fact)

    def remove(self, fact: Linear) -> None:
        if fact.terms:
            self._filed[fact.terms[-1][0]].remove(fact)

    def proves(self, goal: Linear) -> bool:
        return any(not rest.terms and rest.constant >= 0 for rest in self._remainders(goal, lambda rest: True))

    def holds(self, *goals: Linear) -> bool:
        """Whether each can be proved or assumed. If one cannot, none is assumed."""
        unproved = [goal for goal in goals if not self.proves(goal)]
        assumptions = [self._assumption_for(goal) if self._may_assume else None for goal in unproved]
        if None in assumptions:
            return False
        for assumption in filter(None, assumptions):
            self._assume(assumption)
        return True

    def insist(self, fact: Linear) -> None:
        """Assume what the example satisfies, not for speed but because the translation depends on it."""
        if not self.proves(fact):
            self._assume(fact.resolved())

    def equates(self, difference: Linear) -> bool:
        """Whether it is zero, by proof or assumption."""
        difference = difference.resolved()
        if not self.holds(difference, difference.times(-1)):
            return False
        if difference.example == 0 and difference.terms and self._may_assume:
            self._substitute(difference)
        return True

    def fix(self, number: Linear) -> int | None:
        """Assume that it always has its value of the example, if it has one."""
        if (example := number.example) is not None and (difference := number.shifted(-example).resolved()).terms:
            self._substitute(difference)
        return example

    def _substitute(self, zero: Linear) -> None:
        """It will hold everywhere, so facts that hold only here must not excuse it from the test."""
        self._assume(zero)
        self._assume(zero.times(-1))
        symbol, multiple = zero.terms[-1]
        if abs(multiple) == 1:
            symbol.same_as = Linear.of(symbol).plus(zero, -multiple)

    def _assume(self, fact: Linear) -> None:
        self._test_on_entry(fact)
        self.add(fact)

    def _assumption_for(self, goal: Linear) -> Linear | None:
        for rest in self._remainders(goal, lambda rest: rest.example is None):
            if (example := rest.example) is not None and example >= 0 and rest.limit < 2**63:
                return rest
        return None

    def _remainders(self, goal: Linear, goes_on: Callable[[Linear], bool]) -> Iterator[Linear]:
        """Goals of which any one implies this one."""
        pending, seen = [goal.resolved()], set[Linear]()
        while pending and len(seen) < _MOST_STEPS:
            if (rest := pending.pop()) in seen:
                continue
            seen.add(rest)
            yield rest
            if rest.terms and goes_on(rest):
                symbol, multiple = rest.terms[-1]
                for fact in reversed(self._filed.get(symbol, ())):
                    if (other := fact.terms[-1][1]) * multiple > 0:
                        pending.append(rest.times(abs(other)).plus(fact, -abs(multiple)).resolved())
