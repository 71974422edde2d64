"""The parts of a 64-bit, little-endian shared object that the dynamic linker reads."""

from __future__ import annotations

import mmap
import operator
import struct
from collections.abc import Iterator
from itertools import compress, count
from typing import NamedTuple

NEEDED, INIT, SONAME, SYMBOLIC, INIT_ARRAY, INIT_ARRAY_SIZE = 1, 12, 14, 16, 25, 27
"""Tags of the dynamic section."""

_PROGRAM_BITS, _DYNAMIC, _NO_BITS, _DYNAMIC_SYMBOLS = 1, 6, 8, 11
_WRITABLE, _ALLOCATED, _EXECUTABLE = 1, 2, 4
_LOCAL, _GLOBAL, _UNIQUE = 0x00, 0x10, 0xA0  # The upper half of a symbol's `st_info`; the lower is its type.
_VARIABLE = 1
_ABSOLUTE = 0xFFF1

_HEADER = struct.Struct("<32xQQ6xHHHH2x")
_SECTION = struct.Struct("<4xIQQQQI20x")
_ENTRY = struct.Struct("<qQ")
_SYMBOL = struct.Struct("<IBBHQQ")


class Section(NamedTuple):
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def span(self) -> range:
        """The bytes of the file that it takes."""
        return range(self.offset, self.offset + self.size)

    @property
    def is_constant(self) -> bool:
        """Code or constants, which the dynamic linker neither reads nor writes."""
        return self.kind == _PROGRAM_BITS and not self.flags & _WRITABLE

    @property
    def protection(self) -> int:
        return mmap.PROT_READ | (mmap.PROT_EXEC if self.flags & _EXECUTABLE else 0)


class SharedObject:
    """Reads `data` as a shared object. The methods that edit change it in place. Symbols go by their numbers."""

    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        segments_at, sections_at, segment_size, segments, section_size, sections = _HEADER.unpack_from(data)
        self.headers = [
            range(segments_at + segment_size * segments),
            range(sections_at, sections_at + section_size * sections),
        ]
        every = [Section(*_SECTION.unpack_from(data, at)) for at in self.headers[1][::section_size]]
        self.extent = max(each.address + each.size for each in every if each.flags & _ALLOCATED)
        self.sections = [each for each in every if each.flags & _ALLOCATED and each.kind != _NO_BITS]
        """Those that are mapped from the file."""
        [self._dynamic] = [each for each in every if each.kind == _DYNAMIC]
        [self._symbols] = [each for each in every if each.kind == _DYNAMIC_SYMBOLS]
        self._strings = every[self._symbols.link].offset
        self._infos = slice(self._symbols.offset + 4, self._symbols.span.stop, _SYMBOL.size)

    def string(self, offset: int) -> bytes:
        start = self._strings + offset
        return self.data[start : self.data.find(b"\0", start)]

    def overwrite_string(self, offset: int, text: bytes) -> None:
        self.data[self._strings + offset : self._strings + offset + len(text)] = text

    def _entries(self, tag: int) -> Iterator[tuple[int, int]]:
        for at in self._dynamic.span[:: _ENTRY.size]:
            found, value = _ENTRY.unpack_from(self.data, at)
            if found == tag:
                yield at, value

    def values(self, tag: int) -> list[int]:
        return [value for _, value in self._entries(tag)]

    def replace_entry(self, tag: int, new_tag: int, value: int) -> None:
        for at, _ in self._entries(tag):
            _ENTRY.pack_into(self.data, at, new_tag, value)

    def symbol(self, number: int) -> tuple[bytes, int]:
        """Its name, and its address within the object."""
        name, _, _, _, address, _ = _SYMBOL.unpack_from(self.data, self._symbols.offset + number * _SYMBOL.size)
        return self.string(name), address

    def undefined_symbols(self) -> list[int]:
        sections = memoryview(self.data[self._symbols.offset : self._symbols.span.stop]).cast("H")[3::12]
        return list(compress(count(), map(operator.not_, sections)))[1:]

    def unique_variables(self) -> list[int]:
        """The GNU-unique variables: a process has only one of each, from whichever library defines it first."""
        is_wanted = bytes(info == _UNIQUE | _VARIABLE for info in range(256))
        return list(compress(count(), self.data[self._infos].translate(is_wanted)))

    def make_unique_symbols_ordinary(self) -> None:
        ordinary = bytes(_GLOBAL | info & 0xF if info & 0xF0 == _UNIQUE else info for info in range(256))
        self.data[self._infos] = self.data[self._infos].translate(ordinary)

    def bind(self, number: int, address: int) -> None:
        """Fix the address of a symbol, by making it local and absolute.

        The dynamic linker then neither looks it up nor moves it.
        """
        at = self._symbols.offset + number * _SYMBOL.size
        name, info, visibility, _, _, size = _SYMBOL.unpack_from(self.data, at)
        _SYMBOL.pack_into(self.data, at, name, _LOCAL | info & 0xF, visibility, _ABSOLUTE, address, size)
