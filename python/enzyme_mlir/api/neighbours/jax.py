"""A JAX function whose values and adjoints come from compiled code, through callbacks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.neighbours import require
from enzyme_mlir.api.neighbours.pure import Pure
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.api.values import one_or_all
from enzyme_mlir.backend.executable import dtype_of
from enzyme_mlir.support.errors import ArgumentError

Shapes = Callable[..., Sequence[Sequence[int]]]


def to_jax(
    program: Program, name: str, *, result_shapes: Shapes | None = None, **options: Unpack[Options]
) -> Callable[..., Any]:
    """The function, for use under `jax.jit`, `jax.vmap` and reverse mode. Buffers that are outputs are returned.

    JAX must know shapes before it runs anything. If a result has a dynamic size, give `result_shapes`: it takes the
    shapes of the arguments, and returns a list with that of each result.
    """
    jax, function = require("jax"), Pure(program, name, options)
    signature, position = function.interface.signature, function.interface.position
    results = signature.results[: len(signature.results) - len(function.interface.out)]
    if result_shapes is None and any(None in (result.shape or ()) for result in results):
        hint = "pass result_shapes=lambda *argument_shapes: [the shape of each result]"
        raise ArgumentError(position, f"'{name}' has a result of dynamic size, and JAX must know it", hint=hint)

    def call_back(run: Callable[..., list[np.ndarray]], outputs: Sequence[Any], *inputs: Any) -> list[Any]:
        def on_numpy(*arrays: Any) -> list[np.ndarray]:
            return run(*map(np.asarray, arrays))

        specs = [jax.ShapeDtypeStruct(output.shape, output.dtype) for output in outputs]
        return jax.pure_callback(on_numpy, specs, *inputs, vmap_method="sequential")

    @jax.custom_vjp
    def evaluate(*arguments: Any) -> list[Any]:
        given = [argument.shape for argument in arguments]
        shapes = [result.shape or () for result in results] if result_shapes is None else list(result_shapes(*given))
        if len(shapes) != len(results):
            raise ArgumentError(position, f"result_shapes must give {len(results)} shapes, not {len(shapes)}")
        outputs = zip([*shapes, *(given[number] for number in function.interface.out)], signature.results, strict=True)
        specs = [jax.ShapeDtypeStruct(tuple(shape), dtype_of(output)) for shape, output in outputs]
        return call_back(lambda *arrays: function.evaluate(arrays), specs, *arguments)

    def forward(*arguments: Any) -> tuple[list[Any], Any]:
        values = [argument.value for argument in arguments]
        # The keys of a dictionary stay Python's under tracing.
        varied = {i: None for i, each in enumerate(arguments) if each.perturbed and is_float(each.value.dtype)}
        return evaluate(*values), (values, varied)

    def backward(saved: Any, cotangents: Sequence[Any]) -> tuple[Any, ...]:
        arguments, wrt = saved[0], list(saved[1])
        seeds = [
            jax.numpy.zeros(each.shape, each.dtype) if isinstance(each, jax.custom_derivatives.SymbolicZero) else each
            for each, output in zip(cotangents, signature.results, strict=True)
            if is_float(dtype_of(output))
        ]

        def pull_back(*arrays: np.ndarray) -> list[np.ndarray]:
            """JAX's cotangent of a complex number is the conjugate of our adjoint."""
            adjoints = [*map(_conjugate, arrays[len(arguments) :])]
            return [*map(_conjugate, function.pullback(arrays[: len(arguments)], wrt, adjoints))]

        found = call_back(pull_back, [arguments[number] for number in wrt], *arguments, *seeds) if wrt else []
        return tuple(map(dict(zip(wrt, found, strict=True)).get, range(len(arguments))))

    evaluate.defvjp(forward, backward, symbolic_zeros=True)

    def call(*arguments: Any) -> Any:
        for value in (*signature.parameters, *signature.results):
            if jax.dtypes.canonicalize_dtype(dtype := dtype_of(value)) != dtype:
                hint = 'first call jax.config.update("jax_enable_x64", True)'
                raise ArgumentError(position, f"'{name}' works in {dtype}, which JAX has turned off", hint=hint)
        Arguments(function.interface, [_stand_in(jax, argument) for argument in arguments])
        pairs = zip(arguments, signature.parameters, strict=True)
        return one_or_all(evaluate(*(jax.numpy.asarray(each, dtype_of(parameter)) for each, parameter in pairs)))

    return call


def _conjugate(array: np.ndarray) -> np.ndarray:
    return np.asarray(array.conj()) if np.iscomplexobj(array) else array


def _stand_in(jax: Any, argument: Any) -> Any:
    """Something with the same type and shape, so that a wrong argument is refused now, and not inside a callback."""
    if not isinstance(argument, jax.Array | np.ndarray):
        return argument
    blank = np.zeros(argument.shape, argument.dtype)
    return blank.item() if getattr(argument, "weak_type", False) and not blank.ndim else blank
