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


@needs_flang
@needs_libraries
def test_fortran(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ran(PROGRAMS / "solvers.f90", tmp_path, "-O2", "-lopenblas", "-lfftw3").returncode == 0


WIDE = """#include <enzyme.h>
void sgesv_(long *, long *, float *, long *, long *, float *, long *, long *);
float cblas_sdot64_(long, const float *, long, const float *, long);
float f(float *a, float *b) {
  long n = 2, one = 1, pivots[2] = {-1, -1}, info = -1;
  sgesv_(&n, &one, a, &n, pivots, b, &n, &info);
  return cblas_sdot64_(2, b, -1, b, 1) * (pivots[0] + pivots[1] + info);
}
void spectrum(double *x, double *y) { __enzyme_fft_double(1, 3, 1, x, y); }
int LAPACKE_dgesdd(int, char, int, int, double *, int, double *, double *, int, double *, int);
double full(double *a) {
  double s[1], u[4], vt[1];
  LAPACKE_dgesdd(102, 'A', 2, 1, a, 2, s, u, 2, vt, 1);
  return u[3];
}"""


def test_from_python_with_wide_integers_and_no_library(tmp_path):
    (tmp_path / "wide.c").write_text(WIDE)
    program, x, y = em.load(tmp_path / "wide.c", tuned=False), np.arange(6.0) ** 2, np.zeros(6)
    value, gradient = program.value_and_grad("f", wrt=1)(np.float32([0, 1, 2, 0]), np.float32([6, 5]))
    assert (value, list(gradient)) == (120, [20, 24])  # It is 4 b[0] b[1].
    program.function("spectrum")(x, y)
    np.testing.assert_allclose(y.view(complex), 3 * np.fft.ifft(x.view(complex)))
    with pytest.raises(em.EnzymeError, match=r"wide.c:13:3: .*ask for those with the job 'S'"):
        program.grad("full")(np.ones(2))
