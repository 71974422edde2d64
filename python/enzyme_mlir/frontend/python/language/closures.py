"""Functions as values. A call is translated in place, so its arguments may be anything, and its arrays fuse."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.language.expressions import evaluate, value_of
from enzyme_mlir.frontend.python.language.foreign import Foreign
from enzyme_mlir.frontend.python.language.frames import RESULT, Frame
from enzyme_mlir.frontend.python.language.objects import call, perform
from enzyme_mlir.frontend.python.language.state import state
from enzyme_mlir.frontend.python.language.statements import run, run_block
from enzyme_mlir.frontend.python.language.syntax import Definition, Syntax, nested_syntax
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter, refusal
from enzyme_mlir.frontend.python.values.lessons import StartOver, Topic

_DEEPEST_CALL = 100


@dataclass(eq=False)
class Closure(Foreign):
    """`defaults` gives a parameter's default by its name. The rest is for the `Frame` of each call."""

    syntax: Syntax
    defaults: Callable[[str], Any]
    parent: Frame | None
    outside: Callable[[str], Any]
    is_hidden: bool = False
    depth: int = 0
    """That of the deepest block whose values its frame and its defaults may hold."""
    kind, python_type = "function", FunctionType

    def is_known_in(self, scope: Scope) -> bool:
        return self.depth <= scope.depth

    @property
    def __name__(self) -> str:
        return self.syntax.name

    @property
    def __signature__(self) -> inspect.Signature:
        """With the values of its defaults."""
        given = signature_of(self.syntax.node).parameters.items()
        return inspect.Signature(
            [it if it.default is it.empty else it.replace(default=self.defaults(name)) for name, it in given]
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            given = signature_of(self.syntax.node).bind(*arguments, **keywords)
        except TypeError as error:
            raise refusal(f"wrong call of '{self.syntax.name}': {error}") from None
        attempt, syntax, calls = emitter(), self.syntax, state().calls
        self._check_recursion()
        caller = ir.Location.current if calls else None
        with attempt.through(attempt.site()):
            frame = Frame(syntax, syntax.locals, self.parent, self.outside, caller, is_hidden=self.is_hidden)
            calls.append(syntax.node)
            state().frames.append(frame.variables)
            try:
                for name, parameter in given.signature.parameters.items():
                    is_given = name in given.arguments
                    frame[name] = state().new(given.arguments[name] if is_given else self._default(parameter))
                run_block(syntax.body, frame)
                return frame[RESULT]
            finally:
                calls.pop()
                state().end_call(frame.variables, syntax.captured)

    def _check_recursion(self) -> None:
        """A recursion ends if its depth follows from sizes and integer arguments, as they are in the example."""
        node, lessons = self.syntax.node, emitter().lessons
        if node in state().calls and not self.is_hidden and not lessons.get(Topic.DECIDED, node):
            lessons.learn(Topic.DECIDED, node)
            raise StartOver
        if len(state().calls) >= _DEEPEST_CALL:
            message = f"cannot compile calls that nest over {_DEEPEST_CALL} deep, or as deep as only the run can tell"
            raise refusal(message, f"write the recursion of '{self.syntax.name}' as a loop")

    def _default(self, parameter: inspect.Parameter) -> Any:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            return () if parameter.kind == parameter.VAR_POSITIONAL else {}
        return self.defaults(parameter.name)


@functools.lru_cache(1024)
def signature_of(node: Definition) -> inspect.Signature:
    """Its defaults are syntax."""
    kinds, given, none = inspect.Parameter, node.args, inspect.Parameter.empty
    positional = [*given.posonlyargs, *given.args]
    defaults = dict(zip(positional[::-1], given.defaults[::-1], strict=False))
    defaults |= {each: default for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default}
    groups: list[tuple[Any, Sequence[ast.arg | None]]] = [
        (kinds.POSITIONAL_ONLY, given.posonlyargs),
        (kinds.POSITIONAL_OR_KEYWORD, given.args),
        (kinds.VAR_POSITIONAL, [given.vararg]),
        (kinds.KEYWORD_ONLY, given.kwonlyargs),
        (kinds.VAR_KEYWORD, [given.kwarg]),
    ]
    return inspect.Signature(
        [kinds(each.arg, kind, default=defaults.get(each, none)) for kind, group in groups for each in group if each]
    )


def _closure(node: Definition, frame: Frame) -> Closure:
    parameters = signature_of(node).parameters.values()
    defaults = {each.name: evaluate(each.default, frame) for each in parameters if each.default is not each.empty}
    syntax = nested_syntax(node, frame.syntax.filename)
    depth = emitter().scope.depth if defaults else frame.variables.scope.depth
    return Closure(syntax, defaults.__getitem__, frame, frame.outside, frame.is_hidden, depth)


value_of.register(ast.Lambda, _closure)


@run.register
def _(node: ast.FunctionDef, frame: Frame) -> None:
    decorators, function = [evaluate(each, frame) for each in node.decorator_list], _closure(node, frame)
    for decorator in reversed(decorators):
        function = perform(call, decorator, [function], {})
    frame[node.name] = function
