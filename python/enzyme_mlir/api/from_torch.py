"""A module or a function of PyTorch as a `Program`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.program import LoadOptions, Program, load, with_layout
from enzyme_mlir.api.source import compiling
from enzyme_mlir.api.structures.layout import Layout
from enzyme_mlir.support.errors import ArgumentError


def from_torch(
    module_or_function: Callable[..., Any],
    *examples: Any,
    dynamic: Mapping[int, int | Sequence[int]] | None = None,
    **options: Unpack[LoadOptions],
) -> Program:
    """A program whose function `main` takes arguments like the examples, and has PyTorch's own derivatives.

    That of a module takes the dict of its named parameters first. `dynamic` maps the position of an example to the axes
    of its tensors whose sizes may differ from call to call.
    """
    require("torch")
    from enzyme_mlir.frontend.torch.program import import_call
    from enzyme_mlir.frontend.torch.state import as_array

    if not callable(module_or_function):
        raise ArgumentError(None, f"from_torch takes a module or a function, not a {type(module_or_function).__name__}")
    axes = _axes({} if dynamic is None else dynamic, len(examples))
    with compiling, dialect.new_context(), ir.Location.unknown():
        imported = import_call(module_or_function, examples, axes)
        program = load(imported.module, **options)
    layout = Layout(imported.arguments, imported.result, imported.bound, as_array, imported.updates)
    return with_layout(program, "main", layout)


def _axes(dynamic: Any, count: int) -> dict[int, tuple[int, ...]]:
    if isinstance(dynamic, Mapping) and all(position in range(count) for position in dynamic):
        axes = {n: tuple(each) if isinstance(each, tuple | list) else (each,) for n, each in dynamic.items()}
        if all(isinstance(axis, int) for each in axes.values() for axis in each):
            return axes
    raise ArgumentError(None, f"dynamic must map positions of examples to axes, as {{0: 0}} does, not be {dynamic!r}")
