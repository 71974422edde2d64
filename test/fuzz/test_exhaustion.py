"""A shadow or a tape that cannot be allocated, whether its size is known beforehand or it grows."""

import signal
import subprocess
import sys

from enzyme_mlir.cli import cc

SOURCE = """
#include <enzyme.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

double counted(double x, long n) { for (long i = 0; i < n; i++) x = sin(x); return x; }
double growing(double x, long n) { while (x < 2 && n--) x = sin(x); return x; }
double scratch(double x, long n) {
  volatile double *cells = malloc(n * sizeof x);
  cells[n - 1] = x;
  x = sin(cells[n - 1]);
  free((void *)cells);
  return x;
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_AS, &(struct rlimit){32 << 20, 32 << 20});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (argv[1][0] == 's') return __enzyme_autodiff(scratch, 0.0, atol(argv[2])) != 1;
  return __enzyme_autodiff(argv[1][0] == 'c' ? counted : growing, 0.0, atol(argv[2])) != 1;
}
"""

SCRIPT = """
import resource, sys
import enzyme_mlir as em

program = em.load(sys.argv[1], threads=False)
gradients = [program.grad(name) for name in ("counted", "growing")]
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + (32 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for gradient in gradients:
    for n in (1 << 40, 1 << 61, 500_000):
        try:
            print(gradient(0.0, n))
        except MemoryError:
            print("MemoryError")
"""


def test_c_stops_with_a_message(tmp_path):
    (tmp_path / "a b.c").write_text(SOURCE)
    assert cc.run([str(tmp_path / "a b.c"), "-O1", "-o", str(tmp_path / "a b"), "-lm"]) == 0
    huge = (1 << 40, 1 << 61)  # The second has more bytes than 64 bits can count.
    for loop, sizes in {"counted": huge, "growing": huge, "scratch": [5 << 19]}.items():  # Only the primal fits.
        assert subprocess.run([tmp_path / "a b", loop, "1000"]).returncode == 0
        for n in sizes:
            done = subprocess.run([tmp_path / "a b", loop, str(n)], capture_output=True, text=True, timeout=60)
            assert (done.returncode, "cannot allocate" in done.stderr) == (-signal.SIGABRT, True), (loop, n, done)


def test_python_raises_and_carries_on(tmp_path):
    (tmp_path / "loops.c").write_text(SOURCE.partition("int main")[0])
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "loops.c"], capture_output=True, text=True)
    assert done.stdout.split() == ["MemoryError", "MemoryError", "1.0"] * 2, done.stderr
