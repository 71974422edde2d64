"""What differs from lane to lane when consecutive iterations of a loop run side by side.

A value is *varying* if it may differ and *uniform* if not. A buffer allocated in the body is *private*; if its
contents vary, it gains a last axis with one cell per lane. An op with no vector form, such as a loop whose
bounds vary, is *serial*: it runs for one lane after another.
"""

from __future__ import annotations

from enum import Enum, auto

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS, escapes
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.fastmath import has_flag
from enzyme_mlir.ir.loops import Loop, between, is_loop
from enzyme_mlir.ir.memrefs import has_unit_stride, is_contiguous
from enzyme_mlir.ir.traversal import blocks_in, captured_by, defining_op, find, ops_in, terminator_of, users_of, walk


class Pattern(Enum):
    """Which cells the lanes of an access touch."""

    SAME = auto()
    ASCENDING = auto()
    DESCENDING = auto()
    PRIVATE = auto()  # Each its own copy of one cell.
    SCATTERED = auto()


def is_number(type_: ir.Type) -> bool:
    """Whether we make vectors of it."""
    is_integer = isinstance(type_, ir.IntegerType) and type_.is_signless and type_.width in (1, 8, 16, 32, 64)
    return is_integer or isinstance(type_, ir.F64Type | ir.F32Type | ir.IndexType)


def is_elementwise(op: ir.Operation) -> bool:
    return op.name.startswith(("arith.", "math.")) and all(is_number(each.type) for each in (*op.operands, *op.results))


def _packs(element: ir.Type) -> bool:
    """Whether a vector of it is laid out as an array of it is: booleans take bits in one and bytes in the other."""
    return is_number(element) and not (isinstance(element, ir.IntegerType) and element.width == 1)


class Lanes:
    """The analysis of one loop. It starts from the counter and the carried values, and spreads to a fixed point."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.varying = {loop.counter, *loop.carried}
        self.serial: set[ir.Operation] = set()
        self._patterns: dict[ir.Operation, Pattern] = {}
        self._private = {op.result for op in find(loop.op, *ALLOCATIONS)}
        known = 0
        while known < len(self.varying):
            known = len(self.varying)
            self._spread(loop.body, diverged=False)

    def varies(self, *values: ir.Value) -> bool:
        """Whether any of them does."""
        return not self.varying.isdisjoint(values)

    def _spread(self, block: ir.Block, *, diverged: bool) -> None:
        """`diverged`: only some lanes may be running this block."""
        for op in ops_in(block)[:-1]:
            access = Access.of(op)
            if is_loop(op) and not marks.SERIAL.is_on(op) and not self.varies(*list(op.operands)[:3]):
                inner = Loop(op)
                self._spread(inner.body, diverged=diverged)
                for parts in zip(inner.initial, inner.yielded, inner.carried, inner.results, strict=True):
                    self.varying.update(parts[2:] if self.varies(*parts) else ())
            elif op.name == "scf.if":
                condition, arms = op.operands[0], blocks_in(op)
                for arm in arms:
                    self._spread(arm, diverged=diverged or self.varies(condition))
                for position, result in enumerate(op.results):
                    if self.varies(condition, *(terminator_of(arm).operands[position] for arm in arms)):
                        self.varying.add(result)
            elif len(op.regions):
                self._spread_serially(op)
            elif access is not None and access.kind is not Kind.LOAD:
                is_view = access.buffer not in self._private
                if self.loop.defines(access.buffer) and (is_view or diverged or self.varies(*op.operands)):
                    self.varying.add(access.buffer)
            elif op.name != "memref.dim" and self.varies(*op.operands):
                self.varying.update(op.results)
            elif op.name == "memref.dim" and self.varies(op.operands[1]):
                self.varying.add(op.result)

    def _spread_serially(self, op: ir.Operation) -> None:
        self.serial.add(op)
        self.varying.update(op.results)
        self.varying.update(
            value for value in captured_by(op) if isinstance(value.type, ir.MemRefType) and self.loop.defines(value)
        )

    def is_supported(self) -> bool:
        """Whether every varying value has a vector form, and no private buffer is seen outside its iteration."""
        is_kept = all(not escapes(buffer) or self._is_in_serial_op(buffer) for buffer in self._private)
        return is_kept and all(is_number(value.type) or self._can_widen(value) for value in self.varying)

    def _is_in_serial_op(self, buffer: ir.Value) -> bool:
        return not self.serial.isdisjoint(between(buffer.owner.operation, self.loop.op))

    def _can_widen(self, buffer: ir.Value) -> bool:
        if buffer not in self._private or self.varies(*buffer.owner.operands):
            return False
        is_plain = is_contiguous(buffer.type) and is_number(buffer.type.element_type)
        return is_plain and all(
            user.name in ("memref.dealloc", "memref.dim") or Access.of(user) for user in users_of(buffer)
        )

    def pattern(self, access: Access) -> Pattern:
        if access.op not in self._patterns:
            self._patterns[access.op] = self._find_pattern(access)
        return self._patterns[access.op]

    def _find_pattern(self, access: Access) -> Pattern:
        type_ = access.buffer.type
        if not self.varies(*access.indices):
            if not self.varies(access.buffer):
                return Pattern.SAME
            return Pattern.PRIVATE if _packs(type_.element_type) else Pattern.SCATTERED
        if self.varies(access.buffer) or not has_unit_stride(type_) or not _packs(type_.element_type):
            return Pattern.SCATTERED
        *rows, column = map(self._stride, access.subscripts)
        if any(stride != 0 for stride in rows):
            return Pattern.SCATTERED
        return {1: Pattern.ASCENDING, -1: Pattern.DESCENDING}.get(column or 0, Pattern.SCATTERED)

    def _stride(self, subscript: Polynomial) -> int | None:
        slope, rest = subscript.split(self.loop.counter)
        return None if self.varies(*rest.unknowns) else slope.constant

    def has_rows(self, buffer: ir.Value) -> bool:
        """Whether all lanes have the same buffer, and its adjacent cells can be loaded as a vector."""
        return not self.varies(buffer) and has_unit_stride(buffer.type) and _packs(buffer.type.element_type)

    def can_gather(self, access: Access) -> bool:
        return access.kind is Kind.LOAD and self.has_rows(access.buffer)

    def varying_factor(self, term: ir.Value) -> ir.Value | None:
        """If the term is a product that may be reordered and has just one factor that varies, that factor."""
        op = defining_op(term)
        is_free = op is not None and op.name in ("arith.mulf", "arith.negf") and has_flag(op, "reassoc")
        varying = [factor for factor in op.operands if self.varies(factor)] if op is not None and is_free else []
        return varying[0] if len(varying) == 1 else None

    def core_of(self, term: ir.Value) -> ir.Value:
        """The term without its uniform factors."""
        factor = self.varying_factor(term)
        return term if factor is None else self.core_of(factor)

    def element_bytes(self) -> int:
        """The size of the widest float that varies."""
        results = (result for op in walk(self.loop.op) for result in op.results if result in self.varying)
        return max((each.type.width // 8 for each in results if isinstance(each.type, ir.FloatType)), default=8)
