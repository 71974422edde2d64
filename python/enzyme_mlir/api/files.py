"""The files that users name. A failure is an error of ours, which says which file."""

from __future__ import annotations

import os
from pathlib import Path

from enzyme_mlir.dialect.limits import MAX_BYTES
from enzyme_mlir.support.errors import ArgumentError, InputError
from enzyme_mlir.support.files import write_atomically


def read_program(path: str) -> bytes:
    """One byte past the limit is enough for the reader to refuse, and a device may never end."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(None, f"cannot read '{path}': {getattr(error, 'strerror', error)}") from None


def write(path: str | os.PathLike[str], content: bytes) -> None:
    try:
        write_atomically(Path(path), content)
    except (OSError, ValueError) as error:
        raise ArgumentError(None, f"cannot write '{path}': {getattr(error, 'strerror', error)}") from None
