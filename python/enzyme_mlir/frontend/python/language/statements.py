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
from collections.abc import Callable, Sequence
from typing import Any

from enzyme_mlir.frontend.python.language import objects
from enzyme_mlir.frontend.python.language.control import Liveness, Loop, Unstable, branch
from enzyme_mlir.frontend.python.language.expressions import OPERATORS, bind, both, evaluate, negation, operate, test
from enzyme_mlir.frontend.python.language.frames import BROKE, RESULT, RETURNED, STOPPED, Frame
from enzyme_mlir.frontend.python.language.iteration import Counted, items_of, listed
from enzyme_mlir.frontend.python.language.objects import perform
from enzyme_mlir.frontend.python.language.state import Absent, Cell, state
from enzyme_mlir.frontend.python.language.syntax import always_jumps, assigned_in, jumps_in, nodes_in
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure, holds, linear
from enzyme_mlir.frontend.python.values.lessons import Site, StartOver, Topic
from enzyme_mlir.frontend.python.values.scalars import Scalar, require

_MUST_RUN = "this loop must run at least once, since it changes what kind of value a variable holds"
_NOT_COMPILED = {
    ast.Try: ("`try`", "test the condition with `if`"),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.ClassDef: ("a class inside a function", "define it outside"),
    ast.With: ("`with`", "put it around the call of the compiled function"),
}


def run_block(block: Sequence[ast.stmt], frame: Frame) -> None:
    for number, statement in enumerate(block):
        rest = list(block[number + 1 :])
        with frame.at(statement):
            if (
                rest
                and isinstance(statement, ast.If)
                and (always_jumps(statement.body) or always_jumps(statement.orelse))
            ):
                _run_if(statement, frame, rest)
                return
            run(statement, frame)
            if (stopped := frame[STOPPED]) is not False:
                if rest:
                    _unless(stopped, functools.partial(run_block, rest, frame), _live_after([statement, *rest], frame))
                return


def _live_after(block: Sequence[ast.stmt], frame: Frame) -> Liveness:
    exits = [each for each in block if each is block[-1] or jumps_in([each], ast.Break, ast.Continue)]
    return Liveness(frame, frozenset().union(*map(frame.syntax.live_after, exits)))


def _unless(has_jumped: Any, go_on: Callable[[], None], live: Liveness) -> None:
    def clear_and_go_on() -> None:
        assert live.frame is not None
        _clear_flags(live.frame)
        go_on()

    branch(has_jumped, lambda: None, clear_and_go_on, live)


def _clear_flags(frame: Frame) -> None:
    frame[STOPPED] = frame[BROKE] = frame[RETURNED] = False
    frame[RESULT] = Absent.IRRELEVANT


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
        operand = evaluate(node.value, frame)
        if isinstance(old, list | dict):
            state().will_change(Cell(state().container(old)))
        return operate(f"i{OPERATORS[type(node.op)]}", old, operand)

    match node.target:
        case ast.Name(name):
            frame[name] = updated(frame[name])
        case ast.Attribute(value, name):
            owner = evaluate(value, frame)
            perform(objects.set_attribute, owner, name, updated(perform(objects.get_attribute, owner, name)))
        case ast.Subscript(value, subscript):
            owner, key = evaluate(value, frame), evaluate(subscript, frame)
            old = perform(objects.get_item, owner, key)
            if getattr(old, "storage", None) is getattr(owner, "storage", old):  # A view, which is updated in place.
                updated(old)
            else:
                perform(objects.set_item, owner, key, updated(old))


@run.register
def _(node: ast.Delete, frame: Frame) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Name):
            raise refusal("cannot compile `del` of an item or attribute", "make a new container without it")
        frame[target.id] = Absent.UNBOUND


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
    error = error() if isinstance(error, type) else error
    if not isinstance(error, BaseException):
        raise refusal("cannot compile this `raise`", "raise a new exception, such as ValueError('why')")
    emitter().fail(type(error), _message(error.args) or type(error).__name__)


@run.register
def _(node: ast.Assert, frame: Frame) -> None:
    def fail() -> None:
        message = node.msg and _message([evaluate(node.msg, frame)])
        emitter().fail(AssertionError, message or f"assert {ast.unparse(node.test)}")

    branch(test(node.test, frame), lambda: None, fail)


def _message(parts: Sequence[Any]) -> str:
    return " ".join(part for part in parts if isinstance(part, str))


@run.register
def _run_if(node: ast.If, frame: Frame, rest: Sequence[ast.stmt] = ()) -> None:
    arms = [
        functools.partial(run_block, arm if always_jumps(arm) else [*arm, *rest], frame)
        for arm in (node.body, node.orelse)
    ]
    branch(test(node.test, frame), arms[0], arms[1], _live_after([node, *rest], frame))


@run.register
def _(node: ast.For, frame: Frame) -> None:
    site, items = emitter().site(), items_of(evaluate(node.iter, frame))
    live = Liveness(frame, frame.syntax.live_after(node))

    def iteration(item: Any) -> None:
        _clear_flags(frame)
        bind(node.target, item, frame)
        run_block(node.body, frame)
        frame[STOPPED] = False

    if isinstance(items, Counted) and not emitter().lessons.get(Topic.UNROLLED, site):
        _run_counted(node, frame, site, items, iteration)
    else:
        for number, item in enumerate(
            items if isinstance(items, list) else listed(Counted("loop", items.count, items.item))
        ):
            with emitter().through((site, number)):
                _unless(frame[BROKE], functools.partial(iteration, item), live)
    _after_loop(node, frame)


def _run_counted(node: ast.For, frame: Frame, site: Site, items: Counted, iteration: Callable[[Any], None]) -> None:
    lessons, count = emitter().lessons, items.count
    first = int(bool(lessons.get(Topic.PEELED, site)))

    def unroll() -> None:
        lessons.learn(Topic.UNROLLED, site)
        raise StartOver

    def body(counter: Size) -> None:
        iteration(items.item(counter + first))

    if (isinstance(count, int) or first) and holds(count <= 0):
        return
    if first:
        ensure(count > 0, ValueError, _MUST_RUN)
        with emitter().through((site, 0)):
            iteration(items.item(0))
    can_unroll = unroll if linear(count).example is not None else None
    live = Liveness(frame, frame.syntax.live_after(node))
    loop = Loop(
        site,
        live,
        assigned_in([node.target, *node.body]),
        lambda: not first and emitter().facts.expects(linear(count - 1)),
    )
    try:
        if jumps_in(node.body, ast.Break, ast.Return):
            loop.conditional(lambda: negation(frame[BROKE]), body, count - first, can_unroll)
        else:
            loop.counted(count - first, body, can_unroll)
    except Unstable as unstable:
        if first and not isinstance(count, int):
            raise unstable.error from None
        lessons.learn(Topic.UNROLLED if first else Topic.PEELED, site)
        raise StartOver from None


@run.register
def _(node: ast.While, frame: Frame) -> None:
    site, live = emitter().site(), Liveness(frame, frame.syntax.live_after(node))
    tests_inside = any(isinstance(each, ast.NamedExpr) for each in nodes_in([node.test]))
    if tests_inside and node.orelse:
        raise refusal("cannot compile `else` after a `while` with `:=`", "use `while True` and `break`")

    def stop() -> None:
        frame[BROKE] = True

    def condition() -> Any:
        return both(negation(frame[BROKE]), lambda: tests_inside or test(node.test, frame))

    def iteration(_: None = None) -> None:
        _clear_flags(frame)
        inside = Liveness(frame, frame.syntax.locals)
        branch(not tests_inside or test(node.test, frame), lambda: run_block(node.body, frame), stop, inside)
        frame[STOPPED] = False

    if is_peeled := emitter().lessons.get(Topic.PEELED, site):
        with emitter().through((site, 0)):
            require(condition(), ValueError, _MUST_RUN)
            iteration()
    try:
        Loop(site, live, assigned_in([node])).conditional(condition, iteration)
    except Unstable as unstable:
        if is_peeled:
            raise unstable.error from None
        emitter().lessons.learn(Topic.PEELED, site)
        raise StartOver from None
    is_endless = isinstance(node.test, ast.Constant) and node.test.value and not jumps_in(node.body, ast.Break)
    if is_endless and isinstance(frame[RETURNED], Scalar):
        frame[RETURNED] = True
    _after_loop(node, frame)


def _after_loop(node: ast.For | ast.While, frame: Frame) -> None:
    """A `break` ends here, and a `return` goes on."""
    broke = frame[BROKE]
    frame[STOPPED] = frame[BROKE] = frame[RETURNED]
    if node.orelse:
        _unless(broke, functools.partial(run_block, node.orelse, frame), Liveness(frame, frame.syntax.live_after(node)))
