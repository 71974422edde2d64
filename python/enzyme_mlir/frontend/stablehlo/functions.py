"""A module of ours, from one of jaxlib's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from mlir import ir

import enzyme_mlir.frontend.stablehlo.ops  # noqa: F401 (it fills the table)
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.frontend.stablehlo.buffers import put_loops_on_buffers
from enzyme_mlir.frontend.stablehlo.graph import Graphs, Op
from enzyme_mlir.frontend.stablehlo.lowering import located
from enzyme_mlir.frontend.stablehlo.ops.control import copy_op
from enzyme_mlir.frontend.stablehlo.scalars import kind_of
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import body_of, ops_in, walk
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.prepare.ties import keeping_ties

_SAFE = {"func.func", "func.call", "func.return", "enzyme.autodiff", "enzyme.fwddiff"}
_UNCLAMPED = ("real_dynamic_slice", "dynamic_gather", "dynamic_pad", "dynamic_reduce_window")
_SYMBOL = re.compile(r'@(?:"((?:[^"\\]|\\.)*)"|([\w$.]+))')


def translate(source: Any) -> ir.Module:
    """Its public functions keep their names and types. A private one is kept only if it could not be inlined."""
    module, graphs = ir.Module.create(), Graphs(source)
    read = {
        number: graphs.read(op)
        for number, op in enumerate(graphs.ops)
        if not op.name.startswith("sdy.") and not _is_private(op)
    }
    numbers = {op.attributes["sym_name"].value: n for n, op in enumerate(graphs.ops) if _is_private(op)}
    for op in (pending := list(read.values())):
        for number in (numbers[name] for name in _symbols_in(op) if name in numbers):
            if number not in read:
                read[number] = graphs.read(graphs.ops[number])
                pending.append(read[number])
    for _, op in sorted(read.items()):
        if not op.is_foreign:
            raise op.refuse("must be inside a function")
        with ir.InsertionPoint(module.body), located(op):
            copy_op(op)
            if op.name == "func.func" and op.blocks:
                mark_unsigned(ops_in(body_of(module.operation))[-1], op)
    ops = (inner for op in read.values() for inner in op.walk())
    finish(
        module, is_clamped=all(op.name in _SAFE if op.is_foreign else not op.name.endswith(_UNCLAMPED) for op in ops)
    )
    return module


def finish(module: ir.Module, *, is_clamped: bool = True) -> None:
    """The last steps, once every function is there. If its indices are clamped, static shapes need no bounds checks."""
    verify(module.operation)
    types = (value.type for op in walk(module.operation) for value in (*op.operands, *op.results))
    if is_clamped and all(each.has_static_shape for each in types if isinstance(each, ir.RankedTensorType)):
        marks.IN_BOUNDS.put(module.operation)
    put_loops_on_buffers(module.operation)
    with keeping_marks(module.operation), keeping_ties(module.operation):
        run_passes(module.operation, "cse,int-range-optimizations")  # A loop's range settles the clamps of its indices.


def mark_unsigned(function: ir.Operation, source: Op, skipped: int = 0) -> None:
    """Tell Python which arguments and results are unsigned. The function lacks the first `skipped` of the source's."""
    (block,) = source.blocks
    values = [*block.arguments[skipped:], *block.end.operands]
    if positions := [number for number, value in enumerate(values) if value.dtype and kind_of(value.dtype) == "u"]:
        marks.UNSIGNED.put(function, ir.DenseI64ArrayAttr.get(positions))


def _is_private(op: Any) -> bool:
    return "sym_visibility" in op.attributes and op.attributes["sym_visibility"].value == "private"


def _symbols_in(op: Op) -> Iterator[str]:
    for attribute in (each for inner in op.walk() if inner.is_foreign for each in inner.attributes.values()):
        yield from (quoted or bare for quoted, bare in _SYMBOL.findall(str(attribute)))
