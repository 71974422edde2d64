"""The gradient of a Newton solve in implicit.c, on one thread: through its steps, and from its equation.

python benchmarks/implicit.py

With no steps, the solver starts at its solution. The error is against the gradient through 40 steps.
"""

import time
from pathlib import Path

import numpy as np

import enzyme_mlir as em

RUNS = {
    100: [("unrolled", 40), ("sparse", 40)],
    316: [("unrolled", 40), ("unrolled", 400), ("unrolled", 0), ("cg", 40), ("cg", 400), ("cg", 0), ("sparse", 40)],
    1000: [("unrolled", 40), ("cg", 40)],
}


def main():
    program = em.load(Path(__file__).with_suffix(".c"), threads=False)
    gradients = {name: program.grad(name) for name in ("unrolled", "cg", "sparse")}
    print(f"{'unknowns':>9} {'method':9}{'steps':>6}{'ms':>8}{'MB':>8}{'error':>9}")
    for n, runs in RUNS.items():
        f, solution, expected = np.random.default_rng(0).random(n * n), np.zeros(n * n), None
        program.function("unrolled")(f, solution, n, 40)
        for name, steps in runs:
            start = time.process_time()
            found = gradients[name](f, solution * (steps == 0), n, steps)
            seconds, expected = time.process_time() - start, found if expected is None else expected
            error, megabytes = abs(found - expected).max() / abs(expected).max(), gradients[name].peak_bytes / 1e6
            print(f"{n * n:9} {name:9}{steps:6}{1e3 * seconds:8.0f}{megabytes:8.1f}{error:9.0e}")


if __name__ == "__main__":
    main()
