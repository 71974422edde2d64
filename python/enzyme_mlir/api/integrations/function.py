"""A function as PyTorch and JAX think of one: flat lists of arrays in and out, and no two that share memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.entries.transformations import Evaluate
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.api.pullbacks import Pullback
from enzyme_mlir.backend.calling.executable import dtype_of


class Function:
    """A derivative is compiled when it is first asked for, for just the arguments that need it."""

    def __init__(self, program: Program, name: str, options: Options) -> None:
        self.program, self.name, self.options = program, name, options
        self._evaluate = program._compile(program._recipe(name, Evaluate(), options))
        self.interface = self._evaluate._interface
        self.footprint = self.interface.footprint
        self.are_floats = [is_float(dtype_of(output)) for output in self.interface.outputs]

    def evaluate(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        return self._typed(self._evaluate(*self._apart(arguments)))

    def pushforward(self, arguments: Sequence[Any], tangents: dict[int, Any]) -> tuple[list[np.ndarray], ...]:
        """The outputs, and the tangent of each that is a float."""
        jvp = self.program.jvp(self.name, tuple(tangents), **self.options)
        outputs, derivatives = jvp(*self._apart(arguments), *tangents.values())
        return self._typed(outputs), _arrays(derivatives)

    def record(self, arguments: Sequence[Any], wrt: Sequence[int]) -> tuple[list[np.ndarray], Run]:
        """Run the function and keep its tape. Returns the outputs, and the `Run` that can pull adjoints back."""
        # Which outputs will have no adjoint, only the reverse sweep learns. Then it is too late to run this again.
        return self._record(arguments, wrt, strong_zero=sum(self.are_floats) > 1 and not self.footprint.is_pure)

    def _record(
        self, arguments: Sequence[Any], wrt: Sequence[int], *, strong_zero: bool
    ) -> tuple[list[np.ndarray], Run]:
        options: Options = {**self.options, "strong_zero": True} if strong_zero else self.options
        vjp = self.program.vjp(self.name, tuple(wrt), **options)
        found, pullback = vjp(*self._apart(arguments))
        outputs = self._typed(found)
        blanks = [(each.shape, each.dtype) for each in outputs if is_float(each.dtype)]
        return outputs, Run(self, pullback, wrt, blanks, vjp.peak_bytes)

    def _typed(self, outputs: Any) -> list[np.ndarray]:
        """The outputs as arrays of their own dtypes. A Python `int` has lost its width."""
        flat = [] if outputs is None else leaves(outputs)
        return [np.asarray(each, dtype_of(output)) for each, output in zip(flat, self.interface.outputs, strict=True)]

    def _apart(self, arguments: Sequence[Any]) -> list[Any]:
        """Copy the arrays that the function writes, so that none of them overlaps another argument."""
        written = self.interface.written
        return [
            each.copy() if i in written and isinstance(each, np.ndarray) else each for i, each in enumerate(arguments)
        ]


@dataclass(frozen=True, eq=False)
class Run:
    """One call, with its tape."""

    function: Function
    pullback: Pullback
    wrt: Sequence[int]
    blanks: list[tuple[tuple[int, ...], np.dtype]]
    """The shape and type of each float output."""
    tape_bytes: int

    @property
    def arguments(self) -> list[Any]:
        """Copies, which nobody may change."""
        return self.pullback._arguments

    def pull_back(self, adjoints: Sequence[np.ndarray | None]) -> list[np.ndarray]:
        """Takes an adjoint, or None, for each float output.

        An absent one is a zero that no infinite factor may turn into a NaN. That takes `strong_zero`, which is slower.
        """
        seeds = [np.zeros(*blank) if each is None else each for each, blank in zip(adjoints, self.blanks, strict=True)]
        gradients = _arrays(self.pullback(*seeds))
        may_be_spoilt = self.function.footprint.is_pure and any(each is None for each in adjoints)
        if may_be_spoilt and any(np.isnan(each).any() for each in gradients):
            return _arrays(self.function._record(self.arguments, self.wrt, strong_zero=True)[1].pullback(*seeds))
        return gradients


def _arrays(tree: Any) -> list[np.ndarray]:
    return [np.asarray(leaf) for leaf in leaves(tree)]


class Adapter:
    """What `to_torch` and `to_jax` return.

    Like a Python function, it is never copied. Its pickle is the call that made it.
    """

    def __init__(self, name: str, call: Callable[..., Any], make: Callable[[], Adapter]) -> None:
        self.__name__, self._call, self._make = name, call, make

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    def __reduce__(self) -> tuple[object, ...]:
        return self._make, ()

    def __deepcopy__(self, memo: object) -> Adapter:
        return self
