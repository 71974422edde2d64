"""Runs the user's code on tensors that have shapes but no data, and builds IR for each op that PyTorch dispatches.

Autograd runs too, just above us. So we need not know the many ways to stop a gradient, such as `detach`, `no_grad` and
`.data`: an operand carries a derivative exactly if autograd would pass one to it.

    y = x.sin()                     %y = linalg.generic { math.sin } %x
    with torch.no_grad():           %0 = enzyme.ignore_derivatives %y
        z = y * 2                   %z = linalg.generic { arith.mulf } %0

An op may be rewritten in terms of others, which come here in turn. Autograd does not see those. They carry the
derivatives of the outer op's operands, unless they `detach` them.
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from mlir import ir
from torch._subclasses import fake_tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from enzyme_mlir.frontend.torch import ops  # noqa: F401
from enzyme_mlir.frontend.torch.arrays import Array, Form, converted, filled, is_static, reshaped, tensor_type
from enzyme_mlir.frontend.torch.constants import Constants
from enzyme_mlir.frontend.torch.contents import DETACHED, Contents, Storage, cut, with_derivative
from enzyme_mlir.frontend.torch.source import is_running, refusal, users_location
from enzyme_mlir.frontend.torch.table import lowers, rewrites, views
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError

Op = torch._ops.OpOverload
Bind = Callable[[Any, torch.Tensor], Array]
"""From a tensor that we have not seen, or a `Draw`, and its shape and dtype, to a new argument of the function."""

_PLACEMENT = ("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking")
"""Keywords that matter only for the shape and dtype of the result."""
_DRAWS = ("rand", "normal", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like")
_DRAWS_IN_PLACE = ("bernoulli_", "normal_", "uniform_", "exponential_", "random_", "cauchy_", "log_normal_")
_QUESTIONS = ("sym_", "is_", "_has_", "result_type")
"""How the names of the ops start that only ask about a tensor's layout or dtype."""
_LARGEST_LITERAL = 1024


@dataclass(frozen=True)
class Draw:
    """Draws random numbers from PyTorch's generator, as the op would. Tensors among its arguments lend their layout."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def __call__(self) -> torch.Tensor:
        arguments = tree_map_only(torch.Tensor, torch.empty_like, self.arguments)
        return getattr(torch.ops.aten, self.name)(*arguments, **self.keywords)


@dataclass
class _Traced:
    tensor: torch.Tensor
    """As the user's code has it. Holding it keeps its `id` ours."""
    fake: torch.Tensor
    contents: Contents | None
    """None for a result that only autograd needs."""

    def __post_init__(self) -> None:
        self.memory = self.tensor.untyped_storage()


class Tracer(TorchDispatchMode):
    """Builds at the insertion point. It calls `check` before each op of the user's."""

    supports_higher_order_operators = True

    def __init__(self, fakes: fake_tensor.FakeTensorMode, bind: Bind, check: Callable[[], None]) -> None:
        super().__init__()
        self.fakes, self._bind, self._check = fakes, bind, check
        self.constants = Constants()
        self._entries = 0
        """How often this mode has been entered: more than once while an op is being rewritten."""
        self._traced: dict[int, _Traced] = {}
        self._resolved: dict[int, torch.Tensor] = {}
        """The copies of conjugated and negated views. PyTorch makes them on the way here, where autograd cannot see."""
        self._stopped: set[int] | None = None
        """While an op of the user's is being built: those of its operands that carry no derivative."""
        self._is_constant = True
        """Whether none of its operands does."""

    def hold(self, tensor: torch.Tensor, array: Array | None, *, is_constant: bool) -> None:
        """From now on a tensor has these contents, in memory of its own."""
        contents = None if array is None else Contents(array, Storage(is_constant=is_constant))
        fake = tensor if self.is_fake(tensor) else self.fakes.from_tensor(tensor, static_shapes=True)
        self._traced[id(tensor)] = _Traced(tensor, fake, contents)

    def contents(self, tensor: torch.Tensor) -> Contents:
        if (contents := self._find(tensor).contents) is None:
            raise refusal("this uses a result that PyTorch computes only for its own backward pass")
        return contents

    @staticmethod
    def is_fake(tensor: torch.Tensor) -> bool:
        return isinstance(tensor, fake_tensor.FakeTensor)

    def knows(self, tensor: torch.Tensor) -> bool:
        return id(tensor) in self._traced

    def tensors(self) -> list[torch.Tensor]:
        return [each.tensor for each in self._traced.values()]

    def carries_derivative(self, tensor: torch.Tensor) -> bool:
        """Whether autograd would pass a gradient through a use of this tensor, now. Our arguments are no leaves."""
        if not torch.is_grad_enabled():  # Then a view that has been written cannot even be asked if it is a leaf.
            return False
        return (tensor.requires_grad and not tensor.is_leaf) or id(tensor) in self._resolved

    def read(self, tensor: torch.Tensor) -> Array:
        """The tensor as an operand: with a derivative only if autograd would pass one to it."""
        contents = self.contents(tensor)
        is_stopped = not self.carries_derivative(tensor) if self._stopped is None else id(tensor) in self._stopped
        return contents.read().detached() if is_stopped and not contents.storage.is_constant else contents.read()

    @contextmanager
    def apart(self, bind: Bind) -> Iterator[None]:
        """For the body of another function of the IR, in which no tensor is known at first."""
        outer, self._traced, self._bind = (self._traced, self._bind), {}, bind
        try:
            yield
        finally:
            self._traced, self._bind = outer

    def _find(self, tensor: torch.Tensor) -> _Traced:
        if id(tensor) not in self._traced:
            self.hold(tensor, self._bind(tensor, tensor), is_constant=not self.is_fake(tensor))
        traced = self._traced[id(tensor)]
        if tensor.untyped_storage() is not traced.memory:
            raise refusal("this tensor's `data` has been assigned to", "write `x.data.copy_(y)` for `x.data = y`")
        return traced

    def __torch_dispatch__(self, op: Op, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if isinstance(op, torch._ops.HigherOrderOperator):
            raise refusal(f"torch.{op.name()} is not supported", "compute both sides, and choose with torch.where")
        if op.namespace == "prim" or op.__name__.startswith(_QUESTIONS):
            return op(*arguments, **keywords)
        if op is torch.ops.aten._local_scalar_dense.default and is_running(torch.nn.functional.gaussian_nll_loss):
            return False  # It only asks whether a variance is negative, to raise an error.
        if op is torch.ops.aten.lift_fresh.default:
            return self._literal(arguments[0])
        if self._stopped is not None:
            return self._dispatch(op, arguments, keywords)
        self._check()
        with users_location():
            operands = [self._find(each) for each in tree_leaves((arguments, keywords)) if torch.is_tensor(each)]
            self._stopped = {id(each.tensor) for each in operands if not self.carries_derivative(each.tensor)}
            self._is_constant = len(self._stopped) == len({id(each.tensor) for each in operands})
            try:
                out = self._dispatch(op, self._with_places_for_masks(op, arguments), keywords)
            except InputError:
                if op._schema.is_mutable or not self.constants.are_enough_for(op, arguments, keywords):
                    raise
                return tree_map_only(torch.Tensor, self._literal, self.constants.compute(op, arguments, keywords))
            finally:
                self._stopped = None
            if op is torch.ops.aten.clone.default and (arguments[0].is_conj() or arguments[0].is_neg()):
                self._resolved[id(out)] = out
            self.constants.follow(op, arguments, keywords, out)
            return out

    def _with_places_for_masks(self, op: Op, arguments: Sequence[Any]) -> Sequence[Any]:
        """In `x[mask]`, a constant mask is as good as the indices of its cells."""
        if op.overloadpacket.__name__ not in ("index", "index_put", "index_put_"):
            return arguments
        subscripts = []
        for each in arguments[1]:
            if each is None or each.dtype != torch.bool or self.constants.twin_of(each) is None or not each.dim():
                subscripts.append(each)
            else:
                subscripts += map(self._literal, self.constants.compute(torch.where, [each], {}))
        return [arguments[0], subscripts, *arguments[2:]]

    def _dispatch(self, op: Op, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = op.overloadpacket.__name__
        distribution = arguments if name == "normal" else arguments[1:]
        if name in (*_DRAWS, *_DRAWS_IN_PLACE) and not any(map(torch.is_tensor, distribution)):
            return self._draw(op, arguments, keywords)
        if rewrite := rewrites.find(op):
            return self._rewrite(op, rewrite, arguments, keywords)
        if view := views.find(op):
            return self._view(op, view, arguments, keywords)
        if name in ("detach", "detach_"):
            return self._view(op, lambda out, x: DETACHED, arguments, keywords)
        if op._schema.is_mutable and op.namespace == "aten":
            return self._mutate(op, arguments, keywords)
        if lower := lowers.find(op):
            return self._lower(op, lower, arguments, keywords)
        if op._can_decompose():
            with self:
                return op.decompose(*arguments, **keywords)
        self._shapes(op, arguments, keywords)
        raise _unsupported(op)

    def _shapes(self, op: Op, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """The op's results, without contents."""
        arguments, keywords = tree_map_only(torch.Tensor, lambda x: self._find(x).fake, (arguments, keywords))
        try:
            return op(*arguments, **keywords)
        except fake_tensor.DataDependentOutputException:
            raise refusal(
                "Python asks for the value of a tensor here, as `if`, `int` and `item` do, and it is not known yet",
                "keep the number in a tensor, and choose with torch.where",
            ) from None
        except fake_tensor.DynamicOutputShapeException:
            raise refusal(
                f"the shape of the result of {op.overloadpacket} depends on the values in a tensor",
                "keep every cell, and mask some with torch.where",
            ) from None
        except fake_tensor.UnsupportedOperatorException:
            raise _unsupported(op) from None

    def _call(self, op: Op, rule: Callable[..., Any], out: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        keywords = {key: each for key, each in keywords.items() if key not in _PLACEMENT}
        try:
            _signature(rule).bind(out, *arguments, **keywords)
        except TypeError:
            raise _unsupported(op, "with these arguments") from None
        try:
            return rule(out, *arguments, **keywords)
        except NotImplementedError as limit:
            raise _unsupported(op, str(limit)) from None

    def _lower(self, op: Op, lower: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        out = self._shapes(op, arguments, keywords)
        if op.overloadpacket is torch.ops.aten.empty and out.dtype == torch.uint8:  # The work space of a batch norm.
            return self._results(out, None)
        arrays = self._call(op, lower, out, *tree_map_only(torch.Tensor, self.read, (arguments, keywords)))
        return self._results(out, arrays)

    def _rewrite(self, op: Op, rewrite: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        out = self._shapes(op, arguments, keywords)
        try:
            with self:
                results = rewrite(*arguments, **keywords)
        except NotImplementedError as limit:
            raise _unsupported(op, str(limit)) from None
        if results is NotImplemented:
            raise _unsupported(op, "with these arguments")
        return self._results(out, tree_map_only(torch.Tensor, self.read, results))

    def _results(self, out: Any, arrays: Any) -> Any:
        pairs = zip(out, arrays, strict=True) if isinstance(out, tuple | list) else [(out, arrays)]
        for tensor, array in pairs:
            if tensor is not None:
                self.hold(tensor, _fitted(array, tensor), is_constant=self._is_constant)
        return out

    def _view(self, op: Op, describe: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """A view of the user's keeps the derivative of its base, since it is stopped where it is used, if at all.

        Only that of a leaf seems to carry one although its base does not.
        """
        base, contents = arguments[0], self._find(arguments[0]).contents
        is_own = self._entries > 1
        array = None if contents is None else self.read(base) if is_own else contents.read()
        layout = base.stride(), base.storage_offset()
        out = self._shapes(op, arguments, keywords)
        if contents is None or array is None:
            return self._results(out, None)
        if op.__name__.startswith("as_strided"):
            arguments = [base, *layout]
        found = self._call(op, describe, out, [array, *arguments[1:]], keywords)
        if torch.Tag.inplace_view in op.tags:
            out = base
        for tensor, view in zip(out, found, strict=True) if isinstance(found, list) else [(out, found)]:
            if base.requires_grad and not is_own and view is not DETACHED and not self.carries_derivative(base):
                view = cut(view)
            shown = array.detached() if is_own and view is DETACHED else reshaped(view.read(array), tensor.shape)
            fake = self._find(base).fake if tensor is base else tensor
            self._traced[id(tensor)] = _Traced(tensor, fake, Contents(shown, contents.storage, contents, view))
        return out

    def _mutate(self, op: Op, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """`x.add_(y)` and `add(x, y, out=x)` write what `add` gives."""
        keywords, name = dict(keywords), op.overloadpacket.__name__
        written = [each.name for each in op._schema.arguments if each.alias_info and each.alias_info.is_write]
        name = name.replace("__i", "__") if name.endswith("__") else name.removesuffix("_")
        if written not in (["self"], ["out"]) or not hasattr(torch.ops.aten, name):
            raise _unsupported(op, "in place")
        target = keywords.pop("out") if "out" in keywords else arguments[0]
        if not torch.is_tensor(target):
            raise _unsupported(op, "in place")
        with self:
            result = getattr(torch.ops.aten, name)(*arguments, **keywords)
        if result.shape != target.shape:
            raise _unsupported(op, "where it changes the shape of a tensor")
        return self._write(target, converted(self.read(result), target))

    def _write(self, target: torch.Tensor, new: Array) -> torch.Tensor:
        contents = self.contents(target)
        if not torch.is_grad_enabled() and not contents.storage.is_constant:
            contents.write(with_derivative(new, contents.read()), detaches_rest=False)
        else:
            is_stopped = self._stopped is not None and id(target) in self._stopped
            contents.write(new, detaches_rest=is_stopped and not contents.storage.is_constant)
            contents.storage.is_constant &= self._is_constant
        return target

    def _draw(self, op: Op, arguments: Sequence[Any], keywords: dict[str, Any]) -> torch.Tensor:
        """Random numbers are an argument of the program, which PyTorch draws for each call."""
        out, name = self._shapes(op, arguments, keywords), op.overloadpacket.__name__
        if not all(map(is_static, out.shape)):
            raise refusal(f"the random numbers of {op.overloadpacket} need a static shape", "call eval(), for dropout")
        with _disable_current_modes():
            layouts = tree_map_only(torch.Tensor, _with_layout_of, tuple(arguments))
        drawn = self._bind(Draw(name, layouts, keywords), out)
        return self._write(arguments[0], drawn) if name in _DRAWS_IN_PLACE else self._results(out, drawn)

    def _literal(self, tensor: torch.Tensor) -> torch.Tensor:
        """For a real tensor, such as `torch.tensor` makes. It is a constant of the IR unless it is large."""
        if self.is_fake(tensor):
            return tensor
        out = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
        with users_location(), _disable_current_modes():
            self.constants.add(out, tensor.clone())
            if tensor.numel() <= 1:
                array = filled(tensor, tensor.sum().item())
            elif tensor.numel() > _LARGEST_LITERAL or tensor.is_complex():
                array = self._bind(tensor.clone(), tensor)
            else:
                cells = ir.DenseElementsAttr.get(tensor.contiguous().numpy(), type=tensor_type(tensor))
                array = Array.of(build.value("arith.constant", [], cells.type, value=cells), tensor)
        self.hold(out, array, is_constant=True)
        return out

    def __enter__(self) -> Tracer:
        self._entries += 1
        return super().__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._entries -= 1
        super().__exit__(*exception)


_signature = functools.cache(inspect.signature)


def _fitted(array: Array | None, tensor: torch.Tensor) -> Array | None:
    if array is None or _is_other_size(array, tensor):
        return None
    return converted(reshaped(array, tensor.shape), Form(tensor.shape, tensor.dtype))


def _is_other_size(array: Array, tensor: torch.Tensor) -> bool:
    """As are the statistics that a batch norm saves for autograd, which some of its forms leave empty."""
    return all(map(is_static, [*array.shape, *tensor.shape])) and math.prod(array.shape) != tensor.numel()


def _with_layout_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided([*map(int, tensor.shape)], [*map(int, tensor.stride())], dtype=tensor.dtype)


def _unsupported(op: Op, detail: str = "") -> Exception:
    message = " ".join(filter(None, [f"PyTorch's op {op.overloadpacket} is not supported", detail]))
    return refusal(message, "write it with other ops, or compute it beforehand and pass the result")
