"""An operation as a custom op of PyTorch, `enzyme_mlir::call`.

The op has a kernel for autograd, as PyTorch's own do. `torch.func` enters that once for each of its levels, and
`torch.compile` traces through it. Under `vmap` the op stays one op, whose operands have more leading axes.

A tape lives as long as its ticket, a small tensor that the node saves. So PyTorch frees it after the backward pass,
and `checkpoint` drops it and has it made again. If a hook has copied the ticket and let the original go, the function
is run again on the saved arguments. A function that is not pure cannot be, so no hook gets to see its ticket.
"""

from __future__ import annotations

import ast
import functools
import sys
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from enzyme_mlir.api.integrations import require, runs
from enzyme_mlir.api.integrations.function import Function, by_label
from enzyme_mlir.api.integrations.operations import Operation
from enzyme_mlir.support.errors import ArgumentError, DifferentiationError

torch = require("torch")
forward_ad, functorch = require("torch.autograd.forward_ad"), require("torch._functorch.utils")

_library = torch.library.Library("enzyme_mlir", "DEF")
_OPS = ("call", "call_with_effects")


def call(function: Function, leaves: list[Any]) -> Sequence[Any]:
    """`torch.compile` reads this as bytecode, so it leaves the checks to the kernels."""
    if not torch.compiler.is_compiling():
        leaves = function.checked(leaves, functools.partial(_stand_in, function))
    dtypes, has_effects = _facts(function.label)
    operands = [each if torch.is_tensor(each) else _tensor(each, dtypes[i]) for i, each in enumerate(leaves)]
    return _op(has_effects)(operands, function.label, "", 0)


@torch._disable_dynamo
def _hidden(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    """`torch.compile` would not see what a Python function reads from outside, so it breaks its graph at this call."""
    return _hidden(function, *arguments) if "torch._dynamo" in sys.modules else function(*arguments)


def example_for(leaf: Any) -> Any:
    """What the Python front end is shown of a tensor; None for anything else. One without axes is a number."""
    if not torch.is_tensor(leaf):
        return None
    if not hasattr(np, name := str(leaf.dtype).removeprefix("torch.")):
        raise ArgumentError(None, f"a Python function takes tensors of NumPy's types, not of {leaf.dtype}")
    return np.broadcast_to(np.zeros((), name), tuple(leaf.shape))[()]


def _facts(label: str) -> tuple[tuple[Any, ...], bool]:
    return tuple(map(_dtype, by_label[label].argument_types)), by_label[label].footprint.varies


# This is all that `torch.compiler.assume_constant_result` does, after a second of imports.
vars(_facts)["_dynamo_marked_constant"] = True


def _dtype(dtype: np.dtype) -> Any:
    return getattr(torch, dtype.name)


def _tensor(value: Any, dtype: Any) -> Any:
    """A Python number takes the parameter's type, unless that would cut its fraction off."""
    if isinstance(value, float) and not (dtype.is_floating_point or dtype.is_complex):
        dtype = torch.float64
    is_number = isinstance(value, int | float | complex)
    return torch.tensor(value, dtype=dtype, device="cpu") if is_number else torch.as_tensor(value, device="cpu")


def _stand_in(function: Function, leaf: Any) -> np.ndarray | None:
    if not torch.is_tensor(leaf):
        return None
    name = str(leaf.dtype).removeprefix("torch.")
    if not leaf.is_cpu or leaf.layout != torch.strided or not hasattr(np, name):
        message = f"'{function.name}' needs dense CPU tensors of NumPy's types"
        raise ArgumentError(function.position, f"{message}, not {leaf.layout} of {leaf.dtype} on {leaf.device}")
    return np.zeros(tuple(leaf.shape), name)


# The op's arguments are the operands, the function's label, the rest of the operation, and the number of batch axes.


def _op(has_effects: bool) -> Any:
    return (torch.ops.enzyme_mlir.call_with_effects if has_effects else torch.ops.enzyme_mlir.call).default


def _apply(operation: Operation, operands: Sequence[Any], rank: int) -> Sequence[Any]:
    rest = repr((operation.slots, operation.open, operation.taped, operation.with_outputs))
    return _op(operation.has_effects)([*operands], operation.function.label, rest, rank)


_parsed = functools.cache(ast.literal_eval)


def _kernel(body: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(operands: list[Any], label: str, rest: str, rank: int) -> Any:
        return body(_operation(label, rest), operands, rank)

    return kernel


def _operation(label: str, rest: str) -> Operation:
    if (function := by_label.get(label)) is None:
        hint = "keep what to_torch returned for as long as the graph is in use"
        raise ArgumentError(None, f"this graph calls '{label.rsplit('.', 2)[0]}', which is gone", hint=hint)
    return Operation(function, *_parsed(rest)) if rest else Operation.of(function)


@_kernel
def _run(operation: Operation, operands: list[Any], rank: int) -> list[Any]:
    if rank and 0 in operands[0].shape[:rank]:
        operation.function.require_shapes()
        return _blanks(operation, operands, rank)
    arrays = [each.numpy(force=True) for each in operands]
    results = runs.run_batch(operation, arrays, rank)
    if operation.has_effects:
        function = operation.function
        _refuse_another_run(function, arrays[: len(function.argument_types)], results[: len(function.output_types)])
    return [*map(torch.from_numpy, results)]


def _blanks(operation: Operation, operands: list[Any], rank: int) -> list[Any]:
    batch = tuple(operands[0].shape[:rank]) if rank else ()
    shapes = operation.result_shapes([tuple(each.shape[rank:]) for each in operands])
    shapes = [tuple(torch.library.get_ctx().new_dynamic_size() if n is None else n for n in each) for each in shapes]
    types = [*zip(shapes, map(_dtype, operation.result_types), strict=True), *[((), torch.int64)] * operation.records]
    return [torch.empty(batch + shape, dtype=dtype, device="cpu") for shape, dtype in types]


def _batch(info: Any, axes: Sequence[Any], operands: list[Any], label: str, rest: str, rank: int) -> tuple[Any, Any]:
    pairs = zip(operands, axes[0], strict=True)
    leading = [each.expand(info.batch_size, *each.shape) if at is None else each.movedim(at, 0) for each, at in pairs]
    results = _apply(_operation(label, rest), leading, rank + 1)
    return results, [0] * len(results)


def _batch_of_autograd(operands: list[Any], label: str, rest: str, rank: int) -> list[Any]:
    """`is_grads_batched` and `vectorize=True` still use an older kind of `vmap`."""
    torch._C._vmapmode_increment_nesting()
    level = torch._C._vmapmode_decrement_nesting()
    leading = torch.broadcast_shapes(*(torch._remove_batch_dim(each, level, 1, 0).shape[:1] for each in operands))
    unwrapped = [torch._remove_batch_dim(each, level, *leading, 0) for each in operands]
    return [torch._add_batch_dim(each, 0, level) for each in _apply(_operation(label, rest), unwrapped, rank + 1)]


# Autograd


@_kernel
def _differentiate(operation: Operation, operands: list[Any], rank: int) -> Sequence[Any]:
    apply = functools.partial(_apply, rank=rank)
    duals = [_unpack(each) for each in operands]
    primals, tangents = [primal for primal, _ in duals], [tangent for _, tangent in duals]
    is_active = [torch.is_grad_enabled() and each.requires_grad for each in operands]
    if (not any(is_active) and all(each is None for each in tangents)) or not operation.function.floats:
        with torch._C._AutoDispatchBelowAutograd():
            return apply(operation, operands)
    if all(each is None for each in tangents):
        return _with_node(operation, primals, operands, is_active, rank)

    function = operation.function
    if function.footprint.varies and any(is_active):
        message = f"both modes at once would run '{function.name}' twice, and its outputs may vary from run to run"
        raise DifferentiationError(function.position, message, hint="use forward mode under torch.no_grad()")
    is_last_level = not any(map(torch._C._functorch.is_functorch_wrapped_tensor, operands))
    if function.footprint.varies or (is_last_level and not any(is_active)):
        results, found = operation.forward(apply, primals, tangents)
    else:
        results = (
            _with_node(operation, primals, operands, is_active, rank) if any(is_active) else apply(operation, primals)
        )
        found = operation.tangents(apply, operation.saved(primals, results), tangents)
    return [x if dx is None else torch._make_dual(x, dx, level=0) for x, dx in zip(results, found, strict=True)]


def _unpack(operand: Any) -> tuple[Any, Any]:
    """A tensor without its tangent, and that tangent or None."""
    if operand.is_inference() or not (operand.is_floating_point() or operand.is_complex()):
        return operand, None
    primal, tangent = torch._unpack_dual(operand, level=0)
    return (operand, None) if tangent is None else (primal, tangent)


def _with_node(
    operation: Operation, primals: list[Any], operands: list[Any], is_active: list[bool], rank: int
) -> Sequence[Any]:
    """The node saves copies, so the caller may change its tensors. They keep their tangents and their history."""
    recording = operation.recording(is_active)
    saved = [each if i == _ticket_place(operation) else each.clone() for i, each in enumerate(operands)]
    hides = not operation.function.footprint.is_pure and torch._C._autograd._top_saved_tensors_default_hooks(False)
    with (
        torch.autograd.graph.saved_tensors_hooks(_same, _same) if hides else nullcontext(),
        functorch.enable_single_level_autograd_function(),
    ):
        results = _Node.apply(recording, rank, saved, *primals)
    return [*results[: len(results) - (recording != operation)]]


def _ticket_place(operation: Operation) -> int | None:
    return len(operation.function.argument_types) if operation.taped else None


def _same(tensor: Any) -> Any:
    return tensor


class _Node(torch.autograd.function._SingleLevelFunction):  # type: ignore[name-defined]
    @staticmethod
    def forward(ctx: Any, operation: Operation, rank: int, saved: list[Any], *operands: Any) -> tuple[Any, ...]:
        # PyTorch has turned both modes off, but the outer levels of `torch.func` still need them.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True), torch._C._AutoDispatchBelowAutograd():
            results = _apply(operation, operands, rank)
        ctx.operation, ctx.rank = operation, rank
        ctx.save_for_backward(*operation.saved(saved, results))
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(x for x in results if not (x.is_floating_point() or x.is_complex())))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *adjoints: Any) -> tuple[Any, ...]:
        apply = functools.partial(_apply, rank=ctx.rank)
        return None, None, None, *ctx.operation.adjoints(apply, ctx.saved_tensors, adjoints, ctx.needs_input_grad[3:])


_histories: weakref.WeakKeyDictionary[Function, deque[tuple[int, int]]] = weakref.WeakKeyDictionary()
"""Digests of the arguments and outputs of the latest calls of each function whose outputs vary."""


def _refuse_another_run(function: Function, arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
    """`checkpoint` runs a function again during the backward pass, and takes for granted that nothing changes."""
    history = _histories.setdefault(function, deque(maxlen=1 << 16))
    given, made = (hash(tuple(each.tobytes() for each in arrays)) for arrays in (arguments, outputs))
    if torch._C._current_graph_task_id() < 0:
        history.append((given, made))
    elif (earlier := [output for taken, output in history.copy() if taken == given]) and made not in earlier:
        message = f"the backward pass has run '{function.name}' again, and it gave other outputs"
        raise DifferentiationError(function.position, message, hint="call it outside torch.utils.checkpoint")


for _name in _OPS:
    _library.define(f"{_name}(Tensor[] operands, str function, str operation, int batch_rank) -> Tensor[]")
    _library.impl(_name, _run, "CompositeExplicitAutograd")
    _library.impl(_name, _differentiate, "Autograd")
    _library.impl(_name, _batch_of_autograd, "Batched")
    torch.library.register_fake(f"enzyme_mlir::{_name}", _kernel(_blanks), lib=_library)
    torch.library.register_vmap(f"enzyme_mlir::{_name}", _batch, lib=_library)
_library._register_effectful_op("enzyme_mlir::call_with_effects", torch._library.effects.EffectType.ORDERED)
