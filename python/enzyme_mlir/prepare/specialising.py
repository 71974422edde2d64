"""A call that passes on a known function, and is left after inlining because it recurses, gets a callee of its own:

    call @walk(@g, x)       becomes       call @walk_bound(x),       where   walk_bound(x) = walk(@g, x)

Preparing that inlines `walk`, whose indirect calls so become direct, and whose recursive call becomes one of
`walk_bound` in turn.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, defining_op, find
from enzyme_mlir.prepare.inlining import should_inline


class Specialiser:
    def __init__(self, symbols: Symbols, prepared: Callable[[str], ir.Operation | None]) -> None:
        self._symbols = symbols
        self._prepared = prepared
        self._made: dict[tuple[str, tuple[tuple[int, str], ...]], ir.Operation] = {}

    def bind_known_functions(self, function: ir.Operation) -> None:
        for call in find(function, "func.call") if find(function, "func.constant") else ():
            makers = enumerate(map(defining_op, call.operands))
            known = {n: op for n, op in makers if op is not None and op.name == "func.constant"}
            callee = self._prepared(call.attributes["callee"].value)
            if known and callee is not None and should_inline(call, callee):
                others = [operand for n, operand in enumerate(call.operands) if n not in known]
                with ir.InsertionPoint(call), call.location:
                    replace(call, build.call(self._bound(call, known, others), others))

    def _bound(self, call: ir.Operation, known: dict[int, ir.Operation], others: list[ir.Value]) -> ir.Operation:
        name = call.attributes["callee"].value
        key = (name, tuple((n, op.attributes["value"].value) for n, op in known.items()))
        if key not in self._made:
            bound = self._symbols.add_function(f"{name}_bound", build.types_of(others), build.types_of(call.results))
            with ir.InsertionPoint(body_of(bound)):
                given = iter(body_of(bound).arguments)
                operands = [
                    clone(known[n], {}).result if n in known else next(given) for n in range(len(call.operands))
                ]
                build.op("func.return", build.call(self._symbols[name], operands))
            self._made[key] = bound
        return self._made[key]
