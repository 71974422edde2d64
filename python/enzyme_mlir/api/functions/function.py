"""A transformed Python function."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.entries.transformations import as_tuple
from enzyme_mlir.api.functions.calls import Call, Leaves, name_of, parameters_of
from enzyme_mlir.api.functions.variants import Variant, Variants, require_apart
from enzyme_mlir.api.functions.wording import errors_in_python_words
from enzyme_mlir.api.program import LoadOptions, Options
from enzyme_mlir.frontend.python.transformed import Transformed
from enzyme_mlir.frontend.python.translation import is_passed
from enzyme_mlir.support.errors import ArgumentError

_OF_LOAD = tuple(LoadOptions.__annotations__)
_OF_DERIVATIVES = ("wrt", "has_aux", *Options.__annotations__)
_OPTIONS = {
    "jit": (),
    "batch": ("wrt", "out"),
    "jacobian": (*_OF_DERIVATIVES, "sparse", "mode"),
    "hessian": (*_OF_DERIVATIVES, "sparse"),
}
_TAKE_TANGENTS = ("jvp", "hvp")


class Function(Transformed):
    """What `jit`, `grad` and the others return. Call it like the function, from any number of threads."""

    def __init__(self, function: Any, transformation: str, options: Mapping[str, Any]) -> None:
        if not callable(function):
            hint = f"for a function of a Program, use its method: program.{transformation}(name)"
            raise ArgumentError(None, f"{transformation} takes a function, not a {type(function).__name__}", hint=hint)
        functools.update_wrapper(self, function, updated=())
        self.function, self.transformation = function, transformation
        self.options = {name: _checked(transformation, name, value) for name, value in options.items()}
        self._root, transformation, options = function, transformation, self.options
        while isinstance(inner := self._root, Function) and "jit" in (transformation, inner.transformation):
            transformation = inner.transformation if transformation == "jit" else transformation
            self._root, options = inner.function, {**inner.options, **options}
        self._server = _server(_identity(self._root), transformation, tuple(options.items()))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._server.call(self._root, arguments, keywords)


def _checked(transformation: str, name: str, value: Any) -> Any:
    known = (*_OPTIONS.get(transformation, _OF_DERIVATIVES), *_OF_LOAD)
    if name not in known:
        raise ArgumentError(None, f"{transformation} has no option '{name}'", hint=f"there are {', '.join(known)}")
    if name in ("wrt", "out"):
        return _selection(name, value)
    return tuple(value) if isinstance(value, list) else value


def _selection(option: str, value: Any) -> Any:
    def one(each: Any) -> int | str:
        if isinstance(each, str) or (hasattr(each, "__index__") and operator.index(each) >= 0):
            return each if isinstance(each, str) else operator.index(each)
        message = f"{option} takes the names of parameters, or their positions from 0, not {value!r}"
        raise ArgumentError(None, message)

    return tuple(map(one, value)) if isinstance(value, list | tuple | range) else one(value)


class _Same:
    """A key that is equal only for the very same object, and keeps it alive."""

    def __init__(self, held: object) -> None:
        self._held = held

    def __hash__(self) -> int:
        return id(self._held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._held is self._held


def _identity(function: Any) -> Hashable:
    """It is the same for the closures of one `def`, and for the methods of one class. Guards tell those apart."""
    if isinstance(function, Transformed):
        return _identity(function.function), function.transformation, tuple(function.options.items())
    if isinstance(function, functools.partial):
        return _identity(function.func), len(function.args), *function.keywords
    if hasattr(function, "__func__"):
        return (_identity(function.__func__),)
    if hasattr(function, "__wrapped__"):
        return _Same(getattr(function, "__code__", type(function))), _identity(function.__wrapped__)
    return _Same(getattr(function, "__code__", type(function)))


@functools.lru_cache(512)
def _variants(identity: Hashable, options: tuple[tuple[str, Any], ...]) -> Variants:
    return Variants(dict(options))  # type: ignore[arg-type]


class _Server:
    """One transformation, with its options, of all the functions that have the same identity."""

    def __init__(self, identity: Hashable, transformation: str, options: tuple[tuple[str, Any], ...]) -> None:
        self._transformation = transformation
        self._options = {name: value for name, value in options if name not in _OF_LOAD}
        self._variants = _variants(identity, tuple(each for each in options if each[0] in _OF_LOAD))

    def _bind(self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Call, Any, Any]:
        """The call of the function itself; the tangents; and the options, with positions among its arguments."""
        options, is_derivative = dict(self._options), self._transformation not in ("jit", "batch")
        if is_derivative:
            options.setdefault("wrt", 0)
        count = len(arguments) - (len(as_tuple(options["wrt"])) if self._transformation in _TAKE_TANGENTS else 0)
        call = Call(function, parameters_of(function), (*arguments[:count], *keywords.values()), tuple(keywords))
        if count < 0:
            raise call.error(f"{self._transformation} takes the arguments of '{name_of(function)}', then the tangents")
        for name in options.keys() & {"wrt", "out"}:
            call, options[name] = call.selecting(name, options[name])
        if is_derivative:
            call = call.with_floats(options["wrt"])
        elif self._transformation == "batch":
            options.setdefault("wrt", tuple(range(len(call.arguments))))
            call = replace(call, mapped=as_tuple(options["wrt"]))
        return call, arguments[count:], options

    def call(self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        call, tangents, options = self._bind(function, arguments, keywords)
        leaves, key = Leaves(call), (self._transformation, *options.items())

        def run(variant: Variant, captured: tuple[Any, ...], overlaps: Overlaps) -> Any:
            if (compiled := variant.compiled.get(key)) is None:
                method = "function" if self._transformation == "jit" else self._transformation
                compiled = variant.compiled[key] = getattr(variant.program, method)(variant.name, **options)
            passed = [leaf for leaf, example in zip(leaves.given, leaves.examples, strict=True) if is_passed(example)]
            require_apart(
                [*passed, *captured], getattr(compiled, "_flat", compiled)._interface.signature.apart, overlaps
            )
            return compiled(*call.arguments, *captured, *tangents)

        with errors_in_python_words():
            return self._variants.serve(leaves, run)


_server = functools.lru_cache(512)(_Server)
