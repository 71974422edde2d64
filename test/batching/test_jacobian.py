"""`enzyme.jacobian` in either mode, with static and dynamic shapes."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities, check
from harness.lanes import lowered


def layer(rows, columns, options=""):
    """y = sin(W x) s, and its Jacobians by x and by s."""
    w, x, y = f"tensor<{rows}x{columns}xf64>", f"tensor<{columns}xf64>", f"tensor<{rows}xf64>"
    size = "%n" * (rows == "?")
    return f"""
    func.func private @layer(%w: {w}, %x: {x}, %s: f64) -> ({y}, index) {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %w, %c0 : {w}
      %zero = arith.constant 0.0 : f64
      %zeros = tensor.splat %zero{f"[{size}]" * bool(size)} : {y}
      %scale = tensor.splat %s{f"[{size}]" * bool(size)} : {y}
      %p = linalg.matvec ins(%w, %x : {w}, {x}) outs(%zeros : {y}) -> {y}
      %sines = math.sin %p : {y}
      %y = arith.mulf %sines, %scale : {y}
      return %y, %n : {y}, index
    }}
    func.func @jacobians(%w: {w}, %x: {x}, %s: f64) -> ({w}, {y}) {{
      %j:2 = enzyme.jacobian @layer(%w, %x, %s)
          {activities(["const", "active", "active"], ["active", "const"], options)}
          : ({w}, {x}, f64) -> ({w}, {y})
      return %j#0, %j#1 : {w}, {y}
    }}"""


def compare(function, rows, columns):
    random = np.random.default_rng(0)
    w, x = random.uniform(-1, 1, (rows, columns)), random.uniform(-1, 1, columns)
    by_x, by_s = function(w, x, 1.5)
    np.testing.assert_allclose(by_x, 1.5 * np.cos(w @ x)[:, None] * w, rtol=1e-11)
    np.testing.assert_allclose(by_s, np.sin(w @ x), rtol=1e-11)


@pytest.mark.parametrize(
    ("rows", "columns", "options", "derivative"),
    [
        (7, 10, "", "@fwddiffe8layer"),
        (2, 9, "", "@diffe2layer"),
        (1, 4, "", "@diffelayer"),
        (3, 4, "width = 2", "@fwddiffe2layer"),
    ],
)
def test_static_shapes(rows, columns, options, derivative):
    source = layer(rows, columns, options)
    assert derivative in lowered(source, "enzyme")
    compare(em.parse(source).function("jacobians"), rows, columns)


def test_dynamic_shapes():
    function = em.parse(layer("?", "?")).function("jacobians")
    for rows, columns in [(11, 9), (9, 30), (0, 3), (3, 0)]:
        compare(function, rows, columns)


MATRIX = f"""
func.func private @square(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {{
  %r = linalg.matmul ins(%a, %a : tensor<2x2xf64>, tensor<2x2xf64>) outs(%a : tensor<2x2xf64>) -> tensor<2x2xf64>
  return %r : tensor<2x2xf64>
}}
func.func @jacobian(%a: tensor<2x2xf64>) -> tensor<2x2x2x2xf64> {{
  %j = enzyme.jacobian @square(%a) {activities(["active"], ["active"])} : (tensor<2x2xf64>) -> tensor<2x2x2x2xf64>
  return %j : tensor<2x2x2x2xf64>
}}
"""


def test_the_dimensions_of_the_result_come_first():
    a, one = np.array([[1.0, 2], [3, 4]]), np.eye(2)
    wanted = np.einsum("ik,lj->ijkl", one, a + one) + np.einsum("ik,lj->ijkl", a, one)
    np.testing.assert_allclose(em.parse(MATRIX).function("jacobian")(a), wanted)


def test_a_jacobian_of_scalars_can_be_differentiated():
    source = f"""
    func.func private @g(%x: f64, %y: f64) -> f64 {{
      %p = math.powf %x, %y : f64
      return %p : f64
    }}
    func.func @f(%x: f64, %y: f64) -> f64 {{
      %j:2 = enzyme.jacobian @g(%x, %y) {activities(["active"] * 2, ["active"])} : (f64, f64) -> (f64, f64)
      %r = arith.divf %j#0, %j#1 : f64
      return %r : f64
    }}"""
    f = check(source, 1.5, 2.5, plans=[True])
    assert f.run("primal", f.point.copy(), np.zeros(2)) == pytest.approx(2.5 / 1.5 / np.log(1.5))


@pytest.mark.parametrize(
    ("type_", "kind", "body", "result", "message"),
    [
        ("memref<f64>", "dup", "", "f64", "works on real numbers"),
        ("f64", "const", "", "f64", "needs an argument and a result"),
        ("tensor<3xf64>", "active", "", "tensor<4xf64>", "must have the type"),
        ("f64", "active", "memref.store %x, %m[] : memref<f64>", "f64", "several times, and that changes memory"),
    ],
)
def test_refusals(type_, kind, body, result, message):
    source = f"""
    func.func private @g(%x: {type_}, %m: memref<f64>) -> f64 {{
      {body}
      %r = memref.load %m[] : memref<f64>
      return %r : f64
    }}
    func.func @f(%x: {type_}, %m: memref<f64>) -> {result} {{
      %j = enzyme.jacobian @g(%x, %m) {activities([kind, "const"], ["active"])} : ({type_}, memref<f64>) -> {result}
      return %j : {result}
    }}"""
    with pytest.raises(em.EnzymeError, match=rf"test.mlir:8:\d+: error: .*{message}"):
        lowered(source, "enzyme")
