"""Settings that hold for a whole run of the differentiator."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    plan: bool = True
    """Off, every primal value that the reverse sweep needs is pushed and popped. Tests compare the planner with this."""
    fast_math: bool = True
    postpasses: str = ""
    """A pipeline to run on each derivative."""
