"""Copying a function and all that it calls, and having the copies instrumented."""

from __future__ import annotations

from collections.abc import Mapping

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.recording.instrument import Instrumenter, Unrecordable
from enzyme_mlir.frontend.clang.recording.partials import Partials, is_float
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.passes.hidden_operands import reveal_operands
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import find, users_of, walk
from enzyme_mlir.prepare.visibility import visible_among
from enzyme_mlir.raising.regions import barriers_in, run_regions_in_turn

_LARGE = 5000
"""So many ops take about a second to optimise."""


class Twin:
    """The recording twin of a function, and what its caller needs to know."""

    def __init__(self, name: str, graphs: Mapping[str, ir.Operation], symbols: Symbols, partials: Partials) -> None:
        def calls_in(function: ir.Operation) -> list[ir.Operation]:
            calls = [op for op in find(function, "func.call") if not marks.MATH.is_on(op)]
            return [op for op in calls if llvm.callee_of(op) in graphs]

        names = callees_first([name], lambda each: [op.attributes["callee"].value for op in calls_in(graphs[each])])
        twins = {each: symbols.add_copy(graphs[each], f"{each}.recorded") for each in names}
        for twin in twins.values():
            for call in calls_in(twin):
                call.attributes["callee"] = llvm.symbol_reference(twins[call.attributes["callee"].value])
            run_regions_in_turn(twin)
            run_passes(twin, "convert-scf-to-cf")
            reveal_operands(twin, marks.HIDDEN_TIE)
        addresses = [op for twin in twins.values() for op in find(twin, "llvm.mlir.addressof")]
        named = (symbols[each] for each in dict.fromkeys(op.attributes["global_name"].value for op in addresses))
        self.variables = [each for each in named if _may_hold_derivatives(each)]
        visible = visible_among(map(name_of, self.variables), symbols)
        has_visible_state = not all(
            _is_only_read(op.result) for op in addresses if op.attributes["global_name"].value in visible
        )
        instrumenter = Instrumenter(list(twins.values()), symbols, partials, has_visible_state=has_visible_state)
        try:
            for barrier in (each for twin in twins.values() for each in barriers_in(twin)):
                raise Unrecordable(barrier)
            instrumenter.run()
        except Unrecordable:
            for twin in twins.values():
                symbols.erase(twin)
            raise
        self.exposed = [symbols[each] for each in visible] if instrumenter.calls_unknown_code else []
        """The globals that it only reads, and that code which we cannot see may use. They must not be active."""
        self.original, self.function = graphs[name], twins[name]
        self.function.attributes["no_inline"] = ir.UnitAttr.get()
        self.parameters = instrumenter.parameters[name_of(self.function)]
        self.results = instrumenter.results[name_of(self.function)]
        self._functions = [*twins.values()]

    def hold_in_reserve(self) -> None:
        """It is there only in case a test fails as the program runs. If it is large, the build does not optimise it."""
        if sum(len(walk(function)) for function in self._functions) > _LARGE:
            for function in self._functions:
                run_passes(function, "cse")
                marks.SELDOM_RUN.put(function)

    def rely_on(self) -> None:
        """A request has no other way."""
        for function in self._functions:
            marks.SELDOM_RUN.remove(function)


def _may_hold_derivatives(symbol: ir.Operation) -> bool:
    is_variable = symbol.name == "llvm.mlir.global" and name_of(symbol) not in libc.STANDARD_STREAMS
    return is_variable and "constant" not in symbol.attributes and not marks.INACTIVE.is_on(symbol)


def _is_only_read(address: ir.Value) -> bool:
    """Whether nothing but floats is loaded through it. Anything else might be a pointer, and lead to active data."""
    return all(
        _is_only_read(user.result)
        if user.name == "llvm.getelementptr"
        else user.name == "llvm.load" and is_float(user.result)
        for user in users_of(address)
    )
