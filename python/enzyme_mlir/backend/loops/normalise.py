"""One form for all counted loops: an `scf.for` over an `index`, by one, that carries no second counter.

    for i = a to b by 3, carrying j = 0:      becomes      for k = 0 to ceil((b - a) / 3):
        use(i, j);  j += 2                                     use(a + 3 * k, 2 * k)

Subscripts are then polynomials in the counters. An `scf.parallel` becomes a nest of such loops, each marked parallel.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import accesses_in
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.loops.sizes import equate_sizes
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_body, replace
from enzyme_mlir.ir.fastmath import allow
from enzyme_mlir.ir.loops import Loop, count, is_loop, loop_ops
from enzyme_mlir.ir.traversal import ancestors, body_of, constant_of, defining_op, find, ops_in, users_of
from enzyme_mlir.prepare.inductions import solve_inductions
from enzyme_mlir.prepare.trip_counts import narrow_losslessly

_MOST_FIELDS = 4


def normalise(function: ir.Operation) -> None:
    """Give every counted loop of a function that one form."""
    equate_sizes(function)
    for op in reversed(find(function, "scf.parallel")):
        with op.location, ir.InsertionPoint(op):
            results = _nest(op, [], list(op.operands)[3 * len(body_of(op).arguments) :])
        replace(op, results)
    for op in find(function, "arith.maxsi"):
        if isinstance(op.result.type, ir.IndexType):
            _drop_idle_maximum(op)
    for op in loop_ops(function):
        with op.location:
            _count_by_one(Loop(op))
            _restore_range(Loop(op))
            if (loop := Loop(op)).is_normal:
                solve_inductions(loop)
    for loop in filter(_runs_over_fields, map(Loop, loop_ops(function))):
        with loop.op.location, ir.InsertionPoint(loop.op):
            carried = loop.initial
            for field in range(int(constant_of(loop.lower) or 0), int(constant_of(loop.upper) or 0)):
                carried = clone_body(loop.body, [build.index(field), *carried])
        replace(loop.op, carried)


def _runs_over_fields(loop: Loop) -> bool:
    """Whether it is a few steps along a record that an array of indices chooses. Written out, they share one access."""
    lower, upper = constant_of(loop.lower), constant_of(loop.upper)
    if not loop.is_normal or lower is None or upper is None or upper - lower > _MOST_FIELDS:
        return False
    if loop.is_parallel or any(len(op.regions) for op in loop.ops) or not any(map(is_loop, ancestors(loop.op))):
        return False
    rows = (each.subscripts[0] for each in accesses_in(loop.op) if len(each.indices) == 2)
    return any(op is not None and op.name == "memref.load" for row in rows for op in map(defining_op, row.unknowns))


def _drop_idle_maximum(op: ir.Operation) -> None:
    """Trip counts come as `max(upper, lower)`, which hides from the analyses that two loops have the same range."""
    first, second = op.operands
    around = [Loop(each) for each in ancestors(op) if is_loop(each)]
    bounds = (Polynomial.of(first) - Polynomial.of(second)).bounds(around)
    if bounds is not None and bounds[0].is_never_negative():
        replace(op, [first])
        return
    for user in users_of(op.result):
        if is_loop(user) and (loop := Loop(user)).is_normal and (loop.lower, loop.upper) == (second, op.result):
            user.operands[1] = first


def _nest(parallel: ir.Operation, counters: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
    """Build the axes of an `scf.parallel` that `counters` lacks, as loops marked parallel."""
    body = body_of(parallel)
    rank, axis = len(body.arguments), len(counters)
    if axis < rank:
        lower, upper, step = (parallel.operands[axis + part * rank] for part in range(3))
        loop = count(lower, upper, step, carried, lambda counter, inner: _nest(parallel, [*counters, counter], inner))
        marks.PARALLEL.put(loop)
        return list(loop.results)
    mapping: ValueMap = dict(zip(body.arguments, counters, strict=True))
    *ops, reduce = ops_in(body)
    for op in ops:
        clone(op, mapping)
    combined = []
    for position, (total, term) in enumerate(zip(carried, reduce.operands, strict=True)):
        combiner = body_of(reduce, position)
        if len(steps := ops_in(combiner)) == 2 and steps[0].name in ("arith.addf", "arith.mulf"):
            allow(steps[0], "reassoc")  # The order of an `scf.reduce` is unspecified.
        combined += clone_body(combiner, [total, mapping.get(term, term)], mapping)
    return combined


def _count_by_one(loop: Loop) -> None:
    type_, index = loop.counter.type, ir.IndexType.get()
    if loop.is_normal or "unsignedCmp" in loop.op.attributes or (type_ != index and type_.width > 64):
        return
    with ir.InsertionPoint(loop.op):
        lower, upper, step = (build.cast_index(bound, index) for bound in (loop.lower, loop.upper, loop.step))
        span = build.integer("subi", build.integer("maxsi", upper, lower), lower)
        trips = build.integer("ceildivui", span, build.integer("maxsi", step, 1))
        bounds = [lower, upper] if constant_of(loop.step) == 1 else [build.index(0), trips]
        for position, bound in enumerate([*bounds, build.index(1)]):
            loop.op.operands[position] = bound
    uses = [(use.owner, use.operand_number) for use in loop.counter.uses]
    loop.counter.set_type(index)
    with ir.InsertionPoint.at_block_begin(loop.body):
        counter = loop.counter
        if constant_of(loop.step) != 1:
            counter = build.integer("addi", lower, build.integer("muli", counter, step))
        counter = narrow_losslessly(counter, type_)
    for user, position in uses:
        user.operands[position] = counter


def _restore_range(loop: Loop) -> None:
    """The adjoint of `for j in i..n` counts from 0 and adds `i` to every subscript. Count from `i` again."""
    span = defining_op(loop.upper)
    if not loop.is_normal or constant_of(loop.lower) != 0 or span is None or span.name != "arith.subi":
        return
    end, start = span.operands
    offsets = [user for user in users_of(loop.counter) if user.name == "arith.addi" and start in list(user.operands)]
    if not offsets or constant_of(start) is not None:
        return
    if (clamp := defining_op(end)) is not None and clamp.name == "arith.maxsi" and clamp.operands[1] == start:
        end = clamp.operands[0]
    loop.op.operands[0], loop.op.operands[1] = start, end
    with ir.InsertionPoint.at_block_begin(loop.body):
        number = build.op("arith.subi", [loop.counter, start], [start.type])
    loop.counter.replace_all_uses_except(number.result, number)
