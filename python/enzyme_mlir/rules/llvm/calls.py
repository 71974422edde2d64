"""`llvm.alloca`, and the `llvm.call`s that raising has left: those of allocators and of functions without a body.

`libc/table.py` names a model for each function that we know, and a call is handed on to that model. This module has
those of allocators and of inactive functions, and the one that refuses to differentiate an unknown function.
"""

from __future__ import annotations

from typing import Any

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.checks import why_active
from enzyme_mlir.autodiff.constant_members import unless_stand_in
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import MODELS, Handler, Model, register
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.raising.functions import stop_at_unseen_function
from enzyme_mlir.raising.memory.arrays import size_of_allocation
from enzyme_mlir.rules.llvm.pointers import made_real
from enzyme_mlir.support.errors import DifferentiationError

_LOST_LIST = "a function with '...' counts as having none if its va_list goes into a library or into a recursion"

# Allocation. In reverse mode a shadow is on the heap, and lasts until its allocation is reversed.


def _alignment_of(op: ir.Operation) -> ir.Value | None:
    allocator = libc.allocator_of(op)
    return None if allocator is None or allocator.alignment is None else op.operands[allocator.alignment]


def _size_of_shadow(op: ir.Operation, sweep: ForwardSweep) -> ir.Value | None:
    """For a block from the C heap, build the size of all that a `realloc` may copy from it, or -1 if it is null.

    None for any other allocation.
    """
    if not libc.lookup(llvm.callee_of(op) or "").is_like_malloc or marks.GHOST.is_on(op):
        return None
    block, symbols = sweep.primal(op.result), sweep.task.symbols
    if _alignment_of(op) is None and symbols.find("malloc_usable_size") is not None:
        size = llvm.call_library(symbols, "malloc_usable_size", [block], [llvm.integer()]).result
    else:
        size = build.cast_index(size_of_allocation(block.owner.operation), llvm.integer())
    return build.select(llvm.compare_pointers("eq", block, llvm.zero(block.type)), build.constant(size.type, -1), size)


def _allocate_shadow(op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> ir.Value:
    def call(name: str, *operands: ir.Value) -> ir.Value:
        return llvm.call_library(sweep.task.symbols, name, operands, [op.result.type]).result

    if isinstance(sweep, ReverseSweep):  # The primal block may be gone, and cannot be asked.
        wanted = None if (noted := sweep.first.notes[op]) is None else sweep.recall(noted)
    else:
        wanted = _size_of_shadow(op, sweep)
    if wanted is not None:  # Where the primal's allocation has failed, so does this one.
        asked = _alignment_of(op)
        shadow = call("malloc", wanted) if asked is None else call("aligned_alloc", sweep.primal(asked), wanted)
        size = build.integer("maxsi", wanted, 0)
    else:
        twin = made_real(clone_with(op, sweep.primal))
        shadow, size = twin.result, build.cast_index(size_of_allocation(twin), llvm.integer())
        if op.name == "llvm.alloca" and sweep.task.request.reverse:
            alignment = max(16, op.attributes["alignment"].value if "alignment" in op.attributes else 0)
            size = build.integer("andi", build.integer("addi", size, alignment - 1), -alignment)
            shadow = call("aligned_alloc", build.constant(size.type, alignment), size)
            twin.erase()
    if op.name != "llvm.alloca" or sweep.task.request.reverse:
        _require_allocated(shadow, size)
    if sweep.task.request.reverse or marks.SHADOW_MEMORY.is_on(op):
        marks.SHADOW_MEMORY.put(shadow.owner)
    llvm.clear(shadow, size)
    return shadow


def _require_allocated(shadow: ir.Value, size: ir.Value) -> None:
    exists = build.integer(
        "ori", llvm.compare_pointers("ne", shadow, llvm.zero(shadow.type)), build.compare("eq", size, 0)
    )
    message = "cannot allocate the memory for the derivative of this allocation"
    build.require(exists, message, failure=ir.StringAttr.get("memory"))


def _forward_allocation(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.set_tangent(op.result, _allocate_shadow(op, sweep))


def _augment_allocation(op: ir.Operation, sweep: FirstSweep) -> None:
    _forward_allocation(op, sweep)
    if not sweep.is_dual(op.result):
        sweep.notes[op] = _size_of_shadow(op, sweep)
    elif marks.MAY_LAST.is_on(op):
        llvm.call_library(sweep.task.symbols, "enzyme.lasting_note", sweep.pack([op.result], [True]))


def _reverse_allocation(op: ir.Operation, sweep: ReverseSweep) -> None:
    allocator = libc.lookup("malloc").allocator if op.name == "llvm.alloca" else libc.allocator_of(op)
    assert allocator is not None
    operands = [sweep.shadow(op.result) if at < 0 else sweep.primal(op.operands[at]) for at in allocator.passed_back]

    def free() -> None:
        call = llvm.call_library(sweep.task.symbols, allocator.deallocator, operands)
        libc.mark_free(call, allocator.passed_back.index(-1))
        marks.SHADOW_MEMORY.put(call)

    if not marks.MAY_LAST.is_on(op) or not sweep.first.is_dual(op.result):
        return free()
    pair = [sweep.primal(op.result), sweep.shadow(op.result)]
    has_lasted = llvm.call_library(sweep.task.symbols, "enzyme.lasting_take", pair, [llvm.integer()]).result
    with build.when(build.compare("eq", has_lasted, 0)):
        free()


register(
    "llvm.alloca",
    "libc:allocate",
    describe=lambda op, facts: facts.allocates(op.result, scoped=op.name == "llvm.alloca"),
    forward=_forward_allocation,
    augment=_augment_allocation,
    reverse=_reverse_allocation,
    shadow=_allocate_shadow,
)


def _forward_free(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    with unless_stand_in(libc.freed_by(op), sweep):
        made_real(sweep.mirror(op))


register("libc:free", describe=lambda op, facts: facts.frees(libc.freed_by(op)), forward=_forward_free)

# Other calls.


def _describe_inactive(op: ir.Operation, facts: Facts) -> None:
    name = llvm.callee_of(op) or ""
    if libc.called_by(op).only_reads:
        for operand in filter(lambda operand: is_reference(operand.type), op.operands):
            facts.reads(operand)
        return
    facts.calls(name, list(op.operands), inactive=True)
    if not libc.called_by(op).is_inactive:
        facts.clobbers_shared_memory()
        for operand in filter(lambda operand: is_reference(operand.type), op.operands):
            facts.keeps(operand)


def _forward_inactive(op: ir.Operation, sweep: ForwardSweep) -> None:
    if any(is_reference(result.type) and sweep.is_dual(result) for result in op.results):
        message = f"'{llvm.callee_of(op)}' is inactive, but the memory that it returns takes part in active data"
        raise DifferentiationError(
            op.location, message, hint="register it with __enzyme_allocation_like if it allocates"
        )
    sweep.copy(op)


def _describe_unknown(op: ir.Operation, facts: Facts) -> None:
    name = llvm.callee_of(op)
    is_namesake = libc.lookup(name or "").model is not None  # The library's own function would have had that model.
    is_foreign = name is not None and (is_namesake or libc.is_foreign(name))
    facts.is_opaque(foreign=is_foreign and not marks.SELF_CONTAINED.is_on(op))


def _refuse(op: ir.Operation, sweep: ForwardSweep) -> None:
    name = llvm.callee_of(op)
    if name is None:  # The pointer may well be null, and the call never made.
        stop_at_unseen_function()
        sweep.copy(op)
        for result in filter(lambda result: is_reference(result.type), op.results):
            sweep.set_tangent(result, sweep.primal(result))
        return
    raise DifferentiationError(
        op.location,
        f"cannot differentiate this call: '{name}' has no body, and may touch active data",
        notes=[why_active(op, sweep.task), *([_LOST_LIST] if "var_callee_type" in op.attributes else [])],
        hint=f"give '{name}' a body or a custom rule, or mark it inactive if it has no part in the derivative",
    )


register("libc:inactive", "libc:block_size", forward=_forward_inactive, augment=_forward_inactive)
register("libc:inactive", describe=_describe_inactive)
register("libc:block_size", describe=lambda op, facts: facts.reads(op.operands[0]))
register("libc:no_flow", describe=lambda op, facts: None)
register("libc:unknown", describe=_describe_unknown, forward=_refuse, augment=_refuse)


def _model_of(call: ir.Operation) -> Model:
    callee = libc.called_by(call)
    if marks.INACTIVE.is_on(call) and not callee.is_inactive and not callee.manages_memory:
        return MODELS["libc:inactive"]
    return MODELS[callee.model or "libc:unknown"]


def _delegate(field: str) -> Handler:
    def handle(op: ir.Operation, context: Any) -> Any:
        if handler := getattr(_model_of(op), field):
            return handler(op, context)
        return context.copy(op) if field == "augment" else None

    return handle


register("llvm.call", **{field: _delegate(field) for field in ("describe", "forward", "augment", "reverse", "shadow")})
