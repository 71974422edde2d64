"""Where a function is smooth, its derivatives are finite: in both modes, and in every mixture of them."""

import itertools
import math

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities


def with_derivatives(source, order, options=""):
    """`@f(x, y)` gains `@f_fr` and so on, by x, in the modes that the letters name. y is active, with no tangent."""
    functions = [source]
    for depth in range(1, order + 1):
        for modes in map("".join, itertools.product("fr", repeat=depth)):
            inner = f"@f_{modes[:-1]}".rstrip("_")
            if modes[-1] == "f":
                request = f"""%d = enzyme.fwddiff {inner}(%x, %one, %y, %zero)
                    {activities(["dup", "dup"], ["dupnoneed"], options)} : (f64, f64, f64, f64) -> f64"""
            else:
                request = f"""%d, %by_y = enzyme.autodiff {inner}(%x, %y, %one)
                    {activities(["active", "active"], ["activenoneed"], options)} : (f64, f64, f64) -> (f64, f64)"""
            functions.append(f"""
            func.func @f_{modes}(%x: f64, %y: f64) -> f64 {{
              %zero = arith.constant 0.0 : f64
              %one = arith.constant 1.0 : f64
              {request}
              return %d : f64
            }}""")
    return em.parse("\n".join(functions), tuned=False)


def assert_derivatives(body, wanted, options=""):
    """`wanted` gives the first few derivatives by x at each point."""
    source = f"""func.func @f(%x: f64, %y: f64) -> f64 {{
      %zero = arith.constant 0.0 : f64
      %one = arith.constant 1.0 : f64
      {body}
      return %r : f64
    }}"""
    order = len(next(iter(wanted.values())))
    program = with_derivatives(source, order, options)
    for depth in range(order):
        for modes in map("".join, itertools.product("fr", repeat=depth + 1)):
            got = {point: program.function(f"f_{modes}")(*map(float, point)) for point in wanted}
            assert got == pytest.approx({point: each[depth] for point, each in wanted.items()}), modes


MONOMIALS = {
    (x, k): [math.perm(k, n) * x ** (k - n) if n <= k else 0 for n in (1, 2, 3)] for x in (0, -2) for k in range(4)
}
COMPLEX = "%z = complex.create %x, %zero : complex<f64>\n{}\n%r = complex.re %p : complex<f64>"


@pytest.mark.parametrize(
    "body",
    [
        "%r = math.powf %x, %y : f64",
        "%n = arith.fptosi %y : f64 to i8\n%r = math.fpowi %x, %n : f64, i8",
        COMPLEX.format("%n = arith.fptosi %y : f64 to i32\n%p = complex.powi %z, %n : complex<f64>, i32"),
        COMPLEX.format("%w = complex.create %y, %zero : complex<f64>\n%p = complex.pow %z, %w : complex<f64>"),
    ],
    ids=["powf", "fpowi", "complex.powi", "complex.pow"],
)
def test_monomials_at_zero_and_below(body):
    order = 2 if "complex" in body else 3
    assert_derivatives(body, {point: each[:order] for point, each in MONOMIALS.items()})


def test_a_constant_power_of_a_tiny_base():
    assert_derivatives("%r = math.powf %x, %y : f64", {(1e-200, 0): [0, 0], (1e-200, 1): [1, 0]})


def test_a_base_of_zero_that_does_not_vary():
    assert_derivatives("%r = math.powf %y, %x : f64", {(0.5, 0): [0], (0, 2): [math.log(2)]})


def test_the_mixed_derivative_at_an_exponent_of_zero():
    source = """func.func @f(%v: tensor<2xf64>) -> f64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %x = tensor.extract %v[%c0] : tensor<2xf64>
      %y = tensor.extract %v[%c1] : tensor<2xf64>
      %r = math.powf %x, %y : f64
      return %r : f64
    }"""
    hessian = em.parse(source, tuned=False).hessian("f")(np.array([4.0, 0.0]))
    np.testing.assert_allclose(hessian, [[0, 0.25], [0.25, math.log(4) ** 2]])


def test_the_least_exponent():
    body = "%n = arith.fptosi %y : f64 to i32\n%r = math.fpowi %x, %n : f64, i32"
    assert_derivatives(body, {(-1, -(2**31)): [2**31], (2, -(2**31)): [0]})


def test_a_sigmoid_whose_exponential_overflows():
    body = "%e = math.exp %x : f64\n%below = arith.addf %one, %e : f64\n%r = arith.divf %y, %below : f64"
    assert_derivatives(body, {(1000, 1): [0, 0], (0, 4): [-1, 0], (-1000, 1): [0, 0]})


@pytest.mark.parametrize(("type_", "dtype"), [("f64", np.float64), ("f32", np.float32), ("f16", np.float16)])
def test_a_sigmoid_keeps_its_values_around_the_overflow(type_, dtype):
    tensor = f"tensor<?x{type_}>"
    program = em.parse(f"""func.func @f(%x: {tensor}, %y: {tensor}) -> {tensor} {{
      %e = math.exp %x : {tensor}
      %r = arith.divf %y, %e : {tensor}
      return %r : {tensor}
    }}""")
    limit = dtype(math.log(np.finfo(dtype).max))
    x, y = np.array([np.nextafter(limit, dtype(0)), limit, np.nextafter(limit, 2 * limit)]), np.full(3, 1000, dtype)
    value, tangent = program.jvp("f")(x, y, np.ones_like(x))
    assert value.tolist() == program.function("f")(x, y).tolist()
    assert value[0] > 0 == value[2]
    np.testing.assert_allclose(tangent, -value, rtol=1e-3)


def test_a_strong_zero_keeps_its_own_derivative():
    body = "%s = math.sin %x : f64\n%r = arith.mulf %s, %s : f64"
    assert_derivatives(body, {(0, 0): [0, 2]}, "strong_zero = true")
