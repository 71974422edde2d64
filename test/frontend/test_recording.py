"""The slow and general way. The random C functions try it too."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCE = Path(__file__).with_name("Inputs") / "recorded.cpp"

STOPS = {
    "bits": "arithmetic on the bits of an active float",
    "half": "read as another type",
    "static": "such as a static buffer",
    "tape": "made for another function",
    "exposed": "a function with no body may use",
    "moves": "nothing tells what they hold",
    "inside": "pass the whole array",
}


def test_every_case(tmp_path, capsys):
    """One test, since compiling takes all of its time."""
    assert enzyme_cc([str(SOURCE), "-std=c++17", "-O1", "-o", str(tmp_path / "recorded"), "-lstdc++", "-lm"]) == 0
    remarks = [line for line in capsys.readouterr().err.splitlines() if "remark: " in line]
    assert len(remarks) == 2 and "recorded.cpp:" in remarks[0] and "halved_bits" in remarks[0]

    def run(*case):
        heap = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "1"}
        return subprocess.run([tmp_path / "recorded", *case], env=heap, capture_output=True, text=True, check=False)

    assert run().stdout == "88 checks\n"
    for case, message in STOPS.items():
        done = run(case)
        assert done.returncode == -signal.SIGABRT, case
        assert message in done.stderr and "recorded.cpp:" in done.stderr, case


SMOOTH = """
extern int enzyme_const;
void __enzyme_autodiff(void *, ...);
static void smooth(double *y, const double *c) { y[0] *= c[1], y[1] *= c[0]; }
void gradient(double *dy) {
  double y[2] = {1, 2}, c[2] = {3, 4};
  __enzyme_autodiff(smooth, y, dy, enzyme_const, CONSTANT);
}
"""


@pytest.mark.parametrize(("constant", "may_record"), [("c", False), ("y", True)])
def test_two_distinct_variables_need_no_recording(tmp_path, constant, may_record):
    source, built = tmp_path / "smooth.c", tmp_path / "smooth.o"
    source.write_text(SMOOTH)
    assert enzyme_cc([str(source), f"-DCONSTANT={constant}", "-c", "-o", str(built)]) == 0
    assert (b"enzyme.record_" in built.read_bytes()) == may_record


PRODUCT = """
#include <stdlib.h>
double __enzyme_fwddiff(void *, ...), *scratch;
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
static double corner(double *x) {
  cblas_dgemm(101, 111, 111, 2, 2, 1, 1, x, 1, x, 2, 0, scratch, 2);
  return scratch[1];
}
int main(void) {
  double x[] = {2, 3}, dx[] = {1, 10};
  scratch = calloc(4, sizeof *scratch);
  return __enzyme_fwddiff(corner, x, dx);
}
"""


def test_a_product_of_matrices_is_recorded(tmp_path, capsys):
    source, built = tmp_path / "product.c", tmp_path / "product"
    source.write_text(PRODUCT)
    assert enzyme_cc([str(source), "-o", str(built), "-Wl,--defsym=cblas_dgemm=0"]) == 0
    assert "is recorded" in capsys.readouterr().err
    assert subprocess.run([built], check=False).returncode == 23
