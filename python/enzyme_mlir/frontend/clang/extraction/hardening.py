"""Taking out of the copy what compiler flags have added to the plain program. The program itself keeps it all.

    -D_FORTIFY_SOURCE                  __memcpy_chk(to, from, n, room)          ->  memcpy(to, from, n)
    -frounding-math, -ftrapping-math   llvm.experimental.constrained.fmul(x, y) ->  x * y
    -fsanitize=undefined, -ftrapv      if (overflows(i + 1)) report()           ->  i + 1

Plain arithmetic obeys the rounding mode too. The tests would hide the shapes of loops and the types of memory.
"""

from __future__ import annotations

import re

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.types.c_types import metadata_kind
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import FUNCTION_INDEX, Module, Reference, llvm

_CONSTRAINED = "llvm.experimental.constrained."
_ARITHMETIC = {name.lower(): name for name in ("FAdd", "FSub", "FMul", "FDiv", "FRem")}
_CASTS = {name.lower(): name for name in ("FPToSI", "FPToUI", "SIToFP", "UIToFP", "FPTrunc", "FPExt")}
_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"


def remove_hardening(module: Module) -> None:
    """Rewrite every function of the module."""
    functions = {llvm_ir.name_of(each): each for each in module.functions()}
    rounds = any(libc.lookup(name).sets_rounding for name in functions if name.startswith(("fe", "llvm.")))
    for name, function in functions.items():
        if found := re.fullmatch(r"__mem(cpy|move|set)_chk|mem(cpy|move|set)\.inline", name):
            for call in llvm_ir.calls_of(function):
                _unfortify(call, found[1] or found[2])
        elif name.startswith(_CONSTRAINED):
            plain = name.removeprefix(_CONSTRAINED)
            for call in () if rounds and libc.lookup(plain).follows_rounding else llvm_ir.calls_of(function):
                llvm_ir.replace(call, _relaxed(call, plain, module))
        elif name.startswith("__ubsan_handle_") or name == "llvm.ubsantrap":
            for call in llvm_ir.calls_of(function):
                _never_reach(call)
        elif found := re.match(r"llvm\.([su])(add|sub|mul)\.with\.overflow", name):
            for call in llvm_ir.calls_of(function):
                if llvm.GetMetadata(call, metadata_kind(call, "nosanitize")):
                    _never_overflow(call, "Build" + ("NSW" if found[1] == "s" else "") + found[2].title())
    for function in functions.values():
        if llvm_ir.has_attribute(function, "strictfp"):
            _drop_strictness(function)


def _unfortify(call: Reference, verb: str) -> None:
    target, source, size = llvm_ir.arguments_of(call)[:3]
    with llvm_ir.builder_before(call) as builder:
        if verb == "set":
            byte = llvm.BuildTrunc(builder, source, llvm.Int8TypeInContext(llvm.GetValueContext(call)), b"")
            llvm.BuildMemSet(builder, target, byte, size, 1)
        else:
            (llvm.BuildMemCpy if verb == "cpy" else llvm.BuildMemMove)(builder, target, 1, source, 1, size)
    llvm_ir.replace(call, target)


def _relaxed(call: Reference, name: str, module: Module) -> Reference:
    """`name` is that of the plain operation with its types, such as `sqrt.f64`."""
    arguments, operation = llvm_ir.arguments_of(call), name.partition(".")[0]
    operands = [each for each in arguments if not llvm_ir.is_metadata(each)]
    with llvm_ir.builder_before(call) as builder:
        if operation in _ARITHMETIC:
            return getattr(llvm, f"Build{_ARITHMETIC[operation]}")(builder, *operands, b"")
        if operation in _CASTS:
            return getattr(llvm, f"Build{_CASTS[operation]}")(builder, *operands, llvm.TypeOf(call), b"")
        if operation in ("fcmp", "fcmps"):
            predicate = _PREDICATES.split().index(llvm_ir.text(llvm.GetMDString, arguments[2]))
            return llvm.BuildFCmp(builder, predicate, *operands, b"")
        name = f"llvm.{name}.i32" if operation == "powi" else f"llvm.{name}"
        signature = llvm.FunctionType(llvm.TypeOf(call), *llvm_ir.array([*map(llvm.TypeOf, operands)]), 0)
        plain = module.function(name) or llvm.AddFunction(module.reference, name.encode(), signature)
        return llvm.BuildCall2(builder, signature, plain, *llvm_ir.array(operands), b"")


def _drop_strictness(function: Reference) -> None:
    strict = llvm_ir.attribute_kind("strictfp")
    llvm.RemoveEnumAttributeAtIndex(function, FUNCTION_INDEX, strict)
    for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        llvm.RemoveCallSiteEnumAttribute(call, FUNCTION_INDEX, strict)


def _never_reach(report: Reference) -> None:
    """Make each branch to the block of a report go the other way."""
    block, truth = llvm.GetInstructionParent(report), llvm.Int1TypeInContext(llvm.GetValueContext(report))
    for branch in filter(llvm.IsABranchInst, llvm_ir.users_of(llvm.BasicBlockAsValue(block))):
        if llvm.GetNumSuccessors(branch) == 2:
            llvm.SetCondition(branch, llvm.ConstInt(truth, int(llvm.GetSuccessor(branch, 0) != block), 0))


def _never_overflow(call: Reference, build: str) -> None:
    with llvm_ir.builder_before(call) as builder:
        plain = getattr(llvm, build)(builder, *llvm_ir.arguments_of(call), b"")
    for part in llvm_ir.users_of(call):
        if llvm.IsAExtractValueInst(part) and llvm.TypeOf(part) == llvm.TypeOf(plain):
            llvm_ir.replace(part, plain)
