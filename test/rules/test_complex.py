"""The `complex` dialect. Its convention follows if real losses have the right gradients."""

import numpy as np
import pytest

from enzyme_mlir.rules.complex import HOLOMORPHIC
from enzyme_mlir.rules.families import ELEMENTWISE
from harness.arrays import Snippet
from harness.derivatives import Derivatives

PARAMETERS = "%a: f64 = -0.6, %b: f64 = 0.8, %c: f64 = 0.9, %d: f64 = -0.3, %n: i32 = 3"
BINARY = [name for name in HOLOMORPHIC if len(ELEMENTWISE[f"complex.{name}"].terms) == 2 and name != "powi"]
UNARY = [name for name in HOLOMORPHIC if len(ELEMENTWISE[f"complex.{name}"].terms) == 1] + ["conj", "sign"]


def each_of(ops, parameters=PARAMETERS):
    """Every real and imaginary part is weighed differently."""
    lines = ["%z = complex.create %a, %b : complex<f64>", "%w = complex.create %c, %d : complex<f64>"]
    for n, op in enumerate(ops):
        lines += [f"%y{n} = complex.{op} : complex<f64>{', i32' * op.startswith('powi')}"]
        lines += [f"%{part}{n} = complex.{part} %y{n} : complex<f64>" for part in ("re", "im")]
    parts = [f"%{part}{n}" for n in range(len(ops)) for part in ("re", "im")]
    lines.append(f"%r = vector.from_elements {', '.join(parts)} : V{len(parts)}")
    return Snippet("complex", parameters, "\n".join(lines), f"V{len(parts)}")


def test_unary_ops():
    each_of([f"{name} %z" for name in UNARY]).check()


def test_binary_ops():
    each_of([*(f"{name} %z, %w" for name in BINARY), "powi %z, %n"]).check()


@pytest.mark.parametrize("options", ["", "strong_zero = true"])
def test_polar_form(options):
    body = """
        %z = complex.create %a, %b : complex<f64>
        %length = complex.abs %z : complex<f64>
        %angle = complex.angle %z : complex<f64>
        %r = vector.from_elements %length, %angle : V2"""
    Snippet("polar", PARAMETERS, body, "V2").check(options=options, second_order=not options)


def test_tanh_in_its_tail():
    source = """func.func @f(%a: f64, %b: f64) -> f64 {
      %z = complex.create %a, %b : complex<f64>
      %t = complex.tanh %z : complex<f64>
      %r = complex.re %t : complex<f64>
      return %r : f64
    }"""
    slope = np.cosh(-30 + 0.5j) ** -2
    np.testing.assert_allclose(Derivatives(source, -30.0, 0.5).gradient(), [slope.real, -slope.imag], rtol=1e-12)
