"""The flat form of a procedure, which takes an assumed-shape array as a pointer and its extents.

    subroutine cost(p, n)            func.func @cost.flat.1(%p: ref<array<?xf64>>, %extent: index, %n: ref<i32>)
      real(8) :: p(:)                  %box = fir.embox %p(%extent)
      integer, value :: n              fir.call @cost(%box, fir.load %n)

That is the form that gets differentiated. C's conventions for shadows then apply as they are. And once the procedure
is inlined, its descriptors melt away, so that the compiler sees strides of 1, and arrays that cannot overlap.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from enzyme_mlir.frontend.flang import fir
from enzyme_mlir.frontend.flang.fir import Builder, Type, Value
from enzyme_mlir.frontend.flang.names import source_name

SUFFIX = re.compile(r"\.flat\.\d+$")
_INDEX, _PROCEDURE = Type("index"), Type("!fir.boxproc<() -> ()>")


@dataclass(frozen=True)
class Dummy:
    """A dummy argument, or the result of a function."""

    type: Type
    name: str | None
    """Unknown if the procedure is in another source."""
    is_optional: bool = False
    may_alias: bool = True
    may_be_null: bool = False
    """Whether its argument may be absent, or not allocated."""


@dataclass(frozen=True)
class Procedure:
    symbol: str
    """Empty for a dummy procedure. The flat form then takes that first."""
    dummies: list[Dummy]
    result: Type | None
    is_defined: bool
    has_interface: bool = True
    """If not, it is declared without its dummies."""

    @property
    def name(self) -> str:
        return source_name(self.symbol) or "dummy"

    @staticmethod
    def of(function: fir.Op) -> Procedure:
        """Read the first line of a function."""
        head, *result = fir.split(function.text[function.text.index("(") :], " -> ")
        dummies = [_dummy(each) for each in fir.split(fir.split(head, " ")[0][1:-1], ", ")]
        returned = Type(fir.split(result[0], " ")[0]) if result else None
        return Procedure(function.symbol or "", dummies, returned, function.text.endswith("{"))


def _dummy(text: str) -> Dummy:
    type_, *_ = fir.split(re.sub(r"^%\w+: ", "", text), " ")
    attributes = text.partition(type_)[2]
    name = re.search(r'fir\.bindc_name = "(\w+)"', attributes)
    may_alias = bool(re.search(r"fir\.(target|volatile|asynchronous)", attributes))
    return Dummy(Type(type_), name and name[1], "fir.optional" in attributes, may_alias)


def is_described_here(dummy: Type, actual: Type) -> bool:
    """Whether the flat form builds the dummy's descriptor. It cannot if only the run can tell the type."""
    return bool(dummy.box) and not dummy.is_reference and not (dummy.box == actual.box == "class")


def pieces(dummy: Type, actual: Type) -> list[Type]:
    """What the flat form takes for one argument: an address, then any extents, then any length of text."""
    if dummy.element.startswith("!fir.boxchar<"):
        return [Type(f"!fir.ref<{dummy.text.replace('boxchar', 'char')[:-1]},?>>"), _INDEX]
    if is_described_here(dummy, actual):
        return [Type(f"!fir.ref<{actual.data}>"), *[_INDEX] * (len(actual.shape) + actual.has_any_length)]
    return [dummy if dummy.is_reference or dummy.box or dummy.is_procedure else Type(f"!fir.ref<{dummy.text}>")]


def define(
    module: fir.Module,
    procedure: Procedure,
    actuals: Sequence[Type | None],
    location: str,
    *,
    last_like: int | None = None,
) -> tuple[str, str]:
    """Add the flat form for arguments of these types, and return its symbol and its type.

    None is an absent argument. If there is one more than the function has dummies, the result is stored there.
    With `last_like`, the last dummy takes no extents of its own, and has those of the dummy at that position.
    """
    build, parameters, arguments = Builder(module, location), list[tuple[Value, Dummy]](), list[Value]()

    def take(dummy: Dummy, actual: Type) -> list[Value]:
        values = [Value(f"%enzyme{module.fresh()}", type_) for type_ in pieces(dummy.type, actual)]
        parameters.extend((value, replace(dummy, name=None) if n else dummy) for n, value in enumerate(values))
        return values

    taken: list[list[Value]] = []
    passed = None if procedure.symbol else take(Dummy(_PROCEDURE, None), _PROCEDURE)[0]
    for number, (dummy, actual) in enumerate(zip(procedure.dummies, actuals, strict=False), start=1):
        dummy = replace(dummy, name=dummy.name or f"argument_{number}")
        taken.append([] if actual is None else take(dummy, actual))
        if last_like is not None and number == len(procedure.dummies):
            del parameters[len(parameters) - len(taken[-1]) + 1 :]
            taken[-1][1:] = taken[last_like][1:]
        arguments.append(_absent(build, dummy) if actual is None else _whole(build, dummy, taken[-1]))
    if len(actuals) > len(arguments) and (target := actuals[-1]) and procedure.result:
        address, *extents = take(Dummy(Type(f"!fir.box<{target.data}>"), "result", may_alias=False), target)
        address, shape = build.converted(address, f"!fir.ref<{procedure.result.text}>"), build.shape(extents)
        _store(build, _call(build, procedure, passed, arguments), address, shape)
        returned = None
    else:
        returned = _call(build, procedure, passed, arguments)
    build.emit(f"return {returned.name} : {returned.type.text}" if returned else "return")

    symbol, result = f"{procedure.name}.flat.{module.fresh()}", returned.type.text if returned else "()"
    declared = ", ".join(f"{each.name}: {each.type.text} {{{_attributes(dummy)}}}" for each, dummy in parameters)
    module.add(f"  func.func @{symbol}({declared}) -> {result} {{", *build.lines, f"  }}{location}")
    module.parameter_names[symbol] = [dummy.name or "" for _, dummy in parameters]
    return symbol, f"({fir.listed([each for each, _ in parameters])[1]}) -> {result}"


def _attributes(dummy: Dummy) -> str:
    return ", ".join([*[f'fir.bindc_name = "{dummy.name}"'] * bool(dummy.name), *["fir.target"] * dummy.may_alias])


def _absent(build: Builder, dummy: Dummy) -> Value:
    return build.value(f"fir.absent {dummy.type.text}", dummy.type.text)


def _whole(build: Builder, dummy: Dummy, given: Sequence[Value]) -> Value:
    """The argument that these pieces stand for."""
    (address, *sizes), wanted = given, dummy.type.text
    if address.type.text == wanted:
        return address
    if dummy.type.element.startswith("!fir.boxchar<"):
        return build.apply("fir.emboxchar", given, wanted)
    if not dummy.type.box:
        return build.value(f"fir.load {address.name} : {address.type.text}", wanted)
    box = build.converted(build.described(address, sizes, f"!fir.box<{address.type.data}>"), wanted)
    may_be_absent = dummy.is_optional and dummy.may_be_null
    return build.select(build.is_given(address), box, _absent(build, dummy)) if may_be_absent else box


def _call(build: Builder, procedure: Procedure, passed: Value | None, arguments: Sequence[Value]) -> Value | None:
    names, types = fir.listed(arguments)
    result = procedure.result.text if procedure.result else "()"
    callee, type_ = f"@{procedure.symbol}", f"({types}) -> {result}"
    if passed:
        callee = build.apply("fir.box_addr", [passed], type_).name
    elif not procedure.has_interface:
        callee = build.converted(
            build.value(f"fir.address_of({callee}) : () -> {result}", f"() -> {result}"), type_
        ).name
    call = f"fir.call {callee}({names}) : {type_}"
    if procedure.result is None:
        build.emit(call)
    return build.value(call, result) if procedure.result else None


def _store(build: Builder, result: Value | None, address: Value, shape: tuple[str, str]) -> None:
    assert result is not None
    if result.type.shape or result.type.derived:
        types = fir.listed([result, address])[1]
        build.emit(f"fir.save_result {result.name} to {address.name}{shape[0]} : {types}{shape[1]}")
    else:
        build.emit(f"fir.store {result.name} to {address.name} : {address.type.text}")
