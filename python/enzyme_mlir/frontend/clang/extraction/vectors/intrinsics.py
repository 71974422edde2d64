"""The intrinsics of SSE, AVX and AVX-512 that clang does not turn into ordinary instructions, lane by lane.

    %r = call <2 x double> @llvm.x86.sse2.max.pd(%a, %b)            %r[0] = %a[0] > %b[0] ? %a[0] : %b[0]
                                                                    %r[1] = %a[1] > %b[1] ? %a[1] : %b[1]

A rule takes each vector as the list of its lanes, and returns the lanes of the result. It returns None for a form that
it does not cover, such as one with a rounding mode of its own. Such a call stays, and is an error if it is active.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from enzyme_mlir.frontend.clang.extraction.vectors.scalars import Lanes, Scalars, bits_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Module, Predicate, Reference, llvm

_CURRENT_ROUNDING = 4
_ROUNDINGS = ("llvm.roundeven", "llvm.floor", "llvm.ceil", "llvm.trunc")


def _zero(like: Reference) -> Reference:
    return llvm.ConstNull(llvm.TypeOf(like))


def _immediate(operand: Lanes) -> int:
    return llvm.ConstIntGetSExtValue(*operand) % 256


def _rounds_as_usual(modes: Sequence[Lanes]) -> bool:
    return all(_immediate(mode) == _CURRENT_ROUNDING for mode in modes)


def _in_128_bits(lanes: Lanes) -> list[Lanes]:
    """Most of AVX works on each half of a register as SSE does on the whole."""
    count = 128 // llvm.GetIntTypeWidth(bits_of(llvm.TypeOf(lanes[0])))
    return [lanes[start : start + count] for start in range(0, len(lanes), count)]


_RULES: dict[str, Callable[..., Lanes | None]] = {}


def _rule(pattern: str) -> Callable[[Callable[..., Lanes | None]], Callable[..., Lanes | None]]:
    """The pattern matches what follows the instruction set in the name. Its groups go to the rule before the lanes."""
    return lambda rule: _RULES.setdefault(pattern, rule)


@_rule(r"(max|min|add|sub|mul|div)\.([ps])[sd]")
def arithmetic(s: Scalars, operation: str, form: str, a: Lanes, b: Lanes, *modes: Lanes) -> Lanes | None:
    """A packed form, "p", works on all lanes. A scalar one, "s", works on the first, and keeps the rest of `a`."""
    count = len(a) if form == "p" else 1
    return [*map(functools.partial(s.apply, operation), a[:count], b), *a[count:]] if _rounds_as_usual(modes) else None


@_rule(r"h(add|sub)\.p[sd]")
def _horizontal(s: Scalars, operation: str, a: Lanes, b: Lanes) -> Lanes:
    lanes = [lane for halves in zip(_in_128_bits(a), _in_128_bits(b), strict=True) for half in halves for lane in half]
    return [s.apply(operation, x, y) for x, y in zip(lanes[::2], lanes[1::2], strict=True)]


@_rule(r"addsub\.p[sd]")
def _alternating(s: Scalars, a: Lanes, b: Lanes) -> Lanes:
    return [s.apply("add" if n % 2 else "sub", x, y) for n, (x, y) in enumerate(zip(a, b, strict=True))]


@_rule(r"vfmadd(sub)?\.p[sd]")
def fused(s: Scalars, alternates: str | None, a: Lanes, b: Lanes, c: Lanes, *modes: Lanes) -> Lanes | None:
    """`a * b + c`."""
    c = [llvm.BuildFNeg(s.builder, x, b"") if alternates and n % 2 == 0 else x for n, x in enumerate(c)]
    return [s.math("llvm.fma", *lanes) for lanes in zip(a, b, c, strict=True)] if _rounds_as_usual(modes) else None


@_rule(r"dp\.?p[sd]")
def _dot(s: Scalars, a: Lanes, b: Lanes, choice: Lanes) -> Lanes:
    chosen, zero, result = _immediate(choice), _zero(a[0]), []
    for xs, ys in zip(_in_128_bits(a), _in_128_bits(b), strict=True):
        terms = [s.apply("mul", xs[n], ys[n]) if chosen >> (4 + n) & 1 else zero for n in range(len(xs))]
        while len(terms) > 1:
            terms = [s.apply("add", x, y) for x, y in zip(terms[::2], terms[1::2], strict=True)]
        result += [terms[0] if chosen >> n & 1 else zero for n in range(len(xs))]
    return result


@_rule(r"(rcp|rsqrt)(?:14)?\.(ps|pd|ss(?=$))")
def _reciprocal(s: Scalars, operation: str, form: str, a: Lanes, *masking: Lanes) -> Lanes | None:
    """The processor only estimates it, by steps that have no slope. We compute it in full."""
    if form == "ss" and masking:
        return None
    divisors = [s.math("llvm.sqrt", x) if operation == "rsqrt" else x for x in (a[:1] if form == "ss" else a)]
    lanes = [*(s.apply("div", llvm.ConstReal(llvm.TypeOf(x), 1.0), x) for x in divisors), *a[len(divisors) :]]
    return s.merge(masking[1], lanes, masking[0]) if masking else lanes


def _rounded(s: Scalars, lanes: Lanes, mode: Lanes) -> Lanes:
    name = "llvm.nearbyint" if _immediate(mode) & _CURRENT_ROUNDING else _ROUNDINGS[_immediate(mode) % 4]
    return [s.math(name, x) for x in lanes]


_rule(r"round\.p[sd]")(_rounded)
_rule(r"round\.s[sd]")(lambda s, a, b, mode: [*_rounded(s, b[:1], mode), *a[1:]])


@_rule(r"mask\.rndscale\.p[sd]")
def _rounded_in_mask(s: Scalars, a: Lanes, mode: Lanes, otherwise: Lanes, mask: Lanes, *_: Lanes) -> Lanes | None:
    return s.merge(mask, _rounded(s, a, mode), otherwise) if _immediate(mode) < 16 else None


@_rule(r"blendv\.?p[sd]")
def _blend(s: Scalars, a: Lanes, b: Lanes, mask: Lanes) -> Lanes:
    return [s.select(s.has_sign(m), y, x) for x, y, m in zip(a, b, mask, strict=True)]


@_rule(r"movmsk\.p[sd]")
def _signs(s: Scalars, a: Lanes) -> Lanes:
    integer = llvm.Int32TypeInContext(llvm.GetValueContext(a[0]))
    bits = (
        s.select(s.has_sign(x), llvm.ConstInt(integer, 1 << n, 0), llvm.ConstNull(integer)) for n, x in enumerate(a)
    )
    return [functools.reduce(lambda x, y: llvm.BuildOr(s.builder, x, y, b""), bits)]


@_rule(r"u?comi(eq|neq|lt|le|gt|ge)\.s[sd]")
def _comparison(s: Scalars, relation: str, a: Lanes, b: Lanes) -> Lanes:
    predicate = Predicate.UNE if relation == "neq" else Predicate[f"O{relation.upper()}"]
    holds = llvm.BuildFCmp(s.builder, predicate, a[0], b[0], b"")
    return [llvm.BuildZExt(s.builder, holds, llvm.Int32TypeInContext(llvm.GetValueContext(holds)), b"")]


def _narrowed(s: Scalars, a: Lanes) -> Lanes:
    lanes = [llvm.BuildFPTrunc(s.builder, x, llvm.FloatTypeInContext(llvm.GetValueContext(x)), b"") for x in a]
    return lanes + [_zero(lanes[0])] * (4 - len(lanes))


_rule(r"cvt\.?pd2\.?ps")(_narrowed)
_rule(r"cvtsd2ss")(lambda s, a, b: [_narrowed(s, b)[0], *a[1:]])


def _permuted(s: Scalars, table: Lanes, positions: Lanes, shift: int = 0) -> Lanes:
    vector, type_ = s.vector_of(table), llvm.TypeOf(positions[0])
    shifted = (llvm.BuildLShr(s.builder, each, llvm.ConstInt(type_, shift, 0), b"") for each in positions)
    return [s.pick(vector, llvm.BuildURem(s.builder, n, llvm.ConstInt(type_, len(table), 0), b"")) for n in shifted]


_rule(r"(?:permps|permvar\.[sd]f)")(_permuted)
_rule(r"vpermi2var\.p[sd]")(lambda s, a, positions, b: _permuted(s, a + b, positions))


@_rule(r"vpermilvar\.p([sd])")
def _permuted_in_halves(s: Scalars, precision: str, a: Lanes, positions: Lanes) -> Lanes:
    halves = zip(_in_128_bits(a), _in_128_bits(positions), strict=True)
    return [lane for table, chosen in halves for lane in _permuted(s, table, chosen, shift=int(precision == "d"))]


# Accesses under a mask become LLVM's own, which one of its passes turns into branches.


def _enabled(s: Scalars, mask: Lanes) -> Reference:
    is_bits = llvm.TypeOf(mask[0]) == llvm.Int1TypeInContext(llvm.GetValueContext(mask[0]))
    return s.vector_of(mask if is_bits else [s.has_sign(lane) for lane in mask])


@_rule(r"maskload\.p([sd])")
def _load(s: Scalars, precision: str, address: Lanes, mask: Lanes) -> Lanes:
    element = (llvm.FloatTypeInContext if precision == "s" else llvm.DoubleTypeInContext)(
        llvm.GetValueContext(*address)
    )
    zeros = llvm.ConstNull(llvm.VectorType(element, len(mask)))
    types = [llvm.TypeOf(zeros), llvm.TypeOf(*address)]
    return s.lanes_of(s.intrinsic("llvm.masked.load", [*address, _enabled(s, mask), zeros], types))


@_rule(r"maskstore\.p[sd]")
def _store(s: Scalars, address: Lanes, mask: Lanes, a: Lanes) -> Lanes:
    operands = [s.vector_of(a), *address, _enabled(s, mask)]
    s.intrinsic("llvm.masked.store", operands, [*map(llvm.TypeOf, operands[:2])])
    return []


@_rule(r"(?:mask\.)?gather\.[dq]\.?p[sd]")
def _gather(s: Scalars, otherwise: Lanes, base: Lanes, positions: Lanes, mask: Lanes, scale: Lanes) -> Lanes | None:
    count, element = min(len(otherwise), len(positions)), llvm.TypeOf(otherwise[0])
    if _immediate(scale) * 8 != llvm.GetIntTypeWidth(bits_of(element)):
        return None
    addresses = [llvm.BuildGEP2(s.builder, element, *base, *llvm_ir.array([each]), b"") for each in positions[:count]]
    operands = [s.vector_of(addresses), _enabled(s, mask[:count]), s.vector_of(otherwise[:count])]
    types = [llvm.TypeOf(operands[2]), llvm.TypeOf(operands[0])]
    lanes = s.lanes_of(s.intrinsic("llvm.masked.gather", operands, types))
    return lanes + [_zero(lanes[0])] * (len(otherwise) - count)


def expand_intrinsics(module: Module) -> None:
    """Replace every call that a rule covers."""
    for function in module.functions():
        if not (name := llvm_ir.name_of(function)).startswith("llvm.x86."):
            continue
        for pattern, rule in _RULES.items():
            if found := re.fullmatch(rf"llvm\.x86\.\w+\.{pattern}(?:\.\d+)?", name):
                for call in llvm_ir.calls_of(function):
                    expand(call, rule, found.groups(), llvm_ir.arguments_of(call))


def expand(
    call: Reference, rule: Callable[..., Lanes | None], words: Sequence[str | None], operands: Sequence[Reference]
) -> None:
    """Replace a call with what a rule makes of these operands, unless it declines."""
    with llvm_ir.builder_before(call) as builder:
        s = Scalars(builder)
        lanes = rule(s, *words, *map(s.lanes_of, operands))
        if lanes:
            llvm_ir.replace(
                call, s.vector_of(lanes) if llvm.GetTypeKind(llvm.TypeOf(call)) == Kind.VECTOR else lanes[0]
            )
        elif lanes is not None:
            llvm.InstructionEraseFromParent(call)
