"""Finite differences that know their own error.

No one step suits every function, so a value is taken at a ladder of steps, each a quarter of the one before. Richardson
extrapolation turns each two consecutive steps into an estimate for a step of zero. We keep the estimate that the ones
before and after it confirm best. The two sides stay apart, since a central difference would average a kink away.
Everything works on many values at once.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_RATIO = 4
_MARGIN = 10
"""By how many estimated errors a derivative may miss."""


@dataclass(frozen=True)
class Precision:
    """The precision of the narrowest float in a program."""

    bits: int

    @property
    def epsilon(self) -> float:
        return 2.0**-self.bits

    @property
    def tolerance(self) -> float:
        """The relative difference allowed between a derivative and a finite difference."""
        return self.epsilon ** (1 / 3)

    @property
    def rounding(self) -> float:
        """The relative difference allowed between two ways to compute one derivative."""
        return self.epsilon**0.5

    @property
    def steps(self) -> np.ndarray:
        first, count = (2.0**-7, 12) if self.bits > 23 else (2.0**-4, 8) if self.bits > 10 else (2.0**-1, 5)
        return first / _RATIO ** np.arange(count)


class Slope:
    """The slopes of some numbers, from one side.

    `base` has the numbers, and `moved` a row of them for each of `steps`, with NaN where unknown. `size` bounds
    the numbers whose rounding affects them.
    """

    def __init__(
        self, base: np.ndarray, moved: np.ndarray, steps: np.ndarray, size: np.ndarray, precision: Precision
    ) -> None:
        self._tolerance = precision.tolerance
        quotients = (moved - base) / steps[:, None]
        quotients[~np.isfinite(quotients)] = np.nan
        self._levels = (_RATIO * quotients[1:] - quotients[:-1]) / (_RATIO - 1)
        changes, heights = np.abs(np.diff(self._levels, axis=0)), np.abs(quotients[2:-1])
        spread = np.maximum(changes[:-1], changes[1:])
        noise = 4 * precision.epsilon * (size + heights) / np.abs(steps[2:-1, None])
        errors = np.nan_to_num(spread + noise, nan=np.inf, posinf=np.inf)
        # In a chaotic system no step is small enough, and the longest has the least spread but says nothing.
        is_settled = (spread <= 0.02 * heights + _MARGIN * noise) | np.all(changes[1:5] < changes[:-1][:4] / 2, axis=0)
        self.is_settled = is_settled.any(axis=0)
        best = np.where(is_settled | ~self.is_settled, errors, np.inf).argmin(axis=0)[None]
        self.error = np.take_along_axis(errors, best, axis=0)[0]
        self.estimate = np.take_along_axis(self._levels[1:-1], best, axis=0)[0]
        self.secant = np.nan_to_num(np.abs(quotients[len(steps) // 2]))
        """Tells a slope that is nothing beside the curvature, as at a minimum."""
        self.moves = np.any(np.abs(quotients[len(steps) // 3 :]) > 0, axis=0)

        growth = quotients[len(steps) // 3 + 1 :] / quotients[len(steps) // 3 : -1]
        least, most = growth.min(axis=0), growth.max(axis=0)
        self.is_unbounded = (least > 1.3) & (most < 1.25 * least) & (np.abs(quotients[-1]) > _MARGIN * noise[-1])
        self.jumps = self.is_unbounded & (growth[-1] > 0.95 * _RATIO)

    def confirms(self, derivative: np.ndarray) -> np.ndarray:
        """Whether some step agrees with the derivative too closely for chance, whatever the other steps say."""
        return np.any(np.abs(self._levels - derivative) < self._tolerance * np.abs(derivative), axis=0)

    def misses(self, derivative: np.ndarray) -> np.ndarray:
        allowed = _MARGIN * self.error + self._tolerance * (np.abs(derivative) + self.secant)
        return np.abs(derivative - self.estimate) > allowed

    def refutes(self, derivative: np.ndarray) -> np.ndarray:
        return self.is_unbounded | (self.is_settled & self.misses(derivative) & ~self.confirms(derivative))


class Slopes:
    """The slopes from both sides."""

    def __init__(self, left: Slope, right: Slope) -> None:
        self.left, self.right = left, right
        self.estimate = np.where(left.error < right.error, left.estimate, right.estimate)
        self.error = np.minimum(left.error, right.error)
        self.moves = left.moves | right.moves
        self.is_unbounded = left.is_unbounded | right.is_unbounded
        self.jumps = left.jumps | right.jumps

    def refutes(self, derivative: np.ndarray) -> np.ndarray:
        return self.left.refutes(derivative) | self.right.refutes(derivative)

    def miss(self, derivative: np.ndarray) -> np.ndarray:
        return np.fmax(np.abs(self.left.estimate - derivative), np.abs(self.right.estimate - derivative))

    @property
    def is_kinked(self) -> np.ndarray:
        return self.left.refutes(self.right.estimate) & self.right.refutes(self.left.estimate)

    def is_vague(self, derivative: np.ndarray) -> np.ndarray:
        """Whether the slopes are so uncertain that they would have missed an error of a tenth."""
        size = np.abs(derivative) + np.minimum(self.left.secant, self.right.secant)
        is_confirmed = self.left.confirms(derivative) | self.right.confirms(derivative)
        is_noisy = (100 * self.error > size) & ((size > 0) | np.isinf(self.error))
        return ~is_confirmed & (is_noisy | self.left.misses(derivative) | self.right.misses(derivative))
