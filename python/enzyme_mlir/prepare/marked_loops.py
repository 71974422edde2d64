"""Getting loops that ask for checkpoints through preparation, and into the shape that checkpointing wants."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_body, create_like, replace
from enzyme_mlir.ir.control import LOOPS, SEQUENTIAL_LOOPS
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, find, walk
from enzyme_mlir.prepare.renewed_buffers import keep_renewed_buffers
from enzyme_mlir.tape.checkpoints import checkpointing_of, is_set


def refuse_stray_marks(function: ir.Operation) -> None:
    """Refuse an op without regions that asks for checkpoints, before it is inlined or folded away."""
    for op in walk(function):
        if not len(op.regions) and len(op.attributes):
            checkpointing_of(op)


@contextmanager
def keeping_marks(function: ir.Operation) -> Iterator[None]:
    """Keep the marks of loops while MLIR's passes run. They drop a rebuilt loop's attributes, but not its location."""
    riders: dict[str, tuple[ir.Location, dict[marks.Mark, ir.Attribute]]] = {}
    for op in walk(function):
        if len(op.regions) and (found := {mark: mark.of(op) for mark in marks.OF_LOOPS if mark.is_on(op)}):
            checkpointing_of(op)  # Refuses malformed ones, even if the loop is about to fold away.
            if marks.NO_MINCUT in found and not is_set(op, marks.NO_MINCUT):
                del found[marks.NO_MINCUT], op.attributes[marks.NO_MINCUT]
            rider = ir.Location.name(f"marked loop {len(riders)}", op.location)
            riders[str(rider)] = (op.location, found)
            op.location = rider
    yield
    for op in walk(function) if riders else ():
        if op.location.is_a_name() and str(op.location) in riders:
            op.location, found = riders[str(op.location)]
            if op.name in LOOPS:
                for name, attribute in found.items():
                    op.attributes[name] = attribute


def shape_for_checkpoints(function: ir.Operation, symbols: Symbols, *, unmarked_too: bool) -> None:
    """Rewrite each loop that may be checkpointed, so that one step is one block and can be run again."""
    for loop in reversed(find(function, *SEQUENTIAL_LOOPS)):
        if unmarked_too or checkpointing_of(loop):
            keep_renewed_buffers(_rotate(loop) if loop.name == "scf.while" else loop, symbols)


def _rotate(loop: ir.Operation) -> ir.Operation:
    """Make a whole step one block: `before; (after; before)*` becomes `before; while (flag) { after; before }`.

    The new loop carries the flag first, and its `before` block only passes on what it is given.
    """
    before, after = blocks_in(loop)
    results = build.types_of(loop.results)
    with ir.InsertionPoint(loop), loop.location:
        rotated = create_like(loop, clone_body(before, list(loop.operands)), results)
        with ir.InsertionPoint(test := build.add_block(rotated, build.types_of(rotated.operands), 0)):
            build.op("scf.condition", test.arguments)
        with ir.InsertionPoint(step := build.add_block(rotated, results, 1)):
            build.op("scf.yield", clone_body(before, clone_body(after, list(step.arguments))))
    replace(loop, list(rotated.results))
    return rotated
