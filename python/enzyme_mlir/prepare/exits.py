"""Keeping a long chain of early exits shallow.

Lifting nests all that follows an exit in one arm of an `scf.if`, and most passes take time in proportion to the depth
for each op. So a long chain is cut in the middle, and then each half again, which leaves a logarithmic depth:

    %r = if %a { exit }                     %s, %goes_on, %w = if %a { exit, false, 0 }
         else { %v = ...                                       else { %v = ...
                if %b { exit }                                        if %b { exit, false, 0 }
                else { rest(%v) } }                                   else { 0, true, %v } }
                                            %r = if %goes_on { rest(%w) } else { %s }

Only numbers cross a cut. A reference would lose what is known of where it comes from.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like, move_regions, replace
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import blocks_in, body_of, captured_by, find, is_defined_in, terminator_of, walk
from enzyme_mlir.tape.blanks import blank

_DEEPEST_UNCUT, _DEEPEST_PART = 32, 8

Chain = list[ir.Operation]
"""`scf.if` ops, each of which ends an arm of the one before it."""


def flatten_exits(function: ir.Operation) -> None:
    """Cut the long chains of a function whose branches are all `scf`."""
    for chain in _chains(function):
        if len(chain) > _DEEPEST_UNCUT:
            _flatten(chain)


def _chains(function: ir.Operation) -> list[Chain]:
    """Where both arms end in a branch, the chain follows the longer."""
    chains: list[Chain] = []
    ending: dict[ir.Block, Chain] = {}
    for op in reversed(find(function, "scf.if")):
        chain: Chain = max((ending.get(arm, []) for arm in blocks_in(op)), key=len)
        if not chain:
            chains.append(chain)
        chain.insert(0, op)
        backwards = reversed(op.block.operations)
        if next(backwards).operation.name == "scf.yield" and next(backwards).operation == op:
            ending[op.block] = chain
    return chains


def _flatten(chain: Chain) -> None:
    if len(chain) > _DEEPEST_PART:
        outer, inner = chain[: len(chain) // 2], chain[len(chain) // 2 :]
        with inner[0].location:
            outer = _cut(outer, inner[0].block)
        _flatten(outer)
        _flatten(inner)


def _cut(chain: Chain, rest: ir.Block) -> Chain:
    """Move `rest`, an arm of the chain's last op, behind the chain. Returns the ops that the chain then has."""
    head, last, outcome = chain[0], chain[-1], _outcome(chain, rest)
    used = dict.fromkeys([*captured_by(last), *outcome])
    crossing = [value for value in used if is_defined_in(value, head) and not is_defined_in(value, last)]
    if not all(map(_is_number, [*crossing, *(result for op in chain for result in op.results)])):
        return chain

    side = 0 if rest == body_of(last) else 1
    with ir.InsertionPoint.after(head):
        sequel = create_like(head, head.operands, build.types_of(head.results))
    rest.append_to(sequel.regions[0])
    set_operands(terminator_of(rest), outcome)
    for old, new in zip(head.results, sequel.results, strict=True):
        old.replace_all_uses_with(new)
    with ir.InsertionPoint(build.add_block(sequel, region=1)):
        build.op("scf.yield", list(head.results))

    with ir.InsertionPoint(arm := build.add_block(last, region=side)):
        unused = [blank(result.type) for result in last.results]
        passed = [build.constant(ir.IntegerType.get_signless(1), 1), *crossing]
        build.op("scf.yield", unused)
    twins: Chain = []
    for op in reversed(chain):
        twins.insert(0, _pass_out(op, arm, passed))
        arm, passed = twins[0].block, list(twins[0].results)[-len(passed) :]

    sequel.operands[0], arrived = passed[0], dict(zip(crossing, passed[1:], strict=True))
    for user in walk(sequel) if arrived else ():
        for position, operand in enumerate(user.operands):
            if operand in arrived:
                user.operands[position] = arrived[operand]
    return twins


def _outcome(chain: Chain, rest: ir.Block) -> list[ir.Value]:
    """The results of the chain's head, if control gets to `rest`."""
    values = list(terminator_of(rest).operands)
    for op in reversed(chain[1:]):
        given = dict(zip(op.results, values, strict=True))
        values = [given.get(value, value) for value in terminator_of(op.block).operands]
    return values


def _is_number(value: ir.Value) -> bool:
    return isinstance(value.type, ir.FloatType | ir.IntegerType | ir.IndexType | ir.ComplexType | ir.VectorType)


def _pass_out(op: ir.Operation, arm: ir.Block, values: Sequence[ir.Value]) -> ir.Operation:
    """Replace `op` by a twin with more results: these values from `arm`, and zeros from the other."""
    with ir.InsertionPoint(op):
        twin = create_like(op, op.operands, build.types_of([*op.results, *values]))
    move_regions(op, twin)
    replace(op, list(twin.results)[: len(op.results)])
    if len(blocks_in(twin)) == 1:
        with ir.InsertionPoint(build.add_block(twin, region=1)):
            build.op("scf.yield")
    for block in blocks_in(twin):
        with ir.InsertionPoint(end := terminator_of(block)):
            set_operands(end, [*end.operands, *(values if block == arm else (blank(each.type) for each in values))])
    return twin
