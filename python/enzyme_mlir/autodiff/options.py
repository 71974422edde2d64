"""Settings that hold for a whole run of the differentiator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enzyme_mlir.autodiff.fallback import Fallback


@dataclass(frozen=True)
class Options:
    """The same for every derivative in a module. What may differ between two derivatives is in their `Request`."""

    plan: bool = True
    """Off, every primal value that the reverse sweep needs is pushed and popped: the planner's oracle in tests."""
    fast_math: bool = True
    max_tape: int | None = None
    """The most bytes that a reverse-mode derivative may hold. Its loops choose checkpoints to fit, at run time."""
    atomics: bool = True
    """Off, an adjoint whose adds would race is left a plain loop, for a back end that gives threads private copies."""
    shares_primals: bool = False
    """Merge requests that differ only in their seeds. This brings in tensors, which a user's pipeline may not lower."""
    reports: bool = False
    """Record what the planner decides for each value."""
    postpasses: str = ""
    """A pipeline to run on each derivative."""
    fallback: Fallback | None = None
