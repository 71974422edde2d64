"""Programs of JAX that are built on `scan`, `fori_loop` and `.at[]`: our gradient beside `jit(grad(f))`, on one core.

python benchmarks/jax_loops.py [NAME...]

It fails unless ours is twice as fast in the geometric mean, and slower on none.
"""

# ruff: noqa: E402
import os
import sys
import time

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Before XLA and the BLAS count their threads.

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import enzyme_mlir as em

jax.config.update("jax_enable_x64", True)


def heat(p, steps=500):
    """An explicit scheme on a rod whose conductivity varies."""
    u, conductivity = p

    def step(u, _):
        return u.at[1:-1].add(conductivity[1:-1] * (u[2:] - 2 * u[1:-1] + u[:-2])), None

    return jnp.sum(lax.scan(step, u, length=steps)[0] ** 2)


def pendulums(p, steps=5000):
    """Two coupled pendulums, by Runge-Kutta."""

    def rates(s):
        pull = p[2] * (s[1] - s[0])
        return jnp.array([s[2], s[3], pull - p[0] * jnp.sin(s[0]) - p[1] * s[2], -pull - p[0] * jnp.sin(s[1])])

    def step(s, _, h=0.002):
        a = rates(s)
        b = rates(s + h / 2 * a)
        c = rates(s + h / 2 * b)
        s = s + h / 6 * (a + 2 * b + 2 * c + rates(s + h * c))
        return s, s[0]

    return jnp.mean(lax.scan(step, jnp.array([1.0, 0, 0, 0]), length=steps)[1] ** 2)


def tridiagonal(p):
    """The Thomas algorithm."""
    n = len(p[0])

    def eliminate(i, state):
        diagonal, side = state
        factor = 1 / diagonal[i - 1]
        return diagonal.at[i].add(-factor), side.at[i].add(factor * side[i - 1])

    diagonal, side = lax.fori_loop(1, n, eliminate, p)

    def substitute(k, x):
        i = n - 2 - k
        return x.at[i].set((side[i] + x[i + 1]) / diagonal[i])

    return jnp.sum(lax.fori_loop(0, n - 1, substitute, side / diagonal) ** 2)


def warping(p):
    """Soft dynamic time warping, which fills a table cell by cell."""
    a, b = p

    def row(i, table):
        def cell(j, table):
            before = jnp.array([table[i - 1, j], table[i, j - 1], table[i - 1, j - 1]])
            return table.at[i, j].set((a[i - 1] - b[j - 1]) ** 2 - jax.nn.logsumexp(-before))

        return lax.fori_loop(1, len(b) + 1, cell, table)

    table = jnp.full((len(a) + 1, len(b) + 1), 1e3).at[0, 0].set(0)
    return lax.fori_loop(1, len(a) + 1, row, table)[-1, -1]


def recurrent(p):
    """A recurrent network on one sequence."""
    w, u, xs = p

    def step(h, x):
        h = jnp.tanh(w @ h + u @ x)
        return h, h[0]

    return jnp.sum(lax.scan(step, jnp.zeros(len(w)), xs)[1] ** 2)


def waves(speed, steps=100):
    """Leapfrog on a plate, with a source and a row of receivers."""

    def step(state, t):
        old, u = state
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        new = (2 * u - old).at[1:-1, 1:-1].add(speed[1:-1, 1:-1] ** 2 * curvature).at[20, 20].add(jnp.sin(0.3 * t))
        return (u, new), new[5]

    still = jnp.zeros_like(speed)
    return jnp.sum(lax.scan(step, (still, still), jnp.arange(steps))[1] ** 2)


def particles(x, steps=50, cells=128):
    """Particles that deposit their charge on a grid, and feel its field."""

    def step(_, state):
        x, v = state
        left = jnp.floor(x).astype(int)
        share = x - left
        charge = jnp.zeros(cells).at[left % cells].add(1 - share).at[(left + 1) % cells].add(share)
        field = jnp.cumsum(charge - charge.mean())
        v = v + 1e-4 * ((1 - share) * field[left % cells] + share * field[(left + 1) % cells])
        return x + v, v

    return jnp.sum(lax.fori_loop(0, steps, step, (x, jnp.zeros_like(x)))[1] ** 2)


random = np.random.default_rng(0)
PROGRAMS = {
    heat: (random.random(1000), 0.4 * random.random(1000)),
    pendulums: np.array([9.8, 0.1, 2.0]),
    tridiagonal: (3 + random.random(5000), random.random(5000)),
    warping: (random.random(100), random.random(100)),
    recurrent: (random.normal(size=(32, 32)) / 6, random.normal(size=(32, 8)), random.normal(size=(500, 8))),
    waves: 0.3 + 0.2 * random.random((64, 64)),
    particles: 128 * random.random(2000),
}


def seconds(function, argument):
    """The best of the calls that fit in a third of a second."""
    times = []
    while sum(times) < 0.3 or len(times) < 3:
        start = time.perf_counter()
        jax.block_until_ready(function(argument))
        times.append(time.perf_counter() - start)
    return min(times)


def main(names):
    print(f"{'':14}{'ours, ms':>10}{'JAX, ms':>10}{'JAX / ours':>12}")
    ratios = []
    for function, argument in PROGRAMS.items():
        if names and function.__name__ not in names:
            continue
        ours, theirs = em.from_jax(function, argument, threads=False).grad("main"), jax.jit(jax.grad(function))
        for found, expected in zip(*(jax.tree.leaves(each(argument)) for each in (ours, theirs)), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9 * np.abs(expected).max())
        our_time, their_time = seconds(ours, argument), seconds(theirs, jax.device_put(argument))
        ratios.append(their_time / our_time)
        print(f"{function.__name__:14}{1e3 * our_time:10.3f}{1e3 * their_time:10.3f}{ratios[-1]:12.2f}", flush=True)
    mean = np.exp(np.mean(np.log(ratios)))
    print(f"{'geometric mean':34}{mean:12.2f}")
    return mean >= 2 and min(ratios) >= 1


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
