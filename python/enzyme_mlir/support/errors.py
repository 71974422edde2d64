"""The one family of exceptions that users see. Any other exception is a bug of ours."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The C compiler's driver starts without MLIR.
    from mlir import ir

_OF_A_LIBRARY = re.compile(r"^/usr/(local/)?(include|lib)/|/include/c\+\+/|\bEigen/src/|/ziglang/|/frontend/clang/")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(path: str) -> str:
    """Spell out each byte of a path that is not UTF-8, as in `caf\\xe9`, so that MLIR and any stream take it."""
    return path if path.isascii() else _LONE_SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", path)


@dataclass(frozen=True)
class SourcePosition:
    """A place in the user's text. Unlike an `ir.Location`, it outlives its Context."""

    file: str
    line: int
    column: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "file", as_text(self.file))

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def filename_of(location: ir.Location) -> str:
    """`location.filename` aborts on a name that is not UTF-8. Printed, its odd bytes are escaped in hexadecimal."""
    printed = str(location).split('"')[1].encode()
    name = re.sub(rb"\\(\\|..)", lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), printed)
    return name.decode(errors="surrogateescape")


def _positions(location: ir.Location) -> Iterator[SourcePosition]:
    if location.is_a_file():
        yield SourcePosition(filename_of(location), location.start_line, location.start_col or 1)
    elif location.is_a_name():
        yield from _positions(location.child_loc)
    elif location.is_a_callsite():
        yield from _positions(location.callee)
        yield from _positions(location.caller)
    elif location.is_a_fused():
        for part in location.locations:
            yield from _positions(part)


def is_in_library(position: SourcePosition) -> bool:
    """Whether this is in a header of the system, of Eigen or of ours, and so not in the user's own text."""
    return bool(_OF_A_LIBRARY.search(position.file))


def position_of(location: ir.Location) -> SourcePosition | None:
    """The innermost file position that a location holds, in the user's own text if any is."""
    own = (position for position in _positions(location) if not is_in_library(position))
    return next(own, None) or next(_positions(location), None)


def _frames(location: ir.Location) -> Iterator[ir.Location]:
    """An op's own location, then the calls through which it was inlined, innermost first."""
    if location.is_a_callsite():
        yield from _frames(location.callee)
        yield from _frames(location.caller)
    else:
        yield location


def _callers(location: ir.Location) -> list[SourcePosition | None]:
    """The calls that lead to `position_of(location)`."""
    positions, first = [position_of(frame) for frame in _frames(location)], position_of(location)
    return positions[positions.index(first) + 1 :] if first in positions else positions[1:]


@dataclass(frozen=True)
class Note:
    """A remark on an error, about another place or about the same one."""

    message: str
    position: SourcePosition | None = None


class EnzymeError(Exception):
    """Says where, what, why it matters (`notes`) and what to do (`hint`)."""

    def __init__(
        self,
        where: ir.Location | SourcePosition | None,
        message: str,
        *,
        notes: Sequence[Note | str] = (),
        hint: str | None = None,
    ) -> None:
        message = as_text(message)
        super().__init__(message)
        self.position = where if isinstance(where, SourcePosition | None) else position_of(where)
        self.innermost = None if isinstance(where, SourcePosition | None) else next(_positions(where), None)
        """Where the cause is, which may be in a library that was inlined at `position`."""
        self.message = message
        self.notes = [Note(note) if isinstance(note, str) else note for note in notes]
        if not isinstance(where, SourcePosition | None):
            self.notes += [Note("called from here", caller) for caller in _callers(where)]
        self.hint = hint

    def __str__(self) -> str:
        lines = [_line(self.position, "error", self.message)]
        lines += [_line(note.position, "note", note.message) for note in self.notes]
        if self.hint:
            lines.append(_line(None, "hint", self.hint))
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        """The default would call `__init__` with the message alone, so no process pool could hand an error back."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


def _line(position: SourcePosition | None, severity: str, message: str) -> str:
    return f"{position}: {severity}: {message}" if position else f"{severity}: {message}"


class InputError(EnzymeError):
    """The program does not parse or verify, or a request does not fit it."""


class DifferentiationError(EnzymeError):
    """The program is valid, but we cannot give its derivative."""


class CompilationError(EnzymeError):
    """The program cannot be lowered, compiled or linked."""


def from_mlir(error: ir.MLIRError, kind: type[EnzymeError] = InputError) -> EnzymeError:
    """Our error for a failure of MLIR's parser, verifier or passes."""
    if not error.error_diagnostics:
        return kind(None, error.message)
    first, *others = error.error_diagnostics
    # MLIR's "see current operation" note prints whole functions.
    remarks = [remark for remark in (*first.notes, *others) if not remark.message.startswith("see current operation")]
    return kind(first.location, first.message, notes=[Note(r.message, position_of(r.location)) for r in remarks])


class ArgumentError(EnzymeError, TypeError, ValueError):
    """A call from Python has the wrong count, type or shape of arguments."""


class ExecutionError(EnzymeError, RuntimeError):
    """An assertion failed in compiled code."""


class AllocationError(EnzymeError, MemoryError):
    """Compiled code could not have the memory that it needs."""


class CheckError(EnzymeError, AssertionError):
    """A derivative is not finite, or disagrees with the other mode or with finite differences."""


class MissingPackageError(EnzymeError, ImportError):
    """An optional package is not installed, or is too old."""
