"""Object files that remember their source, so that the link can differentiate across them.

Each object that we compile is an ordinary one, with one more section: its unoptimised bitcode. Linkers concatenate
sections of the same name, so a trial link tells us which units make up a program, members of archives included.
"""

from __future__ import annotations

import json
import shutil
import struct
import subprocess
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from enzyme_mlir.frontend.clang.driver import toolchain

_SECTION = ".enzyme.units"
_MAGIC = b"\0enzyme-cc unit 1\0"
_RELOCATABLE = b"\1\0"
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Unit:
    """One source, as the link needs it. Stored objects hold these fields by name."""

    bitcode: bytes
    options: list[str]
    """Those that shape machine code."""
    is_cxx: bool
    debugs: bool
    registers: bool = False
    """It has registration globals, which other units' derivatives must heed."""
    requests: bool = False
    is_open: bool = False
    """Its derivatives reach code that another unit may hold."""
    is_deferred: bool = False
    """Its `__enzyme_*` calls are still in the object."""
    plain: bytes | None = None
    """The bitcode to differentiate, if that is not `bitcode`: see `eigen.py`."""
    is_fortran: bool = False


def _objcopy(*arguments: str | Path) -> None:
    toolchain.run([toolchain.installed("llvm", "bin/llvm-objcopy"), *arguments])


def embed(unit: Unit, object_file: Path) -> None:
    """Add the unit to its object file."""
    header = json.dumps(asdict(unit) | {"bitcode": None, "plain": len(unit.plain or b"")}).encode()
    payload = zlib.compress(header + b"\n" + (unit.plain or b"") + unit.bitcode, level=1)
    record = object_file.with_suffix(".unit")
    record.write_bytes(_MAGIC + _LENGTH.pack(len(payload)) + payload)
    _objcopy(f"--add-section={_SECTION}={record}", object_file)


def units_in(binary: Path) -> list[Unit]:
    """The units in an object file, or in a program that was linked from some."""
    units = []
    for record in binary.read_bytes().split(_MAGIC)[1:]:
        payload = record[_LENGTH.size :][: _LENGTH.unpack_from(record)[0]]
        header, copies = zlib.decompress(payload).split(b"\n", 1)
        fields = json.loads(header)
        length = fields.get("plain", 0)
        units.append(Unit(**fields | {"bitcode": copies[length:], "plain": copies[:length] or None}))
    return units


def is_ours(contents: bytes) -> bool:
    """Whether this is an object file that holds a unit."""
    return contents.startswith(b"\x7fELF") and contents[16:18] == _RELOCATABLE and _MAGIC in contents


def forget_units(binary: Path) -> None:
    """Strip the units from a finished program."""
    try:
        _objcopy(f"--remove-section={_SECTION}", binary)
    except toolchain.ToolError:  # LLVM's tool cannot read a static program. The section does no harm if it stays.
        if other := shutil.which("objcopy"):
            subprocess.run([other, f"--remove-section={_SECTION}", binary], capture_output=True, check=False)
