"""What the operands of an MPI call mean, in the two ABIs that we know.

In MPICH's, which Intel's and Cray's libraries share, a handle is an `int`. In Open MPI's it is a pointer, and a
predefined handle is the address of a global. `frontend/clang/runtime/mpi/` has a file for each ABI too.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.traversal import constant_of, defining_op

OPEN_MPI_PREFIX = "ompi_"
"""Starts the name of each of Open MPI's globals."""

Handle = int | str
"""A predefined handle: a number, or the name of a global."""


@dataclass(frozen=True)
class Abi:
    """The handles and constants that the rules must recognise."""

    floats: frozenset[Handle]
    integers: frozenset[Handle]
    """The datatypes of bool and of the integers wider than a byte. Bytes are left out, as they may be anything."""
    no_datatype: Handle
    sum: Handle
    any_source: int
    any_tag: int = -1


_NUMBERS_BY_SIZE = {
    1: (0x3F,),
    2: (0x03, 0x04, 0x38, 0x3C),
    4: (0x05, 0x06, 0x39, 0x3D),
    8: (0x07, 0x08, 0x09, 0x16, 0x19, 0x3A, 0x3E),
}
MPICH = Abi(
    floats=frozenset({0x4C00040A, 0x4C00080B}),
    integers=frozenset(0x4C000000 | size << 8 | n for size, numbers in _NUMBERS_BY_SIZE.items() for n in numbers),
    no_datatype=0x0C000000,
    sum=0x58000003,
    any_source=-2,
)

_NAMES = (
    *("c_bool", "short", "int", "long", "long_long_int", "2int"),
    *("unsigned", "unsigned_short", "unsigned_long", "unsigned_long_long"),
    *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (16, 32, 64)),
)
OPEN_MPI = Abi(
    floats=frozenset({"ompi_mpi_float", "ompi_mpi_double"}),
    integers=frozenset(f"ompi_mpi_{name}" for name in _NAMES),
    no_datatype="ompi_mpi_datatype_null",
    sum="ompi_mpi_op_sum",
    any_source=-1,
)


def abi_of(handle: ir.Value) -> Abi:
    """The ABI that has handles of this type."""
    return OPEN_MPI if llvm.is_pointer(handle.type) else MPICH


def predefined(handle: ir.Value) -> Handle | None:
    """Which handle it is, if that is known at compile time."""
    op = defining_op(handle)
    if op is not None and op.name == "llvm.mlir.addressof":
        name: str = op.attributes["global_name"].value
        return name if name.startswith(OPEN_MPI_PREFIX) else None
    number = constant_of(handle)
    return number if isinstance(number, int) else None


def is_datatype(handle: Handle | None) -> bool:
    """Whether it is a predefined datatype."""
    if isinstance(handle, str):
        others = ("op", "comm", "info", "group", "win", "file", "errors", "errhandler")
        return handle.startswith("ompi_mpi_") and handle.split("_")[2] not in others
    return handle is not None and handle >> 24 == 0x4C
