"""The elementwise ops, on one cell. A dtype is spelled as in StableHLO: `f32`, `i1`, `ui8`, `complex<f64>`.

They have StableHLO's values where `arith` leaves those undefined, and JAX's slopes where a function has a kink.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.dialect import ops
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of
from enzyme_mlir.support.errors import InputError

Definition = Callable[..., ir.Value]
"""Takes the dtype of the operands, and then those."""

SCALARS: dict[str, dict[str, Definition]] = {}
"""By the op's name without its dialect, and then by the letter of `kind_of`."""
ONLY_REAL = ("sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh")
"""The functions of CHLO that MLIR has no op for if the number is complex."""


def kind_of(dtype: str) -> str:
    """`b`oolean, signed `i`nteger, `u`nsigned, `f`loat or `c`omplex."""
    return "b" if dtype == "i1" else "f" if dtype == "bf16" else dtype[0]


def type_of(dtype: str) -> ir.Type:
    return ir.Type.parse(dtype.removeprefix("u"))


def part_of(dtype: str) -> str:
    """The dtype of a complex number's real part, or else the dtype itself."""
    return dtype.removeprefix("complex<").removesuffix(">")


def bits_of(dtype: str) -> int:
    return int(re.findall(r"\d+", dtype)[0]) * (2 if kind_of(dtype) == "c" else 1)


def number(dtype: str, value: float) -> ir.Value:
    if kind_of(dtype) == "c":
        return build.value("complex.create", [number(part_of(dtype), each) for each in (value, 0)], type_of(dtype))
    if kind_of(dtype) != "f":
        half = 1 << bits_of(dtype) - 1
        value = (int(value) + half) % (2 * half) - half
    return build.constant(type_of(dtype), value)


def apply(name: str, dtype: str, *operands: ir.Value | float) -> ir.Value:
    """An op of the table, whose operands may be Python's numbers."""
    if (definition := SCALARS[name].get(kind_of(dtype))) is None:
        raise InputError(ir.Location.current, f"'{name}' is not supported on {dtype}")
    return definition(dtype, *(each if isinstance(each, ir.Value) else number(dtype, each) for each in operands))


def with_slope(value: ir.Value, x: ir.Value, slope: ir.Value) -> ir.Value:
    """`value`, whose derivative is `slope` times that of `x`."""
    return ops.create("enzyme.with_slope", [value, x, slope], [value.type]).result


def held(x: ir.Value) -> ir.Value:
    """The same number, with a derivative of zero."""
    return ops.create("enzyme.ignore_derivatives", [x], [x.type]).result


def refusing(x: ir.Value, reason: str) -> ir.Value:
    """The same number, whose derivative is an error."""
    return ops.create("enzyme.refuse_derivatives", [x], [x.type], {"reason": ir.StringAttr.get(reason)}).result


def stock(name: str, *operands: ir.Value) -> ir.Value:
    """An op of MLIR whose result has the type of its first operand."""
    return build.value(name, operands, operands[0].type)


def defines(name: str, kinds: str) -> Callable[[Definition], Definition]:
    def define(definition: Definition) -> Definition:
        SCALARS.setdefault(name, {}).update(dict.fromkeys(kinds, definition))
        return definition

    return define


def _same(name: str, **stock_ops: str) -> None:
    """Each keyword is some kinds of dtype, with the op of MLIR that does the same on them."""
    for kinds, op in stock_ops.items():
        defines(name, kinds)(lambda _, *operands, op=op: stock(op, *operands))


_same("add", f="arith.addf", iu="arith.addi", b="arith.ori", c="complex.add")
_same("subtract", f="arith.subf", iu="arith.subi", c="complex.sub")
_same("multiply", f="arith.mulf", iu="arith.muli", b="arith.andi", c="complex.mul")
_same("divide", f="arith.divf", c="complex.div")
_same("remainder", f="arith.remf")
_same("power", f="math.powf", iu="math.ipowi", c="complex.pow")
_same("negate", f="arith.negf", c="complex.neg")
_same("abs", f="math.absf", i="math.absi")
_same("maximum", i="arith.maxsi", ub="arith.maxui")
_same("minimum", i="arith.minsi", ub="arith.minui")
_same("sign", c="complex.sign")
_same("sqrt", c="complex.sqrt")
_same("conj", c="complex.conj")
_same("popcnt", iu="math.ctpop")
_same("count_leading_zeros", iu="math.ctlz")
_same("round_nearest_afz", f="math.round")
_same("round_nearest_even", f="math.roundeven")
for _name in ("and", "or", "xor"):
    _same(_name, biu=f"arith.{_name}i")
for _name in ("floor", "ceil", "cbrt", "erf", "erfc", *ONLY_REAL):
    _same(_name, f=f"math.{_name}")
_RENAMED = {
    "exponential": "exp",
    "exponential_minus_one": "expm1",
    "log_plus_one": "log1p",
    "sine": "sin",
    "cosine": "cos",
}
for _name in (*_RENAMED, "log", "tan", "tanh", "rsqrt", "atan2"):
    _same(_name, f=f"math.{_RENAMED.get(_name, _name)}", c=f"complex.{_RENAMED.get(_name, _name)}")

defines("negate", "iu")(lambda dtype, x: apply("subtract", dtype, 0, x))
defines("not", "biu")(lambda dtype, x: apply("xor", dtype, x, -1))
defines("square", "fiuc")(lambda dtype, x: apply("multiply", dtype, x, x))
defines("complex", "f")(lambda _, *parts: build.value("complex.create", parts, ir.ComplexType.get(parts[0].type)))
for _name, _op in (("real", "re"), ("imag", "im"), ("abs", "abs")):
    defines(_name, "c")(lambda _, z, op=_op: build.value(f"complex.{op}", [z], z.type.element_type))
defines("real", "f")(defines("conj", "f")(lambda _, x: x))
defines("imag", "f")(lambda dtype, x: number(dtype, 0))
defines("is_finite", "f")(lambda dtype, x: compare("LT", dtype, stock("math.absf", x), float("inf")))
defines("is_inf", "f")(lambda dtype, x: compare("EQ", dtype, stock("math.absf", x), float("inf")))
defines("is_pos_inf", "f")(lambda dtype, x: compare("EQ", dtype, x, float("inf")))
defines("is_neg_inf", "f")(lambda dtype, x: compare("EQ", dtype, x, -float("inf")))


def compare(direction: str, dtype: str, x: ir.Value, y: ir.Value | float) -> ir.Value:
    """`direction` is one of EQ, NE, LT, LE, GT and GE."""
    y, kind = y if isinstance(y, ir.Value) else number(dtype, y), kind_of(dtype)
    if kind == "f":
        return arith.cmpf(arith.CmpFPredicate["UNE" if direction == "NE" else f"O{direction}"], x, y)
    if kind != "c":
        order = "" if direction in ("EQ", "NE") else "s" if kind == "i" else "u"
        return build.compare(order + direction.lower(), x, y)
    if direction not in ("EQ", "NE"):
        raise InputError(ir.Location.current, "complex numbers have no order")
    return build.value("complex.eq" if direction == "EQ" else "complex.neq", [x, y], type_of("i1"))


def ordinal(dtype: str, x: ir.Value) -> tuple[str, ir.Value]:
    """A signed integer that sorts as a float does in the total order, in which -0 comes before 0, and NaN last."""
    integers = f"i{bits_of(dtype)}"
    bits = build.value("arith.bitcast", [held(x)], type_of(integers))
    mirrored = apply("xor", integers, bits, (1 << bits_of(dtype) - 1) - 1)
    return integers, build.select(compare("LT", integers, bits, 0), mirrored, bits)


# Kinks.


def _extreme(name: str, dtype: str, x: ir.Value, y: ir.Value) -> ir.Value:
    """Operands that tie have half of the derivative each."""
    best, one = stock(name, x, y), number(dtype, 1)

    def share(own: ir.Value, other: ir.Value) -> ir.Value:
        if_best = build.select(compare("EQ", dtype, other, best), number(dtype, 0.5), one)
        return build.select(compare("EQ", dtype, own, best), if_best, number(dtype, 0))

    if constant_of(x) is not None or constant_of(y) is not None:
        own, other = (y, x) if constant_of(x) is not None else (x, y)
        return with_slope(best, own, share(own, other))
    return with_slope(best, stock("arith.addf", with_slope(x, x, share(x, y)), with_slope(y, y, share(y, x))), one)


defines("maximum", "f")(lambda *arguments: _extreme("arith.maximumf", *arguments))
defines("minimum", "f")(lambda *arguments: _extreme("arith.minimumf", *arguments))
defines("clamp", "biu")(lambda dtype, low, x, high: apply("minimum", dtype, apply("maximum", dtype, x, low), high))


@defines("clamp", "f")
def _clamp(dtype: str, low: ir.Value, x: ir.Value, high: ir.Value) -> ir.Value:
    """At either bound nothing has a derivative."""

    def rising(*values: ir.Value) -> ir.Value:
        return stock("arith.andi", compare("LT", dtype, *values[:2]), compare("LT", dtype, *values[1:]))

    outside = build.select(compare("LT", dtype, high, x), high, number(dtype, 0))
    chosen = build.select(rising(low, x, high), x, build.select(rising(x, low, high), low, outside))
    return with_slope(stock("arith.minimumf", stock("arith.maximumf", x, low), high), chosen, number(dtype, 1))


@defines("sqrt", "f")
def _sqrt(dtype: str, x: ir.Value) -> ir.Value:
    """Its slope at 0 is infinite, where that of `math.sqrt` is 0."""
    root = stock("math.sqrt", x)
    return with_slope(root, x, apply("divide", dtype, 0.5, root))


@defines("sign", "fiu")
def _sign(dtype: str, x: ir.Value) -> ir.Value:
    otherwise = build.select(compare("LT", dtype, x, 0), number(dtype, -1), held(x) if kind_of(dtype) == "f" else x)
    return build.select(compare("GT", dtype, x, 0), number(dtype, 1), otherwise)


@defines("logistic", "fc")
def _logistic(dtype: str, x: ir.Value) -> ir.Value:
    return apply("divide", dtype, 1, apply("add", dtype, 1, apply("exponential", dtype, apply("negate", dtype, x))))


# Integers.


def _division(name: str, dtype: str, x: ir.Value, y: ir.Value) -> ir.Value:
    """Nothing traps: x / 0 is -1 and leaves x, and the least integer over -1 is itself."""
    name, is_quotient = f"arith.{name}{'s' if kind_of(dtype) == 'i' else 'u'}i", name == "div"
    if constant_of(y) not in (None, 0, -1):
        return stock(name, x, y)
    by_zero = is_unsafe = compare("EQ", dtype, y, 0)
    if kind_of(dtype) == "i":
        overflows = stock("arith.andi", compare("EQ", dtype, x, 1 << bits_of(dtype) - 1), compare("EQ", dtype, y, -1))
        is_unsafe = stock("arith.ori", by_zero, overflows)
    result = stock(name, x, build.select(is_unsafe, number(dtype, 1), y))
    return build.select(by_zero, number(dtype, -1) if is_quotient else x, result)


def _shift(name: str, dtype: str, x: ir.Value, count: ir.Value) -> ir.Value:
    """A count beyond the width shifts everything out."""
    if constant_of(count) in range(bits_of(dtype)):
        return stock(name, x, count)
    fits = build.compare("ult", count, bits_of(dtype))
    beyond = stock(name, x, number(dtype, bits_of(dtype) - 1)) if name == "arith.shrsi" else number(dtype, 0)
    return build.select(fits, stock(name, x, count), beyond)


defines("divide", "iu")(lambda *arguments: _division("div", *arguments))
defines("remainder", "iu")(lambda *arguments: _division("rem", *arguments))
defines("shift_left", "iu")(lambda *arguments: _shift("arith.shli", *arguments))
defines("shift_right_logical", "iu")(lambda *arguments: _shift("arith.shrui", *arguments))
defines("shift_right_arithmetic", "iu")(lambda *arguments: _shift("arith.shrsi", *arguments))


@defines("mulhi", "iu")
def _high_product(dtype: str, x: ir.Value, y: ir.Value) -> ir.Value:
    return build.op(f"arith.mul{'s' if kind_of(dtype) == 'i' else 'u'}i_extended", [x, y], [x.type] * 2).results[1]


# Conversions.


def convert(x: ir.Value, source: str, target: str) -> ir.Value:
    old, new = kind_of(source), kind_of(target)
    if source == target:
        return x
    if new == "b":
        return compare("NE", source, x, 0)
    if new == "c":
        parts = [apply(name, source, x) for name in ("real", "imag")] if old == "c" else [x, number(source, 0)]
        return apply("complex", part_of(target), *(convert(each, part_of(source), part_of(target)) for each in parts))
    if old == "c":
        return convert(apply("real", source, x), part_of(source), target)
    if old == "f" and new != "f":
        return _saturated(x, source, target)
    if new == "f" and old != "f":
        return build.value("arith.sitofp" if old == "i" else "arith.uitofp", [x], type_of(target))
    if bits_of(source) == bits_of(target):
        return convert(convert(x, source, "f32"), "f32", target) if new == "f" else x
    widening = "extf" if new == "f" else "extsi" if old == "i" else "extui"
    name = widening if bits_of(source) < bits_of(target) else "truncf" if new == "f" else "trunci"
    return build.value(f"arith.{name}", [x], type_of(target))


def _saturated(x: ir.Value, source: str, target: str) -> ir.Value:
    """A float beyond the integers' range gives the nearest of them, and a NaN gives 0."""
    is_signed = kind_of(target) == "i"
    beyond = 1 << bits_of(target) - is_signed
    least = -beyond * is_signed
    integer = build.value("arith.fptosi" if is_signed else "arith.fptoui", [x], type_of(target))
    integer = build.select(compare("GE", source, x, beyond), number(target, beyond - 1), integer)
    integer = build.select(compare("LE", source, x, least), number(target, least), integer)
    return build.select(compare("NE", source, x, x), number(target, 0), integer)
