"""The syntax tree of a function.

A tree is accepted only if it compiles to the code that Python would run. The source is tried first. It may be missing,
as at the prompt, or say something else: the file was edited, `-O` dropped the asserts, a class renamed `__private`
names. Then the tree is rebuilt from the bytecode, and must pass the same test.

text          the definitions in the source that may be the function's
bytecode      code as a graph that is alike in all versions of Python
comparing     whether a tree compiles to the same graph
rebuilding    from the graph back to a tree, through the modules below
stack         the expressions and simple statements of straight-line code
blocks        `and`, `or` and conditional expressions
nesting       `if`, `for`, `while` and `with`
"""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import linecache
import warnings
from types import CodeType, FunctionType

from enzyme_mlir.frontend.python.language.sources.bytecode import Unreadable
from enzyme_mlir.frontend.python.language.sources.comparing import compiles_to
from enzyme_mlir.frontend.python.language.sources.text import candidates
from enzyme_mlir.frontend.python.language.syntax import Definition, Syntax
from enzyme_mlir.support.errors import InputError, SourcePosition


def syntax_of(function: FunctionType) -> Syntax:
    """It tells which parameters have defaults now. Their values are the function's to give."""
    code = function.__code__
    linecache.lazycache(code.co_filename, function.__globals__)  # The module's loader may read from an archive.
    return _syntax(code, code.co_filename, len(function.__defaults__ or ()), frozenset(function.__kwdefaults__ or ()))


@functools.lru_cache(1024)
def _syntax(code: CodeType, filename: str, defaults: int, named_defaults: frozenset[str]) -> Syntax:
    """Equal code objects may be of different files."""
    with warnings.catch_warnings(action="ignore"):  # Python has given them once.
        node = copy.copy(_definition(code))
    node.args = parameters = copy.copy(node.args)
    parameters.defaults = [ast.Constant(...)] * min(defaults, code.co_argcount)
    parameters.kw_defaults = [
        ast.Constant(...) if each.arg in named_defaults else None for each in node.args.kwonlyargs
    ]
    return Syntax(node, filename)


def _definition(code: CodeType) -> Definition:
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        where = SourcePosition(code.co_filename, code.co_firstlineno, 1)
        raise InputError(where, f"cannot compile '{code.co_name}', which is `async`", hint="use a plain `def`")
    for node in candidates(code):
        if compiles_to(node, code, is_source=True):
            return node

    from enzyme_mlir.frontend.python.language.sources.rebuilding import rebuild

    try:
        return rebuild(code)
    except Unreadable as error:
        raise _refusal(code, error) from None


def _refusal(code: CodeType, error: Unreadable) -> InputError:
    line, column = (error.span[0], error.span[2] + 1) if error.span else (code.co_firstlineno, 1)
    if code.co_filename.startswith("<"):
        reason, hint = "Python has kept no source for it", "do without that, or define it in a file or a notebook"
    else:
        reason, hint = "its source is missing, or is not what Python runs", "if the file has changed, load it again"
    return InputError(
        SourcePosition(code.co_filename, line, column),
        f"cannot read '{code.co_name}': {reason}, and {error.construct} cannot be recovered from bytecode",
        hint=hint,
    )
