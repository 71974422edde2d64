"""Enzyme's attributes, which a stock clang would drop, are respelled as annotations, which it keeps.

    __attribute__((enzyme_inactive))           ->  __attribute__((annotate("enzyme_inactive")))
    [[enzyme::function_like("log")]]           ->  [[clang::annotate("enzyme_function_like", "log")]]

This is done to the preprocessor's output. A macro would also catch variables of that name, and `__has_attribute`.
"""

from __future__ import annotations

import re

from enzyme_mlir.support.errors import InputError, SourcePosition

INACTIVE, FUNCTION_LIKE = "enzyme_inactive", "enzyme_function_like"

_NAME = re.compile(rb"\b(?:__)?enzyme(?:_|\s*::\s*)(inactive|function_like)(?:_noblock)?(?:__)?\b(\s*\((?=\s*\"))?")
_OPENING = re.compile(rb"(\b(?:struct|class|union)\s*)?(__attribute(?:__)?\s*\(\s*\(|\[\s*\[)")
_LINE_MARKER = re.compile(rb'^# (\d+) "(.*)"', re.MULTILINE)
_LONGEST_LIST = 1000


def respelled(text: bytes) -> bytes | None:
    """None if it has no such attribute."""

    def respell(name: re.Match[bytes]) -> bytes:
        opening = _list_around(text, name.start())
        if opening is None:
            return name[0]
        if opening[1] or (text[: opening.start()].rstrip().endswith(b"}") and _ends_declaration(text, name.end())):
            hint = "put it on each variable, or pass the object as enzyme_const"
            raise InputError(_position(text, name.start()), f"a type cannot have the attribute {INACTIVE}", hint=hint)
        annotate = b"clang::annotate" if opening[2].startswith(b"[") else b"annotate"
        return b'%s("enzyme_%s"%s' % (annotate, name[1], b", " if name[2] else b")")

    changed = _NAME.sub(respell, text) if b"enzyme" in text else text
    return None if changed == text else changed


def _list_around(text: bytes, at: int) -> re.Match[bytes] | None:
    """The start of the list of attributes in which a name at this place is an item."""
    openings = list(_OPENING.finditer(text, max(0, at - _LONGEST_LIST), at))
    if not openings:
        return None
    between = text[openings[-1].end() : at]
    is_still_open = between.count(b"(") == between.count(b")") and not re.search(rb"[];{]", between)
    return openings[-1] if is_still_open and between.count(b'"') % 2 == 0 else None


def _ends_declaration(text: bytes, at: int) -> bool:
    return re.compile(rb"[\s)\]]*\w*\s*;").match(text, at) is not None


def _position(text: bytes, at: int) -> SourcePosition | None:
    markers = list(_LINE_MARKER.finditer(text, 0, at))
    if not markers:
        return None
    line = int(markers[-1][1]) + text.count(b"\n", markers[-1].end(), at) - 1
    return SourcePosition(markers[-1][2].decode(errors="surrogateescape"), line, at - text.rfind(b"\n", 0, at))
