"""Seeded random kernels with barriers. For a longer search: `python test/gpu/test_random_kernels.py FIRST LAST`."""

import sys

import pytest

from harness.kernels import check
from harness.random_kernels import arguments, program


@pytest.mark.parametrize("seed", range(6))
def test_random_kernel(seed):
    check(program(seed), *arguments(seed), order="lockstep" if seed % 3 else "shuffled", plan=seed % 7 != 5)


if __name__ == "__main__":
    for each in range(*map(int, sys.argv[1:])):
        try:
            test_random_kernel(each)
        except Exception as error:
            print(f"seed {each}: {error!r}"[:500], flush=True)
