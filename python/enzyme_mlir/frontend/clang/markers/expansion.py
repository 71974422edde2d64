"""Raising a C program's functions, and expanding each call of a thunk by the handler of its entry point.

A function that is differentiated may make requests of its own. So one function may be raised several times, once for
each `Nesting` that it is reached under.

To add an entry point, write a function that reads a `Call` and builds its result, and decorate it with `entry_point`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.extraction import definitions, unpacking
from enzyme_mlir.frontend.clang.extraction.containers import Part
from enzyme_mlir.frontend.clang.extraction.registrations import Registration
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signature, Signatures
from enzyme_mlir.frontend.clang.markers import checkpoints, custom_rules, fixed_points, passing, products, routines
from enzyme_mlir.frontend.clang.markers.calls import Call, Prototype
from enzyme_mlir.frontend.clang.sampling import samples
from enzyme_mlir.frontend.clang.sampling.generative import GenerativeFunctions
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.passes.hidden_operands import reveal_operands
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, walk
from enzyme_mlir.probabilistic.tracing import Tracer
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import Raiser
from enzyme_mlir.raising.memory import arrays
from enzyme_mlir.raising.memory.distances import fold_distances
from enzyme_mlir.raising.memory.hoisting import hoist_members, hoist_pointers
from enzyme_mlir.support.errors import DifferentiationError, InputError

EITHER_MODE = "either"
"""For a function that may be differentiated in any way or not at all, as one that is handed to Python may."""


@dataclass(frozen=True)
class Nesting:
    """The requests that a piece of code is under. It decides which custom rules apply, and what `__enzyme_iter` is."""

    modes: tuple[str, ...] = ()
    """Each is "forward", "reverse" or `EITHER_MODE`; the outermost comes first."""
    runtime_activity: bool = False
    is_logged: bool = False
    """It runs in split mode with a log for its tape: see `logs.py`."""
    is_traced: bool = False
    """It is part of a probabilistic model, whose choices are scored."""
    is_recorded: bool = False
    """The user has asked for a recorded derivative."""
    max_tape: int | None = None
    """The budget of the innermost request, in bytes."""


@dataclass(frozen=True)
class Place:
    """Where a call is expanded. `function` is its first argument, if the entry point takes a function there."""

    expander: Expander
    nesting: Nesting
    function: ir.Operation

    @property
    def signature(self) -> Signature:
        return self.expander.signatures.get(name_of(self.function), Signature())

    def results(self, scalars: Iterable[ir.Value]) -> list[ir.Value]:
        """What the function has returned, as C has it."""
        returned = Prototype.of(self.function).result
        if returned is None:
            return []
        return [passing.result(returned, self.signature).join([aggregates.pack(returned, iter(scalars))])]


Handler = Callable[[Call, Place], list[ir.Value]]


@dataclass(frozen=True)
class EntryPoint:
    handler: Handler
    takes_function: bool


ENTRY_POINTS: dict[str, EntryPoint] = {}


def entry_point(*names: str, takes_function: bool = False) -> Callable[[Handler], Handler]:
    """Register the handler of these entry points. With `takes_function`, their first argument is a function."""

    def register(handler: Handler) -> Handler:
        ENTRY_POINTS.update(dict.fromkeys(names, EntryPoint(handler, takes_function)))
        return handler

    return register


class Expander(Raiser):
    """The `Raiser` for C. Its variants are `Nesting`s."""

    def __init__(
        self, symbols: Symbols, sites: Sequence[Site], registrations: Sequence[Registration], targets: Sequence[str]
    ) -> None:
        super().__init__(symbols)
        self.sites = {site.thunk: site for site in sites}
        self._registrations = {(each.kind, each.subject): each for each in registrations}
        self._targets = [target for target in map(symbols.find, targets) if target is not None]
        self.kernels: dict[Request, ir.Operation] = {}
        self.generative = GenerativeFunctions()
        self.signatures = Signatures()
        self.containers: dict[str, dict[int, list[Part]]] = {}
        """For a function that a request names, the containers that each of its parameters leads to."""
        self.scored_models: list[Callable[[Tracer], None]] = []
        """Each defines a function that needs all generative functions to be raised first."""
        self.logged: list[ir.Operation] = []
        self.graphs: dict[str, ir.Operation] = {}
        """Copies, outside the module, of the functions whose derivatives could be recorded."""
        self.recorded: set[str] = set()
        self.hoists_pointers = False
        """Not for Python, whose bounds checks must see the address that each load reads."""
        self._adapters: dict[str, ir.Operation] = {}
        for registration in registrations:
            subject = symbols.find(registration.subject)
            if subject is not None and registration.kind in ("__enzyme_inactivefn", "__enzyme_inactive_global"):
                marks.INACTIVE.put(subject)

    def finish(self) -> list[ir.Operation]:
        functions = super().finish()
        if self.scored_models:
            tracer = Tracer(self.symbols)
            for define in self.scored_models:
                define(tracer)
        return functions

    def registration(self, kind: str, subject: str) -> Registration | None:
        return self._registrations.get((f"__enzyme_{kind}", subject))

    def has_rule(self, name: str, mode: str) -> bool:
        return any(self.registration(kind, name) for kind in (*custom_rules.RULES[mode], "function_like"))

    def registrations(self, kind: str) -> list[Registration]:
        return [each for each in self._registrations.values() if each.kind == f"__enzyme_{kind}"]

    def define_thunk(self, site: Site, *, in_place: bool = False) -> ir.Operation:
        """Build a `func.func` with the thunk's calling convention. With `in_place`, give the thunk itself the body."""
        declaration = self.symbols[site.thunk]
        with location_of(site):
            signature = function_type(declaration)
            if in_place:
                build.add_block(thunk := declaration, signature.inputs)
            else:
                thunk = self.symbols.add_function(f"{site.thunk}.defined", signature.inputs, signature.results)
            if "arg_attrs" in declaration.attributes:
                thunk.attributes["arg_attrs"] = declaration.attributes["arg_attrs"]
            _mark_objects(thunk, site)
            with ir.InsertionPoint(body_of(thunk)):
                results = self._expand(site, list(body_of(thunk).arguments), Nesting())
                build.op("llvm.return" if in_place else "func.return", results)
        return thunk

    def _expand(self, site: Site, operands: Sequence[ir.Value], nesting: Nesting) -> list[ir.Value]:
        entry, thunk = ENTRY_POINTS[site.entry_point], self.symbols[site.thunk]
        call, results = Call(site, thunk, operands), function_type(thunk).results
        if not entry.takes_function:
            return entry.handler(call, Place(self, nesting, thunk))
        chosen = call.item("the function")
        if not chosen.known.functions:
            raise call.error("the function is not known at compile time", "name it, or choose between names with ?:")

        def expand(name: str) -> list[ir.Value]:
            again, function = Call(site, thunk, operands), self.symbols[name]
            again.item("the function")
            try:
                return aggregates.unpack(*entry.handler(again, Place(self, nesting, function)))
            except InputError as error:
                parameters = passing.parameters(function, Signature())
                if not any(passing.is_loose_piece(function, each) for each in parameters):
                    raise
                hint = f"only its body tells how '{name}' takes its structs: compile its source with enzyme-cc too"
                raise DifferentiationError(site.position, error.message, hint=hint) from None  # The link tries again.

        def choose(name: str, *others: str) -> list[ir.Value]:
            if not others:
                return expand(name)
            is_chosen = llvm.compare_pointers("eq", chosen.value, llvm.address_of(name))
            return build.branch(is_chosen, aggregates.flattened(results), lambda: expand(name), lambda: choose(*others))

        return aggregates.pack_all(results, choose(*chosen.known.functions))

    def call(
        self,
        name: str,
        operands: Sequence[ir.Value],
        results: Sequence[ir.Type],
        variant: Hashable,
        original: ir.Operation | None = None,
    ) -> list[ir.Value] | None:
        assert isinstance(variant, Nesting)
        if name in self.sites:
            return self._expand(self.sites[name], operands, variant)
        if variant.is_traced and name in self.generative.names:
            return samples.call_model(self, name, operands, results, variant)
        if name in products.BY_ZERO:
            return [products.add_zero_times(self.raised(self.symbols[name], Nesting()), operands)]
        if name.startswith(routines.PREFIX):
            routines.call_routine(name, operands)
            return []
        is_exempt = original is not None and marks.EXEMPT.is_on(original)
        returned = None if is_exempt else custom_rules.call_registered(self, name, operands, results, variant)
        if returned is not None:
            return returned
        if definitions.has_own_body(name, self.symbols):
            name = libc.OWN + name
        return super().call(name, operands, results, variant, original)

    def raise_op(self, op: ir.Operation, variant: Hashable) -> list[ir.Value] | None:
        if op.name == "llvm.store" and self._is_in_inactive_global(op.operands[1]):
            value = op.operands[0]
            if isinstance(value.type, ir.FloatType):
                op.operands[0] = ops.create("enzyme.ignore_derivatives", [value], [value.type]).result
        return super().raise_op(op, variant)

    def _is_in_inactive_global(self, pointer: ir.Value) -> bool:
        while (op := defining_op(pointer)) is not None and op.name == "llvm.getelementptr":
            pointer = op.operands[0]
        is_global = op is not None and op.name == "llvm.mlir.addressof"
        return is_global and self.registration("inactive_global", op.attributes["global_name"].value) is not None  # type: ignore[union-attr]

    def keep_graph(self, function: ir.Operation, variant: Hashable) -> None:
        assert isinstance(variant, Nesting)
        if variant.modes in (("forward",), ("reverse",)) and not variant.is_traced and variant.max_tape is None:
            self.graphs[name_of(function)] = function.clone(ip=False).operation
        if variant.is_recorded:
            self.recorded.add(name_of(function))

    def needs_order(self, variant: Hashable) -> bool:
        assert isinstance(variant, Nesting)
        return variant.is_logged or variant.is_traced

    def polish(self, function: ir.Operation, variant: Hashable) -> None:
        assert isinstance(variant, Nesting)
        checkpoints.mark_loops(function)
        for part in fixed_points.expand_marked_loops(function, self.symbols):
            self.polish(part, variant)
            reveal_operands(part, marks.HIDDEN_TIE)
        if variant.max_tape is not None:
            marks.MAX_TAPE.put(function, ir.IntegerAttr.get(llvm.integer(), variant.max_tape))
        if variant.is_logged:
            self.logged.append(function)
            return
        if not variant.runtime_activity:
            products.raise_products(function, self.symbols)
            fold_distances(function)
            if self.hoists_pointers:
                hoist_members(function, self.symbols)
            arrays.raise_views(function, self.symbols)
            if self.hoists_pointers:
                hoist_pointers(function, self.symbols)
            return
        for op in walk(function):
            if op.name in ("llvm.load", "llvm.store"):
                marks.RUNTIME_ACTIVITY.put(op)

    def unpacked(self, function: ir.Operation) -> ir.Operation:
        """The function's twin from `extraction/unpacking.py`, or the function itself if it has none."""
        return self.symbols.find(name_of(function) + unpacking.SUFFIX) or function

    def by_value(
        self, function: ir.Operation, nesting: Nesting, *, exempt: bool = False, structs: Sequence[int] = ()
    ) -> ir.Operation:
        """A raised function that does what a call of `function` does, and returns its result as scalars.

        An `exempt` call heeds no rule that is registered for `function`. The `structs` that go in memory, at these
        positions, are taken as scalars too.
        """
        prototype, name = Prototype.of(function), name_of(function)
        is_plain = has_body(function) and not marks.INACTIVE.is_on(function) and not prototype.returns_in_memory
        if is_plain and not structs and (exempt or not custom_rules.is_registered(self, name)):
            return self.raised(function, nesting)
        key = ".".join([name, "exempt" if exempt else "called", *map(str, structs)])
        if key not in self._adapters:
            with function.location:
                self._adapters[key] = self._adapter(key, function, structs, exempt=exempt)
        return self.raised(self._adapters[key], nesting)

    def discard_adapters(self) -> None:
        """Erase the adapters that `by_value` has made. Only their raised copies are of use."""
        for adapter in self._adapters.values():
            self.symbols.erase(adapter)

    def _adapter(self, name: str, function: ir.Operation, structs: Sequence[int], *, exempt: bool) -> ir.Operation:
        prototype, parameters = Prototype.of(function), list(passing.parameters(function, Signature()))
        results = [] if prototype.result is None else [prototype.result]
        inputs = [each.type if each.position in structs else each.types[0] for each in parameters]
        adapter = self.symbols.add_function(name, inputs, results)
        marks.USERS_NAME.put(adapter, function.attributes["sym_name"])
        if "arg_attrs" in function.attributes:  # The call makes the copy that `byval` asks for.
            attributes = list(function.attributes["arg_attrs"])[prototype.returns_in_memory :]
            promises = [
                {key: each[key] for key in ["llvm.noalias"] if key in each and "llvm.byval" not in each}
                | {key: each[key] for key in [marks.PARAMETER] if key in each}
                for each in attributes
            ]
            adapter.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(each) for each in promises])
        with ir.InsertionPoint(body_of(adapter)):
            address = [llvm.alloca(prototype.result)] if prototype.returns_in_memory else []
            given = zip(parameters, body_of(adapter).arguments, strict=True)
            arguments = [each.split(value)[0] if each.position in structs else value for each, value in given]
            call = llvm.call(prototype.name, [*address, *arguments], [] if address else results, like=function)
            if exempt:
                marks.EXEMPT.put(call)
            build.op("func.return", [llvm.load(address[0], prototype.result)] if address else call.results)
        return adapter


def _mark_objects(thunk: ir.Operation, site: Site) -> None:
    objects = [each.object for each in site.arguments if not each.marker]
    if any(objects):
        for_result = [0] * (len(body_of(thunk).arguments) - len(objects))
        marks.OBJECTS.put(thunk, ir.DenseI32ArrayAttr.get([*for_result, *objects]))


def location_of(site: Site) -> ir.Location:
    return ir.Location.file(site.position.file, site.position.line, site.position.column)
