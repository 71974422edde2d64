"""A seeded few of the random programs. `harness.trial` runs as many as you like."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import faults
from harness.trial import FURTHER, trial


@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False))
def test_random_programs(choices):
    trial(choices)


def test_every_check_of_one_program():
    trial(random.Random(2), FURTHER)


def test_a_planted_fault_is_caught(monkeypatch):
    fault = faults.FAULTS["rule-store"]
    monkeypatch.setattr(fault.function, "__code__", fault.code())
    with pytest.raises(AssertionError, match="reverse mode against forward mode"):
        for seed in range(20):
            fault.attempt(seed)
