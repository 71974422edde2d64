"""An array, while a program is lowered. It has one of three forms.

    Cells      a scalar for each cell. Every small array is this, so the state of a small system stays in registers
    Stored     a tensor
    Formula    how to compute a cell from cells of other arrays. It has no IR until it is read

`nest` runs a step over a box of iterations. A small box is unrolled. Any other is one `linalg.generic`, whose inputs
are the tensors behind the formulas that it reads. So a derivative tapes those tensors, and nothing in between:

    %a = broadcast %v;  %b = %a * %m;  %c = sum(tanh(%b))        %c = generic ins(%v, %m) { c += tanh(v[j] * m[i, j]) }
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.stablehlo.indices import Index, Number, dynamic, static, value_of
from enzyme_mlir.frontend.stablehlo.scalars import type_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.rules.linalg.builders import counter, generic

Shape = tuple[Number, ...]
Cell = tuple[Any, ...]
"""A `Number` for each axis. In a generic, each is 0 or an affine expression of its loops."""
Read = tuple["Array", Cell]
Step = Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]]
"""From the cells that an iteration reads, and the totals so far, to the next totals."""

MOST_CELLS = 16
"""Of a small array. Scalars for more would take longer to compile than a loop does."""
_STEPS_PER_CELL = 4
"""The most, on average, that an unrolled nest may take."""


def is_small(shape: Iterable[Number], times: int = 1) -> bool:
    extents = [*shape]
    return not dynamic(extents) and math.prod(static(extents)) <= MOST_CELLS * times


def tensor_type(shape: Iterable[Number], dtype: str) -> ir.Type:
    return ir.RankedTensorType.get(static(shape), type_of(dtype))


def blank(shape: Sequence[Number], dtype: str) -> ir.Value:
    return build.value("tensor.empty", dynamic(shape), tensor_type(shape, dtype))


class Array:
    """`dtype` is the type of a cell as StableHLO spells it, which tells unsigned integers from signed ones."""

    def __init__(self, shape: Iterable[Number], dtype: str, tensor: ir.Value | None = None) -> None:
        self.shape, self.dtype, self._tensor = tuple(shape), dtype, tensor
        self._home = ir.InsertionPoint.current.block

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, *cell: Number) -> ir.Value:
        """One cell, wherever that is read."""
        tensor, kept = self.tensor(), [extent != 1 for extent in self.shape]
        if (source := _before_expansion(tensor, squeezed(self.shape))) is not None:
            tensor, cell = source, tuple(compress(cell, kept))
        return build.extract(tensor, [*map(value_of, cell)])

    def tensor(self) -> ir.Value:
        """It is built once, outside any loop that the array is outside of."""
        if self._tensor is None:
            point = ir.InsertionPoint.current
            while point.block != self._home:
                point = ir.InsertionPoint(point.block.owner)
            with point:
                self._tensor = self._build()
        return self._tensor

    def settled(self) -> Array:
        """The same array, computed now."""
        return self

    def _build(self) -> ir.Value:
        raise NotImplementedError


class Stored(Array):
    def __init__(self, tensor: ir.Value, dtype: str, shape: Iterable[Number] | None = None) -> None:
        super().__init__(shape_of(tensor) if shape is None else shape, dtype, tensor)
        self.with_halo: dict[object, Array] = {}
        """The copies that `rolls` has made, by the value whose rolls each serves."""


class Cells(Array):
    """`values` are in the order of the rows."""

    def __init__(
        self, shape: Iterable[Number], dtype: str, values: Iterable[ir.Value], tensor: ir.Value | None = None
    ) -> None:
        super().__init__(shape, dtype, tensor)
        self.values = list(values)

    def at(self, *cell: Number) -> ir.Value:
        if dynamic(cell):
            return super().at(*cell)
        return self.values[np.ravel_multi_index(static(cell), static(self.shape))]

    def _build(self) -> ir.Value:
        if not self.values:
            return blank(self.shape, self.dtype)
        return build.value("tensor.from_elements", self.values, tensor_type(self.shape, self.dtype))


class Formula(Array):
    """`reads` names the cells that one cell needs, and `compute` takes that cell and their values."""

    def __init__(
        self,
        shape: Iterable[Number],
        dtype: str,
        reads: Callable[[Cell], Sequence[Read]],
        compute: Callable[[Cell, list[ir.Value]], ir.Value],
    ) -> None:
        super().__init__(shape, dtype)
        self.reads, self.compute, self.location = reads, compute, ir.Location.current

    def at(self, *cell: Number) -> ir.Value:
        return _evaluate([(self, cell)], {})[0]

    def settled(self) -> Array:
        return Stored(self.tensor(), self.dtype, self.shape)

    def _build(self) -> ir.Value:
        with self.location:
            cells = with_unit_axes(blank(squeezed(self.shape), self.dtype), self.shape)
            start = Stored(cells, self.dtype, self.shape)
            return _generic([start], (), lambda cell, _: [(self, cell)], lambda values, _: values)[0]


def shape_of(tensor: ir.Value) -> Shape:
    extents = enumerate(tensor.type.shape)
    return tuple(Index(build.size(tensor, axis)) if extent == build.DYNAMIC else extent for axis, extent in extents)


def cells_of(shape: Iterable[Number]) -> Iterable[Cell]:
    """Every cell of a static shape, row by row."""
    return np.ndindex(*static(shape))


def stored(tensor: ir.Value, dtype: str, shape: Iterable[Number] | None = None) -> Array:
    """The array that a tensor holds."""
    array = Stored(tensor, dtype, shape)
    if not is_small(array.shape):
        return array
    return Cells(array.shape, dtype, [array.at(*cell) for cell in cells_of(array.shape)], tensor)


def scalar(value: ir.Value, dtype: str) -> Array:
    return Cells((), dtype, [value])


def formula(
    shape: Sequence[Number],
    dtype: str,
    reads: Callable[[Cell], Sequence[Read]],
    compute: Callable[[Cell, list[ir.Value]], ir.Value],
) -> Array:
    """A `Formula`, or its cells if it is small."""
    array = Formula(shape, dtype, reads, compute)
    if is_small(shape):
        return Cells(shape, dtype, _evaluate([(array, cell) for cell in cells_of(shape)], {}))
    return array


def mapped(function: Callable[..., ir.Value], dtype: str, *arrays: Array, shape: Shape | None = None) -> Array:
    """A function of the arrays' cells. An array of rank 0 stands for any shape."""
    shape = max((each.shape for each in arrays), key=len) if shape is None else shape
    return formula(
        shape, dtype, lambda cell: [(each, cell[: each.rank]) for each in arrays], lambda _, values: function(*values)
    )


def viewed(array: Array, shape: Sequence[Number], axes: Sequence[int | None]) -> Array:
    """A broadcast or a transpose. `axes` has, for each axis of `array`, the new axis that runs along it."""

    def reads(cell: Cell) -> list[Read]:
        pairs = zip(axes, array.shape, strict=True)
        return [(array, tuple(0 if axis is None or extent == 1 else cell[axis] for axis, extent in pairs))]

    long = [axis for axis, extent in zip(axes, array.shape, strict=True) if extent != 1]
    keeps_order = long == [axis for axis, extent in enumerate(shape) if extent != 1]
    if isinstance(array, Stored) and keeps_order and static(squeezed(shape)) == static(squeezed(array.shape)):
        return stored(with_unit_axes(without_unit_axes(array), shape), array.dtype, shape)
    return formula(shape, array.dtype, reads, lambda _, values: values[0])


def filled(shape: Sequence[Number], dtype: str, value: ir.Value) -> Array:
    return viewed(scalar(value, dtype), shape, ())


def tabulated(shape: Sequence[Number], dtype: str, value_at: Callable[..., ir.Value]) -> Array:
    """An array whose cells are a function of their positions."""
    return formula(shape, dtype, lambda _: (), lambda cell, _: value_at(*map(_position, cell)))


def _position(subscript: Any) -> Number:
    return Index(counter(subscript.position)) if isinstance(subscript, ir.AffineExpr) else subscript


def nest(
    starts: Sequence[Array], extents: Sequence[Number], reads: Callable[[Cell, Cell], Sequence[Read]], step: Step
) -> list[Array]:
    """For each cell of the `starts`, which have one shape, fold `step` over the box of `extents`.

    `reads` takes the cell and the place in the box. Only a stored array may be read at a sum of these.
    """
    shape = starts[0].shape
    sources = [array for array, _ in reads((0,) * len(shape), (0,) * len(extents))]
    if not (
        all(is_small(each.shape) for each in (*starts, *sources)) and is_small([*shape, *extents], _STEPS_PER_CELL)
    ):
        tensors = _generic(starts, extents, reads, step)
        return [stored(tensor, start.dtype, shape) for tensor, start in zip(tensors, starts, strict=True)]
    results = []
    known: dict[Read, ir.Value] = {}
    for cell in cells_of(shape):
        totals = [start.at(*cell) for start in starts]
        for place in cells_of(extents):
            totals = list(step(_evaluate(reads(cell, place), known), totals))
        results.append(totals)
    return [Cells(shape, start.dtype, [totals[n] for totals in results]) for n, start in enumerate(starts)]


def _evaluate(reads: Sequence[Read], known: dict[Read, ir.Value]) -> list[ir.Value]:
    """Without recursion, since a chain of formulas may be thousands long."""
    pending = list(reversed(reads))
    while pending:
        array, cell = read = pending.pop()
        if read in known:
            continue
        if not isinstance(array, Formula):
            known[read] = array.at(*cell)
        elif missing := [each for each in array.reads(cell) if each not in known]:
            pending += [read, *reversed(missing)]
        else:
            with array.location:
                known[read] = array.compute(cell, [known[each] for each in array.reads(cell)])
    return [known[read] for read in reads]


def _tensor_reads(reads: Sequence[Read]) -> list[Read]:
    """The reads that these come down to, but for the cells that are at hand as scalars."""
    found = dict.fromkeys(pending := list(reads))
    for array, cell in pending:
        further = [read for read in array.reads(cell) if read not in found] if isinstance(array, Formula) else []
        found.update(dict.fromkeys(further))
        pending += further
    return [
        (array, cell)
        for array, cell in found
        if isinstance(array, Stored) or (isinstance(array, Cells) and not all(isinstance(each, int) for each in cell))
    ]


def _generic(
    starts: Sequence[Array], extents: Sequence[Number], reads: Callable[[Cell, Cell], Sequence[Read]], step: Step
) -> list[ir.Value]:
    """Axes of extent 1 get no loop, and are dropped from the operands, so that the maps stay plain."""
    shape = starts[0].shape
    loops = squeezed([*shape, *extents])
    numbers = iter(range(len(loops)))
    cell, place = (
        tuple(0 if extent == 1 else ir.AffineDimExpr.get(next(numbers)) for extent in box) for box in (shape, extents)
    )

    def operand(array: Array, subscripts: Cell) -> tuple[ir.Value, ir.AffineMap]:
        kept = [each for each, extent in zip(subscripts, array.shape, strict=True) if extent != 1]
        kept = [ir.AffineConstantExpr.get(each) if isinstance(each, int) else each for each in kept]
        return without_unit_axes(array), ir.AffineMap.get(len(loops), 0, kept)

    wanted = reads(cell, place)
    sources = _tensor_reads(wanted)

    def body(elements: list[ir.Value], totals: list[ir.Value]) -> Sequence[ir.Value]:
        return step(_evaluate(wanted, dict(zip(sources, elements, strict=True))), totals)

    inputs, outputs = [operand(*read) for read in sources], [operand(start, cell) for start in starts]
    op = generic(inputs, outputs, body, lambda loop: value_of(loops[loop]))
    return [with_unit_axes(result, shape) for result in op.results]


def squeezed(shape: Iterable[Number]) -> list[Number]:
    return [extent for extent in shape if extent != 1]


def _unit_groups(shape: Sequence[Number]) -> list[list[int]]:
    """Each axis whose extent is not 1, together with the others that lie next to it."""
    others = [axis for axis, extent in enumerate(shape) if extent != 1]
    ends = [*others[1:], len(shape)] if others else []
    return [[*range(start, end)] for start, end in zip([0, *ends], ends, strict=False)]


def without_unit_axes(array: Array) -> ir.Value:
    return collapse(array.tensor(), squeezed(array.shape), _unit_groups(array.shape))


def with_unit_axes(tensor: ir.Value, shape: Sequence[Number]) -> ir.Value:
    return expand(tensor, shape, _unit_groups(shape))


def _reassociation(groups: Sequence[Sequence[int]]) -> ir.Attribute:
    return ir.Attribute.parse(str([list(group) for group in groups]))


def _before_expansion(tensor: ir.Value, shape: Sequence[Number]) -> ir.Value | None:
    """The tensor of this shape that has just been expanded to give this one, if any."""
    maker = defining_op(tensor)
    if maker is None or maker.name != "tensor.expand_shape" or len(dynamic(shape)) > 1:
        return None
    return maker.operands[0] if maker.operands[0].type.shape == static(shape) else None


def collapse(tensor: ir.Value, shape: Sequence[Number], groups: Sequence[Sequence[int]]) -> ir.Value:
    """Join each group of axes into one."""
    if len(shape) == tensor.type.rank:
        return tensor
    if (source := _before_expansion(tensor, shape)) is not None:
        return source
    type_ = ir.RankedTensorType.get(static(shape), tensor.type.element_type)
    return build.value("tensor.collapse_shape", [tensor], type_, reassociation=_reassociation(groups))


def expand(tensor: ir.Value, shape: Sequence[Number], groups: Sequence[Sequence[int]]) -> ir.Value:
    """Split each axis into a group."""
    if len(shape) == tensor.type.rank:
        return tensor
    type_, extents = ir.RankedTensorType.get(static(shape), tensor.type.element_type), static(shape)
    attributes = {"reassociation": _reassociation(groups), "static_output_shape": ir.DenseI64ArrayAttr.get(extents)}
    return build.value("tensor.expand_shape", [tensor, *dynamic(shape)], type_, **attributes)
