"""A block of memory loses the tests for null around it, so that `arrays` can make it a `memref.alloc`.

A `std::vector` has no block while it is empty, and careful code frees only what is not null. If a function does nothing
else with the pointer but reach cells through it, neither makes a difference.

    p = n != 0 ? new(8 * n) : null          p = new(8 * n)
    ... p[i] ...                            ... p[i] ...
    if (p != null) delete(p)                delete(p)
"""

from __future__ import annotations

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from enzyme_mlir import libc
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import llvm, queries
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.traversal import blocks_in, constant_of, defining_op, find, ops_in, terminator_of, users_of


def drop_null_tests(function: ir.Operation) -> bool:
    """The accesses must have their views already. Returns whether it has left empty branches behind."""
    has_changed = False
    for call in find(function, "llvm.call"):
        if (allocator := from_library(call).allocator) is None:
            continue
        choice = _choice_of_block_or_null(call, allocator)
        pointer = call.result if choice is None else choice.result
        guards = [guard for user in users_of(pointer) if (guard := _guard_of_free(user))]
        others = [user for user in users_of(pointer) if not is_view(user) and from_library(user).frees is None]
        if len(others) != len(guards):
            continue
        if choice is not None:
            _run_always(call.block, choice)
            pointer.replace_all_uses_with(call.result)
        for guard in guards:
            _run_always(guard, guard.owner.operation)
        has_changed |= choice is not None or bool(guards)
    return has_changed


def from_library(op: ir.Operation) -> libc.Callee:
    """An allocator that the program has registered must still be called, so only the table counts here."""
    return libc.lookup((op.name == "llvm.call" and llvm.callee_of(op)) or "")


def is_null_check(op: ir.Operation) -> bool:
    """Whether the op tests that a pointer is null, or that it is not."""
    return op.name == "llvm.icmp" and op.attributes["predicate"].value < 2 and _is_null(op.operands[1])


def _is_null(pointer: ir.Value) -> bool:
    op = defining_op(pointer)
    return op is not None and op.name == "llvm.mlir.zero"


def _arms(branch: ir.Operation, test: ir.Operation) -> list[ir.Block]:
    """The arm for unequal operands, and then that for equal ones. Both dialects number `eq` 0 and `ne` 1."""
    arms = blocks_in(branch)
    return arms if test.attributes["predicate"].value == CmpIPredicate.ne else arms[::-1] if len(arms) == 2 else []


def _has_only_effect(arm: ir.Block, call: ir.Operation) -> bool:
    return call.block == arm and all(op == call or queries.is_pure(op) for op in ops_in(arm))


def _refuses_many(op: ir.Operation, count: ir.Value) -> bool:
    """Whether it is a branch that does nothing unless the count exceeds something, and so nothing for none."""
    test = defining_op(op.operands[0]) if op.name == "scf.if" and not len(op.results) else None
    if test is None or test.name != "arith.cmpi" or test.attributes["predicate"].value != CmpIPredicate.ugt:
        return False
    return test.operands[0] == count and all(len(ops_in(arm)) == 1 for arm in blocks_in(op)[1:])


def _choice_of_block_or_null(call: ir.Operation, allocator: libc.Allocator) -> ir.Operation | None:
    """The branch around the call, if all it does is to give null in place of a block of no bytes."""
    choice = call.parent
    test = defining_op(choice.operands[0]) if choice.name == "scf.if" and len(choice.results) == 1 else None
    if test is None or test.name != "arith.cmpi" or test.attributes["predicate"].value > CmpIPredicate.ne:
        return None
    full, empty = _arms(choice, test)
    is_plain = all(op == call or queries.is_pure(op) or _refuses_many(op, test.operands[0]) for op in ops_in(full))
    if call.block != full or not is_plain or users_of(call.result) != [terminator_of(full)] or len(ops_in(empty)) > 1:
        return None
    count, size = Polynomial.of(test.operands[0]), Polynomial.of(call.operands[allocator.size[0]])
    is_sized_by_count = constant_of(test.operands[1]) == 0 and any(size == count * unit for unit in (1, 2, 4, 8, 16))
    return choice if is_sized_by_count and _is_null(terminator_of(empty).operands[0]) else None


def _guard_of_free(test: ir.Operation) -> ir.Block | None:
    """The arm that frees the pointer, if that is all that depends on this test."""
    users = users_of(test.result) if is_null_check(test) else []
    if len(users) != 1 or users[0].name != "scf.if" or len(users[0].results) or not (arms := _arms(users[0], test)):
        return None
    frees = [user for user in users_of(test.operands[0]) if from_library(user).frees is not None]
    is_plain = any(_has_only_effect(arms[0], free) for free in frees) and all(len(ops_in(a)) == 1 for a in arms[1:])
    return arms[0] if is_plain else None


def _run_always(arm: ir.Block, branch: ir.Operation) -> None:
    for op in ops_in(arm)[:-1]:
        op.move_before(branch)
