"""Where a stored value waits for the reverse sweep.

    under a few branches    a slot
    in counted loops        an array, allocated before the nest and freed after its reverse
    anywhere else           the stack

A nest ends at a branch, or at a trip count that cannot be foreseen. The array is then itself a value of the scope
around it, and is stored like any other. An iteration of a parallel loop that needs the stack gets one of its own, which
waits in an array too. A callee's loop that is short, or that uses the stack anyway, gets no array: allocating one on
every call would cost more than it saves.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import ancestors, constant_of, defining_op, terminator_of, users_of
from enzyme_mlir.tape import encoding, stacks
from enzyme_mlir.tape.layouts import layout_for
from enzyme_mlir.tape.scopes import Scope, Scopes

PAIRED = "paired"
"""On pushes and pops that we have matched, whose types need no check at run time."""
_DEEPEST_SLOT, _MANY_BRANCHES, _DEEPEST_SLOT_AMONG_MANY = 16, 128, 2
"""A promoted slot becomes a result of every branch around it, so a chain of early exits would grow quadratically."""
_FEW_TRIPS = 8
_CAST = "builtin.unrealized_conversion_cast"


def paired_entry(type_: ir.Type) -> dict[str, ir.Attribute]:
    """The attributes of a push and of its pop."""
    return {PAIRED: ir.UnitAttr.get(), **ops.new_entry(type_)}


def bytes_of(type_: ir.Type) -> int:
    """What a stored value takes. For a tensor of unknown size, that is one element."""
    if not isinstance(type_, ir.RankedTensorType):
        return size_of(type_)
    return size_of(type_.element_type) * (max(1, math.prod(type_.shape)) if type_.has_static_shape else 1)


class Storage:
    """Carries values from the end of one scope's forward block to the start of its reverse."""

    def __init__(self, scopes: Scopes, scope: Scope, *, only_stack: bool) -> None:
        self._scopes = scopes
        self._scope = scope
        depth, self._home = scope.home()
        deepest = _DEEPEST_SLOT if self._home.branches <= _MANY_BRANCHES else _DEEPEST_SLOT_AMONG_MANY
        self._only_stack = only_stack or (self._home.is_shared and depth > deepest)

    def carry(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        scope = self._scope
        has_own_stack = scope.has_own_stack and not self._only_stack
        if not values and not has_own_stack:
            return []
        self._saving = ir.InsertionPoint(terminator_of(scope.forward))
        self._restoring = ir.InsertionPoint(scope.entry)
        has_place = not self._only_stack and (self._home.is_shared or self._wants_arrays())
        placed = [value for value in values if has_place and _fits_in_array(value.type)]
        pushed = [value for value in values if not (has_place and _fits_in_array(value.type))]
        scope.uses_stack |= bool(pushed)
        header = self._begin_own_stack() if has_own_stack and scope.uses_stack and not scope.is_shared else None
        placed += [] if header is None else [header]
        if self._home.is_shared:
            restored = {value: self._through_slot(value) for value in placed}
        else:
            restored = dict(zip(placed, self._through_arrays(placed), strict=True)) if placed else {}
        if has_own_stack:
            self._end_own_stack(None if header is None else restored[header])
        entries = {value: paired_entry(value.type) for value in pushed}
        for value in pushed:
            with self._saving, value.location:
                ops.push(scope.stack[0], _apart_from_its_whole(value), **entries[value])
        for value in reversed(pushed):
            with self._restoring, value.location:
                restored[value] = ops.pop(scope.stack[1], value.type, **entries[value])
        return [restored[value] for value in values]

    def _wants_arrays(self) -> bool:
        home = self._home
        if home.counter is None:
            return False
        depth, outermost = home.loops_around()
        if outermost.is_shared or home.has_own_stack:
            return True
        is_short = depth == 1 and (constant_of(home.counter.trips) or math.inf) <= _FEW_TRIPS
        return not (is_short or home.uses_stack or self._scope.uses_stack)

    def _begin_own_stack(self) -> ir.Value:
        """Returns it as the buffer that it will be lowered to, since no array can hold a Tape."""
        scope, loop = self._scope, self._scope.forward.owner.operation
        with ir.InsertionPoint.at_block_begin(scope.forward), loop.location:
            stack = ops.init(types.tape())
            header = build.value(_CAST, [stack], stacks.header_type())
        _replace_uses(scope.stack[0], stack, loop)
        scope.stack = (stack, scope.stack[1])
        return header

    def _end_own_stack(self, header: ir.Value | None) -> None:
        """With no stack from the forward block, the reverse may still need one for what it runs again."""
        scope = self._scope
        assert scope.entry is not None
        block, loop = scope.entry.block, scope.entry.parent
        scope.uses_stack = False
        if header is None and not any(loop in ancestors(user) for user in users_of(scope.stack[1])):
            return
        with ir.InsertionPoint.at_block_begin(block) if header is None else self._restoring, loop.location:
            stack = ops.init(types.tape()) if header is None else build.value(_CAST, [header], types.tape())
        with ir.InsertionPoint(terminator_of(block)), loop.location:
            ops.release(stack)
        _replace_uses(scope.stack[1], stack, loop)
        scope.stack = (scope.stack[0], stack)

    def _through_slot(self, value: ir.Value) -> ir.Value:
        with value.location:
            with ir.InsertionPoint.at_block_begin(self._home.forward):
                slot = ops.init(types.gradient(value.type))
            with self._saving:
                ops.set_(slot, value)
            with self._restoring:
                return ops.get(slot)

    def _through_arrays(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        layout = layout_for(self._home, self._scope, self._scopes)
        arrays, restored = [], []
        for value in values:
            element = encoding.cell_type(value.type)
            with value.location:
                with ir.InsertionPoint(layout.nest.loop):
                    array = layout.allocate(element)
                with self._saving:
                    build.store(encoding.widened(value), array, layout.forward)
                with self._restoring:
                    cell = build.load(self._scopes.recall(array), layout.reverse)
                    restored.append(encoding.narrowed(cell, value.type))
            arrays.append(array)
        for array in (*arrays, *layout.tables):
            with ir.InsertionPoint.after(layout.nest.reverse_loop):
                (layout.free if array in arrays else build.dealloc)(self._scopes.recall(array))
        return restored


def _replace_uses(old: ir.Value, new: ir.Value, inside: ir.Operation) -> None:
    for user, position in [(use.owner.operation, use.operand_number) for use in old.uses]:
        if inside in ancestors(user):
            user.operands[position] = new


def _apart_from_its_whole(value: ir.Value) -> ir.Value:
    """Copy a slice at once. If it outlived an update of its tensor, bufferization would copy all of that instead."""
    op = defining_op(value)
    if op is None or op.name != "tensor.extract_slice":
        return value
    with ir.InsertionPoint.after(op):
        return build.copy_tensor(value)


def _fits_in_array(type_: ir.Type) -> bool:
    return isinstance(type_, ir.FloatType | ir.IntegerType | ir.IndexType | ir.ComplexType | ir.MemRefType) or (
        isinstance(type_, ir.VectorType) and isinstance(type_.element_type, ir.FloatType) and not type_.scalable
    )
