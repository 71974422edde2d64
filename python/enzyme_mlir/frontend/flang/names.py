"""From flang's symbols to the names that the source has. In a symbol, each capital starts the name of a scope or
entity.

_QMoceanFstepEwork         the saved variable `work` of `step`, in the module `ocean`
"""

from __future__ import annotations

import re

SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18")
"""Those of Fortran sources, in either case."""

FORTRAN = "enzyme-fortran"
"""The attribute of an LLVM function that flang has compiled."""

OF_LIBRARY = ("_FortranA", "AllocateValidatedPointerPayload")


def is_fortran(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def source_name(symbol: str) -> str:
    """What the source calls a procedure or a variable."""
    return re.split(r"[A-Z]", symbol)[-1] if symbol.startswith("_Q") else symbol


def is_of_library(symbol: str) -> bool:
    """Whether this is a function of flang's run-time library."""
    return symbol.startswith(OF_LIBRARY)
