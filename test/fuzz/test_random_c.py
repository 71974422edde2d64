"""A seeded few of the random C functions, and of the damaged calls. Their modules run as many as you like."""

import pytest

from harness import random_c, random_cxx, random_markers, random_nests


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (1, 3)])
def test_random_functions(seed, count):
    random_c.trial(seed, count)


def test_random_cxx_functions():
    random_cxx.trial(1, 5)


def test_random_nests_in_place(tmp_path):
    assert random_nests.failures_of(0, tmp_path, 3) == ""


def test_damaged_calls():
    outcomes = {outcome for seed in range(16) for outcome in random_markers.trial(seed)}
    assert outcomes == {"compiled", "refused"}
