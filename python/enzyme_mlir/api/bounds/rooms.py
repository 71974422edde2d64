"""Following a pointer to its array, for the bytes that it may reach.

A pointer starts at a buffer, an allocation or a global, and moves by `getelementptr`. A function that is passed one
gets two more parameters, which say where it stands in its array and how large that is:

    func.func @sum(%p: !llvm.ptr)        func.func @sum(%p: !llvm.ptr, %offset: index, %size: index)

We lose a pointer that goes through memory, an integer or a function's result. Its array is then looked up at run
time, once, where the pointer appears again (`lookups`).
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.api.bounds.callers import NAMING, add_constant_operands, names_in, primals_and_shadows
from enzyme_mlir.api.bounds.lookups import ADDRESS_SPACE, Lookups, World, is_defined
from enzyme_mlir.api.bounds.numbers import Condition, Number, all_of, choose, product
from enzyme_mlir.api.bounds.sizes import Sizes, merged_into
from enzyme_mlir.dialect.requests import REQUESTS
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.control import SEQUENTIAL_LOOPS
from enzyme_mlir.ir.memrefs import VIEW, is_contiguous, is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of, retype
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_block, defining_op, find
from enzyme_mlir.prepare.inlining import has_own_rule
from enzyme_mlir.raising.memory import arrays


@dataclass(frozen=True)
class Room:
    """A pointer is `offset` bytes into an array of `size` bytes."""

    offset: Number
    size: Number

    def moved(self, distance: Number) -> Room:
        return Room(self.offset + distance, self.size)

    def holds(self, count: Number) -> Condition:
        return all_of(self.offset >= 0, count >= 0, count <= self.size, self.offset <= self.size - count)

    @property
    def overshoot(self) -> Number:
        """How far the pointer is from the nearest byte of the array."""
        return (Number(0) - self.offset).at_least(self.offset - self.size + 1).at_least(0)

    def shared_with(self, other: Room) -> Room:
        """The room of a pointer that must stay inside both this array and the other."""
        below = self.offset.at_most(other.offset)
        return Room(below, below + (self.size - self.offset).at_most(other.size - other.offset))


def pointer_behind(array: ir.Value) -> ir.Value | None:
    """The pointer of which this array is a view, if it is one of C's arrays. Those have no extent of their own."""
    op = defining_op(array)
    return op.operands[0] if op is not None and is_view(op) and getattr(array.type, "rank", 0) == 1 else None


def with_shadow(pointer: ir.Value, shadow: ir.Value) -> ir.Value:
    """A pointer that may go only where both of these may.

    It has no lowering, so it is only for a copy that is never run.
    """
    return build.value(VIEW, [pointer, shadow], pointer.type)


class Rooms:
    """Finds the `Room` of a pointer, and builds the IR that computes it."""

    def __init__(self, symbols: Symbols, sizes: Sizes, world: World) -> None:
        self.symbols, self._sizes = symbols, sizes
        self.lookups = Lookups(symbols, world)
        self._passed: dict[ir.Value, Room | None] = {}
        self._found: dict[ir.Value, Room] = {}

    def around(self, pointer: ir.Value) -> list[Room]:
        """Build one room for each array that the pointer may belong to.

        The list is empty if the pointer is known to be a library's.
        """
        distance = Number(0)
        while (terms := arrays.terms_of(defining_op(pointer), 1)) is not None:
            distance = sum((Number(position) * scale for position, scale in terms), distance)
            pointer = pointer.owner.operands[0]
        rooms = self._merged(pointer) if merged_into(pointer) else [self._at_source(pointer)]
        return [room.moved(distance) for room in rooms if room is not None]

    def _merged(self, pointer: ir.Value) -> list[Room]:
        """The rooms of a pointer that comes out of a loop or a branch. Only its address tells how far it has moved."""
        starts = _starts_of(pointer, stops_early=False) or _starts_of(pointer, stops_early=True)
        if not starts:
            return [self._look_up(pointer)]
        rooms = [*map(self._at_source, starts)]
        if not all(rooms):
            return []
        return [room.moved(_address(pointer) - _address(at)) for room, at in zip(rooms, starts, strict=True) if room]

    def _at_source(self, pointer: ir.Value) -> Room | None:
        op = defining_op(pointer)
        if op is None:
            return self._parameter(ir.BlockArgument(pointer)) or self._look_up(pointer)
        if op.name == VIEW and len(op.operands) == 2:
            return self.nearest(op.operands[0]).shared_with(self.nearest(op.operands[1]))
        if (size := self.bytes_made_by(op)) is not None:
            return Room(Number(0), size)
        is_foreign = op.name in (VIEW, "llvm.mlir.addressof") or (op.name == "llvm.call" and not len(op.operands))
        return None if is_foreign else Room(Number(0), Number(0)) if _is_no_address(pointer) else self._look_up(pointer)

    def _look_up(self, pointer: ir.Value) -> Room:
        if pointer not in self._found:
            op = defining_op(pointer)
            with ir.InsertionPoint.at_block_begin(pointer.owner) if op is None else ir.InsertionPoint.after(op):
                self._found[pointer] = Room(*self.lookups.find(pointer))
        return self._found[pointer]

    def bytes_made_by(self, op: ir.Operation) -> Number | None:
        """The size of the array, if the op gives the start of one."""
        if op.name == VIEW:
            buffer = op.operands[0]
            if isinstance(buffer.type, ir.MemRefType) and is_contiguous(buffer.type) and not pointer_behind(buffer):
                return product(self._sizes.shape(buffer)) * size_of(buffer.type.element_type)
        elif op.name == "llvm.alloca" or (op.name == "llvm.call" and libc.allocator_of(op)):
            return Number(arrays.size_of_allocation(op))
        elif op.name == "llvm.intr.threadlocal.address" and (address := defining_op(op.operands[0])) is not None:
            return self.bytes_made_by(address)
        elif op.name == "llvm.mlir.addressof" and is_defined(
            variable := self.symbols[op.attributes["global_name"].value]
        ):
            return Number(size_of(variable.attributes["global_type"].value))
        return None

    def nearest(self, pointer: ir.Value) -> Room:
        """The room that the pointer turns out to be in, or closest to. That of a library's pointer is endless."""
        chosen, *others = self.around(pointer) or [Room(Number(ADDRESS_SPACE), Number(2 * ADDRESS_SPACE))]
        for room in others:
            is_nearer = room.overshoot < chosen.overshoot
            chosen = Room(choose(is_nearer, room.offset, chosen.offset), choose(is_nearer, room.size, chosen.size))
        return chosen

    def _parameter(self, pointer: ir.BlockArgument) -> Room | None:
        if pointer not in self._passed:
            self._passed[pointer] = None
            function = pointer.owner.owner.operation
            if function.name == "func.func" and pointer.owner == body_of(function) and self.callers(function):
                self._pass_room(function, pointer)
        return self._passed[pointer]

    def callers(self, function: ir.Operation) -> list[ir.Operation]:
        """All that refers to a function, if each can be given more operands."""
        name = name_of(function)
        users = [op for op in find(self.symbols.module, *NAMING) if name in names_in(op)]
        is_plain = all(op.name in ("func.call", *REQUESTS) and not {*marks.OF_CALLS} & {*op.attributes} for op in users)
        return users if is_plain and not has_own_rule(function) else []

    def _pass_room(self, function: ir.Operation, pointer: ir.BlockArgument) -> None:
        """Add the two parameters for a pointer's room to its function, and the two operands to every caller."""
        body, index, callers = body_of(function), ir.IndexType.get(), self.callers(function)
        self._passed[pointer] = Room(*(Number(body.add_argument(index, function.location)) for _ in range(2)))
        retype(function)
        if "arg_attrs" in function.attributes:
            function.attributes["arg_attrs"] = ir.ArrayAttr.get(
                [*function.attributes["arg_attrs"], *[ir.DictAttr.get()] * 2]
            )
        # Finding a caller's room may add further parameters, so every caller first gets operands to hold the place.
        places = []
        for caller in callers:
            with ir.InsertionPoint(caller), caller.location:
                places.append(add_constant_operands(caller, [build.index(0)] * 2))
        for caller, place in zip(callers, places, strict=True):
            with ir.InsertionPoint(caller), caller.location:
                room = self._given_by(caller, pointer.arg_number)
                caller.operands[place], caller.operands[place + 1] = room.offset.value, room.size.value

    def _given_by(self, caller: ir.Operation, position: int) -> Room:
        if caller.name == "func.call":
            return self.nearest(caller.operands[position])
        primal, shadow = primals_and_shadows(caller)[position]
        room = self.nearest(primal)
        return room.shared_with(self.nearest(shadow)) if shadow is not None and shadow.type == primal.type else room


def limit_block_sizes(module: ir.Operation, rooms: Rooms) -> None:
    """Make `malloc_usable_size` give no more than was asked for. The loop that `realloc` becomes copies that much."""
    for call in (call for function in find(module, "func.func") for call in find(function, "llvm.call")):
        if libc.called_by(call).model == "libc:block_size":
            uses = [(use.owner, use.operand_number) for use in call.result.uses]
            with ir.InsertionPoint.after(call), call.location:
                size = Number(call.result).at_most(rooms.nearest(call.operands[0]).size)
                limited = build.cast_index(size.value, call.result.type)
            for user, position in uses:
                user.operands[position] = limited


def _starts_of(pointer: ir.Value, *, stops_early: bool) -> list[ir.Value]:
    """The pointers from which a merged one has moved. With `stops_early`, an earlier merge counts as one.

    There are none if one is made in a branch, out of scope, or in a loop, where we could not tell which iteration's.
    """
    starts, makers, pending, seen = [], [_maker_of(pointer)], [pointer], {pointer}
    while pending:
        value = pending.pop()
        op = _maker_of(value)
        sources = [op.operands[0]] if op.name == "llvm.getelementptr" else merged_into(value)
        if stops_early and op.name != "llvm.getelementptr" and all(_precedes(value, maker) for maker in makers):
            sources = []
        starts += [] if sources or _is_no_address(value) else [value]
        makers += [op] if sources and op.name in SEQUENTIAL_LOOPS else []
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return starts if pointer not in starts and all(_precedes(start, op) for start in starts for op in makers) else []


def _maker_of(value: ir.Value) -> ir.Operation:
    return defining_op(value) or value.owner.owner.operation


def _precedes(value: ir.Value, op: ir.Operation) -> bool:
    around = takewhile(lambda each: each.name != "func.func", (op, *ancestors(op)))
    sibling, maker = next((each for each in around if each.block == defining_block(value)), None), defining_op(value)
    return sibling is not None and (maker is None or maker.is_before_in_block(sibling))


def _is_no_address(pointer: ir.Value) -> bool:
    op = defining_op(pointer)
    return op is not None and op.name in ("ub.poison", "llvm.mlir.poison", "llvm.mlir.undef", "llvm.mlir.zero")


def _address(pointer: ir.Value) -> Number:
    return Number(build.value("llvm.ptrtoint", [pointer], llvm.integer()))
