"""Functions on trees, and `has_aux`."""

import pickle

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.api.program import with_layout
from enzyme_mlir.api.structures.layout import Constant, Layout
from enzyme_mlir.api.structures.pytrees import open_pytree
from enzyme_mlir.support.trees import LEAF, flatten

PROGRAM = """
// scale * (w[0] * w[1] * x + b * b), then sqrt(b) and n
func.func @loss(%w: memref<2xf64>, %n: i64, %b: f64, %x: f64, %scale: f64) -> (f64, f64, i64) {
  %w0 = affine.load %w[0] : memref<2xf64>
  %w1 = affine.load %w[1] : memref<2xf64>
  %0 = arith.mulf %w0, %w1 : f64
  %1 = arith.mulf %0, %x : f64
  %2 = arith.mulf %b, %b : f64
  %3 = arith.addf %1, %2 : f64
  %4 = arith.mulf %3, %scale : f64
  %root = math.sqrt %b : f64
  return %4, %root, %n : f64, f64, i64
}
func.func @residuals(%a: f64, %n: i64, %b: f64, %target: f64) -> (f64, i64, f64) {
  %0 = arith.mulf %a, %b : f64
  %1 = arith.subf %0, %target : f64
  %two = arith.constant 2.0 : f64
  %2 = arith.subf %a, %two : f64
  return %1, %n, %2 : f64, i64, f64
}
func.func @squares(%x: memref<?xf64>) -> (memref<?xf64>, memref<?xf64>, memref<?xf64>) {
  %zero = arith.constant 0 : index
  %n = memref.dim %x, %zero : memref<?xf64>
  %squares = memref.alloc(%n) : memref<?xf64>
  %roots = memref.alloc(%n) : memref<?xf64>
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xf64>
    %square = arith.mulf %v, %v : f64
    %root = math.sqrt %v : f64
    affine.store %square, %squares[%i] : memref<?xf64>
    affine.store %root, %roots[%i] : memref<?xf64>
  }
  return %squares, %roots, %squares : memref<?xf64>, memref<?xf64>, memref<?xf64>
}
func.func @on_tensors(%x: tensor<f64>) -> (tensor<f64>, tensor<f64>) {
  %square = arith.mulf %x, %x : tensor<f64>
  %root = math.sqrt %x : tensor<f64>
  return %square, %root : tensor<f64>, tensor<f64>
}
func.func @step(%u: memref<f64>, %k: f64) {
  %0 = memref.load %u[] : memref<f64>
  %1 = arith.mulf %0, %k : f64
  memref.store %1, %u[] : memref<f64>
  return
}
"""

# At b = 0 the auxiliary root has an infinite slope, which must not reach the gradient.
PARAMS = {"w": [np.array([2.0, 3.0])], "n": 7, "b": 0.0, "name": "first"}
GRADIENT = {"w": [[30, 20]], "n": None, "b": 0, "name": None}
TANGENT = {"b": 1.0, "w": [np.array([1.0, 0.0])], "n": None, "name": None}
AUX = {"root": 0, "n": 7}
POINT = {"a": 1.0, "n": 7, "b": 5.0}


def structure(tree):
    return flatten(tree)[1]


def listed(tree):
    leaves, shape = flatten(tree)
    return shape.rebuild(each.toarray().item() if hasattr(each, "nnz") else np.array(each).tolist() for each in leaves)


@pytest.fixture(scope="module")
def program():
    layouts = {
        "loss": Layout({"params": structure(PARAMS), "x": LEAF}, structure((0, AUX)), {"scale": Constant(2.0)}),
        "residuals": Layout({"p": structure(POINT)}, structure({"r": 0, "n": 0, "s": 0}), {"target": Constant(6.0)}),
        "step": Layout({"state": structure({"u": 0, "k": 0})}, structure(None)),
    }
    program = em.parse(PROGRAM)
    for name, layout in layouts.items():
        program = with_layout(program, name, layout)
    return program


def test_first_derivatives_have_the_structure_of_the_argument(program):
    assert program.function("loss")(PARAMS, 5.0) == (60, AUX)
    assert listed(program.grad("loss", has_aux=True)(PARAMS, 5.0)) == (GRADIENT, AUX)
    assert listed(program.value_and_grad("loss", (1, 0), has_aux=True)(PARAMS, 5.0)) == ((60, AUX), (12, GRADIENT))
    assert program.jvp("loss", has_aux=True)(PARAMS, 5.0, TANGENT) == (60, 30, AUX)
    value, pullback, aux = program.vjp("loss", has_aux=True)(PARAMS, 5.0)
    assert listed((value, pullback(1.0), aux)) == (60, GRADIENT, AUX)
    assert listed(program.vjp("loss", has_aux=True).pullback(PARAMS, 5.0, 1.0)) == GRADIENT


def test_second_derivatives_nest(program):
    hessian, aux = listed(program.hessian("loss", has_aux=True)(PARAMS, 5.0))
    assert hessian["w"][0]["w"][0] == [[0, 10], [10, 0]] and hessian["b"]["b"] == 4 and hessian["n"] is None
    assert hessian["b"]["w"][0] == [0, 0] and aux == AUX
    product = program.hvp("loss", has_aux=True)(PARAMS, 5.0, TANGENT)
    assert listed(product) == (GRADIENT | {"w": [[0, 10]], "b": 4}, AUX)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_jacobian_has_the_input_inside_the_output(program, sparse):
    expected = {"r": {"a": 5, "n": None, "b": 1}, "n": None, "s": {"a": 1, "n": None, "b": 0}}
    assert listed(program.jacobian("residuals", sparse=sparse)(POINT)) == expected


def test_adjoints_are_trees(program):
    outputs, pullback = program.vjp("residuals")(POINT)
    assert pullback(outputs) == {"a": -6, "n": None, "b": -1}


def test_a_buffer_in_a_tree_is_an_output(program):
    state = {"u": np.array(3.0), "k": 2.0}
    assert listed(program.value_and_grad("step")(state)) == ({"u": 6, "k": None}, {"u": 2, "k": 3})
    assert program.function("step")(state) is None and state["u"] == 6


def test_a_batch_leaves_bound_leaves_alone(program):
    points = {"a": np.array([1.0, 2.0]), "n": np.array([7, 8]), "b": np.array([5.0, 3.0])}
    assert listed(program.batch("residuals")(points)) == {"r": [-1, 0], "n": [7, 8], "s": [-1, 0]}
    gradients, aux = program.batch(program.grad("loss", has_aux=True), wrt=1)(PARAMS, np.array([5.0, 1.0]))
    assert listed(gradients["w"]) == [[[30, 20], [6, 4]]] and listed(aux["n"]) == [7, 7]


def test_check_export_and_pickles(program, tmp_path):
    assert "params['w'][0]" in str(program.check("loss", PARAMS, 5.0, has_aux=True))
    gradient = program.grad("loss", has_aux=True)
    gradient.export(tmp_path / "loss.o")
    assert "in_params_w_0" in (tmp_path / "loss.h").read_text()
    copies = pickle.loads(pickle.dumps((program, gradient, program.vjp("loss", has_aux=True))))
    assert copies[0].function("loss")(PARAMS, 5.0) == (60, AUX)
    assert listed(copies[1](PARAMS, 5.0)[0]) == listed(copies[2](PARAMS, 5.0)[1](1.0)) == GRADIENT


@pytest.mark.parametrize("sparse", [False, True])
def test_scipy_solves_for_a_tree(program, sparse):
    found = em.least_squares(program, "residuals", POINT, sparse=sparse).x
    assert listed(found) == pytest.approx({"a": 2, "n": 7, "b": 3})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PARAMS,), "takes 2 arguments (params, x), not 1"),
        ((PARAMS | {"w": []}, 1.0), "params['w'] must be a list of 1, not a list of 0"),
        ((PARAMS | {"w": [np.ones(3)]}, 1.0), "argument params['w'][0] of 'loss_call' must have shape (2,)"),
    ],
)
def test_a_wrong_tree_is_refused(program, arguments, message):
    with pytest.raises(em.ArgumentError) as caught:
        program.function("loss")(*arguments)
    assert message in str(caught.value)


def test_a_plain_function_has_aux_too(program):
    x, aux = np.array([0.0, 4.0]), ([0, 2], [0, 16])
    squares, pullback, found = program.vjp("squares", has_aux=True)(x)
    assert listed((squares, pullback(np.ones(2)), found)) == ([0, 16], [0, 8], aux)
    assert listed(program.jvp("squares", has_aux=True)(x, np.ones(2))) == ([0, 16], [0, 8], aux)
    assert listed(program.jacobian("squares", mode="reverse", has_aux=True)(x)) == ([[0, 0], [0, 8]], aux)
    assert listed(program.grad("on_tensors", has_aux=True)(0.0)) == (0, 0)
    assert type(program.function("squares")) is em.Compiled
    with pytest.raises(em.ArgumentError, match="returns a pair"):
        program.grad("residuals", has_aux=True)


def test_hidden_results_are_handed_over_after_each_call():
    roots = []
    program = with_layout(em.parse(PROGRAM), "on_tensors", Layout({"x": LEAF}, LEAF, updates=[roots.append]))
    assert program.function("on_tensors")(4.0) == 16 and program.grad("on_tensors")(0.0) == 0
    assert program.value_and_grad("on_tensors")(9.0) == program.jvp("on_tensors")(9.0, 1.0) == (81, 18)
    assert program.vjp("on_tensors")(1.0)[1](1.0) == program.hessian("on_tensors")(16.0) == 2
    assert roots == [2, 0, 3, 3, 1, 4]
    with pytest.raises(em.ArgumentError, match="updates its own state"):
        program.batch("on_tensors")


def test_containers_registered_with_jax():
    trees = pytest.importorskip("jax.tree_util")
    leaves, found = flatten({"f": trees.Partial(max, 1.0, 2.0)}, open_node=open_pytree)
    assert leaves == [1, 2] and found.leaves_of(found.rebuild([3, 4])) == [3, 4] and found.rebuild([3, 4])["f"]() == 4
