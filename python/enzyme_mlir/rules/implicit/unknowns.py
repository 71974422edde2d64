"""The unknowns of an implicit function as parts of one vector of `f64`, and the two marked calls on that vector."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.memrefs import VIEW, is_contiguous, is_strided
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.rules.implicit.numbers import Array, Number, vector_type, vectors
from enzyme_mlir.rules.implicit.settings import Settings
from enzyme_mlir.support.errors import InputError

Cells = Callable[[Number], Number]
"""Gives the number at each position of the flat vector."""


@dataclass(frozen=True)
class Part:
    """A number, a tensor, a buffer or a C array. `sizes` are its extents, and `start` its place in the vector."""

    type: ir.Type
    element: ir.Type
    sizes: Sequence[ir.Value]
    start: Number

    @property
    def is_memory(self) -> bool:
        return isinstance(self.type, ir.MemRefType) or llvm.is_pointer(self.type)

    def read(self, value: ir.Value, put: Callable[[Number, Number], None]) -> None:
        """Call `put` on the position and the contents of each cell."""
        array, get = self._array(value), build.load if self.is_memory else build.extract
        with build.loop_nest(self.sizes) as indices:
            cell = value if isinstance(self.type, ir.FloatType) else get(array, indices)
            put(self._position(indices), Number(_converted(cell, ir.F64Type.get())))

    def write(self, cells: Cells, memory: ir.Value) -> None:
        """Set each cell of a buffer or a C array."""
        array = self._array(memory)
        with build.loop_nest(self.sizes) as indices:
            build.store(self._cell(cells, indices), array, indices)

    def make(self, cells: Cells, owned: list[ir.Value]) -> ir.Value:
        """A new value of this type. What the caller must free is added to `owned`."""
        if isinstance(self.type, ir.FloatType):
            return self._cell(cells, [])
        shape = [build.DYNAMIC] if llvm.is_pointer(self.type) else self.type.shape
        dynamic = [size for size, extent in zip(self.sizes, shape, strict=True) if extent == build.DYNAMIC]
        if not self.is_memory:
            empty = build.value("tensor.empty", dynamic, self.type)
            return build.fold_nest(self.sizes, [empty], lambda at, t: [build.insert(self._cell(cells, at), t[0], at)])[
                0
            ]
        owned.append(buffer := build.alloc(ir.MemRefType.get(shape, self.element), dynamic))
        self.write(cells, buffer)
        cast = VIEW if llvm.is_pointer(self.type) else "memref.cast"
        return buffer if buffer.type == self.type else build.value(cast, [buffer], self.type)

    def views_of(self, flat: Sequence[ir.Value]) -> list[ir.Value] | None:
        """Whole vectors as values of this type, if that needs no copies."""
        if llvm.is_pointer(self.type) and isinstance(self.element, ir.F64Type):
            return [build.value(VIEW, [each], self.type) for each in flat]
        return list(flat) if self.type == vector_type() else None

    def _array(self, value: ir.Value) -> ir.Value:
        cells = ir.MemRefType.get([build.DYNAMIC], self.element)
        return build.value(VIEW, [value], cells) if llvm.is_pointer(value.type) else value

    def _cell(self, cells: Cells, indices: Sequence[ir.Value]) -> ir.Value:
        return _converted(cells(self._position(indices)).value, self.element)

    def _position(self, indices: Sequence[ir.Value]) -> Number:
        position = Number(0)
        for size, index in zip(self.sizes, indices, strict=True):
            position = position * Number(size) + Number(index)
        return self.start + position


def _converted(number: ir.Value, to: ir.Type) -> ir.Value:
    if number.type == to:
        return number
    return build.value("arith.extf" if to.width > number.type.width else "arith.truncf", [number], to)


@dataclass(frozen=True)
class Extent:
    """What a pointer does not tell of its array."""

    element: ir.Type
    count: ir.Value


class Layout:
    """The parts of one flat vector. Each kind is a type and the type of its cells."""

    def __init__(self, kinds: Sequence[tuple[ir.Type, ir.Type]], sizes: Sequence[ir.Value]) -> None:
        self._kinds, self.sizes = kinds, list(sizes)
        self.parts: list[Part] = []
        self.size, remaining = Number(0), iter(sizes)
        for type_, element in kinds:
            rank = type_.rank if isinstance(type_, ir.ShapedType) else int(llvm.is_pointer(type_))
            self.parts.append(part := Part(type_, element, [next(remaining) for _ in range(rank)], self.size))
            self.size += Number(build.product(part.sizes))

    @staticmethod
    def of(values: Sequence[ir.Value], extents: dict[ir.Value, Extent]) -> Layout:
        """That of these unknowns. Each pointer among them has one of the `extents`."""
        kinds, sizes = [], []
        for value in values:
            type_, extent = value.type, extents.get(value)
            kinds.append((type_, extent.element if extent else getattr(type_, "element_type", type_)))
            _check(*kinds[-1])
            sizes += [Number(extent.count).at_least(0).value] if extent else []
            sizes += [build.size(value, axis) for axis in range(getattr(type_, "rank", 0))]
        return Layout(kinds, sizes)

    def with_sizes(self, sizes: Sequence[ir.Value]) -> Layout:
        """The same layout in another function, which has been passed the `sizes`."""
        return Layout(self._kinds, sizes)

    @property
    def bits(self) -> int:
        return min((part.element.width for part in self.parts), default=64)

    def require_shapes(self, values: Sequence[ir.Value], message: str) -> None:
        """Stop the program if a tensor among these values does not fit its part."""
        for part, value in zip(self.parts, values, strict=True):
            for axis, size in enumerate(() if part.is_memory else part.sizes):
                build.require(build.compare("eq", build.size(value, axis), size), message)

    def gather(self, values: Sequence[ir.Value], flat: Array) -> None:
        """Copy the unknowns to the vector."""
        for part, value in zip(self.parts, values, strict=True):
            part.read(value, flat.__setitem__)

    @contextmanager
    def copies(self, cells: Cells) -> Iterator[list[ir.Value]]:
        """New unknowns with these contents, which last until the end of the `with`."""
        owned: list[ir.Value] = []
        yield [part.make(cells, owned) for part in self.parts]
        for buffer in owned:
            build.dealloc(buffer)

    def hide(self, values: Sequence[ir.Value]) -> None:
        """Fill the unknowns in memory with NaN. A residual that reads them under another name then shows it."""
        for part, value in zip(self.parts, values, strict=True):
            if part.is_memory:
                part.write(lambda _: Number(float("nan")), value)

    def scatter(self, cells: Cells, values: Sequence[ir.Value]) -> list[ir.Value]:
        """Give the unknowns new contents: in place if they are in memory, and else as the values that are returned."""
        for part, value in zip(self.parts, values, strict=True):
            if part.is_memory:
                part.write(cells, value)
        return [
            value if part.is_memory else part.make(cells, []) for part, value in zip(self.parts, values, strict=True)
        ]


def _check(type_: ir.Type, element: ir.Type) -> None:
    is_plain = isinstance(type_, ir.FloatType | ir.RankedTensorType) or llvm.is_pointer(type_)
    if not isinstance(element, ir.F32Type | ir.F64Type) or not (is_plain or _may_be_contiguous(type_)):
        hint = "use f32 or f64, alone or in a ranked tensor or a memref whose layout allows it to be contiguous"
        raise InputError(ir.Location.current, f"the unknown of an implicit function cannot be a '{type_}'", hint=hint)


def _may_be_contiguous(type_: ir.Type) -> bool:
    if not isinstance(type_, ir.MemRefType) or not is_strided(type_) or type_.memory_space is not None:
        return False
    if is_contiguous(type_):
        return True
    strides, offset = type_.get_strides_and_offset()
    dense, _ = ir.MemRefType.get(type_.shape, type_.element_type).get_strides_and_offset()
    return all(own in (build.DYNAMIC, needed) for own, needed in zip([offset, *strides], [0, *dense], strict=True))


def add_residual(symbols: Symbols, name: str, parameters: Sequence[ir.Type]) -> ir.Operation:
    """An empty function of two vectors that overlap nothing else, and of these parameters."""
    function = symbols.add_function(name, [vector_type(), vector_type(), *parameters], [])
    apart = ir.DictAttr.get({"llvm.noalias": ir.UnitAttr.get()})
    function.attributes["arg_attrs"] = ir.ArrayAttr.get([apart, apart, *[ir.DictAttr.get()] * len(parameters)])
    return function


@contextmanager
def filling(function: ir.Operation) -> Iterator[list[ir.Value]]:
    """Build the body of a function without results; gives its arguments."""
    with ir.InsertionPoint(body_of(function)):
        yield list(body_of(function).arguments)
        build.op("func.return")


def call_solver(solver: ir.Operation, operands: Sequence[ir.Value], unknowns: Sequence[int]) -> list[ir.Value]:
    """`unknowns` are positions among the operands and then the results. They get no derivative from this call."""
    results = solver.attributes["function_type"].value.results
    attributes = {marks.SOLVER: ir.DenseI64ArrayAttr.get(list(unknowns)), "callee": llvm.symbol_reference(solver)}
    return list(build.op("func.call", operands, results, **attributes).results)


def call_residual(residual: ir.Operation, root: Array, parameters: Sequence[ir.Value], settings: Settings) -> None:
    """Give `root` its derivative. The function comes from `add_residual`, and writes its second vector."""
    with vectors(1, root.size) as (r,):
        attributes = {marks.ROOT: settings.attribute(), "callee": llvm.symbol_reference(residual)}
        build.op("func.call", [root.value, r.value, *parameters], **attributes)
