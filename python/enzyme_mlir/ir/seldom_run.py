"""Spending little time on the functions that are marked `SELDOM_RUN`: no inliner or optimiser gets to see them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import move_regions
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.native.mlir_library import ops_named

_READY_TO_LOWER = ("arith.", "builtin.", "cf.", "func.", "llvm.", "math.", "scf.if", "scf.yield", "ub.")


def _marked(module: ir.Operation) -> list[ir.Operation]:
    return [*filter(marks.SELDOM_RUN.is_on, ops_in(body_of(module)))]


@contextmanager
def set_aside(module: ir.Operation) -> Iterator[None]:
    """Meanwhile they are declarations, unless they hold ops that some pass has yet to rewrite."""
    bodies = {}
    for function in _marked(module):
        if not ops_named(function, lambda name: not name.startswith(_READY_TO_LOWER)):
            needs = [ir.FlatSymbolRefAttr.get(name, module.context) for name in named_by(function)]
            marks.BODY_NEEDS.put(function, ir.ArrayAttr.get(needs, module.context))
            bodies[name_of(function)] = ir.Operation.create("func.func", regions=1, loc=function.location, ip=False)
            move_regions(function, bodies[name_of(function)])
    yield
    symbols = Symbols(module)
    for name, body in bodies.items():
        if (function := symbols.find(name)) is not None:
            move_regions(body, function)
            marks.BODY_NEEDS.remove(function)
        body.erase()


def keep_from_llvm_optimiser(module: ir.Operation) -> None:
    """Do this in the `llvm` dialect."""
    for function in _marked(module):
        function.attributes["no_inline"] = function.attributes["optimize_none"] = ir.UnitAttr.get(module.context)
