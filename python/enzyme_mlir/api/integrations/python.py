"""`to_torch` and `to_jax` for a Python function.

A framework cannot be told in mid-run that the code has declined, and JAX must know the shapes of the results. So the
function is translated for each new set of shapes and Python integers, as `jax.jit` traces for each. It is compiled only
if the translation is new.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from enzyme_mlir.api.functions.calls import Leaves
from enzyme_mlir.api.functions.function import served
from enzyme_mlir.api.functions.options import checked
from enzyme_mlir.api.functions.variants import Variant
from enzyme_mlir.api.integrations.function import Function, Shapes
from enzyme_mlir.frontend.python.wording import errors_in_python_words
from enzyme_mlir.support.errors import ArgumentError


class PythonAdapter:
    """`framework` is this package's module `torch` or `jax`. Like a Python function, an adapter is never copied."""

    def __init__(
        self, function: Any, user: str, options: Mapping[str, Any], framework: ModuleType, make: Callable[[], Any]
    ) -> None:
        if not callable(function):
            raise ArgumentError(None, f"{user} takes a function or a Program, not a {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._root, self._server = served(function, user, checked(user, options))
        self._framework, self._make, self._lock = framework, make, threading.Lock()
        self._known: dict[Hashable, list[tuple[Variant, Function]]] = {}
        self._first: dict[Hashable, Variant] = {}
        """For each text of a module. The others with that text share its program, and drop their own."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._framework.untraced(self._call, arguments, keywords)

    def _call(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        call, _, options = self._server.bind(self._root, arguments, keywords)
        with self._lock:
            function, captured = self._function_for(Leaves(call, self._framework.example_for), options)
        with errors_in_python_words():
            leaves = function.parameters.flatten([*call.arguments, *captured])
            return function.result.arrange(self._framework.call(function, leaves))

    def _function_for(self, leaves: Leaves, options: dict[str, Any]) -> tuple[Function, Any]:
        unknown = [number for number, leaf in enumerate(leaves.passed) if not isinstance(leaf, int | np.integer)]
        variants, sizes = self._server.variants, [*map(_size_of, leaves.passed)]
        known = self._known.setdefault((leaves.kinds, *sizes), [])
        for variant, function in known:
            captured = variant.captured(leaves)
            if captured is not None and variant.served["sizes"] == [*map(_size_of, captured)]:
                return function, captured
            variants.learn_from(variant, leaves)
        # A framework that narrows Python's numbers could not pass a captured one, so those stay compiled in.
        fixed: dict[str, Any] = {} if self._framework.example_for(0.0) is None else {"changing": ()}
        variant = variants.translate(leaves, unknown=unknown, **fixed)
        captured = variant.captured(leaves, must_fit=True)
        variant.served["sizes"] = [*map(_size_of, captured or ())]
        shapes: list[Any] = [() if isinstance(each, type) else each for each in variant.translation.results]
        given: Shapes | None = None if any(None in each for each in shapes) else lambda *_: shapes
        if users := options.pop("result_shapes", None):
            given = lambda *every: users(*every[: len(leaves.structures)])  # noqa: E731
        key = variant.program._source.key[0], leaves.kinds, variant.translation.result
        first = self._first.setdefault(key, variant)
        variant.program, variant.translation = (
            first.program,
            replace(variant.translation, module=first.translation.module),
        )
        with errors_in_python_words():
            function = Function(variant.program, variant.name, given, options)  # type: ignore[arg-type]
            if self._server.transformation == "to_jax":
                function.require_shapes()
        known.insert(0, (variant, function))
        return function, captured

    def __reduce__(self) -> tuple[object, ...]:
        return self._make, ()

    def __deepcopy__(self, memo: object) -> PythonAdapter:
        return self


def _size_of(leaf: Any) -> Hashable:
    return int(leaf) if isinstance(leaf, int | np.integer) else tuple(getattr(leaf, "shape", ()))
