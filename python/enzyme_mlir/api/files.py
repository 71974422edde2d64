"""The files that users name. A failure is an error of ours, which says which file."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from enzyme_mlir.dialect.limits import MAX_BYTES
from enzyme_mlir.support.errors import ArgumentError, InputError
from enzyme_mlir.support.files import replacing


def read_program(path: str) -> bytes:
    """Read at most one byte past the limit. That is enough for the reader to refuse, and a device may never end."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(None, f"cannot read '{path}': {getattr(error, 'strerror', error)}") from None


def refuse_inputs(outputs: Iterable[Path], inputs: Sequence[str]) -> None:
    """Raise if an output is one of the inputs, under any name: links, hard or symbolic, give one file several."""
    for output, input_ in itertools.product(outputs, inputs):
        if os.path.isfile(output) and os.path.isfile(input_) and os.path.samefile(output, input_):
            message = f"writing '{output}' would replace the input '{input_}'"
            raise ArgumentError(None, message, hint="choose another name")


def write(files: Mapping[Path, bytes]) -> None:
    """Write several files. No file is replaced until all have been written."""
    try:
        with ExitStack() as written:
            for path, content in files.items():
                written.enter_context(replacing(path, content))
    except (OSError, ValueError) as error:
        raise ArgumentError(None, f"cannot write '{path}': {getattr(error, 'strerror', error)}") from None
