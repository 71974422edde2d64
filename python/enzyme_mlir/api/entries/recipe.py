"""From a function and a transformation to a module whose one public function is the transformed one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.api.customisation import load_rules
from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.effects import effects_of
from enzyme_mlir.api.entries.footprint import Footprint, footprint_of
from enzyme_mlir.api.entries.primal import Primal, define, detach_results, mark_distinct
from enzyme_mlir.api.entries.storage import Overlaps, can_view
from enzyme_mlir.api.entries.transformations import Transformation
from enzyme_mlir.api.entries.values import Tree
from enzyme_mlir.api.source import Language, Source
from enzyme_mlir.backend.abi import Signature, Value
from enzyme_mlir.backend.calling.executable import Contract
from enzyme_mlir.backend.calling.globals import Shared, shared_in
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.passes.custom_ops import caller_with_rule, drop_unused_symbols
from enzyme_mlir.prepare.kernels.launches import inline_all_kernels
from enzyme_mlir.support import progress
from enzyme_mlir.support.errors import InputError, SourcePosition, position_of

if TYPE_CHECKING:
    from enzyme_mlir.api.bounds.lookups import World
    from enzyme_mlir.passes.differentiate import Options


@dataclass(frozen=True)
class Recipe:
    """What to compile. With its `Source`, it decides the compiled code entirely."""

    function: str
    transformation: Transformation
    out: tuple[int, ...] | None = None
    """None: no buffers if the function has results, else those that it writes."""
    strong_zero: bool = False
    max_tape: int | None = None
    overlaps: Overlaps = ()
    aux: tuple[int, ...] = ()
    """The results that are returned like integers, with no tangent, adjoint or row."""


@dataclass(frozen=True)
class Interface:
    """What a caller needs to know of an entry function."""

    name: str
    position: SourcePosition | None
    signature: Signature
    parameter_names: list[str]
    tree: Tree
    """The shape of the Python result. Its leaves count from 0."""
    written: tuple[int, ...]
    """The buffer arguments that the user's function may write."""
    out: tuple[int, ...]
    """The buffer arguments that are the last outputs."""
    tensors: tuple[int, ...]
    may_overlap: tuple[int, ...]
    """The parameters for which a variant can be compiled that lets them share memory."""
    shared: tuple[Shared, ...]
    footprint: Footprint
    outputs: tuple[Value, ...]
    pauses: bool
    """It stops between its two sweeps, and is compiled as two halves."""
    language: Language

    @property
    def contract(self) -> Contract:
        outputs, footprint = self.outputs if self.pauses else None, self.footprint
        return Contract(self.signature, self.shared, outputs, not footprint.keeps_buffers, footprint.owns_mallocs)


@contextmanager
def requested(source: Source, recipe: Recipe) -> Iterator[tuple[ir.Operation, Interface]]:
    """A copy of the module with the entry added, while it still holds `enzyme` ops."""
    subject = f"'{recipe.function}'"
    with progress.of(subject), source.working_copy() as module, Symbols(module)[recipe.function].location:
        progress.begin("differentiating")
        interface = _add_entry(module, source, recipe)
        drop_unused_symbols(module)
        if find(module, "bufferization."):
            from enzyme_mlir.rules.bufferization import expand_crossings

            expand_crossings(module)
        yield module, interface


@contextmanager
def differentiated(source: Source, recipe: Recipe) -> Iterator[tuple[ir.Operation, Interface]]:
    """The same module after differentiation, in stock MLIR."""
    with requested(source, recipe) as (module, interface):
        from enzyme_mlir.passes.pipeline import to_stock

        to_stock(module, options_for(source, recipe))
        run_passes(module, "symbol-dce")
        yield module, interface


def options_for(source: Source, recipe: Recipe) -> Options:
    """The options of the differentiation pass."""
    load_rules()
    from enzyme_mlir.passes import differentiate

    plan, strict, on_gpu = source.choices.plan, source.choices.settings.strict, source.choices.settings.on_gpu
    shares = plan and source.choices.settings.tuned and not on_gpu and recipe.max_tape is None
    return differentiate.Options(
        atomics=on_gpu, plan=plan, fast_math=not strict, max_tape=recipe.max_tape, shares_primals=shares
    )


def _keep_only(module: ir.Operation, name: str) -> None:
    """Drop what the function does not reach, and make the rest private."""
    for symbol in ops_in(body_of(module)):
        if symbol.name in ("func.func", "memref.global", "llvm.func") and name_of(symbol) != name:
            symbol.attributes["sym_visibility"] = ir.StringAttr.get("private")
    Symbols(module)[name].attributes["sym_visibility"] = ir.StringAttr.get("public")
    drop_unused_symbols(module)
    Symbols(module)[name].attributes["sym_visibility"] = ir.StringAttr.get("private")


def _add_entry(module: ir.Operation, source: Source, recipe: Recipe) -> Interface:
    load_rules()
    world = None
    if source.choices.checks_bounds:
        from enzyme_mlir.api.bounds.lookups import World

        world = World.of(module)
    _keep_only(module, recipe.function)
    inline_all_kernels(module)
    names = source.outline(recipe.function).argument_names
    shared, unsigned = shared_in(module), _take_unsigned(Symbols(module)[recipe.function])
    primal, transformation = _primal(module, recipe, names, world), recipe.transformation
    where, inputs = primal.function.location, transformation.inputs(primal)
    label = f"{recipe.function}_{transformation.label}"
    entry, tree = define(primal.symbols, label, inputs, lambda arguments: transformation.checked(primal, arguments))
    del entry.attributes["sym_visibility"]
    _annotate_arguments(entry, distinct=not recipe.overlaps)

    parameters, outputs, results = _boundary(primal, inputs, build.types_of(values.leaves(tree)), unsigned)
    if not transformation.returns_indices:
        results = _with_integers_of(outputs, results)
    arrays = [position for position, parameter in enumerate(parameters) if parameter.shape is not None]
    exposed = arrays if transformation.in_place else [i for i in arrays if i < len(primal.inputs)]
    together = {pair for group in recipe.overlaps for pair in itertools.combinations(group, 2)}
    at_risk = [pair for pair in itertools.combinations(exposed, 2) if {*pair} & {*primal.written}]
    apart = [pair for pair in at_risk if pair not in together]
    signature = Signature(parameters, results, primal.written if transformation.in_place else (), tuple(apart))

    viewed = [i for i, type_ in enumerate(primal.type.inputs) if values.is_buffer(type_) and can_view(type_)]
    return Interface(
        name=name_of(entry),
        position=position_of(where),
        signature=signature,
        parameter_names=[*names, *transformation.extras(primal)[0]],
        tree=values.rebuild(tree, itertools.count()),
        written=primal.written,
        out=primal.out,
        tensors=tuple(i for i in arrays if not values.is_buffer(inputs[i])),
        may_overlap=tuple(viewed) if transformation.allows_overlap else (),
        shared=shared,
        footprint=primal.footprint,
        outputs=outputs,
        pauses=transformation.pauses,
        language=source.outline(recipe.function).language,
    )


def _primal(module: ir.Operation, recipe: Recipe, names: list[str], world: World | None) -> Primal:
    """Without a `world`, no access is checked."""
    symbols = Symbols(module)
    function = caller_with_rule(symbols, recipe.function) or symbols[recipe.function]
    type_ = function.attributes["function_type"].value
    for kind, types in (("argument", type_.inputs), ("result", type_.results)):
        for number, each in enumerate(types):
            Value.of(each, function.location, f"{kind} {number} of '{recipe.function}'")
    effects, footprint = effects_of(module, function), footprint_of(module, name_of(function))
    is_borrowed = recipe.transformation.in_place and all(can_view(type_.inputs[i]) for i in effects.freed)
    if effects.freed and not is_borrowed:  # Freeing the caller's own array does nothing, but we free our copies.
        message = f"'{recipe.function}' may free its argument {effects.freed[0]}, which belongs to Python"
        raise InputError(function.location, message, hint="leave the memref.dealloc to its caller")
    if not recipe.overlaps and any(map(values.is_buffer, type_.inputs)):
        # We can vouch for our own call only: the program may call the function too, with buffers that overlap.
        if recipe.function in named_by(module):
            function = symbols.add_copy(function, f"{recipe.function}_noalias")
        mark_distinct(function)
    default_out = () if len(type_.results) else effects.written
    out = default_out if recipe.out is None else recipe.out
    dry_run = None
    if world is not None:
        from enzyme_mlir.api.bounds import check_accesses

        dry_run = check_accesses(function, names, effects.written, recipe.overlaps, world)
    if recipe.aux:
        if name_of(function) in named_by(module):
            function = Symbols(module).add_copy(function, f"{recipe.function}_with_aux")
        detach_results(function, recipe.aux)
    choices = out, recipe.overlaps, recipe.strong_zero, recipe.aux
    return Primal(Symbols(module), function, footprint, effects.written, *choices, names, dry_run)


def _take_unsigned(function: ir.Operation) -> list[int]:
    """Remove the mark that says which arguments and results are unsigned in C, and return their positions."""
    if not marks.UNSIGNED.is_on(function) or not isinstance(mark := marks.UNSIGNED.of(function), ir.DenseI64ArrayAttr):
        return []
    marks.UNSIGNED.remove(function)
    return list(mark)


def _value(type_: ir.Type, where: ir.Location, what: str, *, is_unsigned: bool = False) -> Value:
    value = Value.of(type_, where, what)
    return value.unsigned() if is_unsigned and value.element.dtype.startswith("int") else value


def _boundary(
    primal: Primal, inputs: list[ir.Type], returned: list[ir.Type], unsigned: list[int]
) -> tuple[tuple[Value, ...], ...]:
    """The entry's parameters, which start with the function's; the function's outputs; and the entry's results."""
    where, count = primal.function.location, len(primal.inputs)
    parameters = [
        _value(t, where, f"argument {i}", is_unsigned=i < count and i in unsigned) for i, t in enumerate(inputs)
    ]
    places = zip([*range(count, count + len(primal.type.results)), *primal.out], primal.outputs, strict=True)
    outputs = [_value(type_, where, "an output", is_unsigned=place in unsigned) for place, type_ in places]
    results = [_value(type_, where, f"result {i}") for i, type_ in enumerate(returned)]
    return tuple(parameters), tuple(outputs), tuple(results)


def _with_integers_of(outputs: tuple[Value, ...], results: tuple[Value, ...]) -> tuple[Value, ...]:
    """An integer has no derivative, so those among the results are the outputs themselves, and have their signs."""
    integers = (output.element for output in outputs if output.element.is_integer)
    return tuple(replace(each, element=next(integers)) if each.element.is_integer else each for each in results)


def _annotate_arguments(entry: ir.Operation, *, distinct: bool) -> None:
    """Bufferization must not reuse the memory of the caller's tensors."""
    read_only = {"bufferization.writable": ir.BoolAttr.get(False)}
    is_tensor = [isinstance(argument.type, ir.RankedTensorType) for argument in body_of(entry).arguments]
    entry.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(read_only if it else {}) for it in is_tensor])
    if distinct:
        mark_distinct(entry)
