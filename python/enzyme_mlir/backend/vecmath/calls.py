"""Replacing `math` ops by calls, and writing the functions that they call: one for each op and type that occurs.

A vector, or a scalar in a loop, gets our inline version where we have one. All else goes to the C library, lane by
lane: MLIR's own lowering would write log1p as log(1 + x), and inlining outside loops would only slow the compiler.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.backend.lowering.arithmetic import lanes_of, splat_of
from enzyme_mlir.backend.vecmath import functions
from enzyme_mlir.backend.vecmath.numbers import DOUBLE, SINGLE, Format, Real
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.ir import build, cloning, marks
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.llvm import call_library
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, body_of, constant_of, defining_op, find
from enzyme_mlir.support.errors import CompilationError

_OURS: dict[str, Callable[..., Real]] = {
    "exp": lambda x, library: functions.exp(x),
    "log": lambda x, library: functions.log(x),
    "log1p": lambda x, library: functions.log1p(x),
    "tanh": lambda x, library: functions.tanh(x),
    "erf": lambda x, library: functions.erf(x),
    "sin": functions.sin,
    "cos": functions.cos,
    "pow": functions.pow_,
}
_QUICKER_AS_SCALAR_CALLS = ("pow", "erf")
_INTRINSICS = ("exp", "log", "sin", "cos", "pow", "tanh")
_LIBRARY_ONLY = "acos acosh asin asinh atan atan2 atanh cbrt cosh erfc exp2 expm1 log10 log2 sinh tan"
_FUNCTION_OF = (
    {f"math.{name}": name for name in (*_OURS, *_LIBRARY_ONLY.split())}
    | {f"llvm.intr.{name}": name for name in _INTRINSICS}
    | {"math.powf": "pow"}
)
_MOST_COPIES = {"inline": 48, "recurrent": 48, "tail": 2}
"""Past these, a routine is called. Copies take time to compile, and a vector loop's tail hardly runs."""


@dataclass(frozen=True)
class _Routine:
    function: str
    format: Format
    lanes: int
    kind: str
    """`inline`, `recurrent` (ours, for the least latency), `tail` or `library`."""

    @property
    def symbol(self) -> str:
        return f"enzyme.{self.kind}.{self.function}.v{self.lanes}{self.format.name}"


def replace_math(module: ir.Operation, *, inline: bool) -> str:
    """Replace the transcendental ops by calls. Returns the LLVM IR of the callees."""
    for op in find(module, "math.sincos"):
        with ir.InsertionPoint(op), op.location:
            (x,) = op.operands
            cloning.replace(op, [build.value(f"math.{name}", [x], x.type) for name in ("sin", "cos")])
    uses: Counter[_Routine] = Counter()
    for op in find(module, *_FUNCTION_OF):
        with ir.InsertionPoint(op), op.location:
            power = _small_power(op) if inline else None
            cloning.replace(op, [power if power is not None else _call(module, op, inline, uses)])
    libraries = dict.fromkeys(replace(routine, kind="library") for routine in uses)
    scalars = dict.fromkeys(replace(routine, lanes=0) for routine in libraries)
    return "\n".join(
        [
            *map(_declare_c_function, scalars),
            *map(_define_library, libraries),
            *(_define_ours(routine, count) for routine, count in uses.items() if routine.kind != "library"),
        ]
    )


def _small_power(op: ir.Operation) -> ir.Value | None:
    """x^2 and its like, which LLVM turns into products."""
    if _FUNCTION_OF[op.name] != "pow":
        return None
    base, exponent = op.operands
    number = splat_of(exponent) if isinstance(exponent.type, ir.VectorType) else constant_of(exponent)
    if number is None or number not in (-1, 0, 1, 2, 3, 4):
        return None
    one = product = build.constant(base.type, 1)
    for _ in range(abs(int(number))):
        product = build.value("arith.mulf", [product, base], base.type)
    return product if number >= 0 else build.value("arith.divf", [one, product], base.type)


def _call(module: ir.Operation, op: ir.Operation, inline: bool, uses: Counter[_Routine]) -> ir.Value:
    type_ = op.result.type
    shape = type_.shape if isinstance(type_, ir.VectorType) else None
    element = type_ if shape is None else type_.element_type
    if shape is not None and type_.scalable:
        raise CompilationError(op.location, f"cannot compile '{op.name}' on {type_}", hint="give it a fixed length")
    if element.width > 64:
        return _call_long(Symbols(module), _FUNCTION_OF[op.name], list(op.operands))
    # We compute on a flat vector, and in f32 at least.
    wide = element if isinstance(element, ir.F32Type | ir.F64Type) else ir.F32Type.get()
    lanes = 0 if shape is None else math.prod(shape)
    flat, working = (ir.VectorType.get([lanes], each) if lanes else each for each in (element, wide))

    routine = _Routine(_FUNCTION_OF[op.name], DOUBLE if wide.width == 64 else SINGLE, lanes, "library")
    if inline:
        routine = replace(routine, kind=_best_kind(op, routine))
    if routine not in uses:
        with ir.InsertionPoint(body_of(module)):
            build.declare(routine.symbol, [working] * len(op.operands), [working])
    uses[routine] += 1

    operands = [_cast("arith.extf", _cast("vector.shape_cast", each, flat), working) for each in op.operands]
    result = build.value("func.call", operands, working, callee=ir.FlatSymbolRefAttr.get(routine.symbol))
    return _cast("vector.shape_cast", _cast("arith.truncf", result, flat), type_)


def _call_long(symbols: Symbols, function: str, operands: list[ir.Value]) -> ir.Value:
    """For C's `long double` and `_Float128`."""
    type_ = operands[0].type
    if isinstance(type_, ir.VectorType):
        lanes = zip(*map(lanes_of, operands), strict=True)
        return build.value("vector.from_elements", [_call_long(symbols, function, list(each)) for each in lanes], type_)
    return call_library(symbols, function + ("l" if type_.width == 80 else "f128"), operands, [type_]).result


def _cast(name: str, value: ir.Value, to: ir.Type) -> ir.Value:
    return value if value.type == to else build.value(name, [value], to)


def _best_kind(op: ir.Operation, routine: _Routine) -> str:
    """Which kind of `_Routine` serves this op best."""
    if routine.function not in _OURS:
        return "library"
    if any(marks.TAIL.is_on(each) for each in ancestors(op)):
        return "tail" if routine.lanes else "library"
    if routine.lanes:
        return "inline"
    if routine.function in _QUICKER_AS_SCALAR_CALLS or not any(each.name in LOOPS for each in ancestors(op)):
        return "library"
    return "recurrent" if routine.function == "sin" and _follows_loop_state(op) else "inline"


def _follows_loop_state(op: ir.Operation, depth: int = 4) -> bool:
    """Whether the op's operand is, or comes in a few steps from, a float that its loop carries."""
    for operand in op.operands:
        source = defining_op(operand)
        if source is None:
            if operand.owner.owner.operation.name in LOOPS and isinstance(operand.type, ir.FloatType):
                return True
        elif depth and _follows_loop_state(source, depth - 1):
            return True
    return False


def _parameters(routine: _Routine, code: Writer) -> list[Real]:
    names = ["%x", "%y"] if routine.function in ("pow", "atan2") else ["%x"]
    return [Real(code, routine.format, routine.lanes, name) for name in names]


def _c_function(routine: _Routine) -> str:
    return routine.function + ("" if routine.format == DOUBLE else "f")


def _declare_c_function(scalar: _Routine) -> str:
    parameters = _parameters(scalar, Writer())
    head = f"{parameters[0].type} @{_c_function(scalar)}({', '.join(map(str, parameters))})"
    return f"declare {head} memory(none) nounwind willreturn"  # Nobody reads its errno.


def _define(routine: _Routine, parameters: list[Real], result: Real, attributes: str) -> str:
    result.code.do(f"ret {result}")
    head = f"{result.type} @{routine.symbol}({', '.join(map(str, parameters))})"
    return result.code.define(f"{head} {attributes} memory(none) nounwind willreturn")


def _define_library(routine: _Routine) -> str:
    code = Writer()
    x, *others = parameters = _parameters(routine, code)
    if not routine.lanes:
        return _define(routine, parameters, x.call(_c_function(routine), *others), "alwaysinline")
    code.do("br label %lanes")
    code.begin("lanes")
    code.do("%lane = phi i32 [0, %start], [%next, %lanes]")
    code.do(f"%before = phi {x.type} [poison, %start], [%after, %lanes]")
    first, *rest = (Real(code, routine.format, 0, code.let(f"extractelement {each}, i32 %lane")) for each in parameters)
    code.do(f"%after = insertelement {x.type} %before, {first.call(_c_function(routine), *rest)}, i32 %lane")
    code.do("%next = add i32 %lane, 1")
    code.require(code.let(f"icmp eq i32 %next, {routine.lanes}"), "lanes")
    return _define(routine, parameters, replace(x, name="%after"), "noinline optsize")


def _define_ours(routine: _Routine, uses: int) -> str:
    x, *others = parameters = _parameters(routine, Writer())
    algorithm: Callable[..., Real] = functions.recurrent_sin if routine.kind == "recurrent" else _OURS[routine.function]
    result = algorithm(*parameters, lambda: x.call(replace(routine, kind="library").symbol, *others))
    return _define(routine, parameters, result, "alwaysinline" if uses <= _MOST_COPIES[routine.kind] else "noinline")
