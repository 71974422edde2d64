"""The tensors that a program reads or changes without being given them: a module's buffers, and those of closures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from enzyme_mlir.frontend.torch.source import refusal
from enzyme_mlir.frontend.torch.tracer import Tracer


def as_array(leaf: Any) -> Any:
    """A tensor's cells, whether or not it requires a gradient."""
    return leaf.numpy(force=True) if torch.is_tensor(leaf) and leaf.is_cpu else leaf


@dataclass(frozen=True, eq=False)
class Cell:
    """Where a tensor is found at each call: under a key of a dict, such as the one that holds a module's buffers."""

    holder: dict[str, Any]
    key: str
    name: str

    def __call__(self) -> torch.Tensor:
        return self.holder[self.key]

    def assign(self, new: np.ndarray) -> None:
        self().detach().copy_(torch.as_tensor(new))


def cells_of(module: torch.nn.Module) -> list[Cell]:
    """Those of its buffers, and of the tensors among its plain attributes."""
    return [
        Cell(holder, key, f"{path}.{key}".lstrip("."))
        for path, part in module.named_modules()
        for holder in (part._buffers, vars(part))
        for key, value in holder.items()
        if torch.is_tensor(value)
    ]


@contextmanager
def restoring(module: torch.nn.Module, tracer: Tracer) -> Iterator[dict[Cell, torch.Tensor]]:
    """Leave no trace in the module. Afterwards the dict has the tensors that it assigned to its cells."""
    holders = [holder for part in module.modules() for holder in (part._buffers, vars(part))]
    contents, before = [*map(dict, holders)], {cell: cell() for cell in cells_of(module)}
    assigned: dict[Cell, torch.Tensor] = {}
    try:
        yield assigned
        for cell, old in before.items():
            new = cell.holder.get(cell.key)
            # An attribute that is assigned without having been read is no state, but a note to itself.
            if new is not old and (tracer.knows(old) or cell.name in dict(module.named_buffers())):
                if not torch.is_tensor(new) or (new.shape, new.dtype) != (old.shape, old.dtype):
                    raise refusal(f"the module gives '{cell.name}' another shape or dtype", "pass that state instead")
                assigned[cell] = new
    finally:
        for holder, saved in zip(holders, contents, strict=True):
            holder.clear()
            holder.update(saved)
