"""Numbers and arrays whose operators build IR, so that a numerical method reads as it does in a textbook."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.ir import build


def _operator(of_floats: str, of_integers: str, *, reflected: bool = False) -> Callable[[Number, Operand], Number]:
    def apply(self: Number, other: Operand) -> Number:
        operands = [self.value, self.like(other).value][:: -1 if reflected else 1]
        return Number(build.value(f"arith.{of_floats if self.is_real else of_integers}", operands, self.value.type))

    return apply


def _comparison(of_floats: str, of_integers: str) -> Callable[[Number, Operand], Number]:
    def apply(self: Number, other: Operand) -> Number:
        left, right = self.value, self.like(other).value
        return Number(compare(of_floats, left, right) if self.is_real else build.compare(of_integers, left, right))

    return apply


class Number:
    """A float, an index or a condition. Every comparison with a NaN is false."""

    def __init__(self, value: Operand | ir.Value) -> None:
        if isinstance(value, int | float):
            value = build.index(value) if isinstance(value, int) else build.constant(ir.F64Type.get(), value)
        self.value: ir.Value = value.value if isinstance(value, Number) else value
        self.is_real = isinstance(self.value.type, ir.FloatType)

    __add__ = __radd__ = _operator("addf", "addi")
    __mul__ = __rmul__ = _operator("mulf", "muli")
    __sub__, __rsub__ = _operator("subf", "subi"), _operator("subf", "subi", reflected=True)
    __truediv__, __floordiv__, __mod__ = _operator("divf", ""), _operator("", "divsi"), _operator("", "remsi")
    __and__, __or__, __xor__ = _operator("", "andi"), _operator("", "ori"), _operator("", "xori")
    __rshift__ = _operator("", "shrui")
    at_least, at_most = _operator("maximumf", "maxsi"), _operator("minimumf", "minsi")
    __lt__, __le__ = _comparison("OLT", "slt"), _comparison("OLE", "sle")
    __gt__, __ge__ = _comparison("OGT", "sgt"), _comparison("OGE", "sge")
    equals = _comparison("OEQ", "eq")

    def __neg__(self) -> Number:
        return self._unary("arith.negf")

    def __abs__(self) -> Number:
        return self._unary("math.absf")

    def __invert__(self) -> Number:
        return self ^ 1

    def sqrt(self) -> Number:
        return self._unary("math.sqrt")

    def as_real(self) -> Number:
        whole = build.cast_index(self.value, ir.IntegerType.get_signless(64))
        return Number(build.value("arith.sitofp", [whole], ir.F64Type.get()))

    def is_finite(self) -> Number:
        return abs(self) < float("inf")

    def choose(self, if_true: Operand, if_false: Operand) -> Number:
        return Number(build.select(self.value, Number(if_true).value, Number(if_false).value))

    def like(self, other: Operand) -> Number:
        """A Python number gets the type of this one."""
        return other if isinstance(other, Number) else Number(build.constant(self.value.type, other))

    def _unary(self, name: str) -> Number:
        return Number(build.value(name, [self.value], self.value.type))


Operand = Number | float
Cell = Operand | tuple[Operand, ...]


def vector_type() -> ir.Type:
    """`memref<?xf64>`."""
    return ir.MemRefType.get([build.DYNAMIC], ir.F64Type.get())


class Array:
    """A memref."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value

    @property
    def size(self) -> Number:
        return Number(build.size(self.value, 0))

    def __getitem__(self, cell: Cell) -> Number:
        return Number(build.load(self.value, _indices(cell)))

    def __setitem__(self, cell: Cell, number: Operand) -> None:
        build.store(Number(number).value, self.value, _indices(cell))

    def assign(self, cell: Callable[[Number], Operand]) -> None:
        """Set each cell of a vector to a function of its position."""
        with counting(0, self.size) as i:
            self[i] = cell(i)

    def dot(self, other: Array) -> Number:
        return total(self.size, lambda i: self[i] * other[i])

    def norm(self) -> Number:
        return self.dot(self).sqrt()

    def largest(self) -> Number:
        """The greatest size of a cell. It is NaN if one is."""
        return fold(0, self.size, [0.0], lambda i, most: [most.at_least(abs(self[i]))])[0]


def _indices(cell: Cell) -> list[ir.Value]:
    return [Number(each).value for each in (cell if isinstance(cell, tuple) else [cell])]


def new_array(*sizes: Operand, element: ir.Type | None = None) -> Array:
    """Its cells are `f64` by default, and have no values yet."""
    type_ = ir.MemRefType.get([build.DYNAMIC] * len(sizes), element or ir.F64Type.get())
    return Array(build.alloc(type_, _indices(sizes)))


def free(*arrays: Array) -> None:
    for array in arrays:
        build.dealloc(array.value)


@contextmanager
def vectors(count: int, size: Operand) -> Iterator[list[Array]]:
    """New vectors, which are freed at the end of the `with`."""
    made = [new_array(size) for _ in range(count)]
    yield made
    free(*made)


@contextmanager
def counting(start: Operand, stop: Operand) -> Iterator[Number]:
    """Build inside a loop; gives its counter."""
    loop = build.op("scf.for", _indices((start, stop, 1)), [], 1)
    with ir.InsertionPoint(body := build.add_block(loop, [ir.IndexType.get()])):
        yield Number(body.arguments[0])
        build.op("scf.yield")


def fold(
    start: Operand, stop: Operand, initial: Sequence[Operand], step: Callable[..., Sequence[Operand]]
) -> list[Number]:
    """A counted loop. `step` takes the counter and the carried numbers, and returns the next ones."""

    def body(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        return _indices((*step(Number(counter), *map(Number, carried)),))

    return [*map(Number, build.fold(Number(start).value, Number(stop).value, _indices((*initial,)), body))]


def total(count: Operand, term: Callable[[Number], Number]) -> Number:
    return fold(0, count, [0.0], lambda i, so_far: [so_far + term(i)])[0]


def repeat(
    initial: Sequence[Operand], goes_on: Callable[..., Number], step: Callable[..., Sequence[Operand]]
) -> list[Number]:
    """A while loop. Both functions take the carried numbers, and `step` returns the next ones."""
    results = build.repeat(
        _indices((*initial,)),
        lambda *carried: goes_on(*map(Number, carried)).value,
        lambda *carried: _indices((*step(*map(Number, carried)),)),
    )
    return [*map(Number, results)]


def noise(position: Number) -> Number:
    """A fixed pseudo-random number for each position, of either sign and between 1/2 and 1 in size."""
    bits = position + 1
    for _ in range(3):
        bits = bits * 0x2545F4914F6CDD1D
        bits = bits ^ (bits >> 31)
    size = (bits >> 11).as_real() * 2.0**-54 + 0.5
    return (bits & 1).equals(0).choose(size, -size)
