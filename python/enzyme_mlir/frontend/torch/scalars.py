"""Numbers of IR with Python's operators, so that the body of a loop reads as its formula.

An operator converts its other operand to the type of its `Scalar`. That operand may be a Python number, or a size that
PyTorch holds as an expression of symbols.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.dialect import ops
from enzyme_mlir.frontend.torch.source import refusal
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols

_TYPES = {
    torch.bool: "i1",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.complex64: "complex<f32>",
    torch.complex128: "complex<f64>",
}
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


@dataclass
class Scope:
    """What the function that is being built can refer to."""

    symbols: Symbols
    sizes: dict[Any, Scalar] = field(default_factory=dict)
    """The value of each symbol of the dynamic sizes."""


SCOPE: ContextVar[Scope] = ContextVar("scope")


def element_type(dtype: torch.dtype) -> ir.Type:
    if dtype not in _TYPES:
        other = "float32" if dtype.is_floating_point else "int32"
        raise refusal(f"tensors of {dtype} are not supported", f"convert them to torch.{other} beforehand")
    return ir.Type.parse(_TYPES[dtype])


def _arithmetic(**by_kind: str) -> tuple[Callable[..., Scalar], Callable[..., Scalar]]:
    """An operator and its reflection, from the op that serves each kind of number."""

    def direct(self: Scalar, other: Any) -> Scalar:
        if self.kind not in by_kind:
            raise NotImplementedError(f"for {self.kind} numbers")
        return self.apply(by_kind[self.kind], other)

    return direct, lambda self, other: direct(self.like(other), self)


def _comparison(of_floats: str, of_integers: str) -> Callable[..., Any]:
    def compare(self: Scalar, other: Any) -> Scalar:
        left, right = self.value, self.like(other).value
        if self.kind == "real":
            return Scalar(arith.cmpf(arith.CmpFPredicate[of_floats], left, right))
        if self.kind == "complex":
            name = {"eq": "complex.eq", "ne": "complex.neq"}[of_integers]
            return Scalar(build.value(name, [left, right], element_type(torch.bool)))
        return Scalar(build.compare(of_integers.replace("s", "u") if self.kind == "bool" else of_integers, left, right))

    return compare


class Scalar:
    """One value of IR that is a number."""

    def __init__(self, value: ir.Value) -> None:
        self.value, self.type = value, value.type
        self.kind = _kind_of(self.type)

    __add__, __radd__ = _arithmetic(real="arith.addf", integer="arith.addi", bool="arith.ori", complex="complex.add")
    __sub__, __rsub__ = _arithmetic(real="arith.subf", integer="arith.subi", complex="complex.sub")
    __mul__, __rmul__ = _arithmetic(real="arith.mulf", integer="arith.muli", bool="arith.andi", complex="complex.mul")
    __truediv__, __rtruediv__ = _arithmetic(real="arith.divf", complex="complex.div")
    __floordiv__, __rfloordiv__ = _arithmetic(integer="arith.floordivsi")
    __pow__, __rpow__ = _arithmetic(real="math.powf", integer="math.ipowi", complex="complex.pow")
    __and__, __rand__ = _arithmetic(integer="arith.andi", bool="arith.andi")
    __or__, __ror__ = _arithmetic(integer="arith.ori", bool="arith.ori")
    __xor__, __rxor__ = _arithmetic(integer="arith.xori", bool="arith.xori")
    maximum, _ = _arithmetic(real="arith.maximumf", integer="arith.maxsi", bool="arith.ori")
    minimum, _ = _arithmetic(real="arith.minimumf", integer="arith.minsi", bool="arith.andi")
    fmod, _ = _arithmetic(real="arith.remf", integer="arith.remsi")
    __eq__, __ne__ = _comparison("OEQ", "eq"), _comparison("UNE", "ne")
    __lt__, __le__ = _comparison("OLT", "slt"), _comparison("OLE", "sle")
    __gt__, __ge__ = _comparison("OGT", "sgt"), _comparison("OGE", "sge")

    def __mod__(self, other: Any) -> Scalar:
        """With the sign of the divisor, as in Python."""
        rest = self.fmod(other)
        return where((rest != 0) & ((rest < 0) ^ (self.like(other) < 0)), rest + other, rest)

    def __neg__(self) -> Scalar:
        return (
            0 - self if self.kind == "integer" else self.apply("arith.negf" if self.kind == "real" else "complex.neg")
        )

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __bool__(self) -> bool:
        raise AssertionError("the value is known only at run time; use where")

    def apply(self, name: str, *others: Any) -> Scalar:
        """An op whose operands and result all have this type."""
        return Scalar(build.value(name, [self.value, *(self.like(other).value for other in others)], self.type))

    def part(self, name: str) -> Scalar:
        """A real function of a complex number, such as `re` or `abs`."""
        return Scalar(build.value(f"complex.{name}", [self.value], self.type.element_type))

    def like(self, other: Any) -> Scalar:
        return number(other, self.type)

    def to(self, type_: ir.Type) -> Scalar:
        kind = _kind_of(type_)
        if type_ == self.type:
            return self
        if kind == "bool":
            return self != 0
        if kind == "complex":
            parts = (self.part("re"), self.part("im")) if self.kind == "complex" else (self, 0)
            return complex_of(*(number(each, type_.element_type) for each in parts))
        if self.kind == "complex":
            return self.part("re").to(type_)
        if isinstance(self.type, ir.IndexType) or isinstance(type_, ir.IndexType):
            wide = self if isinstance(self.type, ir.IndexType) else self.to(element_type(torch.int64))
            other = element_type(torch.int64) if wide.type != element_type(torch.int64) else type_
            return Scalar(build.cast_index(wide.value, other)).to(type_)
        widens = type_.width > self.type.width
        name = {
            ("real", "real"): "extf" if widens else "truncf",
            ("real", "integer"): "fptosi",
            ("integer", "real"): "sitofp",
            ("integer", "integer"): "extsi" if widens else "trunci",
            ("bool", "real"): "uitofp",
            ("bool", "integer"): "extui",
        }[self.kind, kind]
        return Scalar(build.value(f"arith.{name}", [self.value], type_))


def _kind_of(type_: ir.Type) -> str:
    if isinstance(type_, ir.FloatType | ir.ComplexType):
        return "real" if isinstance(type_, ir.FloatType) else "complex"
    return "bool" if isinstance(type_, ir.IntegerType) and type_.width == 1 else "integer"


def number(given: Any, type_: ir.Type) -> Scalar:
    """A `Scalar`, a symbolic size or a Python number, as this type."""
    if isinstance(given, SYMBOLIC):
        given = evaluate(given.node.expr)
    if isinstance(given, Scalar):
        return given.to(type_)
    if isinstance(type_, ir.ComplexType):
        return complex_of(number(given.real, type_.element_type), number(given.imag, type_.element_type))
    if isinstance(type_, ir.IntegerType):
        half = 1 << (type_.width - 1)
        given = (int(bool(given) if type_.width == 1 else given) + half) % (2 * half) - half
    return Scalar(build.constant(type_, given))


def index(given: Any) -> Scalar:
    return number(given, ir.IndexType.get())


def complex_of(real: Scalar, imaginary: Scalar) -> Scalar:
    return Scalar(build.value("complex.create", [real.value, imaginary.value], ir.ComplexType.get(real.type)))


def where(condition: Scalar, if_true: Any, if_false: Any) -> Scalar:
    """One of the two must be a `Scalar`."""
    model = if_true if isinstance(if_true, Scalar) else if_false
    return Scalar(build.select(condition.value, model.like(if_true).value, model.like(if_false).value))


def function(name: str) -> Callable[..., Scalar]:
    """A function of the `math` dialect, or its namesake for complex numbers."""

    def apply(x: Scalar, *others: Any) -> Scalar:
        if x.kind == "complex" and name not in ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "tanh"):
            raise NotImplementedError("for complex numbers")
        return x.apply(f"{'complex' if x.kind == 'complex' else 'math'}.{name}", *others)

    return apply


exp, expm1, log, log1p, sqrt, tanh, erf, floor = map(
    function, ["exp", "expm1", "log", "log1p", "sqrt", "tanh", "erf", "floor"]
)


def detached(x: Scalar) -> Scalar:
    return Scalar(ops.create("enzyme.ignore_derivatives", [x.value], [x.type]).result)


def with_slope(value: Scalar, x: Scalar, slope: Any) -> Scalar:
    """`value`, whose derivative is `slope` times that of `x`."""
    if value.kind not in ("real", "complex"):
        return value
    return Scalar(ops.create("enzyme.with_slope", [value.value, x.value, x.like(slope).value], [x.type]).result)


def _real(given: Any) -> Scalar:
    return number(given, element_type(torch.float64))


def _folding(combine: Callable[[Scalar, Scalar], Scalar]) -> Callable[..., Scalar]:
    """Of any number of terms, which are all made real if one is."""

    def fold(*terms: Scalar) -> Scalar:
        return functools.reduce(combine, map(_real, terms) if any(each.kind == "real" for each in terms) else terms)

    return fold


_SYMBOLIC_FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "Add": _folding(operator.add),
    "Mul": _folding(operator.mul),
    "Pow PowByNatural FloatPow": _folding(operator.pow),
    "FloorDiv CleanDiv": operator.floordiv,
    "Mod PythonMod": operator.mod,
    "Max": _folding(Scalar.maximum),
    "Min": _folding(Scalar.minimum),
    "IntTrueDiv FloatTrueDiv": lambda a, b: _real(a) / b,
    "ToFloat": _real,
    "OpaqueUnaryFn_sqrt": lambda a: sqrt(_real(a)),
    "TruncToInt": index,
    "FloorToInt": lambda a: index(floor(_real(a))),
    "CeilToInt": lambda a: -index(floor(-_real(a))),
    "Equality": _folding(operator.eq),
    "Unequality": _folding(operator.ne),
    "StrictLessThan": _folding(operator.lt),
    "LessThan": _folding(operator.le),
    "StrictGreaterThan": _folding(operator.gt),
    "GreaterThan": _folding(operator.ge),
    "And": _folding(operator.and_),
    "Or": _folding(operator.or_),
    "Not": operator.invert,
}
"""By the names of their classes."""


def evaluate(expression: Any) -> Scalar:
    """Compute one of SymPy's expressions of the dynamic sizes."""
    if expression.is_Symbol:
        return SCOPE.get().sizes[expression]
    if expression.is_Number:
        return index(int(expression)) if expression.is_Integer else _real(float(expression))
    if not expression.args:
        return number(bool(expression), element_type(torch.bool))
    for names, operation in _SYMBOLIC_FUNCTIONS.items():
        if type(expression).__name__ in names.split():
            return operation(*map(evaluate, expression.args))
    raise refusal(f"cannot compute {expression} from dynamic sizes", "leave that axis out of `dynamic`")
