"""A stock pass that the user runs first changes no derivative."""

import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline

FUNCTION = """
func.func @f(%x: f64, %y: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %relu = arith.maximumf %zero, %x : f64
  %a = arith.maximumf %x, %y : f64
  %b = arith.maximumf %y, %x : f64
  %c = arith.subf %a, %b : f64
  %d = arith.addf %c, %c : f64
  %r = arith.addf %relu, %d : f64
  return %r : f64
}"""
REQUEST = """
func.func @df(%x: f64, %y: f64, %dr: f64) -> f64 {
  %dx = enzyme.autodiff @f(%x, %y, %dr) <activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>],
      ret_activity = [#enzyme.activity<enzyme_activenoneed>]> : (f64, f64, f64) -> f64
  return %dx : f64
}"""
WRAP = "enzyme-wrap{infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active}"


def after(pipeline: str, text: str) -> ir.Module:
    module = read(text, "in.mlir", dialect.new_context())
    run_pipeline(module.operation, pipeline)
    return module


@pytest.mark.parametrize("first", ["canonicalize,cse", "inline", "func.func(sccp,cse)", "fold-memref-alias-ops"])
def test_ties_stay(first: str) -> None:
    """At a tie the first operand has the derivative: 0 for the ReLU, and 2 (1 - 0) for the rest."""
    assert em.load(after(f"{first},enzyme-pipeline", FUNCTION + REQUEST)).function("df")(0.0, 0.0, 1.0) == 2
    assert em.load(after(f"{first},{WRAP}", FUNCTION)).function("f")(0.0, 0.0, 1.0) == 2


def test_without_a_derivative_the_passes_do_as_they_like() -> None:
    assert str(after("canonicalize,cse", FUNCTION)).count("maximumf") == 2


def test_the_marks_of_a_loop_that_is_rebuilt_stay() -> None:
    loop = """
    func.func @f(%x: f64, %y: f64) -> f64 {
      %c1 = arith.constant 1 : index
      %n = arith.constant 99 : index
      %r:2 = scf.for %i = %c1 to %n step %c1 iter_args(%s = %x, %unused = %y) -> (f64, f64) {
        %t = math.sin %s : f64
        scf.yield %t, %unused : f64, f64
      } {enzyme.enable_checkpointing = true}
      return %r#0 : f64
    }"""
    assert "enzyme.enable_checkpointing" in str(after("canonicalize", loop + REQUEST))
