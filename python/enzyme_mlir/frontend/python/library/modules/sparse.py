"""Matrices of `scipy.sparse` from outside the function, as operators. Their arrays are passed at each call.

A product is one pass over the stored entries: `result[row] += value * x[column]`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.indexing import position
from enzyme_mlir.frontend.python.values.integers import Size, as_index, ensure, maximum, minimum
from enzyme_mlir.frontend.python.values.loops import nest
from enzyme_mlir.frontend.python.values.scalars import is_number, require, result_type

_Entry = tuple[Size, Size, Any]
"""A row, a column and a value."""
_Entries = Callable[[], AbstractContextManager[_Entry]]
"""The body of the `with` is emitted for every entry."""

_ONLY_PRODUCTS = "a sparse matrix can only be scaled, transposed, and multiplied with an array by @"


@contextmanager
def _by_rows(data: Array, indices: Array, starts: Array) -> Iterator[_Entry]:
    with nest([starts.shape[0] - 1]) as (row,):
        start = as_index(starts[row])
        with nest([as_index(starts[row + 1]) - start]) as (k,):
            yield row, indices[start + k], data[start + k]


@contextmanager
def _by_coordinates(data: Array, rows: Array, columns: Array) -> Iterator[_Entry]:
    with nest(data.shape) as (k,):
        yield rows[k], columns[k], data[k]


@contextmanager
def _by_diagonals(data: Array, offsets: Array, shape: tuple[Size, Size]) -> Iterator[_Entry]:
    with nest(offsets.shape) as (k,):
        start = maximum(offset := as_index(offsets[k]), 0)
        with nest([minimum(minimum(shape[0] + offset, shape[1]), data.shape[1]) - start]) as (j,):
            yield start + j - offset, start + j, data[k, start + j]


_FORMATS: dict[str, tuple[Callable[..., Any], str, str]] = {
    "csr": (_by_rows, "indices", "indptr"),
    "csc": (_by_rows, "indices", "indptr"),
    "coo": (_by_coordinates, "row", "col"),
    "dia": (_by_diagonals, "offsets", "shape"),
}


@dataclass(eq=False)
class Sparse(Foreign):
    """`factor` times the entries, whose rows and columns may be exchanged."""

    kind = "sparse matrix"

    entries: _Entries
    shape: tuple[Size, ...]
    dtype: Any
    is_transposed: bool
    python_type: type = object
    factor: Any = 1

    @classmethod
    def of(cls, outside: Any) -> Sparse:
        """`outside` is the matrix as any other object from outside the function."""
        matrix = outside.origin[0]
        if matrix.format not in _FORMATS or matrix.ndim != 2:
            raise refusal("cannot compile a sparse matrix of this format or rank", "convert it with .tocsr() outside")
        (walk, *names), data = _FORMATS[matrix.format], outside.attribute("data")
        entries = functools.partial(walk, data, *map(outside.attribute, names))
        shape = tuple(map(as_index, outside.attribute("shape")))
        made = cls(entries, shape, data.dtype, matrix.format == "csc", type(matrix))
        made.origin = outside.origin
        return made

    def attribute(self, name: str) -> Any:
        if name in ("shape", "T"):
            return self.shape if name == "shape" else self.transpose()
        if name not in ("dot", "transpose") and not (name.startswith("__") and name in vars(Sparse)):
            raise refusal(f"cannot compile the attribute '{name}' of a sparse matrix", _ONLY_PRODUCTS)
        return Bound(getattr(self, name))

    def transpose(self) -> Sparse:
        return replace(self, shape=self.shape[::-1], is_transposed=not self.is_transposed)

    def as_array(self, *_: Any) -> Array:
        raise refusal("cannot compile this use of a sparse matrix", _ONLY_PRODUCTS)

    def __matmul__(self, other: Any) -> Array:
        require((x := as_array(other)).ndim in (1, 2), ValueError, "a sparse matrix takes a vector or a matrix")
        ensure(x.shape[0] == self.shape[1], ValueError, "the inner extents of this product differ")
        copy_cells(result := allocate([self.shape[0], *x.shape[1:]], result_type(self.dtype.type(0), x)), 0)
        with self.entries() as (*place, value):
            row, column = map(position, place[::-1] if self.is_transposed else place, self.shape)
            with nest(x.shape[1:]) as rest:
                result.storage.store([row, *rest], result.at(row, *rest) + value * x.at(column, *rest))
        return result * self.factor

    dot = __matmul__
    __imul__ = __itruediv__ = as_array

    def __rmatmul__(self, other: Any) -> Array:
        return (self.transpose() @ as_array(other).T).T

    def _times(self, other: Any, product: Callable[[Any], Array]) -> Any:
        """`*` is a matrix product for `csr_matrix`, and not for `csr_array`."""
        if is_number(other):
            return replace(self, factor=self.factor * other)
        return product(other) if self.python_type.__name__.endswith("_matrix") else self.as_array()

    def __mul__(self, other: Any) -> Any:
        return self._times(other, self.__matmul__)

    def __rmul__(self, other: Any) -> Any:
        return self._times(other, self.__rmatmul__)

    def __truediv__(self, other: Any) -> Any:
        return replace(self, factor=self.factor / other) if is_number(other) else self.as_array()

    def __neg__(self) -> Sparse:
        return replace(self, factor=-self.factor)
