"""Whether every step of a loop needs the same tape, so that measuring one tells how many fit in a budget.

A value is *steady* if it is the same in every step: it comes from outside the loop, counts an inner loop with steady
bounds, or is computed from such values without reading memory. Trip counts and sizes must be steady. A branch need not
be, if it holds only numbers: their arrays have a cell for every step, whichever way it goes.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.ir import queries
from enzyme_mlir.ir.control import CONDITIONALS, FOR_LOOPS
from enzyme_mlir.ir.loops import counted
from enzyme_mlir.ir.traversal import body_of, captured_by, walk
from enzyme_mlir.tape.journal.calls import is_journal_call

_NUMBERS = ir.FloatType | ir.IntegerType | ir.IndexType | ir.ComplexType


def has_steady_steps(loop: ir.Operation, task: Task) -> bool:
    steady = set(captured_by(loop))

    def are_steady(values: Iterable[ir.Value]) -> bool:
        return steady.issuperset(values)

    for op in walk(loop)[1:]:
        if is_journal_call(op) and not op.results:
            continue
        if op in task.graph.bindings or op.name in ("func.call", "llvm.call"):
            return False
        if op.name in FOR_LOOPS:
            if not are_steady(counted(op).bounds):
                return False
            steady.add(body_of(op).arguments[0])
        elif op.name in CONDITIONALS:
            if not (are_steady(op.operands) or (task.options.plan and _holds_only_numbers(op))):
                return False
        elif op.name.startswith("linalg."):
            if not are_steady(value for value in op.operands if _has_dynamic_shape(value)):
                return False
        elif len(op.regions):
            return False
        elif are_steady(op.operands) and (queries.has_no_effects(op) or op.name == "memref.alloc"):
            steady.update(op.results)
        elif op.name in ("memref.alloc", "memref.alloca", "memref.realloc") and not are_steady(op.operands):
            return False
    tensors = (value for op in walk(loop) for value in op.results if isinstance(value.type, ir.RankedTensorType))
    return are_steady(filter(_has_dynamic_shape, tensors))


def _holds_only_numbers(branch: ir.Operation) -> bool:
    inside = walk(branch)
    has_loops = any(len(op.regions) and op.name not in CONDITIONALS for op in inside)
    return not has_loops and all(isinstance(value.type, _NUMBERS) for op in inside for value in op.results)


def _has_dynamic_shape(value: ir.Value) -> bool:
    return isinstance(value.type, ir.ShapedType) and not value.type.has_static_shape
