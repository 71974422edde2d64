"""Finding flang, and running its stages one at a time."""

from __future__ import annotations

import functools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from enzyme_mlir.frontend.clang.driver.flags import FORTRAN, Source
from enzyme_mlir.frontend.clang.driver.toolchain import ToolError, run
from enzyme_mlir.support.errors import CompilationError

VERSION = 22
"""That of our LLVM. FIR, bitcode and the run-time library all change between versions."""

VARIABLE = "ENZYME_FLANG"
INCLUDE_DIRECTORY = Path(__file__).parent / "include"
RUNTIME_DIRECTORY = Path(__file__).parent / "runtime"

_NAMES = (f"flang-{VERSION}", f"flang-new-{VERSION}", "flang", "flang-new")
_WITH_POSITIONS = ("-mmlir", "-mlir-print-debuginfo")


def flang() -> str:
    """The path of a flang of our version."""
    return _find(os.environ.get(VARIABLE), os.environ.get("PATH"))


@functools.cache
def _find(named: str | None, folders: str | None) -> str:
    found = [*filter(None, (shutil.which(name, path=folders) for name in ([named] if named else _NAMES)))]
    if suitable := next((path for path in found if _version(path) == VERSION), None):
        return suitable
    if not found:
        reason = f"{VARIABLE} names '{named}', which is not a program" if named else "there is none on the PATH"
    else:
        reason = f"'{found[0]}' is " + (f"version {version}" if (version := _version(found[0])) else "not flang")
    hint = f"install it (on Debian: apt install flang-{VERSION}), or set {VARIABLE} to its path"
    raise CompilationError(None, f"compiling Fortran needs flang {VERSION}, but {reason}", hint=hint)


def _version(path: str) -> int | None:
    try:
        printed = subprocess.run([path, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return None
    return int(found[1]) if (found := re.search(rb"flang\S* version (\d+)", printed)) else None


@functools.cache
def runtime_library() -> str:
    """The archive of flang's run-time library."""
    name = "libflang_rt.runtime.a"
    link = os.fsdecode(subprocess.run([flang(), "-###", "-lm"], capture_output=True, check=False).stderr)
    folders = [word[2:] for word in shlex.split(link.splitlines()[-1]) if word.startswith("-L")]
    if (path := next(filter(Path.is_file, (Path(folder, name) for folder in folders)), None)) is None:
        hint = f"install it (on Debian: apt install libflang-{VERSION}-dev)"
        raise CompilationError(None, f"flang's run-time library, {name}, is not installed", hint=hint)
    return str(path)


def provide_module(folder: Path) -> list[str]:
    """Compile the module `enzyme` into a folder, and return the options that find it."""
    run([flang(), "-fc1", "-fsyntax-only", "-module-dir", folder, INCLUDE_DIRECTORY / "enzyme.f90"])
    return ["-fintrinsic-modules-path", str(folder), "-D__ENZYME_FC__"]


def run_alone(arguments: Sequence[str]) -> int:
    """Have flang do a job that makes no code, such as preprocessing. Return its exit status."""
    with tempfile.TemporaryDirectory(prefix="enzyme-fc.") as scratch:
        return int(subprocess.run([flang(), *arguments, *provide_module(Path(scratch))], check=False).returncode != 0)


class Stages:
    """The front end that flang would run for one source with these options."""

    def __init__(self, source: Source, options: Sequence[str], scratch: Path) -> None:
        self._scratch, options = scratch, [*options, *provide_module(scratch)]
        self.between = scratch / "stage.mlir"
        """Where one stage leaves its work for the next."""
        given = [*["-x", source.language] * (source.language != FORTRAN), source.path]
        done = subprocess.run([flang(), "-###", *options, "-S", "-o", "-", *given], capture_output=True, check=False)
        messages = os.fsdecode(done.stderr).splitlines()
        if done.returncode != 0 or not (jobs := [line for line in messages if '"-fc1"' in line]):
            raise ToolError(None, "\n".join(line for line in messages if "error" in line))
        *self._command, flag, kind, path = (word for word in shlex.split(jobs[0]) if word != "-S")
        self._source = [flag, kind, path]

    def hlfir(self) -> str:
        """Parse the source, and write its module files."""
        text = os.fsdecode(run([*self._command, "-emit-hlfir", *_WITH_POSITIONS, *self._source]))
        return text.replace(f"{self._scratch}/enzyme.mod", str(INCLUDE_DIRECTORY / "enzyme.f90"))

    def fir(self, hlfir: str) -> str:
        """Inline array operations. What is left of them becomes calls of the run-time library."""
        return self._on_mlir(hlfir, "-emit-fir", *_WITH_POSITIONS)

    def llvm(self, fir: str) -> str:
        """Lower to LLVM IR, and run none of LLVM's optimisations."""
        return self._on_mlir(fir, "-emit-llvm", "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=0")

    def _on_mlir(self, text: str, *options: str) -> str:
        self.between.write_bytes(os.fsencode(text))
        return os.fsdecode(run([*self._command, *options, "-x", "mlir", self.between], quiet=True))
