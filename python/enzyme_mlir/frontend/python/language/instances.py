"""Objects of the user's classes. One that the function makes is a real instance, whose methods are translated."""

from __future__ import annotations

import abc
import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.language.state import Cell, attributes_of, state
from enzyme_mlir.frontend.python.values.dispatch import name_of
from enzyme_mlir.frontend.python.values.emitter import refusal

_OF_NAMED_TUPLES = ("_replace", "_asdict", "count", "index")
_HOOKS = ("__new__", "__getattr__", "__getattribute__", "__setattr__")


def is_instance(value: Any) -> bool:
    """Whether it is a named tuple, a dataclass or a plain object, whose attributes we hold."""
    if isinstance(value, Foreign | list | dict) or type(value) is tuple:
        return False
    return isinstance(value, tuple) or state().known(value) is not None


def _is_written_by_user(function: Any) -> bool:
    """Unlike the methods that `dataclass` and `namedtuple` write."""
    if not inspect.isfunction(function := inspect.unwrap(getattr(function, "__func__", function))):
        return False
    module = function.__module__ or ""
    return not function.__code__.co_qualname.startswith("__create_fn__") and not module.startswith("namedtuple_")


def special(value: Any, name: str) -> Callable[..., Any] | None:
    """The method behind an operator or a builtin, if the user's class has it."""
    is_outside = isinstance(value, Foreign) and value.origin is not None
    kind = value.python_type if is_outside else type(value) if is_instance(value) else None
    if kind is None or not _is_written_by_user(inspect.getattr_static(kind, name, None)):
        return None
    return value.attribute(name) if is_outside else _member(value, kind, name)


def get_attribute(owner: Any, name: str) -> Any:
    found = inspect.getattr_static(type(owner), name, None)
    if name == "__class__":
        return type(owner)
    if isinstance(found, property):
        return _member(owner, type(owner), name)
    if name in getattr(owner, "__dict__", ()) or found is None or inspect.isdatadescriptor(found):
        return getattr(owner, name)
    if isinstance(owner, tuple) and name in _OF_NAMED_TUPLES:
        return Bound(getattr(owner, name))
    return _member(owner, type(owner), name)


def _member(owner: Any, kind: type, name: str) -> Any:
    """What the class gives its instance under this name."""
    found = inspect.getattr_static(kind, name)
    if isinstance(found, property | functools.cached_property):
        value = state().adopt_part(kind, f"{name}.{'fget' if isinstance(found, property) else 'func'}")(owner)
        if isinstance(found, functools.cached_property):
            put_attribute(owner, name, value)
        return value
    adopted = state().adopt_part(kind, name)
    is_method = hasattr(type(found), "__get__") and not isinstance(found, staticmethod | classmethod)
    if not is_method:
        return adopted
    return adopted.bound_to(owner) if isinstance(adopted, Foreign) else Bound(adopted, owner)


def set_attribute(owner: Any, name: str, value: Any) -> None:
    if isinstance(inspect.getattr_static(type(owner), name, None), property):
        state().adopt_part(type(owner), f"{name}.fset")(owner, value)
    elif isinstance(owner, tuple) or type(owner).__setattr__ is not object.__setattr__:
        raise refusal(f"cannot assign to the attribute '{name}' of a {type(owner).__name__}", "make a new one")
    else:
        put_attribute(owner, name, value)


def put_attribute(owner: Any, name: str, value: Any) -> None:
    """As `object.__setattr__`."""
    if attributes_of(owner).get(name, owner) is not value:  # After `+=` on an array, it is.
        state().will_change(Cell(state().container(owner)))
        object.__setattr__(owner, name, value)


def construct(kind: type, arguments: Sequence[Any], keywords: dict[str, Any], call: Callable[..., Any]) -> Any:
    """`call` is the interpreter's, for the factories of a dataclass."""
    hooks = [name for name in _HOOKS if _is_written_by_user(inspect.getattr_static(kind, name, None))]
    if issubclass(kind, tuple) and hasattr(kind, "_fields") and not hooks:
        return kind(*arguments, **keywords)
    if hooks or type(kind) not in (type, abc.ABCMeta) or kind.__new__ is not object.__new__:
        raise refusal(f"cannot compile the making of a {name_of(kind)}", "use a plain class, a named tuple or a dict")
    made: Any = object.__new__(kind)
    state().container(made)
    _initialise(made, kind, arguments, keywords, call)
    return made


def _initialise(
    made: Any, kind: Any, arguments: Sequence[Any], keywords: dict[str, Any], call: Callable[..., Any]
) -> None:
    if _is_written_by_user(initialiser := kind.__init__):
        _member(made, kind, "__init__")(*arguments, **keywords)
    elif dataclasses.is_dataclass(kind):
        given = inspect.signature(initialiser).bind(made, *arguments, **keywords)
        named = dict([*given.arguments.items()][1:])
        for field in dataclasses.fields(kind):
            if field.name in named or field.default is not dataclasses.MISSING:
                put_attribute(
                    made, field.name, named[field.name] if field.name in named else state().adopt(field.default)
                )
            elif field.default_factory is not dataclasses.MISSING:
                put_attribute(made, field.name, call(state().adopt(field.default_factory), [], {}))
        given.apply_defaults()
        fields = {field.name for field in dataclasses.fields(kind)}
        if finish := special(made, "__post_init__"):
            finish(*(value for name, value in [*given.arguments.items()][1:] if name not in fields))
    elif arguments or keywords:
        raise refusal(f"{kind.__name__}() takes no arguments")


class Super(Foreign):
    """`super()`, in a method of `kind`."""

    kind = "super()"

    def __init__(self, kind: type, owner: Any, call: Callable[..., Any]) -> None:
        order = (owner.python_type if isinstance(owner, Foreign) else type(owner)).__mro__
        self._bases, self._owner, self._call = order[order.index(kind) + 1 :], owner, call

    def attribute(self, name: str) -> Any:
        if (base := next((each for each in self._bases if name in vars(each)), None)) is None:
            return super().attribute(name)
        if name == "__init__":
            return Bound(lambda *given, **named: _initialise(self._owner, base, given, named, self._call))
        return _member(self._owner, base, name)
