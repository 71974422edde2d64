"""The files of NVIDIA's wheels, which come with the `cuda` extra."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from enzyme_mlir.support.errors import MissingPackageError
from enzyme_mlir.support.extras import how_to_install


def missing(what: str) -> MissingPackageError:
    """The error for any part of the extra."""
    return MissingPackageError(None, f"a GPU needs {what}, which is not installed", hint=how_to_install("cuda"))


def installed(path: str) -> Path:
    """A file or folder of the `nvidia` package, which several wheels share."""
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (found := Path(folder, path)).exists():
            return found
    raise missing(f"'nvidia/{path}'")


def libdevice() -> Path:
    """NVIDIA's math library, as LLVM bitcode."""
    return installed("cuda_nvcc/nvvm/libdevice/libdevice.10.bc")


def ptxas() -> Path:
    """The assembler. The driver has one of its own, so only tests need this."""
    return installed("cuda_nvcc/bin/ptxas")


def headers() -> Path:
    """The folder of `cuda.h`."""
    return installed("cuda_runtime/include")
