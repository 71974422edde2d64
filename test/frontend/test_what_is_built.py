"""What `enzyme-cc` leaves out of a derivative, to save time when it runs and when it is compiled."""

import re
import subprocess

from enzyme_mlir.cli.cc import run as enzyme_cc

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


def run_and_read(source, folder, *options):
    """Returns the LLVM IR of a program that checks itself."""
    (folder / "f.c").write_text(source)
    assert enzyme_cc([str(folder / "f.c"), "-O2", "-S", "-emit-llvm", *options, "-o", str(folder / "f.ll")]) == 0
    assert enzyme_cc([str(folder / "f.ll"), "-o", str(folder / "f"), "-lm"]) == 0
    assert subprocess.run([folder / "f"], timeout=60, check=False).returncode == 0
    return (folder / "f.ll").read_text()


def test_small_tapes_and_shadows_are_on_the_stack(tmp_path):
    assert not re.findall(r"call .*@(enzyme\.allocate|aligned_alloc|malloc)", run_and_read(SCRATCH, tmp_path))
