"""The `memref` dialect. A shadow has the layout of its primal, and is viewed, selected and carried just as that is."""

from __future__ import annotations

from mlir import ir
from mlir.dialects.arith import AtomicRMWKind

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.shadows import clear_shadow_global
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import (
    augment,
    covered,
    describes,
    forward,
    inactive,
    register,
    reverse,
    reverse_shadow,
    rewrites,
    terminators,
    unsupported,
)
from enzyme_mlir.interfaces.values import is_continuous, is_reference, zero
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import defining_op, users_of
from enzyme_mlir.ir.views import CONVERSIONS, REINTERPRETATIONS, SELECTIONS
from enzyme_mlir.rules.families import ELEMENTWISE, copy_and_mirror, views
from enzyme_mlir.rules.families.branches import branches
from enzyme_mlir.rules.families.cells import ATOMICS, Cells, add_atomically, is_integer_member
from enzyme_mlir.support.errors import DifferentiationError

Cells("memref.load", "memref.store")
branches("memref.alloca_scope")
inactive("memref.dim", "memref.rank", "memref.prefetch")
terminators("memref.alloca_scope.return", "memref.atomic_yield")
covered("through its shadow", "memref.global")
unsupported("a derivative cannot follow a pointer through an integer", "memref.extract_aligned_pointer_as_index")
unsupported("its body may compute anything; use memref.atomic_rmw", "memref.generic_atomic_rmw")
unsupported("the transfer ends at a time that we cannot know; use memref.copy", "memref.dma_start", "memref.dma_wait")


@describes("memref.extract_aligned_pointer_as_index")
def describe_address(op: ir.Operation, facts: Facts) -> None:
    """Once the address is a pointer again, a call may write active data through it."""
    facts.flows(op.operands, op.results)
    if _becomes_pointer(op.result):
        facts.exposes(op.operands[0])


def _becomes_pointer(address: ir.Value) -> bool:
    users = users_of(address)
    sums = (user.result for user in users if user.name in ("arith.index_cast", "arith.index_castui", "arith.addi"))
    return any(user.name == "llvm.inttoptr" for user in users) or any(map(_becomes_pointer, sums))


# Views.

views(*SELECTIONS, *REINTERPRETATIONS, *CONVERSIONS)
register("memref.reshape", cost=10**6)  # The new shape is in memory that may change, so the view is never made again.


@describes("memref.reshape")
def describe_reshape(op: ir.Operation, facts: Facts) -> None:
    source, shape = op.operands
    facts.forwards([source], op.results)
    facts.reads(shape)


@forward("memref.reshape", augments=True)
def forward_reshape(op: ir.Operation, sweep: ForwardSweep) -> None:
    """The shadow takes the primal's shape, even if the buffer that holds it has a shadow too."""
    source, shape = op.operands
    sweep.copy(op)
    sweep.set_tangent(op.result, build.value(op.name, [sweep.tangent(source), sweep.primal(shape)], op.result.type))


@describes("memref.assume_alignment", "memref.distinct_objects")
def describe_promise(op: ir.Operation, facts: Facts) -> None:
    facts.forwards(op.operands, op.results)


@forward("memref.assume_alignment", "memref.distinct_objects", augments=True)
def forward_promise(op: ir.Operation, sweep: ForwardSweep) -> None:
    """What the user promised of a primal, they did not promise of its shadow."""
    sweep.copy(op)
    for source, result in zip(op.operands, op.results, strict=True):
        sweep.set_tangent(result, sweep.tangent(source))


# Allocation.


@describes("memref.alloc", "memref.alloca")
def describe_allocation(op: ir.Operation, facts: Facts) -> None:
    facts.allocates(op.result, scoped=op.name == "memref.alloca")


def _allocate_shadow(op: ir.Operation, sweep: ForwardSweep | ReverseSweep, name: str = "memref.alloc") -> ir.Value:
    shadow = build.value(name, [sweep.primal(size) for size in op.operands], op.result.type, **attributes_of(op))
    if not is_reference(shadow.type.element_type):
        ops.fill_zero(shadow)
    return shadow


@forward("memref.alloc", "memref.alloca")
def forward_allocation(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    sweep.set_tangent(op.result, _allocate_shadow(op, sweep, op.name))


@augment("memref.alloc", "memref.alloca")
def augment_allocation(op: ir.Operation, sweep: ForwardSweep) -> None:
    """The shadow goes on the heap, since it must last until the allocation is reversed."""
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.set_tangent(op.result, _allocate_shadow(op, sweep))


@reverse("memref.alloc", "memref.alloca")
def reverse_allocation(op: ir.Operation, sweep: ReverseSweep) -> None:
    build.dealloc(sweep.shadow(op.result))


register("memref.alloc", "memref.alloca", shadow=_allocate_shadow)
register("memref.dealloc", describe=lambda op, facts: facts.frees(op.operands[0]))
register("memref.dealloc", forward=copy_and_mirror, augment=lambda op, sweep: sweep.copy(op))


@rewrites("memref.realloc")
def expand_realloc(op: ir.Operation, symbols: Symbols) -> None:
    old, *sizes = op.operands
    new = build.value(
        "memref.alloc", sizes, op.result.type, operandSegmentSizes=build.segments(len(sizes), 0), **attributes_of(op)
    )
    with build.loop_nest([build.integer("minsi", build.size(old, 0), build.size(new, 0))]) as indices:
        build.store(build.load(old, indices), new, indices)
    build.dealloc(old)
    replace(op, [new])


# Globals.


@describes("memref.get_global")
def describe_get_global(op: ir.Operation, facts: Facts) -> None:
    facts.names_global(op.result, op.attributes["name"].value)


@forward("memref.get_global", augments=True)
def forward_get_global(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    sweep.set_tangent(
        op.result, build.get_global(sweep.task.shadow_globals[op.attributes["name"].value], op.result.type)
    )


@reverse_shadow("memref.global")
def shadow_global(primal: ir.Operation, task: Task) -> ir.Value:
    """Each derivative has its own, and clears it on entry."""
    shadow = task.symbols.add_copy(primal, f"{name_of(primal)}_shadow")
    shadow.attributes["initial_value"] = shadow.attributes[marks.SCRATCH] = ir.UnitAttr.get()
    if "constant" in shadow.attributes:
        del shadow.attributes["constant"]
    task.shadow_globals[name_of(primal)] = name_of(shadow)
    return clear_shadow_global(shadow)


register("memref.get_global", cost=0)

# Copies.

_HIGHEST_RANK = 8


@rewrites("memref.copy")
def rank_copy(op: ir.Operation, symbols: Symbols) -> None:
    """The loops of a derivative need a rank. If neither side has one, there is a copy for each."""
    if all(isinstance(side.type, ir.MemRefType) for side in op.operands):
        return
    ranks = [known for side in op.operands if (known := _known_rank(side)) is not None]
    if ranks:
        build.op(op.name, [_with_rank(side, ranks[0]) for side in op.operands])
    else:
        rank = build.value("memref.rank", [op.operands[0]], ir.IndexType.get())
        message = ir.StringAttr.get(f"cannot differentiate a copy of more than {_HIGHEST_RANK} dimensions")
        build.op("cf.assert", [build.compare("ule", rank, _HIGHEST_RANK)], msg=message)
        for each in range(_HIGHEST_RANK + 1):
            with build.when(build.compare("eq", rank, each)):
                build.op(op.name, [_with_rank(side, each) for side in op.operands])
    op.erase()


def _known_rank(buffer: ir.Value) -> int | None:
    """It must be used if a cast shows it: MLIR folds two casts into one, even between different ranks."""
    if isinstance(buffer.type, ir.MemRefType):
        return buffer.type.rank
    source = defining_op(buffer)
    return _known_rank(source.operands[0]) if source is not None and source.name == "memref.cast" else None


def _with_rank(buffer: ir.Value, rank: int) -> ir.Value:
    type_ = buffer.type
    if isinstance(type_, ir.MemRefType):
        return buffer
    unknown = [build.DYNAMIC] * rank
    layout = ir.StridedLayoutAttr.get(build.DYNAMIC, unknown)
    return build.value(
        "memref.cast", [buffer], ir.MemRefType.get(unknown, type_.element_type, layout, type_.memory_space)
    )


@describes("memref.copy")
def describe_copy(op: ir.Operation, facts: Facts) -> None:
    facts.copies(*op.operands)


@forward("memref.copy")
def forward_copy(op: ir.Operation, sweep: ForwardSweep) -> None:
    source, target = op.operands
    if not sweep.task.is_unneeded_store(op, target):
        sweep.copy(op)
    if sweep.is_dual(source):
        sweep.mirror(op)
    elif not is_reference(target.type.element_type):
        ops.fill_zero(sweep.tangent(target))


@augment("memref.copy")
def augment_copy(op: ir.Operation, sweep: ForwardSweep) -> None:
    source, target = op.operands
    if not sweep.task.is_unneeded_store(op, target):
        sweep.copy(op)
    if is_reference(target.type.element_type) and sweep.is_dual(source):
        sweep.mirror(op)


@reverse("memref.copy")
def reverse_copy(op: ir.Operation, sweep: ReverseSweep) -> None:
    source, target = op.operands
    element = target.type.element_type
    if is_reference(element):
        return
    if not (sweep.is_active(source) and sweep.task.active.is_varied(source)):
        ops.fill_zero(sweep.shadow(target))
        return
    if not is_continuous(element):
        raise DifferentiationError(
            op.location,
            f"cannot reverse this 'memref.copy' of '{source.type}'",
            notes=["adding up adjoints needs the type of the floats"],
            hint="copy between views whose elements are those floats",
        )
    given, taken = sweep.shadow(source), sweep.shadow(target)
    with build.each_cell(taken) as indices:
        adjoint = build.load(taken, indices)
        build.store(zero(element), taken, indices)
        if sweep.adds_atomically(op):
            add_atomically(adjoint, given, indices)
        else:
            build.store(sweep.arithmetic.add(build.load(given, indices), adjoint), given, indices)


# Atomic updates: `old = m[i]; m[i] = old OP x`. The result is `old`, which is all that a partial needs beside x.


@describes(*ATOMICS)
def describe_atomic(op: ir.Operation, facts: Facts) -> None:
    operand, buffer, *_ = op.operands
    facts.reads(buffer, op.results)
    facts.writes(buffer, [operand])


def _scaled(op: ir.Operation, sweep: ForwardSweep | ReverseSweep, d: ir.Value, position: int) -> ir.Value | None:
    """`d` times the partial of the new content, by the old content (0) or by the operand (1)."""
    kind = AtomicRMWKind(op.attributes["kind"].value).name
    if kind == "assign":
        return d if position else None
    return ELEMENTWISE[f"arith.{kind}"].scale(sweep, d, [position], [op.result, op.operands[0], op.result])[0]


def is_atomic_sum(op: ir.Operation) -> bool:
    return AtomicRMWKind(op.attributes["kind"].value) is AtomicRMWKind.addf


def _refuse_changed_bits(op: ir.Operation, task: Task) -> None:
    """For an update of an integer, which leaves the shadow alone."""
    buffer = op.operands[1]
    if task.active.is_varied(buffer) and not is_integer_member(buffer):
        raise DifferentiationError(
            op.location,
            f"cannot follow this '{op.name}' of an integer that may be the bits of an active float",
            hint="keep the integers in a buffer of their own, passed as enzyme_const",
        )


@forward(*ATOMICS)
def forward_atomic(op: ir.Operation, sweep: ForwardSweep) -> None:
    operand, buffer, *indices = op.operands
    sweep.copy(op)
    if not is_continuous(operand.type):
        _refuse_changed_bits(op, sweep.task)
        return
    if is_atomic_sum(op):
        sweep.mirror(op, [operand])
        return
    shadow, indices = sweep.tangent(buffer), [sweep.primal(index) for index in indices]
    old = build.load(shadow, indices)
    sweep.set_tangent(op.result, old)
    terms = _scaled(op, sweep, old, 0), _scaled(op, sweep, sweep.tangent_or_zero(operand), 1)
    build.store(sweep.arithmetic.add(*terms), shadow, indices)


@reverse(*ATOMICS)
def reverse_atomic(op: ir.Operation, sweep: ReverseSweep) -> None:
    operand, buffer, *indices = op.operands
    if not is_continuous(operand.type):
        _refuse_changed_bits(op, sweep.task)
        return
    shadow, indices = sweep.shadow(buffer), [sweep.primal(index) for index in indices]
    of_new, of_old = build.load(shadow, indices), sweep.take_adjoint(op.result)
    if sweep.has_adjoint(operand):
        sweep.accumulate(operand, _scaled(op, sweep, of_new, 1))
    if not is_atomic_sum(op):
        build.store(
            sweep.or_zero(operand, sweep.arithmetic.add(_scaled(op, sweep, of_new, 0), of_old)), shadow, indices
        )
    elif of_old is not None:
        add_atomically(of_old, shadow, indices)
