"""What crosses the boundary of a compiled function, as plain data that outlives the IR."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.ir.memrefs import is_strided
from enzyme_mlir.support.errors import InputError

ENTRY = "enzyme.entry"
"""The symbol of the entry function once it is lowered, whatever the user called it."""

SECOND_ENTRY = "enzyme.second_entry"
"""That of its second half, if it is cut in two."""


@dataclass(frozen=True)
class Element:
    """A type of number: its names in NumPy, LLVM and C, and its size in bytes."""

    dtype: str
    llvm: str
    c: str
    size: int

    @property
    def is_integer(self) -> bool:
        return self.llvm.startswith("i")

    @property
    def is_unsigned(self) -> bool:
        return self.dtype.startswith("uint")


ELEMENTS = {
    "f16": Element("float16", "half", "_Float16", 2),
    "bf16": Element("bfloat16", "bfloat", "__bf16", 2),
    "f32": Element("float32", "float", "float", 4),
    "f64": Element("float64", "double", "double", 8),
    "complex<f32>": Element("complex64", "{float, float}", "float _Complex", 8),
    "complex<f64>": Element("complex128", "{double, double}", "double _Complex", 16),
    "i1": Element("bool", "i1", "bool", 1),
    "i8": Element("int8", "i8", "int8_t", 1),
    "i16": Element("int16", "i16", "int16_t", 2),
    "i32": Element("int32", "i32", "int32_t", 4),
    "i64": Element("int64", "i64", "int64_t", 8),
    "index": Element("int64", "i64", "int64_t", 8),
}
"""The element types that may cross the boundary, by their spelling in MLIR."""


@dataclass(frozen=True)
class Value:
    """A scalar (its shape is None) or a contiguous, row-major array."""

    element: Element
    shape: tuple[int | None, ...] | None

    @staticmethod
    def of(type_: ir.Type, where: ir.Location, what: str) -> Value:
        """The counterpart of an MLIR type. If there is none, the error calls the value `what`."""
        is_array = isinstance(type_, ir.MemRefType | ir.RankedTensorType)
        element = ELEMENTS.get(str(type_.element_type if is_array else type_))
        if element is None or (is_array and not _is_plain(type_)):
            raise InputError(
                where,
                f"{what} has type {type_}, which has no counterpart in NumPy",
                notes=["floats, complex numbers and signless integers do, and ranked, strided arrays of them"],
                hint="call it from a function that takes and returns only those",
            )
        if not is_array:
            return Value(element, None)
        return Value(element, tuple(None if type_.is_dynamic_size(size) else size for size in type_.shape))

    def unsigned(self) -> Value:
        element = replace(self.element, dtype=f"u{self.element.dtype}", c=f"u{self.element.c}")
        return replace(self, element=element)

    @property
    def llvm(self) -> str:
        """The type of a lowered result: for an array, its descriptor."""
        if self.shape is None:
            return self.element.llvm
        extents = f", [{len(self.shape)} x i64]" if self.shape else ""
        return f"{{ptr, ptr, i64{extents}{extents}}}"


def _is_plain(array: ir.Type) -> bool:
    return array.encoding is None if isinstance(array, ir.RankedTensorType) else is_plain_buffer(array)


def is_plain_buffer(buffer: ir.MemRefType) -> bool:
    """Strided, and in the default memory space."""
    return buffer.memory_space is None and is_strided(buffer)


@dataclass(frozen=True)
class Signature:
    """The parameters and results of an entry function, and what it asks of its caller."""

    parameters: tuple[Value, ...]
    results: tuple[Value, ...]
    in_place: tuple[int, ...] = ()
    """The parameters that the call changes."""
    apart: tuple[tuple[int, int], ...] = ()
    """Pairs of parameters that must not overlap."""
    entry: str = ENTRY
    keeps_tape: bool = False
    """The last result is a tape, and owns all that the call leaves on its heap."""

    def halves(self, outputs: tuple[Value, ...]) -> tuple[Signature, Signature]:
        """The two signatures of a derivative that stops to hand out `outputs`. See `calling/halves.py`."""
        tape, is_last = Value(ELEMENTS["i8"], (None,)), Value(ELEMENTS["i1"], None)
        adjoints = [output for output in outputs if not output.element.is_integer]
        first = replace(self, results=(*outputs, tape), keeps_tape=True)
        return first, Signature((*adjoints, tape, is_last), self.results, entry=SECOND_ENTRY)

    @property
    def llvm_result(self) -> str:
        types = [result.llvm for result in self.results]
        return "void" if not types else types[0] if len(types) == 1 else f"{{{', '.join(types)}}}"


Argument = tuple[str, str]
"""An LLVM type and an operand of it."""


def entry_arguments(code: Writer, data: str, sizes: list[str]) -> list[Argument]:
    """The fields of the descriptor that passes a contiguous array. Its base is null, so that nothing frees it."""
    strides = ["1"] * len(sizes)
    for axis in reversed(range(len(sizes) - 1)):
        strides[axis] = code.let(f"mul i64 {strides[axis + 1]}, {sizes[axis + 1]}")
    return [("ptr", "null"), ("ptr", data), *(("i64", number) for number in ("0", *sizes, *strides))]


def declare_entry(signature: Signature, arguments: list[Argument]) -> str:
    """The LLVM declaration of the entry function."""
    return f"declare {signature.llvm_result} @{signature.entry}({', '.join(type_ for type_, _ in arguments)})\n"


def call_entry(code: Writer, signature: Signature, arguments: list[Argument]) -> list[str]:
    """Write a call of the entry function, and return the name of each result."""
    call = f"call {signature.llvm_result} @{signature.entry}({', '.join(map(' '.join, arguments))})"
    if not signature.results:
        code.do(call)
        return []
    returned, count = code.let(call), len(signature.results)
    if count == 1:
        return [returned]
    return [code.let(f"extractvalue {signature.llvm_result} {returned}, {number}") for number in range(count)]
