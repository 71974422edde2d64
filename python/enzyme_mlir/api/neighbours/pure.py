"""A function as PyTorch and JAX think of one: flat lists of arrays in and out, and no two that share memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.api.transformations import Evaluate
from enzyme_mlir.api.values import leaves
from enzyme_mlir.backend.executable import dtype_of


class Pure:
    """A derivative is compiled when it is first asked for, for just the arguments that need it."""

    def __init__(self, program: Program, name: str, options: Options) -> None:
        self._program, self._name, self._options = program, name, options
        self._evaluate = program._compile(program._recipe(name, Evaluate(), options))
        self.interface = self._evaluate._interface

    def evaluate(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        outputs = zip(_arrays(self._evaluate(*self._apart(arguments))), self.interface.signature.results, strict=True)
        return [output.astype(dtype_of(result), copy=False) for output, result in outputs]

    def pushforward(self, arguments: Sequence[Any], tangents: dict[int, Any]) -> list[np.ndarray]:
        """The tangent of each float output."""
        jvp = self._program.jvp(self._name, tuple(tangents), **self._options)
        return _arrays(jvp(*self._apart(arguments), *tangents.values())[1])

    def pullback(self, arguments: Sequence[Any], wrt: Sequence[int], adjoints: Sequence[Any]) -> list[np.ndarray]:
        """Takes an adjoint for each float output."""
        vjp = self._program.vjp(self._name, tuple(wrt), **self._options)
        return _arrays(vjp.pullback(*self._apart(arguments), *adjoints))

    def _apart(self, arguments: Sequence[Any]) -> list[Any]:
        written = self.interface.written
        return [
            each.copy() if i in written and isinstance(each, np.ndarray) else each for i, each in enumerate(arguments)
        ]


def _arrays(tree: Any) -> list[np.ndarray]:
    return [] if tree is None else [np.asarray(leaf) for leaf in leaves(tree)]
