"""Building the code that plans a sparse Jacobian, and the code that evaluates it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.sparse import runtime
from enzyme_mlir.sparse.keys import key_of
from enzyme_mlir.sparse.plans import MOST_LANES, Field, Mode, Plan, total, words_type
from enzyme_mlir.sparse.products import Function, Side, convert

_FIXED_WIDTH = 4
"""That of code which is compiled before any pattern is known."""


class Compressed(NamedTuple):
    """A matrix in compressed sparse rows, as new buffers. The indices have 32 bits, and are sorted in each row."""

    data: ir.Value
    indices: ir.Value
    starts: ir.Value


class Matrix:
    """The Jacobian of a function at some arguments. Each method builds code at the insertion point.

    `before_trace` builds whatever must hold before the function may run.
    """

    def __init__(
        self,
        function: Function,
        arguments: Sequence[ir.Value],
        mode: Mode = Mode.FORWARD,
        before_trace: Callable[[], None] = lambda: None,
    ) -> None:
        self._function, self._symbols, self._arguments = function, function.symbols, list(arguments)
        self._mode, self._before_trace = mode, before_trace
        self.inputs = Side.of([arguments[position] for position in function.wrt])
        elements = [type_.element_type for type_ in (*self.inputs.types, *function.type.results)]
        is_wide = any(element.width > 32 for element in elements)
        self._element = ir.F64Type.get() if is_wide else ir.F32Type.get()

    def evaluated_with_kept_plan(self) -> Compressed:
        """Plan and evaluate, with a plan that the run-time system keeps for the next call. It has room for one."""

        def plan_at(pointer: ir.Value) -> Plan:
            return Plan(build.value(VIEW, [pointer], words_type()))

        taken = runtime.ask(self._symbols, "take", [], llvm.pointer())
        words = self.replanned(plan_at(taken), _FIXED_WIDTH)
        current = runtime.ask(self._symbols, "renew", [taken, words], llvm.pointer())
        build.dealloc(words)
        matrix = self._at_fixed_width(plan_at(current))
        runtime.call(self._symbols, "put_back", [current])
        return matrix

    def replanned(self, old: Plan, width: int = 0) -> ir.Value:
        """A new buffer with a plan for these arguments. It is empty if the old plan serves.

        With no `width`, the plan chooses its own.
        """
        symbols, key = self._symbols, key_of(self._arguments, self._symbols.module)

        def trace() -> list[ir.Value]:
            self._before_trace()
            rank = sum(type_.rank for type_ in self._function.type.results)
            extents, traced = build.alloc(words_type(), [build.index(rank)]), self._traced_function()
            runtime.call(symbols, "begin", [total(self.inputs.counts())])
            build.repeat(
                [],
                lambda: build.compare("ne", runtime.ask(symbols, "next_batch"), 0),
                lambda: build.call(traced, [*self._arguments, extents]),
            )
            made = runtime.ask(symbols, "finish", [old.words, extents, key, *map(build.index, (self._mode, width))])
            message = "this matrix is not sparse enough: it has over 268 million entries that may not be zero"
            build.require(build.compare("ne", made, -1), f"{message}; use its products instead: jvp, vjp or hvp")
            build.dealloc(extents)
            return [made]

        is_current = build.compare("ne", runtime.ask(symbols, "is_current", [old.words, key]), 0)
        (made,) = build.branch(is_current, [ir.IndexType.get()], lambda: [build.index(0)], trace)
        build.dealloc(key)
        words = build.alloc(words_type(), [runtime.ask(symbols, "words_in", [made])])
        runtime.call(symbols, "deliver", [made, words])
        return words

    def outputs(self, plan: Plan) -> Side:
        """The shapes of the function's results, as the trace found them."""
        types, section = list(self._function.type.results), plan[Field.EXTENTS_AT]
        extents = (plan.number(section, build.index(axis)) for axis in range(sum(type_.rank for type_ in types)))
        return Side(types, [[next(extents) for _ in type_.shape] for type_ in types])

    def evaluated(self, plan: Plan, forward_width: int, reverse_width: int) -> Compressed:
        """The widths are those of the plan. A mode of width 0 is left out."""
        entries, outputs = plan[Field.ENTRIES], self.outputs(plan)
        data = build.alloc(ir.MemRefType.get([build.DYNAMIC], self._element), [entries])
        if width := forward_width:
            with build.loop_nest([plan[Field.FORWARD_PASSES]]) as (number,):
                seeds = _seeds(self.inputs, plan, Field.COLUMN_COLOURS_AT, number, width)
                tangents = self._function.product(self._arguments, outputs, seeds, width, reverse=False)
                _read_entries(plan, number, *outputs.flattened(tangents, width, self._element), data)
        if width := reverse_width:
            with build.loop_nest([plan[Field.REVERSE_PASSES]]) as (number,):
                seeds = _seeds(outputs, plan, Field.ROW_COLOURS_AT, number, width)
                adjoints = self._function.product(self._arguments, outputs, seeds, width, reverse=True)
                overall = build.integer("addi", plan[Field.FORWARD_PASSES], number)
                _read_entries(plan, overall, *self.inputs.flattened(adjoints, width, self._element), data)
        starts = plan.copy(Field.STARTS_AT, build.integer("addi", plan[Field.ROWS], 1))
        return Compressed(data, plan.copy(Field.INDICES_AT, entries), starts)

    def _at_fixed_width(self, plan: Plan) -> Compressed:
        goes_forward, goes_back = self._mode is not Mode.REVERSE, self._mode in (Mode.REVERSE, Mode.EITHER)
        return self.evaluated(plan, _FIXED_WIDTH * goes_forward, _FIXED_WIDTH * goes_back)

    def _traced_function(self) -> ir.Operation:
        """One batch of a trace. It takes the arguments, and a buffer for the shapes of the results."""
        symbols, f64 = self._symbols, ir.F64Type.get()
        types = [*build.types_of(self._arguments), words_type()]
        function = symbols.add_function(f"{name_of(self._function.op)}_traced", types, [])
        function.attributes["no_inline"] = ir.UnitAttr.get()
        with ir.InsertionPoint(body := body_of(function)):
            *arguments, extents = body.arguments
            runtime.call(symbols, runtime.START_BATCH, [build.index(f64.width)])
            inputs = Side.of([arguments[position] for position in self._function.wrt])
            seeds = inputs.filled(1, lambda cell: [runtime.ask(symbols, "seed", [cell], f64)])
            tangents = self._function.tangents(arguments, seeds)
            for position, extent in enumerate(size for shape in Side.of(tangents).shapes for size in shape):
                build.store(build.cast_index(extent, llvm.integer(32)), extents, [build.index(position)])
            for tangent in tangents:
                with build.each_cell(tangent) as indices:
                    runtime.call(symbols, "collect", [convert(build.load(tangent, indices), f64)])
                build.dealloc(tangent)
            build.op("func.return")
        return function


def _seeds(side: Side, plan: Plan, colours: Field, number: ir.Value, width: int) -> list[ir.Value]:
    """Lane k of pass `number` is 1 in the cells whose colour is `number * width + k`."""
    section, first = plan[colours], build.cast_index(build.integer("muli", number, width), llvm.integer(32))
    one, zero = (build.constant(ir.F32Type.get(), each) for each in (1, 0))

    def lanes(cell: ir.Value) -> list[ir.Value]:
        own = build.integer("subi", plan.word(section, cell), first)
        return [build.select(build.compare("eq", own, lane), one, zero) for lane in range(width)]

    return side.filled(width, lanes)


def _read_entries(plan: Plan, number: ir.Value, lanes: ir.Value, owner: ir.Value, data: ir.Value) -> None:
    """Copy the entries of one pass from its lanes, and free those."""
    sources, targets, starts = plan[Field.SOURCES_AT], plan[Field.TARGETS_AT], plan[Field.PASS_STARTS_AT]
    start, stop = plan.number(starts, number), plan.number(starts, build.integer("addi", number, 1))

    def copy(target: Callable[[ir.Value], ir.Value]) -> list[ir.Value]:
        def step(position: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            source = plan.number(sources, position)
            place = [build.integer("remui", source, MOST_LANES), build.integer("divui", source, MOST_LANES)]
            build.store(build.load(lanes, place), data, [target(position)])
            return []

        return build.fold(start, stop, [], step)

    has_all = build.compare("eq", build.integer("subi", stop, start), plan[Field.ENTRIES])
    build.branch(has_all, [], lambda: copy(lambda at: at), lambda: copy(lambda at: plan.number(targets, at)))
    build.dealloc(owner)
