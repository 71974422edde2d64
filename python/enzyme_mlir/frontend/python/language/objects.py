"""Attributes, items and calls of whatever the interpreter holds."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import Counted
from enzyme_mlir.frontend.python.language.state import Cell, state
from enzyme_mlir.frontend.python.values.arrays import as_array, describe
from enzyme_mlir.frontend.python.values.dispatch import ATTRIBUTES, DEFINITIONS, METHODS, Value, apply, name_of
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.indexing import position
from enzyme_mlir.frontend.python.values.integers import Integer, is_known_in, maximum
from enzyme_mlir.frontend.python.values.scalars import BOOL, cast, dtype_of, is_constant, is_number, is_weak
from enzyme_mlir.support.errors import EnzymeError

_CHANGERS = ("append", "extend", "insert", "pop", "remove", "reverse", "clear", "update", "setdefault", "popitem")
_INERT = (str, tuple, list, dict, slice, range, np.dtype, np.finfo, np.iinfo)
"""Their attributes and methods work as they are."""


class Foreign:
    """An object that the interpreter holds in its own form."""

    kind = "object"

    def attribute(self, name: str) -> Any:
        raise refusal(f"cannot compile the attribute '{name}' of {describe(self)}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise refusal(f"cannot compile a call of {describe(self)}")


class Bound(Foreign):
    """A method, with its object."""

    kind = "method"

    def __init__(self, function: Callable[..., Any], *given: Any) -> None:
        self._call = functools.partial(function, *given)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)


def perform(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Run Python's own code, or the library's. What that raises, the compiled function must raise in this place."""
    try:
        return state().new(function(*arguments, **keywords))
    except EnzymeError:
        raise
    except (ArithmeticError, LookupError, ValueError) as error:
        emitter().fail(type(error), str(error))
    except (TypeError, AttributeError) as error:
        raise refusal(str(error)) from error


def get_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, Foreign):
        return owner.attribute(name)
    if isinstance(owner, Value) or (is_constant(owner) and (name in ATTRIBUTES or name in METHODS)):
        owner = owner if isinstance(owner, Value) else cast(owner, dtype_of(owner)).with_weakness(is_weak(owner))
        if name in ATTRIBUTES:
            return ATTRIBUTES[name](owner)
        if name in METHODS:
            return Bound(Value.__getattr__(owner, name))
    elif type(owner) in _INERT or isinstance(owner, np.dtype | np.ufunc):
        found = getattr(owner, name)
        if isinstance(owner, np.ufunc) or not inspect.isbuiltin(found):
            return found
        return Bound(_changing(owner, found) if name in _CHANGERS and isinstance(owner, list | dict) else found)
    elif isinstance(owner, type):
        return state().adopt(getattr(owner, name))
    elif dataclasses.is_dataclass(owner) or isinstance(owner, tuple) or state().known(owner):
        return _of_instance(owner, name)
    raise refusal(f"cannot compile the attribute '{name}' of {describe(owner)}")


def _changing(container: Any, method: Callable[..., Any]) -> Callable[..., Any]:
    def change(*arguments: Any, **keywords: Any) -> Any:
        state().will_change(Cell(state().container(container)))
        return method(*arguments, **keywords)

    return change


def _of_instance(owner: Any, name: str) -> Any:
    found = inspect.getattr_static(type(owner), name, None)
    if isinstance(found, property):
        return state().adopt(found.fget)(owner)
    if name in getattr(owner, "__dict__", ()) or found is None or inspect.isdatadescriptor(found):
        return getattr(owner, name)
    if name == "_replace":
        return Bound(owner._replace)
    adopted = state().adopt(getattr(type(owner), name))
    return Bound(adopted, owner) if inspect.isfunction(found) else adopted


def set_attribute(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, Value | Foreign) or not hasattr(owner, "__dict__") or not state().known(owner):
        if get_attribute(owner, name) is not value:  # After `+=` on an array, it is.
            raise refusal(f"cannot compile an assignment to the attribute '{name}' of {describe(owner)}")
    elif vars(owner).get(name, vars) is not value:
        state().will_change(Cell(state().container(owner)))
        setattr(owner, name, value)


def get_item(owner: Any, key: Any) -> Any:
    if isinstance(owner, Counted) and owner.is_spent is None and not isinstance(key, slice):
        return owner.item(position(key, maximum(owner.count, 0)))
    if isinstance(owner, tuple | list) and isinstance(key, Value) and owner and all(map(is_number, owner)):
        is_chosen_once = isinstance(key, Integer) and is_known_in(emitter().prologue, key)
        if not is_chosen_once and len({(dtype_of(each), is_weak(each)) for each in owner}) == 1:
            item = as_array(owner)[key]
            return DEFINITIONS[type(dtype_of(item).type(0).item())](item) if is_weak(owner[0]) else item
    return owner[key]


def set_item(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, list | dict):
        if not isinstance(key, slice) and (isinstance(owner, list) or key in owner) and owner[key] is value:
            return
        state().will_change(Cell(state().container(owner)))
    owner[key] = value


def truth(value: Any) -> Any:
    """A `bool`, or a `Scalar` that stands for one."""
    if isinstance(value, Counted):
        return truth(value.count > 0) if value.is_spent is None else True
    if not isinstance(value, Value):
        return bool(value)
    return DEFINITIONS[bool](value) if value.dtype != BOOL or value.ndim else value[()].with_weakness(True)


def call(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, Foreign):
        return function(*arguments, **keywords)
    if isinstance(function, Hashable) and not isinstance(function, Value) and function in DEFINITIONS:
        return apply(DEFINITIONS[function], name_of(function), arguments, keywords)
    if isinstance(function, type):
        return _construct(function, arguments, keywords)
    if not callable(function):
        raise refusal(f"cannot call {describe(function)}")
    hint = "write it in plain Python and NumPy, or call it outside and pass in its result"
    raise refusal(f"cannot compile a call of {name_of(function)}", hint)


def _construct(kind: type, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if issubclass(kind, BaseException) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return kind(*arguments, **keywords)
    if not dataclasses.is_dataclass(kind) or hasattr(kind, "__post_init__"):
        raise refusal(f"cannot compile the making of a {name_of(kind)}", "use a named tuple, a dataclass or a dict")
    return kind(*arguments, **keywords)
