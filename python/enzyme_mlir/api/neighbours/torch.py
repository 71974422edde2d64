"""A `torch.autograd.Function` whose derivatives are ours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.neighbours import require
from enzyme_mlir.api.neighbours.pure import Pure
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.api.values import one_or_all
from enzyme_mlir.support.errors import ArgumentError, DifferentiationError


def to_torch(program: Program, name: str, **options: Unpack[Options]) -> Callable[..., Any]:
    """The function, on CPU tensors and Python numbers, for PyTorch to differentiate once in either mode.

    It changes none of its arguments: buffers that are outputs come back as new tensors.
    """
    torch, function = require("torch"), Pure(program, name, options)
    position = function.interface.position

    def to_numpy(items: Sequence[Any]) -> list[Any]:
        try:
            return [x.detach().resolve_conj().resolve_neg().numpy() if torch.is_tensor(x) else x for x in items]
        except (TypeError, RuntimeError) as error:
            raise ArgumentError(position, f"'{name}' needs dense CPU tensors of NumPy's types: {error}") from None

    def arguments_of(ctx: Any) -> list[Any]:
        saved = iter(to_numpy(ctx.saved_tensors))
        return [next(saved) if other is None else other for other in ctx.others]

    class Pullback(torch.autograd.Function):  # type: ignore[name-defined]
        """A node of its own, so that asking for a second derivative is an error and never a zero."""

        @staticmethod
        def forward(ctx: Any, run: Callable[[], list[np.ndarray]], *depends_on: Any) -> tuple[Any, ...]:
            return tuple(map(torch.from_numpy, run()))

        @staticmethod
        def backward(ctx: Any, *adjoints: Any) -> Any:
            hint = "take second derivatives with Program.hvp or Program.hessian"
            raise DifferentiationError(position, f"PyTorch can differentiate '{name}' only once", hint=hint)

    class Function(torch.autograd.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> tuple[Any, ...]:
            outputs = function.evaluate(to_numpy(arguments))
            tensors = tuple(map(torch.from_numpy, outputs))
            ctx.are_floats = [is_float(output.dtype) for output in outputs]
            ctx.others = [None if torch.is_tensor(argument) else argument for argument in arguments]
            ctx.save_for_backward(*filter(torch.is_tensor, arguments))
            ctx.save_for_forward(*filter(torch.is_tensor, arguments))
            ctx.mark_non_differentiable(*(x for x, varies in zip(tensors, ctx.are_floats, strict=True) if not varies))
            return tensors

        @staticmethod
        def backward(ctx: Any, *adjoints: Any) -> tuple[Any, ...]:
            wrt = [number for number, is_needed in enumerate(ctx.needs_input_grad) if is_needed]
            seeds = [adjoint for adjoint, varies in zip(adjoints, ctx.are_floats, strict=True) if varies]
            found = Pullback.apply(
                lambda: function.pullback(arguments_of(ctx), wrt, to_numpy(seeds)), *ctx.saved_tensors, *seeds
            )
            return tuple(map(dict(zip(wrt, found, strict=True)).get, range(len(ctx.others))))

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> tuple[Any, ...]:
            given = {i: x for i, x in enumerate(to_numpy(tangents)) if x is not None and is_float(x.dtype)}
            found = map(torch.from_numpy, function.pushforward(arguments_of(ctx), given))
            return tuple(next(found) if varies else None for varies in ctx.are_floats)

    return lambda *arguments: one_or_all(Function.apply(*arguments))
