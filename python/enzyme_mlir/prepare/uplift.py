"""Counted `scf.while` loops become `scf.for`, whose tape is an array and whose body may be vectorised.

A while loop runs `before; (after; before)*`. If its condition compares an invariant bound with a counter that moves by
a constant, we know how often it holds, say T times, and the loop is

    for T times { before; after }; before        in general
    for T + 1 times { before }                   if `after` only forwards values, as in a do-while loop

The new loop counts in `index`. A narrower counter is recovered by a truncation that says it loses nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.indices import Polynomial, width_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.sizes import bits_of
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_op, find, is_defined_in, terminator_of
from enzyme_mlir.prepare.hoisting import hoist_pure_ops

# Lifting a CFG leaves the body under an `scf.if` in `before`; canonicalising twice moves it to `after`.
_TIDY = "canonicalize,cse,canonicalize"
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "ne": "ne"}

_LONGEST_STEP = 2**16
"""Of a 64-bit counter. With steps this short, no run lasts long enough to cross a quarter of its range."""
_OUT_OF_REACH = 2**62


def uplift_loops(function: ir.Operation) -> None:
    """Rewrite every counted while loop of `function`. Handles to anything inside it dangle afterwards."""
    for op in find(function, "scf.for"):
        _unclamp(op)
    if not _while_loops(function):
        return
    run_passes(function, _TIDY)
    hoist_pure_ops(function)
    for loop in reversed(_while_loops(function)):  # Inner loops first: rewriting a loop copies its body.
        if counter := _find_counter(loop):
            with ir.InsertionPoint(loop), loop.location:
                results = _emit_for(loop, counter)
            replace(loop, results)
    run_passes(function, "canonicalize,cse")


def _unclamp(loop: ir.Operation) -> None:
    """`for (size_t j = i + 1; j < n; j++)` has `i + 1 <= n ? n - i - 1 : 0` trips, compared as unsigned numbers.

    Once the outer loops are counted too, we may see that it starts from a natural number. Its bound is then affine.
    """
    choice = defining_op(loop.operands[1])
    if choice is None or choice.name != "arith.select":
        return
    test = defining_op(choice.operands[0])
    if test is None or test.name != "arith.cmpi" or test.attributes["predicate"].value != arith.CmpIPredicate.ule:
        return
    (_, trips, otherwise), (start, stop) = choice.operands, map(Polynomial.of, test.operands)
    is_clamp = constant_of(otherwise) == constant_of(loop.operands[0]) == 0 and Polynomial.of(trips) == stop - start
    is_natural = any(bound.offset <= 0 for bound in (-start).upper_bounds(lambda _: True))
    if is_clamp and is_natural and width_of(test.operands[0]) == 64 and not Loop(loop).is_unsigned:
        loop.operands[1] = trips


def _while_loops(function: ir.Operation) -> list[ir.Operation]:
    return find(function, "scf.while")


@dataclass(frozen=True)
class _Counter:
    """The loop goes on while `counter <relation> bound`, the counter being its carried value number `position`."""

    position: int
    step: int
    relation: str
    unsigned: bool
    bound: ir.Value
    tested_after_step: bool
    extension: str | None  # The op that widens the counter to the type of the bound.
    update: ir.Operation


def _find_counter(loop: ir.Operation) -> _Counter | None:
    comparison = defining_op(terminator_of(body_of(loop)).operands[0])
    if comparison is None or comparison.name != "arith.cmpi":
        return None
    predicate = arith.CmpIPredicate(comparison.attributes["predicate"].value).name
    relation, (tested, bound) = predicate[-2:], comparison.operands
    if relation == "eq" or not 8 <= bits_of(bound.type) <= 64:
        return None
    if is_defined_in(bound, loop):
        relation, tested, bound = _MIRRORED[relation], bound, tested
    if is_defined_in(bound, loop):
        return None

    extension = None
    if (cast := defining_op(tested)) is not None and cast.name in ("arith.extsi", "arith.extui"):
        extension, tested = cast.name, cast.operands[0]
    for position, argument in enumerate(body_of(loop).arguments):
        following = _in_before(loop, terminator_of(body_of(loop, 1)).operands[position])
        if tested in (argument, following) and (step := _step(loop, argument, following)):
            unsigned, update = predicate[0] == "u", following.owner.operation
            counter = _Counter(position, step, relation, unsigned, bound, tested != argument, extension, update)
            return counter if _reaches_bound(counter) else None
    return None


def _in_before(loop: ir.Operation, value: ir.Value) -> ir.Value:
    """See through an argument of `after` to the value that `before` passed."""
    passed = terminator_of(body_of(loop)).operands[1:]
    return dict(zip(body_of(loop, 1).arguments, passed, strict=True)).get(value, value)


def _step(loop: ir.Operation, counter: ir.Value, following: ir.Value) -> int | None:
    update = defining_op(following)
    if update is None or update.name not in ("arith.addi", "arith.subi"):
        return None
    amount = constant_of(update.operands[1])
    if amount is None or _in_before(loop, update.operands[0]) != counter:
        return None
    return int(amount if update.name == "arith.addi" else -amount)


def _reaches_bound(counter: _Counter) -> bool:
    """Whether the counter moves towards the bound, and cannot jump over it by wrapping around."""
    if counter.extension and not promises(counter.update, "nsw" if counter.extension == "arith.extsi" else "nuw"):
        return False
    if counter.relation == "ne":
        return abs(counter.step) == 1
    if (counter.step > 0) != (counter.relation[0] == "l"):
        return False
    if abs(counter.step) == 1 and counter.relation[1] == "t":
        return True
    if counter.unsigned and counter.step < 0:  # Zero is never far away.
        return False
    if bits_of(counter.bound.type) == 64:  # Having wrapped, it would have all the range to go again.
        return abs(counter.step) <= _LONGEST_STEP
    return promises(counter.update, "nuw" if counter.unsigned else "nsw")


def _emit_for(loop: ir.Operation, counter: _Counter) -> list[ir.Value]:
    before, after = body_of(loop), body_of(loop, 1)
    start = loop.operands[counter.position]
    is_do_while = len(after.operations) == 1
    is_plain = counter.step > 0 and counter.relation != "ne" and not counter.tested_after_step and not is_do_while
    # As signed indices, unsigned numbers keep their order only in the lower half of their range.
    is_plain &= not counter.unsigned or _is_small_natural_number(start)
    unsigned = counter.unsigned if counter.extension is None else counter.extension == "arith.extui"
    first = build.cast_index(start, ir.IndexType.get(), unsigned=unsigned)
    # A loop whose bound is out of reach may still end, in a call that throws or exits. It must not seem empty.
    may_be_endless = bits_of(counter.bound.type) == 64 and bool(find(loop, "llvm.call", "func.call", "cf.assert"))
    is_plain &= not may_be_endless or counter.unsigned or counter.relation == "lt"
    is_clamped = not is_plain  # Whether the upper bound is the number of steps.
    if is_plain:
        stop = build.cast_index(counter.bound, ir.IndexType.get(), unsigned=counter.unsigned)
        stop = build.integer("minui", stop, _OUT_OF_REACH) if may_be_endless and counter.unsigned else stop
        bounds = [first, build.integer("addi", stop, int(counter.relation == "le")), build.index(counter.step)]
    elif _counts_down_by_one(counter, start) and not is_do_while:  # Its bound is then affine.
        span = build.integer("subi", first, build.cast_index(counter.bound, ir.IndexType.get()))
        bounds = [build.index(0), build.integer("addi", span, int(counter.relation == "ge")), build.index(1)]
        is_clamped = False
    else:
        trips = _times_true(counter, start, is_capped=may_be_endless)
        bounds = [build.index(0), build.integer("addi", trips, int(is_do_while)), build.index(1)]

    # What a do-while loop returns comes from its last iteration, so it is carried too, unless it is already.
    returned = list(terminator_of(before).operands[1:]) if is_do_while else []
    carried = [_in_before(loop, value) for value in terminator_of(after).operands]
    extra = [position for position, value in enumerate(returned) if value not in carried]
    initial = [*loop.operands, *(build.value("ub.poison", [], returned[position].type) for position in extra)]

    counted = build.op("scf.for", [*bounds, *initial], build.types_of(initial), 1)
    body = build.add_block(counted, build.types_of([bounds[0], *initial]))
    with ir.InsertionPoint(body):
        index, *state = list(body.arguments)[: 1 + len(loop.operands)]
        if not is_plain:
            index = build.integer("addi", first, build.integer("muli", index, counter.step))
        flag = "nuw" if unsigned else "nsw"
        is_exact = is_plain or promises(counter.update, flag)
        state[counter.position] = _narrow(index, start.type, flag if is_exact else "none")
        passed = clone_body(before, state)[1:]
        following = clone_body(after, passed)
        following[counter.position] = start  # The counter is computed, not carried.
        build.op("scf.yield", [*following, *(passed[position] for position in extra)])

    final = list(counted.results)[: len(loop.operands)]
    steps = build.cast_index(bounds[1] if is_clamped else _times_true(counter, start), start.type)
    final[counter.position] = build.integer("addi", start, build.integer("muli", steps, counter.step))
    if not is_do_while:
        return clone_body(before, final)[1:]
    extra_results = iter(list(counted.results)[len(final) :])
    return [final[carried.index(value)] if value in carried else next(extra_results) for value in returned]


def _counts_down_by_one(counter: _Counter, start: ir.Value) -> bool:
    """As `for (int i = n - 1; i >= 0; i--)` does, whose distance cannot overflow an index."""
    is_simple = counter.relation != "ne" and not (counter.unsigned or counter.tested_after_step or counter.extension)
    return counter.step == -1 and is_simple and bits_of(start.type) < 64


def _is_small_natural_number(value: ir.Value) -> bool:
    number = constant_of(value)
    return number is not None and 0 <= number < _OUT_OF_REACH // 2


def _times_true(counter: _Counter, start: ir.Value, *, is_capped: bool = False) -> ir.Value:
    """How often the condition holds, as an index."""
    first = build.integer("addi", start, counter.step) if counter.tested_after_step else start
    if counter.extension:
        first = build.value(counter.extension, [first], counter.bound.type)
    low, high = (first, counter.bound) if counter.step > 0 else (counter.bound, first)
    distance = build.cast_index(build.integer("subi", high, low), ir.IndexType.get(), unsigned=True)
    distance = build.integer("minui", distance, _OUT_OF_REACH) if is_capped else distance
    if counter.relation == "ne":
        return distance
    distance = build.integer("addi", distance, int(counter.relation[1] == "e"))
    stride = abs(counter.step)
    count = build.integer("divui", build.integer("addi", distance, stride - 1), stride)
    is_entered = build.compare("ule" if counter.unsigned else "sle", low, high)
    return build.select(is_entered, count, build.index(0))


def _narrow(index: ir.Value, to: ir.Type, flag: str) -> ir.Value:
    if bits_of(to) == 64:
        return build.cast_index(index, to)
    wide = build.cast_index(index, ir.IntegerType.get_signless(64))
    return build.value("arith.trunci", [wide], to, overflowFlags=ir.Attribute.parse(f"#arith.overflow<{flag}>"))
