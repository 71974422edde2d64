"""Contractions as calls of a BLAS.

In `C += A * B` each loop is a row (in A and C), a column (in B and C), a depth (in A and B) or a batch (in all).
One of each of the first three kinds goes to `gemm`, or to `gemv` if there is no row or no column; the others stay
loops around the call. BLAS wants a unit stride in each matrix, and C apart from A and B. So the call is guarded, with
the op as its fallback:

    scf.if %operands_fit_and_work_is_large { scf.for ... { call @gemm(views) } } else { linalg.generic ... }

A program that has no BLAS gets the loop optimiser's tiles in place of `gemm`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.abi import is_plain_buffer
from enzyme_mlir.backend.loops.tiles import Tiles
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.lowering.cblas import PRECISIONS, adapter_name
from enzyme_mlir.ir import build
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in

_LEAST_WORK = 4096
"""Multiplications below which a call costs more than it saves."""


def call_blas(module: ir.Operation) -> None:
    """Give each `linalg.generic` that is a contraction on buffers a guarded call of BLAS."""
    for op in structured.generics(module):
        if _is_contraction(op):
            with ir.InsertionPoint(op), op.location:
                _rewrite(module, op)


def tile_products(module: ir.Operation, register_bytes: int) -> None:
    """Run products of strided matrices in tiles. As loops, their unknown strides would keep them scalar."""
    for op in structured.generics(module):
        if _is_contraction(op) and any(isinstance(each.type.layout, ir.StridedLayoutAttr) for each in op.operands):
            with ir.InsertionPoint(op), op.location:
                _tile(op, register_bytes)


def _is_contraction(op: ir.Operation) -> bool:
    types, block = build.types_of(op.operands), body_of(op)
    if len(types) != 3 or [each.name for each in ops_in(block)] != ["arith.mulf", "arith.addf", "linalg.yield"]:
        return False
    product, total, end = ops_in(block)
    left, right, before = block.arguments
    return (
        all(isinstance(type_, ir.MemRefType) and is_plain_buffer(type_) for type_ in types)
        and str(left.type) in PRECISIONS
        and {*product.operands} == {left, right}
        and {*total.operands} == {before, product.result}
        and list(end.operands) == [total.result]
        and all(None not in loops and len({*loops}) == len(loops) for loops in structured.loops_of(op))
    )


class _Operand:
    """One of A, B and C, with its size and its stride along each loop that indexes it."""

    def __init__(self, buffer: ir.Value, loops: list[int | None]) -> None:
        self.buffer = buffer
        self.offset, sizes, strides = build.layout_of(buffer)
        self.sizes = dict(zip(loops, sizes, strict=True))
        self.strides = dict(zip(loops, strides, strict=True))

    def cell(self, counters: dict[int | None, ir.Value]) -> list[ir.Value]:
        """Its indices at these counters of its loops."""
        return [counters[loop] for loop in self.sizes]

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

    def start(self) -> ir.Value:
        """The address of the first cell, counted in cells."""
        address = build.value("memref.extract_aligned_pointer_as_index", [self.buffer], self.offset.type)
        cells = build.integer("divui", address, size_of(self.buffer.type.element_type))
        return build.integer("addi", cells, self.offset)

    def reach(self, pitch: ir.Value | None = None) -> ir.Value:
        """How many cells lie from the first to the last; given a pitch, in memory that is wrapped at that length."""
        reach = build.index(1)
        for loop, stride in self.strides.items():
            step = stride if pitch is None else build.integer("remui", stride, pitch)
            distance = build.integer("muli", build.integer("subi", self.sizes[loop], 1), step)
            reach = build.integer("addi", reach, distance)
        return reach

    def view(self, loops: Sequence[int], counters: dict[int, ir.Value]) -> ir.Value:
        """The matrix or vector along `loops`, at these counters of the other loops."""
        offset, unknown = self.offset, [build.DYNAMIC] * len(loops)
        for loop, counter in counters.items():
            if loop in self.strides:
                offset = build.integer("addi", offset, build.integer("muli", counter, self.strides[loop]))
        type_ = ir.MemRefType.get(
            unknown, self.buffer.type.element_type, ir.StridedLayoutAttr.get(build.DYNAMIC, unknown)
        )
        sizes, strides = ([table[loop] for loop in loops] for table in (self.sizes, self.strides))
        return build.reinterpret(self.buffer, type_, offset, sizes, strides)


def _fold(name: str, values: Sequence[ir.Value]) -> ir.Value:
    return functools.reduce(functools.partial(build.integer, name), values)


def _are_apart(one: _Operand, other: _Operand) -> ir.Value:
    """One ends before the other starts, or they keep to different columns, as two blocks of one matrix may."""
    strides = [*one.strides.values(), *other.strides.values()]
    pitch = _fold("maxsi", [build.index(1), *strides])
    starts = one.start(), other.start()

    def is_past(first: _Operand, distance: ir.Value) -> tuple[ir.Value, ir.Value]:
        wrapped = build.integer("remui", build.integer("addi", build.integer("remsi", distance, pitch), pitch), pitch)
        return build.compare("sge", distance, first.reach()), build.compare("sge", wrapped, first.reach(pitch))

    after, beside_after = is_past(one, build.integer("subi", *reversed(starts)))
    before, beside_before = is_past(other, build.integer("subi", *starts))
    apart = _fold("ori", [after, before, build.integer("andi", beside_after, beside_before)])
    return _fold("andi", [apart, *(build.compare("sge", stride, 0) for stride in strides)])


def _innermost(first: list[int | None], second: list[int | None], absent: list[int | None]) -> int | None:
    """The last loop that `first` and `second` have and `absent` lacks. It is the likeliest to have a unit stride."""
    return next((loop for loop in reversed(first) if loop in second and loop not in absent), None)


def _rewrite(module: ir.Operation, op: ir.Operation) -> None:
    in_a, in_b, in_c = structured.loops_of(op)
    row, column, depth = _innermost(in_c, in_a, in_b), _innermost(in_c, in_b, in_a), _innermost(in_a, in_b, in_c)
    if depth is None or (row is None and column is None):
        return
    a, b, c = map(_Operand, op.operands, (in_a, in_b, in_c))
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
    with _instead_of(op, (a, b, c), inner, fitting), build.loop_nest([sizes[loop] for loop in outer]) as counters:
        operands = [each.view(loops, dict(zip(outer, counters, strict=True))) for each, loops in parts]
        operands += [each.is_major(*loops) for each, loops in parts if len(loops) == 2]
        name = adapter_name(routine, str(a.buffer.type.element_type))
        callee = Symbols(module).find(name)
        if callee is None:
            with ir.InsertionPoint(body_of(module)):
                callee = build.declare(name, build.types_of(operands), [])
        build.call(callee, operands)


def _tile(op: ir.Operation, register_bytes: int) -> None:
    in_a, in_b, in_c = structured.loops_of(op)
    row, column, depth = _innermost(in_c, in_a, in_b), _innermost(in_c, in_b, in_a), _innermost(in_a, in_b, in_c)
    if None in (row, column, depth) or any(len(loops) != 2 for loops in (in_a, in_b, in_c)):
        return
    a, b, c = map(_Operand, op.operands, (in_a, in_b, in_c))
    rows, columns, steps = c.sizes[row], c.sizes[column], a.sizes[depth]

    def left(i: ir.Value, k: ir.Value) -> ir.Value:
        return build.load(a.buffer, a.cell({row: i, depth: k}))

    with _instead_of(op, (a, b, c), [rows, columns, steps]):
        tiles = Tiles(c.buffer.type.element_type, register_bytes, rows, steps, columns)
        with build.loop_nest([steps, columns]) as (k, j):
            build.store(build.load(b.buffer, b.cell({depth: k, column: j})), tiles.right, [k, j])
        tiles.multiply(left, rows, steps)
        with build.loop_nest([rows, columns]) as (i, j):
            cell = c.cell({row: i, column: j})
            build.store(add(build.load(c.buffer, cell), build.load(tiles.result, [i, j])), c.buffer, cell)
        tiles.release()


@contextmanager
def _instead_of(
    op: ir.Operation, operands: Sequence[_Operand], sizes: Sequence[ir.Value], conditions: Sequence[ir.Value] = ()
) -> Iterator[None]:
    """Build what runs instead of `op` if these sizes make enough work, C is apart, and the `conditions` hold."""
    *factors, c = operands
    conditions = [build.compare("uge", _fold("muli", sizes), _LEAST_WORK), *conditions]
    conditions += [_are_apart(c, factor) for factor in factors if may_alias(c.buffer, factor.buffer)]
    choice = build.op("scf.if", [_fold("andi", conditions)], [], 2)
    with ir.InsertionPoint(build.add_block(choice)):
        yield
        build.op("scf.yield")
    with ir.InsertionPoint(build.add_block(choice, region=1)):
        op.move_before(build.op("scf.yield"))
