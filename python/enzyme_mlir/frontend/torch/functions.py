"""`torch.autograd.Function`. Its forward pass is traced like any code under `no_grad`, and so has no derivative.

Its results then pass through a function of the IR that returns them as they are, and whose reverse rule is the traced
`backward`. Whatever that reads, such as the saved tensors, is handed along:

    %y0 = ...                                       the forward pass
    %y = call @Spike(%x, %y0, %saved)               {enzyme.derivatives = {reverse = @Spike_backward, ...}}
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from mlir import ir
from torch.autograd.function import _SingleLevelFunction
from torch.utils.checkpoint import CheckpointFunction

from enzyme_mlir.frontend.torch.arrays import Array, filled, tensor_type
from enzyme_mlir.frontend.torch.scalars import SCOPE, Scalar, Scope
from enzyme_mlir.frontend.torch.source import refusal, users_location
from enzyme_mlir.frontend.torch.tracer import Tracer
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import name_of, retype
from enzyme_mlir.ir.traversal import body_of


@contextmanager
def following_functions(tracer: Tracer) -> Iterator[None]:
    """PyTorch has no hook for this. `Function.apply` ends in that of its base class, so we put ours there."""
    thread = threading.get_ident()

    def apply(kind: Any, *arguments: Any, **keywords: Any) -> Any:
        def run() -> Any:
            return super(_SingleLevelFunction, kind).apply(*arguments, **keywords)

        if threading.get_ident() != thread:
            return run()
        if kind is CheckpointFunction:  # It only saves memory, and the planner decides about that.
            return arguments[0](*arguments[2:])
        if kind.__name__ == "BackwardHookFunction":
            raise refusal("a backward hook of a module cannot be kept", "remove it, or use a torch.autograd.Function")
        with users_location():
            return _apply(tracer, kind.__name__, run, [*arguments, *keywords.values()])

    _SingleLevelFunction.apply = classmethod(apply)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        del _SingleLevelFunction.apply  # type: ignore[attr-defined]


def _apply(tracer: Tracer, name: str, run: Callable[[], Any], arguments: list[Any]) -> Any:
    active = {n: each for n, each in enumerate(arguments) if torch.is_tensor(each) and tracer.carries_derivative(each)}
    inputs = [tracer.read(each).value for each in active.values()]
    returned = run()
    results = list(returned) if isinstance(returned, tuple) else [returned]
    outputs = [each for each in results if torch.is_tensor(each) and each.requires_grad]
    if not active or not outputs:
        return returned
    if not hasattr(outputs[0].grad_fn, "apply"):
        raise refusal(f"{name} changes a view of a tensor in place", "give it a clone")
    values = [tracer.contents(each).read().value for each in outputs]
    backward, read = _trace_backward(tracer, name, active, results, outputs)
    residuals = [*(each.value for each in SCOPE.get().sizes.values()), *(tracer.contents(x).read().value for x in read)]
    function = _passing_on(name, inputs, values, residuals, backward)
    for tensor, value in zip(outputs, build.call(function, [*inputs, *values, *residuals]), strict=True):
        tracer.constants.forget(tensor)
        if any(tensor is each for each in arguments):  # It was changed in place.
            tracer.contents(tensor).write(Array.of(value, tensor), detaches_rest=False)
            tracer.contents(tensor).storage.is_constant = False
        else:
            tracer.hold(tensor, Array.of(value, tensor), is_constant=False)
    return returned


def _trace_backward(
    tracer: Tracer, name: str, active: dict[int, torch.Tensor], results: list[Any], outputs: list[torch.Tensor]
) -> tuple[ir.Operation, list[torch.Tensor]]:
    """A function of the dynamic sizes, the tensors that it reads and the outputs' adjoints; and those tensors."""
    outer, read = SCOPE.get(), []
    function = outer.symbols.add_function(f"{name}_backward", [ir.IndexType.get()] * len(outer.sizes), [])
    body, stand_ins = body_of(function), []

    def capture(source: Any, form: torch.Tensor) -> Array:
        if not torch.is_tensor(source):
            raise refusal(f"{name}.backward draws random numbers", "draw them in forward, and save them")
        read.append(source)
        return Array.of(body.add_argument(tensor_type(form), function.location), form)

    def adjoint_of(result: Any) -> torch.Tensor | None:
        if not torch.is_tensor(result):
            return None
        adjoint = torch.zeros(result.shape, dtype=result.dtype)
        if any(result is each for each in outputs):
            tracer.constants.forget(adjoint)
            stand_ins.append(tracer.contents(adjoint).read().value)
        return adjoint

    token = SCOPE.set(Scope(outer.symbols, dict(zip(outer.sizes, map(Scalar, body.arguments), strict=True))))
    try:
        with tracer.apart(capture), ir.InsertionPoint(body), torch.no_grad():
            given = outputs[0].grad_fn.apply(*map(adjoint_of, results))  # type: ignore[union-attr]
            given = given if isinstance(given, tuple) else (given,)
            gradients = [
                filled(x, 0) if given[n] is None else tracer.read(given[n].sum_to_size(x.shape).to(x.dtype))
                for n, x in active.items()
            ]
            if any(tracer.contents(each).storage.writes for each in read if not tracer.is_fake(each)):
                raise refusal(f"{name}.backward changes a tensor that outlives it")
            # What `_passing_on` takes beside the inputs gets no gradient.
            others = [filled(each, 0) for each in (*outputs, *read) if each.is_floating_point() or each.is_complex()]
            build.op("func.return", [each.value for each in (*gradients, *others)])
    finally:
        SCOPE.reset(token)
    for zeros in stand_ins:
        zeros.replace_all_uses_with(body.add_argument(zeros.type, function.location))
    retype(function, [each.value.type for each in (*gradients, *others)])
    return function, read


def _passing_on(
    name: str, inputs: Sequence[ir.Value], outputs: Sequence[ir.Value], residuals: Sequence[ir.Value], backward: Any
) -> ir.Operation:
    """The function that returns `outputs`, with `backward` as its rule."""
    symbols, parameters = SCOPE.get().symbols, build.types_of([*inputs, *outputs, *residuals])
    function = symbols.add_function(name, parameters, build.types_of(outputs))
    augment = symbols.add_function(f"{name}_forward", parameters, build.types_of([*outputs, *residuals]))
    with ir.InsertionPoint(body := body_of(function)):
        build.op("func.return", list(body.arguments)[len(inputs) : len(inputs) + len(outputs)])
    with ir.InsertionPoint(body := body_of(augment)):
        arguments = list(body.arguments)
        build.op("func.return", [*build.call(function, arguments), *arguments[len(inputs) + len(outputs) :]])
    why_not = (
        f"{name} is a torch.autograd.Function, so it has only a first derivative in reverse mode;"
        " use grad, vjp or jacobian(mode='reverse')"
    )
    roles = {"augment": augment, "reverse": backward}
    rules = {role: ir.FlatSymbolRefAttr.get(name_of(each)) for role, each in roles.items()}
    marks.DERIVATIVES.put(function, ir.DictAttr.get({"forward": ir.StringAttr.get(why_not), **rules}))
    return function
