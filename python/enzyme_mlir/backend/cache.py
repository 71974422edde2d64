"""Compiled code, kept on disk between processes.

An entry is one file: a format tag, a digest of the key and the content, then the content. It is written under
another name and renamed, so a reader sees all of it or none, and no lock is needed. The cache only saves time:
an entry that cannot be read, trusted or written is compiled again.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from enzyme_mlir.native import codegen
from enzyme_mlir.native.isolation import llvm_path, mlir_path
from enzyme_mlir.support.errors import InputError

_FORMAT = b"enzyme-mlir cache 1\n"
_DEFAULT_LIMIT = 256 << 20
_ENTRY, _PARTIAL = ".enzyme-code", ".enzyme-partial"


def cached(key: tuple[object, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the disk if it has run before. The `repr` of `key` must say all that it depends on."""
    folder = _folder()
    if folder is None:
        return make()
    name = hashlib.sha256(repr((_compiler(), key)).encode()).hexdigest()
    path = folder / f"{name}{_ENTRY}"
    content = _read(path)
    if content is None:
        content = make()
        with suppress(OSError):
            _write(path, content)
            _evict(folder)
    return content


def _folder() -> Path | None:
    chosen = os.environ.get("ENZYME_MLIR_CACHE")
    if chosen is not None:
        return Path(chosen) if chosen else None
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "enzyme-mlir"


def _limit() -> int:
    text = os.environ.get("ENZYME_MLIR_CACHE_BYTES", str(_DEFAULT_LIMIT))
    if not text.isdecimal():
        raise InputError(None, f"ENZYME_MLIR_CACHE_BYTES must be a number of bytes, not {text!r}")
    return int(text)


@functools.cache
def _compiler() -> str:
    """A digest of the compiler: this package, MLIR, LLVM, the interpreter and the processor.

    Files count by their size and time of change, as they do for Python's own bytecode cache.
    """
    files = [str(mlir_path()), str(llvm_path())]
    for folder, _, names in os.walk(Path(__file__).parents[1]):
        files += [os.path.join(folder, name) for name in names if name.endswith((".py", ".ll", ".mlir"))]
    stamps = [(file, (status := os.stat(file)).st_size, status.st_mtime_ns) for file in sorted(files)]
    return hashlib.sha256(repr((stamps, sys.version, codegen.host())).encode()).hexdigest()


def _header(path: Path, content: bytes) -> bytes:
    return _FORMAT + hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            # We are about to run this code, and another user may have put it here.
            if os.fstat(file.fileno()).st_uid not in (os.getuid(), 0):
                return None
            header, content = file.read(len(_header(path, b""))), file.read()
    except OSError:
        return None
    if header != _header(path, content):
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction takes the entries that have gone unused for longest.
    return content


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(_header(path, content) + content)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _evict(folder: Path) -> None:
    """Partial files that a killed process left count, and age, like any entry."""
    entries = []
    for entry in os.scandir(folder):
        if entry.name.endswith((_ENTRY, _PARTIAL)):
            with suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    excess = sum(size for _, size, _ in entries) - _limit()
    for _, size, path in sorted(entries):
        if excess <= 0:
            break
        Path(path).unlink(missing_ok=True)
        excess -= size
