"""Loops that MLIR's bufferization would miscompile."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from harness.arrays import spelled_out
from harness.counted import CountedProgram
from harness.derivatives import activities, check

# 3x + b² + (a² + b) for v = (a, b) and n = 2.
SOURCE = """
func.func @f(%x: f64, %v: tensor<2xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.from_elements %x : tensor<f64>
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> f64 {
    %value = arith.index_cast %i : index to i64
    %scale = arith.sitofp %value : i64 to f64
    %w = tensor.insert %scale into %v[%i] : tensor<2xf64>
    %dot = linalg.dot ins(%v, %w : tensor<2xf64>, tensor<2xf64>) outs(%start : tensor<f64>) -> tensor<f64>
    %term = tensor.extract %dot[] : tensor<f64>
    scf.reduce(%term : f64) {
    ^bb0(%left: f64, %right: f64):
      %both = arith.addf %left, %right : f64
      scf.reduce.return %both : f64
    }
  }
  return %sum : f64
}
"""


def test_the_derivatives_under_stock_bufferization():
    check(SOURCE, 0.5, [2.0, 3.0], 2, exact=[3, [4, 7]])


@pytest.mark.parametrize("tuned", [False, True])
def test_the_back_end(tuned):
    assert em.parse(SOURCE, tuned=tuned).function("f")(0.5, np.array([2.0, 3.0]), 2) == 3 * 0.5 + 9 + 4 + 3


def test_a_tensor_that_is_yielded_twice_needs_no_clean_up_pass():
    source = f"""
    func.func private @f(%k: f64, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %a = tensor.splat %k : T2
      %twice = arith.addf %k, %k : f64
      %b = tensor.from_elements %twice, %k : T2
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (T2, T2) {{
        %last = tensor.extract %x[%c1] : T2
        %moved = tensor.insert %last into %x[%c0] : T2
        %other = arith.subi %c1, %i : index
        %first = tensor.extract %y[%other] : T2
        %second = tensor.extract %moved[%i] : T2
        %sum = arith.addf %first, %second : f64
        %t = tensor.from_elements %sum, %first : T2
        scf.yield %t, %t : T2, T2
      }}
      %e = tensor.extract %r#1[%c0] : T2
      return %e : f64
    }}
    func.func @slope(%k: f64, %n: index) -> f64 {{
      %d = enzyme.fwddiff @f(%k, %k, %n) {activities(["dup", "const"], ["dupnoneed"])} : (f64, f64, index) -> f64
      return %d : f64
    }}"""
    module = read(spelled_out(source), "test.mlir", dialect.new_context())
    run_pipeline(module.operation, "enzyme")
    with module.context:
        assert CountedProgram(module)("slope", 1.0, 2, leaks=None) == 3
