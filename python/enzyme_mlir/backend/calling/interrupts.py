"""Adding the polls at which a long call can be interrupted. `runtime/interrupts.c` says what happens at one.

A poll is one load and one branch. Whatever can repeat gets one: a loop, a cycle of blocks, a recursion. A poll in an
innermost counted loop would keep LLVM from unrolling and vectorising it, so such a loop runs in stretches instead:

    for i in lower..upper:          start = lower
        body                        while start < upper:
                                        poll
                                        for i in start..min(start + 65536, upper): body

A loop is left alone if it is known to be short, or if it runs along an array inside another loop, which has the poll.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import closing_cycles
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    constant_of,
    find,
    ops_in,
    terminator_of,
    users_of,
    walk,
)

_POLL = "enzyme.poll"
_STRETCH = 1 << 16
_CALLS = ("func.call", "func.call_indirect", "llvm.call", "llvm.invoke")
_ACCESSES = ("memref.load", "memref.store", "vector.load", "vector.store", "vector.maskedload", "vector.maskedstore")
_SHIFTS = ("arith.addi", "arith.subi", "arith.muli", "arith.index_cast")

SOURCE = f"""
@enzyme.is_due = external global i8
declare void @enzyme.attend() cold nounwind memory(inaccessiblemem: readwrite)
define void @{_POLL}() alwaysinline {{
  %flag = load volatile i8, ptr @enzyme.is_due
  %is_due = icmp ne i8 %flag, 0
  br i1 %is_due, label %attend, label %done
attend:
  call void @enzyme.attend()
  br label %done
done:
  ret void
}}"""


def add_polls(module: ir.Operation) -> None:
    """Add calls of the function that `SOURCE` defines."""
    symbols, work = Symbols(module), dict[ir.Operation, int | None]()
    loops = find(module, *LOOPS)
    for loop in reversed(loops):
        work[loop] = _known_work(loop, work)
    recursive = closing_cycles(find(module, "func.func", "llvm.func"))
    places = [*_backward_branches(module), *(ops_in(body_of(function))[0] for function in recursive)]
    innermost = []
    for loop in (loop for loop in loops if work[loop] is None):
        if loop.name != "scf.for" or _work_of(Loop(loop).body, work) is None or not _has_plain_step(Loop(loop)):
            places.append(terminator_of(body_of(loop)))
        elif not (_only_checks(loop) or (_is_nested(loop) and _runs_along_array(Loop(loop)))):
            innermost.append(loop)
    places += [_run_in_stretches(Loop(loop)) for loop in innermost]
    for place in places:
        with ir.InsertionPoint(place), place.location:
            symbols.call(_POLL, [])


def _known_work(op: ir.Operation, work: dict[ir.Operation, int | None]) -> int | None:
    """The iterations of a loop, counting those of the loops inside it. None unless they are sure to be few."""
    if op.name != "scf.for" or (inside := _work_of(Loop(op).body, work)) is None:
        return None
    if marks.TAIL.is_on(op):
        return inside
    lower, upper, step = map(constant_of, list(op.operands)[:3])
    if lower is None or upper is None or step is None or step < 1 or "unsignedCmp" in op.attributes:
        return None
    total = len(range(int(lower), int(upper))[: _STRETCH * int(step) + 1 : int(step)]) * inside
    return total if total <= _STRETCH else None


def _work_of(body: ir.Block, work: dict[ir.Operation, int | None]) -> int | None:
    """The same for one run of a block. None if it has a call, which may take any time."""
    total = 1
    for op in ops_in(body):
        parts = [work[op]] if op.name in LOOPS else [_work_of(block, work) for block in blocks_in(op)]
        if (op.name in _CALLS and not _is_lookup(op)) or None in parts:
            return None
        total += sum(part - 1 for part in parts if part)
    return total


def _is_lookup(call: ir.Operation) -> bool:
    """Whether it asks for a pointer's array. With no poll in its loop, LLVM can move it out."""
    return "callee" in call.attributes and call.attributes["callee"].value == "enzyme.arrays_find"


def _has_plain_step(loop: Loop) -> bool:
    """Whether a stretch is a constant that the counter's type can hold."""
    bits = 64 if isinstance(loop.counter.type, ir.IndexType) else loop.counter.type.width
    return 0 < (constant_of(loop.step) or 0) * _STRETCH < 1 << (bits - 1)


def _only_checks(loop: ir.Operation) -> bool:
    """Whether a loop holds nothing but assertions. Left alone, LLVM can often decide them without running it."""
    inside = walk(loop)[1:]
    return not len(loop.results) and all(op.name in ("cf.assert", "scf.if") or has_no_effects(op) for op in inside)


def _is_nested(loop: ir.Operation) -> bool:
    return any(outer.name in LOOPS for outer in ancestors(loop))


def _runs_along_array(loop: Loop) -> bool:
    """Whether a loop's counter indexes an array, so that it has no more iterations than that has cells."""
    indices = [loop.counter]
    for index in indices:
        for user in (user for user in users_of(index) if user.block == loop.body):
            if user.name in _ACCESSES and index in list(user.operands)[1:]:
                return True
            if user.name in _SHIFTS and user.result not in indices:
                indices.append(user.result)
    return False


def _run_in_stretches(loop: Loop) -> ir.Operation:
    """Returns the op that ends a stretch."""
    stretch = int(constant_of(loop.step) or 0) * _STRETCH
    is_less = "ult" if "unsignedCmp" in loop.op.attributes else "slt"

    def run(start: ir.Value, *carried: ir.Value) -> list[ir.Value]:
        left = build.integer("subi", loop.upper, start)
        stop = build.integer("addi", start, build.integer("minui", left, stretch))
        loop.op.move_after(stop.owner)
        for position, operand in enumerate([start, stop, loop.step, *carried]):
            loop.op.operands[position] = operand
        return [stop, *loop.results]

    uses = [[(use.owner, use.operand_number) for use in result.uses] for result in loop.results]
    with ir.InsertionPoint.after(loop.op), loop.op.location:
        _, *results = build.repeat(
            [loop.lower, *loop.initial], lambda start, *_: build.compare(is_less, start, loop.upper), run
        )
    for result, users in zip(results, uses, strict=True):
        for user, position in users:
            user.operands[position] = result
    return terminator_of(loop.op.block)


def _backward_branches(module: ir.Operation) -> list[ir.Operation]:
    """The branches to a block that is not later in the text. Every cycle of blocks has one."""
    branches = []
    for holder in dict.fromkeys(op.parent for op in find(module, "cf.", "llvm.") if len(op.successors)):
        earlier = set()
        for block in blocks_in(holder):
            earlier.add(block)
            if not earlier.isdisjoint((end := terminator_of(block)).successors):
                branches.append(end)
    return branches
