"""`-fopenmp`. Our clang comes without `omp.h` and LLVM's run-time library, so these are looked for on the system."""

from __future__ import annotations

import functools
import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from enzyme_mlir.support.errors import CompilationError

HOW_TO_INSTALL = (
    "install LLVM's OpenMP: 'apt install libomp-dev', 'dnf install libomp-devel' or 'conda install llvm-openmp'"
)
_LIBRARIES = {"-fopenmp": "omp", "-fopenmp=libomp": "omp", "-fopenmp=libiomp5": "iomp5", "-fno-openmp": None}
"""Under `-fopenmp=libgomp`, clang ignores the directives, and links GCC's library itself."""
_SYSTEM = Path("/usr")


def _library_for(options: Sequence[str]) -> str | None:
    chosen = [each for each in options if each in _LIBRARIES or each.startswith("-fopenmp=")]
    return _LIBRARIES.get(chosen[-1]) if chosen else None


def _prefixes() -> list[Path]:
    """Where OpenMP may be installed: the active environment first, and then the newest LLVM."""
    versions = [*_SYSTEM.glob("lib/llvm-*"), *_SYSTEM.glob("lib64/llvm*")]
    versions.sort(key=lambda path: [*map(int, re.findall(r"\d+", path.name))], reverse=True)
    own = filter(None, (os.environ.get("CONDA_PREFIX"), sys.prefix))
    return [*map(Path, own), *versions, _SYSTEM / "local", _SYSTEM]


def _first(patterns: Iterable[str]) -> Path | None:
    return next((found for prefix in _prefixes() for each in patterns for found in sorted(prefix.glob(each))), None)


@functools.cache
def for_compiling() -> list[str]:
    """The folder of `omp.h` is searched last, since it may hold the other headers of another clang."""
    found = _first(["include/omp.h", "lib/clang/*/include/omp.h"])
    return ["-idirafter", str(found.parent)] if found else []


def for_linking(words: Sequence[str]) -> list[str]:
    """The words that lead the linker, and later the loader, to the run-time library."""
    if (name := _library_for(words)) is None:
        return []
    file = f"lib{name}.so"
    given = [word[2:] or following for word, following in zip(words, [*words[1:], ""], strict=True) if word[:2] == "-L"]
    given += filter(None, os.environ.get("LIBRARY_PATH", "").split(":"))
    if any(Path(folder, each).is_file() for folder in given for each in (file, f"lib{name}.a")):
        return []
    found = _first([f"{folder}/{file}" for folder in ("lib", "lib64", f"lib/{platform.machine()}-linux-gnu")])
    if found is None:
        raise CompilationError(None, f"-fopenmp needs '{file}', which is not installed", hint=HOW_TO_INSTALL)
    return [f"-L{found.parent}", f"-Wl,-rpath,{found.parent}"]
