"""An op on a complex matrix, as one on a real matrix of twice the order. Each cell x + iy becomes a block

    x  -y
    y   x

Products of such matrices are those of the complex ones, and their transposes are the conjugate transposes. So the same
holds for inverses and Cholesky factors. A right-hand side needs only the first column of each block.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.dialect import algebra, ops
from enzyme_mlir.ir import build
from enzyme_mlir.rules.algebra.matrices import apply, has_flag
from enzyme_mlir.rules.linalg.builders import along, counter, generic


def in_real_numbers(op: ir.Operation, a: ir.Value, b: ir.Value | None = None) -> ir.Value:
    """Build the result of one of the ops that `may_be_complex`. The tensors have no static extent."""
    real, doubled = algebra.real_of(a.type), build.integer("muli", build.size(a, 0), 2)

    def block_cell(row: ir.Value, column: ir.Value) -> ir.Value:
        (i, is_lower), (j, is_right) = _halved(row), _halved(column)
        x, y = _entry(op, a, i, j)
        return build.select(is_right, build.select(is_lower, x, apply("arith.negf", y)), build.select(is_lower, y, x))

    def column_cell(row: ir.Value, *columns: ir.Value) -> ir.Value:
        i, is_lower = _halved(row)
        x, y = _parts(build.extract(like, [i, *columns]))
        return build.select(is_lower, y, x)

    def result_cell(i: ir.Value, *columns: ir.Value) -> ir.Value:
        upper = build.integer("muli", i, 2)
        columns = tuple(build.integer("muli", each, 2) for each in columns) if b is None else columns
        parts = [build.extract(result, [row, *columns]) for row in (upper, build.integer("addi", upper, 1))]
        return build.value("complex.create", parts, a.type.element_type)

    like, operands = a if b is None else b, [_tabulated(real, [doubled, doubled], block_cell)]
    if b is not None:
        operands.append(_tabulated(real, [doubled, *build.dynamic_sizes(b)[1:]], column_cell))
    flags = {"quiet": op.attributes["quiet"]} if has_flag(op, "quiet") else {}
    # The blocks on the diagonal of a triangle stick out of it.
    result = ops.create(op.name if b is None else "enzyme.solve", operands, [operands[-1].type], flags).result
    return _tabulated(a.type.element_type, build.dynamic_sizes(like), result_cell)


def _entry(op: ir.Operation, a: ir.Value, i: ir.Value, j: ir.Value) -> list[ir.Value]:
    """The two parts of a cell of the matrix that the op takes `a` for."""
    i, j = (j, i) if has_flag(op, "transposed") else (i, j)
    (x, y), is_on_diagonal = _parts(build.extract(a, [i, j])), build.compare("eq", i, j)
    zero = build.constant(x.type, 0)
    if op.name == "enzyme.triangular_solve":
        is_read = build.compare("ule" if has_flag(op, "upper") else "uge", i, j)
        x, y = (build.select(is_read, part, zero) for part in (x, y))
    if has_flag(op, "unit_diagonal"):
        x = build.select(is_on_diagonal, build.constant(x.type, 1), x)
    if has_flag(op, "unit_diagonal") or op.name == "enzyme.cholesky":
        y = build.select(is_on_diagonal, zero, y)
    return [x, y]


def _parts(number: ir.Value) -> list[ir.Value]:
    return [build.value(part, [number], number.type.element_type) for part in ("complex.re", "complex.im")]


def _halved(position: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The number of a block, and whether this is its second row or column."""
    return build.integer("shrui", position, 1), build.compare("ne", build.integer("andi", position, 1), 0)


def _tabulated(element: ir.Type, extents: Sequence[ir.Value], cell: Callable[..., ir.Value]) -> ir.Value:
    rank = len(extents)
    blank = build.value("tensor.empty", extents, ir.RankedTensorType.get([build.DYNAMIC] * rank, element))
    return generic([], [(blank, along(range(rank), rank))], lambda *_: [cell(*map(counter, range(rank)))]).result
