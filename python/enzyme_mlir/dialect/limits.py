"""Limits on a text, far above what programs need. Past them MLIR crashes, or runs for hours."""

from __future__ import annotations

import re

from enzyme_mlir.dialect.scanner import COMMENT, STRING, Cursor, Source
from enzyme_mlir.support.errors import InputError

MAX_BYTES = 256 << 20
"""The size of the largest input."""
MAX_NESTING = 200
MAX_TERMS = 1000

_PROSE = re.compile(f"{COMMENT}|{STRING}")
_IN_EXPRESSION = r"[-+*?%#()\w\s]"
_LONG_EXPRESSION = re.compile(rf"(?<!{_IN_EXPRESSION}){_IN_EXPRESSION}{{{MAX_TERMS},}}", re.ASCII)
_OPERATOR = re.compile(r"[-+*]|\b(?:floordiv|ceildiv|mod)\b|[\d?]\s*+x", re.ASCII)
_ODD_ARRAY = re.compile(r"array(?<![\w.]array)\s*+<\s*+(?!(?:i1|i8|i16|i32|i64|f32|f64)\b)(?P<element>!?\w++)\s*+[:>]")
_ALIAS = re.compile(r"[#!][\w$.]++", re.ASCII)


def check_limits(source: Source) -> None:
    """The depth that brackets do not show; `Source` itself refuses brackets that nest too deep."""
    code = _PROSE.sub(lambda match: " " * len(match[0]), source.text)
    for run in _LONG_EXPRESSION.finditer(code):
        if len(_OPERATOR.findall(run[0])) > MAX_TERMS:
            raise InputError(source.position(run.start()), f"an expression or a shape has more than {MAX_TERMS} terms")
    if match := _ODD_ARRAY.search(code):  # MLIR's parser aborts on `index`, and the bindings fail on the others.
        message = f"a dense array cannot hold '{match['element']}'"
        raise InputError(source.position(match.start()), message, hint="use array<i64: ...> or array<f64: ...>")
    _check_aliases(source, code)


def _check_aliases(source: Source, code: str) -> None:
    """MLIR prints most aliases written out in full. Locations and debug information stay shared, so they are exempt."""
    sizes: dict[str, int] = {}
    depths: dict[str, int] = {}
    for name, start in source.aliases.items():
        cursor = Cursor(source, start)
        if cursor.token == "loc" or cursor.token.startswith("#llvm.di_"):
            continue
        end = _end_of_definition(cursor)
        used = [alias for alias in _ALIAS.findall(code, start, end) if alias in sizes]
        sizes[name] = end - start + sum(sizes[alias] for alias in used)
        depths[name] = 1 + max((depths[alias] for alias in used), default=0)
        if depths[name] > MAX_NESTING:
            raise InputError(source.position(start), f"aliases nest more than {MAX_NESTING} deep")
        if sizes[name] > MAX_BYTES:
            raise InputError(source.position(start), f"written out, this alias is larger than {MAX_BYTES >> 20} MiB")


def _end_of_definition(cursor: Cursor) -> int:
    """A word, a bracketed group or both; more of the same follows `->` or `:`."""
    group_ends = cursor.source.group_ends
    while True:
        if cursor.start not in group_ends:
            cursor.take()
        if cursor.start in group_ends:
            cursor.move_to(group_ends[cursor.start])
        if not (cursor.accept("->") or cursor.accept(":")):
            return cursor.end
