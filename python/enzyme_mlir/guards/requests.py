"""Tests on the operands of a request, built just before it. They require that:

- no shadow overlaps a primal argument, unless both are only read;
- two active arguments that overlap, and are written, have shadows that overlap in the same way;
- the two buffers of a hazard do not overlap, unless they are the same and the function can work in place.

If two such operands are the same value, that is a compile-time error. If they are plainly apart, there is no test.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards.extents import is_same_view, may_share_cells
from enzyme_mlir.guards.footprints import reads_before_writing
from enzyme_mlir.guards.hazards import REMEDY, Hazard, Kind, Names, loops_around
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.memrefs import is_strided
from enzyme_mlir.ir.symbols import argument_label
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.relocation import Extent


@dataclass(frozen=True)
class _Argument:
    label: str
    memory: Node
    primal: ir.Value
    shadow: ir.Value | None


def guard_operands(request: Request, operands: Sequence[ir.Value], graph: Graph) -> None:
    """Build the tests at the insertion point. `graph` is that of the function to differentiate."""
    given, arguments = iter(operands), []
    for number, (parameter, activity) in enumerate(
        zip(body_of(graph.function).arguments, request.arguments, strict=True)
    ):
        primal, shadow = next(given), next(given) if activity.is_duplicated else None
        is_buffer = isinstance(primal.type, ir.MemRefType) and is_continuous(primal.type.element_type)
        if (is_buffer and is_strided(primal.type)) or llvm.is_pointer(primal.type):
            arguments.append(_Argument(argument_label(graph.function, number), graph.node(parameter), primal, shadow))
    if not arguments or any(marks.RUNTIME_ACTIVITY.is_on(op) for op in graph.ops if op.name in llvm.ACCESSES):
        return
    names = Names(graph, request)
    direct = [each for each in names.accesses if each.reference is not None or _is_typed(each, arguments)]
    used = [each for each in arguments if any(access.memory is each.memory for access in direct)]
    written = {access.memory for access in direct if access.effect is Effect.WRITE}
    if request.width == 1:
        _guard_shadows(used, written, is_reverse=request.reverse)
    buffers = [each for each in arguments if not llvm.is_pointer(each.primal.type)]
    for hazard in names.hazards() if buffers else ():
        _guard_hazard(hazard, buffers)


def _is_typed(access: Access, arguments: Collection[_Argument]) -> bool:
    """Whether a callee's access is to a memref. Behind a pointer it may use only integers, which need no shadow."""
    return any(each.memory is access.memory and not llvm.is_pointer(each.primal.type) for each in arguments)


def _guard_shadows(arguments: Sequence[_Argument], written: Collection[Node], *, is_reverse: bool) -> None:
    """Reverse mode writes to every shadow. Forward mode only reads the shadow of memory that is only read."""
    active = [each for each in arguments if each.shadow is not None]
    for one, other in product(active, arguments):
        if not is_reverse and one.memory not in written and other.memory not in written:
            continue
        message = f"the shadow of argument {one.label} is the memory of argument {other.label}"
        _require_apart(one.shadow, other.primal, message, "give the derivatives memory of their own")
    for one, other in combinations(active, 2):
        if one.memory in written or other.memory in written:
            _require_alike(one, other)


def _require_alike(one: _Argument, other: _Argument) -> None:
    message = f"arguments {one.label} and {other.label} share memory that is written, and their shadows do not"
    hint = "let the shadows overlap as the arguments do"
    if one.primal == other.primal and not may_alias(one.shadow, other.shadow):
        raise DifferentiationError(ir.Location.current, message, hint=hint)
    if one.primal.type.__class__ is other.primal.type.__class__ and may_alias(one.primal, other.primal):
        gaps = [
            build.integer("subi", _first_byte(left), _first_byte(right))
            for left, right in ((one.primal, other.primal), (one.shadow, other.shadow))
        ]
        _fail_if(build.integer("andi", _overlap(one.primal, other.primal), build.compare("ne", *gaps)), message, hint)


def _guard_hazard(hazard: Hazard, buffers: Sequence[_Argument]) -> None:
    for writer, reader in product(buffers, buffers):
        writes = [each for each in hazard.writes if each.memory is writer.memory]
        reads = [each for each in hazard.reads if each.memory is reader.memory]
        if not writes or not reads or not may_alias(writer.primal, reader.primal):
            continue
        constant, active = (reader, writer) if hazard.kind is Kind.CONSTANT_READ else (writer, reader)
        message = f"constant argument {constant.label} overlaps argument {active.label}, and one of them is written"
        may_be_one = writer.primal.type == reader.primal.type and all(_works_in_place(reads, writes))
        if not may_be_one:
            _require_apart(writer.primal, reader.primal, message, REMEDY)
        elif writer.primal != reader.primal:
            differ = build.integer("xori", is_same_view(writer.primal, reader.primal), 1)
            _fail_if(build.integer("andi", _overlap(writer.primal, reader.primal), differ), message, REMEDY)


def _works_in_place(reads: Sequence[Access], writes: Sequence[Access]) -> Iterator[bool]:
    for read, write in product(reads, writes):
        loops = loops_around(read.op)
        if read.op == write.op and read.op.name.startswith(("linalg.", "memref.copy")) and not loops:
            shapes = {tuple(each.type.shape) for each in read.op.operands if isinstance(each.type, ir.MemRefType)}
            yield len(shapes) == 1 and len(set(attributes_of(read.op).get("indexing_maps", ()))) <= 1
        else:
            yield reads_before_writing(read.op, write.op, loops)


def _require_apart(one: ir.Value, other: ir.Value, message: str, hint: str) -> None:
    if one == other:
        raise DifferentiationError(ir.Location.current, message, hint=hint)
    if llvm.is_pointer(one.type) == llvm.is_pointer(other.type) and may_alias(one, other):
        _fail_if(_overlap(one, other), message, hint)


def _fail_if(condition: ir.Value, message: str, hint: str) -> None:
    build.require(build.integer("xori", condition, 1), f"{message}; {hint}")


def _first_byte(reference: ir.Value) -> ir.Value:
    if llvm.is_pointer(reference.type):
        return build.value("llvm.ptrtoint", [reference], llvm.integer())
    return Extent(reference).origin


def _overlap(one: ir.Value, other: ir.Value) -> ir.Value:
    """Build the test of whether two references overlap. For pointers it can only test whether they are equal."""
    if not llvm.is_pointer(one.type):
        return may_share_cells(one, other)
    is_set = llvm.compare_pointers("ne", one, llvm.zero(one.type))
    return build.integer("andi", is_set, llvm.compare_pointers("eq", one, other))
