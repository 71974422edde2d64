"""The arguments of a request as they are written, and what flang does to pass them.

The entry points have no interface. So flang passes the address of contiguous data, and copies a section in and out:

    %copy:2 = hlfir.copy_in %section to %temporary                 the second result says whether it had to
    fir.call @enzyme_autodiff(..., fir.box_addr %copy#0)
    hlfir.copy_out %temporary, %copy#1 to %section

That is wrong for an argument that goes whole, for one that is absent, and for shadows that overlap. The edits here
mend it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from enzyme_mlir.frontend.flang import fir
from enzyme_mlir.frontend.flang.fir import Builder, Type, Value

_MARKERS = re.compile(r"enzyme_\w+")
"""The variables of the module `enzyme`."""


def address_in(module: fir.Module, value: Value) -> fir.Op:
    """The op that takes the address of the global or function that this value stands for, if any."""
    op = module.definition(module.unconverted(value).name)
    if op.name in ("hlfir.declare", "fir.emboxproc"):
        return address_in(module, op.inputs[0])
    return op if op.name == "fir.address_of" else fir.Op(-1, "")


@dataclass(frozen=True)
class Actual:
    """An argument as it is written."""

    passed: Value
    type: Type
    """With the shape and polymorphism that `passed` has lost."""
    marker: str | None = None
    integer: int | None = None
    box: Value | None = None
    variable: Value | None = None
    """The address of the descriptor of an allocatable or a pointer."""
    copying: fir.Op | None = None
    """The op that may copy it to a temporary."""
    is_gathered: bool = False
    """Whether it is an array that is computed cell by cell, as one with a vector subscript is."""
    unguarded: fir.Op | None = None
    """If it is optional and has a descriptor, the op that reads that first."""
    may_be_null: bool = False

    @staticmethod
    def of(module: fir.Module, passed: Value) -> Actual:
        symbol = address_in(module, passed).symbol
        actual = Actual(passed, passed.type, symbol if _MARKERS.fullmatch(symbol or "") else None)
        value, user = passed, None
        while True:
            op = module.definition(value.name)
            if value.type.box and not value.type.is_reference:
                actual = replace(actual, box=value, type=value.type)
            match op.name:
                case "hlfir.copy_in":
                    actual = replace(actual, copying=op)
                case "fir.load" if actual.box:
                    unguarded = op if _is_optional(module.definition(op.operands[0])) else None
                    return replace(actual, variable=op.inputs[0], unguarded=unguarded, may_be_null=True)
                case "fir.load":
                    return actual
                case "hlfir.declare" | "hlfir.associate":
                    whole = Value(f"{value.name.partition('#')[0]}#0", fir.signature(op.type)[1][0])
                    source = module.definition(op.operands[0])
                    constant = re.search(r"arith\.constant (-?\d+) : i", source.text)
                    actual = replace(actual, type=whole.type, integer=constant and int(constant[1]))
                    actual = replace(actual, is_gathered=source.name == "hlfir.elemental", may_be_null=_is_optional(op))
                    if not whole.type.box or (whole.type.box == "box" and _has_assumed_size(module, op)):
                        return actual
                    return replace(actual, box=whole, unguarded=user if _is_optional(op) and value.type.box else None)
                case "fir.rebox" if len(op.operands) == 1 and op.inputs[0].type.box == "class":
                    pass
                case name if name not in ("fir.convert", "fir.box_addr", "fir.emboxchar"):
                    return actual if actual.box else replace(actual, type=value.type)
            value, user = op.inputs[0], op

    @property
    def was_copied(self) -> Value | None:
        """The flag that tells at run time, if it may be."""
        return Value(f"{self.copying.result}#1", Type("i1")) if self.copying else None

    def whole_variable(self, module: fir.Module) -> str:
        """The value that declares the variable which it is a part of."""
        op = module.definition((self.box or module.unconverted(self.passed)).name)
        while op.name in ("hlfir.designate", "fir.load", "fir.box_addr"):
            op = module.definition(op.operands[0])
        return op.result


def _is_optional(declaration: fir.Op) -> bool:
    return bool(re.search(r"var_attrs<[^>]*\boptional\b", declaration.text))


def _has_assumed_size(module: fir.Module, declaration: fir.Op) -> bool:
    shapes = [op for op in map(module.definition, declaration.operands) if op.name.startswith("fir.shape")]
    return any(module.definition(shape.operands[-1]).name == "fir.assumed_size_extent" for shape in shapes)


def guard(module: fir.Module, actual: Actual) -> Actual:
    """Let an absent argument be an empty array at the null address, since flang reads its descriptor."""
    if (reader := actual.unguarded) is None or actual.box is None or actual.type.has_any_rank:
        return actual
    build, given, box = Builder(module, reader.location), reader.inputs[0], actual.box.type
    address = f"!fir.{box.storage or 'ref'}<{box.data}>"
    zero = build.constant(0)
    empty = build.described(
        build.value(f"fir.zero_bits {address}", address), [zero] * (len(box.shape) + box.has_any_length), box.text
    )
    if actual.variable:
        cell = build.value(f"fir.alloca {box.text}", given.type.text)
        build.emit(f"fir.store {empty.name} to {cell.name} : {cell.type.text}")
        empty = cell
    safe = build.select(build.apply("fir.is_present", [given], "i1"), given, empty)
    reading = module.lines[reader.number].replace(f" {given.name} ", f" {safe.name} ", 1)
    module.lines[reader.number] = "\n".join([*build.lines, reading])
    return actual if actual.variable else replace(actual, box=safe)


def _copying_back(module: fir.Module, copying: fir.Op) -> fir.Op:
    start, lines = f"hlfir.copy_out {copying.operands[1]}, ", module.lines
    number = next(number for number in range(copying.number, len(lines)) if start in lines[number])
    return fir.Op(number, lines[number])


def forgo_copy(module: fir.Module, actual: Actual) -> None:
    """The procedure gets the variable itself, which a copy of its old contents must not overwrite."""
    if actual.copying:
        op = _copying_back(module, actual.copying)
        names, types = fir.listed(op.inputs[:2])
        module.lines[op.number] = f"    hlfir.copy_out {names} : ({types}) -> (){op.location}"


def move_and_add(module: fir.Module, shadow: Actual) -> None:
    """Move the numbers of a shadow to its copy, and add them back, since another shadow may have the same cells."""
    if not (shadow.copying and shadow.was_copied and shadow.box):
        return
    section, back, element = shadow.box, _copying_back(module, shadow.copying), shadow.type.element
    copy = Value(f"{shadow.copying.result}#0", fir.signature(shadow.copying.type)[1][0])
    before, after = Builder(module, back.location), Builder(module, back.location)
    with before.when(shadow.was_copied):
        before.assign(before.value(f"fir.zero_bits {element}", element), section)
    with after.when(shadow.was_copied), after.each_cell(section) as cell_of:
        old, new = (after.value(f"fir.load {c.name} : {c.type.text}", element) for c in map(cell_of, (section, copy)))
        add = "fir.addc" if element.startswith("complex") else "arith.addf"
        after.assign(after.value(f"{add} {old.name}, {new.name} : {element}", element), cell_of(section))
    forgo_copy(module, shadow)
    module.lines[shadow.copying.number] = "\n".join([module.lines[shadow.copying.number], *before.lines])
    module.lines[back.number] = "\n".join([*after.lines, module.lines[back.number]])
