"""Which element of an array belongs to which iteration of a nest of counted loops.

If all trip counts are known before the nest starts, the array has an axis per loop. If the inner ones depend on the
outer loops, as in a triangle or a sparse matrix, a dry run adds them up first: the array is flat, and a table says
where each row starts. Either way no iteration depends on another for its place.

    for i < n: for j < m: ...       tape[i, j]               of n x m elements
    for i < n: for j < i: ...       tape[starts[i] + j]      where starts = 0, 0, 1, 3, 6, ...
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import reduce

from mlir import ir

from enzyme_mlir.ir import build, gpu, queries
from enzyme_mlir.ir.cloning import ValueMap, clone_with
from enzyme_mlir.ir.traversal import defining_block, defining_op, find, is_defined_in, terminator_of
from enzyme_mlir.tape.scopes import Counter, Scope, Scopes


@dataclass
class Nest:
    """Counted loops, each directly in the one before, whose trip counts are all known before the first starts."""

    outermost: Scope
    counters: list[Counter]

    @property
    def loop(self) -> ir.Operation:
        return self.outermost.forward.owner.operation

    @property
    def reverse_loop(self) -> ir.Operation:
        assert self.outermost.entry is not None
        return self.outermost.entry.parent


@dataclass
class Layout:
    """Arrays are allocated before `nest`, and freed after its reverse, as are the `tables`."""

    nest: Nest
    extents: list[ir.Value]
    forward: list[ir.Value]
    reverse: list[ir.Value]
    is_on_device: bool
    tables: list[ir.Value] = field(default_factory=list)

    def allocate(self, element: ir.Type) -> ir.Value:
        """Build an array, on the device if kernels will fill it."""
        type_ = ir.MemRefType.get([build.DYNAMIC] * len(self.extents), element)
        return gpu.alloc(type_, self.extents) if self.is_on_device else build.alloc(type_, self.extents)

    def free(self, array: ir.Value) -> None:
        """Build the end of what `allocate` gave."""
        (gpu.dealloc if self.is_on_device else build.dealloc)(array)


def layout_for(home: Scope, scope: Scope, scopes: Scopes) -> Layout:
    """For values of `scope`, which is the counted scope `home` or a branch in it."""
    inner = _nest_around(home)
    around = inner.outermost.parent
    if around is not None and around.counter is not None and not gpu.is_in_kernel(around.forward):
        outer = _nest_around(around)
        progressions = [counter.progression for counter in outer.counters if counter.progression is not None]
        inductions = [progression.induction for progression in progressions]
        needed = [counter.trips for counter in inner.counters]
        needed += [bound for progression in progressions for bound in (progression.lower, progression.step)]
        rereadable = () if find(outer.loop, "cf.assert") else scopes.rereadable  # An assertion may guard a load.
        if is_predictable(needed, outer.loop, inductions, rereadable):
            return _ragged(outer, inner, scope, scopes)
    # Threads come last, so that neighbours touch neighbouring cells.
    inner.counters.sort(key=lambda counter: defining_block(counter.forward).owner.operation.name == gpu.LAUNCH)
    forward, reverse = zip(*((counter.forward, counter.reverse) for counter in inner.counters), strict=True)
    return Layout(inner, _extents(inner), list(forward), list(reverse), _spans_launch(inner, scope))


def _spans_launch(nest: Nest, scope: Scope) -> bool:
    return gpu.is_in_kernel(scope.forward) and not gpu.is_in_kernel(nest.loop.block)


def _nest_around(scope: Scope) -> Nest:
    counters: list[Counter] = []
    while True:
        counters[:0] = [] if scope.counter is None else [scope.counter]
        outer = scope.parent
        trips = [counter.trips for counter in counters]
        if outer is None or not _may_join_nest(outer) or not is_predictable(trips, outer.forward.owner.operation):
            return Nest(scope, counters)
        scope = outer


def _may_join_nest(scope: Scope) -> bool:
    """A thread should not allocate, so in a kernel even a branch that it may not take has its cells."""
    return scope.counter is not None or (scope.is_branch and gpu.is_in_kernel(scope.forward))


def _extents(nest: Nest) -> list[ir.Value]:
    with ir.InsertionPoint(nest.loop):
        return [predict(counter.trips, nest.loop, {}) for counter in nest.counters]


def _ragged(outer: Nest, inner: Nest, scope: Scope, scopes: Scopes) -> Layout:
    rows, row = _extents(outer), _extents(inner)

    def dry_run(iterations: list[ir.Value], known: ValueMap, start: ir.Value) -> ir.Value:
        """Fills in the table from `start` on, and returns where the next row would start."""
        if len(iterations) == len(rows):
            build.store(start, starts, iterations)
            extents = [predict(counter.trips, outer.loop, known) for counter in inner.counters]
            return build.integer("addi", start, reduce(lambda a, b: build.integer("muli", a, b), extents))
        progression = outer.counters[len(iterations)].progression

        def iterate(iteration: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            inside = dict(known)
            if progression is not None:
                lower, step = (predict(bound, outer.loop, known) for bound in (progression.lower, progression.step))
                position = build.integer("addi", lower, build.integer("muli", iteration, step))
                inside[progression.induction] = build.cast_index(position, progression.induction.type)
            return [dry_run([*iterations, iteration], inside, carried[0])]

        return build.fold(build.index(0), rows[len(iterations)], [start], iterate)[0]

    def place(start: ir.Value, iterations: Sequence[ir.Value], extents: Sequence[ir.Value]) -> list[ir.Value]:
        offset = iterations[0]
        for iteration, extent in zip(iterations[1:], extents, strict=True):
            offset = build.integer("addi", build.integer("muli", offset, extent), iteration)
        return [build.integer("addi", start, offset)]

    with ir.InsertionPoint(outer.loop):
        starts = build.alloc(ir.MemRefType.get([build.DYNAMIC] * len(rows), ir.IndexType.get()), rows)
        total = dry_run([], {}, build.index(0))
    with ir.InsertionPoint(inner.loop):
        start = build.load(starts, [counter.forward for counter in outer.counters])
    with ir.InsertionPoint(terminator_of(scope.forward)):
        forward = place(start, [counter.forward for counter in inner.counters], row[1:])
    with ir.InsertionPoint(inner.reverse_loop):
        start = build.load(scopes.recall(starts), [counter.reverse for counter in outer.counters])
    with ir.InsertionPoint(scope.entry):
        reverse = place(start, [counter.reverse for counter in inner.counters], [scopes.recall(n) for n in row[1:]])
    return Layout(outer, [total], forward, reverse, _spans_launch(outer, scope), [starts])


def is_predictable(
    values: Sequence[ir.Value],
    loop: ir.Operation,
    given: Collection[ir.Value] = (),
    rereadable: Collection[ir.Value] = (),
) -> bool:
    """Whether we can compute these before `loop`. With induction variables `given`, that is in a dry run of it."""
    pending, seen = list(values), {*values, *given}
    while pending:
        value = pending.pop()
        if value in given or not is_defined_in(value, loop):
            continue
        op = defining_op(value)
        if op is None or len(op.regions):
            return False
        if not (queries.is_pure(op) or (given and (queries.has_no_effects(op) or value in rereadable))):
            return False
        pending += [operand for operand in op.operands if operand not in seen]
        seen.update(op.operands)
    return True


def predict(value: ir.Value, loop: ir.Operation, known: ValueMap) -> ir.Value:
    """Compute a predictable value again, at the insertion point."""
    copies = dict(known)

    def is_missing(each: ir.Value) -> bool:
        return each not in copies and is_defined_in(each, loop)

    pending = list(filter(is_missing, [value]))
    while pending:
        op = pending[-1].owner.operation
        if missing := list(filter(is_missing, op.operands)):
            pending += missing
        elif pending.pop() not in copies:
            copies.update(zip(op.results, clone_with(op, copies.get).results, strict=True))
    return copies.get(value, value)
