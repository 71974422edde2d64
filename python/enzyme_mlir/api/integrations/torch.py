"""A `torch.autograd.Function` whose derivatives are ours.

A tape lives as long as a *ticket*, a small tensor that the node saves. So PyTorch frees it after the backward pass,
and `checkpoint` drops it and has it made again. If a hook has copied the ticket and let the original go, the function
is run again on the saved arguments. A function that is not pure cannot be, so no hook gets to see its ticket.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.entries.values import one_or_all
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.integrations.function import Adapter, Function, Run
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.support.errors import ArgumentError, DifferentiationError

_runs: dict[int, Run] = {}
_numbers = itertools.count()


def _ticket_for(run: Run) -> np.ndarray:
    number = next(_numbers)
    ticket, _runs[number] = np.array(number), run
    weakref.finalize(ticket, _runs.pop, number)
    return ticket


@dataclass(frozen=True)
class _Wanted:
    """What a node cannot see for itself while it runs the function, which it must do only once."""

    wrt: list[int]
    tangents: dict[int, Any]
    anchor: Any
    """An empty tensor that depends on the arguments."""


class _History:
    """Digests of the latest calls of a function whose outputs vary, to tell whether `checkpoint` has repeated one."""

    def __init__(self) -> None:
        self._calls: deque[tuple[int, int]] = deque(maxlen=1 << 16)

    def note(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._calls.append((_digest(arguments), _digest(outputs)))

    def contradicts(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> bool:
        given = _digest(arguments)
        earlier = [made for taken, made in self._calls.copy() if taken == given]
        return bool(earlier) and _digest(outputs) not in earlier


def _digest(arrays: Sequence[Any]) -> int:
    return hash(tuple(np.asarray(each).tobytes() for each in arrays))


def to_torch(program: Program, name: str, **options: Unpack[Options]) -> Adapter:
    """The function, on CPU tensors and Python numbers, for PyTorch to differentiate once in either mode.

    It changes none of its arguments: buffers that are outputs come back as new tensors.
    """
    torch, function, history = require("torch"), Function(program, name, options), _History()
    position, footprint = function.interface.position, function.footprint

    def to_numpy(items: Sequence[Any]) -> list[Any]:
        try:
            return [x.detach().resolve_conj().resolve_neg().numpy() if torch.is_tensor(x) else x for x in items]
        except (TypeError, RuntimeError) as error:
            raise ArgumentError(position, f"'{name}' needs dense CPU tensors of NumPy's types: {error}") from None

    def refuse_another_run(arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
        if torch._C._current_graph_task_id() < 0:
            history.note(arguments, outputs)
        elif history.contradicts(arguments, outputs):
            message = f"the backward pass has run '{name}' again, and it gave other outputs"
            raise DifferentiationError(position, message, hint="call it outside torch.utils.checkpoint")

    class Anchor(torch.autograd.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            return torch.empty(0)

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            return torch.empty(0)

    class Pullback(torch.autograd.Function):  # type: ignore[name-defined]
        """A node of its own, so that asking for a second derivative is an error and never a zero."""

        @staticmethod
        def forward(ctx: Any, run: Callable[[], list[np.ndarray]], *depends_on: Any) -> tuple[Any, ...]:
            return tuple(map(torch.from_numpy, run()))

        @staticmethod
        def backward(ctx: Any, *adjoints: Any) -> Any:
            hint = "take second derivatives with Program.hvp or Program.hessian"
            raise DifferentiationError(position, f"PyTorch can differentiate '{name}' only once", hint=hint)

        jvp = backward

    class Node(torch.autograd.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(ctx: Any, wanted: _Wanted, *given: Any) -> tuple[Any, ...]:
            arguments, ctx.wrt, ctx.anchor = to_numpy(given), wanted.wrt, wanted.anchor
            if wanted.tangents:
                outputs, ctx.tangents = function.pushforward(arguments, wanted.tangents)
            if wanted.wrt:
                outputs, run = function.record(arguments, wanted.wrt)
                saved = [_ticket_for(run), *map(np.asarray, run.arguments if footprint.is_pure else ())]
                ctx.save_for_backward(*map(torch.from_numpy, saved))
            elif not wanted.tangents:
                outputs = function.evaluate(arguments)
            if footprint.varies:
                refuse_another_run(arguments, outputs)
            tensors = tuple(map(torch.from_numpy, outputs))
            ctx.set_materialize_grads(False)
            ctx.mark_non_differentiable(*(x for x in tensors if not (x.is_floating_point() or x.is_complex())))
            return tensors

        @staticmethod
        def backward(ctx: Any, *adjoints: Any) -> tuple[Any, ...]:
            seeds = list(itertools.compress(adjoints, function.are_floats))
            if all(seed is None for seed in seeds):
                return (None,) * len(ctx.needs_input_grad)
            ticket, *arguments = ctx.saved_tensors
            run = _runs.get(int(ticket)) or function.record(to_numpy(arguments), ctx.wrt)[1]
            found = Pullback.apply(lambda: run.pull_back(to_numpy(seeds)), ctx.anchor, *seeds)
            gradients = dict(zip(ctx.wrt, found, strict=True))
            return None, *map(gradients.get, range(len(ctx.needs_input_grad) - 1))  # The first input is `wanted`.

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> tuple[Any, ...]:
            found = map(torch.from_numpy, vars(ctx).pop("tangents"))
            return tuple(next(found) if is_continuous else None for is_continuous in function.are_floats)

    def call(*arguments: Any) -> Any:
        tensors = {i: each for i, each in enumerate(arguments) if torch.is_tensor(each)}
        wrt = [i for i, each in tensors.items() if each.requires_grad and torch.is_grad_enabled()]
        duals = to_numpy([torch.autograd.forward_ad.unpack_dual(each).tangent for each in tensors.values()])
        tangents = {
            i: each for i, each in zip(tensors, duals, strict=True) if each is not None and is_float(each.dtype)
        }
        if not any(function.are_floats):
            return one_or_all(tuple(map(torch.from_numpy, function.evaluate(to_numpy(arguments)))))
        if wrt and tangents and footprint.varies:
            message = f"both modes at once would run '{name}' twice, and its outputs may vary from run to run"
            raise DifferentiationError(position, message, hint="use forward mode under torch.no_grad()")
        wanted = _Wanted(wrt, tangents, Anchor.apply(*tensors.values()) if wrt else None)
        with nullcontext() if footprint.is_pure else torch.autograd.graph.saved_tensors_hooks(_same, _same):
            return one_or_all(Node.apply(wanted, *arguments))

    return Adapter(name, call, functools.partial(to_torch, program, name, **options))


def _same(tensor: Any) -> Any:
    return tensor
