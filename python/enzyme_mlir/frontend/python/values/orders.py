"""Which arrays NumPy may hold with their axes in another order in memory. Ours are always in rows.

It matters for one thing only. `reshape` gives a view of an array that is in rows, and a copy of most others:

    b = 2 * a.T;  b.ravel()[0] = 1;  return b         `b` is in columns, like `a.T`, so it is unchanged

NumPy lays out most results as their operands are, so the doubt spreads. A reshape of an array in doubt is a copy, and
the ledger refuses the function if it could tell that from a view.
"""

from __future__ import annotations

from typing import Any

from enzyme_mlir.frontend.python.values.emitter import emitter


def may_be_permuted(value: Any) -> bool:
    """Whether that goes for this array, or for one in this list."""
    if type(value) in (list, tuple):
        return any(map(may_be_permuted, value))
    if (storage := getattr(value, "storage", None)) not in emitter().permuted or value.ndim < 2:
        return False
    return emitter().permuted[storage] or not value.is_whole


def in_order_of(result: Any, *operands: Any, since: int = -1) -> Any:
    """Note that NumPy lays out these arrays as the operands are, if they are younger than the time `since`."""
    if emitter().permuted and may_be_permuted(operands):
        for each in result if isinstance(result, tuple) else [result]:
            if (storage := getattr(each, "storage", None)) and storage.root.born > since:
                emitter().permuted[storage] = True
    return result
