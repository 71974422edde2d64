"""Ops that run at most one of their regions, once, chosen by their operands."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep, packed_types
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like
from enzyme_mlir.ir.control import flows_of
from enzyme_mlir.ir.traversal import terminator_of


def branches(*names: str) -> None:
    register(*names, describe=describe_control_flow, forward=_forward, augment=_forward, reverse=_reverse)


def describe_control_flow(op: ir.Operation, facts: Facts) -> None:
    """For any op whose flow of values `ir/control.py` knows."""
    for source, target in flows_of(op):
        facts.forwards([source], [target])


def _arms(op: ir.Operation, mirror: ir.Operation) -> list[tuple[ir.Block, ir.Block]]:
    """Each block of `op`, and a new one in the same region of `mirror`."""
    return [
        (block, build.add_block(mirror, region=n)) for n, region in enumerate(op.regions) for block in region.blocks
    ]


def _forward(op: ir.Operation, sweep: ForwardSweep) -> None:
    results = list(op.results)
    dual = [sweep.is_dual(result) for result in results]
    mirror = create_like(op, [sweep.primal(operand) for operand in op.operands], packed_types(results, dual))
    for block, target in _arms(op, mirror):
        with ir.InsertionPoint(target):
            sweep.run(block)
            last = terminator_of(block)
            build.op(last.name, sweep.pack(list(last.operands), dual))
    sweep.unpack(results, dual, mirror.results)


def _reverse(op: ir.Operation, sweep: ReverseSweep) -> None:
    """Take the branch that the primal took, and run it backwards."""
    adjoints = [sweep.take_adjoint(result) for result in op.results]
    mirror = create_like(op, [sweep.primal(operand) for operand in op.operands], [])
    for block, target in _arms(op, mirror):
        with ir.InsertionPoint(target):
            last = terminator_of(block)
            sweep.reverse_block(block, zip(last.operands, adjoints, strict=True))
            build.op(last.name)
