"""Writing a file so that no failure leaves half of it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, data: bytes) -> Iterator[None]:
    """Unless the block fails, replace the file that `path` names or links to, keeping its permissions."""
    if path.exists() and not path.is_file():  # A device or a pipe is just written.
        path.write_bytes(data)
        yield
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
        if target.exists():
            shutil.copymode(target, partial)
        yield
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
