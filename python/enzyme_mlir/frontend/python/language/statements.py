"""Statements.

`scf` has no jumps, so a jump sets flags of its frame, and what follows runs only if they are clear:

    for x in xs:                    while not broke and i < len(xs):
        if x < 0:                       broke = xs[i] < 0
            break                       if not broke:
        s += x                              s += xs[i]

Where one arm of an `if` always jumps, as here, the rest of the block simply joins the other arm.
"""

from __future__ import annotations

import ast
import functools
import importlib
from collections.abc import Sequence
from typing import Any

from enzyme_mlir.frontend.python.language import objects
from enzyme_mlir.frontend.python.language.control import Liveness, branch
from enzyme_mlir.frontend.python.language.expressions import OPERATORS, bind, evaluate, test
from enzyme_mlir.frontend.python.language.foreign import Foreign, Raised, outline_of
from enzyme_mlir.frontend.python.language.frames import BROKE, RESULT, RETURNED, STOPPED, Frame
from enzyme_mlir.frontend.python.language.repetition import Repetition, unless
from enzyme_mlir.frontend.python.language.state import Absent, state
from enzyme_mlir.frontend.python.language.syntax import always_jumps, assigned_in, jumps_in, nodes_in
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.scalars import Scalar

_MOST_STATEMENTS = 20_000
_NOT_COMPILED = {
    ast.Try: ("`try`", "test the condition with `if`"),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.ClassDef: ("a class inside a function", "define it outside"),
}


class NoEffect(Foreign):
    """A context manager that changes no result."""

    kind = "context manager"


def run_block(block: Sequence[ast.stmt], frame: Frame) -> None:
    for number, statement in enumerate(block):
        rest = list(block[number + 1 :])
        with frame.at(statement):
            _count_statement()
            if rest and isinstance(statement, ast.If) and any(map(always_jumps, (statement.body, statement.orelse))):
                _run_if(statement, frame, rest)
                return
            run(statement, frame)
            if (stopped := frame[STOPPED]) is not False:
                if rest:
                    unless(stopped, functools.partial(run_block, rest, frame), _live_after([statement, *rest], frame))
                return


def _count_statement() -> None:
    state().statements += 1
    if state().statements > _MOST_STATEMENTS:
        message = f"with its calls inlined and its loops unrolled, this function has over {_MOST_STATEMENTS} statements"
        raise refusal(message, "write a recursion as a loop, and keep many numbers in an array instead of a list")


def _live_after(block: Sequence[ast.stmt], frame: Frame) -> Liveness:
    exits = [each for each in block if each is block[-1] or jumps_in([each], ast.Break, ast.Continue)]
    return Liveness(frame, frozenset().union(*map(frame.syntax.live_after, exits)))


@functools.singledispatch
def run(node: ast.stmt, frame: Frame) -> None:
    construct, hint = _NOT_COMPILED.get(type(node), (f"`{ast.unparse(node).split()[0]}`", None))
    raise refusal(f"cannot compile {construct}", hint)


@run.register
def _(node: ast.Pass | ast.Global | ast.Nonlocal, frame: Frame) -> None:
    pass


@run.register
def _(node: ast.Expr, frame: Frame) -> None:
    evaluate(node.value, frame)


@run.register
def _(node: ast.Assign, frame: Frame) -> None:
    value = evaluate(node.value, frame)
    for target in node.targets:
        bind(target, value, frame)


@run.register
def _(node: ast.AnnAssign, frame: Frame) -> None:
    if node.value:
        bind(node.target, evaluate(node.value, frame), frame)


@run.register
def _(node: ast.AugAssign, frame: Frame) -> None:
    def updated(old: Any) -> Any:
        return objects.operate(f"i{OPERATORS[type(node.op)]}", old, evaluate(node.value, frame))

    match node.target:
        case ast.Name(name):
            frame[name] = updated(frame[name])
        case ast.Attribute(value, name):
            owner = evaluate(value, frame)
            objects.set_attribute(owner, name, updated(objects.get_attribute(owner, name)))
        case ast.Subscript(value, subscript):
            owner, key = evaluate(value, frame), evaluate(subscript, frame)
            new = updated(old := objects.get_item(owner, key))
            is_view = isinstance(old, Array) and isinstance(owner, Array) and old.storage is owner.storage
            if not (is_view and new is old):
                objects.set_item(owner, key, new)


@run.register
def _(node: ast.Delete, frame: Frame) -> None:
    for target in node.targets:
        match target:
            case ast.Name(name):
                frame[name] = Absent.UNBOUND
            case ast.Subscript(owner, key):
                objects.delete_item(evaluate(owner, frame), evaluate(key, frame))
            case _:
                raise refusal("cannot compile this `del`", "delete variables and items, one at a time")


@run.register
def _(node: ast.With, frame: Frame) -> None:
    for item in node.items:
        if not isinstance(evaluate(item.context_expr, frame), NoEffect) or item.optional_vars:
            raise refusal("cannot compile this `with`", "put it around the call of the compiled function")
    run_block(node.body, frame)


@run.register
def _(node: ast.Import | ast.ImportFrom, frame: Frame) -> None:
    for alias in node.names:
        if isinstance(node, ast.Import):
            importlib.import_module(alias.name)
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            frame[alias.asname or name] = state().adopt(importlib.import_module(name))
        else:
            module = __import__(node.module or "", {"__package__": frame["__package__"]}, {}, [alias.name], node.level)
            frame[alias.asname or alias.name] = state().adopt(module).attribute(alias.name)


@run.register
def _(node: ast.Return, frame: Frame) -> None:
    frame[RESULT] = node.value and evaluate(node.value, frame)
    frame[STOPPED] = frame[BROKE] = frame[RETURNED] = True


@run.register
def _(node: ast.Break | ast.Continue, frame: Frame) -> None:
    frame[STOPPED], frame[BROKE] = True, isinstance(node, ast.Break)


@run.register
def _(node: ast.Raise, frame: Frame) -> None:
    error = node.exc and evaluate(node.exc, frame)
    if isinstance(error, type) and issubclass(error, BaseException):
        error = Raised(error)
    if not isinstance(error, Raised):
        raise refusal("cannot compile this `raise`", "raise a new exception, such as ValueError('why')")
    emitter().fail(error.python_type, error.message or error.python_type.__name__)


@run.register
def _(node: ast.Assert, frame: Frame) -> None:
    def fail() -> None:
        message = node.msg and outline_of(evaluate(node.msg, frame))
        emitter().fail(AssertionError, message or f"assert {ast.unparse(node.test)}")

    branch(test(node.test, frame), lambda: None, fail)


@run.register
def _run_if(node: ast.If, frame: Frame, rest: Sequence[ast.stmt] = ()) -> None:
    arms = [
        functools.partial(run_block, arm if always_jumps(arm) else [*arm, *rest], frame)
        for arm in (node.body, node.orelse)
    ]
    branch(test(node.test, frame), arms[0], arms[1], _live_after([node, *rest], frame))


@run.register
def _(node: ast.For, frame: Frame) -> None:
    def body(item: Any) -> None:
        bind(node.target, item, frame)
        run_block(node.body, frame)

    _repetition(node, frame).over(evaluate(node.iter, frame), body)
    _after_loop(node, frame)


@run.register
def _(node: ast.While, frame: Frame) -> None:
    tests_inside = any(isinstance(each, ast.NamedExpr) for each in nodes_in([node.test]))
    if tests_inside and node.orelse:
        raise refusal("cannot compile `else` after a `while` with `:=`", "use `while True` and `break`")

    def stop() -> None:
        frame[BROKE] = True

    def body() -> None:
        inside = Liveness(frame, frame.syntax.live_after(node))
        branch(not tests_inside or test(node.test, frame), lambda: run_block(node.body, frame), stop, inside)

    is_endless = isinstance(node.test, ast.Constant) and bool(node.test.value)
    _repetition(node, frame).as_long_as(lambda: tests_inside or test(node.test, frame), body, is_entered=is_endless)
    if is_endless and not jumps_in(node.body, ast.Break) and isinstance(frame[RETURNED], Scalar):
        frame[RETURNED] = True
    _after_loop(node, frame)


def _repetition(node: ast.For | ast.While, frame: Frame) -> Repetition:
    live = Liveness(frame, frame.syntax.live_after(node))
    head = node.target if isinstance(node, ast.For) else node.test
    return Repetition(live, assigned_in([head, *node.body]), may_break=jumps_in(node.body, ast.Break, ast.Return))


def _after_loop(node: ast.For | ast.While, frame: Frame) -> None:
    """A `break` ends here, and a `return` goes on."""
    broke = frame[BROKE]
    frame[STOPPED] = frame[BROKE] = frame[RETURNED]
    if node.orelse:
        unless(broke, functools.partial(run_block, node.orelse, frame), Liveness(frame, frame.syntax.live_after(node)))
