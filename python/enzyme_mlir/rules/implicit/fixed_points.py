"""Expanding a loop that iterates to a fixed point. Its *state* is the floats that it carries and the arrays it writes.

    while ...: x = g(x, p)         start = x
                                   x = loop(x, p)                                 {enzyme.solver}
                                   root, moves = probe(x, p)                      {enzyme.solver}
                                   residual(root, r, start, moves, p)             {enzyme.root}
                                   x gets the derivative of `root` where it moves, and of `start` elsewhere

The residual is x - G(x). G makes an even number of trips on a private copy of the state, so that buffers which are
swapped are back in their places. A cell that G leaves as it is, such as one on a boundary, has no equation: it is a
parameter. The probe finds these cells by disturbing the state. It takes the root from one more run of G, which fills
the scratch arrays even if the loop has not run at all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace as changed

from mlir import ir

from enzyme_mlir.analysis.program import Program
from enzyme_mlir.interfaces.values import is_continuous, is_reference, zero_like
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import ValueMap, clone, replace
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, captured_by, constant_of, defining_op, users_of
from enzyme_mlir.ir.views import MEMREF_VIEWS
from enzyme_mlir.prepare.copies import PreparedCopies
from enzyme_mlir.rules.implicit.numbers import Array, Number, fold, noise, vector_type, vectors
from enzyme_mlir.rules.implicit.settings import Settings, entries_of
from enzyme_mlir.rules.implicit.steps import Trips, silence
from enzyme_mlir.rules.implicit.unknowns import Extent, Layout, add_residual, call_residual, call_solver, filling
from enzyme_mlir.support.errors import InputError

SUBJECT = "the fixed-point loop"
PREFIX = "fixed_point."
"""Starts the names of the functions that are made of a loop."""
_DISTURBANCE = 1e-3
_REPEATED = (*MEMREF_VIEWS, VIEW, "llvm.getelementptr", "arith.constant", "llvm.mlir.addressof")


def expand_loop(
    loop: ir.Operation, symbols: Symbols, extents: dict[ir.Value, Extent] | None = None
) -> list[ir.Operation]:
    """Replace a loop that is marked `enzyme.fixed_point`, and return the new functions that hold copies of its body.

    `extents` are the C arrays that it writes: pointers from outside, or initial values of those that it carries.
    """
    settings = Settings.checked(entries_of(marks.FIXED_POINT.of(loop), loop.location), loop.location)
    marks.FIXED_POINT.remove(loop)
    with ir.InsertionPoint(loop), loop.location:
        expansion = _Expansion(loop, symbols, extents or {})
        results = expansion.build(changed(settings, subject=SUBJECT))
    replace(loop, results)
    return expansion.functions


class _Expansion:
    """The new functions take the loop's `_inputs`. A reference that it carries goes as its place among the `_pool`."""

    def __init__(self, loop: ir.Operation, symbols: Symbols, extents: dict[ir.Value, Extent]) -> None:
        self._trips = trips = Trips(loop)
        self._loop, self._symbols, self._extents = loop, symbols, extents
        self._pool = [value for value in dict.fromkeys(trips.initial) if is_reference(value.type)]
        floats = [position for position, value in enumerate(trips.header) if is_continuous(value.type)]
        self._floats = [position for position in floats if trips.sources(trips.following(position))]
        """Those that are undefined while the loop goes on only take a value out of it."""
        self._check_references()
        self._tagged: list[int] = []
        """The results that are a constant after some exits."""
        self._places = [*map(self._state_of, range(len(loop.results)))]
        self._inputs: list[ir.Value] = []
        self._repeated: list[ir.Operation] = []
        """What the functions do again, so that a view of the state becomes one of their copy of it."""
        for value in (*loop.operands, *captured_by(loop), *extents):
            self._take(value)
        self.functions = [self._define_solver()]
        self._arrays = [*extents] or self._written_buffers()

    def _check_references(self) -> None:
        trips = self._trips
        carried = [
            trips.sources(trips.following(n)) for n, value in enumerate(trips.header) if is_reference(value.type)
        ]
        returned = [trips.sources(value) for value in self._loop.results if is_reference(value.type)]
        if not all(sources <= {*trips.header, *self._pool} for sources in (*carried, *returned)):
            message = "a fixed-point loop may swap its arrays, but this one moves on to others"
            raise InputError(self._loop.location, message, hint="allocate them before the loop")

    def _take(self, value: ir.Value) -> None:
        op = defining_op(value)
        if value in self._inputs or (op is not None and any(op == each for each in self._repeated)):
            return
        if op is None or value in self._pool or value in self._extents or not self._can_repeat(op):
            self._inputs.append(value)
            return
        for operand in op.operands:
            self._take(operand)
        self._repeated.append(op)

    def _can_repeat(self, op: ir.Operation) -> bool:
        """A variable of C that only the loop uses is its scratch space."""
        if op.name == "llvm.alloca":
            return constant_of(op.operands[0]) is not None and self._is_private(op.result)
        return op.name in _REPEATED

    def _is_private(self, pointer: ir.Value) -> bool:
        return all(
            any(self._loop == each for each in ancestors(user))
            or (user.name == "llvm.getelementptr" and self._is_private(user.result))
            for user in users_of(pointer)
        )

    def _inside(self, inputs: Sequence[ir.Value]) -> ValueMap:
        """What stands for each value from outside the loop, in a function that has these inputs."""
        outside = dict(zip(self._inputs, inputs, strict=True))
        for op in self._repeated:
            clone(op, outside)
        return outside

    def _encode(self, value: ir.Value, outside: ValueMap) -> ir.Value:
        if not is_reference(value.type):
            return value
        place = build.index(0)
        for number, each in enumerate(self._pool):
            if each.type == value.type:
                place = build.select(_is_same(value, outside[each]), build.index(number), place)
        return place

    def _decode(self, code: ir.Value, type_: ir.Type, outside: ValueMap) -> ir.Value:
        if not is_reference(type_):
            return code
        (_, value), *others = [(number, outside[each]) for number, each in enumerate(self._pool) if each.type == type_]
        for number, each in others:
            value = build.select(build.compare("eq", code, number), each, value)
        return value

    def _define_solver(self) -> ir.Operation:
        """It returns the loop's results, a header, and a flag for each result that is `_tagged`."""
        values = (*self._loop.results, *self._trips.header)
        codes = [ir.IndexType.get() if is_reference(each.type) else each.type for each in values]
        codes += [llvm.integer(1)] * len(self._tagged)
        function = self._symbols.add_function(f"{PREFIX}loop", build.types_of(self._inputs), codes)
        with ir.InsertionPoint(body_of(function)):
            results, header = self._trips.run(outside := self._inside(list(body_of(function).arguments)))
            build.op("func.return", [self._encode(each, outside) for each in (*results, *header)])
        return function

    def _written_buffers(self) -> list[ir.Value]:
        types = enumerate(build.types_of(self._inputs))
        if not (
            buffers := [n for n, each in types if isinstance(each, ir.MemRefType) and is_continuous(each.element_type)]
        ):
            return []
        prepared = PreparedCopies(self._symbols)
        try:
            summary = Program(prepared.definition, prepared.callees_first).summary(name_of(self.functions[0]))
        finally:
            prepared.discard()
        return [self._inputs[n] for n in buffers if summary.arguments[n] in summary.writes]

    def _state_of(self, number: int) -> int | None:
        """Which of the carried floats a result is, at the fixed point."""
        trips, result = self._trips, self._loop.results[number]
        for place, position in enumerate(self._floats if is_continuous(result.type) else ()):
            sources = trips.sources(result, alike := trips.alike(position))
            if sources & alike and all(map(trips.is_constant, sources - alike)):
                if sources - alike:
                    trips.tag(result, position)
                    self._tagged.append(number)
                return place
        return None

    def build(self, settings: Settings) -> list[ir.Value]:
        """Build what replaces the loop, and return its results."""
        trips, count = self._trips, len(self._loop.results)
        initial = [trips.initial[position] for position in self._floats]
        state = [*(each if trips.sources(each) else zero_like(each) for each in initial), *self._arrays]
        layout, places = Layout.of(state, self._extents), self._places
        unknowns = [self._inputs.index(each) for each in self._arrays]
        unknowns += [len(self._inputs) + n for n, place in enumerate(places) if place is not None]
        unknowns += [len(self._inputs) + count + position for position in range(len(trips.header))]
        with vectors(6, layout.size) as (start, final, root, point, value, moves):
            layout.gather(state, start)
            returned = call_solver(self.functions[0], self._inputs, unknowns)
            results, header = returned[:count], returned[count : count + len(trips.header)]
            is_state = dict(zip(self._tagged, returned[count + len(header) :], strict=True))
            state[: len(self._floats)] = [header[position] for position in self._floats]
            layout.require_shapes(state, f"{SUBJECT} must keep the shapes of its tensors")
            layout.gather(state, final)
            layout.hide(state)

            others = [each for position, each in enumerate(header) if position not in self._floats]
            parameters = [*layout.sizes, *others, *(each for each in self._inputs if each not in self._arrays)]
            step, types = self._define_step(layout, parameters), build.types_of(parameters)
            vectors_ = [each.value for each in (root, moves, point, value, final, start)]
            call_solver(_define_probe(step, types, layout.bits, self._symbols), [*vectors_, *parameters], range(4))
            residual = _define_residual(step, types, self._symbols)
            call_residual(residual, root, [moves.value, start.value, *parameters], changed(settings, bits=layout.bits))

            def settled(i: Number) -> Number:
                return (moves[i] > 0).choose(value[i] + (root[i] - point[i]), start[i])

            for part, array in zip(layout.parts[len(self._floats) :], self._arrays, strict=True):
                part.write(settled, array)
            for number, (place, old) in enumerate(zip(places, self._loop.results, strict=True)):
                if place is not None:
                    layout.parts[place].read(results[number], value.__setitem__)
                    results[number] = layout.parts[place].make(settled, [])
                if number in is_state:
                    results[number] = build.select(is_state[number], results[number], returned[number])
                results[number] = self._decode(results[number], old.type, {each: each for each in self._pool})
        return results

    def _define_step(self, layout: Layout, parameters: Sequence[ir.Value]) -> ir.Operation:
        """G(x, out, parameters)."""
        function = add_residual(self._symbols, f"{PREFIX}step", build.types_of(parameters))
        self.functions.append(function)
        with filling(function) as (x, out, *rest):
            given = iter(rest)
            layout = layout.with_sizes([next(given) for _ in layout.sizes])
            with layout.copies(Array(x).__getitem__) as state:
                floats, arrays = iter(state), state[len(self._floats) :]
                codes = [next(floats if n in self._floats else given) for n in range(len(self._trips.header))]
                private = dict(zip(self._arrays, arrays, strict=True))
                outside = self._inside([private[each] if each in private else next(given) for each in self._inputs])
                types = build.types_of(self._trips.header)
                header = [self._decode(code, type_, outside) for code, type_ in zip(codes, types, strict=True)]
                for _ in range(math.lcm(2, len(self._pool) or 1)):
                    header = self._trips.step(header, outside)
                layout.gather([*(header[position] for position in self._floats), *arrays], Array(out))
        silence(function)
        return function


def _is_same(one: ir.Value, other: ir.Value) -> ir.Value:
    if llvm.is_pointer(one.type):
        return llvm.compare_pointers("eq", one, other)
    offsets = [build.layout_of(each)[0] for each in (one, other)]
    return build.integer("andi", build.is_same_allocation(one, other), build.compare("eq", *offsets))


def _define_probe(step: ir.Operation, types: Sequence[ir.Type], bits: int, symbols: Symbols) -> ir.Operation:
    """It writes its first four vectors. `point` and `value` are copies of `root` and `final` with no derivatives."""
    function = add_residual(symbols, f"{PREFIX}probe", [*[vector_type()] * 4, *types])
    with filling(function) as arguments:
        (root, moves, point, value, final, start), parameters = map(Array, arguments[:6]), arguments[6:]

        def disturbed(i: Number) -> Number:
            size = final[i].is_finite().choose(final[i], 0.0)
            moved = (size + _DISTURBANCE * abs(noise(i)) * (abs(size) + 1)).value
            if bits == 32:
                moved = build.value("arith.extf", [build.value("arith.truncf", [moved], ir.F32Type.get())], moved.type)
            return Number(moved)

        value.assign(disturbed)
        build.call(step, [value.value, moves.value, *parameters])
        moves.assign(lambda i: moves[i].equals(value[i]).choose(0.0, 1.0))
        build.call(step, [final.value, root.value, *parameters])
        root.assign(lambda i: (moves[i] > 0).choose(root[i], 0.0))
        point.assign(lambda i: root[i])
        value.assign(lambda i: final[i])

        def count(i: Number, moving: Number, strays: Number) -> list[Number]:
            has_changed = (final[i] < start[i]) | (final[i] > start[i])
            return [moving + moves[i], (has_changed & moves[i].equals(0)).choose(strays + 1, strays)]

        moving, strays = fold(0, root.size, [0.0, 0], count)
        build.require(
            (strays.equals(0) & ((moving > 0) | root.size.equals(0))).value,
            f"the result of {SUBJECT} depends on the path that it took: "
            "its last steps leave alone what it was to compute, so no equation determines that",
        )
    return function


def _define_residual(step: ir.Operation, types: Sequence[ir.Type], symbols: Symbols) -> ir.Operation:
    function = add_residual(symbols, f"{PREFIX}residual", [*[vector_type()] * 2, *types])
    with filling(function) as arguments, vectors(1, Array(arguments[0]).size) as (state,):
        (x, r, moves, start), parameters = map(Array, arguments[:4]), arguments[4:]
        state.assign(lambda i: (moves[i] > 0).choose(x[i], start[i]))
        build.call(step, [state.value, r.value, *parameters])
        r.assign(lambda i: x[i] - (moves[i] > 0).choose(r[i], 0.0))
    return function
