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
from enzyme_mlir.frontend.clang.driver.toolchain import INCLUDE_DIRECTORY
from enzyme_mlir.frontend.clang.extraction import unpacking
from enzyme_mlir.frontend.clang.extraction.sites import OF_ONE_ARGUMENT, Argument, Site
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signature
from enzyme_mlir.frontend.clang.markers import passing
from enzyme_mlir.frontend.clang.markers.passing import Passing
from enzyme_mlir.frontend.clang.wording.phrases import in_c_words
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.raising import aggregates
from enzyme_mlir.support.errors import InputError

_C_NAMES = {"f64": "double", "f32": "float", "f80": "long double", "i64": "long", "i32": "int", "i16": "short"}
_C_NAMES |= {"i8": "char", "i1": "bool", "!llvm.ptr": "a pointer", "vector<2xf32>": "two floats of a struct"}


def spelling(type_: ir.Type) -> str:
    """The type in the words of C, for a message."""
    if llvm.is_struct(type_):
        return f"{{{', '.join(map(spelling, aggregates.flattened([type_])))}}}"
    return _C_NAMES.get(str(type_), str(type_))


@dataclass(frozen=True)
class Item:
    """One argument as it is written. A marker has no value."""

    known: Argument
    value: ir.Value | None = None
    copied: ir.Type | None = None
    """The struct, if the value points to the copy that passes it."""

    @property
    def is_struct(self) -> bool:
        """Whether it is a struct, or the first piece of one."""
        return self.copied is not None or self.known.may_be_piece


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
        if (returned := passing.returned_in_memory(function)) is not None:
            return Prototype(name, list(signature.inputs)[1:], returned, returns_in_memory=True)
        return Prototype(name, list(signature.inputs), next(iter(signature.results), None), returns_in_memory=False)


def call_inactive(function: ir.Operation, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    """Call the program's own version of the function, which may do anything that C allows. It has no derivative."""
    prototype = Prototype.of(function)
    address = [llvm.alloca(prototype.result)] if prototype.returns_in_memory else []
    call = llvm.call(prototype.name, [*address, *arguments], function_type(function).results, like=function)
    marks.INACTIVE.put(call)
    return [aggregates.load(address[0], prototype.result)] if address else list(call.results)


class Call:
    """The arguments of one site, as a queue of items for its handler to read."""

    def __init__(self, site: Site, thunk: ir.Operation, operands: Sequence[ir.Value]) -> None:
        self.site = site
        self.prototype = Prototype.of(thunk)
        self._result_address = operands[0] if self.prototype.returns_in_memory else None
        values = iter(list(enumerate(operands))[self.prototype.returns_in_memory :])
        self.items: list[Item] = []
        """The arguments that have not been read yet."""
        self.has_marked_empty_struct = True
        """Whether the last empty struct had a marker. It is not passed, so only two markers in a row show that."""
        for argument in site.arguments:
            position, value = (0, None) if argument.marker else next(values)
            copied = None if value is None else passing.in_memory(thunk, position, "llvm.byval")
            self.items.append(Item(argument, value, copied))

    def error(self, message: str, hint: str | None = None) -> InputError:
        return InputError(self.site.position, f"{self.site.entry_point}: {message}", hint=hint)

    def warn(self, message: str) -> None:
        print(f"{self.site.position}: warning: {self.site.entry_point}: {in_c_words(message)}", file=sys.stderr)

    # Markers that may stand anywhere.

    def _find(self, marker: str) -> int | None:
        found = [position for position, item in enumerate(self.items) if item.known.marker == marker]
        if len(found) > 1:
            raise self.error(f"{marker} is given more than once")
        return found[0] if found else None

    def flag(self, marker: str) -> bool:
        """Take this marker out, and return whether it was there."""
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

    def expected(self, function: ir.Operation, signature: Signature) -> Iterator[tuple[Passing, str]]:
        """For each argument of `function`, yield how it is passed and its name for messages.

        The caller must read each argument before it asks for the next. A struct in two pieces may be given as two
        arguments.
        """
        name, parameters = name_of(function).removesuffix(unpacking.SUFFIX), passing.parameters(function, signature)
        for number, parameter in enumerate(parameters, start=1):
            what = f"argument {number} of '{name}'"
            if self.site.is_variadic and parameter.position in signature.empty:
                self.has_marked_empty_struct = self._is_marked(0) and self._is_marked(1)
                if self.has_marked_empty_struct:
                    del self.items[0]
            first = next((item for item in self.items if not item.known.marker), Item(Argument()))
            if first.copied is not None and passing.is_loose_piece(function, parameter):
                parameter = passing.gather(first.copied, parameter, parameters)
            is_by_address = any(item.known.marker == "enzyme_byref" for item in self.items[:2])
            is_whole = first.is_struct or (is_by_address and first.known.integer == size_of(parameter.type))
            for part in [parameter] if is_whole or first.value is None else parameter.apart():
                yield part, what
        if len(function_type(function).inputs) - Prototype.of(function).returns_in_memory in signature.empty:
            self.marker(OF_ONE_ARGUMENT)

    def _is_marked(self, position: int) -> bool:
        return any(item.known.marker in OF_ONE_ARGUMENT for item in self.items[position : position + 1])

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
            if size != size_of(type_):
                raise self.error(f"enzyme_byref says {size} bytes, but {what} has {size_of(type_)}")
            address = self.convert(self.item(what), llvm.pointer(), f"the address of {what}")
            return aggregates.load(address, type_)
        return self.convert(self.item(what), type_, what)

    def values(self, parameter: Passing, what: str) -> list[ir.Value]:
        """Read the next argument, in whatever form it has come, as the pieces that the function takes."""
        first = next(iter(self.items), None)
        if first is not None and first.known.marker == "enzyme_byref" and not parameter.is_in_memory:
            return parameter.split(self.value(parameter.type, what))
        if first is None or first.known.marker or not first.is_struct or not llvm.is_struct(parameter.type):
            return [self.value(type_, what) for type_ in parameter.types]
        if first.copied is not None:
            return self._from_memory(self.item(what), parameter, what)
        return self._from_pieces(self.item(what).value, parameter, what)

    def _from_memory(self, item: Item, parameter: Passing, what: str) -> list[ir.Value]:
        words = {-(-size_of(type_) // passing.PIECE) for type_ in (item.copied, parameter.type)}
        if len(words) > 1 or not passing.agree(parameter.type, item.copied):
            raise self.error(f"{what} must be {spelling(parameter.type)}, not {spelling(item.copied)}")
        if parameter.is_in_memory:
            return [item.value]
        return parameter.split(aggregates.load(item.value, parameter.type, **llvm.unaligned()))

    def _from_pieces(self, first: ir.Value, parameter: Passing, what: str) -> list[ir.Value]:
        is_in_pieces = not parameter.is_in_memory and not llvm.is_struct(parameter.types[0])
        count = len(parameter.pieces) if is_in_pieces else passing.count_pieces(parameter.type, first.type)
        values = [first, *(self.item(what).value for _ in range(count - 1))]
        if build.types_of(values) == parameter.types and is_in_pieces:
            return values
        given = Passing(parameter.type, passing.placed(build.types_of(values), parameter.type))
        # Out of registers, a struct of one word goes on the stack as an integer.
        is_one_word = size_of(parameter.type) == passing.PIECE and given.types == [llvm.integer()]
        if not is_one_word and not passing.can_carry(given.pieces, parameter.type):
            raise self.error(f"{what} must be {spelling(parameter.type)}, not {spelling(llvm.struct(given.types))}")
        return parameter.split(given.join(values))

    def strided(self, parameter: Passing, what: str, stride: ir.Value, width: int) -> list[list[ir.Value]]:
        """The values of each lane, from the pointer of the first."""
        if parameter.types != [llvm.pointer()]:
            raise self.error(f"{what} has a stride, so it must be a pointer")
        first = self.value(llvm.pointer(), what)
        return [[llvm.offset(first, build.integer("muli", stride, lane))] for lane in range(width)]

    def check_shadow(self, primal: Item, what: str) -> None:
        """Check that the next item, which is the shadow of `primal`, points to the same type.

        A `char` may stand for anything. A shadow with no floats only gets a warning, as its integers may be meant as
        bytes.
        """
        names = [item.known.pointee for item in (primal, *self.items[:1]) if item.known.pointee]
        if len(names) < 2 or passing.agree(*(types := [*map(ir.Type.parse, names)])):
            return
        message = f"{what} points to {spelling(types[1])}, but its primal to {spelling(types[0])}"
        if not any(isinstance(kind, ir.FloatType) for kind in llvm.scalar_kinds(types[1])):
            self.warn(message)
            return
        raise self.error(message, "give the shadow the type of its primal")

    def integer(self, what: str) -> ir.Value:
        """The next item, extended to 64 bits."""
        value = (item := self.item(what)).value
        if value is None or not isinstance(value.type, ir.IntegerType) or value.type.width > 64:
            raise self.error(f"{what} must be an integer")
        return _extended(value, llvm.integer(), is_signed=item.known.is_signed is not False)

    def constant(self, item: Item, what: str) -> int:
        if item.known.integer is None:
            raise self.error(f"{what} must be an integer constant")
        return item.known.integer

    def convert(self, item: Item, type_: ir.Type, what: str) -> ir.Value:
        value = item.value
        assert value is not None
        if item.copied is not None and not llvm.is_pointer(type_):
            raise self.error(f"{what} must be {spelling(type_)}, not {spelling(item.copied)}")
        if value.type == type_:
            return value
        are_integers = isinstance(value.type, ir.IntegerType) and isinstance(type_, ir.IntegerType)
        if are_integers and type_.width == 1:
            return build.compare("ne", value, 0)
        if are_integers and type_.width < value.type.width:
            return build.value("arith.trunci", [value], type_)
        if are_integers and item.known.integer is not None and type_.width <= 64:
            return build.constant(type_, item.known.integer)
        if are_integers and (item.known.is_signed is not None or (item.known.integer or -1) >= 0):
            return _extended(value, type_, is_signed=bool(item.known.is_signed))
        if llvm.is_pointer(type_) and item.known.integer == 0:
            return llvm.zero(type_)
        if llvm.is_pointer(type_) and llvm.is_pointer(value.type):
            return build.value("llvm.addrspacecast", [value], type_)
        is_promoted = (value.type, type_) == (ir.F64Type.get(), ir.F32Type.get())
        hint = "a float that goes through '...' becomes a double: declare an exact prototype" if is_promoted else None
        hint = f"cast it to {spelling(type_)}" if are_integers else hint
        raise self.error(f"{what} must be {spelling(type_)}, not {spelling(value.type)}", hint)

    def end(self) -> None:
        """Raise an error if any item is left unread."""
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

    def can_return(self, values: Sequence[ir.Value]) -> bool:
        """Whether the declared result has the members of this tuple. In memory it may have more."""
        declared, whole = self.prototype.result, llvm.struct(build.types_of(values))
        if declared is None:
            return False
        if self._result_address is None:
            return passing.can_carry(passing.placed([declared], whole), whole)
        return passing.begins_with(declared, whole)

    def returns(self, values: Sequence[ir.Value], derivatives: int = 0) -> list[ir.Value]:
        """Convert a tuple to the declared result. Its last members are `derivatives`, which should not be dropped."""
        declared, scalars = self.prototype.result, aggregates.unpack(*values)
        if not scalars or declared is None:
            if derivatives:
                self.warn("it is declared to return void, so the derivatives that it returns are dropped")
            is_returned = declared is not None and self._result_address is None
            return [aggregates.pack(declared, map(llvm.zero, aggregates.flattened([declared])))] if is_returned else []
        whole = llvm.struct(build.types_of(values))
        if self.can_return(values) and self._result_address is not None:
            aggregates.store_scalars(scalars, self._result_address, whole, **llvm.unaligned())
            return []
        if self.can_return(values):
            ((start, _),) = passing.placed([declared], whole)
            return [passing.recast([(0, aggregates.pack(whole, iter(scalars)))], declared, start)]
        if scalars[0].type != declared:
            raise self.error(f"it yields {spelling(whole)}, but is declared to return {spelling(declared)}")
        if derivatives:
            self.warn(
                f"it yields {spelling(whole)} but is declared to return {spelling(declared)}: the rest is dropped"
            )
        return scalars[:1]


def _extended(number: ir.Value, to: ir.Type, *, is_signed: bool) -> ir.Value:
    return number if number.type == to else build.value("arith.extsi" if is_signed else "arith.extui", [number], to)


@functools.cache
def declared_markers() -> set[str]:
    return set(re.findall(r"\benzyme_\w+", (INCLUDE_DIRECTORY / "enzyme.h").read_text()))
