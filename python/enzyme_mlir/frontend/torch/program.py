"""The function `main` of a traced call.

It takes the leaves of the arguments, and then the tensors that the code found elsewhere. It returns the leaves of the
result, and then the new contents of those tensors that the code changed.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mlir import ir
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel

from enzyme_mlir.frontend.torch import state
from enzyme_mlir.frontend.torch.arrays import Array, tensor_type
from enzyme_mlir.frontend.torch.functions import following_functions
from enzyme_mlir.frontend.torch.scalars import SCOPE, SYMBOLIC, Scope
from enzyme_mlir.frontend.torch.sizes import Sizes
from enzyme_mlir.frontend.torch.source import position_of_exception, refusal, users_location
from enzyme_mlir.frontend.torch.state import Cell, as_array
from enzyme_mlir.frontend.torch.tracer import Tracer
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, retype
from enzyme_mlir.ir.traversal import body_of, has_uses, ops_in
from enzyme_mlir.support.errors import ArgumentError, EnzymeError, InputError
from enzyme_mlir.support.signatures import argument_names
from enzyme_mlir.support.trees import Structure, flatten


@dataclass(frozen=True)
class Fetch:
    """Gives the array of a tensor that the caller does not pass."""

    source: Callable[[], torch.Tensor]

    def __call__(self) -> Any:
        return as_array(self.source())


@dataclass(frozen=True)
class Imported:
    """A module of MLIR, and how the user's values map to those of its `main`."""

    module: ir.Module
    arguments: dict[str, Structure]
    result: Structure
    bound: dict[str, Fetch]
    updates: list[Callable[[Any], None]]


def import_call(callee: Callable[..., Any], examples: Sequence[Any], dynamic: Mapping[int, Sequence[int]]) -> Imported:
    """Trace a module or a function, in the current Context. `dynamic` has the axes to leave open, by example."""
    if isinstance(callee, torch.jit.ScriptModule):
        raise refusal("a module of TorchScript is not supported", "pass the module that it was made from")
    is_module = isinstance(callee, torch.nn.Module)
    names = argument_names(callee.forward if is_module else callee, len(examples))  # type: ignore[attr-defined]
    trees = {name: (tree, dynamic.get(n, ())) for n, (name, tree) in enumerate(zip(names, examples, strict=True))}
    owner = callee if isinstance(callee, torch.nn.Module) else torch.nn.Module()

    def call(*arguments: Any) -> Any:
        return torch.func.functional_call(owner, arguments[0], arguments[1:]) if is_module else callee(*arguments)

    if is_module:
        name = "parameters" + "_" * ("parameters" in trees)
        trees = {name: (dict(owner.named_parameters()), ()), **trees}
    with users_location():
        module = ir.Module.create()
        token = SCOPE.set(Scope(Symbols(module.operation)))
        try:
            return _Main(module, owner, has_dynamic_sizes=any(dynamic.values())).trace(call, trees)
        except EnzymeError:
            raise
        except Exception as error:
            message = f"tracing this raised {type(error).__name__}: {error}"
            hint = "the code runs once, on tensors that have shapes but no values, which NumPy and lists cannot take"
            raise InputError(
                position_of_exception(error), message, hint=hint if "numpy" in message else None
            ) from error
        finally:
            SCOPE.reset(token)


class _Main:
    def __init__(self, module: ir.Module, owner: torch.nn.Module, *, has_dynamic_sizes: bool) -> None:
        self._module, self._owner = module, owner
        self._function = SCOPE.get().symbols.add_function("main", [], [])
        del self._function.attributes["sym_visibility"]
        self._body, self._sizes = body_of(self._function), Sizes(has_dynamic_sizes)
        fakes = FakeTensorMode(allow_non_fake_inputs=True, allow_fallback_kernels=False, shape_env=self._sizes.facts)
        self._tracer = Tracer(fakes, self._bind, self._sizes.check_still_open)
        self._cells = {id(cell()): cell for cell in state.cells_of(owner)}
        self._parameters = {id(each) for each in owner.parameters() if each.requires_grad}
        self._bound: list[Callable[[], torch.Tensor]] = []
        self._leaves: list[torch.Tensor] = []
        """Where autograd's graph ends."""

    def trace(self, call: Callable[..., Any], trees: dict[str, tuple[Any, Sequence[int]]]) -> Imported:
        tracer, structures, arguments = self._tracer, {}, []
        with ir.InsertionPoint(self._body), torch.inference_mode(False), torch.enable_grad():
            for name, (tree, axes) in trees.items():
                leaves, structures[name] = flatten(tree, is_static=lambda each: not _is_array(each))
                paths = structures[name].paths(name)
                arguments.append(structures[name].rebuild(map(self._argument, leaves, paths, itertools.repeat(axes))))
            with state.restoring(self._owner, tracer) as assigned, self._tracing():
                leaves, result = flatten(call(*arguments), is_static=_is_plain)
                outputs = [*map(self._output, leaves, result.paths("result"))]
            changed = self._changed() | {cell: tracer.contents(new).read() for cell, new in assigned.items()}
            self._refuse_what_autograd_would_run()
            self._sizes.require_assumptions()
            returned = [*outputs, *(each.detached() for each in changed.values())]
            build.op("func.return", [each.value for each in returned])
        retype(self._function, [each.value.type for each in returned])
        _drop_unused(self._module)
        names = (getattr(each, "name", "tensor") for each in self._bound)
        bound = {f"{name}#{n}": Fetch(each) for n, (name, each) in enumerate(zip(names, self._bound, strict=True))}
        return Imported(self._module, structures, result, bound, [cell.assign for cell in changed])

    def _argument(self, example: Any, path: str, axes: Sequence[int]) -> torch.Tensor:
        """A tensor that is no leaf of autograd's graph, so that the code may change it."""
        is_frozen = isinstance(example, torch.nn.Parameter) and not example.requires_grad
        example = example if torch.is_tensor(example) else torch.from_numpy(np.array(example))
        if not example.is_cpu or example.layout != torch.strided:
            raise ArgumentError(None, f"{path} must be a dense tensor on the CPU")
        with self._tracer.fakes:
            leaf = torch.empty(self._sizes.shape_of(example, path, axes), dtype=example.dtype)
            tensor = leaf.requires_grad_((leaf.is_floating_point() or leaf.is_complex()) and not is_frozen).clone()
        array = self._new_parameter(tensor)
        self._sizes.define(array, path)
        self._tracer.hold(tensor, array, is_constant=False)
        self._leaves.append(leaf)
        return tensor

    def _new_parameter(self, form: torch.Tensor) -> Array:
        return Array.of(self._body.add_argument(tensor_type(form), self._function.location), form)

    def _bind(self, source: Any, form: torch.Tensor) -> Array:
        if torch.is_tensor(source):
            if self._tracer.is_fake(source):
                raise refusal("this tensor is left over from another trace, and has no values")
            if self._parameters and (source.grad_fn is not None or id(source) in self._parameters):
                raise refusal(
                    "this is a parameter that the module does not register here, or was computed from one earlier",
                    "use nn.ParameterList, and compute what depends on parameters in forward",
                )
            source = self._cells.setdefault(id(source), Cell({"tensor": source}, "tensor", "tensor"))
        self._bound.append(source)
        return self._new_parameter(form)

    def _output(self, leaf: Any, path: str) -> Array:
        if isinstance(leaf, SYMBOLIC):
            leaf = torch.ops.aten.scalar_tensor(
                leaf, dtype=torch.int64 if isinstance(leaf, torch.SymInt) else torch.float64
            )
        if not torch.is_tensor(leaf):
            raise refusal(
                f"{path} is a {type(leaf).__name__}", "return tensors, in tuples, lists, dicts or dataclasses"
            )
        return self._tracer.read(leaf)

    def _changed(self) -> dict[Cell, Array]:
        cells = [each for each in self._bound if isinstance(each, Cell)]
        changed = [
            cell for cell in cells if self._tracer.knows(cell()) and self._tracer.contents(cell()).storage.writes
        ]
        for cell in changed:
            if sum(each().untyped_storage() is cell().untyped_storage() for each in cells) > 1:
                raise refusal(f"the code changes '{cell.name}', which shares its memory with another tensor")
            if cell().grad_fn is not None:
                cell().detach_()
        return {cell: self._tracer.contents(cell()).read() for cell in changed}

    def _refuse_what_autograd_would_run(self) -> None:
        if any(each._backward_hooks for each in (*self._tracer.tensors(), *self._owner.parameters())):
            raise refusal("a hook on a tensor's gradient cannot be kept", "use a torch.autograd.Function")
        if any(each._backward_hooks for each in self._owner.modules()):
            raise refusal("a backward hook of a module cannot be kept", "remove it, or use a torch.autograd.Function")
        if any(leaf.grad is not None for leaf in self._leaves):
            raise refusal("the code calls backward()", "return the loss instead, or use torch.autograd.grad")

    @contextmanager
    def _tracing(self) -> Iterator[None]:
        """Also turn off PyTorch's fused kernels, and those checks of its distributions that look at values."""
        backends, distribution = torch.backends, torch.distributions.Distribution
        switches: list[tuple[Any, Callable[[bool], None]]] = [
            (backends.mha.get_fastpath_enabled(), backends.mha.set_fastpath_enabled),
            (backends.mkldnn.enabled, torch._C._set_mkldnn_enabled),
            (distribution._validate_args, distribution.set_default_validate_args),
        ]
        with ExitStack() as stack:
            for before, change in switches:
                stack.callback(change, before)
                change(False)
            if self._sizes.facts is not None:
                stack.enter_context(enable_python_dispatcher())
                stack.enter_context(backends.opt_einsum.flags(enabled=False))  # It would fix the sizes.
            with sdpa_kernel(SDPBackend.MATH), following_functions(self._tracer), self._tracer.fakes, self._tracer:
                yield


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, torch.Tensor | np.ndarray | np.generic)


def _is_plain(leaf: Any) -> bool:
    return isinstance(leaf, int | float | complex)


def _drop_unused(module: ir.Module) -> None:
    """PyTorch computes much that only autograd would read. Of our ops, all that have results are pure."""
    for function in ops_in(module.body):
        for block in function.regions[0].blocks:
            for op in reversed(ops_in(block)):
                if len(op.results) and not any(map(has_uses, op.results)):
                    op.erase()
