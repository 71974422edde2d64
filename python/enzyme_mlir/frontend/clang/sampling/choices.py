"""`__enzyme_sample` and `__enzyme_observe`. While a generative function is traced, each is an `impulse.sample`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mlir import ir

from enzyme_mlir.frontend.clang.markers.calls import Call, Prototype, call_inactive, spelling
from enzyme_mlir.frontend.clang.markers.expansion import Place, entry_point
from enzyme_mlir.frontend.clang.sampling.samples import adapter, emit_sample
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.probabilistic.runs import OBSERVED, Declaration
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import parameter_attribute


def _function(call: Call, place: Place, what: str) -> ir.Operation:
    names = call.item(what).known.functions
    if len(names) != 1:
        raise call.error(f"{what} is not known at compile time", "name it in the call")
    return place.expander.symbols[names[0]]


def _parameters(call: Call, types: Sequence[ir.Type], function: str) -> list[ir.Value]:
    values = [call.value(type_, f"argument {number} of '{function}'") for number, type_ in enumerate(types, start=1)]
    call.end()
    return aggregates.unpack(*values)


def _density(call: Call, place: Place) -> tuple[ir.Operation, Prototype]:
    logpdf = _function(call, place, "the log density")
    prototype = Prototype.of(logpdf)
    if not isinstance(prototype.result, ir.FloatType) or not prototype.parameters:
        raise call.error(
            f"'{prototype.name}' must take the parameters and then the value, and return a double or float"
        )
    return logpdf, prototype


def _scorer(
    place: Place, logpdf: ir.Operation, inputs: Sequence[ir.Type], arrange: Callable[..., Sequence[ir.Value]]
) -> dict[str, ir.Attribute]:
    raised = place.expander.by_value(logpdf, replace(place.nesting, is_traced=False))
    scorer = adapter(place.expander.symbols, "enzyme.score", inputs, lambda *given: build.call(raised, arrange(*given)))
    return {"logpdf": llvm.symbol_reference(scorer)}


@entry_point("__enzyme_sample")
def sample(call: Call, place: Place) -> list[ir.Value]:
    distribution, (logpdf, scoring) = _function(call, place, "the function that draws"), _density(call, place)
    drawing, address = Prototype.of(distribution), call.value(llvm.pointer(), "the address")
    if drawing.result is None:
        raise call.error(f"'{drawing.name}' must return the value that it draws")
    count, scalars = len(drawing.parameters), aggregates.flattened([drawing.result])
    passed = scoring.parameters[count:]
    is_in_memory = drawing.returns_in_memory and len(passed) == 1 and parameter_attribute(logpdf, count, "llvm.byval")
    if scoring.parameters[:count] != drawing.parameters or not (
        is_in_memory or aggregates.flattened(passed) == scalars
    ):
        wanted = ", ".join(map(spelling, [*drawing.parameters, drawing.result]))
        raise call.error(
            f"'{scoring.name}' must take the parameters of '{drawing.name}' and then its result: ({wanted})"
        )
    parameters = _parameters(call, drawing.parameters, drawing.name)

    def draw(given: Sequence[ir.Value]) -> list[ir.Value]:
        return aggregates.unpack(*call_inactive(distribution, aggregates.pack_all(drawing.parameters, given)))

    def value_last(*given: ir.Value) -> list[ir.Value]:
        value = list(given[: len(scalars)])
        if is_in_memory:
            aggregates.store_scalars(value, copy := llvm.alloca(drawing.result), drawing.result)
            value = [copy]
        return [*given[len(scalars) :], *value]

    if place.nesting.is_traced:
        attributes = _scorer(place, logpdf, [*scalars, *build.types_of(parameters)], value_last)
        attributes |= Declaration(drawing.result).attributes()
        drawn = emit_sample(place.expander.symbols, address, parameters, draw, attributes)
    elif place.nesting.modes:
        drawn = build.call(place.expander.by_value(distribution, place.nesting), parameters)
    else:
        drawn = draw(parameters)
    return call.returns([aggregates.pack(drawing.result, iter(drawn))])


@entry_point("__enzyme_observe")
def observe(call: Call, place: Place) -> list[ir.Value]:
    observed, (logpdf, scoring) = call.item("the value"), _density(call, place)
    *types, type_ = scoring.parameters
    value = call.convert(observed, type_, f"the value, which '{scoring.name}' takes last,")
    address = call.value(llvm.pointer(), "the address")
    scalars = aggregates.unpack(value)
    operands = [*_parameters(call, types, scoring.name), *scalars]
    if place.nesting.is_traced:
        count = len(scalars)
        attributes = _scorer(place, logpdf, build.types_of([*scalars, *operands]), lambda *given: given[count:])
        attributes |= Declaration(type_).attributes() | {OBSERVED: ir.UnitAttr.get()}
        emit_sample(place.expander.symbols, address, operands, lambda given: given[-count:], attributes)
    return call.returns([value])
