"""Accesses to memory that move the bits of floats as integers.

Activity analysis does not follow integers through memory. It must follow these, to refuse the derivative that would
otherwise get lost in them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from mlir import ir

from enzyme_mlir.prepare.llvm import data
from enzyme_mlir.prepare.llvm.contents import Contents, access_type, is_untyped_access
from enzyme_mlir.prepare.llvm.handovers import handovers
from enzyme_mlir.support.symbols import Symbols, name_of
from enzyme_mlir.support.traversal import defining_op, users_of, walk

_CASTS = ("arith.bitcast", "llvm.bitcast")
_ATOMICS = ("llvm.atomicrmw", "llvm.cmpxchg")
_COPIES = ("llvm.intr.memcpy", "llvm.intr.memmove")

Edge = tuple[Hashable, Hashable]


def find_puns(functions: Sequence[ir.Operation], contents: Contents, symbols: Symbols) -> list[ir.Operation]:
    """Loads, stores, atomics and copies."""
    ops = [op for function in functions for op in walk(function)]
    accesses = [op for op in ops if op.name in data.ACCESSES and _is_bits(data.moved_by(op))]
    puns = [*filter(_is_at_a_float, accesses)]
    if not (casts := [op for op in ops if op.name in _CASTS]):
        return puns

    registers = [edge for each in functions for op in walk(each) for edge in _in_registers(op, name_of(each), symbols)]
    memory = [(op, edge) for op in ops for edge in _through_memory(op, contents)]
    of_floats = _reached([op.result for op in casts if _is_bits(op.result)], [*registers, *(e for _, e in memory)])
    carriers = [op for op, (source, _) in memory if source in of_floats]

    to_floats = _reached([op.operands[0] for op in casts], [(target, source) for source, target in registers])
    # A typed integer that becomes a float, as the state of a random generator does, was none unless one is stored so.
    suspects = [op for op in accesses if op.name == "llvm.load" and (carriers or is_untyped_access(op))]
    return [*puns, *carriers, *(op for op in suspects if op.result in to_floats)]


def packed_floats(function: ir.Operation, symbols: Symbols) -> set[Hashable]:
    """The wide integers of an `llvm.func` that hold a float, as does a struct of a float and an int in a register."""
    ops, contents = walk(function), Contents([function], symbols)
    untyped = [op for op in ops if op.name in data.ACCESSES and is_untyped_access(op)]
    bits = [data.moved_by(op) for op in untyped if contents.overlaps_floats(op.operands[-1], 8)]
    bits += [value for op in ops if op.name in _CASTS for value in (op.operands[0], op.result) if _is_bits(value)]
    edges = [edge for op in ops for edge in _in_registers(op, name_of(function), symbols)]
    found = _reached(bits, edges) | _reached(bits, [(target, source) for source, target in edges])
    return {each for each in found if isinstance(each, ir.Value) and data.size_of(each.type) > 4}


def _is_bits(value: ir.Value) -> bool:
    return all(isinstance(kind, ir.IntegerType) for kind in data.scalar_kinds(value.type))


def _is_at_a_float(access: ir.Operation) -> bool:
    """As `*(long *)&x` is, which C forbids and programs do."""
    pointer = access.operands[-1]
    types = [data.moved_by(user).type for user in users_of(pointer) if user.name in data.ACCESSES]
    if (source := defining_op(pointer)) is not None and "elem_type" in source.attributes:
        types.append(source.attributes["elem_type"].value)
    return access_type(access) in ("float", "double") or any(isinstance(type_, ir.FloatType) for type_ in types)


def _in_registers(op: ir.Operation, function: str, symbols: Symbols) -> list[Edge]:
    if handed := list(handovers(op, function, symbols)):
        return [*handed]
    if op.name in ("arith.cmpi", "llvm.icmp", "llvm.call", *_ATOMICS):
        return []
    return [(operand, result) for result in filter(_is_bits, op.results) for operand in filter(_is_bits, op.operands)]


def _through_memory(op: ir.Operation, contents: Contents) -> Iterator[Edge]:
    if op.name in _COPIES:
        yield contents.object_of(op.operands[1]), contents.object_of(op.operands[0])
    elif op.name == "llvm.load" and _is_bits(op.result):
        yield contents.object_of(op.operands[0]), op.result
    elif op.name == "llvm.store" and _is_bits(op.operands[0]):
        yield op.operands[0], contents.object_of(op.operands[1])
    elif op.name in _ATOMICS and _is_bits(op.result):
        yield op.operands[-1], contents.object_of(op.operands[0])
        yield contents.object_of(op.operands[0]), op.result


def _reached(starts: Sequence[Hashable], edges: Iterable[Edge]) -> set[Hashable]:
    successors = defaultdict(list)
    for source, target in edges:
        successors[source].append(target)
    found = list(starts)
    for each in found:
        found += successors.pop(each, ())
    return set(found)
