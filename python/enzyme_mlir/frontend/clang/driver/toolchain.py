"""The programs that come with the `c` extra, and how to run them."""

from __future__ import annotations

import functools
import importlib.util
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from enzyme_mlir.frontend.clang.driver import attributes, flags, openmp, sanitizers
from enzyme_mlir.frontend.clang.driver.flags import Source
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.support.extras import how_to_install

INCLUDE_DIRECTORY = Path(__file__).parents[1] / "include"
RUNTIME_DIRECTORY = Path(__file__).parents[1] / "runtime"


def installed(package: str, path: str) -> Path:
    """A file of an installed package, found without importing it."""
    spec = importlib.util.find_spec(package)
    for directory in (spec and spec.submodule_search_locations) or ():
        if (found := Path(directory, path)).exists():
            return found
    raise CompilationError(
        None, f"compiling C needs '{package}/{path}', which is not installed", hint=how_to_install("c")
    )


def clang(*, cxx: bool = False) -> list[str]:
    """The command for zig's copy of clang, with the system's headers and linker. `zig cc` would bring its own libc."""
    zig = installed("ziglang", "zig")
    return [
        *(str(zig), "clang", f"--driver-mode={'g++' if cxx else 'gcc'}", f"--target={platform.machine()}-linux-gnu"),
        *("-resource-dir", str(zig.with_name("lib")), "-Qunused-arguments", "-idirafter", str(INCLUDE_DIRECTORY)),
        "-D__ENZYME_CC__",
        *openmp.for_compiling(),
    ]


def run(command: Sequence[str | Path], given: bytes | None = None, *, quiet: bool = False) -> bytes:
    """Run a tool and return its output. Its warnings go to our standard error unless `quiet`."""
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    messages = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        if "'mpi.h' file not found" in messages:
            messages += f"hint: compile with MPICH_CC=enzyme-cc mpicc, after you {how_to_install('mpi')}"
        if "'omp.h' file not found" in messages:
            messages += f"hint: {openmp.HOW_TO_INSTALL}"
        raise ToolError(None, messages.rstrip() or f"{command[0]} ended with status {done.returncode}")
    if not quiet:
        sys.stderr.write(messages)
    return done.stdout


def analysable(options: Sequence[str]) -> list[str]:
    """The options with which every source is parsed. A precompiled header must be made with the same."""
    # At -O0 clang would leave out what memory holds, and forbid inlining. The source must not notice the difference.
    is_plain = flags.parse(options).optimisation == "-O0"
    before, after = (["-U__OPTIMIZE__", "-D__NO_INLINE__"], ["-O1"]) if is_plain else ([], [])
    readable = ["-Xclang", "-disable-llvm-passes", "-g", "-fno-discard-value-names", "-fno-lto"]
    readable += ["-Xclang", "-debug-info-kind=limited"]  # Describe a class even if another source constructs it.
    return [*before, *options, *after, *readable, *sanitizers.for_compiling(options)]


def _without_includes(options: Sequence[str]) -> list[str]:
    """For text that has been preprocessed. Clang drops such options itself, unless they come behind `-Xclang`."""
    kept, groups = list[str](), iter(flags.parse(options).groups)
    for group in groups:
        if group in (["-Xclang", "-include"], ["-Xclang", "-include-pch"]):
            next(groups, None)
        else:
            kept += group
    return kept


def front_end(source: Source, options: Sequence[str]) -> bytes:
    """Unoptimised bitcode, with the types of accesses, the names of variables and source positions."""
    if source.language == "ir":
        return _piped(source.path) or Path(source.path).read_bytes()
    command = [*clang(), *analysable(options), "-o", "-"]
    piped = _piped(source.path)
    given = ["-x", source.language, source.path if piped is None else "-"]
    is_ours = RUNTIME_DIRECTORY in Path(source.path).parents
    if not is_ours and (text := attributes.respelled(run([*command, "-E", *given], piped, quiet=True))) is not None:
        command = [*clang(), *analysable(_without_includes(options)), "-o", "-"]
        dialect = "cuda-" if source.is_cuda else "c++-" if source.is_cxx else ""
        given, piped = ["-x", f"{dialect}cpp-output", "-"], text
    return run([*command, "-c", "-emit-llvm", *given], piped)


def macros(source: Source, options: Sequence[str]) -> dict[str, str]:
    """The macros without parameters that are defined at the end of a source."""
    piped = _piped(source.path)
    given = ["-x", source.language, source.path if piped is None else "-"]
    listing = run([*clang(), *options, "-E", "-dM", "-o", "-", *given], piped, quiet=True)
    return dict(re.findall(r"(?m)^#define (\w+) (.*)", listing.decode(errors="replace")))


@functools.cache
def _piped(path: str) -> bytes | None:
    """A pipe can be read only once."""
    return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes() if Path(path).is_fifo() else None


@functools.cache
def compile_own(name: str) -> bytes:
    """The bitcode of a C file of this package."""
    language = "c++" if name.endswith(".cpp") else "c"
    return front_end(Source(str(RUNTIME_DIRECTORY / name), language), ["-O1", "-fPIC", "-fno-builtin"])


class ToolError(CompilationError):
    """A tool failed, and has put it in its own words."""

    def __str__(self) -> str:
        return self.message
