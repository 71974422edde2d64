"""What `em.jit`, `em.grad`, `em.custom_rule` and the others return, as far as a translation needs to know."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value
from enzyme_mlir.frontend.python.values.emitter import Scope, refusal
from enzyme_mlir.support.errors import ArgumentError

_F = TypeVar("_F", bound=Callable[..., Any])


class Transformed:
    """A record of a function, which may be such a record too, and of what was asked for. The API makes it callable."""

    function: Any
    transformation: str
    """The name in the API, such as `jit`, `grad` or `custom_rule`."""
    options: Mapping[str, Any]
    """Only those that were given. `wrt` and `out` are positions or names: one, or a tuple. A rule is a function."""
    hides_self: ClassVar[bool] = True
    """As a method, it transforms the bound function. Otherwise `self` is its first argument."""

    @property
    def global_name(self) -> str | None:
        """What a decorator has made is pickled by its name, as a function is."""
        module, name = sys.modules.get(self.__module__), getattr(self, "__qualname__", "")
        found = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
        return name if found is self else None

    @staticmethod
    def expand(
        transformation: str, function: Any, options: Mapping[str, Any], arguments: Sequence[Any], keywords: Any
    ) -> Any:
        """Translate a call inside a compiled function. The functions are in the interpreter's form."""
        raise NotImplementedError


class Applied(Foreign):
    """The interpreter's form of a record."""

    kind = "function"

    def __init__(self, record: Transformed, function: Any, options: Mapping[str, Any]) -> None:
        self._record, self.__wrapped__, self._options = record, function, options
        self.__name__ = getattr(function, "__name__", "function")

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._record.expand(self._record.transformation, self.__wrapped__, self._options, arguments, keywords)

    def bound_to(self, owner: Any) -> Foreign:
        if self._record.hides_self:
            return Applied(self._record, self.__wrapped__.bound_to(owner), self._options)
        return super().bound_to(owner)

    def is_known_in(self, scope: Scope) -> bool:
        parts = (self.__wrapped__, *self._options.values())
        return all(
            each.is_known_in(scope) if isinstance(each, Foreign) else not isinstance(each, Value) for each in parts
        )


def transforms(maker: _F) -> _F:
    """Let a compiled function call one that gives a record, or that gives a decorator which does."""

    def make(maker: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Foreign:
        try:
            made = maker(*arguments, **keywords)
        except ArgumentError as error:
            raise refusal(error.message, error.hint) from None
        return Applied(made, made.function, made.options) if isinstance(made, Transformed) else Bound(make, made)

    def definition(*arguments: Any, out: Any = None, **keywords: Any) -> Foreign:
        """It names `out`, which would otherwise be taken for NumPy's."""
        return make(maker, *arguments, **keywords, **({} if out is None else {"out": out}))

    DEFINITIONS[maker] = definition
    return maker
