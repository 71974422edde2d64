"""The state that the math library shares with the program: `errno`, `signgam` and the rounding mode.

To a derivative `log` is a pure function, which may be moved, repeated or vectorised. Where the program can tell the
difference, each call is followed by its *echo*: an inactive call, made once and in its place, for the effect alone.

    y = log(x)        y = log(x); if (!isnormal(y)) log(x)

The derivative's own calls of the library then leave the state as they found it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from enzyme_mlir import libc
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError

_ECHO, _QUIET = "enzyme.echo.", "enzyme.quiet."

_NORMAL = 0x108  # For `llvm.is.fpclass`.


def _callee(function: Reference) -> libc.Callee:
    return libc.lookup(llvm_ir.name_of(function))


def refuse_environment(function: Reference) -> None:
    """Refuse code that uses the floating-point environment, since a derivative moves and repeats arithmetic."""
    for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        called = llvm.GetCalledValue(call)
        if _callee(called).sets_rounding:
            what, hint = "changes the rounding mode", "set the mode around the derivative"
        elif _callee(called).reads_exception_flags:
            what, hint = "reads the floating-point exception flags", "test the result with isfinite"
        elif llvm_ir.name_of(called).startswith("llvm.experimental.constrained."):  # `hardening` takes out all others.
            what = "rounds to an integer under strict floating point, in a program that sets the rounding mode"
            hint = "compile it without FENV_ACCESS, -frounding-math, -ftrapping-math and -ffp-model=strict"
        else:
            continue
        position = llvm_ir.position_of(call) or llvm_ir.position_of(function)
        raise DifferentiationError(position, f"cannot differentiate a function that {what}", hint=hint)


def keep_own_signgam(module: Module) -> None:
    """Give a module that runs on its own a `signgam` of its own, which each `lgamma` sets with a plain store."""
    variable = module.variable("signgam")
    if not variable or not llvm.IsDeclaration(variable):
        return
    llvm_ir.rename(variable, "enzyme.signgam")
    llvm.SetInitializer(variable, llvm.ConstNull(llvm.GlobalGetValueType(variable)))
    for function in [each for each in module.functions() if llvm.IsDeclaration(each) and _callee(each).sets_signgam]:
        name, real = f"{llvm_ir.name_of(function)}_r", llvm.GetReturnType(llvm.GlobalGetValueType(function))
        type_ = llvm.FunctionType(real, *llvm_ir.array([real, llvm.TypeOf(variable)]), 0)
        reentrant = module.function(name) or llvm.AddFunction(module.reference, llvm_ir.encode(name), type_)
        for call in llvm_ir.calls_of(function):
            with llvm_ir.builder_before(call) as builder:
                value = llvm_ir.build_call(builder, reentrant, [*llvm_ir.arguments_of(call), variable])
            llvm_ir.replace(call, value)


def define_echoes(module: Module, reached: Sequence[Reference], thunks: Collection[str]) -> list[str]:
    """Define an echo for each `reached` math function whose effects the program may see. Return their names."""
    sees_errno, sources = _sees_errno(module, reached, thunks), {}
    rounds = any(_callee(each).sets_rounding for each in module.functions())
    for function in filter(llvm.IsDeclaration, reached):
        name, callee = llvm_ir.name_of(function), _callee(function)
        if rounds and callee.follows_rounding:
            sources[_ECHO + name] = _echo(function, is_certain=True)
        elif callee.math and callee.is_pure and (sees_errno or (callee.sets_signgam and module.variable("signgam"))):
            sources[_ECHO + name] = _echo(function, is_certain=callee.sets_signgam or callee.math.is_stepwise)
    _add(module, sources)
    return list(sources)


def call_echoes(extracted: Module, functions: Collection[Reference]) -> None:
    """Follow each call in these functions with its echo.

    A function that follows the rounding mode has no derivative, so its echo replaces the call.
    """
    for echo in [each for each in extracted.functions() if llvm_ir.name_of(each).startswith(_ECHO)]:
        name = llvm_ir.name_of(echo).removeprefix(_ECHO)
        for call in [each for each in llvm_ir.calls_of(extracted.get(name)) if llvm_ir.function_of(each) in functions]:
            with llvm_ir.builder_before(call) as builder:
                arguments = llvm_ir.arguments_of(call)
                if libc.lookup(name).follows_rounding:
                    value = llvm_ir.build_call(builder, echo, [*arguments, llvm.ConstNull(llvm.TypeOf(call))])
                else:
                    value = llvm_ir.build_call(builder, extracted.get(name), arguments)
                    llvm_ir.build_call(builder, echo, [*arguments, value])
            llvm_ir.replace(call, value)


def silence(derivatives: Module, program: Module) -> None:
    """If the program has echoes, make the derivatives' own calls of math functions leave the state alone."""
    if not any(llvm_ir.name_of(each).startswith(_ECHO) for each in program.functions()):
        return
    sources = {}
    for function in filter(llvm.IsDeclaration, derivatives.functions()):
        if libc.lookup(name := llvm_ir.name_of(function)).is_pure:
            sources[_QUIET + name] = _quiet(function)
            llvm_ir.rename(function, _QUIET + name)
    _add(derivatives, sources)


def _sees_errno(module: Module, reached: Sequence[Reference], thunks: Collection[str]) -> bool:
    """Whether the program may read `errno` inside a derivative, or at any time after one has returned."""
    readers = _with_callers([each for each in module.functions() if _callee(each).reads_errno])
    requests = [call for each in _with_callers([*map(module.get, thunks)]) for call in llvm_ir.calls_of(each)]
    later = (each for call in (requests if readers else ()) for each in _following(call) if llvm_ir.is_call(each))
    return not readers.isdisjoint(reached) or any(llvm.GetCalledValue(call) in readers for call in later)


def _with_callers(functions: list[Reference]) -> set[Reference]:
    found = set(functions)
    for function in functions:
        callers = {llvm_ir.function_of(call) for call in llvm_ir.calls_of(function)} - found
        found |= callers
        functions += callers
    return found


def _following(instruction: Reference) -> Iterator[Reference]:
    starts, seen = [instruction], set[Reference]()
    for start in starts:
        *_, last = rest = list(llvm_ir.instructions_from(start))
        yield from rest
        successors = {llvm.GetSuccessor(last, number) for number in range(llvm.GetNumSuccessors(last))} - seen
        seen |= successors
        starts += map(llvm.GetFirstInstruction, successors)


def _add(module: Module, sources: dict[str, str]) -> None:
    for name, source in sources.items():
        module.absorb(module.parse_part(source.encode(), name))
        llvm.SetLinkage(module.get(name), Linkage.INTERNAL)


def _real_call(function: Reference) -> tuple[str, str, str, str]:
    """The result type, the parameters, a declaration, and a call of it that LLVM cannot take for a pure one."""
    name, result = llvm_ir.name_of(function), llvm_ir.spelling(llvm.GetReturnType(llvm.GlobalGetValueType(function)))
    types = (llvm_ir.spelling(llvm.TypeOf(each)) for each in llvm_ir.parameters_of(function))
    parameters = ", ".join(f"{type_} %x{number}" for number, type_ in enumerate(types))
    declaration = f"declare {result} @{name}({parameters})"
    if name.startswith("llvm."):
        return result, parameters, declaration, f"%result = call {result} @{name}({parameters})"
    call = f"""%callee = load volatile ptr, ptr @callee
      %result = call {result} %callee({parameters})"""
    return result, parameters, f"{declaration}\n@callee = private global ptr @{name}", call


def _echo(function: Reference, *, is_certain: bool) -> str:
    """The text of an echo. It takes the call's value last. Unless `is_certain`, it skips the call if that is normal."""
    result, parameters, declaration, call = _real_call(function)
    name = llvm_ir.name_of(function)
    test = "or i1 false, false" if is_certain else f"call i1 @llvm.is.fpclass({result} %value, i32 {_NORMAL})"
    return f"""{declaration}
    define {result} @{_ECHO}{name}({parameters}, {result} %value) {"noinline optnone" if is_certain else ""} nounwind {{
      %is_silent = {test}
      br i1 %is_silent, label %silent, label %again
    again:
      {call}
      ret {result} %result
    silent:
      ret {result} %value
    }}"""


def _quiet(function: Reference) -> str:
    result, parameters, declaration, call = _real_call(function)
    name = llvm_ir.name_of(function)
    cells = ["%errno", "@signgam"] if _callee(function).sets_signgam else ["%errno"]
    saves = (f"%kept{number} = load i32, ptr {cell}" for number, cell in enumerate(cells))
    restores = (f"store i32 %kept{number}, ptr {cell}" for number, cell in enumerate(cells))
    return f"""{declaration}
    @signgam = external global i32
    declare ptr @__errno_location()
    define {result} @{_QUIET}{name}({parameters}) noinline nounwind willreturn memory(none) {{
      %errno = call ptr @__errno_location()
      {" ".join([*saves, call, *restores])}
      ret {result} %result
    }}"""
