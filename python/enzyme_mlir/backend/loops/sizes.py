"""One name for two sizes that the function asserts to be equal, so that loops over either are seen to have one range.

    for i < n: b[i] = 0                       assert n == m
    assert n == m                 becomes     for i < n: b[i] = 0
    for i < m: b[i] += a[i]                   for i < n: b[i] += a[i]

An assertion about the arguments alone may move up past whatever only writes to the function's own buffers.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import allocation_of
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.instances import implied_by
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import body_of, ops_in


def equate_sizes(function: ir.Operation) -> None:
    if not len(function.regions[0].blocks) or not (opening := _opening(body_of(function))):
        return
    facts = [fact for op in opening if op.name == "cf.assert" for fact in implied_by(op.operands[0], holds=True)]
    pairs = [fact.unknowns for fact in facts if _is_difference(fact) and -fact in facts]
    if not pairs:
        return
    first = ops_in(body_of(function))[0]
    for op, before in zip(opening, [None, *opening], strict=False):
        if before is not None:
            op.move_after(before)
        elif op != first:
            op.move_before(first)
    names: dict[ir.Value, ir.Value] = {}

    def name_of(size: ir.Value) -> ir.Value:
        return name_of(names[size]) if size in names else size

    for one, other in pairs:
        if name_of(one) != name_of(other):
            names[name_of(other)] = name_of(one)
    for size in names:
        for user, position in [(use.owner.operation, use.operand_number) for use in size.uses]:
            if user not in opening:
                user.operands[position] = name_of(size)


def _is_difference(fact: Polynomial) -> bool:
    is_plain = len(fact.unknowns) == 2 and not fact.offset and sorted(fact.terms.values()) == [-1, 1]
    return is_plain and all(isinstance(each.type, ir.IndexType) for each in fact.unknowns)


def _opening(block: ir.Block) -> list[ir.Operation]:
    """The assertions that may come before all else, and what they need, in order."""
    known, ops, needed = set(block.arguments), [], set[ir.Value]()
    for op in ops_in(block)[:-1]:
        is_simple = op.name in ("cf.assert", "memref.dim") or (not len(op.regions) and is_pure(op))
        if is_simple and known.issuperset(op.operands):
            known.update(op.results)
            ops.append(op)
        elif not _is_unseen(op):
            break
    for op in reversed(ops):
        if op.name == "cf.assert" or needed.intersection(op.results):
            needed.update(op.operands)
    return [op for op in ops if op.name == "cf.assert" or needed.intersection(op.results)]


def _is_unseen(op: ir.Operation) -> bool:
    """Whether a caller cannot tell, after a failure, that it has run."""
    writes = (access for access in accesses_in(op) if access.kind is not Kind.LOAD)
    return is_transparent(op) and all(allocation_of(access.buffer) is not None for access in writes)
