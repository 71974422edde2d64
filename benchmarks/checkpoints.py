"""The memory and time of long simulations and of deep calls. Fails if either is over its limit.

python benchmarks/checkpoints.py [STEPS]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import enzyme_mlir as em

MODEL = (Path(__file__).parents[1] / "examples" / "reaction_diffusion.mlir").read_text()
MARK = "enzyme.enable_checkpointing = true"
CELLS, MOST_BYTES, MOST_SLOWDOWN = 1000, 100e6, 6.0
HEAT = (
    (Path(__file__).parent / "kernels" / "heat.mlir")
    .read_text()
    .replace("2048", f"{CELLS}")
    .replace("2047", f"{CELLS - 1}")
    .replace("}\n  %energy", f"}} {{{MARK}}}\n  %energy")
)
DEPTHS, MOST_GROWTH = (20, 200), 15.0

# For each schedule: the loop's attributes, the options of the gradient, and whether the limit on time applies.
SCHEDULES = {
    "periodic": (MARK, {}, True),
    "max_tape=100MB": ("", {"max_tape": "100MB"}, False),
    "max_tape=2MB": ("", {"max_tape": "2MB"}, False),
    "binomial, 50": (f"{MARK}, enzyme.binomial_checkpointing, enzyme.checkpoint_period = 50", {}, False),
}


def seconds(function, *arguments, runs=3):
    def once():
        start = time.thread_time()
        function(*arguments)
        return time.thread_time() - start

    return min(once() for _ in range(runs))


def long_simulation(source: str, name: str, wrt: tuple[int, ...], *arguments) -> bool:
    primal = seconds(em.parse(source, threads=False).function(name), *arguments)
    print(f"\n{name}: {arguments[-1]:,} steps of {CELLS:,} cells take {primal:.2f} s\n{'':16}{'MB':>8}{'/ primal':>10}")
    failed, gradients = False, []
    for schedule, (marks, options, is_timed) in SCHEDULES.items():
        gradient = em.parse(source.replace(MARK, marks), threads=False).grad(name, wrt=wrt, **options)
        gradients.append(np.concatenate(gradient(*arguments)))
        slowdown = seconds(gradient, *arguments, runs=2) / primal
        print(f"{schedule:16}{gradient.peak_bytes / 1e6:8.2f}{slowdown:10.1f}")
        failed |= gradient.peak_bytes > MOST_BYTES or (is_timed and slowdown > MOST_SLOWDOWN)
    return failed or not np.allclose(gradients, gradients[0], rtol=1e-8)


def long_simulations(steps: int) -> bool:
    start = np.linspace(0.2, 0.8, CELLS) ** 2
    failed = long_simulation(HEAT, "heat", (0, 1), start, np.full(CELLS, 0.2), steps)
    return failed | long_simulation(MODEL, "misfit", (0,), np.array([0.2, 2 / steps]), start, start, steps)


def chain(depth: int) -> str:
    """Each function changes a buffer, and needs what its callee returns: running callees again would be quadratic."""
    calls = [f"func.call @f{level}(%u, %x) : (memref<?xf64>, f64) -> f64" for level in range(depth - 1)]
    links = [
        f"""func.func @f{level}(%u: memref<?xf64>, %x: f64) -> f64 attributes {{no_inline}} {{
          %c0 = arith.constant 0 : index
          %cells = memref.dim %u, %c0 : memref<?xf64>
          affine.for %i = 0 to %cells {{
            %old = affine.load %u[%i] : memref<?xf64>
            %square = arith.mulf %old, %old : f64
            %new = arith.subf %x, %square : f64
            affine.store %new, %u[%i] : memref<?xf64>
          }}
          %y = {inner}
          %z = math.fma %y, %x, %x : f64
          return %z : f64
        }}"""
        for level, inner in enumerate(["affine.load %u[0] : memref<?xf64>", *calls])
    ]
    return "\n".join(links)


def deep_calls() -> bool:
    print(f"\n{'depth':16}{'first call, s':>14}{'gradient, ms':>14}")
    times = []
    for depth in DEPTHS:
        arguments = (np.linspace(0, 0.5, 2000), 0.5)
        start = time.thread_time()
        gradient = em.parse(chain(depth), threads=False).grad(f"f{depth - 1}", wrt=1)
        gradient(*arguments)
        times.append((time.thread_time() - start, seconds(gradient, *arguments, runs=20)))
        print(f"{depth:<16}{times[-1][0]:14.2f}{times[-1][1] * 1e3:14.2f}")
    growth = np.divide(times[1], times[0])
    print(f"{'growth':16}{growth[0]:14.1f}{growth[1]:14.1f}")
    return bool(max(growth) > MOST_GROWTH)


if __name__ == "__main__":
    os.environ["ENZYME_MLIR_CACHE"] = ""  # Or the first call would time the cache.
    sys.exit(long_simulations(int(sys.argv[1]) if sys.argv[1:] else 1_000_000) | deep_calls())
