"""Adding nodes for arithmetic, a whole expression at a time.

The graph needs no node for a value that only the next operation uses. We keep such a value as *terms*, which pair an
id with a partial derivative, and apply the chain rule at once:

    t = a * a + 1          t: (A, 2 a)                  no node
    y = b / sqrt(t)        y: (A, ...), (B, ...)        one node, where each operation alone would make four
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.frontend.clang.recording import labels
from enzyme_mlir.frontend.clang.recording.labels import FLOATS, Holds, Recording
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.ir import build, llvm

Terms = dict[tuple[ir.Value, Holds], ir.Value]
"""From the label and the kind of each float that a value depends on, to the partial derivative by it."""

_MOST_TERMS = 4
"""The chain rule costs a product for each term, so a long expression is cut."""


def itself(label: ir.Value, type_: ir.Type) -> Terms:
    """The terms of a float that has a node."""
    return {(label, FLOATS[type_.width]): build.constant(ir.F64Type.get(), 1)}


def chained(operands: Sequence[tuple[Terms, ir.Value]]) -> Terms:
    """Build the terms of a result, from those of each operand and the partial derivative by that operand."""
    terms: Terms = {}
    for inner, outer in operands:
        for source, partial in inner.items():
            product = _times(partial, outer)
            terms[source] = (
                build.value("arith.addf", [terms[source], product], outer.type) if source in terms else product
            )
    return terms


def _times(left: ir.Value, right: ir.Value) -> ir.Value:
    """As in the sweeps, zero times anything is zero."""
    zero = llvm.zero(left.type)
    has_zero = build.integer("ori", compare("OEQ", left, zero), compare("OEQ", right, zero))
    return build.select(has_zero, zero, build.value("arith.mulf", [left, right], left.type))


def can_wait(terms: Terms) -> bool:
    """Whether the terms are few enough to be carried on."""
    return len(terms) <= _MOST_TERMS


def add_node(terms: Terms, type_: ir.Type, recording: Recording) -> ir.Value:
    """Build the node of a float, and return its label. A node has two operands, so each further one takes another."""
    holds, one = FLOATS[type_.width], build.constant(ir.F64Type.get(), 1)
    operands = [(labels.id_in(label), kind, partial) for (label, kind), partial in terms.items()]
    nothing = (build.constant(llvm.integer(32), 0), holds, one)
    left, right, *others = *operands, *[nothing] * (2 - len(operands))
    id_ = recording.id("operation", holds, *left, *right)
    for operand in others:
        id_ = recording.id("operation", holds, id_, holds, one, *operand)
    return labels.label_with(id_, type_)
