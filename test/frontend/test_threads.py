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


WINDOWS = """
#include <assert.h>
#include <dirent.h>
#include <enzyme.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
enum { N = 200000, M = 6 };
static double x[N + 1], dx[N + 1], expected[N + 1];
static _Thread_local double scale;

static double pairs(const double *a, const double *b, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += sin(a[i]) * exp(b[i]);
  return total;
}
static double seldom(double c, const double *a, int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 1) total += scale * sin(c * a[i]);
  return total;
}
/* It uses every other cell, far from where its pointer points. */
static double chain(const double *w, const double *a, int first, int last, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    double p = a[i];
    for (int j = first; j < last; j++) p = sin(p * w[2 * j] + 1);
    total += p;
  }
  return total;
}

static int threads(void) {
  int count = -2;
  DIR *tasks = opendir("/proc/self/task");
  while (readdir(tasks)) count++;
  return closedir(tasks), count;
}
static int agree(const double *a, const double *b, int n) {
  while (n--)
    if (!(fabs(a[n] - b[n]) <= 1e-9 * fabs(b[n]) + 1e-12)) return 0;
  return 1;
}
static __attribute__((noinline)) void of_chain(double *w, double *dw, int first, const char *limit) {
  setenv("ENZYME_MLIR_THREADS", limit, 1), memset(dx, 0, sizeof dx);
  __enzyme_autodiff((void *)chain, w, dw, x, dx, first, first + M, N);
}

int main(void) {
  setenv("ENZYME_MLIR_THREADS", "3", 1);
  double slope = 0;
  for (int i = 0; i <= N; i++) x[i] = i * 1e-5;
  for (int i = 0; i < N; i++) {
    expected[i] += cos(x[i]) * exp(x[i + 1]), expected[i + 1] += sin(x[i]) * exp(x[i + 1]);
    slope += x[i] > 1 ? 3 * cos(x[i]) * x[i] : 0;
  }
  __enzyme_autodiff((void *)pairs, x, dx, x + 1, dx + 1, N);
  assert(agree(dx, expected, N + 1));
  scale = 3;
  double found = __enzyme_fwddiff((void *)seldom, 1.0, 1.0, enzyme_const, x, N);
  assert(agree(&found, &slope, 1) && threads() == 1);

  for (int first = -600; first < 1000; first += 1200) {
    double *w = (double *)mmap(0, 14 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (3 << 9);
    double *dw = w + (7 << 9), alone[M];
    mprotect(dw, 4096, PROT_NONE);
    for (int j = first; j < first + M; j++) w[2 * j] = 0.7, dw[2 * j + 1] = -0.0;
    of_chain(w, dw, first, "1");
    memcpy(expected, dx, sizeof dx);
    for (int j = 0; j < M; j++) alone[j] = dw[2 * (first + j)], dw[2 * (first + j)] = 0;
    of_chain(w, dw, first, "3");
    assert(agree(dx, expected, N) && threads() == 3);
    for (int j = 0; j < M; j++) assert(agree(&dw[2 * (first + j)], &alone[j], 1) && signbit(dw[2 * (first + j) + 1]));
  }
}
"""


def test_arrays_without_a_length(tmp_path):
    """Shadows that overlap and a thread's own variable keep a loop whole. A shadow that all add to is copied."""
    (tmp_path / "windows.c").write_text(WINDOWS)
    assert enzyme_cc([str(tmp_path / "windows.c"), "-O2", "-fenzyme-threads", "-o", str(tmp_path / "windows")]) == 0
    subprocess.run([tmp_path / "windows"], check=True, timeout=60)
