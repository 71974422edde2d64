"""Masks on the bits of floats become the arithmetic that they stand for. SSE and AVX have no other way to write it.

    x ^ SIGN                        -x
    x & ~SIGN                       fabs(x)
    (x & ~SIGN) | (y & SIGN)        fabs(x) * copysign(1, y)
    (x & m) | (y & ~m)              c ? x : y, where m is all ones if c, and else zero

We start at each integer that becomes a float, and evaluate its tree of `and`, `or` and `xor` symbolically, once for
each outcome of the conditions in it. If the bits below the sign are always a constant or those of one float, the
outcomes are built as a tree of selects. Any other use of bits stays, and is an error if a derivative flows through it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from enzyme_mlir.frontend.clang.extraction.vectors.scalars import WIDTHS, Scalars, bits_of, scalar_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Opcode, Reference, llvm

_BITWISE: dict[int, Callable[[int, int], int]] = {
    Opcode.AND: operator.and_,
    Opcode.OR: operator.or_,
    Opcode.XOR: operator.xor,
}
_MOST_CONDITIONS = 6
_DEEPEST_TREE = 12


def _casts_to_floats(function: Reference) -> list[Reference]:
    casts = filter(llvm.IsABitCastInst, llvm_ir.instructions_of(function))
    return [cast for cast in casts if llvm.GetTypeKind(scalar_of(llvm.TypeOf(cast))) in WIDTHS]


def _opcode(value: Reference) -> int | None:
    return llvm.GetInstructionOpcode(value) if llvm.IsAInstruction(value) else None


def match_lanes(function: Reference) -> None:
    """Give masks the lanes of the floats that they yield. `__m128i` has two lanes, even when it holds four floats."""

    def recast(value: Reference, type_: Reference, builder: Reference, depth: int) -> Reference:
        while llvm.IsABitCastInst(value):
            value = llvm.GetOperand(value, 0)
        if _opcode(value) not in _BITWISE or depth == _DEEPEST_TREE:
            return llvm.BuildBitCast(builder, value, type_, b"")
        operands = (recast(each, type_, builder, depth + 1) for each in llvm_ir.operands_of(value))
        return llvm.BuildBinOp(builder, _opcode(value), *operands, b"")

    for cast in _casts_to_floats(function):
        if llvm.GetTypeKind(floats := llvm.TypeOf(cast)) == Kind.VECTOR:
            with llvm_ir.builder_before(cast) as builder:
                bits = recast(cast, bits_of(floats), builder, 0)
                llvm_ir.replace(cast, llvm.BuildBitCast(builder, bits, floats, b""))


def raise_masks(function: Reference) -> None:
    """Rewrite the masks on scalars that we can."""
    for cast in _casts_to_floats(function):
        bits, type_ = llvm.GetOperand(cast, 0), llvm.TypeOf(cast)
        if llvm.GetTypeKind(type_) in WIDTHS and _opcode(bits) in _BITWISE:
            reader = _Reader(type_)
            if (outcomes := reader.outcomes(bits, {})) is not None:
                with llvm_ir.builder_before(cast) as builder:
                    llvm_ir.replace(cast, reader.build(outcomes, builder))


@dataclass(frozen=True)
class _Field:
    """Some bits of a word: the exclusive or of a constant with the same bits of these values."""

    constant: int = 0
    values: tuple[Reference, ...] = ()

    def combined(self, opcode: int, other: _Field, ones: int) -> _Field | None:
        if opcode == Opcode.XOR or not (self.values or other.values):
            unpaired = (x for x in (*self.values, *other.values) if (x in self.values) != (x in other.values))
            return _Field(_BITWISE[opcode](self.constant, other.constant), (*unpaired,))
        varying, mask = (self, other) if self.values else (other, self)
        if mask.values or mask.constant not in (0, ones):
            return None
        return varying if bool(mask.constant) == (opcode == Opcode.AND) else mask


@dataclass(frozen=True)
class _Bits:
    """A word, as its top bit and the rest."""

    sign: _Field
    magnitude: _Field

    @property
    def is_number(self) -> bool:
        """Whether its magnitude is a constant, or that of one value."""
        return len(self.magnitude.values) + bool(self.magnitude.constant) <= 1


@dataclass(frozen=True)
class _Choice:
    """The condition is an `i1`, or else an integer, which holds if it is negative."""

    condition: Reference
    if_true: _Bits | _Choice
    if_false: _Bits | _Choice


class _Undecided(Exception):
    """The evaluation has met a condition whose outcome it was not given."""


class _Reader:
    def __init__(self, type_: Reference) -> None:
        self._type, self._width = type_, WIDTHS[llvm.GetTypeKind(type_)]
        self._ones = 2 ** (self._width - 1) - 1

    def outcomes(self, value: Reference, given: Mapping[Reference, bool]) -> _Bits | _Choice | None:
        """What `value` is for each outcome of the conditions that are not `given`. None if it is ever anything else."""
        try:
            bits = self._read(value, given, 0)
            return bits if bits and bits.is_number else None
        except _Undecided as undecided:
            (condition,) = undecided.args
        if len(given) == _MOST_CONDITIONS:
            return None
        if_true, if_false = (self.outcomes(value, {**given, condition: holds}) for holds in (True, False))
        return _Choice(condition, if_true, if_false) if if_true and if_false else None

    def _read(self, value: Reference, given: Mapping[Reference, bool], depth: int) -> _Bits | None:
        def holds(condition: Reference) -> bool:
            if condition not in given:
                raise _Undecided(condition)
            return given[condition]

        if llvm.IsAConstantInt(value):
            return self._constant(llvm.ConstIntGetSExtValue(value))
        opcode = _opcode(value)
        operands = llvm_ir.operands_of(value) if opcode else []
        if depth == _DEEPEST_TREE:
            return None
        if opcode in _BITWISE:
            left, right = (self._read(each, given, depth + 1) for each in operands)
            return left and right and self._combine(opcode, left, right)
        if opcode == Opcode.SELECT:
            return self._read(operands[1 if holds(operands[0]) else 2], given, depth + 1)
        if opcode == Opcode.SEXT and llvm.GetIntTypeWidth(llvm.TypeOf(operands[0])) == 1:
            return self._constant(-holds(operands[0]))
        if opcode in (Opcode.ASHR, Opcode.SHL) and llvm_ir.integer_in(operands[1]) == self._width - 1:
            return self._constant(holds(value) * (-1 if opcode == Opcode.ASHR else ~self._ones))
        if opcode == Opcode.BITCAST and llvm.TypeOf(operands[0]) == self._type:
            value = operands[0]
        return _Bits(_Field(0, (value,)), _Field(0, (value,)))

    def _constant(self, number: int) -> _Bits:
        return _Bits(_Field(int(number < 0)), _Field(number & self._ones))

    def _combine(self, opcode: int, left: _Bits, right: _Bits) -> _Bits | None:
        sign = left.sign.combined(opcode, right.sign, 1)
        magnitude = left.magnitude.combined(opcode, right.magnitude, self._ones)
        return _Bits(sign, magnitude) if sign and magnitude else None

    def build(self, outcome: _Bits | _Choice, builder: Reference) -> Reference:
        """Build the float that has these bits."""
        s = Scalars(builder)
        if isinstance(outcome, _Choice):
            condition = outcome.condition
            if llvm.GetIntTypeWidth(llvm.TypeOf(condition)) > 1:
                condition = s.has_sign(condition)
            branches = self.build(outcome.if_true, builder), self.build(outcome.if_false, builder)
            return s.select(condition, *branches)

        def as_float(value: Reference) -> Reference:
            return llvm.BuildBitCast(builder, value, self._type, b"")

        sign, number = outcome.sign, next(iter(outcome.magnitude.values), None)
        result = as_float(number or llvm.ConstInt(bits_of(self._type), outcome.magnitude.constant, 0))
        if number and number not in sign.values:
            result = s.math("llvm.fabs", result)
        one = llvm.ConstReal(self._type, 1.0)
        for other in (each for each in sign.values if each != number):
            result = s.apply("mul", result, s.math("llvm.copysign", one, as_float(other)))
        return llvm.BuildFNeg(builder, result, b"") if sign.constant else result
