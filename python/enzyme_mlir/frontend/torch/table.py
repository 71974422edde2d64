"""The ways in which an op of ATen can be known. A name is that of an op, as `max`, or of one overload, as `max.dim`.

Whichever way it is, the derivative of what is built must be PyTorch's own, at kinks and ties too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from enzyme_mlir.frontend.torch.arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class View:
    """How a tensor shows the cells of another, its base."""

    read: Callable[[Array], Array]
    write: Callable[[Array, Array], Array]
    """From the base and the view's new contents to the base's."""


class Table(dict[str, Callable[..., Any]]):
    """Also the decorator that adds a function under some names, which are separated by spaces."""

    def __call__(self, names: str) -> Callable[[_Function], _Function]:
        def add(function: _Function) -> _Function:
            self.update(dict.fromkeys(names.split(), function))
            return function

        return add

    def find(self, op: torch._ops.OpOverload) -> Callable[..., Any] | None:
        name = op.__name__ if op.namespace == "aten" else f"{op.namespace}::{op.__name__}"
        return self.get(name) or self.get(name.partition(".")[0])


lowers = Table()
"""`f(out, *arguments)` builds IR. It gets an `Array` for each tensor, and in `out` the shape and dtype of the result,
or of each. What it gives is reshaped and converted to fit. It gives None for a result that only autograd needs."""

views = Table()
"""`f(out, *arguments)` gives a `View`, or a list of them."""

rewrites = Table()
"""`f(*arguments)` is the op in terms of others, in PyTorch."""
