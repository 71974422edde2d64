"""Running a recording in the place of a request.

recording = begin()
X = argument(recording, x)                   an id for each active argument
y, Y = f.recorded(x, X, recording)
for each lane:
    set_shadow(X, dx); link()
    seed(Y, dy); sweep()                     in split mode, this is the second half
end(recording)
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import pairing
from enzyme_mlir.frontend.clang.markers.requests import pick, stack
from enzyme_mlir.frontend.clang.recording import labels
from enzyme_mlir.frontend.clang.recording.labels import FLOATS, Holds, Recording
from enzyme_mlir.frontend.clang.recording.partials import is_float
from enzyme_mlir.frontend.clang.recording.twins import Twin
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.raising.functions import parameter_attribute
from enzyme_mlir.raising.memory.spans import members_in
from enzyme_mlir.support.errors import position_of


class Calls:
    """The `Substitute` for one request. It builds one of its ops."""

    def __init__(self, request: Request, twin: Twin, symbols: Symbols) -> None:
        self._request, self._twin, self._symbols = request, twin, symbols
        self._shadows: list[tuple[ir.Value, ir.Value]] = []
        """The id of each active pointer, with its shadows."""
        self._tangents: list[ir.Value] = []
        self._inputs: list[tuple[ir.Value, ir.Type]] = []
        """The id and the type of each active float among the arguments. `_outputs` has those of the results."""
        self._outputs: list[tuple[ir.Value, ir.Type]] = []
        self._pointers: list[tuple[ir.Value, ir.Value]] = []
        """The id and the value of each pointer among the results whose shadow is wanted."""

    def whole(self, operands: Sequence[ir.Value]) -> list[ir.Value]:
        """Record a call and sweep it."""
        request, remaining = self._request, iter(operands)
        values = self._record(remaining)
        seeds = list(remaining) if request.reverse else self._tangents
        lanes = [[*self._link(lane), *self._sweep(seeds, lane)] for lane in range(request.width)]
        self.recording.run("end")
        found = [stack(each) for each in zip(*lanes, strict=True)]
        shadows, numbers = found[: len(self._pointers)], found[len(self._pointers) :]
        if request.reverse:
            return [*self._results(values, [], []), *numbers]
        return self._results(values, shadows, numbers)

    def first_half(self, operands: Sequence[ir.Value], ticket: ir.Value) -> list[ir.Value]:
        """The tape is the recording. It keeps the ticket, the shadows and the ids for the second half."""
        values = self._record(iter(operands))
        self._link(0)
        for id_, _ in (*self._inputs, *self._outputs):
            self.recording.run("keep", id_)
        self.recording.run("suspend", ticket)
        return [*self._results(values, [], []), self.recording.handle]

    def second_half(self, operands: Sequence[ir.Value]) -> list[ir.Value]:
        """Sweep such a tape."""
        *adjoints, handle = operands
        self.recording, numbers = Recording(self._symbols, handle), itertools.count()
        self.recording.run("resume")

        def kept(types: Sequence[ir.Type], activities: Sequence[Activity]) -> list[tuple[ir.Value, ir.Type]]:
            active = [type_ for type_, activity in zip(types, activities, strict=True) if activity.is_active]
            return [(self.recording.id("kept", next(numbers)), type_) for type_ in active]

        signature = function_type(self._twin.original)
        self._inputs = kept(signature.inputs, self._request.arguments)
        self._outputs = kept(signature.results, self._request.results)
        gradients = self._sweep(adjoints, 0)
        self.recording.run("end")
        return gradients

    def _record(self, operands: Iterator[ir.Value]) -> list[ir.Value]:
        """Take the arguments and their shadows, call the twin, and return what the function does."""
        request, twin = self._request, self._twin
        place = llvm.string(self._symbols, str(position_of(ir.Location.current)))
        handle = llvm.call_library(self._symbols, f"{labels.PREFIX}begin", [place], [llvm.pointer()]).result
        self.recording = Recording(self._symbols, handle)
        arguments = [self._argument(at, activity, operands) for at, activity in enumerate(request.arguments)]
        self._name_arrays()
        self._foresee_shadows()
        passed = [value for value, _ in arguments] + [arguments[at][1] for at in twin.parameters]
        returned = build.call(twin.function, [*passed, handle])
        values, own = returned[: len(request.results)], returned[len(request.results) :]
        for at, label in zip(twin.results, own, strict=True):
            if request.results[at].is_constant:
                continue
            if is_float(values[at]):
                id_ = self.recording.id("as_float", labels.id_in(label), FLOATS[values[at].type.width])
                self._outputs.append((id_, values[at].type))
            else:
                self._pointers.append((labels.id_in(label), values[at]))
        return values

    def _results(self, values: list[ir.Value], shadows: list[ir.Value], tangents: list[ir.Value]) -> list[ir.Value]:
        """Each result that is wanted, followed by its shadow or its tangent if those are given."""
        results, for_pointers, for_floats = [], iter(shadows), iter(tangents)
        for value, activity in zip(values, self._request.results, strict=True):
            results += [value] if activity.needs_primal else []
            if activity.is_duplicated:
                results += itertools.islice(for_floats if is_float(value) else for_pointers, 1)
        return results

    def _argument(self, position: int, activity: Activity, operands: Iterator[ir.Value]) -> tuple[ir.Value, ir.Value]:
        """The value and its label."""
        value = next(operands)
        if activity.is_constant and not llvm.is_pointer(value.type):
            return value, labels.blank(value.type)
        if activity.is_constant:
            id_ = build.constant(llvm.integer(32), labels.CONSTANT)
        elif not is_float(value):
            element = parameter_attribute(self._twin.original, position, marks.POINTEE)
            holds = Holds.UNKNOWN if element is None else FLOATS[element.value.width]
            id_ = self.recording.id("argument", value, holds)
            self._shadows.append((id_, next(operands)))
        else:
            id_ = self.recording.id("scalar", FLOATS[value.type.width])
            self._inputs.append((id_, value.type))
            self._tangents += [] if self._request.reverse else [next(operands)]
        return value, labels.label_with(id_, value.type)

    def _name_arrays(self) -> None:
        """An active argument may be one of the arrays that the function uses by name."""
        for variable in self._twin.variables:
            for offset, member in members_in(variable.attributes["global_type"].value):
                if llvm.as_array(member) and all(isinstance(each, ir.FloatType) for each in llvm.scalar_kinds(member)):
                    start = llvm.offset(llvm.address_of(name_of(variable)), offset)
                    self.recording.run("global_array", start, size_of(member))

    def _foresee_shadows(self) -> None:
        """Containers are paired with their shadows as the function runs."""
        width = self._request.width
        for id_, shadows in self._shadows if pairing.are_reported(self._symbols) else ():
            for lane in range(width):
                self.recording.run("foresee_shadow", id_, lane, width, pick(shadows, lane, width))

    def _link(self, lane: int) -> list[ir.Value]:
        """Returns the shadows of the pointers among the results."""
        for id_, shadows in self._shadows:
            self.recording.run("set_shadow", id_, pick(shadows, lane, self._request.width))
        self.recording.run("link")
        for variable in self._twin.exposed:
            size = size_of(variable.attributes["global_type"].value)
            self.recording.run("require_constant", llvm.address_of(name_of(variable)), size)
        shadows = [self.recording.run("returned_shadow", *each, results=[llvm.pointer()]) for each in self._pointers]
        if self._request.reverse:
            self.recording.run("mirror")
        return [call.result for call in shadows]

    def _sweep(self, seeds: Sequence[ir.Value], lane: int) -> list[ir.Value]:
        recording, width, is_reverse = self.recording, self._request.width, self._request.reverse
        sources, targets = (self._outputs, self._inputs) if is_reverse else (self._inputs, self._outputs)
        for (id_, _), seed in zip(sources, seeds, strict=True):
            recording.run("seed", id_, labels.as_double(pick(seed, lane, width)))
        recording.run("sweep", int(is_reverse))
        found = [recording.run("derivative", id_, results=[ir.F64Type.get()]).result for id_, _ in targets]
        return [labels.converted(number, type_) for number, (_, type_) in zip(found, targets, strict=True)]
