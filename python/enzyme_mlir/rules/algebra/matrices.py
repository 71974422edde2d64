"""Tensors as matrices, with operators that build IR at the insertion point.

Transposing only renames the axes. A vector is a matrix with one axis, and is repeated along the other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from mlir import ir

from enzyme_mlir.dialect import algebra, ops
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.interfaces.values import filled
from enzyme_mlir.ir import build
from enzyme_mlir.rules.linalg.builders import along, counter, generic

DOWN, ACROSS = 0, 1
_AS_MANY_ROWS = "a right-hand side with as many rows as the matrix"


class Matrix:
    """`axes` says which way each axis of the tensor runs. The tensor may be given as a function, to be called once."""

    def __init__(self, tensor: ir.Value | Callable[[], ir.Value], axes: Sequence[int] = (DOWN, ACROSS)) -> None:
        self._tensor = cache(tensor) if callable(tensor) else lambda: tensor
        self.axes = tuple(axes)

    @staticmethod
    def of(tensor: ir.Value) -> Matrix:
        """A tensor of rank 2, or one of rank 1 as a row."""
        return Matrix(tensor, axes_for(tensor.type))

    @property
    def held(self) -> ir.Value:
        """The tensor behind the matrix, which may be its transpose."""
        return self._tensor()

    @property
    def is_flipped(self) -> bool:
        return self.axes == (ACROSS, DOWN)

    @property
    def tensor(self) -> ir.Value:
        """The matrix, row by row."""
        return cellwise(lambda cell: cell, self, axes=(DOWN, ACROSS)).held if self.is_flipped else self.held

    @property
    def real(self) -> ir.Type:
        return self.held.type.element_type

    @property
    def T(self) -> Matrix:
        return Matrix(self._tensor, [1 - axis for axis in self.axes])

    def extent(self, axis: int) -> ir.Value:
        return build.size(self.held, self.axes.index(axis))

    def __add__(self, other: Matrix) -> Matrix:
        return cellwise(partial(apply, "arith.addf"), self, other)

    def __sub__(self, other: Matrix) -> Matrix:
        return cellwise(partial(apply, "arith.subf"), self, other)

    def __mul__(self, other: Matrix | float) -> Matrix:
        if isinstance(other, Matrix):
            return cellwise(partial(apply, "arith.mulf"), self, other)
        return cellwise(lambda cell: apply("arith.mulf", cell, other), self)

    def __neg__(self) -> Matrix:
        return cellwise(partial(apply, "arith.negf"), self)

    def __abs__(self) -> Matrix:
        return cellwise(partial(apply, "math.absf"), self)

    def __matmul__(self, other: object) -> Any:
        if not isinstance(other, Matrix):
            return NotImplemented
        flags = {"first_transposed": self.is_flipped, "second_transposed": other.is_flipped}
        return Matrix(*routine("gemm", self.held, other.held, failure=None, **flags))

    def weighted(self, below: float, on: float, above: float) -> Matrix:
        """Scale the cells below, on and above the diagonal. What gets a weight of zero may hold anything."""
        if self.is_flipped:
            return self.T.weighted(above, on, below).T

        def weigh(cell: ir.Value) -> ir.Value:
            scaled: dict[float, ir.Value] = {0: build.constant(cell.type, 0), 1: cell}
            low, middle, high = (scaled[x] if x in scaled else apply("arith.mulf", cell, x) for x in (below, on, above))
            is_below = build.compare("ugt", counter(0), counter(1))
            return build.select(is_on_diagonal(), middle, build.select(is_below, low, high))

        return cellwise(weigh, self)

    def reduced(self, name: str = "arith.addf") -> Matrix:
        """Combine the cells of each column, starting from zero. Those of a vector give a matrix with no axes."""
        rank, kept = len(self.axes), [ACROSS] * (len(self.axes) - 1)
        total = zeros(self.real, *map(self.extent, kept)), along([*map(self.axes.index, kept)], rank)
        op = generic([(self.held, along(range(rank), rank))], [total], lambda x, sums: [apply(name, sums[0], x[0])])
        return Matrix(op.result, kept)

    def resized(self, rows: ir.Value, columns: ir.Value) -> Matrix:
        """Cut off, or fill up with zeros, at the bottom and on the right."""
        extents = [(rows, columns)[axis] for axis in self.axes]
        common = [build.integer("minui", extent, build.size(self.held, n)) for n, extent in enumerate(extents)]
        numbers = {"static_offsets": [0, 0], "static_sizes": [build.DYNAMIC] * 2, "static_strides": [1, 1]}
        corner, type_ = {name: ir.DenseI64ArrayAttr.get(each) for name, each in numbers.items()}, self.held.type
        taken, put = ({**corner, "operandSegmentSizes": build.segments(*[1] * n, 0, 2, 0)} for n in (1, 2))
        part = build.value("tensor.extract_slice", [self.held, *common], type_, **taken)
        whole = zeros(self.real, *extents)
        return Matrix(build.value("tensor.insert_slice", [part, whole, *common], type_, **put), self.axes)


def axes_for(type_: ir.Type) -> tuple[int, ...]:
    """The axes of a tensor that is not transposed."""
    return (DOWN, ACROSS)[2 - type_.rank :]


def zeros(element: ir.Type, *extents: ir.Value) -> ir.Value:
    """A tensor with no static extent."""
    return filled(ir.RankedTensorType.get([build.DYNAMIC] * len(extents), element), 0, extents)


def apply(name: str, *operands: ir.Value | float) -> ir.Value:
    """An op of `arith` or `math` on floats, or a comparison such as "OLT". The first operand is not a number."""
    first = operands[0]
    assert isinstance(first, ir.Value)
    values = [each if isinstance(each, ir.Value) else build.constant(first.type, each) for each in operands]
    return compare(name, *values) if name.isupper() else build.value(name, values, first.type)


def is_on_diagonal() -> ir.Value:
    """For the function of `cellwise`."""
    return build.compare("eq", counter(0), counter(1))


def cellwise(function: Callable[..., ir.Value], *matrices: Matrix, axes: Sequence[int] = ()) -> Matrix:
    """Apply a function to corresponding cells. The result is laid out as the first matrix with both axes is."""
    every = sorted({axis for each in matrices for axis in each.axes})
    axes = axes or next((each.axes for each in matrices if len(each.axes) == 2), every)
    extents = [next(each.extent(axis) for each in matrices if axis in each.axes) for axis in axes]
    type_ = ir.RankedTensorType.get([build.DYNAMIC] * len(axes), matrices[0].held.type.element_type)
    inputs = [(each.held, along([*map(axes.index, each.axes)], len(axes))) for each in matrices]
    output = build.value("tensor.empty", extents, type_), along(range(len(axes)), len(axes))
    return Matrix(generic(inputs, [output], lambda cells, _: [function(*cells)]).result, axes)


def routine(name: str, *operands: ir.Value, failure: str | None = None, **flags: bool) -> list[ir.Value]:
    """Build one of `dialect.algebra.ROUTINES`, by the last word of its name."""
    name, types = f"enzyme.routine.{name}", build.types_of(operands)
    form = algebra.form_for(name, types)
    assert form is not None
    attributes = {flag: ir.BoolAttr.get(True) for flag, holds in flags.items() if holds}
    attributes |= {"failure": ir.StringAttr.get(failure)} if failure else {}
    results = [algebra.type_of(word, algebra.real_of(types[0])) for word in form[1]]
    return list(ops.create(name, operands, results, attributes).results)


def has_flag(op: ir.Operation, flag: str) -> bool:
    return flag in op.attributes and op.attributes[flag].value


def failure_of(op: ir.Operation) -> str | None:
    return op.attributes["failure"].value if "failure" in op.attributes else None


def require_shapes(op: ir.Operation) -> None:
    """Test at run time that the axes which have one letter have one extent."""
    form = algebra.form_for(op.name, build.types_of(op.operands))
    assert form is not None
    firsts: dict[str, tuple[int, ir.Value]] = {}
    for position, (word, operand) in enumerate(zip(form[0], op.operands, strict=True)):
        for axis, letter in enumerate(algebra.axes_of(word)):
            extent = build.size(operand, axis)
            owner, expected = firsts.setdefault(letter, (position, extent))
            if expected != extent:
                unlike = "one right-hand side for each matrix" if letter.isdigit() else _AS_MANY_ROWS
                problem = "a square matrix" if owner == position else unlike
                build.require(build.compare("eq", extent, expected), f"'{op.name}' needs {problem}")
