"""Generator expressions, which compute an item when it is asked for. A comprehension is `list` or `dict` of one."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from enzyme_mlir.frontend.python.language.expressions import bind, evaluate, test, value_of
from enzyme_mlir.frontend.python.language.frames import Frame
from enzyme_mlir.frontend.python.language.iteration import Counted, Stream, counted_of
from enzyme_mlir.frontend.python.language.objects import perform
from enzyme_mlir.frontend.python.language.repetition import Repetition
from enzyme_mlir.frontend.python.language.syntax import assigned_in
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS
from enzyme_mlir.frontend.python.values.emitter import emitter


@value_of.register
def _(node: ast.GeneratorExp | ast.ListComp, frame: Frame) -> Any:
    items = _generator(node, frame, functools.partial(evaluate, node.elt))
    return items if isinstance(node, ast.GeneratorExp) else perform(DEFINITIONS[list], items)


@value_of.register
def _(node: ast.DictComp, frame: Frame) -> Any:
    items = _generator(node, frame, lambda inner: (evaluate(node.key, inner), evaluate(node.value, inner)))
    return perform(DEFINITIONS[dict], items)


def _generator(node: Any, frame: Frame, element: Callable[[Frame], Any]) -> Counted | Stream:
    clauses: list[ast.comprehension] = node.generators
    outermost = evaluate(clauses[0].iter, frame)
    has_closures = any(isinstance(each, ast.Lambda) for each in ast.walk(node))
    shared = frame.inner(assigned_in([each.target for each in clauses])) if has_closures else None

    def bound(clause: ast.comprehension, item: Any, outer: Frame) -> Frame:
        """Only a closure could tell if each item has variables of its own, which no loop then has to carry."""
        inner = shared or outer.inner(assigned_in([clause.target]))
        bind(clause.target, item, inner)
        return inner

    if len(clauses) == 1 and not clauses[0].ifs and not isinstance(outermost, Stream):
        source = counted_of(outermost)

        def item(number: Any) -> Any:
            with frame.at(node):
                return element(bound(clauses[0], source.item(number), frame))

        return replace(source, kind="generator", item=item, is_spent=False, loops=len(emitter().scope.loops))

    def run(loop: Repetition, consume: Callable[[Any], None]) -> None:
        def level(number: int, outer: Frame) -> None:
            if number == len(clauses):
                consume(element(outer))
                return
            clause = clauses[number]
            with frame.at(clause.iter):
                iterable = evaluate(clause.iter, outer) if number else outermost
                loop.over(iterable, lambda item: passing(clause.ifs, number, bound(clause, item, outer)))

        def passing(conditions: Sequence[ast.expr], number: int, inner: Frame) -> None:
            if conditions:
                loop.when(test(conditions[0], inner), lambda: passing(conditions[1:], number, inner))
            else:
                level(number + 1, inner)

        level(0, frame)

    return Stream("generator", run)
