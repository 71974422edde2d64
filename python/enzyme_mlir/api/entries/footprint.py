"""What a function has to do with the world beyond its arguments and results. In doubt, the worst is assumed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.api.entries.effects import summary_of
from enzyme_mlir.backend.calling.globals import holds_addresses, is_variable
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in, walk
from enzyme_mlir.support.errors import DifferentiationError

if TYPE_CHECKING:
    from enzyme_mlir.analysis.summary import Summary

_HIDE_BUFFERS = ("memref.extract_aligned_pointer_as_index", "enzyme.autodiff_split_mode.primal")


@dataclass(frozen=True)
class Footprint:
    is_pure: bool
    """Nothing could tell a second run, at any time, from the first."""
    is_repeatable: bool
    """A second run, at any time, gives the same outputs. It may print."""
    varies: bool
    """Two runs in a row may give different outputs."""
    keeps_buffers: bool
    """It may leave a buffer of its own making in a global."""
    owns_mallocs: bool
    """What it allocates in the manner of C never leaves it, and it frees nothing else."""
    frees_others: bool
    """It may free memory that is not on the heap of the call."""


def footprint_of(module: ir.Operation, name: str) -> Footprint:
    """The module must hold only what the function reaches."""
    from enzyme_mlir import libc
    from enzyme_mlir.libc import openmp

    variables = [*filter(is_variable, ops_in(body_of(module)))]
    declared = {
        name_of(op) for op in find(module, "func.func", "llvm.func") if not has_body(op) and not _is_mathematical(op)
    }
    callees = {each: libc.lookup(each) for each in declared}
    called = {each for each, callee in callees.items() if not callee.math and not callee.stops_program}
    mallocs = {each for each in called if callees[each].manages_memory or callees[each].reallocates}
    mallocs |= called & {"malloc_usable_size"}
    unknown = {each for each in called - mallocs if not callees[each].only_prints}
    unknown -= {openmp.THREAD, openmp.THREADS, openmp.MAX_THREADS}
    is_open = bool(unknown) or _has_users_lowerings(module)
    summary = _summary(module, name) if variables or mallocs else None

    holders = {each.name for each in variables if holds_addresses(each)}
    keeps_buffers = bool(holders and find(module, *_HIDE_BUFFERS))
    keeps_buffers |= "memref.global" in holders and (summary is None or bool(_made(summary) & _of_globals(summary)))
    frees = any(libc.freed_by(call) is not None for call in find(module, "llvm.call"))
    frees |= any(callees[each].reallocates for each in mallocs)
    owns_mallocs = bool(mallocs) and summary is not None and _owns_mallocs(module, summary, unknown)
    return Footprint(
        is_pure=not (variables or is_open or called - mallocs or find(module, "vector.print")),
        is_repeatable=not (variables or is_open),
        varies=is_open or (bool(variables) and (summary is None or _changes_globals(summary))),
        keeps_buffers=keeps_buffers,
        owns_mallocs=owns_mallocs,
        frees_others="memref.global" in holders or (frees and not owns_mallocs),
    )


def _is_mathematical(declaration: ir.Operation) -> bool:
    """Whether an external function has a derivative, or is declared to change nothing."""
    attributes = declaration.attributes
    if "memory_effects" in attributes:
        return "write" not in str(attributes["memory_effects"])
    has_rule = f"@{name_of(declaration)}" in MODELS or marks.CUSTOM_RULE in attributes or marks.MATH in attributes
    return has_rule or "llvm.readnone" in attributes


def _has_users_lowerings(module: ir.Operation) -> bool:
    """Whether the module has an op that a user's code will lower. We cannot know yet what that will build."""
    theirs = [model for model in MODELS.values() if model.lower and model.origin]
    return bool(theirs) and any(model_of(op) in theirs for op in walk(module))


def _summary(module: ir.Operation, name: str) -> Summary | None:
    try:
        return summary_of(module, name)
    except DifferentiationError:  # It can still be called.
        return None


def _of_globals(summary: Summary) -> set[int]:
    ports = [port for _, port in summary.globals]
    for port in ports:
        ports += {inner for outer, _, inner in summary.pointees if outer == port} - {*ports}
    return {*ports}


def _made(summary: Summary) -> set[int]:
    from enzyme_mlir.analysis.nodes import Origin

    return {port for port, origin in summary.origins if origin is Origin.HEAP}


def _changes_globals(summary: Summary) -> bool:
    return summary.opaque or not _of_globals(summary).isdisjoint([*summary.writes, *summary.clobbers, *summary.frees])


def _owns_mallocs(module: ir.Operation, summary: Summary, unknown: set[str]) -> bool:
    from enzyme_mlir import libc
    from enzyme_mlir.ir import llvm

    if summary.opaque or summary.frees or _made(summary) or find(module, "llvm.ptrtoint", "llvm.invoke"):
        return False
    for call in find(module, "llvm.call"):
        callee = libc.called_by(call)
        has_pointers = any(llvm.is_pointer(each.type) for each in (*call.operands, *call.results))
        needs_c_block = callee.reallocates or callee.model == "libc:block_size"
        if needs_c_block or (llvm.callee_of(call) in unknown and has_pointers):
            return False
        if callee.allocator and (marks.ALLOCATES.is_on(call) or callee.allocator.alignment is not None):
            return False
    return True
