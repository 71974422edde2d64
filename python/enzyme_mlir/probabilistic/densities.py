"""The log density of a probabilistic model, as a function of its choices and then of its arguments.

A choice is known by the `name`s along its address, joined with slashes; an op without one goes by its symbol's number.
If one run may come to an address several times, its argument has a leading axis, with one entry for each visit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.batching import slices
from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import targets_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, walk
from enzyme_mlir.probabilistic.generative import SAMPLE, Address, GenerativeFunctions, Visits, callee_of, value_types
from enzyme_mlir.probabilistic.impulse import symbol_of
from enzyme_mlir.probabilistic.tracing import Frame, Recorder, Run, Tracer, check_state
from enzyme_mlir.support.errors import InputError


def define_density(symbols: Symbols, model: str) -> tuple[ir.Operation, list[str]]:
    """Gives the new function, and the names of the choices that are its first arguments."""
    tracer, original = Tracer(symbols), symbols[model]
    signature = function_type(original)
    check_state(original, signature.inputs, signature.results)
    reached = _reached(model, tracer.generative)
    found = tracer.generative.addresses(model, _name_of, len(reached))
    if not found:
        raise InputError(
            original.location, f"'{model}' makes no choice", hint=f"a choice is an '{SAMPLE}' with a logpdf"
        )
    _refuse_other_randomness(reached, tracer.generative)
    names = ["/".join(map(str, address)) for address in found]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise InputError(original.location, f"'{model}' has two addresses that are both spelt '{clash}'")

    repeated = tuple(address for address, visits in found.items() if visits.repeats)
    inputs = [*map(_argument_type, found.values()), *list(signature.inputs)[1:]]
    function = symbols.add_function(f"{model}.log_density", inputs, [ir.F64Type.get()])
    parameters = list(body_of(function).arguments)
    choices = dict(zip(found, parameters, strict=False))
    with ir.InsertionPoint(body_of(function)):
        arguments = [_no_state(signature.inputs[0]), *parameters[len(found) :]]
        starts = [build.index(0)] * len(repeated)
        total, counts, _ = tracer.run(model, _Given(tuple(found), repeated), [*choices.values()], starts, arguments)
        for address, count in zip(repeated, counts, strict=True):
            with found[address].choice.location:
                _require(build.compare("eq", count, build.size(choices[address], 0)), address, "more")
        build.op("func.return", [total])
    return function, names


def _name_of(sample: ir.Operation) -> str:
    if "name" in sample.attributes:
        return sample.attributes["name"].value
    if (number := symbol_of(sample)) is None:
        raise InputError(sample.location, f"in a log density, each '{SAMPLE}' needs a name or a symbol")
    return str(number)


def _reached(model: str, generative: GenerativeFunctions) -> list[ir.Operation]:
    """The functions of a model. None may lead back to itself through an address, or there is no end to the names."""

    def from_(name: str) -> list[str]:
        names = [name]
        for each in names:
            callees = dict.fromkeys(map(callee_of, walk(generative.symbols[each])))
            names += [callee for callee in callees if callee and callee in generative and callee not in names]
        return names

    for name in from_(model):
        for op in walk(generative.symbols[name]):
            if op.name == SAMPLE and (callee := callee_of(op)) and name in from_(callee):
                hint = "recurse with func.call, which adds nothing to an address"
                raise InputError(op.location, "a model that samples itself has no fixed set of names", hint=hint)
    return [generative.symbols[name] for name in from_(model)]


def _refuse_other_randomness(functions: Sequence[ir.Operation], generative: GenerativeFunctions) -> None:
    """Nothing is drawn, so there is no random state. That is sound only if the model just passes it on."""
    calls = [op for function in functions for op in walk(function) if callee_of(op) in generative]

    def onwards(user: ir.Operation, position: int) -> Iterator[ir.Value]:
        owner = user.parent
        if callee_of(user) in generative:
            yield body_of(generative.symbols[callee_of(user) or ""]).arguments[position]
        elif user.name == SAMPLE and position == 0 and callee_of(user) is None:
            yield user.results[0]
        elif user.name == "func.return":
            yield from (
                call.results[position] for call in calls if callee_of(call) == owner.attributes["sym_name"].value
            )
        elif targets := targets_of(user, position):
            yield from targets
        elif user.name == "arith.select" and position:
            yield user.result
        else:
            message = f"this '{user.name}' uses the random state, so the model has no log density"
            raise InputError(user.location, message, hint=f"draw with an '{SAMPLE}' that has a logpdf")

    states = [body_of(functions[0]).arguments[0]]
    for state in states:
        for use in state.uses:
            states += [value for value in onwards(use.owner.operation, use.operand_number) if value not in states]


def _no_state(type_: ir.Type) -> ir.Value:
    if isinstance(type_, ir.RankedTensorType):
        return build.value("tensor.empty", [build.index(0)] * type_.shape.count(build.DYNAMIC), type_)
    return build.value("ub.poison", [], type_)


def _argument_type(visits: Visits) -> ir.Type:
    types = value_types(visits.choice)
    if len(types) != 1 or is_reference(types[0]):
        raise InputError(visits.choice.location, "in a log density, a choice must be one number or one tensor")
    if not visits.repeats:
        return types[0]
    if isinstance(types[0], ir.RankedTensorType):
        return ir.RankedTensorType.get([build.DYNAMIC, *types[0].shape], types[0].element_type)
    if not isinstance(types[0], ir.FloatType | ir.IntegerType | ir.IndexType):
        raise InputError(visits.choice.location, f"cannot keep a {types[0]} for each visit to this choice")
    return ir.MemRefType.get([build.DYNAMIC], types[0])


def _require(condition: ir.Value, address: Address, comparison: str) -> None:
    message = f"the choice '{'/'.join(map(str, address))}' is given {comparison} values than the model takes"
    build.require(condition, message)


@dataclass(frozen=True)
class _Given(Recorder):
    """Its context has a value for each address, and its state counts the visits to each repeated one."""

    addresses: tuple[Address, ...]
    repeated: tuple[Address, ...]
    prefix: Address = ()

    def choose(self, choice: ir.Operation, frame: Frame) -> list[ir.Value]:
        address = (*self.prefix, _name_of(choice))
        given = frame.context[self.addresses.index(address)]
        if address in self.repeated:
            counter = frame.state[self.repeated.index(address)]
            visit = ops.get(counter)
            ops.set_(counter, build.integer("addi", visit, 1))
            _require(build.compare("ult", visit, build.size(given, 0)), address, "fewer")
            given = _entry(given, visit, choice.results[1].type)
        return [choice.operands[0], given]

    def enter(self, sample: ir.Operation, frame: Frame, run: Run) -> list[ir.Value]:
        inner = _Given(self.addresses, self.repeated, (*self.prefix, _name_of(sample)))
        return run(inner, frame.context, list(sample.operands))


def _entry(stacked: ir.Value, visit: ir.Value, type_: ir.Type) -> ir.Value:
    if isinstance(stacked.type, ir.MemRefType):
        return build.load(stacked, [visit])
    return slices.take(stacked, visit, type_)
