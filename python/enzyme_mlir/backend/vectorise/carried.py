"""The kinds of carried value that do not tie a loop to its order, and how each is carried in vectors.

Each keeps a *state* of one or more vectors. It starts wide in the main loop, is narrowed to one register for the
tail, and is finished into the scalars that the original loop would have given.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from mlir import ir

from enzyme_mlir.analysis.reductions import Total
from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.widening import Widener
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, between
from enzyme_mlir.ir.traversal import defining_op, users_of

State = list[ir.Value]


class Carried(Protocol):
    @property
    def positions(self) -> Sequence[int]:
        """Which of the loop's carried values it stands for."""

    def start(self, width: int) -> State: ...

    def enter(self, state: State, widener: Widener) -> None:
        """Say what the carried values are in the body about to be built."""

    def leave(self, state: State, widener: Widener) -> State:
        """The state after that body."""

    def narrow(self, state: State, width: int) -> State: ...

    def finish(self, state: State) -> list[ir.Value]: ...


@dataclass(frozen=True)
class Reduction:
    """A running total: each lane keeps a partial one."""

    loop: Loop
    position: int
    total: Total

    @property
    def positions(self) -> Sequence[int]:
        return [self.position]

    def start(self, width: int) -> State:
        initial = self.loop.initial[self.position]
        return [vectors.insert(initial, vectors.splat(self.total.identity(initial), width), 0)]

    def enter(self, state: State, widener: Widener) -> None:
        widener.values[self.loop.carried[self.position]] = state[0]

    def leave(self, state: State, widener: Widener) -> State:
        return [vectors.blend(widener.mask, widener.vector(self.loop.yielded[self.position]), state[0])]

    def narrow(self, state: State, width: int) -> State:
        return [vectors.fold(state[0], width, self.total.combine)]

    def finish(self, state: State) -> list[ir.Value]:
        return [vectors.extract(self.narrow(state, 1)[0], 0)]


@dataclass(frozen=True)
class Delay:
    """A carried value that is computed without using its old self. It is this iteration's vector, shifted by a lane.

    The state is the previous vector, of which only the last lane counts.
    """

    loop: Loop
    position: int

    @staticmethod
    def at(loop: Loop, position: int) -> Delay | None:
        """A delay, if the next value has already been computed at every use of the carried one."""
        source, passed = loop.yielded[position], {loop.carried[position]}
        while source in loop.carried:
            if source in passed:
                return None
            passed.add(source)
            source = loop.yielded[loop.carried.index(source)]
        if (maker := defining_op(source)) is not None and loop.defines(source):
            for user in users_of(loop.carried[position]):
                if not maker.is_before_in_block([user, *between(user, loop.op)][-1]):
                    return None
        return Delay(loop, position)

    @property
    def positions(self) -> Sequence[int]:
        return [self.position]

    def start(self, width: int) -> State:
        return [vectors.splat(self.loop.initial[self.position], width)]

    def enter(self, state: State, widener: Widener) -> None:
        def shifted() -> ir.Value:
            next_ = widener.vector(self.loop.yielded[self.position])
            return vectors.shuffle(state[0], next_, range(widener.width - 1, 2 * widener.width - 1))

        widener.deferred[self.loop.carried[self.position]] = shifted

    def leave(self, state: State, widener: Widener) -> State:
        next_ = widener.vector(self.loop.yielded[self.position])
        if widener.active is None:
            return [next_]
        return [vectors.splat(vectors.extract(next_, build.integer("subi", widener.active, 1)), widener.width)]

    def narrow(self, state: State, width: int) -> State:
        return [vectors.fold(state[0], width, lambda _, upper: upper)]

    def finish(self, state: State) -> list[ir.Value]:
        return [vectors.extract(state[0], vectors.lanes_of(state[0]) - 1)]
