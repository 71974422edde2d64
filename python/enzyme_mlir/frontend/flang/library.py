"""Flang's run-time library in this process, for a file that is loaded from Python. It comes only as an archive."""

from __future__ import annotations

import functools
import tempfile
from pathlib import Path

from enzyme_mlir.frontend.clang.driver.toolchain import clang, run
from enzyme_mlir.frontend.flang import toolchain
from enzyme_mlir.native.loader import Resolver, shared_library


@functools.cache
def loaded_library() -> Resolver:
    """Link it as a shared library, and load that."""
    with tempfile.TemporaryDirectory(prefix="enzyme-fc.") as scratch:
        path, whole = Path(scratch, "libflang_rt.so"), f"-Wl,--whole-archive,{toolchain.runtime_library()}"
        run([*clang(), "-shared", f"{whole},--no-whole-archive", "-lm", "-o", path])
        return shared_library(str(path))
