"""The adjoint of a parallel loop is right, is parallel, and uses atomics only where nothing else will do."""

import pytest

from harness.cases import cases_in

CASES = {case.name: case for case in cases_in("parallel")}


def gradient_of(case):
    """The function that the driver `@reverse` calls."""
    return case.check(second_order=True).text.partition("func.func private @diffef(")[2].partition("func.func")[0]


@pytest.mark.parametrize("name", ["own_cells", "one_cell_for_all", "stencil", "product_maximum_and_sum"])
def test_adjoint_is_parallel_without_atomics(name):
    text = gradient_of(CASES[name])
    assert text.count("scf.parallel") == 2
    assert "atomic_rmw" not in text


def test_an_index_that_may_repeat_is_added_to_atomically():
    text = gradient_of(CASES["gathered_on_two_axes"])
    assert "atomic_rmw addf" in text.rpartition("scf.parallel")[2]


def test_shared_outputs():
    CASES["shared_outputs"].check(second_order=True)
