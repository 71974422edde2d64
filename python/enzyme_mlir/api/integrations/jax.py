"""An operation as a primitive of JAX. On the CPU it lowers to a call through XLA's FFI, and elsewhere to a callback.

Reverse mode starts with the rule for linearization, which records the function. What it leaves is a tangent that
holds the ticket, and the transpose of that runs on the tape. `jax.checkpoint` goes through forward mode instead, so its
backward pass does both sweeps in one call. `runtime/xla/tickets.h` says how long a tape is kept.
"""

from __future__ import annotations

import functools
import itertools
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.integrations import require, runs
from enzyme_mlir.api.integrations.function import Function
from enzyme_mlir.api.integrations.operations import Operation
from enzyme_mlir.backend.calling import xla
from enzyme_mlir.support.errors import ArgumentError, DifferentiationError

jax, jnp, core = require("jax"), require("jax.numpy"), require("jax.extend.core")
ad, batching, mlir, partial_eval = (
    require(f"jax.interpreters.{name}") for name in ("ad", "batching", "mlir", "partial_eval")
)

_TARGET = "enzyme_mlir"
_HOISTING = "_scan_known_hoisting"
_primitive = core.Primitive("enzyme_mlir")
_primitive.multiple_results = True


def call(function: Function, leaves: list[Any]) -> Sequence[Any]:
    for dtype in (*function.argument_types, *function.output_types):
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            hint = 'first call jax.config.update("jax_enable_x64", True)'
            message = f"'{function.name}' works in {dtype}, which JAX has turned off"
            raise ArgumentError(function.position, message, hint=hint)
    arguments = map(jnp.asarray, function.checked(leaves, _stand_in), function.argument_types)
    operands = [*(arguments if function.floats else map(jax.lax.stop_gradient, arguments))]
    return _apply(Operation.of(function), _vary_alike(operands))


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    """JAX traces by running Python, so nothing has to be kept from it."""
    return function(*arguments)


def example_for(leaf: Any) -> Any:
    """What the Python front end is shown of an array; None for anything else. One without axes is a number."""
    if type(leaf) in (int, float, complex) and not jax.config.jax_enable_x64:
        return jax.dtypes.canonicalize_dtype(type(leaf)).type(leaf)
    if not isinstance(leaf, jax.Array):
        return None
    blank = np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape)[()]
    return blank.item() if leaf.weak_type and not leaf.ndim and jax.config.jax_enable_x64 else blank


def _vary_alike(operands: list[Any]) -> list[Any]:
    """Under `shard_map`, make each operand vary over the axes that any does."""
    axes = [jax.typeof(each).mat.varying for each in operands]
    pairs = zip(operands, (frozenset().union(*axes) - own for own in axes), strict=True)
    return [jax.lax.pcast(each, tuple(more), to="varying") if more else each for each, more in pairs]


def _stand_in(leaf: Any) -> Any:
    if not isinstance(leaf, jax.Array):
        return None
    blank = np.zeros(leaf.shape, leaf.dtype)
    return blank.item() if leaf.weak_type and not blank.ndim else blank


def _apply(operation: Operation, operands: Sequence[Any]) -> Sequence[Any]:
    return _primitive.bind(*operands, operation=operation)


# Types and evaluation


def _result_types(operation: Operation, operands: Sequence[Any]) -> list[Any]:
    """The operands are tracers, or already their types."""
    shapes = operation.result_shapes([each.shape for each in operands])
    types = [*zip(shapes, operation.result_types, strict=True), *[((), np.dtype(np.uint32))] * operation.records]
    if not operands or not (first := getattr(operands[0], "aval", operands[0])).mat.varying:
        return [jax.core.ShapedArray(*each) for each in types]
    sharding = first.sharding.update(spec=jax.P())
    return [first.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding) for shape, dtype in types]


@functools.cache
def _effects() -> Any:
    """Those of any FFI call that has side effects."""
    return jax.make_jaxpr(jax.ffi.ffi_call(_TARGET, [], has_side_effect=True))().effects


@_primitive.def_effectful_abstract_eval
def _abstract_eval(*operands: Any, operation: Operation) -> tuple[list[Any], Any]:
    """The handler trusts its buffers, and a user's custom rule may have made a tangent of any type."""
    function = operation.function
    vectors = operation.vectors_like(operands, _result_types(Operation.of(function), operands))
    for given, wanted in zip(operands[len(operands) - len(vectors) :], vectors, strict=True):
        if (given.shape, given.dtype) != (wanted.shape, wanted.dtype):
            message = f"a derivative of '{function.name}' is given a {given.str_short()} for a {wanted.str_short()}"
            raise ArgumentError(function.position, message)
    return _result_types(operation, operands), _effects() if operation.has_effects else core.no_effects


_jitted = jax.jit(_apply, static_argnums=0)


@_primitive.def_impl
def _eagerly(*operands: Any, operation: Operation) -> Sequence[Any]:
    with jax.disable_jit(False):
        results = _jitted(operation, operands)
    if operation.records and all(each.platform == "cpu" for each in results[-1].devices()):
        results[-1] = _holding(results[-1], is_pure=operation.function.footprint.is_pure)
    return _finished(operation, results)


def _holding(ticket: Any, *, is_pure: bool) -> Any:
    """The ticket, as an array that keeps its tape alive.

    A jitted backward pass may still be waiting to run when Python drops that array. XLA holds its memory until then,
    so a tape that cannot be made again is tied to the memory. XLA borrows only what is aligned to 64 bytes.
    """
    number, holder = int(ticket), ticket
    if not is_pure:
        room = np.full(16, number, np.uint32)
        cell = room[-room.ctypes.data % 64 // room.itemsize, ...]
        ticket = jax.device_put(cell, ticket.device if ticket.committed else None)
        holder = room if ticket.unsafe_buffer_pointer() == cell.ctypes.data else ticket
    xla.hold(number, holder)
    return ticket


def _finished(operation: Operation, results: Sequence[Any]) -> Sequence[Any]:
    """Outside `jit`, a function that is not pure is done before Python can change a global."""
    return results if operation.function.footprint.is_pure else jax.block_until_ready(results)


# Lowering


@functools.cache
def _key_of(operation: Operation) -> np.int64:
    """Compile the operation, and describe it to the handler."""
    function = operation.function
    step = xla.Step.RECORD if operation.records else xla.Step.PULL_BACK if operation.pulls_back else xla.Step.PLAIN
    compiled = operation.compile() if step is xla.Step.PLAIN else function.vjp(operation.taped)
    gone = DifferentiationError(
        function.position,
        f"too many tapes have waited for their backward pass, and this one is gone: '{function.name}' cannot run again",
        hint="give it a max_tape, or call it outside jit and scan",
    )
    label, messages = f"{function.label} {operation}", (str(function.wrong_shape), str(gone))
    is_pure = function.footprint.is_pure
    return np.int64(xla.describe(compiled._executable, step, label=label, is_pure=is_pure, messages=messages))


def _call_handler(operation: Operation, operands: Sequence[Any]) -> list[Any]:
    types = _result_types(operation, operands)
    handler = jax.ffi.ffi_call(_TARGET, types, has_side_effect=operation.has_effects)
    if operation.order and operation.taped and not operation.pulls_back:
        operands = _without_ticket(operation, operands)
    return handler(*operands, key=_key_of(operation))


def _without_ticket(operation: Operation, operands: Sequence[Any]) -> list[Any]:
    count = len(operation.function.argument_types)
    return [*operands[:count], *operands[count + 1 :]]


def _natively(*operands: Any, operation: Operation) -> list[Any]:
    if operation.function.on_gpu:
        return _by_callback(*operands, operation=operation)
    return _pull_back(operation, operands) if operation.pulls_back else _call_handler(operation, operands)


def _pull_back(operation: Operation, operands: Sequence[Any]) -> list[Any]:
    """A tape needs a zero for each absent adjoint. If that may have made a NaN, do without the tape."""
    function, count = operation.function, len(operation.function.argument_types)
    given = dict(zip(operation.slots[0], operands[count + 1 :], strict=True))
    outputs = _result_types(Operation.of(function), operands)
    seeds = [given[i] if i in given else jnp.zeros(outputs[i].shape, outputs[i].dtype) for i in function.floats]
    whole = replace(operation, slots=(function.floats, operation.taped))
    found = dict(zip(operation.taped, _call_handler(whole, [*operands[: count + 1], *seeds]), strict=True))
    gradients = [found[i] for i in operation.slots[1]]
    if not (operation.omits_outputs and function.footprint.is_pure):
        return gradients
    careful = functools.partial(_call_handler, replace(operation, taped=()), _without_ticket(operation, operands))
    return jax.lax.cond(jnp.stack([jnp.isnan(each).any() for each in gradients]).any(), careful, lambda: gradients)


def _by_callback(*operands: Any, operation: Operation) -> list[Any]:
    """For arrays or a program on a GPU. No tape outlives a callback, so the backward pass runs the function again."""
    types = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in _result_types(operation, operands)]

    def on_numpy(*arrays: Any) -> list[np.ndarray]:
        results = runs.run(operation, [*map(np.asarray, arrays)])
        return [each.astype(type_.dtype, copy=False) for each, type_ in zip(results, types, strict=True)]

    callback = require("jax.experimental").io_callback if operation.has_effects else jax.pure_callback
    return callback(on_numpy, types, *operands)


# Transformations


def _or_none(derivatives: Sequence[Any]) -> list[Any]:
    return [
        None if isinstance(each, ad.Zero) or jax.typeof(each).dtype == jax.dtypes.float0 else each
        for each in derivatives
    ]


def _or_zero(tangents: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    pairs = zip(tangents, results, strict=True)
    return [ad.Zero(jax.typeof(result).to_tangent_aval()) if each is None else each for each, result in pairs]


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, operation: Operation) -> tuple[Sequence[Any], list[Any]]:
    """JAX may want to part the results from their tangents, so they come from one run only if they must."""
    if operation.has_effects:
        results, found = operation.forward(_apply, [*operands], _or_none(tangents))
    else:
        results = _apply(operation, operands)
        found = operation.tangents(_apply, operation.saved(operands, results), _or_none(tangents))
    return results, _or_zero(found, results)


def _linearize(_: bool, is_active: Sequence[bool], *operands: Any, operation: Operation) -> tuple[Any, ...]:
    recording = operation.recording(is_active)
    recorded = _apply(recording, operands)
    results = recorded[: len(recorded) - (recording != operation)]
    types = [jax.typeof(each) for each in results]

    def linear(saved: Sequence[Any], *tangents: Any) -> list[Any]:
        found = recording.tangents(_apply, saved, _or_none(tangents))
        return [ad.Zero(type_.to_tangent_aval()) if it is None else it for it, type_ in zip(found, types, strict=False)]

    moves = any(is_float(jax.typeof(each).dtype) for each in itertools.compress(operands, is_active))
    has_tangent = [moves and is_float(each.dtype) for each in types]
    return results, has_tangent, recording.saved(operands, recorded), linear


def _transpose(cotangents: Sequence[Any], *operands: Any, operation: Operation) -> list[Any]:
    """JAX's cotangent of a complex number is the conjugate of our adjoint."""
    wanted = [*map(ad.is_undefined_primal, operands)]
    if any(wanted[: len(operation.function.argument_types)]):
        message = f"JAX cannot transpose '{operation.function.name}', which it does not know to be linear"
        raise DifferentiationError(operation.function.position, message, hint="use jax.vjp")
    return _conjugates(operation.adjoints(_apply, operands, _conjugates(_or_none(cotangents)), wanted))


def _conjugates(arrays: Sequence[Any]) -> list[Any]:
    return [jnp.conj(each) if each is not None and jnp.iscomplexobj(each) else each for each in arrays]


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, operation: Operation) -> tuple[Any, list[int]]:
    mapped = {i: jnp.moveaxis(operands[i], axis, 0) for i, axis in enumerate(axes) if axis is not None}
    results = _loop(operation, mapped, {i: each for i, each in enumerate(operands) if i not in mapped})
    return _finished(operation, results), [0] * len(results)


@functools.partial(jax.jit, static_argnums=0)
def _loop(operation: Operation, mapped: dict[int, Any], shared: dict[int, Any]) -> Sequence[Any]:
    """If the iterations share a tape, all but the last ask for it to be kept."""
    size, place = len(next(iter(mapped.values()))), len(operation.function.argument_types)
    if operation.pulls_back and place in shared:
        mapped = {**mapped, place: shared[place] | (jnp.arange(size) < size - 1) * np.uint32(xla.AGAIN)}
    return jax.lax.map(lambda own: _apply(operation, [each for _, each in sorted((shared | own).items())]), mapped)


def _evaluate_partially(trace: Any, *tracers: Any, operation: Operation) -> Sequence[Any]:
    """Keep a call with effects in its `scan`.

    JAX differentiates a `scan` by first running all that has the same operands in each step, once and whatever its
    effects. Only the stack tells that from the other uses of partial evaluation, in which the results must be known.
    """
    if not (
        operation.has_effects and any(frame.f_code.co_name == _HOISTING for frame, _ in traceback.walk_stack(None))
    ):
        return trace.default_process_primitive(_primitive, tracers, {"operation": operation})
    staging, operands = require("jax._src.interpreters.partial_eval"), [*map(trace.instantiate_const, tracers)]
    types, effects = _abstract_eval(*(each.aval for each in operands), operation=operation)
    results = [staging.JaxprTracer(trace, staging.PartialVal.unknown(each), None) for each in types]
    source = require("jax.extend.source_info_util").current()
    recipe = staging.new_eqn_recipe(trace, operands, results, _primitive, {"operation": operation}, effects, source)
    trace.effect_handles.append(staging.EffectHandle(operands, recipe))
    for result in results:
        result.recipe = recipe
    return results


def _prune(is_used: list[bool], equation: Any) -> tuple[list[bool], Any]:
    """Record nothing for a backward pass that has been dropped."""
    operation = equation.params["operation"]
    if not any(is_used) and not operation.has_effects:
        return [False] * len(equation.invars), None
    if operation.records and not is_used[-1]:
        equation = equation.replace(outvars=equation.outvars[:-1], params={"operation": replace(operation, taped=())})
    return [True] * len(equation.invars), equation


def _lowering(rule: Callable[..., list[Any]]) -> Any:
    return mlir.lower_fun(rule, multiple_results=True)


jax.ffi.register_ffi_target(_TARGET, xla.handler(), platform="cpu")
mlir.register_lowering(_primitive, _lowering(_natively), platform="cpu")
mlir.register_lowering(_primitive, _lowering(_by_callback))
ad.primitive_jvps[_primitive], ad.primitive_transposes[_primitive] = _jvp, _transpose
require("jax._src.interpreters.ad").primitive_linearizations[_primitive] = _linearize
batching.primitive_batchers[_primitive] = _batch
partial_eval.custom_partial_eval_rules[_primitive] = _evaluate_partially
partial_eval.dce_rules[_primitive] = _prune
