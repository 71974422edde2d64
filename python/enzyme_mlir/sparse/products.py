"""Products of a Jacobian with several vectors at once, for a function from buffers to new buffers.

The cells of all inputs are numbered in one sequence, and so are those of the outputs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.dialect.types import shadow_type
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.symbols import Symbols, name_of, retype
from enzyme_mlir.ir.traversal import body_of, defining_op, terminator_of
from enzyme_mlir.sparse.plans import number_of, sizes_of, total


def convert(real: ir.Value, to: ir.Type) -> ir.Value:
    """From one type of float to another."""
    if real.type == to:
        return real
    if real.type.width == to.width:
        return convert(convert(real, ir.F32Type.get()), to)
    return build.value("arith.extf" if real.type.width < to.width else "arith.truncf", [real], to)


@dataclass(frozen=True)
class Side:
    """The inputs or the outputs: contiguous buffers of floats."""

    types: Sequence[ir.MemRefType]
    shapes: Sequence[Sequence[ir.Value]]

    @staticmethod
    def of(buffers: Sequence[ir.Value]) -> Side:
        return Side(build.types_of(buffers), [*map(sizes_of, buffers)])

    def counts(self) -> list[ir.Value]:
        """The cells of each buffer."""
        return [*map(build.product, self.shapes)]

    def _starts(self) -> Iterator[ir.Value]:
        counts = self.counts()
        return (total(counts[:number]) for number in range(len(counts)))

    def allocated(self, width: int) -> list[ir.Value]:
        """New shadows with so many lanes."""
        return [
            build.alloc(shadow_type(type_, width), [n for axis, n in enumerate(shape) if type_.is_dynamic_dim(axis)])
            for type_, shape in zip(self.types, self.shapes, strict=True)
        ]

    def filled(self, width: int, lanes: Callable[[ir.Value], Sequence[ir.Value]]) -> list[ir.Value]:
        """The same with contents: `lanes` takes the number of a cell, and builds a float for each of its lanes."""
        shadows = self.allocated(width)
        for shadow, shape, start in zip(shadows, self.shapes, self._starts(), strict=True):
            with build.loop_nest(shape) as indices:
                for lane, real in enumerate(lanes(number_of(indices, shape, start))):
                    place = [*[build.index(lane)] * (width > 1), *indices]
                    build.store(convert(real, shadow.type.element_type), shadow, place)
        return shadows

    def flattened(self, shadows: Sequence[ir.Value], width: int, element: ir.Type) -> tuple[ir.Value, ir.Value]:
        """Take shadows over. Returns a buffer with a row for each lane and a column for each cell, and what to free."""
        count, type_ = total(self.counts()), ir.MemRefType.get([width, build.DYNAMIC], element)
        if len(shadows) == 1 and shadows[0].type.element_type == element:
            if shadows[0].type.rank == 2 and width > 1:
                return shadows[0], shadows[0]
            sizes, strides = [build.index(width), count], [count, build.index(1)]
            return build.reinterpret(shadows[0], type_, build.index(0), sizes, strides), shadows[0]
        flat = build.alloc(type_, [count])
        for shadow, shape, start in zip(shadows, self.shapes, self._starts(), strict=True):
            with build.loop_nest([build.index(width), *shape]) as (lane, *indices):
                real = convert(build.load(shadow, [*[lane] * (width > 1), *indices]), element)
                build.store(real, flat, [lane, number_of(indices, shape, start)])
            build.dealloc(shadow)
        return flat, flat


@dataclass(frozen=True)
class Function:
    """A `func.func` of one block that only reads its arguments, and fills new, contiguous buffers as its results."""

    symbols: Symbols
    op: ir.Operation
    wrt: Sequence[int]
    """The arguments that are the inputs, in the order of the columns. They are contiguous buffers of floats too."""
    strong_zero: bool = False

    @property
    def type(self) -> ir.FunctionType:
        return function_type(self.op)

    def tangents(self, arguments: Sequence[ir.Value], seeds: Sequence[ir.Value]) -> list[ir.Value]:
        """Build forward mode of width 1, which uses the seeds up. Returns the new tangents of the outputs."""
        request = self._request(
            self.op, self.wrt, (Activity.DUPNONEED,) * len(self.type.results), reverse=False, width=1
        )
        tangents = self._emit(request, arguments, dict(zip(self.wrt, seeds, strict=True)))
        for seed in seeds:
            build.dealloc(seed)
        return tangents

    def product(
        self, arguments: Sequence[ir.Value], outputs: Side, seeds: Sequence[ir.Value], width: int, *, reverse: bool
    ) -> list[ir.Value]:
        """Build a wide derivative, which uses the seeds up. Returns the new shadows of the other side."""
        if reverse:
            inputs = Side.of([arguments[position] for position in self.wrt])
            found = inputs.filled(width, lambda cell: [build.constant(ir.F32Type.get(), 0)] * width)
        else:
            found = outputs.allocated(width)
        rooms = outputs.allocated(1)
        positions = [*self.wrt, *range(len(arguments), len(arguments) + len(rooms))]
        shadows = dict(zip(positions, [*found, *seeds] if reverse else [*seeds, *found], strict=True))
        request = self._request(self._into_arguments(), positions, (), reverse=reverse, width=width)
        self._emit(request, [*arguments, *rooms], shadows)
        for buffer in (*rooms, *seeds):
            build.dealloc(buffer)
        return found

    def _request(
        self, function: ir.Operation, duals: Sequence[int], results: tuple[Activity, ...], *, reverse: bool, width: int
    ) -> Request:
        count = len(function_type(function).inputs)
        activities = tuple(Activity.DUP if position in duals else Activity.CONST for position in range(count))
        return Request(name_of(function), reverse, activities, results, width, self.strong_zero)

    def _emit(self, request: Request, arguments: Sequence[ir.Value], shadows: dict[int, ir.Value]) -> list[ir.Value]:
        operands = [each for i, it in enumerate(arguments) for each in ([it, shadows[i]] if i in shadows else [it])]
        results = derivative_type(request, function_type(self.symbols[request.function])).results
        return list(request.emit(operands, results).results)

    def _into_arguments(self) -> ir.Operation:
        """A copy that takes room for each result. Reverse mode cannot seed a returned buffer, and lanes copy one."""
        function = self.symbols.add_copy(self.op, f"{name_of(self.op)}_into")
        body = body_of(function)
        end = terminator_of(body)
        rooms = [body.add_argument(type_, function.location) for type_ in self.type.results]
        with ir.InsertionPoint(end):
            for result, room in zip(list(end.operands), rooms, strict=True):
                if (source := defining_op(result)) is not None and source.name == "memref.alloc":
                    replace(source, [room])
                else:
                    build.copy_cells(result, room)
                    build.dealloc(result)
            build.op("func.return")
        end.erase()
        retype(function, [])
        distinct = {"llvm.noalias": ir.UnitAttr.get()}
        promises = [ir.DictAttr.get(distinct if is_buffer(argument) else {}) for argument in body.arguments]
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(promises)
        return function
