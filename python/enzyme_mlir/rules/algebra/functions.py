"""The ops that programs use, in terms of routines. They are differentiated in that form."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.dialect import algebra
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.algebra.embedding import in_real_numbers
from enzyme_mlir.rules.algebra.matrices import (
    ACROSS,
    DOWN,
    Matrix,
    apply,
    cellwise,
    has_flag,
    is_on_diagonal,
    require_shapes,
    routine,
    zeros,
)
from enzyme_mlir.rules.algebra.operators import Inverse, Operator, Triangle
from enzyme_mlir.rules.algebra.stacks import one_by_one

Definition = Callable[..., Sequence[ir.Value]]

_SINGULAR = "the matrix is singular"


def cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    """A tensor with more or fewer static extents. Those that it gains are tested."""
    if value.type == type_:
        return value
    for axis, extent in enumerate(type_.shape):
        if extent != build.DYNAMIC:
            is_right = build.compare("eq", build.size(value, axis), extent)
            build.require(is_right, f"the result does not have the shape of {type_}")
    return build.value("tensor.cast", [value], type_)


def defines(name: str) -> Callable[[Definition], Definition]:
    """Register `definition(op, *operands)`. It takes and gives tensors with no static extent."""

    def register_definition(definition: Definition) -> Definition:
        def lower(op: ir.Operation, symbols: Symbols) -> list[ir.Value]:
            require_shapes(op)
            operands = [cast(each, algebra.relaxed(each.type)) for each in op.operands]
            if algebra.stack_depth(op.name, operands[0].type):
                results: Sequence[ir.Value] = one_by_one(op, operands)
            elif isinstance(operands[0].type.element_type, ir.ComplexType):
                results = [in_real_numbers(op, *operands)]
            else:
                results = definition(op, *operands)
            return [cast(value, result.type) for value, result in zip(results, op.results, strict=True)]

        register(name, lower=lower, covered="as the routines that it is made of")
        return definition

    return register_definition


def _if_singular(op: ir.Operation) -> str | None:
    return None if has_flag(op, "quiet") else _SINGULAR


def _inverse(op: ir.Operation, a: ir.Value) -> Inverse:
    return Inverse(Matrix(a), tuple(map(Matrix.of, routine("getrf", a))), _if_singular(op))


def _times(operator: Operator, b: ir.Value) -> ir.Value:
    """The product with a matrix or a vector."""
    if b.type.rank == 2:
        return (operator @ Matrix(b)).tensor
    column = cellwise(
        lambda _, cell: cell, Matrix(zeros(b.type.element_type, build.size(b, 0), build.index(1))), Matrix.of(b).T
    )
    return (operator @ column).T.reduced().held


def _smaller(a: ir.Value) -> ir.Value:
    return build.integer("minui", build.size(a, DOWN), build.size(a, ACROSS))


@defines("enzyme.solve")
def solve(op: ir.Operation, a: ir.Value, b: ir.Value) -> list[ir.Value]:
    return [_times(_inverse(op, a), b)]


@defines("enzyme.triangular_solve")
def triangular_solve(op: ir.Operation, a: ir.Value, b: ir.Value) -> list[ir.Value]:
    return [_times(Triangle.of(op, Matrix(a)).inverse(_if_singular(op)), b)]


@defines("enzyme.inverse")
def inverse(op: ir.Operation, a: ir.Value) -> list[ir.Value]:
    one, zero = (build.constant(a.type.element_type, number) for number in (1, 0))
    return [(_inverse(op, a) @ cellwise(lambda _: build.select(is_on_diagonal(), one, zero), Matrix(a))).tensor]


def _over_pivots(a: ir.Value, starts: Sequence[float], step: Definition) -> list[ir.Value]:
    """Fold `step(pivot, *carried)` over numbers whose product is the determinant."""
    factors, swaps = routine("getrf", a, failure=_SINGULAR)

    def visit(i: ir.Value, carried: list[ir.Value]) -> Sequence[ir.Value]:
        pivot, stays = build.extract(factors, [i, i]), build.compare("eq", _swap(swaps, i), i)
        return step(build.select(stays, pivot, apply("arith.negf", pivot)), *carried)

    return build.fold(build.index(0), _smaller(a), [build.constant(a.type.element_type, x) for x in starts], visit)


def _swap(swaps: ir.Value, i: ir.Value) -> ir.Value:
    return build.cast_index(build.extract(swaps, [i]), i.type)


@defines("enzyme.det")
def det(op: ir.Operation, a: ir.Value) -> list[ir.Value]:
    return _over_pivots(a, [1], lambda pivot, product: [apply("arith.mulf", product, pivot)])


@defines("enzyme.slogdet")
def slogdet(op: ir.Operation, a: ir.Value) -> list[ir.Value]:
    def step(pivot: ir.Value, sign: ir.Value, total: ir.Value) -> list[ir.Value]:
        sign = build.select(apply("OLT", pivot, 0), apply("arith.negf", sign), sign)
        sign = build.select(apply("OEQ", pivot, 0), build.constant(sign.type, 0), sign)
        return [sign, apply("arith.addf", total, apply("math.log", apply("math.absf", pivot)))]

    return _over_pivots(a, [1, 0], step)


@defines("enzyme.lu")
def lu(op: ir.Operation, a: ir.Value) -> list[ir.Value]:
    factors, swaps = routine("getrf", Matrix(a).T.tensor, failure=_SINGULAR)
    rows, integer = build.size(a, DOWN), swaps.type.element_type

    def number(i: ir.Value, order: list[ir.Value]) -> list[ir.Value]:
        return [build.insert(build.cast_index(i, integer), order[0], [i])]

    def exchange(i: ir.Value, order: list[ir.Value]) -> list[ir.Value]:
        j = _swap(swaps, i)
        first, second = (build.extract(order[0], [each]) for each in (i, j))
        return [build.insert(first, build.insert(second, order[0], [i]), [j])]

    order = build.fold(build.index(0), rows, [zeros(integer, rows)], number)
    return [Matrix(factors).T.tensor, *build.fold(build.index(0), _smaller(a), order, exchange)]


@defines("enzyme.cholesky")
def cholesky(op: ir.Operation, a: ir.Value) -> list[ir.Value]:
    return routine("potrf", a, failure="the matrix is not positive definite", quiet=has_flag(op, "quiet"))


defines("enzyme.qr")(lambda op, a: routine("geqrf", a))
defines("enzyme.eigh")(lambda op, a: routine("syev", a, quiet=has_flag(op, "quiet")))
defines("enzyme.svd")(lambda op, a: routine("gesvd", a, quiet=has_flag(op, "quiet")))
