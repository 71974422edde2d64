"""The syntax tree of a function."""

from __future__ import annotations

import ast
import functools
import linecache
from types import CodeType, FunctionType

from enzyme_mlir.frontend.python.language.syntax import Definition, Syntax
from enzyme_mlir.support.errors import InputError, SourcePosition


def syntax_of(function: FunctionType) -> Syntax:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if (syntax := _find(code, text, code.co_filename)) is None:
        where = SourcePosition(code.co_filename, code.co_firstlineno, 1)
        raise InputError(where, f"cannot find the source of '{code.co_name}'", hint="define it in a file")
    return syntax


@functools.lru_cache(256)
def _find(code: CodeType, text: str, filename: str) -> Syntax | None:
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    found = None
    for node in _definitions(text):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        if first == code.co_firstlineno and getattr(node, "name", "<lambda>") == code.co_name:
            body = node.body if isinstance(node, ast.Lambda) else node
            start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
            found = node if body is node or all(start <= span <= end for span in spans) else found
    return None if found is None else Syntax(found, filename)


@functools.lru_cache(16)
def _definitions(text: str) -> list[Definition]:
    """Outer ones come first."""
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.Lambda)]
