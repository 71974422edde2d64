"""Inlining, within a budget: MLIR's inliner has none, and a deep graph of calls would grow exponentially."""

from __future__ import annotations

from collections import Counter

from mlir import ir

from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, find, ops_in, walk
from enzyme_mlir.tape.stacks import is_routine

_LARGEST_GROWTH = 1000
"""The most ops that the copies of one function may add."""
_LARGE_PART, _LARGEST_WHOLE = 800, 8000
"""Beside a callee of so many ops a call costs nothing, and LLVM's time grows much faster than a function does."""
_MOST_ROUTINES = 48
"""The most pushes and pops to inline in one function. LLVM's vectoriser takes cubic time over a chain of them."""


def keep_from_llvm_inliner(function: ir.Operation) -> None:
    """Mark a function in a way that survives lowering, which drops `no_inline`.

    It also saves time on a large function, because LLVM would optimise it once more after inlining it.
    """
    function.attributes["passthrough"] = ir.ArrayAttr.get([ir.StringAttr.get("noinline")])


def _call_graph(module: ir.Operation) -> tuple[dict[str, ir.Operation], dict[str, int], dict[str, list[str]]]:
    """The functions, their numbers of ops, and the callee of each of their calls."""
    functions = {name_of(op): op for op in ops_in(body_of(module)) if op.name == "func.func"}
    sizes, callees = {}, {}
    for name, function in functions.items():
        ops = walk(function)
        sizes[name] = len(ops)
        callees[name] = [op.attributes["callee"].value for op in ops if op.name == "func.call"]
    return functions, sizes, callees


def keep_large_parts_apart(module: ir.Operation) -> None:
    """Where several large callees would make one huge function, forbid inlining them.

    A single one is inlined whatever its size, since its caller is only a wrapper, and knows more about the arguments.
    """
    functions, sizes, callees = _call_graph(module)
    for name in callees_first(callees, callees.__getitem__):
        inlined = [callee for callee in callees[name] if "no_inline" not in functions[callee].attributes]
        parts = [callee for callee in inlined if sizes[callee] > _LARGE_PART]
        if len(parts) < 2 or sum(sizes[part] for part in parts) <= _LARGEST_WHOLE:
            parts = []
        for part in parts:
            functions[part].attributes["no_inline"] = ir.UnitAttr.get()
        sizes[name] += sum(sizes[callee] for callee in inlined if callee not in parts)


def inline(module: ir.Operation, largest_growth: int = _LARGEST_GROWTH) -> None:
    """Inline every function whose copies would not add too many ops."""
    functions, sizes, callees = _call_graph(module)
    for function in functions.values():
        if "no_inline" in function.attributes:
            keep_from_llvm_inliner(function)
    calls = Counter(callee for called in callees.values() for callee in called)
    for name in callees_first(callees, callees.__getitem__):
        sizes[name] += sum(sizes[callee] for callee in callees[name] if "no_inline" not in functions[callee].attributes)
        if sizes[name] * (calls[name] - 1) > largest_growth:
            functions[name].attributes["no_inline"] = ir.UnitAttr.get()
    run_passes(module, "inline,symbol-dce")
    for function in ops_in(body_of(module)):
        _limit_stack_routines(function)


def _limit_stack_routines(function: ir.Operation) -> None:
    """LLVM inlines the pushes and pops that we have not. Leave it only those that are likely to run most often."""
    calls = [call for call in find(function, "func.call") if is_routine(call.attributes["callee"].value)]
    if len(calls) > _MOST_ROUTINES:
        for call in sorted(calls, key=_rarity)[_MOST_ROUTINES:]:
            call.attributes["no_inline"] = ir.UnitAttr.get()


def _rarity(op: ir.Operation) -> int:
    """The logarithm of it, if a branch runs half of the time and a loop eight times."""
    return sum(-3 if outer.name in LOOPS else 1 for outer in ancestors(op))
