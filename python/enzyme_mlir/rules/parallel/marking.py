"""A parallel loop as a nest of marked loops, which carry only sums.

For any other reduction each iteration writes its share to a buffer, which a plain loop then folds. The tensors that the
iterations fill together are buffers while the loop runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites, terminators
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone_body, replace
from enzyme_mlir.ir.loops import parallel_mark
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, find, has_uses, ops_in, terminator_of
from enzyme_mlir.rules.families.cells import ATOMICS
from enzyme_mlir.rules.memref import is_atomic_sum
from enzyme_mlir.rules.parallel.slices import Slice
from enzyme_mlir.support.errors import DifferentiationError

Bounds = Sequence[tuple[ir.Value, ir.Value, ir.Value]]
Step = Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]]

terminators("scf.reduce", "scf.reduce.return", "scf.forall.in_parallel")


def nest(
    bounds: Bounds, initial: Sequence[ir.Value], step: Step, attributes: dict[str, ir.Attribute]
) -> list[ir.Value]:
    """One `scf.for` per axis. `step` takes their induction variables and the carried values."""
    if not bounds:
        return list(step([], list(initial)))
    loop = build.op("scf.for", [*bounds[0], *initial], build.types_of(initial), 1, **attributes)
    with ir.InsertionPoint(body := build.add_block(loop, build.types_of([bounds[0][0], *initial]))):
        induction, *carried = body.arguments
        build.op(
            "scf.yield", nest(bounds[1:], carried, lambda inner, values: step([induction, *inner], values), attributes)
        )
    return list(loop.results)


def _attributes_for(op: ir.Operation, symbols: Symbols) -> dict[str, ir.Attribute]:
    """A loop runs in order if a derivative would have to repeat the order of its atomics, or of its callees'."""
    ours = {name: value for name, value in attributes_of(op).items() if name.startswith("enzyme.")}
    reached = [op, *(symbols[name] for name in callees_first(named_by(op), lambda name: named_by(symbols[name])))]
    atomics = [each for holder in reached for each in find(holder, *ATOMICS, "enzyme.affine_atomic_rmw")]
    is_ordered = any(has_uses(atomic.result) or not is_atomic_sum(atomic) for atomic in atomics)
    return ours if is_ordered else ours | parallel_mark(1)


def _adds(combiner: ir.Block) -> bool:
    inner = ops_in(combiner)
    if len(inner) != 2 or inner[0].name != "arith.addf":
        return False
    return {*inner[0].operands} == {*combiner.arguments} and inner[1].operands[0] == inner[0].result


def fits_in_buffer(type_: ir.Type) -> bool:
    if isinstance(type_, ir.VectorType):
        return is_continuous(type_) and not type_.scalable
    return isinstance(type_, ir.IndexType | ir.ComplexType) or (
        isinstance(type_, ir.FloatType | ir.IntegerType) and type_.width >= 8
    )


@rewrites("scf.parallel")
def serialise_parallel(op: ir.Operation, symbols: Symbols) -> None:
    """Replace an `scf.parallel` with a nest of marked loops."""
    body, operands = body_of(op), list(op.operands)
    rank = len(body.arguments)
    bounds = list(zip(operands[:rank], operands[rank : 2 * rank], operands[2 * rank : 3 * rank], strict=True))
    initial, combiners = operands[3 * rank :], blocks_in(terminator_of(body))
    deferred = [n for n, each in enumerate(combiners) if not _adds(each) and fits_in_buffer(initial[n].type)]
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
    results = dict(zip(carried, nest(bounds, [initial[n] for n in carried], iterate, attributes), strict=True))
    if deferred:
        results |= zip(deferred, nest(bounds, [initial[n] for n in deferred], fold, {}), strict=True)
    for buffer in shares.values():
        build.dealloc(buffer)
    replace(op, [results[n] for n in range(len(initial))])


@rewrites("scf.forall")
def serialise_forall(op: ir.Operation, symbols: Symbols) -> None:
    """Replace an `scf.forall` with a nest of marked loops, which fill buffers in place of its shared tensors."""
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

    nest(list(zip(lowers, uppers, steps, strict=True)), [], iterate, _attributes_for(op, symbols))
    results = [*map(build.read_tensor, buffers.values())]
    for buffer in buffers.values():
        build.dealloc(buffer)
    replace(op, results)


def _buffer_with(tensor: ir.Value) -> ir.Value:
    type_ = tensor.type
    if cell_size_of(type_.element_type) is None or type_.encoding is not None:
        message = f"cannot keep the '{type_}' that this 'scf.forall' shares in a buffer"
        raise DifferentiationError(ir.Location.current, message, hint="use an scf.for")
    buffer = build.alloc(ir.MemRefType.get(type_.shape, type_.element_type), build.dynamic_sizes(tensor))
    build.write_tensor(tensor, buffer)
    return buffer
