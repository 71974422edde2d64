"""Blocks of statements, and the forks between them that were only parts of an expression.

Whenever two paths arrive at the same step, one of two patterns may fold a fork away:

    a? -no--------> X                           c? -yes-> push p -> X
     '-yes-> b? -no-^     (a and b)? -no-> X     '-no---> push q ---^      push (p if c else q) -> X
              '-yes-> Y       '-yes-> Y
"""

from __future__ import annotations

import ast
import itertools
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Block:
    """After its statements it forks on a `test`, or runs the `header` of a `for` or `with`, or just goes on.

    Of two blocks `after` it, the first is for true, or is the body. Those after a test have this as their `fork`.
    """

    stack: list[Any]
    fork: Block | None = None
    statements: list[ast.stmt] = field(default_factory=list)
    test: ast.expr | None = None
    header: ast.For | ast.With | None = None
    after: list[Block] = field(default_factory=list)
    after_break: Block | None = None

    @property
    def sibling(self) -> Block | None:
        return self.fork and self.fork.after[self.fork.after[0] is self]


def fold(arrivals: list[Block]) -> bool:
    """Make two of these blocks, which all go on to the same step, into one. Tells whether it could."""
    bare: list[Any] = [each for each in arrivals if each.fork and not each.statements]
    for one, other in itertools.permutations(bare, 2):
        if other is one.sibling and one.stack != other.stack:
            arrivals[:] = [*(each for each in arrivals if each not in (one, other)), _join_values(one.fork)]
            return True
        if other.fork is one.sibling and not other.fork.statements and _can_join_tests(one, other):
            _join_tests(one, other)
            arrivals.remove(other)
            return True
    return False


def _can_join_tests(early: Any, late: Any) -> bool:
    """Each link of `a < b < c` but the last leaves an operand on the stack, and must join the next link first."""
    first, second = early.fork, late.fork
    if _chains(first.test, second.test):
        return len(early.stack) == len(late.stack)
    is_unfinished = isinstance(second.test, ast.Compare) and second.test.comparators[-1] in second.stack
    return early.stack == late.stack and not is_unfinished


def _join_tests(early: Any, late: Any) -> None:
    """`early` leaves the first fork, and `late` the second, for the same place."""
    first, second, remaining = early.fork, late.fork, late.sibling
    on_true = second.after[0] is late
    test = first.test if (first.after[0] is early) == on_true else negation(first.test)
    test = _either(test, second.test) if on_true else _both(test, second.test)
    early.stack = [test if each is first.test else each for each in early.stack]
    first.test, first.stack = test, second.stack
    first.after, remaining.fork = [early, remaining] if on_true else [remaining, early], first


def _join_values(fork: Any) -> Block:
    test, (yes, no) = fork.test, [arm.stack[-1] for arm in fork.after]
    if _ends_in(test, yes):
        value = _either(test, no)
    elif _ends_in(test, no):
        value = _both(test, yes)
    else:
        value = ast.copy_location(ast.IfExp(test, yes, no), yes)
    fork.stack, fork.test, fork.after = [*fork.after[0].stack[:-1], value], None, []
    return fork


def _ends_in(test: ast.expr, value: ast.expr) -> bool:
    return test is value or (isinstance(test, ast.BoolOp) and _ends_in(test.values[-1], value))


def _chains(first: ast.expr, second: ast.expr) -> bool:
    """Whether they are comparisons that share an operand, which is evaluated once."""
    return isinstance(first, ast.Compare) and isinstance(second, ast.Compare) and first.comparators[-1] is second.left


def _both(first: Any, second: Any) -> ast.expr:
    if _chains(first, second):
        chain = ast.Compare(first.left, first.ops + second.ops, first.comparators + second.comparators)
        return ast.copy_location(chain, first)
    return _operation(ast.And, first, second)


def _either(first: ast.expr, second: ast.expr) -> ast.expr:
    return _operation(ast.Or, first, second)


def _operation(kind: type[ast.boolop], first: ast.expr, second: ast.expr) -> ast.expr:
    rest = second.values if isinstance(second, ast.BoolOp) and isinstance(second.op, kind) else [second]
    return ast.copy_location(ast.BoolOp(kind(), [first, *rest]), first)


def negation(test: ast.expr) -> ast.expr:
    """Only its truth is right, not its value."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    return ast.copy_location(ast.UnaryOp(ast.Not(), test), test)
