"""A copy of a function with its callees inlined, in which every op knows the op that it came from."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.api.bounds.callers import NAMING, names_in, primals_and_shadows, reached_from
from enzyme_mlir.api.bounds.checks import rule_for
from enzyme_mlir.api.bounds.rooms import with_shadow
from enzyme_mlir.api.bounds.shadows import looks_at_layouts
from enzyme_mlir.dialect.requests import REQUESTS
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import move_regions, replace
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, find, ops_in, terminator_of, walk

_MOST_OPS = 20_000
_DEEPEST = 24


class Flattened:
    """The copy is in no module, and is never run.

    A request for a derivative gets its function inlined just before it.
    """

    def __init__(self, function: ir.Operation, symbols: Symbols) -> None:
        self._symbols = symbols
        self._originals: list[ir.Operation] = []
        self.written_out = {name_of(function)}
        self._called_otherwise: set[str] = set()
        self.function = self._copy(function)
        self._expand(self.function, (name_of(function),))

    @property
    def covered(self) -> set[str]:
        """The functions that are never run except where the copy has them inlined."""
        return self.written_out - {*reached_from(self._called_otherwise, self._symbols)}

    def pairs(self) -> list[tuple[ir.Operation, ir.Operation]]:
        """Each op of the copy that may need checks, with its original. This can be called only once."""
        marked = [op for op in walk(self.function) if marks.ORIGIN.is_on(op)]
        pairs = [(op, self._originals[marks.ORIGIN.of(op).value]) for op in marked]
        for op in marked:
            marks.ORIGIN.remove(op)
        return pairs

    def _copy(self, function: ir.Operation) -> ir.Operation:
        copy = function.clone(False).operation
        for op, original in zip(walk(copy), walk(function), strict=True):
            if rule_for(op):
                marks.ORIGIN.put(op, ir.IntegerAttr.get(ir.IndexType.get(), len(self._originals)))
            self._originals.append(original)
        return copy

    def _expand(self, function: ir.Operation, stack: tuple[str, ...]) -> None:
        for op in find(function, *NAMING):
            callee, names = self._callee(op, stack), names_in(op)
            if callee is not None:
                names.remove(name_of(callee))
            self._called_otherwise.update(names)
            if callee is None:
                continue
            self.written_out.add(name_of(callee))
            copy = self._copy(callee)
            self._expand(copy, (*stack, name_of(callee)))
            with ir.InsertionPoint(op), op.location:
                results = self._write_out(copy, list(op.operands) if op.name == "func.call" else _primals(op), op)
            if op.name == "func.call":
                replace(op, results)

    def _callee(self, op: ir.Operation, stack: tuple[str, ...]) -> ir.Operation | None:
        if op.name not in ("func.call", *REQUESTS) or len(self._originals) > _MOST_OPS or len(stack) > _DEEPEST:
            return None
        name = op.attributes["callee" if op.name == "func.call" else "fn"].value
        callee = self._symbols[name]
        if callee.name != "func.func" or not has_body(callee) or name in stack:
            return None
        # Here we would see that the primal's allocation reaches further, and the shadow's need not.
        return None if op.name in REQUESTS and looks_at_layouts(name, self._symbols) else callee

    def _write_out(self, callee: ir.Operation, arguments: list[ir.Value], call: ir.Operation) -> list[ir.Value]:
        """Move the body of `callee` before `call`, and erase the callee. Returns its results."""
        entry, blocks = body_of(callee), blocks_in(callee)
        for argument in reversed(arguments):
            entry.arguments[-1].replace_all_uses_with(argument)
            entry.erase_argument(len(entry.arguments) - 1)
        ends = [end for end in map(terminator_of, blocks) if end.name == "func.return"]
        if len(blocks) == len(ends) == 1:
            for op in ops_in(entry)[:-1]:
                op.move_before(call)
            results = list(ends[0].operands)
        else:
            region = build.op("scf.execute_region", [], callee.attributes["function_type"].value.results, 1)
            move_regions(callee, region)
            for end in ends:
                with ir.InsertionPoint(end):
                    build.op("scf.yield", list(end.operands))
                end.erase()
            results = list(region.results)
        callee.erase()
        return results


def _primals(request: ir.Operation) -> list[ir.Value]:
    return [
        with_shadow(primal, shadow) if shadow is not None and llvm.is_pointer(shadow.type) else primal
        for primal, shadow in primals_and_shadows(request)
    ]
