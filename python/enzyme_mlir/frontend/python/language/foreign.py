"""Objects that the interpreter holds in a form of its own."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

from enzyme_mlir.frontend.python.values.arrays import describe
from enzyme_mlir.frontend.python.values.dispatch import Value
from enzyme_mlir.frontend.python.values.emitter import Scope, refusal
from enzyme_mlir.frontend.python.values.integers import Integer


class Foreign:
    kind = "object"
    python_type: type = object
    """Its type, for the user."""
    origin: tuple[Any, str] | None = None
    """If it is from outside the function: the real object, and the expression that leads to it."""

    def attribute(self, name: str) -> Any:
        raise refusal(f"cannot compile the attribute '{name}' of {describe(self)}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise refusal(f"cannot compile a call of {describe(self)}")

    def bound_to(self, owner: Any) -> Foreign:
        """As a method of this object."""
        return Bound(self, owner)

    def is_known_in(self, scope: Scope) -> bool:
        """Whether it holds nothing that is defined deeper."""
        return self.origin is not None


class Bound(Foreign):
    """A method, with its object."""

    kind = "method"

    def __init__(self, function: Callable[..., Any], *given: Any) -> None:
        self._function, self.given = function, given
        self.__name__ = getattr(function, "__name__", "method")

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(functools.partial(self._function, *self.given))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*self.given, *arguments, **keywords)


class Raised(Foreign):
    """An exception."""

    kind = "exception"

    def __init__(self, error: type[BaseException], *arguments: Any) -> None:
        self.python_type, self.message = error, " ".join(map(outline_of, arguments))


class Text(Foreign):
    """A string with a number in it that only the run knows. For a message, its `outline` will do.

    Any other use needs the number, and so unrolls the loop that it counts, as for `weights[f"w{layer}"]`.
    """

    kind, python_type = "string", str

    def __init__(self, outline: str, spell: Callable[[], str]) -> None:
        self.outline, self.spell = outline, spell

    def attribute(self, name: str) -> Any:
        return Bound(getattr(self.spell(), name))

    def __add__(self, other: Any) -> Any:
        return spelt(self.outline + outline_of(other), operator.add, self, other)

    def __radd__(self, other: Any) -> Any:
        return spelt(outline_of(other) + self.outline, operator.add, other, self)

    def __eq__(self, other: object) -> bool:
        return bool(self.spell() == as_key(other))

    def __hash__(self) -> int:
        return hash(self.spell())

    def __len__(self) -> int:
        return len(self.spell())


def outline_of(value: Any) -> str:
    return value.outline if isinstance(value, Text) else str(value) if _is_plain(value) else "..."


def spelt(outline: str, function: Callable[..., str], *arguments: Any) -> str | Text:
    """The string that the function makes, now if it can."""
    if all(map(_is_plain, arguments)):
        return function(*arguments)
    return Text(outline, lambda: function(*map(_known, arguments)))


def as_key(value: Any) -> Any:
    """As a dict can hold it."""
    if type(value) is tuple:
        return tuple(map(as_key, value))
    return _known(value) if isinstance(value, Text | Integer) else value


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, Value | Foreign) and type(value).__module__ in ("builtins", "numpy")


def _known(value: Any) -> Any:
    if isinstance(value, Text | Integer):
        return value.spell() if isinstance(value, Text) else operator.index(value)
    if type(value) in (tuple, list):
        return type(value)(map(_known, value))
    if type(value) is dict:
        return {key: _known(each) for key, each in value.items()}
    if not _is_plain(value):
        message = f"cannot compile a string that spells {describe(value)}, other than as a message"
        raise refusal(message, "return the value, and format it outside")
    return value
