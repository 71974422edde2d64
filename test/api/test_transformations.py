"""Each transformation, against derivatives worked out by hand."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em

PROGRAM = """
!array = memref<?xf64>

// a * sum(x^3)
func.func @cubes(%x: !array, %a: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : !array
  %sum = affine.for %i = 0 to %n iter_args(%s = %zero) -> f64 {
    %v = affine.load %x[%i] : !array
    %square = arith.mulf %v, %v : f64
    %cube = arith.mulf %square, %v : f64
    %next = arith.addf %s, %cube : f64
    affine.yield %next : f64
  }
  %r = arith.mulf %a, %sum : f64
  return %r : f64
}

// y[i] = a * x[0] * x[i]
func.func @scale(%x: !array, %a: f64, %y: !array) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %y, %c0 : !array
  affine.for %i = 0 to %n {
    %first = affine.load %x[0] : !array
    %v = affine.load %x[%i] : !array
    %factor = arith.mulf %a, %first : f64
    %w = arith.mulf %factor, %v : f64
    affine.store %w, %y[%i] : !array
  }
  return
}

// cubes(scale(x)), through the scratch argument y.
func.func @through(%x: !array, %y: !array) -> f64 {
  %one = arith.constant 1.0 : f64
  func.call @scale(%x, %one, %y) : (!array, f64, !array) -> ()
  %r = func.call @cubes(%y, %one) : (!array, f64) -> f64
  return %r : f64
}

// Writes to y, and reads z.
func.func @relays(%x: !array, %y: !array, %z: !array) -> f64 {
  %one = arith.constant 1.0 : f64
  func.call @scale(%x, %one, %y) : (!array, f64, !array) -> ()
  %r = func.call @cubes(%z, %one) : (!array, f64) -> f64
  return %r : f64
}

func.func @returns(%x: !array, %a: f64) -> (!array, index, f64) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !array
  %y = memref.alloc(%n) : !array
  func.call @scale(%x, %a, %y) : (!array, f64, !array) -> ()
  %square = arith.mulf %a, %a : f64
  return %y, %n, %square : !array, index, f64
}

// Calls itself with its two buffers the same, whatever its caller gave it.
func.func @aliases(%x: !array, %y: !array, %again: i1) -> f64 {
  %r = scf.if %again -> f64 {
    %no = arith.constant false
    %inner = func.call @aliases(%y, %y, %no) : (!array, !array, i1) -> f64
    scf.yield %inner : f64
  } else {
    %value = func.call @through(%x, %y) : (!array, !array) -> f64
    scf.yield %value : f64
  }
  return %r : f64
}

func.func @frees(%x: !array) -> f64 {
  %one = arith.constant 1.0 : f64
  %r = func.call @cubes(%x, %one) : (!array, f64) -> f64
  memref.dealloc %x : !array
  return %r : f64
}

func.func @narrow(%x: f32, %h: f16) -> f32 {
  %wide = arith.extf %h : f16 to f32
  %r = arith.mulf %x, %wide : f32
  return %r : f32
}

func.func @root(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %log = math.log %x : f64
  %positive = arith.cmpf ogt, %x, %zero : f64
  %r = arith.select %positive, %log, %x : f64
  return %r : f64
}

func.func @strided(%x: memref<2xf64, strided<[3], offset: 1>>) -> f64 {
  %a = affine.load %x[0] : memref<2xf64, strided<[3], offset: 1>>
  %b = affine.load %x[1] : memref<2xf64, strided<[3], offset: 1>>
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @squares(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = arith.mulf %x, %x : tensor<?xf64>
  return %y : tensor<?xf64>
}

func.func @complex_square(%z: complex<f64>) -> complex<f64> {
  %w = complex.mul %z, %z : complex<f64>
  return %w : complex<f64>
}
"""

X = np.array([1.5, -2.0, 0.5])
X.flags.writeable = False
SCALE_JACOBIAN = X[0] * np.eye(3) + np.outer(X, [1, 0, 0])


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM)


@pytest.fixture(scope="module")
def plain():
    """Wide derivatives take the loop optimiser a second or two each, so most tests of them do without it."""
    return em.parse(PROGRAM, tuned=False)


def central_differences(function, x):
    return np.array([(function(x + step) - function(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))])


def test_grad(program):
    assert_allclose(program.grad("cubes")(X, 2.0), 6 * X**2)
    by_a, by_x = program.grad("cubes", wrt=[1, 0])(X[::-1], 2.0)
    assert by_a == pytest.approx(sum(X**3))
    assert_allclose(by_x, 6 * X[::-1] ** 2)
    assert program.grad("cubes")(np.zeros(0), 1.0).shape == (0,)
    assert "enzyme." not in program.grad("cubes").mlir


def test_value_and_grad(program):
    value, (by_x, by_h) = program.value_and_grad("narrow", wrt=(0, 1))(3.0, 0.5)
    assert [(each, type(each)) for each in (value, by_x, by_h)] == [
        (1.5, np.float32),
        (0.5, np.float32),
        (3, np.float16),
    ]


def test_scratch_arguments_are_left_alone(program):
    scratch = np.full(3, 7.0)
    assert_allclose(program.grad("through")(X, scratch), 3 * (X[0] * X) ** 2 @ SCALE_JACOBIAN)
    assert set(scratch) == {7}


@pytest.mark.parametrize("shift", [0, 1])
def test_overlapping_arguments_give_the_derivative_by_their_memory(program, shift):
    def of_memory(whole):
        whole = whole.copy()
        return program.function("through")(whole[:3], whole[shift : shift + 3])

    whole = np.array([1.5, -2.0, 0.5, 3.0])
    views, expected = (whole[:3], whole[shift : shift + 3]), central_differences(of_memory, whole)[:3]
    assert_allclose(program.grad("through")(*views), expected, rtol=1e-6, atol=1e-6)
    assert program.jvp("through")(*views, X)[1] == pytest.approx(expected @ X)
    assert_allclose(program.vjp("through")(*views)[1](1.0), expected, rtol=1e-6, atol=1e-6)
    assert whole.tolist() == [1.5, -2.0, 0.5, 3.0]


def test_a_derivative_flows_through_scratch_arguments_that_overlap(program):
    scratch = np.zeros(3)
    assert_allclose(program.grad("relays")(X, scratch, scratch), 3 * (X[0] * X) ** 2 @ SCALE_JACOBIAN)


def test_the_promise_of_no_overlap_does_not_reach_inner_calls(program):
    expected = central_differences(lambda y: program.function("through")(y, y), X)
    assert_allclose(program.grad("aliases", wrt=1)(X, X.copy(), True), expected, rtol=1e-6)


def test_the_caller_s_array_is_never_freed(program):
    assert program.function("frees")(X) == sum(X**3)
    with pytest.raises(em.InputError, match="may free its argument 0"):
        program.grad("frees")


def test_a_function_may_free_its_own_buffer_after_choosing_between_it_and_an_argument():
    program = em.parse("""
        func.func @f(%x: memref<f64>, %own: i1) -> f64 {
          %square = memref.alloc() : memref<f64>
          %v = memref.load %x[] : memref<f64>
          %vv = arith.mulf %v, %v : f64
          memref.store %vv, %square[] : memref<f64>
          %chosen = arith.select %own, %square, %x : memref<f64>
          %r = memref.load %chosen[] : memref<f64>
          memref.dealloc %square : memref<f64>
          return %r : f64
        }""")
    assert [program.grad("f")(np.array(3.0), own) for own in (True, False)] == [6, 1]


def test_an_error_can_cross_to_another_process(program):
    with pytest.raises(em.InputError) as caught:
        program.grad("frees")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.args) == (em.InputError, str(caught.value), caught.value.args)


def test_a_shadow_has_its_argument_s_layout(program):
    assert program.grad("strided")(np.array([2.0, 5.0])).tolist() == [5, 2]


def test_strong_zero(program):
    assert np.isnan(program.grad("root")(0.0))
    assert program.grad("root", strong_zero=True)(0.0) == 1


def test_jvp_of_a_function_that_writes_its_output(program):
    v, jvp = np.array([1.0, 2.0, 3.0]), program.jvp("scale", wrt=(0, 1))
    y, tangent = jvp(X, 2.0, np.zeros(3), v, 10.0)
    assert_allclose(y, 2 * X[0] * X)
    assert_allclose(tangent, 2 * SCALE_JACOBIAN @ v + 10 * X[0] * X)
    with pytest.raises(em.ArgumentError, match="tangent of argument 0"):
        jvp(X, 2.0, np.zeros(3), v[:2], 10.0)


def test_vjp_of_a_function_that_returns_a_buffer(program):
    x, w = X.copy(), np.array([1.0, 2.0, 3.0])
    (y, count, square), pullback = program.vjp("returns", wrt=(0, 1))(x, 2.0)
    x[:] = 0
    by_x, by_a = pullback(w, 10.0)
    assert (y.tolist(), count, square) == ((2 * X[0] * X).tolist(), 3, 4)
    assert_allclose(by_x, 2 * w @ SCALE_JACOBIAN)
    assert by_a == pytest.approx(X[0] * X @ w + 40)
    with pytest.raises(em.ArgumentError, match=r"adjoint 0 must have its output's shape"):
        pullback(w[:2], 1.0)
    with pytest.raises(em.ArgumentError, match="one adjoint for each float output: 2, not 1"):
        pullback(w)


def test_an_adjoint_must_have_its_outputs_shape():
    text = """func.func @f(%x: tensor<?xf64>, %y: memref<?xf64>) -> tensor<?xf64> {
      %square = arith.mulf %x, %x : tensor<?xf64>
      return %square : tensor<?xf64>
    }"""
    pullback = em.parse(text).vjp("f", out=1).pullback
    assert_allclose(pullback(X, np.ones(2), np.ones(3), np.ones(2)), 2 * X)
    for number, sizes in [(0, (2, 2)), (0, (4, 2)), (1, (3, 1)), (1, (3, 900))]:
        with pytest.raises(em.ArgumentError, match=f"adjoint {number} must have its output's shape"):
            pullback(X, np.ones(2), *map(np.ones, sizes))


def test_a_contraction_whose_output_is_its_factor():
    text = """func.func @f(%a: memref<1x1xf64>, %x: memref<1xf64>, %y: memref<1xf64>) {
      linalg.matvec ins(%a, %x : memref<1x1xf64>, memref<1xf64>) outs(%y : memref<1xf64>)
      return
    }"""
    a, x = np.array([[2.0]]), np.array([3.0])
    by_a, by_x = em.parse(text).vjp("f", wrt=(0, 1)).pullback(a, x, x, np.ones(1))
    assert (by_a.item(), by_x.item()) == (3, 3)  # Of x + a x.


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_jacobian(plain, mode):
    jacobian = plain.jacobian("returns", wrt=(1, 0), mode=mode)
    (y_by_a, y_by_x), (square_by_a, square_by_x) = jacobian(X, 2.0)
    assert ("fwddiffe" in jacobian.mlir, "@diffe" in jacobian.mlir) == (mode == "forward", mode == "reverse")
    assert_allclose(y_by_x, 2 * SCALE_JACOBIAN)
    assert_allclose(y_by_a, X[0] * X)
    assert (square_by_x.tolist(), square_by_a) == ([0, 0, 0], 4)


@pytest.mark.parametrize("rows", [1, 3], ids=["reverse", "forward"])
def test_jacobian_picks_its_mode_by_the_shapes(plain, rows):
    assert_allclose(plain.jacobian("scale")(X, 1.0, np.zeros(rows)), SCALE_JACOBIAN[:rows])


def test_out_adds_a_buffer_to_the_results(plain):
    by_result, by_scratch = plain.jacobian("through", out=1, mode="reverse")(X, np.zeros(3))
    assert_allclose(by_scratch, SCALE_JACOBIAN)
    assert_allclose(by_result, 3 * (X[0] * X) ** 2 @ SCALE_JACOBIAN)


def test_hessian(program):
    (xx, xa), (ax, aa) = program.hessian("cubes", wrt=(0, 1))(X, 2.0)
    assert_allclose(xx, np.diag(12 * X))
    assert_allclose([xa, ax], [3 * X**2] * 2)
    assert aa == 0


def test_hvp_through_scratch(program):
    v, scratch = np.array([1.0, 2.0, 3.0]), np.zeros(3)
    expected = central_differences(lambda x: program.grad("through")(x, scratch) @ v, X)
    assert_allclose(program.hvp("through")(X, scratch, v), expected, rtol=1e-6, atol=1e-6)


def test_batch(program):
    rows = np.stack([X, 2 * X])
    assert_allclose(program.batch("cubes")(rows, np.array([1.0, 2.0])), (rows**3).sum(1) * [1, 2])
    assert_allclose(program.batch("scale", wrt=0)(rows, 1.0, np.zeros(3)), rows[:, :1] * rows)
    assert_allclose(program.batch("squares")(rows), rows**2)
    assert_allclose(program.batch(program.grad("cubes"), wrt=0)(rows, 2.0), 6 * rows**2)
    assert program.batch("cubes")(rows[:0], np.zeros(0)).shape == (0,)
    with pytest.raises(em.ArgumentError, match="argument 1 must have as long a leading axis"):
        program.batch("cubes")(rows, np.ones(3))


def test_tensors(program):
    assert_allclose(program.jacobian("squares")(X), np.diag(2 * X))
    assert_allclose(program.vjp("squares")(X)[1](X), 2 * X**2)


def test_complex_numbers(program):
    assert program.jvp("complex_square")(1 + 2j, 3 + 5j) == (-3 + 4j, -14 + 22j)
    assert program.vjp("complex_square")(1 + 2j)[1](3 + 5j) == 26 - 2j
