"""The transformation: a copy of a generative function that sums its scores, and shows each choice to a recorder.

    func @m(%rng, %x) {                       func @m.traced(context..., %total, state..., %rng, %x) {
      %r, %z = impulse.sample @d(%rng, %x)      %r, %z = what the recorder chooses, by default call @d(%rng, %x)
               <logpdf = @p>                    %total += call @p(%z, %x), once the recorder has seen it
      return %r, %z                             return %total, state..., %r, %z

The total and the recorder's state are kept in slots, whose promotion carries them through loops and branches.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.control import CONDITIONALS, SEQUENTIAL_LOOPS
from enzyme_mlir.ir.symbols import Symbols, users_name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, walk
from enzyme_mlir.probabilistic.generative import SAMPLE, GenerativeFunctions, callee_of, is_choice
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.tape.slots import promote_slots


@dataclass(frozen=True)
class Frame:
    """What a recorder has at hand in one function."""

    symbols: Symbols
    context: Sequence[ir.Value]
    """Passed down, and never changed."""
    state: Sequence[ir.Value]
    """Slots, whose contents go to each callee and come back."""


Types = tuple[ir.Type, ...]

Run = Callable[["Recorder", Sequence[ir.Value], Sequence[ir.Value]], list[ir.Value]]
"""Calls a model, given its recorder, its context and its arguments."""


@dataclass(frozen=True)
class Recorder:
    """This one keeps nothing. A model is copied once for each recorder that it runs under; equal ones share a copy."""

    def choose(self, choice: ir.Operation, frame: Frame) -> list[ir.Value]:
        """Build the results of a choice."""
        return draw(choice, frame.symbols)

    def record(self, choice: ir.Operation, frame: Frame, values: Sequence[ir.Value], score: ir.Value) -> ir.Value:
        """Returns what to add to the total."""
        return score

    def enter(self, sample: ir.Operation, frame: Frame, run: Run) -> list[ir.Value]:
        """Build the results of an `impulse.sample` that runs another model."""
        return run(self, frame.context, list(sample.operands))


def draw(sample: ir.Operation, symbols: Symbols) -> list[ir.Value]:
    return build.call(_function(sample, "fn", symbols), list(sample.operands))


def as_float(number: ir.Value, type_: ir.Type) -> ir.Value:
    """Convert between floats, and tensors of one float."""
    if isinstance(number.type, ir.RankedTensorType):
        number = build.extract(number, [])
    if isinstance(type_, ir.RankedTensorType):
        return build.value("tensor.from_elements", [as_float(number, type_.element_type)], type_)
    if number.type == type_:
        return number
    return build.value("arith.extf" if number.type.width < type_.width else "arith.truncf", [number], type_)


def is_score(type_: ir.Type) -> bool:
    is_tensor = isinstance(type_, ir.RankedTensorType) and type_.rank == 0
    return isinstance(type_.element_type if is_tensor else type_, ir.FloatType)


class Tracer:
    """Makes the traced copies of the generative functions of one module, and the calls of them."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.generative = GenerativeFunctions(symbols)
        self._copies: dict[tuple[str, Recorder, Types, Types], ir.Operation] = {}

    def run(
        self,
        model: str,
        recorder: Recorder,
        context: Sequence[ir.Value],
        state: Sequence[ir.Value],
        arguments: Sequence[ir.Value],
    ) -> tuple[ir.Value, list[ir.Value], list[ir.Value]]:
        """Build one run of a model. Gives its total score as an f64, the recorder's final state, and its results."""
        start = [build.constant(ir.F64Type.get(), 0), *state]
        (total, *final), results = self._call(model, recorder, context, start, arguments)
        return total, final, results

    def _call(
        self,
        model: str,
        recorder: Recorder,
        context: Sequence[ir.Value],
        carried: Sequence[ir.Value],
        arguments: Sequence[ir.Value],
    ) -> tuple[list[ir.Value], list[ir.Value]]:
        if model not in self.generative:
            self._refuse_indirection(self.symbols[model])
            return list(carried), build.call(self.symbols[model], arguments)
        key = model, recorder, (*build.types_of(context),), (*build.types_of(carried),)
        if key not in self._copies:
            self._copy(*key)
        returned = build.call(self._copies[key], [*context, *carried, *arguments])
        return returned[: len(carried)], returned[len(carried) :]

    def _copy(self, model: str, recorder: Recorder, context: Types, carried: Types) -> None:
        original = self.symbols[model]
        signature = function_type(original)
        self._refuse_indirection(original)
        with original.location:
            copy = self._copies[model, recorder, context, carried] = self.symbols.add_function(
                f"{model}.traced", [*context, *carried, *signature.inputs], [*carried, *signature.results]
            )
            marks.USERS_NAME.put(copy, ir.StringAttr.get(users_name_of(original)))
            parameters = list(body_of(copy).arguments)
            with ir.InsertionPoint(body_of(copy)):
                slots = [ops.init(types.gradient(type_)) for type_ in carried]
                _fill(slots, parameters[len(context) :][: len(carried)])
                results = clone_body(body_of(original), parameters[len(context) + len(carried) :])
                build.op("func.return", [*map(ops.get, slots), *results])
        frame = Frame(self.symbols, parameters[: len(context)], slots[1:])
        for op in [op for op in walk(copy) if op.name == SAMPLE or callee_of(op) in self.generative]:
            _check(op)
            with ir.InsertionPoint(op), op.location:
                replacement = self._expand(op, recorder, frame, slots)
            replace(op, replacement)
        promote_slots(copy)

    def _expand(self, op: ir.Operation, recorder: Recorder, frame: Frame, slots: list[ir.Value]) -> list[ir.Value]:
        def run(inner: Recorder, context: Sequence[ir.Value], arguments: Sequence[ir.Value]) -> list[ir.Value]:
            carried, results = self._call(callee_of(op) or "", inner, context, [*map(ops.get, slots)], arguments)
            _fill(slots, carried)
            return results

        if not is_choice(op):
            return recorder.enter(op, frame, run) if op.name == SAMPLE else run(recorder, frame.context, op.operands)
        results = recorder.choose(op, frame)
        score = recorder.record(op, frame, results[1:], self._score(op, results[1:]))
        ops.set_(slots[0], build.value("arith.addf", [ops.get(slots[0]), score], score.type))
        return results

    def _score(self, choice: ir.Operation, values: Sequence[ir.Value]) -> ir.Value:
        logpdf, operands = _function(choice, "logpdf", self.symbols), [*values, *list(choice.operands)[1:]]
        signature = function_type(logpdf)
        if list(signature.inputs) != build.types_of(operands) or [*map(is_score, signature.results)] != [True]:
            wanted = ", ".join(map(str, build.types_of(operands)))
            raise InputError(
                choice.location,
                f"the logpdf '{users_name_of(logpdf)}' must take ({wanted}) and return one float",
                notes=[f"it has the type {signature}"],
                hint="it is given the value, and then the arguments that follow the random state",
            )
        return as_float(build.call(logpdf, operands)[0], ir.F64Type.get())

    def _refuse_indirection(self, function: ir.Operation) -> None:
        """A model that is called through a value would run untraced."""
        reached = [function]
        for each in reached:
            for op in walk(each):
                if op.name == "func.constant" and op.attributes["value"].value in self.generative:
                    raise InputError(op.location, "a model cannot be traced through a function value", hint="call it")
            callees = (self.symbols.find(name) for name in named_by(each) if name not in self.generative)
            reached += [callee for callee in callees if callee is not None and callee not in reached]


def _function(sample: ir.Operation, role: str, symbols: Symbols) -> ir.Operation:
    function = symbols[sample.attributes[role].value]
    if function.name != "func.func":
        raise InputError(sample.location, f"the {role} of '{sample.name}' must be a 'func.func'")
    return function


def _fill(slots: Sequence[ir.Value], contents: Sequence[ir.Value]) -> None:
    for slot, content in zip(slots, contents, strict=True):
        ops.set_(slot, content)


def check_state(op: ir.Operation, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> None:
    if not inputs or list(inputs)[:1] != list(results)[:1]:
        raise InputError(op.location, "a model or a distribution must take its random state first, and return it first")


def _check(op: ir.Operation) -> None:
    if op.name == SAMPLE:
        check_state(op, build.types_of(op.operands), build.types_of(op.results))
    for outer in ancestors(op):
        if outer.name == "func.func":
            return
        if outer.name not in (*CONDITIONALS, *SEQUENTIAL_LOOPS):
            message = f"cannot trace a choice that is made inside '{outer.name}'"
            raise InputError(op.location, message, hint="make choices in sequential loops and in branches")
