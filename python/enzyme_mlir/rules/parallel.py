"""Parallel loops are differentiated as counted loops that bear a mark, and become parallel again afterwards.

The mark `enzyme.parallel = K` says that iterations a multiple of K apart may run at once. A user's loop has K = 1;
`sharing` decides what its adjoint has. A marked loop carries only sums: for any other reduction it writes each
iteration's share to a buffer, which a plain loop then folds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites, terminators
from enzyme_mlir.rules.cells import ATOMICS
from enzyme_mlir.rules.counted import ScfLoop
from enzyme_mlir.rules.loop_schedule import is_sum
from enzyme_mlir.rules.memref import is_atomic_sum
from enzyme_mlir.rules.sharing import MARK, mark
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import ValueMap, attributes_of, clone_body, replace
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import blocks_in, body_of, captured_by, find, has_uses, ops_in, terminator_of, walk
from enzyme_mlir.tape.slots import promote_slots

Bounds = Sequence[tuple[ir.Value, ir.Value, ir.Value]]
Step = Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]]

terminators("scf.reduce", "scf.reduce.return", "scf.forall.in_parallel")


def _nest(
    bounds: Bounds, initial: Sequence[ir.Value], step: Step, attributes: dict[str, ir.Attribute]
) -> list[ir.Value]:
    """One `scf.for` per axis. `step` takes their induction variables and the carried values."""
    if not bounds:
        return list(step([], list(initial)))
    loop = build.op("scf.for", [*bounds[0], *initial], build.types_of(initial), 1, **attributes)
    with ir.InsertionPoint(body := build.add_block(loop, build.types_of([bounds[0][0], *initial]))):
        induction, *carried = body.arguments
        build.op(
            "scf.yield", _nest(bounds[1:], carried, lambda inner, values: step([induction, *inner], values), attributes)
        )
    return list(loop.results)


def _attributes_for(op: ir.Operation, *, is_parallel: bool) -> dict[str, ir.Attribute]:
    """A loop runs in order if it asks for checkpoints, or if a derivative would have to repeat its order of atomics."""
    ours = {name: value for name, value in attributes_of(op).items() if name.startswith("enzyme.")}
    is_ordered = "enzyme.enable_checkpointing" in ours or any(map(_depends_on_order, walk(op)))
    return ours | ({MARK: mark(1)} if is_parallel and not is_ordered else {})


def _depends_on_order(op: ir.Operation) -> bool:
    return op.name in (*ATOMICS, "enzyme.affine_atomic_rmw") and (has_uses(op.result) or not is_atomic_sum(op))


def _adds(combiner: ir.Block) -> bool:
    inner = ops_in(combiner)
    if len(inner) != 2 or inner[0].name != "arith.addf":
        return False
    return {*inner[0].operands} == {*combiner.arguments} and inner[1].operands[0] == inner[0].result


def _fits_in_buffer(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IndexType | ir.ComplexType) or (
        isinstance(type_, ir.FloatType | ir.IntegerType) and type_.width >= 8
    )


@rewrites("scf.parallel")
def serialise_parallel(op: ir.Operation, symbols: Symbols) -> None:
    body, operands = body_of(op), list(op.operands)
    rank = len(body.arguments)
    bounds = list(zip(operands[:rank], operands[rank : 2 * rank], operands[2 * rank : 3 * rank], strict=True))
    initial, combiners = operands[3 * rank :], blocks_in(terminator_of(body))
    deferred = [n for n, each in enumerate(combiners) if not _adds(each) and _fits_in_buffer(initial[n].type)]
    carried = [n for n in range(len(initial)) if n not in deferred]
    extents = [
        build.integer("ceildivui", build.integer("subi", build.integer("maxsi", upper, lower), lower), step)
        for lower, upper, step in bounds
    ]
    shares = {n: build.alloc(ir.MemRefType.get([build.DYNAMIC] * rank, initial[n].type), extents) for n in deferred}

    def cell(inductions: list[ir.Value]) -> list[ir.Value]:
        pairs = zip(inductions, bounds, strict=True)
        return [build.integer("divui", build.integer("subi", i, lower), step) for i, (lower, _, step) in pairs]

    def iterate(inductions: list[ir.Value], partial: list[ir.Value]) -> list[ir.Value]:
        values = clone_body(body, inductions)
        for n in deferred:
            build.store(values[n], shares[n], cell(inductions))
        return [clone_body(combiners[n], [so_far, values[n]])[0] for n, so_far in zip(carried, partial, strict=True)]

    def fold(inductions: list[ir.Value], partial: list[ir.Value]) -> list[ir.Value]:
        pairs = zip(deferred, partial, strict=True)
        return [clone_body(combiners[n], [so_far, build.load(shares[n], cell(inductions))])[0] for n, so_far in pairs]

    attributes = _attributes_for(op, is_parallel=True)
    results = dict(zip(carried, _nest(bounds, [initial[n] for n in carried], iterate, attributes), strict=True))
    if deferred:
        results |= zip(deferred, _nest(bounds, [initial[n] for n in deferred], fold, {}), strict=True)
    for buffer in shares.values():
        build.dealloc(buffer)
    replace(op, [results[n] for n in range(len(initial))])


@rewrites("scf.forall")
def serialise_forall(op: ir.Operation, symbols: Symbols) -> None:
    body, dynamic = body_of(op), iter(op.operands)
    lowers, uppers, steps = (
        [next(dynamic) if known == build.DYNAMIC else build.index(known) for known in op.attributes[name]]
        for name in ("staticLowerBound", "staticUpperBound", "staticStep")
    )
    outputs = list(dynamic)

    def iterate(inductions: list[ir.Value], tensors: list[ir.Value]) -> list[ir.Value]:
        mapping: ValueMap = {}
        clone_body(body, [*inductions, *tensors], mapping)
        for insertion in ops_in(body_of(terminator_of(body))):
            target = insertion.operands[1]
            operands = [mapping.get(operand, operand) for operand in insertion.operands]
            mapping[target] = build.value("tensor.insert_slice", operands, target.type, **attributes_of(insertion))
        return [mapping[shared] for shared in list(body.arguments)[len(inductions) :]]

    bounds = list(zip(lowers, uppers, steps, strict=True))
    replace(op, _nest(bounds, outputs, iterate, _attributes_for(op, is_parallel=not outputs)))


def restore_parallel_loops(function: ir.Operation) -> None:
    """A marked loop stays in order if it has come to use a stack, or to carry anything but sums."""
    if not any(MARK in op.attributes for op in find(function, "scf.for")):
        return
    promote_slots(function)
    marked = [op for op in find(function, "scf.for") if MARK in op.attributes]
    # Decided before any is rewritten, while the sums of inner loops can still be followed.
    verdicts = [_may_run_at_once(ScfLoop(op)) for op in marked]
    for op, is_parallel in reversed(list(zip(marked, verdicts, strict=True))):
        phases = op.attributes[MARK].value
        del op.attributes[MARK]
        if is_parallel:
            with ir.InsertionPoint(op), op.location:
                replace(op, _in_phases(ScfLoop(op), phases))


def _may_run_at_once(loop: ScfLoop) -> bool:
    if any(str(value.type).startswith("!enzyme.") for value in captured_by(loop.op)):
        return False
    return all(isinstance(value.type, ir.FloatType) and is_sum(loop, n) for n, value in enumerate(loop.carried))


def _in_phases(loop: ScfLoop, phases: int) -> list[ir.Value]:
    lower, upper, step = loop.bounds
    if phases == 1:
        return _parallel(loop, (lower, upper, step), loop.initial)

    def run_phase(phase: ir.Value, sums: list[ir.Value]) -> list[ir.Value]:
        start = build.integer("addi", lower, build.integer("muli", phase, step))
        return _parallel(loop, (start, upper, build.integer("muli", step, phases)), sums)

    return build.fold(build.index(0), build.index(phases), loop.initial, run_phase)


def _parallel(loop: ScfLoop, bounds: Sequence[ir.Value], initial: Sequence[ir.Value]) -> list[ir.Value]:
    sums = build.types_of(initial)
    op = build.op("scf.parallel", [*bounds, *initial], sums, 1, operandSegmentSizes=build.segments(1, 1, 1, len(sums)))
    with ir.InsertionPoint(body := build.add_block(op, [loop.induction.type])):
        nothing = [build.constant(type_, -0.0) for type_ in sums]  # Adding +0.0 would change a -0.0.
        reduction = build.op("scf.reduce", clone_body(loop.body, [*body.arguments, *nothing]), [], len(sums))
    for region, type_ in enumerate(sums):
        with ir.InsertionPoint(combiner := build.add_block(reduction, [type_, type_], region)):
            build.op("scf.reduce.return", [build.value("arith.addf", list(combiner.arguments), type_)])
    return list(op.results)
