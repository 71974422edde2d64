"""MLIR's textual pipelines, which cannot name a Python pass, cut into single passes.

`cse,func.func(a,b{x=1})` becomes three steps; the last two are anchored on `func.func`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from enzyme_mlir.support.errors import InputError

MAX_DEPTH = 32

_NAME = re.compile(r"\s*+([\w.$-]*+)\s*+", re.ASCII)
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_BRACES = re.compile(rf"""{_QUOTED}|[{{}}"']""")
_KEY = re.compile(r"\s*+([^\s=]++)(=?)")
_WORD = re.compile(rf"{_QUOTED}|\S*+")


@dataclass(frozen=True)
class Step:
    """One pass, with the text of its options and the names of the ops that it is nested in."""

    name: str
    options: str = ""
    anchors: tuple[str, ...] = ()

    def __str__(self) -> str:
        options = f"{{{self.options}}}" if self.options else ""
        return "".join(f"{anchor}(" for anchor in self.anchors) + self.name + options + ")" * len(self.anchors)


def parse_pipeline(text: str) -> list[Step]:
    """The passes of a pipeline, in the order in which they run."""
    steps: list[Step] = []
    anchors: list[str] = []
    offset = 0
    while True:
        name, offset = _name_at(text, offset)
        if name and text.startswith("(", offset):
            if len(anchors) == MAX_DEPTH:
                raise _error(text, offset, f"at most {MAX_DEPTH} levels of nesting")
            anchors.append(name)
            offset += 1
            continue
        if name:
            end = _end_of_braces(text, offset) if text.startswith("{", offset) else offset
            steps.append(Step(name, text[offset:end][1:-1], tuple(anchors)))
            offset = _skip_space(text, end)
        elif text[:offset].rstrip().endswith(",") or text[offset : offset + 1] not in ("", ")"):
            raise _error(text, offset, "the name of a pass")
        while anchors and text.startswith(")", offset):
            anchors.pop()
            offset = _skip_space(text, offset + 1)
        if offset == len(text) and not anchors:
            return steps
        if not text.startswith(",", offset):
            raise _error(text, offset, "',' or ')'" if anchors else "','")
        offset += 1


def parse_options(text: str) -> dict[str, str | None]:
    """`a=1 b="x y" c={x y} d`; an option that is only named has the value None."""
    options: dict[str, str | None] = {}
    offset = 0
    while key := _KEY.match(text, offset):
        start = offset = key.end()
        if key[2] and text.startswith("{", start):
            offset = _end_of_braces(text, start)
        elif key[2] and (word := _WORD.match(text, start)):
            offset = word.end()
        value = text[start:offset]
        if value[:1] + value[-1:] in ('""', "''", "{}"):
            value = value[1:-1]
        options[key[1]] = value if key[2] else None
    if text[offset:].strip():
        raise _error(text, _skip_space(text, offset), "the name of an option")
    return options


def _name_at(text: str, offset: int) -> tuple[str, int]:
    match = _NAME.match(text, offset)
    assert match is not None
    return match[1], match.end()


def _skip_space(text: str, offset: int) -> int:
    while text[offset : offset + 1].isspace():
        offset += 1
    return offset


def _end_of_braces(text: str, start: int) -> int:
    depth = 0
    for match in _BRACES.finditer(text, start):
        if match[0] in ('"', "'"):
            raise _error(text, match.start(), "this quote to be closed")
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.end()
    raise _error(text, start, "this '{' to be closed")


def _error(text: str, offset: int, expected: str) -> InputError:
    start = max(offset - 60, 0)
    shown = re.sub(r"\s", " ", text[start : offset + 30])
    message = f"expected {expected} at column {offset + 1} of the pipeline\n  {shown}\n  {' ' * (offset - start)}^"
    return InputError(None, message)
