"""Tracing into a runtime, for C: addresses are strings, and a trace is whatever the runtime makes of it.

The place of the random state holds the address. The traced code talks to a *run*
(`frontend/clang/runtime/sampling/runs.c`), which passes on to the runtime what there is a trace for. It does so from
small inactive functions, so no derivative sees their bytes.

A gradient is reported through a cell of the run: the value is *watched*, so the reverse sweep stores its adjoint there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.probabilistic.tracing import Frame, Recorder, Run
from enzyme_mlir.raising import aggregates
from enzyme_mlir.rules.instrumentation.watches import watch
from enzyme_mlir.support.errors import DifferentiationError

OBSERVED = "observed"
"""On a choice whose value is given. It is never looked up, and has no gradient of its own."""

_DECLARATION = "declaration"


@dataclass(frozen=True)
class Declaration:
    """What the scalars of a sample were in C. For a model, also the function and its parameters."""

    result: ir.Type | None
    function: str = ""
    parameters: Sequence[tuple[str | bytes, ir.Type]] = ()

    def attributes(self) -> dict[str, ir.Attribute]:
        """The attribute in which an `impulse.sample` holds this declaration."""
        parameters = [ir.StringAttr.get_typed(type_, name) for name, type_ in self.parameters]
        function = ir.StringAttr.get_typed(self.result or ir.NoneType.get(), self.function)
        return {_DECLARATION: ir.ArrayAttr.get([function, *parameters])}

    @staticmethod
    def of(sample: ir.Operation) -> Declaration:
        """Read back what `attributes` wrote."""
        function, *parameters = sample.attributes[_DECLARATION]
        result = None if isinstance(function.type, ir.NoneType) else function.type
        return Declaration(result, function.value, [(each.value_bytes, each.type) for each in parameters])

    def arguments(self, scalars: Sequence[ir.Value]) -> list[tuple[str | bytes, ir.Type, list[ir.Value]]]:
        """Group scalars by parameter: its name, its type in C, and its scalars."""
        rest = iter(scalars)
        return [(name, type_, [*islice(rest, len(aggregates.scalars_in(type_)))]) for name, type_ in self.parameters]


class Runs:
    """Builds calls of the functions in `runs.c`. A run, and a cell, is an integer that holds an address."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols

    def call(self, name: str, *operands: ir.Value | int, returns: bool = False) -> ir.Value:
        """Call `enzyme_run_<name>`, which gives an integer if it `returns`."""
        given = [build.constant(llvm.integer(), each) if isinstance(each, int) else each for each in operands]
        call = llvm.call_library(self._symbols, f"enzyme_run_{name}", given, [llvm.integer()] * returns)
        marks.INACTIVE.put(call)
        return call.result if returns else None

    def string(self, text: str | bytes) -> ir.Value:
        """The address of a constant C string."""
        return llvm.string(self._symbols, text)

    def aside(
        self, operands: Sequence[ir.Value], results: Sequence[ir.Type], body: Callable[..., Sequence[ir.Value]]
    ) -> list[ir.Value]:
        """Build `body` in an inactive function of its own, and call that."""
        function = self._symbols.add_function("enzyme.aside", build.types_of(operands), results)
        marks.INACTIVE.put(function)
        with ir.InsertionPoint(body_of(function)):
            build.op("func.return", body(*body_of(function).arguments))
        return build.call(function, operands)

    def hand_over(self, name: str, leading: Sequence[ir.Value], type_: ir.Type, scalars: Sequence[ir.Value]) -> None:
        """Call a function whose last parameters are the bytes of a value, and their number."""

        def body(*given: ir.Value) -> list[ir.Value]:
            bytes_ = llvm.alloca(type_)
            llvm.store(llvm.zero(type_), bytes_)
            aggregates.store_scalars(given[len(leading) :], bytes_, type_)
            self.call(name, *given[: len(leading)], bytes_, size_of(type_))
            return []

        self.aside([*leading, *scalars], [], body)

    def announce(self, run: ir.Value, declaration: Declaration, arguments: Sequence[ir.Value]) -> None:
        """Tell the run which generative function starts, and with which arguments."""
        self.call("function", run, llvm.address_of(declaration.function))
        for name, type_, scalars in declaration.arguments(arguments):
            self.hand_over("argument", [run, self.string(name)], type_, scalars)

    def conclude(self, run: ir.Value, declaration: Declaration, results: Sequence[ir.Value]) -> None:
        """Tell the run what the generative function returns."""
        if declaration.result is not None:
            self.hand_over("return", [run], declaration.result, results)

    def cell(self, kind: str, run: ir.Value, name: ir.Value, type_: ir.Type) -> ir.Value:
        """For the gradient of a "choice" or an "argument". It starts at zero; the last to be made is reported first."""
        return self.call(f"{kind}_gradient", run, name, size_of(type_), returns=True)


@dataclass(frozen=True)
class RunRecorder(Recorder):
    """Its context is the run, and an active number that makes the watched values active."""

    differentiates: bool
    selects: bool
    """Only the scores at some addresses have derivatives."""

    def choose(self, choice: ir.Operation, frame: Frame) -> list[ir.Value]:
        if OBSERVED in choice.attributes:
            return super().choose(choice, frame)
        runs, type_, address = Runs(frame.symbols), Declaration.of(choice).result, choice.operands[0]
        scalars, distribution = aggregates.flattened([type_]), frame.symbols[choice.attributes["fn"].value]

        def look_up_or_draw(run: ir.Value, *operands: ir.Value) -> list[ir.Value]:
            bytes_ = llvm.alloca(type_)
            is_given = runs.call("look_up", run, operands[0], bytes_, size_of(type_), returns=True)
            return build.branch(
                build.compare("ne", is_given, 0),
                scalars,
                lambda: aggregates.load_scalars(bytes_, type_),
                lambda: build.call(distribution, operands)[1:],
            )

        if self.differentiates and any(map(llvm.is_pointer, scalars)):
            message = "cannot take the gradient of a choice that is a pointer"
            raise DifferentiationError(choice.location, message, hint="draw numbers, or a struct of them")
        values = runs.aside([frame.context[0], *choice.operands], scalars, look_up_or_draw)
        return [address, *self._watched("choice", frame, address, type_, values)]

    def record(self, choice: ir.Operation, frame: Frame, values: Sequence[ir.Value], score: ir.Value) -> ir.Value:
        runs, run, address = Runs(frame.symbols), frame.context[0], choice.operands[0]
        runs.hand_over("choice", [run, address, score], Declaration.of(choice).result, values)
        if not self.selects:
            return score
        is_selected = build.compare("ne", runs.call("is_selected", run, address, returns=True), 0)
        return build.select(is_selected, score, ops.create("enzyme.ignore_derivatives", [score], [score.type]).result)

    def enter(self, sample: ir.Operation, frame: Frame, run: Run) -> list[ir.Value]:
        runs, declaration, (address, *arguments) = Runs(frame.symbols), Declaration.of(sample), sample.operands
        callee = runs.call("enter", frame.context[0], address, returns=True)
        inner = Frame(frame.symbols, [callee, frame.context[1]], ())
        runs.announce(callee, declaration, arguments)
        watched: list[ir.Value] = []
        for name, type_, scalars in reversed(declaration.arguments(arguments)):
            watched[:0] = self._watched("argument", inner, runs.string(name), type_, scalars)
        results = run(self, inner.context, [address, *watched])
        runs.conclude(callee, declaration, results[1:])
        runs.call("leave", callee)
        return results

    def _watched(
        self, kind: str, frame: Frame, name: ir.Value, type_: ir.Type, scalars: list[ir.Value]
    ) -> list[ir.Value]:
        if not self.differentiates or not any(is_continuous(scalar.type) for scalar in scalars):
            return scalars
        run, spark = frame.context
        cell = Runs(frame.symbols).cell(kind, run, name, type_)
        return [
            watch(scalar, spark, build.integer("addi", cell, offset), frame.symbols) if is_continuous(part) else scalar
            for (offset, part), scalar in zip(aggregates.scalars_in(type_), scalars, strict=True)
        ]
