"""Constant memory behind an active pointer.

    struct context { double *parameters, *observed; } context = {x, data}, shadow = {dx, data};

A user who repeats `observed` in the shadow, or leaves it null, means it to be constant. Only the running program can
see that. So wherever a pointer is loaded from the caller's memory, its shadow is tested, and a missing one is replaced
with a stand-in from `ir/stand_ins.py`. Forward mode reads its tangents from the zeros, and reverse mode adds its
adjoints to the sink. The loops over the array need no test.

    p = load s                      p = load s;  dp = load ds
                            ->      dp = (dp == p || dp == null) ? stand-in : dp
    for i: ... p[i] ...             for i: ... dp[i] += ...

Three rules keep that right:

- All that constant memory points to is constant too.
- A stand-in is never stored or returned. The primal pointer goes in its place, which means the same.
- No derivative is written to a stand-in, where it would be lost. The run stops instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, llvm, marks, stand_ins
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.stand_ins import Place
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.ir.views import PLAIN_VIEWS
from enzyme_mlir.libc import text_of
from enzyme_mlir.tape.journal.calls import is_journal_call

if TYPE_CHECKING:
    from enzyme_mlir.autodiff.forward import ForwardSweep

_VIEWS = (*PLAIN_VIEWS, VIEW, "llvm.getelementptr")
_LOST = (
    "this stores active data in memory that has no shadow: in the shadow of the argument, its pointer is null or the "
    "primal's; give it a shadow of its own, or add enzyme_recorded"
)


def shadow_of_loaded(load: ir.Operation, found: ir.Value, sweep: ForwardSweep) -> ir.Value:
    """Build the shadow of a loaded pointer, from the one that was `found` in the shadow of its holder."""
    task, primal, (holder,) = sweep.task, sweep.primal(load.result), load.operands
    if load.result not in task.members.doubtful:
        return found
    is_missing = llvm.compare_pointers("eq", found, llvm.zero(found.type))
    if marks.RUNTIME_ACTIVITY.is_on(load):  # Each access then tests for memory that is its own shadow.
        return stand_ins.replace_if(is_missing, primal, found)
    if not marks.GHOST.is_on(load):
        is_missing = build.integer("ori", is_missing, llvm.compare_pointers("eq", found, primal))
        is_missing = build.integer("andi", is_missing, llvm.compare_pointers("ne", primal, llvm.zero(primal.type)))
    if task.request.reverse and holder in task.members.doubtful:  # The zeros hold null, but the sink holds anything.
        is_missing = build.integer("ori", is_missing, _has_stand_in(holder, sweep))
    return constant_if(is_missing, found, sweep)


def constant_if(condition: ir.Value, shadow: ir.Value, sweep: ForwardSweep) -> ir.Value:
    """Build the choice between the stand-in of this mode and a shadow."""
    place = Place.SINK if sweep.task.request.reverse else Place.ZEROS
    return stand_ins.stand_in_if(condition, place, shadow, sweep.task.symbols)


def shadow_to_keep(pointer: ir.Value, sweep: ForwardSweep) -> ir.Value:
    """Build what is stored or returned as the shadow of a dual pointer."""
    shadow = sweep.tangent_or_zero(pointer)
    if pointer not in sweep.task.members.doubtful or not llvm.is_pointer(pointer.type):
        return shadow
    return stand_ins.replace_if(_has_stand_in(pointer, sweep), sweep.primal(pointer), shadow)


@contextmanager
def unless_stand_in(reference: ir.Value, sweep: ForwardSweep) -> Iterator[None]:
    """Build code that runs only if the reference has a true shadow."""
    if reference not in sweep.task.members.doubtful:
        yield
        return
    with build.when(_negated(_has_stand_in(reference, sweep))):
        yield


def guard_stored_shadow(store: ir.Operation, shadow: ir.Value, sweep: ForwardSweep) -> None:
    """Build the test that a pointer to active memory does not go into constant memory."""
    pointer, holder = store.operands
    if holder in sweep.task.members.doubtful and llvm.is_pointer(pointer.type):
        is_active = llvm.compare_pointers("ne", shadow, sweep.primal(pointer))
        build.require(_negated(build.integer("andi", _has_stand_in(holder, sweep), is_active)), _LOST)


def guard_writes(op: ir.Operation, sweep: ForwardSweep) -> None:
    """Build, before an op, the test that it writes no derivative to a stand-in."""
    task = sweep.task
    for access in task.graph.accesses.get(op, ()) if task.members.classes else ():
        target = access.reference
        is_doubtful = access.effect is Effect.WRITE and target in task.members.doubtful and target in sweep.tangents
        if is_doubtful and _may_write_derivative(access, sweep):
            primal = _as_pointer(sweep.primal(_start_of(target, sweep)))
            is_sink = stand_ins.is_stand_in(primal, task.symbols)  # An inner derivative adds to it.
            is_safe = build.integer("ori", _negated(_has_stand_in(target, sweep)), is_sink)
            build.require(is_safe, _LOST)


def _may_write_derivative(access: Access, sweep: ForwardSweep) -> bool:
    op, graph = access.op, sweep.task.graph
    if op in graph.bindings:  # A registered rule counts as writing all that it is given, but its function's body tells.
        writes = (each for each in graph.accesses[op] if each.effect is Effect.WRITE and each.reference is None)
        return any(each.memory is access.memory for each in writes)
    if op.name in ("llvm.call", "func.call"):
        return not is_journal_call(op) and not (op.name == "llvm.call" and text_of(op))
    if marks.ONLY_INTEGERS.is_on(op) or (op.name == "llvm.store" and is_reference(op.operands[0].type)):
        return False
    sources = [*op.operands, *(result for inner in graph.inside(op) for result in inner.results)]
    sources.remove(access.reference)
    return any(
        sweep.task.active.has(each) and (is_continuous(each.type) or is_reference(each.type)) for each in sources
    )


def _has_stand_in(reference: ir.Value, sweep: ForwardSweep) -> ir.Value:
    return stand_ins.is_stand_in(_as_pointer(sweep.tangent_or_zero(_start_of(reference, sweep))), sweep.task.symbols)


def _start_of(reference: ir.Value, sweep: ForwardSweep) -> ir.Value:
    """What the reference is a view of. A test of that can leave the loops in which the view moves."""
    while (op := defining_op(reference)) is not None and op.name in _VIEWS and op.operands[0] in sweep.tangents:
        reference = op.operands[0]
    return reference


def _as_pointer(reference: ir.Value) -> ir.Value:
    if llvm.is_pointer(reference.type):
        return reference
    address = build.value("memref.extract_aligned_pointer_as_index", [reference], ir.IndexType.get())
    return build.value("llvm.inttoptr", [build.cast_index(address, llvm.integer())], llvm.pointer())


def _negated(condition: ir.Value) -> ir.Value:
    return build.integer("xori", condition, 1)
