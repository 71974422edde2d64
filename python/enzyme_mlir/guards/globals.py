"""An active pointer must not point into a global that the function also uses by its name.

The size of a global is known, so one comparison tells, at the start of the function or where the pointer is loaded.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.guards.hazards import REMEDY, Names
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import constant_of, defining_op
from enzyme_mlir.raising.functions import holds_floats, parameter_attribute
from enzyme_mlir.raising.memory.addresses import pointer_behind
from enzyme_mlir.raising.memory.spans import members_in


@dataclass(frozen=True)
class Range:
    """Some bytes of a global. An array that starts in them may reach a cell that the op at `location` uses."""

    name: str
    start: int
    stop: int
    location: ir.Location

    def holds(self, pointer: ir.Value) -> ir.Value:
        """Build the test that the pointer points into these bytes."""
        start = build.integer("addi", _address(llvm.address_of(self.name)), self.start)
        return _is_between(_address(pointer), start, build.integer("addi", start, self.stop - self.start))


def ranges_of_globals(names: Names, symbols: Symbols) -> list[Range]:
    """The parts of globals that the function uses by name, and that an active pointer must not point into."""
    graph = names.graph
    are_floats = all(
        parameter_attribute(graph.function, argument.arg_number, marks.POINTEE) is not None
        for argument in names.active_arguments
    )
    found: dict[tuple[str, int], Range] = {}
    for name, memory in graph.globals.items() if names.active_arguments else ():
        variable = symbols[name]
        if not holds_floats(variable) or any(
            mark in variable.attributes for mark in ("constant", marks.INACTIVE, marks.SCRATCH, marks.NEVER_POINTED_TO)
        ):
            continue
        for access in names.accesses:
            if access.memory is memory and (access.effect is Effect.WRITE or names.matters(access)):
                start, stop = _bytes_of(access, variable.attributes["global_type"].value)
                start = start if are_floats else 0  # A pointer to a struct reaches all of its members.
                if (name, start) not in found or found[name, start].stop < stop:
                    found[name, start] = Range(name, start, stop, access.op.location)
    return list(found.values())


def _bytes_of(access: Access, type_: ir.Type) -> tuple[int, int]:
    """From the start of the member that the access names to the last byte that it may touch."""
    whole = 0, size_of(type_)
    if access.reference is None or access.op.name not in ("memref.load", "memref.store"):
        return whole
    source = defining_op(pointer) if (pointer := pointer_behind(access.reference)) is not None else None
    if source is None or source.name != "llvm.mlir.addressof":
        return whole
    index, size = access.op.operands[-1], size_of(access.reference.type.element_type)
    is_fixed, sum_ = constant_of(index) is not None, defining_op(index)
    if not is_fixed and sum_ is not None and sum_.name == "arith.addi":
        index = sum_.operands[1]
    offset = int(constant_of(index) or 0) * size
    for start, member in members_in(type_):
        if start <= offset < start + size_of(member) and (is_fixed or (start == offset and llvm.as_array(member))):
            return start, offset + size if is_fixed else start + size_of(member)
    return whole


def require_outside(pointer: ir.Value, ranges: Sequence[Range]) -> None:
    """Build the test that the pointer is in none of the ranges. One comparison with their hull usually settles it."""
    if not ranges:
        return
    starts = [build.integer("addi", _address(llvm.address_of(each.name)), each.start) for each in ranges]
    stops = [build.integer("addi", start, each.stop - each.start) for start, each in zip(starts, ranges, strict=True)]
    least = functools.reduce(functools.partial(build.integer, "minui"), starts)
    most = functools.reduce(functools.partial(build.integer, "maxui"), stops)
    with build.when(_is_between(_address(pointer), least, most)):
        for each in ranges:
            message = (
                f"the global '{each.name}' is used here by its name, and is memory of an active argument too, "
                f"so a derivative would be lost; {REMEDY}"
            )
            with each.location:
                build.require(build.integer("xori", each.holds(pointer), 1), message)


def _address(pointer: ir.Value) -> ir.Value:
    return build.value("llvm.ptrtoint", [pointer], llvm.integer())


def _is_between(number: ir.Value, start: ir.Value, stop: ir.Value) -> ir.Value:
    return build.compare("ult", build.integer("subi", number, start), build.integer("subi", stop, start))
