"""Inside a model: `__enzyme_sample`, `__enzyme_observe` and calls of other models become `impulse.sample`.

Each op gets small functions that put C's arguments in its order, with the address where the random state would be.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.frontend import custom_rules
from enzyme_mlir.frontend.calls import Call, Prototype, spelling
from enzyme_mlir.frontend.expansion import Expander, Nesting, Place, entry_point
from enzyme_mlir.prepare.llvm import aggregates, data
from enzyme_mlir.prepare.llvm.functions import INACTIVE, parameter_attribute
from enzyme_mlir.probabilistic.models import SAMPLE
from enzyme_mlir.probabilistic.runs import OBSERVED, Layout, Runs, store_scalars
from enzyme_mlir.support import build
from enzyme_mlir.support.errors import InputError, position_of
from enzyme_mlir.support.symbols import Symbols, name_of
from enzyme_mlir.support.traversal import body_of


def _adapter(
    symbols: Symbols, name: str, inputs: Sequence[ir.Type], body: Callable[..., Sequence[ir.Value]]
) -> ir.Operation:
    function = symbols.add_function(name, inputs, [])
    with ir.InsertionPoint(body_of(function)):
        results = body(*body_of(function).arguments)
        build.op("func.return", results)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, build.types_of(results)))
    return function


def _sample(
    symbols: Symbols,
    address: ir.Value,
    scalars: Sequence[ir.Value],
    make: Callable[[Sequence[ir.Value]], Sequence[ir.Value]],
    attributes: dict[str, ir.Attribute],
) -> list[ir.Value]:
    operands = [address, *scalars]
    function = _adapter(symbols, "enzyme.sampled", build.types_of(operands), lambda at, *given: [at, *make(given)])
    results = function.attributes["function_type"].value.results
    return list(ops.create(SAMPLE, operands, results, attributes | {"fn": _reference(function)}).results)[1:]


def _reference(function: ir.Operation) -> ir.Attribute:
    return ir.FlatSymbolRefAttr.get(name_of(function))


def _function(call: Call, place: Place, what: str) -> ir.Operation:
    names = call.item(what).known.functions
    if len(names) != 1:
        raise call.error(f"{what} is not known at compile time", "name it in the call")
    return place.expander.symbols.get(names[0])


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
    scorer = _adapter(
        place.expander.symbols, "enzyme.score", inputs, lambda *given: build.call(raised, arrange(*given))
    )
    return {"logpdf": _reference(scorer)}


def _call_original(function: ir.Operation, scalars: Sequence[ir.Value]) -> list[ir.Value]:
    """The function as the program has it, so it may be anything that C allows."""
    prototype = Prototype.of(function)
    arguments = aggregates.pack_all(prototype.parameters, scalars)
    if not prototype.returns_in_memory:
        return aggregates.unpack(data.call(prototype.name, arguments, [prototype.result], like=function).result)
    result = data.alloca(prototype.result)
    data.call(prototype.name, [result, *arguments], like=function)
    return aggregates.load_scalars(result, prototype.result)


@entry_point("__enzyme_sample")
def sample(call: Call, place: Place) -> list[ir.Value]:
    distribution, (logpdf, scoring) = _function(call, place, "the function that draws"), _density(call, place)
    drawing, address = Prototype.of(distribution), call.value(data.pointer(), "the address")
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

    def value_last(*given: ir.Value) -> list[ir.Value]:
        value = list(given[: len(scalars)])
        if is_in_memory:
            store_scalars(value, copy := data.alloca(drawing.result), drawing.result)
            value = [copy]
        return [*given[len(scalars) :], *value]

    if place.nesting.is_traced:
        attributes = _scorer(place, logpdf, [*scalars, *build.types_of(parameters)], value_last)
        attributes |= Layout(drawing.result).attributes()
        drawn = _sample(
            place.expander.symbols, address, parameters, lambda given: _call_original(distribution, given), attributes
        )
    elif place.nesting.modes:
        drawn = build.call(place.expander.by_value(distribution, place.nesting), parameters)
    else:
        drawn = _call_original(distribution, parameters)
    return call.returns([aggregates.pack(drawing.result, iter(drawn))])


@entry_point("__enzyme_observe")
def observe(call: Call, place: Place) -> list[ir.Value]:
    observed, (logpdf, scoring) = call.item("the value"), _density(call, place)
    *types, type_ = scoring.parameters
    value = call.convert(observed, type_, f"the value, which '{scoring.name}' takes last,")
    address = call.value(data.pointer(), "the address")
    scalars = aggregates.unpack(value)
    operands = [*_parameters(call, types, scoring.name), *scalars]
    if place.nesting.is_traced:
        count = len(scalars)
        attributes = _scorer(place, logpdf, build.types_of([*scalars, *operands]), lambda *given: given[count:])
        attributes |= Layout(type_).attributes() | {OBSERVED: ir.UnitAttr.get()}
        _sample(place.expander.symbols, address, operands, lambda given: given[-count:], attributes)
    return call.returns([value])


def layout_of(expander: Expander, model: ir.Operation) -> Layout:
    prototype = Prototype.of(model)
    written = expander.model_facts.parameters[prototype.name][prototype.returns_in_memory :]
    names = [name or str(position) for position, name in enumerate(written)]
    return Layout(prototype.result, prototype.name, list(zip(names, prototype.parameters, strict=True)))


def traced_model(expander: Expander, model: ir.Operation, nesting: Nesting) -> ir.Operation:
    """A raised function that takes and returns scalars, and whose own calls of models are samples."""
    if INACTIVE in model.attributes or custom_rules.is_registered(expander, name_of(model)):
        message = f"'{name_of(model)}' makes choices, so it can neither be inactive nor have a rule"
        raise InputError(ir.Location.current, message)
    prototype = Prototype.of(model)
    raised = expander.raised(model, nesting)
    if not prototype.returns_in_memory:
        return raised

    def by_value(*arguments: ir.Value) -> list[ir.Value]:
        build.call(raised, [result := data.alloca(prototype.result), *arguments])
        return aggregates.load_scalars(result, prototype.result)

    return _adapter(expander.symbols, "enzyme.model", aggregates.flattened(prototype.parameters), by_value)


def call_model(
    expander: Expander, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type], nesting: Nesting
) -> list[ir.Value]:
    model = expander.symbols.get(name)
    prototype, traced = Prototype.of(model), traced_model(expander, model, nesting)
    value_name = expander.model_facts.call_names.get((name, position_of(ir.Location.current)), "call")
    returned = _sample(
        expander.symbols,
        Runs(expander.symbols).string(f"{value_name}.{name}"),
        aggregates.unpack(*operands[prototype.returns_in_memory :]),
        lambda given: build.call(traced, given),
        layout_of(expander, model).attributes(),
    )
    if prototype.returns_in_memory:
        store_scalars(returned, operands[0], prototype.result)
    return aggregates.pack_all(results, returned)
