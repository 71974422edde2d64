"""A search for an extreme that also notes where it is, as the derivative of a maximum does.

Whether an iteration wins depends on the extreme so far, so the loop is no nest. But that extreme can be known at the
start of each chunk of iterations, and then the chunks are independent:

    for i, carrying (top, at):          for each chunk, at once:  its own extreme
        at = i if x[i] > top else at    for each chunk, in order: the extreme of all before it
        top = max(top, x[i])            for each chunk, at once:  the loop as it was, from that extreme
                                        for each chunk, in order: take its `at`, if any of its iterations won

The test for a win is never looked into, so ties and NaNs come out just as they do in one pass.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.device.mapping.nests import fits_in_kernel
from enzyme_mlir.backend.loops.costs import known_trips
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, count
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import defining_op, users_of, walk

_EXTREMES = ("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf")
_FEWEST_TRIPS = 256


def split_search(loop: Loop) -> bool:
    """Rewrite the loop, if it is such a search. Returns whether it was."""
    if not _is_search(loop):
        return False
    with loop.op.location:
        top = next(n for n, value in enumerate(loop.yielded) if value.owner.name in _EXTREMES)
        wins = loop.yielded[1 - top].owner.operands[0]
        with ir.InsertionPoint(loop.op):
            loop = loop.carrying([build.constant(llvm.integer(1), 0)])
        with ir.InsertionPoint(loop.terminator):
            loop.yield_at(-1, build.integer("ori", loop.carried[-1], wins))
        with ir.InsertionPoint(loop.op):
            extreme, winner = _in_chunks(loop, top)
        replace(loop.op, [*((winner, extreme) if top else (extreme, winner)), loop.initial[-1]])
    return True


def _is_search(loop: Loop) -> bool:
    updates = [op for op in map(defining_op, loop.yielded) if op is not None and op.parent == loop.op]
    if len(loop.carried) != 2 or len(updates) != 2 or not loop.is_normal or not fits_in_kernel(loop.op):
        return False
    top = int(updates[1].name in _EXTREMES)
    extreme, choice, so_far, winner = updates[top], updates[1 - top], loop.carried[top], loop.carried[1 - top]
    candidates = [operand for operand in extreme.operands if operand != so_far]
    return (
        (extreme.name in _EXTREMES and len(candidates) == 1 and candidates[0] not in _derived_from(so_far))
        and (choice.name == "arith.select" and choice.operands[2] == winner and users_of(winner) == [choice])
        and (users_of(choice.result) == [loop.terminator] and isinstance(winner.type, ir.IndexType | ir.IntegerType))
        and all(len(op.regions) == 0 and (op.name == "memref.load" or has_no_effects(op)) for op in walk(loop.op)[1:])
        # The first pass sees extremes that the loop would not, so no index or divisor may depend on them.
        and all(each == choice.result or _is_float_or_flag(each.type) for each in _derived_from(so_far))
        and (known_trips(loop) or _FEWEST_TRIPS) >= _FEWEST_TRIPS
    )


def _derived_from(value: ir.Value) -> list[ir.Value]:
    derived = [value]
    for each in derived:
        derived += [result for user in users_of(each) for result in user.results if result not in derived]
    return derived


def _is_float_or_flag(type_: ir.Type) -> bool:
    return isinstance(type_, ir.FloatType) or type_ == llvm.integer(1)


def _in_chunks(loop: Loop, top: int) -> tuple[ir.Value, ir.Value]:
    real, zero, one = ir.F32Type.get(), build.index(0), build.index(1)
    trips = build.value("arith.sitofp", [build.cast_index(loop.trips(), llvm.integer())], real)
    root = build.value("math.sqrt", [trips], real)
    length = build.integer("addi", build.cast_index(build.value("arith.fptosi", [root], llvm.integer()), one.type), 1)
    chunks = build.integer("ceildivui", loop.trips(), length)
    cells = [build.alloc(ir.MemRefType.get([build.DYNAMIC], each.type), [chunks]) for each in loop.initial]
    extremes, winners, have_won = cells[top], cells[1 - top], cells[2]

    def run_chunk(chunk: ir.Value, extreme: ir.Value) -> list[ir.Value]:
        start = build.integer("addi", loop.lower, build.integer("muli", chunk, length))
        end = build.integer("minsi", build.integer("addi", start, length), loop.upper)
        copy = loop.op.clone().operation
        copy.operands[0], copy.operands[1], copy.operands[3 + top] = start, end, extreme
        return list(copy.results)

    def own_extreme(chunk: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        build.store(run_chunk(chunk, loop.initial[top])[top], extremes, [chunk])  # The rest of this copy is dead.
        return []

    def extreme_before(chunk: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        own = build.load(extremes, [chunk])
        build.store(so_far[0], extremes, [chunk])
        return [build.value(loop.yielded[top].owner.name, [so_far[0], own], own.type)]

    def own_winner(chunk: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        results = run_chunk(chunk, build.load(extremes, [chunk]))
        build.store(results[1 - top], winners, [chunk])
        build.store(results[2], have_won, [chunk])
        return []

    def last_winner(chunk: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        return [build.select(build.load(have_won, [chunk]), build.load(winners, [chunk]), so_far[0])]

    marks.PARALLEL.put(count(zero, chunks, one, [], own_extreme))
    (extreme,) = build.fold(zero, chunks, [loop.initial[top]], extreme_before)
    marks.PARALLEL.put(count(zero, chunks, one, [], own_winner))
    (winner,) = build.fold(zero, chunks, [loop.initial[1 - top]], last_winner)
    for each in cells:
        build.dealloc(each)
    return extreme, winner
