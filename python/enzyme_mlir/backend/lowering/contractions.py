"""Contractions: `linalg` ops of the form `C += A * B` on buffers, such as matrix products and convolutions.

Where every index is linear in the loops, a function of the run-time system can run the whole op in tiles of registers
(`runtime/contraction/`). It is given each loop's extent, and how far a step of that loop moves in each operand:

    y[f, w] += k[f, i] * x[2 * w + i]        f: (F, I, 0, W)     w: (W, 0, 2, 1)     i: (I, 1, 1, 0)

C must be apart from A and B. So the call is guarded, with the op as its fallback:

    scf.if %operands_are_apart_and_work_is_large { call @contract(a, b, c, loops) } else { linalg.generic ... }
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.abi import is_plain_buffer
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.runtime import CONTRACTIONS
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir import build
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import constant_of

_LEAST_WORK = 4096
"""Multiplications below which a call costs more than it saves."""
_MOST_WORK = 1 << 29
"""Multiplications from which BLAS is as fast."""
_LEAST_SIDE = 3
"""With fewer rows, columns or steps of depth, moving the matrices costs more than multiplying them."""
_MOST_LOOPS = 16


def is_contraction(op: ir.Operation) -> bool:
    """Whether a `linalg.generic` is `C += A * B` on strided buffers of f32 or f64, whatever its indices."""
    return (
        structured.is_product(op)
        and all(isinstance(each.type, ir.MemRefType) and is_plain_buffer(each.type) for each in op.operands)
        and str(op.operands[0].type.element_type) in CONTRACTIONS
    )


def call_contractions(module: ir.Operation, settings: Settings, *, rivals_blas: bool) -> None:
    """Give each contraction that may be a large matrix product a guarded call.

    Plain matrices are left to the BLAS, if there is one. If our code `rivals_blas`, only the largest are.
    """
    chosen = [op for op in structured.generics(module) if may_be_large_product(op)]
    chosen = [op for op in chosen if settings.blas is None or not _suits_blas(op, _MOST_WORK * rivals_blas)]
    symbols = Symbols(module)
    for op in chosen:
        with ir.InsertionPoint(op), op.location:
            _call(op, symbols, settings.threads)
    if chosen:
        run_passes(module, "canonicalize")  # With static shapes, no fallback is left.


def _sides(steps: list[structured.Steps]) -> list[list[int]]:
    """The loops of the rows, of the columns, and of the depth."""
    in_a, in_b, in_c = ({loop for axis in each for loop in axis} for each in steps)
    return [sorted(in_c - in_b), sorted(in_c - in_a), sorted((in_a | in_b) - in_c)]


def may_be_large_product(op: ir.Operation) -> bool:
    """Whether it is a contraction that, for all that its types show, has the size to repay a call."""
    if not is_contraction(op):
        return False
    steps, extents = structured.steps_of(op), [each or _LEAST_WORK for each in structured.static_extents(op)]
    if steps is None or len(extents) > _MOST_LOOPS or prod(extents) < _LEAST_WORK:
        return False
    return all(prod(extents[loop] for loop in side) >= _LEAST_SIDE for side in _sides(steps))


def _suits_blas(op: ir.Operation, least_work: int) -> bool:
    steps, extents = structured.steps_of(op), structured.static_extents(op)
    if steps is None or not structured.has_plain_indices(op):
        return False
    # Each matrix needs a unit stride, which it lacks if a batch runs along the last axis.
    sides, last = _sides(steps), [loops[-1] for loops in structured.loops_of(op)]
    is_plain = all(len(side) == 1 for side in sides) and all([loop] in sides for loop in last)
    return is_plain and prod(each or _MOST_WORK for each in extents) >= least_work


def _call(op: ir.Operation, symbols: Symbols, threads: bool) -> None:
    steps = structured.steps_of(op)
    assert steps is not None
    sides, clearing = _sides(steps), _clearing_before(op)
    operands, sizes = [*map(Operand, op.operands)], structured.extents_of(op)
    are_wide = [build.compare("uge", fold("muli", [sizes[loop] for loop in side]), _LEAST_SIDE) for side in sides]
    with instead_of(op, operands, sizes, are_wide):
        table = []
        for loop, size in enumerate(sizes):
            table += [size, *(each.step(its_steps, loop) for each, its_steps in zip(operands, steps, strict=True))]
        loops = _array_of(table)
        arrays = [each.view([], {}) for each in (*operands, Operand(loops))]
        flags = [build.constant(ir.IntegerType.get_signless(1), flag) for flag in (clearing is not None, threads)]
        symbols.call(CONTRACTIONS[str(op.operands[0].type.element_type)], [*arrays, build.index(len(sizes)), *flags])
    if clearing is not None:
        clearing.move_before(op)


def _array_of(numbers: list[ir.Value]) -> ir.Value:
    """One store of a vector is quicker to compile than a store for each number."""
    word, count = ir.IntegerType.get_signless(64), [len(numbers)]
    array = build.alloc(ir.MemRefType.get(count, word), on_stack=True)
    words = [build.cast_index(number, word) for number in numbers]
    vector = build.value("vector.from_elements", words, ir.VectorType.get(count, word))
    build.op("vector.store", [vector, array, build.index(0)])
    return array


def _clearing_before(op: ir.Operation) -> ir.Operation | None:
    """The op that fills a fresh C with zeros for this one alone, if the contraction can overwrite C instead."""
    fill, loops = structured.fill_before(op, op.operands[2]), structured.loops_of(op)[2]
    filler = structured.filler_of(fill)
    is_cleared = filler is not None and str(constant_of(filler)) == "0.0"
    return fill if is_cleared and None not in loops and len({*loops}) == len(loops) else None


class Operand:
    """One of A, B and C, with its size and its stride along each axis. `loops` gives the axes other names."""

    def __init__(self, buffer: ir.Value, loops: Sequence[int | None] | None = None) -> None:
        self.buffer = buffer
        self.offset, sizes, strides = build.layout_of(buffer)
        names = range(len(sizes)) if loops is None else loops
        self.sizes: dict[int | None, ir.Value] = dict(zip(names, sizes, strict=True))
        self.strides: dict[int | None, ir.Value] = dict(zip(names, strides, strict=True))

    def step(self, steps: structured.Steps, loop: int) -> ir.Value:
        """How many cells one iteration of a loop moves on."""
        moves = [
            build.integer("muli", self.strides[axis], each[loop]) for axis, each in enumerate(steps) if loop in each
        ]
        return fold("addi", [build.index(0), *moves])

    def start(self) -> ir.Value:
        """The address of the first cell, counted in cells."""
        address = build.value("memref.extract_aligned_pointer_as_index", [self.buffer], self.offset.type)
        cells = build.integer("divui", address, size_of(self.buffer.type.element_type))
        return build.integer("addi", cells, self.offset)

    def reach(self, pitch: ir.Value | None = None) -> ir.Value:
        """How many cells lie from the first to the last; given a pitch, in memory that is wrapped at that length."""
        reach = build.index(1)
        for loop, stride in self.strides.items():
            step = stride if pitch is None else build.integer("remui", stride, pitch)
            distance = build.integer("muli", build.integer("subi", self.sizes[loop], 1), step)
            reach = build.integer("addi", reach, distance)
        return reach

    def view(self, loops: Sequence[int], counters: dict[int, ir.Value]) -> ir.Value:
        """The matrix or vector along `loops`, at these counters of the other loops."""
        offset, unknown = self.offset, [build.DYNAMIC] * len(loops)
        for loop, counter in counters.items():
            if loop in self.strides:
                offset = build.integer("addi", offset, build.integer("muli", counter, self.strides[loop]))
        type_ = ir.MemRefType.get(
            unknown, self.buffer.type.element_type, ir.StridedLayoutAttr.get(build.DYNAMIC, unknown)
        )
        sizes, strides = ([table[loop] for loop in loops] for table in (self.sizes, self.strides))
        return build.reinterpret(self.buffer, type_, offset, sizes, strides)


def fold(name: str, values: Sequence[ir.Value]) -> ir.Value:
    """Combine values with a binary integer op."""
    return functools.reduce(functools.partial(build.integer, name), values)


def _are_apart(one: Operand, other: Operand) -> ir.Value:
    """One ends before the other starts, or they keep to different columns, as two blocks of one matrix may."""
    strides = [*one.strides.values(), *other.strides.values()]
    pitch = fold("maxsi", [build.index(1), *strides])
    starts = one.start(), other.start()

    def is_past(first: Operand, distance: ir.Value) -> tuple[ir.Value, ir.Value]:
        wrapped = build.integer("remui", build.integer("addi", build.integer("remsi", distance, pitch), pitch), pitch)
        return build.compare("sge", distance, first.reach()), build.compare("sge", wrapped, first.reach(pitch))

    after, beside_after = is_past(one, build.integer("subi", *reversed(starts)))
    before, beside_before = is_past(other, build.integer("subi", *starts))
    apart = fold("ori", [after, before, build.integer("andi", beside_after, beside_before)])
    return fold("andi", [apart, *(build.compare("sge", stride, 0) for stride in strides)])


@contextmanager
def instead_of(
    op: ir.Operation, operands: Sequence[Operand], sizes: Sequence[ir.Value], conditions: Sequence[ir.Value] = ()
) -> Iterator[None]:
    """Build what runs instead of `op` if these sizes make enough work, C is apart, and the `conditions` hold."""
    *factors, c = operands
    conditions = [build.compare("uge", fold("muli", sizes), _LEAST_WORK), *conditions]
    conditions += [_are_apart(c, factor) for factor in factors if may_alias(c.buffer, factor.buffer)]
    choice = build.op("scf.if", [fold("andi", conditions)], [], 2)
    with ir.InsertionPoint(build.add_block(choice)):
        yield
        build.op("scf.yield")
    with ir.InsertionPoint(build.add_block(choice, region=1)):
        op.move_before(build.op("scf.yield"))
