"""Loops over C's arrays take the fast version only where the cells that they touch are apart."""

import subprocess

from enzyme_mlir.backend.vectorise import rewrite
from enzyme_mlir.cli.cc import run as enzyme_cc

# The reference is the same loop with one iteration per call, which is too short for the fast version.
PROGRAM = """
#include <enzyme.h>
#include <math.h>
#include <string.h>
enum { N = 20, ROOM = 5 * N };

static void smooth(double *to, const double *from, int start, int stop) {
  for (int i = start; i < stop; i++) to[i] = from[i - 1] * from[i + 1] + 0.1 * from[N - i];
}

int main(void) {
  for (int shift = -N - 3; shift <= N + 3; shift++) {
    double x[2][ROOM], t[2][ROOM], y[2][ROOM], g[ROOM], along = 0;
    for (int i = 0; i < ROOM; i++)
      x[0][i] = x[1][i] = y[0][i] = sin(i), t[0][i] = t[1][i] = cos(i), g[i] = 1;
    int to = 2 * N + shift, from = 2 * N;
    __enzyme_fwddiff(smooth, x[0] + to, t[0] + to, x[0] + from, t[0] + from, 0, N);
    for (int i = 0; i < N; i++) __enzyme_fwddiff(smooth, x[1] + to, t[1] + to, x[1] + from, t[1] + from, i, i + 1);
    __enzyme_autodiff(smooth, y[0] + to, g + to, y[0] + from, g + from, 0, N);
    for (int i = 0; i < ROOM; i++) {
      if (!(fabs(x[0][i] - x[1][i]) + fabs(y[0][i] - x[1][i]) + fabs(t[0][i] - t[1][i]) < 1e-12)) return 1;
      along += g[i] * cos(i) - t[1][i];
    }
    if (!(fabs(along) < 1e-11)) return 2;
  }
}
"""


def test_arrays_may_overlap_at_any_distance(tmp_path, monkeypatch):
    optimised, vectorise = [], rewrite.vectorise
    monkeypatch.setattr(rewrite, "vectorise", lambda op, **size: (vectorise(op, **size), optimised.append(str(op))))
    (tmp_path / "smooth.c").write_text(PROGRAM)
    assert enzyme_cc([str(tmp_path / "smooth.c"), "-O2", "-o", str(tmp_path / "smooth"), "-lm"]) == 0
    assert any("enzyme.apart" in function and "vector.store" in function for function in optimised)
    assert subprocess.run([tmp_path / "smooth"], timeout=60, check=False).returncode == 0
