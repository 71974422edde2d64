"""Every elementwise rule of `arith`, `math` and the C library, in every float type, and at its edges."""

import math

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect, libc
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from enzyme_mlir.rules.families import ELEMENTWISE
from harness.derivatives import activities, check

inf, nan = math.inf, math.nan
NAMES = [name for name in ELEMENTWISE if name.startswith(("arith.", "math."))]
POINTS = {"math.acosh": [1.75], "math.clampf": [0.75, 0.25, 1.5]}


def point_of(name):
    return POINTS.get(name, [0.625, 0.375, 1.25][: len(ELEMENTWISE[name].terms) - (name == "math.fpowi")])


def applied(name, operands, type_):
    if name == "math.fpowi":
        return f"math.fpowi {operands[0]}, %three : {type_}, i32"
    if name == "math.clampf":
        return f"math.clampf {operands[0]} to [{operands[1]}, {operands[2]}] : {type_}"
    return f"{name} {', '.join(operands)} : {type_}"


def every_op(type_):
    """`@f` adds up all the ops, each on arguments of its own, computed in `type_`. Returns it and its point."""
    lines, point = ["%three = arith.constant 3 : i32", "%sum0 = arith.constant 0.0 : f64"], []
    for n, name in enumerate(NAMES):
        operands = []
        for value in point_of(name):
            operands.append(f"%x{len(point)}" if type_ == "f64" else f"%narrow{len(point)}")
            if type_ != "f64":
                lines.append(f"{operands[-1]} = arith.truncf %x{len(point)} : f64 to {type_}")
            point.append(value)
        lines.append(f"%y{n} = {applied(name, operands, type_)}")
        if type_ != "f64":
            lines.append(f"%wide{n} = arith.extf %y{n} : {type_} to f64")
        lines.append(f"%sum{n + 1} = arith.addf %sum{n}, %{'y' if type_ == 'f64' else 'wide'}{n} : f64")
    parameters = ", ".join(f"%x{n}: f64" for n in range(len(point)))
    return "\n".join([f"func.func @f({parameters}) -> f64 {{", *lines, f"return %sum{len(NAMES)} : f64", "}"]), point


def both_modes(source, point, **options):
    program, wrt = em.parse(source, tuned=False), tuple(range(len(point)))
    forward = program.jvp("f", wrt=wrt, **options)
    tangents = [forward(*point, *map(float, direction))[1] for direction in np.eye(len(point))]
    return np.array(program.grad("f", wrt=wrt, **options)(*point)), np.array(tangents)


@pytest.fixture(scope="module")
def differences():
    source, point = every_op("f64")
    f = em.parse(source, tuned=False).function("f")
    steps = np.eye(len(point)) * 1e-6
    return np.array([(f(*map(float, point + step)) - f(*map(float, point - step))) / 2e-6 for step in steps])


@pytest.mark.parametrize(("type_", "tolerance"), [("f64", 1e-7), ("f32", 1e-5), ("f16", 5e-3), ("bf16", 4e-2)])
def test_every_rule_agrees_with_finite_differences(type_, tolerance, differences):
    for gradient in both_modes(*every_op(type_)):
        np.testing.assert_allclose(gradient, differences, rtol=tolerance, atol=1e-8)


EDGES = [
    ("arith.maximumf", (2.0, 2.0), (1, 0)),
    ("arith.maximumf", (-0.0, 0.0), (0, 1)),
    ("arith.maximumf", (1.0, nan), (1, 0)),
    ("arith.minimumf", (2.0, 2.0), (0, 1)),
    ("arith.minimumf", (-0.0, 0.0), (1, 0)),
    ("arith.minimumf", (nan, 1.0), (0, 1)),
    ("arith.maxnumf", (-0.0, 0.0), (1, 0)),
    ("arith.maxnumf", (nan, 1.0), (0, 1)),
    ("arith.maxnumf", (1.0, nan), (1, 0)),
    ("arith.minnumf", (1.0, nan), (1, 0)),
    ("arith.minnumf", (nan, 1.0), (0, 1)),
    ("arith.remf", (1.0, 0.1), (1, -9)),
    ("math.absf", (-0.0,), (1,)),
    ("math.sqrt", (0.0,), (0,)),
    ("math.log", (0.0,), (inf,)),
    ("math.cbrt", (0.0,), (nan,)),
    ("math.powf", (0.0, 2.0), (0, 0)),
    ("math.powf", (0.0, 1.0), (1, 0)),
    ("math.powf", (0.0, 0.5), (inf, 0)),
    ("math.powf", (-2.0, 2.0), (-4, nan)),
    ("math.copysign", (-3.0, -0.0), (1, 0)),
    ("math.tanh", (-30.0,), (4 * math.exp(-60),)),
    ("math.expm1", (-50.0,), (math.exp(-50),)),
    ("math.asinh", (1e200,), (1e-200,)),
    ("math.acosh", (1e200,), (1e-200,)),
    ("math.atan2", (3e-200, 4e-200), (4e200 / 25, -3e200 / 25)),
    ("math.asin", (1 - 2.0**-40,), (1 / math.sqrt(2.0**-40 * (2 - 2.0**-40)),)),
]


def test_conventions_at_the_edges():
    """With `strong_zero`, one direction's infinity stays out of the other's."""
    lines, point, wanted = ["%sum0 = arith.constant 0.0 : f64"], [], []
    for n, (name, at, gradient) in enumerate(EDGES):
        lines.append(f"%y{n} = {applied(name, [f'%x{len(point) + k}' for k in range(len(at))], 'f64')}")
        lines.append(f"%sum{n + 1} = arith.addf %sum{n}, %y{n} : f64")
        point += at
        wanted += gradient
    parameters = ", ".join(f"%x{n}: f64" for n in range(len(point)))
    source = "\n".join([f"func.func @f({parameters}) -> f64 {{", *lines, f"return %sum{len(EDGES)} : f64", "}"])
    for gradient in both_modes(source, point, strong_zero=True):
        np.testing.assert_allclose(gradient, wanted, rtol=1e-14)


def test_calls_of_the_c_library():
    functions = [each for each in libc.MATH.values() if (each.op or each.rule) and not each.has_order]
    arities = {each.name: each.arity for each in functions if each.name not in ("lgamma", "rsqrt")}
    declarations, lines = [], ["%sum0 = arith.constant 0.0 : f64"]
    for n, (name, arity) in enumerate(arities.items()):
        operands = ["%z"] if name == "acosh" else ["%x", "%y", "%z"][:arity]
        signature = f"({', '.join(['f64'] * arity)}) -> f64"
        declarations.append(f"func.func private @{name}{signature}")
        lines.append(f"%y{n} = call @{name}({', '.join(operands)}) : {signature}")
        lines.append(f"%sum{n + 1} = math.fma %y{n}, %z, %sum{n} : f64")
    head = "func.func @f(%x: f64, %y: f64, %z: f64) -> f64 {"
    check(
        "\n".join([*declarations, head, *lines, f"return %sum{len(arities)} : f64", "}"]), 0.7, 0.3, 1.3, plans=[True]
    )


def test_sincos_and_rounding():
    source = """
    func.func @f(%x: f64) -> f64 {
      %s, %c = math.sincos %x : f64
      %floor = math.floor %x : f64
      %p = math.fma %s, %floor, %c : f64
      return %p : f64
    }"""
    for gradient in both_modes(source, [2.5]):
        assert gradient == pytest.approx([2 * math.cos(2.5) - math.sin(2.5)])


def test_an_exponent_of_any_integer_type():
    source = """
    func.func @f(%x: f64, %n: index) -> f64 {
      %least = arith.constant -128 : i8
      %a = math.fpowi %x, %least : f64, i8
      %b = math.fpowi %x, %n : f64, index
      %r = arith.addf %a, %b : f64
      return %r : f64
    }"""
    assert em.parse(source, tuned=False).grad("f")(1.01, 3) == pytest.approx(-128 * 1.01**-129 + 3 * 1.01**2)


def test_scaled_conversions():
    source = f"""
    func.func @f(%x: f32, %s: f32) -> f32 {{
      %scale = arith.truncf %s : f32 to f8E8M0FNU
      %narrow = arith.scaling_truncf %x, %scale : f32, f8E8M0FNU to f16
      %square = arith.mulf %narrow, %narrow : f16
      %wide = arith.scaling_extf %square, %scale : f16, f8E8M0FNU to f32
      return %wide : f32
    }}
    func.func @both(%x: f32, %s: f32) -> (f32, f32) {{
      %one = arith.constant 1.0 : f32
      %t = enzyme.fwddiff @f(%x, %one, %s) {activities(["dup", "const"], ["dupnoneed"])} : (f32, f32, f32) -> f32
      %g = enzyme.autodiff @f(%x, %s, %one) {activities(["active", "const"], ["activenoneed"])} : (f32, f32, f32) -> f32
      return %t, %g : f32, f32
    }}"""
    module = read(source, "test.mlir", dialect.new_context())
    run_pipeline(module.operation, "enzyme-pipeline,arith-expand{include-f8e8m0=true}")
    assert em.load(module, tuned=False).function("both")(6.0, 4.0) == (3.0, 3.0)
