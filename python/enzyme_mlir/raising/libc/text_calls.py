"""The functions of the C and C++ libraries that print, parse and move text, or bytes on their way to and from files."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from enum import Enum, auto

from mlir import ir

from enzyme_mlir.ir import llvm


class Handle(Enum):
    """How a call names a file. The value ends the names of the functions in `frontend/clang/runtime/files.c` that take
    it."""

    DESCRIPTOR = "descriptor"
    FILE = "file"
    OUTPUT_STREAM = "ostream"
    INPUT_STREAM = "istream"


class Direction(Enum):
    OUT = auto()
    """The other operands are written to the medium."""
    IN = auto()
    """The other operands and the result are read from the medium."""
    ANY = auto()
    """Text may go from any operand to any other, and to the result."""


@dataclass(frozen=True)
class TextCall:
    direction: Direction
    medium: int | None = None
    """The operand that is the string, the stream or the file. None is the terminal."""
    handle: Handle | None = None
    """None for a string."""
    raw: int | None = None
    """The operand that points to bytes of any kind."""


_OUT, _IN, _ANY = Direction
_STREAM_CLASSES = r"""S[oid] | St(8ios_base|9basic_ios|15basic_streambuf|13basic_filebuf|1[34]basic_[io]?fstream
    |12__basic_file|5ctype|6locale) | St7__cxx111[589]basic_[io]?string(stream|buf)"""
_STRING_MEMBER = r"_ZNK?St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE\w+"

_CALLS = {
    r"v?printf | puts | putchar | perror": TextCall(_OUT),
    r"v?fprintf": TextCall(_OUT, 0, Handle.FILE),
    r"fputs | f?putc": TextCall(_OUT, 1, Handle.FILE),
    r"fwrite": TextCall(_OUT, 3, Handle.FILE, raw=0),
    r"v?dprintf": TextCall(_OUT, 0, Handle.DESCRIPTOR),
    r"p?write | send": TextCall(_OUT, 0, Handle.DESCRIPTOR, raw=1),
    r"v?(s|sn|as)printf | strfrom[dfl] | _ZSt8to_chars\w+": TextCall(_OUT, 0),
    r"gcvt": TextCall(_OUT, 2),
    r"scanf | getchar": TextCall(_IN),
    r"fscanf | f?getc": TextCall(_IN, 0, Handle.FILE),
    r"fgets | getline": TextCall(_IN, 2, Handle.FILE),
    r"getdelim": TextCall(_IN, 3, Handle.FILE),
    r"fread": TextCall(_IN, 3, Handle.FILE, raw=0),
    r"p?read | recv": TextCall(_IN, 0, Handle.DESCRIPTOR, raw=1),
    r"sscanf | ato(f|i|ll?) | strto(d|f|ld|u?ll?) | _ZSt10from_chars\w+": TextCall(_IN, 0),
    r"_ZNSo5writeE\w+": TextCall(_OUT, 0, Handle.OUTPUT_STREAM, raw=1),
    r"_ZNSo(ls|9_M_insert|3put)\w+ | _ZSt(ls|16__ostream_insert)\w+": TextCall(_OUT, 0, Handle.OUTPUT_STREAM),
    r"_ZNSi4readE\w+": TextCall(_IN, 0, Handle.INPUT_STREAM, raw=1),
    r"_ZNSi(rs|10_M_extract|3get|7getline|4peek)\w+ | _ZSt(rs|7getline|17__istream_extract)\w+": TextCall(
        _IN, 0, Handle.INPUT_STREAM
    ),
    _STRING_MEMBER: TextCall(_ANY),
    rf"_ZNK?({_STREAM_CLASSES})\w+ | _ZSt(4endl|4ends|5flush|2ws|9use_facet)\w+": TextCall(_ANY),
    r"st[rp]n?cpy | strn?cat | strn?dup | strr?chr | strstr | strtok(_r)? | fmemopen | open_memstream": TextCall(_ANY),
}

_IN_MEMORY = re.compile(r"fmemopen | open_memstream | _ZNSt7__cxx111[89]basic_[io]?stringstream\w+EC[12]E\w+", re.X)
_VARIANTS = re.compile(r"(?:__isoc\d\d_|__)?(\w+?)(?:64)?(?:_unlocked)?(?:_chk)?")

STANDARD_STREAMS = ("stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog")


@functools.cache
def text_call(name: str) -> TextCall | None:
    """The C library's headers may swap a function for a variant of it, as `__isoc99_sscanf` is of `sscanf`."""
    variant = _VARIANTS.fullmatch(name)
    plain = variant[1] if variant and not name.startswith("_Z") else name
    return next((call for pattern, call in _CALLS.items() if re.fullmatch(pattern, plain, re.VERBOSE)), None)


def is_string_member(name: str) -> bool:
    """A `std::string` is touched only by its members. With none of them differentiated, it needs no shadow."""
    return bool(re.fullmatch(_STRING_MEMBER, name))


def opens_memory(name: str) -> bool:
    """Whether it makes a stream that has no file behind it: its result, or else its first operand."""
    return bool(_IN_MEMORY.fullmatch(name))


def returns_its_stream(call: ir.Operation) -> bool:
    """As `operator<<` does."""
    name = llvm.callee_of(call) or ""
    is_chained = name.startswith(("_ZNSo", "_ZNSi", "_ZSt")) and text_call(name) is not None
    return is_chained and len(call.results) == 1 and llvm.is_pointer(call.result.type) and len(call.operands) > 0
