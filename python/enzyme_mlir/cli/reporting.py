"""Whatever stops a command becomes a message and exit status 1."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable

from enzyme_mlir.support.errors import EnzymeError


def status_of(work: Callable[[], int | None], *, with_traceback: bool) -> int:
    try:
        status = work()
        sys.stdout.flush()
    except EnzymeError as error:
        message = str(error)
    except MemoryError:
        message = "error: out of memory"
    except Exception as error:
        from enzyme_mlir.passes.extensions import in_rules  # It would slow the start of every compilation of C.

        if with_traceback:
            traceback.print_exc()
        message = str(in_rules(error) or _unforeseen(error))
    else:
        return status or 0
    print(message, file=sys.stderr)
    return 1


def _unforeseen(error: Exception) -> EnzymeError:
    if isinstance(error, OSError):  # Standard output, say, is a file on a full disk.
        return EnzymeError(None, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    hint = "this is a bug of ours; please report it, with the input and the output of --traceback"
    return EnzymeError(None, f"internal error: {type(error).__name__}: {error}", hint=hint)
