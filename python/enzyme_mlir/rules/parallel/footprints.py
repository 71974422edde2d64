"""How far apart two iterations of a loop must be for their reads not to meet.

Along each axis of an array a read has a *window*, between bounds of the form `scale * i + constant` in the loop's
induction variable. If all the windows along one axis move at one speed, they part after a known number of iterations.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.interfaces.facts import Cell
from enzyme_mlir.ir.loops import CountedLoop
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import constant_of, defining_op, is_defined_in
from enzyme_mlir.rules.parallel.slices import Number, Slice
from enzyme_mlir.rules.vector.accesses import WRITE_OF, Access

_STAY_INSIDE = ("memref.subview", "memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.transpose")
_DEEPEST = 8
"""How many ops to follow back from an index."""

_Bounds = dict[int, int]
"""For each scale, the least constant that is known to make an upper bound."""


@dataclass(frozen=True)
class _Window:
    """A lower bound is kept as an upper bound of the negated index."""

    above: _Bounds
    below: _Bounds

    def __add__(self, other: _Window) -> _Window:
        pairs = (self.above, other.above), (self.below, other.below)
        return _Window(*(_tightest((s + t, c + d) for s, c in a.items() for t, d in b.items()) for a, b in pairs))

    def __mul__(self, factor: int) -> _Window:
        sides = (self.above, self.below) if factor >= 0 else (self.below, self.above)
        return _Window(*(_tightest((s * abs(factor), c * abs(factor)) for s, c in side.items()) for side in sides))


def _tightest(bounds: Iterable[tuple[int, int]]) -> _Bounds:
    return dict(sorted(bounds, reverse=True))


def _between(low: int, high: int) -> _Window:
    return _Window({0: high}, {0: -low})


def _least_of(windows: Iterable[_Window]) -> _Window:
    return _Window(_tightest(bound for window in windows for bound in window.above.items()), {})


_ANYWHERE = _Window({}, {})
Footprint = tuple[ir.Value, list[_Window]]
"""An array from outside the loop, and a window for each of its axes."""


class Footprints:
    def __init__(self, loop: CountedLoop) -> None:
        self._loop = loop

    def of_read(self, op: ir.Operation, array: ir.Value, cell: Cell | None = None) -> Footprint | None:
        """What an op reads of one of its operands. None if that could be anything."""
        if is_defined_in(array, self._loop.op):
            return self._of_view(array)
        if cell is not None:
            return array, [_ANYWHERE if at is None else self._window(at[0]) + self._window(at[1]) for at in cell]
        if op.name == "tensor.extract":
            return array, [self._window(index) for index in list(op.operands)[1:]]
        if op.name == "tensor.extract_slice":
            return self._of_slice(op)
        if op.name in WRITE_OF and isinstance(array.type.element_type, ir.FloatType):
            return self._of_vector(Access(op))
        return None

    def phases(self, footprints: Sequence[Footprint | None]) -> int | None:
        """Iterations at least this far apart read different cells. None if we know no such distance."""
        known = [footprint for footprint in footprints if footprint is not None]
        if len(known) < len(footprints) or any(array != known[0][0] for array, _ in known):
            return None
        if isinstance(type_ := known[0][0].type, ir.MemRefType) and not is_contiguous(type_):
            return None  # With strides of the user's choosing, two cells may be one.
        step, distances = int(constant_of(self._loop.bounds[2]) or 1), []
        for windows in zip(*(windows for _, windows in known), strict=True):
            for scale in windows[0].above:
                if scale and all(scale in window.above and -scale in window.below for window in windows):
                    reach = max(w.above[scale] for w in windows) + max(w.below[-scale] for w in windows)
                    distances.append(max(reach, 0) // abs(scale * step) + 1)
        return min(distances, default=None)

    def _of_view(self, view: ir.Value) -> Footprint | None:
        while (op := defining_op(view)) is not None and op.name in _STAY_INSIDE:
            view = op.operands[0]
            if not is_defined_in(view, self._loop.op):
                return self._of_slice(op) if op.name == "memref.subview" else None
        return None

    def _of_slice(self, op: ir.Operation) -> Footprint:
        part = Slice(op)
        return op.operands[0], [
            self._window(offset) + self._counting(0, size) * stride if isinstance(stride, int) else _ANYWHERE
            for offset, size, stride in zip(part.offsets, part.sizes, part.strides, strict=True)
        ]

    def _of_vector(self, access: Access) -> Footprint | None:
        if access.is_indexed or access.type.scalable:
            return None
        lanes = dict(zip(access.axes, access.type.shape, strict=True))
        return access.array, [
            self._window(at) + _between(0, lanes.get(n, 1) - 1) for n, at in enumerate(access.indices)
        ]

    def _counting(self, start: Number, stop: Number, depth: int = 0) -> _Window:
        return _Window((self._window(stop, depth) + _between(-1, -1)).above, self._window(start, depth).below)

    def _window(self, index: Number, depth: int = 0) -> _Window:
        if isinstance(index, int):
            return _between(index, index)
        if index == self._loop.counter:
            return _Window({1: 0}, {-1: 0})
        if (number := constant_of(index)) is not None:
            return self._window(int(number))
        if depth == _DEEPEST:
            return _ANYWHERE
        if (op := defining_op(index)) is None:
            owner = index.owner.owner.operation
            counts = owner.name == "scf.for" and index.arg_number == 0 and "unsignedCmp" not in owner.attributes
            return self._counting(owner.operands[0], owner.operands[1], depth + 1) if counts else _ANYWHERE
        return self._of_result(op, [self._window(each, depth + 1) for each in op.operands if each.type == index.type])

    def _of_result(self, op: ir.Operation, operands: list[_Window]) -> _Window:
        match op.name:
            case "arith.addi":
                return operands[0] + operands[1]
            case "arith.subi":
                return operands[0] + operands[1] * -1
            case "arith.muli" if (factor := constant_of(op.operands[1])) is not None:
                return operands[0] * int(factor)
            case "arith.minsi":
                return _least_of(operands)
            case "affine.apply" | "affine.min":
                formulas = op.attributes["map"].value
                windows = [_of_formula(formula, operands, formulas.n_dims) for formula in formulas.results]
                return windows[0] if len(windows) == 1 else _least_of(windows)
        return _ANYWHERE


def _of_formula(formula: ir.AffineExpr, operands: list[_Window], dimensions: int) -> _Window:
    if isinstance(formula, ir.AffineConstantExpr):
        return _between(formula.value, formula.value)
    if isinstance(formula, ir.AffineDimExpr | ir.AffineSymbolExpr):
        return operands[formula.position + dimensions * isinstance(formula, ir.AffineSymbolExpr)]
    if isinstance(formula, ir.AffineAddExpr):
        return _of_formula(formula.lhs, operands, dimensions) + _of_formula(formula.rhs, operands, dimensions)
    if isinstance(formula, ir.AffineMulExpr) and isinstance(formula.rhs, ir.AffineConstantExpr):
        return _of_formula(formula.lhs, operands, dimensions) * formula.rhs.value
    return _ANYWHERE
