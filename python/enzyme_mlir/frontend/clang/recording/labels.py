"""Labels in the IR, and the calls of the run-time system. `runtime/recording/recording.h` describes what a label
holds."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import access_size_of
from enzyme_mlir.ir.symbols import Symbols

PREFIX = "enzyme.record_"
SOURCES = ("recording/recording.c", "recording/shadows.c", "recording/sweeps.c", "recording/containers.c")
CONSTANT = 0x01010101
"""The id of a constant pointer."""


class Holds(IntEnum):
    """What the bytes of an access hold. The number of a float is its size."""

    UNKNOWN = 0
    INTEGER = 1
    BYTES = 2
    POINTER = 3
    FLOAT = 4
    ARRAY = 5
    """A pointer that is declared to point to floats."""
    DOUBLE = 8
    LONG_DOUBLE = 16


FLOATS = {32: Holds.FLOAT, 64: Holds.DOUBLE, 80: Holds.LONG_DOUBLE}

BIT_OPS = {"arith.andi": 1, "arith.ori": 2, "arith.xori": 3, "arith.addi": 4, "arith.subi": 5}
BIT_OPS |= {"arith.shli": 6, "arith.shrui": 7, "arith.shrsi": 7}
"""The integer ops that `combine` may follow an id through. It knows any other as 0."""


def label_type(type_: ir.Type) -> ir.Type:
    """Integers of the same size and shape."""
    if isinstance(type_, ir.VectorType):
        return ir.VectorType.get(type_.shape, label_type(type_.element_type))
    return llvm.integer(8 * access_size_of(type_))


def blank(type_: ir.Type) -> ir.Value:
    """Build the label of a constant of this type."""
    return build.constant(label_type(type_), 0)


def resized(number: ir.Value, bits: int) -> ir.Value:
    """Build the integer with its upper bits cut off, or with zeros added."""
    if number.type.width == bits:
        return number
    return build.value("arith.trunci" if bits < number.type.width else "arith.extui", [number], llvm.integer(bits))


def id_in(label: ir.Value) -> ir.Value:
    """Build the id in the label of a float."""
    return label if label.type.width == 32 else resized(build.integer("shrui", label, 32), 32)


def label_with(id_: ir.Value, type_: ir.Type) -> ir.Value:
    """Build the label of a float or a pointer that has this id."""
    bits = label_type(type_).width
    return id_ if bits == 32 else build.integer("shli", resized(id_, bits), 32)


def as_double(number: ir.Value) -> ir.Value:
    """Build a float as the `double` that a recording keeps."""
    return converted(number, ir.F64Type.get())


def converted(number: ir.Value, to: ir.Type) -> ir.Value:
    """Build a float in another precision."""
    if number.type == to:
        return number
    return build.value("arith.truncf" if to.width < number.type.width else "arith.extf", [number], to)


class Recording:
    """The handle of a running recording, through which a function calls the run-time system."""

    def __init__(self, symbols: Symbols, handle: ir.Value) -> None:
        self.symbols, self.handle = symbols, handle

    def run(self, name: str, *operands: ir.Value | int, results: Sequence[ir.Type] = ()) -> ir.Operation:
        """Build a call. Plain numbers go as `long`."""
        values = [build.constant(llvm.integer(), each) if isinstance(each, int) else each for each in operands]
        return llvm.call_library(self.symbols, PREFIX + name, [self.handle, *values], results)

    def id(self, name: str, *operands: ir.Value | int) -> ir.Value:
        """Build a call that returns an id."""
        return self.run(name, *operands, results=[llvm.integer(32)]).result

    def label(self, name: str, *operands: ir.Value | int) -> ir.Value:
        """Build a call that returns a label of eight bytes."""
        return self.run(name, *operands, results=[llvm.integer()]).result
