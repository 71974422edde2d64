"""Pointers in the `llvm` dialect: addresses, globals, loads, stores and the copies that `raising/` could not type.

One object may hold floats, pointers and integers. Its shadow has the same layout:

    primal     { double x;     double *p;       size_t length;      int n;    }
    shadow     { derivative;   shadow of p;     the same length;    untouched }
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from mlir import ir

from enzyme_mlir.autodiff.constant_members import guard_stored_shadow, shadow_of_loaded, shadow_to_keep, unless_stand_in
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.owned_blocks import can_shadow_blocks
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.shadows import clear_global
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import describes, forward, inactive, register, reverse, reverse_shadow, unsupported
from enzyme_mlir.interfaces.values import is_continuous, is_reference, zero
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.gpu import SHARED_SPACE
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, find, has_uses
from enzyme_mlir.raising.functions import holds_floats, pointed_floats
from enzyme_mlir.raising.memory.arrays import terms_of
from enzyme_mlir.raising.memory.copies import INTRINSICS
from enzyme_mlir.rules.families import copy_and_mirror, linear, views
from enzyme_mlir.rules.families.cells import may_be_length
from enzyme_mlir.support.errors import DifferentiationError

_TYPE_HINT = (
    "say what it holds with __enzyme_double(pointer, bytes), __enzyme_float, __enzyme_integer or __enzyme_pointer"
)

inactive("llvm.icmp", "llvm.intr.is.fpclass", "llvm.intr.frexp", "llvm.intr.objectsize", "llvm.intr.prefetch")
inactive("llvm.intr.lrint", "llvm.intr.llrint", "llvm.intr.lround", "llvm.intr.llround")
unsupported("a derivative cannot follow a pointer through an integer", "llvm.ptrtoint", "llvm.inttoptr")
unsupported("a derivative cannot follow the bits of a float through another type", "llvm.bitcast")
unsupported(
    "this struct comes from or goes to a function without a body, or a region", "llvm.insertvalue", "llvm.extractvalue"
)
register(
    "llvm.intr.stacksave",
    "llvm.intr.stackrestore",
    "llvm.intr.trap",
    describe=lambda op, facts: facts.is_unrepeatable(),
)
linear("llvm.intr.ldexp", lambda op, d, sweep: [build.value(op.name, [d, sweep.primal(op.operands[1])], d.type)])


def made_real(twin: ir.Operation) -> ir.Operation:
    """Keep the op that mirrors a ghost on the shadows, though the ghost itself will be erased. See `marks.GHOST`."""
    marks.GHOST.remove(twin)
    return twin


# Addresses.

views("llvm.getelementptr", "llvm.addrspacecast", "llvm.intr.threadlocal.address", VIEW)
register("llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison", describe=lambda op, facts: None, cost=0)
register("llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison", forward=copy_and_mirror, augment=copy_and_mirror)


@describes("llvm.getelementptr")
def describe_offset(op: ir.Operation, facts: Facts) -> None:
    terms = terms_of(op, 1) or ()
    offset = sum(index * scale for index, scale in terms if isinstance(index, int))
    stride = math.gcd(*(scale for index, scale in terms if not isinstance(index, int)))
    facts.views(op.operands[0], op.result, offset=offset, stride=stride)


@describes(VIEW)
def describe_cast(op: ir.Operation, facts: Facts) -> None:
    if len(op.operands) == len(op.results) == 1 and is_reference(op.operands[0].type) and is_reference(op.result.type):
        facts.views(op.operands[0], op.result)
    else:
        facts.flows(op.operands, op.results)


@forward(VIEW, augments=True)
def forward_cast(op: ir.Operation, sweep: ForwardSweep) -> None:
    if len(op.operands) != 1 or not all(is_reference(value.type) for value in (*op.operands, *op.results)):
        raise DifferentiationError(op.location, f"no derivative rule for '{op.name}', unless it casts a reference")
    sweep.copy(op)
    twin = sweep.mirror(op)
    if marks.GROUP.is_on(op):  # The shadows of a group are the next one.
        marks.GROUP.put(twin, ir.IntegerAttr.get(llvm.integer(), marks.GROUP.of(op).value + 1))


@describes("llvm.ptrtoint", "llvm.inttoptr")
def describe_address_cast(op: ir.Operation, facts: Facts) -> None:
    facts.flows(op.operands, op.results)
    if op.name == "llvm.inttoptr":
        facts.comes_from_anywhere(op.result)
    if marks.HIDES_ADDRESS.is_on(op):
        facts.exposes(op.result if op.name == "llvm.inttoptr" else op.operands[0])


# Globals, and the addresses of functions.

register("llvm.mlir.addressof", cost=0)


@describes("llvm.mlir.addressof")
def describe_address(op: ir.Operation, facts: Facts) -> None:
    facts.names_global(op.result, op.attributes["global_name"].value)
    if marks.POINTS_TO.is_on(op):
        facts.leads_to_globals(op.result, [each.value for each in marks.POINTS_TO.of(op)])


@forward("llvm.mlir.addressof", augments=True)
def forward_address(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    sweep.set_tangent(op.result, llvm.address_of(sweep.task.shadow_globals[op.attributes["global_name"].value]))


@reverse_shadow("llvm.mlir.global", "llvm.func")
def shadow_global(primal: ir.Operation, task: Task) -> ir.Value:
    """Make the shadow of a global. Each derivative has one per thread, and clears it on entry.

    A function, or a global that can hold no derivative, is its own shadow.
    """
    name = name_of(primal)
    if primal.name == "llvm.func" or not _may_hold_derivatives(primal, task):
        task.shadow_globals[name] = name
        return llvm.address_of(name)
    _check_shadowable(primal, task)
    type_ = primal.attributes["global_type"].value
    with ir.InsertionPoint(body_of(task.symbols.module)):
        linkage, per_thread = ir.Attribute.parse("#llvm.linkage<internal>"), ir.UnitAttr.get()
        shadow = build.op(
            "llvm.mlir.global", [], [], 1, global_type=ir.TypeAttr.get(type_), linkage=linkage, thread_local_=per_thread
        )
    marks.SCRATCH.put(shadow)
    for kept in (each for each in ("alignment", marks.OWNS, marks.ADDRESS_SPACE) if each in primal.attributes):
        shadow.attributes[kept] = primal.attributes[kept]
    with ir.InsertionPoint(build.add_block(shadow)):
        build.op("llvm.return", [build.value("llvm.mlir.zero", [], type_)])
    task.shadow_globals[name] = name_of(task.symbols.add(shadow, f"{name}_shadow"))
    return clear_global(shadow)


def _may_hold_derivatives(variable: ir.Operation, task: Task) -> bool:
    """The type alone does not tell: floats may be copied into integers, and bytes may serve as an arena."""
    if holds_floats(variable) or pointed_floats(variable, task.symbols):
        return True
    type_ = variable.attributes["global_type"].value
    kinds = llvm.scalar_kinds(type_)
    is_varied = task.graph.globals[name_of(variable)] in task.active.varied and size_of(type_) >= 4
    if "constant" in variable.attributes:  # Such as a table of floats, given by their bits.
        return is_varied and all(kind in (llvm.integer(32), llvm.integer(64)) for kind in kinds)
    return is_varied or any(map(llvm.is_pointer, kinds))


def _check_shadowable(variable: ir.Operation, task: Task) -> None:
    name, graph = name_of(variable), task.graph
    memory, prepared = graph.globals[name], task.derivatives.prepared
    space = marks.ADDRESS_SPACE.of(variable).value if marks.ADDRESS_SPACE.is_on(variable) else 0
    obstacles = {
        "is marked inactive": marks.INACTIVE.is_on(variable),
        "points to memory of unknown size": not can_shadow_blocks(variable, task)
        and any(inner.find() in task.active.nodes for inner in memory.pointees.values()),
        "has no known size": not size_of(variable.attributes["global_type"].value),
        "is in memory that all the blocks share": space not in (0, SHARED_SPACE),
        "is __shared__, and no __syncthreads shows that the whole block is here to clear the shadow": space
        == SHARED_SPACE
        and not any(
            find(prepared.definition(each), "gpu.barrier") for each in prepared.callees_first(task.request.function)
        ),
    }
    if obstacle := next((obstacle for obstacle, holds in obstacles.items() if holds), None):
        user = next((access.op for access in graph.accesses_in(graph.function) if access.memory is memory), variable)
        message = f"the global '{name}' needs a shadow, as it takes part in active data, but it {obstacle}"
        raise DifferentiationError(user.location, message, hint="pass the memory as an enzyme_dup argument")


# Loads and stores.


def _is_followed(op: ir.Operation, value: ir.Value) -> bool:
    return not isinstance(value.type, ir.IntegerType) or marks.HIDES_FLOATS.is_on(op)


@describes("llvm.load", "llvm.store")
def describe_access(op: ir.Operation, facts: Facts) -> None:
    value, pointer = llvm.moved_by(op), op.operands[-1]
    moved = [value] if _is_followed(op, value) else []
    if marks.HIDES_ADDRESS.is_on(op):
        facts.exposes(pointer)
    if op.name == "llvm.load":
        facts.reads(pointer, moved)
    if op.name == "llvm.store" or "volatile_" in op.attributes or op.attributes["ordering"].value:
        facts.writes(pointer, moved if op.name == "llvm.store" else ())


def _has_derivative(op: ir.Operation, value: ir.Value) -> bool:
    """Storing a true integer over a float, as a union may, leaves a derivative of zero."""
    return is_continuous(value.type) or marks.HIDES_FLOATS.is_on(op)


def _check_typed(op: ir.Operation, value: ir.Value, sweep: ForwardSweep) -> None:
    if marks.HIDES_FLOATS.is_on(op) and sweep.task.active.has(value):
        message = "this moves bytes of active memory as an integer, and a derivative cannot follow them"
        raise DifferentiationError(op.location, message, hint=f"use its own type, or {_TYPE_HINT}")


def _may_be_constant(op: ir.Operation, task: Task) -> bool:
    """Whether the memory of this access may be its own shadow."""
    return marks.RUNTIME_ACTIVITY.is_on(op) or op.operands[-1] in task.mixed.doubtful


@contextmanager
def _unless_constant(op: ir.Operation, pointer: ir.Value, shadow: ir.Value, task: Task) -> Iterator[None]:
    """Build code that runs only if the memory is not its own shadow. A buffer of text may be, too."""
    if not _may_be_constant(op, task) and not marks.HIDES_FLOATS.is_on(op):
        yield
        return
    with build.when(llvm.compare_pointers("ne", pointer, shadow)):
        yield


def _aligned_like(op: ir.Operation) -> dict[str, ir.Attribute]:
    """Where the program has aligned a pointer by hand, its shadow is only as aligned as a scalar."""
    return llvm.aligned_like(op, at_most=8)


def _load_derivative(op: ir.Operation, pointer: ir.Value, shadow: ir.Value, task: Task) -> ir.Value:
    loaded = llvm.load(shadow, llvm.moved_by(op).type, **_aligned_like(op))
    if not _may_be_constant(op, task):
        return loaded
    return build.select(llvm.compare_pointers("ne", pointer, shadow), loaded, zero(loaded.type))


@forward("llvm.load", augments=True)
def forward_load(op: ir.Operation, sweep: ForwardSweep) -> None:
    _check_typed(op, op.result, sweep)
    sweep.copy(op)
    (pointer,), value = op.operands, op.result
    if sweep.is_dual(value) and is_reference(value.type):
        if marks.GROUP.is_on(op):  # Such a shadow changes only with its primal, so the planner may load it again.
            found = sweep.mirror(op).result
            for name, alignment in _aligned_like(op).items():
                found.owner.attributes[name] = alignment
        else:
            found = llvm.load(sweep.tangent(pointer), value.type, **_aligned_like(op))
        sweep.set_tangent(value, shadow_of_loaded(op, found, sweep))
    elif sweep.is_dual(value):
        sweep.set_tangent(value, _load_derivative(op, sweep.primal(pointer), sweep.tangent(pointer), sweep.task))


@reverse("llvm.load")
def reverse_load(op: ir.Operation, sweep: ReverseSweep) -> None:
    if (adjoint := sweep.take_adjoint(op.result)) is None:
        return
    shadow = sweep.shadow(op.operands[0])
    with _unless_constant(op, sweep.primal(op.operands[0]), shadow, sweep.task):
        if sweep.adds_atomically(op):
            llvm.add_atomically(adjoint, shadow)
        else:
            total = sweep.arithmetic.add(llvm.load(shadow, adjoint.type, **_aligned_like(op)), adjoint)
            llvm.store(total, shadow, **_aligned_like(op))


@forward("llvm.store", augments=True)
def forward_store(op: ir.Operation, sweep: ForwardSweep) -> None:
    value, pointer = op.operands
    _check_typed(op, value, sweep)
    if not sweep.task.is_unneeded_store(op, pointer):
        sweep.copy(op)
    if is_reference(value.type):  # Memory that has no shadow is its own shadow.
        derivative = shadow_to_keep(value, sweep) if sweep.is_dual(value) else sweep.primal(value)
        guard_stored_shadow(op, derivative, sweep)
    elif _has_derivative(op, value) and not sweep.task.request.reverse:
        derivative = sweep.tangent_or_zero(value)
    elif not _has_derivative(op, value) and may_be_length(value, pointer, sweep):
        derivative = sweep.primal(value)
    else:
        return
    with (
        _unless_constant(op, sweep.primal(pointer), sweep.tangent(pointer), sweep.task),
        nullcontext() if _has_derivative(op, value) else unless_stand_in(pointer, sweep),
    ):
        llvm.store(derivative, sweep.tangent(pointer), **_aligned_like(op))


@reverse("llvm.store")
def reverse_store(op: ir.Operation, sweep: ReverseSweep) -> None:
    value, pointer = op.operands
    if _has_derivative(op, value):
        shadow = sweep.shadow(pointer)
        if sweep.has_adjoint(value):
            sweep.accumulate(value, _load_derivative(op, sweep.primal(pointer), shadow, sweep.task))
        with _unless_constant(op, sweep.primal(pointer), shadow, sweep.task):
            llvm.store(zero(value.type), shadow, **_aligned_like(op))


@describes("llvm.atomicrmw", "llvm.cmpxchg")
def describe_atomic(op: ir.Operation, facts: Facts) -> None:
    pointer, *_, value = op.operands
    facts.reads(pointer, op.results if _is_followed(op, value) else ())
    facts.writes(pointer, [value] if _is_followed(op, value) else ())


@forward("llvm.atomicrmw", "llvm.cmpxchg", augments=True)
def forward_atomic(op: ir.Operation, sweep: ForwardSweep) -> None:
    """Atomic updates of plain integers are allowed in active memory, since a reference count may sit beside floats."""
    if llvm.is_atomic_sum(op) and not has_uses(op.result):
        sweep.copy(op)
        if not sweep.task.request.reverse and sweep.is_dual(term := op.operands[1]):
            made_real(sweep.mirror(op, [term]))
        return
    if _is_followed(op, op.operands[-1]):
        message = f"no derivative rule for '{op.name}' on floats or pointers"
        raise DifferentiationError(op.location, message, hint="keep active data in plain variables")
    sweep.copy(op)


@reverse("llvm.atomicrmw")
def reverse_atomic_sum(op: ir.Operation, sweep: ReverseSweep) -> None:
    pointer, term = op.operands
    if sweep.has_adjoint(term):
        sweep.accumulate(term, llvm.load(sweep.shadow(pointer), term.type))


# The copies that `raising/memory/copies.py` has left.


def _moves_only_integers(op: ir.Operation) -> bool:
    return marks.ONLY_INTEGERS.is_on(op) and not marks.HIDES_FLOATS.is_on(op)


def _clears(op: ir.Operation) -> bool:
    """Whether it puts constants where floats may have been."""
    if op.name == "llvm.intr.memset":
        return not _moves_only_integers(op)
    return _moves_only_integers(op) and marks.OVERWRITES_FLOATS.is_on(op)


@describes(*INTRINSICS)
def describe_copy(op: ir.Operation, facts: Facts) -> None:
    target, source, _ = op.operands
    if op.name != "llvm.intr.memset" and not _moves_only_integers(op):
        facts.copies(source, target)
        return
    if op.name != "llvm.intr.memset":
        facts.reads(source)
    facts.writes(target)


@forward(*INTRINSICS, augments=True)
def forward_copy(op: ir.Operation, sweep: ForwardSweep) -> None:
    target, source, size = op.operands
    sweep.copy(op)
    is_forward = not sweep.task.request.reverse
    if _clears(op) or _moves_only_integers(op):
        if is_forward and _clears(op):  # In reverse mode the shadow may hold cotangents until this is reversed.
            llvm.clear(sweep.tangent(target), sweep.primal(size))
    elif is_forward and sweep.is_dual(source):  # Whatever the bytes are, their shadows go the same way.
        made_real(sweep.mirror(op))
    else:
        message = f"cannot tell what the memory of this {op.name.removeprefix('llvm.intr.')} holds"
        notes = ["floats, pointers and integers have different derivatives"]
        raise DifferentiationError(op.location, message, notes=notes, hint=_TYPE_HINT)


@reverse(*INTRINSICS)
def reverse_clear(op: ir.Operation, sweep: ReverseSweep) -> None:
    if _clears(op):
        llvm.clear(sweep.shadow(op.operands[0]), sweep.primal(op.operands[2]))
