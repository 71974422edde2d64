"""The calling convention of a batched function, around either way of running its lanes.

An argument or a result with lanes has a leading dimension. No buffer can hold an `!llvm.ptr`, so a tensor of them is
taken apart by the caller and passed one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.nodes import Origin
from enzyme_mlir.batching import slices
from enzyme_mlir.batching.lanes import Stacked, Table
from enzyme_mlir.batching.lockstep import Lockstep, Surroundings
from enzyme_mlir.batching.variation import Variant
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.llvm import is_llvm
from enzyme_mlir.ir.memrefs import is_contiguous, is_strided
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import terminator_of
from enzyme_mlir.support.errors import DifferentiationError


@dataclass(frozen=True)
class Boundary:
    """The type of the function for one lane, and which of its arguments and results have lanes."""

    type: ir.FunctionType
    width: int
    arguments: tuple[int, ...]
    results: tuple[int, ...]

    def signature(self) -> tuple[list[ir.Type], list[ir.Type]]:
        return self._passed(self.type.inputs, self.arguments), self._passed(self.type.results, self.results)

    def _passed(self, types: Sequence[ir.Type], with_lanes_at: Sequence[int]) -> list[ir.Type]:
        passed = []
        for position, type_ in enumerate(types):
            if position in with_lanes_at:
                _check_stackable(type_, self.width)
                passed += [type_] * self.width if is_llvm(type_) else [with_lanes(type_, [self.width])]
            else:
                passed.append(type_)
        return passed

    def call(self, function: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
        passed = []
        for position, (operand, type_) in enumerate(zip(operands, self.type.inputs, strict=True)):
            if position in self.arguments and is_llvm(type_):
                passed += [slices.take(operand, build.index(lane), type_) for lane in range(self.width)]
            else:
                passed.append(operand)
        returned = iter(build.call(function, passed))
        return [
            build.value("tensor.from_elements", self.next_lanes(returned), with_lanes(type_, [self.width]))
            if position in self.results and is_llvm(type_)
            else next(returned)
            for position, type_ in enumerate(self.type.results)
        ]

    def next_lanes(self, values: Iterator[ir.Value]) -> list[ir.Value]:
        return [next(values) for _ in range(self.width)]


def _check_stackable(type_: ir.Type, width: int) -> None:
    if isinstance(type_, ir.MemRefType):
        is_stackable = is_strided(type_)
    elif is_llvm(type_):
        is_stackable = width != build.DYNAMIC
    else:
        is_stackable = not is_reference(type_) and not isinstance(type_, ir.UnrankedTensorType | ir.FunctionType)
    if not is_stackable:
        raise DifferentiationError(
            ir.Location.current,
            f"a value of type {type_} cannot have these lanes",
            hint="use a number, a ranked tensor, a ranked and strided memref, or a fixed number of pointers",
        )


def _new_table(like: ir.Value, lanes: Sequence[ir.Value], width: int) -> Table:
    table = Table.new(like, width, on_stack=True)
    for lane, value in enumerate(lanes):
        table.store(build.index(lane), value)
    return table


def _each_lane(table: Table, type_: ir.Type, width: int) -> list[ir.Value]:
    return [table.load(build.index(lane), type_) for lane in range(width)]


def check_returned_buffer(graph: Graph | None, position: int, type_: ir.MemRefType) -> None:
    """Each lane's buffer is copied into the result and freed, which is right only if nothing else refers to it."""
    if graph is not None and is_contiguous(type_):
        memory = graph.results[position]
        is_held = any(inner.find() is memory for port in graph.ports for inner in port.pointees.values())
        is_new = all(root.origin is Origin.HEAP for root in memory.roots)
        if is_new and not is_held and graph.results.count(memory) == 1:
            return
    raise DifferentiationError(
        ir.Location.current,
        f"cannot give lanes to a result of type {type_}, which may refer to memory that exists already",
        hint="return a new contiguous buffer, or write to an argument",
    )


def build_in_lockstep(boundary: Boundary, variant: Variant, entry: ir.Block, around: Surroundings) -> None:
    """A result without lanes must be the same in all, whether or not the analysis can tell."""
    walker, parameters, width = Lockstep(variant, entry, around), iter(entry.arguments), boundary.width
    segments = walker.segments
    for position, argument in enumerate(variant.body.arguments):
        if position not in boundary.arguments:
            segments.shared[argument] = next(parameters)
        elif is_llvm(argument.type):
            segments.varying[argument] = _new_table(argument, boundary.next_lanes(parameters), width)
        else:
            segments.varying[argument] = Stacked(next(parameters))
    walker.run(variant.body)

    last = terminator_of(variant.body)
    returned = list(enumerate(last.operands))
    with_lanes_ = {n: value for n, value in returned if n in boundary.results or variant.varies(value)}
    tables = {n: segments.new_table(value) for n, value in with_lanes_.items() if is_llvm(value.type)}
    stacked = {n: value for n, value in with_lanes_.items() if n not in tables}
    for position, value in stacked.items():
        if isinstance(value.type, ir.MemRefType) and not isinstance(segments.varying.get(value), Stacked):
            check_returned_buffer(variant.graph, position, value.type)
    stores = [(with_lanes_[n], table) for n, table in tables.items()]
    wholes = segments.flush(stores, list(stacked.values()), [(last, n) for n in with_lanes_])
    found, results = dict(zip(stacked, wholes, strict=True)), []
    for position, value in returned:
        if position in tables:
            results += _each_lane(tables[position], value.type, width if position in boundary.results else 1)
        elif position in boundary.results:
            results.append(found[position])
        else:
            is_found = position in found
            results.append(
                slices.take(found[position], build.index(0), value.type) if is_found else segments.shared[value]
            )
    build.op("func.return", results)
    if around.unrolls:
        segments.unroll()


def build_in_turn(boundary: Boundary, entry: ir.Block, call: Callable[[list[ir.Value]], list[ir.Value]]) -> None:
    """One call after another, which is right whatever the function does."""
    parameters, type_, width = iter(entry.arguments), boundary.type, boundary.width
    given: list[ir.Value | Table] = []
    for position, input_ in enumerate(type_.inputs):
        if position in boundary.arguments and is_llvm(input_):
            lanes = boundary.next_lanes(parameters)
            given.append(_new_table(llvm.zero(input_), lanes, width))
        else:
            given.append(next(parameters))
    count = width if width != build.DYNAMIC else _count([given[position] for position in boundary.arguments])
    tables = {n: _new_table(llvm.zero(each), [], width) for n, each in enumerate(type_.results) if is_llvm(each)}
    stacked = [position for position in range(len(type_.results)) if position not in tables]

    def argument(position: int, lane: ir.Value) -> ir.Value:
        source, wanted = given[position], type_.inputs[position]
        if isinstance(source, Table):
            return source.load(lane, wanted)
        return slices.take(source, lane, wanted) if position in boundary.arguments else source

    def compute(lane: ir.Value, _: object) -> list[ir.Value]:
        values = call([argument(position, lane) for position in range(len(given))])
        for position, table in tables.items():
            table.store(lane, values[position])
        return [values[position] for position in stacked]

    wholes, results = iter(slices.gather(count, [type_.results[position] for position in stacked], compute)), []
    for position, result in enumerate(type_.results):
        if position in tables:
            results += _each_lane(tables[position], result, width if position in boundary.results else 1)
        elif position in boundary.results:
            results.append(next(wholes))
        else:
            whole = next(wholes)
            build.require(build.compare("ne", build.size(whole, 0), 0), "an empty batch has no shared result")
            results.append(slices.take(whole, build.index(0), result))
    build.op("func.return", results)


def _count(wholes: Sequence[ir.Value]) -> ir.Value:
    if not wholes:
        hint = "write the size in 'batch_shape'"
        raise DifferentiationError(ir.Location.current, "no operand tells how many lanes this batch has", hint=hint)
    count, *others = (build.size(whole, 0) for whole in wholes)
    for other in others:
        build.require(build.compare("eq", count, other), "the operands of a batch differ in their number of lanes")
    return count


def call_plainly(function: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
    if function.name == "func.func":
        return build.call(function, operands)
    return list(llvm.call(name_of(function), list(operands), function_type(function).results).results)
