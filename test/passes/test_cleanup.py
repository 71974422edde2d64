"""The dialect's small ops do what they say once they are spelled in stock MLIR."""

import ctypes
import math

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.lowering.cleanup import convert_to_memref, simplify_math
from enzyme_mlir.passes.pipeline import run_pipeline
from harness.counted import CountedProgram


@pytest.fixture(autouse=True)
def _context():
    with dialect.new_context(), ir.Location.unknown():
        yield


def parsed(text):
    return read(text, "test.mlir", ir.Context.current)


def lowered(text):
    module = parsed(text)
    convert_to_memref(module.operation)
    assert " enzyme." not in str(module)
    return CountedProgram(module)


def test_loads_stores_and_clearing_a_strided_view():
    run = lowered("""func.func @f(%x: f64, %i: index, %j: index) -> f64 {
      %n = arith.constant 3 : index
      %m = memref.alloca(%n) : memref<?x4xf64>
      enzyme.store %x, %m[%i, %j] ([%n, 4]) : memref<?x4xf64>
      %view = memref.subview %m[1, 1] [2, 2] [1, 2] : memref<?x4xf64> to memref<2x2xf64, strided<[4, 2], offset: 5>>
      enzyme.fill_zero %view : memref<2x2xf64, strided<[4, 2], offset: 5>>
      %r = enzyme.load %m[%i, %j] ([%n, 4]) : memref<?x4xf64>
      return %r : f64
    }""")
    cells = [[run("f", 7.0, i, j) for j in range(4)] for i in range(3)]
    assert cells == [[7, 7, 7, 7], [7, 0, 7, 0], [7, 0, 7, 0]]


def test_atomics_return_the_old_value_and_store_the_new():
    updated = {"addf": 7, "mulf": 12, "assign": 4, "maximumf": 4, "minimumf": 3, "maxnumf": 4, "minnumf": 3}
    run = lowered(
        "\n".join(
            f"""func.func @{kind}(%x: f64, %y: f64, %i: index) -> f64 {{
              %m = memref.alloca() : memref<4x4xf64>
              affine.store %x, %m[%i + 1, %i] : memref<4x4xf64>
              %old = enzyme.affine_atomic_rmw {kind} %y, %m, (affine_map<(i) -> (i + 1, i)>) [%i] {ordering}
                : (f64, memref<4x4xf64>) -> f64
              %new = affine.load %m[%i + 1, %i] : memref<4x4xf64>
              %r = math.fma %old, %old, %new : f64
              return %r : f64
            }}"""
            for kind, ordering in zip(updated, ["seq_cst", *["monotonic"] * 6], strict=True)
        )
    )
    assert {kind: run(kind, 3.0, 4.0, 2) - 9 for kind in updated} == updated


def test_stock_deallocation_accepts_every_atomic():
    module = parsed("""func.func @f(%x: f64, %n: i64) -> f64 {
      %m = memref.alloc() : memref<i64>
      memref.store %n, %m[] : memref<i64>
      %old = enzyme.atomic_rmw muli %n, %m[] seq_cst : (i64, memref<i64>) -> i64
      %new = memref.load %m[] : memref<i64>
      %r = arith.sitofp %new : i64 to f64
      return %r : f64
    }""")
    run_pipeline(module.operation, "convert-enzyme-to-memref,buffer-deallocation-pipeline")
    assert CountedProgram(module)("f", 0.0, 7) == 49


def test_binomial_progress_is_the_middle_of_the_optimal_range():
    run = lowered("""
      func.func @scalar(%n: index, %s: index) -> f64 {
        %p = enzyme.binomial_progress %n, %s : index
        %i = arith.index_cast %p : index to i64
        %r = arith.sitofp %i : i64 to f64
        return %r : f64
      }
      func.func @tensor(%n: i64, %s: i64) -> f64 {
        %ns = tensor.from_elements %n : tensor<i64>
        %ss = tensor.from_elements %s : tensor<i64>
        %p = enzyme.binomial_progress %ns, %ss : tensor<i64>
        %i = tensor.extract %p[] : tensor<i64>
        %r = arith.sitofp %i : i64 to f64
        return %r : f64
      }""")
    known = {(10, 3): 4, (100, 4): 57, (20, 2): 14, (5, 8): 1, (1, 4): 1, (0, 4): 0, (9, 1): 9, (9, -2): 9}
    assert {case: run("scalar", *case) for case in known} == known
    assert run("tensor", 100, 4, leaks=None) == 57
    for n in range(2, 60):
        for s in range(2, 7):
            t = next(t for t in range(n) if math.comb(s + t, t) >= n)
            assert max(1, n - math.comb(s - 1 + t, t)) <= run("scalar", n, s) <= min(n - 1, math.comb(s + t - 1, s))


def test_dump_prints_its_operand_and_returns_it(capfd):
    run = lowered("""func.func @f(%x: f64, %n: index) -> f64 {
      %t = tensor.from_elements %n, %n : tensor<2xindex>
      %u = enzyme.dump %t <label = "100%s"> : (tensor<2xindex>) -> tensor<2xindex>
      %r = enzyme.dump %x <label = "x"> : (f64) -> f64
      return %r : f64
    }""")
    assert run("f", 1.5, -3, leaks=None) == 1.5
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "100%s: -3 -3\nx: 1.5\n"


def test_simplify_math_drops_sums_with_zero_and_keeps_products():
    module = parsed("""func.func @f(%x: f64) -> f64 {
      %zero = arith.constant 0.0 : f64
      %a = arith.addf %zero, %x : f64
      %b = arith.subf %zero, %a : f64
      %c = arith.mulf %zero, %x : f64
      %d = arith.subf %b, %zero : f64
      %r = arith.addf %c, %d : f64
      return %r : f64
    }""")
    simplify_math(module.operation)
    assert (str(module).count("addf"), str(module).count("subf")) == (1, 0)
    run = CountedProgram(module)
    assert run("f", 2.0) == -2
    assert math.isnan(run("f", math.inf))


def test_the_whole_pipeline_keeps_the_sign_of_a_users_zero():
    module = parsed("""func.func @f(%y: f64, %x: f64) -> f64 {
      %zero = arith.constant 0.0 : f64
      %below = arith.subf %zero, %y : f64
      %r = math.atan2 %below, %x : f64
      return %r : f64
    }""")
    run_pipeline(module.operation, "enzyme-pipeline")
    assert CountedProgram(module)("f", 0.0, -1.0) == math.pi


BARRIER = "func.func @f(%x: f64) -> f64 { %y = enzyme.ignore_derivatives %x : f64 -> f64  return %y : f64 }"
REQUEST = """func.func @g(%x: f64) -> f64 {
  %r = enzyme.fwddiff @f(%x, %x) <activity = [#enzyme.activity<enzyme_dup>],
    ret_activity = [#enzyme.activity<enzyme_dupnoneed>]> : (f64, f64) -> f64
  return %r : f64
}"""


@pytest.mark.parametrize("clean_up", ["func.func(remove-unnecessary-enzyme-ops)", "convert-enzyme-to-memref"])
@pytest.mark.parametrize("requests", ["", REQUEST])
def test_ignore_derivatives_stays_while_a_request_remains(clean_up, requests):
    module = parsed(BARRIER + requests)
    run_pipeline(module.operation, clean_up)
    assert ("ignore_derivatives" in str(module)) == bool(requests)
