"""Reading the keyword options that `Program` and `embed` take."""

from __future__ import annotations

import re
from collections.abc import Iterable

from enzyme_mlir.support.errors import ArgumentError

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_NO_LIMIT = 2**56
"""Bytes that no machine has, and that sums of 64 bits can still count."""


def refuse_unknown(keywords: Iterable[str], known: type) -> None:
    """Raise for a keyword that the `TypedDict` `known` lacks."""
    for keyword in keywords:
        if keyword not in known.__annotations__:
            raise ArgumentError(None, f"no option '{keyword}'", hint=f"there are {', '.join(known.__annotations__)}")


def as_bytes(size: int | str | None) -> int | None:
    """The number of bytes in a size such as `"200MB"`."""
    if size is None:
        return None
    found = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([kmgt]i?|)b?", str(size).lower())
    if not found:
        raise ArgumentError(None, f"max_tape must be a number of bytes, or a size such as '200MB', not {size!r}")
    return min(int(float(found[1]) * _UNITS[found[2]]), _NO_LIMIT)
