"""Ops that run over the same array become one op with all their results, and so pass over memory once.

    g = select(y > 0, dy, 0)
    dbias[c] += g                           one generic, which yields dbias, dgain and dx
    dgain[c] += g * b
    dx = g * gain[c]

Two ops have the same loops if both index one tensor by the same permutation of all their loops. The later one may use
the earlier one's results only in that way, as a sum is not complete until the loops end. The joined op takes the place
of the later if nothing in between needs the earlier, and of the earlier if the later needs nothing from in between.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from enzyme_mlir.backend.fusion.nests import RESHAPES, Read, indexed, is_matrix_product, nest_of, rebuilt
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.traversal import ancestors, captured_by, defining_op, ops_in, users_of
from enzyme_mlir.rules.linalg.structured import Structured, Update

_MOST_STEPS, _MOST_OPERANDS = 64, 16
"""A larger loop would run out of registers."""
_MOST_CANDIDATES = 16
"""Of the ops that read one tensor. This keeps the time to compile linear."""
_WEIGHTLESS = ("arith.constant", "tensor.empty", "tensor.dim", *RESHAPES)


def join_nests(module: ir.Operation) -> None:
    """Join each op to as many earlier ones as it can."""
    for block in dict.fromkeys(op.block for op in structured.generics(module)):
        for op in ops_in(block):
            nest = _joinable(op)
            while nest is not None:
                nest = next(filter(None, (_join(earlier, nest) for earlier in _partners_of(nest))), None)


def _joinable(op: ir.Operation | None) -> Structured | None:
    """A map or a sum. A product or a search for a maximum has better loops to itself."""
    nest = nest_of(op)
    if nest is None or is_matrix_product(nest):
        return None
    is_light = all(each.is_covered or nest.update_of(each) is Update.SUM for each in nest.outputs)
    is_in_order = len({each.indexing for each in nest.operands if each.is_covered}) == 1
    has_windows = any(isinstance(x, ir.AffineBinaryExpr) for each in nest.operands for x in each.indexing.results)
    return nest if is_light and is_in_order and not has_windows else None


def _partners_of(later: Structured) -> Iterator[Structured]:
    """The earlier ops that write or read one of its inputs as it does."""
    for shared in (each for each in later.inputs if each.is_covered):
        others = dict.fromkeys([defining_op(shared.value), *users_of(shared.value)[:_MOST_CANDIDATES]])
        for op in others:
            is_earlier = op is not None and op.block == later.op.block and op.is_before_in_block(later.op)
            if is_earlier and (earlier := _joinable(op)) is not None:
                ways = [*map(indexed, earlier.inputs), *((each.result, each.indexing) for each in earlier.outputs)]
                if indexed(shared) in ways:
                    yield earlier


def _join(earlier: Structured, later: Structured) -> Structured | None:
    """The joined op, unless the two must stay apart."""
    if len(earlier.steps) + len(later.steps) > _MOST_STEPS:
        return None
    if len({*map(indexed, [*earlier.operands, *later.operands])}) > _MOST_OPERANDS:
        return None
    results = list(earlier.op.results)
    handed = {(each.result, each.indexing): number for number, each in enumerate(earlier.outputs) if each.is_covered}
    own_inputs = [each for each in map(indexed, later.inputs) if each not in handed]
    needed = [*(value for value, _ in own_inputs), *(each.value for each in later.outputs), *captured_by(later.op)]
    if any(value in results for value in needed):
        return None
    if all(_is_at_or_after(user, later.op) for result in results for user in users_of(result)):
        place = later.op
    elif all(_make_available(value, earlier.op) for value in needed):
        place = earlier.op
    else:
        return None

    def body(read: Read, written: list[ir.Value]) -> list[ir.Value]:
        first = clone_body(earlier.body, [*(read(indexed(each)) for each in earlier.inputs), *written[: len(results)]])
        elements = [first[handed[each]] if each in handed else read(each) for each in map(indexed, later.inputs)]
        return [*first, *clone_body(later.body, [*elements, *written[len(results) :]])]

    inputs, outputs = [*map(indexed, earlier.inputs), *own_inputs], [*map(indexed, [*earlier.outputs, *later.outputs])]
    with ir.InsertionPoint(place), later.op.location:
        joined = rebuilt(earlier, inputs, outputs, body)
    replace(later.op, list(joined.results)[len(results) :])
    replace(earlier.op, list(joined.results)[: len(results)])
    return Structured(joined)


def _is_at_or_after(user: ir.Operation, op: ir.Operation) -> bool:
    holder = next((each for each in (user, *ancestors(user)) if each.parent == op.parent), None)
    return holder is None or holder.block != op.block or not holder.is_before_in_block(op)


def _make_available(value: ir.Value, place: ir.Operation) -> bool:
    """Whether a value is defined before `place`, once what is cheap to move has moved there."""
    op = defining_op(value)
    if op is None or op.block != place.block or op.is_before_in_block(place):
        return True
    if op == place or not (op.name in _WEIGHTLESS or structured.filler_of(op) is not None):
        return False
    if not all(_make_available(each, place) for each in (*op.operands, *captured_by(op))):
        return False
    op.move_before(place)
    return True
