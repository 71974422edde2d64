"""Building the dry run of a function: a function that makes its predictable checks, in order, and does nothing else.

1. Copy the function, with its callees inlined (`flattening`), and put the assertions of each op before it.
2. Simplify the copy's control flow to `scf` loops and branches.
3. Cut it down to the assertions that can be decided beforehand, and what they depend on (`slicing`).
4. Merge assertions, hoist them out of loops, and add the copy to the module.

The caller checks in place the ops whose assertions were not predictable.

    f(x, p, n):                           its dry run:
        for i = 0 to n:                       for i = 0 to n:
            sum += sin(x[p[i]])                   assert i < size(p)
                                                  assert p[i] < size(x)         after step 3
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.api.bounds.checks import Checks
from enzyme_mlir.api.bounds.flattening import Flattened
from enzyme_mlir.api.bounds.lookups import World
from enzyme_mlir.api.bounds.numbers import Number, mixed
from enzyme_mlir.api.bounds.shapes import loop_extents
from enzyme_mlir.api.bounds.sizes import DIMS, operand_groups
from enzyme_mlir.api.bounds.slicing import Slice
from enzyme_mlir.api.entries import values
from enzyme_mlir.backend.assertions.hoisting import hoist_assertions
from enzyme_mlir.backend.loops.normalise import normalise
from enzyme_mlir.backend.loops.pipeline import tidy
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_with, replace
from enzyme_mlir.ir.control import CF_BRANCHES
from enzyme_mlir.ir.gpu import LAUNCH, Launch
from enzyme_mlir.ir.loops import count
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of, retype
from enzyme_mlir.ir.traversal import blocks_in, body_of, constant_of, defining_op, find, ops_in, terminator_of
from enzyme_mlir.prepare.kernels.bodies import simplify_bodies
from enzyme_mlir.prepare.structure import legalise_affine
from enzyme_mlir.prepare.trip_counts import pin_trip_counts
from enzyme_mlir.prepare.uplift import uplift_loops
from enzyme_mlir.rules.linalg.structured import Structured

_LIFTABLE = (*CF_BRANCHES, "func.return", "scf.yield")


@dataclass(frozen=True)
class DryRun:
    function: ir.Operation | None
    """None if there is nothing to check."""
    covered: set[str]
    """The functions that it follows wherever they are called."""
    missed: list[ir.Operation]
    """Their ops that it cannot check."""


def build_dry_run(
    function: ir.Operation, symbols: Symbols, names: Sequence[str], steady: Collection[int], world: World
) -> DryRun:
    """`names` are those of the arguments, and `steady` those whose memory the function does not change."""
    flattened = Flattened(function, symbols)
    copy, arguments = flattened.function, list(body_of(flattened.function).arguments)
    checks, guarded = Checks(symbols, dict(zip(arguments, names, strict=True)), world), list[ir.Operation]()
    for op, original in flattened.pairs():
        if assertions := checks.guard(op):
            for assertion in assertions:
                marks.CHECK_OF.put(assertion, ir.IntegerAttr.get(ir.IndexType.get(), len(guarded)))
            guarded.append(original)
    if not guarded:
        return DryRun(None, flattened.covered, [])

    _simplify(copy, checks)
    assertions = find(copy, "cf.assert")
    slice_ = Slice(copy, assertions, [body_of(copy).arguments[position] for position in steady], symbols)
    ours = [each for each in assertions if marks.CHECK_OF.is_on(each)]
    numbers = {marks.CHECK_OF.of(each).value for each in ours if each not in slice_.predictable}
    missed = [guarded[number] for number in sorted(numbers)]
    if slice_.predictable.isdisjoint(ours):
        return DryRun(None, flattened.covered, missed)
    slice_.cut()  # The user's own assertions stay too, since they may be there to stop a bad access.
    return DryRun(_adopt(copy, symbols), flattened.covered, missed)


def _simplify(function: ir.Operation, checks: Checks) -> None:
    """Leave only the control flow that a slice can follow."""
    for op in find(function, *DIMS):
        with ir.InsertionPoint(op), op.location:
            if (size := checks.sizes.number(op.result).value) != op.result:
                op.result.replace_all_uses_with(size)
    if find(function, "affine."):
        legalise_affine(function)
        run_passes(function, "lower-affine")
    checks = Checks(checks.symbols, {}, checks.rooms.lookups.world)
    simplify_bodies(function)
    for op in reversed(find(function, "scf.parallel", "scf.forall", "tensor.generate", "linalg.", LAUNCH)):
        steps = ops_in(body_of(op))[:-1] if op.regions else []
        if assertions := [assertion for step in steps for assertion in find(step, "cf.assert")]:
            with ir.InsertionPoint(op), op.location:
                _repeat_as_loops(op, checks)
            for assertion in assertions:
                assertion.erase()
    pin_trip_counts(function)
    graphs = [op for op in find(function, "func.func", "scf.execute_region") if len(blocks_in(op)) > 1]
    if graphs and all(terminator_of(block).name in _LIFTABLE for op in graphs for block in blocks_in(op)):
        run_passes(function, "canonicalize,lift-cf-to-scf,canonicalize")
    if find(function, "memref.alloca", "llvm.alloca"):
        run_passes(function, "mem2reg")
    uplift_loops(function)


def _repeat_as_loops(op: ir.Operation, checks: Checks) -> None:
    """Build the body of an op once more, in plain loops, and drop what it yields."""
    body, structured = body_of(op), Structured(op) if op.name.startswith("linalg.") else None
    if op.name.startswith("scf."):
        static = ("staticLowerBound", "staticUpperBound", "staticStep")
        groups = zip(static, operand_groups(op), strict=False)
        ranges = [
            mixed(op.attributes[n], given) if n in op.attributes else [*map(Number, given)] for n, given in groups
        ]
    else:
        if op.name == LAUNCH:
            extents = [*map(Number, Launch(op).sizes)]
        else:
            extents = loop_extents(structured, checks) if structured else checks.sizes.shape(op.result)
        ranges = [[Number(0)] * len(extents), extents, [Number(1)] * len(extents)]

    def arguments_at(counters: list[ir.Value]) -> list[ir.Value]:
        if structured is None:
            return [*counters, *(operand_groups(op)[3] if op.name == "scf.forall" else ())]
        cells = [values.cell(each.value, build.apply_each(each.indexing, counters)) for each in structured.inputs]
        return [*cells, *(_unknown(each.type) for each in list(body.arguments)[len(cells) :])]

    def nest(counters: list[ir.Value]) -> list[ir.Value]:
        if len(counters) < len(ranges[0]):
            lower, upper, step = (each[len(counters)].value for each in ranges)
            count(lower, upper, step, [], lambda counter, _: nest([*counters, counter]))
            return []
        mapping = dict(zip(body.arguments, arguments_at(counters), strict=False))
        for inner in ops_in(body)[:-1]:
            copy = clone_with(inner, mapping.get)
            mapping.update(zip(inner.results, copy.results, strict=True))
            for index in find(copy, "linalg.index") if structured else ():
                counter = counters[index.attributes["dim"].value]
                if index == copy:
                    mapping[inner.result] = counter
                replace(index, [counter])
        return []

    nest([])


def _unknown(type_: ir.Type) -> ir.Value:
    """A value that no slice can predict."""
    return build.load(build.alloc(ir.MemRefType.get([], type_)))


def _adopt(function: ir.Operation, symbols: Symbols) -> ir.Operation | None:
    """Make a slice a function of the module, unless all its checks turn out to hold."""
    for name in [name for name in function.attributes if name not in ("sym_name", "function_type")]:
        del function.attributes[name]
    retype(function, [])
    run_passes(function, "fold-memref-alias-ops,lower-affine,canonicalize,cse")
    _merge_assertions(function)
    # Hoist now, so that exported MLIR benefits too. A tensor must wait: its extremes are found once it is a buffer.
    if find(function, "scf.for") and not find(function, "tensor.extract"):
        normalise(function)
        tidy(function)
        hoist_assertions(function)
    run_passes(function, "canonicalize")
    if not (assertions := [each for each in find(function, "cf.assert") if marks.CHECK_OF.is_on(each)]):
        return None
    for assertion in assertions:
        marks.CHECK_OF.remove(assertion)
    if find(function, "scf.for", "scf.while"):  # Kept apart, it leaves the loop optimiser less to look through.
        function.attributes["no_inline"] = ir.UnitAttr.get()
    return symbols.add_copy(function, f"{name_of(function)}_dry_run")


def _merge_assertions(function: ir.Operation) -> None:
    """Drop an assertion that its block has already made.

    Of those that check fixed indices against one size, keep only the greatest, in the place of the first.
    """
    firsts: dict[tuple[ir.Block, ir.Value], tuple[ir.Operation, int]] = {}
    for assertion in find(function, "cf.assert"):
        subject, index = _fixed_index(assertion)
        first, greatest = firsts.setdefault((assertion.block, subject), (assertion, index))
        if first == assertion:
            continue
        if index > greatest:
            with ir.InsertionPoint(first), assertion.location:
                assertion.operands[0] = build.compare("ult", build.index(index), subject)
            assertion.move_before(first)
            firsts[assertion.block, subject], assertion = (assertion, index), first
        assertion.erase()


def _fixed_index(assertion: ir.Operation) -> tuple[ir.Value, int]:
    """The size and the index of a check of a fixed cell. For any other, the condition and 0."""
    test = defining_op(assertion.operands[0])
    if marks.CHECK_OF.is_on(assertion) and test is not None and test.name == "arith.cmpi":
        size, index = test.operands[0], constant_of(test.operands[1])
        is_above = test.attributes["predicate"].value == arith.CmpIPredicate.ugt
        if is_above and isinstance(size.type, ir.IndexType) and index is not None and index >= 0:
            return size, int(index)
    return assertion.operands[0], 0
