"""Buffers that the primal makes for its caller and the request does not hand on. Nobody else can free them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.nodes import with_pointees
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.traversal import find


def free_unwanted_results(sweep: ForwardSweep) -> None:
    _free(sweep, sweep.primals, [activity.needs_primal for activity in sweep.task.request.results])


def free_unwanted_shadows(sweep: ForwardSweep) -> None:
    """For forward mode. A reverse sweep frees a shadow where its primal was allocated."""
    _free(sweep, sweep.tangents, [activity.is_duplicated for activity in sweep.task.request.results])


def _free(sweep: ForwardSweep, buffers: ValueMap, is_wanted: Sequence[bool]) -> None:
    """Of results that turn out to be one buffer, the first frees it, unless one of them is wanted."""
    task, returned = sweep.task, sweep.task.graph.returned
    classes = [task.graph.node(value) for value in returned]
    wanted = [memory for memory, flag in zip(classes, is_wanted, strict=True) if flag]
    held = with_pointees(inner for memory in wanted for inner in memory.pointees.values())
    for position, (value, memory) in enumerate(zip(returned, classes, strict=True)):
        if is_wanted[position] or value not in buffers or not isinstance(value.type, ir.MemRefType):
            continue
        if not task.memory.is_fresh(value) or memory in held:
            continue
        rivals = [other for n, other in enumerate(returned) if classes[n] is memory and (n < position or is_wanted[n])]
        if not rivals:
            build.dealloc(buffers[value])
        elif _addresses_tell(rivals, task.symbols.module):
            matches = (build.is_same_allocation(sweep.primal(value), sweep.primal(rival)) for rival in rivals)
            with build.when(build.compare("eq", reduce(partial(build.integer, "ori"), matches), 0)):
                build.dealloc(buffers[value])


def _addresses_tell(buffers: Sequence[ir.Value], module: ir.Operation) -> bool:
    """Whether comparing addresses shows which buffers are one allocation. If not, a leak is better than two frees."""
    return all(isinstance(buffer.type, ir.MemRefType) for buffer in buffers) and not find(module, "memref.view")
