"""What a function finds outside itself: globals, closures, defaults, and the attributes of modules and objects.

Each is reached by an expression from the function that was called, such as `root.__globals__['DT']`. As the
translation reads them it writes a *guard*, a Python function that reads them all again:

    def guard(root, others):
        v0 = root.__globals__['DT']
        if not (type(v0) is k0 and v0 == k1): return None
        v1 = root.__closure__[0].cell_contents
        if not (type(v1) is k2 and v1.dtype == k3 and v1.ndim == k4): return None
        return (v1,)

So nothing is served stale. Arrays are not compiled in: the guard returns them, to be passed after the arguments. So is
a number that has been seen to change.
"""

from __future__ import annotations

import builtins
import enum
import functools
import inspect
import operator
from collections.abc import Callable, Collection, Hashable, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.closures import Closure
from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.language.objects import call
from enzyme_mlir.frontend.python.language.sources import syntax_of
from enzyme_mlir.frontend.python.language.state import open_container, state
from enzyme_mlir.frontend.python.library.modules.sparse import Sparse
from enzyme_mlir.frontend.python.transformed import Applied, Transformed
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, SUBSCRIPTS
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.scalars import is_constant
from enzyme_mlir.support.trees import Keys

_LIBRARIES = (
    "builtins",
    "cmath",
    "copy",
    "dataclasses",
    "enzyme_mlir",
    "functools",
    "math",
    "numba",
    "numpy",
    "operator",
    "scipy",
)
"""Their contents never change, and their functions are never translated: `library/` has those that we know."""
_WRAPPERS = (MethodType, functools.partial, np.vectorize)
_UNCHANGING = (str, bytes, slice, range, np.dtype, np.finfo, np.iinfo)

Guard = Callable[[Any, Sequence[Any]], tuple[Any, ...] | None]


def _is_of_library(value: Any) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


class Captures:
    """`parameter` adds one to the compiled function. `changing` are the expressions of numbers to be passed so."""

    def __init__(self, parameter: Callable[[str, Any], Any], changing: Collection[str]) -> None:
        self._parameter, self._changing = parameter, changing
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {}
        self._adopted: dict[str, Any] = {}
        self._passed: list[str] = []
        self.numbers: dict[str, Any] = {}
        """Those that are compiled in, by their expressions."""

    def guard(self) -> Guard:
        body = [*self._lines, f"return ({''.join(f'{name}, ' for name in self._passed)})"]
        text = "def guard(root, others):\n try:\n  " + "\n  ".join(body) + "\n except Exception: return None"
        exec(text, namespace := dict(self._constants))
        return namespace["guard"]

    def adopt_constant(self, value: Any) -> Any:
        """For an object that no expression leads to. What can be reached from it is still guarded."""
        return self.adopt(value, self._constant(value), getattr(value, "__name__", "a constant"))

    def adopt_part(self, owner: Any, path: str) -> Any:
        """For the attributes of a class, which may be rebound."""
        value, name = operator.attrgetter(path)(owner), f"{getattr(owner, '__name__', owner)}.{path}"
        return self.adopt(value, f"{self._constant(owner)}.{path}", name)

    def are_same(self, one: Foreign, other: Foreign) -> bool:
        """Two expressions may lead to one object."""
        if not (one.origin and other.origin):
            return one is other
        is_same = one.origin[0] is other.origin[0]
        if one.origin[1] and other.origin[1]:
            self.require_outcome(f"{one.origin[1]} is {other.origin[1]}", is_same)
        return is_same

    def require_outcome(self, condition: str, outcome: bool) -> None:
        self._lines.append(f"if ({condition}) is not {outcome}: return None")

    def adopt(self, value: Any, source: str, name: str) -> Any:
        """The interpreter's form of a value, which the expression `source` gives, and which the user calls `name`."""
        if source not in self._adopted:
            variable = f"v{len(self._lines)}"
            self._lines.append(f"{variable} = {source}")
            with emitter().at(source):
                self._adopted[source] = self._adopt(value, source, variable, name)
        return self._adopted[source]

    def _constant(self, value: Any) -> str:
        name = next((name for name, known in self._constants.items() if known is value), f"k{len(self._constants)}")
        self._constants[name] = value
        return name

    def _require(self, condition: str, *constants: Any) -> None:
        self._lines.append(f"if not ({condition.format(*map(self._constant, constants))}): return None")

    def _adopt(self, value: Any, source: str, here: str, name: str) -> Any:
        if type(value) is np.ndarray or (is_constant(value) and source in self._changing):
            rank = f" and {here}.dtype == {{}} and {here}.ndim == {value.ndim}" if type(value) is np.ndarray else ""
            self._require(f"type({here}) is {{}}{rank}", type(value), getattr(value, "dtype", None))
            self._passed.append(here)
            return self._parameter(name, value)
        if is_constant(value) and not isinstance(value, enum.Enum):
            self._require(
                f"{here} is {{0}} or (type({here}) is {{1}} and repr({here}) == {{2}})", value, type(value), repr(value)
            )
            self.numbers |= {} if isinstance(value, bool) else {source: value}
            return value
        if isinstance(value, _UNCHANGING):
            self._require(f"type({here}) is {{}} and {here} == {{}}", type(value), value)
            return value
        if isinstance(value, FunctionType) and not _is_of_library(value):
            self._require(f"{here}.__code__ is {{}}", value.__code__)
            return self.closure(value, source)
        if isinstance(value, Transformed):
            return self._transformed(value, source, here, name)
        if isinstance(value, MethodType) and _is_of_library(value) and value in DEFINITIONS:
            self._require(f"{here} == {{}}", value)
            return value
        if type(value).__module__.startswith("scipy.sparse.") and hasattr(value, "format"):
            self._require(f"type({here}) is {{}}", type(value))
            return Sparse.of(_Outside(self, value, source, name))
        if isinstance(value, _WRAPPERS) or inspect.getattr_static(value, "py_func", None):
            self._require(f"type({here}) is {{}}", type(value))
            return self._wrapped(value, source, name)
        if opened := open_container(value):
            return self._container(value, opened, source, here, name)
        if _is_settled(value):
            self._require(f"{here} is {{}}", value)
            return _Outside(self, value, source, name) if isinstance(value, ModuleType) else value
        self._require(f"type({here}) is {{}}", type(value))
        return _Outside(self, value, source, name)

    def _container(self, value: Any, opened: Any, source: str, here: str, name: str) -> Any:
        node, children = opened
        if isinstance(node, Keys):
            self._require(f"type({here}) is {{}} and tuple({here}) == {{}}", type(value), node.keys)
            steps = [f"[{key!r}]" if type(key) in (str, int) else f"[{self._constant(key)}]" for key in node.keys]
        else:
            length = f" and len({here}) == {len(children)}" if isinstance(value, list | tuple) else ""
            self._require(f"type({here}) is {{}}{length}", type(value))
            steps = [*map(node.step, range(len(children)))]
        made = node.build(
            [self.adopt(child, source + step, name + step) for child, step in zip(children, steps, strict=True)]
        )
        return state().new(made, f"'{name}', which is outside the compiled function")

    def _transformed(self, value: Transformed, source: str, here: str, name: str) -> Applied:
        options = dict(value.options)
        self._require(f"type({here}) is {{}} and {here}.transformation == {{}}", type(value), value.transformation)
        self._require(f"len({here}.options) == {len(options)}")
        for key, option in value.options.items():
            if callable(option):
                options[key] = self.adopt(option, f"{source}.options[{key!r}]", name)
            else:
                self._require(f"{here}.options[{key!r}] == {{}}", option)
        return Applied(value, self.adopt(value.function, f"{source}.function", name), options)

    def _wrapped(self, value: Any, source: str, name: str) -> Any:
        def part(attribute: str) -> Any:
            return self.adopt(getattr(value, attribute), f"{source}.{attribute}", name)

        if isinstance(value, MethodType):
            function, owner = part("__func__"), part("__self__")
            return Bound(function if isinstance(function, Foreign) else _calling(function), owner)
        if isinstance(value, functools.partial):
            function, first, named = part("func"), part("args"), part("keywords")
            return Bound(lambda *rest, **keywords: call(function, [*first, *rest], named | keywords))
        if isinstance(value, np.vectorize):
            if value.signature or value.excluded:
                raise refusal(
                    "cannot compile np.vectorize with `signature` or `excluded`", "call the function in a loop"
                )
            return call(np.vectorize, [part("pyfunc"), part("otypes")], {})
        return part("py_func")

    def closure(self, function: FunctionType, source: str | None) -> Closure:
        """Without a source, it is a function of our library, which needs no guard."""

        def found(value: Any, step: str, name: str) -> Any:
            if source is None:
                return _Outside(self, value, "", name) if isinstance(value, ModuleType) else _from_library(value)
            return self.adopt(value, source + step, name)

        def outside(name: str) -> Any:
            if name in function.__code__.co_freevars:
                number = function.__code__.co_freevars.index(name)
                return found(function.__closure__[number].cell_contents, f".__closure__[{number}].cell_contents", name)  # type: ignore[index]
            if name in function.__globals__:
                return found(function.__globals__[name], f".__globals__[{name!r}]", name)
            if source is not None and (key := f"{name!r} not in {source}.__globals__") not in self._adopted:
                self._adopted[key] = self._lines.append(f"if not ({key}): return None")  # type: ignore[func-returns-value]
            if not hasattr(builtins, name):
                emitter().fail(NameError, f"name '{name}' is not defined")
            return getattr(builtins, name)

        def default(name: str) -> Any:
            if name in (function.__kwdefaults__ or {}):
                return found(function.__kwdefaults__[name], f".__kwdefaults__[{name!r}]", name)  # type: ignore[index]
            place = function.__code__.co_varnames.index(name) - function.__code__.co_argcount
            return found(function.__defaults__[place], f".__defaults__[{place}]", name)  # type: ignore[index]

        closure = Closure(syntax_of(function), default, None, outside, is_hidden=source is None)
        closure.origin = function, source or ""
        return closure


def _is_settled(value: Any) -> bool:
    """Whether it is held as it is, and known by its identity."""
    kinds = (type, ModuleType, BuiltinFunctionType, np.ufunc, enum.Enum, type(None), type(...))
    is_known = callable(value) and isinstance(value, Hashable) and value in DEFINITIONS
    has_cells = hasattr(type(value), "__getitem__") and type(value) not in (*SUBSCRIPTS, type(np.s_))
    is_fixed = _is_of_library(value) and not has_cells
    return isinstance(value, kinds) or is_fixed or is_known or value is NotImplemented


def _calling(function: Any) -> Callable[..., Any]:
    """A library's own code must not run now, and on our values."""
    return lambda *arguments, **keywords: call(function, arguments, keywords)


def _from_library(value: Any) -> Any:
    """A function of ours that a translated definition names is called as it is."""
    is_ours = isinstance(value, FunctionType) and value.__module__.startswith("enzyme_mlir.")
    return Bound(value) if is_ours else value


class _Outside(Foreign):
    """A module, or an object of the user's. Its attributes are adopted as they are read."""

    def __init__(self, captures: Captures, value: Any, source: str, name: str) -> None:
        self._captures, self._value, self._source, self._name = captures, value, source, name
        self.kind, self.python_type, self.origin = type(value).__name__, type(value), (value, source)

    def has_attribute(self, name: str) -> bool:
        if self._source:
            self._captures.require_outcome(f"hasattr({self._source}, {name!r})", hasattr(self._value, name))
        return hasattr(self._value, name)

    def attribute(self, name: str) -> Any:
        owner, captures = self._value, self._captures
        if isinstance(owner, ModuleType) and _is_of_library(owner):
            found = getattr(owner, name)
            return _Outside(captures, found, "", name) if isinstance(found, ModuleType) else found
        getter = inspect.getattr_static(type(owner), name, None)
        if isinstance(getter, property) and not _is_of_library(getter.fget):
            return captures.adopt(getter.fget, f"type({self._source}).{name}.fget", name)(self)
        return captures.adopt(getattr(owner, name), f"{self._source}.{name}", f"{self._name}.{name}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(inspect.getattr_static(type(self._value), "__call__", None), FunctionType):
            hint = "write it in plain Python and NumPy, or call it outside and pass in its result"
            raise refusal(f"cannot compile a call of '{self._name}', which is a {self.kind}", hint)
        return self.attribute("__call__")(*arguments, **keywords)
