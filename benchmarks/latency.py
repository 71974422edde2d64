"""How long a Python function waits: for its first gradient in a new process, and in a call on tiny arrays.

python benchmarks/latency.py
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np

import enzyme_mlir as em

MOST_SECONDS, MOST_MICROSECONDS = 2.0, 5.0


def misfit(speed, observed, steps, damping=0.01):
    """Thirty lines of an everyday model."""
    n = len(speed)
    x = np.linspace(-5, 5, n)
    now = np.exp(-(x**2))
    before = now.copy()
    sponge = 1 - damping * (x / 5) ** 4
    trace = np.zeros(steps)
    for step in range(steps):
        curvature = now[2:] - 2 * now[1:-1] + now[:-2]
        before[1:-1] = 2 * now[1:-1] - before[1:-1] + speed[1:-1] ** 2 * curvature
        if step < 20:
            before[n // 2] += np.sin(0.3 * step)
        before[0] = before[1]
        before[-1] = before[-2]
        before *= sponge
        before, now = now, before
        trace[step] = now[n // 4]
    total = 0.0
    for step in range(steps):
        error = trace[step] - observed[step]
        if abs(error) < 1:
            total += 0.5 * error**2
        else:
            total += abs(error) - 0.5
    roughness = np.sum(np.diff(speed) ** 2)
    energy = np.mean(now**2)
    if energy > 1e6:
        raise ValueError("the wave has blown up")
    return total + 0.1 * roughness + 1e-3 * energy


def dot(x, y):
    return np.sum(x * y)


def layer(params, x):
    return np.sum(np.tanh(params["w"] * x + params["b"]))


def first_gradient(cache: str) -> float:
    """Seconds, from the start of the interpreter to its exit."""
    start = time.perf_counter()
    subprocess.run([sys.executable, __file__, "--first"], env=os.environ | {"ENZYME_MLIR_CACHE": cache}, check=True)
    return time.perf_counter() - start


def microseconds(function, *arguments) -> float:
    function(*arguments)
    return min(timeit.repeat(lambda: function(*arguments), number=2000, repeat=15)) / 2000 * 1e6


def main() -> int:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = first_gradient(cache), first_gradient(cache)
    print(f"first gradient of thirty lines   {cold:5.2f} s\n  with the cache filled          {warm:5.2f} s")
    x = np.ones(4)
    calls = {
        "jit": microseconds(em.jit(dot), x, x),
        "grad": microseconds(em.grad(dot), x, x),
        "value_and_grad": microseconds(em.value_and_grad(dot), x, x),
        "grad by a dict": microseconds(em.grad(layer), {"w": x, "b": 0.5}, x),
    }
    for name, taken in calls.items():
        print(f"a call of {name:22} {taken:5.2f} µs")
    return cold > MOST_SECONDS or max(calls.values()) > MOST_MICROSECONDS


if __name__ == "__main__":
    if sys.argv[1:] != ["--first"]:
        sys.exit(main())
    em.grad(misfit)(np.full(200, 0.5), np.zeros(300), 300)
