"""Random C nests that update matrices in place, in triangles and under conditions: `python -m harness.random_nests 0
9`.

These try all that lets a derivative read a cell again instead of taping it. Each function runs on two matrices that are
apart, that touch, and that overlap, and its gradient must agree with finite differences.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from enzyme_mlir.cli.cc import run as enzyme_cc

FORMS = [
    ("double a[][SIDE], double b[][SIDE]", "{}[{}][{}]"),
    ("double a[][lda], double b[][lda]", "{}[{}][{}]"),
    ("double *a, double *b", "{}[({}) * lda + {}]"),
    ("double *a, double *b", "{}[({}) * n + {}]"),
]

HEAD = """
#include <enzyme.h>
#include <math.h>
#include <stdio.h>
enum { SIDE = 14, CELLS = 3 * SIDE * SIDE };
static double x[CELLS], dx[CELLS];
typedef void Run(int n, int b, int is_derivative);

static void reset(double step) {
  for (int at = 0; at < CELLS; at++) x[at] = 0.5 + 0.3 * sin(at) + step * sin(3 * at), dx[at] = cos(at);
}

static int is_wrong(const char *name, Run *run, int n, int b) {
  double slope = 0, found = 0;
  for (int sign = -1; sign <= 1; sign += 2) {
    reset(sign * 1e-6), run(n, b, 0);
    for (int at = 0; at < CELLS; at++) slope += sign * cos(at) * x[at] / 2e-6;
  }
  reset(0), run(n, b, 1);
  for (int at = 0; at < CELLS; at++) found += dx[at] * sin(3 * at);
  if (fabs(found - slope) < 1e-5 * (1 + fabs(slope))) return 0;
  return printf("%s(%d, %d): %g, not %g\\n", name, n, b, found, slope);
}

static int check(const char *name, Run *run) {
  int sizes[] = {0, 1, 2, 5, SIDE - 1}, starts[] = {2 * SIDE * SIDE - SIDE, 0, 1, 3 * SIDE, 25, 169}, failures = 0;
  for (int n = 0; n < 5; n++)
    for (int b = 0; b < 6; b++) failures += is_wrong(name, run, sizes[n], starts[b]);
  return failures;
}
"""
RUN = """
static void run_{0}(int n, int b, int is_derivative) {{
  volatile int lda = SIDE;
  if (is_derivative) __enzyme_autodiff((void *){0}, n, lda, x, dx, x + b, dx + b);
  else {0}(n, lda, (void *)x, (void *)(x + b));
}}
"""


class Function:
    """Every counter stays in `[0, n)`."""

    def __init__(self, name: str, chance: random.Random) -> None:
        self._chance = chance
        parameters, self._cell = chance.choice(FORMS)
        body = "\n".join(self._loop([]) for _ in range(chance.choice([1, 1, 2])))
        self.text = f"static void {name}(int n, int lda, {parameters}) {{\n{body}\n}}\n{RUN.format(name)}"

    def _loop(self, counters: list[str]) -> str:
        chance, own = self._chance, "ijk"[len(counters)]
        outer = chance.choice(counters or ["0"])
        ranges = [("0", "n"), ("0", outer), ("0", f"{outer} + 1"), (outer, "n"), (f"{outer} + 1", "n")]
        lower, upper = chance.choice(ranges if counters else [("0", "n"), ("1", "n")])
        if chance.random() < 0.25:
            header = f"for (int {own} = {upper} - 1; {own} >= {lower}; {own}--)"
        else:
            header = f"for (int {own} = {lower}; {own} < {upper}; {own} += {chance.choice([1] * 7 + [2])})"
        inside = [*counters, own]
        parts = [self._statement(inside) for _ in range(chance.choice([0, 1]) if len(inside) < 3 else 1)]
        if len(inside) < 3 and (not parts or chance.random() < 0.8):
            start = f"{self._cell.format('a', inside[0], own)} = 0.5; " if chance.random() < 0.3 else ""
            parts.insert(chance.randrange(len(parts) + 1), start + self._loop(inside))
        return f"{header} {{\n{chr(10).join(parts)}\n}}"

    def _statement(self, counters: list[str]) -> str:
        chance = self._chance

        def cell(array: str) -> str:
            pair = chance.sample(counters, 2) if len(counters) > 1 and chance.random() < 0.8 else counters[-1:] * 2
            pair = counters[:2] if len(counters) == 3 and chance.random() < 0.3 else pair
            return self._cell.format(array, *(chance.choice([each] * 9 + [f"n - 1 - {each}", "0"]) for each in pair))

        target, left, right = (cell(chance.choice(arrays)) for arrays in ("aaab", "aab", "ab"))
        one, other = chance.choice(counters), chance.choice([*counters, "n - 1", "2"])
        condition = f"{one} {chance.choice(['<', '<=', '>', '>=', '==', '!='])} {other}"
        product = f"{left} * {chance.choice([right, right, f'({condition} ? {right} : 0.5)'])}"
        updates = [f"= 0.3 + 0.4 * {product}", f"/= 1 + 0.01 * {product}", f"= fmax({target}, 0.9 * {product})"]
        update = chance.choice([*[f"-= 0.01 * {product}"] * 3, *updates])
        return f"{f'if ({condition}) ' if chance.random() < 0.25 else ''}{target} {update};"


def source_of(seed: int, count: int = 6) -> str:
    chance, names = random.Random(seed), [f"f{number}" for number in range(count)]
    checks = " + ".join(f'check("{name}", run_{name})' for name in names)
    return HEAD + "".join(Function(name, chance).text for name in names) + f"int main(void) {{ return {checks} != 0; }}"


def failures_of(seed: int, folder: Path, count: int = 6) -> str:
    """Empty if all is well."""
    source, program = folder / "nests.c", folder / "nests"
    source.write_text(source_of(seed, count))
    if enzyme_cc([str(source), "-O2", "-w", "-march=native", "-o", str(program), "-lm"]):
        return "it does not compile"
    done = subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)
    return f"{done.stdout}status {done.returncode}" if done.returncode else ""


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        for each in range(first, first + count):
            found = failures_of(each, Path(scratch))
            print(each, f"{found}\n{source_of(each)}" if found else "ok", flush=True)
