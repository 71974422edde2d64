"""Sparse Jacobians and Hessians of the problems in sparse.c, on one processor, beside CasADi and asdex if they import.

ENZYME_MLIR_CACHE= python benchmarks/sparse.py [UNKNOWNS...]        # by default 100000 and 1000000

"First" is from the request to the first matrix, with all compiling, and "later" is the best of several calls. Each
peer's matrix is compared with ours. The peers run only at the first size, and only on the problems with fixed indices.
"""

import importlib.util
import os
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import scipy.sparse

import enzyme_mlir as em


def arguments_of(problem, unknowns):
    rng = np.random.default_rng(0)
    if problem == "stencil":
        n = round(unknowns**0.5)
        return rng.random(n * n), np.zeros(n * n), n
    if problem == "graph":
        ends = rng.integers(0, unknowns, (2, 4 * unknowns), np.int32)
        return rng.random(unknowns), np.zeros(unknowns), *ends, unknowns, 4 * unknowns
    steps = unknowns // 3
    return rng.random(3 * steps + 2), rng.random(2 * steps), steps


def interior(u, n, library):
    """The stencil on a grid that is indexed in two dimensions."""
    centre = u[1:-1, 1:-1]
    neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return 4 * centre - neighbours - 6 / (n - 1) ** 2 * library.exp(centre)


def control_terms(z, multipliers, steps, library):
    h, (x, v, u, next_x, next_v) = 10 / steps, (z[first : first + 3 * steps - 2 : 3] for first in range(5))
    mid_x, mid_v = (x + next_x) / 2, (v + next_v) / 2
    force = (1 - mid_x * mid_x) * mid_v - library.sin(mid_x) + u * library.cos(mid_x)
    defects = multipliers[0::2] * (next_x - x - h * mid_v) + multipliers[1::2] * (next_v - v - h * force)
    return h * (x * x + v * v + u * u) + defects


def with_casadi(kind, problem, x, other, n):
    """Evaluates into buffers, with no conversion."""
    import casadi

    symbol, parameters = (getattr(casadi, kind).sym(name, len(each)) for name, each in (("x", x), ("p", other)))
    if problem == "stencil":
        grid, residual = casadi.reshape(symbol, n, n), casadi.reshape(1 * symbol, n, n)
        residual[1:-1, 1:-1] = interior(grid, n, casadi)
        matrix = casadi.jacobian(casadi.vec(residual), symbol)
    else:
        matrix = casadi.hessian(casadi.sum1(control_terms(symbol, parameters, n, casadi)), symbol)[0]
    function, data = casadi.Function("f", [symbol, parameters], [matrix]), np.zeros(matrix.nnz())
    buffer, run = function.buffer()
    buffer.set_arg(0, memoryview(x))
    buffer.set_arg(1, memoryview(other))
    buffer.set_res(0, memoryview(data))

    def result(kept=(function, buffer)):
        return scipy.sparse.csc_array((data, matrix.row(), matrix.colind()), matrix.shape)

    return run, result


def with_asdex(problem, x, other, n):
    import asdex
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    x = jnp.asarray(x)

    def stencil(u):
        return u.reshape(n, n).at[1:-1, 1:-1].set(interior(u.reshape(n, n), n, jnp)).ravel()

    def control(z):
        return control_terms(z, jnp.asarray(other), n, jnp).sum()

    function = jax.jit(asdex.jacobian(stencil, x) if problem == "stencil" else asdex.hessian(control, x))

    def result():
        matrix = function(x)
        return scipy.sparse.coo_array((np.asarray(matrix.data), tuple(np.asarray(matrix.indices).T)), matrix.shape)

    return lambda: jax.block_until_ready(function(x)), result


PEERS = {
    "CasADi SX": ("casadi", lambda *given: with_casadi("SX", *given)),
    "CasADi MX": ("casadi", lambda *given: with_casadi("MX", *given)),
    "asdex": ("asdex", with_asdex),
}


def milliseconds(run):
    return 1e3 * min(timeit.repeat(run, number=1, repeat=10, timer=time.process_time))


def measure(problem, unknowns, with_peers):
    program, arguments = em.load(Path(__file__).with_suffix(".c"), threads=False), arguments_of(problem, unknowns)
    start = time.process_time()
    derivative = (program.hessian if problem == "control" else program.jacobian)(problem, sparse=True)
    matrix = derivative(*arguments)
    first, function = time.process_time() - start, program.function(problem)
    later, primal = milliseconds(lambda: derivative(*arguments)), milliseconds(lambda: function(*arguments))
    print(
        f"{problem:8}{unknowns:9} {'ours':10} first {first:6.2f} s, later {later:7.2f} ms;",
        f"{derivative.colours} colours, {later / primal / derivative.colours:.2f} primal runs each;",
        f"{derivative.peak_bytes / 1e6:.0f} MB",
    )
    for name, (package, prepare) in PEERS.items() if with_peers else ():
        if importlib.util.find_spec(package):
            importlib.import_module(package)
            start = time.process_time()
            run, result = prepare(problem, *arguments)
            run()
            first = time.process_time() - start
            assert abs(result() - matrix).max() < 1e-9
            print(f"{'':17} {name:10} first {first:6.2f} s, later {milliseconds(run):7.2f} ms", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sizes = [*map(int, sys.argv[1:])] or [100_000, 1_000_000]
    for problem in ("stencil", "graph", "control"):
        for size in sizes:
            measure(problem, size, with_peers=size == sizes[0] and problem != "graph")
