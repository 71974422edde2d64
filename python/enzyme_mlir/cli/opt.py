"""`enzyme-opt`: `mlir-opt` with our dialects and passes. MLIR is imported only once there is work for it."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version

from enzyme_mlir.cli.opt_flags import UsageError, help_text, parse_flags
from enzyme_mlir.cli.supervisor import Announce, supervise


def main() -> int:
    return supervise(lambda announce: run(sys.argv[1:], announce))


def run(arguments: Sequence[str], announce: Announce = lambda message: None) -> int:
    """The whole command, in this process; returns its exit status."""
    try:
        flags = parse_flags(arguments)
    except UsageError as error:
        print(f"error: {error}\nhint: see enzyme-opt --help", file=sys.stderr)
        return 1
    if flags.help:
        print(help_text(), end="")
        return 0
    if flags.version:
        print(f"enzyme-opt {version('enzyme-mlir')}, MLIR {version('xtc-mlir-python-bindings')}")
        return 0
    from enzyme_mlir.cli.opt_driver import drive
    from enzyme_mlir.passes.extensions import in_rules

    try:
        return drive(flags, announce)
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
    except Exception as error:
        if flags.traceback:
            traceback.print_exc()
        hint = "hint: this is a bug in enzyme-opt; please report it, with the input and the output of --traceback"
        print(in_rules(error) or f"error: internal error: {type(error).__name__}: {error}\n{hint}", file=sys.stderr)
    return 1
