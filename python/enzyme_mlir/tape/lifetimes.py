"""Who frees a stack or a slot.

If the handle cannot outlive the region that made it, the end of that region frees it. An `enzyme.release` then only
empties it, so the program may skip that release, repeat it, or use the handle afterwards. If the handle may escape,
its `enzyme.release` frees it.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.dominance import Dominance
from enzyme_mlir.ir.edges import split_edge
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    defining_block,
    is_defined_in,
    terminator_of,
    users_of,
)
from enzyme_mlir.support.errors import InputError, Note, position_of

_ACCESSES = ("enzyme.push", "enzyme.pop", "enzyme.get", "enzyme.set", "enzyme.meter")
# Dialects whose ops do nothing with a handle but hand it on.
_CONDUITS = ("arith.select", "scf.", "affine.", "cf.", "memref.alloca_scope", "enzyme.ignore_derivatives")


def ends_with_its_scope(init: ir.Operation, symbols: Symbols) -> bool:
    """Follow every value that the handle may become, into callees too."""
    scope = init.block.owner.operation
    if scope.name == "builtin.module" or _is_released_once(init):
        return False
    dominated = set(_dominated(init.block))
    reached = {init.result}
    pending = [init.result]
    while pending:
        handle = pending.pop()
        for use in handle.uses:
            user = use.owner.operation
            if user.name in _ACCESSES and use.operand_number == 0:
                continue
            if user.name == "enzyme.release" and handle == init.result:
                continue
            receivers = _receivers(user, use.operand_number, symbols)
            if receivers is None or (user.parent == scope and _is_exit(user)):
                return False
            for receiver in receivers:
                if receiver.type != handle.type or receiver in reached:
                    continue
                block = defining_block(receiver)
                if user.parent == scope and len(user.successors) and (block == init.block or block not in dominated):
                    return False
                reached.add(receiver)
                pending.append(receiver)
    return True


def releases_of(handle: ir.Value) -> list[ir.Operation]:
    return [user for user in users_of(handle) if user.name == "enzyme.release"]


def _is_released_once(init: ir.Operation) -> bool:
    """As a derivative's own tape is."""
    releases = releases_of(init.result)
    is_straight = len(releases) == 1 and releases[0].block == init.block and len(init.block.region.blocks) == 1
    return is_straight and _use_after(releases[0]) is None


def _use_after(release: ir.Operation) -> ir.Operation | None:
    for user in users_of(release.operands[0]):
        beside = next((op for op in (user, *ancestors(user)) if op.parent and op.block == release.block), None)
        if beside is not None and release.is_before_in_block(beside):
            return user
    return None


def refuse_use_after(release: ir.Operation) -> None:
    """For a release that frees. It is also what the reverse half of split mode ends with."""
    is_repeated = release.parent.name in LOOPS and not is_defined_in(release.operands[0], release.parent)
    if (user := release if is_repeated else _use_after(release)) is not None:
        raise InputError(
            user.location,
            "this uses a tape or a stack that has been freed",
            notes=[Note("it is used up here", position_of(release.location))],
            hint="a tape serves one reverse sweep; make another for the next",
        )


def _is_exit(op: ir.Operation) -> bool:
    return not len(op.successors) and op == terminator_of(op.block)


def _receivers(user: ir.Operation, position: int, symbols: Symbols) -> list[ir.Value] | None:
    """The values that an operand of `user` may become; None if it may be kept or released."""
    if user.name == "func.call":
        callee = symbols.find(user.attributes["callee"].value)
        # The results stand for whatever the callee returns.
        return [body_of(callee).arguments[position], *user.results] if callee and has_body(callee) else None
    if user.name == "func.return":
        return []
    if not user.name.startswith(_CONDUITS):
        return None
    holder = user.parent if _is_exit(user) else user
    blocks = [*user.successors, *blocks_in(holder)]
    return [*holder.results, *(argument for block in blocks for argument in block.arguments)]


def _dominated(block: ir.Block) -> list[ir.Block]:
    if len(block.region.blocks) == 1:
        return [block]
    dominance = Dominance(block.region)
    return dominance.dominated_by(block) if block in dominance.order else []


def scope_ends(init: ir.Operation) -> Iterator[ir.Operation]:
    """The terminators before which control leaves what `init` dominates. Splits edges to make them."""
    blocks = _dominated(init.block)
    inside = set(blocks[1:])
    for block in blocks:
        terminator = terminator_of(block)
        leaving = [number for number, successor in enumerate(terminator.successors) if successor not in inside]
        if len(leaving) == len(terminator.successors):
            yield terminator
        else:
            yield from (terminator_of(split_edge(terminator, number)) for number in leaving)
