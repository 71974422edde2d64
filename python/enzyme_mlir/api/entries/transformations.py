"""Transformations, as plain data that knows how to build the body of an entry function.

The entry takes the function's arguments, then `extras`. It returns a tree, whose shape the Python call has too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.primal import Primal, define, mark_distinct, require_sizes
from enzyme_mlir.api.entries.storage import Storage, can_view
from enzyme_mlir.api.entries.values import Tree, one_or_all
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError

Positions = int | tuple[int, ...]


def as_tuple(positions: Positions) -> tuple[int, ...]:
    """One position or several, as a tuple."""
    return positions if isinstance(positions, tuple) else (positions,)


@dataclass(frozen=True)
class Transformation:
    """What an entry does with the user's function. It is part of the cache's key."""

    label: ClassVar[str]
    """Ends the name of the entry."""
    in_place: ClassVar[bool] = False
    allows_overlap: ClassVar[bool] = True
    pauses: ClassVar[bool] = False
    returns_indices: ClassVar[bool] = False
    """The integers among its results are its own, and not the function's outputs."""

    def inputs(self, primal: Primal) -> list[ir.Type]:
        return [*primal.inputs, *self.extras(primal)[1]]

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        """The names and types of the parameters that follow the function's own."""
        return [], []

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        """Build the body of the entry, and return its results."""
        raise NotImplementedError

    def checked(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        """`emit`, on arguments that come from the user."""
        primal.check(arguments[: len(primal.inputs)])
        return self.emit(primal, arguments)


@dataclass(frozen=True)
class Call(Transformation):
    """The function as it is: what it writes, it writes in the caller's arrays."""

    label = "call"
    in_place = True

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        storage = Storage(arguments, primal.type.inputs, ())
        operands = storage.operands(())
        results = [storage.take(result) for result in build.call(primal.function, operands)]
        for position in primal.written:
            if not can_view(operands[position].type):
                values.copy(operands[position], arguments[position])
        storage.release()
        return one_or_all(results)


@dataclass(frozen=True)
class Evaluate(Transformation):
    """The outputs of the function, with the caller's arrays left unchanged."""

    label = "value"

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        return one_or_all(primal.evaluate(arguments))


@dataclass(frozen=True)
class VariedOutputs(Evaluate):
    """Only the outputs that have derivatives."""

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        outputs, varied = primal.evaluate(arguments), primal.varied
        values.release([output for number, output in enumerate(outputs) if number not in varied])
        return tuple(outputs[number] for number in varied)


@dataclass(frozen=True)
class WithOutputs(Transformation):
    """The results of a derivative that does not return the outputs, and then those, from a run of their own."""

    allows_overlap = False
    inner: Transformation

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.inner.label

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        return self.inner.extras(primal)

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        if primal.footprint.varies:
            message = f"has_aux runs '{primal.name}' once more here, and it may give other results each time"
            raise InputError(primal.function.location, message, hint="use grad, jvp or vjp, which run it once")
        return self.inner.emit(primal, arguments), tuple(primal.evaluate(arguments[: len(primal.inputs)]))


@dataclass(frozen=True)
class Derivative(Transformation):
    """A transformation that differentiates with respect to the arguments in `wrt`."""

    wrt: Positions

    def positions(self, primal: Primal) -> tuple[int, ...]:
        """`wrt` as a tuple. Raises if it or the outputs have no derivative."""
        for position in as_tuple(self.wrt):
            if not values.is_differentiable(primal.inputs[position]):
                raise InputError(
                    primal.function.location,
                    f"argument {position} of '{primal.name}' has type {primal.inputs[position]}, so no derivative",
                    hint="name only floats, and arrays of them, in wrt",
                )
        if not primal.float_outputs:
            raise InputError(
                primal.function.location,
                f"'{primal.name}' has no output that is a float",
                hint="name the buffers that hold its output: out=(...)",
            )
        return as_tuple(self.wrt)

    def like_wrt(self, items: Sequence[Tree]) -> Tree:
        """A tuple if `wrt` is one, and else the one item."""
        return tuple(items) if isinstance(self.wrt, tuple) else items[0]


@dataclass(frozen=True)
class Gradient(Derivative):
    """`Program.grad`."""

    label = "grad"
    with_outputs: ClassVar[bool] = False

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt, (output, *others) = self.positions(primal), primal.float_outputs
        if others or set(values.shape_of(output)) - {1} or isinstance(values.element_of(output), ir.ComplexType):
            found = ", ".join(map(str, primal.float_outputs))
            raise InputError(
                primal.function.location,
                f"a gradient needs one real number as output, and '{primal.name}' gives ({found})",
                hint="use jacobian or vjp",
            )
        seed = values.ones(output)
        outputs, gradients = primal.reverse(arguments, [seed], wrt, with_outputs=self.with_outputs)
        values.release([seed])
        return (one_or_all(outputs), self.like_wrt(gradients)) if self.with_outputs else self.like_wrt(gradients)


@dataclass(frozen=True)
class ValueAndGradient(Gradient):
    """`Program.value_and_grad`."""

    label = "value_and_grad"
    with_outputs = True


@dataclass(frozen=True)
class GradientAndAux(ValueAndGradient):
    """`Program.grad` with `has_aux`."""

    label = "grad"


@dataclass(frozen=True)
class Pullback(Derivative):
    """Both sweeps in one call, which takes the adjoints of the outputs after the arguments."""

    label = "pullback"

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        return [f"adjoint{number}" for number in range(len(primal.float_outputs))], primal.float_outputs

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt, count, results = self.positions(primal), len(primal.inputs), len(primal.type.results)
        arguments, adjoints = arguments[:count], arguments[count:]
        unknown_yet = {}
        for number, (output, adjoint) in enumerate(zip(primal.varied, adjoints, strict=True)):
            message = f"adjoint {number} must have its output's shape"
            if output >= results:
                require_sizes(adjoint, values.sizes(arguments[primal.out[output - results]]), message)
            elif build.DYNAMIC in values.shape_of(adjoint.type):
                unknown_yet[output] = message
                arguments += values.sizes(adjoint)
        primal = primal.expecting_shapes(unknown_yet) if unknown_yet else primal
        return self.like_wrt(primal.reverse(arguments, adjoints, wrt, with_outputs=False)[1])


@dataclass(frozen=True)
class Taped(Derivative):
    """A pullback that stops after its first sweep, and is told the adjoints then. The back end cuts it in two."""

    label = "vjp"
    pauses = True

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt, token = self.positions(primal), values.ones(ir.F64Type.get())
        if primal.footprint.keeps_buffers:
            message = f"'{primal.name}' may leave a buffer that it makes in a global, where a tape cannot keep it"
            raise InputError(primal.function.location, message, hint="make it in another function, and call that first")
        unwanted = [i for i in primal.out if i not in wrt and values.is_differentiable(primal.inputs[i])]
        active = [*wrt, *unwanted, len(arguments)]
        _, gradients = primal.pausing().reverse([*arguments, token], [token], active, with_outputs=False)
        values.release(gradients[len(wrt) :])
        return self.like_wrt(gradients[: len(wrt)])


@dataclass(frozen=True)
class Pushforward(Derivative):
    """`Program.jvp`."""

    label = "jvp"

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        wrt, names = self.positions(primal), primal.argument_names
        return [f"{names[position]}_tangent" for position in wrt], [primal.inputs[position] for position in wrt]

    def tangents(self, primal: Primal, arguments: list[ir.Value]) -> dict[int, ir.Value]:
        tangents = dict(zip(self.positions(primal), arguments[len(primal.inputs) :], strict=True))
        for position, tangent in tangents.items():
            message = f"the tangent of argument {position} must have that argument's shape"
            require_sizes(tangent, values.sizes(arguments[position]), message)
        return tangents

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        tangents = self.tangents(primal, arguments)
        return tuple(map(one_or_all, primal.forward(arguments[: len(primal.inputs)], tangents, with_outputs=True)))


@dataclass(frozen=True)
class HessianProduct(Pushforward):
    """Forward mode over reverse mode."""

    label = "hvp"
    allows_overlap = False

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        tangents, gradient = self.tangents(primal, arguments), as_function(primal, Gradient(self.wrt))
        return self.like_wrt(gradient.forward(arguments[: len(primal.inputs)], tangents, with_outputs=False)[1])


def as_function(primal: Primal, transformation: Transformation) -> Primal:
    """A transformed function, to transform again."""
    name, inputs = f"{primal.name}_{transformation.label}", transformation.inputs(primal)
    function, _ = define(primal.symbols, name, inputs, lambda given: transformation.emit(primal, given))
    mark_distinct(function)
    return replace(primal, function=function, written=(), out=(), overlaps=(), aux=())
