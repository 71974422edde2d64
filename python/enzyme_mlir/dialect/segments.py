"""Operand lists of mixed types, which IRDL cannot declare.

An IRDL variadic binds one type. So an op that takes `MANY` values is declared with `GROUPS` variadics, and each
instance carries segment sizes that put every run of equal types in a group of its own. Users never see them.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

GROUPS = 256
OPERAND_SIZES = "operandSegmentSizes"
"""The attribute that holds the number of operands in each group."""
RESULT_SIZES = "resultSegmentSizes"
TOO_MANY = f"a list of operands or results may change type at most {GROUPS - 1} times"
"""The message for a list that needs more groups than there are."""


def sizes_for(types: Iterable[object]) -> list[int] | None:
    """The segment sizes of a list of types, or None if there are not enough groups."""
    runs = [sum(1 for _ in run) for _, run in groupby(types)]
    return runs + [0] * (GROUPS - len(runs)) if len(runs) <= GROUPS else None
