"""`to_torch` and `to_jax`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.integrations.function import Function, Shapes
from enzyme_mlir.api.program import Options, Program


def to_torch(
    program: Program, name: str, *, result_shapes: Shapes | None = None, **options: Unpack[Options]
) -> Adapter:
    """The function, on CPU tensors and Python numbers, for autograd, `torch.func` and `torch.compile`.

    It changes none of its arguments: buffers that are outputs come back as new tensors. Only `torch.compile` has a use
    for `result_shapes`, which is as for `to_jax`.
    """
    require("torch")
    from enzyme_mlir.api.integrations import torch

    make = functools.partial(to_torch, program, name, result_shapes=result_shapes, **options)
    return Adapter(Function(program, name, result_shapes, options), torch.call, make)


def to_jax(program: Program, name: str, *, result_shapes: Shapes | None = None, **options: Unpack[Options]) -> Adapter:
    """The function, for use under all of JAX's transformations. Buffers that are outputs are returned.

    JAX must know shapes before it runs anything. If a result has a size that is neither fixed nor an argument's, give
    `result_shapes`: it takes the shapes of the arguments, and returns a list with that of each result.
    """
    require("jax")
    from enzyme_mlir.api.integrations import jax

    function = Function(program, name, result_shapes, options)
    function.require_shapes()
    return Adapter(function, jax.call, functools.partial(to_jax, program, name, result_shapes=result_shapes, **options))


class Adapter:
    """What `to_torch` and `to_jax` return.

    Like a Python function, it is never copied. Its pickle is the call that made it.
    """

    def __init__(
        self, function: Function, call: Callable[[Function, list[Any]], Sequence[Any]], make: Callable[[], Adapter]
    ) -> None:
        """`call` takes the leaves of the arguments, and gives those of the outputs."""
        self.__name__, self._function, self._call, self._make = function.name, function, call, make

    def _function_for(self, arguments: Sequence[Any]) -> Function:
        """The function that serves arguments of these types. Their arrays may be tracers."""
        return self._function

    def __call__(self, *arguments: Any) -> Any:
        function = self._function_for(arguments)
        return function.result.arrange(self._call(function, function.parameters.flatten(arguments)))

    def __reduce__(self) -> tuple[object, ...]:
        return self._make, ()

    def __deepcopy__(self, memo: object) -> Adapter:
        return self
