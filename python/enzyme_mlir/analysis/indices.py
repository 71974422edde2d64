"""Integer values as polynomials over the values that cannot be seen through, such as counters and sizes.

Polynomials rather than affine forms, because a flattened `a[i * m + j]` multiplies two unknowns.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.traversal import constant_of, defining_op

_MOST_TERMS = 16
_DEEPEST = 12


class _Product(tuple[ir.Value, ...]):
    """Factors in the order they were met, so that what we build is deterministic, compared in any order."""

    def __hash__(self) -> int:
        return sum(map(hash, self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Product) and sorted(self, key=hash) == sorted(other, key=hash)


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Sequence[ir.Value], int]] = ()) -> None:
        summed: dict[_Product, int] = {}
        for factors, coefficient in terms:
            product = _Product(factors)
            summed[product] = summed.get(product, 0) + coefficient
        self.terms = {product: coefficient for product, coefficient in summed.items() if coefficient}

    @staticmethod
    def of(value: ir.Value | int) -> Polynomial:
        return Polynomial([((), value)]) if isinstance(value, int) else _expand(value, _DEEPEST)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *_lift(other).terms.items()])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *((product, -c) for product, c in _lift(other).terms.items())])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        right = _lift(other).terms.items()
        return Polynomial(((*these, *those), a * b) for these, a in self.terms.items() for those, b in right)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def unknowns(self) -> list[ir.Value]:
        return [factor for product in self.terms for factor in product]

    @property
    def constant(self) -> int | None:
        return None if self.unknowns else sum(self.terms.values())

    def split(self, unknown: ir.Value) -> tuple[Polynomial, Polynomial]:
        """The `slope` and `rest` in `slope * unknown + rest`. Only the slope may still mention the unknown."""
        slope, rest = [], []
        for product, coefficient in self.terms.items():
            if unknown in product:
                position = product.index(unknown)
                slope.append((product[:position] + product[position + 1 :], coefficient))
            else:
                rest.append((product, coefficient))
        return Polynomial(slope), Polynomial(rest)

    def is_never_negative(self, natural: Collection[ir.Value] = ()) -> bool:
        """True only if it can be proved, given unknowns known to be `natural` numbers."""
        adds_only = all(coefficient > 0 for coefficient in self.terms.values())
        return adds_only and all(unknown in natural or _is_size(unknown) for unknown in self.unknowns)

    def bounds(self, loops: Sequence[Loop]) -> tuple[Polynomial, Polynomial] | None:
        """The least and greatest value at a point inside `loops`, listed innermost first, free of their counters."""
        # A loop from zero or above would not run unless its end were positive.
        natural = [loop.upper for loop in loops if loop.is_normal and Polynomial.of(loop.lower).is_never_negative()]
        least, greatest = self._extreme(loops, natural, 0), self._extreme(loops, natural, 1)
        return None if least is None or greatest is None else (least, greatest)

    def _extreme(self, loops: Sequence[Loop], natural: list[ir.Value], end: int) -> Polynomial | None:
        extreme = self
        for loop in loops:
            slope, rest = extreme.split(loop.counter)
            if not slope.terms:
                continue
            rises = slope.is_never_negative(natural)
            if not loop.is_normal or loop.counter in slope.unknowns:
                return None
            if not rises and not (slope * -1).is_never_negative(natural):
                return None
            extreme = rest + slope * (Polynomial.of(loop.upper) - 1 if rises == end else Polynomial.of(loop.lower))
        return extreme

    def build(self, known: Mapping[ir.Value, ir.Value] | None = None) -> ir.Value:
        """Emit it as an `index`, with some unknowns replaced."""
        total, index = build.index(0), ir.IndexType.get()
        for product, coefficient in self.terms.items():
            factors = (build.cast_index(known.get(factor, factor) if known else factor, index) for factor in product)
            wrapped = build.index((coefficient + 2**63) % 2**64 - 2**63)
            total = build.integer("addi", total, reduce(lambda a, b: build.integer("muli", a, b), factors, wrapped))
        return total


def _lift(number: Polynomial | int) -> Polynomial:
    return Polynomial.of(number) if isinstance(number, int) else number


def _is_size(value: ir.Value) -> bool:
    op = defining_op(value)
    is_clamped = op is not None and op.name == "arith.maxsi" and constant_of(op.operands[1]) == 0
    return is_clamped or (op is not None and op.name == "memref.dim")


def width_of(value: ir.Value) -> int:
    """0 for what is no integer."""
    type_ = value.type
    return type_.width if isinstance(type_, ir.IntegerType) else 64 * isinstance(type_, ir.IndexType)


def _is_exact(op: ir.Operation) -> bool:
    """Whether an integer op gives its mathematical result. Indices are taken not to wrap; narrower types may."""
    if any(width_of(value) > 64 for value in (*op.operands, op.result)):
        return False
    return promises(op, "nsw") or width_of(op.result) == 64 or op.name == "arith.extsi"


_ARITHMETIC: dict[str, Callable[..., Polynomial]] = {
    "arith.addi": Polynomial.__add__,
    "arith.subi": Polynomial.__sub__,
    "arith.muli": Polynomial.__mul__,
    "arith.index_cast": _lift,
    "arith.extsi": _lift,
    "arith.trunci": _lift,
}


def _expand(value: ir.Value, depth: int) -> Polynomial:
    number, op = constant_of(value), defining_op(value)
    if number is not None and width_of(value) > 1:
        return Polynomial.of(int(number))
    if depth and op is not None and op.name in _ARITHMETIC and _is_exact(op):
        expanded = _ARITHMETIC[op.name](*(_expand(operand, depth - 1) for operand in op.operands))
        if len(expanded.terms) <= _MOST_TERMS:
            return expanded
    return Polynomial([((value,), 1)])
