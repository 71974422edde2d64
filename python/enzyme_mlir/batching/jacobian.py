"""`enzyme.jacobian`: a block for each active result and each active argument, with the result's dimensions first.

The cells of all inputs are numbered in one sequence, and so are those of the outputs. Each run of a wide derivative
seeds the next few cells of one side, and its lanes become columns in forward mode, or rows in reverse mode.

    jacobian(f)(x)        for first = 0 to the number of cells of x, by W:
                              lane k of dx = one in the cell `first + k`, and zero elsewhere
                              dy = fwddiff(f, width W)(x, dx)
                              column `first + k` of J = lane k of dy

Unless the op names a mode, reverse mode is taken if there are over twice as many inputs as outputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

from mlir import ir

from enzyme_mlir.batching.batcher import Batcher
from enzyme_mlir.batching.boundary import call_plainly
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import expect_type, function_type, refuse
from enzyme_mlir.dialect.types import shadow_type
from enzyme_mlir.interfaces.values import scalar_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.build import DYNAMIC
from enzyme_mlir.ir.symbols import users_name_of
from enzyme_mlir.ir.traversal import body_of

_WIDTH = 8
_REVERSE_COST = 2
"""A lane of reverse mode takes about as long as this many of forward mode."""


@dataclass(frozen=True)
class _Array:
    """An active argument or result. Its cells have the numbers from `start` to `stop`."""

    type: ir.Type
    sizes: list[ir.Value]
    start: ir.Value
    stop: ir.Value

    def indices(self, number: ir.Value) -> list[ir.Value]:
        rest, indices = build.integer("subi", number, self.start), list[ir.Value]()
        for size in self.sizes[:0:-1]:
            indices.insert(0, build.integer("remui", rest, size))
            rest = build.integer("divui", rest, size)
        return [rest, *indices] if self.sizes else []

    def seed(self, first: ir.Value, width: int) -> ir.Value:
        """Lane k has a one in the cell numbered `first + k`, if that is in this array."""

        def cell(indices: Sequence[ir.Value]) -> ir.Value:
            wanted = build.integer("addi", first, indices[0]) if width > 1 else first
            position = build.index(0)
            for index, size in zip(indices[width > 1 :], self.sizes, strict=True):
                position = build.integer("addi", build.integer("muli", position, size), index)
            is_seeded = build.compare("eq", build.integer("addi", self.start, position), wanted)
            return build.select(is_seeded, *(build.constant(scalar_of(self.type), number) for number in (1, 0)))

        type_ = shadow_type(self.type, width)
        if not isinstance(type_, ir.RankedTensorType):
            return cell([])
        sizes = [build.index(width)] * (width > 1) + self.sizes
        return _fill(_empty(type_, sizes), sizes, lambda indices: (cell(indices), indices))


def _shape(type_: ir.Type) -> list[int]:
    return list(type_.shape) if isinstance(type_, ir.RankedTensorType) else []


def _empty(type_: ir.Type, sizes: Sequence[ir.Value]) -> ir.Value:
    dynamic = [size for size, extent in zip(sizes, type_.shape, strict=True) if extent == DYNAMIC]
    return build.value("tensor.empty", dynamic, type_)


def _fill(
    tensor: ir.Value, sizes: Sequence[ir.Value], entry: Callable[[list[ir.Value]], tuple[ir.Value, list[ir.Value]]]
) -> ir.Value:
    """Insert an entry for each cell of `sizes`; `entry` gives its value and its place."""

    def insert(indices: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
        value, place = entry(indices)
        return [build.insert(value, carried[0], place)]

    return build.fold_nest(sizes, [tensor], insert)[0]


def _numbered(types: Sequence[ir.Type], values: Callable[[], Sequence[ir.Value]]) -> list[_Array]:
    """`values` is called only if a shape is dynamic."""
    found = values() if any(DYNAMIC in _shape(type_) for type_ in types) else []
    arrays, start = [], build.index(0)
    for position, type_ in enumerate(types):
        extents = enumerate(_shape(type_))
        sizes = [build.size(found[position], axis) if n == DYNAMIC else build.index(n) for axis, n in extents]
        stop = build.integer("addi", start, reduce(lambda a, b: build.integer("muli", a, b), sizes, build.index(1)))
        arrays.append(_Array(type_, sizes, start, stop))
        start = stop
    return arrays


def _static_count(arrays: Sequence[_Array]) -> int | None:
    shapes = [_shape(array.type) for array in arrays]
    return None if any(DYNAMIC in shape for shape in shapes) else sum(map(math.prod, shapes))


class _Jacobian:
    def __init__(self, request: Request, primal: ir.Operation, arguments: list[ir.Value]) -> None:
        self._request, self._type, self._arguments = request, function_type(primal), arguments
        inputs = _active(arguments, request.arguments)
        self._inputs = _numbered(build.types_of(inputs), lambda: inputs)
        self._outputs = _numbered(
            _active(self._type.results, request.results),
            lambda: _active(call_plainly(primal, arguments), request.results),
        )

    def build(self, mode: str | None) -> list[ir.Value]:
        if mode is not None:
            return self._sweep(reverse=mode == "reverse")
        columns, rows = _static_count(self._inputs), _static_count(self._outputs)
        if columns is not None and rows is not None:
            return self._sweep(reverse=columns > _REVERSE_COST * rows)
        if rows == 1 or (columns is not None and columns <= _REVERSE_COST):
            return self._sweep(reverse=rows == 1)
        is_wide = build.compare(
            "ugt", self._inputs[-1].stop, build.integer("muli", self._outputs[-1].stop, _REVERSE_COST)
        )
        types = [_block_type(row.type, column.type) for row, column in product(self._outputs, self._inputs)]
        return build.branch(is_wide, types, lambda: self._sweep(reverse=True), lambda: self._sweep(reverse=False))

    def _sweep(self, *, reverse: bool) -> list[ir.Value]:
        seeded = self._outputs if reverse else self._inputs
        width = self._request.width if self._request.width > 1 else min(_static_count(seeded) or _WIDTH, _WIDTH)
        pairs = list(product(enumerate(self._outputs), enumerate(self._inputs)))

        def run(number: ir.Value, blocks: list[ir.Value]) -> list[ir.Value]:
            first = build.integer("muli", number, width)
            found = self._derivative([array.seed(first, width) for array in seeded], width, reverse=reverse)
            return [
                _keep(found[j if reverse else i], block, row, column, first, width, reverse=reverse)
                for block, ((i, row), (j, column)) in zip(blocks, pairs, strict=True)
            ]

        blocks = [
            _empty(_block_type(row.type, column.type), row.sizes + column.sizes) for (_, row), (_, column) in pairs
        ]
        runs = build.integer("divui", build.integer("addi", seeded[-1].stop, width - 1), width)
        return build.fold(build.index(0), runs, blocks, run)

    def _derivative(self, seeds: list[ir.Value], width: int, *, reverse: bool) -> list[ir.Value]:
        argument, result = (Activity.ACTIVE, Activity.ACTIVENONEED) if reverse else (Activity.DUP, Activity.DUPNONEED)
        request = replace(
            self._request,
            reverse=reverse,
            arguments=tuple(Activity.CONST if each.is_constant else argument for each in self._request.arguments),
            results=tuple(Activity.CONSTNONEED if each.is_constant else result for each in self._request.results),
            width=width,
        )
        remaining, operands = iter(seeds), []
        for value, activity in zip(self._arguments, request.arguments, strict=True):
            operands += [value, next(remaining)] if activity.is_duplicated else [value]
        return list(request.emit([*operands, *remaining], derivative_type(request, self._type).results).results)


def _keep(
    lanes: ir.Value, block: ir.Value, row: _Array, column: _Array, first: ir.Value, width: int, *, reverse: bool
) -> ir.Value:
    """Copy into a block those lanes of a run whose seeds were in its array."""
    seeded, other = (row, column) if reverse else (column, row)

    def copy_lane(number: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        lane = [build.integer("subi", number, first)] if width > 1 else []
        place = seeded.indices(number)

        def entry(indices: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
            value, element = lanes, block.type.element_type
            if isinstance(lanes.type, ir.RankedTensorType):
                value = build.extract(lanes, [*lane, *indices])
            value = value if value.type == element else build.value("arith.extf", [value], element)
            return value, place + indices if reverse else indices + place

        return [_fill(carried[0], other.sizes, entry)]

    start = build.integer("maxsi", first, seeded.start)
    stop = build.integer("minsi", build.integer("addi", first, width), seeded.stop)
    return build.fold(start, stop, [block], copy_lane)[0]


def _active(items: Sequence[ir.Value | ir.Type], activities: Sequence[Activity]) -> list[ir.Value | ir.Type]:
    return [item for item, activity in zip(items, activities, strict=True) if not activity.is_constant]


def _block_type(result: ir.Type, argument: ir.Type) -> ir.Type:
    """Its elements hold those of both exactly."""
    narrow, wide = sorted((scalar_of(result), scalar_of(argument)), key=lambda type_: type_.width)
    element = wide if narrow == wide or narrow.width < wide.width else ir.F32Type.get()
    return ir.RankedTensorType.get(_shape(result) + _shape(argument), element)


def _check(op: ir.Operation, request: Request, primal: ir.Operation, batcher: Batcher) -> None:
    type_ = function_type(primal)
    inputs, outputs = _active(type_.inputs, request.arguments), _active(type_.results, request.results)
    if not inputs or not outputs:
        raise refuse(op, "needs an argument and a result that are not constant")
    for each in (*inputs, *outputs):
        if not isinstance(each.element_type if isinstance(each, ir.RankedTensorType) else each, ir.FloatType):
            hint = "use enzyme.fwddiff or enzyme.autodiff with a width"
            raise refuse(op, f"works on real numbers and ranked tensors of them, not on {each}", hint=hint)
    blocks = [_block_type(output, input_) for output, input_ in product(outputs, inputs)]
    for position, given in enumerate(build.types_of(op.results)[: len(blocks)]):
        if not blocks[position].rank and not isinstance(given, ir.RankedTensorType):
            blocks[position] = blocks[position].element_type
    expect_type(op, ir.FunctionType.get(type_.inputs, blocks))
    if (graph := batcher.graph_of(primal)) is not None and batcher.changes_shared_memory(graph):
        hint = "make the change outside it, or use enzyme.fwddiff or enzyme.autodiff with a width"
        raise refuse(op, f"runs '{users_name_of(primal)}' several times, and that changes memory", hint=hint)


def build_jacobian(op: ir.Operation, batcher: Batcher) -> ir.Operation:
    """A function to call in place of the op. It holds requests for derivatives."""
    request = Request.of(op)
    primal = batcher.symbols[request.function]
    _check(op, request, primal, batcher)
    mode = op.attributes["mode"].value if "mode" in op.attributes else None
    if mode not in (None, "forward", "reverse"):
        raise refuse(op, f'needs the \'mode\' "forward" or "reverse", not {op.attributes["mode"]}')
    results = build.types_of(op.results)
    function = batcher.symbols.add_function(f"jacobian_{users_name_of(primal)}", build.types_of(op.operands), results)
    with ir.InsertionPoint(body_of(function)):
        blocks = _Jacobian(request, primal, list(body_of(function).arguments)).build(mode)
        pairs = zip(blocks, results, strict=True)
        build.op("func.return", [b if b.type == t else build.value("tensor.extract", [b], t) for b, t in pairs])
    return function
