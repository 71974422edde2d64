"""The extremes of a polynomial in a nest of loops. If it is linear in each counter, they are at corners of the nest.

    for i in [0, n):  for j in [0, i):  i * m + j        j at its ends:   i * m,  i * m + i - 1
                                                         i at its ends:   m,  (n - 1) * m,  (n - 1) * m + n - 2

Where the sign of a slope is not known, as that of `m`, both ends are kept, and the running program takes the extreme.
"""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir.loops import Loop

_MOST_CORNERS = 32


def corners_in(number: Polynomial, nest: Sequence[Loop], *, upper: bool) -> list[Polynomial]:
    """The greatest of these is an upper bound, or the least a lower one. A counter that cannot be removed stays.

    The loops are listed innermost first.
    """
    bounds = [number]
    for depth in range(len(nest)):
        bounds = corners_of(bounds, nest[: depth + 1], upper=upper) or bounds
    return bounds


def corners_of(bounds: Sequence[Polynomial], nest: Sequence[Loop], *, upper: bool) -> list[Polynomial] | None:
    """The upper or lower bounds that come of putting in the ends of the last loop, which holds the others.

    None if the extremes may lie between its ends.
    """
    loop, corners = nest[-1], dict[Polynomial, None]()
    for bound in bounds:
        slope, rest = bound.split(loop.counter)
        if loop.counter in slope.unknowns or (slope.terms and not loop.is_normal):
            return None
        ends = _ends_of(loop, nest[:-1]) if slope.terms else [slope, slope]
        if slope.constant is not None:
            ends = [ends[(slope.constant > 0) == upper]]
        corners.update(dict.fromkeys(rest + slope * end for end in ends))
    return list(corners) if len(corners) <= _MOST_CORNERS else None


def _ends_of(loop: Loop, inside: Sequence[Loop]) -> list[Polynomial]:
    """The first and the last iteration in which the loops inside may run. Those of a triangle skip one at its tip."""
    first, last = Polynomial.of(loop.lower), Polynomial.of(loop.upper) - 1
    for inner in (each for each in inside if not each.is_unsigned):
        slope, rest = (Polynomial.of(inner.upper) - Polynomial.of(inner.lower) - 1).split(loop.counter)
        if slope.constant == 1:
            first += max((-rest - first).constant or 0, 0)
        elif slope.constant == -1:
            last -= max((last - rest).constant or 0, 0)
    return [first, last]
