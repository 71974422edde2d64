"""What each tensor holds. The IR has only values, so a write to a view makes a new value for each tensor around it.

    y = x.clone()               y0 = x
    row = y[0]                  row0 = extract_slice y0
    row += 1                    row1 = row0 + 1;  y1 = insert_slice row1 into y0
    y *= 2                      y2 = y1 * 2
    return row                  extract_slice y2, since row1 is out of date

`x.detach()` shares the cells of `x`, but not their derivatives. So across it a write changes only the values.
"""

from __future__ import annotations

from dataclasses import dataclass

from enzyme_mlir.frontend.torch.arrays import Array, elementwise, reshaped
from enzyme_mlir.frontend.torch.scalars import with_slope
from enzyme_mlir.frontend.torch.table import View


def with_derivative(values: Array, carrier: Array) -> Array:
    """The values of one array, with the derivative of another."""
    return elementwise(values, lambda value, x: with_slope(value, x, 1), values, carrier)


DETACHED = View(lambda base: base, lambda base, new: with_derivative(new, base))


def cut(view: View) -> View:
    """The same cells, without their derivatives."""
    return View(lambda base: view.read(base.detached()), lambda base, new: with_derivative(view.write(base, new), base))


@dataclass
class Storage:
    """The memory that a tensor shares with its views."""

    writes: int = 0
    is_constant: bool = True
    """Whether no derivative has reached it. That only spares some IR."""


class Contents:
    """Those of one tensor."""

    def __init__(self, array: Array, storage: Storage, base: Contents | None = None, view: View = DETACHED) -> None:
        self.storage, self._base, self._view = storage, base, view
        self._array, self._as_of = array, storage.writes

    def read(self) -> Array:
        if self._base is not None and self._as_of != self.storage.writes:
            shown = reshaped(self._view.read(self._base.read()), self._array.shape)
            self._array = with_derivative(shown, self._array) if self._view is DETACHED else shown
            self._as_of = self.storage.writes
        return self._array

    def write(self, new: Array, *, detaches_rest: bool) -> None:
        """With `detaches_rest`, the other cells of the base have no derivative, whatever they were computed from."""
        if self._base is None:
            self.storage.writes += 1
        else:
            detaches_rest &= self._view is not DETACHED
            around = self._base.read().detached() if detaches_rest else self._base.read()
            self._base.write(self._view.write(around, new), detaches_rest=detaches_rest)
        self._array, self._as_of = new, self.storage.writes
