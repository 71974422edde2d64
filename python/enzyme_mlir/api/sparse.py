"""Sparse Jacobians and Hessians, as SciPy's arrays."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.sparse import Evaluation, Planning, SparseMatrix
from enzyme_mlir.api.entries.values import one_or_all
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.source import compiling
from enzyme_mlir.sparse.plans import Field, Mode
from enzyme_mlir.support.errors import ArgumentError


class SparseDerivative:
    """Call it like the function. It gives a `scipy.sparse.csr_array` with a row for each cell of the output, and a
    column for each cell of the input. Any number of Python threads may call it at once.
    """

    def __init__(self, instance: Instance, recipe: Recipe) -> None:
        assert isinstance(recipe.transformation, SparseMatrix)
        if instance.source.choices.settings.on_gpu:
            raise ArgumentError(None, "sparse matrices are computed on the host", hint="load the program for the CPU")
        self._instance, self._recipe, self._matrix = instance, recipe, recipe.transformation
        self._planning = self._compile(Planning(self._matrix.wrt, self._matrix.mode))
        self._evaluations: dict[tuple[int, int], Compiled] = {}
        self._plan = np.zeros(len(Field), np.int32)
        interface = self._planning._interface
        signature = replace(interface.signature, parameters=interface.signature.parameters[:-1])
        self._interface = replace(interface, signature=signature, parameter_names=interface.parameter_names[:-1])

    def __call__(self, *arguments: Any) -> Any:
        csr_array = require("scipy.sparse").csr_array
        if len(arguments) != len(self._interface.parameter_names):
            with self._instance.source.in_own_words(self._recipe.function):
                Arguments(self._interface, arguments)  # This says what is missing.
        plan = self._plan
        if len(new := self._planning(*arguments, plan)):
            plan = self._plan = new
        if (widths := _widths(plan)) not in self._evaluations:
            self._evaluations[widths] = self._compile(Evaluation(self._matrix.wrt, self._matrix.mode, *widths))
        compressed, rows, columns = self._evaluations[widths](*arguments, plan)
        matrix = csr_array(compressed, shape=(int(plan[Field.ROWS]), int(plan[Field.COLUMNS])))
        matrix.has_canonical_format = True
        is_whole = len(rows) == len(columns) == 1
        blocks = [[matrix if is_whole else matrix[i, j] for j in _slices(columns)] for i in _slices(rows)]
        like_wrt = self._matrix.like_wrt
        return (like_wrt if self._matrix.mode is Mode.SYMMETRIC else one_or_all)([*map(like_wrt, blocks)])

    @property
    def colours(self) -> int:
        """How many products with the matrix the latest call took."""
        return int(self._plan[Field.FORWARD_COLOURS] + self._plan[Field.REVERSE_COLOURS])

    @property
    def traces_every_call(self) -> bool:
        """Whether the latest call's branches or indices depended on more than shapes and integer arguments."""
        return bool(self._plan[Field.FOLLOWS_DATA])

    @property
    def peak_bytes(self) -> int:
        """The most heap memory that the latest call held, beyond its result: the plan, and seeds and tapes."""
        evaluation = self._evaluations.get(_widths(self._plan))
        return self._plan.nbytes + max(self._planning.peak_bytes, evaluation.peak_bytes if evaluation else 0)

    def export(self, path: str | os.PathLike[str], *, name: str | None = None, portable: bool = False) -> None:
        """Write a shared library (`.so`) or an object file (`.o`), and a C header. Its function gives CSR arrays."""
        from enzyme_mlir.api.export import export

        if os.fspath(path).endswith(".mlir"):
            raise ArgumentError(None, "a sparse matrix needs more than stock MLIR", hint="export it to a .so or a .o")
        export(self._instance, self._recipe, path, name, portable)

    def _compile(self, part: SparseMatrix) -> Compiled:
        with compiling, self._instance.source.in_own_words(self._recipe.function):
            return Compiled(self._instance, replace(self._recipe, transformation=part))

    def __reduce__(self) -> tuple[object, ...]:
        return SparseDerivative, (self._instance, self._recipe)

    def __repr__(self) -> str:
        return f"<compiled {self._interface.name}({', '.join(self._interface.parameter_names)})>"


def _widths(plan: np.ndarray) -> tuple[int, int]:
    return int(plan[Field.FORWARD_WIDTH]), int(plan[Field.REVERSE_WIDTH])


def _slices(counts: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(counts)])]
