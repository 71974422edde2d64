"""The values of the tensors that depend on no argument, as that of `~torch.eye(3, dtype=torch.bool)` does.

PyTorch computes them for real, beside the trace. Python may then ask for them, and they may decide a shape, as a mask
does that picks cells. They may also come from ops that we cannot build.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from enzyme_mlir.frontend.torch.scalars import SYMBOLIC

_MOST_CELLS = 1 << 22


class Constants:
    """A real twin for each such tensor. Twins share their memory wherever the tensors do."""

    def __init__(self) -> None:
        self._twins: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self._overwritten: list[torch.UntypedStorage] = []

    def add(self, tensor: torch.Tensor, twin: torch.Tensor) -> None:
        self._twins[id(tensor)] = tensor, twin

    def twin_of(self, tensor: torch.Tensor) -> torch.Tensor | None:
        _, twin = self._twins.get(id(tensor), (None, None))
        return None if twin is None or any(twin.untyped_storage() is each for each in self._overwritten) else twin

    def forget(self, tensor: torch.Tensor) -> None:
        """It and its views have been given values that we do not know."""
        if (twin := self.twin_of(tensor)) is not None:
            self._overwritten.append(twin.untyped_storage())

    def are_enough_for(self, op: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> bool:
        leaves = tree_leaves((arguments, keywords))
        if torch.Tag.nondeterministic_seeded in op.tags or any(isinstance(each, SYMBOLIC) for each in leaves):
            return False
        return all(self.twin_of(each) is not None for each in leaves if torch.is_tensor(each))

    def compute(self, op: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        arguments, keywords = tree_map_only(torch.Tensor, self.twin_of, (arguments, keywords))
        with _disable_current_modes():
            return op(*arguments, **keywords)

    def follow(self, op: Any, arguments: Sequence[Any], keywords: dict[str, Any], out: Any) -> None:
        """An op has been traced, and has given `out`."""
        tensors = [each for each in tree_leaves(out) if torch.is_tensor(each)]
        if self.are_enough_for(op, arguments, keywords) and all(each.numel() <= _MOST_CELLS for each in tensors):
            twins = filter(torch.is_tensor, tree_leaves(self.compute(op, arguments, keywords)))
            for tensor, twin in zip(tensors, twins, strict=True):
                self.add(tensor, twin)
        elif op.is_view or "batch_norm" in op.__name__:  # We would miss a write through the view, or by the norm.
            for each in filter(torch.is_tensor, arguments):
                self.forget(each)
        elif op._schema.is_mutable:
            for each in tensors:
                self.forget(each)
