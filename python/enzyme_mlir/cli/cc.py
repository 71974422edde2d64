"""`enzyme-cc`, `enzyme-c++` and `enzyme-fc`: compilers that answer Enzyme's calls."""

from __future__ import annotations

import signal
import sys
import tempfile
from collections.abc import Sequence

from enzyme_mlir.cli.reporting import status_of
from enzyme_mlir.cli.supervisor import Announce, supervise
from enzyme_mlir.frontend.clang.driver.command import drive
from enzyme_mlir.frontend.clang.wording.phrases import errors_in_c_words


def main(*, cxx: bool = False, fortran: bool = False) -> int:
    def work(announce: Announce) -> int:
        announce("error: the compiler crashed; this is a bug of ours, please report it with the input")
        # Clang may stop reading, and then its message is the one to show.
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        tempfile.tempdir = scratch
        return run(sys.argv[1:], cxx=cxx, fortran=fortran)

    with tempfile.TemporaryDirectory(prefix="enzyme-cc.") as scratch:  # Work that crashes cannot tidy up.
        return supervise(work)


def main_cxx() -> int:
    return main(cxx=True)


def main_fortran() -> int:
    return main(fortran=True)


def run(arguments: Sequence[str], *, cxx: bool = False, fortran: bool = False) -> int:
    """The whole command, in this process; returns its exit status."""
    for_clang = [argument for argument in arguments if argument != "--traceback"]
    return status_of(lambda: _compile(for_clang, cxx=cxx, fortran=fortran), with_traceback="--traceback" in arguments)


def _compile(arguments: Sequence[str], *, cxx: bool, fortran: bool) -> int:
    with errors_in_c_words():
        return drive(arguments, cxx=cxx, fortran=fortran)
