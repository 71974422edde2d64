"""The offsets, sizes and strides of any op that names a slice of a tensor or a buffer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.ir import build

Number: TypeAlias = int | ir.Value


class Slice:
    def __init__(self, op: ir.Operation) -> None:
        groups = [list(op.attributes[f"static_{name}"]) for name in ("offsets", "sizes", "strides")]
        count = sum(group.count(build.DYNAMIC) for group in groups)
        dynamic = iter(list(op.operands)[len(op.operands) - count :])
        self.offsets, self.sizes, self.strides = (
            [next(dynamic) if number == build.DYNAMIC else number for number in group] for group in groups
        )

    @contextmanager
    def each_cell(
        self, part: ir.Value, primal: Callable[[ir.Value], ir.Value]
    ) -> Iterator[tuple[ir.Value, list[ir.Value]]]:
        """Build inside loops over a tensor of the slice's shape; gives an element, and its indices in the whole.

        `primal` gives the values of the op's operands, where we build.
        """

        def value_of(number: Number) -> ir.Value:
            return build.index(number) if isinstance(number, int) else primal(number)

        # The part may lack axes of extent 1, along which there is nothing to count.
        axes = [axis for axis, size in enumerate(self.sizes) if not isinstance(size, int) or size != 1]
        with build.loop_nest([value_of(self.sizes[axis]) for axis in axes]) as counters:
            indices = [*map(value_of, self.offsets)]
            for axis, counter in zip(axes, counters, strict=True):
                distance = build.integer("muli", counter, value_of(self.strides[axis]))
                indices[axis] = build.integer("addi", indices[axis], distance)
            remaining = iter(counters)
            yield build.extract(part, [build.index(0) if n == 1 else next(remaining) for n in part.type.shape]), indices
