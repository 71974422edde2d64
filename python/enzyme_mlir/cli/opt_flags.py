"""The command line of `enzyme-opt`.

It follows LLVM's rules, which `argparse` cannot: one dash or two, `--flag=false`, and any other flag is a pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import enzyme_mlir.backend.loops.passes  # noqa: F401 (adds to the table of passes)
from enzyme_mlir.passes.registry import PASSES

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class UsageError(Exception):
    pass


def _flag(default: Any, help_: str, value: str = "") -> Any:
    return field(default=default, metadata={"help": help_, "value": value})


@dataclass
class Flags:
    """A field with help is the flag of the same name."""

    inputs: list[str] = field(default_factory=list)
    passes: list[tuple[str, str]] = field(default_factory=list)
    o: str = _flag("-", "Write here; a failure leaves an existing file as it was", "FILE")
    pass_pipeline: str | None = _flag(None, "Run a textual pipeline, in place of passes given as flags", "TEXT")
    load: tuple[str, ...] = _flag((), "First run a Python file that registers rules or dialects", "FILE")
    enzyme_mlir_fast_math: bool = _flag(True, "Put fast-math flags on derivative arithmetic (default: true)")
    split_input_file: bool = _flag(False, "Process the parts between '// -----' lines separately")
    verify_diagnostics: bool = _flag(False, "Check the diagnostics against 'expected-error' comments")
    allow_unregistered_dialect: bool = _flag(False, "Accept ops of unknown dialects")
    emit_bytecode: bool = _flag(False, "Write bytecode; input is recognised as bytecode without a flag")
    mlir_print_op_generic: bool = _flag(False, "Print the generic form")
    mlir_print_debuginfo: bool = _flag(False, "Print locations")
    mlir_print_local_scope: bool = _flag(False, "Print attributes and locations in place, without aliases")
    mlir_print_ir_before_all: bool = _flag(False, "Print the module to stderr before each pass")
    mlir_print_ir_after_all: bool = _flag(False, "Print the module to stderr after each pass")
    mlir_disable_threading: bool = _flag(False, "No effect: passes always run on one thread")
    traceback: bool = _flag(False, "Show where an internal error arose")
    list_passes: bool = _flag(False, "List MLIR's own passes")
    help: bool = _flag(False, "Show this text")
    version: bool = _flag(False, "Show the version")


_FIELDS = {each.name.replace("_", "-"): each for each in fields(Flags) if each.metadata}
_SHORT = {"h": "help", "p": "pass-pipeline"}


def parse_flags(arguments: Sequence[str]) -> Flags:
    flags, remaining = Flags(), iter(arguments)
    for argument in remaining:
        if argument == "--":
            flags.inputs += remaining
        elif argument == "-" or not argument.startswith("-"):
            flags.inputs.append(argument)
        else:
            name, equals, value = argument.lstrip("-").partition("=")
            name = _SHORT.get(name, name)
            if name in _FIELDS:
                _set(flags, name, value if equals else None, remaining)
            else:
                flags.passes.append((name, value))
    if len(flags.inputs) > 1:
        raise UsageError(f"expected one input file, found {len(flags.inputs)}: {', '.join(flags.inputs)}")
    if flags.passes and flags.pass_pipeline is not None:
        raise UsageError(f"--pass-pipeline cannot be combined with passes given as flags: --{flags.passes[0][0]}")
    if flags.emit_bytecode and flags.split_input_file:
        raise UsageError("--emit-bytecode cannot be combined with --split-input-file: a file holds one module")
    return flags


def _set(flags: Flags, name: str, text: str | None, remaining: Iterator[str]) -> None:
    flag = _FIELDS[name]
    if isinstance(flag.default, bool):
        truth = _TRUTH.get((text or "true").lower())
        if truth is None:
            raise UsageError(f"{_spelling(name)} must be true or false, not '{text}'")
        setattr(flags, flag.name, truth)
        return
    text = next(remaining, None) if text is None else text
    if text is None:
        raise UsageError(f"{_spelling(name)} needs a value")
    setattr(flags, flag.name, (*getattr(flags, flag.name), text) if isinstance(flag.default, tuple) else text)


def _spelling(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def help_text() -> str:
    lines = ["usage: enzyme-opt [options] [passes] [input file, default -]", "", "Options:"]
    for name, flag in _FIELDS.items():
        lines.append(f"  {_spelling(name) + ' ' + flag.metadata['value']:<38}{flag.metadata['help']}")
    lines += ["", 'Passes, which run in the order given and take options as --pass="a=1 b=2":']
    for name, pass_ in PASSES.items():
        lines.append(f"  {_spelling(name):<38}{pass_.help}")
        for option in pass_.options:
            setting = f"{option.name} (default: true)" if option.default is True else option.name
            lines.append(f"      {setting:<34}{option.help}")
    return "\n".join([*lines, "", "Every pass of mlir-opt is a flag too: see --list-passes.", ""])
