"""Shortening the chain of arithmetic from one iteration of a recurrence to the next. LLVM does not look at it.

One walk over the body notes how long each value waits for the carried ones. Factors that do not wait are multiplied
first, and of two products in a sum, the later one is fused with the addition:

    d = (d * a) * b + c      becomes      d = d * (a * b) + c
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.reductions import total_at
from enzyme_mlir.backend.loops.costs import price
from enzyme_mlir.ir import build
from enzyme_mlir.ir.fastmath import fast_math, has_flag
from enzyme_mlir.ir.loops import Loop, loop_ops
from enzyme_mlir.ir.traversal import defining_op, users_of


def shorten_recurrences(root: ir.Operation, *, strict: bool) -> None:
    """Under `strict`, no product is fused with a sum."""
    for loop in map(Loop, loop_ops(root)):
        chain = _Chain(loop, may_fuse=not strict)
        for op in loop.ops if chain.delays else ():
            with op.location, ir.InsertionPoint(op):
                chain.visit(op)


class _Chain:
    def __init__(self, loop: Loop, *, may_fuse: bool) -> None:
        self._may_fuse = may_fuse
        # For each value that waits for the previous iteration, roughly how long.
        self.delays: dict[ir.Value, float] = {
            value: 0
            for position, value in enumerate(loop.carried)
            if isinstance(value.type, ir.FloatType) and total_at(loop, position) is None
        }
        self._scaled: dict[ir.Value, tuple[ir.Value, ir.Value]] = {}

    def visit(self, op: ir.Operation) -> None:
        waiting = [operand for operand in op.operands if operand in self.delays]
        if not waiting:
            return
        self.delays.update(dict.fromkeys(op.results, max(map(self.delays.__getitem__, waiting)) + price(op)))
        if len(op.results) != 1 or not isinstance(op.result.type, ir.F32Type | ir.F64Type):
            return
        if op.name in ("arith.mulf", "arith.negf") and len(waiting) == 1 and has_flag(op, "reassoc"):
            self._multiply_last(op, waiting[0])
        elif op.name == "arith.addf" and self._may_fuse:
            self._fuse_later_product(op, max(waiting, key=self.delays.__getitem__))

    def _multiply_last(self, op: ir.Operation, source: ir.Value) -> None:
        """`(x * a) * b` is `x * (a * b)`. A reverse sweep is linear in what it carries, so little is left between."""
        type_ = op.result.type
        factor = build.constant(type_, -1) if op.name == "arith.negf" else op.operands[op.operands[0] == source]
        if source in self._scaled:
            source, earlier = self._scaled[source]
            factor = build.value("arith.mulf", [earlier, factor], type_, fastmath=op.attributes["fastmath"])
        # No longer `reassoc`, or LLVM would put the factors back in its own order.
        product = build.value("arith.mulf", [source, factor], type_, fastmath=fast_math("contract"))
        self._scaled[product] = source, factor
        self._supersede(op, product, self.delays[source] + 1)

    def _fuse_later_product(self, op: ir.Operation, later: ir.Value) -> None:
        """Only one product of `a * b + c * d` can fuse with the sum. Let it be the one that is ready last."""
        products = [defining_op(term) for term in op.operands]
        if all(each is not None and each.name == "arith.mulf" for each in products) and len(users_of(later)) == 1:
            operands = [*later.owner.operands, op.operands[op.operands[0] == later]]
            self._supersede(op, build.value("llvm.intr.fmuladd", operands, later.type), self.delays[later])

    def _supersede(self, op: ir.Operation, value: ir.Value, delay: float) -> None:
        """The op stays, unused, since its result is a key here; the canonicalizer removes it."""
        op.result.replace_all_uses_with(value)
        self.delays[value] = delay
