"""A copy of a buffer for each share of a loop to accumulate into. The first share has the buffer itself."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce

from mlir import ir
from mlir.dialects import arith, memref

from enzyme_mlir.analysis.aliases import has_extent
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.accumulations import accumulate
from enzyme_mlir.ir.loops import branch_or, count, keep_as_written
from enzyme_mlir.ir.sizes import size_of

_CACHE_LINE = 64


def cells_of(buffer: ir.Value) -> ir.Value:
    sizes = (build.size(buffer, axis) for axis in range(buffer.type.rank))
    return reduce(lambda a, b: build.integer("muli", a, b), sizes, build.index(1))


def _padded_bytes(buffer: ir.Value) -> ir.Value:
    cell = size_of(buffer.type.element_type)
    size = build.integer("muli", cells_of(buffer), cell)
    return build.integer("andi", build.integer("addi", size, _CACHE_LINE - 1), -_CACHE_LINE)


def _is_nonzero(term: ir.Value) -> ir.Value:
    """Among the cells of one of C's arrays may be other data, which even an addition of zero must not touch."""
    differs = ir.IntegerAttr.get(llvm.integer(), arith.CmpFPredicate.UNE)
    return build.value("arith.cmpf", [term, build.constant(term.type, 0)], llvm.integer(1), predicate=differs)


@dataclass(frozen=True)
class Copies:
    buffer: ir.Value
    arena: ir.Value  # The bytes of all the copies.

    @staticmethod
    def allocate(buffer: ir.Value, shares: ir.Value) -> Copies:
        size = build.integer("muli", _padded_bytes(buffer), build.integer("subi", shares, 1))
        return Copies(buffer, build.alloc(ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8)), [size]))

    def for_share(self, number: ir.Value) -> ir.Value:
        """Build the buffer that a share adds to. The share zeroes its own copy, which brings it into its cache."""

        def zeroed() -> list[ir.Value]:
            cells = self._flat_copy(number)
            with build.each_cell(cells) as cell:
                build.store(build.constant(cells.type.element_type, 0), cells, cell)
            return [self._copy(number, self.buffer.type, build.dynamic_sizes(self.buffer))]

        return branch_or(build.compare("ne", number, 0), zeroed, [self.buffer])[0]

    def merge(self, shares: ir.Value) -> None:
        """Add the copies to the buffer, in order, and free them."""

        def add(number: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            copy = self._flat_copy(number)
            target = memref.reinterpret_cast(
                copy.type, self.buffer, [], [cells_of(copy)], [], [0], [build.DYNAMIC], [1]
            )

            def add_cell(cell: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
                term = build.load(copy, [cell])
                with nullcontext() if has_extent(self.buffer) else build.when(_is_nonzero(term)):
                    accumulate(term, target, [cell])
                return []

            # It waits for another core's cache, so vectors would only cost time to compile.
            keep_as_written(count(build.index(0), cells_of(copy), build.index(1), [], add_cell))
            return []

        keep_as_written(count(build.index(1), shares, build.index(1), [], add))
        build.dealloc(self.arena)

    def _flat_copy(self, number: ir.Value) -> ir.Value:
        return self._copy(
            number, ir.MemRefType.get([build.DYNAMIC], self.buffer.type.element_type), [cells_of(self.buffer)]
        )

    def _copy(self, number: ir.Value, type_: ir.Type, sizes: list[ir.Value]) -> ir.Value:
        offset = build.integer("muli", _padded_bytes(self.buffer), build.integer("subi", number, 1))
        return build.value("memref.view", [self.arena, offset, *sizes], type_)
