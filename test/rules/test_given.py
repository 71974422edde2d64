"""Derivatives that the program gives: `enzyme.with_slope`, `enzyme.refuse_derivatives` and `enzyme.derivatives`."""

import numpy as np
import pytest

import enzyme_mlir as em

SLOPES = """
func.func @rounded(%x: tensor<3xf64>) -> f64 {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce ins(%x : tensor<3xf64>) outs(%zero : tensor<f64>) dimensions = [0] (%a: f64, %total: f64) {
    %floor = math.floor %a : f64
    %cosine = math.cos %a : f64
    %y = enzyme.with_slope(%floor, %a, %cosine) : (f64, f64, f64) -> f64
    %next = arith.addf %total, %y : f64
    linalg.yield %next : f64
  }
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}
func.func @once(%x: f64) -> f64 {
  %slope = enzyme.refuse_derivatives %x {reason = "the slope is a guess"} : f64 -> f64
  %y = enzyme.with_slope(%x, %x, %slope) : (f64, f64, f64) -> f64
  return %y : f64
}"""

GIVEN = """
func.func @f(%x: f64, %n: i32) -> f64 attributes {enzyme.derivatives = {forward = "no tangent", augment = @a, reverse = @r}} {
  %y = math.floor %x : f64
  return %y : f64
}
func.func private @a(%x: f64, %n: i32) -> (f64, f64) {
  %y = math.floor %x : f64
  %slope = math.sin %x : f64
  return %y, %slope : f64, f64
}
func.func private @r(%slope: f64, %dy: f64) -> f64 {
  %dx = arith.mulf %slope, %dy : f64
  return %dx : f64
}
func.func @g(%x: f64, %n: i32) -> f64 {
  %y = call @f(%x, %n) : (f64, i32) -> f64
  return %y : f64
}"""  # noqa: E501


def test_a_slope_replaces_the_derivative_and_is_differentiated_in_turn():
    program, x = em.parse(SLOPES), np.array([0.5, 1.5, 2.5])
    value, gradient = program.value_and_grad("rounded")(x)
    assert value == 3 and np.allclose(gradient, np.cos(x))
    assert np.allclose(program.hessian("rounded")(x), np.diag(-np.sin(x)))


def test_a_refusal_counts_only_where_a_derivative_reaches_it():
    program = em.parse(SLOPES)
    assert program.grad("once")(3.0) == 3
    with pytest.raises(em.DifferentiationError, match=r":15:\d+: error: the slope is a guess"):
        program.hessian("once")


def test_given_functions_stand_for_the_derivatives():
    program = em.parse(GIVEN)
    assert program.value_and_grad("g")(1.5, 0) == pytest.approx((1, np.sin(1.5)))
    assert program.hvp("g")(1.5, 0, 1.0) == pytest.approx(np.cos(1.5))
    with pytest.raises(em.DifferentiationError, match="no tangent"):
        program.jvp("g")


def test_given_functions_must_have_the_right_types():
    with pytest.raises(em.InputError, match=r"needs its 'reverse' to have the type \(f64, f64\) -> f64"):
        em.parse(GIVEN.replace("reverse = @r", "reverse = @g"))
