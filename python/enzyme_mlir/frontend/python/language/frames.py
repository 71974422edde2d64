"""The variables of one call."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.language.state import Absent, Cell, Maybe, state
from enzyme_mlir.frontend.python.language.syntax import Names, Syntax
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.lessons import StartOver, Topic
from enzyme_mlir.frontend.python.values.scalars import require
from enzyme_mlir.support.errors import as_text

# Jumps are variables too, under names that no user can have. A `return` sets all four, and a `break` the first two.
STOPPED, BROKE, RETURNED, RESULT = ".stopped", ".broke", ".returned", ".result"


class Frame:
    """`outside` finds the names that no enclosing frame has. `caller` is where the call is.

    A function of our library `is_hidden`: all that it emits is located at the user's call.
    """

    def __init__(
        self,
        syntax: Syntax,
        names: Names,
        parent: Frame | None,
        outside: Callable[[str], Any],
        caller: ir.Location | None,
        *,
        is_hidden: bool,
    ) -> None:
        self.syntax, self.outside, self.caller, self.is_hidden = syntax, outside, caller, is_hidden
        self._names, self._parent = names, parent
        self.variables = state().container({STOPPED: False, BROKE: False, RETURNED: False, RESULT: Absent.IRRELEVANT})

    def inner(self, names: Names) -> Frame:
        """That of a comprehension."""
        return Frame(self.syntax, names, self, self.outside, self.caller, is_hidden=self.is_hidden)

    def cell(self, name: str) -> Cell | None:
        if name in self._names or name[0] == ".":
            return Cell(self.variables, name)
        return self._parent.cell(name) if self._parent and name not in self.syntax.globals else None

    def __getitem__(self, name: str) -> Any:
        if (cell := self.cell(name)) is None:
            return self.outside(name)
        value = cell.get()
        if isinstance(value, Maybe) or value is Absent.UNBOUND:
            lessons = emitter().lessons
            if cell.container is not self.variables and not lessons.get(Topic.NEEDED, cell.key):
                lessons.learn(Topic.NEEDED, cell.key)  # It may have been dropped where paths met.
                raise StartOver
            complaint = f"the variable '{name}' is used before it has a value"
            require(isinstance(value, Maybe) and value.is_bound, UnboundLocalError, complaint)
            value = value.value
        if (container := state().known(value)) and container.is_outdated:
            message = f"'{name}' is also an item of a list, which is written in place"
            raise refusal(message, f"put a copy in that list: list({name})")
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        if (cell := self.cell(name)) is None:
            hint = "return the new value, or write into an array"
            raise refusal(f"cannot compile an assignment to '{name}', which is outside the compiled function", hint)
        state().set(cell, value)

    @contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """What is emitted inside comes from this piece of syntax."""
        with emitter().at(node), self._location(node):
            yield

    def _location(self, node: ast.stmt | ast.expr) -> ir.Location:
        if self.is_hidden:
            return self.caller
        here = ir.Location.file(as_text(self.syntax.filename), node.lineno, node.col_offset + 1)
        return here if self.caller is None else ir.Location.callsite(here, [self.caller])
