"""What we can know of a library function, and the words in which `table.py` says it.

Each line of the table gives a list of names some fields of a `Callee`. A name is a regular expression, and names are
separated by spaces. Several lines may match one function. Each field then comes from the first line that sets it.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from mlir import ir

OWN = "enzyme.own."
"""Starts the name of a definition of ours that calls the library's function of the same name."""


@dataclass(frozen=True)
class Math:
    """A function of `<math.h>`, in all three precisions."""

    name: str
    """That of the version for doubles."""
    arity: int = 1
    op: str | None = None
    """The op that replaces a call."""
    rule: Callable[..., Any] | None = None
    """The elementwise rule of a function that has no op."""
    is_stepwise: bool = False
    has_order: bool = False
    """An `int` comes before the floats."""

    def has_type(self, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> bool:
        """Whether a signature takes the right number of floats, and returns one of the same type."""
        if len(results) != 1 or not isinstance(results[0], ir.FloatType):
            return False
        order = [ir.IntegerType.get_signless(32, results[0].context)] * self.has_order
        return list(inputs) == [*order, *[results[0]] * self.arity]


@dataclass(frozen=True)
class Allocator:
    """Numbers are positions among the allocator's arguments."""

    size: tuple[int, ...]
    """The arguments whose product is the number of bytes."""
    deallocator: str
    passed_back: tuple[int, ...] = (-1,)
    """The arguments that the deallocator takes; -1 is the block."""
    alignment: int | None = None
    clears: bool = False
    has_footer: bool = False
    """It writes something of its own behind the block, so only it can make a block like that."""


class Handle(Enum):
    """How a call names a file. `frontend/clang/runtime/guards/files.c` has functions whose names end in these
    values."""

    DESCRIPTOR = "descriptor"
    FILE = "file"
    OUTPUT_STREAM = "ostream"
    INPUT_STREAM = "istream"
    STATEMENT = "statement"


class Direction(Enum):
    """Which way a call moves data, as seen from the program."""

    OUT = auto()
    """The other arguments are written to the medium."""
    IN = auto()
    """The other arguments and the result are read from the medium."""
    ANY = auto()
    """Text may go from any argument to any other, and to the result."""


@dataclass(frozen=True)
class Text:
    """A function that prints, parses or moves text, or moves bytes to or from a file."""

    direction: Direction
    medium: int | None = None
    """The argument that is the string, the stream or the file. None is the terminal."""
    handle: Handle | None = None
    """None if the medium is a string."""
    raw: int | None = None
    """The argument that points to bytes of any kind, and so perhaps to floats."""


@dataclass(frozen=True)
class Filled:
    """The only memory of the program's that a function writes: at one argument, so many bytes, or as another says."""

    pointer: int
    size: int = 0
    size_argument: int | None = None


@dataclass(frozen=True)
class Callee:
    """All that we know of one function. The defaults describe a function that we have never heard of."""

    model: str | None = None
    """The name in the registry of the model that describes and differentiates a call."""
    is_raised: bool = False
    """Raising replaces a call with other ops, so it needs no model."""
    defined_in: str | None = None
    """The file in `frontend/clang/runtime` with a definition that is differentiated in its place."""
    amended_in: str | None = None
    """The same for a function that has a body in a header. Our definition calls that body, except where it misleads."""
    has_common_name: bool = False
    """A program may well have its own function of this name, in another source."""

    math: Math | None = None
    is_pure: bool = False
    """It touches no memory, apart from `errno` and `signgam`."""
    only_reads: bool = False
    """It reads what its arguments point to, and has no effect."""
    sets_signgam: bool = False
    reads_errno: bool = False
    sets_rounding: bool = False
    follows_rounding: bool = False
    reads_exception_flags: bool = False

    allocator: Allocator | None = None
    frees: int | None = None
    """The argument that it frees."""
    reallocates: bool = False
    keeps_pointers: bool = False
    """It does more than borrow the memory that it is given."""
    returns_payload: bool = False
    """It gives the address of the value in a container's node. All other code takes that value for bytes."""

    is_inactive: bool = False
    """No derivative flows through it."""
    stops_program: bool = False
    returns_twice: bool = False
    runs_other_code: bool = False
    comparison: int | None = None
    """It calls a function that takes this many pointers, and returns an `int`."""
    reads_files: bool = False
    is_of_one_thread: bool = False
    """It keeps state for the thread that asked for the derivative, so no other may call it."""
    locks: int = 0
    """1 if it takes a lock, and -1 if it gives one back."""

    is_repeatable: bool = False
    """A step that is replayed from a checkpoint may call it again. See `tape/journal/library.py` for these four."""
    spares_arguments: bool = False
    """It writes no memory that the program's own code reads."""
    fills: Filled | None = None
    catches_exceptions: bool = False

    text: Text | None = None
    only_prints: bool = False
    """Nothing that the program computes depends on a call."""
    allocates_text: bool = False
    """It stores a pointer to a new string in its medium."""
    moves_complex: bool = False
    """Its second argument points to a `std::complex`."""
    opens_memory: bool = False
    """It makes a stream with no file behind it. The stream is its result, or else its first argument."""
    starts_statement: int | None = None
    """Its result stands for the text that lies so many pointers behind its first argument."""
    takes_descriptors: bool = False
    """Its pointers point to descriptors of Fortran, and the data is behind those."""
    is_string_member: bool = False
    """Only its members touch a `std::string`. None of them is differentiated, so a string needs no shadow."""

    @property
    def is_known(self) -> bool:
        """Whether we can trust the name, and have no need of a body."""
        return (self.model is not None or self.is_raised) and not self.has_common_name

    @property
    def manages_memory(self) -> bool:
        """Whether it allocates or frees."""
        return self.allocator is not None or self.frees is not None

    @property
    def is_like_malloc(self) -> bool:
        """Whether it allocates from the C heap, and returns null if it cannot."""
        return self.allocator is not None and self.allocator.deallocator == "free" and not self.allocator.has_footer


MATH: dict[str, Math] = {}
"""By the name of the version for doubles."""

MPI_PARAMETERS: dict[str, list[str]] = {}
"""The role of each parameter, for the MPI calls that have a derivative."""

_LINES: list[tuple[str, dict[str, Any]]] = []


@functools.cache
def lookup(name: str) -> Callee:
    """What the table says of the function with this symbol."""
    fields: dict[str, Any] = {}
    for pattern, given in _compiled_lines() if name else ():
        if pattern.fullmatch(name):
            fields = given | fields
    return Callee(**fields)


@functools.cache
def _compiled_lines() -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    """Most MLIR programs call no library, and need not wait for this."""
    return [(re.compile(pattern), fields) for pattern, fields in _LINES]


def declare(names: str, **fields: Any) -> None:
    """Set any fields of `Callee`. The words below are the usual combinations."""
    _LINES.append((_any_of(names), fields))


def _any_of(names: str) -> str:
    return f"({'|'.join(names.split())})"


def inactive(names: str, **fields: Any) -> None:
    """Functions that take no part in a derivative, and write no floats that do."""
    declare(names, **{"model": "libc:inactive", "is_inactive": True} | fields)


def _math(function: Math, **fields: Any) -> None:
    MATH[function.name] = function
    declare(f"{function.name}[fl]?", **{"math": function, "is_pure": True} | fields)


def math_op(names: str, op: str | None = None, arity: int = 1) -> None:
    """Math functions that are an op. By default that is the op of the same name in the `math` dialect."""
    for name in names.split():
        _math(Math(name, arity, op or f"math.{name}"), is_raised=True)


def math_rule(name: str, rule: Callable[..., Any], **fields: Any) -> None:
    """A math function that stays a call, with its elementwise rule: `lambda d, *arguments, out`.

    An argument named `n` is an `int`.
    """
    _, *arguments, _ = inspect.signature(rule).parameters
    has_order = arguments[0] == "n"
    _math(Math(name, len(arguments) - has_order, rule=rule, has_order=has_order), model=f"math:{name}", **fields)


def math_steps(names: str) -> None:
    """Math functions whose derivative is zero wherever it exists."""
    for name in names.split():
        _math(Math(name, is_stepwise=True), model="libc:no_flow")


def math_raised(names: str, *, is_pure: bool) -> None:
    """Math functions that become several ops. Each has a case in `raising/library_calls.py`."""
    for name in names.split():
        _math(Math(name), is_raised=True, is_pure=is_pure)


def allocates(names: str, size: tuple[int, ...], freed_by: str, **details: Any) -> None:
    """Functions that return a new block. The `details` are further fields of `Allocator`."""
    declare(names, model="libc:allocate", allocator=Allocator(size, freed_by, **details))


def frees(names: str) -> None:
    """Functions that free their first argument."""
    declare(names, model="libc:free", frees=0)


def _text(names: str, text: Text, **fields: Any) -> None:
    # The C library's headers may swap a function for a variant, as `__isoc99_sscanf` is of `sscanf`.
    variants = rf"(__isoc\d\d_|__)?{_any_of(names)}(64)?(_unlocked)?(_chk)?"
    inactive(variants, model="libc:text", text=text, **fields)


def prints(
    names: str, to: int | None = None, handle: Handle | None = None, raw: int | None = None, **fields: Any
) -> None:
    """Functions that write their other arguments `to` that one, or to the terminal. See `Text`."""
    _text(names, Text(Direction.OUT, to, handle, raw), **fields)


def parses(names: str, from_: int | None = None, handle: Handle | None = None, raw: int | None = None) -> None:
    """Functions that read their result and other arguments `from_` that one, or from the terminal. See `Text`."""
    _text(names, Text(Direction.IN, from_, handle, raw))


def moves_text(names: str, **fields: Any) -> None:
    """Functions that may copy text among all of their arguments and their result."""
    _text(names, Text(Direction.ANY), **fields)


def exchanges(name: str, roles: str) -> None:
    """An MPI call with a derivative. `rules/llvm/mpi.py` explains the roles of the parameters."""
    MPI_PARAMETERS[name] = roles.split()
    declare(name, model="libc:mpi_exchange")
