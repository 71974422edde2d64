"""The definitions in a source text that may be a function's. Files, notebooks and doctests are all in `linecache`."""

from __future__ import annotations

import ast
import functools
import linecache
import os
from collections.abc import Iterator
from types import CodeType

from enzyme_mlir.frontend.python.language.syntax import Definition


def candidates(code: CodeType) -> Iterator[Definition]:
    """From the text that was read before, and then from the file as it is now."""
    filename = code.co_filename
    if os.path.exists(filename) and not os.path.isfile(filename):  # To read a pipe again would hang.
        return
    yield from _named_as(code, before := _text(filename))
    linecache.checkcache(filename)
    if (now := _text(filename)) != before:
        yield from _named_as(code, now)


def _text(filename: str) -> str:
    try:
        return "".join(linecache.getlines(filename))
    except (SyntaxError, ValueError):  # A loader could not decode it.
        return ""


def _named_as(code: CodeType, text: str) -> list[Definition]:
    """Of several lambdas on a line, the nearest to the code's column is first: two may well do the same."""
    found = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    column = min((start for _, _, start, end in code.co_positions() if start is not None and end), default=0)
    return sorted(found, key=lambda node: abs(node.body.col_offset - column) if isinstance(node, ast.Lambda) else 0)


@functools.lru_cache(32)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """By name and first line, which is that of the first decorator."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found: dict[tuple[str, int], list[Definition]] = {}
    lines = {number: line.encode() for number, line in enumerate(text.split("\n"), 1) if not line.isascii()}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, line), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        if isinstance(node, ast.expr | ast.stmt) and node.lineno in lines:  # Python counts bytes, and editors letters.
            node.col_offset = len(lines[node.lineno][: node.col_offset].decode(errors="ignore"))
    return found
