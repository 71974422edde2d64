"""`-fenzyme-threads` divides the loops of derivatives among threads."""

import os
import subprocess

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

MODEL = """
#include <math.h>
_Thread_local double scale;
double loss(const double *restrict w, const double *restrict x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += scale * sin(w[0] * x[i] + w[1]);
  return total;
}
"""
REQUEST = """
#include <enzyme.h>
extern _Thread_local double scale;
double loss(const double *restrict w, const double *restrict x, int n);
void gradient(double *w, double *dw, double *x, double *dx, int n) {
  scale = 2;
  __enzyme_autodiff((void *)loss, w, dw, x, dx, n);
}
"""
HOST = """
#include <dirent.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
enum { N = 400000 };
static double w[2] = {0.5, 0.25}, dw[2], x[N], dx[N];
int main(int count, char **words) {
  void *library = dlopen(words[1], RTLD_NOW);
  for (int i = 0; i < N; i++) x[i] = i * 1e-5;
  ((void (*)(double *, double *, double *, double *, int))dlsym(library, "gradient"))(w, dw, x, dx, N);
  dlclose(library), usleep(20000); /* The workers are still polling. */
  double expected = 0;
  for (int i = 0; i < N; i++) {
    expected += 2 * cos(w[0] * x[i] + w[1]) * x[i];
    if (fabs(dx[i] - 2 * cos(w[0] * x[i] + w[1]) * w[0]) > 1e-12) return 1;
  }
  int threads = -2;
  for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) threads++;
  printf("%d", threads);
  return fabs(dw[0] / expected - 1) > 1e-10;
}
"""


@pytest.fixture
def threads_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"model.c": MODEL, "request.c": REQUEST, "both.c": MODEL + REQUEST, "host.c": HOST}.items():
        (tmp_path / name).write_text(text)
    assert enzyme_cc(["host.c", "-o", "host", "-lm"]) == 0

    def run(limit):
        environment = os.environ | {"ENZYME_MLIR_THREADS": str(limit)}
        return int(subprocess.check_output(["./host", "./library.so"], env=environment, timeout=60))

    return run


@pytest.mark.parametrize(("last", "expected"), [([], 3), (["-fno-enzyme-threads"], 1)])
def test_threads_are_used_where_asked_for(threads_used, last, expected):
    assert enzyme_cc(["both.c", "-O2", "-fenzyme-threads", *last, "-shared", "-fPIC", "-o", "library.so"]) == 0
    assert (threads_used(3), threads_used(1)) == (expected, 1)


def test_an_object_remembers_the_option_for_the_link(threads_used):
    assert enzyme_cc(["model.c", "request.c", "-c", "-O2", "-fenzyme-threads", "-fPIC"]) == 0
    assert enzyme_cc(["model.o", "request.o", "-shared", "-o", "library.so"]) == 0
    assert threads_used(2) == 2
