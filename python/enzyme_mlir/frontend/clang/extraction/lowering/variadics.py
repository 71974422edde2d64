"""Giving each call of a function with `...` a callee with fixed parameters, in which `va_arg` picks one of them.

    product(2, x, y)                   product.fixed(2, x, y)

    double product(int n, ...)         double product.fixed(int n, double a, double b)
      va_start(list, n)                  at = 0
      s *= va_arg(list, double)          s *= at == 0 ? a : at == 8 ? b : 0;  at += 8
      vprintf(format, list)              printf(format, a, b)

1. The new function gets a copy of the old one's body, and of every function that the list is handed to.
2. Clang has already expanded `va_arg`, as the x86-64 ABI says: take the next register if one is left, or else the next
   words on the stack. We start each list with no registers left, and with a stack that is never really read.
3. LLVM's simplifier then leaves a cursor that walks that stack. Each read through it becomes a choice among the
   parameters of a fitting type, so that an integer never has to do with a float.

If the list goes anywhere else, as into a function with no body, the call stays as it is.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.lowering import inlining
from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

_START, _COPY, _END = (f"llvm.va_{name}.p0" for name in ("start", "copy", "end"))
_HIDDEN_START = "enzyme.va_start"
"""LLVM does not inline a function that calls `va_start` by its own name."""

_DEEPEST_HANDING_ON = 8
_WORD = 8
_LIST_BYTES = 24
_END_OF_INTEGER_REGISTERS, _END_OF_FLOAT_REGISTERS = 48, 176


def fix_arguments(module: Module, functions: Sequence[Reference], spared: Collection[str]) -> bool:
    """Redirect the calls that these functions make of each other with `...`. Return whether there may be any.

    The `spared` functions keep their callers.
    """
    start = module.function(_START)
    if start is None or not llvm.GetTarget(module.reference).startswith(b"x86_64"):
        return False
    starters = {*map(llvm_ir.function_of, llvm_ir.calls_of(start))}
    variadic = {each for each in functions if each in starters and _can_inline(each, spared)}
    if not variadic:
        return False
    for call in (call for function in starters for call in llvm_ir.calls_of(function)):  # As `flatten` marks them.
        llvm.RemoveCallSiteEnumAttribute(call, llvm_ir.FUNCTION_INDEX, llvm_ir.attribute_kind("alwaysinline"))
    llvm_ir.rename(start, _HIDDEN_START)
    made: dict[Hashable, Reference | None] = {}
    callers = [each for each in functions if each not in variadic]
    for caller in callers:
        calls = filter(llvm_ir.is_call, llvm_ir.instructions_of(caller))
        for call in [each for each in calls if llvm.GetCalledValue(each) in variadic and _has_own_type(each)]:
            arguments = llvm_ir.arguments_of(call)
            passed = [(llvm.TypeOf(each), *inlining.passing_of(call, at)) for at, each in enumerate(arguments)]
            if (key := (llvm.GetCalledValue(call), *passed)) not in made:
                made[key] = _fixed_form(module, call, spared)
                callers += filter(None, [made[key]])
            if fixed := made[key]:
                inlining.call_instead(call, fixed, arguments)
    llvm_ir.rename(start, _START)
    return True


def _has_own_type(call: Reference) -> bool:
    return llvm.GetCalledFunctionType(call) == llvm.GlobalGetValueType(llvm.GetCalledValue(call))


def _fixed_form(module: Module, call: Reference, spared: Collection[str]) -> Reference | None:
    original, arguments = llvm.GetCalledValue(call), llvm_ir.arguments_of(call)
    named = llvm.CountParams(original)
    fixed = inlining.add_like(module, original, ".fixed", [*map(llvm.TypeOf, arguments[named:])])
    for position in range(named, len(arguments)):
        for attribute in inlining.passing_of(call, position):
            llvm.AddAttributeAtIndex(fixed, position + 1, attribute)
    with llvm_ir.builder_of_body(fixed) as builder:
        inner = llvm_ir.build_call(builder, original, llvm_ir.parameters_of(fixed)[:named])
        llvm_ir.build_return(builder, inner)
    inlining.inline(module, [inner])
    for _ in range(_DEEPEST_HANDING_ON):
        module.run_passes("sroa,instsimplify", fixed)
        if not (takers := [each for each in _list_takers(fixed) if _can_inline(llvm.GetCalledValue(each), spared)]):
            break
        inlining.inline(module, takers)
    if _calls(fixed, _HIDDEN_START) and _Stack(module, fixed, named).resolve():
        return fixed
    llvm.DeleteFunction(fixed)
    return None


def _calls(function: Reference, *names: str) -> list[Reference]:
    calls = filter(llvm_ir.is_call, llvm_ir.instructions_of(function))
    return [call for call in calls if llvm_ir.name_of(llvm.GetCalledValue(call)) in names]


def _variable_of(pointer: Reference) -> Reference:
    while llvm.IsAGetElementPtrInst(pointer):
        pointer = llvm.GetOperand(pointer, 0)
    return pointer


def _list_takers(function: Reference) -> list[Reference]:
    """The calls that are given one of the function's lists, or a struct with one in it."""
    lists = {_variable_of(llvm.GetOperand(call, 0)) for call in _calls(function, _HIDDEN_START, _COPY)}
    calls = filter(llvm_ir.is_call, llvm_ir.instructions_of(function))
    return [call for call in calls if any(_variable_of(each) in lists for each in llvm_ir.arguments_of(call))]


def _can_inline(callee: Reference, spared: Collection[str]) -> bool:
    return bool(llvm.IsAFunction(callee)) and not llvm.IsDeclaration(callee) and llvm_ir.name_of(callee) not in spared


def _counterpart_with_dots(call: Reference) -> str | None:
    """`fprintf` for a call of `vfprintf`, and so on."""
    name = llvm_ir.name_of(llvm.GetCalledValue(call))
    plain = re.sub(r"(^|_)v(?=[a-z]*(printf|scanf))", r"\1", name)
    return plain if plain != name and libc.lookup(plain).text else None


@dataclass(frozen=True)
class _Slot:
    """Where one argument would be on the stack."""

    parameter: Reference
    type: Reference
    offset: int
    size: int
    is_in_memory: bool
    is_struct: bool
    """It is a struct or a piece of one, so LLVM may read it as any type."""


class _Stack:
    """The unnamed arguments of one new function."""

    def __init__(self, module: Module, function: Reference, named: int) -> None:
        self._module, self._function = module, function
        self._layout = llvm.GetModuleDataLayout(module.reference)
        self._byte, self._word = (llvm.IntTypeInContext(module.context.reference, bits) for bits in (8, 64))
        self._slots = list(self._lay_out(named))
        with llvm_ir.builder_before(next(llvm_ir.first_instructions_of(function))) as builder:
            size = sum(slot.size + 2 * _WORD for slot in self._slots) + 2 * _WORD
            self._start, self._contents = (
                llvm.BuildAlloca(builder, llvm.ArrayType2(self._byte, size), b"") for _ in "12"
            )
            for variable in (self._start, self._contents):
                llvm.SetAlignment(variable, 2 * _WORD)
            for slot in self._slots:
                self._store(builder, slot)

    def _lay_out(self, named: int) -> Iterator[_Slot]:
        offset = 0
        for index, parameter in list(enumerate(llvm_ir.parameters_of(self._function), start=1))[named:]:
            in_memory, whole = (
                llvm.GetEnumAttributeAtIndex(self._function, index, llvm_ir.attribute_kind(name))
                for name in ("byval", "noundef")
            )
            type_ = llvm.GetTypeAttributeValue(in_memory) if in_memory else llvm.TypeOf(parameter)
            offset += -offset % max(_WORD, llvm.ABIAlignmentOfType(self._layout, type_))
            is_struct = bool(in_memory or not whole or c_types.parts_of(type_))
            yield _Slot(parameter, type_, offset, self._size_of(type_), bool(in_memory), is_struct)
            offset += self._size_of(type_)

    def _size_of(self, type_: Reference) -> int:
        return llvm.ABISizeOfType(self._layout, type_)

    def _at(self, builder: Reference, pointer: Reference, offset: int) -> Reference:
        return llvm.BuildGEP2(builder, self._byte, pointer, *llvm_ir.array([llvm.ConstInt(self._word, offset, 0)]), b"")

    def _store(self, builder: Reference, slot: _Slot) -> None:
        value, place = slot.parameter, self._at(builder, self._contents, slot.offset)
        if slot.is_in_memory:
            llvm.BuildMemCpy(builder, place, _WORD, value, _WORD, llvm.ConstInt(self._word, slot.size, 0))
        elif llvm_ir.is_integer(slot.type) and slot.size < _WORD:  # It is often read as a `long`.
            llvm.BuildStore(builder, llvm.BuildSExt(builder, value, self._word, b""), place)
        else:
            llvm.BuildStore(builder, value, place)

    def resolve(self) -> bool:
        """Make every read of a list a choice among the parameters. False if a list gets out of sight."""
        printers = self._open_lists()
        self._module.run_passes("sroa,sccp,simplifycfg,instsimplify", self._function)
        cursors, readers = [self._start], []
        for cursor in cursors:
            for user in llvm_ir.users_of(cursor):
                if self._moves(user):
                    cursors += [user] * (user not in cursors)
                elif not llvm.IsAICmpInst(user):
                    readers.append((user, cursor))
        is_realigned = any(map(llvm_ir.is_call, cursors))  # The alignment of a struct in pieces does not show.
        if is_realigned and any(slot.is_struct and not slot.is_in_memory for slot in self._slots):
            return False
        if not all(self._read(user, cursor) for user, cursor in readers) or _calls(self._function, *printers):
            return False
        self._module.run_passes("dce", self._function)
        return True

    def _open_lists(self) -> list[str]:
        """Leave the lists nothing but loads and stores. Return the library functions that now get a cursor."""
        printers = [call for call in _list_takers(self._function) if _counterpart_with_dots(call)]
        for call in printers:
            with llvm_ir.builder_before(call) as builder:
                list_ = llvm_ir.arguments_of(call)[-1]
                cursor = llvm.BuildLoad2(builder, llvm.TypeOf(list_), self._at(builder, list_, _WORD), b"")
            llvm.SetOperand(call, llvm.GetNumArgOperands(call) - 1, cursor)
        half = llvm.Int32TypeInContext(self._module.context.reference)
        for call in _calls(self._function, _HIDDEN_START, _COPY, _END):
            list_, *source = llvm_ir.arguments_of(call)
            with llvm_ir.builder_before(call) as builder:
                if source:
                    llvm.BuildMemCpy(builder, list_, _WORD, *source, _WORD, llvm.ConstInt(self._word, _LIST_BYTES, 0))
                elif llvm_ir.name_of(llvm.GetCalledValue(call)) == _HIDDEN_START:
                    llvm.BuildStore(builder, llvm.ConstInt(half, _END_OF_INTEGER_REGISTERS, 0), list_)
                    llvm.BuildStore(
                        builder, llvm.ConstInt(half, _END_OF_FLOAT_REGISTERS, 0), self._at(builder, list_, 4)
                    )
                    llvm.BuildStore(builder, self._start, self._at(builder, list_, _WORD))
            llvm.InstructionEraseFromParent(call)
        with llvm_ir.builder_before(llvm.GetNextInstruction(self._contents)) as builder:
            # Passes must not delete the two variables that we hold on to.
            self._anchor = llvm_ir.build_call(
                builder,
                self._module.procedure("enzyme.anchor", [llvm.TypeOf(self._start)] * 2),
                [self._start, self._contents],
            )
        return [llvm_ir.name_of(llvm.GetCalledValue(call)) for call in printers]

    @staticmethod
    def _moves(user: Reference) -> bool:
        is_mask = llvm_ir.is_call(user) and llvm_ir.name_of(llvm.GetCalledValue(user)).startswith("llvm.ptrmask")
        return bool(is_mask or llvm.IsAGetElementPtrInst(user) or llvm.IsAPHINode(user) or llvm.IsASelectInst(user))

    def _read(self, user: Reference, cursor: Reference) -> bool:
        if user == self._anchor:
            llvm.InstructionEraseFromParent(user)
        elif llvm.IsALoadInst(user):
            type_ = llvm.TypeOf(user)
            with llvm_ir.builder_before(user) as builder:
                choices = {
                    offset: llvm.BuildLoad2(builder, type_, self._at(builder, self._contents, offset), b"")
                    for offset in self._places_of(type_)
                }
                chosen = self._choose(builder, cursor, choices, llvm.ConstNull(type_))
            llvm_ir.replace(user, chosen)
        elif llvm.IsAMemCpyInst(user) and llvm.GetOperand(user, 1) == cursor:
            with llvm_ir.builder_before(user) as builder:
                choices = {slot.offset: self._at(builder, self._contents, slot.offset) for slot in self._slots}
                llvm.SetOperand(user, 1, self._choose(builder, cursor, choices, self._contents))
        elif llvm_ir.is_call(user) and (name := _counterpart_with_dots(user)):
            return self._spread(user, name, cursor)
        else:
            return False
        return True

    def _places_of(self, type_: Reference) -> Iterator[int]:
        """The offsets at which a program may rightly read this type."""
        size = self._size_of(type_)
        for slot in self._slots:
            if not slot.is_struct:
                is_alike = slot.type == type_ or (llvm_ir.is_integer(slot.type) and llvm_ir.is_integer(type_))
                yield from [slot.offset] * is_alike
            elif size >= slot.size or llvm_ir.is_integer(slot.type) or c_types.parts_of(slot.type):
                yield from range(slot.offset, slot.offset + slot.size, min(size, _WORD))

    def _choose(
        self, builder: Reference, cursor: Reference, choices: dict[int, Reference], otherwise: Reference
    ) -> Reference:
        def prefer(rest: Reference, offset: int) -> Reference:
            is_there = llvm.BuildICmp(builder, llvm_ir.EQUAL, cursor, self._at(builder, self._start, offset), b"")
            return llvm.BuildSelect(builder, is_there, choices[offset], rest, b"")

        return functools.reduce(prefer, choices, otherwise)

    def _spread(self, call: Reference, name: str, cursor: Reference) -> bool:
        """Turn a call of `vprintf` into one of `printf`, if it is plain which arguments are left."""
        offset = 0
        while cursor != self._start:
            is_step = llvm.IsAGetElementPtrInst(cursor) and llvm.GetGEPSourceElementType(cursor) == self._byte
            if not is_step or (step := llvm_ir.integer_in(llvm.GetOperand(cursor, 1))) is None:
                return False
            offset, cursor = offset + step, llvm.GetOperand(cursor, 0)
        named, rest = llvm_ir.arguments_of(call)[:-1], [slot for slot in self._slots if slot.offset >= offset]
        type_ = llvm.FunctionType(llvm.TypeOf(call), *llvm_ir.array([*map(llvm.TypeOf, named)]), 1)
        function = self._module.function(name) or llvm.AddFunction(self._module.reference, name.encode(), type_)
        if any(slot.is_struct for slot in rest) or llvm.GlobalGetValueType(function) != type_:
            return False
        inlining.call_instead(call, function, [*named, *(slot.parameter for slot in rest)])
        return True
