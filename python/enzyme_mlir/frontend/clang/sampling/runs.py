"""`__enzyme_trace`, `__enzyme_condition` and `__enzyme_likelihood`: one run of a generative function."""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers.calls import Call, Prototype
from enzyme_mlir.frontend.clang.markers.expansion import Expander, Nesting, Place, entry_point
from enzyme_mlir.frontend.clang.markers.requests import Derivative
from enzyme_mlir.frontend.clang.sampling.generative import RUNS
from enzyme_mlir.frontend.clang.sampling.samples import declaration_of, traced_model
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import has_body, name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.probabilistic.runs import RunRecorder, Runs
from enzyme_mlir.probabilistic.tracing import Tracer
from enzyme_mlir.raising import aggregates
from enzyme_mlir.support.errors import DifferentiationError


def _pointers(call: Call, marker: str, count: int = 1) -> list[ir.Value] | None:
    """The values that follow one use of a marker."""
    position = next((n for n, item in enumerate(call.items) if item.known.marker == marker), None)
    if position is None:
        return None
    del call.items[position]
    what = f"a pointer after {marker}"
    return [call.convert(call.item(what, position), llvm.pointer(), what) for _ in range(count)]


def _selected(call: Call) -> list[str]:
    marker, names = "enzyme_active_rand_var", []
    while positions := [n for n, item in enumerate(call.items) if item.known.marker == marker]:
        del call.items[positions[0]]
        if (name := call.item(f"an address after {marker}", positions[0]).known.string) is None:
            raise call.error(f"the address after {marker} must be a constant string")
        names.append(name)
    return names


class _Run:
    """The markers of one call, and the code that goes before and after the generative function."""

    def __init__(self, call: Call, place: Place) -> None:
        self.call, self.place, self.runs = call, place, Runs(place.expander.symbols)
        self.declaration = declaration_of(place.expander, place.function)
        traced, scored = _pointers(call, "enzyme_duptrace"), _pointers(call, "enzyme_duplikelihood", 2)
        self.differentiates = bool(traced or scored)
        self.trace = traced or _pointers(call, "enzyme_trace")
        self.likelihood = scored or _pointers(call, "enzyme_likelihood") or []
        self.observations, self.interface = _pointers(call, "enzyme_observations"), _pointers(call, "enzyme_interface")
        self.selected = _selected(call)
        needs = {
            "__enzyme_trace": (self.trace, "enzyme_trace or enzyme_duptrace, with a trace"),
            "__enzyme_condition": (self.observations, "enzyme_observations, with a trace"),
            "__enzyme_likelihood": (self.likelihood, "enzyme_likelihood or enzyme_duplikelihood"),
        }
        given, what = needs[call.site.entry_point]
        if not given:
            raise call.error(f"it needs {what}")
        if self.observations and call.site.entry_point == "__enzyme_trace":
            raise call.error("it takes no enzyme_observations", "use __enzyme_condition")

    def scored_model(self) -> ir.Operation:
        """Declare `(run, spark, arguments...) -> (total, results...)`.

        It gets its body later, once all generative functions are raised.
        """
        expander, f64 = self.place.expander, ir.F64Type.get()
        model = traced_model(expander, self.place.function, Nesting(("reverse",) * self.differentiates, is_traced=True))
        signature, recorder = function_type(model), RunRecorder(self.differentiates, bool(self.selected))
        function = expander.symbols.add_function(
            f"{self.declaration.function}.scored", [llvm.integer(), f64, *signature.inputs], [f64, *signature.results]
        )
        marks.USERS_NAME.put(function, ir.StringAttr.get(self.declaration.function))

        def define(tracer: Tracer) -> None:
            run, spark, *arguments = body_of(function).arguments
            with ir.InsertionPoint(body_of(function)), function.location:
                total, _, results = tracer.run(name_of(model), recorder, [run, spark], [], arguments)
                build.op("func.return", [total, *results])

        expander.scored_models.append(define)
        return function

    def start(self, arguments: list[ir.Value]) -> ir.Value:
        null = [llvm.zero(llvm.pointer())]
        needs_runtime = not self.interface and (self.trace or self.observations)
        interface = [_runtime_by_name(self.place.expander)] if needs_runtime else self.interface or null
        run = self.runs.call("start", *interface, *(self.trace or null), *(self.observations or null), returns=True)
        for address in self.selected:
            self.runs.call("select", run, self.runs.string(address))
        self.runs.announce(run, self.declaration, arguments)
        return run

    def finish(self, run: ir.Value, total: ir.Value, results: list[ir.Value]) -> None:
        self.runs.conclude(run, self.declaration, results)
        self.runs.call("finish", run)
        for sum_ in self.likelihood[:1]:
            llvm.store(build.value("arith.addf", [llvm.load(sum_, total.type), total], total.type), sum_)


def _runtime_by_name(expander: Expander) -> ir.Value:
    names = expander.generative.runtime
    table = llvm.alloca(llvm.struct([llvm.pointer()] * len(names)))
    for position, name in enumerate(names):
        if expander.symbols.find(name) is None:
            with ir.InsertionPoint(body_of(expander.symbols.module)):
                expander.symbols.add(build.op("llvm.func", [], [], 1, function_type=llvm.function_type([], [])), name)
        llvm.store(llvm.address_of(name), llvm.address(table, llvm.pointer(), position))
    return table


@entry_point(*RUNS, takes_function=True)
def run_model(call: Call, place: Place) -> list[ir.Value]:
    prototype = Prototype.of(place.function)
    if place.nesting.modes or place.nesting.is_traced:
        hint = "call another model directly; for a gradient, pass enzyme_duplikelihood or enzyme_duptrace"
        raise call.error("cannot be used inside a model, or inside a function that is differentiated", hint)
    if not has_body(place.function):
        message = f"{call.site.entry_point}: the model '{prototype.name}' has no body"
        raise DifferentiationError(call.site.position, message, hint="compile its source with enzyme-cc too")
    markers = _Run(call, place)
    if markers.differentiates:
        return _differentiate(markers)
    values = []
    for parameter, what in call.expected(place.function, place.signature):
        call.marker(["enzyme_const"])
        values += call.values(parameter, what)
    call.end()
    run = markers.start(arguments := aggregates.unpack(*values))
    total, *results = build.call(markers.scored_model(), [run, llvm.zero(ir.F64Type.get()), *arguments])
    markers.finish(run, total, results)
    return call.returns(place.results(results))


class _ScoreDerivative(Derivative):
    def __init__(self, markers: _Run) -> None:
        super().__init__(markers.call, markers.place, reverse=True, keeps_form=True)
        if self.width > 1 or self.runtime_activity:
            raise self.call.error("a model takes neither enzyme_width nor enzyme_runtime_activity")
        self._scored = markers.scored_model()

    def _function(self) -> ir.Operation:
        return self._scored


def _differentiate(markers: _Run) -> list[ir.Value]:
    call, runs, f64 = markers.call, markers.runs, ir.F64Type.get()
    derivative, keeps_result = _ScoreDerivative(markers), call.flag("enzyme_primal_return")
    cotangents = derivative.cotangents_in_memory()
    derivative.read_arguments()
    call.end()
    request, operands = derivative.request(keeps_result=True)
    primal = function_type(derivative.place.expander.symbols[request.function])
    request = replace(
        request,
        arguments=(Activity.CONST, Activity.ACTIVE, *request.arguments),
        results=(Activity.ACTIVE, *request.results),
    )
    run = markers.start(aggregates.unpack(*(argument.value for argument in derivative.arguments)))
    named = zip(markers.declaration.parameters, derivative.arguments, strict=True)
    reported = [(name, argument) for (name, _), argument in named if not argument.activity.is_constant]
    cells = [runs.cell("argument", run, runs.string(name), argument.type) for name, argument in reversed(reported)]

    seed = llvm.load(markers.likelihood[1], f64) if markers.likelihood[1:] else build.constant(f64, 1)
    operands = [run, llvm.zero(f64), *operands, seed, *derivative.adjoints(cotangents)]
    total, *rest = request.emit(operands, derivative_type(request, primal).results).results
    count = len(request.results) - 1
    results, gradients = rest[:count], rest[count + 1 :]

    remaining = iter(derivative.gradients(iter(gradients)))
    for (_, argument), cell in zip(reported, reversed(cells), strict=True):
        gradient = next(remaining) if argument.activity.is_active else argument.shadows[0]
        llvm.store(gradient, build.value("llvm.inttoptr", [cell], llvm.pointer()))
    markers.finish(run, total, results)
    value = derivative.primal_result(iter(results)) if keeps_result else []
    return derivative.return_gradients(value, iter(gradients), may_drop=bool(markers.trace))
