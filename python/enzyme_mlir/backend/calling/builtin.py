"""A compiled function as a CPython builtin. Through ctypes, a call would cost microseconds per array.

The builtin reads NumPy's array structure, which is part of NumPy's stable binary interface. It takes only what
needs no conversion, and leaves all else, errors included, to Python. It returns:

    a tuple     the results
    None        declined: some argument is not exactly what the code wants
    bytes       the message of a failure

Its *task* runs the entry on a frame: the arguments as the entry takes them, the results, and one word more. Each of
these takes whole words. The task needs no interpreter, and `runtime/xla/` calls it too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from enzyme_mlir.backend.abi import Signature, Value, call_entry, declare_entry, entry_arguments
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.native import cpython
from enzyme_mlir.native.loader import Library

PEAK_BYTES = "enzyme.peak_bytes"

_HEADER = object.__basicsize__
_CLASS, _PAYLOAD, _ITEMS = _HEADER - 8, _HEADER, tuple.__basicsize__
_DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = (_HEADER + offset for offset in (0, 8, 16, 40, 48))
_CONTIGUOUS, _ALIGNED, _WRITABLE = 0x1, 0x100, 0x400

_PRELUDE = """
@enzyme.peak_bytes = weak global i64 0
@_Py_NoneStruct = external global i8
@PyFloat_Type = external global i8
@PyLong_Type = external global i8
declare ptr @enzyme.run(ptr, ptr, ptr)
declare ptr @enzyme.report(ptr)
declare i64 @enzyme.detach(ptr)
declare void @enzyme.keep(ptr)
declare ptr @enzyme.adopt(ptr, ptr, i32, ptr, ptr, ptr)
declare ptr @PyArray_Scalar(ptr, ptr, ptr)
declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)
declare ptr @PyLong_FromLongLong(i64)
declare ptr @PyLong_FromUnsignedLongLong(i64)
declare ptr @PyBool_FromLong(i64)
declare ptr @PyFloat_FromDouble(double)
declare ptr @PyTuple_Pack(i64, ...)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
"""


class _Wrapper:
    """Writes the builtin: check the arguments, store them in a frame, run a task on the frame, and wrap the results.

    The builtin's own `self` is a tuple: `numpy.ndarray`, a dtype or scalar class for each parameter, and a dtype for
    each result.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.code = Writer()
        self.spans: dict[int, tuple[str, str]] = {}

    def _load(self, type_: str, base: str, offset: int) -> str:
        return self.code.let(f"load {type_}, ptr {self.code.let(f'getelementptr i8, ptr {base}, i64 {offset}')}")

    def _constant(self, position: int) -> str:
        return self._load("ptr", "%self", _ITEMS + 8 * position)

    def _require(self, comparison: str) -> None:
        self.code.require(self.code.let(comparison), "decline")

    def _array(self, position: int, value: Value, array: str) -> list[tuple[str, str]]:
        assert value.shape is not None
        let = self.code.let
        self._require(f"icmp eq ptr {self._load('ptr', array, _CLASS)}, {self._constant(0)}")
        self._require(f"icmp eq ptr {self._load('ptr', array, _DTYPE)}, {self._constant(1 + position)}")
        self._require(f"icmp eq i32 {self._load('i32', array, _RANK)}, {len(value.shape)}")
        wanted = _CONTIGUOUS | _ALIGNED | _WRITABLE * (position in self.signature.in_place)
        flags = self._load("i32", array, _FLAGS)
        self._require(f"icmp eq i32 {let(f'and i32 {flags}, {wanted}')}, {wanted}")
        shape, data = self._load("ptr", array, _SHAPE), self._load("ptr", array, _DATA)
        sizes = [self._load("i64", shape, 8 * axis) for axis in range(len(value.shape))]
        length = str(value.element.size)
        for size, expected in zip(sizes, value.shape, strict=True):
            length = let(f"mul i64 {length}, {size}")
            if expected is not None:
                self._require(f"icmp eq i64 {size}, {expected}")
        self.spans[position] = data, let(f"getelementptr i8, ptr {data}, i64 {length}")
        return entry_arguments(self.code, data, sizes)

    def _scalar(self, position: int, value: Value, scalar: str) -> str:
        """Take a NumPy scalar of the very type, or the Python number that stands for a double or a 64-bit integer."""
        code, type_ = self.code, value.llvm
        class_ = self._load("ptr", scalar, _CLASS)
        is_numpy = code.let(f"icmp eq ptr {class_}, {self._constant(1 + position)}")
        if type_ == "i64":
            from_numpy, from_python, done = code.label(), code.label(), code.label()
            code.do(f"br i1 {is_numpy}, label %{from_numpy}, label %{from_python}")
            code.begin(from_numpy)
            payload = self._load("i64", scalar, _PAYLOAD)
            code.do(f"br label %{done}")
            code.begin(from_python)
            self._require(f"icmp eq ptr {class_}, @PyLong_Type")
            number = code.let(f"call i64 @PyLong_AsLongLongAndOverflow(ptr {scalar}, ptr %overflow)")
            self._require(f"icmp eq i32 {code.let('load i32, ptr %overflow')}, 0")
            if value.element.is_unsigned:
                self._require(f"icmp sge i64 {number}, 0")
            source = code.block
            code.do(f"br label %{done}")
            code.begin(done)
            return code.let(f"phi i64 [{payload}, %{from_numpy}], [{number}, %{source}]")
        is_python = code.let(f"icmp eq ptr {class_}, @PyFloat_Type") if type_ == "double" else "false"
        self._require(f"or i1 {is_numpy}, {is_python}")
        return self._load(type_, scalar, _PAYLOAD)

    def _arguments(self) -> list[tuple[str, str]]:
        self._require(f"icmp eq i64 %count, {len(self.signature.parameters)}")
        arguments = []
        for position, value in enumerate(self.signature.parameters):
            given = self._load("ptr", "%arguments", 8 * position)
            if value.shape is None:
                arguments.append((value.llvm, self._scalar(position, value, given)))
            else:
                arguments += self._array(position, value, given)
        for first, second in self.signature.apart:
            (start, end), (other_start, other_end) = self.spans[first], self.spans[second]
            before = self.code.let(f"icmp ule ptr {end}, {other_start}")
            self._require(f"or i1 {before}, {self.code.let(f'icmp ule ptr {other_end}, {start}')}")
        return arguments

    def _object(self, number: int, value: Value, field: str) -> str:
        """The Python object for the result that `field` holds."""
        let, type_ = self.code.let, value.llvm
        dtype = self._constant(1 + len(self.signature.parameters) + number)
        if value.shape is not None:
            base, data = self._load("ptr", field, 0), self._load("ptr", field, 8)
            shape = let(f"getelementptr i8, ptr {field}, i64 24")
            layout = f"ptr {self._constant(0)}, ptr {dtype}, i32 {len(value.shape)}, ptr {shape}"
            return let(f"call ptr @enzyme.adopt({layout}, ptr {base}, ptr {data})")
        if type_ == "double":
            return let(f"call ptr @PyFloat_FromDouble(double {self._load(type_, field, 0)})")
        if value.element.is_integer:
            integer, is_unsigned = self._load(type_, field, 0), value.element.is_unsigned
            if type_ != "i64":
                integer = let(f"{'zext' if type_ == 'i1' or is_unsigned else 'sext'} {type_} {integer} to i64")
            make = "Bool_FromLong" if type_ == "i1" else f"Long_From{'Unsigned' * is_unsigned}LongLong"
            return let(f"call ptr @Py{make}(i64 {integer})")
        return let(f"call ptr @PyArray_Scalar(ptr {field}, ptr {dtype}, ptr null)")

    def _task(self, types: list[str]) -> str:
        """The part that runs without the interpreter lock. It reads and writes the frame."""
        code, results, kept = Writer(), self.signature.results, "0"
        arguments = [(type_, code.let(f"load {type_}, ptr {_field(code, i)}")) for i, type_ in enumerate(types)]
        returned = call_entry(code, self.signature, arguments)
        for number, (value, result) in enumerate(zip(results, returned, strict=True)):
            code.do(f"store {value.llvm} {result}, ptr {_field(code, len(types) + number)}")
            if value.shape is not None:
                base = code.let(f"extractvalue {value.llvm} {result}, 0")
                kept = code.let(f"add i64 {kept}, {code.let(f'call i64 @enzyme.detach(ptr {base})')}")
        if self.signature.keeps_tape:
            code.do(f"call void @enzyme.keep(ptr {base})")
        code.do(f"store i64 {kept}, ptr {_field(code, len(types) + len(results))}")
        code.do("ret void")
        return code.define(f"void @{task_of(self.signature)}(ptr %frame)")

    def source(self) -> str:
        code, results = self.code, self.signature.results
        code.do("%frame = alloca %Frame")
        code.do("%overflow = alloca i32")
        arguments = self._arguments()
        for number, (type_, operand) in enumerate(arguments):
            code.do(f"store {type_} {operand}, ptr {_field(code, number)}")
        code.do(f"%failure = call ptr @enzyme.run(ptr @{task_of(self.signature)}, ptr %frame, ptr @enzyme.peak_bytes)")
        code.require(code.let("icmp eq ptr %failure, null"), "failed")

        kept = code.let(f"load i64, ptr {_field(code, len(arguments) + len(results))}")
        peak = code.let("load i64, ptr @enzyme.peak_bytes")
        code.do(f"store i64 {code.let(f'sub i64 {peak}, {kept}')}, ptr @enzyme.peak_bytes")
        objects = [self._object(i, value, _field(code, len(arguments) + i)) for i, value in enumerate(results)]
        for made in objects:
            code.require(code.let(f"icmp ne ptr {made}, null"), "release")
        items = "".join(f", ptr {made}" for made in objects)
        code.do(f"%tuple = call ptr (i64, ...) @PyTuple_Pack(i64 {len(objects)}{items})")
        self._return("%tuple", objects)
        code.begin("release")
        self._return("null", objects)
        code.begin("failed")
        self._return(code.let("call ptr @enzyme.report(ptr %failure)"), [])
        code.begin("decline")
        code.do("call void @Py_IncRef(ptr @_Py_NoneStruct)")
        code.do("ret ptr @_Py_NoneStruct")

        types = [type_ for type_, _ in arguments]
        fields = [f"{{{type_}, [0 x i64]}}" for type_ in (*types, *(result.llvm for result in results), "i64")]
        return "\n".join(
            [
                f"%Frame = type {{{', '.join(fields)}}}",
                _PRELUDE,
                declare_entry(self.signature, arguments),
                self._task(types),
                code.define(
                    f"ptr @{symbol_of(self.signature)}(ptr %self, ptr %arguments, i64 %count) optnone noinline"
                ),
            ]
        )

    def _return(self, result: str, borrowed: list[str]) -> None:
        for made in borrowed:
            self.code.do(f"call void @Py_DecRef(ptr {made})")
        self.code.do(f"ret ptr {result}")


def _field(code: Writer, number: int) -> str:
    return code.let(f"getelementptr %Frame, ptr %frame, i32 0, i32 {number}")


def symbol_of(signature: Signature) -> str:
    """The name of the builtin's code in the object file."""
    return f"{signature.entry}.builtin"


def task_of(signature: Signature) -> str:
    """The name of its task."""
    return f"{signature.entry}.task"


def wrapper_source(signature: Signature) -> str:
    """LLVM IR to link with the entry function."""
    return _Wrapper(signature).source()


def make_builtin(library: Library, signature: Signature, constants: tuple[object, ...]) -> Callable[..., Any]:
    """The function object. It keeps `library` alive."""
    return cpython.builtin(library.address(symbol_of(signature)), (*constants, library))
