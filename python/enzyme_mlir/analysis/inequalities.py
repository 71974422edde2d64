"""Proving that linear inequalities have no solution in integers, by Fourier and Motzkin's elimination.

Each bound from below on a variable is combined with each bound from above, which removes the variable. Dividing a row
by the common factor of its coefficients rounds its constant down, which is all that we use of the integers.

    k >= 0,  j - k - 1 >= 0,  k - j >= 0       ->      j - 1 >= 0,  -1 >= 0       no solution
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

Row = Mapping[int, int]
"""The coefficient of each variable, by its number, and of `ONE`. It says that the sum is not negative."""
ONE = 0
_MOST_ROWS = 256


def is_unsolvable(rows: Iterable[Row]) -> bool:
    """True only if it can be proved."""
    system = _tightest(rows)
    while system.pop((), 0) >= 0:
        signs = Counter((variable, factor > 0) for terms in system for variable, factor in terms)
        if not signs or len(system) > _MOST_ROWS:
            return False
        chosen = min((variable for variable, _ in signs), key=lambda each: signs[each, True] * signs[each, False])
        table = [{**dict(terms), ONE: constant} for terms, constant in system.items()]
        lower, upper = ([row for row in table if row.get(chosen, 0) * sign > 0] for sign in (1, -1))
        combined = (_sum(low, -high[chosen], high, low[chosen]) for low in lower for high in upper)
        system = _tightest([*(row for row in table if chosen not in row), *combined])
    return True


def _sum(one: Row, times: int, other: Row, other_times: int) -> Row:
    return {key: one.get(key, 0) * times + other.get(key, 0) * other_times for key in {**one, **other}}


def _tightest(rows: Iterable[Row]) -> dict[tuple[tuple[int, int], ...], int]:
    """The least constant for each set of coefficients."""
    system: dict[tuple[tuple[int, int], ...], int] = {}
    for row in rows:
        terms = [(key, factor) for key, factor in row.items() if factor and key != ONE]
        divisor = math.gcd(*(factor for _, factor in terms)) or 1
        key, constant = tuple(sorted((name, factor // divisor) for name, factor in terms)), row.get(ONE, 0) // divisor
        system[key] = min(constant, system.get(key, constant))
    return system
