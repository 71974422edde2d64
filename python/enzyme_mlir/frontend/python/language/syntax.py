"""What the text of a function tells: its variables, where each is live, and how a statement can be left."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator, Sequence

Definition = ast.FunctionDef | ast.Lambda
Names = frozenset[str]

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class Syntax:
    """One `def` or `lambda`. Its `body` always ends in a `return`."""

    def __init__(self, node: Definition, filename: str) -> None:
        self.node, self.filename, self.name = node, filename, getattr(node, "name", "<lambda>")
        if isinstance(node, ast.Lambda):
            self.body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        else:
            self.body = [*node.body, ast.copy_location(ast.Return(None), node)]
        own = list(nodes_in(self.body))
        declared = {name for each in own if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
        parameters = {each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)}
        self.locals = frozenset((parameters | assigned_in(self.body)) - declared)
        self.globals = frozenset(name for each in own if isinstance(each, ast.Global) for name in each.names)
        self.captured = _read_in(each for each in own if isinstance(each, (*_FUNCTIONS, ast.GeneratorExp)))
        """The names that nested functions and generators may read."""
        inner = (each for each in nodes_in(self.body, ()) if isinstance(each, ast.Nonlocal))
        self._set_by_calls = frozenset(name for each in inner for name in each.names)
        self._live: dict[ast.stmt, Names] = {}
        self._live_before(self.body, frozenset(), frozenset(), record=True)

    def live_after(self, statement: ast.stmt) -> Names:
        """The variables that may be read before they are set again, however the statement is left.

        For a loop, this includes what its next iteration may read. What a nested function reads counts only where
        that is defined: if it is called later, its frame learns a lesson.
        """
        return self._live[statement] | self._set_by_calls

    def _live_before(self, block: Sequence[ast.stmt], after: Names, at_jump: Names, *, record: bool) -> Names:
        for statement in reversed(block):
            before = self._live_before_one(statement, after, at_jump, record=record)
            if record:
                self._live[statement] = self._live.get(statement, frozenset()) | after | _if_jumps(statement, at_jump)
            after = before
        return after

    def _live_before_one(self, statement: ast.stmt, after: Names, at_jump: Names, *, record: bool) -> Names:
        live_before = functools.partial(self._live_before, record=record)
        match statement:
            case ast.If(test, body, orelse):
                return _read_in([test]) | live_before(body, after, at_jump) | live_before(orelse, after, at_jump)
            case ast.For() | ast.While():
                header = [statement.test] if isinstance(statement, ast.While) else [statement.iter, statement.target]
                in_body = self._live_before(statement.body, frozenset(), frozenset(), record=False)
                set_first = _set_by(header[1:])
                at_head = after | live_before(statement.orelse, after, at_jump) | (in_body - set_first)
                at_head |= _read_in(header[-1:])
                if record:
                    live_before(statement.body, at_head, at_head)
                    self._live[statement] = at_head
                return at_head | _read_in(header)
            case ast.With(items, body):
                return _read_in(items) | live_before(body, after, at_jump)
            case ast.FunctionDef(name):
                return (after | _read_in([statement])) - {name}
            case ast.Break() | ast.Continue():
                return at_jump
            case ast.Return() | ast.Raise():
                return _read_in([statement])
            case ast.Assign(targets):
                return (after - _set_by(targets)) | _read_in([statement])
            case ast.AnnAssign(target, _, value) if value:
                return (after - _set_by([target])) | _read_in([target, value])
            case ast.AugAssign(ast.Name(name)):
                return after | {name} | _read_in([statement])
        return after | _read_in([statement])


@functools.lru_cache(1024)
def nested_syntax(node: Definition, filename: str) -> Syntax:
    """Of a function that is defined inside another."""
    return Syntax(node, filename)


def nodes_in(roots: Iterable[ast.AST], stop_at: tuple[type, ...] = _FUNCTIONS) -> Iterator[ast.AST]:
    """All but those inside nested functions."""
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, stop_at):
            pending += ast.iter_child_nodes(node)


def assigned_in(roots: Sequence[ast.AST]) -> Names:
    """The variables of this function that these may set."""
    names = {node.target.id for node in nodes_in(roots) if isinstance(node, ast.NamedExpr)}
    for node in nodes_in(roots, _FUNCTIONS + _COMPREHENSIONS):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
    return frozenset(names)


def _read_in(roots: Iterable[ast.AST]) -> Names:
    names = set[str]()
    for node in nodes_in(roots, ()):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Nonlocal):
            names.update(node.names)
    return frozenset(names)


def _set_by(targets: Iterable[ast.AST]) -> Names:
    """Those that are sure to be set."""
    parts = nodes_in(targets, (ast.Subscript, ast.Attribute, ast.NamedExpr, *_FUNCTIONS, *_COMPREHENSIONS))
    return frozenset(node.id for node in parts if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))


def _if_jumps(statement: ast.stmt, names: Names) -> Names:
    return names if names and jumps_in([statement], ast.Break, ast.Continue) else frozenset()


def jumps_in(block: Sequence[ast.stmt], *kinds: type) -> bool:
    """Whether it has a jump of these kinds that leaves it."""
    for node in nodes_in(block, (*_FUNCTIONS, ast.For, ast.While, ast.expr)):
        is_loop = isinstance(node, ast.For | ast.While)
        if isinstance(node, kinds) or (is_loop and jumps_in(node.orelse, *kinds)):  # type: ignore[attr-defined]
            return True
        if is_loop and ast.Return in kinds and jumps_in(node.body, ast.Return):  # type: ignore[attr-defined]
            return True
    return False


def always_jumps(block: Sequence[ast.stmt]) -> bool:
    """Whether it never runs into what follows it."""
    match block[-1:]:
        case [ast.Return() | ast.Break() | ast.Continue() | ast.Raise()]:
            return True
        case [ast.If(_, body, orelse)]:
            return always_jumps(body) and always_jumps(orelse)
    return False
