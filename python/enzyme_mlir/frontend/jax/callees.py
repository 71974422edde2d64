"""One equation of a jaxpr as a function, and JAX's derivatives of it as three more. `rules/given.py` has their forms.

JAX's adjoint of a complex number is the conjugate of ours.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import jax
import jax.numpy as jnp

from enzyme_mlir.frontend.jax.primitives import is_complex, is_float
from enzyme_mlir.support.errors import InputError

Function = Callable[..., Sequence[Any]]
"""From arrays to a list of arrays."""


def trace(function: Function, avals: Sequence[Any]) -> Any:
    """The closed jaxpr of a function."""
    jaxpr = jax.make_jaxpr(function)(*map(example, avals))
    if any(isinstance(constant, jax.core.Tracer) for constant in jaxpr.consts):
        raise InputError(None, "it closes over a traced value, which should be one of its arguments")
    return jaxpr


def example(aval: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)


def _conjugated(arrays: Sequence[Any]) -> list[Any]:
    return [jnp.conj(each) if is_complex(jax.typeof(each)) else each for each in arrays]


@dataclass(eq=False)
class Callee:
    label: str
    """What a message calls it."""
    function: Function
    operands: Sequence[Any]
    """Abstract values, as the `results` are."""
    results: Sequence[Any]
    varied: Sequence[bool]
    """For each operand, whether it may have a derivative. JAX must not be asked for the others'."""
    has_only_reverse: bool = False

    def _of_varied(self, operands: Sequence[Any]) -> Callable[..., tuple[list[Any], list[Any]]]:
        """A function of the varied operands, which gives the results that are floats, and then all of them."""

        def function(*varied: Any) -> tuple[list[Any], list[Any]]:
            given = iter(varied)
            pairs = zip(operands, self.varied, strict=True)
            results = list(self.function(*(next(given) if is_varied else each for each, is_varied in pairs)))
            return [*compress(results, map(is_float, self.results))], results

        return function

    @functools.cached_property
    def forward(self) -> Any:
        """Where JAX has only a reverse rule, this is that rule's transpose."""
        floats = [*map(is_float, self.operands)]

        def forward(*given: Any) -> list[Any]:
            operands, tangents = given[: len(floats)], compress(given[len(floats) :], compress(self.varied, floats))
            function, primals = self._of_varied(operands), [*compress(operands, self.varied)]
            if self.has_only_reverse:
                outputs, pullback, results = jax.vjp(function, *primals, has_aux=True)
                (derivatives,) = jax.linear_transpose(pullback, outputs)(tuple(tangents))
            else:
                _, derivatives, results = jax.jvp(function, primals, [*tangents], has_aux=True)
            return [*results, *derivatives]

        return trace(forward, [*self.operands, *compress(self.operands, floats)])

    @functools.cached_property
    def _halves(self) -> tuple[Any, Any]:
        """The first half, and the structure of the pullback whose leaves are its residuals."""
        structures = []

        def augment(*operands: Any) -> list[Any]:
            _, pullback, results = jax.vjp(self._of_varied(operands), *compress(operands, self.varied), has_aux=True)
            residuals, structure = jax.tree.flatten(pullback)
            structures.append(structure)
            return [*results, *residuals]

        return trace(augment, self.operands), structures[0]

    @property
    def augment(self) -> Any:
        return self._halves[0]

    @property
    def reverse(self) -> Any:
        residuals = self.augment.out_avals[len(self.results) :]

        def reverse(*given: Any) -> list[Any]:
            pullback = self._halves[1].unflatten(given[: len(residuals)])
            gradients = iter(_conjugated(pullback(_conjugated(given[len(residuals) :]))))
            floats = [pair for pair in zip(self.operands, self.varied, strict=True) if is_float(pair[0])]
            return [next(gradients) if is_varied else jnp.zeros(aval.shape, aval.dtype) for aval, is_varied in floats]

        return trace(reverse, [*residuals, *filter(is_float, self.results)])


class Boundary(Callee):
    """A complex argument or result of the program. An adjoint that crosses it changes between our form and JAX's."""

    def __init__(self, aval: Any) -> None:
        super().__init__("a complex argument or result", lambda z: [z], [aval], [aval], [True])

    @property
    def reverse(self) -> Any:
        return trace(lambda adjoint: _conjugated([adjoint]), self.results)
