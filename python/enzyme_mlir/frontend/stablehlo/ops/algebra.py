"""Solves, factorisations and Fourier transforms, as our own ops (`docs/algebra.md`).

On a CPU JAX calls LAPACK. It puts NaNs in place of a result whose `info` is not 0. Our ops are `quiet` and do that
themselves, so `info` is always 0.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Stored, blank, filled, mapped, stored, tabulated, tensor_type
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, choose, from_integer, less, smaller, value_of
from enzyme_mlir.frontend.stablehlo.lowering import Lowering, lowers, over
from enzyme_mlir.frontend.stablehlo.scalars import apply, compare, convert, kind_of, number, part_of, type_of
from enzyme_mlir.ir import build


def _call(name: str, operands: Sequence[Array], *results: tuple[Sequence[Number], str], **flags: bool) -> list[Array]:
    """One of our ops, given the shape and the dtype of each result."""
    attributes = {flag: ir.BoolAttr.get(True) for flag, is_set in flags.items() if is_set}
    types = [tensor_type(*result) for result in results]
    op = ops.create(f"enzyme.{name}", [each.tensor() for each in operands], types, attributes)
    return [stored(tensor, dtype, shape) for tensor, (shape, dtype) in zip(op.results, results, strict=True)]


def _lapack(routine: str, types: str = "sd") -> Lowering:
    return lowers(*(f"@lapack_{letter}{routine}_ffi" for letter in types))


def _letter(op: Op, name: str) -> str:
    return chr(op.get(name))


def _success(matrix: Array) -> Array:
    return filled(matrix.shape[:-2], "i32", number("i32", 0))


def _transposed(matrix: Array) -> Array:
    return layout.moved_last(matrix, matrix.rank - 2)


def _conjugated(array: Array) -> Array:
    is_real = kind_of(array.dtype) != "c"
    return array if is_real else mapped(lambda z: apply("conj", array.dtype, z), array.dtype, array)


def _cholesky(a: Array, *, lower: bool) -> Array:
    (factor,) = _call("cholesky", [a if lower else _transposed(a)], (a.shape, a.dtype), quiet=True)
    return factor if lower else _transposed(factor)


@lowers("cholesky")
def lower_cholesky(op: Op, a: Array) -> Array:
    return _cholesky(a, lower=op.get("lower", False))


@_lapack("potrf", "sdcz")
def lower_potrf(op: Op, a: Array) -> list[Array]:
    return [_cholesky(a, lower=_letter(op, "uplo") == "L"), _success(a)]


def _solve_triangle(a: Array, b: Array, *, on_left: bool, lower: bool, unit: bool, transpose: str) -> Array:
    """`transpose` is N, T, or C for the conjugate transpose."""
    b = b if on_left else _transposed(b)
    flags = {"upper": not lower, "unit_diagonal": unit, "transposed": (transpose != "N") == on_left, "quiet": True}
    (x,) = _call("triangular_solve", [_conjugated(a) if transpose == "C" else a, b], (b.shape, b.dtype), **flags)
    return x if on_left else _transposed(x)


@lowers("triangular_solve")
def lower_triangular_solve(op: Op, a: Array, b: Array) -> Array:
    transpose = {"TRANSPOSE": "T", "ADJOINT": "C"}.get(op.word("transpose_a"), "N")
    on_left, lower, unit = map(op.get, ("left_side", "lower", "unit_diagonal"))
    return _solve_triangle(a, b, on_left=on_left, lower=lower, unit=unit, transpose=transpose)


@_lapack("trsm", "sdcz")
def lower_trsm(op: Op, a: Array, b: Array, alpha: Array | None = None) -> Array:
    if alpha is not None:
        b = mapped(lambda *factors: apply("multiply", op.dtype, *factors), b.dtype, b, alpha)
    side, triangle, diagonal, transpose = (_letter(op, name) for name in ("side", "uplo", "diag", "trans_x"))
    return _solve_triangle(a, b, on_left=side == "L", lower=triangle == "L", unit=diagonal == "U", transpose=transpose)


@_lapack("getrf")
def lower_getrf(op: Op, a: Array) -> list[Array]:
    """LAPACK's pivots are the exchanges, counted from 1, that bring the rows into our order."""
    *stack, rows, columns = a.shape
    factors, order = _call("lu", [a], (a.shape, a.dtype), ([*stack, rows], "i64"))
    shape = [*stack, smaller(rows, columns)]

    def find_pivot(cell: list[Number], pivots: list[ir.Value]) -> list[ir.Value]:
        def follow(row: ir.Value) -> list[ir.Value]:
            pivot = build.extract(pivots[0], [*map(value_of, cell[:-1]), row])
            return [value_of(from_integer(pivot, "i32") - 1)]

        # A row that stood at an earlier pivot's place has been moved to where that pivot came from.
        first = value_of(from_integer(order.at(*cell), "i64"))
        (row,) = build.repeat([first], lambda row: less(Index(row), cell[-1]), follow)
        pivot = build.cast_index(build.integer("addi", row, 1), type_of("i32"))
        return [build.insert(pivot, pivots[0], [*map(value_of, cell)])]

    return [factors, stored(over(shape, [blank(shape, "i32")], find_pivot)[0], "i32", shape), _success(a)]


@_lapack("getrf", "cz")
def lower_complex_getrf(op: Op, a: Array) -> list[Array]:
    """Our op is for real matrices, so this is Gauss's elimination as loops."""
    (*stack, rows, columns), dtype, real = a.shape, a.dtype, part_of(a.dtype)
    shape = [*stack, smaller(rows, columns)]

    def eliminate(cell: list[Number], tensors: list[ir.Value]) -> list[ir.Value]:
        *at, k = map(value_of, cell)
        matrix, pivots = tensors

        def larger(i: ir.Value, best: list[ir.Value]) -> list[ir.Value]:
            z = build.extract(matrix, [*at, i, k])
            size = apply("add", real, *(apply("abs", real, apply(part, dtype, z)) for part in ("real", "imag")))
            return [
                build.select(compare("GT", real, size, best[1]), new, old)
                for new, old in zip((i, size), best, strict=True)
            ]

        def exchange(j: ir.Value, done: list[ir.Value]) -> list[ir.Value]:
            first, second = (build.extract(done[0], [*at, i, j]) for i in (k, row))
            return [build.insert(first, build.insert(second, done[0], [*at, k, j]), [*at, row, j])]

        def reduce_row(i: ir.Value, done: list[ir.Value]) -> list[ir.Value]:
            pivot = build.extract(done[0], [*at, k, k])
            pivot = build.select(compare("EQ", dtype, pivot, 0), number(dtype, 1), pivot)
            factor = apply("divide", dtype, build.extract(done[0], [*at, i, k]), pivot)

            def subtract(j: ir.Value, done: list[ir.Value]) -> list[ir.Value]:
                entry, above = (build.extract(done[0], [*at, each, j]) for each in (i, k))
                return [build.insert(_minus(dtype, entry, factor, above), done[0], [*at, i, j])]

            return build.fold(after, value_of(columns), [build.insert(factor, done[0], [*at, i, k])], subtract)

        after, (row, _) = build.integer("addi", k, 1), build.fold(k, value_of(rows), [k, number(real, -1)], larger)
        exchanged = build.fold(build.index(0), value_of(columns), [matrix], exchange)
        pivot = build.cast_index(build.integer("addi", row, 1), type_of("i32"))
        return [*build.fold(after, value_of(rows), exchanged, reduce_row), build.insert(pivot, pivots, [*at, k])]

    factors, pivots = over(shape, [a.tensor(), blank(shape, "i32")], eliminate)
    return [stored(factors, dtype, a.shape), stored(pivots, "i32", shape), _success(a)]


def _minus(dtype: str, x: ir.Value, factor: ir.Value, y: ir.Value) -> ir.Value:
    return apply("subtract", dtype, x, apply("multiply", dtype, factor, y))


@_lapack("syevd")
def lower_syevd(op: Op, a: Array) -> list[Array]:
    lower = a if _letter(op, "uplo") == "L" else _transposed(a)
    values, vectors = _call("eigh", [lower], (a.shape[:-1], a.dtype), (a.shape, a.dtype), quiet=True)
    return [vectors, values, _success(a)]


@_lapack("gesdd")
@_lapack("gesvd")
def lower_gesdd(op: Op, a: Array) -> list[Array]:
    *stack, rows, columns = a.shape
    rank = smaller(rows, columns)
    shapes = [*stack, rows, rank], [*stack, rank], [*stack, rank, columns]
    left, values, right = _call("svd", [a], *((shape, a.dtype) for shape in shapes), quiet=True)
    for result, shape in zip(op.results[2:4], shapes[::2], strict=True):
        if result.users and result.shape[-2:] != shape[-2:]:
            raise op.refuse("asks for further singular vectors, which are arbitrary", "pass full_matrices=False")
    return [a, values, left, right, _success(a)]


@_lapack("geqrf")
def lower_geqrf(op: Op, a: Array) -> list[Array]:
    """We have no reflectors. In place of their scales goes Q, to the `orgqr` that must be all that reads them."""
    if any(not user.name.endswith("orgqr_ffi") for user in op.results[1].users):
        raise op.refuse("is supported only as a part of a QR factorisation", "use the mode 'reduced'")
    *stack, rows, columns = a.shape
    rank = smaller(rows, columns)
    q, r = _call("qr", [a], ([*stack, rows, rank], a.dtype), ([*stack, rank, columns], a.dtype))
    none = [0] * a.rank
    return [layout.padded(r, number(a.dtype, 0), none, [*none[:-2], rows - rank, 0], none), q]


@_lapack("orgqr")
def lower_orgqr(op: Op, reflectors: Array, q: Array) -> Array:
    if q.rank != reflectors.rank or q.shape[-2:] != reflectors.shape[-2:]:
        raise op.refuse("is supported only as a part of a reduced QR factorisation", "use the mode 'reduced'")
    return q


@_lapack("gtsv", "sdcz")
def lower_gtsv(op: Op, below: Array, diagonal: Array, above: Array, b: Array) -> list[Array]:
    """Elimination with partial pivoting. A row is its three entries from the diagonal on, and its right-hand side."""
    *stack, count, columns = b.shape
    dtype, zero = b.dtype, number(b.dtype, 0)

    minus = functools.partial(_minus, dtype)

    def solve(system: list[Number], solution: list[ir.Value]) -> list[ir.Value]:
        *at, column = system

        def next_to(i: Number) -> ir.Value:
            """The last row has nothing above its diagonal, whatever the array holds there."""
            is_inner = less(i, Index(value_of(count - 1)))
            return build.select(is_inner, above.at(*at, i), zero)

        def put(row: Sequence[ir.Value], rows: ir.Value, i: Number) -> ir.Value:
            for n, entry in enumerate(row):
                rows = build.insert(entry, rows, [value_of(i), build.index(n)])
            return rows

        def eliminate(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            (rows, first, second, side), i = carried, Index(counter)
            upper = first, second, zero, side
            lower = below.at(*at, i), diagonal.at(*at, i), next_to(i), b.at(*at, i, column)
            swaps = compare("LT", part_of(dtype), *(apply("abs", dtype, row[0]) for row in (upper, lower)))
            kept = [build.select(swaps, y, x) for x, y in zip(upper, lower, strict=True)]
            other = [build.select(swaps, x, y) for x, y in zip(upper, lower, strict=True)]
            factor = apply("divide", dtype, other[0], kept[0])
            return [put(kept, rows, i - 1), *(minus(other[n], factor, kept[n]) for n in (1, 2, 3))]

        def substitute(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            (done, near, far), i = carried, count - 1 - Index(counter)
            pivot, second, third, side = (triangle.at(i, n) for n in range(4))
            x = apply("divide", dtype, minus(minus(side, second, near), third, far), pivot)
            return [build.insert(x, done, [*map(value_of, (*at, i, column))]), x, near]

        start = [blank([count, 4], dtype), diagonal.at(*at, 0), next_to(0), b.at(*at, 0, column)]
        rows, first, second, side = build.fold(build.index(1), value_of(count), start, eliminate)
        triangle = Stored(put([first, second, zero, side], rows, count - 1), dtype, [count, 4])
        return build.fold(build.index(0), value_of(count), [*solution, zero, zero], substitute)[:1]

    (x,) = over([*stack, columns], [blank(b.shape, dtype)], solve)
    return [below, diagonal, above, stored(x, dtype, b.shape), _success(b)]


def _transformed(array: Array, axes: Sequence[int], *, inverse: bool) -> Array:
    for axis in axes:
        array = layout.moved_last(array, axis)
        array = layout.moved_last(_call("fft", [array], (array.shape, array.dtype), inverse=inverse)[0], axis)
    return array


@lowers("fft")
def lower_fft(op: Op, array: Array) -> Array:
    kind, lengths = op.word("fft_type"), op.numbers("fft_length")
    *others, last = axes = range(array.rank - len(lengths), array.rank)
    length, half = lengths[-1], lengths[-1] // 2 + 1
    if kind == "RFFT":
        whole = _transformed(
            mapped(lambda x: convert(x, array.dtype, op.dtype), op.dtype, array), [last], inverse=False
        )
        return _transformed(layout.sliced(whole, [0] * array.rank, [*array.shape[:-1], half]), others, inverse=False)
    if kind != "IRFFT":
        return _transformed(array, axes, inverse=kind == "IFFT")
    given = _transformed(array, others, inverse=True).settled()

    def mirrored(*cell: Number) -> ir.Value:
        is_given = less(cell[-1], half)
        z = given.at(*cell[:-1], choose(is_given, cell[-1], length - cell[-1]))
        if isinstance(is_given, bool):
            return z if is_given else apply("conj", array.dtype, z)
        return build.select(is_given, z, apply("conj", array.dtype, z))

    whole = _transformed(tabulated([*array.shape[:-1], length], array.dtype, mirrored), [last], inverse=True)
    return mapped(lambda z: apply("real", array.dtype, z), op.dtype, whole).settled()
