"""Rules written in MLIR. Each is deliberately not the body's derivative, so that a test sees which was used."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from harness.derivatives import activities

RULES = f"""
enzyme.custom_reverse_rule @both {{
  %saved = "enzyme.init"() : () -> !enzyme.Cache<f64>
  %ten = arith.constant 10.0 : f64
  enzyme.custom_reverse_rule.augmented_primal (%x: f64, %y: f64) -> f64 {{
    "enzyme.push"(%saved, %x) : (!enzyme.Cache<f64>, f64) -> ()
    %r = math.floor %x : f64
    enzyme.yield %r : f64
  }}
  enzyme.custom_reverse_rule.reverse (%d: f64) -> (f64, f64) {{
    %x = "enzyme.pop"(%saved) : (!enzyme.Cache<f64>) -> f64
    %dx = arith.mulf %d, %x : f64
    %dy = arith.mulf %d, %ten : f64
    enzyme.yield %dx, %dy : f64, f64
  }}
  enzyme.yield
}} attributes {{{activities(["active", "active"], ["active"])[1:-1]}, function_type = (f64, f64) -> f64}}

enzyme.custom_reverse_rule @first {{
  enzyme.custom_reverse_rule.augmented_primal (%x: f64, %y: f64) -> f64 {{
    %r = math.floor %x : f64
    enzyme.yield %r : f64
  }}
  enzyme.custom_reverse_rule.reverse (%d: f64) -> f64 {{
    enzyme.yield %d : f64
  }}
  enzyme.yield
}} attributes {{{activities(["active", "const"], ["active"])[1:-1]}, function_type = (f64, f64) -> f64}}

func.func private @step(%x: f64, %y: f64) -> f64 attributes {{enzyme.custom_rule = NAMED}} {{
  %r = math.floor %x : f64
  return %r : f64
}}

func.func @f(%v: memref<?xf64>, %y: f64) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %v, %c0 : memref<?xf64>
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {{
    %x = memref.load %v[%i] : memref<?xf64>
    %p = func.call @step(%x, %y) : (f64, f64) -> f64
    memref.store %p, %v[%i] : memref<?xf64>
    %t = arith.addf %s, %p : f64
    scf.yield %t : f64
  }}
  return %r : f64
}}
"""
V = np.array([1.5, 2.5])


def program(named):
    return em.parse(RULES.replace("NAMED", named), tuned=False)


def test_a_call_takes_the_narrowest_rule_that_covers_it():
    both = program("[@both, @first]")
    dv, dy = both.grad("f", wrt=(0, 1))(V, 0.0)
    assert (list(dv), dy) == ([1.5, 2.5], 20.0)
    assert list(both.grad("f")(V, 0.0)) == [1.0, 1.0]


def test_surplus_gradients_are_discarded():
    assert list(program("@both").grad("f")(V, 0.0)) == [1.5, 2.5]


def test_no_covering_rule_is_an_error():
    with pytest.raises(em.EnzymeError, match="no custom rule of 'step' covers"):
        program("@first").grad("f", wrt=(0, 1))(V, 0.0)


def test_the_halves_share_no_memory():
    source = RULES.replace("NAMED", "@both").replace("%ten =", "%cell = memref.alloc() : memref<f64>  %ten =")
    with pytest.raises(em.EnzymeError, match="halves of a rule cannot share"):
        em.parse(source, tuned=False).grad("f")(V, 0.0)


def test_rules_stay_while_a_region_asks_for_a_derivative():
    region = f"""
    func.func @slope(%x: f64) -> f64 {{
      %dx = enzyme.autodiff_region(%x, %x) {{
      ^body(%y: f64):
        %r = func.call @step(%y, %x) : (f64, f64) -> f64
        enzyme.yield %r : f64
      }} {activities(["active"], ["activenoneed"])} : (f64, f64) -> f64
      return %dx : f64
    }}"""
    source = RULES[RULES.index("enzyme.custom_reverse_rule @first") :].replace("NAMED", "@first")
    module = read(source + region, "test.mlir", dialect.new_context())
    run_pipeline(module.operation, "convert-enzyme-to-memref")
    assert em.load(module, tuned=False).function("slope")(2.5) == 2.5


def test_a_rule_on_memory_serves_a_declaration():
    source = f"""
    enzyme.custom_reverse_rule @rule {{
      %saved = "enzyme.init"() : () -> !enzyme.Cache<memref<f64>>
      enzyme.custom_reverse_rule.augmented_primal (%m: memref<f64>, %dm: memref<f64>, %k: f64) -> f64 {{
        "enzyme.push"(%saved, %dm) : (!enzyme.Cache<memref<f64>>, memref<f64>) -> ()
        %r = memref.load %m[] : memref<f64>
        enzyme.yield %r : f64
      }}
      enzyme.custom_reverse_rule.reverse (%d: f64) -> f64 {{
        %dm = "enzyme.pop"(%saved) : (!enzyme.Cache<memref<f64>>) -> memref<f64>
        %old = memref.load %dm[] : memref<f64>
        %new = arith.subf %old, %d : f64
        memref.store %new, %dm[] : memref<f64>
        enzyme.yield %d : f64
      }}
      enzyme.yield
    }} attributes {{{activities(["dup", "active"], ["active"])[1:-1]}, function_type = (memref<f64>, f64) -> f64}}
    func.func private @outside(memref<f64>, f64) -> f64 attributes {{enzyme.custom_rule = @rule}}
    func.func private @f(%m: memref<f64>, %k: f64) -> f64 {{
      %r = call @outside(%m, %k) : (memref<f64>, f64) -> f64
      return %r : f64
    }}"""
    loaded, cell = em.parse(source, tuned=False), np.array(3.0)
    assert loaded.grad("f", wrt=0)(cell, 1.0) == -1.0
    assert loaded.grad("f", wrt=1)(cell, 1.0) == 1.0


def test_a_rule_may_ask_for_a_derivative_itself():
    source = f"""
    func.func @main(%x: f64) -> f64 {{
      %dx = enzyme.autodiff @f(%x, %x) {activities(["active"], ["activenoneed"])} : (f64, f64) -> f64
      return %dx : f64
    }}
    func.func @f(%x: f64) -> f64 {{
      %r = call @smooth(%x) {{enzyme.custom_rule = @rule}} : (f64) -> f64
      return %r : f64
    }}
    func.func private @smooth(%x: f64) -> f64 {{
      %r = math.sin %x : f64
      return %r : f64
    }}
    enzyme.custom_reverse_rule @rule {{
      enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 {{
        enzyme.yield %x : f64
      }}
      enzyme.custom_reverse_rule.reverse (%d: f64) -> f64 {{
        %one = arith.constant 1.0 : f64
        %dx = enzyme.autodiff @smooth(%one, %d) {activities(["active"], ["activenoneed"])} : (f64, f64) -> f64
        enzyme.yield %dx : f64
      }}
      enzyme.yield
    }} attributes {{{activities(["active"], ["active"])[1:-1]}, function_type = (f64) -> f64}}"""
    assert em.parse(source, tuned=False).function("main")(2.0) == pytest.approx(2 * np.cos(1))
