"""`enzyme-opt`: `mlir-opt` with our dialects and passes. MLIR is imported only once there is work for it."""

from __future__ import annotations

import sys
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
    from enzyme_mlir.cli.reporting import status_of

    return status_of(lambda: drive(flags, announce), with_traceback=flags.traceback)
