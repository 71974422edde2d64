"""`enzyme.batch` gives what one call per lane gives."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities, check
from harness.lanes import lowered

FUNCTIONS = f"""
memref.global "private" @total : memref<f64> = dense<0.0>

func.func @constants(%x: f64, %y: f64) -> f64 {{
  %two = arith.constant 2.0 : f64
  %e = math.exp %y : f64
  %p = arith.mulf %x, %two : f64
  %r = arith.addf %p, %e : f64
  return %r : f64
}}
func.func @branches(%x: f64, %y: f64) -> f64 {{
  %less = arith.cmpf olt, %x, %y : f64
  cf.cond_br %less, ^left, ^join(%y : f64)
^left:
  %s = math.sin %x : f64
  cf.br ^join(%s : f64)
^join(%r: f64):
  %p = arith.mulf %r, %x : f64
  return %p : f64
}}
func.func @halving(%x: f64, %y: f64) -> f64 {{
  %r = scf.while (%a = %x) : (f64) -> f64 {{
    %c = arith.constant 0.2 : f64
    %more = arith.cmpf ogt, %a, %c : f64
    scf.condition(%more) %a : f64
  }} do {{
  ^bb0(%a: f64):
    %b = arith.mulf %a, %y : f64
    scf.yield %b : f64
  }}
  return %r : f64
}}
func.func @own_sizes(%x: f64, %y: f64) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %whole = arith.fptosi %x : f64 to i64
  %last = arith.index_cast %whole : i64 to index
  %n = arith.addi %last, %c1 : index
  %m = memref.alloc(%n) : memref<?xf64>
  %t = tensor.splat %x[%n] : tensor<?xf64>
  linalg.fill ins(%y : f64) outs(%m : memref<?xf64>)
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x, %u = %t) -> (f64, tensor<?xf64>) {{
    %old = memref.load %m[%last] : memref<?xf64>
    %e = tensor.extract %u[%last] : tensor<?xf64>
    %s = math.sin %y : f64
    %b = math.fma %old, %e, %s : f64
    memref.store %b, %m[%last] : memref<?xf64>
    %v = tensor.insert %a into %u[%last] : tensor<?xf64>
    scf.yield %b, %v : f64, tensor<?xf64>
  }}
  memref.dealloc %m : memref<?xf64>
  return %r#0 : f64
}}
func.func private @power(%x: f64, %n: i64) -> f64 {{
  %zero = arith.constant 0 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  %r = scf.if %done -> f64 {{
    scf.yield %x : f64
  }} else {{
    %one = arith.constant 1 : i64
    %m = arith.subi %n, %one : i64
    %p = func.call @power(%x, %m) : (f64, i64) -> f64
    %q = arith.mulf %p, %x : f64
    scf.yield %q : f64
  }}
  return %r : f64
}}
func.func @recursion(%x: f64, %y: f64) -> f64 {{
  %three = arith.constant 3 : i64
  %own = arith.fptosi %x : f64 to i64
  %a = func.call @power(%x, %three) : (f64, i64) -> f64
  %b = func.call @power(%y, %own) : (f64, i64) -> f64
  %r = arith.addf %a, %b : f64
  return %r : f64
}}
func.func @slope(%x: f64, %y: f64) -> f64 {{
  %one = arith.constant 1.0 : f64
  %r = enzyme.autodiff @halving(%x, %y, %one) {activities(["const", "active"], ["activenoneed"])}
      : (f64, f64, f64) -> f64
  return %r : f64
}}
func.func @running_sum(%x: f64, %y: f64) -> f64 {{
  %total = memref.get_global @total : memref<f64>
  %old = memref.load %total[] : memref<f64>
  %new = arith.addf %old, %y : f64
  memref.store %new, %total[] : memref<f64>
  return %new : f64
}}
func.func private @erfc(f64) -> f64
"""
NAMES = ["constants", "branches", "halving", "own_sizes", "recursion", "slope"]
X = np.array([0.1, 2.5, 1.25, 3.5, 0.3, 1.75])


def batch(name, shape, operands, results, caller="batched"):
    arguments = ", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(operands))
    names, returned = ", ".join(f"%a{n}" for n in range(len(operands))), ", ".join(results)
    sizes = ", ".join("-9223372036854775808" if size == "?" else str(size) for size in shape)
    values = ", ".join(f"%r#{n}" for n in range(len(results)))
    return f"""
    func.func @{caller}({arguments}) -> ({returned}) {{
      {f"%r:{len(results)} = " * bool(results)}enzyme.batch @{name}({names}) {{batch_shape = array<i64: {sizes}>}}
          : ({", ".join(operands)}) -> ({returned})
      return {f"{values} : {returned}" * bool(results)}
    }}"""


def lanes(shape, of="f64", kind="tensor"):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{of}>"


@pytest.mark.parametrize("name", NAMES)
def test_lanes_equal_single_calls(name):
    shapes = {"flat": [6], "grid": [2, 3], "open": ["?"]}
    batches = [batch(name, shape, [lanes(shape), "f64"], [lanes(shape)], key) for key, shape in shapes.items()]
    source = f"""{FUNCTIONS} {"".join(batches)}
    func.func @all(%x: tensor<6xf64>, %g: tensor<2x3xf64>, %o: tensor<?xf64>, %y: f64)
        -> (tensor<6xf64>, tensor<2x3xf64>, tensor<?xf64>) {{
      %a = func.call @flat(%x, %y) : (tensor<6xf64>, f64) -> tensor<6xf64>
      %b = func.call @grid(%g, %y) : (tensor<2x3xf64>, f64) -> tensor<2x3xf64>
      %c = func.call @open(%o, %y) : (tensor<?xf64>, f64) -> tensor<?xf64>
      return %a, %b, %c : tensor<6xf64>, tensor<2x3xf64>, tensor<?xf64>
    }}"""
    program = em.parse(source, tuned=False)
    single = program.function(name)
    for found in program.function("all")(X, X.reshape(2, 3), X, 0.6):
        np.testing.assert_allclose(found.ravel(), [single(x, 0.6) for x in X], rtol=1e-13)


@pytest.mark.parametrize("name", ["branches", "recursion", "slope"])
def test_a_batch_can_be_differentiated(name):
    source = f"""{FUNCTIONS.replace("func.func @", "func.func private @")}
    func.func @f(%x: tensor<2xf64>, %y: f64) -> f64 {{
      %r = enzyme.batch @{name}(%x, %y) {{batch_shape = array<i64: 2>}} : (tensor<2xf64>, f64) -> tensor<2xf64>
      %a = enzyme.extract %r[0] : (tensor<2xf64>) -> f64
      %b = enzyme.extract %r[1] : (tensor<2xf64>) -> f64
      %p = arith.mulf %a, %b : f64
      return %p : f64
    }}"""
    check(source, [0.3, 2.5], 0.6, plans=[True])


def test_shared_work_runs_once_and_callees_are_batched():
    source = FUNCTIONS + "".join(batch(n, [6], [lanes([6]), "f64"], [lanes([6])], f"of_{n}") for n in NAMES)
    text = lowered(source, "enzyme-batch")
    assert "enzyme.batch" not in text and "enzyme.autodiff" in text and "@batched_power(" in text
    body = text[text.index("func.func private @batched_constants") :]
    assert body.index("math.exp") < body.index("scf.for")


def test_a_function_keeps_its_rule():
    source = """
    func.func private @still(%x: f64) -> f64 attributes {enzyme.inactive} { return %x : f64 }
    func.func @f(%x: tensor<2xf64>) -> f64 {
      %r = enzyme.batch @still(%x) {batch_shape = array<i64: 2>} : (tensor<2xf64>) -> tensor<2xf64>
      %p = arith.mulf %r, %x : tensor<2xf64>
      %a = enzyme.extract %p[1] : (tensor<2xf64>) -> f64
      return %a : f64
    }"""
    check(source, [2.0, 3.0], exact=[[0, 3.0]], plans=[True])


def test_an_llvm_function():
    source = "llvm.func @g(%x: f64) -> f64 { %r = llvm.fmul %x, %x : f64 llvm.return %r : f64 }"
    program = em.parse(source + batch("g", [6], [lanes([6])], [lanes([6])]), tuned=False)
    np.testing.assert_allclose(program.function("batched")(X), X * X)
    np.testing.assert_allclose(program.jvp("batched")(X, np.ones(6))[1], 2 * X)


def test_new_buffers_are_gathered_into_one():
    source = """func.func @g(%x: f64) -> memref<1xf64> {
      %m = memref.alloc() : memref<1xf64>
      affine.store %x, %m[0] : memref<1xf64>
      return %m : memref<1xf64>
    }""" + batch("g", [2, 3], [lanes([2, 3])], [lanes([2, 3, 1], kind="memref")])
    np.testing.assert_array_equal(em.parse(source, tuned=False).function("batched")(X.reshape(2, 3)).ravel(), X)


def test_effects_happen_lane_after_lane():
    source = FUNCTIONS + batch("running_sum", [6], [lanes([6]), "f64"], [lanes([6])])
    np.testing.assert_array_equal(em.parse(source).function("batched")(X, 1.0), np.arange(1, 7))


def test_memory_of_unknown_origin_is_shared():
    source = """func.func @count(%x: f64, %address: i64) {
      %p = llvm.inttoptr %address : i64 to !llvm.ptr
      %old = llvm.load %p : !llvm.ptr -> i64
      %one = arith.constant 1 : i64
      %new = arith.addi %old, %one : i64
      llvm.store %new, %p : i64, !llvm.ptr
      return
    }""" + batch("count", [6], [lanes([6]), "i64"], [])
    counter = np.zeros(1, np.int64)
    em.parse(source, tuned=False).function("batched")(X, counter.ctypes.data)
    assert counter[0] == 6


def test_a_function_without_a_body():
    from math import erfc

    found = em.parse(FUNCTIONS + batch("erfc", [6], [lanes([6])], [lanes([6])])).function("batched")(X)
    np.testing.assert_allclose(found, [erfc(x) for x in X])


ARRAYS = """
func.func @apply(%w: tensor<2x2xf64>, %x: tensor<2xf64>, %open: tensor<?xf64>)
    -> (tensor<2xf64>, tensor<?xf64>, tensor<2x2xf64>) {
  %y = linalg.matvec ins(%w, %x : tensor<2x2xf64>, tensor<2xf64>) outs(%x : tensor<2xf64>) -> tensor<2xf64>
  %c = tensor.concat dim(0) %open, %y : (tensor<?xf64>, tensor<2xf64>) -> tensor<?xf64>
  %e = math.exp %w : tensor<2x2xf64>
  return %y, %c, %e : tensor<2xf64>, tensor<?xf64>, tensor<2x2xf64>
}
func.func private @double(%m: memref<?xf64>, %sum: memref<f64>) attributes {no_inline} {
  %x = affine.load %m[1] : memref<?xf64>
  %y = arith.addf %x, %x : f64
  affine.store %y, %m[0] : memref<?xf64>
  %old = memref.load %sum[] : memref<f64>
  %new = arith.addf %old, %x : f64
  memref.store %new, %sum[] : memref<f64>
  return
}
func.func @update(%m: memref<?xf64>, %sum: memref<f64>) {
  func.call @double(%m, %sum) : (memref<?xf64>, memref<f64>) -> ()
  return
}
"""


def test_tensors_and_a_shared_result():
    operands = ["tensor<2x2xf64>", "tensor<3x2xf64>", "tensor<3x?xf64>"]
    source = ARRAYS + batch("apply", [3], operands, ["tensor<3x2xf64>", "tensor<3x?xf64>", "tensor<2x2xf64>"])
    w, x = X[:4].reshape(2, 2), X.reshape(3, 2)
    y, joined, e = em.parse(source).function("batched")(w, x, x)
    np.testing.assert_allclose(y, x + x @ w.T)
    np.testing.assert_allclose(joined, np.hstack([x, y]))
    np.testing.assert_allclose(e, np.exp(w))


@pytest.mark.parametrize("sums", ["memref<3xf64>", "memref<f64>"])
def test_buffers(sums):
    m, total = X.reshape(3, 2).copy(), np.zeros(3 if "3" in sums else ())
    em.parse(ARRAYS + batch("update", [3], ["memref<3x?xf64>", sums], [])).function("batched")(m, total)
    np.testing.assert_array_equal(m[:, 0], 2 * X[1::2])
    np.testing.assert_array_equal(total, X[1::2] if total.ndim else X[1::2].sum())


def test_numbers_of_lanes_must_agree():
    f = em.parse(FUNCTIONS + batch("constants", ["?"], [lanes("?")] * 2, [lanes("?")])).function("batched")
    assert f(X[:0], X[:0]).size == 0
    with pytest.raises(em.EnzymeError, match="differ in their number of lanes"):
        f(X, X[:2])


def test_what_is_stacked_must_agree_in_shape():
    f = em.parse("""func.func @f(%a: tensor<?xf64>, %b: tensor<?xf64>) -> tensor<2x?xf64> {
      %pair = enzyme.concat(%a, %b) : (tensor<?xf64>, tensor<?xf64>) -> tensor<2x?xf64>
      return %pair : tensor<2x?xf64>
    }""").function("f")
    with pytest.raises(em.EnzymeError, match="differ in shape"):
        f(X, X[:2])


@pytest.mark.parametrize(
    ("name", "shape", "operand", "result", "message"),
    [
        ("constants", [6], lanes([6]), "f64", "may differ from lane to lane"),
        ("running_sum", [6], lanes([6]), "f64", "may differ from lane to lane"),
        ("constants", ["?"], "f64", lanes("?"), "no operand tells how many lanes"),
    ],
)
def test_refusals(name, shape, operand, result, message):
    with pytest.raises(em.EnzymeError, match=rf"test.mlir:\d+:\d+: error: .*{message}"):
        lowered(FUNCTIONS + batch(name, shape, [operand, "f64"], [result]), "enzyme-batch")


def test_lane_ops():
    source = """
    func.func @f(%x: f64, %t: tensor<?xf64>) -> f64 {
      %grid = "enzyme.broadcast"(%x) <{shape = array<i64: 2, 3>}> : (f64) -> tensor<2x3xf64>
      %row = enzyme.extract %grid[1] : (tensor<2x3xf64>) -> tensor<3xf64>
      %a = enzyme.extract %row[2] : (tensor<3xf64>) -> f64
      %s = math.sin %t : tensor<?xf64>
      %pair = enzyme.concat(%t, %s) : (tensor<?xf64>, tensor<?xf64>) -> tensor<2x?xf64>
      %many = "enzyme.broadcast"(%pair) <{shape = array<i64: 3>}> : (tensor<2x?xf64>) -> tensor<3x2x?xf64>
      %last = enzyme.extract %many[2] : (tensor<3x2x?xf64>) -> tensor<2x?xf64>
      %sines = enzyme.extract %last[1] : (tensor<2x?xf64>) -> tensor<?xf64>
      %b = enzyme.extract %sines[1] : (tensor<?xf64>) -> f64
      %p = arith.mulf %a, %b : f64
      %both = enzyme.concat(%a, %p) : (f64, f64) -> tensor<2xf64>
      %r = enzyme.extract %both[1] : (tensor<2xf64>) -> f64
      return %r : f64
    }"""
    f = check(source, 1.5, [0.3, 0.4], plans=[True], second_order=True)
    assert f.run("primal", f.point.copy(), np.zeros(3)) == pytest.approx(1.5 * np.sin(0.4))
    for pass_ in ("enzyme-batch-to-tensor", "convert-enzyme-to-memref"):
        assert "= enzyme." not in lowered(source, pass_)
