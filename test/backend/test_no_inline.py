"""A deep chain of calls compiles in linear time only if what is marked `no_inline` stays out of line to the end."""

import math

import pytest

import enzyme_mlir as em


def test_the_halves_of_a_marked_callee_are_not_inlined():
    gradient = em.parse("""
      func.func private @inner(%x: f64) -> f64 attributes {no_inline} { %y = math.sin %x : f64  return %y : f64 }
      func.func @outer(%x: f64) -> f64 {
        %y = call @inner(%x) : (f64) -> f64  %z = arith.mulf %y, %y : f64  return %z : f64
      }""").grad("outer")
    assert gradient(0.3) == pytest.approx(math.sin(0.6))
    assert "augmented_inner" in gradient.assembly()
