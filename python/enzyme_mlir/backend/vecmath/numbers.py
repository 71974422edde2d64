"""Symbolic numbers: arithmetic on them writes LLVM IR, for a scalar or a vector, rounding exactly as written."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from enzyme_mlir.backend.writer import Writer


@dataclass(frozen=True)
class Format:
    name: str
    llvm: str
    width: int
    fraction_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.width - self.fraction_bits - 2)) - 1

    def round(self, number: float) -> float:
        return number if self.width == 64 else struct.unpack("f", struct.pack("f", number))[0]

    def bits(self, number: float) -> int:
        return int.from_bytes(struct.pack(">d" if self.width == 64 else ">f", number))


DOUBLE = Format("f64", "double", 64, 52)
SINGLE = Format("f32", "float", 32, 23)

Kind = TypeVar("Kind", bound="_Symbolic")


@dataclass(frozen=True)
class _Symbolic:
    code: Writer
    format: Format
    lanes: int
    """Zero for a scalar."""
    name: str

    def shaped(self, element: str) -> str:
        return f"<{self.lanes} x {element}>" if self.lanes else element

    def _splat(self, element: str, literal: str) -> str:
        return f"splat ({element} {literal})" if self.lanes else literal

    def _let(self, kind: type[Kind], instruction: str) -> Kind:
        return kind(self.code, self.format, self.lanes, self.code.let(instruction))


class Mask(_Symbolic):
    def __str__(self) -> str:
        return f"{self.shaped('i1')} {self.name}"

    def __and__(self, other: Mask) -> Mask:
        return self._let(Mask, f"and {self}, {other.name}")

    def __or__(self, other: Mask) -> Mask:
        return self._let(Mask, f"or {self}, {other.name}")

    def all(self) -> str:
        return self.code.let(f"call i1 @llvm.vector.reduce.and({self})") if self.lanes else self.name

    def pick(self, if_true: Real | float, if_false: Real | float) -> Real:
        real = Real(self.code, self.format, self.lanes, "")
        return self._let(Real, f"select {self}, {real.lift(if_true)}, {real.lift(if_false)}")


class Bits(_Symbolic):
    """The bits of a float, as an unsigned integer."""

    def __str__(self) -> str:
        return f"{self.shaped(f'i{self.format.width}')} {self.name}"

    def _binary(self, opcode: str, other: Bits | int) -> Bits:
        operand = other.name if isinstance(other, Bits) else self._splat(f"i{self.format.width}", str(other))
        return self._let(Bits, f"{opcode} {self}, {operand}")

    def __add__(self, other: Bits | int) -> Bits:
        return self._binary("add", other)

    def __sub__(self, other: Bits | int) -> Bits:
        return self._binary("sub", other)

    def __and__(self, other: Bits | int) -> Bits:
        return self._binary("and", other)

    def __xor__(self, other: Bits | int) -> Bits:
        return self._binary("xor", other)

    def __lshift__(self, count: int) -> Bits:
        return self._binary("shl", count)

    def __rshift__(self, count: int) -> Bits:
        return self._binary("lshr", count)

    def real(self) -> Real:
        return self._let(Real, f"bitcast {self} to {self.shaped(self.format.llvm)}")


class Real(_Symbolic):
    """Comparisons are false of a NaN."""

    @property
    def type(self) -> str:
        return self.shaped(self.format.llvm)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def lift(self, number: Real | float) -> Real:
        if isinstance(number, Real):
            return number
        literal = f"0x{DOUBLE.bits(self.format.round(number)):016X}"
        return Real(self.code, self.format, self.lanes, self._splat(self.format.llvm, literal))

    def _binary(self, opcode: str, other: Real | float) -> Real:
        return self._let(Real, f"{opcode} {self}, {self.lift(other).name}")

    def __add__(self, other: Real | float) -> Real:
        return self._binary("fadd", other)

    def __sub__(self, other: Real | float) -> Real:
        return self._binary("fsub", other)

    def __rsub__(self, other: float) -> Real:
        return self.lift(other) - self

    def __mul__(self, other: Real | float) -> Real:
        return self._binary("fmul", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self._binary("fdiv", other)

    def __rtruediv__(self, other: float) -> Real:
        return self.lift(other) / self

    def __neg__(self) -> Real:
        return self._let(Real, f"fneg {self}")

    def __abs__(self) -> Real:
        return self.call("llvm.fabs")

    def __lt__(self, other: Real | float) -> Mask:
        return self._let(Mask, f"fcmp olt {self}, {self.lift(other).name}")

    def __gt__(self, other: Real | float) -> Mask:
        return self.lift(other) < self

    def equals(self, other: Real | float) -> Mask:
        return self._let(Mask, f"fcmp oeq {self}, {self.lift(other).name}")

    def at_most(self, limit: float) -> Real:
        """A NaN stays one."""
        return (self > limit).pick(limit, self)

    def at_least(self, limit: float) -> Real:
        return (self < limit).pick(limit, self)

    def call(self, function: str, *others: Real | float) -> Real:
        operands = ", ".join(str(self.lift(operand)) for operand in (self, *others))
        return self._let(Real, f"call {self.type} @{function}({operands})")

    def bits(self) -> Bits:
        return self._let(Bits, f"bitcast {self} to {self.shaped(f'i{self.format.width}')}")

    def to(self, format_: Format) -> Real:
        if format_ == self.format:
            return self
        opcode = "fpext" if format_.width > self.format.width else "fptrunc"
        return Real(self.code, format_, self.lanes, self.code.let(f"{opcode} {self} to {self.shaped(format_.llvm)}"))


def fma(left: Real, right: Real | float, addend: Real | float) -> Real:
    return left.call("llvm.fma", right, addend)


def polynomial(x: Real, coefficients: Sequence[float]) -> Real:
    """Estrin's scheme: in full for a scalar, which waits on latency; one level and then Horner's for a vector."""
    terms = [x.lift(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
        terms = [fma(pair[1], x, pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
        x = x * x
        while x.lanes and len(terms) > 1:
            terms[-2:] = [fma(terms[-1], x, terms[-2])]
    return terms[0]


def branch(usual: Mask, if_all: Callable[[], Real], otherwise: Callable[[], Real]) -> Real:
    """Run `if_all` when every lane is usual, which is expected."""
    code = usual.code
    expected = code.let(f"call i1 @llvm.expect.i1(i1 {usual.all()}, i1 true)")
    labels, join = (code.label(), code.label()), code.label()
    code.do(f"br i1 {expected}, label %{labels[0]}, label %{labels[1]}")
    arrivals = []
    for label, arm in zip(labels, (if_all, otherwise), strict=True):
        code.begin(label)
        result = arm()
        arrivals.append(f"[{result.name}, %{code.block}]")
        code.do(f"br label %{join}")
    code.begin(join)
    return Real(code, result.format, result.lanes, code.let(f"phi {result.type} {', '.join(arrivals)}"))
