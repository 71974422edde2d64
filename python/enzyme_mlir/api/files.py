"""The files that users name. A failure is an error of ours, which says which file."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from enzyme_mlir.dialect.limits import MAX_BYTES
from enzyme_mlir.support.errors import ArgumentError, InputError
from enzyme_mlir.support.files import replacing


def read_program(path: str) -> bytes:
    """One byte past the limit is enough for the reader to refuse, and a device may never end."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(None, f"cannot read '{path}': {getattr(error, 'strerror', error)}") from None


def write(files: Mapping[Path, bytes]) -> None:
    """None is replaced until all are written."""
    try:
        with ExitStack() as written:
            for path, content in files.items():
                written.enter_context(replacing(path, content))
    except (OSError, ValueError) as error:
        raise ArgumentError(None, f"cannot write '{path}': {getattr(error, 'strerror', error)}") from None
