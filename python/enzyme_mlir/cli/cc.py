"""`enzyme-cc` and `enzyme-c++`: a C compiler that answers `__enzyme_*` calls."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from enzyme_mlir.frontend.driver import drive
from enzyme_mlir.support.errors import EnzymeError


def main(arguments: Sequence[str] | None = None, *, cxx: bool = False) -> int:
    try:
        return drive(sys.argv[1:] if arguments is None else arguments, cxx=cxx)
    except EnzymeError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
    return 1


def main_cxx() -> int:
    return main(cxx=True)
