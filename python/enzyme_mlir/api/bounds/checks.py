"""The table of what each op needs in order to be safe, and the helpers with which its entries are written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial, width_of
from enzyme_mlir.api.bounds.lookups import World
from enzyme_mlir.api.bounds.numbers import Condition, Number, all_of, any_of
from enzyme_mlir.api.bounds.rooms import Rooms, pointer_behind
from enzyme_mlir.api.bounds.sizes import Sizes
from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_op
from enzyme_mlir.ir.views import MEMREF_VIEWS, TENSOR_VIEWS, root_of

Rule = Callable[[ir.Operation, "Checks"], None]

RULES: dict[str, Rule] = {}
"""By the name of an op, or of a dialect and its dot."""

VIEWS = (*MEMREF_VIEWS, *TENSOR_VIEWS, "llvm.getelementptr", VIEW)
"""Their first result shows cells of their first operand."""

_SEEN_THROUGH = tuple(f"arith.{name}" for name in ("addi", "subi", "muli", "extsi", "index_cast"))
_HOLDS_NO_CHECKS = ("vector.mask", "scf.forall.in_parallel")


def checks(*names: str) -> Callable[[Rule], Rule]:
    """Register the check of these ops."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def rule_for(op: ir.Operation) -> Rule | None:
    return RULES.get(op.name) or RULES.get(op.name.partition(".")[0] + ".")


def _rests_on_promise(number: ir.Value, depth: int = 4) -> bool:
    """Whether an index is computed with narrow arithmetic that promises not to wrap."""
    op = defining_op(number)
    if op is None or not depth or op.name not in _SEEN_THROUGH:
        return False
    is_narrow = width_of(number) < 64
    return (is_narrow and promises(op, "nsw")) or any(_rests_on_promise(each, depth - 1) for each in op.operands)


class Checks:
    """Builds the assertions of ops, just before them. `names` are for messages, about the caller's arrays."""

    def __init__(self, symbols: Symbols, names: Mapping[ir.Value, str], world: World) -> None:
        self.symbols, self._names = symbols, names
        self.sizes = Sizes()
        self.rooms = Rooms(symbols, self.sizes, world)
        self._built: list[ir.Operation] = []

    def guard(self, op: ir.Operation) -> list[ir.Operation]:
        """Build the assertions of one op, and return them."""
        self._built = []
        if rule := rule_for(op):
            with ir.InsertionPoint(op.parent if op.parent.name in _HOLDS_NO_CHECKS else op), op.location:
                rule(op, self)
        return self._built

    def that(self, condition: Condition, complaint: str, kind: str = "argument") -> None:
        """Assert a condition, unless it is known to hold."""
        if condition is not True:
            never = condition is False
            holds = build.constant(ir.IntegerType.get_signless(1), 0) if never else condition
            self._built.append(require(holds, kind, complaint))

    def name(self, array: ir.Value) -> str:
        """What a message calls an array."""
        if (name := self._names.get(root_of(array, VIEWS))) is None:
            return "this array"
        return name if array in self._names or pointer_behind(array) else f"this view of {name}"

    def within(self, array: ir.Value, axis: int, condition: Condition) -> None:
        self.that(condition, f"{self.name(array)} is indexed out of bounds, along axis {axis}")

    def cell(self, array: ir.Value, indices: Sequence[ir.Value]) -> None:
        """Assert that a cell is inside its array."""
        if (pointer := pointer_behind(array)) is not None:
            width = size_of(array.type.element_type)
            self.bytes(pointer, Number(width), start=Number(indices[0]) * width)
            return
        for axis, index in enumerate(indices):
            size = self.sizes.of(array, axis)
            if not self._counts_within(index, size):
                # If a narrow sum breaks its promise not to wrap, the optimisers may take either reading of it.
                readings = [index, *([Polynomial.of(index).build()] if _rests_on_promise(index) else [])]
                self.within(array, axis, all_of(*(Number(each).is_index_for(size) for each in readings)))

    def bytes(self, pointer: ir.Value, count: Number, start: Number | None = None) -> None:
        """Assert that `count` bytes are inside the array that a pointer points into, if that array is known."""
        if rooms := self.rooms.around(pointer):
            fits = (room.moved(start or Number(0)).holds(count) for room in rooms)
            complaint = f"{self.name(pointer)} is indexed out of bounds"
            if self.rooms.lookups.has_variables and root_of(pointer, VIEWS) in self.rooms.lookups.asked:
                complaint += ", or is an argument of an earlier call, which must be copied to be kept"
            self.that(any_of(count.equals(0), *fits), complaint)

    def same_shape(self, one: Sequence[Number], other: Sequence[Number], complaint: str) -> None:
        self.that(all_of(*(a.equals(b) for a, b in zip(one, other, strict=True))), complaint)

    def _counts_within(self, index: ir.Value, size: Number) -> bool:
        """Whether the index is the counter of a loop over this very extent, or over a fixed part of it."""
        loop = index.owner.owner.operation if defining_op(index) is None else None
        if loop is None or loop.name != "scf.for" or index != body_of(loop).arguments[0]:
            return False
        lower, upper = constant_of(loop.operands[0]), self.sizes.number(loop.operands[1])
        is_below = upper.is_same(size) or (None not in (upper.constant, size.constant) and upper <= size)
        return "unsignedCmp" not in loop.attributes and lower is not None and lower >= 0 and is_below
