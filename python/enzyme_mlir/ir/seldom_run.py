"""Spending little time on functions that seldom run.

No inliner or optimiser gets to see one that is marked `SELDOM_RUN`. One that only `UNTUNED` calls reach is spared our
loop optimiser, and LLVM's unrolling and vectorising.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import move_regions
from enzyme_mlir.ir.loops import Loop, keep_as_written
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, find_others, ops_in

_READY_TO_LOWER = ("arith.", "builtin.", "cf.", "func.", "llvm.", "math.", "scf.if", "scf.yield", "ub.")


def _marked(module: ir.Operation) -> list[ir.Operation]:
    return [*filter(marks.SELDOM_RUN.is_on, ops_in(body_of(module)))]


def set_aside(module: ir.Operation) -> AbstractContextManager[None]:
    """Meanwhile they are declarations, unless they hold ops that some pass has yet to rewrite."""
    ready = (each for each in _marked(module) if not find_others(each, *_READY_TO_LOWER))
    return _as_declarations(module, ready)


def call_untuned(function: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
    """Build a call that is marked `UNTUNED`, and return its results."""
    attributes = {"callee": llvm.symbol_reference(function), "no_inline": ir.UnitAttr.get()}
    call = build.op("func.call", operands, function.attributes["function_type"].value.results, **attributes)
    marks.UNTUNED.put(call)
    return list(call.results)


def set_aside_untuned(module: ir.Operation) -> AbstractContextManager[None]:
    """Meanwhile the functions that only `UNTUNED` calls reach are declarations."""
    functions = {name_of(op): op for op in ops_in(body_of(module)) if op.name == "func.func" and has_body(op)}
    calls = find(module, "func.call")
    starts = [llvm.callee_of(call) or "" for call in calls if marks.UNTUNED.is_on(call)]

    def reached(names: Iterable[str]) -> set[str]:
        return {*callees_first(names, lambda name: named_by(functions[name]) if name in functions else ())}

    untuned = reached(starts) & functions.keys()
    others = [op for name, op in functions.items() if name not in untuned] if untuned else []
    tuned_calls = [call for op in others for call in find(op, "func.call") if not marks.UNTUNED.is_on(call)]
    untuned -= reached(untuned.intersection(llvm.callee_of(call) or "" for call in tuned_calls))
    private = [op for name, op in functions.items() if name in untuned and "sym_visibility" in op.attributes]
    for loop in (Loop(op) for function in private for op in find(function, "scf.for")):
        if not loop.is_final:
            keep_as_written(loop.op)
    return _as_declarations(module, private)


@contextmanager
def _as_declarations(module: ir.Operation, functions: Iterable[ir.Operation]) -> Iterator[None]:
    bodies = {}
    for function in functions:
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
