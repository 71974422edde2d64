"""The reverse sweep: visit the active ops last to first, passing adjoints from results to operands.

    %y = math.sin %x        ->        %dx += %dy * cos(%x), where the planner decides how to get %x back

Within one block an adjoint is a plain SSA value. What a nested block adds to a value from outside goes through a slot.
The slot starts at zero in the block that defines the value, so a loop carries it only if the value is from outside.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import dynamic_axes, is_continuous, is_reference, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.traversal import ancestors, captured_by, defining_block, defining_op
from enzyme_mlir.tape.decisions import Decision, Route
from enzyme_mlir.tape.scopes import Counter, Scope

Seeds = Iterable[tuple[ir.Value, ir.Value | None]]


@dataclass
class _Frame:
    """The reverse of one block, while it is being built.

    A frame with no block comes from `collecting`. It takes the adjoints of the `collected` values in place of their
    blocks.
    """

    block: ir.Block | None
    start: ir.Operation
    collected: Collection[ir.Value] = ()
    pending: ValueMap = field(default_factory=dict)
    slots: ValueMap = field(default_factory=dict)
    shadows: ValueMap = field(default_factory=dict)
    tensor_shadows: ValueMap = field(default_factory=dict)

    def reverses(self, block: ir.Block) -> bool:
        return self.block is not None and self.block == block


def _holder_of_tensor(value: ir.Value, owner: _Frame) -> ir.Operation | None:
    """The op of `owner` that we are building in, if the tensor already has an adjoint before that op.

    The tensor's slot can then start from that adjoint. Starting from zero and adding afterwards would cost the whole
    tensor, however little the op adds to it.
    """
    block = ir.InsertionPoint.current.block
    if not isinstance(value.type, ir.RankedTensorType) or value not in owner.pending or block == owner.start.block:
        return None
    inner = block.owner.operation
    holder = next(op for op in (inner, *ancestors(inner)) if op.block == owner.start.block)
    maker = defining_op(owner.pending[value])
    return holder if maker is None or maker.block != holder.block or maker.is_before_in_block(holder) else None


class ReverseSweep:
    """Handlers are given ops of the prepared function, and emit at the insertion point. They never push or pop."""

    def __init__(self, first: FirstSweep) -> None:
        self.first = first
        self.task = first.task
        self.arithmetic = first.arithmetic
        self.detours: dict[ir.Operation, Callable[[ir.Value], None]] = {}
        """Where the adjoint of a read goes, if a parallel loop around it cannot allow the usual rule."""
        self._shadowed: set[ir.Value] = set()
        self._frames: list[_Frame] = []

    def is_active(self, value: ir.Value) -> bool:
        return self.task.active.has(value)

    # What the first sweep had.

    def recall(self, emitted: ir.Value) -> ir.Value:
        """A value that the first sweep emitted. The planner decides whether it is stored or recomputed."""
        return self.first.scopes.recall(emitted)

    def primal(self, value: ir.Value) -> ir.Value:
        """The value as the primal had it."""
        return self.first.scopes.recall(self.first.primals[value])

    def size(self, value: ir.Value, axis: int) -> ir.Value:
        """One extent of a tensor or buffer, without keeping the whole of it."""
        emitted = self.first.primals[value]
        if not value.type.is_dynamic_dim(axis) or self.first.scopes.holder_of(emitted) is None:
            return build.size(emitted, axis)
        maker = defining_op(emitted)
        with ir.InsertionPoint.at_block_begin(emitted.owner) if maker is None else ir.InsertionPoint.after(maker):
            extent = build.size(emitted, axis)
        return self.recall(extent)

    def dynamic_sizes(self, tensor: ir.Value) -> list[ir.Value]:
        return [self.size(tensor, axis) for axis in dynamic_axes(tensor.type)]

    def has_shadow(self, array: ir.Value) -> bool:
        """Whether the adjoints of its cells go to memory, as they do for a tensor that a parallel loop reads."""
        return is_reference(array.type) or array in self._shadowed

    def adds_atomically(self, read: ir.Operation) -> bool:
        """Whether other threads may add to the cells of the shadow that the reverse of `read` adds to."""
        return self.task.request.atomic_add or read in self.first.contended

    def shadow(self, reference: ir.Value) -> ir.Value:
        """The memory that holds the adjoints of the cells of an active reference."""
        if reference in self.first.tangents:
            return self.recall(self.first.tangents[reference])
        # Confined memory: the first sweep had no use for a shadow, so it starts life here.
        frame = next(frame for frame in self._frames if frame.reverses(defining_block(reference)))
        if isinstance(reference.type, ir.RankedTensorType):
            return self._shadow_of_tensor(reference, frame)
        if reference not in frame.shadows:
            op = reference.owner.operation
            builder = model_of(op).shadow
            assert builder is not None
            with ir.InsertionPoint(frame.start), op.location:
                frame.shadows[reference] = builder(op, self)
        return frame.shadows[reference]

    def _shadow_of_tensor(self, tensor: ir.Value, owner: _Frame) -> ir.Value:
        """One serves all the loops that read the tensor, however often they run."""
        if tensor not in owner.tensor_shadows:
            with ir.InsertionPoint(owner.start):
                type_ = ir.MemRefType.get(tensor.type.shape, tensor.type.element_type)
                owner.tensor_shadows[tensor] = build.alloc(type_, self.dynamic_sizes(tensor))
                ops.fill_zero(owner.tensor_shadows[tensor])
        return owner.tensor_shadows[tensor]

    def stack(self) -> ir.Value:
        """The Tape, for a handler whose `augment` handler used it."""
        return self.first.scope.stack[1]

    # Adjoints. None is zero.

    def zero(self, value: ir.Value) -> ir.Value:
        return zero(value.type, self.dynamic_sizes(value))

    def or_zero(self, value: ir.Value, adjoint: ir.Value | None) -> ir.Value:
        return self.zero(value) if adjoint is None else adjoint

    def has_adjoint(self, value: ir.Value) -> bool:
        """Whether the value is active and holds numbers itself. A reference has a shadow instead."""
        return self.task.active.has(value) and is_continuous(value.type)

    def accumulate(self, value: ir.Value, adjoint: ir.Value | None) -> None:
        """Add to a value's adjoint, if it has one."""
        if adjoint is not None and self.has_adjoint(value):
            self.add_to_adjoint(value, adjoint)

    def add_to_adjoint(self, value: ir.Value, term: ir.Value) -> None:
        """As `accumulate`, for a value that is known to have an adjoint."""
        pending = self._frames[-1].pending
        earlier = pending.get(value)
        pending[value] = term if earlier is None else self.arithmetic.apply("arith.addf", [earlier, term])

    def update_adjoint(self, value: ir.Value, update: Callable[[ir.Value], ir.Value]) -> None:
        """Let `update` add to a part of a large adjoint, in place of a sum of two whole ones."""
        frame, owner = self._frames[-1], self._owner(value)
        if value in frame.pending or (frame is owner and value not in frame.slots):
            frame.pending[value] = update(self.or_zero(value, frame.pending.get(value)))
        else:
            slot = self._slot(value, owner)
            ops.set_(slot, update(ops.get(slot)))

    def take_adjoint(self, value: ir.Value) -> ir.Value | None:
        """The whole adjoint of a value of the current block. Ask once, when all its users are reversed."""
        frame = self._frames[-1]
        adjoint = frame.pending.pop(value, None)
        if value in frame.slots:
            adjoint = self.arithmetic.add(ops.get(frame.slots.pop(value)), adjoint)
        if frame.tensor_shadows and (shadow := frame.tensor_shadows.get(value)) is not None:
            return self._plus_cells(self.or_zero(value, adjoint), shadow)
        return adjoint

    def _plus_cells(self, tensor: ir.Value, buffer: ir.Value) -> ir.Value:
        def add(at: list[ir.Value], sums: list[ir.Value]) -> list[ir.Value]:
            return [build.insert(self.arithmetic.add(build.extract(sums[0], at), build.load(buffer, at)), sums[0], at)]

        return build.fold_nest([build.size(buffer, axis) for axis in range(buffer.type.rank)], [tensor], add)[0]

    def _owner(self, value: ir.Value) -> _Frame:
        block = defining_block(value)
        return next(frame for frame in reversed(self._frames) if frame.reverses(block) or value in frame.collected)

    def _slot(self, value: ir.Value, owner: _Frame) -> ir.Value:
        if value not in owner.slots:
            with ir.InsertionPoint(owner.start):
                owner.slots[value] = ops.init(types.gradient(value.type))
            if (holder := _holder_of_tensor(value, owner)) is None:
                with ir.InsertionPoint(owner.start):
                    ops.set_(owner.slots[value], self.zero(value))
            else:
                with ir.InsertionPoint(holder):
                    ops.set_(owner.slots[value], owner.pending.pop(value))
        return owner.slots[value]

    # Blocks.

    def reverse_block(
        self, block: ir.Block, seeds: Seeds, counter: Counter | None = None, known: ValueMap | None = None
    ) -> list[ir.Value | None]:
        """Emit the reverse of a block that the first sweep ran, and return the adjoints of its arguments.

        `seeds` are adjoints for what the block yields; `known` gives primal values that the caller has at hand.
        Each block that the first sweep ran must be reversed, even with nothing to seed: it may have pushed.
        """
        scope, scopes = self.first.scope_of[block], self.first.scopes
        scope.counter = counter
        scope.known = {self.first.primals[value]: again for value, again in (known or {}).items()}
        scope.entry = scopes.marker()
        frame = _Frame(block, scopes.marker())
        self._frames.append(frame)
        for value, adjoint in seeds:
            self.accumulate(value, adjoint)
        for op in reversed(self.task.graph.bodies[block]):
            if self.task.active.has_op(op) and (handler := model_of(op).reverse):
                with op.location:
                    if not self.detours or op not in self.detours:
                        handler(op, self)
                    elif (adjoint := self.take_adjoint(op.result)) is not None:
                        self.detours[op](adjoint)
        adjoints = [self.take_adjoint(argument) for argument in block.arguments]
        for shadow in frame.tensor_shadows.values():
            build.dealloc(shadow)
        self._frames.pop()
        for value, adjoint in frame.pending.items():
            slot = self._slot(value, self._owner(value))
            ops.set_(slot, self.arithmetic.add(ops.get(slot), adjoint))
        return adjoints

    @contextmanager
    def collecting(self, values: Iterable[ir.Value], *, into_shadows: bool = False) -> Iterator[ValueMap]:
        """Keep the adjoints of these outer values from their slots, and hand them to the caller instead, on exit.

        This is for bodies that cannot share a slot. With `into_shadows`, the values are tensors, and the adjoints of
        their parts go straight to memory.
        """
        collected: ValueMap = {}
        frame, shadowed = _Frame(None, self.first.scopes.marker(), set(values)), self._shadowed
        self._frames.append(frame)
        self._shadowed = shadowed.union(frame.collected if into_shadows else ())
        yield collected
        self._shadowed = shadowed
        for value in [*frame.slots, *(value for value in frame.pending if value not in frame.slots)]:
            collected[value] = self.take_adjoint(value)
        self._frames.pop()

    @contextmanager
    def replay(
        self,
        block: ir.Block,
        arguments: Sequence[ir.Value],
        shadows: ValueMap | None = None,
        *,
        drops_stores: bool = False,
    ) -> Iterator[FirstSweep]:
        """Run a block again at the insertion point, so that `reverse_block` can undo it at once.

        The caller must make sure that memory is as it was. `shadows` are those of the block's reference arguments.
        """
        outer = self.first
        root = Scope(ir.InsertionPoint.current.block, outer.scope, (self.stack(), self.stack()), is_shared=True)
        again = FirstSweep(self.task, outer.scopes, block, root)
        outer.scopes.repeated.append(Decision.on_loop(block.owner.operation, Route.REPLAYED))
        again.is_budgeted, again.contended, again.replays = outer.is_budgeted, outer.contended, outer.replays + 1
        for value in captured_by(block.owner.operation):
            again.primals[value] = self.primal(value)
            if self.is_active(value) and is_reference(value.type):
                again.tangents[value] = self.shadow(value)
        again.primals.update(zip(block.arguments, arguments, strict=True))
        again.tangents.update(shadows or {})
        again.drops_stores = drops_stores
        again.run(block)
        self.first = again
        yield again
        again.free_postponed()
        self.first = outer
