"""Finding the `__enzyme_*` calls of a program, and cutting each one out.

    before    %g = call double (ptr, ...) @__enzyme_autodiff(ptr @f, i32 %enzyme_dup, ptr %x, ptr %dx)
    after     %g = call double @enzyme.autodiff(ptr null, ptr %x, ptr %dx)

What is known at compile time (markers, functions, constants) moves into a `Site`. The values go to a new, undefined
function, which is the site's *thunk*.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from enzyme_mlir.frontend.clang.extraction import adapters, notes
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signatures
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm
from enzyme_mlir.support.errors import InputError, SourcePosition

# The name may be that of a static or local variable, which C++, clang and the linker each decorate.
_MARKER = re.compile(r"(?:^|\.|^_Z\w*?\d)(enzyme_[a-z_]*[a-z])")
_MARKER_PREFIX = "marker."
_PLACEHOLDER = "enzyme_placeholder"
"""The templates of `enzyme.h` call this, and nothing defines it."""
_DEEPEST_WRAPPER = 8
_TOUCH_NOTHING = ("__enzyme_fixed_point",)
"""LLVM must be free to see that a pointer which is loaded for one of these is the one that is loaded after it."""

OF_ONE_ARGUMENT = ("enzyme_const", "enzyme_out", "enzyme_dup", "enzyme_dupnoneed", "enzyme_scalar", "enzyme_vector")
"""Markers that come right before their argument."""


@dataclass(frozen=True)
class Argument:
    """What the compiler can tell about one argument of a call."""

    marker: str | None = None
    integer: int | None = None
    string: str | None = None
    functions: tuple[str, ...] = ()
    """All that it may point to; empty if that is not known."""
    may_be_piece: bool = False
    """It may be part of a struct that goes in registers. Clang marks every other argument `noundef`."""
    is_signed: bool | None = None
    pointee: str | None = None
    """The MLIR type of the variable or the elements that it points to."""
    object: int = 0
    """If it points into a known variable or allocation, a number that only arguments of that one share."""
    real: float | None = None


@dataclass(frozen=True)
class Site:
    """One call of an entry point."""

    entry_point: str
    thunk: str
    """It takes the result's address, if that is returned in memory, then every argument that is not a marker."""
    caller: str
    position: SourcePosition
    arguments: tuple[Argument, ...]
    is_variadic: bool


def entry_point_of(function: Reference, entry_points: Collection[str]) -> str | None:
    name = llvm_ir.name_of(function)
    if "__enzyme_iter" in name:  # It has no variants, but C++ may mangle it.
        return "__enzyme_iter" if re.fullmatch(r"__enzyme_iter|_Z13__enzyme_iter\w+", name) else None
    return max((each for each in entry_points if each in name), key=len, default=None) if "__enzyme_" in name else None


def _calls(module: Module, entry_points: Collection[str]) -> list[tuple[str, Reference]]:
    named = [(entry_point_of(function, entry_points), function) for function in module.functions()]
    return [(name, call) for name, function in named if name for call in llvm_ir.calls_of(function)]


def expose_constants(
    module: Module, entry_points: Collection[str], takes_function: Collection[str], signatures: Signatures
) -> None:
    """Simplify the functions that make the calls, until markers and functions are plain to see in them.

    A wrapper that is handed the function to differentiate is inlined into its callers. So is a function that returns
    it, as the conversion of a lambda does.
    """
    if module.function(adapters.BIND):
        module.run_passes("always-inline")
    for _ in range(_DEEPEST_WRAPPER):
        calls = [call for _, call in _calls(module, entry_points)]
        for call in calls:
            _pin_markers(module, call)
            _mark_complex_parts(call)
            notes.note_types(call)
        for caller in dict.fromkeys(map(llvm_ir.function_of, calls)):
            signatures.read(caller)
            llvm.RemoveEnumAttributeAtIndex(caller, llvm_ir.FUNCTION_INDEX, llvm_ir.attribute_kind("optnone"))
            module.run_passes("sroa,instsimplify,simplifycfg", caller)
        naming = _calls(module, [*takes_function, adapters.BIND])
        obstacles = [*filter(None, (_hides_function(call) for _, call in naming))]
        if not obstacles:
            break
        for obstacle in obstacles:
            llvm_ir.set_attribute(obstacle, "alwaysinline", replacing=["noinline", "optnone"])
        module.run_passes("always-inline")
    adapters.bind_all(module)


def _hides_function(call: Reference) -> Reference | None:
    """The function that would have to be inlined for the call's first argument to show."""
    for argument in llvm_ir.arguments_of(call)[_returns_in_memory(call) :][:1]:
        if llvm.IsAArgument(argument) and llvm_ir.calls_of(wrapper := llvm_ir.function_of(call)):
            return wrapper
        if llvm_ir.is_call(argument) and llvm.IsAFunction(maker := llvm.GetCalledValue(argument)):
            return None if llvm.IsDeclaration(maker) else maker
    return None


def _marker_in(value: Reference) -> str | None:
    if llvm_ir.is_metadata(value):
        return llvm_ir.text(llvm.GetMDString, value) or None
    while llvm.IsACastInst(value) or (llvm.IsAConstantExpr(value) and llvm.GetNumOperands(value) == 1):
        value = llvm.GetOperand(value, 0)
    variable = llvm.GetOperand(value, 0) if llvm.IsALoadInst(value) else value
    if llvm.IsAConstantExpr(variable) and llvm.GetNumOperands(variable) == 1:  # A `__device__` one, from its space.
        variable = llvm.GetOperand(variable, 0)
    if llvm.IsAGlobalVariable(variable) or llvm.IsAAllocaInst(variable):
        return (found := _MARKER.search(llvm_ir.name_of(variable))) and found[1]
    return None


def _pin_markers(module: Module, call: Reference) -> None:
    """Turn markers into constants that keep their names, which a local variable loses when it is promoted."""
    for position, argument in enumerate(llvm_ir.arguments_of(call)):
        type_ = llvm.TypeOf(argument)
        if llvm.IsAInstruction(argument) and (marker := _marker_in(argument)):
            name = _MARKER_PREFIX + marker
            byte = llvm.Int8TypeInContext(module.context.reference)
            symbol = module.variable(name) or llvm.AddGlobal(module.reference, byte, name.encode())
            if llvm_ir.is_integer(type_) or llvm_ir.is_pointer(type_):
                llvm.SetOperand(call, position, llvm.ConstPointerCast(symbol, type_))


def _mark_complex_parts(call: Reference) -> None:
    """Make them look like the pieces of a struct, while it still shows that they come from clang's temporary."""
    for position, argument in enumerate(llvm_ir.arguments_of(call), start=1):
        source = llvm.IsALoadInst(argument) and llvm.GetOperand(argument, 0)
        source = llvm.GetOperand(source, 0) if source and llvm.IsAGetElementPtrInst(source) else source
        if source and llvm.IsAAllocaInst(source) and re.fullmatch(r"coerce\d*", llvm_ir.name_of(source)):
            llvm.RemoveCallSiteEnumAttribute(call, position, llvm_ir.attribute_kind("noundef"))


def _functions_in(value: Reference) -> tuple[str, ...]:
    found, pending = [], [value]
    for each in pending:
        if llvm.IsAFunction(each):
            found.append(llvm_ir.name_of(each))
            continue
        if llvm.IsASelectInst(each):
            sources = llvm_ir.operands_of(each)[1:]
        elif llvm.IsAPHINode(each) or llvm.IsAGlobalAlias(each):
            sources = llvm_ir.operands_of(each)
        else:
            return ()
        pending += [source for source in dict.fromkeys(sources) if source not in pending]
    return tuple(found)


def _returns_in_memory(call: Reference) -> bool:
    return bool(llvm.GetCallSiteEnumAttribute(call, 1, llvm_ir.attribute_kind("sret")))


def cut_out_sites(module: Module, entry_points: Collection[str]) -> list[Site]:
    """Replace every call of an entry point with a call of its own thunk."""
    sites = [_cut_out(module, name, call) for name, call in _calls(module, entry_points)]
    for caller in dict.fromkeys(site.caller for site in sites):
        module.run_passes("dce", module.function(caller))  # No one defines the markers that it loaded.
    placeholder = module.function(_PLACEHOLDER)
    templates = [llvm_ir.function_of(call) for call in llvm_ir.calls_of(placeholder)] if placeholder else []
    for function in module.functions():
        is_undefined = llvm.IsDeclaration(function) or function in templates
        if entry_point_of(function, entry_points) and is_undefined and llvm_ir.users_of(function):
            user = llvm_ir.users_of(function)[0]
            while not llvm.IsAInstruction(user) and llvm_ir.users_of(user):
                user = llvm_ir.users_of(user)[0]
            position = llvm_ir.position_of(user) if llvm.IsAInstruction(user) or llvm.IsAGlobalVariable(user) else None
            raise InputError(position, f"'{llvm_ir.name_of(function)}' has no address: it can only be called")
    for function in templates:
        llvm.DeleteFunction(function)
    return sites


def _argument(call: Reference, position: int) -> Argument:
    value = llvm.GetOperand(call, position)
    is_whole = llvm.GetCallSiteEnumAttribute(call, position + 1, llvm_ir.attribute_kind("noundef"))
    integer, is_signed = llvm_ir.integer_in(value), notes.is_signed(call, position)
    if integer and is_signed is False:
        integer %= 2 ** llvm.GetIntTypeWidth(llvm.TypeOf(value))
    constants = _marker_in(value), integer, llvm_ir.string_in(value), _functions_in(value)
    objects = [*map(_object_of, llvm_ir.arguments_of(call))]
    number = objects.index(objects[position]) + 1 if objects[position] else 0
    return Argument(*constants, not is_whole, is_signed, notes.pointee(call, position), number, llvm_ir.real_in(value))


def _object_of(pointer: Reference) -> Reference | None:
    while llvm.IsAGetElementPtrInst(pointer):
        pointer = llvm.GetOperand(pointer, 0)
    is_fresh = llvm_ir.is_call(pointer) and llvm.GetCallSiteEnumAttribute(pointer, 0, llvm_ir.attribute_kind("noalias"))
    return pointer if is_fresh or llvm.IsAAllocaInst(pointer) or llvm.IsAGlobalVariable(pointer) else None


def _is_for_nothing(argument: Argument, call: Reference, position: int) -> bool:
    """Whether this is the marker of an empty struct. The struct is not passed, so its marker must go too."""
    return argument.marker in OF_ONE_ARGUMENT and notes.precedes_empty_struct(call, position)


def _cut_out(module: Module, entry_point: str, call: Reference) -> Site:
    written = llvm_ir.arguments_of(call)
    first = int(_returns_in_memory(call))
    arguments = [_argument(call, position) for position in range(first, len(written))]
    if arguments and len(arguments[0].functions) == 1:  # Naming it here does not make it a target of indirect calls.
        written[first] = llvm.ConstNull(llvm.TypeOf(written[first]))
    kept = [*range(first), *(first + index for index, argument in enumerate(arguments) if not argument.marker)]
    values = [written[index] for index in kept]

    signature = llvm.FunctionType(llvm.TypeOf(call), *llvm_ir.array([llvm.TypeOf(value) for value in values]), 0)
    thunk = llvm.AddFunction(module.reference, f"enzyme.{entry_point.removeprefix('__enzyme_')}".encode(), signature)
    if entry_point in _TOUCH_NOTHING:
        llvm_ir.set_attribute(thunk, "memory")  # Its value, 0, says "none".
    with llvm_ir.builder_before(call) as builder:
        if llvm.IsAInvokeInst(call):
            exits = llvm.GetNormalDest(call), llvm.GetUnwindDest(call)
            replacement = llvm.BuildInvoke2(builder, signature, thunk, *llvm_ir.array(values), *exits, b"")
        else:
            replacement = llvm.BuildCall2(builder, signature, thunk, *llvm_ir.array(values), b"")
    for new, old in enumerate(kept, start=1):
        for name in ("sret", "byval", "align"):
            if attribute := llvm.GetCallSiteEnumAttribute(call, old + 1, llvm_ir.attribute_kind(name)):
                llvm.AddCallSiteAttribute(replacement, new, attribute)
                llvm.AddAttributeAtIndex(thunk, new, attribute)

    position = llvm_ir.position_of(call) or module.position
    caller = llvm_ir.name_of(llvm_ir.function_of(call))
    is_variadic = bool(llvm.IsFunctionVarArg(llvm.GetCalledFunctionType(call)))
    passed = [each for at, each in enumerate(arguments, first) if not _is_for_nothing(each, call, at)]
    site = Site(entry_point, llvm_ir.name_of(thunk), caller, position, (*passed,), is_variadic)
    llvm_ir.replace(call, replacement)
    return site
