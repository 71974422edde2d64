"""Loads and stores of one cell, in any dialect that spells them `load(buffer, indices)` and `store(value, ...)`.

    x = m[i]    reverses to an add:               dm[i] += dx
    m[i] = x    reverses to a read and a clear:   dx += dm[i];  dm[i] = 0

A cell that holds a reference has no adjoint. Its shadow holds that reference's shadow.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from mlir import ir
from mlir.dialects.arith import AtomicRMWKind

from enzyme_mlir.autodiff.constant_members import unless_stand_in
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Cell, Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.interfaces.values import is_complex, is_reference, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.support.errors import DifferentiationError

ATOMICS = ("memref.atomic_rmw", "enzyme.atomic_rmw")
LOADS: dict[str, Cells] = {}


class Cells:
    """The rules of one pair of ops."""

    def __init__(self, load: str, store: str) -> None:
        self._load, self._store = load, store
        LOADS[load] = self
        register(load, describe=self._describe_load, reverse=self._reverse_load, cost=2)
        register(load, forward=self._forward_load, augment=self._forward_load)
        register(store, describe=self._describe_store, reverse=self._reverse_store)
        register(store, forward=self._forward_store, augment=self._augment_store)

    def cell(self, op: ir.Operation, indices: Sequence[ir.Value]) -> Cell:
        return Cell(indices)

    def plain_indices(self, op: ir.Operation, indices: Sequence[ir.Value]) -> Sequence[ir.Value]:
        """One index per axis, as `memref` ops take them."""
        return indices

    def _describe_load(self, op: ir.Operation, facts: Facts) -> None:
        buffer, *indices = op.operands
        facts.reads(buffer, () if is_integer_member(buffer) else op.results, self.cell(op, indices))

    def _describe_store(self, op: ir.Operation, facts: Facts) -> None:
        stored, buffer, *indices = op.operands
        facts.writes(buffer, () if is_integer_member(buffer) else [stored], self.cell(op, indices))

    def _forward_load(self, op: ir.Operation, sweep: ForwardSweep) -> None:
        sweep.copy(op)
        if sweep.is_dual(op.result):
            _mirror(op, sweep)
            if (buffer := op.operands[0]) in sweep.task.mixed.doubtful and not is_reference(op.result.type):
                is_constant = build.is_same_allocation(sweep.primal(buffer), sweep.tangent(buffer))
                sweep.set_tangent(op.result, build.select(is_constant, zero(op.result.type), sweep.tangent(op.result)))

    def _forward_store(self, op: ir.Operation, sweep: ForwardSweep) -> None:
        self._augment_store(op, sweep)
        stored, buffer, *indices = op.operands
        if not is_reference(stored.type) and not is_integer_member(buffer):
            place = [sweep.tangent(buffer), *map(sweep.primal, indices)]
            build.op(self._store, [sweep.tangent_or_zero(stored), *place], **_for_shadow(op))

    def _augment_store(self, op: ir.Operation, sweep: ForwardSweep) -> None:
        stored, buffer, *_ = op.operands
        if not sweep.task.is_unneeded_store(op, buffer):
            sweep.copy(op)
        if is_integer_member(buffer) and may_be_length(stored, buffer, sweep):
            with unless_stand_in(buffer, sweep):
                _mirror(op, sweep)
        elif is_reference(stored.type) and sweep.is_dual(stored):
            _mirror(op, sweep)

    def _reverse_load(self, op: ir.Operation, sweep: ReverseSweep) -> None:
        if (adjoint := sweep.take_adjoint(op.result)) is not None:
            self.add_to_cell(op, sweep, adjoint)

    def add_to_cell(self, load: ir.Operation, sweep: ReverseSweep, adjoint: ir.Value) -> None:
        buffer, *indices = load.operands
        shadow, indices = sweep.shadow(buffer), [sweep.primal(index) for index in indices]
        with _unless_constant(buffer, shadow, sweep):
            if sweep.adds_atomically(load):
                add_atomically(adjoint, shadow, self.plain_indices(load, indices))
            else:
                old = build.value(self._load, [shadow, *indices], adjoint.type, **_for_shadow(load))
                build.op(self._store, [sweep.arithmetic.add(old, adjoint), shadow, *indices], **_for_shadow(load))

    def _reverse_store(self, op: ir.Operation, sweep: ReverseSweep) -> None:
        stored, buffer, *indices = op.operands
        if is_reference(stored.type) or is_integer_member(buffer):
            return
        refuse_stored_bits(op, stored, sweep)
        place = [sweep.shadow(buffer), *map(sweep.primal, indices)]
        if sweep.has_adjoint(stored):
            sweep.accumulate(stored, build.value(self._load, place, stored.type, **_for_shadow(op)))
        build.op(self._store, [zero(stored.type), *place], **_for_shadow(op))


def _unless_constant(buffer: ir.Value, shadow: ir.Value, sweep: ReverseSweep) -> AbstractContextManager[None]:
    """Build code that runs only if the buffer is not its own shadow."""
    if buffer not in sweep.task.mixed.doubtful:
        return nullcontext()
    return build.when(build.compare("eq", build.is_same_allocation(sweep.primal(buffer), shadow), 0))


def _for_shadow(op: ir.Operation) -> dict[str, ir.Attribute]:
    """The attributes of an access. What the user promised of a primal's alignment is not promised of its shadow."""
    attributes = attributes_of(op)
    if "alignment" in attributes:
        attributes["alignment"] = ir.IntegerAttr.get(attributes["alignment"].type, 1)
    return attributes


def _mirror(op: ir.Operation, sweep: ForwardSweep) -> None:
    twin = sweep.mirror(op)
    if "alignment" in op.attributes:
        twin.attributes["alignment"] = _for_shadow(op)["alignment"]


def refuse_stored_bits(op: ir.Operation, stored: ir.Value, sweep: ReverseSweep) -> None:
    """An integer has no adjoint in which to take that of the cell."""
    if sweep.is_active(stored) and not sweep.has_adjoint(stored):
        raise DifferentiationError(
            op.location,
            f"cannot reverse this '{op.name}' of an integer that may be the bits of an active float",
            hint="move the floats through views whose elements are those floats",
        )


def add_atomically(term: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value]) -> None:
    if is_complex(term.type) or isinstance(term.type, ir.VectorType):
        raise DifferentiationError(
            ir.Location.current,
            f"cannot add to a cell of type '{term.type}' atomically",
            hint="drop atomic_add, or keep the data in a buffer of plain floats",
        )
    addf = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), AtomicRMWKind.addf)
    build.value("memref.atomic_rmw", [term, buffer, *indices], term.type, kind=addf)


def may_be_length(value: ir.Value, pointer: ir.Value, sweep: ForwardSweep) -> bool:
    """Whether this stores a `size_t` beside a pointer. A matrix that is resized must leave a shadow of its new size.

    We never read it there. Narrower integers are left alone, since a shadow keeps its own count of references.
    """
    return (
        value.type == ir.IntegerType.get_signless(64)
        and sweep.is_dual(pointer)
        and bool(sweep.task.graph.node(pointer).pointees)
    )


def is_integer_member(buffer: ir.Value) -> bool:
    """A view of the integers behind a pointer: floats may lie beside them, but are known not to lie in them."""
    source = defining_op(buffer)
    return source is not None and is_view(source) and isinstance(buffer.type.element_type, ir.IntegerType)
