"""Taking LLVM's vectors apart, and building arithmetic on their lanes."""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Predicate, Reference, llvm

Lanes = list[Reference]

WIDTHS: dict[int, int] = {Kind.FLOAT: 32, Kind.DOUBLE: 64}
"""Of the floats that the vector unit has."""

_ARITHMETIC = {"add": "BuildFAdd", "sub": "BuildFSub", "mul": "BuildFMul", "div": "BuildFDiv"}


def scalar_of(type_: Reference) -> Reference:
    """The type of a vector's lanes. Any other type is its own."""
    return llvm.GetElementType(type_) if llvm.GetTypeKind(type_) == Kind.VECTOR else type_


def bits_of(type_: Reference) -> Reference:
    """The integer type with the same lanes."""
    if llvm.GetTypeKind(type_) == Kind.VECTOR:
        return llvm.VectorType(bits_of(scalar_of(type_)), llvm.GetVectorSize(type_))
    width = WIDTHS.get(llvm.GetTypeKind(type_))
    return llvm.IntTypeInContext(llvm.GetTypeContext(type_), width) if width else type_


class Scalars:
    """Builds what x86 does to single lanes."""

    def __init__(self, builder: Reference) -> None:
        self.builder = builder

    def lanes_of(self, value: Reference) -> Lanes:
        """A scalar is one lane."""
        if llvm.GetTypeKind(type_ := llvm.TypeOf(value)) != Kind.VECTOR:
            return [value]
        return [self.pick(value, _position(value, lane)) for lane in range(llvm.GetVectorSize(type_))]

    def vector_of(self, lanes: Sequence[Reference]) -> Reference:
        vector = llvm.GetPoison(llvm.VectorType(llvm.TypeOf(lanes[0]), len(lanes)))
        for position, lane in enumerate(lanes):
            vector = llvm.BuildInsertElement(self.builder, vector, lane, _position(lane, position), b"")
        return vector

    def pick(self, vector: Reference, position: Reference) -> Reference:
        return llvm.BuildExtractElement(self.builder, vector, position, b"")

    def select(self, condition: Reference, if_true: Reference, if_false: Reference) -> Reference:
        return llvm.BuildSelect(self.builder, condition, if_true, if_false, b"")

    def apply(self, operation: str, x: Reference, y: Reference) -> Reference:
        """`max` and `min` give their second operand on a tie or a NaN."""
        if operation in _ARITHMETIC:
            return getattr(llvm, _ARITHMETIC[operation])(self.builder, x, y, b"")
        predicate = Predicate.OGT if operation == "max" else Predicate.OLT
        return self.select(llvm.BuildFCmp(self.builder, predicate, x, y, b""), x, y)

    def math(self, name: str, *operands: Reference) -> Reference:
        """Call an intrinsic whose operands and result have one type."""
        return self.intrinsic(name, operands, [llvm.TypeOf(operands[0])])

    def intrinsic(self, name: str, operands: Sequence[Reference], overloads: Sequence[Reference]) -> Reference:
        module = llvm.GetGlobalParent(llvm.GetBasicBlockParent(llvm.GetInsertBlock(self.builder)))
        number = llvm.LookupIntrinsicID(name.encode(), len(name))
        function = llvm.GetIntrinsicDeclaration(module, number, *llvm_ir.array(overloads))
        return llvm.BuildCall2(self.builder, llvm.GlobalGetValueType(function), function, *llvm_ir.array(operands), b"")

    def has_sign(self, lane: Reference) -> Reference:
        bits = llvm.BuildBitCast(self.builder, lane, bits_of(llvm.TypeOf(lane)), b"")
        return llvm.BuildICmp(self.builder, Predicate.SLT, bits, llvm.ConstNull(llvm.TypeOf(bits)), b"")

    def has_bit(self, mask: Reference, position: int) -> Reference:
        bit = llvm.BuildAnd(self.builder, mask, llvm.ConstInt(llvm.TypeOf(mask), 1 << position, 0), b"")
        return llvm.BuildIsNotNull(self.builder, bit, b"")

    def merge(self, mask: Lanes, lanes: Lanes, otherwise: Lanes) -> Lanes:
        """AVX-512's masks have a bit for each lane."""
        return [
            self.select(self.has_bit(mask[0], n), *pair) for n, pair in enumerate(zip(lanes, otherwise, strict=True))
        ]


def _position(near: Reference, number: int) -> Reference:
    return llvm.ConstInt(llvm.Int64TypeInContext(llvm.GetValueContext(near)), number, 0)
