"""The entry points that ask for a derivative: from markers and C values to an `enzyme` op on scalars.

A handler drives a `Derivative` through four steps:

1. `read_arguments` pairs each parameter of the function with its marker, its value and its shadows.
2. `request` splits these into scalars, each with an activity, and asks for a raised copy of the function.
3. `emit` builds the op.
4. `return_gradients` or `return_tangents` packs the op's results into the type that the call is declared to return.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect import types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import checkpoints, pairing, passing, unneeded
from enzyme_mlir.frontend.clang.markers.calls import Call, Item, Prototype
from enzyme_mlir.frontend.clang.markers.expansion import EITHER_MODE, Nesting, Place, entry_point
from enzyme_mlir.frontend.clang.markers.passing import Passing
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import has_body, name_of, users_name_of
from enzyme_mlir.ir.traversal import body_of, find
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import parameter_attribute
from enzyme_mlir.raising.memory.reinterpretation import packed_floats
from enzyme_mlir.support.errors import DifferentiationError

ACTIVITIES = {
    "enzyme_const": Activity.CONST,
    "enzyme_out": Activity.ACTIVE,
    "enzyme_dup": Activity.DUP,
    "enzyme_dupv": Activity.DUP,
    "enzyme_dupnoneed": Activity.DUPNONEED,
    "enzyme_dupnoneedv": Activity.DUPNONEED,
}
_RESULT_ACTIVITIES = {
    "enzyme_const_return": Activity.CONST,
    "enzyme_active_return": Activity.ACTIVE,
    "enzyme_dup_return": Activity.DUP,
}
_UNNEEDED = {
    Activity.CONST: Activity.CONSTNONEED,
    Activity.ACTIVE: Activity.ACTIVENONEED,
    Activity.DUP: Activity.DUPNONEED,
}
_DEEPEST_NESTING = 12


@dataclass(frozen=True)
class _Argument:
    """One parameter of the function, which may be a piece of a struct."""

    type: ir.Type
    activity: Activity
    value: ir.Value
    shadows: list[ir.Value]
    """One per lane."""


def _is_float(type_: ir.Type) -> bool:
    return isinstance(type_.element_type if isinstance(type_, ir.VectorType) else type_, ir.FloatType)


class Derivative:
    """What every request has: a function, the activities of its arguments and result, and a width.

    Unless it `keeps_form`, the function may be replaced by one that takes structs in a form that shows their floats.
    """

    def __init__(self, call: Call, place: Place, *, reverse: bool, keeps_form: bool = False) -> None:
        self.call, self.place, self.reverse, self._keeps_form = call, place, reverse, keeps_form
        self._callee = place.function if keeps_form else place.expander.unpacked(place.function)
        self.prototype = replace(Prototype.of(self._callee), name=name_of(place.function))
        self._parameters: list[Passing] = []
        self._structs: list[int] = []
        """The positions of the structs that the function takes in memory, and the derivative as scalars."""
        self.width = call.width()
        self.strong_zero = call.flag("enzyme_strong_zero")
        self.runtime_activity = call.flag("enzyme_runtime_activity")
        self.is_recorded = call.flag("enzyme_recorded")
        self.max_tape: int | None = None
        self.is_logged = False
        self.arguments: list[_Argument] = []
        self._packed = packed_floats(self._callee, place.expander.symbols)
        self.result = self._result_activity()

    def _default(self, type_: ir.Type | None) -> Activity:
        scalars = [] if type_ is None else aggregates.flattened([type_])
        if any(map(_is_float, scalars)):
            return Activity.ACTIVE if self.reverse else Activity.DUP
        return Activity.DUP if any(map(llvm.is_pointer, scalars)) else Activity.CONST

    def _result_activity(self) -> Activity:
        given = [activity for marker, activity in _RESULT_ACTIVITIES.items() if self.call.flag(marker)]
        if len(given) > 1:
            raise self.call.error("the result is given more than one activity")
        leaving = (value for op in find(self._callee, "llvm.return", "llvm.insertvalue") for value in op.operands)
        if given != [Activity.CONST] and any(value in self._packed for value in leaving):
            self._refuse_packed("the result", "enzyme_const_return")
        default = self._default(self.prototype.result)
        if not given or default is Activity.CONST:
            return default
        if given[0] is Activity.ACTIVE and default is not Activity.ACTIVE:
            raise self.call.error("enzyme_active_return is for a floating result in reverse mode")
        if given[0] is Activity.DUP and default is Activity.ACTIVE:
            self.call.warn(
                "under enzyme_dup_return a floating result has no cotangent, and adds nothing to the gradient"
            )
        return given[0]

    def _is_packed(self, parameter: int) -> bool:
        function, position = self._callee, parameter + self.prototype.returns_in_memory
        is_piece = has_body(function) and parameter_attribute(function, position, "llvm.noundef") is None
        return is_piece and body_of(function).arguments[position] in self._packed

    def _refuse_packed(self, what: str, marker: str) -> None:
        hint = f"pass the struct through a pointer, or give {marker}"
        raise self.call.error(f"{what} has a float in the bits of an integer, where no derivative can follow it", hint)

    def read_arguments(self) -> None:
        call = self.call
        self._require_body()  # Only that tells how the function takes its structs.
        shadows = call.split_at("enzyme_interleave")
        marker = None
        for given, what in call.expected(self._callee, self.place.signature):
            call.marker(["enzyme_not_overwritten"])
            marker = call.marker(ACTIVITIES) or (None if shadows is None else marker)
            call.marker(["enzyme_not_overwritten"])
            parameter = self._in_best_form(given, marker)
            activities = self._activities(parameter, marker, what)
            stride = call.integer(f"the stride of {what}") if marker and marker.endswith("v") else None
            first, values = call.items[:1], call.values(parameter, what)
            if shadows is not None:
                call.items, shadows = shadows, call.items
            is_duplicated = any(activity.is_duplicated for activity in activities)
            lanes = self._read_shadows(parameter, first[0], stride, f"the shadow of {what}") if is_duplicated else []
            if shadows is not None:
                call.items, shadows = shadows, call.items
            self._parameters.append(parameter)
            for lane in lanes:
                self._pair_containers(parameter, values[0], lane[0], what)
            for activity, value, *own in zip(activities, values, *lanes, strict=True):
                self.arguments.append(_Argument(value.type, activity, value, own))
        call.items += shadows or []

    def _pair_containers(self, parameter: Passing, primal: ir.Value, shadow: ir.Value, what: str) -> None:
        expander = self.place.expander
        parts = expander.containers.get(name_of(self._callee), {}).get(parameter.position)
        if self.place.nesting.modes:
            pairing.pair_again(expander.symbols)
        elif parts and llvm.is_pointer(primal.type):
            pairing.pair_argument(expander.symbols, primal, shadow, parts, what)

    def _in_best_form(self, parameter: Passing, marker: str | None) -> Passing:
        """Treat a struct in memory like a pointer to it, unless it is small or its gradient is to be returned."""
        is_marked_dup = marker is not None and ACTIVITIES[marker].is_duplicated
        following = next((item for item in self.call.items if not item.is_struct), None)
        has_address = is_marked_dup and self.reverse and following is not None and following.known.pointee is not None
        has_floats = any(map(_is_float, llvm.scalar_kinds(parameter.type)))
        is_by_value = marker == "enzyme_out" or (parameter.is_small and not (has_address and has_floats))
        if parameter.is_in_memory and is_by_value and not self._keeps_form:
            self._structs.append(parameter.position)
            return parameter.by_value()
        return parameter

    def _activities(self, parameter: Passing, marker: str | None, what: str) -> list[Activity]:
        """The activity of each piece of the parameter."""
        activities = [ACTIVITIES[marker] if marker else self._default(type_) for type_ in parameter.types]
        for activity, type_ in zip(activities, parameter.types, strict=True):
            self._check(activity, type_, what)
        if marker != "enzyme_const" and any(self._is_packed(parameter.position + n) for n in range(len(activities))):
            self._refuse_packed(what, "enzyme_const")
        follows_empty = parameter.position in self.place.signature.empty and not self.call.has_marked_empty_struct
        if follows_empty and marker == "enzyme_const" and self._default(parameter.type) is Activity.ACTIVE:
            message = f"cannot tell whether enzyme_const is for {what} or for the empty struct before it"
            raise self.call.error(message, "give each of the two a marker")
        return activities

    def _check(self, activity: Activity, type_: ir.Type, what: str) -> None:
        if activity.is_active and not self.reverse:
            raise self.call.error(f"{what} cannot be enzyme_out in forward mode", "use enzyme_dup and pass a tangent")
        if activity.is_active and any(map(llvm.is_pointer, llvm.scalar_kinds(type_))):
            verb = "is" if llvm.is_pointer(type_) else "holds"
            raise self.call.error(
                f"{what} {verb} a pointer, and cannot be enzyme_out", "use enzyme_dup and pass a shadow"
            )
        if activity.is_duplicated and self.reverse and any(map(_is_float, aggregates.flattened([type_]))):
            self.call.warn(f"{what} is enzyme_dup but passed by value, so its gradient is lost; use enzyme_out")

    def _read_shadows(
        self, parameter: Passing, primal: Item, stride: ir.Value | None, what: str
    ) -> list[list[ir.Value]]:
        call, lanes = self.call, []
        has_floats = any(map(_is_float, llvm.scalar_kinds(parameter.type)))
        if self.reverse and parameter.is_in_memory and has_floats and call.items and call.items[0].is_struct:
            call.warn(f"{what} is passed by value, so its gradient is lost; pass its address")
        if stride is not None:
            return call.strided(parameter, what, stride, self.width)
        for _ in range(self.width):
            call.check_shadow(primal, what)
            lanes.append(call.values(parameter, what))
        return lanes

    @contextmanager
    def storage_for_unneeded(self) -> Iterator[None]:
        """Around the run of the function: give memory to each `dupnoneed` pointer that has none."""
        with ExitStack() as loans:
            for position, argument in enumerate([] if self.place.nesting.modes else self.arguments):
                if argument.activity is Activity.DUPNONEED and llvm.is_pointer(argument.type):
                    pointer = loans.enter_context(unneeded.with_storage(self.place.expander.symbols, argument.value))
                    self.arguments[position] = replace(argument, value=pointer)
            yield

    def _scalar_activity(self, activity: Activity, scalar: ir.Type) -> Activity:
        if llvm.is_pointer(scalar):
            return activity if activity.is_duplicated else Activity.CONST
        return activity if _is_float(scalar) and activity.is_active == self.reverse else Activity.CONST

    def result_scalars(self) -> list[ir.Type]:
        return [] if self.prototype.result is None else aggregates.flattened([self.prototype.result])

    def request(self, *, keeps_result: bool, keeps_shadows: bool = False) -> tuple[Request, list[ir.Value]]:
        """The request, and the operands that are arguments or their shadows."""
        activities, operands = [], []
        for argument in self.arguments:
            lanes = [aggregates.unpack(shadow) for shadow in argument.shadows]
            for position, scalar in enumerate(aggregates.unpack(argument.value)):
                activity = self._scalar_activity(argument.activity, scalar.type)
                shadows = [lane[position] for lane in lanes]
                if self.runtime_activity and activity.is_constant and llvm.is_pointer(scalar.type):
                    activity, shadows = Activity.DUP, [scalar] * self.width
                activities.append(activity)
                operands += [scalar, stack(shadows)] if activity.is_duplicated else [scalar]
        results = [self._scalar_activity(self.result, scalar) for scalar in self.result_scalars()]
        if self.reverse and not keeps_shadows:
            results = [Activity.CONST if activity.is_duplicated else activity for activity in results]
        results = results if keeps_result else [_UNNEEDED[activity] for activity in results]
        function = self._function()
        request = Request(name_of(function), self.reverse, (*activities,), (*results,), self.width, self.strong_zero)
        return request, operands

    def _require_body(self) -> None:
        call, place, name = self.call, self.place, self.prototype.name
        is_known = libc.lookup(name).math or place.expander.has_rule(name, "reverse" if self.reverse else "forward")
        if not has_body(place.function) and not is_known:
            message = f"{call.site.entry_point}: cannot differentiate '{name}', which has no body"
            raise DifferentiationError(call.site.position, message, hint="compile its source with enzyme-cc too")

    def _function(self) -> ir.Operation:
        call, place, name = self.call, self.place, self.prototype.name
        if len(place.nesting.modes) == _DEEPEST_NESTING:
            raise call.error(f"'{name}' leads back to this request", "move the request out of the recursion")
        if self.is_logged:  # One playback serves both modes.
            return place.expander.by_value(self._callee, Nesting((EITHER_MODE,), is_logged=True), structs=self._structs)
        modes = (*place.nesting.modes, "reverse" if self.reverse else "forward")
        nesting = Nesting(modes, self.runtime_activity, is_recorded=self.is_recorded, max_tape=self.max_tape)
        return place.expander.by_value(self._callee, nesting, structs=self._structs)

    def emit(self, request: Request, operands: Sequence[ir.Value]) -> Iterator[ir.Value]:
        """Build the op.

        An outermost one goes in a function of its own, whose marks tell the back end what cannot overlap.
        """
        expander = self.place.expander
        primal = expander.symbols[request.function]
        signature = derivative_type(request, function_type(primal))
        if self.place.nesting.modes or self.runtime_activity or self.width > 1:
            return iter(request.emit(operands, signature.results).results)
        if request not in expander.kernels:
            name = f"{users_name_of(primal)}.derivative"
            kernel = expander.kernels[request] = expander.symbols.add_function(
                name, signature.inputs, signature.results
            )
            kernel.attributes["no_inline"] = ir.UnitAttr.get()
            kernel.attributes["arg_attrs"] = _promises(request, primal, len(signature.inputs))
            with ir.InsertionPoint(body_of(kernel)):
                build.op("func.return", request.emit(body_of(kernel).arguments, signature.results).results)
        return iter(build.call(expander.kernels[request], operands))

    @property
    def _returned(self) -> Passing:
        return passing.result(self.prototype.result, self.place.signature)

    def primal_result(self, scalars: Iterator[ir.Value]) -> list[ir.Value]:
        result = self.prototype.result
        return [] if result is None else [self._returned.join([aggregates.pack(result, scalars)])]

    def read_cotangent(self) -> ir.Value:
        returned = self._returned
        if self.call.items and self.call.items[0].is_struct:
            return returned.split(*self.call.values(returned.by_value(), "the cotangent"))[0]
        return self.call.value(self.prototype.result, "the cotangent")

    def adjoints(self, lanes: Sequence[ir.Value] | None) -> list[ir.Value]:
        """The operands for the result's cotangents. With none given, they are 1."""
        scalars = self.result_scalars() if self.result.is_active else []
        if lanes is None:
            return [stack([build.constant(scalar, 1)] * self.width) for scalar in scalars if _is_float(scalar)]
        return [stack(each) for each in zip(*map(aggregates.unpack, lanes), strict=True) if _is_float(each[0].type)]

    def cotangents_in_memory(self) -> list[ir.Value] | None:
        """A struct that is returned through memory has its cotangent there, which is used up like any other."""
        if not (self.prototype.returns_in_memory and self.result.is_active):
            return None
        self.call.marker(["enzyme_dup", "enzyme_dupnoneed"])
        type_, lanes = self.prototype.result, []
        for _ in range(self.width):
            address = self.call.value(llvm.pointer(), "the address of the result's cotangent")
            lanes.append(aggregates.load(address, type_))
            for offset, scalar in aggregates.scalars_in(type_):
                if _is_float(scalar):
                    llvm.store(llvm.zero(scalar), llvm.offset(address, offset))
        return lanes

    def gradients(self, results: Iterator[ir.Value]) -> list[ir.Value]:
        gradients = []
        for argument in self.arguments:
            if argument.activity.is_active:
                scalars = aggregates.flattened([argument.type])
                gradients += self.lanes_of(
                    argument.type, [next(results) if _is_float(each) else None for each in scalars]
                )
        return gradients

    def return_gradients(
        self, value: list[ir.Value], results: Iterator[ir.Value], *, may_drop: bool = False
    ) -> list[ir.Value]:
        """Return the value and the gradients in the declared type.

        In a struct with no marker, only the pieces with floats are active. The declared type may leave out the others.
        """
        pieces, arguments, structs = self.gradients(results), iter(self.arguments), list[ir.Value]()
        remaining, is_partial = iter(pieces), False
        for parameter in self._parameters:
            are_active = [next(arguments).activity.is_active for _ in parameter.pieces]
            is_partial |= any(are_active) and not all(are_active)
            columns = [
                [next(remaining) if is_active else llvm.zero(type_) for _ in range(self.width)]
                for is_active, type_ in zip(are_active, parameter.types, strict=True)
            ]
            structs += map(parameter.join, zip(*columns, strict=True)) if any(are_active) else ()
        gradients = pieces if is_partial and not self.call.can_return([*value, *structs]) else structs
        return self.call.returns([*value, *gradients], 0 if may_drop else len(gradients))

    def return_tangents(self, request: Request, results: Iterator[ir.Value]) -> list[ir.Value]:
        values, tangents = [], []
        for activity in request.results:
            values += [next(results)] if activity.needs_primal else []
            tangents.append(next(results) if activity.is_duplicated else None)
        lanes = self.lanes_of(self.prototype.result, tangents) if self.result.is_duplicated else []
        lanes = [self._returned.join([lane]) for lane in lanes]
        returned = [*(self.primal_result(iter(values)) if values else ()), *lanes]
        return self.call.returns(returned, len(lanes) if len(returned) > 1 else 0)

    def lanes_of(self, type_: ir.Type, derivatives: Sequence[ir.Value | None]) -> list[ir.Value]:
        """One value per lane, from the derivative of each scalar. None is zero."""
        pairs = list(zip(aggregates.flattened([type_]), derivatives, strict=True))
        return [
            aggregates.pack(
                type_, (llvm.zero(scalar) if d is None else pick(d, lane, self.width) for scalar, d in pairs)
            )
            for lane in range(self.width)
        ]


def _promises(request: Request, primal: ir.Operation, count: int) -> ir.Attribute:
    """The attributes of the derivative's parameters.

    `restrict` does not carry over to shadows: two arrays that are only read may overlap, and then their shadows do.
    """
    attributes: list[dict[str, ir.Attribute]] = []
    for position, (type_, activity) in enumerate(zip(function_type(primal).inputs, request.arguments, strict=True)):
        for is_shadow in (False, True) if activity.is_duplicated else (False,):
            attributes.append({marks.IS_SHADOW: ir.BoolAttr.get(is_shadow)} if llvm.is_pointer(type_) else {})
            if not is_shadow and (promise := parameter_attribute(primal, position, "llvm.noalias")) is not None:
                attributes[-1]["llvm.noalias"] = promise
    return ir.ArrayAttr.get([ir.DictAttr.get(each) for each in (*attributes, *[{}] * (count - len(attributes)))])


def stack(lanes: Sequence[ir.Value]) -> ir.Value:
    if len(lanes) == 1:
        return lanes[0]
    return build.value("tensor.from_elements", lanes, types.shadow_type(lanes[0].type, len(lanes)))


def pick(stacked: ir.Value, lane: int, width: int) -> ir.Value:
    return (
        stacked
        if width == 1
        else build.value("tensor.extract", [stacked, build.index(lane)], stacked.type.element_type)
    )


def _keeps_result(call: Call) -> bool:
    keeps, drops = call.flag("enzyme_primal_return"), call.flag("enzyme_noret")
    if keeps and drops:
        raise call.error("enzyme_primal_return asks for the value that enzyme_noret leaves out")
    return keeps


@entry_point("__enzyme_autodiff", takes_function=True)
def autodiff(call: Call, place: Place) -> list[ir.Value]:
    derivative, keeps_result = Derivative(call, place, reverse=True), _keeps_result(call)
    derivative.max_tape = checkpoints.budget_of(call)
    if derivative.max_tape and derivative.is_recorded:
        raise call.error("a recorded derivative has no checkpoints, so it cannot keep to enzyme_max_tape")
    cotangents = derivative.cotangents_in_memory()
    derivative.read_arguments()
    call.end()
    with derivative.storage_for_unneeded():
        request, operands = derivative.request(keeps_result=keeps_result)
        results = derivative.emit(request, [*operands, *derivative.adjoints(cotangents)])
    value = derivative.primal_result(results) if keeps_result else []
    return derivative.return_gradients(value, results)


@entry_point("__enzyme_fwddiff", takes_function=True)
def fwddiff(call: Call, place: Place) -> list[ir.Value]:
    derivative, keeps_result = Derivative(call, place, reverse=False), _keeps_result(call)
    derivative.read_arguments()
    call.end()
    with derivative.storage_for_unneeded():
        request, operands = derivative.request(keeps_result=keeps_result)
        results = derivative.emit(request, operands)
    return derivative.return_tangents(request, results)
