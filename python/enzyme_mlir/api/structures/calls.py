"""Compiled functions that take and give trees. Each is its flat kind, with a convention around the call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries import transformations
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.pullbacks import Vjp
from enzyme_mlir.api.sparse import SparseDerivative
from enzyme_mlir.api.structures.conventions import Convention, Parameters, Result, View
from enzyme_mlir.support.errors import ArgumentError


def call_flat(function: Callable[..., Any], parameters: Parameters, trees: Sequence[Any]) -> Any:
    """Call a flat function on the leaves of the user's arguments."""
    arguments = parameters.flatten(trees)
    try:
        return function(*arguments)
    except ArgumentError as error:
        parameters.restate(error)
        raise


def _signature(parameters: Parameters) -> str:
    return f"<compiled {parameters.function}({', '.join(name for name, _ in parameters.trees)})>"


class Structured(Compiled):
    """A `Compiled` on trees. Its `mlir`, and what it exports, take the leaves."""

    def __init__(self, instance: Instance, recipe: Recipe, view: View) -> None:
        super().__init__(instance, recipe)
        convention = Convention(view, recipe.transformation, self._interface)
        self._view, self._parameters, self._result = view, convention.parameters, convention.result
        self._arrange = self._result.arrange

    def __call__(self, *arguments: Any) -> Any:
        return call_flat(super().__call__, self._parameters, arguments)

    def __reduce__(self) -> tuple[object, ...]:
        return Structured, (self._instance, self._recipe, self._view)

    def __repr__(self) -> str:
        return _signature(self._parameters)


class StructuredVjp:
    """A `Vjp` on trees."""

    def __init__(self, flat: Vjp, view: View) -> None:
        self._flat, self._view = flat, view
        convention = Convention(view, flat._recipe.transformation, flat._interface)
        self._parameters, self._outputs = convention.parameters, convention.result
        self._adjoints, self._gradient = convention.adjoints, convention.gradient

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        found, pullback = call_flat(self._flat, self._parameters, arguments)
        outputs = self._outputs.arrange(leaves(found))
        on_trees = functools.partial(_pull_back, pullback, self._adjoints, self._gradient)
        return (outputs[0], on_trees, outputs[1]) if self._view.has_aux else (outputs, on_trees)

    @functools.cached_property
    def pullback(self) -> Compiled:
        """Both sweeps in one call, which takes the arguments and then the adjoints. It is compiled on first use."""
        self._view.layout.refuse_updates("a pullback that runs both sweeps", self._parameters.position)
        return Structured(self._flat._instance, self._flat.both_sweeps, self._view)

    @property
    def mlir(self) -> str:
        return self._flat.mlir

    @property
    def peak_bytes(self) -> int:
        return self._flat.peak_bytes

    def __reduce__(self) -> tuple[object, ...]:
        return StructuredVjp, (self._flat, self._view)

    def __repr__(self) -> str:
        return _signature(self._parameters)


def _pull_back(pullback: Callable[..., Any], parameters: Parameters, gradient: Result, *adjoints: Any) -> Any:
    return gradient.arrange(leaves(call_flat(pullback, parameters, adjoints)))


class StructuredSparse(SparseDerivative):
    """A `SparseDerivative` on trees: there is a matrix for each leaf of the output and each of the input."""

    def __init__(self, instance: Instance, recipe: Recipe, view: View) -> None:
        super().__init__(instance, recipe)
        self._view, self._convention = view, Convention(view, recipe.transformation, self._interface)
        evaluation = replace(recipe, transformation=transformations.Evaluate())
        self._evaluate = Compiled(instance, evaluation) if view.has_aux else None

    def __call__(self, *arguments: Any) -> Any:
        return call_flat(self._on_leaves, self._convention.parameters, arguments)

    def _on_leaves(self, *arguments: Any) -> Any:
        matrices = self._convention.result.arrange(leaves(super().__call__(*arguments)))
        if self._evaluate is None:
            return matrices
        return matrices, self._convention.aux().arrange(leaves(self._evaluate(*arguments)))

    def __reduce__(self) -> tuple[object, ...]:
        return StructuredSparse, (self._instance, self._recipe, self._view)

    def __repr__(self) -> str:
        return _signature(self._convention.parameters)
