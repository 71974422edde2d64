"""What we know of the C and C++ libraries by name, and the calls that are simply ops."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.prepare.llvm import aggregates, data
from enzyme_mlir.support import build

_SAME_NAME = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 floor fma log
    log10 log1p log2 round roundeven sin sinh sqrt tan tanh trunc"""
MATH_OPS = {name: f"math.{name}" for name in _SAME_NAME.split()} | {
    "fabs": "math.absf",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
    "fmod": "arith.remf",
    "nearbyint": "math.roundeven",
    "pow": "math.powf",
    "rint": "math.roundeven",
}
"""By the name of the function for doubles."""

_BINARY = ("atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "pow", "remainder")

STEPWISE = {"lrint", "llrint", "lround", "llround", "logb", "ilogb"}
PURE = {*MATH_OPS, *STEPWISE, "exp10", "fdim", "hypot", "ldexp", "scalbn", "lgamma", "tgamma", "remainder"}
"""They touch no memory, if we forget `errno`."""

_WITH_OUTPUTS = {"frexp", "modf", "sincos"}

RETURN_TWICE = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"}

_INACTIVE = re.compile(
    r"""(__)?v?(f|s|sn|d)?printf(_chk)? | f?puts | f?putc | putchar | fflush | fwrite | perror | fopen(64)? | fclose
    | time | clock | clock_gettime | gettimeofday | timespec_get | difftime | omp_get_wtime | u?sleep | nanosleep
    | MPI_(Comm_(rank|size)|Cart_(shift|coords|rank|get)|Get_(count|processor_name)|Type_size|Wtime|Wtick|Abort)
    | __assert_fail | abort | _?exit | _Exit | quick_exit | __errno_location | getenv
    | malloc_usable_size | enzyme\.log_\w+
    | s?rand(om)? | rand_r | [sdlm]rand48 | strlen | strn?cmp | memcmp | bcmp | ato[ifl] | l?l?abs
    | __cxa_(allocate_exception|free_exception|throw|rethrow|pure_virtual|guard_\w+|atexit) | _ZSt9terminatev
    | _ZSt\d+__(throw|glibcxx_assert)_\w+ | _ZNSt\d+\w+_(error|argument|of_range)[CD][12]E\w+
    | _ZNSo\w+ | _ZSt(ls|4endl|5flush|16__ostream_insert)\w+ | _ZNK?St(9basic_ios|5ctype|6chrono)\w+""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Allocator:
    size: tuple[int, ...]
    """The arguments whose product is the number of bytes."""
    deallocator: str
    passed_back: tuple[int, ...] = (-1,)
    """The deallocator's arguments, as positions among the allocator's; -1 is the block."""


ALLOCATORS = {
    "malloc": Allocator((0,), "free"),
    "calloc": Allocator((0, 1), "free"),
    "aligned_alloc": Allocator((1,), "free"),
    "_Znwm": Allocator((0,), "_ZdlPv"),  # operator new
    "_Znam": Allocator((0,), "_ZdaPv"),
    "_ZnwmSt11align_val_t": Allocator((0,), "_ZdlPvSt11align_val_t", (-1, 1)),
}
FREES = {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvSt11align_val_t", "_ZdlPvmSt11align_val_t"}

_ALLOCATES, _FREES = "enzyme.allocates", "enzyme.frees"


def mark_allocation(call: ir.Operation, allocator: Allocator) -> None:
    """For an allocator of the program's own."""
    parts = ir.DenseI32ArrayAttr.get(allocator.size), ir.FlatSymbolRefAttr.get(allocator.deallocator)
    call.attributes[_ALLOCATES] = ir.ArrayAttr.get([*parts, ir.DenseI32ArrayAttr.get(allocator.passed_back)])


def mark_free(call: ir.Operation, position: int) -> None:
    call.attributes[_FREES] = ir.IntegerAttr.get(data.integer(), position)


def allocator_of(call: ir.Operation) -> Allocator | None:
    if _ALLOCATES not in call.attributes:
        return ALLOCATORS.get(data.callee_of(call) or "")
    size, deallocator, passed_back = call.attributes[_ALLOCATES]
    return Allocator(tuple(size), deallocator.value, tuple(passed_back))


def freed_by(call: ir.Operation) -> ir.Value | None:
    if _FREES in call.attributes:
        return call.operands[call.attributes[_FREES].value]
    return call.operands[0] if data.callee_of(call) in FREES else None


def math_name(name: str) -> str | None:
    """`sin` for `sin`, `sinf` and `sinl`; None outside the math library."""
    stems = (name, name[:-1]) if name.endswith(("f", "l")) else (name,)
    return next((stem for stem in stems if stem in PURE or stem in _WITH_OUTPUTS), None)


def has_type_of(stem: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> bool:
    """Whether a function takes as many floats as that math function does, and returns one of the same type."""
    count = 3 if stem == "fma" else 1 + (stem in _BINARY)
    return len(results) == 1 and isinstance(results[0], ir.FloatType) and list(inputs) == [results[0]] * count


def is_inactive(name: str) -> bool:
    """Printing, timing, failing and the like: no derivative flows through."""
    return bool(_INACTIVE.fullmatch(name))


def is_known(name: str) -> bool:
    handles_memory = name in ALLOCATORS or name in FREES or name in ("realloc", "memcpy", "memmove", "memset")
    return handles_memory or name.startswith("MPI_") or is_inactive(name) or math_name(name) is not None


def raise_call(name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]) -> list[ir.Value] | None:
    """Build what stands for a call of the undefined function `name`. None if it is no such op."""
    if name in ("memcpy", "memmove", "memset") and len(operands) == 3:
        destination, source, size = operands
        source = build.value("arith.trunci", [source], data.integer(8)) if name == "memset" else source
        data.memory_intrinsic(name, destination, source, size)
        return [destination][: len(results)]
    if not operands or not isinstance(type_ := operands[0].type, ir.FloatType):
        return None
    stem, x = math_name(name), operands[0]
    if stem in MATH_OPS and has_type_of(stem, build.types_of(operands), results):
        return [build.value(MATH_OPS[stem], operands, type_)]
    match stem, len(operands), len(results):
        case "ldexp" | "scalbn", 2, 1:
            return [build.value("llvm.intr.ldexp", operands, type_)]
        case "frexp" | "modf", 2, 1:
            returned, stored = _frexp(x, data.integer(32)) if stem == "frexp" else _modf(x)
            data.store(stored, operands[1])
            return [returned]
        case "sincos", 3, 0:
            for value, output in zip(_sincos(x), operands[1:], strict=True):
                data.store(value, output)
            return []
    return None


def raise_intrinsic(op: ir.Operation) -> list[ir.Value] | None:
    """The same for the intrinsics that have no op of their own in `math`."""
    name = op.attributes["intrin"].value if op.name == "llvm.call_intrinsic" else op.name.replace(".intr.", ".")
    match name.split(".")[1]:
        case "exp10":
            return [build.value("math.powf", [build.constant(op.result.type, 10), op.operands[0]], op.result.type)]
        case "frexp":
            pair = _frexp(op.operands[0], op.result.type.body[1])
        case "modf":
            pair = _modf(op.operands[0])
        case "sincos":
            pair = _sincos(op.operands[0])
        case _:
            return None
    return [aggregates.pack(op.result.type, iter(pair))]


def _sincos(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    return build.value("math.sin", [x], x.type), build.value("math.cos", [x], x.type)


def _frexp(x: ir.Value, exponent_type: ir.Type) -> tuple[ir.Value, ir.Value]:
    """The exponent is locally constant, so the fraction is `x`, scaled."""
    constant = ops.create("enzyme.ignore_derivatives", [x], [x.type]).result
    _, exponent = aggregates.unpack(build.value("llvm.intr.frexp", [constant], data.struct([x.type, exponent_type])))
    scale = build.integer("subi", data.zero(exponent_type), exponent)
    return build.value("llvm.intr.ldexp", [x, scale], x.type), exponent


def _modf(x: ir.Value) -> tuple[ir.Value, ir.Value]:
    whole = build.value("math.trunc", [x], x.type)
    is_infinite = compare("OEQ", build.value("math.absf", [x], x.type), build.constant(x.type, math.inf))
    return build.select(is_infinite, data.zero(x.type), build.value("arith.subf", [x, whole], x.type)), whole
