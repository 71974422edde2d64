"""Running a function as if its floats had fewer digits.

    g = __enzyme_truncate_op_func(f, 64, 32)        f(a, b) = a * b         g(a, b) = cut(cut(a) * cut(b))

We copy the function and all that it reaches, in LLVM IR, and round the operands and the result of each operation in the
copies. Numbers keep their type and their place in memory. So the calls for *memory* mode are those for *op* mode, and
`__enzyme_expand_mem_value` has nothing to do. This comes before differentiation, to which rounding is the identity.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass

from enzyme_mlir.frontend.clang.driver import flags, toolchain
from enzyme_mlir.frontend.clang.extraction.extract import is_address_taken
from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signatures
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import InputError, SourcePosition

OF_FUNCTIONS = ("__enzyme_truncate_op_func", "__enzyme_truncate_mem_func")
_TRUNCATE, _EXPAND = "__enzyme_truncate_mem_value", "__enzyme_expand_mem_value"
_CUT = "enzyme.cut"
_EQUAL = 32  # LLVMIntEQ
_STANDARD = {64: (11, 52), 32: (8, 23), 16: (5, 10)}
"""By their width, the bits of the exponent and of the fraction."""
_KINDS = {_STANDARD[64]: Kind.DOUBLE, _STANDARD[32]: Kind.FLOAT}


@dataclass(frozen=True)
class _Truncation:
    """Numbers of one kind are to be rounded to so many bits."""

    kind: Kind
    exponent: int
    fraction: int

    @staticmethod
    def between(wide: tuple[int, int] | None, narrow: tuple[int, int] | None, at: SourcePosition | None) -> _Truncation:
        if wide not in _KINDS or narrow is None or not (0 < narrow[0] <= wide[0] and 0 < narrow[1] <= wide[1]):
            hint = "go from 64 or 32 bits to 32 or 16, or to a number of bits for the exponent and one for the fraction"
            raise InputError(at, "cannot truncate between these formats", hint=hint)
        if narrow[0] not in (5, 8, 11):  # Upstream's programs ask for such exponents, and count on keeping their range.
            print(f"{at}: warning: only the fraction is cut: the exponent is not of 5, 8 or 11 bits", file=sys.stderr)
            return _Truncation(_KINDS[wide], wide[0], narrow[1])
        return _Truncation(_KINDS[wide], *narrow)

    def applies_to(self, value: Reference) -> bool:
        type_ = llvm.TypeOf(value)
        is_vector = llvm.GetTypeKind(type_) == Kind.VECTOR
        return llvm.GetTypeKind(c_types.parts_of(type_)[0] if is_vector else type_) == self.kind


def truncate(module: Module, signatures: Signatures, kept: Collection[str]) -> None:
    """Answer the calls for reduced precision, and `--enzyme-truncate-all`. The `kept` functions count as one op."""
    marked = [each for each in module.functions() if llvm_ir.string_attribute(each, flags.TRUNCATE_ALL)]
    names = (*OF_FUNCTIONS, _TRUNCATE, _EXPAND)
    entries = [(name, each) for each in module.functions() for name in names if name in llvm_ir.name_of(each)]
    calls = [(name, call) for name, function in entries for call in llvm_ir.calls_of(function)]
    if not marked and not calls:
        return
    module.absorb(module.parse_part(toolchain.compile_own("truncation.c"), "truncation.c"))
    llvm.SetLinkage(module.get(_CUT), Linkage.INTERNAL)
    rounder = _Rounder(module, signatures, {*kept, _CUT})
    read = [(name, call, _read(name, call)) for name, call in calls]
    for name, call, truncation in read:
        subject = llvm.GetOperand(call, 0)
        with llvm_ir.builder_before(call) as builder:
            if name in OF_FUNCTIONS:
                _answer(builder, call, rounder.copy_of(subject, truncation))
            else:
                _answer(builder, call, rounder.cut(builder, subject, truncation) if name == _TRUNCATE else subject)
    rounder.define_copies()
    asked = {llvm_ir.name_of(each): llvm_ir.string_attribute(each, flags.TRUNCATE_ALL) for each in module.functions()}
    for attribute in dict.fromkeys(filter(None, asked.values())):
        for truncation in _parse(llvm_ir.text(llvm.GetStringAttributeValue, attribute), module.position):
            for function in (module.get(name) for name, its in asked.items() if its == attribute):
                rounder.round_operations(function, truncation)


def _read(name: str, call: Reference) -> _Truncation:
    arguments, position = llvm_ir.arguments_of(call), llvm_ir.position_of(call)
    numbers = [number for number in map(llvm_ir.integer_in, arguments[1:]) if number is not None]
    if len(numbers) != len(arguments) - 1 or len(numbers) not in (2, 3):
        raise InputError(position, f"{name}: the widths must be two or three integer constants, as in (f, 64, 32)")
    narrow = _STANDARD.get(numbers[1]) if len(numbers) == 2 else (numbers[1], numbers[2])
    truncation, subject = _Truncation.between(_STANDARD.get(numbers[0]), narrow, position), arguments[0]
    if name in OF_FUNCTIONS and not (llvm.IsAFunction(subject) and not llvm.IsDeclaration(subject)):
        raise InputError(position, f"{name}: the function must be known at compile time, and defined in this source")
    if llvm.TypeOf(call) != llvm.TypeOf(subject) or not (name in OF_FUNCTIONS or truncation.applies_to(subject)):
        what = "a pointer to a function" if name in OF_FUNCTIONS else f"a float of {numbers[0]} bits"
        raise InputError(position, f"{name}: it must be declared to take and return {what}")
    return truncation


def _parse(text: str, position: SourcePosition) -> list[_Truncation]:
    """Read `64to32`, `11-52to8-23`, or several with `;` between them."""

    def format_in(word: str) -> tuple[int, int] | None:
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", word)
        return None if not found else (int(found[1]), int(found[2])) if found[2] else _STANDARD.get(int(word))

    pairs = (each.partition("to") for each in filter(None, text.split(";")))
    return [_Truncation.between(format_in(wide), format_in(narrow), position) for wide, _, narrow in pairs]


def _answer(builder: Reference, call: Reference, value: Reference) -> None:
    """Replace a call. One that may throw ends its block, so it gives way to a call that keeps both its exits."""
    llvm.ReplaceAllUsesWith(call, value)
    if llvm.IsAInvokeInst(call):
        module = llvm.GetGlobalParent(llvm_ir.function_of(call))
        number = llvm.LookupIntrinsicID(name := b"llvm.donothing", len(name))
        nothing = llvm.GetIntrinsicDeclaration(module, number, None, 0)
        exits = llvm.GetNormalDest(call), llvm.GetUnwindDest(call)
        llvm.BuildInvoke2(builder, llvm.GlobalGetValueType(nothing), nothing, None, 0, *exits, b"")
    llvm.InstructionEraseFromParent(call)


class _Rounder:
    def __init__(self, module: Module, signatures: Signatures, kept: Collection[str]) -> None:
        self._module, self._signatures, self._kept = module, signatures, kept
        self._copies: dict[tuple[Reference, _Truncation], Reference] = {}
        self._undefined: list[tuple[Reference, _Truncation]] = []
        self._targets = [each for each in module.functions() if self._can_copy(each) and is_address_taken(each)]

    def _can_copy(self, value: Reference) -> bool:
        is_defined = llvm.IsAFunction(value) and not llvm.IsDeclaration(value)
        return bool(is_defined) and llvm_ir.name_of(value) not in self._kept and value not in self._copies.values()

    def copy_of(self, function: Reference, truncation: _Truncation) -> Reference:
        """Declare the truncated copy. It has a body after `define_copies`."""
        if (key := (function, truncation)) not in self._copies:
            name, type_ = llvm_ir.name_of(function), llvm.GlobalGetValueType(function)
            copy = llvm.AddFunction(self._module.reference, llvm_ir.encode(f"{name}.truncated"), type_)
            self._signatures.read(function)
            self._signatures[llvm_ir.name_of(copy)] = self._signatures[name]
            self._copies[key] = copy
            self._undefined.append(key)
        return self._copies[key]

    def define_copies(self) -> None:
        while self._undefined:
            function, truncation = key = self._undefined.pop()
            _copy_body(function, copy := self._copies[key])
            llvm.SetLinkage(copy, Linkage.INTERNAL)
            for instruction in llvm_ir.instructions_of(copy):
                self._redirect(instruction, truncation)
            self.round_operations(copy, truncation)

    def _redirect(self, instruction: Reference, truncation: _Truncation) -> None:
        """Make it use the copies. A call through a pointer chooses the copy of whichever function that is."""
        for position, operand in enumerate(llvm_ir.operands_of(instruction)):
            function = llvm.AliasGetAliasee(operand) if llvm.IsAGlobalAlias(operand) else operand
            if self._can_copy(function):
                llvm.SetOperand(instruction, position, self.copy_of(function, truncation))
        if llvm_ir.is_call(instruction):
            chosen = pointer = llvm.GetCalledValue(instruction)
            is_indirect = llvm.IsAInstruction(pointer) or llvm.IsAArgument(pointer)
            with llvm_ir.builder_before(instruction) as builder:
                for target in self._targets if is_indirect else ():
                    if llvm.GlobalGetValueType(target) == llvm.GetCalledFunctionType(instruction):
                        is_it = llvm.BuildICmp(builder, _EQUAL, pointer, target, b"")
                        chosen = llvm.BuildSelect(builder, is_it, self.copy_of(target, truncation), chosen, b"")
            llvm.SetOperand(instruction, llvm.GetNumOperands(instruction) - 1, chosen)

    def round_operations(self, function: Reference, truncation: _Truncation) -> None:
        for each in llvm_ir.instructions_of(function):
            if llvm.IsACallInst(each) and llvm_ir.name_of(llvm_ir.callee_of(each)).startswith("llvm.fmuladd"):
                _unfuse(each)
        for operation in filter(self._is_operation, llvm_ir.instructions_of(function)):
            with llvm_ir.builder_before(operation) as builder:
                for position, operand in enumerate(llvm_ir.operands_of(operation)):
                    if truncation.applies_to(operand):
                        llvm.SetOperand(operation, position, self.cut(builder, operand, truncation))
            if truncation.applies_to(operation) and not llvm.IsAInvokeInst(operation):
                self._round_result(operation, truncation)

    def _is_operation(self, instruction: Reference) -> bool:
        """Arithmetic, a comparison, or a call that computes a float in code that stays as it is."""
        if not llvm_ir.is_call(instruction):
            return bool(llvm.IsABinaryOperator(instruction) or llvm.IsAFCmpInst(instruction))
        callee = llvm_ir.callee_of(instruction)
        name = llvm_ir.name_of(callee)
        is_ours = callee in self._copies.values() or "__enzyme_" in name or name == _CUT
        is_left = llvm.IsAFunction(callee) and not self._can_copy(callee) and not is_ours
        return bool(is_left and c_types.count_floats(llvm.TypeOf(instruction)))

    def _round_result(self, operation: Reference, truncation: _Truncation) -> None:
        users = llvm_ir.users_of(operation)
        with llvm_ir.builder_before(llvm.GetNextInstruction(operation)) as builder:
            llvm.SetCurrentDebugLocation2(builder, llvm.InstructionGetDebugLoc(operation))
            rounded = self.cut(builder, operation, truncation)
        for user in users:
            for position, operand in enumerate(llvm_ir.operands_of(user)):
                if operand == operation:
                    llvm.SetOperand(user, position, rounded)

    def cut(self, builder: Reference, value: Reference, truncation: _Truncation) -> Reference:
        """Build the rounded value of a number, or of each lane of a vector."""
        type_, context = llvm.TypeOf(value), self._module.context.reference
        double, word = llvm.DoubleTypeInContext(context), llvm.Int32TypeInContext(context)
        if llvm.GetTypeKind(type_) == Kind.VECTOR:
            for lane in (llvm.ConstInt(word, number, 0) for number in range(llvm.GetVectorSize(type_))):
                rounded = self.cut(builder, llvm.BuildExtractElement(builder, value, lane, b""), truncation)
                value = llvm.BuildInsertElement(builder, value, rounded, lane, b"")
            return value
        sizes = (llvm.ConstInt(word, bits, 0) for bits in (truncation.exponent, truncation.fraction))
        wide = llvm.BuildFPCast(builder, value, double, b"")
        rounded = llvm_ir.build_call(builder, self._module.get(_CUT), [wide, *sizes])
        return llvm.BuildFPCast(builder, rounded, type_, b"")


def _unfuse(call: Reference) -> None:
    """Clang joins `a * b + c` into one call, which would hide the product from rounding."""
    left, right, addend = llvm_ir.arguments_of(call)
    with llvm_ir.builder_before(call) as builder:
        llvm_ir.replace(call, llvm.BuildFAdd(builder, llvm.BuildFMul(builder, left, right, b""), addend, b""))


def _copy_body(function: Reference, copy: Reference) -> None:
    """Give a declaration the body of a function of its type. LLVM's C interface can clone only instructions."""
    for index in (llvm_ir.FUNCTION_INDEX, *range(llvm.CountParams(function) + 1)):
        llvm_ir.copy_attributes(function, index, copy, index)
    if llvm.HasPersonalityFn(function):
        llvm.SetPersonalityFn(copy, llvm.GetPersonalityFn(function))
    twins = dict(zip(llvm_ir.parameters_of(function), llvm_ir.parameters_of(copy), strict=True))
    for block in llvm_ir.blocks_of(function):
        with llvm_ir.builder_of_body(copy) as builder:
            twins[llvm.BasicBlockAsValue(block)] = llvm.BasicBlockAsValue(llvm.GetInsertBlock(builder))
            for each in llvm_ir.instructions_from(llvm.GetFirstInstruction(block)):
                if llvm.IsAPHINode(each):  # Its blocks are not operands, so those of a clone could not be changed.
                    twins[each] = llvm.BuildPhi(builder, llvm.TypeOf(each), b"")
                else:
                    twins[each] = llvm.InstructionClone(each)
                    llvm.InsertIntoBuilder(builder, twins[each])
    for original, twin in twins.items():
        llvm_ir.rename(twin, llvm_ir.name_of(original))
        operands = llvm_ir.operands_of(original) if llvm.IsAInstruction(original) else ()
        for position, value in enumerate(twins.get(operand, operand) for operand in operands):
            if llvm.IsAPHINode(original):
                source = twins[llvm.BasicBlockAsValue(llvm.GetIncomingBlock(original, position))]
                llvm.AddIncoming(twin, llvm_ir.array([value])[0], *llvm_ir.array([llvm.ValueAsBasicBlock(source)]))
            else:
                llvm.SetOperand(twin, position, value)
