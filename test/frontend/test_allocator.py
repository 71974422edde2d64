"""What `programs/allocator.c` cannot show, being one program."""

import subprocess

from enzyme_mlir.cli.cc import run as enzyme_cc

LIBRARY = """
#include <enzyme.h>
static double power(double x, int n) { double p = x; while (--n) p *= x; return p; }
double slope(double x, int n) { return __enzyme_autodiff((void *)power, x, n); }
"""
HOST = """
#include <dlfcn.h>
#include <pthread.h>
static void *use(void *path) {
  void *library = dlopen(path, RTLD_NOW);
  double slope = ((double (*)(double, int))dlsym(library, "slope"))(2, 3);
  dlclose(library);
  return slope == 12 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? 0 : path;
}
int main(int count, char **words) {
  pthread_t thread;
  void *failed;
  pthread_create(&thread, 0, use, words[1]), pthread_join(thread, &failed);
  return failed != 0;
}
"""


def test_a_thread_may_outlive_the_library_whose_blocks_it_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library.c").write_text(LIBRARY)
    (tmp_path / "host.c").write_text(HOST)
    assert enzyme_cc(["library.c", "-O1", "-shared", "-fPIC", "-o", "library.so"]) == 0
    assert enzyme_cc(["host.c", "-o", "host"]) == 0
    assert subprocess.run(["./host", "./library.so"], timeout=60, check=False).returncode == 0
