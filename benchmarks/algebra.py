"""Gradients through a solve and through a Cholesky factorisation, beside JAX's, in one run.

python benchmarks/algebra.py [ORDER]
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

import enzyme_mlir as em

jax.config.update("jax_enable_x64", True)

SOURCE = """
!matrix = tensor<?x?xf64>
!vector = tensor<?xf64>
func.func @solve(%a: !matrix, %b: !vector) -> f64 {
  %x = enzyme.solve(%a, %b) : (!matrix, !vector) -> !vector
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.dot ins(%x, %x : !vector, !vector) outs(%zero : tensor<f64>) -> tensor<f64>
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}
func.func @cholesky(%a: !matrix, %weights: !matrix) -> f64 {
  %l = enzyme.cholesky(%a) : (!matrix) -> !matrix
  %terms = arith.mulf %l, %weights : !matrix
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce { arith.addf } ins(%terms : !matrix) outs(%zero : tensor<f64>) dimensions = [0, 1]
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}
"""
IN_JAX = {
    "solve": lambda a, b: jnp.sum(jnp.linalg.solve(a, b) ** 2),
    "cholesky": lambda a, weights: jnp.sum(jnp.linalg.cholesky(a) * weights),
}


def seconds(function, *arguments):
    """The best of a few calls, after the threads of the other contender have gone to sleep."""
    time.sleep(0.3)
    times = []
    for _ in range(7):
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - start)
    return min(times)


def main(order):
    random, program = np.random.default_rng(0), em.parse(SOURCE)
    general = random.normal(size=(order, order))
    problems = {
        "solve": (general, random.normal(size=order)),
        "cholesky": (general @ general.T + order * np.eye(order), general),
    }
    print(f"{'order ' + str(order):12}{'ours, ms':>10}{'JAX, ms':>10}{'ours / JAX':>12}")
    for name, arguments in problems.items():
        ours, theirs = program.grad(name), jax.jit(jax.grad(IN_JAX[name]))
        on_device = [jnp.asarray(each) for each in arguments]
        found, expected = ours(*arguments), np.asarray(theirs(*on_device))
        if name == "cholesky":  # JAX averages the two triangles, and we read the lower one.
            found = (found + found.T) / 2
        np.testing.assert_allclose(found, expected, atol=1e-8 * abs(expected).max())
        mine, jaxs = seconds(ours, *arguments), seconds(theirs, *on_device)
        print(f"{name:12}{1e3 * mine:10.1f}{1e3 * jaxs:10.1f}{mine / jaxs:12.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
