"""The `scf` dialect. Counted loops are in `loops`.

A while loop runs `before; (after; before)*`. The first sweep counts the runs of `after`, and the adjoint is a while
loop of the same shape, which undoes a `before`, then an `after` and a `before` that many times.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep, packed_types
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import augment, forward, register, reverse, terminators
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like
from enzyme_mlir.ir.traversal import blocks_in, terminator_of
from enzyme_mlir.rules.checkpointing.reversal import CheckpointedLoop, checkpointed
from enzyme_mlir.rules.families.branches import branches, describe_control_flow

branches("scf.if", "scf.index_switch", "scf.execute_region")
register("scf.while", describe=describe_control_flow)
terminators("scf.yield", "scf.condition")


class WhileLoop:
    def __init__(self, op: ir.Operation) -> None:
        self.before, self.after = blocks_in(op)
        self.initial, self.results = list(op.operands), list(op.results)
        self.tested, self.continued = list(self.before.arguments), list(self.after.arguments)
        self.condition, *self.passed = terminator_of(self.before).operands
        self.yielded = list(terminator_of(self.after).operands)


@forward("scf.while")
def forward_while(op: ir.Operation, sweep: ForwardSweep) -> None:
    _carry_duals(op, sweep, counters=[])


@augment("scf.while")
def augment_while(op: ir.Operation, sweep: FirstSweep) -> None:
    if checkpoints := checkpointed(op, sweep, is_recurrent=True):
        sweep.notes[op] = checkpoints
    else:
        (sweep.notes[op],) = _carry_duals(op, sweep, counters=[build.index(0)])


def _carry_duals(op: ir.Operation, sweep: ForwardSweep, counters: list[ir.Value]) -> list[ir.Value]:
    """Emit the loop, carrying its derivatives and then `counters`, which each run of `after` raises. Returns those."""
    loop = WhileLoop(op)
    entering = [sweep.is_dual(value) for value in loop.tested]
    leaving = [sweep.is_dual(each) or sweep.is_dual(r) for each, r in zip(loop.continued, loop.results, strict=True)]
    initial, results = sweep.pack(loop.initial, entering), packed_types(loop.results, leaving)
    mirror = create_like(op, [*initial, *counters], [*results, *build.types_of(counters)])
    before = build.add_block(mirror, build.types_of(mirror.operands), 0)
    after = build.add_block(mirror, build.types_of(mirror.results), 1)
    with ir.InsertionPoint(before):
        arguments = list(before.arguments)
        sweep.unpack(loop.tested, entering, arguments[: len(initial)])
        sweep.run(loop.before, repeats=True)
        build.op(
            "scf.condition",
            [sweep.primal(loop.condition), *sweep.pack(loop.passed, leaving), *arguments[len(initial) :]],
        )
    with ir.InsertionPoint(after):
        arguments = list(after.arguments)
        sweep.unpack(loop.continued, leaving, arguments[: len(results)])
        sweep.run(loop.after, repeats=True)
        raised = [build.integer("addi", counter, 1) for counter in arguments[len(results) :]]
        build.op("scf.yield", [*sweep.pack(loop.yielded, entering), *raised])
    sweep.unpack(loop.results, leaving, list(mirror.results)[: len(results)])
    return list(mirror.results)[len(results) :]


@reverse("scf.while")
def reverse_while(op: ir.Operation, sweep: ReverseSweep) -> None:
    if isinstance(checkpoints := sweep.first.notes[op], CheckpointedLoop):
        checkpoints.reverse(sweep)
        return
    loop = WhileLoop(op)
    entering = [n for n, value in enumerate(loop.tested) if sweep.has_adjoint(value)]
    leaving = [n for n, value in enumerate(loop.passed) if sweep.has_adjoint(value)]
    adjoints = [sweep.take_adjoint(result) for result in loop.results]
    initial = [sweep.recall(sweep.first.notes[op]), *(sweep.or_zero(loop.results[n], adjoints[n]) for n in leaving)]
    mirror = build.op("scf.while", initial, [initial[0].type, *(loop.tested[n].type for n in entering)], 2)
    before = build.add_block(mirror, build.types_of(mirror.operands), 0)
    after = build.add_block(mirror, build.types_of(mirror.results), 1)
    with ir.InsertionPoint(before):
        remaining, *carried = before.arguments
        adjoints = sweep.reverse_block(loop.before, zip((loop.passed[n] for n in leaving), carried, strict=True))
        passed = [sweep.or_zero(loop.tested[n], adjoints[n]) for n in entering]
        build.op("scf.condition", [build.compare("ne", remaining, 0), remaining, *passed])
    with ir.InsertionPoint(after):
        remaining, *carried = after.arguments
        adjoints = sweep.reverse_block(loop.after, zip((loop.yielded[n] for n in entering), carried, strict=True))
        yielded = [sweep.or_zero(loop.continued[n], adjoints[n]) for n in leaving]
        build.op("scf.yield", [build.integer("subi", remaining, 1), *yielded])
    for position, adjoint in zip(entering, list(mirror.results)[1:], strict=True):
        sweep.accumulate(loop.initial[position], adjoint)
