"""Structured ops on tensors whose iterations meet only in sums, maxima and minima.

The adjoint is one more generic over the same loops. It reads the adjoints of the results where the op wrote, runs the
body again and reverses it, and adds to the adjoints of the operands where the op read:

    R[r(i)] += f(X[x(i)])        reverses to        dX[x(i)] += f'(X[x(i)]) * dR[r(i)]

A maximum or a minimum is a sum in which one iteration counts. A generic before that one finds the winner of each cell.
"""

from __future__ import annotations

from itertools import compress

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import filled, with_scalar, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.traversal import captured_by, defining_op, has_uses
from enzyme_mlir.rules.linalg.builders import Indexed, along, counter, empty_like, generic
from enzyme_mlir.rules.linalg.structured import Operand, Output, Structured, Update, plain_loops
from enzyme_mlir.rules.loops.extremes import NO_WINNER, candidate_of, candidate_wins
from enzyme_mlir.support.errors import DifferentiationError

_COST_OF_READING = 2


def forward(nest: Structured, sweep: ForwardSweep) -> None:
    """One generic computes the results and their tangents."""
    inputs, outputs = nest.inputs, nest.outputs
    dual_inputs = [sweep.is_dual(each.element) for each in inputs]
    dual_outputs = [sweep.is_dual(each.element) or sweep.is_dual(each.result) for each in outputs]

    def first_tangent(output: Output) -> ir.Value:
        is_overwritten = output.is_covered and not has_uses(output.element)
        return empty_like(sweep.primal(output.value)) if is_overwritten else sweep.tangent_or_zero(output.value)

    def body(read: list[ir.Value], written: list[ir.Value]) -> list[ir.Value]:
        sweep.unpack([each.element for each in inputs], dual_inputs, read)
        sweep.unpack([each.element for each in outputs], dual_outputs, written)
        sweep.run(nest.body, repeats=True)
        return sweep.pack([each.yielded for each in outputs], dual_outputs)

    sources = [(sweep.primal(each.value), each.indexing) for each in inputs]
    sources += [(sweep.tangent_or_zero(each.value), each.indexing) for each in compress(inputs, dual_inputs)]
    targets = [(sweep.primal(each.value), each.indexing) for each in outputs]
    targets += [(first_tangent(each), each.indexing) for each in compress(outputs, dual_outputs)]
    sweep.unpack(list(nest.op.results), dual_outputs, generic(sources, targets, body).results)


def reverse(nest: Structured, sweep: ReverseSweep) -> None:
    seeds = [
        _Seed(nest, output, d, sweep) for output in nest.outputs if (d := sweep.take_adjoint(output.result)) is not None
    ]
    if not seeds:
        return
    captured = [Operand(value, along([], nest.loop_count), value) for value in captured_by(nest.op)]
    read = [*nest.inputs, *(output for output in nest.outputs if output.is_covered), *captured]
    if wanted := [each for each in read if sweep.has_adjoint(each.element) and sweep.has_adjoint(each.value)]:
        for operand, adjoint in zip(wanted, _adjoints(nest, seeds, wanted, sweep), strict=True):
            is_scalar = not operand.is_array
            sweep.accumulate(
                operand.value, build.value("tensor.extract", [adjoint], operand.value.type) if is_scalar else adjoint
            )
    for seed in seeds:
        if seed.update is not Update.ASSIGN and sweep.has_adjoint(seed.output.value):
            sweep.accumulate(seed.output.value, seed.of_initial_value())


class _Seed:
    """The adjoint of one result, and how an iteration takes its share."""

    def __init__(self, nest: Structured, output: Output, adjoint: ir.Value, sweep: ReverseSweep) -> None:
        self._nest, self._sweep = nest, sweep
        self.output, self.adjoint, self.update = output, adjoint, nest.update_of(output)
        if self.update is Update.RECURRENCE:  # The op was regular until its body was simplified.
            raise DifferentiationError(
                nest.op.location, f"cannot reverse the reduction in this '{nest.op.name}'", hint="canonicalize it first"
            )
        self._winners = None
        if self.update is Update.EXTREME:
            meeting = [loop for loop in range(nest.loop_count) if loop not in plain_loops(output.indexing)]
            self._extents = {loop: nest.extent(loop, sweep.size) for loop in meeting}
            self._winners = self._find_winners()

    def sources(self) -> list[Indexed]:
        """What `share` reads."""
        return [(each, self.output.indexing) for each in (self.adjoint, self._winners) if each is not None]

    def share(self, adjoint: ir.Value, winner: ir.Value | None = None) -> tuple[ir.Value, ir.Value]:
        """A value of the body, and its adjoint."""
        if winner is None:
            return self.output.yielded, adjoint
        candidate = candidate_of(self.output.element, self.output.yielded)
        return candidate, build.select(build.compare("eq", winner, self._iteration()), adjoint, zero(adjoint.type))

    def of_initial_value(self) -> ir.Value:
        if self._winners is None:
            return self.adjoint

        def body(read: list[ir.Value], written: list[ir.Value]) -> list[ir.Value]:
            adjoint, winner = read
            return [build.select(build.compare("eq", winner, NO_WINNER), adjoint, zero(adjoint.type))]

        cells = ir.AffineMap.get_identity(self.adjoint.type.rank)
        return generic(
            [(self.adjoint, cells), (self._winners, cells)], [(empty_like(self.adjoint), cells)], body
        ).result

    def _iteration(self) -> ir.Value:
        """A number that tells apart the iterations that meet in one cell."""
        number = build.index(0)
        for loop, extent in self._extents.items():
            number = build.integer("addi", build.integer("muli", number, extent), counter(loop))
        return number

    def _find_winners(self) -> ir.Value:
        nest, sweep, output = self._nest, self._sweep, self.output
        others = [each for each in nest.operands if each is not output]

        def body(read: list[ir.Value], written: list[ir.Value]) -> list[ir.Value]:
            extreme, winner = written
            values = {value: sweep.primal(value) for value in captured_by(nest.op)}
            values |= {each.element: element for each, element in zip([*others, output], [*read, extreme], strict=True)}
            clone_body(nest.body, [values[argument] for argument in nest.body.arguments], values)
            wins = candidate_wins(output.element, output.yielded, values.__getitem__, sweep.task)
            return [values[output.yielded], build.select(wins, self._iteration(), winner)]

        type_ = with_scalar(output.value.type, ir.IndexType.get())
        nobody = filled(type_, NO_WINNER, sweep.dynamic_sizes(output.value))
        sources = [(sweep.primal(each.value), each.indexing) for each in others]
        targets = [(sweep.primal(output.value), output.indexing), (nobody, output.indexing)]
        return generic(sources, targets, body, lambda loop: nest.extent(loop, sweep.size)).results[1]


def _adjoints(nest: Structured, seeds: list[_Seed], wanted: list[Operand], sweep: ReverseSweep) -> list[ir.Value]:
    """A tensor for each of the `wanted` operands; for a scalar, one of rank 0."""
    kept = [output for output in nest.outputs if _is_cheaper_to_read(output, nest)]
    sources = [(sweep.primal(each.value), each.indexing) for each in nest.operands]
    sources += [(sweep.primal(each.result), each.indexing) for each in kept]
    sources += [source for seed in seeds for source in seed.sources()]

    def destination(operand: Operand) -> ir.Value:
        if not operand.is_array:
            return zero(ir.RankedTensorType.get([], operand.value.type))
        return empty_like(operand.value, sweep.size) if operand.is_covered else sweep.zero(operand.value)

    def body(read: list[ir.Value], totals: list[ir.Value]) -> list[ir.Value]:
        # No partial derivative looks at a running sum or extreme, so the initial value will do for it.
        elements = iter(read)
        arguments = [next(elements) for _ in nest.operands]
        with sweep.collecting(captured_by(nest.op)) as terms, sweep.replay(nest.body, arguments) as again:
            again.primals.update({output.yielded: next(elements) for output in kept})
            shares = [seed.share(*(next(elements) for _ in seed.sources())) for seed in seeds]
            of_arguments = sweep.reverse_block(nest.body, shares)
        terms |= dict(zip(nest.body.arguments, of_arguments, strict=True))
        return [
            sweep.or_zero(
                each.element, sweep.arithmetic.add(None if each.is_covered else total, terms.get(each.element))
            )
            for each, total in zip(wanted, totals, strict=True)
        ]

    targets = [(destination(each), each.indexing) for each in wanted]
    return list(generic(sources, targets, body, lambda loop: nest.extent(loop, sweep.size)).results)


def _is_cheaper_to_read(output: Output, nest: Structured) -> bool:
    """Whether a partial that uses what the body yields, as that of `exp` does, had better read it from the result."""
    step = defining_op(output.yielded)
    return output.is_covered and step is not None and step.block == nest.body and model_of(step).cost > _COST_OF_READING
