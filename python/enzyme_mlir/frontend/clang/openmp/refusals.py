"""The constructs of OpenMP that have no derivative, by the calls that they become."""

from __future__ import annotations

import re

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError

_ON_THE_HOST = "use 'parallel for' on the host"
_PRIVATE = "make the variable private to the parallel region, or give each thread its part of an array"
_CONSTRUCTS = {
    r"__kmpc_(omp_)?(end_)?(task|target_task)\w*": ("tasks", "use 'parallel for' or 'sections'"),
    r"__tgt_\w+": ("offloading", _ON_THE_HOST),
    r"__kmpc_(fork_teams|push_num_teams\w*|dist\w+)": ("'teams' and 'distribute'", _ON_THE_HOST),
    r"__kmpc_cancel\w*": ("cancellation", "set a flag, and skip the remaining iterations"),
    r"__kmpc_doacross_\w+": ("'ordered' with 'depend' or 'doacross'", "use a plain 'ordered' region"),
    r"__kmpc_threadprivate\w*": ("'threadprivate' variables", _PRIVATE),
    r"__kmpc_(aligned_)?alloc": ("'allocate'", "leave the directive or the clause out"),
}
_OF_NESTED_TEAMS = re.compile(r"omp_get_((active_)?level|ancestor_thread_num|team_size)_?")


def refuse_construct(call: Reference, name: str) -> None:
    """Refuse a call of the run-time library for which we have no definition."""
    found = (each for pattern, each in _CONSTRUCTS.items() if re.fullmatch(pattern, name))
    construct, way_out = next(found, (f"directive here, which calls '{name}'", "leave the directive out"))
    hint = f"{way_out}, or mark the function inactive if it has no part in the derivative"
    raise DifferentiationError(llvm_ir.position_of(call), f"cannot differentiate OpenMP's {construct}", hint=hint)


def refuse_in_region(instruction: Reference) -> None:
    """Refuse what ties a region to the system's threads. One of those may do the work of several of the team."""
    position = llvm_ir.position_of(instruction)
    name = llvm_ir.name_of(llvm_ir.callee_of(instruction)) if llvm_ir.is_call(instruction) else ""
    if _OF_NESTED_TEAMS.fullmatch(name):
        message = f"cannot differentiate a parallel region that calls '{name}'"
        raise DifferentiationError(position, message, hint="use omp_get_thread_num and omp_get_num_threads")
    for variable in filter(llvm.IsAGlobalVariable, llvm_ir.operands_of(instruction)):
        if llvm.IsThreadLocal(variable) and not llvm.IsGlobalConstant(variable):
            message = "cannot differentiate a parallel region that uses a 'threadprivate' or thread-local variable"
            raise DifferentiationError(position, message, hint=_PRIVATE)
