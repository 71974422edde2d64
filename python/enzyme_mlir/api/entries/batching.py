"""Mapping a function, or a transformation of one, over the leading axis of some of its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.primal import Primal, define, require_sizes
from enzyme_mlir.api.entries.transformations import Transformation
from enzyme_mlir.api.entries.values import Tree, element_of, shape_of
from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError


@dataclass(frozen=True)
class Batch(Transformation):
    """A loop that runs `inner` on each row of the mapped arguments, and stacks the results."""

    label = "batch"
    allows_overlap = False
    inner: Transformation
    over: tuple[int, ...] | None
    """None for every parameter."""

    def _mapped(self, primal: Primal) -> Sequence[int]:
        count = len(self.inner.inputs(primal))
        mapped = range(count) if self.over is None else self.over
        if not mapped or max(mapped) >= count:
            message = f"cannot batch over the arguments {tuple(mapped)} of a function that takes {count}"
            raise InputError(primal.function.location, message)
        return mapped

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        return self.inner.extras(primal)

    def inputs(self, primal: Primal) -> list[ir.Type]:
        types = self.inner.inputs(primal)
        for position in self._mapped(primal):
            kind = ir.RankedTensorType if isinstance(types[position], ir.RankedTensorType) else ir.MemRefType
            types[position] = kind.get([build.DYNAMIC, *shape_of(types[position])], element_of(types[position]))
        return types

    def checked(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        """Each lane checks its own arguments."""
        return self.emit(primal, arguments)

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        mapped, types = self._mapped(primal), self.inner.inputs(primal)
        function, tree = define(
            primal.symbols, f"{primal.name}_lane", types, lambda row: self.inner.checked(primal, row)
        )
        count = build.size(arguments[mapped[0]], 0)
        for position in mapped[1:]:
            message = f"argument {position} must have as long a leading axis as argument {mapped[0]}"
            require(build.compare("eq", build.size(arguments[position], 0), count), "argument", message)

        def run(lane: ir.Value) -> list[ir.Value]:
            rows = {position: _row(arguments[position], lane, types[position]) for position in mapped}
            results = build.call(function, [rows.get(i, argument) for i, argument in enumerate(arguments)])
            values.release(list(rows.values()))
            return results

        result_types = build.types_of(values.leaves(tree))
        if any(build.DYNAMIC in shape_of(type_) for type_ in result_types):
            message = "the results of an empty batch have no known shape"
            require(build.compare("ne", count, 0), "argument", message)
            first = run(build.index(0))
            extents = [values.sizes(result) for result in first]
        else:
            first, extents = [], [[build.index(size) for size in shape_of(type_)] for type_ in result_types]
        stacks = [
            values.new_buffer([build.DYNAMIC, *shape_of(type_)], element_of(type_), [count, *sizes])
            for type_, sizes in zip(result_types, extents, strict=True)
        ]

        def keep(lane: ir.Value, results: list[ir.Value]) -> list[ir.Value]:
            for result, stack, sizes in zip(results, stacks, extents, strict=True):
                require_sizes(result, sizes, "the results in a batch differ in shape")
                with build.loop_nest(sizes) as indices:
                    build.store(values.cell(result, indices), stack, [lane, *indices])
            values.release(results)
            return []

        if first:
            keep(build.index(0), first)
        build.fold(build.index(int(bool(first))), count, [], lambda lane, _: keep(lane, run(lane)))
        return values.rebuild(tree, iter(stacks))


def _row(stack: ir.Value, lane: ir.Value, type_: ir.Type) -> ir.Value:
    if not isinstance(type_, ir.ShapedType):
        return values.cell(stack, [lane])
    dynamic = build.dynamic_sizes(stack)[1:]
    if values.is_buffer(type_):
        row = build.alloc(type_, dynamic)
        with build.each_cell(row) as indices:
            build.store(values.cell(stack, [lane, *indices]), row, indices)
        return row
    generator = build.op("tensor.generate", dynamic, [type_], 1)
    block = build.add_block(generator, [lane.type] * type_.rank)
    with ir.InsertionPoint(block):
        build.op("tensor.yield", [values.cell(stack, [lane, *block.arguments])])
    return generator.result
