"""What runs on a GPU: the race's kernels, the kernels of `examples/gpu`, and an index out of bounds.

Most have small arguments, which even the mock driver runs quickly, and large ones for the benchmark.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import enzyme_mlir as em

sys.path.append(str(Path(__file__).parents[1]))
from kernels import KERNELS, normal, scene, sparse_examples

EXAMPLES = Path(__file__).parents[2] / "examples" / "gpu"

Inputs = Callable[[np.random.Generator], list]


@dataclass(frozen=True)
class Case:
    path: Path
    wrt: tuple[int, ...]
    small: Inputs | None
    large: Inputs | None = None
    fills_last: bool = False
    """Its output is its last argument, and its gradient takes an adjoint for that."""

    def primal(self, device: str) -> em.Compiled:
        return em.load(self.path, device=device).function(self.path.stem)

    def gradient(self, device: str, **options) -> em.Compiled:
        program, name = em.load(self.path, device=device, **options), self.path.stem
        return program.vjp(name, self.wrt).pullback if self.fills_last else program.grad(name, self.wrt)

    def with_adjoint(self, arguments: list) -> list:
        return [*arguments, np.random.default_rng(1).normal(size=arguments[-1].shape)] if self.fills_last else arguments


def of_race(name: str, small: Inputs | None, *, is_parallel: bool = True) -> Case:
    kernel = KERNELS[name]
    return Case(kernel.path, kernel.wrt, small, kernel.inputs if is_parallel else None)


def written(
    name: str, wrt: tuple[int, ...], inputs: Callable, small: int, large: int, *, fills_last: bool = True
) -> Case:
    path = EXAMPLES / f"{name}.mlir"
    return Case(path, wrt, lambda rng: inputs(rng, small), lambda rng: inputs(rng, large), fills_last)


def matrices(rng, n):
    return [*normal((n, n + 3), (n + 3, n - 1))(rng), np.zeros((n, n - 1))]


def particles(rng, n):
    return [rng.uniform(0, n // 4, n), rng.normal(size=n), np.zeros(n // 4)]


def lattice(rng, n):
    return [rng.uniform(0.5, 1.5, (9, n, n + 1)), 1.2, np.zeros((9, n, n + 1))]


RACE = [
    of_race("lse", normal(700)),
    of_race("llsq", lambda rng: [rng.normal(size=64), 300]),
    of_race("gmm", normal(3, (3, 4), (3, 4, 4), (40, 4))),
    of_race("heat", lambda rng: [rng.normal(size=2048), rng.uniform(0.1, 0.4, 2048), 3]),
    of_race("nbody", normal(50, 50, 50)),
    of_race("mlp", None),
    of_race("csr", lambda rng: sparse_examples(rng, 300, 50)),
    of_race("bundle", lambda rng: scene(rng, 5, 50, 300)),
    of_race("lstm", normal((32, 4), (32, 8), 32, (5, 4), (5, 8)), is_parallel=False),
]
WRITTEN = [
    written("matmul", (0, 1), matrices, 18, 1024),
    written("reduction", (0,), lambda rng, n: normal(n)(rng), 150, 1 << 22, fills_last=False),
    written("stencil", (0, 1), lambda rng, n: [rng.normal(size=n), 0.1, np.zeros(n)], 150, 1 << 22),
    written("nbody", (0, 1), lambda rng, n: [rng.uniform(0.1, 1, (n, 4)), 0.1, np.zeros((n, 3))], 40, 8192),
    written("scatter", (0, 1), particles, 150, 1 << 22),
    written("boltzmann", (0, 1), lattice, 9, 1024),
]
CASES = {case.path.stem: case for case in RACE} | {f"gpu_{case.path.stem}": case for case in WRITTEN}


def with_bad_column(rng):
    """Arguments of `csr` of which only the device can see that they do not fit."""
    arguments = CASES["csr"].small(rng)
    arguments[2][17] = len(arguments[0])
    return arguments
