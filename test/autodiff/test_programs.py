"""Whole programs: both modes and their nestings against finite differences, with the planner on and off."""

import pytest

from harness.cases import cases_in

CASES = [*cases_in("core"), *cases_in("memory"), *cases_in("arrays"), *cases_in("corners")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_program(case):
    case.check(second_order=case.exact is None)
