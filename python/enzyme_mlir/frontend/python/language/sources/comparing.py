"""Whether a tree compiles to a given function: the two graphs must take the same steps along every path."""

import __future__

import ast
import copy
import inspect
import sys
from types import CodeType
from typing import Any

from enzyme_mlir.frontend.python.language.sources.bytecode import Step, graph_of
from enzyme_mlir.frontend.python.language.syntax import Definition

_KIND = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


def compiles_to(node: Definition, code: CodeType, *, is_source: bool) -> bool:
    """The tree is compiled alone, as the interpreter will read it: in no class, and with its asserts."""
    module: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    module.body[0].body = [node if isinstance(node, ast.FunctionDef) else ast.copy_location(ast.Expr(node), node)]
    if isinstance(node, ast.FunctionDef) and node.name not in code.co_freevars:
        module.body[0].body.insert(0, ast.copy_location(ast.Global([node.name]), node))
    if is_source and _mentions(code, "@pytest_ar") and (pytest := sys.modules.get("_pytest.assertion.rewrite")):
        pytest.rewrite_asserts(module := copy.deepcopy(module), b"")
    flags = code.co_flags & __future__.annotations.compiler_flag if is_source else 0
    try:
        compiled = compile(module, code.co_filename, "exec", flags, dont_inherit=True, optimize=0)
    except SyntaxError:
        return False
    compiled = _nested_in(_nested_in(compiled)[0])[-1]  # Those before it are in decorators and defaults.
    if compiled.co_name.startswith("<generic parameters"):
        compiled = _nested_in(compiled)[-1]
    return _same_code(compiled, code)


def _nested_in(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _mentions(code: CodeType, name: str) -> bool:
    return name in code.co_names or any(_mentions(each, name) for each in _nested_in(code))


def _same_code(first: CodeType, second: CodeType) -> bool:
    if _interface(first) != _interface(second):
        return False
    pending, seen = [(graph_of(first), graph_of(second))], set()
    while pending:
        one, other = pair = tuple(map(_past_null, pending.pop()))
        if pair not in seen:
            seen.add(pair)
            if one.name != other.name or not _same_constant(one.argument, other.argument):
                return False
            pending += zip(one.after, other.after, strict=True)
            if one.handler and other.handler:
                pending.append((one.handler, other.handler))
            elif one.handler or other.handler:
                return False
    return True


def _interface(code: CodeType) -> tuple[Any, ...]:
    starred = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    return parameters, code.co_argcount, code.co_posonlyargcount, code.co_flags & _KIND, code.co_freevars


def _past_null(step: Step) -> Step:
    """Where a call's `NULL` is pushed depends on the imports of the module around it."""
    while step.name == "PUSH_NULL":
        step = step.after[0]
    return step


def _same_constant(first: Any, second: Any) -> bool:
    """Unlike `==`, it tells 1 from 1.0, and 0.0 from -0.0."""
    if type(first) is not type(second):
        return False
    if isinstance(first, CodeType):
        return _same_code(first, second)
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(_same_constant, first, second))
    if isinstance(first, frozenset):
        return {*map(repr, first)} == {*map(repr, second)}
    return repr(first) == repr(second) if isinstance(first, float | complex) else first == second
