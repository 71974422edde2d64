"""Giving each routine of the BLAS and of LAPACK that has no source a body, which calls our one definition of it.

    void dpotrf_(char *triangle, int *n, double *a, int *stride, int *info) {
      *info = enzyme_blas_dpotrf(COLUMN_MAJOR, *triangle, *n, a, *stride);
    }

CBLAS and LAPACKE show the size of their integers in their types. Fortran passes only addresses, so we look at the
variables that the program passes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from enzyme_mlir.backend.settings import Blas
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.libc.blas import OURS, Routine, routine_named
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError

_COLUMN_MAJOR = 102
_INTEGERS = ("i32", "i64")
_AS_FORTRAN_HAS_IT = str.maketrans({"w": "pn", "k": "in", "_": "i"})


def _declared_in(module: Module) -> list[tuple[Reference, Routine]]:
    return [(each, found) for each in module.functions() if (found := routine_named(llvm_ir.name_of(each)))]


def _types_of(function: Reference) -> list[str]:
    return [llvm_ir.spelling(llvm.TypeOf(each)) for each in llvm_ir.parameters_of(function)]


def programs_blas(module: Module) -> Blas | None:
    """The CBLAS that a program is sure to be linked with, since it calls that one's `gemm`."""
    for function, routine in _declared_in(module):
        if (routine.interface, routine.name) == ("cblas", "gemm") and (types := _types_of(function)[3:4]):
            return Blas(routine.symbol.replace(f"{routine.precision}gemm", "{}"), 64 if types == ["i64"] else 32)
    return None


def programs_lapack(module: Module) -> str:
    """How the library that a program calls spells the routines of Fortran."""
    return next((routine.fortran_spelling for _, routine in _declared_in(module)), "{}_")


def define_routines(module: Module, undefined: Iterable[Reference]) -> None:
    """Define those of these functions that are routines, and that take what such a routine takes."""
    named = [(each, routine_named(llvm_ir.name_of(each))) for each in undefined if llvm.IsDeclaration(each)]
    bodies = [body for each, routine in named if routine and (body := _define(module, each, routine))]
    if bodies:
        lines = dict.fromkeys(declaration for declaration, _ in bodies)
        module.absorb(module.parse_part("\n".join([*lines, *(body for _, body in bodies)]).encode(), "routines"))


def _define(module: Module, function: Reference, routine: Routine) -> tuple[str, str] | None:
    """The declaration of our definition, and the function that calls it."""
    types, result = _types_of(function), llvm_ir.spelling(llvm.GetReturnType(llvm.GlobalGetValueType(function)))
    is_fortran, real = routine.interface == "fortran", {"s": "float", "d": "double"}[routine.precision]
    signature = routine.signature.rstrip("wk_") if routine.interface == "lapacke" else routine.signature
    letters = "c" * (routine.has_layout and not is_fortran) + signature.translate(_AS_FORTRAN_HAS_IT)
    letters += "i" * (routine.has_info and is_fortran)
    by_value = {} if is_fortran else {"c": ("i8", "i32"), "n": _INTEGERS, "s": (real,)}
    fits = all(type_ in by_value.get(letter, ["ptr"]) for letter, type_ in zip(letters, types, strict=False))
    results = [real] if routine.returns_number else ["void", *_INTEGERS]
    if len(types) < len(letters) or not fits or result not in results:
        return None
    integer = _fortran_integer(module, function, routine) if is_fortran else types[letters.index("n")]
    code, size = Writer(), f"i64 {int(integer[1:]) // 8}"

    def passed(position: int, letter: str) -> list[str]:
        value, type_ = f"%p{position}", types[position]
        if letter in "pi":
            return [f"ptr {value}", size][: 1 + (letter == "i")]
        if is_fortran:
            type_ = {"c": "i8", "n": integer, "s": real}[letter]
            value = code.let(f"load {type_}, ptr {value}")
        return [f"{type_} {value}" if type_ in (real, "i64") else f"i64 {code.let(f'sext {type_} {value} to i64')}"]

    used = len(letters) - (routine.has_info and is_fortran) - signature.count("_")
    arguments = [f"i64 {_COLUMN_MAJOR}"] * (routine.has_layout and is_fortran)
    arguments += [each for position, letter in enumerate(letters[:used]) for each in passed(position, letter)]
    absent = {"w": ["ptr null", "i64 0"], "k": ["ptr null", size, "i64 0"], "_": []}
    arguments += [each for letter in routine.signature[len(signature) :] for each in absent[letter]]
    ours = f"{real if routine.returns_number else 'i64' if routine.has_info else 'void'} @{OURS}"
    ours += routine.precision + routine.name
    call = f"call {ours}({', '.join(arguments)})"
    value = "%result"
    code.do(call if ours.startswith("void") else f"{value} = {call}")
    if routine.has_info:
        if not is_fortran:  # LAPACKE counts the layout among the arguments that may be wrong.
            value = code.let(f"add i64 {value}, {code.let(f'ashr i64 {value}, 63')}")
        value = value if integer == "i64" else code.let(f"trunc i64 {value} to i32")
        if is_fortran:
            code.do(f"store {integer} {value}, ptr %p{len(letters) - 1}")
    is_returned = routine.returns_number or (routine.has_info and not is_fortran and result == integer)
    code.do("ret void" if result == "void" else f"ret {result} {value if is_returned else 0}")
    parameters = ", ".join(f"{type_} %p{position}" for position, type_ in enumerate(types))
    declaration = f"declare {ours}({', '.join(each.split()[0] for each in arguments)})"
    return declaration, code.define(f"{result} @{routine.symbol}({parameters}) alwaysinline")


def _fortran_integer(module: Module, function: Reference, routine: Routine) -> str:
    """A routine that only reads integers can take the first 32 bits of either kind."""
    if routine.is_wide:
        return "i64"
    found: list[str] = []
    for other, its in _declared_in(module):
        letters = its.signature.translate(_AS_FORTRAN_HAS_IT) + "i" * its.has_info
        for call in llvm_ir.calls_of(other) if its.interface == "fortran" and not its.is_wide else ():
            pairs = zip(letters, llvm_ir.arguments_of(call), strict=False)
            found += [each for letter, argument in pairs if letter in "ni" for each in _pointees(argument, set())]
    if found or not routine.has_info:
        return "i64" if {*found} == {"i64"} else "i32"
    raise DifferentiationError(
        next(map(llvm_ir.position_of, llvm_ir.calls_of(function)), None),
        f"cannot tell whether the integers of '{routine.symbol}' have 32 or 64 bits",
        hint="pass it a local variable for 'info'",
    )


def _pointees(pointer: Reference, seen: set[Reference]) -> Iterator[str]:
    """The integer types of the variables that a pointer may come from."""
    if pointer in seen:
        return
    seen.add(pointer)
    sources = []
    if llvm.IsAAllocaInst(pointer) or llvm.IsAGlobalVariable(pointer):
        type_ = llvm.GetAllocatedType(pointer) if llvm.IsAAllocaInst(pointer) else llvm.GlobalGetValueType(pointer)
        yield from {llvm_ir.spelling(type_).rstrip("]").rpartition(" ")[2]} & {*_INTEGERS}
    elif llvm.IsAArgument(pointer):
        position = llvm_ir.parameters_of(function := llvm.GetParamParent(pointer)).index(pointer)
        sources = [each for call in llvm_ir.calls_of(function) for each in llvm_ir.arguments_of(call)[position:][:1]]
    elif llvm.IsALoadInst(pointer) and llvm.IsAAllocaInst(variable := llvm.GetOperand(pointer, 0)):
        sources = [llvm.GetOperand(each, 0) for each in llvm_ir.users_of(variable) if llvm.IsAStoreInst(each)]
    for source in sources:
        yield from _pointees(source, seen)
