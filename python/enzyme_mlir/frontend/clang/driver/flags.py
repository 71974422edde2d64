"""Sorting a C compiler's command line. Whatever we have no opinion on is handed to clang as it is."""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from enzyme_mlir.frontend.flang import options as flang
from enzyme_mlir.frontend.flang.names import is_fortran
from enzyme_mlir.support.errors import InputError

_LANGUAGES = {".c": "c", ".i": "cpp-output", ".ll": "ir", ".bc": "ir", ".s": "assembler", ".S": "assembler-with-cpp"}
_LANGUAGES |= dict.fromkeys([".cc", ".cpp", ".cxx", ".c++", ".C"], "c++") | {".ii": "c++-cpp-output"}
_LANGUAGES |= dict.fromkeys([".hh", ".hpp", ".hxx", ".H"], "c++-header") | {".h": "c-header", ".cu": "cuda"}
_AS_CXX = {"c": "c++", "c-header": "c++-header"}

_TAKES_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-F", "-G", "-T", "-u", "-z", "-e", "-MF", "-MT", "-MQ", "-MJ"),
    *("-include", "-include-pch", "-imacros", "-isystem", "-isystem-after", "-cxx-isystem", "-stdlib++-isystem"),
    *("-iquote", "-idirafter", "-isysroot", "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot"),
    *("-ivfsoverlay", "--sysroot", "-target", "--param", "--config", "-resource-dir", "-dumpdir", "-rpath"),
    *("-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xanalyzer", "-mllvm", "-meabi", "-mthread-model"),
    *("-serialize-diagnostics", "--serialize-diagnostics", "--std", "--stdlib", "--rtlib"),
    *flang.TAKE_VALUES,
}
_LONG_NAMES = {"--output": "-o", "--language": "-x", "--include": "-include", "--include-directory": "-I"}
_LONG_NAMES |= {"--define-macro": "-D", "--undefine-macro": "-U", "--library-directory": "-L", "--compile": "-c"}
_LONG_NAMES |= {"--assemble": "-S", "--preprocess": "-E", "--shared": "-shared", "--static": "-static"}
_NO_CODE = re.compile(
    r"-(E|MM?|fsyntax-only|###|emit-ast|dump(machine|version))|--?(version|help.*|print-.*|analyze|precompile)"
)
_DEBUG_LEVEL = re.compile(r"-g(gdb|lldb)?\d?|-g(dwarf(-\d)?|mlt|line-(tables|directives)-only|full|used)")
_ONLY_WITH_LTO = ("-fwhole-program-vtables", "-fvirtual-function-elimination")
_STRICT = ("-ffp-contract=off", "-frounding-math", "-ffp-model=strict")
_THREADS, _NO_THREADS = "-fenzyme-threads", "-fno-enzyme-threads"

FORTRAN = "fortran"
"""The language of a source that flang is to recognise by its suffix."""

TRUNCATE_ALL = "enzyme-truncate-all"
"""An option of upstream's plug-in, and the attribute of the functions that were compiled with it."""
_UPSTREAM_TUNING = re.compile(r"enzyme-(auto-sparsity|inline(-count)?|p(re|ost)opt|lapack-copy|loose-types|max-[\w-]+)")


@dataclass(frozen=True)
class Source:
    """An input that clang compiles. `language` is as `-x` spells it."""

    path: str
    language: str

    @property
    def is_cxx(self) -> bool:
        return self.language.startswith("c++") or self.is_cuda

    @property
    def is_cuda(self) -> bool:
        return self.language == "cuda"

    @property
    def is_fortran(self) -> bool:
        return self.language.startswith(("f95", FORTRAN))

    @property
    def is_header(self) -> bool:
        return self.language.endswith("header")


@dataclass
class CommandLine:
    """The words of a command line, sorted by what they are."""

    words: list[str | Source] = field(default_factory=list)
    """All but `-o`, `-x`, `-c` and `-S`, in order, as the linker needs it."""
    everything: list[str] = field(default_factory=list)
    """All, for when clang does the whole job."""
    groups: list[list[str]] = field(default_factory=list)
    """Each option, with its value if that is a word of its own."""
    for_flang: list[str] = field(default_factory=list)
    """The options for Fortran sources. Those that only flang knows are not among the words or the groups."""
    output: str | None = None
    stops_at: str | None = None
    threads: bool = False
    """Derivatives may use threads. Clang does not know this option, so it is in none of the lists."""

    @property
    def sources(self) -> list[Source]:
        return [word for word in self.words if isinstance(word, Source)]

    @property
    def options(self) -> list[str]:
        """The words that are not inputs."""
        return [word for group in self.groups for word in group]

    @property
    def makes_code(self) -> bool:
        """False if clang alone can do all that is asked."""
        names = [group[0] for group in self.groups]
        has_inputs = len(self.words) > len(self.options) or any(name.startswith("-l") for name in names)
        return bool(self.sources if self.stops_at else has_inputs) and not any(map(_NO_CODE.fullmatch, names))

    @property
    def makes_objects(self) -> bool:
        return self.stops_at != "-S" and "-emit-llvm" not in self.options

    @property
    def machine_options(self) -> list[str]:
        """Those that still matter once a source is bitcode."""
        kept = (group for group in self.groups if group[0].startswith(("-O", "-f", "-m", "-g")))
        return [word for group in kept if group != ["-gsplit-dwarf"] for word in group] + [_THREADS] * self.threads

    @property
    def optimisation(self) -> str:
        return next((name for name, *_ in reversed(self.groups) if name.startswith("-O")), "-O0")

    @property
    def debugs(self) -> bool:
        levels = [name for name, *_ in self.groups if _DEBUG_LEVEL.fullmatch(name)]
        return bool(levels) and not levels[-1].endswith("0")

    @property
    def rounds_as_written(self) -> bool:
        return any(name in _STRICT for name, *_ in self.groups)


def _expanded(arguments: Sequence[str], around: Sequence[Path] = ()) -> Iterator[str]:
    """With the words of each response file in its place."""
    for argument in arguments:
        if argument.startswith("@") and os.path.isfile(file := Path(argument[1:]).resolve()):
            try:
                if file in around:
                    raise ValueError("it includes itself")
                words = shlex.split(os.fsdecode(file.read_bytes()))
            except ValueError as error:
                raise InputError(
                    None, f"cannot read the response file '{argument[1:]}': {str(error).lower()}"
                ) from None
            yield from _expanded(words, [*around, file])
        else:
            yield argument


def _respelled(word: str, following: Iterator[str]) -> list[str]:
    """One option with its value, in the spelling that the rest of the driver looks for."""
    name, equals, value = word.partition("=")
    if name in _LONG_NAMES and equals:
        return [_LONG_NAMES[name], value]
    group = [_LONG_NAMES.get(word, word)]
    if group[0] in _TAKES_VALUE:
        group += itertools.islice(following, 1)
        if len(group) == 1:
            raise InputError(None, f"argument to '{word}' is missing")
    return group


def _without_plug_in(option: list[str]) -> list[str]:
    """What stands for an option of upstream's plug-in. Those that only tune it are dropped; clang refuses the rest."""
    name, _, value = option[-1].lstrip("-").partition("=")
    if option[0] == "-mllvm" and name == TRUNCATE_ALL:
        return ["-Xclang", "-default-function-attr", "-Xclang", f"{name}={value}"] if value else []
    loads_it = option[0].startswith("-") and name in ("fplugin", "fpass-plugin") and "Enzyme" in Path(value).name
    return [] if loads_it or (option[0] == "-mllvm" and _UPSTREAM_TUNING.fullmatch(name)) else option


def parse(arguments: Sequence[str], *, cxx: bool = False, fortran: bool = False) -> CommandLine:
    """Sort these arguments. With `cxx`, a `.c` file is C++, as it is to `clang++`. With `fortran`, they are flang's."""
    line, forced = CommandLine(), "none"
    words = _expanded(arguments)
    for given in words:
        if given in (_THREADS, _NO_THREADS):
            line.threads = given == _THREADS
            continue
        option = _respelled(given, words)
        word, option = option[0], [] if given in _ONLY_WITH_LTO else _without_plug_in(option)
        line.everything += option
        if word.startswith("-o"):
            line.output = "".join(option)[2:]
        elif word.startswith("-x"):
            forced = "".join(option)[2:]
        elif word in ("-c", "-S"):
            line.stops_at = "-S" if line.stops_at == "-S" else word
        elif word.startswith("-") and word != "-":
            line.for_flang += [] if flang.ONLY_FOR_CLANG.fullmatch(word) else option
            option = [] if fortran and flang.ONLY_FOR_FLANG.fullmatch(word) else option
            line.words += option
            line.groups += [option] if option else []
        elif forced != "none":
            line.words.append(Source(word, forced))
        elif language := _LANGUAGES.get(Path(word).suffix):
            line.words.append(Source(word, _AS_CXX.get(language, language) if cxx else language))
        else:
            line.words.append(Source(word, FORTRAN) if is_fortran(word) else word)
    return line
