"""Which Fortran procedures are always inlined in the copy that is differentiated.

A descriptor stays in memory as long as a call is given its address, and then hides its array's strides and extents.
LLVM cannot foresee what inlining such a call saves, since flang's code shrinks manyfold once the descriptor is gone.
"""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.frontend.flang import flat
from enzyme_mlir.frontend.flang.lowering.descriptors import holds_descriptor
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm

_MOST = 4000
"""The instructions, as flang has left them, in all the copies of one procedure together."""


def choose_inlined(functions: Sequence[Reference]) -> None:
    """Mark those among these functions."""
    bodies = {llvm_ir.name_of(each): llvm_ir.instructions_of(each) for each in functions}
    calls = {name: [call for call in body if _callee(call) in bodies] for name, body in bodies.items()}
    callers: dict[str, list[Reference]] = {name: [] for name in bodies}
    for call in (call for each in calls.values() for call in each):
        callers[_callee(call)].append(call)
    inlined_sizes: dict[str, int] = {}
    for name in callees_first(bodies, lambda name: [*map(_callee, calls[name])]):
        size = len(bodies[name]) + sum(inlined_sizes.get(_callee(call), 0) for call in calls[name])
        is_flattened = any(flat.SUFFIX.search(llvm_ir.name_of(llvm_ir.function_of(call))) for call in callers[name])
        if is_flattened or (size * len(callers[name]) <= _MOST and any(map(_passes_descriptor, callers[name]))):
            llvm_ir.set_attribute(llvm_ir.function_of(bodies[name][0]), "alwaysinline", replacing=["noinline"])
            inlined_sizes[name] = size


def _callee(instruction: Reference) -> str:
    return llvm_ir.name_of(llvm_ir.callee_of(instruction)) if llvm_ir.is_call(instruction) else ""


def _passes_descriptor(call: Reference) -> bool:
    variables = filter(llvm.IsAAllocaInst, llvm_ir.arguments_of(call))
    return any(holds_descriptor(llvm.GetAllocatedType(each)) for each in variables)
