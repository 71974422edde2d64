"""Runs straight-line bytecode on a stack of syntax trees, so that each step builds the node that it came from.

    LOAD_FAST x, LOAD_CONST 2, BINARY_OP *, STORE_FAST y        y = x * 2

Nothing here has to be right about odd bytecode: the finished tree is compiled and compared.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any

from enzyme_mlir.frontend.python.language.sources.blocks import Block
from enzyme_mlir.frontend.python.language.sources.bytecode import Step, Unreadable

_LOAD, _STORE = ast.Load(), ast.Store()
_NULL = object()
_FAILURE = "<AssertionError>"
_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_POSITIVE": ast.UAdd, "UNARY_INVERT": ast.Invert, "UNARY_NOT": ast.Not}
_CONVERSIONS = (-1, *b"sra")
_FUNCTION_PARTS = _CELLS, _ANNOTATIONS, _NAMED_DEFAULTS, _DEFAULTS = 8, 4, 2, 1
_CONSTRUCTS = {"LOAD_BUILD_CLASS": "a class", "LOAD_SUPER_ATTR": "`super`", "GET_YIELD_FROM_ITER": "`yield from`"}


@dataclass(eq=False)
class Hole:
    """A value that has no text, such as an item of a loop. To store it tells us the target that we were waiting for."""

    fill: Callable[[Any], Any] = lambda target: None


def located(node: Any, step: Step) -> Any:
    if step.span:
        node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = step.span
    return node


class Machine:
    """`function` gives the tree of a nested code object."""

    block: Block

    def __init__(self, function: Callable[[CodeType], Any]) -> None:
        self._function = function
        self._keywords: tuple[str, ...] = ()
        self._copied: set[Any] = set()
        self._ages: dict[Any, int] = {}
        self._assigned: list[tuple[ast.expr, ast.expr]] = []
        self._import: Any = None

    def run(self, step: Step, block: Block) -> None:
        self.block = block
        if block.stack:
            self._ages.setdefault(block.stack[-1], len(self._ages))
        if value := self._expression(step) or self._display(step) or self._text(step) or self._callable(step):
            block.stack.append(value if hasattr(value, "lineno") else located(value, step))
        elif target := self._target(step):
            self._assign(located(target, step), step)
        elif statement := self._statement(step):
            block.statements.append(located(statement, step))
        else:
            self._shuffle(step)

    def is_spare(self, value: Any) -> bool:
        """Whether it was copied for a test, so that to drop it is no statement."""
        return value in self._copied

    def _pop(self) -> Any:
        return self.block.stack.pop()

    def _take(self, count: int) -> list[Any]:
        return [self._pop() for _ in range(count)][::-1]

    def _expression(self, step: Step) -> ast.AST | None:
        name, argument = step.name, step.argument
        match name:
            case "LOAD_CONST":
                return ast.Constant(argument)
            case "LOAD_FAST" | "LOAD_DEREF" | "LOAD_GLOBAL" | "LOAD_CLOSURE":
                return ast.Name(argument, _LOAD)
            case "LOAD_ASSERTION_ERROR":
                return ast.Name(_FAILURE, _LOAD)
            case "LOAD_ATTR":
                return ast.Attribute(self._pop(), argument, _LOAD)
            case "BINARY_SUBSCR" | "BINARY_SLICE":
                return self._subscript(step, _LOAD)
            case "BUILD_SLICE":
                return self._slice(argument)
            case "BINARY_OP":
                left, right = self._take(2)
                kind = ast.AugAssign if argument.endswith("=") else ast.BinOp
                return kind(left, _parsed(argument.removesuffix("=")).op, right)
            case "COMPARE_OP" | "IS_OP" | "CONTAINS_OP":
                left, right = self._take(2)
                return ast.Compare(left, _parsed(argument).ops, [right])
            case "YIELD_VALUE":
                return ast.Yield(self._pop())
        return ast.UnaryOp(_UNARY[name](), self._pop()) if name in _UNARY else None

    def _subscript(self, step: Step, context: ast.expr_context) -> ast.expr:
        key = located(self._slice(2), step) if step.name.endswith("SLICE") else self._pop()
        return ast.Subscript(self._pop(), key, context)

    def _slice(self, count: int) -> ast.Slice:
        return ast.Slice(
            *(None if isinstance(each, ast.Constant) and each.value is None else each for each in self._take(count))
        )

    def _display(self, step: Step) -> ast.expr | None:
        """A list that is added to from a loop is a comprehension's, and not on this stack."""
        count = step.argument
        match step.name:
            case "BUILD_TUPLE":
                return ast.Tuple(self._take(count), _LOAD)
            case "BUILD_LIST":
                return ast.List(self._take(count), _LOAD)
            case "BUILD_SET":
                return ast.Set(self._take(count))
            case "LIST_TO_TUPLE":
                return ast.Tuple(self._pop().elts, _LOAD)
            case "BUILD_MAP":
                entries = self._take(2 * count)
                return ast.Dict(entries[::2], entries[1::2])
            case "BUILD_CONST_KEY_MAP":
                return ast.Dict([*_items(self._pop())], self._take(count))
            case "LIST_APPEND" | "SET_ADD" | "LIST_EXTEND" | "SET_UPDATE" if count == 1:
                display, added = self._take(2)
                display.elts += [added] if step.name in ("LIST_APPEND", "SET_ADD") else _items(added)
                return display
            case "MAP_ADD" | "DICT_UPDATE" | "DICT_MERGE" if count == 1:
                display, key, value = self._take(3) if step.name == "MAP_ADD" else _with_no_key(*self._take(2))
                display.keys.append(key)
                display.values.append(value)
                return display
        return None

    def _text(self, step: Step) -> ast.expr | None:
        match step.name:
            case "FORMAT_VALUE":
                specification = self._pop() if step.argument & 4 else None
                return ast.JoinedStr([ast.FormattedValue(self._pop(), _CONVERSIONS[step.argument & 3], specification)])
            case "CONVERT_VALUE":
                return ast.FormattedValue(self._pop(), _CONVERSIONS[step.argument], None)
            case "FORMAT_SIMPLE" | "FORMAT_WITH_SPEC":
                specification, value = self._pop() if step.name == "FORMAT_WITH_SPEC" else None, self._pop()
                value = value if isinstance(value, ast.FormattedValue) else ast.FormattedValue(value, -1, None)
                value.format_spec = specification
                return ast.JoinedStr([value])
            case "BUILD_STRING":
                pieces = self._take(step.argument)
                return ast.JoinedStr([each for piece in pieces for each in getattr(piece, "values", [piece])])
        return None

    def _callable(self, step: Step) -> ast.AST | None:
        match step.name:
            case "CALL" | "CALL_KW":
                names, self._keywords = self._pop().value if step.name == "CALL_KW" else self._keywords, ()
                keywords = [*map(ast.keyword, names, self._take(len(names)))]
                return self._call(self._take(step.argument - len(names)), keywords)
            case "CALL_FUNCTION_EX":
                keywords = _keywords(self._pop()) if step.argument else []
                return self._call(_items(self._pop()), keywords)
            case "MAKE_FUNCTION":
                function = self._function(self._pop().value)
                for part in _FUNCTION_PARTS:
                    if part & (step.argument or 0):
                        _equip(function, part, self._pop())
                return function
            case "SET_FUNCTION_ATTRIBUTE":
                value, function = self._take(2)
                _equip(function, step.argument, value)
                return function
        return None

    def _call(self, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Any:
        """A call without a `NULL` is one that the compiler made up."""
        first, second = self._take(2)
        if _NULL in (first, second):
            return ast.Call(second if first is _NULL else first, arguments, keywords)
        if isinstance(first, Hole):  # It ends a `with`.
            return first
        if isinstance(second, ast.FunctionDef):
            second.decorator_list.insert(0, first)
            return second
        if hasattr(first, "generators"):
            first.generators[0].iter = second
            return first
        return ast.Call(first, [second], [])

    def _target(self, step: Step) -> ast.expr | None:
        match step.name:
            case "STORE_FAST" | "STORE_DEREF" | "STORE_GLOBAL":
                return ast.Name(step.argument, _STORE)
            case "STORE_ATTR":
                return ast.Attribute(self._pop(), step.argument, _STORE)
            case "STORE_SUBSCR" | "STORE_SLICE":
                return self._subscript(step, _STORE)
            case "UNPACK_SEQUENCE":
                return ast.Tuple([ast.expr() for _ in range(step.argument)], _STORE)
            case "UNPACK_EX":
                after, before = ([ast.expr() for _ in range(count)] for count in divmod(step.argument, 256))
                return ast.Tuple([*before, ast.Starred(ast.expr(), _STORE), *after], _STORE)
        return None

    def _assign(self, target: Any, step: Step) -> None:
        value, stack, statements = self._pop(), self.block.stack, self.block.statements
        if isinstance(value, Hole):
            value.fill(target)
        elif isinstance(value, ast.AugAssign):
            value.target = target
            statements.append(value)
        elif isinstance(value, ast.FunctionDef):
            value.name = target.id
            statements.append(value)
        elif stack and stack[-1] is value:
            stack[-1] = located(ast.NamedExpr(target, value), step)
        else:
            self._assigned.append((target, value))
            if not any(isinstance(each, ast.AST) for each in stack):
                statements.append(self._assignment())
        if isinstance(target, ast.Tuple):
            stack += [Hole(functools.partial(_fill, target, place)) for place in reversed(range(len(target.elts)))]

    def _assignment(self) -> ast.stmt:
        """`a, b = x, y` builds no tuple, and may store in either order. `a = b = x` has come as `b = (a := x)`."""
        pairs, self._assigned = sorted(self._assigned, key=lambda pair: self._ages[pair[1]]), []
        target, value = pairs[0]
        if pairs[1:]:
            target = ast.copy_location(ast.Tuple([each for each, _ in pairs], _STORE), target)
            value = ast.copy_location(ast.Tuple([each for _, each in pairs], _LOAD), target)
        targets = [target]
        while isinstance(value, ast.NamedExpr):
            targets, value = [value.target, *targets], value.value
        return ast.copy_location(ast.Assign(targets, value), targets[0])

    def _statement(self, step: Step) -> ast.stmt | None:
        match step.name:
            case "RETURN_VALUE":
                return ast.copy_location(ast.Return(value := self._pop()), value)
            case "RAISE_VARARGS":
                match self._take(step.argument):
                    case [ast.Name(name)] if name == _FAILURE:
                        return ast.Assert(ast.Constant(False), None)
                    case [ast.Call(ast.Name(name), [message])] if name == _FAILURE:
                        return ast.Assert(ast.Constant(False), message)
                    case operands:
                        return ast.Raise(*operands)
            case "POP_TOP" if isinstance(self.block.stack[-1], ast.expr):
                return ast.Expr(self._pop())
            case "LIST_APPEND" | "SET_ADD":
                return ast.Expr(ast.Yield(self._pop()))
            case "MAP_ADD":
                return ast.Expr(ast.Yield(ast.Tuple(self._take(2), _LOAD)))
            case "DELETE_FAST" | "DELETE_DEREF":
                return ast.Delete([ast.Name(step.argument, ast.Del())])
            case "DELETE_ATTR":
                return ast.Delete([ast.Attribute(self._pop(), step.argument, ast.Del())])
            case "DELETE_SUBSCR":
                return ast.Delete([self._subscript(step, ast.Del())])
            case "IMPORT_NAME":
                level, names = (each.value for each in self._take(2))
                alias = ast.alias(step.argument)
                self._import = ast.ImportFrom(step.argument or None, [], level) if names else ast.Import([alias])
                self.block.stack.append(Hole(functools.partial(_rename, alias, step.argument.partition(".")[0])))
                return self._import
        return None

    def _shuffle(self, step: Step) -> None:
        stack = self.block.stack
        match step.name:
            case "GET_ITER" | "NOP":
                pass
            case "POP_TOP":
                dropped, following = stack.pop(), step
                while following.name == "POP_TOP":
                    following = following.after[0]
                if isinstance(dropped, Hole) and following.name == "STORE_FAST":  # `_, _ = x` may store only once.
                    dropped.fill(located(ast.Name(following.argument, _STORE), following))
            case "COPY":
                stack.append(stack[-step.argument])
                self._copied.add(stack[-1])
            case "SWAP":
                stack[-1], stack[-step.argument] = stack[-step.argument], stack[-1]
            case "PUSH_NULL":
                stack.append(_NULL)
            case "KW_NAMES":
                self._keywords = step.argument
            case "LOAD_FAST_AND_CLEAR" | "RETURN_GENERATOR" | "END_FOR":
                stack.append(Hole())
            case "IMPORT_FROM":
                if isinstance(self._import, ast.ImportFrom):
                    self._import.names.append(ast.alias(step.argument))
                stack.append(Hole(functools.partial(_rename, alias := self._import.names[-1], alias.name)))
            case name:
                raise Unreadable(_CONSTRUCTS.get(name, "this construct"), step.span)


@functools.cache
def _parsed(operator: str) -> Any:
    return ast.parse(f"a {operator} b", mode="eval").body


def _items(node: ast.expr) -> list[ast.expr]:
    """What `*node` stands for."""
    if isinstance(node, ast.Constant) and isinstance(node.value, tuple | frozenset):
        return [ast.copy_location(ast.Constant(each), node) for each in node.value]
    return node.elts if isinstance(node, ast.Tuple) else [ast.copy_location(ast.Starred(node, _LOAD), node)]


def _with_no_key(display: ast.Dict, added: ast.expr) -> list[Any]:
    return [display, None, added]


def _keywords(named: Any) -> list[ast.keyword]:
    """Those after a `**` are merged in as a dict of their own."""
    keywords = []
    for key, value in zip(named.keys, named.values, strict=True):
        is_own = key is None and isinstance(value, ast.Dict)
        keywords += _keywords(value) if is_own else [ast.keyword(key and key.value, value)]
    return keywords


def _equip(function: Any, part: int, value: Any) -> None:
    if part == _DEFAULTS:
        function.args.defaults = _items(value)
    elif part == _NAMED_DEFAULTS:
        defaults = {each.arg: each.value for each in _keywords(value)}
        function.args.kw_defaults = [defaults.get(each.arg) for each in function.args.kwonlyargs]
    elif part == _ANNOTATIONS:
        items: list[Any] = _items(value)
        annotations = {name.value: annotation for name, annotation in zip(items[::2], items[1::2], strict=True)}
        function.returns = annotations.get("return")
        for each in ast.iter_child_nodes(function.args):
            if isinstance(each, ast.arg):
                each.annotation = annotations.get(each.arg)


def _fill(targets: ast.Tuple, place: int, target: ast.expr) -> None:
    targets.elts[place] = ast.Starred(target, _STORE) if isinstance(targets.elts[place], ast.Starred) else target


def _rename(alias: ast.alias, usual: str, target: ast.Name) -> None:
    alias.asname = None if target.id == usual else target.id
