"""`prange`. Its loop is translated like any other, and becomes an `scf.parallel` at the end if that changes no result.

    for i in prange(n):                 scf.parallel %i
        out[i] = f(x[i])                    store                   no other iteration touches the cell
        total += x[i]                       scf.reduce              only ever added to
        counts[bins[i]] += x[i]             memref.atomic_rmw       the same, for a whole array

Any other loop stays in order, and a warning says why. Which arrays may be one is asked of the ledger: unlike the IR, it
knows that two which a time loop exchanges are still two.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir import libc
from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.dependence import are_apart, shared_accesses
from enzyme_mlir.analysis.reductions import is_sum, running_total, total_at
from enzyme_mlir.frontend.python.language.iteration import Counted
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter
from enzyme_mlir.frontend.python.values.integers import Size, linear
from enzyme_mlir.frontend.python.values.ledger import may_be_one
from enzyme_mlir.ir import build, cloning
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import has_body
from enzyme_mlir.ir.traversal import ancestors, walk
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.support.errors import position_of

_MOST_ACCESSES = 200
_HARMLESS = ("scf.", "linalg.", "enzyme.", "func.call", "cf.assert", "memref.alloc", "memref.dealloc", "memref.copy")
"""Beyond the buffers that they are given, these touch nothing but what the functions that they name do."""


def prange(*bounds: int) -> range:
    """`range`. In a compiled function, the iterations of a loop over it run on several threads."""
    return range(*bounds)


@defines(prange, "numba.prange")
def _parallel_range(*bounds: Any) -> Counted:
    items, attempt = DEFINITIONS[range](*bounds), emitter()

    def item(number: Size) -> Size:
        if any(symbol is attempt.scope.counter for symbol, _ in linear(number).terms):
            _bodies().append(attempt.scope)
        return items.item(number)

    return replace(items, item=item)


def _bodies() -> list[Scope]:
    """Those of the loops over a `prange`, outer ones first."""
    return emitter().once(emitter().prologue, prange, list)


class _InOrder(Exception):
    """The reason."""


@dataclass
class _Plan:
    loop: ir.Operation
    updates: list[tuple[Access, Access]]
    """The loads and stores of `+=` on cells that iterations share."""


def make_loops_parallel() -> None:
    """When the attempt is complete. Of a nest, the outermost loop that can be is made parallel."""
    plans: list[_Plan] = []
    for scope in dict.fromkeys(_bodies()):
        if (op := scope.op) and not any(each.loop in ancestors(op) for each in plans):
            try:
                plans.append(_plan(op, scope))
            except _InOrder as reason:
                if where := position_of(op.location):
                    message = f"this prange runs in order, because {reason}"
                    warnings.warn_explicit(message, RuntimeWarning, where.file, where.line)
    for plan in plans:
        with plan.loop.location:
            _rewrite(plan)


def _plan(op: ir.Operation, scope: Scope) -> _Plan:
    if op.name != "scf.for":
        raise _InOrder("it may end early")
    loop, ledger, storages = Loop(op), emitter().ledger, emitter().storages
    if not all(_is_summed(loop, position) for position in range(len(loop.carried))):
        raise _InOrder("a variable passes from one iteration to the next, and is not only added to")
    shared = {buffer: accesses for buffer, accesses in shared_accesses(loop).items() if _is_shared(buffer, loop)}
    whole = _used_whole(loop)
    if not all(root_of(buffer) in storages or buffer in storages for buffer in (*shared, *whole)):
        raise _InOrder("it is not clear which array one of its variables is")
    used = {buffer: storages.get(buffer) or storages[root_of(buffer)] for buffer in (*shared, *whole)}
    stored = [buffer for buffer, accesses in shared.items() if any(each.kind is not Kind.LOAD for each in accesses)]
    updates = []
    for buffer, storage in used.items():
        if buffer in stored or ledger.is_written(storage, scope.start, scope.end):
            if buffer in whole or any(other != buffer and may_be_one(storage, used[other]) for other in used):
                raise _InOrder("it writes to an array that it may also use under another name")
            updates += _shared_updates(shared[buffer], loop)
    return _Plan(op, updates)


def _is_shared(buffer: ir.Value, loop: Loop) -> bool:
    """Whether other iterations may reach it. Inside one, buffers pass through branches and inner loops."""
    pending, seen = [buffer], {buffer}
    for value in pending:
        if not loop.defines(value):
            return True
        owner = value.owner.owner if isinstance(value.owner, ir.Block) else value.owner
        if owner.operation.name.startswith(("scf.", "memref.", "arith.")):
            passing = [op for op in walk(owner.operation) if op == owner.operation or op.name == "scf.yield"]
            pending += {each for op in passing for each in op.operands if is_buffer(each)} - seen
            seen.update(pending)
    return False


def _is_summed(loop: Loop, position: int) -> bool:
    if isinstance(loop.carried[position].type, ir.FloatType | ir.ComplexType):
        return is_sum(loop, position)
    return (total := total_at(loop, position)) is not None and total.combiner == "arith.addi"


def _used_whole(loop: Loop) -> list[ir.Value]:
    """The shared buffers that ops take other than cell by cell."""
    symbols, buffers = emitter().symbols, []
    reached = [symbols[name] for name in callees_first(named_by(loop.op), lambda name: named_by(symbols[name]))]
    for op in reached:
        if op.name != "func.func" or not (has_body(op) or libc.lookup(op.attributes["sym_name"].value).math):
            raise _InOrder("it calls a function that has effects")
    for op in walk(loop.op)[1:]:
        if not (op.name.startswith("scf.") or Access.of(op) or has_no_effects(op)):
            if not op.name.startswith(_HARMLESS):
                raise _InOrder("it does something that has effects")
            buffers += [each for each in op.operands if is_buffer(each) and _is_shared(each, loop)]
    return buffers


def _shared_updates(accesses: Sequence[Access], loop: Loop) -> list[tuple[Access, Access]]:
    """Nothing, if each iteration keeps to its own cells of this buffer."""
    pairs = itertools.combinations_with_replacement(accesses, 2)
    rivals = (pair for pair in pairs if not pair[0].commutes_with(pair[1]))
    if len(accesses) <= _MOST_ACCESSES and all(are_apart(*pair, loop) for pair in rivals):
        return []
    updates = list(zip(accesses[::2], accesses[1::2], strict=False))
    if len(accesses) % 2 or not all(itertools.starmap(_only_adds, updates)):
        raise _InOrder("one iteration may write a cell that another uses, other than by +=")
    return updates


def _only_adds(load: Access, store: Access) -> bool:
    if (load.kind, store.kind) != (Kind.LOAD, Kind.STORE) or not load.is_same_cell(store):
        return False
    total = running_total(load.value, store.op, 0) if load.op.block == store.op.block else None
    return total is not None and (total.is_plain_sum or total.combiner == "arith.addi")


def _rewrite(plan: _Plan) -> None:
    from enzyme_mlir.rules.parallel.restoring import as_parallel, no_term  # Cached code needs none of the rules.

    for load, store in plan.updates:
        type_ = load.value.type
        kind = arith.AtomicRMWKind.addf if isinstance(type_, ir.FloatType) else arith.AtomicRMWKind.addi
        with ir.InsertionPoint(load.op):
            cloning.replace(load.op, [no_term(type_)])
        with ir.InsertionPoint(store.op):
            kind = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), int(kind))
            build.op("memref.atomic_rmw", list(store.op.operands), [type_], kind=kind)
        store.op.erase()
    with ir.InsertionPoint((loop := Loop(plan.loop)).op):
        cloning.replace(loop.op, as_parallel(loop, loop.bounds, loop.initial))
