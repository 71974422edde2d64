"""The region forms, and merging requests. Each pass is checked by running what it leaves."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities, check
from harness.lanes import lowered

# f(x, y) = d/du [u * d/dv (v^2 sin y) at u] at x, times exp(y) and a load: 4 x sin(y) exp(y) m.
NESTED = f"""
func.func @f(%x: f64, %y: f64, %m: memref<1xf64>) -> f64 {{
  %one = arith.constant 1.0 : f64
  %r = enzyme.autodiff_region(%x, %y, %one) {{
  ^bb0(%u: f64, %w: f64):
    %e = math.exp %w : f64
    %k = affine.load %m[0] : memref<1xf64>
    %d = enzyme.fwddiff_region(%u, %one) {{
    ^bb0(%v: f64):
      %s = math.sin %y : f64
      %q = arith.mulf %v, %v : f64
      cf.br ^last
    ^last:
      %p = arith.mulf %q, %s : f64
      enzyme.yield %p : f64
    }} {activities(["dup"], ["dupnoneed"])} : (f64, f64) -> f64
    %a = arith.mulf %d, %u : f64
    %b = arith.mulf %e, %k : f64
    %c = arith.mulf %a, %b : f64
    enzyme.yield %c : f64
  }} {activities(["active", "const"], ["activenoneed"])} : (f64, f64, f64) -> f64
  return %r : f64
}}
"""
WANTED = 4 * 1.5 * np.sin(0.5) * np.exp(0.5) * 3


def run(text):
    return em.parse(text, tuned=False).function("f")(1.5, 0.5, np.array([3.0]))


def test_regions_in_a_function_that_is_differentiated():
    f = check(NESTED, 1.5, 0.5, [3.0], plans=[True])
    assert f.run("primal", f.point.copy(), np.zeros(3)) == pytest.approx(WANTED)


def test_outlining_and_inlining_undo_each_other():
    outlined = lowered(NESTED, "outline-enzyme-regions")
    assert "_region" not in outlined
    assert "@f_to_diff0(%arg0: f64, %arg1: f64, %arg2: memref<1xf64>, %arg3: f64)" in outlined
    assert "@f_to_fwddiff1(%arg0: f64, %arg1: f64)" in outlined
    inlined = lowered(outlined, "inline-enzyme-regions,inline-enzyme-regions,symbol-dce")
    assert inlined.count("func.func") == 1 and 'fn = "f_to_diff0"' in inlined
    assert run(outlined) == pytest.approx(WANTED) and run(inlined) == pytest.approx(WANTED)


def test_hoisting():
    text = lowered(NESTED, "hoist-enzyme-regions")
    before = text.partition("enzyme.autodiff_region")[0]
    assert all(name in before for name in ("math.exp", "math.sin", "affine.load")) and before.count("arith.mulf") == 1
    assert run(text) == pytest.approx(WANTED)


@pytest.mark.parametrize("store", ["", "affine.store %u, %m[0] : memref<1xf64>"])
def test_a_load_is_hoisted_only_if_nothing_writes(store):
    source = f"""
    func.func @f(%x: f64, %y: f64, %m: memref<1xf64>) -> f64 {{
      %r = enzyme.autodiff_region(%x, %y) {{
      ^bb0(%u: f64):
        {store}
        %k = affine.load %m[0] : memref<1xf64>
        %p = arith.mulf %u, %k : f64
        enzyme.yield %p : f64
      }} {activities(["active"], ["activenoneed"])} : (f64, f64) -> f64
      return %r : f64
    }}"""
    text = lowered(source, "hoist-enzyme-regions")
    assert ("affine.load" in text.partition("enzyme.autodiff_region")[0]) == (not store)
    assert run(text) == pytest.approx(0.5 * (2 * 1.5 if store else 3))


def two_requests(mode, between="", second="%x, %m, %y", effect=""):
    kinds = {"fwddiff": (["dup", "const"], ["dup"]), "autodiff": (["active", "const"], ["active"])}[mode]
    first = "%x, %m, %x"
    types = "f64, memref<1xf64>, f64"
    if mode == "fwddiff":
        first, second, types = (", ".join(each.split(", ")[n] for n in (0, 2, 1)) for each in (first, second, types))
    return f"""
    func.func private @g(%x: f64, %m: memref<1xf64>) -> f64 {{
      %k = affine.load %m[0] : memref<1xf64>
      %p = math.powf %x, %k : f64
      {effect}
      return %p : f64
    }}
    func.func @f(%x: f64, %y: f64, %m: memref<1xf64>) -> f64 {{
      %a:2 = enzyme.{mode} @g({first}) {activities(*kinds)} : ({types}) -> (f64, f64)
      {between}
      %b:2 = enzyme.{mode} @g({second}) {activities(*kinds)} : ({types}) -> (f64, f64)
      %s = math.fma %a#1, %b#0, %b#1 : f64
      return %s : f64
    }}"""


@pytest.mark.parametrize(
    ("mode", "changes", "merges"),
    [
        ("fwddiff", {}, True),
        ("autodiff", {}, True),
        ("fwddiff", {"between": "%z = math.sin %y : f64", "second": "%x, %m, %z"}, True),
        ("autodiff", {"between": "%z = math.sin %a#1 : f64"}, True),
        ("fwddiff", {"second": "%y, %m, %y"}, False),
        ("fwddiff", {"second": "%x, %m, %a#1"}, False),
        ("autodiff", {"between": "%z = math.sin %a#1 : f64", "second": "%x, %m, %z"}, False),
        ("fwddiff", {"between": "affine.store %y, %m[0] : memref<1xf64>"}, False),
        ("fwddiff", {"effect": "affine.store %p, %m[0] : memref<1xf64>"}, False),
    ],
)
def test_merging(mode, changes, merges):
    source = two_requests(mode, **changes)
    text = lowered(source, "enzyme-diff-batch")
    assert (text.count(f"enzyme.{mode}"), "width = 2" in text) == (2 - merges, merges)
    if merges:
        assert run(text) == pytest.approx(run(source))
