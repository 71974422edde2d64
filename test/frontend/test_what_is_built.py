"""What `enzyme-cc` leaves out of a derivative, to save time when it runs and when it is compiled."""

import re
import subprocess

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.recording import twins

SCRATCH = """
#include <enzyme.h>
static void square(double *v) { for (int i = 0; i < 3; i++) v[i] *= v[(i + 1) % 3]; }
static double f(double x) {
  double v[3] = {x, 2, 3};
  square(v);
  return v[0] * v[2];
}
int main(int count, char **words) { return __enzyme_autodiff((void *)f, (double)count) != 24; }
"""

IN_PLACE = """
#include <enzyme.h>
#include <stdlib.h>
__attribute__((noinline)) static double last(const double *in, int n) {
  double *copy = malloc(8), value;
  *copy = in[n], value = *copy, free(copy);
  return value;
}
static double f(double *out, const double *in, int n) { return out[n] *= out[n], last(in, n); }
double slope(double *x, double *in, int n) {
  double dx[2] = {0};
  __enzyme_autodiff((void *)f, MARKER enzyme_dup, x, dx, enzyme_const, in, n);
  return dx[n];
}
int main(int count, char **words) {
  double x[2] = {1, 3};
  return slope(x, x, count) != 6;
}
"""


def run_and_read(source, folder, *options):
    """Returns the LLVM IR of a program that checks itself."""
    (folder / "f.c").write_text(source)
    assert enzyme_cc([str(folder / "f.c"), "-O2", "-S", "-emit-llvm", *options, "-o", str(folder / "f.ll")]) == 0
    assert enzyme_cc([str(folder / "f.ll"), "-o", str(folder / "f"), "-lm"]) == 0
    assert subprocess.run([folder / "f"], timeout=60, check=False).returncode == 0
    return (folder / "f.ll").read_text()


def test_small_tapes_and_shadows_are_on_the_stack(tmp_path):
    assert not re.findall(r"call .*@(enzyme\.allocate|aligned_alloc|malloc)", run_and_read(SCRATCH, tmp_path))


@pytest.mark.parametrize(("marker", "is_optimised"), [("", False), ("enzyme_recorded,", True)])
def test_a_large_recording_is_optimised_only_if_it_is_relied_on(marker, is_optimised, tmp_path, monkeypatch):
    monkeypatch.setattr(twins, "_LARGE", 0)
    assert ("optnone" not in run_and_read(IN_PLACE, tmp_path, f"-DMARKER={marker}")) == is_optimised


def test_a_read_that_precedes_every_write_is_not_watched(tmp_path):
    source = """
    #include <enzyme.h>
    __attribute__((noinline)) static void step(double *out, const double *in, int n) {
      double sum = 0;
      for (int i = 0; i < n; i++) sum += in[i * i];
      *out *= sum;
    }
    static void f(double *out, const double *in, int n) { step(out, in, n); }
    int main(int count, char **words) {
      double x[2] = {2, 3}, dx[2] = {1, 0};
      __enzyme_fwddiff((void *)f, enzyme_dup, x, dx, enzyme_const, x, count + 1);
      return dx[0] != 5;
    }"""
    notes = re.findall(r"call .*@enzyme\.watch_note\((.*)\)", run_and_read(source, tmp_path, "-O0"))
    assert {note.split(", ")[2] for note in notes} == {"i64 0"}  # The third argument tells a read.
