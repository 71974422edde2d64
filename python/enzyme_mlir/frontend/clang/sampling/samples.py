"""Building the `impulse.sample` ops for the choices of a generative function, and for its calls of others.

Each op gets small adapters that put C's arguments in the op's order, with the address where the random state would be.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import custom_rules
from enzyme_mlir.frontend.clang.markers.calls import Prototype
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.probabilistic.generative import SAMPLE
from enzyme_mlir.probabilistic.runs import Declaration
from enzyme_mlir.raising import aggregates
from enzyme_mlir.support.errors import InputError, position_of

if TYPE_CHECKING:
    from enzyme_mlir.frontend.clang.markers.expansion import Expander, Nesting


def adapter(
    symbols: Symbols, name: str, inputs: Sequence[ir.Type], body: Callable[..., Sequence[ir.Value]]
) -> ir.Operation:
    """Add a function whose `body` builds its results from its arguments."""
    function = symbols.add_function(name, inputs, [])
    with ir.InsertionPoint(body_of(function)):
        results = body(*body_of(function).arguments)
        build.op("func.return", results)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, build.types_of(results)))
    return function


def emit_sample(
    symbols: Symbols,
    address: ir.Value,
    scalars: Sequence[ir.Value],
    make: Callable[[Sequence[ir.Value]], Sequence[ir.Value]],
    attributes: dict[str, ir.Attribute],
) -> list[ir.Value]:
    """Build a sample at this address. `make` builds the value from the scalars."""
    operands = [address, *scalars]
    function = adapter(symbols, "enzyme.sampled", build.types_of(operands), lambda at, *given: [at, *make(given)])
    results = function_type(function).results
    return list(ops.create(SAMPLE, operands, results, attributes | {"fn": llvm.symbol_reference(function)}).results)[1:]


def declaration_of(expander: Expander, model: ir.Operation) -> Declaration:
    """The names and types that a trace records for a generative function."""
    prototype = Prototype.of(model)
    written = expander.generative.parameters[prototype.name][prototype.returns_in_memory :]
    names = [name or str(position) for position, name in enumerate(written)]
    return Declaration(prototype.result, prototype.name, list(zip(names, prototype.parameters, strict=True)))


def traced_model(expander: Expander, model: ir.Operation, nesting: Nesting) -> ir.Operation:
    """A raised copy that takes and returns scalars, and whose own calls of generative functions are samples."""
    if marks.INACTIVE.is_on(model) or custom_rules.is_registered(expander, name_of(model)):
        message = f"'{name_of(model)}' makes choices, so it can neither be inactive nor have a rule"
        raise InputError(ir.Location.current, message)
    prototype = Prototype.of(model)
    raised = expander.raised(model, nesting)
    if not prototype.returns_in_memory:
        return raised

    def by_value(*arguments: ir.Value) -> list[ir.Value]:
        build.call(raised, [result := llvm.alloca(prototype.result), *arguments])
        return aggregates.load_scalars(result, prototype.result)

    return adapter(expander.symbols, "enzyme.model", aggregates.flattened(prototype.parameters), by_value)


def call_model(
    expander: Expander, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type], nesting: Nesting
) -> list[ir.Value]:
    """Build the sample that stands for a call of a generative function."""
    model = expander.symbols[name]
    prototype, traced = Prototype.of(model), traced_model(expander, model, nesting)
    value_name = expander.generative.call_names.get((name, position_of(ir.Location.current)), "call")
    returned = emit_sample(
        expander.symbols,
        llvm.string(expander.symbols, f"{value_name}.{name}"),
        aggregates.unpack(*operands[prototype.returns_in_memory :]),
        lambda given: build.call(traced, given),
        declaration_of(expander, model).attributes(),
    )
    if prototype.returns_in_memory:
        aggregates.store_scalars(returned, operands[0], prototype.result)
    return aggregates.pack_all(results, returned)
