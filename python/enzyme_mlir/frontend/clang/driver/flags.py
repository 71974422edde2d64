"""Sorting a C compiler's command line. Whatever we have no opinion on is handed to clang as it is."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from enzyme_mlir.support.errors import InputError

_LANGUAGES = {".c": "c", ".i": "cpp-output", ".ll": "ir", ".bc": "ir", ".s": "assembler", ".S": "assembler-with-cpp"}
_LANGUAGES |= dict.fromkeys([".cc", ".cpp", ".cxx", ".c++", ".C"], "c++") | {".ii": "c++-cpp-output"}

_TAKES_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-T", "-u", "-z", "-e", "-MF", "-MT", "-MQ", "-MJ", "-include"),
    *("-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "-iprefix", "--sysroot", "-target", "--param"),
    *("-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-mllvm", "-rpath"),
}
_NO_CODE = {"-E", "-M", "-MM", "-fsyntax-only", "-###"}

TRUNCATE_ALL = "enzyme-truncate-all"
"""An option of upstream's plug-in, and the attribute of the functions that were compiled with it."""
_UPSTREAM_TUNING = re.compile(r"enzyme-(auto-sparsity|inline(-count)?|p(re|ost)opt|loose-types|max-[\w-]+)")


@dataclass(frozen=True)
class Source:
    """An input that clang compiles. `language` is as `-x` spells it."""

    path: str
    language: str

    @property
    def is_cxx(self) -> bool:
        return self.language.startswith("c++")


@dataclass
class CommandLine:
    """The words of a command line, sorted by what they are."""

    words: list[str | Source] = field(default_factory=list)
    """All but `-o`, `-x`, `-c` and `-S`, in order, as the linker needs it."""
    options: list[str] = field(default_factory=list)
    """The words that are not inputs."""
    output: str | None = None
    stops_at: str | None = None

    @property
    def sources(self) -> list[Source]:
        return [word for word in self.words if isinstance(word, Source)]

    @property
    def makes_code(self) -> bool:
        has_inputs = len(self.words) > len(self.options)
        return has_inputs and _NO_CODE.isdisjoint(self.options)

    @property
    def makes_objects(self) -> bool:
        return self.stops_at != "-S" and "-emit-llvm" not in self.options

    @property
    def machine_options(self) -> list[str]:
        """Those that still matter once a source is bitcode."""
        return [word for word in self.options if word.startswith(("-O", "-f", "-m", "-g")) and word != "-mllvm"]

    @property
    def optimisation(self) -> str:
        return next((word for word in reversed(self.options) if word.startswith("-O")), "-O0")

    @property
    def debugs(self) -> bool:
        levels = [word for word in self.options if word.startswith("-g") and not word.startswith("-gno")]
        return bool(levels) and levels[-1] != "-g0"


def _expanded(arguments: Sequence[str]) -> Iterator[str]:
    for argument in arguments:
        is_response_file = argument.startswith("@") and Path(argument[1:]).is_file()
        try:
            yield from shlex.split(os.fsdecode(Path(argument[1:]).read_bytes())) if is_response_file else [argument]
        except ValueError as error:
            raise InputError(None, f"cannot read the response file '{argument[1:]}': {str(error).lower()}") from None


def _without_plug_in(option: list[str]) -> list[str]:
    """What stands for an option of upstream's plug-in. Those that only tune it are dropped; clang refuses the rest."""
    name, _, value = option[-1].lstrip("-").partition("=")
    if option[0] == "-mllvm" and name == TRUNCATE_ALL:
        return ["-Xclang", "-default-function-attr", "-Xclang", f"{name}={value}"] if value else []
    loads_it = name in ("fplugin", "fpass-plugin") and "Enzyme" in Path(value).name
    return [] if loads_it or (option[0] == "-mllvm" and _UPSTREAM_TUNING.fullmatch(name)) else option


def parse(arguments: Sequence[str], *, cxx: bool = False) -> CommandLine:
    """Sort these arguments. With `cxx`, a `.c` file is C++, as it is to `clang++`."""
    line, forced = CommandLine(), "none"
    words = _expanded(arguments)
    for word in words:
        option = [word]
        if word in _TAKES_VALUE:
            if (value := next(words, None)) is None:
                raise InputError(None, f"argument to '{word}' is missing")
            option.append(value)
        if word.startswith("-o"):
            line.output = "".join(option)[2:]
        elif word.startswith("-x"):
            forced = "".join(option)[2:]
        elif word in ("-c", "-S"):
            line.stops_at = word
        elif word.startswith("-") and word != "-":
            option = _without_plug_in(option)
            line.words += option
            line.options += option
        elif forced != "none":
            line.words.append(Source(word, forced))
        elif language := _LANGUAGES.get(Path(word).suffix):
            line.words.append(Source(word, "c++" if cxx and language == "c" else language))
        else:
            line.words.append(word)
    return line
