"""Whether the tests of Fortran can run."""

import pytest

from enzyme_mlir.frontend.flang.toolchain import flang
from enzyme_mlir.support.errors import CompilationError

try:
    HAS_FLANG = bool(flang())
except CompilationError:
    HAS_FLANG = False

needs_flang = pytest.mark.skipif(not HAS_FLANG, reason="needs flang")
