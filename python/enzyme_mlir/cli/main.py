"""`enzyme-mlir`: run, check, explain or export a derivative. MLIR is imported only once there is work for it."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from enzyme_mlir.cli.supervisor import Announce, supervise

_COMMANDS = {
    "grad": "print a function's value and gradient",
    "check": "compare both modes with finite differences, and find the op where they part",
    "explain": "list what a gradient stores, reloads and recomputes",
    "export": "write a derivative as stock MLIR, or as a library with a C header",
}
_TRANSFORMATIONS = ("grad", "value_and_grad", "jvp", "vjp", "jacobian", "hessian", "hvp")
_NEGATIVE_NUMBER = re.compile(r"-(\d|\.\d|inf$|nan$)")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"error: {message}\nhint: see {self.prog} --help\n")


def main() -> int:
    return supervise(lambda announce: run(sys.argv[1:], announce))


def run(arguments: Sequence[str], announce: Announce = lambda message: None) -> int:
    """The whole command, in this process; returns its exit status."""
    try:
        flags = _parse(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    from enzyme_mlir.cli.commands import execute
    from enzyme_mlir.cli.reporting import status_of

    return status_of(lambda: execute(flags, announce), with_traceback=flags.traceback)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="enzyme-mlir", description="Differentiate a function of an MLIR file.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"enzyme-mlir {version('enzyme-mlir')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, summary in _COMMANDS.items():
        _add_flags(command, commands.add_parser(command, help=summary, description=summary, allow_abbrev=False))
    if not arguments or arguments[0] not in _COMMANDS:
        return parser.parse_args(arguments)
    # A space keeps argparse from taking -1e-3 for a flag.
    rest = [f" {argument}" if _NEGATIVE_NUMBER.match(argument) else argument for argument in arguments[1:]]
    return commands.choices[arguments[0]].parse_intermixed_args(rest, argparse.Namespace(command=arguments[0]))


def _add_flags(command: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="MLIR text or bytecode")
    add("function")
    if command in ("grad", "check"):
        form = "a .npy file, or a literal: 2.5, [[1,2],[3,4]]"
        add("arguments", nargs="*", default=[], metavar="ARGUMENT", help=form)
    default = "every float" if command == "check" else "0"
    add("--wrt", metavar="A,B", help=f"arguments to differentiate by, as positions or names (default: {default})")
    add("--out", metavar="A,B", help="buffer arguments whose final contents are outputs")
    add("--strong-zero", action="store_true", help="a zero derivative stays zero against an infinite factor")
    add("--max-tape", metavar="SIZE", help="checkpoint loops to fit in this, such as 200MB")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="where the function runs")
    add("--strict", action="store_true", help="round as the program is written")
    add("--load", action="append", default=[], metavar="RULES.py", help="first run a file that registers rules")
    add("--library", action="append", default=[], metavar="LIB.so", help="defines functions that are only declared")
    add("--traceback", action="store_true", help="show where an internal error arose")
    if command == "grad":
        add("-o", metavar="FILE.npz", help="save the value and the gradients here, instead of printing them")
    if command in ("explain", "export"):
        add("--of", choices=_TRANSFORMATIONS, default="grad", help="which derivative (default: grad)")
    if command == "export":
        add("-o", required=True, metavar="FILE", help="ends in .mlir, .so or .o")
        add("--name", help="of the exported function")
        add("--portable", action="store_true", help="for any processor of this architecture")
