"""The containers that are registered with JAX, as nodes of our trees: `flatten(tree, open_node=open_pytree)`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from enzyme_mlir.api.integrations import require
from enzyme_mlir.support.trees import Node, Opened, open_builtin


@dataclass(frozen=True)
class _Registered(Node):
    definition: Any
    """A `PyTreeDef` of one level."""
    steps: tuple[str, ...] = field(compare=False)

    def build(self, children: list[Any]) -> Any:
        return self.definition.unflatten(children)

    def children_of(self, value: Any) -> Sequence[Any] | None:
        try:
            return self.definition.flatten_up_to(value)
        except (TypeError, ValueError):
            return None

    def step(self, number: int) -> str:
        return self.steps[number]

    def __str__(self) -> str:
        return f"a {self.definition}"


def open_pytree(value: Any) -> Opened:
    """Take a value apart as JAX does. What JAX has never heard of, such as a plain dataclass, is opened as ever."""
    if value is None or type(value) in (tuple, list, dict):
        return open_builtin(value)
    trees = require("jax.tree_util")
    children, definition = trees.tree_flatten_with_path(value, is_leaf=lambda each: each is not value)
    if definition.node_data() is None or hasattr(value, "_fields"):
        return open_builtin(value)
    return _Registered(definition, tuple(trees.keystr(path) for path, _ in children)), [each for _, each in children]
