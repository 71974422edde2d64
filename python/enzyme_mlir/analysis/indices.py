"""Integer values as polynomials over *unknowns*: the values that cannot be seen through, such as counters and sizes.

They are polynomials rather than affine forms, because a flattened `a[i * m + j]` multiplies two unknowns.

Some unknowns have limits: a counter stays within its loop's bounds, and a minimum is at most each of its operands. To
bound a polynomial, we replace such unknowns with their limits, innermost first:

    for j in [0, min(4, n - i)):    4 * i + j    is at most 4 * i + 3, and at most 3 * i + n - 1
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from itertools import islice

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.gpu import LAUNCH, Launch
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.traversal import ancestors, constant_of, defining_block, defining_op

_MOST_TERMS = 16
_DEEPEST = 12
"""How many ops to follow back from a value."""
_LARGEST_STRIDE = 2**32
"""Arithmetic with larger constants is more likely a hash than an index, and is meant to wrap."""
_MOST_BOUNDS = 64
"""Each minimum may double the number of bounds."""


class _Product(tuple[ir.Value, ...]):
    """Factors, compared in any order. They keep the order they were met in, so that what we build is deterministic."""

    def __hash__(self) -> int:
        return sum(map(hash, self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Product) and sorted(self, key=hash) == sorted(other, key=hash)


class Polynomial:
    """A sum of products of unknowns, each with an integer coefficient."""

    def __init__(self, terms: Iterable[tuple[Sequence[ir.Value], int]] = ()) -> None:
        summed: dict[_Product, int] = {}
        for factors, coefficient in terms:
            product = _Product(factors)
            summed[product] = summed.get(product, 0) + coefficient
        self.terms = {product: coefficient for product, coefficient in summed.items() if coefficient}

    @staticmethod
    def of(value: ir.Value | int) -> Polynomial:
        """An integer, seen through the arithmetic that computes it as far as that cannot wrap."""
        return Polynomial([((), value)]) if isinstance(value, int) else _expand(value, _DEEPEST)

    @staticmethod
    def opaque(value: ir.Value) -> Polynomial:
        """The value as one unknown, whatever computes it."""
        return Polynomial([((value,), 1)])

    @staticmethod
    def of_map(formulas: ir.AffineMap, operands: Sequence[ir.Value]) -> list[Polynomial | None]:
        """One for each result of the map. None for one that divides."""
        return _apply_map(formulas, [*map(Polynomial.of, operands)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *_lift(other).terms.items()])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *((product, -c) for product, c in _lift(other).terms.items())])

    def __neg__(self) -> Polynomial:
        return Polynomial((product, -c) for product, c in self.terms.items())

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
        """Its value, if it has no unknowns."""
        return None if self.unknowns else sum(self.terms.values())

    @property
    def offset(self) -> int:
        """The term that has no unknown."""
        return self.terms.get(_Product(), 0)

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

    def divided_by(self, divisor: int) -> Polynomial | None:
        """None unless every coefficient is a multiple of it."""
        if any(coefficient % divisor for coefficient in self.terms.values()):
            return None
        return Polynomial((product, coefficient // divisor) for product, coefficient in self.terms.items())

    def is_never_negative(self, natural: Collection[ir.Value] = ()) -> bool:
        """True only if it can be proved, given unknowns known to be `natural` numbers."""
        adds_only = all(coefficient > 0 for coefficient in self.terms.values())
        return adds_only and all(unknown in natural or _is_size(unknown) for unknown in self.unknowns)

    def upper_bounds(
        self, is_unwanted: Callable[[ir.Value], bool], natural: Collection[ir.Value] = ()
    ) -> list[Polynomial]:
        """Polynomials that are each at least this one, and mention no unwanted unknown. There may be none."""
        found, pending = [], [self]
        for bound in islice(pending, _MOST_BOUNDS):
            if unwanted := [*filter(is_unwanted, bound.unknowns)]:
                pending += bound._without(max(unwanted, key=_depth_of), natural)
            else:
                found.append(bound)
        return found

    def bounds(self, loops: Sequence[Loop]) -> tuple[Polynomial, Polynomial] | None:
        """The least and greatest value at a point inside `loops`, listed innermost first, free of their counters."""
        natural, extremes = natural_in(loops), [-self, self]
        for loop in loops:
            if any(loop.counter in each.unknowns for each in extremes):
                extremes = [bound for each in extremes for bound in each._without(loop.counter, natural)]
                if len(extremes) != 2 or not loop.is_normal:
                    return None
        return -extremes[0], extremes[1]

    def _without(self, unknown: ir.Value, natural: Collection[ir.Value]) -> list[Polynomial]:
        """The upper bounds that come of replacing one unknown with each of its limits."""
        slope, rest = self.split(unknown)
        rises = slope.is_never_negative(natural)
        if unknown in slope.unknowns or not (rises or (-slope).is_never_negative(natural)):
            return []
        return [rest + slope * limit for limit in _limits_of(unknown, upper=rises)] if slope.terms else [self]

    def build(self, known: Mapping[ir.Value, ir.Value] | None = None) -> ir.Value:
        """Emit it as an `index`, with some unknowns replaced."""
        total, index = build.index(0), ir.IndexType.get()
        for product, coefficient in self.terms.items():
            factors = (build.cast_index(known.get(factor, factor) if known else factor, index) for factor in product)
            wrapped = build.index((coefficient + 2**63) % 2**64 - 2**63)
            total = build.integer("addi", total, reduce(lambda a, b: build.integer("muli", a, b), factors, wrapped))
        return total


def natural_in(loops: Iterable[Loop]) -> list[ir.Value]:
    """Values that are not negative inside these loops: a loop from zero or above runs only if its end is positive."""
    ends = [loop.upper for loop in loops if loop.is_normal and Polynomial.of(loop.lower).is_never_negative()]
    # C's `n` reaches the loop through a cast, and polynomials name the `n`.
    behind = (end.unknowns[0] for end in map(Polynomial.of, ends) if _is_at_most_one_above_unknown(end))
    return [*dict.fromkeys([*ends, *behind])]


def natural_in_launch(op: ir.Operation) -> list[ir.Value]:
    """The sizes of a launch, which are positive in its kernel. Any other op has none."""
    sizes = map(Polynomial.of, Launch(op).sizes if op.name == LAUNCH else ())
    return [size.unknowns[0] for size in sizes if _is_at_most_one_above_unknown(size)]


def _is_at_most_one_above_unknown(number: Polynomial) -> bool:
    excess = (number - Polynomial.opaque(number.unknowns[0])).constant if number.unknowns else None
    return excess is not None and excess <= 1


def _limits_of(unknown: ir.Value, *, upper: bool) -> list[Polynomial]:
    if (op := defining_op(unknown)) is None:
        owner = defining_block(unknown).owner.operation
        if is_loop(owner) and (loop := Loop(owner)).counter == unknown and not loop.is_unsigned:
            return [Polynomial.of(loop.upper) - 1 if upper else Polynomial.of(loop.lower)]
        if owner.name == LAUNCH and unknown in (launch := Launch(owner)).ids:
            return [Polynomial.of(launch.sizes[launch.ids.index(unknown)]) - 1 if upper else Polynomial.of(0)]
    elif upper and op.name == "arith.minsi":
        return [*map(Polynomial.of, op.operands)]
    elif upper and op.name == "affine.min":
        return [*filter(None, Polynomial.of_map(op.attributes["map"].value, list(op.operands)))]
    return []


def _depth_of(value: ir.Value) -> tuple[int, bool]:
    """Orders values from the outside in. In one block, results come after arguments."""
    return len([*ancestors(defining_block(value).owner.operation)]), defining_op(value) is not None


def _lift(number: Polynomial | int) -> Polynomial:
    return Polynomial.of(number) if isinstance(number, int) else number


def _is_size(value: ir.Value) -> bool:
    """Whether the value is never negative."""
    op = defining_op(value)
    is_clamped = op is not None and op.name == "arith.maxsi" and constant_of(op.operands[1]) == 0
    return is_clamped or (op is not None and op.name == "memref.dim")


def width_of(value: ir.Value) -> int:
    """The bits of an integer or an index, and 0 for any other value."""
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
        is_small = all(abs(coefficient) <= _LARGEST_STRIDE for coefficient in expanded.terms.values())
        if len(expanded.terms) <= _MOST_TERMS and (is_small or promises(op, "nsw")):
            return expanded
    elif depth and op is not None and op.name == "affine.apply":
        (applied,) = _apply_map(op.attributes["map"].value, [_expand(operand, depth - 1) for operand in op.operands])
        if applied is not None and len(applied.terms) <= _MOST_TERMS:
            return applied
    return Polynomial.opaque(value)


def _apply_map(formulas: ir.AffineMap, operands: Sequence[Polynomial]) -> list[Polynomial | None]:
    def evaluate(formula: ir.AffineExpr) -> Polynomial | None:
        if isinstance(formula, ir.AffineConstantExpr):
            return Polynomial.of(formula.value)
        if isinstance(formula, ir.AffineDimExpr):
            return operands[formula.position]
        if isinstance(formula, ir.AffineSymbolExpr):
            return operands[formulas.n_dims + formula.position]
        if (left := evaluate(formula.lhs)) is None or (right := evaluate(formula.rhs)) is None:
            return None
        if isinstance(formula, ir.AffineAddExpr):
            return left + right
        return left * right if isinstance(formula, ir.AffineMulExpr) else None

    return [*map(evaluate, formulas.results)]
