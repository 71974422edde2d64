"""Removing pushes and pops whose pairing is certain.

Only *private* stacks qualify: those that nothing but `push`, `pop` and `release` ever sees. Then

- a pop takes the value of the last unmatched push in its block, if nothing between them touches the stack;
- a stack with one push, which runs at most once, is a slot;
- a stack whose popped values nobody uses goes away.

    push %s, %x;  %y = pop %s;  use %y       ->   use %x
    if %c { push %s, %x };  %y = pop %s      ->   if %c { set %s, %x };  %y = get %s;  set %s, 0
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.control import CHOICES
from enzyme_mlir.ir.dominance import Dominance
from enzyme_mlir.ir.traversal import blocks_in, find, has_uses, ops_in, users_of
from enzyme_mlir.tape.blanks import blank


def forward_pushes(root: ir.Operation) -> bool:
    """Whether there was a stack to look at; there may then be new slots."""
    stacks = [op.result for op in find(root, "enzyme.init") if _is_private_stack(op.result)]
    if not stacks:
        return False
    _forward_within(root, set(stacks))
    dominance = cache(lambda op, number: Dominance(op.regions[number]))

    def may_repeat(block: ir.Block) -> bool:
        owner = block.owner.operation
        if len(block.region.blocks) == 1:
            return False
        return block in dominance(owner, list(owner.regions).index(block.region)).may_repeat

    def runs_once(op: ir.Operation, init: ir.Operation) -> bool:
        while op.block != init.block:
            if may_repeat(op.block):
                return False
            if op.parent == init.parent:
                return True
            if (op := op.parent).name not in CHOICES:
                return False
        return True

    # Last first: dropping a stack may leave what it held, an earlier stack's popped values, unused.
    for stack in reversed(stacks):
        init, users = stack.owner.operation, users_of(stack)
        pushes = [user for user in users if user.name == "enzyme.push"]
        pops = [user for user in users if user.name == "enzyme.pop"]
        if not any(has_uses(pop.result) for pop in pops):
            for op in (*users, init):
                op.erase()
        elif len(pushes) == 1 and runs_once(pushes[0], init):
            held = pushes[0].operands[1].type
            if all(pop.result.type == held for pop in pops):
                _turn_into_slot(init, held)
    return True


def _is_private_stack(value: ir.Value) -> bool:
    return not types.is_gradient(value.type) and all(
        use.operand_number == 0 and use.owner.operation.name in ("enzyme.push", "enzyme.pop", "enzyme.release")
        for use in value.uses
    )


def _forward_within(op: ir.Operation, stacks: set[ir.Value]) -> set[ir.Value]:
    """Pair pushes and pops in each block of `op`, and return the stacks that it still touches."""
    touched: set[ir.Value] = set()
    for block in blocks_in(op):
        unmatched: dict[ir.Value, list[ir.Operation]] = defaultdict(list)
        for inner in ops_in(block):
            barriers = _forward_within(inner, stacks) if len(inner.regions) else set()
            if inner.name in ("enzyme.push", "enzyme.pop") and (stack := inner.operands[0]) in stacks:
                pushes = unmatched[stack]
                if inner.name == "enzyme.push":
                    pushes.append(inner)
                elif pushes and pushes[-1].operands[1].type == inner.result.type:
                    replace(inner, [pushes[-1].operands[1]])
                    pushes.pop().erase()
                else:
                    barriers = {stack}
            for stack in barriers:
                unmatched.pop(stack, None)
            touched |= barriers
        touched.update(stack for stack, pushes in unmatched.items() if pushes)
    return touched


def _turn_into_slot(init: ir.Operation, held: ir.Type) -> None:
    with ir.InsertionPoint(init), init.location:
        slot = ops.init(types.gradient(held))
    for user in users_of(init.result):
        with ir.InsertionPoint(user), user.location:
            results = [ops.get(slot)] if user.name == "enzyme.pop" else []
            if user.name != "enzyme.release":
                ops.set_(slot, blank(held) if results else user.operands[1])  # An empty stack pops zero.
        replace(user, results)
    init.erase()
