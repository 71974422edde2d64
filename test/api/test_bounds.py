"""An array that the function is sure to overrun is refused, and no other."""

import numpy as np
import pytest

import enzyme_mlir as em

PROGRAM = """
func.func private @dot(%x: memref<?xf64>, %y: memref<?xf64>, %step: index, %both: i1) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %sum = scf.for %i = %c0 to %n step %step iter_args(%s = %zero) -> f64 {
    %a = memref.load %x[%i] : memref<?xf64>
    %b = scf.if %both -> f64 {
      %v = memref.load %y[%i] : memref<?xf64>
      scf.yield %v : f64
    } else {
      scf.yield %a : f64
    }
    %product = arith.mulf %a, %b : f64
    %next = arith.addf %s, %product : f64
    scf.yield %next : f64
  }
  return %sum : f64
}
func.func @f(%long: memref<?xf64>, %short: memref<?xf64>, %step: index, %both: i1) -> f64 {
  %r = func.call @dot(%long, %short, %step, %both) : (memref<?xf64>, memref<?xf64>, index, i1) -> f64
  return %r : f64
}
func.func @triangle(%m: memref<3x?xf64>, %n: index) {
  %one = arith.constant 1.0 : f64
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      affine.store %one, %m[%i, %j + 1] : memref<3x?xf64>
    }
  }
  return
}
func.func @backwards(%x: memref<?xf64>, %top: index) {
  %one = arith.constant 1.0 : f64
  affine.for %i = 0 to 3 { affine.store %one, %x[symbol(%top) - %i] : memref<?xf64> }
  return
}
func.func @windows(%x: memref<?xf64>, %k: memref<?xf64>, %y: memref<?xf64>) {
  linalg.conv_1d ins(%x, %k : memref<?xf64>, memref<?xf64>) outs(%y : memref<?xf64>)
  return
}
"""


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM, filename="b.mlir")


@pytest.mark.parametrize("method", ["function", "grad"])
def test_a_short_array_is_named(program, method):
    f = getattr(program, method)("f")
    with pytest.raises(em.ArgumentError, match=r"b\.mlir:9:12: error: argument 1 \(short\) is indexed out of bounds"):
        f(np.ones(8), np.ones(7), 1, True)
    assert np.sum(f(np.ones(8), np.ones(7), 3, True)) == 3  # The last step ends at 6.
    assert np.sum(f(np.ones(8), np.ones(0), 1, False)) in (8, 16)
    assert np.sum(f(np.ones(0), np.ones(0), 1, True)) == 0


def test_each_lane_of_a_batch_is_checked(program):
    with pytest.raises(em.ArgumentError, match=r"argument 1 \(short\)"):
        program.batch("f", wrt=(0, 1))(np.ones((2, 8)), np.ones((2, 7)), 1, True)


def test_nested_loops_and_static_axes(program):
    triangle, m = program.function("triangle"), np.zeros((3, 3))
    for matrix, n, axis in [(m, 4, 0), (m[:, :2], 3, 1)]:
        with pytest.raises(em.ArgumentError, match=f"along axis {axis}"):
            triangle(matrix, n)
    assert not m.any()
    triangle(m[:, :0], 1)
    triangle(m, 3)
    assert m.sum() == 3


def test_the_first_iteration_and_negative_indices(program):
    backwards, x = program.function("backwards"), np.zeros(4)
    for top in (4, 1):
        with pytest.raises(em.ArgumentError, match="out of bounds"):
            backwards(x, top)
    backwards(x, 3)
    assert x.tolist() == [0, 1, 1, 1]


def test_the_last_window_of_a_convolution_must_fit(program):
    windows, y = program.function("windows"), np.zeros(4)
    with pytest.raises(em.ArgumentError, match="shapes that do not agree"):
        windows(np.ones(5), np.ones(3), y)
    windows(np.ones(0), np.ones(0), y)
    windows(np.ones(6), np.ones(3), y)
    assert y.tolist() == [3] * 4
