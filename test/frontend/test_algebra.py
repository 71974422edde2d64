"""The BLAS and LAPACK by their own names. The programs in `algebra/` compare with the real library."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli import cc
from harness.fortran import needs_flang

PROGRAMS = Path(__file__).with_name("algebra")
HAS_LIBRARIES = all(Path("/usr/include", name).exists() for name in ("lapacke.h", "fftw3.h"))
needs_libraries = pytest.mark.skipif(not HAS_LIBRARIES and "CI" not in os.environ, reason="run tools/install-system")


def ran(source, folder, *flags):
    program = folder / "program"
    assert cc.run([str(source), "-o", str(program), *flags], fortran=source.suffix == ".f90") == 0
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run([program], capture_output=True, text=True, timeout=60, check=False, env=environment)


@needs_libraries
@pytest.mark.parametrize("name", ["blas.c", "lapack.c"])
def test_every_option_against_the_library(name, tmp_path, capfd):
    done = ran(PROGRAMS / name, tmp_path, "-llapacke", "-lopenblas", "-lm")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "recorded" not in capfd.readouterr().err
