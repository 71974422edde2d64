"""A function and its derivatives of every order, and the rules that differentiate each into others of them.

The derivative of order k is linear in each of k + 1 *slots*. Slot 0 is for adjoints `w` of the outputs, and each other
slot for tangents of the arguments. An operation takes the arguments and vectors for all slots but one. What fits that
open slot is its result.

    order   open    takes           gives
    0       0       x               f(x)
    1       0       x, u            f'(x) u
    1       1       x, w            w f'(x)
    2       2       x, u, w         w f''(x) u

So to differentiate by `x` is to add a slot, and to transpose is to open another one. A slot lists only the arguments
or outputs that take part: a zero is an absence, which no infinite factor can turn into a NaN.

The function can also be *recorded*, and then gives a ticket for its tape too. A first derivative of that run takes
the ticket after the arguments.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.nesting import Nested
from enzyme_mlir.api.entries.transformations import Evaluate, Pushforward
from enzyme_mlir.api.integrations.function import Function
from enzyme_mlir.support.errors import DifferentiationError

Apply = Callable[["Operation", list[Any]], Sequence[Any]]
"""A framework's way to run an operation on its arrays."""
_Vectors = dict[int, dict[int, Any]]
"""By slot, and then by the number of the argument or output."""


@dataclass(frozen=True)
class Operation:
    function: Function
    slots: tuple[tuple[int, ...], ...]
    open: int = 0
    taped: tuple[int, ...] = ()
    """The arguments for which the run is recorded."""
    with_outputs: bool = False
    """The outputs come before their tangents, from the same run. Such an operation has no derivatives."""

    @staticmethod
    def of(function: Function) -> Operation:
        return Operation(function, (function.floats,))

    @property
    def order(self) -> int:
        return len(self.slots) - 1

    @property
    def records(self) -> bool:
        return not self.order and bool(self.taped)

    @property
    def pulls_back(self) -> bool:
        """Whether a tape serves it."""
        return self.order == self.open == 1 and {*self.slots[1]} <= {*self.taped}

    @property
    def omits_outputs(self) -> bool:
        return self.slots[0] != self.function.floats

    @property
    def has_effects(self) -> bool:
        """Whether a framework must neither repeat it nor merge it with another."""
        return self.function.footprint.varies and (self.with_outputs or not self.order)

    def results_like(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
        """For each result but a ticket, the item of the argument or output that it resembles."""
        derivatives = [(arguments if self.open else outputs)[i] for i in self.slots[self.open]] if self.order else []
        return [*(outputs if self.with_outputs or not self.order else ()), *derivatives]

    def vectors_like(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
        """The same for each tangent and adjoint among the operands."""
        return [(arguments if slot else outputs)[i] for slot in self._given_slots for i in self.slots[slot]]

    @property
    def result_types(self) -> list[np.dtype]:
        return self.results_like(self.function.argument_types, self.function.output_types)

    def result_shapes(self, operand_shapes: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        given = operand_shapes[: len(self.function.argument_types)]
        return self.results_like(given, () if self.open else self.function.output_shapes(given))

    def compile(self) -> Compiled:
        """The entry that computes it without a tape, from the operands other than the ticket."""
        function, footprint = self.function, self.function.footprint
        if self.with_outputs or not self.order:
            return function.compile(Pushforward(self.slots[1]) if self.order else Evaluate())
        if footprint.varies or (not footprint.is_repeatable and (self.taped or self.order > 1)):
            raise self._refusal()
        nested = Nested(self.slots[0], self.slots[1:], self.open - 1 if self.open else None)
        return function.compile(nested, strong_zero=bool(self.open) and self.omits_outputs)

    def _refusal(self) -> DifferentiationError:
        return DifferentiationError(
            self.function.position,
            f"this derivative would run '{self.function.name}' again, and it may then give other outputs",
            notes=["it uses a mutable global, or calls an unknown function"],
            hint="take one first derivative, or pass what changes as an argument",
        )

    # The rules. `saved` is the operands, and then the ticket if the operation records.

    def recording(self, is_active: Sequence[bool]) -> Operation:
        """The operation to run in place of this one, if reverse mode will follow for these operands."""
        if self.order or self.taped:
            return self
        if self.function.on_gpu and not self.function.footprint.is_repeatable:  # No tape is kept there.
            raise self._refusal()
        return self if self.function.on_gpu else replace(self, taped=self._floats_among(is_active))

    def forward(self, apply: Apply, operands: list[Any], tangents: Sequence[Any]) -> tuple[Sequence[Any], list[Any]]:
        """The results and their tangents, from one run if this is the function itself. None stands for a zero."""
        wrt = self._floats_among(each is not None for each in tangents)
        if self.order or self.taped or not wrt:
            results = apply(self, operands)
            return results, self.tangents(apply, self.saved(operands, results), tangents)
        fused = Operation(self.function, (*self.slots, wrt), with_outputs=True)
        results, count = apply(fused, [*operands, *(tangents[i] for i in wrt)]), len(self.function.output_types)
        return results[:count], self._per_result(dict(zip(self.slots[0], results[count:], strict=True)))

    def saved(self, operands: Sequence[Any], results: Sequence[Any]) -> list[Any]:
        return [*operands, results[-1]] if self.records else [*operands]

    def tangents(self, apply: Apply, saved: Sequence[Any], tangents: Sequence[Any]) -> list[Any]:
        """The tangent of each result, from that of each operand."""
        vectors, changes = self._vectors(saved), self._vectors(tangents)
        changes[len(self.slots)] = {i: tangents[i] for i in self._floats_among(itertools.repeat(True))}
        terms = [
            self._sibling(apply, saved, {**vectors, slot: present}, self.open, self.slots[self.open])
            for slot, change in changes.items()
            if (present := {i: each for i, each in change.items() if each is not None})
        ]
        numbers = self.slots[self.open] if terms else ()
        return self._per_result({i: functools.reduce(operator.add, (term[i] for term in terms)) for i in numbers})

    def adjoints(
        self, apply: Apply, saved: Sequence[Any], adjoints: Sequence[Any], wanted: Sequence[bool]
    ) -> list[Any]:
        """The adjoint of each operand that is `wanted`, from that of each result."""
        pairs = zip(self._result_numbers, adjoints, strict=True)
        seeds = {i: each for i, each in pairs if each is not None and i in self.slots[self.open]}
        vectors, found = {**self._vectors(saved), self.open: seeds}, dict[int, Any]()
        places = self._vectors(range(len(wanted)))
        places[len(self.slots)] = {i: i for i in self._floats_among(wanted)}
        for slot, place in places.items():
            if seeds and (numbers := tuple(i for i in place if wanted[place[i]])):
                others = {other: each for other, each in vectors.items() if other != slot}
                found |= {place[i]: it for i, it in self._sibling(apply, saved, others, slot, numbers).items()}
        return [*map(found.get, range(len(wanted)))]

    def _floats_among(self, flags: Iterable[bool]) -> tuple[int, ...]:
        pairs = enumerate(zip(self.function.argument_types, flags, strict=False))
        return tuple(i for i, (dtype, flag) in pairs if flag and is_float(dtype))

    @property
    def _result_numbers(self) -> Sequence[int]:
        if self.with_outputs:
            raise self._refusal()
        return self.slots[self.open] if self.order else range(len(self.function.output_types) + self.records)

    def _per_result(self, derivatives: dict[int, Any]) -> list[Any]:
        return [*map(derivatives.get, self._result_numbers)]

    @property
    def _given_slots(self) -> list[int]:
        """In the order of the operands: the adjoints stand in the place of the open slot."""
        return [0 if slot == self.open else slot for slot in range(1, len(self.slots))]

    def _vectors(self, operands: Sequence[Any]) -> _Vectors:
        rest = iter(operands[len(self.function.argument_types) + bool(self.taped) :])
        return {slot: {i: next(rest) for i in self.slots[slot]} for slot in self._given_slots}

    def _sibling(
        self, apply: Apply, saved: Sequence[Any], vectors: _Vectors, open_: int, numbers: tuple[int, ...]
    ) -> dict[int, Any]:
        """Apply the derivative of the same run that takes these vectors, and has `numbers` in its open slot."""
        slots = tuple(numbers if slot == open_ else tuple(vectors[slot]) for slot in range(len(vectors) + 1))
        sibling = Operation(self.function, slots, open_, self.taped if len(slots) == 2 else ())
        own = saved[: len(self.function.argument_types) + bool(sibling.taped)]
        given = [each for slot in sibling._given_slots for each in vectors[slot].values()]
        return dict(zip(numbers, apply(sibling, [*own, *given]), strict=True))
