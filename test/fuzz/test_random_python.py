"""A few of the random Python programs. `python -m harness.random_python FIRST COUNT` tries more."""

import pytest

from harness.random_python import attempt


@pytest.mark.parametrize("seed", range(6))
def test_gradient(seed):
    attempt(seed)


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_long_program(seed):
    attempt(seed, longest=12, differentiates=False, tuned=False)
