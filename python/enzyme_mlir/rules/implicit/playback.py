"""Keeping what a residual reads, for the products with its Jacobian in the reverse sweep.

By then its parameters may be overwritten or freed. A buffer is simply copied. A pointer has no length, and may lead to
others, so there we keep what each load has read:

    a = load p[k]          record:  a = load p[k];  log[cursor++] = a
                           play:    a = log[cursor++]

Every product is taken at the same point, so it makes the same loads in the same order. The recorder is run twice, and
the first run only counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Node, Origin
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.shadows import zeros_with_layout_of
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import is_strided
from enzyme_mlir.ir.symbols import retype
from enzyme_mlir.ir.traversal import body_of, find, has_uses, terminator_of, users_of, walk
from enzyme_mlir.prepare.inlining import inline_everything
from enzyme_mlir.rules.implicit.numbers import Array, Number, free, new_array
from enzyme_mlir.support.errors import DifferentiationError

_CELLS = ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType | ir.VectorType | ir.MemRefType


@dataclass
class Snapshot:
    """`residual` gives on `point`, which is x and the parameters, what the call's own did when it was made."""

    residual: ir.Operation
    point: list[ir.Value]
    allocations: list[ir.Value]


def take_snapshot(call: ir.Operation, sweep: FirstSweep) -> Snapshot:
    """Build what keeps the operands of a call that is marked `enzyme.root`."""
    task, name = sweep.task, call.attributes["callee"].value
    summary, ports = task.derivatives.program.summary(name), task.graph.bindings[call]
    changing = {port for port in summary.reads if port != summary.world and sweep.changes_after(call, ports[port])}
    changing -= {summary.arguments[1]}
    given = [*map(sweep.primal, call.operands)]
    snapshot = Snapshot(task.symbols[name], [], [])
    if changing - {port for port, value in zip(summary.arguments, given, strict=True) if _can_copy(value.type)}:
        if (key := (_Playback, name)) not in task.derivatives.helpers:
            task.derivatives.helpers[key] = _Playback(name, task)
        playback: _Playback = task.derivatives.helpers[key]
        snapshot.residual, logs, kept = playback.player, playback.record(given), playback.kept
    else:
        logs, kept = [], [*range(len(given))]
    for position in (position for position in kept if position != 1):
        value = given[position]
        if summary.arguments[position] in changing and _can_copy(value.type):
            allocation, value = zeros_with_layout_of(value)
            build.copy_cells(given[position], value)
            snapshot.allocations.append(allocation)
        snapshot.point.append(value)
    snapshot.point += logs
    snapshot.allocations += logs
    return snapshot


def _can_copy(type_: ir.Type) -> bool:
    return isinstance(type_, ir.MemRefType) and is_strided(type_) and not is_reference(type_.element_type)


class _Playback:
    """The two copies of one residual. The `player` takes the arguments at the positions `kept`, and then the logs."""

    def __init__(self, name: str, task: Task) -> None:
        symbols, prepared = task.symbols, task.derivatives.prepared
        self.player = symbols.add_copy(prepared.definition(name), f"{name}.play")
        inline_everything(self.player, prepared.definition)
        for loop in find(self.player, "scf.for"):
            marks.PARALLEL.remove(loop)
        self._recorder = symbols.add_copy(self.player, f"{name}.record")
        loads = _outer_loads(task.derivatives.program.graph_of(self.player), task)
        idle = _only_for_addresses(self.player, loads)
        twins = dict(zip(walk(self.player), walk(self._recorder), strict=True))
        logged = [load for load in loads if load not in idle]
        self._types = [*map(_logged_type, logged)]
        cursors = _add_logs(self._recorder, [twins[load] for load in logged], _record)
        with ir.InsertionPoint(last := terminator_of(body_of(self._recorder))):
            build.op("func.return", [*map(ops.get, cursors)])
        last.erase()
        retype(self._recorder, [ir.IndexType.get()] * len(cursors))

        count = len(body_of(self.player).arguments)
        _add_logs(self.player, logged, _play)
        for op in idle:
            op.erase()
        body = body_of(self.player)
        self.kept = [n for n in range(count) if n < 2 or has_uses(body.arguments[n])]
        for position in sorted({*range(count)} - {*self.kept}, reverse=True):
            body.erase_argument(position)
        retype(self.player)
        for function in (self.player, self._recorder):
            others = [ir.DictAttr.get()] * (len(body_of(function).arguments) - 2)
            function.attributes["arg_attrs"] = ir.ArrayAttr.get([*list(function.attributes["arg_attrs"])[:2], *others])

    def record(self, operands: Sequence[ir.Value]) -> list[ir.Value]:
        """Build the calls that make the logs."""
        empty = [new_array(0, element=type_) for type_ in self._types]
        counts = build.call(self._recorder, [*operands, *(log.value for log in empty)])
        free(*empty)
        logs = [new_array(Number(count), element=type_).value for count, type_ in zip(counts, self._types, strict=True)]
        build.call(self._recorder, [*operands, *logs])
        return logs


def _outer_loads(graph: Graph, task: Task) -> list[ir.Operation]:
    """The ops that read memory which is not the function's own, not constant, and not a buffer that can be copied."""
    buffers = {graph.node(each) for each in body_of(graph.function).arguments if _can_copy(each.type)}
    constants = {node for name, node in graph.globals.items() if "constant" in task.symbols[name].attributes}

    def is_outer(memory: Node) -> bool:
        is_unknown = any(root.origin is Origin.UNKNOWN for root in memory.roots)
        is_plain = (memory in buffers or memory in constants) and len(memory.roots) == 1
        return (memory in graph.ports or is_unknown) and not is_plain and memory is not graph.world

    reads = [each for each in graph.accesses_in(graph.function) if each.effect is Effect.READ and is_outer(each.memory)]
    unknowns = graph.node(body_of(graph.function).arguments[0])
    for read in reads:
        op = read.op
        is_plain = len(op.results) == len(graph.accesses[op]) == 1 and isinstance(_logged_type(op), _CELLS)
        if read.reference is None or read.memory is unknowns or not is_plain:
            raise DifferentiationError(
                op.location,
                "the residual reads memory here that may change before the reverse sweep, and that cannot be kept",
                hint="read it in a plain loop, or declare the pointers of the differentiated function as restrict",
            )
    return [read.op for read in reads]


def _only_for_addresses(function: ir.Operation, loads: Sequence[ir.Operation]) -> dict[ir.Operation, None]:
    """The ops, last to first, that are of no use once these loads need no operands."""
    idle, is_load = dict[ir.Operation, None](), dict.fromkeys(loads).__contains__
    for op in reversed(walk(function)):
        users = [user for result in op.results for user in users_of(result)]
        is_plain = is_load(op) or (len(op.results) and not len(op.regions) and queries.has_no_effects(op))
        if is_plain and all(is_load(user) or user in idle for user in users):
            idle[op] = None
    return idle


def _add_logs(
    function: ir.Operation, loads: Sequence[ir.Operation], use: Callable[[ir.Operation, Array, Number], None]
) -> list[ir.Value]:
    """Give each load a log, as a new argument, and a cursor. `use` builds after the load. Returns the cursors."""
    body, cursors = body_of(function), []
    for load in loads:
        log = body.add_argument(ir.MemRefType.get([build.DYNAMIC], _logged_type(load)), load.location)
        with ir.InsertionPoint.at_block_begin(body):
            cursors.append(cursor := ops.init(types.gradient(ir.IndexType.get())))
            ops.set_(cursor, build.index(0))
        with ir.InsertionPoint.after(load), load.location:
            at = Number(ops.get(cursor))
            ops.set_(cursor, (at + 1).value)
            use(load, Array(log), at)
    return cursors


def _logged_type(load: ir.Operation) -> ir.Type:
    """A pointer is logged where it is more than an address, as in the size of a `std::vector`."""
    return llvm.integer() if llvm.is_pointer(load.result.type) else load.result.type


def _record(load: ir.Operation, log: Array, at: Number) -> None:
    with build.when((at < log.size).value):
        value = load.result
        log[at] = Number(
            build.value("llvm.ptrtoint", [value], llvm.integer()) if llvm.is_pointer(value.type) else value
        )


def _play(load: ir.Operation, log: Array, at: Number) -> None:
    value, type_ = log[at].value, load.result.type
    replace(load, [build.value("llvm.inttoptr", [value], type_) if llvm.is_pointer(type_) else value])
