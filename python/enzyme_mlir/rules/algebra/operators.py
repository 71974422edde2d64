"""Matrices that multiply without being formed. Like a `Matrix`, each has `@` on both sides, and a transpose."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

from mlir import ir

from enzyme_mlir.rules.algebra.matrices import ACROSS, Matrix, has_flag, routine


@dataclass(frozen=True, kw_only=True, eq=False)
class Operator(ABC):
    transposed: bool = False

    @abstractmethod
    def times(self, x: Matrix) -> Matrix:
        """The product with a matrix on the right."""

    @property
    def T(self) -> Self:
        return replace(self, transposed=not self.transposed)

    def __matmul__(self, x: object) -> Any:
        return self.times(x) if isinstance(x, Matrix) else NotImplemented

    def __rmatmul__(self, x: Matrix) -> Matrix:
        return self.T.times(x.T).T


@dataclass(frozen=True, eq=False)
class Triangle(Operator):
    """One triangle of a square matrix, or the inverse of that. The other cells are not read."""

    matrix: Matrix
    upper: bool = False
    unit_diagonal: bool = False
    is_inverse: bool = False
    failure: str | None = None
    """If the triangle is singular, a product with anything but zeros stops with this message."""

    @staticmethod
    def of(op: ir.Operation, matrix: Matrix) -> Triangle:
        """The one that the attributes of an op describe."""
        upper, unit_diagonal = has_flag(op, "upper"), has_flag(op, "unit_diagonal")
        return Triangle(matrix, upper, unit_diagonal, transposed=has_flag(op, "transposed"))

    def inverse(self, failure: str | None = None) -> Triangle:
        return replace(self, is_inverse=True, failure=failure)

    def times(self, x: Matrix) -> Matrix:
        is_flipped = self.matrix.is_flipped
        (product,) = routine(
            "trsm" if self.is_inverse else "trmm",
            self.matrix.held,
            x.held,
            failure=self.failure,
            upper=self.upper != is_flipped,
            transposed=self.transposed ^ is_flipped ^ x.is_flipped,
            unit_diagonal=self.unit_diagonal,
            on_right=x.is_flipped,
        )
        return Matrix(product, x.axes)


@dataclass(frozen=True, eq=False)
class Permutation(Operator):
    """Exchanges row `i` with row `swaps[i]`, for each `i` in turn."""

    swaps: Matrix

    def times(self, x: Matrix) -> Matrix:
        return Matrix(*routine("laswp", x.tensor, self.swaps.held, transposed=self.transposed))


@dataclass(frozen=True, eq=False)
class Identity(Operator):
    """A matrix of any shape with ones on its diagonal. It drops rows, or adds rows of zeros."""

    rows: ir.Value
    columns: ir.Value

    def times(self, x: Matrix) -> Matrix:
        return x.resized(self.columns if self.transposed else self.rows, x.extent(ACROSS))


@dataclass(frozen=True, eq=False)
class Inverse(Operator):
    """The inverse of a tensor, given what `getrf` or `potrf` made of it. Derivatives pass these `factors` by."""

    matrix: Matrix
    factors: tuple[Matrix, ...]
    failure: str | None = None

    def times(self, x: Matrix) -> Matrix:
        operands = self.matrix.held, x.tensor, *(each.held for each in self.factors)
        name = "getrs" if len(self.factors) == 2 else "potrs"
        return Matrix(*routine(name, *operands, failure=self.failure, transposed=self.transposed))
