"""The outcome of one trial: a directional derivative by both modes and by finite differences."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from enzyme_mlir.api.checking.slopes import Precision, Slopes
from enzyme_mlir.api.checking.subject import Direction, flatten


@dataclass(frozen=True)
class Trial:
    """One directional derivative, three ways. A mode that has no rule for some op gives None."""

    argument: str
    direction: Direction
    weights: list[np.ndarray]
    precision: Precision
    value: float
    reverse: float | None
    forward: float | None
    differences: Slopes
    size: float
    """Of the terms that the derivatives are sums of."""

    @property
    def derivative(self) -> np.ndarray:
        return np.array([self.reverse if self.forward is None else self.forward])

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite([self.value, self.reverse or 0, self.forward or 0]).all())

    @property
    def is_refuted(self) -> bool:
        return bool(self.differences.refutes(self.derivative)[0])

    @property
    def modes_differ(self) -> bool:
        if self.reverse is None or self.forward is None:
            return False
        size = self.size + self.differences.left.secant[0] + self.differences.right.secant[0]
        return abs(self.reverse - self.forward) > self.precision.rounding * size + self.precision.epsilon**2

    @property
    def passes(self) -> bool:
        return self.is_finite and not self.is_refuted and not self.modes_differ

    @property
    def unit(self) -> float:
        """Dividing by this makes a derivative along a real scalar the partial derivative itself."""
        vector = flatten([self.direction.vector])
        return float(np.linalg.norm(vector)) or 1

    def columns(self) -> list[str]:
        modes = ["-" if each is None else f"{each / self.unit + 0:.9g}" for each in (self.reverse, self.forward)]
        return [self.argument, *modes, describe_slopes(self.differences, 0, self.unit)]

    def __str__(self) -> str:
        argument, reverse, forward, differences = self.columns()
        return f"along {argument}: reverse mode {reverse}, forward mode {forward}, finite differences {differences}"


def describe_slopes(slopes: Slopes, index: int, unit: float) -> str:
    if slopes.is_unbounded[index]:
        return "unbounded"
    if slopes.is_kinked[index]:
        left, right = (side.estimate[index] / unit + 0 for side in (slopes.left, slopes.right))
        return f"{left:.6g} from the left and {right:.6g} from the right"
    estimate, error = slopes.estimate[index] / unit + 0, slopes.error[index] / unit
    return f"{estimate:.9g} +- {error:.0e}" if np.isfinite(error) else "-"
