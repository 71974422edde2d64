"""Reading the arguments of one `__enzyme_*` call, and giving back its result.

An entry point first takes the markers that may stand anywhere (`flag`, `option`), then reads the rest from left to
right. Whatever it leaves unread is an error, so a marker is known exactly where some entry point reads it.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.sites import Argument, Site
from enzyme_mlir.frontend.toolchain import INCLUDE_DIRECTORY
from enzyme_mlir.prepare.llvm import aggregates, data
from enzyme_mlir.prepare.llvm.functions import INACTIVE, parameter_attribute
from enzyme_mlir.support import build
from enzyme_mlir.support.errors import InputError

_C_NAMES = {"f64": "double", "f32": "float", "f80": "long double", "i64": "long", "i32": "int", "i16": "short"}
_C_NAMES |= {"i8": "char", "i1": "bool", "!llvm.ptr": "a pointer", "vector<2xf32>": "two floats of a struct"}


def spelling(type_: ir.Type) -> str:
    if data.is_struct(type_):
        return f"{{{', '.join(map(spelling, aggregates.flattened([type_])))}}}"
    return _C_NAMES.get(str(type_), str(type_))


@dataclass(frozen=True)
class Item:
    """One argument as it is written. A marker has no value."""

    known: Argument
    value: ir.Value | None = None
    copied: ir.Type | None = None
    """The struct, if the value points to the copy that passes it."""


@dataclass(frozen=True)
class Prototype:
    """How a C function is called."""

    name: str
    parameters: list[ir.Type]
    """Without the address of the result."""
    result: ir.Type | None
    returns_in_memory: bool

    @staticmethod
    def of(function: ir.Operation) -> Prototype:
        signature, name = function_type(function), function.attributes["sym_name"].value
        if signature.inputs and (returned := parameter_attribute(function, 0, "llvm.sret")) is not None:
            return Prototype(name, list(signature.inputs)[1:], returned.value, returns_in_memory=True)
        return Prototype(name, list(signature.inputs), next(iter(signature.results), None), returns_in_memory=False)


def call_inactive(function: ir.Operation, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    """Call the function as the program has it, so it may be anything that C allows. No derivative goes through."""
    prototype = Prototype.of(function)
    address = [data.alloca(prototype.result)] if prototype.returns_in_memory else []
    call = data.call(prototype.name, [*address, *arguments], function_type(function).results, like=function)
    call.attributes[INACTIVE] = ir.UnitAttr.get()
    return [aggregates.load(address[0], prototype.result)] if address else list(call.results)


class Call:
    def __init__(self, site: Site, thunk: ir.Operation, operands: Sequence[ir.Value]) -> None:
        self.site = site
        self.prototype = Prototype.of(thunk)
        self._result_address = operands[0] if self.prototype.returns_in_memory else None
        values = iter(list(enumerate(operands))[self.prototype.returns_in_memory :])
        self.items: list[Item] = []
        """Those not yet read."""
        for argument in site.arguments:
            position, value = (0, None) if argument.marker else next(values)
            copied = None if value is None else parameter_attribute(thunk, position, "llvm.byval")
            self.items.append(Item(argument, value, None if copied is None else copied.value))

    def error(self, message: str, hint: str | None = None) -> InputError:
        return InputError(self.site.position, f"{self.site.entry_point}: {message}", hint=hint)

    def warn(self, message: str) -> None:
        print(f"{self.site.position}: warning: {self.site.entry_point}: {message}", file=sys.stderr)

    # Markers that may stand anywhere.

    def _find(self, marker: str) -> int | None:
        found = [position for position, item in enumerate(self.items) if item.known.marker == marker]
        if len(found) > 1:
            raise self.error(f"{marker} is given more than once")
        return found[0] if found else None

    def flag(self, marker: str) -> bool:
        if (position := self._find(marker)) is not None:
            del self.items[position]
        return position is not None

    def option(self, marker: str) -> Item | None:
        """The value that follows the marker."""
        if (position := self._find(marker)) is None:
            return None
        del self.items[position]
        return self.item(f"a value after {marker}", position)

    def constant_option(self, marker: str) -> int | None:
        item = self.option(marker)
        return None if item is None else self.constant(item, f"the value after {marker}")

    def width(self) -> int:
        width = self.constant_option("enzyme_width")
        if width is not None and not 1 <= width <= 1024:
            raise self.error(f"the width must be from 1 to 1024, not {width}")
        return width or 1

    def split_at(self, marker: str) -> list[Item] | None:
        """Take away the marker and all that follows it."""
        if (position := self._find(marker)) is None:
            return None
        self.items, rest = self.items[:position], self.items[position + 1 :]
        return rest

    # From left to right.

    def expected(self, function: Prototype) -> Iterator[tuple[list[ir.Type], str]]:
        """For each argument of `function`, its parameters and what to call it. Read it before asking for the next.

        A small struct is two parameters, unless the call passes its members one by one.
        """
        position, number = 0, 1
        while position < len(function.parameters):
            first = next((item.known for item in self.items if not item.known.marker), Argument())
            end = position + 1 + (first.may_be_piece and position in self.site.pairs)
            yield function.parameters[position:end], f"argument {number} of '{function.name}'"
            position, number = end, number + 1

    def marker(self, among: Collection[str]) -> str | None:
        """The next item, if it is one of these markers."""
        return self.items.pop(0).known.marker if self.items and self.items[0].known.marker in among else None

    def item(self, what: str, position: int = 0) -> Item:
        if position >= len(self.items):
            raise self.error(f"too few arguments: {what} is missing")
        item = self.items.pop(position)
        if item.known.marker:
            raise self._misplaced(item.known.marker, f"where {what} should be")
        return item

    def value(self, type_: ir.Type, what: str) -> ir.Value:
        """The next item, which may be passed by address."""
        if self.marker(["enzyme_byref"]):
            size = self.constant(self.item("the size after enzyme_byref"), "the size after enzyme_byref")
            if size != data.size_of(type_):
                raise self.error(f"enzyme_byref says {size} bytes, but {what} has {data.size_of(type_)}")
            address = self.convert(self.item(what), data.pointer(), f"the address of {what}")
            return aggregates.load(address, type_)
        return self.convert(self.item(what), type_, what)

    def values(self, types: Sequence[ir.Type], what: str) -> list[ir.Value]:
        return [self.value(type_, what) for type_ in types]

    def strided(self, types: Sequence[ir.Type], what: str, stride: ir.Value, width: int) -> list[list[ir.Value]]:
        """The values of each lane, from the pointer of the first."""
        if len(types) > 1 or not data.is_pointer(types[0]):
            raise self.error(f"{what} has a stride, so it must be a pointer")
        first = self.value(types[0], what)
        return [[data.offset(first, build.integer("muli", stride, lane))] for lane in range(width)]

    def integer(self, what: str) -> ir.Value:
        """The next item, extended to 64 bits."""
        value = self.item(what).value
        if value is None or not isinstance(value.type, ir.IntegerType) or value.type.width > 64:
            raise self.error(f"{what} must be an integer")
        return value if value.type.width == 64 else build.value("arith.extsi", [value], data.integer())

    def constant(self, item: Item, what: str) -> int:
        if item.known.integer is None:
            raise self.error(f"{what} must be an integer constant")
        return item.known.integer

    def convert(self, item: Item, type_: ir.Type, what: str) -> ir.Value:
        value = item.value
        assert value is not None
        if value.type == type_:
            return value
        are_integers = isinstance(value.type, ir.IntegerType) and isinstance(type_, ir.IntegerType)
        if are_integers and type_.width == 1:
            return build.compare("ne", value, 0)
        if are_integers and item.known.integer is not None and abs(item.known.integer) < 2 ** (type_.width - 1):
            return build.constant(type_, item.known.integer)
        if are_integers and type_.width < value.type.width == 32:  # Undo the promotion through `...`.
            return build.value("arith.trunci", [value], type_)
        if data.is_pointer(type_) and item.known.integer == 0:
            return data.zero(type_)
        if data.is_pointer(type_) and data.is_pointer(value.type):
            return build.value("llvm.addrspacecast", [value], type_)
        is_promoted = (value.type, type_) == (ir.F64Type.get(), ir.F32Type.get())
        hint = "a float that goes through '...' becomes a double: declare an exact prototype" if is_promoted else None
        raise self.error(f"{what} must be {spelling(type_)}, not {spelling(value.type)}", hint)

    def end(self) -> None:
        for item in self.items:
            if item.known.marker:
                raise self._misplaced(item.known.marker, "after the last argument")
        if self.items:
            raise self.error(f"too many arguments: {len(self.items)} left over")

    def _misplaced(self, marker: str, where: str) -> InputError:
        if marker not in declared_markers():
            hint = "in C, an argument whose gradient is returned is enzyme_out" if marker == "enzyme_active" else None
            return self.error(f"unknown marker '{marker}'", hint)
        return self.error(f"{marker} cannot stand {where}")

    # The result.

    def returns(self, values: Sequence[ir.Value], derivatives: int = 0) -> list[ir.Value]:
        """Convert a tuple to the declared result. Its last members are `derivatives`, which should not be dropped."""
        declared, scalars = self.prototype.result, aggregates.unpack(*values)
        is_scalar = declared is not None and not aggregates.is_aggregate(declared)
        if not scalars or declared is None:
            if derivatives:
                self.warn("it is declared to return void, so the derivatives that it returns are dropped")
            is_returned = declared is not None and self._result_address is None
            return [aggregates.pack(declared, map(data.zero, aggregates.flattened([declared])))] if is_returned else []
        whole = data.struct(build.types_of(values))
        given, wanted = build.types_of(scalars), aggregates.flattened([declared])
        fits = aggregates.scalars_in(declared)[: len(given)] == aggregates.scalars_in(whole)
        if self._result_address is not None and fits:
            aggregates.store_scalars(scalars, self._result_address, whole)
            return []
        if self._result_address is None and (given == wanted or (is_scalar and given[:1] == wanted)):
            if len(given) > len(wanted) and derivatives:
                self.warn(
                    f"it yields {spelling(whole)} but is declared to return {spelling(declared)}: the rest is dropped"
                )
            return [aggregates.pack(declared, iter(scalars))]
        raise self.error(f"it yields {spelling(whole)}, but is declared to return {spelling(declared)}")


@functools.cache
def declared_markers() -> set[str]:
    return set(re.findall(r"\benzyme_\w+", (INCLUDE_DIRECTORY / "enzyme.h").read_text()))
