"""Derivatives of derivatives, to any order. Each level but the last becomes a function, which the next transforms."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.primal import Primal
from enzyme_mlir.api.entries.transformations import Pullback, Pushforward, Transformation, as_function
from enzyme_mlir.api.entries.values import Tree


@dataclass(frozen=True)
class Nested(Transformation):
    """Differentiates some outputs once for each level, with respect to the arguments that the level names.

    After the function's arguments, it takes the tangents of each level in turn. One level may be in reverse mode. That
    takes the adjoints of the outputs instead, and the results then belong to its arguments.
    """

    label = "derivative"
    allows_overlap = False
    outputs: tuple[int, ...]
    levels: tuple[tuple[int, ...], ...]
    reverse: int | None

    def _steps(self, primal: Primal) -> list[Transformation]:
        steps = [(Pullback if level == self.reverse else _Tangents)(wrt) for level, wrt in enumerate(self.levels)]
        return [*([] if list(self.outputs) == primal.varied else [_Selection(self.outputs)]), *steps]

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        inputs, outputs = primal.inputs, [primal.outputs[number] for number in self.outputs]
        groups = [
            outputs if level == self.reverse else [inputs[i] for i in wrt] for level, wrt in enumerate(self.levels)
        ]
        types = [type_ for group in groups for type_ in group]
        return [f"vector{number}" for number in range(len(types))], types

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        *inner, last = self._steps(primal)
        return last.emit(functools.reduce(as_function, inner, primal), arguments)


@dataclass(frozen=True)
class _Selection(Transformation):
    label = "selection"
    outputs: tuple[int, ...]

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        found = primal.evaluate(arguments)
        values.release([output for number, output in enumerate(found) if number not in self.outputs])
        return tuple(found[number] for number in self.outputs)


@dataclass(frozen=True)
class _Tangents(Pushforward):
    """Forward mode, without the outputs."""

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        wrt = self.positions(primal)
        return [f"tangent{position}" for position in wrt], [primal.inputs[position] for position in wrt]

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        tangents = self.tangents(primal, arguments)
        return tuple(primal.forward(arguments[: len(primal.inputs)], tangents, with_outputs=False)[1])
