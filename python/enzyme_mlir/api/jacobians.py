"""Jacobians: a column for each run of forward mode, or a row for each run of reverse mode, whichever takes fewer."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.api import values
from enzyme_mlir.api.primal import Primal
from enzyme_mlir.api.transformations import Derivative, gradient_function
from enzyme_mlir.api.values import Tree, element_of, one_or_all, shape_of
from enzyme_mlir.support import build
from enzyme_mlir.support.errors import InputError

_REVERSE_COST = 2
"""A run of reverse mode takes about as long as this many of forward mode."""


@dataclass(frozen=True)
class _Side:
    """An input or an output."""

    type: ir.Type
    sizes: list[ir.Value]

    @staticmethod
    def of(value: ir.Value) -> _Side:
        return _Side(value.type, values.sizes(value))

    def filled(self, real: float) -> ir.Value:
        pairs = zip(self.sizes, shape_of(self.type), strict=True)
        return values.filled(self.type, [size for size, static in pairs if static == build.DYNAMIC], real)

    def one_hot(self, indices: Sequence[ir.Value]) -> ir.Value:
        one = values.number(element_of(self.type), 1)
        if not isinstance(self.type, ir.ShapedType):
            return one
        seed = self.filled(0)
        if not values.is_buffer(self.type):
            return build.value("tensor.insert", [one, seed, *indices], self.type)
        build.store(one, seed, indices)
        return seed


class _Blocks:
    """For each output and input, an array with the axes of the one and then those of the other."""

    def __init__(self, primal: Primal, arguments: list[ir.Value], wrt: Sequence[int], outputs: list[_Side]) -> None:
        self._primal, self._arguments, self._wrt = primal, arguments, wrt
        self._outputs, self._inputs = outputs, [_Side.of(arguments[position]) for position in wrt]
        self._blocks = [[_new_block(output, input_) for input_ in self._inputs] for output in outputs]

    def by_columns(self) -> None:
        for column, (position, side) in enumerate(zip(self._wrt, self._inputs, strict=True)):
            with build.loop_nest(side.sizes) as indices:
                seed = side.one_hot(indices)
                _, tangents = self._primal.forward(self._arguments, {position: seed}, with_outputs=False)
                for row, tangent in zip(self._blocks, tangents, strict=True):
                    _write(tangent, row[column], [], indices)
                values.release([seed, *tangents])

    def by_rows(self) -> None:
        for row, side in zip(self._blocks, self._outputs, strict=True):
            with build.loop_nest(side.sizes) as indices:
                seeds = [side.one_hot(indices) if other is side else other.filled(0) for other in self._outputs]
                _, adjoints = self._primal.reverse(self._arguments, seeds, self._wrt, with_outputs=False)
                for block, adjoint in zip(row, adjoints, strict=True):
                    _write(adjoint, block, indices, [])
                values.release([*seeds, *adjoints])

    def by_whichever_is_shorter(self) -> None:
        columns, rows = _static_count(self._inputs), _static_count(self._outputs)
        if columns is not None and rows is not None:
            self.by_columns() if columns <= _REVERSE_COST * rows else self.by_rows()
        elif columns is not None and columns <= _REVERSE_COST:
            self.by_columns()
        elif rows == 1:
            self.by_rows()
        else:
            reverse_cost = build.integer("muli", _count(self._outputs), _REVERSE_COST)
            choice = build.op("scf.if", [build.compare("sle", _count(self._inputs), reverse_cost)], [], 2)
            for region, mode in enumerate((self.by_columns, self.by_rows)):
                with ir.InsertionPoint(build.add_block(choice, region=region)):
                    mode()
                    build.op("scf.yield")

    def finish(self) -> list[list[ir.Value]]:
        return [[_scalar_if_rankless(block) for block in row] for row in self._blocks]


def _new_block(output: _Side, input_: _Side) -> ir.Value:
    first, second = element_of(output.type), element_of(input_.type)
    element = first if first == second else ir.F64Type.get() if 64 in (first.width, second.width) else ir.F32Type.get()
    return values.new_buffer(shape_of(output.type) + shape_of(input_.type), element, output.sizes + input_.sizes)


def _write(part: ir.Value, block: ir.Value, before: list[ir.Value], after: list[ir.Value]) -> None:
    with values.each_cell(part) as indices:
        entry, element = values.cell(part, indices), block.type.element_type
        entry = entry if entry.type == element else build.value("arith.extf", [entry], element)
        build.store(entry, block, [*before, *indices, *after])


def _scalar_if_rankless(block: ir.Value) -> ir.Value:
    if block.type.rank:
        return block
    scalar = build.load(block)
    build.dealloc(block)
    return scalar


def _static_count(sides: list[_Side]) -> int | None:
    shapes = [shape_of(side.type) for side in sides]
    return None if any(build.DYNAMIC in shape for shape in shapes) else sum(map(math.prod, shapes))


def _count(sides: list[_Side]) -> ir.Value:
    return functools.reduce(functools.partial(build.integer, "addi"), (values.product(side.sizes) for side in sides))


def _require_real(primal: Primal, wrt: Sequence[int]) -> None:
    types = [*primal.float_outputs, *(primal.inputs[position] for position in wrt)]
    if any(isinstance(element_of(type_), ir.ComplexType) for type_ in types):
        raise InputError(
            primal.function.location,
            f"no single matrix holds the derivative of '{primal.name}', which is over complex numbers",
            hint="use jvp or vjp, or pass the real and imaginary parts apart",
        )


def _output_sides(primal: Primal, arguments: list[ir.Value]) -> list[_Side]:
    """Only a run of the function tells the shape of a dynamic result."""
    results = list(filter(values.is_differentiable, map(values.contiguous, primal.type.results)))
    if any(build.DYNAMIC in shape_of(type_) for type_ in results):
        outputs = primal.evaluate(arguments)
        sides = [_Side.of(output) for output in outputs]
        values.release(outputs)
    else:
        sides = [_Side(type_, [build.index(size) for size in shape_of(type_)]) for type_ in results]
        sides += [_Side.of(arguments[position]) for position in primal.out]
    return [side for side in sides if values.is_differentiable(side.type)]


@dataclass(frozen=True)
class Jacobian(Derivative):
    label = "jacobian"
    mode: str | None = None

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt = self.positions(primal)
        _require_real(primal, wrt)
        blocks = _Blocks(primal, arguments, wrt, _output_sides(primal, arguments))
        {"forward": blocks.by_columns, "reverse": blocks.by_rows, None: blocks.by_whichever_is_shorter}[self.mode]()
        return one_or_all([self.like_wrt(row) for row in blocks.finish()])


@dataclass(frozen=True)
class Hessian(Derivative):
    """Forward mode over reverse mode."""

    label = "hessian"
    allows_overlap = False

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt = self.positions(primal)
        _require_real(primal, wrt)
        sides = [_Side.of(arguments[position]) for position in wrt]
        blocks = _Blocks(gradient_function(primal, self.wrt), arguments, wrt, sides)
        blocks.by_columns()
        return self.like_wrt([self.like_wrt(row) for row in blocks.finish()])
