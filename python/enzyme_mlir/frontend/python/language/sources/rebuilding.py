"""A function's tree, from its bytecode alone.

1. Steps that the compiler wrote twice, such as the test of a `while`, are made one again.
2. The steps run in order on a stack of trees (`stack`), which gives blocks of simple statements. Where paths meet,
   forks within an expression are folded away (`blocks`).
3. The blocks are nested (`nesting`).

The tree means what the source did, and has its lines and columns, but need not be spelt alike:

    if x < 0:                   if not x < 0:
        continue                    s += x
    s += x
"""

from __future__ import annotations

import ast
import inspect
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from types import CodeType
from typing import Any

from enzyme_mlir.frontend.python.language.sources.blocks import Block, fold
from enzyme_mlir.frontend.python.language.sources.bytecode import Step, Unreadable, graph_of, in_order
from enzyme_mlir.frontend.python.language.sources.comparing import compiles_to
from enzyme_mlir.frontend.python.language.sources.nesting import nested
from enzyme_mlir.frontend.python.language.sources.stack import Hole, Machine, located
from enzyme_mlir.frontend.python.language.syntax import Definition

_COMPREHENSIONS = {ast.List: ast.ListComp, ast.Set: ast.SetComp, ast.Dict: ast.DictComp}
_STEPS_TO_SWALLOW = 7


def rebuild(code: CodeType) -> Definition:
    """Raises `Unreadable` unless the tree compiles to the same code."""
    try:
        node = ast.fix_missing_locations(_function(code))
        if compiles_to(node, code, is_source=False):
            return node
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Unreadable from error  # Steps came in a pattern that we do not know.
    raise Unreadable


def _function(code: CodeType) -> Any:
    """Or the comprehension, whose first iterable is for the caller to fill in."""
    steps = _without_copies(in_order(graph_of(code), _with_handler), is_lambda=code.co_name == "<lambda>")
    body: Any = nested(_Reader(steps[0]).read([]))
    if code.co_name == "<genexpr>":
        return _comprehension(ast.GeneratorExp, body[0])
    if code.co_varnames[:1] == (".0",):
        return body[0].value
    if code.co_name == "<lambda>":
        return ast.Lambda(_parameters(code), body[0].value)
    names = defaultdict(set)
    for step in steps:
        if step.name in ("STORE_GLOBAL", "STORE_DEREF"):
            names[step.name].add(step.argument)
    declared = (ast.Global, names["STORE_GLOBAL"]), (ast.Nonlocal, names["STORE_DEREF"] & {*code.co_freevars})
    node: Any = ast.parse("def f(): pass").body[0]  # Its fields depend on the version of Python.
    node.name, node.args = code.co_name, _parameters(code)
    node.body = [*(kind(sorted(which)) for kind, which in declared if which), *body]
    node.lineno = node.end_lineno = code.co_firstlineno
    return node


def _parameters(code: CodeType) -> ast.arguments:
    names = map(ast.arg, code.co_varnames)
    counts = code.co_posonlyargcount, code.co_argcount - code.co_posonlyargcount, code.co_kwonlyargcount
    positional, ordinary, named = ([next(names) for _ in range(count)] for count in counts)
    rest, keywords = (
        next(names) if code.co_flags & flag else None for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)
    )
    return ast.arguments(positional, ordinary, rest, named, [None] * len(named), keywords, [])


def _with_handler(step: Any) -> list[Step]:
    """A `with` gets a second edge, to what follows its body. Its handler goes there when it swallows an exception."""
    if step.handler and step.handler.name == "PUSH_EXC_INFO" and step.handler.after[0].name != "WITH_EXCEPT_START":
        raise Unreadable("`try`", step.span)
    if step.name == "BEFORE_WITH":
        following = step.after[0].handler
        for _ in range(_STEPS_TO_SWALLOW):
            following = following.after[0]
        step.after.append(following)
    return step.after


def _without_copies(steps: list[Step], *, is_lambda: bool) -> list[Step]:
    """Steps are one if they do the same for the same piece of text, and so does all that follows them.

    A branch or a `return None` may have the span of whatever came before it, so theirs do not count. All the ways
    out of a `with` have its span, and are no copies.
    """
    first, of_withs = steps[0], {step.span for step in steps if step.name == "BEFORE_WITH"}
    spans: dict[Step, Hashable] = {step: step if step.span in of_withs else step.span for step in steps}
    for step in steps:
        for following in step.after:
            if following.name == "BRANCH":
                spans[following] = step.span
            elif following.name == "RETURN_VALUE" and is_lambda:
                spans[following] = None
            elif following.name == "RETURN_VALUE" and (step.name, step.argument) == ("LOAD_CONST", None):
                step.after = [Step("RETURN_VALUE", span=following.span)]
                spans[step] = spans[step.after[0]] = None
    steps = in_order(first, lambda step: step.after)
    keys: dict[Step, Hashable] = {step: (step.name, repr(step.argument), spans[step]) for step in steps}
    count = 0
    while len(chosen := {key: step for step, key in keys.items()}) > count:
        count, same = len(chosen), {step: chosen[key] for step, key in keys.items()}
        keys = {step: (same[step], *(same[each] for each in step.after)) for step in steps}
    for step in steps:
        step.after = [same[each] for each in step.after]
    return in_order(same[first], lambda step: step.after)


@dataclass(eq=False)
class _Iterator:
    """Stays on the stack while its loop runs."""

    head: Block


class _Reader:
    """Makes blocks of the steps from `first` up to `stop`."""

    def __init__(self, first: Step, stop: Step | None = None) -> None:
        self._steps = [
            step for step in in_order(first, lambda step: [] if step is stop else step.after) if step is not stop
        ]
        self._machine = Machine(_function)
        self._arrivals: dict[Step, list[Block]] = defaultdict(list)
        self._breaks: dict[Step, list[Block]] = defaultdict(list)
        """The heads of the loops whose `break` leads to a step."""

    def read(self, stack: list[Any]) -> Block:
        rank = {step: number for number, step in enumerate(self._steps)}
        heads = {each for step in rank for each in step.after if rank.get(each, len(rank)) <= rank[step]}
        self._arrivals[self._steps[0]].append(entry := Block(stack))
        started: dict[Step, Block] = {}
        for step in self._steps:
            if not (arrivals := self._arrivals[step]):  # It is inside a comprehension.
                continue
            if step.name == "FOR_ITER" and _is_filling(arrivals[0].stack):
                self._read_comprehension(step, arrivals.pop())
            elif arrivals[1:] or step in heads or step in self._breaks or step.name == "FOR_ITER":
                started[step] = Block([*arrivals[0].stack])
                self._run(step, started[step])
            else:
                self._run(step, arrivals.pop())
        for step, block in started.items():
            for each in self._arrivals[step]:
                each.after = [block]
            for head in self._breaks[step]:
                head.after_break = block
        return entry

    def _run(self, step: Step, block: Block) -> None:
        stack = block.stack
        if step.name == "BRANCH":
            block.test = stack.pop()
            block.after = [Block([*stack], block), Block([*stack], block)]
        elif step.name == "FOR_ITER":
            block.header = loop = located(ast.For(ast.expr(), stack.pop(), [], []), step)
            item = Hole(lambda target: setattr(loop, "target", target))
            block.after = [Block([*stack, _Iterator(block), item]), Block([*stack])]
        elif step.name == "BEFORE_WITH":
            manager = ast.withitem(stack.pop())
            block.header = located(ast.With([manager], []), step)
            entered = Hole(lambda target: setattr(manager, "optional_vars", target))
            block.after = [Block([*stack, Hole(), entered]), Block([*stack])]
        else:
            if step.name == "POP_TOP" and isinstance(stack[-1], _Iterator) and not _leads_to_return(step):
                self._breaks[step.after[0]].append(stack[-1].head)
            self._machine.run(step, block)
        for following, path in zip(step.after, [*block.after] or [block], strict=False):
            self._arrive(following, path)

    def _arrive(self, step: Step, block: Block) -> None:
        while step.name == "POP_TOP" and self._machine.is_spare(block.stack[-1]):
            block.stack.pop()
            step = step.after[0]
        self._arrivals[step].append(block)
        if self._arrivals[step][1:]:
            while any(fold(each) for each in self._arrivals.values() if each[1:]):  # One fold may allow another.
                pass

    def _read_comprehension(self, step: Step, block: Block) -> None:
        iterable, display = block.stack.pop(), block.stack.pop()
        loop = nested(_Reader(step, step.after[1]).read([iterable]))[0]
        block.stack.append(ast.copy_location(_comprehension(_COMPREHENSIONS[type(display)], loop), display))
        self._arrive(step.after[1], block)


def _is_filling(stack: list[Any]) -> bool:
    """Whether a loop over the top of the stack is a comprehension, which fills what lies below."""
    return len(stack) > 1 and type(stack[-2]) in _COMPREHENSIONS


def _leads_to_return(step: Step) -> bool:
    """A `return` drops the iterators of the loops around it, just as a `break` does."""
    while step.name in ("POP_TOP", "SWAP"):
        step = step.after[0]
    return (step.after[0] if step.name == "LOAD_CONST" else step).name == "RETURN_VALUE"


def _comprehension(kind: Any, statement: Any) -> ast.expr:
    """From loops and tests around a `yield`."""
    generators = []
    while isinstance(statement, ast.For | ast.If):
        if isinstance(statement, ast.For):
            generators.append(ast.comprehension(statement.target, statement.iter, [], 0))
        else:
            generators[-1].ifs.append(statement.test)
        statement = statement.body[0]
    item = statement.value.value
    return kind(item.elts[0], item.elts[1], generators) if kind is ast.DictComp else kind(item, generators)
