"""Each iteration of a parallel loop sees the tensors from outside as they were."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import check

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
