"""Lowering the addresses of `ir/stand_ins.py`, which only the run-time system knows."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.stand_ins import PLACES, place_chosen_by
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, body_of, find

_LOCATE = "enzyme.stand_in"


def uses_stand_ins(module: ir.Operation) -> bool:
    """Whether the module may need `stand_ins.c`. Ask before it is lowered."""
    return any(map(Symbols(module).find, PLACES))


def fetch_stand_ins(module: ir.Operation) -> None:
    """Make each function ask for the addresses that it uses once, at its start."""
    symbols, fetched = Symbols(module), {}
    for op in _addresses(module):
        function = next(outer for outer in ancestors(op) if outer.name in ("func.func", "llvm.func"))
        place = PLACES[op.attributes["global_name"].value]
        if (function, place) not in fetched:
            with ir.InsertionPoint.at_block_begin(body_of(function)), function.location:
                number = build.constant(llvm.integer(), int(place))
                fetched[function, place] = llvm.call_library(symbols, _LOCATE, [number], [llvm.pointer()]).result
        replace(op, [fetched[function, place]])


def do_without_stand_ins(module: ir.Operation) -> None:
    """For a module that will have no run-time system: stop where a stand-in is needed."""
    if not uses_stand_ins(module):
        return
    run_passes(module, "canonicalize")  # Nothing uses the shadow of an array of integers.
    message = "this pointer has no shadow of its own, which an export to .mlir needs; give it one, or export to .so"
    for choice in find(module, "llvm.select"):
        if place_chosen_by(choice) is not None:
            with ir.InsertionPoint(choice), choice.location:
                build.require(build.integer("xori", choice.operands[0], 1), message)
        marks.REPLACES.remove(choice)
    for op in _addresses(module):
        with ir.InsertionPoint(op), op.location:
            replace(op, [llvm.zero(op.result.type)])
    run_passes(module, "symbol-dce")


def _addresses(module: ir.Operation) -> list[ir.Operation]:
    return [op for op in find(module, "llvm.mlir.addressof") if op.attributes["global_name"].value in PLACES]
