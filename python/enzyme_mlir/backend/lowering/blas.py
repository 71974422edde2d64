"""Contractions as calls of a BLAS.

In `C += A * B` each loop is a row (in A and C), a column (in B and C), a depth (in A and B) or a batch (in all).
One of each of the first three kinds goes to `gemm`, or to `gemv` if there is no row or no column; the others stay
loops around the call. BLAS wants a unit stride in each matrix, and C apart from A and B. So the call is guarded, with
the op as its fallback:

    scf.if %operands_fit_and_work_is_large { scf.for ... { call @gemm(views) } } else { linalg.generic ... }
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.lowering.cblas import adapter_name
from enzyme_mlir.backend.lowering.contractions import Operand, instead_of, is_contraction
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of


def call_blas(module: ir.Operation) -> None:
    """Give each contraction whose indices are plain counters a guarded call of BLAS."""
    for op in structured.generics(module):
        if is_contraction(op) and structured.has_plain_indices(op):
            with ir.InsertionPoint(op), op.location:
                _rewrite(module, op)


class _Matrices(Operand):
    """An operand each of whose axes is named after the loop that runs along it."""

    def is_major(self, outer: int, inner: int) -> ir.Value:
        """Whether the matrix of these two loops is contiguous along `inner`, with lines that do not overlap."""
        is_contiguous = build.compare("eq", self.strides[inner], 1)
        return build.integer("andi", is_contiguous, build.compare("sge", self.strides[outer], self.sizes[inner]))

    def fits(self, loops: Sequence[int]) -> list[ir.Value]:
        """The conditions on which BLAS can take it. Sizes and strides must be positive, and fit 32-bit integers."""
        numbers = [table[loop] for table in (self.sizes, self.strides) for loop in loops]
        conditions = [build.compare("ult", build.integer("subi", number, 1), 2**31 - 1) for number in numbers]
        if len(loops) == 2:
            conditions.append(build.integer("ori", self.is_major(*loops), self.is_major(*reversed(loops))))
        return conditions


def _innermost(first: list[int | None], second: list[int | None], absent: list[int | None]) -> int | None:
    """The last loop that `first` and `second` have and `absent` lacks. It is the likeliest to have a unit stride."""
    return next((loop for loop in reversed(first) if loop in second and loop not in absent), None)


def _rewrite(module: ir.Operation, op: ir.Operation) -> None:
    in_a, in_b, in_c = structured.loops_of(op)
    row, column, depth = _innermost(in_c, in_a, in_b), _innermost(in_c, in_b, in_a), _innermost(in_a, in_b, in_c)
    if depth is None or (row is None and column is None):
        return
    a, b, c = map(_Matrices, op.operands, (in_a, in_b, in_c))
    if row is not None and column is not None:
        routine, parts = "gemm", [(a, [row, depth]), (b, [depth, column]), (c, [row, column])]
    elif row is not None:
        routine, parts = "gemv", [(a, [row, depth]), (b, [depth]), (c, [row])]
    elif column is not None:
        routine, parts = "gemv", [(b, [column, depth]), (a, [depth]), (c, [column])]

    sizes = a.sizes | b.sizes | c.sizes
    outer = [loop for loop in sizes if loop is not None and loop not in (row, column, depth)]
    fitting = [condition for each, loops in parts for condition in each.fits(loops)]
    inner = [sizes[loop] for loop in sizes if loop not in outer]
    with instead_of(op, (a, b, c), inner, fitting), build.loop_nest([sizes[loop] for loop in outer]) as counters:
        operands = [each.view(loops, dict(zip(outer, counters, strict=True))) for each, loops in parts]
        operands += [each.is_major(*loops) for each, loops in parts if len(loops) == 2]
        name = adapter_name(routine, str(a.buffer.type.element_type))
        callee = Symbols(module).find(name)
        if callee is None:
            with ir.InsertionPoint(body_of(module)):
                callee = build.declare(name, build.types_of(operands), [])
        build.call(callee, operands)
