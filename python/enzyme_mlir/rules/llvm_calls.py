"""`llvm.alloca`, and the `llvm.call`s that raising has left: those of allocators and of functions without a body."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.checks import why_active
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import MODELS, Model, register
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.prepare.llvm import data, library
from enzyme_mlir.prepare.llvm.functions import INACTIVE
from enzyme_mlir.prepare.llvm.views import size_of_allocation
from enzyme_mlir.rules import libm
from enzyme_mlir.rules.families import copy_and_mirror
from enzyme_mlir.rules.llvm import clear
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import clone_with
from enzyme_mlir.support.errors import DifferentiationError

# Allocation. In reverse mode a shadow is on the heap, and lasts until its allocation is reversed.


def _allocate_shadow(op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> ir.Value:
    symbols, is_alloca = sweep.task.symbols, op.name == "llvm.alloca"
    shadow = clone_with(op, sweep.primal)
    size = build.cast_index(size_of_allocation(shadow), data.integer())
    if is_alloca and sweep.task.request.reverse:
        alignment = max(16, op.attributes["alignment"].value if "alignment" in op.attributes else 0)
        size = build.integer("andi", build.integer("addi", size, alignment - 1), -alignment)
        shadow.erase()
        shadow = data.call_library(
            symbols, "aligned_alloc", [build.constant(size.type, alignment), size], [data.pointer()]
        )
    elif (
        not is_alloca and data.callee_of(op) in ("malloc", "calloc") and symbols.find("malloc_usable_size") is not None
    ):
        # A `realloc` copies all that the primal block could hold.
        size = data.call_library(symbols, "malloc_usable_size", [sweep.primal(op.result)], [size.type]).result
        shadow.erase()
        shadow = data.call_library(symbols, "malloc", [size], [data.pointer()])
    clear(shadow.result, size)
    return shadow.result


def _forward_allocation(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.set_tangent(op.result, _allocate_shadow(op, sweep))


def _reverse_allocation(op: ir.Operation, sweep: ReverseSweep) -> None:
    allocator = library.ALLOCATORS["malloc"] if op.name == "llvm.alloca" else library.allocator_of(op)
    assert allocator is not None
    operands = [sweep.shadow(op.result) if at < 0 else sweep.primal(op.operands[at]) for at in allocator.passed_back]
    free = data.call_library(sweep.task.symbols, allocator.deallocator, operands)
    library.mark_free(free, allocator.passed_back.index(-1))


_ALLOCATION = Model(
    describe=lambda op, facts: facts.allocates(op.result, scoped=op.name == "llvm.alloca"),
    forward=_forward_allocation,
    augment=_forward_allocation,
    reverse=_reverse_allocation,
    shadow=_allocate_shadow,
)
register("llvm.alloca", **vars(_ALLOCATION))

_FREE = Model(
    describe=lambda op, facts: facts.frees(library.freed_by(op)),
    forward=copy_and_mirror,
    augment=lambda op, sweep: sweep.copy(op),
)

# Other calls.


def _describe_inactive(op: ir.Operation, facts: Facts) -> None:
    name = data.callee_of(op) or ""
    if name == "malloc_usable_size":
        facts.reads(op.operands[0])
        return
    facts.calls(name, list(op.operands), inactive=True)
    if not library.is_inactive(name):
        facts.clobbers_shared_memory()


def _forward_inactive(op: ir.Operation, sweep: ForwardSweep) -> None:
    if any(is_reference(result.type) and sweep.is_dual(result) for result in op.results):
        message = f"'{data.callee_of(op)}' is inactive, but the memory that it returns takes part in active data"
        raise DifferentiationError(
            op.location, message, hint="register it with __enzyme_allocation_like if it allocates"
        )
    sweep.copy(op)


def _refuse(op: ir.Operation, sweep: ForwardSweep) -> None:
    name = data.callee_of(op)
    raise DifferentiationError(
        op.location,
        f"cannot differentiate this call: '{name}' has no body, and may touch active data",
        notes=[why_active(op, sweep.task)],
        hint=f"give '{name}' a body or a custom rule, or mark it inactive if it has no part in the derivative",
    )


_INACTIVE = Model(describe=_describe_inactive, forward=_forward_inactive, augment=_forward_inactive)
_UNKNOWN = Model(describe=lambda op, facts: facts.is_opaque(), forward=_refuse, augment=_refuse)
_STEPWISE = Model(describe=lambda op, facts: None)


def _model_of(call: ir.Operation) -> Model:
    if library.allocator_of(call):
        return _ALLOCATION
    if library.freed_by(call) is not None:
        return _FREE
    name = data.callee_of(call) or ""
    if INACTIVE in call.attributes or library.is_inactive(name):
        return _INACTIVE
    stem, types = library.math_name(name), build.types_of([*call.operands, *call.results])
    if stem in libm.RULES and types == types[:1] * (libm.RULES[stem].__code__.co_argcount - 1):
        return MODELS[f"math:{stem}"]
    return _STEPWISE if stem in library.STEPWISE else _UNKNOWN


def _delegate(field: str) -> object:
    return lambda op, context: (getattr(_model_of(op), field) or _default(field))(op, context)


def _default(field: str) -> object:
    return (lambda op, sweep: sweep.copy(op)) if field == "augment" else lambda op, sweep: None


register("llvm.call", **{field: _delegate(field) for field in ("describe", "forward", "augment", "reverse", "shadow")})
