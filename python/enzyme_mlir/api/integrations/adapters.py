"""`to_torch` and `to_jax`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.integrations.function import Function, Shapes
from enzyme_mlir.api.program import Program


def to_torch(
    program: Program | Callable[..., Any], name: str = "", *, result_shapes: Shapes | None = None, **options: Any
) -> Callable[..., Any]:
    """A program's function or a Python function, on CPU tensors, for autograd, `torch.func` and `torch.compile`.

    It changes none of its arguments: buffers that are outputs come back as new tensors. Only `torch.compile` has a use
    for `result_shapes`, which is as for `to_jax`.
    """
    require("torch")
    from enzyme_mlir.api.integrations import torch

    return _adapter(to_torch, torch, program, name, result_shapes, options)


def to_jax(
    program: Program | Callable[..., Any], name: str = "", *, result_shapes: Shapes | None = None, **options: Any
) -> Callable[..., Any]:
    """A program's function or a Python function, for use under all of JAX's transformations.

    Buffers that are outputs are returned. JAX must know shapes before it runs anything. If a result has a size that is
    neither fixed nor an argument's, give `result_shapes`: it takes the shapes of the arguments, and returns a list with
    that of each result.
    """
    require("jax")
    from enzyme_mlir.api.integrations import jax

    return _adapter(to_jax, jax, program, name, result_shapes, options)


def _adapter(
    user: Callable[..., Any], framework: ModuleType, program: Any, name: str, shapes: Shapes | None, options: Any
) -> Callable[..., Any]:
    make = functools.partial(user, program, name, result_shapes=shapes, **options)
    if not isinstance(program, Program):
        from enzyme_mlir.api.integrations.python import PythonAdapter

        return PythonAdapter(program, user.__name__, {**options, "result_shapes": shapes}, framework, make)
    function = Function(program, name, shapes, options)
    if user is to_jax:
        function.require_shapes()
    return Adapter(function, framework.call, make)


class Adapter:
    """What `to_torch` and `to_jax` return.

    Like a Python function, it is never copied. Its pickle is the call that made it.
    """

    def __init__(
        self, function: Function, call: Callable[[Function, list[Any]], Sequence[Any]], make: Callable[[], Any]
    ) -> None:
        """`call` takes the leaves of the arguments, and gives those of the outputs."""
        self.__name__, self._function, self._call, self._make = function.name, function, call, make

    def __call__(self, *arguments: Any) -> Any:
        function = self._function
        return function.result.arrange(self._call(function, function.parameters.flatten(arguments)))

    def __reduce__(self) -> tuple[object, ...]:
        return self._make, ()

    def __deepcopy__(self, memo: object) -> Adapter:
        return self
