"""A transformed Python function."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MethodType
from typing import TYPE_CHECKING, Any

from enzyme_mlir.api.entries.transformations import as_tuple
from enzyme_mlir.api.functions import nested
from enzyme_mlir.api.functions.calls import Call, Leaves, identity_of, name_of, parameters_of
from enzyme_mlir.api.functions.options import OF_LOAD, checked
from enzyme_mlir.api.functions.shortcuts import MISS, shortcut_for
from enzyme_mlir.api.functions.variants import Variant, variants_of
from enzyme_mlir.frontend.python.transformed import Transformed
from enzyme_mlir.frontend.python.wording import errors_in_python_words
from enzyme_mlir.support.errors import ArgumentError

if TYPE_CHECKING:
    from enzyme_mlir.api.explanation import Explanation

_TAKE_TANGENTS = ("jvp", "hvp")
_MOST_SHORTCUTS = 4


class Function(Transformed):
    """What `jit`, `grad` and the others return. Call it like the function, from any number of threads."""

    expand = staticmethod(nested.expand)

    def __init__(self, function: Any, transformation: str, options: Mapping[str, Any]) -> None:
        if not callable(function):
            hint = "a Program has such methods of its own, which take the name of a function"
            raise ArgumentError(None, f"{transformation} takes a function, not a {type(function).__name__}", hint=hint)
        functools.update_wrapper(self, function, updated=())
        self.function, self.transformation, self.options = function, transformation, checked(transformation, options)

    @functools.cached_property
    def _served(self) -> tuple[Any, Server]:
        return served(self.function, self.transformation, self.options)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        root, server = self._served
        for known in server.recent:
            if (result := known.shortcut(root, arguments, keywords)) is not MISS:
                server.latest = known
                return result
        return server.call(root, arguments, keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """As a method, it transforms the bound function. So `wrt` counts from the parameter after `self`."""
        if instance is None or not hasattr(self.function, "__get__") or isinstance(self.function, MethodType):
            return self
        return Function(self.function.__get__(instance, owner), self.transformation, self.options)

    def explain(self, /, *arguments: Any, **keywords: Any) -> Explanation:
        """For each source line, what the reverse sweep stores for such arguments; with none, for the latest call's."""
        root, server = self._served
        compiled = server.compiled_for(root, arguments, keywords) if arguments or keywords else self._latest
        with errors_in_python_words():
            return _member(compiled, "explain")()

    def export(
        self,
        path: str | os.PathLike[str],
        /,
        *examples: Any,
        name: str | None = None,
        portable: bool = False,
        **keywords: Any,
    ) -> None:
        """As `Compiled.export`, for all arguments with the dtypes and ranks of the examples.

        Numbers that the function reads from outside are fixed now. Such arrays become its last parameters.
        """
        root, server = self._served
        label = "" if server.transformation == "jit" else f"_{server.transformation}"
        name = name or re.sub(r"\W", "_", name_of(root), flags=re.ASCII) + label
        compiled = server.compiled_for(root, examples, keywords, is_final=True)
        with errors_in_python_words():
            _member(compiled, "export")(path, name=name, portable=portable)

    @property
    def _latest(self) -> Any:
        root, server = self._served
        if server.latest is None:
            raise ArgumentError(None, f"'{name_of(root)}' is not compiled yet", hint="call it first")
        return server.latest.compiled

    @property
    def mlir(self) -> str:
        """The code of the latest call, in stock MLIR."""
        return _member(self._latest, "mlir")

    def assembly(self) -> str:
        """The machine code of the latest call, as text."""
        return _member(self._latest, "assembly")()

    @property
    def peak_bytes(self) -> int:
        """The most heap memory that the latest call held, beyond its results: tapes and working copies."""
        return self._latest.peak_bytes

    def __reduce__(self) -> str | tuple[object, ...]:
        if name := self.global_name:
            return name
        owner = self.function.__self__ if isinstance(self.function, MethodType) else None
        if owner is not None and isinstance(getattr(type(owner), self.function.__name__, None), Function):
            return getattr, (owner, self.function.__name__)
        return Function, (self.function, self.transformation, self.options)

    def __repr__(self) -> str:
        inner = repr(self.function)[1:-1] if isinstance(self.function, Function) else name_of(self.function)
        return f"<{self.transformation}({inner})>"


def _member(compiled: Any, name: str) -> Any:
    """A `vjp` shows the code that runs both of its sweeps."""
    if not hasattr(compiled, name) and not hasattr(compiled := getattr(compiled, "pullback", None), name):
        raise ArgumentError(None, f"a sparse derivative has no {name}")
    return getattr(compiled, name)


def served(function: Any, transformation: str, options: Mapping[str, Any]) -> tuple[Any, Server]:
    """The function that is to be translated, and what serves its calls. A `jit` adds nothing but its options."""
    while isinstance(function, Function) and "jit" in (transformation, function.transformation):
        transformation = function.transformation if transformation == "jit" else transformation
        function, options = function.function, {**function.options, **options}
    inner = function
    while isinstance(inner, Transformed):
        options, inner = {**{it: inner.options[it] for it in OF_LOAD if it in inner.options}, **options}, inner.function
    return function, _server(identity_of(function), transformation, tuple(options.items()))


@dataclass(eq=False)
class _Known:
    """One transformation of one variant."""

    compiled: Any
    classes: list[type | None]
    """For each flat result, the class that Python would give it, where compiled code gives another."""
    shortcut: Any
    """A `Shortcut`, or None."""
    is_general: bool


class Server:
    """One transformation, with its options, of all the functions that have the same identity."""

    def __init__(self, identity: Hashable, transformation: str, options: tuple[tuple[str, Any], ...]) -> None:
        self.transformation, self.options = transformation, {name: it for name, it in options if name not in OF_LOAD}
        self.variants = variants_of(identity, tuple(sorted(each for each in options if each[0] in OF_LOAD)))
        self.recent: list[_Known] = []
        self.latest: _Known | None = None
        self._parameters: Any = None

    def bind(
        self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Call, Sequence[Any], dict[str, Any]]:
        """The call of the function itself; the tangents; and the options, with positions among its arguments."""
        self._parameters = self._parameters or parameters_of(function)
        options, transformation = dict(self.options), self.transformation
        if transformation not in ("jit", "batch", "check", "to_jax", "to_torch"):
            options.setdefault("wrt", 0)
        count = len(arguments) - (len(as_tuple(options["wrt"])) if transformation in _TAKE_TANGENTS else 0)
        call = Call(function, self._parameters, (*arguments[:count], *keywords.values()), tuple(keywords))
        if count < 0:
            raise call.error(f"{transformation} takes the arguments of '{name_of(function)}', and then the tangents")
        for name in ("wrt", "out"):
            if name in options:
                call, options[name] = call.selecting(name, options[name])
        if transformation == "batch":
            call = replace(call, mapped=as_tuple(options.setdefault("wrt", tuple(range(len(call.arguments))))))
        elif "wrt" in options:
            call = call.with_floats(options["wrt"])
        return call, arguments[count:], options

    def call(self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """The slow way, after which there may be a shortcut."""
        call, tangents, options = self.bind(function, arguments, keywords)
        leaves = Leaves(call)

        def run(variant: Variant, captured: tuple[Any, ...]) -> Any:
            known = self.latest = self._known(variant, leaves, len(tangents), options)
            result = known.compiled(*call.arguments, *captured, *tangents)
            if known.shortcut:
                recent = [known, *(each for each in self.recent if each is not known)][:_MOST_SHORTCUTS]
                self.recent = sorted(recent, key=lambda each: each.is_general)
            if not any(known.classes):
                return result
            structure = variant.translation.result
            pairs = zip(known.classes, structure.leaves_of(result), strict=True)
            return structure.rebuild(class_(leaf) if class_ else leaf for class_, leaf in pairs)

        return self.variants.serve(leaves, run)

    def compiled_for(
        self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any], *, is_final: bool = False
    ) -> Any:
        """Without running it. A *final* one is never translated again, so it assumes nothing of sizes."""
        call, tangents, options = self.bind(function, arguments, keywords)
        leaves = Leaves(call)

        def compile_(variant: Variant, captured: object = None) -> Any:
            with errors_in_python_words():
                return self._known(variant, leaves, len(tangents), options).compiled

        if is_final:
            return compile_(self.variants.translate(leaves, may_assume=False, changing=()))
        return self.variants.serve(leaves, compile_)

    def _known(self, variant: Variant, leaves: Leaves, tangents: int, options: dict[str, Any]) -> _Known:
        if (key := (self.transformation, *options.items())) not in variant.served:
            is_jit = self.transformation == "jit"
            compiled = getattr(variant.program, "function" if is_jit else self.transformation)(variant.name, **options)
            kinds = variant.translation.results if is_jit else []
            classes = [each if isinstance(each, type) and each not in (float, int, bool) else None for each in kinds]
            shortcut = shortcut_for(leaves, tangents, variant, compiled, classes)
            variant.served[key] = _Known(compiled, classes, shortcut, variant.is_general)
        return variant.served[key]


_server = functools.lru_cache(512)(Server)
