"""Checkpoints of C from Python, and the loops that cannot have them. `programs/checkpoints.c*` has those that can."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.cc import run as enzyme_cc

WAVE = """
#include <stdio.h>
#include <stdlib.h>
typedef struct { double *now, *before; } Wave;
__attribute__((noinline)) static void step(Wave *wave, const double *c, int n) {
  double *a = wave->before, *b = wave->now;
  for (int i = 1; i < n - 1; i++) a[i] = 2 * b[i] - a[i] + c[i] * (b[i - 1] + b[i + 1] - 2 * b[i]);
  *wave = (Wave){a, b};
}
double energy(const double *c, int n, int steps) {
  Wave wave = {calloc(n, 8), calloc(n, 8)};
  double sum = 0;
  wave.now[n / 2] = 1;
  for (int t = 0; t < steps; t++) { step(&wave, c, n); EXTRA; }
  for (int i = 0; i < n; i++) sum += wave.now[i] * wave.now[i];
  free(wave.now), free(wave.before);
  return sum;
}
"""
ARGUMENTS = np.full(300, 0.2), 300, 1000


def wave(tmp_path, extra: str) -> em.Program:
    (tmp_path / "wave.c").write_text(WAVE.replace("EXTRA", extra))
    return em.load(tmp_path / "wave.c")


def test_swapped_pointers_fit_a_budget(tmp_path):
    program = wave(tmp_path, "")
    budgeted, whole = program.grad("energy", max_tape="200kB"), program.grad("energy")
    assert budgeted(*ARGUMENTS) == pytest.approx(whole(*ARGUMENTS), rel=1e-9)
    assert budgeted.peak_bytes < 250e3 < 2e6 < whole.peak_bytes


def test_a_budget_names_the_loop_that_is_taped_whole(tmp_path):
    gradient = wave(tmp_path, 'sscanf("0", "%lf", wave.now + 1)').grad("energy", max_tape="200kB")
    reason = r"too small.*the loop at \S*wave.c:14:\d+ cannot be checkpointed: .* this call of '\w*sscanf' may write"
    with pytest.raises(MemoryError, match=reason):
        gradient(*ARGUMENTS)


@pytest.mark.parametrize(
    ("step", "request_", "message"),
    [
        ("tell(i)", "__enzyme_autodiff(f, x, dx)", "this call of 'tell' may have effects that must happen only once"),
        ("", "__enzyme_augmentfwd(f, x, dx)", "this function is differentiated in split mode"),
        ("", "__enzyme_fwddiff(gradient, x, x, dx, dx)", "cannot differentiate a derivative again"),
        ("", "__enzyme_autodiff(f, enzyme_max_tape, 0, x, dx)", "must be a positive number of bytes"),
    ],
)
def test_refusals(step, request_, message, tmp_path, capsys):
    (tmp_path / "loop.c").write_text(f"""
        #include <enzyme.h>
        void *__enzyme_augmentfwd(void *, ...);
        __attribute__((enzyme_inactive)) void tell(int);
        void f(double *x) {{
          for (int i = 0; i < 9; i++) {{ __enzyme_set_checkpointing(1, 3); x[i + 1] *= x[i]; {step}; }}
        }}
        {"void gradient(double *x, double *dx) { __enzyme_autodiff(f, x, dx); }" * ("gradient" in request_)}
        int main(int count, char **words) {{ double *x = (double *)words[0], *dx = (double *)words[1]; {request_}; }}
    """)
    assert enzyme_cc([str(tmp_path / "loop.c"), "-O2", "-o", str(tmp_path / "loop")]) != 0
    assert message in capsys.readouterr().err
