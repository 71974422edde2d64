"""Tidying the arithmetic that the chain rule leaves in a loop, where its fast-math flags allow."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.reductions import total_at
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import allow, has_flag
from enzyme_mlir.ir.loops import Loop, loop_ops, outermost_loops
from enzyme_mlir.ir.traversal import constant_of, defining_op, find, users_of

_SCALABLE = ("arith.mulf", "arith.negf", "arith.select")
_DEEPEST = 6


def _products(function: ir.Operation) -> list[ir.Operation]:
    return [op for loop in outermost_loops(function) for op in find(loop.op, "arith.mulf")]


def absorb_doublings(function: ir.Operation) -> None:
    """The adjoint of a square is `t + t` with `t = d * x`. Often `d` has a constant factor that can take the 2."""
    factors = dict.fromkeys(factor for op in _products(function) if _doubling(op) for factor in op.operands)
    for factor in [factor for factor in factors if (op := defining_op(factor)) and op.name in _SCALABLE]:
        products = users_of(factor)
        doublings = [doubling for doubling in map(_doubling, products) if doubling is not None]
        is_linear = all(list(product.operands).count(factor) == 1 for product in products)
        if products and is_linear and len(doublings) == len(products) and _double(factor, _DEEPEST):
            for doubling in doublings:
                replace(doubling, [doubling.operands[0]])


def _doubling(product: ir.Operation) -> ir.Operation | None:
    """The `t + t` that is the only use of a product."""
    if product.name != "arith.mulf" or not has_flag(product, "reassoc"):
        return None
    users = users_of(product.result)
    is_doubled = len(users) == 2 and users[0] == users[1] and users[0].name == "arith.addf"
    return users[0] if is_doubled and has_flag(users[0], "reassoc") else None


def _double(value: ir.Value, depth: int) -> bool:
    """Make `value` twice what it was, if changing one constant does that and changes nothing else."""
    op = defining_op(value)
    if op is None or op.name not in _SCALABLE or not depth:
        return False
    if op.name == "arith.select":
        terms = [arm for arm in list(op.operands)[1:] if constant_of(arm) != 0]
        terms = terms if len(terms) == 1 else []
    elif has_flag(op, "reassoc"):
        terms = list(op.operands)
        for position, factor in enumerate(terms):
            if (number := constant_of(factor)) is not None and abs(number) <= 1024:
                with op.location, ir.InsertionPoint(op):
                    op.operands[position] = build.constant(factor.type, 2 * number)
                return True
    else:
        return False
    return any(len(users_of(term)) == 1 and _double(term, depth - 1) for term in terms)


def fuse_shared_products(function: ir.Operation) -> None:
    """Fuse a product with both sums that take it, as when a force acts on two bodies. LLVM needs a sole user."""
    for product in _products(function):
        sums = [found for user in users_of(product.result) if (found := _sum_taking(product.result, user))]
        if not (len(sums) == len(users_of(product.result)) == 2 and has_flag(product, "contract")):
            continue
        if sums[0][0] == sums[1][0] or not isinstance(product.result.type, ir.VectorType):
            continue
        for total, term, is_negated in sums:
            left, right = product.operands
            with total.location, ir.InsertionPoint(total):
                left = build.value("arith.negf", [left], left.type) if is_negated else left
                other = total.operands[total.operands[0] == term]
                replace(total, [build.value("vector.fma", [left, right, other], left.type)])


def _sum_taking(term: ir.Value, user: ir.Operation) -> tuple[ir.Operation, ir.Value, bool] | None:
    """The addition or subtraction that takes `term` by way of `user`, its operand, and whether that is subtracted."""
    is_negated = user.name == "arith.negf" and len(users_of(user.result)) == 1
    if is_negated:
        term, [user] = user.result, users_of(user.result)
    if user.name == "arith.subf" and user.operands[1] == term:
        is_negated = not is_negated
    elif user.name != "arith.addf":
        return None
    return (user, term, is_negated) if has_flag(user, "contract") else None


def free_plain_sums(function: ir.Operation) -> None:
    """Let the sums that loops carry be reordered, as NumPy and XLA reorder theirs."""
    for loop in map(Loop, loop_ops(function)):
        for position in range(len(loop.carried)):
            total = total_at(loop, position)
            for update in total.updates if total and total.is_plain_sum else ():
                allow(update, "reassoc", "contract")
