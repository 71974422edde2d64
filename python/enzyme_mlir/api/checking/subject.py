"""A function at one point, run in each of the three ways that a check compares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.checking.slopes import Precision, Slope, Slopes
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.transformations import Pullback, Pushforward
from enzyme_mlir.api.entries.values import Tree, leaves
from enzyme_mlir.api.failures import Raised
from enzyme_mlir.support.errors import ExecutionError


@dataclass(frozen=True)
class Direction:
    """A change of one argument, in proportion to its cells, so that no step crosses zero."""

    position: int
    vector: np.ndarray


def floats_in(tree: Tree) -> list[np.ndarray]:
    return [array for array in map(np.asarray, leaves(tree)) if is_float(array.dtype)]


def flatten(arrays: Sequence[Any]) -> np.ndarray:
    """Every real number, as a float64.

    A complex number counts as two, so that dot products are those of its adjoints.
    """
    parts = [np.asarray(each, complex if np.iscomplexobj(each) else float).ravel().view(float) for each in arrays]
    return np.concatenate([np.empty(0), *parts])


class Subject:
    """A function at one point. `recipe` evaluates it, and each derivative is compiled when it is first run."""

    def __init__(
        self, compile_: Callable[[Recipe], Compiled], recipe: Recipe, wrt: tuple[int, ...], given: Sequence[Any]
    ) -> None:
        self._compile, self.recipe, self.wrt = compile_, recipe, wrt
        self.interface = compile_(recipe)._interface
        self._arguments = Arguments(self.interface, given)
        self.point = self._arguments.snapshot()

    def _ready(self, recipe: Recipe) -> Compiled:
        """Every run starts with the same globals."""
        compiled = self._compile(recipe)
        compiled._instance.globals.rewind()
        return compiled

    def value(self, direction: Direction | None = None, step: float = 0) -> list[np.ndarray]:
        point = self._arguments.snapshot()
        if direction is not None:
            change = (step * direction.vector).astype(direction.vector.dtype)
            point[direction.position] += change  # In place, for the arguments that overlap this one.
        return floats_in(self._ready(self.recipe)(*point))

    def forward(self, direction: Direction) -> np.ndarray:
        tangents = [direction.vector if i == direction.position else np.zeros_like(self.point[i]) for i in self.wrt]
        jvp = self._ready(replace(self.recipe, transformation=Pushforward(self.wrt)))
        return flatten(floats_in(jvp(*self.point, *tangents)[1]))

    def reverse(self, weights: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
        pullback = self._ready(replace(self.recipe, transformation=Pullback(self.wrt)))
        gradients = pullback(*self.point, *weights)
        return {position: flatten([gradient]) for position, gradient in zip(self.wrt, gradients, strict=True)}


def slopes_of(
    observe: Callable[[float], np.ndarray], base: np.ndarray, size: np.ndarray, precision: Precision
) -> Slopes:
    """The finite differences of some numbers. They are `base` at the point, and `observe(step)` after a step."""

    def row(step: float) -> np.ndarray:
        try:
            return observe(step)
        except (ExecutionError, Raised):  # The step has left the function's domain.
            return np.full_like(base, np.nan)

    sides = (-precision.steps, precision.steps)
    return Slopes(*(Slope(base, np.stack([*map(row, steps)]), steps, size, precision) for steps in sides))
