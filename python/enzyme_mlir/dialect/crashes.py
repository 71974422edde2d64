"""Keeps a damaged input from ending the process: MLIR reads it in a rehearsal first.

The parser of text fails by assertion, so a text that it survives once is safe. The reader of bytecode trusts what it
reads, and may damage memory without a sign. So bytecode is read in the rehearsal only, which hands back text.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable

from mlir import ir

from enzyme_mlir.dialect.registration import new_context
from enzyme_mlir.native.rehearsal import Ending, Rehearsal, rehearse
from enzyme_mlir.support.errors import InputError, SourcePosition

_FATAL = {Ending.CRASHED: "MLIR crashes on this input", Ending.OUT_OF_TIME: "MLIR does not finish reading this input"}
_LAST_WORDS = re.compile(r"(?:Assertion `|LLVM ERROR: ).*")
_LONGEST_SEARCHED = 1 << 20


def check_survives(text: bytes, context: ir.Context, position_at: Callable[[int], SourcePosition | None]) -> None:
    """The error is at the end of the shortest start of the text on which MLIR crashes."""
    context = _without_threads(context)
    rehearsal = rehearse(text, context)
    if rehearsal.ending not in _FATAL:
        return

    def crashes(last: int) -> bool:
        return rehearse(text[: last + 1], context).ending is Ending.CRASHED

    is_searched = rehearsal.ending is Ending.CRASHED and len(text) <= _LONGEST_SEARCHED
    position = position_at(bisect.bisect_left(range(len(text) - 1), True, key=crashes)) if is_searched else None
    raise InputError(position, _FATAL[rehearsal.ending], notes=_last_words(rehearsal))


def bytecode_as_text(data: bytes, context: ir.Context) -> bytes | None:
    """None if there could be no rehearsal."""
    rehearsal = rehearse(data, _without_threads(context), printing=True)
    hint = "the bytecode is damaged, or of a later MLIR; write it again"
    if rehearsal.ending in _FATAL:
        raise InputError(None, _FATAL[rehearsal.ending], notes=_last_words(rehearsal), hint=hint)
    if rehearsal.ending is Ending.REFUSED:
        raise InputError(None, next(iter(rehearsal.complaints), "MLIR cannot read this input"))
    return rehearsal.text if rehearsal.ending is Ending.PARSED else None


def _without_threads(context: ir.Context) -> ir.Context:
    """Only a user's own Context has them. It may also have dialects that a new one lacks."""
    if context.get_num_threads() == 1:
        return context
    substitute = new_context()
    substitute.allow_unregistered_dialects = True
    return substitute


def _last_words(rehearsal: Rehearsal) -> list[str]:
    return _LAST_WORDS.findall("\n".join(rehearsal.complaints))
