"""The plain copy of a source that uses Eigen: the same program, compiled so that it is easy to differentiate.

Eigen computes `exp` by tricks on bits, aligns pointers through integers, and unrolls its products into thousands of
instructions. So we compile such a source twice. The program runs the first copy, which is just as the user asked for
it. Derivatives are taken of the second, which has no vector code, and the kernels of `runtime/eigen.h`.

The copies work on the same objects. Without vectors Eigen would stop aligning them, so we pin what the first one chose.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.driver.flags import Source
from enzyme_mlir.native.llvm_ir import Linkage, Module, llvm, name_of, rename

_LAYOUT = ("EIGEN_MAX_ALIGN_BYTES", "EIGEN_MAX_STATIC_ALIGN_BYTES", "EIGEN_MALLOC_ALREADY_ALIGNED")
_PLAIN = ("-DEIGEN_DONT_VECTORIZE=", "-DEIGEN_DONT_PARALLELIZE=")
_SCRATCH_ON_HEAP = (
    "-DEIGEN_STACK_ALLOCATION_LIMIT=0",
    "-DEIGEN_ALLOCA(size)=(EIGEN_STACK_ALLOCATION_LIMIT ? __builtin_alloca(size) : 0)",  # The source may set a limit.
)
_ABOUT_SCRATCH = ("EIGEN_NO_MALLOC", "EIGEN_RUNTIME_NO_MALLOC")
_KERNELS = ("-include", str(toolchain.RUNTIME_DIRECTORY / "eigen.h"))


def plain_copy(module: Module, source: Source, options: Sequence[str]) -> tuple[bytes, list[str]] | None:
    """The bitcode of the plain copy, and the options that made it. `module` is the first copy.

    None if there is no call of Eigen, or if the source does not compile without its vectors.
    """
    if source.language != "c++" or not any("5Eigen" in name_of(function) for function in module.functions()):
        return None
    options = [*_without_other_files(options), "-w"]
    macros = toolchain.macros(source, options)
    if not all(name in macros for name in _LAYOUT):
        return None
    options += [*_PLAIN, *(f"-D{name}={_expanded(name, macros)}" for name in _LAYOUT)]
    if macros.keys().isdisjoint(_ABOUT_SCRATCH):
        options += _SCRATCH_ON_HEAP
    for attempt in ([*_KERNELS, *options], options):  # Another version of Eigen may have other kernels.
        try:
            return toolchain.front_end(source, attempt), attempt
        except toolchain.ToolError:
            continue
    return None


def _expanded(text: str, macros: dict[str, str]) -> str:
    def expand(word: re.Match[str]) -> str:
        others = {name: value for name, value in macros.items() if name != word[0]}
        return _expanded(macros[word[0]], others) if word[0] in macros else word[0]

    return re.sub(r"\w+", expand, text)


def _without_other_files(options: Sequence[str]) -> list[str]:
    """Write no list of dependencies, and read no precompiled header: that holds Eigen as the first copy has it."""
    kept: list[str] = []
    words = iter(options)
    for word in words:
        if word == "-include-pch":
            if kept[-1:] == ["-Xclang"]:
                del kept[-1]
                next(words)
            next(words)
        elif word in ("-MF", "-MT", "-MQ", "-MJ"):
            next(words)
        elif not word.startswith(("-M", "-Wp,-M")):
            kept.append(word)
    return kept


def part_namesakes(units: Sequence[Sequence[Module]]) -> None:
    """Rename the static symbols that would clash in a merge, in the same way in each copy of a unit."""
    local = (Linkage.INTERNAL, Linkage.PRIVATE)
    symbols = [[each for copy in copies for each in (*copy.functions(), *copy.variables())] for copies in units]
    taken = {name_of(each) for unit in symbols for each in unit if llvm.GetLinkage(each) not in local}
    for number, unit in enumerate(symbols):
        names = {each: name_of(each) for each in unit if llvm.GetLinkage(each) == Linkage.INTERNAL}
        for symbol, name in names.items():
            if name in taken:
                rename(symbol, f"{name}.unit{number}")
        taken.update(names.values())
