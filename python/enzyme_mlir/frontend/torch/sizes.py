"""Dynamic sizes. Each is a symbol to PyTorch, which notes whatever the traced code assumes about it.

`if x.shape[0] > 4` takes the example's branch, so the program then checks that condition at each call. PyTorch itself
takes a size that may be 1 to be larger, since its ops give the same either way. That is not checked.
"""

from __future__ import annotations

import itertools
import sys
import traceback
from collections.abc import Sequence
from typing import Any

import torch
from mlir import ir
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from enzyme_mlir.frontend.torch.arrays import Array, Size, formula, is_static
from enzyme_mlir.frontend.torch.scalars import SCOPE, Scalar, evaluate
from enzyme_mlir.frontend.torch.source import is_users, refusal
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.support.errors import ArgumentError

_DEPTH_OF_A_TEST = 6
"""The most frames of PyTorch between an `if` and `evaluate_sym_node`."""


class _Facts(ShapeEnv):
    """Also notes each test of a size that the user's own code branches on, even if PyTorch thinks that it knows."""

    def __init__(self) -> None:
        super().__init__(allow_scalar_outputs=False, allow_dynamic_output_shape_ops=False)
        self.branches: list[Any] = []

    def evaluate_sym_node(self, sym_node: Any, *arguments: Any, **keywords: Any) -> Any:
        answer = super().evaluate_sym_node(sym_node, *arguments, **keywords)
        frames = itertools.islice(traceback.walk_stack(sys._getframe()), _DEPTH_OF_A_TEST)
        if any(f.f_code.co_name == "__bool__" and f.f_back and is_users(f.f_back) for f, _ in frames):
            self.branches.append(sym_node.expr if answer else ~sym_node.expr)
        return answer

    def assumptions(self) -> list[Any]:
        own = [
            guard.expr for guard in self.guards if getattr(guard.expr, "rel_op", "") != "!=" or 1 not in guard.expr.args
        ]
        return list(dict.fromkeys([*self.branches, *own]))


class Sizes:
    """Dynamic axes whose examples have the same size share a symbol."""

    def __init__(self, are_any_dynamic: bool) -> None:
        self.facts = _Facts() if are_any_dynamic else None
        self._by_example: dict[int, Size] = {}
        self._names: dict[Any, str] = {}

    def shape_of(self, example: torch.Tensor, path: str, axes: Sequence[int]) -> list[Size]:
        shape: list[Size] = list(example.shape)
        for axis in axes if shape else ():
            if not -len(shape) <= axis < len(shape):
                raise ArgumentError(None, f"dynamic names axis {axis}, but {path} has the shape {tuple(example.shape)}")
            shape[axis] = self._symbol(example.shape[axis])
        return shape

    def _symbol(self, size: int) -> Size:
        assert self.facts is not None
        if size not in self._by_example:
            traced = max(size, 2)  # PyTorch treats 0 and 1 as special.
            symbol = self.facts.create_symbol(traced, ConstantSource(f"size{size}"), DimDynamic.DYNAMIC)
            self._by_example[size] = self.facts.create_symintnode(symbol, hint=traced)
        return self._by_example[size]

    def define(self, argument: Array, path: str) -> None:
        """The first axis that has a symbol gives its value, and the others must agree."""
        values = SCOPE.get().sizes
        for axis, size in enumerate(argument.shape):
            if not is_static(size):
                symbol, name, extent = formula(size), f"{path}.shape[{axis}]", Scalar(build.size(argument.value, axis))
                if symbol in values:
                    build.require((extent == values[symbol]).value, f"{name} must equal {self._names[symbol]}")
                values.setdefault(symbol, extent)
                self._names.setdefault(symbol, name)

    def check_still_open(self) -> None:
        for symbol, value in self.facts.replacements.items() if self.facts else ():
            if value.is_number and symbol in self._names:
                raise refusal(
                    f"{self._names[symbol]} cannot be dynamic: by this point the code has relied on its being {value}",
                    "write x.shape[0] for len(x), and do not loop over that axis",
                )

    def require_assumptions(self) -> None:
        """Check them before anything is computed."""
        self.check_still_open()
        if self.facts is None or not self._names:
            return
        with ir.InsertionPoint.after(defining_op([*SCOPE.get().sizes.values()][-1].value)):
            for condition in self.facts.assumptions():
                spelled = condition.xreplace({symbol: type(symbol)(name) for symbol, name in self._names.items()})
                build.require(evaluate(condition).value, f"the program was traced for sizes with {spelled}")
