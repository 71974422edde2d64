"""Each routine as stock MLIR that calls LAPACK, or the BLAS.

The call is in a function on tensors that is never inlined. It copies what LAPACK will overwrite, so no pass that moves
tensors about can come between a buffer and its use.

    %l = potrf %a       ->       %l, %ok = call @enzyme.potrf.f64(%a);   assert %ok

    @enzyme.potrf.f64(%a):  %copy = a's lower triangle;   call @enzyme.lapack.dpotrf("U", n, %copy, n, info)

LAPACK goes column by column, so it sees the transpose of each tensor. Every integer is passed in 64 bits. A library
with 32-bit integers reads their first half, which is the same number, so one code serves both kinds. The back end gives
`enzyme.lapack.dpotrf` the name that the library has for it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.dialect import algebra
from enzyme_mlir.interfaces.registry import lowers
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, has_uses
from enzyme_mlir.rules.algebra.matrices import Matrix, apply, failure_of, has_flag, require_shapes
from enzyme_mlir.rules.algebra.operators import Permutation, Triangle

Argument: TypeAlias = str | float | ir.Value
_MISMATCH = "the shapes of these factors do not match"
_NO_SPECTRUM = "cannot find the spectrum of this matrix: it has an infinity or a NaN, or LAPACK did not converge"


class Body:
    """Builds the function for one op. All ops that have the same `flags` share it."""

    def __init__(self, symbols: Symbols, real: ir.Type, flags: Sequence[str]) -> None:
        self.symbols, self.real, self.flags = symbols, real, flags

    def letter(self, flag: str, letters: str) -> str:
        """The first letter if the flag is set, and otherwise the second."""
        return letters[flag not in self.flags]

    def new(self, *extents: ir.Value, element: ir.Type | None = None) -> ir.Value:
        """A buffer that bufferization owns, and so may become a result."""
        type_ = ir.RankedTensorType.get([build.DYNAMIC] * len(extents), self.real if element is None else element)
        segments = build.segments(len(extents), 0, 0)
        return _buffer(build.value("bufferization.alloc_tensor", extents, type_, operandSegmentSizes=segments))

    def copy(self, buffer: ir.Value, *, transposed: bool = False) -> ir.Value:
        step = -1 if transposed else 1
        copy = self.new(*build.dynamic_sizes(buffer)[::step], element=buffer.type.element_type)
        with build.each_cell(copy) as at:
            build.store(build.load(buffer, at[::step]), copy, at)
        return copy

    def call(self, name: str, *arguments: Argument) -> None:
        """Call as Fortran does: everything by its address, and then the length of each text."""
        lengths = [build.constant(llvm.integer(), 1) for each in arguments if isinstance(each, str)]
        precision = "d" if str(self.real) == "f64" else "s"
        self.symbols.call(f"{algebra.LAPACK}{precision}{name}", [*map(self._address, arguments), *lengths], [])

    def succeeds(self, name: str, *arguments: Argument) -> ir.Value:
        """Call a routine that ends with `info`."""
        info = self._address(build.index(0))
        self.call(name, *arguments, info)
        return build.compare("eq", llvm.load(info, llvm.integer()), 0)

    def works(self, name: str, arguments: Sequence[Argument], integers: Sequence[Argument] = ()) -> ir.Value:
        """Call one that needs a work array, after asking it for the size. `integers` come after that array."""
        answer = self._address(0.0)
        self.succeeds(name, *arguments, answer, build.index(-1), *integers)
        rounded_up = apply("arith.addf", apply("arith.mulf", llvm.load(answer, self.real), 1 + 2.0**-20), 1)
        size = build.cast_index(build.value("arith.fptosi", [rounded_up], llvm.integer()), ir.IndexType.get())
        return self.succeeds(name, *arguments, self.new(size), size, *integers)

    def _address(self, argument: Argument) -> ir.Value:
        if isinstance(argument, str):
            argument = build.constant(llvm.integer(8), ord(argument))
        elif not isinstance(argument, ir.Value):
            argument = build.constant(self.real, argument)
        elif isinstance(argument.type, ir.MemRefType):
            return address_of(argument)
        elif llvm.is_pointer(argument.type):
            return argument
        else:
            argument = build.cast_index(argument, llvm.integer())
        llvm.store(argument, cell := llvm.alloca(argument.type))
        return cell


def address_of(buffer: ir.Value) -> ir.Value:
    """The pointer to a contiguous buffer."""
    address = build.value("memref.extract_aligned_pointer_as_index", [buffer], ir.IndexType.get())
    return build.value("llvm.inttoptr", [build.cast_index(address, llvm.integer())], llvm.pointer())


def _buffer(tensor: ir.Value, **attributes: ir.Attribute) -> ir.Value:
    type_ = ir.MemRefType.get(tensor.type.shape, tensor.type.element_type)
    return build.value("bufferization.to_buffer", [tensor], type_, **attributes)


Define = Callable[..., Sequence[ir.Value]]


def call_body(
    op: ir.Operation, symbols: Symbols, define: Define, operands: Sequence[ir.Value], *flags: str
) -> list[ir.Value]:
    """Call the function that `define(body, *buffers)` builds. That gives buffers, and then whether all went well."""
    flags = (*(flag for flag in algebra.ALGEBRA[op.name].flags.split() if has_flag(op, flag)), *flags)
    real, types = algebra.real_of(operands[0].type), build.types_of(operands)
    name = ".".join([op.name, f"{types[0].rank}x{real}", *flags])
    if (function := symbols.find(name)) is None:
        results = [algebra.relaxed(each.type) for each in op.results]
        function = symbols.add_function(name, types, [*results, llvm.integer(1)])
        function.attributes["no_inline"] = unit = ir.UnitAttr.get()
        with ir.InsertionPoint(body := body_of(function)):
            *buffers, is_fine = define(
                Body(symbols, real, flags), *(_buffer(x, read_only=unit) for x in body.arguments)
            )
            if "quiet" in flags:
                _fill_with_nans(buffers, unless=is_fine)
            crossing = partial(build.value, "bufferization.to_tensor", restrict=unit, writable=unit)
            build.op("func.return", [*(crossing([x], t) for x, t in zip(buffers, results, strict=True)), is_fine])
    return build.call(function, operands)


def _fill_with_nans(buffers: Sequence[ir.Value], *, unless: ir.Value) -> None:
    with build.when(build.integer("xori", unless, truth(True))):
        for buffer in buffers:
            with build.each_cell(buffer) as at:
                build.store(build.constant(buffer.type.element_type, math.nan), buffer, at)


def _lowers(*names: str, failure: str | None = None, vectors: Sequence[int] = ()) -> Callable[[Define], Define]:
    """Register the body of routines. It has the flag "vectors" if one of the results at those positions is used."""

    def register(define: Define) -> Define:
        def lower(op: ir.Operation, symbols: Symbols) -> list[ir.Value]:
            require_shapes(op)
            flags = ["vectors"] * any(has_uses(op.results[position]) for position in vectors)
            *results, is_fine = call_body(op, symbols, define, list(op.operands), *flags)
            if (message := failure or failure_of(op)) and not has_flag(op, "quiet"):
                build.require(is_fine, message, failure=ir.StringAttr.get(algebra.FAILURE))
            return results

        lowers(*(f"enzyme.routine.{name}" for name in names))(lower)
        return define

    return register


def truth(holds: bool) -> ir.Value:
    return build.constant(llvm.integer(1), holds)


def _if(conditions: Sequence[ir.Value], call: Callable[[], ir.Value]) -> ir.Value:
    """Whether the call succeeds, or is not needed."""
    holds = reduce(partial(build.integer, "andi"), conditions)
    return build.branch(holds, [holds.type], lambda: [call()], lambda: [truth(True)])[0]


def _has_cells(buffer: ir.Value) -> list[ir.Value]:
    return [build.compare("ne", extent, 0) for extent in build.dynamic_sizes(buffer)]


def _any(count: ir.Value, holds: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """It stops at the first."""

    def goes_on(i: ir.Value, is_found: ir.Value) -> ir.Value:
        return build.select(is_found, truth(False), build.compare("ult", i, count))

    return build.repeat([build.index(0), truth(False)], goes_on, lambda i, _: [build.integer("addi", i, 1), holds(i)])[
        1
    ]


def _any_cell(matrix: ir.Value, holds: Callable[..., ir.Value]) -> ir.Value:
    """Whether `holds(cell, row, column)`. It stops after the first such row."""
    rows, columns = build.dynamic_sizes(matrix)

    def in_row(i: ir.Value) -> ir.Value:
        def step(j: ir.Value, found: list[ir.Value]) -> list[ir.Value]:
            return [build.integer("ori", found[0], holds(build.load(matrix, [i, j]), i, j))]

        return build.fold(build.index(0), columns, [truth(False)], step)[0]

    return _any(rows, in_row)


def _is_wild(cell: ir.Value, *at: ir.Value) -> ir.Value:
    return apply("UEQ", apply("math.absf", cell), math.inf)


def _unless(is_bad: ir.Value, call: Callable[[], ir.Value]) -> ir.Value:
    return build.branch(is_bad, [is_bad.type], lambda: [truth(False)], lambda: [call()])[0]


@_lowers("gemm")
def _gemm(body: Body, a: ir.Value, b: ir.Value) -> list[ir.Value]:
    (m, depth), (other_depth, n) = (
        build.dynamic_sizes(each)[:: -1 if f"{which}_transposed" in body.flags else 1]
        for which, each in (("first", a), ("second", b))
    )
    build.require(build.compare("eq", depth, other_depth), _MISMATCH)
    c, letters = body.new(m, n), [body.letter(f"{which}_transposed", "TN") for which in ("second", "first")]
    a_step, b_step, c_step = (build.integer("maxui", build.size(each, 1), 1) for each in (a, b, c))
    body.call("gemm", *letters, n, m, depth, 1.0, b, b_step, a, a_step, 0.0, c, c_step)
    return [c, truth(True)]


def _triangular(name: str, body: Body, t: ir.Value, b: ir.Value) -> list[ir.Value]:
    """Zeros stay zeros at once. So the adjoint of a factorisation that nothing uses is cheap, and never a NaN."""
    x, (rows, columns), order = body.copy(b), build.dynamic_sizes(b), build.size(t, 0)
    fits = build.compare("eq", order, columns if "on_right" in body.flags else rows)
    build.require(fits, _MISMATCH)

    def call() -> ir.Value:
        choices = {"on_right": "LR", "upper": "LU", "transposed": "TN", "unit_diagonal": "UN"}
        side, triangle, transpose, diagonal = (body.letter(*each) for each in choices.items())
        others = rows if side == "L" else columns
        with build.when(build.compare("ne", others, 1)):
            body.call(name, side, triangle, transpose, diagonal, columns, rows, 1.0, t, order, x, columns)
        with build.when(build.compare("eq", others, 1)):  # For one vector, that would spend its time packing `t`.
            transpose = transpose if side == "L" else body.letter("transposed", "NT")
            body.call(f"{name[:-1]}v", triangle, transpose, diagonal, order, t, order, x, build.index(1))
        if "unit_diagonal" in body.flags:
            return truth(True)
        return _unless(_any(order, lambda i: apply("OEQ", build.load(t, [i, i]), 0)), lambda: truth(True))

    return [x, _if([_any_cell(b, lambda cell, *at: apply("UNE", cell, 0))], call)]


_lowers("trsm")(partial(_triangular, "trsm"))
_lowers("trmm")(partial(_triangular, "trmm"))


@_lowers("laswp")
def _laswp(body: Body, b: ir.Value, swaps: ir.Value) -> list[ir.Value]:
    x, (rows, columns), count = body.copy(b), build.dynamic_sizes(b), build.size(swaps, 0)
    with build.loop_nest([count]) as (step,):
        i = build.integer("subi", build.integer("subi", count, 1), step) if "transposed" in body.flags else step
        j = build.cast_index(build.load(swaps, [i]), i.type)
        build.require(build.compare("ult", build.integer("maxui", i, j), rows), "a pivot is outside the matrix")
        with build.loop_nest([columns]) as (k,):
            first, second = (build.load(x, [row, k]) for row in (i, j))
            build.store(second, x, [i, k])
            build.store(first, x, [j, k])
    return [x, truth(True)]


@_lowers("getrf")
def _getrf(body: Body, a: ir.Value) -> list[ir.Value]:
    """A singular matrix has factors too."""
    factors, (n, m) = body.copy(a), build.dynamic_sizes(a)
    count = build.integer("minui", m, n)
    halves = body.new(build.integer("muli", count, 2), element=llvm.integer(32))
    with build.each_cell(halves) as at:
        build.store(build.constant(llvm.integer(32), 0), halves, at)
    _if(_has_cells(a), lambda: body.succeeds("getrf", m, n, factors, m, halves))
    swaps = body.new(count, element=llvm.integer())
    with build.each_cell(swaps) as (i,):
        # No pivot is 0, so the second 32 bits are 0 only in a library with 64-bit integers, or after the only pivot.
        is_wide = build.compare("eq", build.load(halves, [build.index(1)]), 0)
        pivot = build.load(halves, [build.select(is_wide, build.integer("muli", i, 2), i)])
        build.store(build.integer("subi", build.value("arith.extsi", [pivot], llvm.integer()), 1), swaps, [i])
    return [factors, swaps, truth(True)]


@lowers("enzyme.routine.getrs")
def _getrs(op: ir.Operation, symbols: Symbols) -> ir.Value:
    require_shapes(op)
    _, x, factors, swaps = map(Matrix.of, op.operands)
    lower, upper = Triangle(factors.T, unit_diagonal=True), Triangle(factors.T, upper=True)
    steps = [Permutation(swaps), lower.inverse(), upper.inverse(failure_of(op))]
    for step in steps if has_flag(op, "transposed") else [step.T for step in reversed(steps)]:
        x = step @ x
    return x.tensor


@_lowers("potrf")
def _potrf(body: Body, a: ir.Value) -> list[ir.Value]:
    n = build.size(a, 0)
    factor, zero = body.new(n, n), build.constant(body.real, 0)
    with build.each_cell(factor) as at:
        build.store(build.select(build.compare("uge", *at), build.load(a, at), zero), factor, at)
    return [factor, _if(_has_cells(a), lambda: body.succeeds("potrf", "U", n, factor, n))]


@lowers("enzyme.routine.potrs")
def _potrs(op: ir.Operation, symbols: Symbols) -> ir.Value:
    require_shapes(op)
    _, b, factor = map(Matrix.of, op.operands)
    inverse = Triangle(factor).inverse(failure_of(op))
    return (inverse.T @ (inverse @ b)).tensor


@_lowers("geqrf")
def _geqrf(body: Body, a: ir.Value) -> list[ir.Value]:
    work, (m, n), zero = body.copy(a, transposed=True), build.dynamic_sizes(a), build.constant(body.real, 0)
    k = build.integer("minui", m, n)
    scales, q, r = body.new(k), body.new(m, k), body.new(k, n)
    _if(_has_cells(a), lambda: body.works("geqrf", [m, n, work, m, scales]))
    with build.each_cell(r) as at:
        build.store(build.select(build.compare("ule", *at), build.load(work, at[::-1]), zero), r, at)
    _if(_has_cells(a), lambda: body.works("orgqr", [m, k, k, work, m, scales]))
    with build.each_cell(q) as at:
        build.store(build.load(work, at[::-1]), q, at)
    return [q, r, truth(True)]


@_lowers("syev", failure=_NO_SPECTRUM, vectors=[1])
def _syev(body: Body, a: ir.Value) -> list[ir.Value]:
    """The routine and the triangle decide the signs of the vectors, so a C program gets those that it asked for."""
    work, n = body.copy(a, transposed=True), build.size(a, 0)
    values = body.new(n)
    arguments = [body.letter("vectors", "VN"), body.letter("upper", "UL"), n, work, n, values]

    def call() -> ir.Value:
        if "iterates" in body.flags:
            return body.works("syev", arguments)
        count = build.integer("addi", build.integer("muli", n, 5), 3)
        return body.works("syevd", arguments, [body.new(count, element=llvm.integer()), count])

    def is_read_and_wild(cell: ir.Value, *at: ir.Value) -> ir.Value:
        return build.integer("andi", build.compare("ule" if "upper" in body.flags else "uge", *at), _is_wild(cell))

    is_fine = _unless(_any_cell(a, is_read_and_wild), lambda: _if(_has_cells(a), call))
    return [values, body.copy(work, transposed=True), is_fine]


@_lowers("gesvd", failure=_NO_SPECTRUM, vectors=[0, 2])
def _gesvd(body: Body, a: ir.Value) -> list[ir.Value]:
    work, (m, n), job = body.copy(a, transposed=True), build.dynamic_sizes(a), body.letter("vectors", "SN")
    k = build.integer("minui", m, n)
    values, u, vt = body.new(k), body.new(k, m), body.new(n, k)
    arguments = [m, n, work, m, values, u, m, vt, k]

    def call() -> ir.Value:
        if "iterates" in body.flags:
            return body.works("gesvd", [job, job, *arguments])
        return body.works("gesdd", [job, *arguments], [body.new(build.integer("muli", k, 8), element=llvm.integer())])

    is_fine = _unless(_any_cell(a, _is_wild), lambda: _if(_has_cells(a), call))
    return [body.copy(u, transposed=True), values, body.copy(vt, transposed=True), is_fine]


@_lowers("quotient")
def _quotient(body: Body, x: ir.Value, y: ir.Value) -> list[ir.Value]:
    """Zero over anything is zero. Anything else over zero fails."""
    out = body.new(*build.dynamic_sizes(x))

    def divide(at: list[ir.Value], is_fine: list[ir.Value]) -> list[ir.Value]:
        above, below = build.load(x, at), build.load(y, at)
        is_zero = apply("OEQ", above, 0)
        build.store(build.select(is_zero, above, apply("arith.divf", above, below)), out, at)
        return [build.integer("andi", is_fine[0], build.integer("ori", is_zero, apply("UNE", below, 0)))]

    return [out, *build.fold_nest(build.dynamic_sizes(x), [truth(True)], divide)]
