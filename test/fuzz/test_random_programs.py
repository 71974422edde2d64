"""A seeded few of the random programs. `harness.trial` runs as many as you like."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.trial import trial


@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False))
def test_random_programs(choices):
    trial(choices)
