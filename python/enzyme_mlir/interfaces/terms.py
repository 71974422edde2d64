"""The little language of elementwise rules.

A rule is called once, on symbols, and gives a `Term` per operand. Only the terms of active operands become IR, so a
rule asks for no primal value that it does not use, and never mentions a builder, a type, a mode or the tape.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.interfaces.values import (
    Arithmetic,
    filled_like,
    is_complex,
    is_continuous,
    map_elements,
    scalar_of,
    with_scalar,
)
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.support.errors import DifferentiationError

_ARITHMETIC = frozenset({"arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.negf"})
_LIBM = "libm:"

PRECISIONS = {"f32": "f", "f64": "", "f80": "l", "f128": "l"}
"""The suffix that C gives the math functions of each type."""


def _operator(name: str, *, reflected: bool = False) -> Callable[[Term, Term | float], Term]:
    return lambda self, other: Term(name, other, self) if reflected else Term(name, self, other)


class Term:
    """An op applied to terms and numbers or, with no operands, a symbol."""

    def __init__(self, name: str, *operands: Term | float) -> None:
        self.name = name
        self.operands = operands
        self.terms = [each for each in operands if isinstance(each, Term)]
        self.is_plain_arithmetic = name in _ARITHMETIC and len(self.terms) == len(operands)

    __add__, __radd__ = _operator("arith.addf"), _operator("arith.addf", reflected=True)
    __sub__, __rsub__ = _operator("arith.subf"), _operator("arith.subf", reflected=True)
    __mul__, __rmul__ = _operator("arith.mulf"), _operator("arith.mulf", reflected=True)
    __truediv__, __rtruediv__ = _operator("arith.divf"), _operator("arith.divf", reflected=True)
    __pow__ = _operator("math.powf")
    __lt__, __le__, __gt__, __ge__ = _operator("OLT"), _operator("OLE"), _operator("OGT"), _operator("OGE")
    __and__, __or__ = _operator("arith.andi"), _operator("arith.ori")

    def __neg__(self) -> Term:
        return Term("arith.negf", self)

    def __invert__(self) -> Term:
        return Term("arith.xori", self, 1)

    def __abs__(self) -> Term:
        return Term("math.absf", self)

    def __bool__(self) -> bool:
        raise TypeError("a rule cannot branch on a run-time value: use where(condition, a, b)")

    def parts(self) -> list[Term]:
        """This term and all that are in it, each once."""
        found = [self]
        for term in found:
            found += [each for each in dict.fromkeys(term.terms) if each not in found]
        return found

    @property
    def is_routing(self) -> bool:
        """It passes symbols on, negated at most, and so cannot turn a zero into a NaN."""
        passed = {"arith.negf": self.operands, "arith.select": self.operands[1:]}.get(self.name)
        if passed is None:
            return not self.operands
        return all(not isinstance(operand, Term) or operand.is_routing for operand in passed)


def function(name: str) -> Callable[..., Term]:
    """Any elementwise op, or `@function`, whose result has the type of its first operand."""
    return lambda *operands: Term(name, *operands)


def libm(name: str) -> Callable[..., Term]:
    """A function of `<math.h>`, in the precision of its last operand. A number among the others is an `int`."""
    return function(_LIBM + name)


sin, cos, sinh, cosh = (function(f"math.{name}") for name in ("sin", "cos", "sinh", "cosh"))
exp, log, sqrt = (function(f"math.{name}") for name in ("exp", "log", "sqrt"))
maximum = function("arith.maximumf")


def where(condition: Term, if_true: Term | float, if_false: Term | float) -> Term:
    """Choose between two terms at run time."""
    return Term("arith.select", condition, if_true, if_false)


def equal(left: Term, right: Term | float) -> Term:
    """The condition that two floats are equal."""
    return Term("OEQ", left, right)


def isnan(x: Term) -> Term:
    """The condition that a float is a NaN."""
    return Term("UNO", x, x)


def zero_wins(d: Term, product: Term) -> Term:
    """`d` times something, which is 0 if `d` is. A finite product stays, for `d` may have a derivative of its own."""
    return where(equal(d, 0) & ~equal(product, product), 0, product)


def sign(x: Term) -> Term:
    """1 or -1, by the sign bit."""
    return Term("math.copysign", 1, x)


def real(integer: Term, like: Term) -> Term:
    """A signed integer, converted to the type of `like`."""
    return Term("arith.sitofp", integer, like)


class Evaluator(dict[Term, ir.Value]):
    """Looking a term up turns it into IR, once. `resolve` gives the value of a symbol."""

    def __init__(self, arithmetic: Arithmetic, resolve: Callable[[Term], ir.Value], symbols: Symbols) -> None:
        self._arithmetic = arithmetic
        self._resolve = resolve
        self._symbols = symbols

    def __missing__(self, term: Term) -> ir.Value:
        if term.is_plain_arithmetic:
            value = self._arithmetic.apply(term.name, list(map(self.__getitem__, term.terms)))
        else:
            value = self._emit(term) if term.operands else self._resolve(term)
        self[term] = value
        return value

    def shaped(self, term: Term, like: ir.Value) -> ir.Value:
        """Over tensors, a term that selects is one `linalg.map`: MLIR's lowering aborts on a tensor of conditions."""
        if not isinstance(like.type, ir.RankedTensorType) or all(part.name != "arith.select" for part in term.parts()):
            return self[term]
        symbols = [part for part in term.parts() if not part.operands]
        tensors = [self[symbol] for symbol in symbols]

        def evaluate(elements: list[ir.Value]) -> ir.Value:
            values = dict(zip(symbols, elements, strict=True))
            return Evaluator(self._arithmetic, values.__getitem__, self._symbols)[term]

        return map_elements(tensors, next(each.type for each in tensors if is_continuous(each.type)), evaluate)

    def _emit(self, term: Term) -> ir.Value:
        name = term.name
        if name == "arith.select":
            (condition,) = self._operands(term.operands[:1])
            return build.select(condition, *self._operands(term.operands[1:]))
        if name.startswith(_LIBM):
            return self._call_libm(name.removeprefix(_LIBM), term.operands)
        operands = self._operands(term.operands)
        if name in _ARITHMETIC:
            return self._arithmetic.apply(name, operands)
        if name.startswith("@"):
            return self._symbols.call(name[1:], operands, [operands[0].type])[0]
        if name.isupper():
            return compare(name, *operands)
        if name in ("complex.re", "complex.im", "complex.abs"):
            return build.value(name, operands, operands[0].type.element_type)
        if name == "complex.create":
            return build.value(name, operands, ir.ComplexType.get(operands[0].type))
        if name == "arith.sitofp":
            return build.value(name, operands[:1], operands[1].type)
        if isinstance(scalar_of(operands[0].type), ir.IntegerType | ir.IndexType):
            return build.value(name, operands, operands[0].type)
        if name == "math.copysign":
            return build.value(name, operands, operands[0].type)  # With `nsz` it could lose the sign that it is for.
        return self._arithmetic.apply(name, operands)

    def _call_libm(self, name: str, terms: tuple[Term | float, ...]) -> ir.Value:
        operands = [self[each] if isinstance(each, Term) else build.constant(llvm.integer(32), each) for each in terms]
        type_ = operands[-1].type
        symbol = name + PRECISIONS[str(type_)]
        declared = self._symbols.find(symbol)
        if declared is not None and (has_body(declared) or "function_type" not in declared.attributes):
            message = f"this derivative needs the C library's '{symbol}', but the program has its own of that name"
            raise DifferentiationError(ir.Location.current, message, hint="rename the program's")
        if declared is not None and declared.name == "llvm.func":
            return llvm.call(symbol, operands, [type_]).result
        (value,) = self._symbols.call(symbol, operands, [type_])
        marks.MATH.put(value.owner, ir.StringAttr.get(name))
        return value

    def _operands(self, terms: tuple[Term | float, ...]) -> list[ir.Value]:
        """A number takes its type from the term beside it."""
        values = [self[term] for term in terms if isinstance(term, Term)]
        if len(values) == len(terms):
            return values
        return [self[term] if isinstance(term, Term) else filled_like(values[0], term) for term in terms]


def compare(predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
    """A comparison of floats, or the equality of complex numbers."""
    result = with_scalar(left.type, ir.IntegerType.get_signless(1))
    if is_complex(left.type):
        return Arithmetic(fast_math=False).apply("complex.eq", [left, right], result)
    return arith.cmpf(arith.CmpFPredicate[predicate], left, right)
