"""Running the user's function and its two derivatives from an entry function, without touching the caller's arrays.

A function's *outputs* are its results, then the final contents of the buffer arguments in `out`. Tangents and
adjoints go with those outputs that are floats, unless they are auxiliary. Every buffer that these methods return is
the receiver's to free.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.footprint import Footprint
from enzyme_mlir.api.entries.storage import Overlaps, Storage
from enzyme_mlir.api.entries.values import Tree, is_buffer, is_differentiable
from enzyme_mlir.backend.failures import require
from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, name_of, retype
from enzyme_mlir.ir.traversal import blocks_in, body_of, terminator_of


def define(
    symbols: Symbols, name: str, inputs: Sequence[ir.Type], body: Callable[[list[ir.Value]], Tree]
) -> tuple[ir.Operation, Tree]:
    """Add a private function that returns the leaves of the tree that `body` builds. Returns it and that tree."""
    function = symbols.add_function(name, inputs, [])
    with ir.InsertionPoint(body_of(function)):
        tree = body(list(body_of(function).arguments))
        results = values.leaves(tree)
        build.op("func.return", results)
    retype(function, build.types_of(results))
    return function, tree


def mark_distinct(function: ir.Operation) -> None:
    """Promise that no buffer argument overlaps another that the function writes."""
    marks = []
    for argument, present in zip(body_of(function).arguments, _argument_attributes(function), strict=True):
        mark = {named.name: named.attr for named in (present[i] for i in range(len(present)))}
        marks.append(ir.DictAttr.get(mark | ({"llvm.noalias": ir.UnitAttr.get()} if is_buffer(argument.type) else {})))
    function.attributes["arg_attrs"] = ir.ArrayAttr.get(marks)


def _argument_attributes(function: ir.Operation) -> list[ir.DictAttr]:
    present = list(function.attributes["arg_attrs"]) if "arg_attrs" in function.attributes else []
    return present + [ir.DictAttr.get({})] * (len(body_of(function).arguments) - len(present))


def detach_results(function: ir.Operation, positions: Sequence[int]) -> None:
    """Make the function return copies of these results, through which no derivative passes."""
    for end in _returns(function):
        with ir.InsertionPoint(end):
            for position in positions:
                if is_differentiable(end.operands[position].type):
                    end.operands[position] = _detached(end.operands[position])
    retype(function, build.types_of(end.operands))


def _detached(value: ir.Value) -> ir.Value:
    if not is_buffer(value.type):
        return ops.create("enzyme.ignore_derivatives", [value], [value.type]).result
    copy = values.new_buffer(value.type.shape, value.type.element_type, values.sizes(value))
    with build.each_cell(copy) as at:
        build.store(_detached(build.load(value, at)), copy, at)
    return copy


def _returns(function: ir.Operation) -> list[ir.Operation]:
    return [end for end in map(terminator_of, blocks_in(function)) if end.name == "func.return"]


def require_sizes(value: ir.Value, expected: Sequence[ir.Value], message: str) -> None:
    """Assert that an array has these extents."""
    for size, wanted in zip(values.sizes(value), expected, strict=True):
        require(build.compare("eq", size, wanted), "argument", message)


@dataclass(frozen=True)
class Primal:
    """The user's function, with all that is needed to build calls of it and of its derivatives."""

    symbols: Symbols
    function: ir.Operation
    footprint: Footprint
    written: tuple[int, ...]
    out: tuple[int, ...] = ()
    overlaps: Overlaps = ()
    strong_zero: bool = False
    aux: tuple[int, ...] = ()
    argument_names: Sequence[str] = ()
    dry_run: ir.Operation | None = None
    """It fails if the function would go out of bounds."""

    @property
    def name(self) -> str:
        return name_of(self.function)

    @property
    def type(self) -> ir.FunctionType:
        return self.function.attributes["function_type"].value

    @property
    def inputs(self) -> list[ir.Type]:
        """The types of its arguments, as Python passes them."""
        return [values.contiguous(type_) for type_ in self.type.inputs]

    @property
    def outputs(self) -> list[ir.Type]:
        return [*map(values.contiguous, self.type.results), *(self.inputs[position] for position in self.out)]

    @property
    def varied(self) -> list[int]:
        """The numbers of the outputs that have derivatives."""
        return [i for i, type_ in enumerate(self.outputs) if is_differentiable(type_) and i not in self.aux]

    @property
    def float_outputs(self) -> list[ir.Type]:
        return list(map(self.outputs.__getitem__, self.varied))

    def _result_activities(self, varied: Activity, fixed: Activity) -> tuple[Activity, ...]:
        numbers = set(self.varied)
        return tuple(varied if number in numbers else fixed for number in range(len(self.type.results)))

    @property
    def _varied_buffers(self) -> list[int]:
        """The numbers of the results that are buffers and have derivatives."""
        results = list(self.type.results)
        return [number for number in self.varied if number < len(results) and is_buffer(results[number])]

    def expecting_shapes(self, messages: dict[int, str]) -> Primal:
        """A copy that also takes the sizes which some results, given by position, must have.

        A caller that checked them would be simpler, but is differentiated into slower code.
        """
        function = self.symbols.add_copy(self.function, f"{self.name}_shaped")
        body, results = body_of(function), self.type.results
        sizes = {
            position: [body.add_argument(ir.IndexType.get(), function.location) for _ in results[position].shape]
            for position in messages
        }
        retype(function)
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(_argument_attributes(function))
        for end in _returns(function):
            with ir.InsertionPoint(end):
                for position, message in messages.items():
                    require_sizes(end.operands[position], sizes[position], message)
        return replace(self, function=function)

    def pausing(self) -> Primal:
        """A copy that takes a token too, and ends by handing its outputs to `enzyme.pause`, which returns the token."""
        from enzyme_mlir.rules.instrumentation.pause import PAUSE

        # The reverse sweep would put off the frees of a function's own block, and so repeat them with each pullback.
        is_apart = self.footprint.frees_others
        function = self.symbols.add_copy(self.function, f"{self.name}_pausing")
        if is_apart or len(function.regions[0].blocks) > 1:
            callee = function
            function, _ = define(
                self.symbols, f"{self.name}_caller", self.type.inputs, lambda given: tuple(build.call(callee, given))
            )
            function.attributes["arg_attrs"] = ir.ArrayAttr.get(_argument_attributes(callee))
            if is_apart:
                callee.attributes["no_inline"] = ir.UnitAttr.get()
        body = body_of(function)
        token, end = body.add_argument(ir.F64Type.get(), function.location), terminator_of(body)
        with ir.InsertionPoint(end):
            outputs = [*end.operands, *(body.arguments[position] for position in self.out)]
            build.op("func.return", self.symbols.call(PAUSE, [token, *outputs], [token.type]))
        end.erase()
        retype(function, [token.type])
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(_argument_attributes(function))
        if "res_attrs" in function.attributes:
            del function.attributes["res_attrs"]
        return replace(self, function=function, out=(), aux=())

    def _storage(self, arguments: Sequence[ir.Value]) -> Storage:
        return Storage(arguments, self.type.inputs, self.overlaps)

    def _finish(self, storage: Storage, *groups: Sequence[ir.Value]) -> list[list[ir.Value]]:
        taken = [[storage.take(value) for value in group] for group in groups]
        storage.release()
        return taken

    def check(self, arguments: Sequence[ir.Value]) -> None:
        """Build the call of the dry run."""
        if self.dry_run is not None:
            storage = self._storage(arguments)
            build.call(self.dry_run, storage.operands(()))
            storage.release()

    def evaluate(self, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        """Build a call, and return the outputs."""
        storage = self._storage(arguments)
        operands = storage.operands(self.written)
        results = build.call(self.function, operands)
        return self._finish(storage, [*results, *(operands[position] for position in self.out)])[0]

    def forward(
        self, arguments: Sequence[ir.Value], tangents: dict[int, ir.Value], *, with_outputs: bool
    ) -> list[list[ir.Value]]:
        """Build forward mode. Returns the outputs, if they are asked for, and their tangents."""
        storage = self._storage(arguments)
        operands = storage.operands(self.written)
        seeds = {position: tangent for position, tangent in tangents.items() if is_buffer(tangent.type)}
        out = [position for position in self.out if is_differentiable(self.inputs[position])]
        duals = tangents | storage.shadows([*seeds, *out], seeds)
        varied, fixed = (Activity.DUP, Activity.CONST) if with_outputs else (Activity.DUPNONEED, Activity.CONSTNONEED)
        request = Request(
            self.name,
            reverse=False,
            arguments=tuple(Activity.DUP if i in duals else Activity.CONST for i in range(len(operands))),
            results=self._result_activities(varied, fixed),
            strong_zero=self.strong_zero,
        )
        results = iter(request.emit(_paired(operands, duals), derivative_type(request, self.type).results).results)
        outputs, derivatives = [], []
        for activity in request.results:
            outputs += [next(results)] if with_outputs else []
            derivatives += [next(results)] if activity is varied else []
        outputs += [operands[position] for position in self.out if with_outputs]
        return self._finish(storage, outputs, [*derivatives, *(duals[position] for position in out)])

    def reverse(
        self, arguments: Sequence[ir.Value], adjoints: Sequence[ir.Value], wrt: Sequence[int], *, with_outputs: bool
    ) -> list[list[ir.Value]]:
        """Build reverse mode.

        Returns the outputs, if they are asked for, and the adjoints of the arguments in `wrt`.
        """
        if self._varied_buffers:
            return self._reverse_through_arguments(arguments, adjoints, wrt, with_outputs=with_outputs)
        storage = self._storage(arguments)
        operands = storage.operands(self.written)
        count = sum(number < len(self.type.results) for number in self.varied)
        out = [position for position in self.out if is_differentiable(self.inputs[position])]
        seeds = dict(zip(out, adjoints[count:], strict=True))
        shadows = storage.shadows([*(i for i in wrt if is_buffer(self.inputs[i])), *out], seeds)
        active = sorted(position for position in wrt if position not in shadows)
        kinds = dict.fromkeys(shadows, Activity.DUP) | dict.fromkeys(active, Activity.ACTIVE)
        varied = Activity.ACTIVE if with_outputs else Activity.ACTIVENONEED
        fixed = Activity.CONST if with_outputs else Activity.CONSTNONEED
        request = Request(
            self.name,
            reverse=True,
            arguments=tuple(kinds.get(position, Activity.CONST) for position in range(len(operands))),
            results=self._result_activities(varied, fixed),
            strong_zero=self.strong_zero,
        )
        given = [*_paired(operands, shadows), *adjoints[:count]]
        results = list(request.emit(given, derivative_type(request, self.type).results).results)
        kept = len(results) - len(active)
        gradients = shadows | dict(zip(active, results[kept:], strict=True))
        outputs = [*results[:kept], *(operands[position] for position in self.out if with_outputs)]
        return self._finish(storage, outputs, [gradients[position] for position in wrt])

    def _reverse_through_arguments(
        self, arguments: Sequence[ir.Value], adjoints: Sequence[ir.Value], wrt: Sequence[int], *, with_outputs: bool
    ) -> list[list[ir.Value]]:
        """`enzyme.autodiff` cannot seed a returned buffer. Differentiate a caller that copies it into an argument."""
        carried, types = self._varied_buffers, list(self.type.results)
        kept = [number for number in range(len(types)) if number not in carried]
        float_results = [types[number] for number in self.varied if number < len(types)]
        seeds = list(zip(float_results, adjoints, strict=False))
        carriers = [adjoint for type_, adjoint in seeds if is_buffer(type_)]
        count, added = len(arguments), tuple(range(len(arguments), len(arguments) + len(carriers)))

        def body(parameters: list[ir.Value]) -> Tree:
            results = build.call(self.function, parameters[:count])
            for number, target in zip(carried, parameters[count:], strict=True):
                values.copy(results[number], target)
            return tuple(results[number] for number in kept)

        function, _ = define(self.symbols, f"{self.name}_into", [*self.type.inputs, *build.types_of(carriers)], body)
        if not self.overlaps:
            mark_distinct(function)
        aux = tuple(map(kept.index, self.aux))
        caller = replace(self, function=function, written=self.written + added, out=added + self.out, aux=aux)
        reordered = [*(adjoint for type_, adjoint in seeds if not is_buffer(type_)), *carriers, *adjoints[len(seeds) :]]
        outputs, gradients = caller.reverse([*arguments, *carriers], reordered, wrt, with_outputs=with_outputs)
        for earlier, number in enumerate(carried if with_outputs else ()):  # They have come after the other results.
            outputs.insert(number, outputs.pop(len(kept) + earlier))
        return [outputs, gradients]


def _paired(operands: Sequence[ir.Value], duals: dict[int, ir.Value]) -> list[ir.Value]:
    return [each for i, operand in enumerate(operands) for each in ([operand, duals[i]] if i in duals else [operand])]
