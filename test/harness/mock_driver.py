"""Building the stand-in for NVIDIA's driver that is in `test/device/mock`, and asking it what it has seen."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

from enzyme_mlir.backend.device import toolkit
from enzyme_mlir.frontend.clang.driver import toolchain

SOURCES = Path(__file__).parents[1] / "device" / "mock"


class MockDriver:
    """Once it is loaded, it is this process's `libcuda.so.1`. Another process needs `folder` in `LD_LIBRARY_PATH`."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.folder = self._folder.name
        path = Path(self.folder, "libcuda.so.1")
        flags = ["-std=gnu23", "-O1", "-Wall", "-Werror", "-fno-strict-aliasing", "-isystem", toolkit.headers()]
        linking = ["-shared", "-fPIC", f"-Wl,-soname,{path.name},-Bsymbolic", "-lm"]
        subprocess.run([*toolchain.clang(), *flags, *sorted(SOURCES.glob("*.c")), *linking, "-o", path], check=True)
        self.library = ctypes.CDLL(str(path))

    def __getitem__(self, counter: str) -> int:
        """`launches`, `waits`, `bytes_copied`, `bytes_in_use`, `unfinished`, `modules` or `capacity`."""
        return ctypes.c_size_t.in_dll(self.library, f"mock_{counter}").value

    def __setitem__(self, counter: str, value: int) -> None:
        ctypes.c_size_t.in_dll(self.library, f"mock_{counter}").value = value


mock_driver = functools.cache(MockDriver)
