"""Math stays pure where nothing can read its errno. `programs/math_state.c` has the programs that do."""

import math

import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.cc import run as enzyme_cc

HEADERS = "#include <enzyme.h>\n#include <errno.h>\n#include <math.h>\n"


@pytest.mark.parametrize(("before", "after", "is_echoed"), [("errno", "0", False), ("0", "errno", True)])
def test_only_a_later_read_costs_anything(before, after, is_echoed, tmp_path):
    (tmp_path / "f.c").write_text(f"""{HEADERS}
        static double f(double x) {{ return log(x); }}
        double g(double x) {{ x += {before}; x = __enzyme_autodiff(f, x); return x + {after}; }}""")
    assert enzyme_cc(["-S", "-emit-llvm", str(tmp_path / "f.c"), "-o", str(tmp_path / "f.ll")]) == 0
    assert ("enzyme.echo.log" in (tmp_path / "f.ll").read_text()) == is_echoed


def test_errno_from_python(tmp_path):
    (tmp_path / "f.c").write_text(
        HEADERS + "double f(double x) { errno = 0; double l = log(x); return errno ? x * x : l; }"
    )
    gradient = em.load(tmp_path / "f.c").grad("f")
    assert (gradient(-2.0), gradient(2.0)) == (-4, 0.5)


def test_a_file_loaded_from_python_may_use_signgam_and_complex_functions(tmp_path):
    source = tmp_path / "gamma.c"
    source.write_text("""
      #include <complex.h>
      #include <math.h>
      double whole(double x) { double size = lgamma(x); int sign = signgam; return sign * exp(size + lgamma(x + 3)); }
      double root(double x) { return cimag(csqrt(x)); }""")
    program = em.load(source)
    expected = [math.gamma(x) * math.gamma(x + 3) for x in (-0.5 - 1e-6, -0.5, -0.5 + 1e-6)]
    value, slope = program.value_and_grad("whole")(-0.5)
    assert (value, slope) == pytest.approx((expected[1], (expected[2] - expected[0]) / 2e-6))
    assert program.grad("root")(-4.0) == pytest.approx(-0.25)
