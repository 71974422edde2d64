"""A copy of a buffer for each share of a loop to accumulate into. The first share has the buffer itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from mlir import ir

from enzyme_mlir.backend.loops.memory import accumulate
from enzyme_mlir.backend.loops.structure import branch
from enzyme_mlir.support import build

_CACHE_LINE = 64


def cells_of(buffer: ir.Value) -> ir.Value:
    sizes = (build.size(buffer, axis) for axis in range(buffer.type.rank))
    return reduce(lambda a, b: build.integer("muli", a, b), sizes, build.index(1))


def _padded_bytes(buffer: ir.Value) -> ir.Value:
    cell = 1 << (buffer.type.element_type.width // 8 - 1).bit_length()
    size = build.integer("muli", cells_of(buffer), cell)
    return build.integer("andi", build.integer("addi", size, _CACHE_LINE - 1), -_CACHE_LINE)


@dataclass(frozen=True)
class Copies:
    buffer: ir.Value
    arena: ir.Value  # The bytes of all the copies.

    @staticmethod
    def allocate(buffer: ir.Value, shares: ir.Value) -> Copies:
        size = build.integer("muli", _padded_bytes(buffer), build.integer("subi", shares, 1))
        return Copies(buffer, build.alloc(ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8)), [size]))

    def for_share(self, number: ir.Value) -> ir.Value:
        """The share zeroes its own copy, which brings it into the right cache."""

        def zeroed() -> list[ir.Value]:
            copy = self._copy(number)
            with build.each_cell(copy) as cell:
                build.store(build.constant(copy.type.element_type, 0), copy, cell)
            return [copy]

        return branch(build.compare("ne", number, 0), zeroed, [self.buffer])[0]

    def merge(self, shares: ir.Value) -> None:
        with build.loop_nest([build.integer("subi", shares, 1)]) as (earlier,):
            copy = self._copy(build.integer("addi", earlier, 1))
            with build.each_cell(copy) as cell:
                accumulate(build.load(copy, cell), self.buffer, cell)
        build.dealloc(self.arena)

    def _copy(self, number: ir.Value) -> ir.Value:
        offset = build.integer("muli", _padded_bytes(self.buffer), build.integer("subi", number, 1))
        return build.value("memref.view", [self.arena, offset, *build.dynamic_sizes(self.buffer)], self.buffer.type)
