"""Vectors to and from arrays. As for one cell, a read reverses to an add, and a write to a read and a clear.

Those are vector ops under the same mask, with two exceptions that go lane by lane: accesses whose lanes may share a
cell, as in a gather, and atomic adds. What the user promised of a primal's alignment is not promised of its shadow.
"""

from __future__ import annotations

from functools import partial

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import describes, forward, register, reverse, rewrites
from enzyme_mlir.interfaces.values import is_reference, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.families.cells import add_atomically, refuse_stored_bits
from enzyme_mlir.rules.linalg.builders import along
from enzyme_mlir.rules.vector.accesses import READ_OF, WRITE_OF, Access, flat
from enzyme_mlir.rules.vector.builders import add_along, broadcast, extract, insert, reshape, spread, with_axes

register(*WRITE_OF, cost=2)


@rewrites("affine.vector_load", "affine.vector_store")
def apply_affine_map(op: ir.Operation, symbols: Symbols) -> None:
    formulas, operands = op.attributes["map"].value, list(op.operands)
    split = len(operands) - formulas.n_inputs
    indices = build.apply_each(formulas, operands[split:])
    name = op.name.replace("affine.vector_", "vector.")
    replace(op, build.op(name, [*operands[:split], *indices], build.types_of(op.results)).results)


@rewrites("vector.transfer_read")
def separate_broadcast(op: ir.Operation, symbols: Symbols) -> None:
    if op.parent.name != "vector.mask":
        without_broadcast(op)


def without_broadcast(op: ir.Operation) -> ir.Value:
    """Make a transfer read no cell twice. Returns its result, or what has replaced that."""
    access = Access(op)
    axes, type_ = access.axes, access.type
    if None not in axes:
        return op.result
    kept = [n for n, axis in enumerate(axes) if axis is not None]
    elements = [*range(len(axes), type_.rank)]  # An array may hold vectors.
    narrow = create_like(
        op,
        list(op.operands),
        [with_axes(type_, kept + elements)],
        permutation_map=ir.AffineMapAttr.get(along([axis for axis in axes if axis is not None], len(access.indices))),
        in_bounds=ir.ArrayAttr.get([op.attributes["in_bounds"][n] for n in kept]),
    )
    result = spread(narrow.result, kept + elements, type_)
    replace(op, [result])
    return result


@describes(*WRITE_OF)
def describe_read(op: ir.Operation, facts: Facts) -> None:
    access = Access(op)
    if is_reference(access.array.type):
        facts.reads(access.array, op.results)
    else:
        facts.flows([access.array], op.results)
    if access.fill is not None:
        facts.flows([access.fill], op.results)


@forward(*WRITE_OF)
def forward_read(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    access = Access(op, sweep.primal)
    of_array, of_fill = sweep.tangent(access.array), None if access.fill is None else sweep.tangent(access.fill)
    if of_array is not None:
        sweep.set_tangent(op.result, access.read(of_array, of_fill))
    elif of_fill is not None:
        taken = access.taken(partial(build.size, sweep.primal(access.array)))
        sweep.set_tangent(op.result, build.select(taken, zero(access.type), broadcast(of_fill, access.type)))


@reverse(*WRITE_OF)
def reverse_read(op: ir.Operation, sweep: ReverseSweep) -> None:
    if (adjoint := sweep.take_adjoint(op.result)) is None:
        return
    access = Access(op, sweep.primal)
    if access.fill is not None and sweep.has_adjoint(access.fill):
        skipped = build.select(access.taken(partial(sweep.size, access.array)), zero(access.type), adjoint)
        sweep.accumulate(access.fill, add_along(skipped, range(access.type.rank)) if access.is_transfer else skipped)
    if not sweep.is_active(access.array):
        return
    is_buffer = sweep.has_shadow(access.array)
    is_atomic = is_buffer and sweep.adds_atomically(op)

    def add_lane(lane: ir.Value, cell: list[ir.Value], array: ir.Value) -> list[ir.Value]:
        term = extract(flat(adjoint), [lane])
        if is_atomic:
            add_atomically(term, array, cell)
            return [array]
        return [_set_cell(sweep.arithmetic.add(_get_cell(array, cell), term), array, cell)]

    def add_to(array: ir.Value) -> ir.Value:
        if is_atomic or access.may_share_cells:
            return access.fold_lanes(array, [], add_lane)[0]
        return access.write(sweep.arithmetic.add(access.read(array), adjoint), array)

    if is_buffer:
        add_to(sweep.shadow(access.array))
    else:
        sweep.update_adjoint(access.array, add_to)


@describes(*READ_OF)
def describe_write(op: ir.Operation, facts: Facts) -> None:
    access = Access(op)
    if is_reference(access.array.type):
        facts.writes(access.array, [access.stored])
    else:
        facts.flows([access.stored, access.array], op.results)


@forward(*READ_OF)
def forward_write(op: ir.Operation, sweep: ForwardSweep) -> None:
    access = Access(op, sweep.primal)
    if op.results or not sweep.task.is_unneeded_store(op, access.array):
        sweep.copy(op)
    written = access.write(sweep.tangent_or_zero(access.stored), sweep.tangent_or_zero(access.array))
    for result in op.results:
        sweep.set_tangent(result, written)


@reverse(*READ_OF)
def reverse_write(op: ir.Operation, sweep: ReverseSweep) -> None:
    access = Access(op, sweep.primal)
    refuse_stored_bits(op, access.stored, sweep)
    array = sweep.take_adjoint(op.result) if op.results else sweep.shadow(access.array)
    if array is None:
        return

    def take_lane(lane: ir.Value, cell: list[ir.Value], holder: ir.Value, lanes: ir.Value) -> list[ir.Value]:
        """Of the lanes that share a cell, the last one wrote it, and leaves a zero for the others."""
        taken = insert(_get_cell(holder, cell), lanes, [lane])
        return [_set_cell(zero(lanes.type.element_type), holder, cell), taken]

    if access.may_share_cells:
        cleared, lanes = access.fold_lanes(array, [flat(zero(access.type))], take_lane)
        sweep.accumulate(access.stored, reshape(lanes, access.type))
    else:
        sweep.accumulate(access.stored, access.read(array))
        cleared = access.write(zero(access.type), array)
    if op.results:
        sweep.accumulate(access.array, cleared)


def _get_cell(array: ir.Value, cell: list[ir.Value]) -> ir.Value:
    return (build.load if is_reference(array.type) else build.extract)(array, cell)


def _set_cell(element: ir.Value, array: ir.Value, cell: list[ir.Value]) -> ir.Value:
    """Returns the new tensor, or the same buffer."""
    if not is_reference(array.type):
        return build.insert(element, array, cell)
    build.store(element, array, cell)
    return array
