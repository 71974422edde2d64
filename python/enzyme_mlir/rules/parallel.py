"""Parallel loops are differentiated as counted loops that bear a mark, and become parallel again afterwards.

The mark `enzyme.parallel = K` says that iterations at least K apart may run at once. A user's loop has K = 1; `sharing`
decides what its adjoint has. A marked loop carries only sums. For any other reduction it writes each iteration's share
to a buffer, which a plain loop then folds; and the tensors that its iterations fill together are buffers while it runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites, terminators
from enzyme_mlir.interfaces.values import Arithmetic, filled, is_continuous
from enzyme_mlir.prepare.callgraph import callees_first, named_by
from enzyme_mlir.rules.bufferization import read_tensor, write_tensor
from enzyme_mlir.rules.cells import ATOMICS
from enzyme_mlir.rules.counted import ScfLoop
from enzyme_mlir.rules.loop_schedule import is_sum
from enzyme_mlir.rules.memref import is_atomic_sum
from enzyme_mlir.rules.slices import Slice
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import ValueMap, attributes_of, clone_body, replace
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import (
    ancestors,
    blocks_in,
    body_of,
    captured_by,
    find,
    has_uses,
    ops_in,
    terminator_of,
)
from enzyme_mlir.tape import encoding, marks
from enzyme_mlir.tape.slots import promote_slots

Bounds = Sequence[tuple[ir.Value, ir.Value, ir.Value]]
Step = Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]]

_MOST_CHUNKS = 256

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


def _attributes_for(op: ir.Operation, symbols: Symbols) -> dict[str, ir.Attribute]:
    """A loop runs in order if a derivative would have to repeat the order of its atomics, or of its callees'."""
    ours = {name: value for name, value in attributes_of(op).items() if name.startswith("enzyme.")}
    reached = [op, *(symbols[name] for name in callees_first(named_by(op), lambda name: named_by(symbols[name])))]
    atomics = [each for holder in reached for each in find(holder, *ATOMICS, "enzyme.affine_atomic_rmw")]
    is_ordered = any(has_uses(atomic.result) or not is_atomic_sum(atomic) for atomic in atomics)
    return ours if is_ordered else ours | marks.parallel(1)


def _adds(combiner: ir.Block) -> bool:
    inner = ops_in(combiner)
    if len(inner) != 2 or inner[0].name != "arith.addf":
        return False
    return {*inner[0].operands} == {*combiner.arguments} and inner[1].operands[0] == inner[0].result


def _fits_in_buffer(type_: ir.Type) -> bool:
    if isinstance(type_, ir.VectorType):
        return is_continuous(type_) and not type_.scalable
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

    attributes = _attributes_for(op, symbols)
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
    buffers = dict(zip(list(body.arguments)[len(lowers) :], map(_buffer_with, outputs), strict=True))

    def iterate(inductions: list[ir.Value], _: list[ir.Value]) -> list[ir.Value]:
        mapping: ValueMap = {}
        clone_body(body, [*inductions, *outputs], mapping)  # To see what another iteration inserts would be a race.
        for insertion in ops_in(body_of(terminator_of(body))):
            part, target, *_ = insertion.operands
            with Slice(insertion).each_cell(mapping.get(part, part), lambda n: mapping.get(n, n)) as (element, indices):
                build.store(element, buffers[target], indices)
        return []

    _nest(list(zip(lowers, uppers, steps, strict=True)), [], iterate, _attributes_for(op, symbols))
    results = [*map(read_tensor, buffers.values())]
    for buffer in buffers.values():
        build.dealloc(buffer)
    replace(op, results)


def _buffer_with(tensor: ir.Value) -> ir.Value:
    type_ = tensor.type
    if encoding.size_of(type_.element_type) is None or type_.encoding is not None:
        message = f"cannot keep the '{type_}' that this 'scf.forall' shares in a buffer"
        raise DifferentiationError(ir.Location.current, message, hint="use an scf.for")
    buffer = build.alloc(ir.MemRefType.get(type_.shape, type_.element_type), build.dynamic_sizes(tensor))
    write_tensor(tensor, buffer)
    return buffer


def move_sums_to_memory(function: ir.Operation) -> None:
    """Deal the iterations of each outermost marked loop into chunks, which leave their sums in a buffer.

    The loop over the chunks carries nothing, so it stays parallel when a batch turns carried values into tables.
    """
    marked = [op for op in find(function, "scf.for") if marks.PARALLEL in op.attributes and len(op.results)]
    for op in [op for op in marked if not any(marks.PARALLEL in outer.attributes for outer in ancestors(op))]:
        if _may_run_at_once(loop := ScfLoop(op)):
            with ir.InsertionPoint(op), op.location:
                replace(op, _in_chunks(loop))


def _in_chunks(loop: ScfLoop) -> list[ir.Value]:
    span, attributes = loop.span(loop.bounds), attributes_of(loop.op)
    length = build.integer("maxui", build.integer("ceildivui", span.count, _MOST_CHUNKS), 1)
    chunks = [(build.index(0), build.integer("ceildivui", span.count, length), build.index(1))]
    shares = [build.alloc(ir.MemRefType.get([_MOST_CHUNKS], each.type)) for each in loop.initial]

    def run_chunk(at: list[ir.Value], _: list[ir.Value]) -> list[ir.Value]:
        first = build.integer("muli", at[0], length)
        last = build.integer("minui", build.integer("addi", first, length), span.count)
        bounds = [(loop.induction_at(span, first), loop.induction_at(span, last), span.step)]
        sums = _nest(bounds, _no_terms(loop), lambda i, sums: clone_body(loop.body, [*i, *sums]), attributes)
        for total, buffer in zip(sums, shares, strict=True):
            build.store(total, buffer, at)
        return []

    def fold(at: list[ir.Value], sums: list[ir.Value]) -> list[ir.Value]:
        return [_add(total, build.load(buffer, at)) for total, buffer in zip(sums, shares, strict=True)]

    _nest(chunks, [], run_chunk, marks.parallel(attributes[marks.PARALLEL].value))
    results = _nest(chunks, loop.initial, fold, {})
    for buffer in shares:
        build.dealloc(buffer)
    return results


def _no_terms(loop: ScfLoop) -> list[ir.Value]:
    return [filled(each.type, -0.0) for each in loop.initial]  # Adding +0.0 would change a -0.0.


def _add(left: ir.Value, right: ir.Value) -> ir.Value:
    return Arithmetic(fast_math=False).apply("arith.addf", [left, right])


def restore_parallel_loops(function: ir.Operation) -> None:
    """A marked loop stays in order if it has come to use a stack, or to carry anything but sums."""
    if not any(marks.PARALLEL in op.attributes for op in find(function, "scf.for")):
        return
    promote_slots(function)
    marked = [op for op in find(function, "scf.for") if marks.PARALLEL in op.attributes]
    # Decided before any is rewritten, while the sums of inner loops can still be followed.
    verdicts = [_may_run_at_once(ScfLoop(op)) for op in marked]
    for op, is_parallel in reversed(list(zip(marked, verdicts, strict=True))):
        phases = op.attributes[marks.PARALLEL].value
        del op.attributes[marks.PARALLEL]
        if is_parallel:
            with ir.InsertionPoint(op), op.location:
                replace(op, _in_phases(ScfLoop(op), phases))


def _may_run_at_once(loop: ScfLoop) -> bool:
    if any(str(value.type).startswith("!enzyme.") for value in captured_by(loop.op)):
        return False
    return all(_is_number(value.type) and is_sum(loop, n) for n, value in enumerate(loop.carried))


def _is_number(type_: ir.Type) -> bool:
    return is_continuous(type_) and _fits_in_buffer(type_)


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
        reduction = build.op("scf.reduce", clone_body(loop.body, [*body.arguments, *_no_terms(loop)]), [], len(sums))
    for region, type_ in enumerate(sums):
        with ir.InsertionPoint(combiner := build.add_block(reduction, [type_, type_], region)):
            build.op("scf.reduce.return", [_add(*combiner.arguments)])
    return list(op.results)
