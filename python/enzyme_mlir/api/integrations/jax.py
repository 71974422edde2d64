"""A JAX function whose values and adjoints come from compiled code, through callbacks."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.entries.values import one_or_all
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.integrations.function import Adapter, Function
from enzyme_mlir.api.integrations.tickets import Tickets
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.support.errors import ArgumentError, DifferentiationError

Shapes = Callable[..., Sequence[Sequence[int]]]


def to_jax(program: Program, name: str, *, result_shapes: Shapes | None = None, **options: Unpack[Options]) -> Adapter:
    """The function, for use under `jax.jit`, `jax.vmap` and reverse mode. Buffers that are outputs are returned.

    JAX must know shapes before it runs anything. If a result has a dynamic size, give `result_shapes`: it takes the
    shapes of the arguments, and returns a list with that of each result.
    """
    jax, function = require("jax"), Function(program, name, options)
    signature, position = function.interface.signature, function.interface.position
    results = signature.results[: len(signature.results) - len(function.interface.out)]
    if result_shapes is None and any(None in (result.shape or ()) for result in results):
        hint = "pass result_shapes=lambda *argument_shapes: [the shape of each result]"
        raise ArgumentError(position, f"'{name}' has a result of dynamic size, and JAX must know it", hint=hint)

    tickets = Tickets(is_pure=function.footprint.is_pure)

    def call_back(run: Callable[..., Sequence[np.ndarray]], outputs: Sequence[Any], *inputs: Any, once: bool) -> Any:
        """JAX feels free to repeat a pure callback, or to merge two."""

        def on_numpy(*arrays: Any) -> list[np.ndarray]:
            return list(run(*map(np.asarray, arrays)))

        specs = [jax.ShapeDtypeStruct(output.shape, output.dtype) for output in outputs]
        if once:
            return require("jax.experimental").io_callback(on_numpy, specs, *inputs)
        return jax.pure_callback(on_numpy, specs, *inputs, vmap_method="sequential")

    def specs_for(arguments: Sequence[Any]) -> list[Any]:
        given = [argument.shape for argument in arguments]
        shapes = [result.shape or () for result in results] if result_shapes is None else list(result_shapes(*given))
        if len(shapes) != len(results):
            raise ArgumentError(position, f"result_shapes must give {len(results)} shapes, not {len(shapes)}")
        outputs = zip([*shapes, *(given[number] for number in function.interface.out)], signature.results, strict=True)
        return [jax.ShapeDtypeStruct(tuple(shape), dtype_of(output)) for shape, output in outputs]

    @jax.custom_vjp
    def evaluate(*arguments: Any) -> list[Any]:
        specs = specs_for(arguments)
        return call_back(lambda *arrays: function.evaluate(arrays), specs, *arguments, once=function.footprint.varies)

    def forward(*arguments: Any) -> tuple[list[Any], Any]:
        values = [argument.value for argument in arguments]
        wrt = [i for i, each in enumerate(arguments) if each.perturbed and is_float(each.value.dtype)]
        if not wrt or not any(function.are_floats):
            return evaluate(*values), (values, {}, None)

        def record(*arrays: np.ndarray) -> list[np.ndarray]:
            outputs, run = function.record(arrays, wrt)
            return [*outputs, tickets.issue(run)]

        specs = [*specs_for(values), jax.ShapeDtypeStruct((), np.uint32)]
        *outputs, ticket = call_back(record, specs, *values, once=function.footprint.varies)
        if not isinstance(ticket, jax.core.Tracer):
            tickets.hold(int(ticket), ticket)
        return outputs, (values, dict.fromkeys(wrt), ticket)  # The keys of a dictionary stay Python's under tracing.

    def backward(saved: Any, cotangents: Sequence[Any]) -> tuple[Any, ...]:
        arguments, wrt, ticket = saved[0], list(saved[1]), saved[2]
        of_floats = list(itertools.compress(cotangents, function.are_floats))
        seeds = {
            i: each for i, each in enumerate(of_floats) if not isinstance(each, jax.custom_derivatives.SymbolicZero)
        }
        if not wrt or not seeds:
            return (None,) * len(arguments)

        def pull_back(ticket: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
            """JAX's cotangent of a complex number is the conjugate of our adjoint."""
            run = tickets.redeem(int(ticket))
            if run is None and not function.footprint.is_pure:
                message = f"too many tapes of '{name}' have waited for their backward pass, and this one is gone"
                raise DifferentiationError(
                    position, message, hint="give it a max_tape, or call it outside jit and scan"
                )
            run = run or function.record(arrays[: len(arguments)], wrt)[1]
            adjoints = dict(zip(seeds, map(_conjugate, arrays[len(arguments) :]), strict=True))
            return [*map(_conjugate, run.pull_back([*map(adjoints.get, range(len(of_floats)))]))]

        like = [arguments[number] for number in wrt]
        found = call_back(pull_back, like, ticket, *arguments, *seeds.values(), once=False)
        gradients = dict(zip(wrt, found, strict=True))
        return tuple(map(gradients.get, range(len(arguments))))

    evaluate.defvjp(forward, backward, symbolic_zeros=True)

    def call(*arguments: Any) -> Any:
        for value in (*signature.parameters, *signature.results):
            if jax.dtypes.canonicalize_dtype(dtype := dtype_of(value)) != dtype:
                hint = 'first call jax.config.update("jax_enable_x64", True)'
                raise ArgumentError(position, f"'{name}' works in {dtype}, which JAX has turned off", hint=hint)
        Arguments(function.interface, [_stand_in(jax, argument) for argument in arguments])
        pairs = zip(arguments, signature.parameters, strict=True)
        return one_or_all(evaluate(*(jax.numpy.asarray(each, dtype_of(parameter)) for each, parameter in pairs)))

    return Adapter(name, call, functools.partial(to_jax, program, name, result_shapes=result_shapes, **options))


def _conjugate(array: np.ndarray) -> np.ndarray:
    return np.asarray(array.conj()) if np.iscomplexobj(array) else array


def _stand_in(jax: Any, argument: Any) -> Any:
    """Something with the same type and shape, so that a wrong argument is refused now, and not inside a callback."""
    if not isinstance(argument, jax.Array | np.ndarray):
        return argument
    blank = np.zeros(argument.shape, argument.dtype)
    return blank.item() if getattr(argument, "weak_type", False) and not blank.ndim else blank
