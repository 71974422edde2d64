"""A width of W gives what W requests of width 1 give, and runs the primal once."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.cases import CASES, Case, cases_in
from harness.derivatives import activities, check
from harness.lanes import check_width, lowered

PROGRAMS = [case for path in sorted(CASES.glob("*.mlir")) for case in cases_in(path.stem)]
BY_NAME = {case.name: case for case in PROGRAMS}

WAVE = """
func.func private @wave(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x) -> f64 {
    %e = math.exp %y : f64
    %z = arith.divf %x, %e : f64
    scf.yield %z : f64
  }
  return %r : f64
}
"""


def wide_request(mode, width, name="wide"):
    kinds = (["dup", "const"], ["dupnoneed"]) if mode == "fwddiff" else (["active", "const"], ["activenoneed"])
    lanes = f"tensor<{width}xf64>"
    operands, types = (
        ("%x, %d, %n", f"f64, {lanes}, index") if mode == "fwddiff" else ("%x, %n, %d", f"f64, index, {lanes}")
    )
    return f"""
    func.func @{name}(%x: f64, %d: {lanes}, %n: index) -> {lanes} {{
      %r = enzyme.{mode} @wave({operands}) {activities(*kinds, f"width = {width}")} : ({types}) -> {lanes}
      return %r : {lanes}
    }}"""


@pytest.mark.parametrize("case", PROGRAMS, ids=lambda case: case.name)
def test_program(case):
    check_width(case, frees_tensors="tensor<" not in case.source and "alloc" in case.source)


@pytest.mark.parametrize("name", ["swapped_buffers", "recursion", "tensors"])
def test_primals_and_shadows_on_one_stack(name):
    check_width(BY_NAME[name], width=2, plan=False)


@pytest.mark.parametrize("mode", ["fwddiff", "autodiff"])
def test_code_does_not_grow_with_the_width(mode):
    narrow, wide = (lowered(WAVE + wide_request(mode, width), "enzyme") for width in (2, 64))
    prefix = mode.replace("auto", "") + "e"
    assert f"@{prefix}2wave(" in narrow and f"@{prefix}wave(" not in narrow
    assert len(wide.splitlines()) == len(narrow.splitlines())
    program = em.parse(WAVE + wide_request(mode, 64) + WAVE.replace("private @wave", "@narrow"))
    seeds = np.linspace(1, 2, 64)
    np.testing.assert_allclose(program.function("wide")(0.7, seeds, 5), seeds * program.grad("narrow")(0.7, 5))


@pytest.mark.parametrize("mode", ["fwddiff", "autodiff"])
def test_the_primal_runs_once(mode):
    count = """%counter = memref.get_global @calls : memref<i64>
      %old = memref.load %counter[] : memref<i64>
      %one = arith.constant 1 : i64
      %new = arith.addi %old, %one : i64
      memref.store %new, %counter[] : memref<i64>
      %e = math.exp"""
    source = f"""memref.global "private" @calls : memref<i64> = dense<0>
    {WAVE.replace("%e = math.exp", count)} {wide_request(mode, 4)}
    func.func @steps(%x: f64, %d: tensor<4xf64>, %n: index) -> (i64, tensor<4xf64>) {{
      %r = func.call @wide(%x, %d, %n) : (f64, tensor<4xf64>, index) -> tensor<4xf64>
      %counter = memref.get_global @calls : memref<i64>
      %count = memref.load %counter[] : memref<i64>
      return %count, %r : i64, tensor<4xf64>
    }}"""
    assert em.parse(source, tuned=False).function("steps")(0.7, np.ones(4), 5)[0] == 5


@pytest.mark.parametrize("mode", ["fwddiff", "autodiff"])
def test_a_wide_derivative_can_be_differentiated(mode):
    source = f"""{WAVE} {wide_request(mode, 2)}
    func.func @f(%x: f64, %d: tensor<2xf64>, %n: index) -> f64 {{
      %r = func.call @wide(%x, %d, %n) : (f64, tensor<2xf64>, index) -> tensor<2xf64>
      %a = enzyme.extract %r[0] : (tensor<2xf64>) -> f64
      %b = enzyme.extract %r[1] : (tensor<2xf64>) -> f64
      %p = arith.mulf %a, %b : f64
      return %p : f64
    }}"""
    check(source, 0.7, [1.0, 2.0], 3, plans=[True])


def test_a_width_over_a_width():
    kinds = activities(["dup", "const", "const"], ["dupnoneed"], "width = 3")
    source = f"""{WAVE} {wide_request("autodiff", 2)}
    func.func @wider(%x: f64, %dx: tensor<3xf64>, %d: tensor<2xf64>, %n: index) -> tensor<3x2xf64> {{
      %r = enzyme.fwddiff @wide(%x, %dx, %d, %n) {kinds} : (f64, tensor<3xf64>, tensor<2xf64>, index) -> tensor<3x2xf64>
      return %r : tensor<3x2xf64>
    }}"""
    dx, d = np.array([1.0, -2, 3]), np.array([1.0, 2])
    found = em.parse(source, tuned=False).function("wider")(0.7, dx, d, 1)
    np.testing.assert_allclose(found, np.outer(dx, d) * (0.7 - 2) * np.exp(-0.7))  # Of x / exp(x).


SQUARES = """
func.func private @square(%m: memref<?xf64>, %n: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %a = memref.load %m[%c0] : memref<?xf64>
    %b = memref.load %m[%i] : memref<?xf64>
    %p = arith.mulf %a, %b : f64
    %s = math.sin %p : f64
    memref.store %s, %m[%i] : memref<?xf64>
  }
  return
}
func.func private @twice(%m: memref<?xf64>, %n: index) {
  func.call @square(%m, %n) : (memref<?xf64>, index) -> ()
  func.call @square(%m, %n) : (memref<?xf64>, index) -> ()
  return
}
"""


@pytest.mark.parametrize("mode", ["fwddiff", "autodiff"])
def test_wide_shadows_can_be_differentiated(mode):
    source = f"""{SQUARES}
    func.func @f(%m: memref<?xf64>, %d: memref<2x?xf64>, %n: index) -> f64 {{
      enzyme.{mode} @twice(%m, %d, %n) {activities(["dup", "const"], [], "width = 2")}
          : (memref<?xf64>, memref<2x?xf64>, index) -> ()
      %zero = arith.constant 0.0 : f64
      return %zero : f64
    }}"""
    check(source, [0.5, 0.7, 0.9], [[1, 2, 3], [0.4, 0.5, 0.6]], 3, plans=[True])


def test_a_primal_is_taken_out_of_the_generic_that_gives_its_tangent():
    source = """
    func.func @f(%t: tensor<3xf64>, %m: memref<3xf64>) -> f64 {
      %s = linalg.map { math.sin } ins(%t : tensor<3xf64>) outs(%t : tensor<3xf64>)
      %c1 = arith.constant 1 : index
      %x = tensor.extract %s[%c1] : tensor<3xf64>
      %old = memref.load %m[%c1] : memref<3xf64>
      %new = arith.mulf %old, %x : f64
      memref.store %new, %m[%c1] : memref<3xf64>
      return %new : f64
    }"""
    check_width(Case("generic", source, [[0.5, 0.7, 0.9], [1, 2, 3]], [], None, False))


def test_a_custom_rule_serves_every_lane():
    rule = f"""
    enzyme.custom_reverse_rule @rule {{
      %saved = "enzyme.init"() : () -> !enzyme.Cache<memref<2xf64>>
      enzyme.custom_reverse_rule.augmented_primal (%m: memref<2xf64>, %dm: memref<2xf64>) -> f64 {{
        "enzyme.push"(%saved, %dm) : (!enzyme.Cache<memref<2xf64>>, memref<2xf64>) -> ()
        %r = affine.load %m[0] : memref<2xf64>
        enzyme.yield %r : f64
      }}
      enzyme.custom_reverse_rule.reverse (%d: f64) -> () {{
        %dm = "enzyme.pop"(%saved) : (!enzyme.Cache<memref<2xf64>>) -> memref<2xf64>
        %old = affine.load %dm[1] : memref<2xf64>
        %new = arith.subf %old, %d : f64
        affine.store %new, %dm[1] : memref<2xf64>
        enzyme.yield
      }}
      enzyme.yield
    }} attributes {{{activities(["dup"], ["active"])[1:-1]}, function_type = (memref<2xf64>) -> f64}}
    func.func @first(%m: memref<2xf64>) -> f64 attributes {{enzyme.custom_rule = @rule}} {{
      %r = affine.load %m[0] : memref<2xf64>
      return %r : f64
    }}
    func.func @f(%m: memref<2xf64>) -> f64 {{
      %r = call @first(%m) : (memref<2xf64>) -> f64
      %s = math.sin %r : f64
      return %s : f64
    }}"""
    check_width(Case("rule", rule, [[0.5, 0.7]], [], None, False))


@pytest.mark.parametrize(("name", "prefix"), [("own_cells", "fwddiffe"), ("gathered_on_two_axes", "diffe")])
def test_parallel_loops_stay_parallel(name, prefix):
    text = check_width(BY_NAME[name]).text

    def loops_in(name):
        return text.partition(f"private @{name}(")[2].partition("func.func")[0].count("scf.parallel")

    assert loops_in(f"{prefix}3f") == loops_in(f"{prefix}f") > 0


def test_a_sum_that_differs_by_lane_stays_parallel():
    text = check_width(BY_NAME["one_cell_for_all"]).text
    forward, reverse = (
        text.partition(f"@{mode}3f(%arg")[2].partition("func.func")[0] for mode in ("fwddiffe", "diffe")
    )
    assert "math.log" in forward.partition("scf.parallel")[2].partition("scf.reduce")[0]
    assert "math.log" in reverse.rpartition("scf.parallel")[2].partition("scf.reduce")[0]


def test_more_lanes_than_are_written_out():
    check_width(BY_NAME["in_place_sweep"], width=9)


def test_a_hessian_is_a_width_over_a_gradient():
    source = f"""{SQUARES}
    func.func private @total(%m: memref<?xf64>, %n: index) -> f64 {{
      func.call @twice(%m, %n) : (memref<?xf64>, index) -> ()
      %c1 = arith.constant 1 : index
      %last = memref.load %m[%c1] : memref<?xf64>
      return %last : f64
    }}
    func.func @f(%m: memref<?xf64>, %g: memref<?xf64>, %n: index) -> f64 {{
      %one = arith.constant 1.0 : f64
      %r = enzyme.autodiff @total(%m, %g, %n, %one) {activities(["dup", "const"], ["active"])}
          : (memref<?xf64>, memref<?xf64>, index, f64) -> f64
      return %r : f64
    }}"""
    check_width(Case("hessian", source, [[0.5, 0.7, 0.9], [0.1, 0.2, 0.3], 3], [], None, False))


def test_strided_shadows_and_returned_buffers():
    strided, lanes = "memref<2xf64, strided<[2], offset: 1>>", "memref<3x2xf64, strided<[?, 2], offset: 1>>"
    source = f"""
    func.func private @product(%m: {strided}) -> memref<1xf64> attributes {{no_inline}} {{
      %a = affine.load %m[0] : {strided}
      %b = affine.load %m[1] : {strided}
      %p = arith.mulf %a, %b : f64
      %new = memref.alloc() : memref<1xf64>
      affine.store %p, %new[0] : memref<1xf64>
      return %new : memref<1xf64>
    }}
    func.func private @outer(%m: {strided}) -> memref<1xf64> {{
      %r = func.call @product(%m) : ({strided}) -> memref<1xf64>
      return %r : memref<1xf64>
    }}
    func.func @wide(%x: memref<4xf64>, %d: memref<3x4xf64>) -> memref<3x1xf64> {{
      %m = memref.subview %x[1] [2] [2] : memref<4xf64> to {strided}
      %s = memref.subview %d[0, 1] [3, 2] [1, 2] : memref<3x4xf64> to memref<3x2xf64, strided<[4, 2], offset: 1>>
      %l = memref.cast %s : memref<3x2xf64, strided<[4, 2], offset: 1>> to {lanes}
      %r = enzyme.fwddiff @outer(%m, %l) {activities(["dup"], ["dupnoneed"], "width = 3")}
          : ({strided}, {lanes}) -> memref<3x1xf64>
      return %r : memref<3x1xf64>
    }}"""
    x, d = np.arange(1.0, 5), np.arange(12.0).reshape(3, 4)
    np.testing.assert_allclose(
        em.parse(source, tuned=False).function("wide")(x, d)[:, 0], d[:, 1] * x[3] + d[:, 3] * x[1]
    )


def test_complex_numbers_and_vectors():
    z, v = "complex<f64>", "vector<2xf64>"
    source = f"""
    func.func private @g(%z: {z}, %x: f64, %n: index) -> ({z}, f64) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %v = vector.broadcast %x : f64 to {v}
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %z, %b = %v) -> ({z}, {v}) {{
        %p = complex.mul %a, %z : {z}
        %q = arith.mulf %b, %v : {v}
        scf.yield %p, %q : {z}, {v}
      }}
      %s = vector.reduction <add>, %r#1 : {v} into f64
      return %r#0, %s : {z}, f64
    }}
    func.func @wide(%z: {z}, %dz: tensor<2x{z}>, %x: f64, %dx: tensor<2xf64>, %n: index)
        -> (tensor<2x{z}>, tensor<2xf64>) {{
      %r:2 = enzyme.fwddiff @g(%z, %dz, %x, %dx, %n)
          {activities(["dup", "dup", "const"], ["dupnoneed"] * 2, "width = 2")}
          : ({z}, tensor<2x{z}>, f64, tensor<2xf64>, index) -> (tensor<2x{z}>, tensor<2xf64>)
      return %r#0, %r#1 : tensor<2x{z}>, tensor<2xf64>
    }}"""
    dz, dx = np.array([1, 2j]), np.array([1.0, 3.0])
    by_z, by_x = em.parse(source, tuned=False).function("wide")(1 + 2j, dz, 1.5, dx, 2)
    np.testing.assert_allclose(by_z, 3 * (1 + 2j) ** 2 * dz)
    np.testing.assert_allclose(by_x, 6 * 1.5**2 * dx)


@pytest.mark.parametrize(
    ("type_", "lanes", "body", "message"),
    [
        ("memref<*xf64>", "memref<*xf64>", "return %m", "cannot have these lanes"),
        ("memref<?xf64>", "memref<2x?xf64>", "VIEW", "may refer to memory that exists already"),
    ],
)
def test_what_cannot_have_lanes_is_refused(type_, lanes, body, message):
    view = f"%v = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1] : {type_} to {type_}\n return %v"
    source = f"""func.func @g(%m: {type_}, %n: index) -> {type_} {{ {body.replace("VIEW", view)} : {type_} }}
    func.func @wide(%m: {type_}, %d: {lanes}, %n: index) -> {lanes} {{
      %r = enzyme.fwddiff @g(%m, %d, %n) {activities(["dup", "const"], ["dupnoneed"], "width = 2")}
          : ({type_}, {lanes}, index) -> {lanes}
      return %r : {lanes}
    }}"""
    with pytest.raises(em.EnzymeError, match=rf"test.mlir:\d+:\d+: error: .*{message}"):
        lowered(source, "enzyme")
