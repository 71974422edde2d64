"""Reading and editing the text of FIR, flang's dialect of MLIR. Our bindings do not have that dialect.

Flang prints one op to a line, with its types at the end. That is all the structure that we need:

    %7 = fir.convert %6 : (!fir.box<!fir.array<?xf64>>) -> !fir.box<none> loc(#loc3)
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from enzyme_mlir.support.errors import SourcePosition

_TYPE = re.compile(
    r"(?P<reference>!fir\.ref<)?(!fir\.(?P<box>box|class)<)?(!fir\.(?P<storage>heap|ptr)<)?"
    r"(?P<data>(!fir\.array<(?P<shape>([?\d]+x)+|\*:))?(?P<element>(!fir\.)?\w*(<[\w.,?]+>?)?))"
)
_OP = re.compile(r"\s*(?:(?P<result>%\w+)(?::\d+)? = )?(?P<name>[\w.]+)(?P<rest>.*?)(?P<location> loc\(#\w+\))?( \{)?")
EXTENT, STRIDE = 1, 2
"""Results of `fir.box_dims`."""
_VALUE = re.compile(r"%\w+(?:#\d+)?")
_NUMBERS = {"f": "real", "i": "integer", "ui": "unsigned", "complex<f": "complex"}


def split(text: str, separator: str) -> list[str]:
    """Split wherever the separator is outside all brackets and strings."""
    parts, start, depth = [], 0, 0
    for token in re.finditer(rf'{re.escape(separator)}|"[^"]*"|->|[<>(){{}}\[\]]', text):
        if token[0] == separator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
        depth += (token[0] in ("<", "(", "{", "[")) - (token[0] in (">", ")", "}", "]"))
    return [*parts, text[start:]] if text else []


class Type:
    """A type, taken apart as `ref<box<heap<array<shape element>>>>`. Each layer may be missing."""

    def __init__(self, text: str) -> None:
        found = _TYPE.match(text)
        assert found is not None
        self.text = text
        self.is_reference = bool(found["reference"])
        self.box: str | None = found["box"]
        """A descriptor is a "box", or a "class" if it is polymorphic."""
        self.storage: str | None = found["storage"]
        """That of an allocatable is "heap", and that of a pointer "ptr"."""
        self.has_any_rank = found["shape"] == "*:"
        self.shape = [None if each == "?" else int(each) for each in re.findall(r"[?\d]+", found["shape"] or "")]
        self.element: str = found["element"]
        """Of a derived type, only the start, up to its name."""
        layers = self.is_reference + bool(self.box) + bool(self.storage)
        self.data = re.sub(rf"((, volatile)?>){{{layers}}}$", "", text[found.start("data") :])
        """The array, or the one element."""
        self.outline = found[0]
        """Short, and enough to make this type again, but for `text` and `data`."""

    @property
    def derived(self) -> str | None:
        """The symbol of the elements' derived type."""
        return self.element.partition("<")[2].rstrip(">") if self.element.startswith("!fir.type<") else None

    @property
    def is_text(self) -> bool:
        return self.element.startswith(("!fir.char<", "!fir.boxchar<"))

    @property
    def has_any_length(self) -> bool:
        return self.element.endswith(",?>")

    @property
    def is_procedure(self) -> bool:
        return self.element.startswith(("!fir.boxproc", "tuple<"))

    @property
    def is_floating(self) -> bool:
        return self.element.startswith(("f", "bf", "complex<"))

    @property
    def in_fortran(self) -> str:
        """The type of the elements, as a declaration has it."""
        if number := re.fullmatch(r"(f|u?i|complex<f)(\d+)>?", self.element):
            return f"{_NUMBERS[number[1]]}({int(number[2]) // 8})"
        if self.derived:
            return f"type({self.derived.rpartition('T')[2]})"
        logical = self.element.removeprefix("!fir.").replace("<", "(").replace(">", ")")
        return "character" if self.is_text else "a procedure" if self.is_procedure else logical


class Value(NamedTuple):
    name: str
    type: Type


def listed(values: Sequence[Value]) -> tuple[str, str]:
    """The names and the types, as a call spells them."""
    return ", ".join(each.name for each in values), ", ".join(each.type.text for each in values)


def signature(text: str) -> tuple[list[Type], list[Type]]:
    """The inputs and results in `(a, b) -> c`. A lone type counts as an input."""
    inputs, *results = (split(each[1:-1], ", ") if each[:1] == "(" else [each] for each in split(text, " -> "))
    return [*map(Type, inputs)], [Type(each) for part in results for each in part]


@dataclass
class Op:
    """One line."""

    number: int
    text: str

    @functools.cached_property
    def _parts(self) -> dict[str, str]:
        found = _OP.fullmatch(self.text)
        return found.groupdict("") if found else dict.fromkeys(_OP.groupindex, "")

    @functools.cached_property
    def _halves(self) -> list[str]:
        return split(self._parts["rest"], " : ")

    @property
    def name(self) -> str:
        return self._parts["name"]

    @property
    def result(self) -> str:
        return self._parts["result"]

    @property
    def location(self) -> str:
        """To end a new line with."""
        return self._parts["location"]

    @property
    def symbol(self) -> str | None:
        """The function or global that it names."""
        return (found := re.search(r'@"?([\w.$]+)', self.text)) and found[1]

    @property
    def operands(self) -> list[str]:
        return _VALUE.findall(self._halves[0])

    @property
    def type(self) -> str:
        return self._halves[-1]

    @property
    def inputs(self) -> list[Value]:
        """The operands that have their types listed. The pointer that an indirect call calls has not."""
        types = signature(self.type)[0]
        return [*map(Value, self.operands[len(self.operands) - len(types) :], types)]


class Module:
    """The text of a module, with edits that `text` applies."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self._defined: dict[str, Op] = {}
        self._added: list[str] = []
        self._count = 0
        self.parameter_names: dict[str, list[str]] = {}
        """Those of the functions that have been added. Flang does not hand them to LLVM."""

    def ops(self, pattern: str) -> Iterator[Op]:
        """The ops in whose lines this is found. While one is looked at, `definition` knows the values in its scope."""
        wanted = re.compile(pattern)
        for number, line in enumerate(self.lines):
            if line.startswith("  func.func "):
                self._defined.clear()
            elif result := re.match(r"\s+(%\w+)", line):
                self._defined[result[1]] = Op(number, line)
            if wanted.search(line, 0, 200):
                yield Op(number, line)

    def definition(self, value: str) -> Op:
        """The op that gives this value. That of a block's argument has no name."""
        return self._defined.get(value.partition("#")[0], Op(-1, ""))

    def unconverted(self, value: Value) -> Value:
        """The value that conversions have made this one from."""
        op = self.definition(value.name)
        return self.unconverted(op.inputs[0]) if op.name == "fir.convert" else value

    def function(self, symbol: str) -> Op | None:
        """The first line of a function."""
        start = re.compile(rf"  func\.func (private )?@{re.escape(symbol)}\(")
        return next((Op(number, line) for number, line in enumerate(self.lines) if start.match(line)), None)

    def function_around(self, op: Op) -> list[Op]:
        """All the lines of the function that holds an op."""
        start = next(n for n in range(op.number, -1, -1) if self.lines[n].startswith("  func.func "))
        end = next(n for n in range(op.number, len(self.lines)) if self.lines[n].startswith("  }"))
        return [Op(number, self.lines[number]) for number in range(start, end)]

    def position(self, op: Op) -> SourcePosition | None:
        start = f"{op.location[5:-1]} = "
        found = (re.search(r'"(.*?)":(\d+):(\d+)', line) for line in self.lines if line.startswith(start))
        place = next(found, None)
        return place and SourcePosition(as_shown(unquoted(place[1])), int(place[2]), int(place[3]))

    def fresh(self) -> int:
        """A number for a new value or symbol."""
        self._count += 1
        return self._count

    def add(self, *lines: str) -> None:
        """Add functions or globals, unless they have been added."""
        if (text := "\n".join(lines)) not in self._added:
            self._added.append(text)

    def text(self) -> str:
        end = next(number for number, line in enumerate(self.lines) if line.startswith("}"))
        return "\n".join([*self.lines[:end], *self._added, *self.lines[end:]])


class Builder:
    """Collects new lines, all at one location."""

    def __init__(self, module: Module, location: str) -> None:
        self.module, self.location = module, location
        self.lines: list[str] = []

    def emit(self, op: str) -> None:
        self.lines.append(f"    {op}{self.location}")

    def value(self, op: str, type_: str, *, of: int = 1) -> Value:
        """Emit an op with so many results. If there are several, the caller adds the `#n` to the name."""
        name = f"%enzyme{self.module.fresh()}"
        self.emit(f"{name}{f':{of}' if of > 1 else ''} = {op}")
        return Value(name, Type(type_))

    def apply(self, name: str, operands: Sequence[Value], type_: str) -> Value:
        names, types = listed(operands)
        return self.value(f"{name} {names} : ({types}) -> ({type_})", type_)

    def converted(self, value: Value, type_: str) -> Value:
        return value if value.type.text == type_ else self.apply("fir.convert", [value], type_)

    def constant(self, number: int, type_: str = "index") -> Value:
        return self.value(f"arith.constant {number} : {type_}", type_)

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        type_ = then.type.text
        return self.value(f"arith.select {condition.name}, {then.name}, {otherwise.name} : {type_}", type_)

    def assign(self, value: Value, variable: Value) -> None:
        self.emit(f"hlfir.assign {value.name} to {variable.name} : {listed([value, variable])[1]}")

    def shape(self, extents: Sequence[Value]) -> tuple[str, str]:
        """What an op adds to its operands, and to their types, for an array of these extents."""
        shape = extents and self.apply("fir.shape", extents, f"!fir.shape<{len(extents)}>")
        return (f"({shape.name})", f", {shape.type.text}") if shape else ("", "")

    def described(self, address: Value, sizes: Sequence[Value], box: str) -> Value:
        """A descriptor of contiguous data. The sizes are its extents, and then any length of text."""
        rank = len(address.type.shape)
        operands, types = self.shape(sizes[:rank])
        for length in sizes[rank:]:
            operands, types = f"{operands} typeparams {length.name}", f"{types}, index"
        return self.value(f"fir.embox {address.name}{operands} : ({address.type.text}{types}) -> {box}", box)

    def of_dimension(self, box: Value, dimension: int, member: int) -> Value:
        names, types = listed([box, self.constant(dimension)])
        bounds = self.value(f"fir.box_dims {names} : ({types}) -> (index, index, index)", "index", of=3)
        return bounds._replace(name=f"{bounds.name}#{member}")

    @contextmanager
    def _region(self, head: str) -> Iterator[None]:
        self.lines.append(f"    {head} {{")
        yield
        self.emit("}")

    def when(self, condition: Value) -> AbstractContextManager[None]:
        return self._region(f"fir.if {condition.name}")

    def compare(self, relation: str, left: Value, right: Value) -> Value:
        return self.value(f"arith.cmpi {relation}, {left.name}, {right.name} : {left.type.text}", "i1")

    def is_given(self, address: Value) -> Value:
        """Whether it is not null."""
        return self.compare("ne", self.converted(address, "index"), self.constant(0))

    @contextmanager
    def each_cell(self, box: Value) -> Iterator[Callable[[Value], Value]]:
        """Loops over an array of numbers. They give what finds the current cell in any descriptor of that shape."""
        zero, one, subscripts = self.constant(0), self.constant(1), list[Value]()
        with ExitStack() as loops:
            for dimension in reversed(range(len(box.type.shape))):
                extent, at = self.of_dimension(box, dimension, EXTENT), f"%enzyme{self.module.fresh()}"
                last = self.value(f"arith.subi {extent.name}, {one.name} : index", "index")
                loops.enter_context(self._region(f"fir.do_loop {at} = {zero.name} to {last.name} step {one.name}"))
                subscripts.insert(0, Value(at, Type("index")))
            yield lambda array: self.apply("fir.coordinate_of", [array, *subscripts], f"!fir.ref<{box.type.element}>")

    def call_declared(self, symbol: str, arguments: Sequence[Value]) -> None:
        """Call a subroutine, and declare it if the module does not."""
        names, types = listed(arguments)
        if self.module.function(symbol) is None:
            self.module.add(f"  func.func private @{symbol}({types})")
        self.emit(f"fir.call @{symbol}({names}) : ({types}) -> ()")


def unquoted(text: str) -> str:
    """A string of MLIR or LLVM, without its escapes."""
    return os.fsdecode(re.sub(rb"\\([0-9A-F]{2}|\\)", _unescaped, os.fsencode(text)))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[1] if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())


def quoted(text: str) -> str:
    """A string as MLIR and LLVM spell it."""
    plain = range(ord(" "), ord("~"))
    return '"' + "".join(chr(b) if b in plain and b not in b'"\\' else f"\\{b:02X}" for b in os.fsencode(text)) + '"'


def as_shown(path: str) -> str:
    """Flang makes every path absolute. Messages show one that is below the working directory from there."""
    relative = os.path.relpath(path)
    return os.path.normpath(path) if relative.startswith("..") else relative
