"""Making the shadow of a container fit its primal, or stopping the program.

A derivative follows the same links in both. But the shape of a tree and the order of a hash table depend on how they
were filled, so with the same keys a node and its supposed shadow may still differ:

    std::map<int, double> p{{2, 1.0}, {1, 5.0}}, dp;        the root of p is 2
    for (auto [key, value] : p) dp[key] = 0;                the root of dp is 1

So `runtime/guards/pairing.c` links the shadow's nodes as the primal's are linked. It remains a valid container with the
same entries. That happens in two places, which `extraction/containers.py` finds:

- The request pairs what an argument holds in place, and checks the sizes of vectors.
- The derivative pairs each container with nodes before it first uses it, however it got there. Only then is another
  size an error. A *scope* remembers which are done, and which the call has constructed itself.

The playback of a log has no primal to imitate. There the log holds a hash of the primal's shape, to compare with.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.frontend.clang.extraction.containers import MADE, PAIR, Part, describe
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, find

_PREFIX = "enzyme.container_"
BEGIN = f"{_PREFIX}begin"
_SECOND_HALVES = ("__enzyme_reverse", "__enzyme_fwdsplit")


def is_report(op: ir.Operation) -> bool:
    """Whether it is the call by which a member of a container says what it uses or constructs."""
    return op.name == "llvm.call" and llvm.callee_of(op) in (PAIR, MADE)


def are_reported(symbols: Symbols) -> bool:
    """Whether the module has such calls."""
    return any(symbols.find(name) is not None for name in (PAIR, MADE))


def pair_argument(symbols: Symbols, primal: ir.Value, shadow: ir.Value, parts: Sequence[Part], what: str) -> None:
    """Build the call for one argument of a request. `what` names it."""
    texts = (llvm.string(symbols, each) for each in (describe(parts), what))
    llvm.call_library(symbols, f"{_PREFIX}argument", [primal, shadow, *texts])


def pair_again(symbols: Symbols) -> None:
    """Build the call that starts a nested request. Its shadows are the outer function's to change, between requests."""
    if are_reported(symbols):
        llvm.call_library(symbols, f"{_PREFIX}again", [])


def compare_through_log(
    report: ir.Operation, next_in_log: Callable[[ir.Type], ir.Value], symbols: Symbols, is_recorder: bool
) -> None:
    """Replace a report in the recorder of a log, or in its playback."""
    container, _, parts = report.operands
    word = llvm.integer()
    if llvm.callee_of(report) == MADE:
        if is_recorder:
            llvm.call_library(symbols, MADE, [container, llvm.zero(container.type), parts], [container.type])
    elif is_recorder:
        shape = llvm.call_library(symbols, f"{_PREFIX}shape", [container, parts], [word]).result
        llvm.store(shape, next_in_log(word), **llvm.unaligned())
    else:
        shape = llvm.load(next_in_log(word), word, **llvm.unaligned())
        marks.GHOST.put(llvm.call_library(symbols, f"{_PREFIX}expect", [shape, container, parts], [container.type]))
    report.erase()


def open_scopes(sites: Sequence[Site], symbols: Symbols) -> None:
    """After differentiation, drop the reports without a shadow, and give a scope to each thunk that needs one."""
    for report in filter(is_report, find(symbols.module, "llvm.call")) if are_reported(symbols) else ():
        if report.operands[0] == report.operands[1]:
            report.erase()
    for site in sites:
        thunk = symbols[site.thunk]
        reached = callees_first(named_by(thunk), lambda name: named_by(symbols[name]))
        if not any(name.startswith(_PREFIX) for name in reached):
            continue
        with ir.InsertionPoint.at_block_begin(body_of(thunk)), thunk.location:
            is_second_half = build.constant(llvm.integer(), int(site.entry_point in _SECOND_HALVES))
            llvm.call_library(symbols, BEGIN, [llvm.string(symbols, str(site.position)), is_second_half])
        for end in find(thunk, "func.return"):
            with ir.InsertionPoint(end), thunk.location:
                llvm.call_library(symbols, f"{_PREFIX}end", [])
