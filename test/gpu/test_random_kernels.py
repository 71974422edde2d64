"""Seeded random kernels with barriers. For a longer search: `python test/gpu/test_random_kernels.py FIRST COUNT`."""

import sys

import pytest

from harness.kernels import check
from harness.random_kernels import arguments, program


@pytest.mark.parametrize("seed", [0, 1, 2, 5])
def test_random_kernel(seed):
    check(program(seed), *arguments(seed), order="lockstep" if seed % 3 else "shuffled", plan=seed % 7 != 5)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for each in range(first, first + count):
        try:
            test_random_kernel(each)
        except Exception as error:
            print(f"seed {each}: {error!r}"[:500], flush=True)
