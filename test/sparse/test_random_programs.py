"""Random programs: the sparse matrices are the dense ones, at one point after another.

As a script it tries a range of seeds: `python test/sparse/test_random_programs.py FIRST COUNT`.
"""

import random
import sys

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.api.entries.values import leaves
from harness.generator import SIZE, program


def agrees(seed):
    """False if the dense matrix is refused too."""
    choices, rng = random.Random(seed), np.random.default_rng(seed)
    loaded = em.parse(program(choices), filename=f"seed{seed}.mlir")
    method = loaded.hessian if seed % 4 == 3 else loaded.jacobian
    options = {} if seed % 4 == 3 else {"out": (0, 1), "mode": ("forward", "reverse", None)[seed % 4]}
    points = [(*rng.uniform(-1, 1, (2, SIZE)), rng.uniform(-1, 1), index) for index in (1, 1, 1, 1, 3, 3)]
    try:
        wanted = [method("f", (0, 1, 2), **options)(*point) for point in points]
    except em.EnzymeError:
        return False
    for point, blocks in zip(points, wanted, strict=True):
        found = method("f", (0, 1, 2), sparse=True, **options)(*point)
        scale = max(1, *(np.max(np.abs(block)) for block in leaves(blocks)))
        for matrix, block in zip(leaves(found), leaves(blocks), strict=True):
            np.testing.assert_allclose(matrix.toarray().ravel(), np.ravel(block), rtol=1e-7, atol=1e-10 * scale)
    return True


@pytest.mark.parametrize("seed", [0, 1])
def test_a_random_program(seed):
    assert agrees(seed)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        print(seed, "agrees" if agrees(seed) else "has no dense matrix", flush=True)
