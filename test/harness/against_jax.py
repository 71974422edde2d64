"""Comparing our derivatives with JAX's. As a program, this runs the whole corpus, or the functions that are named.

python -m harness.against_jax [NAME...]
"""

import sys
import time

import jax
import numpy as np

import enzyme_mlir as em
from harness.jax_corpus import FUNCTIONS


def reference(function):
    """`jax.jit`, for code that runs once."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def assert_same(found, expected):
    """Two trees agree to the precision of their narrowest float, in their infinities and NaNs too."""
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(expected)]
    tolerance = 2e-4 if any(leaf.dtype in (np.float32, np.complex64) for leaf in leaves) else 1e-8
    sizes = (np.abs(leaf[np.isfinite(leaf)].astype(complex)).max(initial=0) for leaf in leaves)
    scale = min(max(sizes, default=0), 1)
    for ours, theirs in zip(jax.tree.leaves(found), leaves, strict=True):
        assert np.shape(ours) == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale / 10)


def compare(function, *arguments):
    """The value and the gradient."""
    with jax.enable_x64():
        expected = reference(jax.value_and_grad(function))(*arguments)
        assert_same(em.from_jax(function, *arguments).value_and_grad("main")(*arguments), expected)


def main(names):
    counts = dict.fromkeys(("agrees", "REFUSED", "DIFFERS"), 0)
    for name in names or FUNCTIONS:
        (function, arguments), start = FUNCTIONS[name], time.process_time()
        try:
            compare(function, *arguments)
            verdict, details = "agrees", ""
        except em.EnzymeError as error:
            verdict, details = "REFUSED", error
        except AssertionError as error:
            verdict, details = "DIFFERS", error
        counts[verdict] += 1
        print(f"{name:40} {verdict} {time.process_time() - start:4.1f} s {details}", flush=True)
    print(counts)
    return counts["REFUSED"] + counts["DIFFERS"]


if __name__ == "__main__":
    sys.exit(bool(main(sys.argv[1:])))
